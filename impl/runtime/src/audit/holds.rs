//! Runs the journal of a participant again, one hold at a time.
//!
//! Which units a reserve or a change found free depended on holds that are gone, or on an earlier release. So each hold starts with
//! the units that it was granted, and the rest of its history must follow from the rules. The stock is compared with the holds elsewhere.

use std::collections::HashMap;

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::participant::{Input, Outcome, Participant, Signal, State};
use inlockstep_protocol::reservation::{Command, Grant, Hold, HoldStage, HoldState};
use inlockstep_protocol::turn::Machine;
use itertools::Itertools;

use super::audited::Audited;
use super::cells::readable;
use super::findings::{Findings, MATCHES_JOURNAL};
use crate::reservation::participant::role::{ParticipantRole, read_journal_entry};
use crate::reservation::participant::tables::{HOLDS, STEPS, StoredHold, read_hold};
use crate::store::{Connection, Result, params};

const PAGE: usize = 256;

/// An entry's number, its input and its outcome.
type Step = (i64, Input, String);

pub(super) fn check(
    store: &Audited,
    role: &ParticipantRole,
    stored: &mut Connection,
    migrated: i64,
    found: &mut Findings,
) -> Result<()> {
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
            let follows = |hold: &StoredHold| {
                follows_from(&role.machine, &hold.hold, steps.remove(&hold.order).unwrap_or_default(), migrated)
            };
            if !hold.as_ref().is_some_and(follows) {
                found.add(
                    &store.name,
                    MATCHES_JOURNAL,
                    order,
                    format_args!("row ({order}) of holds is not as the journal leaves it"),
                );
            }
        }
    }
}

fn follows_from(participant: &Participant, hold: &Hold, mut steps: Vec<Step>, migrated: i64) -> bool {
    steps.sort_by_key(|(seq, ..)| *seq);
    let mut state = State::default();
    for (seq, input, outcome) in steps {
        let is_held = state.hold.as_ref().is_none_or(|hold| hold.state() == HoldState::Held);
        let held = |grants| Hold::new(hold.coordinator.clone(), HoldStage::Held(grants));
        let request = if let Signal::Request(request) = &input.signal { Some(request) } else { None };
        let granted = match (request.map(|request| &request.command), Outcome::from_name(&outcome)) {
            (Some(Command::Reserve { lines }), Some(Outcome::Held)) if state.hold.is_none() => held(
                lines.iter().zip(hold.grants()).map(|(line, grant)| Grant::of(line, grant.units().into())).collect(),
            ),
            (Some(Command::Reserve { .. }), Some(Outcome::Refused)) if state.hold.is_none() => {
                Hold::new(hold.coordinator.clone(), HoldStage::Released(hold.lacked().cloned()))
            }
            (
                Some(Command::Change { revision, reduction, .. }),
                Some(outcome @ (Outcome::Changed | Outcome::Refused)),
            ) if is_held => {
                let unmet = hold.unmet.clone().filter(|_| outcome == Outcome::Refused);
                let earlier = state.hold.iter().flat_map(|hold| &hold.reductions);
                let reductions = earlier.chain(reduction).unique().cloned().collect();
                Hold { revision: *revision, reductions, unmet, ..held(hold.grants().iter().map(whole).collect()) }
            }
            // Which units a held hold has dropped follows from its grants.
            (_, Some(Outcome::Recovered)) if is_held && matches!(input.signal, Signal::RecoverReturn(..)) => continue,
            (_, outcome) if Some(participant.step(&mut state, &input).outcome) == outcome => continue,
            (_, _) => return seq <= migrated,
        };
        let participants = request.map(|request| request.participants.clone()).unwrap_or_default();
        state.hold = Some(Hold { participants, ..granted });
    }
    state.hold.as_ref() == Some(hold)
}

/// A grant as it was before anything came back.
fn whole(grant: &Grant) -> Grant {
    match grant.clone() {
        Grant::Units { pool, units, .. } => Grant::Units { pool, units, returned: Vec::new() },
        Grant::Amount { pool, amount, .. } => Grant::Amount { pool, amount, returned: 0 },
    }
}
