//! A participant's tables: holds and their tombstones, pools, units, adjustments, and the journal.
//!
//! The functions that make rows take their state apart field by field, so that one that is not stored does not compile.
#![deny(unused_variables)]

use std::collections::BTreeMap;

use inlockstep_protocol::reservation::stock::{Balance, Contents, Counts, Pool, Status, Unit};
use inlockstep_protocol::reservation::{Hold, HoldStage, HoldState, Returner};
use inlockstep_protocol::{OrderId, PoolName, Time, UnitId};

use crate::store::{Cell, Result, Row, StoreError, Stored, Table, cells, int, revision, text};

pub(crate) static HOLDS: Table = Table {
    name: "holds",
    columns: &[
        text("order_id").key(),
        revision().outlived_by("hold_tombstones"),
        text("state"),
        int("due"),
        text("grants"),
        text("refused"),
        text("coordinator"),
        int("created_at").bookkeeping(),
        int("recalled"),
        int("change"),
        int("unreported"),
        text("participants"),
        text("reductions"),
    ],
};

pub(crate) static TOMBSTONES: Table = Table {
    name: "hold_tombstones",
    columns: &[text("order_id").key(), text("state"), text("coordinator"), int("recalled")],
};

pub(crate) static POOLS: Table = Table {
    name: "pools",
    columns: &[
        text("name").key(),
        revision(),
        int("stocked"),
        int("retired"),
        int("free"),
        int("held"),
        int("assigned"),
        int("counted"),
        text("source"),
    ],
};

/// One row, whose revision stands for every pool that does not exist. A refusal depends on a pool's absence, and must
/// conflict with its creation, but should leave no row behind for a misspelt name.
pub(crate) static CATALOGUE: Table = Table { name: "pool_catalogue", columns: &[int("id").key(), revision()] };

pub(crate) static UNITS: Table = Table {
    name: "units",
    columns: &[text("pool").key(), text("id").key(), text("state"), text("order_id"), int("retiring")],
};

pub(crate) static ADJUSTMENTS: Table =
    Table { name: "adjustments", columns: &[text("pool").key(), text("id").key(), int("amount")] };

pub(crate) static JOURNAL: Table = Table {
    name: "stock_journal",
    columns: &[
        int("at"),
        text("signal"),
        text("outcome"),
        text("order_id").bookkeeping(),
        int("created_at").bookkeeping(),
        text("actor").bookkeeping(),
    ],
};

/// The journal again, with all the entries of a hold under one key.
pub(crate) static STEPS: Table = Table {
    name: JOURNAL.name,
    columns: &[int("created_at").key(), text("order_id").key(), int("seq"), int("at"), text("signal"), text("outcome")],
};

/// A row of `holds`, or a tombstone, whose time is not known.
#[derive(Debug, PartialEq)]
pub(crate) struct StoredHold {
    pub(crate) order: OrderId,
    pub(crate) hold: Hold,
    pub(crate) created_at: Time,
}

fn read_returner(row: &Row<'_>) -> Result<Returner> {
    Ok(if row.get("recalled")? { Returner::Coordinator } else { Returner::Client })
}

pub(crate) fn read_hold(row: &Row<'_>) -> Result<StoredHold> {
    let (state, refused): (_, Option<PoolName>) = (row.get("state")?, row.get("refused")?);
    let stage = match state {
        HoldState::Held => HoldStage::Held(row.json("grants")?),
        HoldState::Assigned => HoldStage::Assigned(row.json("grants")?),
        HoldState::Returned => HoldStage::Returned(row.json("grants")?, read_returner(row)?),
        HoldState::Released => HoldStage::Released(refused.clone()),
    };
    let hold = Hold {
        revision: row.get::<u64>("change")? as u32,
        unmet: refused.filter(|_| state == HoldState::Held),
        unreported: row.get("unreported")?,
        participants: row.get::<Option<Stored<_>>>("participants")?.map_or_else(Vec::new, |stored| stored.0),
        reductions: row.get::<Option<Stored<_>>>("reductions")?.map_or_else(Vec::new, |stored| stored.0),
        ..Hold::new(row.get("coordinator")?, stage)
    };
    Ok(StoredHold { order: row.get("order_id")?, hold, created_at: row.get("created_at")? })
}

pub(crate) fn hold_cells<'a>(
    order_id: &'a OrderId,
    hold @ Hold { coordinator, participants, stage: _, revision, reductions, unmet, unreported }: &'a Hold,
    due: Option<Time>,
    created_at: Option<Time>,
) -> [Cell<'a>; 12] {
    let (state, grants, recalled) = (hold.state(), Stored(hold.grants()), hold.is_recalled());
    let (refused, change) = (hold.lacked().or(unmet.as_ref()), u64::from(*revision));
    let (participants, unreported) = ((!participants.is_empty()).then_some(Stored(participants)), *unreported);
    let reductions = (!reductions.is_empty()).then_some(Stored(reductions));
    cells! {
        order_id, state, due, grants, refused, coordinator, created_at, recalled, change, unreported, participants, reductions
    }
}

pub(crate) fn read_tombstone(row: &Row<'_>) -> Result<StoredHold> {
    let stage = match row.get("state")? {
        HoldState::Returned => HoldStage::PrunedReturned(read_returner(row)?),
        HoldState::Released => HoldStage::PrunedReleased,
        state @ (HoldState::Held | HoldState::Assigned) => {
            return Err(StoreError::Corrupt(format!("a tombstone cannot be {state}")));
        }
    };
    let hold = Hold::new(row.get("coordinator")?, stage);
    Ok(StoredHold { order: row.get("order_id")?, hold, created_at: Time::default() })
}

pub(super) fn tombstone_cells<'a>(order_id: &'a OrderId, hold: &'a Hold) -> [Cell<'a>; 4] {
    cells! { order_id, state: hold.state(), coordinator: &hold.coordinator, recalled: hold.is_recalled() }
}

/// Reads a pool without its units, which are rows of their own.
pub(crate) fn read_pool(row: &Row<'_>) -> Result<Pool> {
    let contents = match row.get("counted")? {
        true => Contents::Counted(Balance {
            free: row.get("free")?,
            held: row.get("held")?,
            assigned: row.get("assigned")?,
        }),
        false => Contents::Units(BTreeMap::new()),
    };
    let is_in_table = row.get::<Option<String>>("source")?.is_some();
    Ok(Pool { stocked: row.get("stocked")?, retired: row.get("retired")?, contents, is_in_table })
}

/// Reads how many of all the units of a pool have each status.
pub(crate) fn read_counts(row: &Row<'_>) -> Result<Counts> {
    Ok(Counts { free: row.get("free")?, held: row.get("held")?, assigned: row.get("assigned")? })
}

/// A pool of units has those `counts`, since only some of its units are loaded. One that is in a table has its `source`.
pub(super) fn pool_cells<'a>(
    name: &'a PoolName,
    Pool { stocked, retired, contents, is_in_table: _ }: &Pool,
    counts: Counts,
    source: Option<&'a str>,
) -> [Cell<'a>; 8] {
    let (counted, Balance { free, held, assigned }) = match contents {
        Contents::Counted(balance) => (true, *balance),
        Contents::Units(_) => {
            (false, Balance { free: counts.free.cast_signed(), held: counts.held, assigned: counts.assigned })
        }
    };
    cells! { name, stocked: *stocked, retired: *retired, free, held, assigned, counted, source }
}

pub(crate) fn read_unit(row: &Row<'_>) -> Result<(PoolName, UnitId, Unit)> {
    let pool: PoolName = row.get("pool")?;
    let id: UnitId = row.get("id")?;
    let status = match (row.get::<String>("state")?.as_str(), row.get("order_id")?) {
        ("free", None) => Status::Free,
        ("held", Some(order)) => Status::Held(order),
        ("assigned", Some(order)) => Status::Assigned(order),
        (state, order) => {
            return Err(StoreError::Corrupt(format!("unit {id:?} of pool {pool:?} is {state:?} with order {order:?}")));
        }
    };
    Ok((pool, id, Unit { status, retiring: row.get("retiring")? }))
}

pub(super) fn unit_cells<'a>(
    pool: &'a PoolName,
    id: &'a UnitId,
    Unit { status, retiring }: &'a Unit,
) -> impl IntoIterator<Item = Cell<'a>> {
    cells! { pool, id, state: status.name(), order_id: status.order(), retiring: *retiring }
}
