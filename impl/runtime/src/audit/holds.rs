//! Runs the journal of a participant that has pruned again, one hold at a time.
//!
//! Which units a reserve found free depended on holds that are gone. So each hold starts with the units that it was
//! granted, and the rest of its history must follow from the rules. The stock is compared with the holds elsewhere.

use std::collections::HashMap;

use inlockstep_protocol::reservation::counted::HoldRemarks;
use inlockstep_protocol::reservation::participant::Outcome::{Held, Refused};
use inlockstep_protocol::reservation::stock_book::{Input, Outcome, Signal, State, StockBook};
use inlockstep_protocol::reservation::{Grant, Hold, HoldState};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{Name, OrderId};

use super::cells::readable;
use super::findings::{Findings, MATCHES_JOURNAL};
use crate::reservation::participant::role::read_journal_entry;
use crate::reservation::participant::tables::{HOLDS, STEPS, StoredHold, read_hold};
use crate::store::{Connection, Result, params};

const PAGE: usize = 256;

/// An entry's number, its input and its outcome.
type Step = (i64, Input, String);

pub(super) fn check(service: &Name, book: &StockBook, stored: &mut Connection, found: &mut Findings) -> Result<()> {
    let sql = format!("SELECT {} FROM holds WHERE order_id > ?1 ORDER BY order_id LIMIT ?2", HOLDS.column_list());
    let mut after = String::new();
    loop {
        let page = stored
            .all(&sql, &params![&after, PAGE], |row| Ok((row.get::<String>("order_id")?, readable(read_hold(row))?)))?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        after = last.clone();
        let mut steps = HashMap::<OrderId, Vec<Step>>::new();
        let keys = page.iter().flat_map(|(_, hold)| hold).map(|hold| params![hold.created_at, &hold.order]);
        stored.select(&STEPS, keys, |row| {
            if let Some(input) = readable(read_journal_entry(row))? {
                steps.entry(row.get("order_id")?).or_default().push((row.get("seq")?, input, row.get("outcome")?));
            }
            Ok(())
        })?;
        for (order, hold) in &page {
            let follows = |hold: &StoredHold| follows_from(book, hold, steps.remove(&hold.order).unwrap_or_default());
            if !hold.as_ref().is_some_and(follows) {
                found.add(
                    service,
                    MATCHES_JOURNAL,
                    order,
                    format_args!("row ({order}) of holds is not as the journal leaves it"),
                );
            }
        }
    }
}

fn follows_from(book: &StockBook, StoredHold { hold, remarks, .. }: &StoredHold, mut steps: Vec<Step>) -> bool {
    steps.sort_by_key(|(seq, ..)| *seq);
    let mut state = State::default();
    let mut follow = steps.iter().enumerate().map(|(position, (_, input, outcome))| match outcome.as_str() {
        held if position == 0 && held == Held.name() => {
            let grants = hold.grants.iter().map(|grant| Grant { returned: Vec::new(), ..grant.clone() }).collect();
            state.basic.hold = Some(Hold { state: HoldState::Held, grants, ..hold.clone() });
            state.remarks = HoldRemarks::default();
            if let Signal::ReserveWith(_, amounts) = &input.signal {
                state.remarks.amounts = amounts.clone();
            }
            true
        }
        refused if position == 0 && refused == Refused.name() => {
            state.basic.hold = Some(Hold::released(hold.coordinator.clone(), hold.refused.clone()));
            true
        }
        outcome => Outcome::name(book.step(&mut state, input).outcome) == outcome,
    });
    follow.all(|is_right| is_right) && state.basic.hold.as_ref() == Some(hold) && state.remarks == *remarks
}
