//! What the machines must make of inputs that no party of the model sends: wrong answers, and changes of other shapes.
//!
//! With `contracts`, each is tried on every stored order or hold. What it leads to is judged and then dropped, so it adds no state.

use std::sync::Arc;

use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Outcome, Signal, State};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::reservation::{
    Answer, Change, Command, Decision, Entry, HoldState, Item, Line, Order, Proposal, Refusal, Removal, Request,
    Silence, Stage, Standing, Stored, Terms, Vote, Want,
};
use inlockstep_protocol::turn::{Machine, Timer};
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{Name, OrderId, UnitId};

use super::{EARLY, id};
use crate::contracts::{TRUTHFUL, first};
use crate::system::machines::Breach;

pub(super) fn of_order(coordinator: &Coordinator, id: &OrderId, stored: &Stored) -> Option<Breach> {
    let probe = Probe { coordinator, id, stored };
    let result = match stored {
        Stored::Tombstone(_) => probe.tombstone(),
        Stored::Live(order) if order.stage.standing() == Standing::Doubtful => Ok(()),
        Stored::Live(order) => probe.order(order),
    };
    result.err().map(|fact| Breach { property: TRUTHFUL.name, fact })
}

/// A hold that has followed a decision asks about nothing, and takes no more units whatever a late change says.
pub(super) fn of_hold(rules: &Participant, order: &OrderId, state: &participant::State) -> Option<Breach> {
    let hold = state.hold.as_ref().filter(|hold| hold.decision().is_some())?;
    let sends = |signal| rules.step(&mut state.clone(), &participant::Input { now: EARLY, signal }).messages;
    let revision = hold.revision + 1;
    let answer = |revision, lines| {
        let (order, coordinator, command) =
            (order.clone(), hold.coordinator.clone(), Command::Change { revision, lines });
        let request = Request { v: V1, order, coordinator, participants: Vec::new(), command };
        match sends(participant::Signal::Request(request)).pop() {
            Some(participant::Message::Reply(reply)) => Some(reply.answer),
            _ => None,
        }
    };
    let more = || vec![Item { line: None, pool: id("any"), want: Want::Any(1), data: None }];
    let is_right = match (hold.state(), answer(revision, more())?, answer(hold.revision, more())?) {
        (HoldState::Released, Answer::No(refusal), _) => refusal.revision == Some(revision),
        (HoldState::Assigned, Answer::Conflict, Answer::Yes(vote)) | (HoldState::Returned, _, Answer::Yes(vote)) => {
            vote.units.iter().flatten().eq(hold.units().map(|(_, unit)| unit))
        }
        (_, _, _) => false,
    };
    let asks = !hold.unreported && !sends(participant::Signal::Timer(order.clone())).is_empty();
    first(TRUTHFUL, [(!is_right, "a decided hold would answer a change wrongly"), (asks, "a decided hold would ask")])
}

struct Probe<'a> {
    coordinator: &'a Coordinator,
    id: &'a OrderId,
    stored: &'a Stored,
}

type Verdict<T = ()> = Result<T, String>;

fn require(holds: bool, fact: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fact.into()) }
}

/// A yes with just what was asked, and made-up units where any would do.
fn yes(lines: &[Item], revision: u32) -> Vote {
    let units = lines.iter().map(|line| match &line.want {
        Want::Any(quantity) => (0..*quantity).map(|it| id(format_args!("new{it}"))).collect(),
        want => want.named().into(),
    });
    Vote { revision, ..Vote::new(units.collect(), lines.iter().map(|line| line.want.amount().unwrap_or(0))) }
}

fn proposal(order: &Order, add: Vec<Line>, remove: Vec<Removal>) -> Proposal {
    let able = order.participants().cloned().collect();
    Proposal { id: id("probe"), change: Arc::new(Change { add, remove }), stamps: Vec::new(), able }
}

fn size(entry: &Entry<'_>) -> u64 {
    entry.units().count() as u64 + entry.amount().unwrap_or(0)
}

impl Probe<'_> {
    /// What is stored after a signal that must have this outcome, and what becomes of the timer.
    fn step(&self, signal: Signal, wanted: Outcome) -> Verdict<(Stored, Timer)> {
        let (mut state, input): (State, _) =
            (Some(self.stored.clone()), Input { order: self.id.clone(), now: EARLY, signal });
        let step = self.coordinator.step(&mut state, &input);
        state.filter(|_| step.outcome == wanted).map(|stored| (stored, step.timer)).ok_or_else(|| {
            let (standing, signal, outcome) = (self.stored.standing(), &input.signal, step.outcome);
            format!("an order that is {standing} would call {signal:?} `{outcome}`, and not `{wanted}`")
        })
    }

    fn takes(&self, signal: Signal, wanted: Outcome) -> Verdict<Order> {
        self.step(signal, wanted)?.0.live().cloned().ok_or("an order would be pruned unasked".into())
    }

    fn ignores(&self, signal: Signal, wanted: Outcome) -> Verdict {
        require(self.step(signal, wanted)?.0 == *self.stored, "an input that does not count would change an order")
    }

    fn tombstone(&self) -> Verdict {
        self.ignores(Signal::Return(<_>::default()), Outcome::Gone)
    }

    fn order(&self, order: &Order) -> Verdict {
        if order.expires_at <= EARLY && order.stage.standing().decision().is_none() {
            return Ok(());
        }
        for name in order.participants().chain([&id("stranger")]) {
            match order.waits_for().any(|it| it == name) {
                true => self.wrong_answers(order, name)?,
                false => self.unasked_answers(order, name)?,
            }
        }
        self.resolutions(order)?;
        self.repeats(order)?;
        let is_known = order.placement.is_some() && order.participants().all(|name| order.knows_units(name));
        if is_known && matches!(order.stage, Stage::Held | Stage::Committed) {
            order.lines().try_for_each(|entry| self.changes(order, &entry))?;
        }
        Ok(())
    }

    /// From a participant that owes no answer.
    fn unasked_answers(&self, order: &Order, from: &Name) -> Verdict {
        let (revision, standing, part) = (order.changes.revision, order.stage.standing(), order.part(from));
        let reply = |answer| Signal::Reply(from.clone(), answer);
        let mut answers = vec![Answer::Committed, Answer::Aborted, Answer::Returned, Answer::Pending { data: None }];
        if standing != Standing::Reserving || part.is_none_or(|part| part.units.is_some()) {
            let lapsed = Vote { valid_until: Some(EARLY), ..yes(&order.grown_items(from), revision) };
            answers.extend([Answer::Yes(lapsed), Answer::Yes(yes(&[], revision + 1))]);
        }
        if standing != Standing::Reserving || part.is_none() {
            answers.extend([None, Some(revision)].map(|revision| Answer::No(Refusal { revision, ..<_>::default() })));
        }
        answers.into_iter().try_for_each(|answer| self.ignores(reply(answer), Outcome::Duplicate))?;
        self.ignores(Signal::Silence(Silence::new(from.clone(), None)), Outcome::Duplicate)?;
        match (standing, part) {
            (_, None) => self.ignores(reply(Answer::Conflict), Outcome::Duplicate),
            (Standing::Growing | Standing::Shrinking, _) => {
                self.takes(reply(Answer::Conflict), Outcome::Refused).map(drop)
            }
            (_, _) => self.ignores(reply(Answer::Conflict), Outcome::Contradicted),
        }
    }

    /// From the participant that the order waits for.
    fn wrong_answers(&self, order: &Order, from: &Name) -> Verdict {
        let (revision, standing) = (order.changes.revision, order.stage.standing());
        let reply = |answer| Signal::Reply(from.clone(), answer);
        let no = |revision| reply(Answer::No(Refusal { revision, ..Refusal::default() }));
        let right = yes(&order.grown_items(from), revision);
        let too_much = [
            Vote { units: [right.units.clone(), vec![vec![id("extra")]]].concat(), ..right.clone() },
            Vote { amounts: [right.amounts.clone(), vec![1]].concat(), ..right.clone() },
            Vote { revision: revision + 1, ..right.clone() },
        ];
        let too_much = too_much.map(|vote| reply(Answer::Yes(vote)));
        let each =
            |signals: &[Signal], wanted| signals.iter().try_for_each(|it| self.takes(it.clone(), wanted).map(drop));
        match standing {
            Standing::Reserving => self.delays(order, from),
            Standing::Growing => {
                self.delays(order, from)?;
                self.ignores(no(None), Outcome::Duplicate)?;
                each(&[reply(Answer::Conflict)], Outcome::Refused)?;
                each(&[reply(Answer::Yes(Vote { valid_until: Some(EARLY), ..right }))], Outcome::ChangeRefused)?;
                too_much.into_iter().try_for_each(|signal| {
                    let after = self.takes(signal, Outcome::ChangeRefused)?;
                    require(after.waits_for().any(|it| it == from), "a hold that has grown wrongly would not shrink")
                })
            }
            Standing::Shrinking => {
                self.ignores(no(None), Outcome::Duplicate)?;
                each(&[reply(Answer::Conflict)], Outcome::Refused)?;
                each(&[&too_much[..], &[no(Some(revision))]].concat(), Outcome::BadAnswer)
            }
            Standing::Refunding => {
                self.ignores(
                    Signal::Notice(from.clone(), self.coordinator.database.clone(), <_>::default()),
                    Outcome::Busy,
                )?;
                each(&[&too_much[..], &[no(None), reply(Answer::Conflict)]].concat(), Outcome::Contradicted)?;
                self.refused_refund(order, from)
            }
            Standing::Aborting => each(&[reply(Answer::Conflict)], Outcome::Contradicted),
            _ => {
                self.ignores(no(Some(revision)), Outcome::Duplicate)?;
                each(&[no(None), reply(Answer::Conflict)], Outcome::Contradicted)
            }
        }
    }

    /// An order notes why it has no vote, and asks seldom while the answer is pending.
    fn delays(&self, order: &Order, from: &Name) -> Verdict {
        let pending = |data: &str| Signal::Reply(from.clone(), Answer::Pending { data: Some(id(data)) });
        let (waiting, timer) = self.step(pending("1"), Outcome::Pending)?;
        require((timer == Timer::Keep) == order.stage.is_pending(), "a pending answer would set the wrong timer")?;
        let waiting = Probe { stored: &waiting, ..*self };
        waiting.ignores(pending("1"), Outcome::Duplicate)?;
        require(!waiting.takes(Signal::Wake, Outcome::Woken)?.stage.is_pending(), "a woken order would stay pending")?;
        let silence = Signal::Silence(Silence::new(from.clone(), Some("it answered 503")));
        self.takes(silence, Outcome::Unanswered).map(drop)
    }

    /// An operator gives up a refund that its only participant refuses, so the order has again what it had.
    fn refused_refund(&self, order: &Order, from: &Name) -> Verdict {
        let (Stage::Refunding(_, cuts), true) = (&order.stage, order.waits_for().eq([from])) else { return Ok(()) };
        let (refused, _) = self.step(Signal::Reply(from.clone(), Answer::Conflict), Outcome::Contradicted)?;
        let resolve = Signal::Resolve(Decision::Commit, <_>::default(), <_>::default());
        let after = Probe { stored: &refused, ..*self }.takes(resolve, Outcome::ReturnRefused)?;
        let cut = order.lines_at(from).filter_map(|entry| cuts.get(&entry.number));
        let cut: u64 = cut.map(|cut| cut.units.len() as u64 + cut.amount).sum();
        let has = |order: &Order| order.lines().map(|entry| size(&entry)).sum::<u64>();
        require(has(&after) == has(order) + cut, "an order would not show what a participant has kept")?;
        Probe { stored: &Stored::Live(after), ..*self }.ignores(Signal::Prune, Outcome::TooEarly)
    }

    /// An operator ends a contradicted order, once all of its other participants have answered.
    fn resolutions(&self, order: &Order) -> Verdict {
        let Some(round) = order.stage.round().filter(|round| !round.contradicted_by.is_empty()) else { return Ok(()) };
        let is_heard = round.waits_for.iter().all(|name| round.contradicted_by.contains(name));
        Decision::ALL.iter().try_for_each(|&decision| {
            let resolve = Signal::Resolve(decision, <_>::default(), order.participants().cloned().collect());
            let standing = order.stage.standing();
            if !matches!(standing, Standing::Committing | Standing::Aborting) {
                return match (standing.decision() == Some(decision), is_heard) {
                    (false, _) => self.ignores(resolve, Outcome::TooLate),
                    (true, false) => self.ignores(resolve, Outcome::TooEarly),
                    (true, true) => self.takes(resolve, Outcome::ReturnRefused).map(drop),
                };
            }
            if !is_heard {
                return self.ignores(resolve, Outcome::TooEarly);
            }
            let after = self.takes(resolve, Outcome::Resolved)?;
            let has_units = |name: &&Name| round.contradicted_by.contains(*name) == (standing == Standing::Aborting);
            let returners = order.participants().filter(|_| decision == Decision::Abort).filter(has_units);
            let is_ended = after.overruled && after.stage.standing().decision() == Some(decision);
            require(is_ended && after.waits_for().eq(returners), "a contradicted order would not end as it is resolved")
        })
    }

    /// The sequence of lines and of named units means nothing, and all else does.
    fn repeats(&self, order: &Order) -> Verdict {
        let reversed = |lines: &mut Vec<Line>| {
            lines.reverse();
            lines.iter_mut().for_each(|line| {
                if let Want::Named(units) = &mut line.want {
                    units.reverse()
                }
            });
        };
        if let Some(placement) = order.placement.as_ref().filter(|_| order.rebuilt_without.is_none()) {
            let mut terms: Terms = placement.terms.clone();
            reversed(&mut terms.lines);
            self.ignores(Signal::Repeat(terms.into()), Outcome::Duplicate)?;
        }
        for known in &order.changes.list {
            let (Some(id), Change { mut add, remove }) = (known.id.clone(), Change::clone(&known.change)) else {
                continue;
            };
            reversed(&mut add);
            let again = |remove| Signal::Change(Proposal { id: id.clone(), ..proposal(order, add.clone(), remove) });
            self.ignores(again(remove), Outcome::Duplicate)?;
            self.ignores(again(Vec::new()), Outcome::Mismatch)?;
        }
        Ok(())
    }

    /// A change takes from a line just what it names, and is refused whole if the line lacks any of that.
    fn changes(&self, order: &Order, entry: &Entry<'_>) -> Verdict {
        let (has, units): (_, Vec<UnitId>) = (size(entry), entry.units().cloned().collect());
        let some = |size: u64| Some(if entry.amount().is_some() { Want::Amount(size) } else { Want::Any(size as u32) });
        let remove = |wants: &[Option<Want>]| {
            proposal(
                order,
                Vec::new(),
                wants.iter().map(|want| Removal { line: entry.number, want: want.clone() }).collect(),
            )
        };
        let named = |unit: &UnitId| Some(Want::Named(vec![unit.clone()]));
        let mut bad = vec![remove(&[]), remove(&[some(has + 1)]), remove(&[some(0)]), remove(&[named(&id("other"))])];
        bad.push(remove(&[None, some(1)]));
        if order.stage == Stage::Held {
            let add = |want| proposal(order, vec![Line { want, quote: None, ..entry.line.clone() }], Vec::new());
            bad.extend(units.first().and_then(named).into_iter().chain(some(0)).map(add));
        }
        bad.into_iter().try_for_each(|bad| self.ignores(Signal::Change(bad), Outcome::BadChange))?;
        let others = order.participants().filter(|name| **name != entry.line.participant).cloned().collect();
        self.ignores(Signal::Change(Proposal { able: others, ..remove(&[None]) }), Outcome::Unchangeable)?;

        let only = |proposal| Proposal { able: vec![entry.line.participant.clone()], ..proposal };
        let good = [(vec![None], has), (vec![some(1)], 1), (vec![some(1), some(1)], 2)];
        let good = good.into_iter().chain(units.first().map(|unit| (vec![named(unit)], 1)));
        good.filter(|(_, taken)| (1..=has).contains(taken)).try_for_each(|(wants, taken)| {
            let after = self.takes(Signal::Change(only(remove(&wants))), Outcome::Changed)?;
            let left = order.lines().map(|it| size(&it) - if it.number == entry.number { taken } else { 0 });
            let is_right =
                after.lines().map(|it| size(&it)).eq(left) && after.waits_for().eq([&entry.line.participant]);
            require(is_right, "a change would take something else than it names")
        })
    }
}
