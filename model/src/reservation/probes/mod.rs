//! What the machines must make of inputs that no party of the model sends: wrong answers, and changes of other shapes.
//!
//! With `contracts`, each is tried on every stored order or hold. What it leads to is judged and then dropped, so it adds no state.

mod changes;
mod holds;
mod recovery;

use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Outcome, Signal, State};
use inlockstep_protocol::reservation::{
    Answer, Change, Decision, Entry, Item, Line, Order, Proposal, Refusal, Removal, Silence, Stage, Standing, Stored,
    Terms, Vote, Want,
};
use inlockstep_protocol::turn::{Machine, Timer};
use inlockstep_protocol::{Name, OrderId};

pub(super) use self::holds::{of_hold, of_request};
use super::{EARLY, id};
use crate::contracts::TRUTHFUL;
use crate::system::machines::Breach;

pub(super) fn of_order(coordinator: &Coordinator, id: &OrderId, stored: &Stored) -> Option<Breach> {
    let probe = Probe { coordinator, id, stored };
    let result = match stored {
        Stored::Tombstone(_) => probe.tombstone(),
        Stored::Live(order) if order.stage.standing() == Standing::Doubtful => probe.doubt(order),
        Stored::Live(order) => probe.order(order),
    };
    result.err().map(|fact| Breach { property: TRUTHFUL.name, fact })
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

fn total(order: &Order) -> u64 {
    order.lines().map(|entry| size(&entry)).sum()
}

impl Probe<'_> {
    /// Goes on with another state of the same order.
    fn then<T>(&self, order: &Order, probe: impl FnOnce(Probe<'_>) -> Verdict<T>) -> Verdict<T> {
        probe(Probe { stored: &Stored::Live(order.clone()), ..*self })
    }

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
        self.appearance(order)?;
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
        self.extension(order)?;
        self.recoveries(order)?;
        let is_known = order.placement.is_some() && order.participants().all(|name| order.knows_units(name));
        if is_known && matches!(order.stage, Stage::Held | Stage::Committed) {
            order.lines().try_for_each(|entry| self.changes(order, &entry))?;
            self.growth(order)?;
            self.forgotten_changes(order)?;
        }
        Ok(())
    }

    /// What a client reads of an order agrees with where it stands.
    fn appearance(&self, order: &Order) -> Verdict {
        let (standing, is_final) = (order.stage.standing(), order.stage.phase().is_final());
        let is_right = match standing {
            Standing::Committed | Standing::Aborted => is_final,
            Standing::Returned => is_final && (total(order) == 0 || !order.unreturned.is_empty()),
            Standing::Refunding | Standing::Returning | Standing::Undoing => true,
            _ => !is_final,
        };
        require(is_right, "an order would look as if it stood elsewhere")
    }

    /// Only a held order's timer is its deadline.
    fn extension(&self, order: &Order) -> Verdict {
        if order.stage.standing().decision().is_some() || order.expires_at >= order.latest_deadline() {
            return Ok(());
        }
        let longer = order.expires_at.since(EARLY) + Duration::from_millis(1);
        let (_, timer) = self.step(Signal::Extend(longer), Outcome::Extended)?;
        let wanted = if order.stage == Stage::Held { Timer::Set(EARLY + longer) } else { Timer::Keep };
        require(timer == wanted, "an extension would set the wrong timer")
    }

    /// A yes that lapses brings the deadline forward. The next participant is asked again soon, even after a slow one.
    fn vote(&self, order: &Order, from: &Name) -> Verdict {
        if order.unvoted().nth(1).is_none() {
            return Ok(());
        }
        let lapse = EARLY + Duration::from_millis(1);
        let vote = Vote { valid_until: Some(lapse), ..yes(&order.items(from), 0) };
        let (after, timer) = self.step(Signal::Reply(from.clone(), Answer::Yes(vote)), Outcome::Voted)?;
        require(after.live().is_some_and(|it| it.expires_at == lapse), "an order would outlive a yes")?;
        require((timer == Timer::Keep) != order.stage.is_pending(), "a vote would set the wrong timer")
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
            Standing::Reserving => self.delays(order, from).and_then(|()| self.vote(order, from)),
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
        if let (Some(slow), Standing::Reserving) = (waiting.stored.live(), order.stage.standing()) {
            waiting.vote(slow, from)?;
        }
        require(!waiting.takes(Signal::Wake, Outcome::Woken)?.stage.is_pending(), "a woken order would stay pending")?;
        let silence = Signal::Silence(Silence::new(from.clone(), Some("it answered 503")));
        require(silence.participant() == Some(from), "a history would not say who was silent")?;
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
        require(total(&after) == total(order) + cut, "an order would not show what a participant has kept")?;
        Probe { stored: &Stored::Live(after), ..*self }.ignores(Signal::Prune, Outcome::TooEarly)
    }

    /// An operator ends a contradicted order, once all of its other participants have answered.
    fn resolutions(&self, order: &Order) -> Verdict {
        let Some(round) = order.stage.round().filter(|round| !round.contradicted_by.is_empty()) else {
            return Decision::ALL.iter().try_for_each(|&decision| {
                let is_same = order.stage.standing().decision() == Some(decision);
                let outcome = if is_same { Outcome::Duplicate } else { Outcome::Undisputed };
                self.ignores(Signal::Resolve(decision, <_>::default(), <_>::default()), outcome)
            });
        };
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
            self.then(&after, |probe| probe.ignores(recovery::evidence([]), Outcome::Duplicate))?;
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
            // Recovery finds only the id.
            self.ignores(
                again(Vec::new()),
                if known.change.is_empty() { Outcome::Duplicate } else { Outcome::Mismatch },
            )?;
        }
        Ok(())
    }
}
