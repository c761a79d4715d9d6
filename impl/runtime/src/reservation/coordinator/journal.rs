//! The entries of the coordinator's journal, which also lose what their orders are to forget.

use std::borrow::Cow;
use std::collections::BTreeMap;

use inlockstep_protocol::reservation::coordinator::{Input, Outcome, Signal, State};
use inlockstep_protocol::{Name, OrderId, Time};

use super::tables::{JOURNAL, StoredOrder};
use crate::store::{Changes, Connection, Result, Row, Stored, Table, cells, params, text};

/// The condition that leaves out the entry of a tombstone.
pub(crate) const OF_LIVE_ORDERS: &str = "created_at <> 0";

/// For each mirror of orders, those that have changed without an entry that it could follow.
pub(crate) static MIRROR_BACKLOG: Table =
    Table { name: "mirror_backlog", columns: &[text("name").key(), text("key").key()] };

/// The input that an entry records.
pub(crate) fn read_entry(entry: &Row<'_>) -> Result<Input> {
    Ok(Input { order: entry.get("order_id")?, now: entry.get("at")?, signal: entry.json("signal")? })
}

/// Journals turns, each with the order that it has left, whether the feed shows the turn, and its operator.
pub(super) fn write<'a>(
    changes: &mut Changes<'a>,
    turns: impl Iterator<Item = (&'a Input, Outcome, &'a State, bool, Option<&'a Name>)>,
) {
    let (mut of_tombstone, mut unjournalled) = (None, BTreeMap::new());
    for (Input { order: order_id, now, signal }, outcome, order, entered, actor) in turns {
        let (phase, outcome) = (order.as_ref().map(StoredOrder::phase), outcome.name());
        let recorded = recorded(signal, order);
        let entry = move |created_at: Time| {
            cells! { order_id, at: *now, signal: Stored(&recorded), outcome, phase, entered, created_at, actor }
        };
        let created_at = order.as_ref().and_then(StoredOrder::live).map(|order| order.created_at);
        if created_at.is_none() || matches!(signal, Signal::EraseQuotes(_)) {
            unjournalled.insert(order_id, ());
        }
        match (created_at, signal) {
            (None, _) => of_tombstone = Some((order_id, entry)),
            // The history then reads as if the order had been placed without those values, and needs no entry of this.
            (Some(created_at), Signal::EraseQuotes(erasures)) => changes.then(move |connection| {
                rewrite(connection, order_id, created_at, |_, signal| signal.erase_quotes(erasures))
            }),
            // An erased order can still be refunded, and keeps no words of that either.
            (Some(created_at), _) if order.as_ref().is_some_and(StoredOrder::is_erased) => {
                changes.insert(&JOURNAL, entry(created_at));
                changes.then(move |it| rewrite(it, order_id, created_at, |seq, signal| signal.erase(seq)));
            }
            (Some(created_at), _) => changes.insert(&JOURNAL, entry(created_at)),
        }
    }
    if !unjournalled.is_empty() {
        changes.then(move |connection| {
            let sql = format!(
                "INSERT INTO mirror_backlog (name, key) SELECT m.name, k.key FROM mirrors AS m CROSS JOIN {} AS k
                 WHERE m.of_orders = 1 ON CONFLICT DO NOTHING",
                connection.dialect().members
            );
            connection.execute(&sql, &params![Stored(&unjournalled)])
        });
    }
    // A tombstone has no history. But the feed's cursors need the journal's numbers to go on rising after every order is
    // pruned, so the latest such turn keeps its entry.
    if let Some((order_id, entry)) = of_tombstone {
        changes.insert(&JOURNAL, entry(Time(0)));
        let sql = "DELETE FROM order_journal WHERE created_at = 0 AND order_id <> ?1";
        changes.then(move |connection| connection.execute(sql, &params![order_id]));
    }
}

/// A change can expire its order, or withdraw another, without being taken up. Erasures find an order by what it quotes
/// itself, so such an entry keeps no value.
fn recorded<'a>(signal: &'a Signal, order: &State) -> Cow<'a, Signal> {
    let (mut recorded, order) = (Cow::Borrowed(signal), order.as_ref().and_then(StoredOrder::live));
    if matches!(signal, Signal::Change(proposal) if order.is_none_or(|it| it.changes.find(&proposal.id).is_none())) {
        recorded.to_mut().erase(0);
    }
    recorded
}

fn rewrite(
    connection: &mut Connection,
    id: &OrderId,
    created_at: Time,
    change: impl Fn(i64, &mut Signal),
) -> Result<()> {
    let sql = "SELECT seq, signal FROM order_journal WHERE created_at = ?1 AND order_id = ?2";
    let read = |row: &Row<'_>| Ok((row.get("seq")?, row.json::<Signal>("signal")?));
    for (seq, before) in connection.all(sql, &params![created_at, id], read)? {
        let mut signal = before.clone();
        change(seq, &mut signal);
        if signal != before {
            connection.execute("UPDATE order_journal SET signal = ?2 WHERE seq = ?1", &params![seq, Stored(signal)])?;
        }
    }
    Ok(())
}
