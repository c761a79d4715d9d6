//! The coordinator's tables: orders, and the journal that is also their history.

use inlockstep_protocol::reservation::{Order, Reason, Remarks};
use inlockstep_protocol::{OrderId, Time};
use serde::{Deserialize, Serialize};

use crate::store::{Cell, Result, Row, Stored, Table, cells, int, revision, text};

pub(crate) static ORDERS: Table = Table {
    name: "orders",
    columns: &[
        text("id").key(),
        revision(),
        text("phase"),
        int("due"),
        text("reason"),
        text("parts"),
        text("placement").bulky(),
        int("created_at"),
        int("expires_at"),
    ],
};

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
struct Why {
    #[serde(flatten)]
    reason: Option<Reason>,
    #[serde(flatten)]
    remarks: Remarks,
}

pub(crate) fn read_order(row: &Row<'_>) -> Result<(OrderId, StoredOrder)> {
    let Why { reason, remarks } = row.json::<Option<_>>("reason")?.unwrap_or_default();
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

/// The row of an order, which replaces the one that was `loaded`.
#[deny(unused_variables, reason = "a field that is not stored must not compile")]
pub(crate) fn order_cells<'a>(
    id: &'a OrderId,
    Order { placement, phase, reason, parts, created_at, expires_at }: &'a Order,
    remarks: &Remarks,
    due: Option<Time>,
    loaded: Option<&Order>,
) -> impl Iterator<Item = Cell<'a>> + use<'a> {
    let has_why = reason.is_some() || *remarks != Remarks::default();
    let progress = cells! {
        id,
        due,
        phase: *phase,
        reason: has_why.then(|| Stored(Why { reason: reason.clone(), remarks: remarks.clone() })),
        parts: Stored(parts),
        created_at: *created_at,
        expires_at: *expires_at,
    };
    let is_new = loaded.is_none_or(|loaded| loaded.placement != *placement);
    let placement = is_new.then(|| cells! { placement: placement.as_ref().map(Stored) });
    progress.into_iter().chain(placement.into_iter().flatten())
}
