//! Captures, mirrors and pools in tables, as parts of the status.

use inlockstep_protocol::{Name, OrderId, PoolName, UnitId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::clock;
use crate::node::status::{Captured, Mirrored};
use crate::replication::replica::mirror::tables::Refusal;
use crate::reservation::participant::claims::{Claim, Disturbed};

/// A collection that the application's transactions write.
#[derive(Serialize, JsonSchema)]
pub(super) struct CaptureStatus {
    collection: Name,
    /// Null where only `put` and `remove` write it, and for `order-calls`, which are those of `place`, `confirm` and `cancel`.
    table: Option<String>,
    /// Committed changes that are no versions yet.
    backlog: u64,
    /// The age of the oldest of them.
    seconds: u64,
    /// Whether the records may still lack rows that the table had.
    snapshot_running: bool,
    dead_letters: u64,
    /// How often the table was compared with its records.
    sweeps: u64,
    /// The differences that sweeps have found and put right, after the first one.
    mended: u64,
}

/// A table that is kept equal to a replica, or to the orders.
#[derive(Serialize, JsonSchema)]
pub(super) struct MirrorStatus {
    /// `orders` for a mirror of orders.
    collection: Name,
    table: String,
    /// Whether it may still lack records that the replica had.
    filling: bool,
    /// Events that the replica has applied, and that it has yet to follow.
    behind: u64,
    /// Keys whose last version the table has refused.
    refused: u64,
    /// The first few of them.
    refused_keys: Vec<RefusedKey>,
    /// How often it was compared with its replica.
    sweeps: u64,
    /// The differences that sweeps have found and put right, after the first one.
    mended: u64,
}

#[derive(Serialize, JsonSchema)]
struct RefusedKey {
    key: String,
    reason: String,
}

impl From<Captured> for CaptureStatus {
    fn from(captured: Captured) -> Self {
        Self {
            snapshot_running: captured.is_snapshot_running(),
            collection: captured.collection,
            table: captured.table,
            backlog: captured.pending.queued.count,
            seconds: captured.pending.queued.since.map_or(0, |since| clock::age(since).as_secs()),
            dead_letters: captured.pending.dead_letters,
            sweeps: captured.pending.sweeps,
            mended: captured.pending.mended,
        }
    }
}

impl From<Mirrored> for MirrorStatus {
    fn from(Mirrored { collection, table, lag }: Mirrored) -> Self {
        let refused_keys = lag.first_refusals.into_iter().map(|Refusal { key, reason }| RefusedKey { key, reason });
        Self {
            collection,
            table,
            filling: !lag.is_filled,
            behind: lag.behind,
            refused: lag.refused,
            refused_keys: refused_keys.collect(),
            sweeps: lag.sweeps,
            mended: lag.mended,
        }
    }
}

/// A table of the application that has pools.
#[derive(Serialize, JsonSchema)]
pub(super) struct PoolTableStatus {
    table: String,
    /// Rows that an order has, and that the application has changed, or has deleted before they were assigned.
    disturbed: u64,
    /// The first few of them.
    disturbed_rows: Vec<DisturbedRow>,
}

#[derive(Serialize, JsonSchema)]
struct DisturbedRow {
    pool: PoolName,
    unit: UnitId,
    order: OrderId,
    /// `free`, `changed` or `deleted`.
    found: &'static str,
}

impl From<Disturbed> for PoolTableStatus {
    fn from(Disturbed { table, count, first }: Disturbed) -> Self {
        let row = |Claim { pool, unit, order, mark, .. }| DisturbedRow {
            pool,
            unit,
            order,
            found: mark.found.map_or("changed", |found| found.name()),
        };
        Self { table, disturbed: count, disturbed_rows: first.into_iter().map(row).collect() }
    }
}
