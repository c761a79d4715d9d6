//! A participant, which holds units and amounts for an order until the coordinator decides.
//!
//! It stores every answer before it gives it, and a repeated request changes nothing. It never frees a hold by itself: its
//! timer only asks the coordinator. If its own client returns something, the hold is `unreported` until the coordinator has
//! echoed a notice of what it keeps.
//! [`Participant::step`] is the table in `specs/reservation.md`, and the first row that matches applies.

mod effects;
mod signal;

use core::slice;
use core::time::Duration;

pub use self::effects::State;
use self::effects::Step;
pub use self::signal::{Input, Kind, Message, Outcome, Signal};
use super::hold::{Hold, HoldState};
use super::message::{Answer, Command, Inquiry, Refusal, Reply, Request, Ruling, Verdict, named_by};
use super::want::Want;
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
        let is_unreported = hold.is_some_and(|hold| hold.unreported);
        let is_older_than = |known: &Hold| hold.is_some_and(|hold| hold.revision < known.revision);
        let same = Step::unchanged;
        match (hold.map(Hold::state), &input.signal) {
            // No answer would be true of the right database. The envelope around this one tells its reader so.
            (_, Unadmitted(signal)) => same(Outcome::WrongDatabase).send(reply_to(signal, Answer::Conflict)),
            // As if the input were lost: its sender repeats it.
            (_, signal) if state.must_wait(signal) => same(Outcome::Postponed),
            (_, signal @ Signal::Request(request)) => {
                let (step, answer) = answer(state, request, ask_at);
                let step = state.note_reductions(step, request.command.reduction());
                state.note_participants(step, &request.participants).send(reply_to(signal, answer))
            }

            // The timer only asks. It never releases, because the decision may be commit.
            (Some(stage), Signal::Timer(order)) if stage == Held || is_unreported => {
                same(Outcome::Asked).send(hold.map(|hold| self.inquiry(order, hold))).timer(Timer::Set(ask_at))
            }
            (_, Signal::Ruling(Ruling { coordinator, .. }) | Recover(_, Hold { coordinator, .. }))
                if is_foreign(hold, coordinator) =>
            {
                same(Outcome::Foreign)
            }
            (Some(Held), Signal::Ruling(Ruling { order, verdict, participants, .. })) => match verdict {
                Verdict::Commit => {
                    let step = state.assign(order, Outcome::Assigned);
                    state.note_participants(step, participants)
                }
                Verdict::Abort => state.release(Outcome::Released),
                Verdict::Undecided => same(Outcome::Undecided),
                Verdict::Unknown => same(Outcome::Orphaned),
            },
            // The answer to an earlier notice says nothing of a later return.
            (_, Signal::Ruling(Ruling { keeps, .. })) if is_unreported && *keeps == hold.map(Hold::holdings) => {
                state.stop_reporting(Outcome::Reported)
            }
            (Some(_), Signal::Timer(_) | Signal::Ruling(_)) => same(Outcome::Duplicate),

            // What a client or an operator asks for.
            (_, Return { pool: None, units: Some(units), .. }) if hold.and_then(|it| it.ambiguous(units)).is_some() => {
                same(Outcome::Ambiguous)
            }
            (Some(Assigned), Return { order, pool, units, retire }) => {
                let step = state.give_back(pool.as_ref(), units.as_deref(), *retire, ask_at);
                let notice = state.hold.as_ref().filter(|_| step.changed).map(|hold| self.inquiry(order, hold));
                step.send(notice)
            }
            (Some(Held), Free(_)) => state.release(Outcome::Freed),
            (Some(Returned), Return { .. } | RecoverReturn(..)) | (Some(Released), Free(_)) => same(Outcome::Duplicate),
            (Some(Held | Released), Return { .. })
            | (Some(Released), RecoverReturn(..))
            | (Some(Assigned | Returned), Free(_)) => same(Outcome::WrongState),

            // A hold that still has something, or something to tell, stays whole.
            (Some(Returned | Released), Prune(_)) if !is_unreported => state.prune(),
            (Some(_), Prune(_)) => same(Outcome::WrongState),

            // Recovery only brings a hold forward, and takes no unit from another order.
            (None, Recover(order, known)) => state.take_over(order, known, ask_at),
            (Some(stored), Recover(order, known)) => match (stored, known.state()) {
                (Held, Released) => state.release(Outcome::Recovered),
                (Held, Held | Assigned | Returned) if is_older_than(known) => state.take_over(order, known, ask_at),
                (Held | Assigned | Returned, Assigned | Returned) => {
                    let step = state.catch_up(order, known);
                    state.note_reductions(step, &known.reductions)
                }
                (Held, Held) | (Released, Released) => same(Outcome::Duplicate),
                (Released, Held | Assigned | Returned) | (Assigned | Returned, Held | Released) => {
                    same(Outcome::Contradicted)
                }
            },
            (Some(Held), RecoverReturn(order, pool, unit)) => state.drop_unit(order, pool, unit),
            (Some(Assigned), RecoverReturn(_, pool, unit)) => {
                state.give_back(Some(pool), Some(slice::from_ref(unit)), false, ask_at)
            }

            (None, Signal::Ruling(_) | Signal::Timer(_) | Return { .. } | Free(_) | RecoverReturn(..) | Prune(_)) => {
                same(Outcome::Unknown)
            }

            (_, Add(pool, _) | Retire(pool, _) | Adjust(pool, ..)) if state.stock.is_in_table(pool) => {
                same(Outcome::InTable)
            }
            (_, Add(pool, units)) => state.add(pool, units),
            (_, Retire(pool, unit)) => state.retire(pool, unit),
            (_, Adjust(pool, _, add)) => state.adjust(pool, *add),
        }
    }
}

/// The rows for the coordinator's requests, each with its answer.
fn answer(state: &mut State, Request { order, coordinator, command, .. }: &Request, ask_at: Time) -> (Step, Answer) {
    use Command::{Abort, Change, Commit, Reserve, Return};
    use HoldState::{Assigned, Held, Released, Returned};

    let hold = state.hold.as_ref();
    let is_foreign = is_foreign(hold, coordinator);
    let own_revision = hold.map_or(0, |hold| hold.revision);
    let (same, no) = (Step::unchanged, Answer::No(Refusal::default()));
    match (hold.map(Hold::state), command) {
        (_, Reserve { .. }) if is_foreign => (same(Outcome::Foreign), no),
        (_, Change { .. } | Commit | Return) if is_foreign => (same(Outcome::Foreign), Answer::Conflict),
        (_, Abort) if is_foreign => (same(Outcome::Foreign), Answer::Aborted),

        (None, Reserve { lines }) => (state.hold_or_refuse(order, coordinator, lines, ask_at), state.vote(lines)),
        // The order is decided, and its units are no longer known. The revision tells this no from one to the decision.
        (_, Reserve { .. }) if hold.is_some_and(Hold::is_pruned) => {
            (same(Outcome::Duplicate), Answer::No(Refusal { revision: Some(0), ..Refusal::default() }))
        }
        (Some(Assigned | Returned), Reserve { .. }) if own_revision > 0 => {
            (same(Outcome::Duplicate), state.remainder(0, &[]))
        }
        // A coordinator that has forgotten the order has taken its id for another.
        (Some(Held | Assigned | Returned), Reserve { lines })
            if own_revision == 0 && hold.is_some_and(|hold| !hold.serves(lines)) =>
        {
            (same(Outcome::Contradicted), no)
        }
        // The first answer may have been lost.
        (Some(_), Reserve { lines }) => (same(Outcome::Duplicate), state.vote(lines)),

        // A change says all that the order is to have, so a late one must not undo a newer one.
        (Some(Held), Change { revision, lines, .. }) if *revision <= own_revision => {
            (same(Outcome::Duplicate), state.vote(lines))
        }
        (None | Some(Held), Change { revision, lines, .. }) => {
            (state.change(order, coordinator, *revision, lines, ask_at), state.vote(lines))
        }
        // A conflict could be taken for the answer to the abort that has overtaken this.
        (Some(Released), Change { revision, .. }) => {
            (same(Outcome::Duplicate), Answer::No(Refusal { revision: Some(*revision), ..Refusal::default() }))
        }
        // An assigned hold cannot grow. Only a coordinator that has forgotten its commit would ask for that.
        (Some(Assigned), Change { revision, lines, .. })
            if *revision > own_revision && lines.iter().any(|line| matches!(line.want, Want::Any(_))) =>
        {
            (same(Outcome::Contradicted), Answer::Conflict)
        }
        (Some(Assigned), Change { revision, lines, .. }) if *revision > own_revision => {
            (state.keep_only(*revision, named_by(lines)), state.remainder(*revision, lines))
        }
        (Some(Assigned | Returned), Change { revision, lines, .. }) => {
            (same(Outcome::Duplicate), state.remainder(*revision, lines))
        }

        (Some(Held), Commit) => (state.assign(order, Outcome::Assigned), Answer::Committed),
        (Some(Assigned | Returned), Commit) => (same(Outcome::Duplicate), Answer::Committed),

        (Some(Held), Abort) => (state.release(Outcome::Released), Answer::Aborted),
        // The abort has overtaken its reserve.
        (None, Abort) => (state.remember_released(coordinator, None, Outcome::Released), Answer::Aborted),
        (Some(Released), Abort) => (same(Outcome::Duplicate), Answer::Aborted),

        (Some(Assigned | Returned), Return) => (state.recall(Outcome::Returned), Answer::Returned),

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
        let keeps = hold.unreported.then(|| hold.holdings());
        Message::Inquiry(Inquiry { v: V1, order, coordinator, participant, keeps })
    }
}
