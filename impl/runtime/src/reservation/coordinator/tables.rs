//! The coordinator's tables: orders, the journal that is also their history, and the tombstones of pruned ones.
//!
//! The functions that make rows take their state apart field by field, so that one that is not stored does not compile.
#![deny(unused_variables)]

use inlockstep_protocol::reservation::{self, Changes, Order, Tombstone};
use inlockstep_protocol::{OrderId, Time};

use crate::store::{Cell, Result, Row, Stored, Table, cells, int, revision, text};

/// `phase`, `pending`, `dispute` and `quoting` follow from the other columns, and are there to be queried.
pub(crate) static ORDERS: Table = Table {
    name: "orders",
    columns: &[
        text("id").key(),
        revision().outlived_by("order_tombstones"),
        text("phase"),
        int("due"),
        text("stage"),
        text("parts"),
        int("created_at"),
        int("expires_at"),
        text("placement").bulky(),
        text("rebuilt_without").bulky(),
        text("changes").bulky(),
        int("quoting").bulky(),
        int("pending").bulky(),
        text("unreturned").bulky(),
        text("answers").bulky(),
        text("dispute").bulky(),
        int("overruled").bulky(),
        int("erased").bulky(),
    ],
};

pub(crate) static TOMBSTONES: Table = Table {
    name: "order_tombstones",
    columns: &[text("id").key(), text("ending"), int("terms"), int("erased_terms"), int("overruled"), int("erased")],
};

/// An entry's `created_at` is its order's, and 0 if the turn has left a tombstone.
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
        text("actor").bookkeeping(),
    ],
};

/// The journal again, with all the entries of an order as one.
pub(crate) static STEPS: Table =
    Table { name: JOURNAL.name, columns: &[int("created_at").key(), text("order_id").key()] };

/// A row of `orders` or of `order_tombstones`.
pub(crate) type StoredOrder = reservation::Stored;

/// Reads the columns that lie before the placement, which can have a megabyte.
pub(super) fn read_progress(row: &Row<'_>) -> Result<Order> {
    let new = Order::new(None, &[], row.get("created_at")?, row.get("expires_at")?);
    Ok(Order { stage: row.json("stage")?, parts: row.json("parts")?, ..new })
}

pub(crate) fn read_whole(row: &Row<'_>) -> Result<Order> {
    Ok(Order {
        placement: row.json("placement")?,
        rebuilt_without: row.json("rebuilt_without")?,
        changes: row.json::<Option<_>>("changes")?.unwrap_or_default(),
        unreturned: row.json::<Option<_>>("unreturned")?.unwrap_or_default(),
        answers: row.json::<Option<_>>("answers")?.unwrap_or_default(),
        overruled: row.get("overruled")?,
        erased: row.get("erased")?,
        ..read_progress(row)?
    })
}

pub(crate) fn read_order(row: &Row<'_>) -> Result<(OrderId, StoredOrder)> {
    Ok((row.get("id")?, StoredOrder::Live(read_whole(row)?)))
}

/// The row of an order, without the bulky columns that are still as they were `loaded`.
pub(crate) fn order_cells<'a>(
    id: &'a OrderId,
    order @ Order {
        stage,
        placement,
        rebuilt_without,
        changes,
        parts,
        answers,
        created_at,
        expires_at,
        overruled,
        unreturned,
        erased,
    }: &'a Order,
    due: Option<Time>,
    loaded: Option<&Order>,
) -> Vec<Cell<'a>> {
    let mut row = Vec::from(cells! {
        id,
        due,
        phase: stage.phase(),
        stage: Stored(stage),
        parts: Stored(parts),
        created_at: *created_at,
        expires_at: *expires_at,
    });
    if loaded.is_none_or(|old| (&old.placement, &old.rebuilt_without) != (placement, rebuilt_without)) {
        row.extend(cells! {
            placement: placement.as_ref().map(Stored),
            rebuilt_without: rebuilt_without.as_ref().map(Stored),
        });
    }
    if loaded.is_none_or(|old| old.changes != *changes) {
        row.extend(cells! { changes: (*changes != Changes::default()).then_some(Stored(changes)) });
    }
    if loaded.is_none_or(|old| old.answers != *answers) {
        row.extend(cells! { answers: (!answers.is_empty()).then_some(Stored(answers)) });
    }
    let quotes = |order: &Order| order.asked().any(|(_, stamp)| stamp.is_some());
    let marks = |it: &Order| (quotes(it), it.stage.is_pending(), it.stage.dispute(), it.overruled, it.erased);
    if loaded.is_none_or(|old| marks(old) != marks(order) || old.unreturned != *unreturned) {
        row.extend(cells! {
            quoting: quotes(order),
            pending: stage.is_pending(),
            dispute: stage.dispute(),
            overruled: *overruled,
            unreturned: (!unreturned.is_empty()).then_some(Stored(unreturned)),
            erased: *erased,
        });
    }
    row
}

pub(crate) fn read_tombstone(row: &Row<'_>) -> Result<(OrderId, StoredOrder)> {
    let tombstone = Tombstone {
        ending: row.get("ending")?,
        terms: row.get("terms")?,
        erased_terms: row.get("erased_terms")?,
        overruled: row.get("overruled")?,
        erased: row.get("erased")?,
    };
    Ok((row.get("id")?, StoredOrder::Tombstone(tombstone)))
}

pub(super) fn tombstone_cells(
    id: &OrderId,
    Tombstone { ending, terms, erased_terms, overruled, erased }: Tombstone,
) -> [Cell<'_>; 6] {
    cells! { id, ending, terms, erased_terms, overruled, erased }
}
