//! What clients and operators ask of a participant.

use inlockstep_protocol::reservation::Hold;
use inlockstep_protocol::reservation::participant::{Outcome, Signal};
use inlockstep_protocol::reservation::stock::Counts;
use inlockstep_protocol::reservation::stock_book::Outcome::{Ambiguous, Basic, Mismatch, Short, TooLarge, WrongKind};
use inlockstep_protocol::reservation::stock_book::{self, Input};
use inlockstep_protocol::{AdjustmentId, Name, OrderId, PoolName, UnitId};

use super::Node;
use super::service::Service;
use crate::driver::{Finished, Queue};
use crate::reservation::participant::queries::{self, PoolSummary};
use crate::reservation::participant::role::ParticipantRole;
use crate::{Error, clock};

impl Node {
    /// The limit on the units of one [`add_units`](Self::add_units) or [`return_units`](Self::return_units).
    pub const MAX_UNITS_NAMED: usize = crate::error::MAX_UNITS_NAMED;

    /// Adds units to a pool, which is made if need be. Units that it has are ignored, or kept if they were retiring.
    pub async fn add_units(&self, participant: &Name, pool: &PoolName, units: Vec<UnitId>) -> Result<(), Error> {
        limit(&units)?;
        match self.signal_participant(participant, Signal::Add(pool.clone(), units)).await?.outcome {
            WrongKind => Err(Error::CountedPool(pool.clone())),
            _ => Ok(()),
        }
    }

    /// Makes a counted pool or changes it, once for each `id`. A negative amount takes only what is free.
    pub(crate) async fn adjust(
        &self,
        participant: &Name,
        pool: &PoolName,
        id: &AdjustmentId,
        add: i64,
    ) -> Result<(), Error> {
        let signal = stock_book::Signal::Adjust(pool.clone(), id.clone(), add);
        match self.signal_participant(participant, signal).await?.outcome {
            Mismatch => Err(Error::AdjustmentMismatch(id.clone())),
            Short => Err(Error::PoolShort(pool.clone(), add.unsigned_abs())),
            TooLarge => Err(Error::PoolTooLarge(pool.clone())),
            WrongKind => Err(Error::UnitPool(pool.clone())),
            _ => Ok(()),
        }
    }

    /// How many of a pool's units, or how much of a counted pool, are free, held and assigned.
    pub async fn pool(&self, participant: &Name, pool: &PoolName) -> Result<Counts, Error> {
        Ok(self.pool_summary(participant, pool).await?.counts)
    }

    pub(crate) async fn pool_summary(&self, participant: &Name, pool: &PoolName) -> Result<PoolSummary, Error> {
        let store = &self.participant(participant)?.0.store;
        let wanted = pool.clone();
        let found = store.read(move |connection| queries::pool(connection, &wanted)).await?;
        found.ok_or_else(|| Error::NotFound(format!("pool {pool:?} at {participant}")))
    }

    /// Retires a unit, and says whether it has left its pool. If not, it leaves once no order has it.
    pub async fn retire_unit(&self, participant: &Name, pool: &PoolName, unit: &UnitId) -> Result<bool, Error> {
        match self.signal_participant(participant, Signal::Retire(pool.clone(), unit.clone())).await?.outcome {
            Basic(Outcome::Unknown) => Err(Error::NotFound(format!("unit {unit:?} in pool {pool:?}"))),
            outcome => Ok(outcome == Basic(Outcome::Retired)),
        }
    }

    /// Frees, or with `retire` retires, the units that an order was assigned: those named, or all. An id that it has
    /// in several pools is refused, and needs [`return_from`](Self::return_from).
    pub async fn return_units(
        &self,
        participant: &Name,
        order: &OrderId,
        units: Option<Vec<UnitId>>,
        retire: bool,
    ) -> Result<Hold, Error> {
        limit(units.as_deref().unwrap_or_default())?;
        self.signal_hold(participant, order, Signal::Return { order: order.clone(), units, retire }.into()).await
    }

    /// As [`return_units`](Self::return_units), but only within one pool.
    pub async fn return_from(
        &self,
        participant: &Name,
        order: &OrderId,
        pool: &PoolName,
        units: Option<Vec<UnitId>>,
        retire: bool,
    ) -> Result<Hold, Error> {
        limit(units.as_deref().unwrap_or_default())?;
        let signal = stock_book::Signal::ReturnFrom { order: order.clone(), pool: pool.clone(), units, retire };
        self.signal_hold(participant, order, signal).await
    }

    /// Releases a hold without its coordinator. That is safe only if the coordinator's database is gone for good.
    pub(crate) async fn free_hold(&self, participant: &Name, order: &OrderId) -> Result<Hold, Error> {
        self.signal_hold(participant, order, Signal::Free(order.clone()).into()).await
    }

    async fn signal_hold(
        &self,
        participant: &Name,
        order: &OrderId,
        signal: stock_book::Signal,
    ) -> Result<Hold, Error> {
        let Finished { outcome, view } = self.signal_participant(participant, signal.clone()).await?;
        match (outcome, view) {
            (_, None) => Err(Error::NotFound(format!("order {order:?} at {participant}"))),
            (Basic(Outcome::WrongState), Some(hold)) => Err(Error::WrongHoldState(order.clone(), hold.state)),
            (Ambiguous, Some(hold)) => {
                let stock_book::Signal::Basic(Signal::Return { units: Some(named), .. }) = signal else {
                    unreachable!("only named units are ambiguous")
                };
                let unit = hold.ambiguous(&named).expect("the turn has found one").clone();
                Err(Error::AmbiguousUnit(order.clone(), unit))
            }
            (_, Some(hold)) => Ok(hold),
        }
    }

    async fn signal_participant(
        &self,
        participant: &Name,
        signal: impl Into<stock_book::Signal>,
    ) -> Result<Finished<ParticipantRole>, Error> {
        self.participant(participant)?.1.call(Input::new(clock::now(), signal)).await
    }

    pub(crate) fn participant(&self, name: &Name) -> Result<(&Service, &Queue<ParticipantRole>), Error> {
        self.find(
            |service| service.participant.as_ref().filter(|_| service.name == *name),
            format_args!("participant `{name}`"),
        )
    }
}

fn limit(units: &[UnitId]) -> Result<(), Error> {
    if units.len() > Node::MAX_UNITS_NAMED { Err(Error::TooManyUnits(units.len())) } else { Ok(()) }
}
