//! Pools and units as clients read them, where some are in tables. Each of these needs a transaction.

use std::collections::BTreeMap;
use std::time::Duration;

use inlockstep_protocol::{PoolName, UnitId};
use itertools::Itertools;

use super::TablePools;
use super::layout::{GIVEN, Layout};
use super::statements::Given;
use crate::config::PoolOfRow;
use crate::reservation::participant::claims::{CLAIMS, Claim};
use crate::reservation::participant::queries;
use crate::reservation::participant::views::{Pool, Unit, UnitState};
use crate::store::{Connection, Manner, Page, PageRequest, Result, Stored, params};

/// No turn waits for these.
const SEARCH: Manner = Manner::Searching(Duration::from_millis(2500));

impl Layout {
    /// Fails if the table or a column is gone.
    pub(super) fn probe(&self, connection: &mut Connection) -> Result<()> {
        let (image, amount, offer) = (self.image(), self.amount(), self.is_on_offer("NULL::text"));
        let sql = format!("SELECT {image} AS image, {amount} AS amount FROM {} WHERE {offer} LIMIT 0", self.table());
        self.run(connection, Manner::Tried, &sql, &[], |_| Ok(())).map(drop)
    }

    /// One statement counts them all, so a table without an index is read once.
    fn count_free(&self, connection: &mut Connection, pools: &[&PoolName]) -> Result<Vec<(PoolName, u64)>> {
        let free = self.amount.as_ref().map_or("count(*)".to_owned(), |_| format!("max({})", self.amount()));
        let (table, is_in) = (self.table(), self.is_in("lockstep_pool"));
        let sql = format!(
            "SELECT lockstep_pool AS pool, {free} AS free FROM {GIVEN}, {table} WHERE {is_in} AND ({}) GROUP BY 1",
            self.free
        );
        let given = Stored(pools.iter().map(|pool| Given::new(pool, "")).collect_vec());
        self.run(connection, SEARCH, &sql, &params![given], |row| Ok((row.get("pool")?, row.get("free")?)))
    }

    fn pool_names(&self, connection: &mut Connection, page: &PageRequest<String>) -> Result<Vec<PoolName>> {
        let column = match (&self.pool, &self.pool_column) {
            (PoolOfRow::Named(name), _) => {
                return Ok(Vec::from_iter((name.as_str() > &*page.after).then(|| name.clone())));
            }
            (PoolOfRow::InColumn(_), column) => column.as_ref().expect("the layout has found the column"),
        };
        // The rows are grouped first, so that the other conditions are tried once for each pool.
        let (name, table) = (self.text_of(column), crate::store::quote_postgres(&self.relation.name));
        let sql = format!(
            "SELECT DISTINCT {name} AS name FROM (SELECT DISTINCT {} FROM {} OFFSET 0) AS {table}
             WHERE {name} > ?1::text AND {} ORDER BY 1 LIMIT ?2::bigint",
            self.column(&column.name),
            self.table(),
            self.is_name(column),
        );
        self.run(connection, SEARCH, &sql, &params![&page.after, page.limit + 1], |row| row.get("name"))
    }

    fn free_ids(
        &self,
        connection: &mut Connection,
        pool: &PoolName,
        page: &PageRequest<String>,
    ) -> Result<Vec<UnitId>> {
        let (id, table, is_in) = (self.text_of(&self.key), self.table(), self.is_in("?1::text"));
        let sql = format!(
            "SELECT {id} AS id FROM {table} WHERE {is_in} AND ({}) AND {} AND {id} > ?2::text ORDER BY 1 LIMIT ?3::bigint",
            self.free,
            self.is_name(&self.key),
        );
        self.run(connection, SEARCH, &sql, &params![pool, &page.after, page.limit + 1], |row| row.get("id"))
    }
}

/// The first `limit` of these items, which were each read with one more than that.
fn page_of<T>(items: BTreeMap<String, T>, limit: usize) -> Page<String, T> {
    let next = items.keys().nth(limit.saturating_sub(1)).filter(|_| items.len() > limit).cloned();
    Page { items: items.into_values().take(limit).collect(), next }
}

impl TablePools {
    /// The place of a pool's table, unless it is one of the participant's own or unknown. A pool that no order has asked
    /// for yet is where `found` says.
    fn table_of(
        &self,
        connection: &mut Connection,
        pool: &PoolName,
        found: impl FnOnce(&mut Connection) -> Result<Option<usize>>,
    ) -> Result<Option<usize>> {
        let sql = "SELECT source FROM pools WHERE name = ?1";
        let source = connection.one(sql, &params![pool], |row| row.get::<Option<String>>("source"))?;
        match source.map(|source| source.map(|source| self.place_of(pool, &source))) {
            Some(None) => Ok(None),
            Some(Some(Some(place))) => Ok(Some(place)),
            Some(Some(None)) | None => found(connection),
        }
    }

    /// Those of these pools that exist, each with the place of its table if it is in one.
    fn count(&self, connection: &mut Connection, pools: &[(PoolName, Option<usize>)]) -> Result<Vec<Pool>> {
        let mut free = BTreeMap::new();
        for (place, names) in pools.iter().filter_map(|(name, place)| Some(((*place)?, name))).into_group_map() {
            free.extend(
                self.tables[place].using(connection, |layout, connection| layout.count_free(connection, &names))?,
            );
        }
        let count = |(name, place): &(PoolName, Option<usize>)| {
            let stored = queries::pool(connection, name)?;
            let Some(place) = place else { return Ok(stored) };
            let (held, assigned) = stored.map_or((0, 0), |pool| (pool.held, pool.assigned));
            let (free, counted) = (free.get(name).copied().unwrap_or(0), self.tables[*place].is_counted());
            Ok(Some(Pool { pool: name.clone(), free, held, assigned, counted, deficit: None }))
        };
        pools.iter().map(count).flatten_ok().collect()
    }

    pub(crate) fn pool(&self, connection: &mut Connection, name: &PoolName) -> Result<Option<Pool>> {
        let place = self.table_of(connection, name, |connection| self.search(connection, name))?;
        Ok(self.count(connection, &[(name.clone(), place)])?.pop())
    }

    pub(crate) fn pools(&self, connection: &mut Connection, page: PageRequest<String>) -> Result<Page<String, Pool>> {
        let stored = queries::pools(connection, PageRequest { limit: page.limit + 1, ..page.clone() })?;
        let mut names: BTreeMap<_, _> =
            stored.items.into_iter().map(|it| (it.pool.to_string(), (it.pool, None))).collect();
        for (place, table) in self.tables.iter().enumerate().rev() {
            let own = table.using(connection, |layout, connection| layout.pool_names(connection, &page))?;
            names.extend(own.into_iter().map(|name| (name.to_string(), (name, Some(place)))));
        }
        let Page { mut items, next } = page_of(names, page.limit);
        for (name, place) in &mut items {
            *place = self.table_of(connection, name, |_| Ok(*place))?;
        }
        Ok(Page { items: self.count(connection, &items)?, next })
    }

    pub(crate) fn units(
        &self,
        connection: &mut Connection,
        pool: &PoolName,
        state: Option<UnitState>,
        page: PageRequest<String>,
    ) -> Result<Page<String, Unit>> {
        let place = self.table_of(connection, pool, |connection| self.search(connection, pool))?;
        let Some(table) = place.map(|place| &self.tables[place]).filter(|table| !table.is_counted()) else {
            return queries::units(connection, pool, state, page);
        };
        let mut units = BTreeMap::new();
        let mut list =
            |id: UnitId, state, order| units.insert(id.to_string(), Unit { id, state, order, retiring: false });
        let mut free = Vec::new();
        if state.is_none_or(|state| state == UnitState::Free) {
            free = table.using(connection, |layout, connection| layout.free_ids(connection, pool, &page))?;
            free.iter().for_each(|id| drop(list(id.clone(), UnitState::Free, None)));
        }
        let mut list_claim =
            |claim: Claim| drop(list(claim.unit.clone(), (&claim.unit().status).into(), Some(claim.order)));
        // A row that the application has freed is still its order's.
        connection
            .select(&CLAIMS, free.iter().map(|id| params![id, pool]), |row| Claim::read(row).map(&mut list_claim))?;
        let which = match state {
            None => "",
            Some(UnitState::Free) => "AND false",
            Some(UnitState::Held) => "AND state = 'held'",
            Some(UnitState::Assigned) => "AND state = 'assigned'",
        };
        let sql = format!(
            "SELECT {} FROM table_rows WHERE id > ?1 AND pool = ?3 {which} ORDER BY id LIMIT ?2",
            CLAIMS.column_list()
        );
        connection
            .each(&sql, &params![&page.after, page.limit + 1, pool], |row| Claim::read(row).map(&mut list_claim))?;
        let mut page = page_of(units, page.limit);
        page.items.retain(|unit| state.is_none_or(|state| state == unit.state));
        Ok(page)
    }
}
