//! What clients and operators ask of a participant.
//!
//! Each list gives up to `limit` items past `after`, which is the `next` of the page before.

use inlockstep_protocol::reservation::participant::{Outcome, Signal};
use inlockstep_protocol::{AdjustmentId, Name, OrderId, PoolName, UnitId};

use super::Node;
use super::record_lists::{past_number, past_text};
use super::service::Service;
use crate::Error;
use crate::driver::{Finished, Queue};
use crate::reservation::participant::queries;
use crate::reservation::participant::role::ParticipantRole;
use crate::reservation::participant::table_pools::TablePools;
use crate::reservation::participant::tasks::input;
use crate::reservation::participant::views::{Hold, HoldStep, Pool, Unit, UnitState};
use crate::store::{self, Connection, Isolation, Page};

/// Pools and units.
impl Node {
    /// The limit on the units of one [`add_units`](Self::add_units) or [`return_units`](Self::return_units).
    pub const MAX_UNITS_NAMED: usize = crate::error::MAX_UNITS_NAMED;

    /// Adds units to a pool, which is made if need be. Units that it has are ignored, or kept if they were retiring.
    pub async fn add_units(&self, participant: &Name, pool: &PoolName, units: Vec<UnitId>) -> Result<(), Error> {
        limit(&units)?;
        match self.signal_participant(participant, Signal::Add(pool.clone(), units)).await?.outcome {
            Outcome::WrongKind => Err(Error::CountedPool(pool.clone())),
            _ => Ok(()),
        }
    }

    /// Makes a counted pool or changes it, once for each `id`. A negative amount takes only what is free.
    pub async fn adjust(&self, participant: &Name, pool: &PoolName, id: &AdjustmentId, add: i64) -> Result<(), Error> {
        match self.signal_participant(participant, Signal::Adjust(pool.clone(), id.clone(), add)).await?.outcome {
            Outcome::Mismatch => Err(Error::AdjustmentMismatch(id.clone())),
            Outcome::Short => Err(Error::PoolShort(pool.clone(), add.unsigned_abs())),
            Outcome::TooLarge => Err(Error::PoolTooLarge(pool.clone())),
            Outcome::WrongKind => Err(Error::UnitPool(pool.clone())),
            _ => Ok(()),
        }
    }

    /// Retires a unit, and says whether it has left its pool. If not, it leaves once no order has it.
    pub async fn retire_unit(&self, participant: &Name, pool: &PoolName, unit: &UnitId) -> Result<bool, Error> {
        match self.signal_participant(participant, Signal::Retire(pool.clone(), unit.clone())).await?.outcome {
            Outcome::Unknown => Err(Error::NotFound(format!("unit {unit:?} in pool {pool:?}"))),
            outcome => Ok(outcome == Outcome::Retired),
        }
    }

    /// How many of a pool's units, or how much of a counted pool, are free, held and assigned.
    pub async fn pool(&self, participant: &Name, pool: &PoolName) -> Result<Pool, Error> {
        let wanted = pool.clone();
        let found = self.read_pools(participant, move |connection, tables| match tables {
            Some(tables) => tables.pool(connection, &wanted),
            None => queries::pool(connection, &wanted),
        });
        found.await?.ok_or_else(|| Error::NotFound(format!("pool {pool:?} at {participant}")))
    }

    /// A page of a participant's pools, by name.
    pub async fn pools(
        &self,
        participant: &Name,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<String, Pool>, Error> {
        let wanted = past_text(after, limit);
        self.read_pools(participant, |connection, tables| match tables {
            Some(tables) => tables.pools(connection, wanted),
            None => queries::pools(connection, wanted),
        })
        .await
    }

    /// A page of a pool's units, or of those in one state, by id.
    pub async fn units(
        &self,
        participant: &Name,
        pool: &PoolName,
        state: Option<UnitState>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<String, Unit>, Error> {
        let (pool, wanted) = (self.pool(participant, pool).await?.pool, past_text(after, limit));
        self.read_pools(participant, move |connection, tables| match tables {
            Some(tables) => tables.units(connection, &pool, state, wanted),
            None => queries::units(connection, &pool, state, wanted),
        })
        .await
    }
}

/// Holds.
impl Node {
    /// What a participant knows of an order.
    pub async fn hold(&self, participant: &Name, order: &OrderId) -> Result<Hold, Error> {
        let wanted = order.clone();
        let found = self.read_stock(participant, move |connection| queries::hold(connection, &wanted)).await?;
        found.map(Hold::from).ok_or_else(|| unknown(participant, order))
    }

    /// A page of the holds that wait for a decision, by order id.
    pub async fn holds(
        &self,
        participant: &Name,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<String, Hold>, Error> {
        let wanted = past_text(after, limit);
        let Page { items, next } = self.read_stock(participant, |it| queries::undecided(it, wanted)).await?;
        Ok(Page { items: items.into_iter().map(Hold::from).collect(), next })
    }

    /// A page of the turns that have changed a hold.
    pub async fn hold_history(
        &self,
        participant: &Name,
        order: &OrderId,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Page<i64, HoldStep>, Error> {
        let (id, wanted) = (order.clone(), past_number(after, limit));
        match self.read_stock(participant, move |connection| queries::history(connection, &id, wanted)).await? {
            Some(page) => Ok(page),
            None if self.hold(participant, order).await?.pruned => Err(Error::Pruned(order.clone())),
            None => Err(unknown(participant, order)),
        }
    }

    /// Frees, or with `retire` retires, what an order was assigned: the named `units` or all, of one `pool` or of all. An
    /// id that the order has in several pools needs the pool.
    pub async fn return_units(
        &self,
        participant: &Name,
        order: &OrderId,
        pool: Option<PoolName>,
        units: Option<Vec<UnitId>>,
        retire: bool,
    ) -> Result<Hold, Error> {
        let named = units.clone().unwrap_or_default();
        limit(&named)?;
        self.signal_hold(participant, order, Signal::Return { order: order.clone(), pool, units, retire }, &named).await
    }

    /// Releases a hold without its coordinator. That is safe only if the coordinator's database is gone for good.
    pub async fn free_hold(&self, participant: &Name, order: &OrderId) -> Result<Hold, Error> {
        self.signal_hold(participant, order, Signal::Free(order.clone()), &[]).await
    }

    async fn signal_hold(&self, at: &Name, order: &OrderId, signal: Signal, named: &[UnitId]) -> Result<Hold, Error> {
        let Finished { outcome, view } = self.signal_participant(at, signal).await?;
        let hold = view.ok_or_else(|| unknown(at, order))?;
        match (outcome, hold.ambiguous(named)) {
            (Outcome::WrongState, _) => Err(Error::WrongHoldState(order.clone(), hold.state())),
            (Outcome::Ambiguous, Some(unit)) => Err(Error::AmbiguousUnit(order.clone(), unit.clone())),
            (_, _) => self.hold(at, order).await,
        }
    }

    async fn signal_participant(&self, participant: &Name, signal: Signal) -> Result<Finished<ParticipantRole>, Error> {
        let pool = match &signal {
            Signal::Add(pool, _) | Signal::Retire(pool, _) | Signal::Adjust(pool, ..) => Some(pool.clone()),
            _ => None,
        };
        let finished = self.participant(participant)?.1.call_as(self.actor(), input(signal)).await?;
        match (finished.outcome, pool) {
            (Outcome::InTable, Some(pool)) => Err(Error::PoolInTable(pool)),
            (Outcome::Postponed, _) => Err(Error::Unavailable(
                "an application's table cannot be used now; the status has the cause".to_owned(),
            )),
            (_, _) => Ok(finished),
        }
    }

    /// Reads pools, with the participant's tables if it has any.
    async fn read_pools<T: Send + 'static>(
        &self,
        participant: &Name,
        read: impl FnOnce(&mut Connection, Option<&TablePools>) -> store::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let tables = self.participant(participant)?.0.table_pools.clone();
        self.read_stock(participant, move |connection| match tables {
            Some(tables) => connection.transaction(Isolation::Snapshot, |connection| read(connection, Some(&tables))),
            None => read(connection, None),
        })
        .await
    }

    async fn read_stock<T: Send + 'static>(
        &self,
        participant: &Name,
        read: impl FnOnce(&mut Connection) -> store::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        Ok(self.participant(participant)?.0.store.read(read).await?)
    }

    fn participant(&self, name: &Name) -> Result<(&Service, &Queue<ParticipantRole>), Error> {
        self.find(
            |service| service.participant.as_ref().filter(|_| service.name == *name),
            format_args!("participant `{name}`"),
        )
    }
}

fn unknown(participant: &Name, order: &OrderId) -> Error {
    Error::NotFound(format!("order {order:?} at {participant}"))
}

fn limit(units: &[UnitId]) -> Result<(), Error> {
    if units.len() > Node::MAX_UNITS_NAMED { Err(Error::TooManyUnits(units.len())) } else { Ok(()) }
}
