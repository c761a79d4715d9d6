//! What is read from the coordinator's tables outside its turns.

use inlockstep_protocol::reservation::coordinator::{Outcome, POLL, Signal, Votes};
use inlockstep_protocol::reservation::{Answer, Dispute, Phase, ReturnState, Stage};
use inlockstep_protocol::{Name, OrderId, Time};

use super::tables::{ORDERS, StoredOrder, TOMBSTONES, read_order, read_progress, read_tombstone};
use super::views::{OrderChange, OrderStep, alters_lines};
use crate::clock::Timestamp;
use crate::reservation::pacing::DueTimer;
use crate::reservation::timers::Place;
use crate::store::{Backlog, Connection, Page, PageRequest, Result, Weigh, params};

/// Only unfinished orders have a timer. `seq + 0` keeps the planner on their small indexes, and off the whole table.
const UNFINISHED_AFTER: &str = "due >= 0 AND seq + 0 > ?1";

impl Weigh for (i64, OrderChange) {}

pub(crate) fn order(connection: &mut Connection, id: &OrderId) -> Result<Option<StoredOrder>> {
    let sql = format!("SELECT {} FROM orders WHERE id = ?1", ORDERS.column_list());
    if let Some(whole) = connection.one(&sql, &params![id], |row| Ok(read_order(row)?.1))? {
        return Ok(Some(whole));
    }
    let sql = format!("SELECT {} FROM order_tombstones WHERE id = ?1", TOMBSTONES.column_list());
    connection.one(&sql, &params![id], |row| Ok(read_tombstone(row)?.1))
}

/// Those of these orders that there are, whole or pruned.
pub(crate) fn orders<'a>(
    connection: &mut Connection,
    ids: impl Iterator<Item = &'a OrderId> + Clone,
    mut visit: impl FnMut(Result<(OrderId, StoredOrder)>) -> Result<()>,
) -> Result<()> {
    let keys = ids.map(|id| params![id]);
    connection.together(|connection| {
        connection.select(&ORDERS, keys.clone(), |row| visit(read_order(row)))?;
        connection.select(&TOMBSTONES, keys, |row| visit(read_tombstone(row)))
    })
}

/// Up to `limit` timers past the place `after` that are due by `now`.
pub(crate) fn due(connection: &mut Connection, after: &Place, now: Time, limit: usize) -> Result<Vec<DueTimer>> {
    let sql = "SELECT id, due, stage, parts, created_at, expires_at FROM orders
               WHERE due >= ?1 AND due <= ?3 AND (due > ?1 OR id || '' > ?2) ORDER BY due, id || '' LIMIT ?4";
    connection.all(sql, &params![after.0, &after.1, now, limit], |row| {
        let mut timer = DueTimer { order: row.get("id")?, due: row.get("due")?, asks: Vec::new(), deadline: None };
        // A row that cannot be read is fired, so that the driver reports it.
        if let Ok(order) = read_progress(row) {
            timer.asks = order.waits_for().map(Name::to_string).collect();
            timer.deadline = order.stage.phase().decision().is_none().then_some(order.expires_at);
        }
        Ok(timer)
    })
}

/// Up to `limit` orders whose next resend is set for after `time`, or later still where an answer is pending. An order
/// that is doubtful, or waits for its client, resends nothing.
pub(super) fn resending_after(connection: &mut Connection, time: Time, limit: usize) -> Result<Vec<OrderId>> {
    let sql = "SELECT id FROM orders WHERE due > ?1 AND due < ?3 AND (phase <> 'held' OR due < expires_at)
                                       AND (pending = 0 OR due + 0 > ?4) ORDER BY due LIMIT ?2";
    connection.all(sql, &params![time, limit, Time::MAX, time + POLL], |row| row.get("id"))
}

/// The orders in each phase that is not final, those that are being returned or refunded, and those that are pending.
pub(crate) fn backlog(connection: &mut Connection) -> Result<Vec<(&'static str, Backlog)>> {
    const PENDING: &str = "pending";
    // An order may be months old, or have been pending for hours, when it starts to wait for something else.
    let sql = "SELECT CASE WHEN pending = 1 THEN 'pending' WHEN phase = 'committed' THEN 'returning' ELSE phase END AS state,
                      count(*) AS count,
                      min(CASE WHEN phase = 'held' OR pending = 1 THEN created_at ELSE coalesce(
                          (SELECT max(at) FROM order_journal AS j WHERE j.created_at = o.created_at AND j.order_id = o.id
                              AND j.outcome IN ('returning', 'changed', 'woken')), created_at) END) AS since
               FROM orders AS o WHERE due >= 0 GROUP BY 1";
    let found = connection.all(sql, &[], |row| Ok((row.get::<String>("state")?, Backlog::read(row)?)))?;
    let of = |state| (state, found.iter().find(|(found, _)| found == state).map(|it| it.1).unwrap_or_default());
    let unfinished = Phase::ALL.iter().filter(|phase| !phase.is_final()).map(|phase| phase.name());
    Ok(unfinished.chain([ReturnState::Returning.name(), PENDING]).map(of).collect())
}

/// How many orders wait for an operator.
#[derive(Clone, Copy, Default)]
pub(crate) struct Disputed {
    pub(crate) doubtful: u64,
    pub(crate) contradicted: u64,
}

pub(crate) fn disputed(connection: &mut Connection) -> Result<Disputed> {
    let sql = "SELECT dispute, count(*) AS count FROM orders WHERE dispute IS NOT NULL GROUP BY dispute";
    let mut disputed = Disputed::default();
    connection.each(sql, &[], |row| {
        match row.get("dispute")? {
            Dispute::Doubtful => disputed.doubtful = row.get("count")?,
            Dispute::Contradicted => disputed.contradicted = row.get("count")?,
        }
        Ok(())
    })?;
    Ok(disputed)
}

/// The units of each yes that an order has counted, from its history.
pub(crate) fn votes(connection: &mut Connection, id: &OrderId) -> Result<Votes> {
    let sql = "SELECT signal FROM order_journal
               WHERE created_at = (SELECT created_at FROM orders WHERE id = ?1) AND order_id = ?1
                 AND outcome IN ('voted', 'held', 'confirmed')";
    let vote = |signal| match signal {
        Signal::Reply(participant, Answer::Yes(vote)) => Some((participant, vote.units)),
        _ => None,
    };
    Ok(connection.all(sql, &params![id], |row| row.json("signal"))?.into_iter().filter_map(vote).collect())
}

/// Up to `limit` orders that have a turn past the entry `after` for which a client may be waiting.
pub(crate) fn with_news(connection: &mut Connection, after: i64, limit: usize) -> Result<Vec<OrderId>> {
    let sql = "SELECT order_id FROM order_journal
               WHERE seq > ?1 AND (entered = 1 OR outcome IN ('finished', 'pending', 'change-refused')) ORDER BY seq LIMIT ?2";
    connection.all(sql, &params![after, limit], |row| row.get("order_id"))
}

/// The changes of phase and of lines of all orders, each with the number of its entry, in the order of their commits.
pub(crate) fn changes(connection: &mut Connection, page: PageRequest<i64>) -> Result<Vec<(i64, OrderChange)>> {
    let sql = "SELECT seq, at, order_id, phase, outcome,
                      CASE WHEN phase IN ('aborting', 'aborted') THEN (SELECT stage FROM orders WHERE id = order_id) END AS stage
               FROM order_journal WHERE seq > ?1 AND entered = 1 ORDER BY seq LIMIT ?2";
    let changes = page.read(connection, sql, "seq", &[], |row| {
        let outcome = Outcome::from_name(&row.get::<String>("outcome")?);
        let change = OrderChange {
            id: row.get("order_id")?,
            phase: row.get("phase")?,
            reason: row.json::<Option<Stage>>("stage")?.and_then(|stage| stage.reason().cloned()),
            return_state: match outcome {
                Some(Outcome::Returning) => Some(ReturnState::Returning),
                Some(Outcome::Returned) => Some(ReturnState::Returned),
                Some(Outcome::ReturnRefused) => Some(ReturnState::Refused),
                _ => None,
            },
            changed: outcome.is_some_and(alters_lines),
            at: Timestamp(row.get("at")?),
            lines: None,
        };
        Ok((row.get("seq")?, change))
    });
    Ok(changes?.items)
}

/// Orders, oldest first: all of them, or those in one phase.
pub(crate) fn list(
    connection: &mut Connection,
    phase: Option<Phase>,
    page: PageRequest<i64>,
) -> Result<Page<i64, (OrderId, StoredOrder)>> {
    // The phase is spelt out, since a partial index cannot serve a parameter.
    let which = match phase {
        None => "seq > ?1 ORDER BY seq".to_owned(),
        Some(phase) if phase.is_final() => format!("phase = '{phase}' AND seq > ?1 ORDER BY seq"),
        Some(phase) => format!("phase = '{phase}' AND {UNFINISHED_AFTER} ORDER BY seq + 0"),
    };
    select(connection, &which, page)
}

pub(crate) fn unfinished(
    connection: &mut Connection,
    page: PageRequest<i64>,
) -> Result<Page<i64, (OrderId, StoredOrder)>> {
    select(connection, &format!("{UNFINISHED_AFTER} ORDER BY seq + 0"), page)
}

/// The unfinished orders that wait for someone other than their client, and for no answer that is pending.
pub(crate) fn waiting(
    connection: &mut Connection,
    page: PageRequest<i64>,
) -> Result<Page<i64, (OrderId, StoredOrder)>> {
    let is_waiting = "(phase || '' <> 'held' OR due + 0 <> expires_at) AND pending = 0";
    select(connection, &format!("{is_waiting} AND {UNFINISHED_AFTER} ORDER BY seq + 0"), page)
}

fn select(
    connection: &mut Connection,
    which: &str,
    page: PageRequest<i64>,
) -> Result<Page<i64, (OrderId, StoredOrder)>> {
    let sql = format!("SELECT seq, {} FROM orders WHERE {which} LIMIT ?2", ORDERS.column_list());
    page.read(connection, &sql, "seq", &[], read_order)
}

/// None if there is no such order, or it is pruned.
pub(crate) fn history(
    connection: &mut Connection,
    id: &OrderId,
    page: PageRequest<i64>,
) -> Result<Option<Page<i64, OrderStep>>> {
    let created_at = connection
        .one("SELECT created_at FROM orders WHERE id = ?1", &params![id], |row| row.get::<Time>("created_at"))?;
    let Some(created_at) = created_at else { return Ok(None) };
    let sql = "SELECT seq, at, signal, outcome, phase, actor FROM order_journal
               WHERE created_at = ?3 AND order_id = ?4 AND seq + 0 > ?1 ORDER BY seq + 0 LIMIT ?2";
    let steps = page.read(connection, sql, "seq", &params![created_at, id], |row| {
        let signal: Signal = row.json("signal")?;
        Ok(OrderStep {
            at: Timestamp(row.get("at")?),
            input: signal.kind(),
            participant: signal.participant().cloned(),
            change: if let Signal::Change(proposal) = &signal { Some(proposal.id.clone()) } else { None },
            revision: if let Signal::Reply(_, answer) = &signal {
                answer.revision().filter(|it| *it > 0)
            } else {
                None
            },
            route: if let Signal::Place(placement) = &signal { placement.route.clone() } else { Vec::new() },
            outcome: row.get("outcome")?,
            by: row.get("actor")?,
            phase: row.get("phase")?,
        })
    });
    steps.map(Some)
}
