//! How a coordinator forgets: orders shrink to tombstones, and erased values leave its orders and its journal.

use std::collections::HashMap;
use std::sync::Arc;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::order_book::{Input, OrderBook, Signal, State};
use inlockstep_protocol::reservation::retention::{erase_quotes, erase_signal};
use inlockstep_protocol::reservation::{Phase, Placement, Quote};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{Key, Name, OrderId, Time};

use super::tables::{JOURNAL, ORDERS, StoredOrder, TOMBSTONES, read_order, tombstone_cells};
use crate::retention::{Place, Pruner, Stretch};
use crate::store::{self, Changes, Connection, Result, Stored, Table, cells, int, params, text};

pub(crate) static PRUNER: Pruner = Pruner { journal: &JOURNAL, prune };

/// The journal again, with all the entries of an order as one.
static STEPS: Table = Table { name: JOURNAL.name, columns: &[int("created_at").key(), text("order_id").key()] };

/// The condition that leaves out the one entry that is no turn.
pub(crate) const IS_TURN: &str = "order_id <> ''";

/// The orders whose last entry is in the stretch.
fn prune(connection: &mut Connection, Stretch { after, through, until }: Stretch) -> Result<Option<Place>> {
    let own = "FROM order_journal AS l WHERE l.created_at = j.created_at AND l.order_id = j.order_id";
    let sql = format!(
        "SELECT o.*, CASE WHEN j.entered = 1 THEN j.seq ELSE (SELECT max(l.seq + 0) {own} AND l.entered = 1) END AS shown
         FROM order_journal AS j CROSS JOIN orders AS o
         WHERE j.seq > ?1 AND j.seq <= ?2 AND j.phase IN ('committed', 'aborted') AND o.id = j.order_id
           AND NOT EXISTS (SELECT 1 {own} AND l.seq + 0 > j.seq)"
    );
    // Pruning sends nothing, so the database's id plays no part.
    let (book, mut pruned, mut gone) = (OrderBook::new(store::new_database_id()), Vec::new(), None);
    connection.each(&sql, &params![after, through], |row| {
        let (id, StoredOrder { order, remarks }) = read_order(row)?;
        let (created_at, mut state) = (order.created_at, State::new(Some(order), remarks));
        if book.step(&mut state, &Input::new(id.clone(), until, Signal::Prune)).changed {
            gone = gone.max(Some((row.get::<Option<i64>>("shown")?.unwrap_or(0), 0)));
            pruned.push((id, created_at, state));
        }
        Ok(())
    })?;
    let mut changes = Changes::new(&JOURNAL);
    if gone.is_some() && through == connection.last_seq(&JOURNAL)? {
        // The feed's cursors need the journal's numbers to go on rising, so an entry of no order stays at its end.
        connection.execute("DELETE FROM order_journal WHERE created_at = 0 AND order_id = ''", &[])?;
        let end = cells! { order_id: "", created_at: 0_i64, at: until, signal: "null", outcome: "pruned", phase: Phase::Aborted, entered: false };
        changes.insert(&JOURNAL, end);
    }
    for (id, created_at, State { order, remarks, .. }) in &pruned {
        changes.delete(&ORDERS, cells! { id });
        changes.delete(&STEPS, cells! { created_at: *created_at, order_id: id });
        order.iter().for_each(|order| changes.insert(&TOMBSTONES, tombstone_cells(id, order, remarks)));
    }
    connection.commit(&changes)?;
    Ok(gone)
}

fn rewrite_steps(
    connection: &mut Connection,
    id: &OrderId,
    created_at: Time,
    change: impl Fn(&mut Signal),
) -> Result<()> {
    let sql = "SELECT seq, signal FROM order_journal WHERE created_at = ?1 AND order_id = ?2";
    for (seq, before) in connection
        .all(sql, &params![created_at, id], |row| Ok((row.get::<i64>("seq")?, row.json::<Signal>("signal")?)))?
    {
        let mut signal = before.clone();
        change(&mut signal);
        if signal != before {
            connection.execute("UPDATE order_journal SET signal = ?2 WHERE seq = ?1", &params![seq, Stored(signal)])?;
        }
    }
    Ok(())
}

/// Within the commit that erases an order.
pub(super) fn erase_steps(connection: &mut Connection, id: &OrderId, created_at: Time) -> Result<()> {
    rewrite_steps(connection, id, created_at, erase_signal)
}

/// The marks of erased records, by their collections and keys.
pub(crate) type Marks = HashMap<(Name, Key), Version>;

/// A quote, and the version that its line was stamped with.
type Stamped = (Quote, Version);

/// The records that each order quotes, of those whose numbers are past `after` and up to `through`.
pub(crate) fn quoting(connection: &mut Connection, after: i64, through: i64) -> Result<Vec<(OrderId, Vec<Stamped>)>> {
    let sql = r#"SELECT id, placement FROM orders WHERE seq > ?1 AND seq <= ?2 AND placement LIKE '%"stamps":[%'"#;
    connection.all(sql, &params![after, through], |row| {
        let mut quotes = Vec::new();
        erase_quotes(&mut row.json("placement")?, |quote, version| {
            quotes.push((quote.clone(), version));
            false
        });
        Ok((row.get("id")?, quotes))
    })
}

/// Whether a quote of this version is from before its record's erasure.
pub(crate) fn is_erased(marks: &Marks, quote: &Quote, version: Version) -> bool {
    marks.get(&(quote.collection.clone(), quote.key.clone())).is_some_and(|mark| version < *mark)
}

/// Between the journal's commits. No rule reads a quoted value, so this is no turn: the order and its journal both read
/// afterwards as if it had been placed without.
pub(crate) fn erase_quotes_of(connection: &mut Connection, id: &OrderId, marks: &Marks) -> Result<()> {
    let erase = |placement: &mut Placement| erase_quotes(placement, |quote, version| is_erased(marks, quote, version));
    let sql = "SELECT placement, created_at FROM orders WHERE id = ?1";
    let found = connection.one(sql, &params![id], |row| Ok((row.json("placement")?, row.get("created_at")?)))?;
    let Some((mut placement, created_at)) = found else { return Ok(()) };
    erase(&mut placement);
    connection.execute("UPDATE orders SET placement = ?2 WHERE id = ?1", &params![id, Stored(placement)])?;
    rewrite_steps(connection, id, created_at, |signal| {
        signal.placement_mut().into_iter().for_each(|it| _ = erase(Arc::make_mut(it)))
    })
}
