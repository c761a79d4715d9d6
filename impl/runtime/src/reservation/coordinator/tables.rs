//! The coordinator's tables: orders, the journal that is also their history, and the tombstones of pruned ones.

use std::collections::BTreeMap;

use inlockstep_protocol::reservation::retention::Tombstone;
use inlockstep_protocol::reservation::{Extras, Order, Reason, Remarks};
use inlockstep_protocol::{Json, Name, OrderId, Time};
use serde::{Deserialize, Serialize};

use crate::store::{Cell, Result, Row, Stored, Table, cells, int, revision, text};

pub(crate) static ORDERS: Table = Table {
    name: "orders",
    columns: &[
        text("id").key(),
        revision().losable().outlived_by("order_tombstones"),
        text("phase"),
        int("due"),
        text("reason"),
        text("parts"),
        text("placement").bulky(),
        int("created_at"),
        int("expires_at"),
        text("extras").bulky().added_in_schema(2),
    ],
};

pub(crate) static TOMBSTONES: Table =
    Table { name: "order_tombstones", columns: &[text("id").key(), text("phase"), int("terms"), text("remarks")] };

pub(crate) static JOURNAL: Table = Table {
    name: "order_journal",
    columns: &[
        text("order_id"),
        int("at"),
        text("signal"),
        text("outcome"),
        text("phase"),
        int("entered"),
        int("created_at"),
    ],
};

/// A row of `orders`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StoredOrder {
    pub(crate) order: Order,
    pub(crate) remarks: Remarks,
}

/// The column `reason`, which says why an order stands as it does. Few orders have remarks, so those share it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Why {
    #[serde(flatten)]
    pub(crate) reason: Option<Reason>,
    #[serde(flatten)]
    pub(crate) remarks: Remarks,
}

/// The column `extras`: the remarks that hold users' values, which may be large and seldom change.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Values {
    lines: Extras,
    answers: BTreeMap<Name, Json>,
}

fn split(remarks: &Remarks) -> (Remarks, Values) {
    let mut rest = remarks.clone();
    let values = Values { lines: std::mem::take(&mut rest.extras), answers: std::mem::take(&mut rest.answers) };
    (rest, values)
}

pub(crate) fn read_order(row: &Row<'_>) -> Result<(OrderId, StoredOrder)> {
    let Why { reason, mut remarks } = row.json::<Option<_>>("reason")?.unwrap_or_default();
    if let Some(Stored(Values { lines, answers })) = row.added("extras")? {
        remarks.extras = lines;
        remarks.answers = answers;
    }
    let order = Order {
        placement: row.json("placement")?,
        phase: row.get("phase")?,
        reason,
        parts: row.json("parts")?,
        created_at: row.get("created_at")?,
        expires_at: row.get("expires_at")?,
    };
    Ok((row.get("id")?, StoredOrder { order, remarks }))
}

pub(crate) fn read_tombstone(row: &Row<'_>) -> Result<(OrderId, StoredOrder)> {
    let mut remarks: Remarks = row.json::<Option<_>>("remarks")?.unwrap_or_default();
    remarks.pruned = Some(Tombstone::new(row.get("terms")?));
    Ok((row.get("id")?, StoredOrder { order: Tombstone::order(row.get("phase")?), remarks }))
}

pub(super) fn tombstone_cells<'a>(id: &'a OrderId, order: &Order, remarks: &Remarks) -> [Cell<'a>; 4] {
    let mut rest = remarks.clone();
    let terms = rest.pruned.take().and_then(|tombstone| tombstone.terms);
    cells! { id, phase: order.phase, terms, remarks: (rest != Remarks::default()).then_some(Stored(rest)) }
}

/// The row of an order, which replaces the one that was `loaded`.
#[deny(unused_variables, reason = "a field that is not stored must not compile")]
pub(crate) fn order_cells<'a>(
    id: &'a OrderId,
    Order { placement, phase, reason, parts, created_at, expires_at }: &'a Order,
    remarks: &Remarks,
    due: Option<Time>,
    loaded: Option<&StoredOrder>,
) -> impl Iterator<Item = Cell<'a>> + use<'a> {
    let (remarks, values) = split(remarks);
    let has_why = reason.is_some() || remarks != Remarks::default();
    let progress = cells! {
        id,
        due,
        phase: *phase,
        reason: has_why.then(|| Stored(Why { reason: reason.clone(), remarks })),
        parts: Stored(parts),
        created_at: *created_at,
        expires_at: *expires_at,
    };
    let is_new = loaded.is_none_or(|loaded| loaded.order.placement != *placement);
    let placement = is_new.then(|| cells! { placement: placement.as_ref().map(Stored) });
    let has_new_values = loaded.is_none_or(|loaded| split(&loaded.remarks).1 != values);
    let values = has_new_values.then(|| cells! { extras: (values != Values::default()).then_some(Stored(values)) });
    progress.into_iter().chain(placement.into_iter().flatten()).chain(values.into_iter().flatten())
}
