//! A participant's tables: holds and their tombstones, pools, units, adjustments, and the journal.
//!
//! The functions that make rows take their state apart field by field, so that one that is not stored does not compile.
#![deny(unused_variables)]

use std::collections::BTreeMap;

use inlockstep_protocol::reservation::Hold;
use inlockstep_protocol::reservation::counted::{CountedPool, HoldRemarks};
use inlockstep_protocol::reservation::stock::{Counts, Pool, Status, Unit};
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
        text("remarks").added_in_schema(2),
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
        int("counted").added_in_schema(2),
    ],
};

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
        text("order_id").bookkeeping().added_in_schema(2),
        int("created_at").bookkeeping().added_in_schema(2),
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
    pub(crate) remarks: HoldRemarks,
    pub(crate) created_at: Time,
}

pub(crate) fn read_hold(row: &Row<'_>) -> Result<StoredHold> {
    let hold = Hold {
        coordinator: row.get("coordinator")?,
        state: row.get("state")?,
        grants: row.json("grants")?,
        refused: row.get("refused")?,
    };
    let remarks = row.added("remarks")?.map(|Stored(remarks)| remarks).unwrap_or_default();
    Ok(StoredHold { order: row.get("order_id")?, hold, remarks, created_at: row.get("created_at")? })
}

pub(crate) fn read_tombstone(row: &Row<'_>) -> Result<StoredHold> {
    let hold = Hold { state: row.get("state")?, ..Hold::released(row.get("coordinator")?, None) };
    let mut remarks = HoldRemarks::default();
    (remarks.pruned, remarks.recalled) = (true, row.get("recalled")?);
    Ok(StoredHold { order: row.get("order_id")?, hold, remarks, created_at: Time::default() })
}

pub(crate) fn hold_cells<'a>(
    order_id: &'a OrderId,
    Hold { coordinator, state, grants, refused }: &'a Hold,
    remarks: &'a HoldRemarks,
    due: Option<Time>,
    created_at: Option<Time>,
) -> impl IntoIterator<Item = Cell<'a>> {
    let remarks = (*remarks != HoldRemarks::default()).then_some(Stored(remarks));
    cells! { order_id, state: *state, due, grants: Stored(grants), refused: refused.as_ref(), coordinator, created_at, remarks }
}

/// Reads a pool without its units, which are rows of their own.
pub(crate) fn read_pool(row: &Row<'_>) -> Result<Pool> {
    Ok(Pool { stocked: row.get("stocked")?, retired: row.get("retired")?, units: BTreeMap::new() })
}

pub(crate) fn read_counts(row: &Row<'_>) -> Result<Counts> {
    Ok(Counts { free: row.get("free")?, held: row.get("held")?, assigned: row.get("assigned")? })
}

pub(super) fn pool_cells<'a>(
    name: &'a str,
    Pool { stocked, retired, units: _ }: &Pool,
    Counts { free, held, assigned }: Counts,
) -> [Cell<'a>; 7] {
    cells! { name, stocked: *stocked, retired: *retired, free, held, assigned, counted: false }
}

/// None if the pool has units.
pub(crate) fn read_counted(row: &Row<'_>) -> Result<Option<CountedPool>> {
    if row.added("counted")? != Some(true) {
        return Ok(None);
    }
    let (stocked, retired) = (row.get("stocked")?, row.get("retired")?);
    Ok(Some(CountedPool::new(stocked, retired, row.get("free")?, row.get("held")?, row.get("assigned")?)))
}

pub(super) fn counted_cells<'a>(name: &'a PoolName, pool: &CountedPool) -> [Cell<'a>; 7] {
    let CountedPool { stocked, retired, free, held, assigned, .. } = *pool;
    cells! { name, stocked, retired, free, held, assigned, counted: true }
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
