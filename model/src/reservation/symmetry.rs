//! Rows and messages with a placeholder for their order's id, so that symmetric states compare as equal.
//!
//! Each is a value of the real type, and is compared with that type's derived `Eq`. A new field is therefore either
//! copied or a compile error, and cannot be left out. An id that is not replaced only makes symmetry save less.

use std::sync::LazyLock;

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::participant::Signal;
use inlockstep_protocol::reservation::stock::{Contents, Pool, Status, Stock, Unit};
use inlockstep_protocol::reservation::{Request, Ruling};

use super::{Inventory, Message, Row, To, id};

static PLACEHOLDER: LazyLock<OrderId> = LazyLock::new(|| id("_"));

/// The part of a row that belongs to the order at this position, or to none of the `orders`.
pub(super) fn row(orders: &[OrderId], row: &Row, order: Option<usize>) -> Row {
    match row {
        // An order's row does not contain its id.
        Row::Order(_) => row.clone(),
        Row::Site(Inventory { holds, stock: Stock { pools }, adjustments, table }) => Row::Site(Inventory {
            holds: order.map(|order| holds[order].clone()).into_iter().collect(),
            stock: Stock { pools: pools.iter().map(|(name, all)| (name.clone(), pool(orders, all, order))).collect() },
            // These name no order.
            adjustments: adjustments.clone(),
            table: table.clone(),
        }),
    }
}

fn pool(
    orders: &[OrderId],
    &Pool { stocked, retired, ref contents, is_in_table }: &Pool,
    order: Option<usize>,
) -> Pool {
    let part = |unit: &Unit| {
        let status = match (&unit.status, order) {
            (Status::Held(owner), Some(order)) if *owner == orders[order] => Status::Held(PLACEHOLDER.clone()),
            (Status::Assigned(owner), Some(order)) if *owner == orders[order] => Status::Assigned(PLACEHOLDER.clone()),
            (status, None) if status.order().is_none_or(|owner| !orders.contains(owner)) => status.clone(),
            (Status::Free | Status::Held(_) | Status::Assigned(_), _) => return None,
        };
        Some(Unit { status, ..*unit })
    };
    let contents = match contents {
        Contents::Units(units) => {
            Contents::Units(units.iter().filter_map(|(id, unit)| Some((id.clone(), part(unit)?))).collect())
        }
        Contents::Counted(balance) => Contents::Counted(*balance),
    };
    Pool { stocked, retired, contents, is_in_table }
}

pub(super) fn message(message: &Message) -> Message {
    let mut message = Message { order: message.order.map(|_| 0), ..message.clone() };
    match &mut message.to {
        To::Site(
            _,
            Signal::Request(Request { order, .. })
            | Signal::Ruling(Ruling { order, .. })
            | Signal::Timer(order)
            | Signal::Return { order, .. }
            | Signal::Free(order)
            | Signal::Recover(order, _)
            | Signal::RecoverReturn(order, ..)
            | Signal::Prune(order),
        ) => *order = PLACEHOLDER.clone(),
        To::Site(_, Signal::Add(..) | Signal::Retire(..) | Signal::Adjust(..) | Signal::Unadmitted(_))
        | To::Coordinator(_) => {}
    }
    message
}
