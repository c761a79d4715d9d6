//! The coordinator, which alone decides an order.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Answer, Command, Confirm, Decision, Edition, Order, Part, Phase, Placement, Reason, Request, Ruling, Verdict, Want,
};
use crate::turn::{self, Machine, Timer};
use crate::wire::V1;
use crate::{DatabaseId, Name, OrderId, Time};

pub(super) const FIRST_RESEND: Duration = Duration::from_millis(500);
const SLOWEST_RESEND: Duration = Duration::from_secs(3);

/// The coordinator's rules.
#[derive(Clone, Debug)]
pub struct Coordinator {
    /// The id of its database, which every request names.
    pub database: DatabaseId,
}

/// What the coordinator stores about one order id.
pub type State = Option<Order>;

/// What reaches the coordinator.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Input {
    /// Which order.
    pub order: OrderId,
    /// When.
    pub now: Time,
    /// What happened.
    pub signal: Signal,
}

/// What can happen to an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Signal {
    /// A client places it.
    Place(Arc<Placement>),
    /// A client confirms it.
    Confirm,
    /// A client cancels it.
    Cancel,
    /// A participant answers a request.
    Reply(Name, Answer),
    /// A participant asks about its hold, which names this database.
    Inquiry(Name, DatabaseId),
    /// Its timer fires.
    Timer,
}

/// What the coordinator sends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Message {
    /// A request to this participant.
    Request(Name, Request),
    /// The reply to this participant's inquiry.
    Ruling(Name, Ruling),
}

named! {
    /// What the coordinator did with an input.
    pub enum Outcome {
        /// The order is new, and its first participant is asked.
        Placed = "placed",
        /// A cancel came before the order, which stays aborted.
        Overtaken = "overtaken",
        /// The id belongs to an order with another meaning.
        Mismatch = "mismatch",
        /// A participant said yes, and the next is asked.
        Voted = "voted",
        /// All said yes, and the order waits for its client.
        Held = "held",
        /// The decision is commit: all said yes, and the client confirmed or had no need to.
        Confirmed = "confirmed",
        /// The decision is abort: a participant refused, or said yes with other units than it was asked for.
        SoldOut = "sold-out",
        /// The decision is abort: the deadline has passed.
        Expired = "expired",
        /// The decision is abort: the order was cancelled.
        Cancelled = "cancelled",
        /// A participant answered the decision, and others have yet to.
        Acknowledged = "acknowledged",
        /// The last participant answered the decision.
        Finished = "finished",
        /// The timer fired, and whatever is unanswered is sent again.
        Resent = "resent",
        /// A participant's inquiry is answered.
        Ruled = "ruled",
        /// The input is a repeat, or has been overtaken.
        Duplicate = "duplicate",
        /// A confirm came before every participant said yes.
        TooEarly = "too-early",
        /// A confirm or a cancel came after the other decision.
        TooLate = "too-late",
        /// This database has no such order. From a participant, that means a restored or replaced database.
        Unknown = "unknown",
        /// A participant cannot follow the decision. The order stays unfinished, for an operator to see.
        Contradicted = "contradicted",
    }
}

type Step = turn::Step<Outcome, Message>;

impl Machine for Coordinator {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    type Message = Message;

    fn step(&self, state: &mut State, input: &Input) -> Step {
        self.step_under(Edition::CURRENT, state, input)
    }
}

impl Coordinator {
    /// Applies one input by the rules of an edition.
    pub fn step_under(&self, edition: Edition, state: &mut State, input: &Input) -> Step {
        let turn = Turn { database: &self.database, id: &input.order, now: input.now };
        match (state.as_mut(), &input.signal) {
            (Some(order), Signal::Inquiry(participant, database)) if *database == self.database => {
                let step = turn.expire(order).unwrap_or_else(|| Step::unchanged(Outcome::Ruled));
                let verdict = match order.phase.decision() {
                    Some(Decision::Commit) => Verdict::Commit,
                    Some(Decision::Abort) => Verdict::Abort,
                    None => Verdict::Undecided,
                };
                step.send([turn.ruling(participant, database, verdict)])
            }
            // Presuming abort here would undo a commit that a restored backup has forgotten.
            (_, Signal::Inquiry(participant, database)) => {
                Step::unchanged(Outcome::Unknown).send([turn.ruling(participant, database, Verdict::Unknown)])
            }

            (None, Signal::Place(placement)) => turn.place(state, placement),
            (None, Signal::Cancel) => turn.cancel_ahead(state),
            (None, Signal::Confirm | Signal::Reply(..) | Signal::Timer) => Step::unchanged(Outcome::Unknown),

            (Some(order), Signal::Place(placement)) => place_again(order, placement),
            (Some(order), Signal::Confirm) => turn.expire(order).unwrap_or_else(|| turn.confirm(order)),
            (Some(order), Signal::Cancel) => turn.expire(order).unwrap_or_else(|| turn.cancel(order)),
            (Some(order), Signal::Reply(from, answer)) => {
                turn.expire(order).unwrap_or_else(|| turn.hear(edition, order, from, answer))
            }
            (Some(order), Signal::Timer) => turn.expire(order).unwrap_or_else(|| turn.resend(order)),
        }
    }
}

fn place_again(order: &mut Order, placement: &Arc<Placement>) -> Step {
    match &order.placement {
        None => {
            order.placement = Some(placement.clone());
            Step::changed(Outcome::Overtaken)
        }
        Some(stored) if stored.terms.mean_the_same(&placement.terms) => Step::unchanged(Outcome::Duplicate),
        Some(_) => Step::unchanged(Outcome::Mismatch),
    }
}

/// What the rules know of a turn, other than the order and the signal.
pub(super) struct Turn<'a> {
    pub(super) database: &'a DatabaseId,
    pub(super) id: &'a OrderId,
    pub(super) now: Time,
}

impl Turn<'_> {
    fn place(&self, state: &mut State, placement: &Arc<Placement>) -> Step {
        let part = |participant: &Name| Part { participant: participant.clone(), units: None, done: false };
        let order = state.insert(Order {
            placement: Some(placement.clone()),
            phase: Phase::Reserving,
            reason: None,
            parts: placement.route.iter().map(part).collect(),
            created_at: self.now,
            expires_at: self.now + placement.ttl,
        });
        self.enter(order, Phase::Reserving, Outcome::Placed)
    }

    fn cancel_ahead(&self, state: &mut State) -> Step {
        *state = Some(Order {
            placement: None,
            phase: Phase::Aborted,
            reason: Some(Reason::Cancelled),
            parts: Vec::new(),
            created_at: self.now,
            expires_at: self.now,
        });
        Step::changed(Outcome::Cancelled)
    }

    /// The deadline comes before any other signal, so nothing depends on when the timer fires.
    pub(super) fn expire(&self, order: &mut Order) -> Option<Step> {
        let is_overdue = order.phase.decision().is_none() && self.now >= order.expires_at;
        is_overdue.then(|| self.abort(order, Reason::Expired, Outcome::Expired))
    }

    fn confirm(&self, order: &mut Order) -> Step {
        match order.phase {
            Phase::Reserving => Step::unchanged(Outcome::TooEarly),
            Phase::Held => self.enter(order, Phase::Committing, Outcome::Confirmed),
            Phase::Committing | Phase::Committed => Step::unchanged(Outcome::Duplicate),
            Phase::Aborting | Phase::Aborted => Step::unchanged(Outcome::TooLate),
        }
    }

    fn cancel(&self, order: &mut Order) -> Step {
        match order.phase {
            Phase::Reserving | Phase::Held => self.abort(order, Reason::Cancelled, Outcome::Cancelled),
            Phase::Committing | Phase::Committed => Step::unchanged(Outcome::TooLate),
            Phase::Aborting | Phase::Aborted => Step::unchanged(Outcome::Duplicate),
        }
    }

    fn hear(&self, edition: Edition, order: &mut Order, from: &Name, answer: &Answer) -> Step {
        let Some(index) = order.parts.iter().position(|part| part.participant == *from) else {
            return Step::unchanged(Outcome::Duplicate);
        };
        let part = &mut order.parts[index];
        match (order.phase, answer) {
            (Phase::Reserving, Answer::Yes { units }) if part.units.is_none() => {
                if edition != Edition::First && !Want::are_met(&order.wants(from), units) {
                    let refusal = Reason::SoldOut { participant: from.clone(), pool: None };
                    return self.abort(order, refusal, Outcome::SoldOut);
                }
                order.parts[index].units = Some(units.clone());
                self.count_votes(order)
            }
            // A no after a yes means that an operator has freed the hold, so it aborts too.
            (Phase::Reserving, Answer::No { pool }) => {
                self.abort(order, Reason::SoldOut { participant: from.clone(), pool: pool.clone() }, Outcome::SoldOut)
            }
            (Phase::Committing, Answer::Committed) if !part.done => {
                part.done = true;
                self.finish(order, Phase::Committed)
            }
            (Phase::Aborting, Answer::Aborted) if !part.done => {
                part.done = true;
                self.finish(order, Phase::Aborted)
            }
            (_, Answer::Conflict) => Step::unchanged(Outcome::Contradicted),
            (_, Answer::Yes { .. } | Answer::No { .. } | Answer::Committed | Answer::Aborted) => {
                Step::unchanged(Outcome::Duplicate)
            }
        }
    }

    fn count_votes(&self, order: &mut Order) -> Step {
        let all_said_yes = order.parts.iter().all(|part| part.units.is_some());
        match (all_said_yes, order.placement.as_ref().map(|placement| placement.terms.confirm)) {
            (false, _) => Step::changed(Outcome::Voted).send(self.unanswered(order)),
            (true, Some(Confirm::Auto)) => self.enter(order, Phase::Committing, Outcome::Confirmed),
            (true, Some(Confirm::Manual) | None) => self.enter(order, Phase::Held, Outcome::Held),
        }
    }

    /// Every participant is told, also one that has not answered: its reserve may still be on the way.
    fn abort(&self, order: &mut Order, reason: Reason, outcome: Outcome) -> Step {
        order.reason = Some(reason);
        order.parts.iter_mut().for_each(|part| part.units = None);
        self.enter(order, Phase::Aborting, outcome)
    }

    fn finish(&self, order: &mut Order, end: Phase) -> Step {
        if order.parts.iter().all(|part| part.done) {
            self.enter(order, end, Outcome::Finished)
        } else {
            Step::changed(Outcome::Acknowledged)
        }
    }

    pub(super) fn enter(&self, order: &mut Order, phase: Phase, outcome: Outcome) -> Step {
        order.phase = phase;
        Step::changed(outcome).send(self.unanswered(order)).timer(self.timer(order, FIRST_RESEND))
    }

    fn resend(&self, order: &Order) -> Step {
        Step::unchanged(Outcome::Resent).send(self.unanswered(order)).timer(self.timer(order, self.pause(order)))
    }

    /// The pause between resends grows with the order's age, which backs off without a counter to store.
    pub(super) fn pause(&self, order: &Order) -> Duration {
        self.now.since(order.created_at).clamp(FIRST_RESEND, SLOWEST_RESEND)
    }

    fn timer(&self, order: &Order, pause: Duration) -> Timer {
        match order.phase {
            Phase::Reserving => Timer::Set(order.expires_at.min(self.now + pause)),
            Phase::Held => Timer::Set(order.expires_at),
            Phase::Committing | Phase::Aborting => Timer::Set(self.now + pause),
            Phase::Committed | Phase::Aborted => Timer::Clear,
        }
    }

    /// The request for each participant that the order waits for.
    fn unanswered(&self, order: &Order) -> impl Iterator<Item = Message> {
        order.waits_for().filter_map(|participant| {
            let command = match order.phase.decision() {
                None => Command::Reserve { lines: order.placement.as_ref()?.terms.wants(participant) },
                Some(Decision::Commit) => Command::Commit,
                Some(Decision::Abort) => Command::Abort,
            };
            let request = Request { v: V1, order: self.id.clone(), coordinator: self.database.clone(), command };
            Some(Message::Request(participant.clone(), request))
        })
    }

    pub(super) fn ruling(&self, participant: &Name, database: &DatabaseId, verdict: Verdict) -> Message {
        Message::Ruling(
            participant.clone(),
            Ruling { v: V1, order: self.id.clone(), coordinator: database.clone(), verdict },
        )
    }
}
