//! Holds and the participant's journal, as schema 2 has them.

use std::collections::BTreeSet;

use inlockstep_protocol::reservation::participant::Signal;
use inlockstep_protocol::reservation::{Command, Grant, Hold, HoldStage, HoldState, Request, Returner, Want};
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{DatabaseId, OrderId, PoolName, UnitId};
use serde::Deserialize;

use crate::store::changes::{Cell, cells};
use crate::store::error::Result;
use crate::store::table::{Table, int, text};
use crate::store::value::{Row, Stored};

pub(super) static HOLDS: Table =
    Table { name: "holds", columns: &[text("order_id").key(), text("grants"), int("recalled"), int("unreported")] };

/// The entries whose form has changed.
pub(super) const TAGS: &[&str] = &["reserve-with", "recall", "return-from", "recover"];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum OldSignal {
    ReserveWith(Request, Vec<u64>),
    Recall(OrderId, DatabaseId),
    ReturnFrom { order: OrderId, pool: PoolName, units: Option<Vec<UnitId>>, retire: bool },
    Recover(OrderId, OldHold, Remarks),
}

#[derive(Deserialize)]
pub(super) struct OldHold {
    coordinator: DatabaseId,
    state: HoldState,
    grants: Vec<Grant>,
    refused: Option<PoolName>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Remarks {
    /// One for each line, and 0 for a line of units.
    amounts: Vec<u64>,
    /// The counted pools whose amounts have come back.
    returned: BTreeSet<PoolName>,
    recalled: bool,
    pruned: bool,
}

impl Remarks {
    fn on(&self, mut grants: Vec<Grant>) -> Vec<Grant> {
        for (grant, &amount) in grants.iter_mut().zip(&self.amounts).filter(|(_, amount)| **amount > 0) {
            let returned = if self.returned.contains(grant.pool()) { amount } else { 0 };
            *grant = Grant::Amount { pool: grant.pool().clone(), amount, returned };
        }
        grants
    }
}

impl OldHold {
    pub(super) fn with(self, remarks: &Remarks) -> Hold {
        let grants = remarks.on(self.grants);
        let returner = if remarks.recalled { Returner::Coordinator } else { Returner::Client };
        let stage = match (self.state, remarks.pruned) {
            (HoldState::Held, _) => HoldStage::Held(grants),
            (HoldState::Assigned, _) => HoldStage::Assigned(grants),
            (HoldState::Returned, false) => HoldStage::Returned(grants, returner),
            (HoldState::Returned, true) => HoldStage::PrunedReturned(returner),
            (HoldState::Released, false) => HoldStage::Released(self.refused),
            (HoldState::Released, true) => HoldStage::PrunedReleased,
        };
        Hold::new(self.coordinator, stage)
    }
}

pub(super) fn row(row: &Row<'_>) -> Result<Vec<Cell<'static>>> {
    let remarks: Remarks = row.json::<Option<_>>("remarks")?.unwrap_or_default();
    let grants = remarks.on(row.json("grants")?);
    // Its order still shows what was returned here.
    let unreported = !remarks.recalled && !grants.iter().all(Grant::is_whole);
    Ok(cells! { grants: Stored(grants), recalled: remarks.recalled, unreported }.into())
}

pub(super) fn entry(row: &Row<'_>) -> Result<Vec<Cell<'static>>> {
    let signal = match row.json("signal")? {
        OldSignal::ReserveWith(mut request, amounts) => {
            if let Command::Reserve { lines } = &mut request.command {
                let counted = lines.iter_mut().zip(amounts).filter(|(_, amount)| *amount > 0);
                counted.for_each(|(line, amount)| line.want = Want::Amount(amount));
            }
            Signal::Request(request)
        }
        OldSignal::Recall(order, coordinator) => {
            Signal::Request(Request { v: V1, order, coordinator, participants: Vec::new(), command: Command::Return })
        }
        OldSignal::ReturnFrom { order, pool, units, retire } => {
            Signal::Return { order, pool: Some(pool), units, retire }
        }
        OldSignal::Recover(order, hold, remarks) => Signal::Recover(order, hold.with(&remarks)),
    };
    Ok(cells! { signal: Stored(signal) }.into())
}
