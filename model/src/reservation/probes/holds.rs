//! What a participant must make of late changes, of recovery, and of what an application's tables may say.

use std::collections::BTreeSet;

use inlockstep_protocol::reservation::participant::{Input, Message, Outcome, Participant, Signal, State};
use inlockstep_protocol::reservation::table::{Advice, Obstacle};
use inlockstep_protocol::reservation::{
    Answer, Command, Hold, HoldStage, HoldState, Item, Reduction, Refusal, Reply, Request, Returner, Want,
};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{OrderId, UnitId};

use crate::contracts::{TRUTHFUL, first};
use crate::reservation::{EARLY, id};
use crate::system::machines::Breach;

fn change(order: &OrderId, hold: &Hold, revision: u32, lines: Vec<Item>, reduction: Option<Reduction>) -> Signal {
    let (order, coordinator) = (order.clone(), hold.coordinator.clone());
    let command = Command::Change { revision, lines, reduction };
    Signal::Request(Request { v: V1, order, coordinator, participants: Vec::new(), command })
}

/// The lines of a change that leaves a hold as it is.
fn kept(hold: &Hold) -> Vec<Item> {
    let item = |(pool, portion): (_, inlockstep_protocol::reservation::Portion)| {
        let units = Vec::from_iter(portion.units);
        let want = if units.is_empty() { Want::Amount(portion.amount) } else { Want::Named(units) };
        Item { line: None, pool, want, data: None }
    };
    hold.holdings().0.into_iter().map(item).collect()
}

/// A hold that has followed a decision asks about nothing, and takes no more units whatever a late change says.
pub(in crate::reservation) fn of_hold(rules: &Participant, order: &OrderId, state: &State) -> Option<Breach> {
    let hold = state.hold.as_ref().filter(|hold| hold.decision().is_some())?;
    let sends = |signal| rules.step(&mut state.clone(), &Input { now: EARLY, signal }).messages;
    let revision = hold.revision + 1;
    let answer = |revision, lines| match sends(change(order, hold, revision, lines, None)).pop() {
        Some(Message::Reply(reply)) => Some(reply.answer),
        _ => None,
    };
    let more = || vec![Item { line: None, pool: id("any"), want: Want::Any(1), data: None }];
    let is_right = match (hold.state(), answer(revision, more())?, answer(hold.revision, more())?) {
        (HoldState::Released, Answer::No(refusal), _) => refusal.revision == Some(revision),
        (HoldState::Assigned, Answer::Conflict, Answer::Yes(vote)) | (HoldState::Returned, _, Answer::Yes(vote)) => {
            BTreeSet::from_iter(vote.units.iter().flatten()) == hold.units().map(|(_, unit)| unit).collect()
        }
        (_, _, _) => false,
    };
    let asks = !hold.unreported && !sends(Signal::Timer(order.clone())).is_empty();
    first(TRUTHFUL, [(!is_right, "a decided hold would answer a change wrongly"), (asks, "a decided hold would ask")])
        .or_else(|| of_assigned(rules, order, state))
}

/// It remembers each change once, follows a return that recovery finds, and counts what is retired.
fn of_assigned(rules: &Participant, order: &OrderId, state: &State) -> Option<Breach> {
    let hold = state.hold.as_ref().filter(|hold| hold.state() == HoldState::Assigned && !kept(hold).is_empty())?;
    let after = |state: &State, signal| {
        let mut state = state.clone();
        rules.step(&mut state, &Input { now: EARLY, signal }).changed.then_some(state)
    };
    let reduction = Reduction { id: id("probe"), at: [rules.name.clone()].into() };
    let same = |revision| change(order, hold, revision, kept(hold), Some(reduction.clone()));
    let twice = after(state, same(hold.revision + 1)).and_then(|state| after(&state, same(hold.revision + 2)));
    let reductions = [&hold.reductions[..], std::slice::from_ref(&reduction)].concat();

    // A coordinator that finds another amount for a line takes that for a refund which it has forgotten.
    let split = |line: Item| match line.want {
        Want::Amount(amount @ 2..) => {
            [1, amount - 1].map(|part| Item { want: Want::Amount(part), ..line.clone() }).into()
        }
        _ => vec![line],
    };
    let lines: Vec<_> = kept(hold).into_iter().flat_map(split).collect();
    let input = Input { now: EARLY, signal: change(order, hold, hold.revision + 1, lines.clone(), None) };
    let is_by_line = matches!(&rules.step(&mut state.clone(), &input).messages[..],
        [Message::Reply(Reply { answer: Answer::Yes(vote), .. })] if vote.matches(&lines));

    let stage = HoldStage::Returned(Vec::new(), Returner::Coordinator);
    let known = Hold { stage, reductions: reductions.clone(), ..hold.clone() };
    let recovered = after(state, Signal::Recover(order.clone(), known)).and_then(|state| state.hold);

    let retired = |state: &State| state.stock.pools.values().map(|pool| pool.retired).sum::<u64>();
    let has: u64 = hold.holdings().0.values().map(|portion| portion.units.len() as u64 + portion.amount).sum();
    let returned = after(state, Signal::Return { order: order.clone(), pool: None, units: None, retire: true });
    let faults = [
        (!is_by_line, "a yes would not have the lines of its change"),
        (twice.and_then(|it| it.hold).is_none_or(|it| it.reductions != reductions), "a hold would forget a change"),
        (recovered.is_none_or(|it| !it.is_recalled() || it.reductions != reductions), "a hold would stay behind"),
        (returned.is_none_or(|it| retired(&it) != retired(state) + has), "what is retired would be miscounted"),
    ];
    first(TRUTHFUL, faults)
}

/// A request that has had this `outcome` in this `state` is tried again under each advice of a table.
pub(in crate::reservation) fn of_request(
    rules: &Participant,
    state: &State,
    input: &Input,
    outcome: Outcome,
) -> Option<Breach> {
    let Signal::Request(Request { order, command, .. }) = &input.signal else { return None };
    let under = |advice: Advice, signal: &Signal| {
        let mut state = State { advice, ..state.clone() };
        let mut step = rules.step(&mut state, &Input { now: EARLY, signal: signal.clone() });
        let refusal = match step.messages.pop() {
            Some(Message::Reply(reply)) => {
                if let Answer::No(refusal) = reply.answer {
                    refusal
                } else {
                    Refusal::default()
                }
            }
            _ => Refusal::default(),
        };
        (step.outcome, refusal, state.hold)
    };
    let hindered = |obstacle, signal| under(Advice { obstacle: Some(obstacle), ..Advice::default() }, signal);
    let objection = || Obstacle::Objects(id("any"), "too long".into());
    let mut faults =
        vec![(hindered(Obstacle::Blocked, &input.signal).0 != Outcome::Postponed, "a lock would be ignored")];

    if let Some(hold) = state.hold.as_ref().filter(|hold| outcome == Outcome::Assigned && !hold.holdings().0.is_empty())
    {
        let more = |want| [kept(hold), vec![Item { line: None, pool: id("any"), want, data: None }]].concat();
        let growths =
            [Want::Any(1), Want::Amount(1)].map(|want| change(order, hold, hold.revision + 1, more(want), None));
        let late = change(order, hold, hold.revision, more(Want::Any(1)), None);
        let others = [change(order, hold, hold.revision + 1, kept(hold), None), late, input.signal.clone()];
        let are = |signals: &[Signal], wanted| {
            signals.iter().all(|it| under(Advice { obstacle: Some(objection()), ..Advice::default() }, it).0 == wanted)
        };
        let is_right = are(&growths, Outcome::Refused) && are(&others, Outcome::Postponed);
        faults.push((!is_right, "a table's objection would refuse something else than a request for more"));
    }
    if let (Command::Reserve { lines }, None, Advice { obstacle: None, .. }) = (command, &state.hold, &state.advice) {
        let (objected, refusal, _) = hindered(objection(), &input.signal);
        faults.push((
            objected != Outcome::Refused || refusal.reason.as_deref() != Some("too long"),
            "an objection would be lost",
        ));
        let plain = under(Advice::default(), &input.signal);
        let obscured = |pools| under(Advice { obscured: pools, ..Advice::default() }, &input.signal).0;
        let waits = if plain.0 == Outcome::Refused { Outcome::Postponed } else { plain.0 };
        let is_right = obscured(lines.iter().map(|line| line.pool.clone()).collect()) == waits
            && obscured([id("other")].into()) == plain.0;
        faults.push((!is_right || plain.1.reason.is_some(), "locked rows would be taken for a pool that has run out"));

        if let (Outcome::Held, [Item { pool, want: Want::Any(quantity), .. }]) = (plain.0, &lines[..]) {
            let units = state.stock.pools[pool].units()?.iter().filter(|(_, unit)| unit.status.order().is_none());
            let last: Vec<UnitId> = units.rev().take(*quantity as usize).map(|(id, _)| id.clone()).collect();
            let chosen = |units: &[UnitId]| {
                under(Advice { chosen: [(0, units.into())].into(), ..Advice::default() }, &input.signal)
            };
            let blames_choice = |units: &[UnitId]| {
                let (outcome, refusal, _) = chosen(units);
                (outcome == Outcome::Refused).then(|| refusal.detail.is_some_and(|detail| detail.contains("`choose`")))
            };
            let is_followed =
                chosen(&last).2.is_some_and(|hold| last.iter().all(|it| hold.units().any(|(_, unit)| unit == it)));
            let unknown: Vec<_> = (0..*quantity).map(|number| id(format_args!("unknown{number}"))).collect();
            let blames = [&[][..], &unknown, &[&last[..], &last[..1]].concat()].map(blames_choice);
            faults.push((
                !is_followed || blames != [Some(false), Some(false), Some(true)],
                "a choice of units would not count",
            ));
        }
    }
    first(TRUTHFUL, faults)
}
