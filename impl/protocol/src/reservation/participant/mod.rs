//! A participant, which holds units and amounts for an order until the coordinator decides.
//!
//! It stores every answer before it gives it, and gives a repeated request the same one. It never frees a hold by itself.
//! [`Participant::step`] is the table in `specs/reservation.md`, and the first row that matches applies.

mod effects;
mod signal;

use core::slice;
use core::time::Duration;

pub use self::effects::State;
use self::effects::Step;
pub use self::signal::{Input, Kind, Message, Outcome, Signal};
use super::hold::{Hold, HoldState, Returner};
use super::message::{Answer, Command, Inquiry, Refusal, Reply, Request, Ruling, Verdict};
use crate::turn::{Machine, Timer};
use crate::wire::V1;
use crate::{DatabaseId, Name, OrderId, Time};

/// A participant's rules.
#[derive(Clone, Debug)]
pub struct Participant {
    /// Its name in the coordinator's configuration.
    pub name: Name,
    /// How often it asks about a hold.
    pub hold_timer: Duration,
}

impl Machine for Participant {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    type Message = Message;

    fn step(&self, state: &mut State, input: &Input) -> Step {
        use HoldState::{Assigned, Held, Released, Returned};
        use Signal::{Add, Adjust, Free, Prune, Recover, RecoverReturn, Retire, Return, Unadmitted};

        let hold = state.hold.as_ref();
        let ask_at = input.now + self.hold_timer;
        let same = Step::unchanged;
        match (hold.map(Hold::state), &input.signal) {
            // No answer would be true of the right database. The envelope around this one tells its reader so.
            (_, Unadmitted(signal)) => same(Outcome::WrongDatabase).send(reply_to(signal, Answer::Conflict)),
            (_, signal @ Signal::Request(request)) => {
                let (step, answer) = answer(state, request, ask_at);
                step.send(reply_to(signal, answer))
            }

            // The timer only asks. It never releases, because the decision may be commit.
            (Some(Held), Signal::Timer(order)) => {
                same(Outcome::Asked).send(hold.map(|hold| self.inquiry(order, hold))).timer(Timer::Set(ask_at))
            }
            (_, Signal::Ruling(Ruling { coordinator, .. }) | Recover(_, Hold { coordinator, .. }))
                if is_foreign(hold, coordinator) =>
            {
                same(Outcome::Foreign)
            }
            (Some(Held), Signal::Ruling(Ruling { order, verdict, .. })) => match verdict {
                Verdict::Commit => state.assign(order, Outcome::Assigned),
                Verdict::Abort => state.release(Outcome::Released),
                Verdict::Undecided => same(Outcome::Undecided),
                Verdict::Unknown => same(Outcome::Orphaned),
            },
            (Some(Assigned | Returned | Released), Signal::Timer(_) | Signal::Ruling(_)) => same(Outcome::Duplicate),

            // What a client or an operator asks for.
            (_, Return { pool: None, units: Some(units), .. }) if hold.and_then(|it| it.ambiguous(units)).is_some() => {
                same(Outcome::Ambiguous)
            }
            (Some(Assigned), Return { pool, units, retire, .. }) => {
                state.take_back(pool.as_ref(), units.as_deref(), *retire, Returner::Client)
            }
            (Some(Held), Free(_)) => state.release(Outcome::Freed),
            (Some(Returned), Return { .. } | RecoverReturn(..)) | (Some(Released), Free(_)) => same(Outcome::Duplicate),
            (Some(Held | Released), Return { .. } | RecoverReturn(..)) | (Some(Assigned | Returned), Free(_)) => {
                same(Outcome::WrongState)
            }

            // A hold that still has something stays whole.
            (Some(Held | Assigned), Prune(_)) => same(Outcome::WrongState),
            (Some(Returned | Released), Prune(_)) => state.prune(),

            // Recovery only brings a hold forward, and takes no unit from another order.
            (None, Recover(order, known)) => state.take_over(order, known, ask_at),
            (Some(stored), Recover(order, known)) => match (stored, known.state()) {
                (Held, Released) => state.release(Outcome::Recovered),
                (Held | Assigned | Returned, Assigned | Returned) => state.catch_up(order, known),
                (Held, Held) | (Released, Released) => same(Outcome::Duplicate),
                (Released, Held | Assigned | Returned) | (Assigned | Returned, Held | Released) => {
                    same(Outcome::Contradicted)
                }
            },
            (Some(Assigned), RecoverReturn(_, pool, unit)) => {
                state.take_back(Some(pool), Some(slice::from_ref(unit)), false, Returner::Client)
            }

            (None, Signal::Ruling(_) | Signal::Timer(_) | Return { .. } | Free(_) | RecoverReturn(..) | Prune(_)) => {
                same(Outcome::Unknown)
            }

            (_, Add(pool, units)) => state.add(pool, units),
            (_, Retire(pool, unit)) => state.retire(pool, unit),
            (_, Adjust(pool, _, add)) => state.adjust(pool, *add),
        }
    }
}

/// The rows for the coordinator's requests, each with its answer.
fn answer(state: &mut State, Request { order, coordinator, command, .. }: &Request, ask_at: Time) -> (Step, Answer) {
    use Command::{Abort, Commit, Reserve, Return};
    use HoldState::{Assigned, Held, Released, Returned};

    let hold = state.hold.as_ref();
    let is_foreign = is_foreign(hold, coordinator);
    let (same, no) = (Step::unchanged, Answer::No(Refusal::default()));
    match (hold.map(Hold::state), command) {
        (_, Reserve { .. }) if is_foreign => (same(Outcome::Foreign), no),
        (_, Commit | Return) if is_foreign => (same(Outcome::Foreign), Answer::Conflict),
        (_, Abort) if is_foreign => (same(Outcome::Foreign), Answer::Aborted),

        (None, Reserve { lines }) => (state.hold_or_refuse(order, coordinator, lines, ask_at), state.vote(lines)),
        // The order is decided, so this vote does not count, and its units are no longer known.
        (_, Reserve { .. }) if hold.is_some_and(Hold::is_pruned) => (same(Outcome::Duplicate), no),
        // A coordinator that has forgotten the order has taken its id for another.
        (Some(Held | Assigned | Returned), Reserve { lines }) if hold.is_some_and(|hold| !hold.serves(lines)) => {
            (same(Outcome::Contradicted), no)
        }
        // The first answer may have been lost.
        (Some(_), Reserve { lines }) => (same(Outcome::Duplicate), state.vote(lines)),

        (Some(Held), Commit) => (state.assign(order, Outcome::Assigned), Answer::Committed),
        (Some(Assigned | Returned), Commit) => (same(Outcome::Duplicate), Answer::Committed),

        (Some(Held), Abort) => (state.release(Outcome::Released), Answer::Aborted),
        // The abort has overtaken its reserve.
        (None, Abort) => (state.remember_released(coordinator, None, Outcome::Released), Answer::Aborted),
        (Some(Released), Abort) => (same(Outcome::Duplicate), Answer::Aborted),

        (Some(Assigned | Returned), Return) => {
            (state.take_back(None, None, false, Returner::Coordinator), Answer::Returned)
        }

        (None | Some(Released), Commit)
        | (Some(Assigned | Returned), Abort)
        | (None | Some(Held | Released), Return) => (same(Outcome::Contradicted), Answer::Conflict),
    }
}

/// The same order id from another database is another order.
fn is_foreign(hold: Option<&Hold>, coordinator: &DatabaseId) -> bool {
    hold.is_some_and(|hold| hold.coordinator != *coordinator)
}

/// The reply to a signal, if that is a request.
fn reply_to(signal: &Signal, answer: Answer) -> Option<Message> {
    let Signal::Request(request) = signal else { return None };
    Some(Message::Reply(Reply { v: V1, order: request.order.clone(), answer }))
}

impl Participant {
    fn inquiry(&self, order: &OrderId, hold: &Hold) -> Message {
        let (order, coordinator, participant) = (order.clone(), hold.coordinator.clone(), self.name.clone());
        Message::Inquiry(Inquiry { v: V1, order, coordinator, participant })
    }
}
