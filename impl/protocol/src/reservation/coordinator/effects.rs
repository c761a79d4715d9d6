//! What the rows of the coordinator's table do to an order, and which requests and timer go with each stage.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use super::signal::{Input, Message, Outcome, Signal};
use crate::reservation::change::Fate;
use crate::reservation::message::{Command, Refusal, Request, Ruling, Verdict, Vote};
use crate::reservation::order::{Order, Stored};
use crate::reservation::stage::{AbortCode, AbortReason, Delay, Round, Silence, Stage};
use crate::reservation::terms::{Confirm, Erasure, Placement, Terms};
use crate::reservation::tombstone::Ending;
use crate::turn::{self, Timer};
use crate::wire::V1;
use crate::{DatabaseId, Json, Name, Time};

const FIRST_RESEND: Duration = Duration::from_millis(500);
const SLOWEST_RESEND: Duration = Duration::from_secs(3);
/// A wake can overtake the `pending` that it is about, so that is asked about once more soon.
const FIRST_POLL: Duration = Duration::from_secs(1);
/// The pause between the later questions about a pending answer, which is the longest between any two resends.
pub const POLL: Duration = Duration::from_secs(30);

pub(super) type Step = turn::Step<Outcome, Message>;
pub(super) type State = Option<Stored>;

pub(super) struct Turn<'a> {
    pub(super) database: &'a DatabaseId,
    pub(super) input: &'a Input,
}

pub(super) fn live(state: &mut State) -> &mut Order {
    let Some(Stored::Live(order)) = state else { unreachable!("only rows of a live order change one") };
    order
}

/// Placing and voting.
impl Turn<'_> {
    pub(super) fn place(&self, state: &mut State, placement: &Arc<Placement>) -> Step {
        let now = self.input.now;
        *state = Some(Stored::Live(Order::new(Some(placement.clone()), &placement.route, now, now + placement.ttl)));
        self.enter(live(state), Stage::Reserving(None), Outcome::Placed)
    }

    pub(super) fn cancel_ahead(&self, state: &mut State) -> Step {
        *state = Some(Stored::Live(Order::new(None, &[], self.input.now, self.input.now)));
        self.abort(state, AbortCode::Cancelled.alone(), Outcome::Cancelled)
    }

    pub(super) fn keep_terms(&self, state: &mut State, placement: &Arc<Placement>) -> Step {
        live(state).placement = Some(placement.clone());
        Step::changed(Outcome::Overtaken)
    }

    pub(super) fn recognise(&self, state: &State, terms: &Terms) -> Step {
        let is_same = state.as_ref().is_some_and(|stored| stored.has_terms(terms));
        Step::unchanged(if is_same { Outcome::Duplicate } else { Outcome::Mismatch })
    }

    pub(super) fn count(&self, state: &mut State, from: &Name, vote: &Vote) -> Step {
        let order = live(state);
        order.join(from).units = Some(vote.units.clone());
        order.note_validity(from, vote);
        order.changes.revision = order.changes.revision.max(vote.revision);
        order.answers.extend(vote.data.clone().map(|data| (from.clone(), data)));
        let (is_last, is_slow) = (order.unvoted().next().is_none(), order.stage.is_pending());
        match (is_last, order.placement.as_ref().map(|placement| placement.terms.confirm)) {
            (false, _) if is_slow => self.enter(order, Stage::Reserving(None), Outcome::Voted),
            (false, _) => self.enter(order, Stage::Reserving(None), Outcome::Voted).timer(Timer::Keep),
            (true, Some(Confirm::Auto)) => self.commit(state),
            (true, Some(Confirm::Manual) | None) => self.enter(order, Stage::Held, Outcome::Held),
        }
    }

    pub(super) fn refuse(&self, state: &mut State, from: &Name, refusal: &Refusal) -> Step {
        let outcome = if refusal.reason.is_some() { Outcome::Refused } else { Outcome::SoldOut };
        self.abort(state, AbortReason::of(from, refusal), outcome)
    }

    /// That a participant is slow says less than how it has failed or answered, and so does not replace that.
    pub(super) fn note_silence(&self, state: &mut State, silence: &Silence) -> Step {
        let (stage, news) = (&mut live(state).stage, Delay::Silent(silence.clone()));
        if stage.delay().is_some_and(|noted| silence.failure.is_none() || *noted == news) {
            return Step::unchanged(Outcome::Duplicate);
        }
        stage.set_delay(Some(news));
        Step::changed(Outcome::Unanswered)
    }

    pub(super) fn note_pending(&self, state: &mut State, from: &Name, data: Option<&Json>) -> Step {
        let (order, news) = (live(state), Delay::Pending(from.clone(), data.cloned()));
        if order.stage.delay() == Some(&news) {
            return Step::unchanged(Outcome::Duplicate);
        }
        let timer = if order.stage.is_pending() { Timer::Keep } else { self.timer(order, FIRST_POLL) };
        order.stage.set_delay(Some(news));
        Step::changed(Outcome::Pending).timer(timer)
    }

    /// The mark goes, so that a client waits for the new answer, and a request that is lost is soon sent again.
    pub(super) fn wake(&self, state: &mut State) -> Step {
        let order = live(state);
        let changed = order.stage.is_pending();
        if changed {
            order.stage.set_delay(None);
        }
        Step { changed, ..self.enter(order, order.stage.clone(), Outcome::Woken) }
    }

    pub(super) fn extend(&self, state: &mut State, ttl: Duration) -> Step {
        let order = live(state);
        let deadline = order.latest_deadline().min(self.input.now + ttl);
        if deadline <= order.expires_at {
            return Step::unchanged(Outcome::Duplicate);
        }
        order.expires_at = deadline;
        // While it waits for a participant, its timer is the next resend.
        Step::changed(Outcome::Extended).timer(if order.stage == Stage::Held {
            Timer::Set(deadline)
        } else {
            Timer::Keep
        })
    }
}

/// Deciding, and telling the participants.
impl Turn<'_> {
    pub(super) fn commit(&self, state: &mut State) -> Step {
        let order = live(state);
        self.enter(order, Stage::Committing(Round::of(order.participants())), Outcome::Confirmed)
    }

    /// Every participant is told, also one that has not answered: its reserve may still be on the way.
    pub(super) fn abort(&self, state: &mut State, reason: AbortReason, outcome: Outcome) -> Step {
        let order = live(state);
        self.conclude(order, Err(reason), Round::of(order.participants()), outcome)
    }

    pub(super) fn expire(&self, state: &mut State) -> Step {
        let reason = live(state).stage.delay().map_or(AbortCode::Expired.alone(), Delay::expiry);
        self.abort(state, reason, Outcome::Expired)
    }

    pub(super) fn start_return(&self, state: &mut State) -> Step {
        let order = live(state);
        self.enter(order, Stage::Returning(Round::of(order.participants())), Outcome::Returning)
    }

    /// A participant that has contradicted the decision follows it once it is recovered.
    pub(super) fn acknowledge(&self, state: &mut State, from: &Name, if_last: Outcome) -> Step {
        let order = live(state);
        if let Some(round) = order.stage.round_mut() {
            round.waits_for.retain(|name| name != from);
            round.contradicted_by.remove(from);
        }
        order.unreturned.remove(from);
        if order.waits_for().next().is_some() {
            return Step::changed(Outcome::Acknowledged);
        }
        self.enter(order, order.stage.clone(), if_last)
    }

    pub(super) fn contradict(&self, state: &mut State, from: &Name) -> Step {
        let changed = live(state).stage.round_mut().is_some_and(|round| round.contradicted_by.insert(from.clone()));
        Step { changed, ..Step::unchanged(Outcome::Contradicted) }
    }

    /// The pause between resends grows with the order's age, which backs off without a counter to store.
    pub(super) fn resend(&self, order: Option<&Order>) -> Step {
        let step = Step::unchanged(Outcome::Resent);
        let Some(order) = order else { return step };
        let pause = self.input.now.since(order.created_at).clamp(FIRST_RESEND, SLOWEST_RESEND);
        step.send(self.requests(order)).timer(self.timer(order, if order.stage.is_pending() { POLL } else { pause }))
    }

    /// The reply to a signal, if that is an inquiry or a notice. A notice comes again until its `keeps` is echoed.
    pub(super) fn ruling(&self, signal: &Signal, verdict: Verdict, participants: Vec<Name>) -> Option<Message> {
        let (Signal::Inquiry(participant, database) | Signal::Notice(participant, database, _)) = signal else {
            return None;
        };
        let keeps = match &self.input.signal {
            Signal::Notice(_, _, keeps) if verdict != Verdict::Undecided => Some(keeps.clone()),
            _ => None,
        };
        let (order, coordinator) = (self.input.order.clone(), database.clone());
        let ruling = Ruling { v: V1, order, coordinator, participants, verdict, keeps };
        Some(Message::Ruling(participant.clone(), ruling))
    }

    /// Commits the order, or aborts it for a reason, and tells the participants of the `round`.
    pub(super) fn conclude(
        &self,
        order: &mut Order,
        decision: Result<(), AbortReason>,
        round: Round,
        outcome: Outcome,
    ) -> Step {
        for part in &mut order.parts {
            // Units that no store knows are shown as none, and never guessed.
            part.units = decision.is_ok().then(|| part.units.take().unwrap_or_default());
        }
        let stage = match decision {
            Ok(()) => Stage::Committing(round),
            Err(reason) => {
                order.changes.close(Fate::Refused(reason.clone()));
                Stage::Aborting(reason, round)
            }
        };
        self.enter(order, stage, outcome)
    }

    pub(super) fn enter(&self, order: &mut Order, stage: Stage, outcome: Outcome) -> Step {
        order.stage = stage.or_finished();
        Step::changed(outcome).send(self.requests(order)).timer(self.timer(order, FIRST_RESEND))
    }

    /// The request for each participant that the order waits for.
    fn requests(&self, order: &Order) -> Vec<Message> {
        let revision = order.changes.revision;
        let request = |participant: &Name| {
            let command = match order.stage {
                Stage::Reserving(_) => Command::Reserve { lines: order.items(participant) },
                Stage::Growing(_) => {
                    Command::Change { revision, lines: order.grown_items(participant), reduction: None }
                }
                Stage::Shrinking(_) | Stage::Refunding(..) => {
                    let reduction = order.reductions_at(participant).pop();
                    Command::Change { revision, lines: order.kept_items(participant), reduction }
                }
                Stage::Committing(_) => Command::Commit,
                Stage::Returning(_) | Stage::Undoing(..) => Command::Return,
                Stage::Aborting(..) => Command::Abort,
                Stage::Held | Stage::Doubtful { .. } | Stage::Committed | Stage::Returned | Stage::Aborted(_) => {
                    return None;
                }
            };
            let (coordinator, participants) = (self.database.clone(), order.participants().cloned().collect());
            let request = Request { v: V1, order: self.input.order.clone(), coordinator, participants, command };
            Some(Message::Request(participant.clone(), request))
        };
        order.waits_for().filter_map(request).collect()
    }

    fn timer(&self, order: &Order, pause: Duration) -> Timer {
        match order.stage {
            Stage::Reserving(_) | Stage::Growing(_) | Stage::Shrinking(_) => {
                Timer::Set(order.expires_at.min(self.input.now + pause))
            }
            Stage::Held => Timer::Set(order.expires_at),
            // It never fires, but an armed timer is what marks an order as unfinished.
            Stage::Doubtful { .. } => Timer::Set(Time::MAX),
            Stage::Committing(_)
            | Stage::Refunding(..)
            | Stage::Returning(_)
            | Stage::Aborting(..)
            | Stage::Undoing(..) => Timer::Set(self.input.now + pause),
            Stage::Committed | Stage::Returned | Stage::Aborted(_) => Timer::Clear,
        }
    }
}

/// Forgetting.
impl Turn<'_> {
    pub(super) fn prune(&self, state: &mut State, ending: Ending) -> Step {
        *state = Some(Stored::Tombstone(live(state).tombstone(ending)));
        Step::changed(Outcome::Pruned)
    }

    pub(super) fn erase(&self, state: &mut State) -> Step {
        state.iter_mut().for_each(Stored::erase);
        Step::changed(Outcome::Erased)
    }

    pub(super) fn erase_quotes(&self, state: &mut State, erasures: &[Erasure]) -> Step {
        let before = state.clone();
        if let Some(Stored::Live(order)) = state {
            order.erase_quotes(Some(erasures));
        }
        if *state == before { Step::unchanged(Outcome::Duplicate) } else { Step::changed(Outcome::Erased) }
    }
}
