//! The coordinator, which alone decides an order.
//!
//! It stores the order, asks the participants to reserve one after another, and stores its decision before it tells them.
//! It resends each request until that is answered. [`Coordinator::step`] is the table in `specs/reservation.md`, and the
//! first row that matches applies.
//!
//! A change takes a held order through `Growing` and `Shrinking`, and a committed one through `Refunding`. `Undoing` takes
//! back what was assigned of an order that an operator has aborted. An `Inquiry` is a participant's question about its hold,
//! and a `Notice` tells of a return that it has made by itself.

mod changing;
mod effects;
mod mending;
mod signal;

use alloc::vec::Vec;

pub use self::effects::POLL;
use self::effects::{Step, Turn};
pub use self::signal::{Input, Kind, Message, Outcome, Signal, Votes};
use super::change::Proposal;
use super::message::{Answer, Decision, Refusal, Verdict, Vote};
use super::order::{Order, Stored};
use super::stage::{AbortCode, AbortReason, Stage, Standing};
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
        use Answer::{Conflict, No, Pending, Yes};
        use Signal::*;
        use Standing::*;

        let standing = state.as_ref().map_or(Absent, Stored::standing);
        let order = state.as_ref().and_then(Stored::live);
        let is_pruned = matches!(state, Some(Stored::Tombstone(_)));
        let is_erased = state.as_ref().is_some_and(Stored::is_erased);
        let is_open = matches!(standing, Reserving | Held | Growing | Shrinking);
        let is_overdue = is_open && order.is_some_and(|order| input.now >= order.expires_at);
        let is_unplaced = order.is_some_and(|order| order.placement.is_none());
        let is_pending = order.is_some_and(|order| order.stage.is_pending());
        let is_contradicted = order.is_some_and(|order| order.stage.is_contradicted());
        let has_refused_return = order.is_some_and(|order| !order.unreturned.is_empty());
        let revision = order.map_or(0, |order| order.changes.revision);
        let is_party = |name: &Name| order.and_then(|order| order.part(name)).is_some();
        let waits_for = |name: &Name| order.is_some_and(|order| order.waits_for().any(|it| it == name));
        let lacks_yes = |name: &Name| order.is_some_and(|order| order.unvoted().any(|it| it == name));
        let has_lapsed = |vote: &Vote| vote.valid_until.is_some_and(|until| until <= input.now);
        let fits = |name: &Name, vote: &Vote| order.is_some_and(|order| fits(order, name, vote));
        let has_refunded_more =
            |name: &Name, vote: &Vote| order.is_some_and(|order| !order.forgotten_refunds(name, vote).is_empty());
        let is_known = |it: &Proposal| order.is_some_and(|order| order.changes.find(&it.id).is_some());

        let turn = Turn { database: &self.database, input };
        let same = Step::unchanged;
        let rule = |verdict| turn.ruling(&input.signal, verdict, Vec::new());
        match (standing, &input.signal) {
            (_, Unadmitted(signal)) => {
                same(Outcome::WrongDatabase).send(turn.ruling(signal, Verdict::Unknown, Vec::new()))
            }
            // Presuming abort here would undo a commit that a restored backup has forgotten.
            (_, Inquiry(_, database) | Notice(_, database, _)) if standing == Absent || *database != self.database => {
                same(Outcome::Unknown).send(rule(Verdict::Unknown))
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
            (_, Change(proposal)) if is_known(proposal) => turn.recognise_change(order, proposal),

            // Forgetting. A tombstone could not say that a return was refused.
            (_, EraseQuotes(erasures)) => turn.erase_quotes(state, erasures),
            (_, Prune) if is_pruned => same(Outcome::Duplicate),
            (_, Erase) if is_erased => same(Outcome::Duplicate),
            (_, Change(_) | Return(_) | RecoverReturn) if is_pruned => same(Outcome::Gone),
            (_, Prune) if has_refused_return => same(Outcome::TooEarly),
            (Committed, Prune) => turn.prune(state, Ending::Committed),
            (Returned, Prune) => turn.prune(state, Ending::Returned),
            (Aborted, Prune) => turn.prune(state, Ending::Aborted),
            (Committed | Returned | Aborted, Erase) => turn.erase(state),
            (_, Prune | Erase) => same(Outcome::TooEarly),

            // Recovery. A decision is stored before anyone hears of it, so the holds cannot tell of another.
            (Doubtful, Recover(evidence)) if evidence.decision().is_none() => same(Outcome::Doubtful),
            (Reserving | Held | Growing | Shrinking | Doubtful, Recover(evidence)) => turn.recover(state, evidence),
            (Committing | Committed | Refunding | Aborting | Aborted, Recover(evidence)) if !is_pruned => {
                turn.compare(state, evidence)
            }
            // A participant has heard of the return, so all had followed the commit.
            (Committing | Committed | Refunding, RecoverReturn) => turn.start_return(state),
            (_, Recover(_) | RecoverReturn) => same(Outcome::Duplicate),

            // A doubtful order's client may have been told either decision, so not even its deadline ends it.
            (Doubtful, Resolve(Decision::Commit, ..)) if order.is_some_and(lacks_a_yes) => same(Outcome::TooEarly),
            (Doubtful, Resolve(decision, ..)) => turn.resolve_doubt(state, *decision),
            (Doubtful, _) => same(Outcome::Doubtful).send(rule(Verdict::Undecided)),

            // An operator gives up on participants that contradict a decision. A silent one may still hold units.
            (Refunding | Returning, Resolve(Decision::Abort, ..)) | (Undoing, Resolve(Decision::Commit, ..))
                if is_contradicted =>
            {
                same(Outcome::TooLate)
            }
            (_, Resolve(..)) if is_contradicted && order.is_some_and(has_silent_participant) => same(Outcome::TooEarly),
            (Refunding | Returning | Undoing, Resolve(..)) if is_contradicted => turn.give_up_return(state),
            (_, Resolve(Decision::Commit, votes, _)) if is_contradicted => turn.force_commit(state, votes),
            (_, Resolve(Decision::Abort, _, able)) if is_contradicted => turn.force_abort(state, able),
            (_, Resolve(decision, ..)) if standing.decision() == Some(*decision) => same(Outcome::Duplicate),
            (_, Resolve(..)) => same(Outcome::Undisputed),

            // The deadline comes before these signals, so nothing depends on when the timer fires.
            (_, Confirm | Cancel | Change(_) | Wake | Extend(_) | Reply(..) | Inquiry(..) | Timer) if is_overdue => {
                turn.expire(state).send(rule(Verdict::Abort))
            }
            (_, Timer) => turn.resend(order),
            (Reserving | Growing, Wake) => turn.wake(state),
            (_, Wake) => same(Outcome::Duplicate),

            // A notice waits for the participant's answer to a refund, whose lines must stay as they were sent.
            (Refunding, Notice(from, ..)) if waits_for(from) => same(Outcome::Busy).send(rule(Verdict::Undecided)),
            (Committing | Committed | Refunding | Returning | Returned, Notice(from, _, keeps)) if !is_pruned => {
                turn.reduce(state, from, keeps).send(rule(Verdict::Commit))
            }
            (Committing, Inquiry(..)) => {
                let participants = order.into_iter().flat_map(Order::participants).cloned().collect();
                same(Outcome::Ruled).send(turn.ruling(&input.signal, Verdict::Commit, participants))
            }
            (_, Inquiry(..) | Notice(..)) => same(Outcome::Ruled).send(rule(Verdict::of(standing.decision()))),

            // The votes. A no after a yes means that an operator has freed the hold, so it aborts too.
            (Reserving, Reply(from, Yes(vote))) if lacks_yes(from) && !fits(from, vote) => {
                turn.abort(state, AbortCode::BadAnswer.at(from, None, None), Outcome::BadAnswer)
            }
            (Reserving, Reply(from, Yes(vote))) if lacks_yes(from) && has_lapsed(vote) => {
                turn.abort(state, AbortReason::lapsed(from), Outcome::Expired)
            }
            (Reserving, Reply(from, Yes(vote))) if lacks_yes(from) => turn.count(state, from, vote),
            (Reserving, Reply(from, No(refusal))) if is_party(from) => turn.refuse(state, from, refusal),
            (Reserving | Growing, Reply(from, Pending { data })) if waits_for(from) => {
                turn.note_pending(state, from, data.as_ref())
            }
            (Reserving | Growing, Silence(silence)) if waits_for(&silence.participant) => {
                turn.note_silence(state, silence)
            }

            // The answers to a change. One with an earlier revision is about an earlier request.
            (Growing | Shrinking, Reply(from, Conflict)) if is_party(from) => {
                turn.abort(state, AbortReason::lost(from), Outcome::Refused)
            }
            (_, Reply(_, answer)) if answer.revision().is_some_and(|of| of < revision) => same(Outcome::Duplicate),
            (Growing, Reply(from, Yes(vote))) if waits_for(from) && !fits(from, vote) => {
                turn.drop_change(state, AbortCode::BadAnswer.at(from, None, None), false, Outcome::ChangeRefused)
            }
            (Growing, Reply(from, Yes(vote))) if waits_for(from) && has_lapsed(vote) => {
                turn.drop_change(state, AbortReason::lapsed(from), false, Outcome::ChangeRefused)
            }
            (Growing, Reply(from, Yes(vote))) if waits_for(from) => turn.count_growth(state, vote),
            (Growing, Reply(from, No(refusal))) if waits_for(from) && refusal.revision.is_some() => {
                turn.drop_change(state, AbortReason::of(from, refusal), true, Outcome::ChangeRefused)
            }
            (Shrinking, Reply(from, Yes(vote))) if waits_for(from) && fits(from, vote) => {
                turn.count_shrink(state, from, vote)
            }
            // Nothing is decided yet, so an order whose hold will not match it can still be aborted.
            (Shrinking, Reply(from, answer)) if waits_for(from) && answer.revision().is_some() => {
                turn.abort(state, AbortCode::BadAnswer.at(from, None, None), Outcome::BadAnswer)
            }
            (Refunding, Reply(from, Yes(vote))) if waits_for(from) && has_refunded_more(from, vote) => {
                turn.learn_refunds(state, from, vote)
            }
            (Refunding, Reply(from, Yes(vote))) if waits_for(from) && fits(from, vote) => {
                turn.acknowledge(state, from, Outcome::Finished)
            }

            // The answers to a decision.
            (Committing, Reply(from, Answer::Committed))
            | (Aborting, Reply(from, Answer::Aborted))
            | (Undoing, Reply(from, Answer::Returned))
                if waits_for(from) =>
            {
                turn.acknowledge(state, from, Outcome::Finished)
            }
            (Returning, Reply(from, Answer::Returned)) if waits_for(from) => {
                turn.acknowledge(state, from, Outcome::Returned)
            }
            // A no that has a revision answers a reserve or a change, and not a commit or a return.
            (Committing | Returning | Undoing, Reply(from, Conflict | No(Refusal { revision: None, .. })))
            | (Refunding, Reply(from, Conflict | No(_) | Yes(_)))
            | (Aborting, Reply(from, Conflict))
                if waits_for(from) =>
            {
                turn.contradict(state, from)
            }
            (_, Reply(from, Conflict)) if is_party(from) => same(Outcome::Contradicted),
            (_, Reply(..) | Silence(_)) => same(Outcome::Duplicate),

            // A client's change. One runs at a time, and a committed order can only shrink.
            (Reserving, Change(_)) => same(Outcome::TooEarly),
            (Committing | Committed | Refunding, Change(it)) if !it.change.add.is_empty() => same(Outcome::TooLate),
            (Returning | Returned | Aborting | Undoing | Aborted, Change(_)) => same(Outcome::TooLate),
            (Growing, Change(_)) if !is_pending => same(Outcome::Busy),
            (Shrinking | Committing | Refunding, Change(_)) => same(Outcome::Busy),
            (_, Change(it)) if order.is_some_and(|order| !order.cannot_change(it).is_empty()) => {
                same(Outcome::Unchangeable)
            }
            (_, Change(it)) if order.is_some_and(|order| order.check_change(it).is_err()) => same(Outcome::BadChange),
            (Growing, Change(_)) => turn.withdraw(state),
            (Held | Committed, Change(proposal)) => turn.take_up(state, proposal),

            // What else a client asks for.
            (Reserving, Confirm) => same(Outcome::TooEarly),
            (Growing | Shrinking, Confirm) | (Refunding, Return(_)) => same(Outcome::Busy),
            (Held, Confirm) => turn.commit(state),
            (Reserving | Held | Growing | Shrinking, Cancel) => {
                turn.abort(state, AbortCode::Cancelled.alone(), Outcome::Cancelled)
            }
            (Reserving | Held | Growing | Shrinking, Extend(ttl)) => turn.extend(state, *ttl),
            (Reserving | Held | Growing | Shrinking | Committing, Return(_)) => same(Outcome::TooEarly),
            // A return at only some participants would not be atomic.
            (Committed, Return(able)) if order.is_some_and(|order| order.cannot_return(able).next().is_some()) => {
                same(Outcome::Unreturnable)
            }
            (Committed, Return(_)) => turn.start_return(state),
            (Returning | Returned, Return(_))
            | (Committing | Committed | Refunding | Returning | Returned, Confirm)
            | (Aborting | Undoing | Aborted, Cancel) => same(Outcome::Duplicate),
            (Committing | Committed | Refunding | Returning | Returned, Cancel | Extend(_))
            | (Aborting | Undoing | Aborted, Confirm | Extend(_) | Return(_)) => same(Outcome::TooLate),
        }
    }
}

/// Whether a yes is for just what its participant has been asked.
fn fits(order: &Order, participant: &Name, vote: &Vote) -> bool {
    let is_current = vote.revision == order.changes.revision;
    match order.stage {
        Stage::Growing(_) => is_current && vote.matches(&order.grown_items(participant)),
        Stage::Shrinking(_) => is_current && vote.matches(&order.kept_items(participant)),
        Stage::Refunding(..) => is_current && vote.is_within(&order.kept_items(participant)),
        _ => vote.matches(&order.items(participant)),
    }
}

/// Without a yes from everyone a doubtful order was never committed, whatever the operator believes.
fn lacks_a_yes(order: &Order) -> bool {
    matches!(&order.stage, Stage::Doubtful { unread, .. } if order.unvoted().any(|name| !unread.contains(name)))
}

fn has_silent_participant(order: &Order) -> bool {
    order.stage.round().is_some_and(|round| round.silent().next().is_some())
}
