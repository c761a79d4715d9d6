//! The coordinator, which alone decides an order.
//!
//! It stores the order, asks the participants to reserve one after another, and stores its decision before it tells them.
//! It resends each request until that is answered. [`Coordinator::step`] is the table in `specs/reservation.md`, and the
//! first row that matches applies.

mod effects;
mod signal;

use self::effects::{Step, Turn};
pub use self::signal::{Input, Kind, Message, Outcome, Signal, Votes};
use super::message::{Answer, Decision, Verdict};
use super::order::{Order, Stored};
use super::stage::{AbortCode, Stage, Standing};
use super::tombstone::Ending;
use crate::turn::Machine;
use crate::{DatabaseId, Name};

/// The coordinator's rules.
#[derive(Clone, Debug)]
pub struct Coordinator {
    /// The id of its database, which every request names.
    pub database: DatabaseId,
}

/// What the coordinator stores about one order id.
pub type State = Option<Stored>;

impl Machine for Coordinator {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    type Message = Message;

    fn step(&self, state: &mut State, input: &Input) -> Step {
        use Answer::{Conflict, No, Yes};
        use Signal::*;
        use Standing::*;

        let standing = state.as_ref().map_or(Absent, Stored::standing);
        let order = state.as_ref().and_then(Stored::live);
        let is_pruned = matches!(state, Some(Stored::Tombstone(_)));
        let is_erased = state.as_ref().is_some_and(Stored::is_erased);
        let is_overdue = order.is_some_and(|order| input.now >= order.expires_at);
        let is_unplaced = order.is_some_and(|order| order.placement.is_none());
        let is_contradicted = order.is_some_and(|order| order.stage.is_contradicted());
        let is_party = |name: &Name| order.and_then(|order| order.part(name)).is_some();
        let waits_for = |name: &Name| order.is_some_and(|order| order.waits_for().any(|it| it == name));
        let lacks_yes = |name: &Name| order.is_some_and(|order| order.unvoted().any(|it| it == name));
        let items = |name: &Name| order.map(|order| order.items(name)).unwrap_or_default();

        let turn = Turn { database: &self.database, input };
        let same = Step::unchanged;
        match (standing, &input.signal) {
            (_, Unadmitted(signal)) => same(Outcome::WrongDatabase).send(turn.ruling(signal, Verdict::Unknown)),
            // Presuming abort here would undo a commit that a restored backup has forgotten.
            (_, signal @ Inquiry(_, database)) if standing == Absent || *database != self.database => {
                same(Outcome::Unknown).send(turn.ruling(signal, Verdict::Unknown))
            }

            (Absent, Place(placement)) => turn.place(state, placement),
            (Absent, Cancel) => turn.cancel_ahead(state),
            (Absent, Recover(evidence)) if !evidence.holds.is_empty() => turn.recover(state, evidence),
            (Absent, _) => same(Outcome::Unknown),

            // The same id again.
            (_, Place(placement)) if is_unplaced && !is_erased => turn.keep_terms(state, placement),
            (_, Repeat(_)) if is_unplaced => same(Outcome::Unknown),
            (_, Place(placement)) => turn.recognise(state, &placement.terms),
            (_, Repeat(terms)) => turn.recognise(state, terms),

            // Forgetting.
            (_, EraseQuotes(erasures)) => turn.erase_quotes(state, erasures),
            (_, Prune) if is_pruned => same(Outcome::Duplicate),
            (_, Erase) if is_erased => same(Outcome::Duplicate),
            (_, Return(_) | RecoverReturn) if is_pruned => same(Outcome::Gone),
            (Committed, Prune) => turn.prune(state, Ending::Committed),
            (Returned, Prune) => turn.prune(state, Ending::Returned),
            (Aborted, Prune) => turn.prune(state, Ending::Aborted),
            (Committed | Returned | Aborted, Erase) => turn.erase(state),
            (Reserving | Held | Doubtful | Committing | Returning | Aborting, Prune | Erase) => same(Outcome::TooEarly),

            // Recovery. A decision is stored before anyone hears of it, so the holds add nothing to a decided order.
            (Doubtful, Recover(evidence)) if evidence.decision().is_none() => same(Outcome::Doubtful),
            (Reserving | Held | Doubtful, Recover(evidence)) => turn.recover(state, evidence),
            // A participant has heard of the return, so all had followed the commit.
            (Committing | Committed, RecoverReturn) => turn.start_return(state),
            (_, Recover(_) | RecoverReturn) => same(Outcome::Duplicate),

            // A doubtful order's client may have been told either decision, so not even its deadline ends it.
            (Doubtful, Resolve(Decision::Commit, _)) if order.is_some_and(lacks_a_yes) => same(Outcome::TooEarly),
            (Doubtful, Resolve(decision, _)) => turn.resolve_doubt(state, *decision),
            (Doubtful, signal @ Inquiry(..)) => same(Outcome::Doubtful).send(turn.ruling(signal, Verdict::Undecided)),
            (Doubtful, Confirm | Cancel | Extend(_) | Return(_) | Reply(..) | Silence(_) | Timer) => {
                same(Outcome::Doubtful)
            }

            // An operator gives up on participants that contradict a decision. A silent one may still hold units.
            (Returning, Resolve(Decision::Abort, _)) if is_contradicted => same(Outcome::TooLate),
            (_, Resolve(..)) if is_contradicted && order.is_some_and(has_silent_participant) => same(Outcome::TooEarly),
            (_, Resolve(decision, votes)) if is_contradicted => turn.overrule(state, *decision, votes),
            (_, Resolve(decision, _)) if standing.decision() == Some(*decision) => same(Outcome::Duplicate),
            (_, Resolve(..)) => same(Outcome::Undisputed),

            // The deadline comes before these signals, so nothing depends on when the timer fires.
            (Reserving | Held, signal @ (Confirm | Cancel | Extend(_) | Reply(..) | Inquiry(..) | Timer))
                if is_overdue =>
            {
                turn.expire(state).send(turn.ruling(signal, Verdict::Abort))
            }
            (_, Timer) => turn.resend(order),
            (Reserving | Held, signal @ Inquiry(..)) => {
                same(Outcome::Ruled).send(turn.ruling(signal, Verdict::Undecided))
            }
            (Committing | Committed | Returning | Returned, signal @ Inquiry(..)) => {
                same(Outcome::Ruled).send(turn.ruling(signal, Verdict::Commit))
            }
            (Aborting | Aborted, signal @ Inquiry(..)) => {
                same(Outcome::Ruled).send(turn.ruling(signal, Verdict::Abort))
            }

            // The votes. A no after a yes means that an operator has freed the hold, so it aborts too.
            (Reserving, Reply(from, Yes(vote))) if lacks_yes(from) && vote.matches(&items(from)) => {
                turn.count(state, from, vote)
            }
            (Reserving, Reply(from, Yes(_))) if lacks_yes(from) => {
                turn.abort(state, AbortCode::BadAnswer.at(from, None, None), Outcome::BadAnswer)
            }
            (Reserving, Reply(from, No(refusal))) if is_party(from) => turn.refuse(state, from, refusal),
            (Reserving, Silence(silence)) if waits_for(&silence.participant) => turn.note(state, silence),

            // The answers to a decision.
            (Committing, Reply(from, Answer::Committed)) | (Aborting, Reply(from, Answer::Aborted))
                if waits_for(from) =>
            {
                turn.acknowledge(state, from, Outcome::Finished)
            }
            (Returning, Reply(from, Answer::Returned)) if waits_for(from) => {
                turn.acknowledge(state, from, Outcome::Returned)
            }
            (Committing | Returning | Aborting, Reply(from, Conflict)) if waits_for(from) => {
                turn.contradict(state, from)
            }
            (_, Reply(from, Conflict)) if is_party(from) => same(Outcome::Contradicted),
            (_, Reply(..) | Silence(_)) => same(Outcome::Duplicate),

            // What a client asks for.
            (Reserving, Confirm) => same(Outcome::TooEarly),
            (Held, Confirm) => turn.commit(state),
            (Reserving | Held, Cancel) => turn.abort(state, AbortCode::Cancelled.alone(), Outcome::Cancelled),
            (Reserving | Held, Extend(ttl)) => turn.extend(state, *ttl),
            (Reserving | Held | Committing, Return(_)) => same(Outcome::TooEarly),
            // A return at only some participants would not be atomic.
            (Committed, Return(able)) if order.is_some_and(|order| order.cannot_return(able).next().is_some()) => {
                same(Outcome::Unreturnable)
            }
            (Committed, Return(_)) => turn.start_return(state),
            (Returning | Returned, Return(_)) => same(Outcome::Duplicate),
            (Committing | Committed | Returning | Returned, Confirm) | (Aborting | Aborted, Cancel) => {
                same(Outcome::Duplicate)
            }
            (Committing | Committed | Returning | Returned, Cancel | Extend(_))
            | (Aborting | Aborted, Confirm | Extend(_) | Return(_)) => same(Outcome::TooLate),
        }
    }
}

/// Without a yes from everyone a doubtful order was never committed, whatever the operator believes.
fn lacks_a_yes(order: &Order) -> bool {
    matches!(&order.stage, Stage::Doubtful { unread, .. } if order.unvoted().any(|name| !unread.contains(name)))
}

fn has_silent_participant(order: &Order) -> bool {
    order.stage.round().is_some_and(|round| round.silent().next().is_some())
}
