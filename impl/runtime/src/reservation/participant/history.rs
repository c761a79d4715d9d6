//! A participant's turns for one order, from its journal.

use inlockstep_protocol::reservation::Command;
use inlockstep_protocol::reservation::participant::Signal::{Free, Request, Return, Ruling};
use inlockstep_protocol::reservation::stock_book::Signal;
use inlockstep_protocol::{OrderId, Time, UnitId};

use crate::store::{Connection, Page, PageRequest, Result, Weigh, params};

/// A turn that changed a hold.
pub(crate) struct Step {
    pub(crate) at: Time,
    pub(crate) input: &'static str,
    /// Those that a return named.
    pub(crate) units: Vec<UnitId>,
    pub(crate) outcome: String,
}

impl Weigh for Step {
    fn weight(&self) -> usize {
        self.units.iter().map(|unit| unit.as_str().len()).sum()
    }
}

/// None if there is no such hold, or it is pruned.
pub(crate) fn of(
    connection: &mut Connection,
    order: &OrderId,
    page: PageRequest<i64>,
) -> Result<Option<Page<i64, Step>>> {
    let sql = "SELECT created_at FROM holds WHERE order_id = ?1";
    let Some(created_at) = connection.one(sql, &params![order], |row| row.get::<Time>("created_at"))? else {
        return Ok(None);
    };
    let sql = "SELECT seq, at, signal, outcome FROM stock_journal
               WHERE created_at = ?3 AND order_id = ?4 AND seq + 0 > ?1 ORDER BY seq + 0 LIMIT ?2";
    let steps = page.read(connection, sql, "seq", &params![created_at, order], |row| {
        let (input, units) = match row.json("signal")? {
            Signal::Basic(Request(request)) => match request.command {
                Command::Reserve { .. } => ("reserve", None),
                Command::Commit => ("commit", None),
                Command::Abort => ("abort", None),
            },
            Signal::ReserveWith(..) => ("reserve", None),
            Signal::Recall(..) => ("recall", None),
            Signal::Basic(Ruling(_)) => ("ruling", None),
            Signal::Basic(Return { units, .. }) | Signal::ReturnFrom { units, .. } => ("return", units),
            Signal::Basic(Free(_)) => ("free", None),
            // No other input changes a hold.
            _ => ("recover", None),
        };
        Ok(Step { at: row.get("at")?, input, units: units.unwrap_or_default(), outcome: row.get("outcome")? })
    });
    steps.map(Some)
}
