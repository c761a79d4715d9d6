//! Pools in an application's PostgreSQL tables. The rules are in the protocol's `reservation::table`.

mod layout;
mod listing;
mod recovery;
mod statements;
pub(crate) mod sweep;
mod writing;

use std::sync::{Arc, Mutex, PoisonError};

use inlockstep_protocol::{Name, PoolName};
use itertools::Itertools;

pub(super) use self::layout::Layout;
pub(super) use self::recovery::Move;
pub(super) use self::statements::{Given, Patience, Sight};
pub(super) use self::writing::Planned;
use crate::config::{PoolOfRow, TablePool};
use crate::context::Context;
use crate::health::Health;
use crate::store::{Connection, Ground, Isolation, Objection, Result, StoreError};
use crate::{Config, Fatal};

/// All of a participant's tables.
pub(crate) struct TablePools {
    /// Those that name their pool come first.
    pub(super) tables: Vec<PoolTable>,
    health: Health,
}

/// One entry of the configuration's `pools`.
pub(crate) struct PoolTable {
    pub(super) settings: TablePool,
    /// With its schema. Lockstep's row of each pool has this as its `source`.
    pub(crate) name: String,
    /// Where it is in the configuration.
    path: String,
    layout: Mutex<Option<Arc<Layout>>>,
}

/// Checks the configuration's SQL, and starts the sweep.
pub(crate) async fn start(context: &Context, pools: Arc<TablePools>) -> Result<(), Fatal> {
    let own = pools.clone();
    let checked = context.store.blocking(move |store| own.check(&mut store.connect()?));
    checked.await.map_err(|error| Fatal::of(&context.service, error))?;
    context.tasks.spawn(sweep::run(context.clone(), pools));
    Ok(())
}

impl TablePools {
    /// None if the service has none.
    pub(crate) fn of(config: &Config, service: &Name, health: &Health) -> Option<Arc<Self>> {
        let table = |(index, settings): (usize, &TablePool)| PoolTable {
            settings: settings.clone(),
            name: settings.table.qualified().to_string(),
            path: format!("services.{service}.pools[{index}]"),
            layout: Mutex::default(),
        };
        let mut tables: Vec<_> = config.services[service].pools.iter().enumerate().map(table).collect();
        tables.sort_by_key(|table| matches!(table.settings.pool, PoolOfRow::InColumn(_)));
        (!tables.is_empty()).then(|| Arc::new(Self { tables, health: health.clone() }))
    }

    /// Tries all of the configuration's SQL. A table that is locked just now is left to its first use.
    fn check(&self, connection: &mut Connection) -> Result<()> {
        self.tables.iter().try_for_each(|table| {
            let checked = connection.transaction(Isolation::Exclusive, |it| table.layout(it)?.check(it));
            match checked {
                Err(StoreError::Objection(Objection { ground: Ground::Locked | Ground::Slow, .. })) => Ok(()),
                checked => checked,
            }
        })
    }

    /// The place in `tables` of a pool that is stored with this `source`, if the configuration still has that.
    pub(super) fn place_of(&self, pool: &PoolName, source: &str) -> Option<usize> {
        self.tables.iter().position(|table| table.name == source && table.may_have(pool))
    }

    /// The first table that has the pool, within a transaction.
    pub(crate) fn locate(&self, connection: &mut Connection, pool: &PoolName) -> Result<Option<&PoolTable>> {
        Ok(self.search(connection, pool)?.map(|place| &self.tables[place]))
    }

    fn search(&self, connection: &mut Connection, pool: &PoolName) -> Result<Option<usize>> {
        for (place, table) in self.tables.iter().enumerate() {
            if table.has(connection, pool)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// Each table's name, once.
    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        self.tables.iter().map(|table| table.name.clone()).unique()
    }

    pub(super) fn health(&self) -> &Health {
        &self.health
    }
}

impl PoolTable {
    pub(crate) fn is_counted(&self) -> bool {
        self.settings.amount.is_some()
    }

    pub(super) fn may_have(&self, pool: &PoolName) -> bool {
        !matches!(&self.settings.pool, PoolOfRow::Named(own) if own != pool)
    }

    /// Whether the pool is all of this table, or some row is in it.
    pub(super) fn has(&self, connection: &mut Connection, pool: &PoolName) -> Result<bool> {
        match &self.settings.pool {
            PoolOfRow::Named(own) => Ok(own == pool),
            PoolOfRow::InColumn(_) => self.using(connection, |layout, connection| layout.has_pool(connection, pool)),
        }
    }

    fn layout(&self, connection: &mut Connection) -> Result<Arc<Layout>> {
        let known = || self.layout.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(layout) = known().clone() {
            return Ok(layout);
        }
        let layout = Arc::new(Layout::find(connection, &self.settings, &self.path)?);
        Ok(known().insert(layout).clone())
    }

    /// Runs statements on the table, within a transaction. After a failure its layout is read again, since it may have
    /// been migrated.
    pub(super) fn using<T>(
        &self,
        connection: &mut Connection,
        work: impl FnOnce(&Layout, &mut Connection) -> Result<T>,
    ) -> Result<T> {
        let result = work(&*self.layout(connection)?, connection);
        if let Err(StoreError::Objection(Objection { ground: Ground::Broken | Ground::Values, .. })) = result {
            *self.layout.lock().unwrap_or_else(PoisonError::into_inner) = None;
        }
        result
    }
}
