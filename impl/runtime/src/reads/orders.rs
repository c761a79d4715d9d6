//! Lists of orders, and their histories.

use inlockstep_protocol::reservation::coordinator::Signal;
use inlockstep_protocol::reservation::{Order, Phase};
use inlockstep_protocol::{Name, OrderId, Time};

use super::{Page, Span, Weigh};
use crate::roles::coordinator::{ORDERS, take_order};
use crate::store::{Connection, Result, Stored, row};

/// Only unfinished orders have a timer. `seq + 0` keeps the planner on that small index, and off the whole table.
const UNFINISHED_AFTER: &str = "due >= 0 AND seq + 0 > ?1";

/// A turn that changed an order.
pub(crate) struct Step {
    pub(crate) at: Time,
    pub(crate) input: &'static str,
    pub(crate) participant: Option<Name>,
    pub(crate) outcome: String,
    pub(crate) phase: Phase,
}

impl Weigh for Step {}

impl Weigh for (OrderId, Order) {
    fn weight(&self) -> usize {
        let Some(placement) = &self.1.placement else { return 0 };
        let values = placement.stamps.iter().map(|(_, value)| value).chain(&placement.terms.metadata);
        let units = self.1.lines().flat_map(|(line, units)| line.units.iter().chain(units));
        let pools = placement.terms.lines.iter().map(|line| line.pool.as_str());
        values.map(|value| value.as_str()).chain(units.map(|unit| unit.as_str())).chain(pools).map(str::len).sum()
    }
}

/// Orders, oldest first: all of them, or those in one phase.
pub(crate) fn list(
    connection: &mut Connection,
    phase: Option<Phase>,
    span: Span<i64>,
) -> Result<Page<i64, (OrderId, Order)>> {
    // The phase is spelt out, since a partial index cannot serve a parameter.
    let which = match phase {
        None => "seq > ?1 ORDER BY seq".to_owned(),
        Some(phase) if phase.is_final() => format!("phase = '{phase}' AND seq > ?1 ORDER BY seq"),
        Some(phase) => format!("phase = '{phase}' AND {UNFINISHED_AFTER} ORDER BY seq + 0"),
    };
    select(connection, &which, span)
}

pub(super) fn unfinished(connection: &mut Connection, span: Span<i64>) -> Result<Page<i64, (OrderId, Order)>> {
    select(connection, &format!("{UNFINISHED_AFTER} ORDER BY seq + 0"), span)
}

fn select(connection: &mut Connection, which: &str, span: Span<i64>) -> Result<Page<i64, (OrderId, Order)>> {
    span.page(
        connection,
        &format!("SELECT seq, {} FROM orders WHERE {which} LIMIT ?2", ORDERS.columns()),
        &[],
        take_order,
    )
}

/// None if there is no such order.
pub(crate) fn history(connection: &mut Connection, id: &OrderId, span: Span<i64>) -> Result<Option<Page<i64, Step>>> {
    let created_at =
        connection.one("SELECT created_at FROM orders WHERE id = ?1", &row![id], |row| row.take::<Time>())?;
    let Some(created_at) = created_at else { return Ok(None) };
    let sql = "SELECT seq, at, signal, outcome, phase FROM order_journal
               WHERE created_at = ?3 AND order_id = ?4 AND seq + 0 > ?1 ORDER BY seq + 0 LIMIT ?2";
    let steps = span.page(connection, sql, &row![created_at, id], |row| {
        let (at, Stored(signal)) = (row.take()?, row.take()?);
        let (input, participant) = match signal {
            Signal::Place(_) => ("place", None),
            Signal::Confirm => ("confirm", None),
            Signal::Cancel => ("cancel", None),
            Signal::Reply(participant, _) => ("reply", Some(participant)),
            Signal::Inquiry(participant, _) => ("inquiry", Some(participant)),
            Signal::Timer => ("timer", None),
        };
        Ok(Step { at, input, participant, outcome: row.take()?, phase: row.take()? })
    });
    steps.map(Some)
}
