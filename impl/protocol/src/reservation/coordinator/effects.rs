//! What the rows of the coordinator's table do to an order, and which requests and timer go with each stage.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use super::signal::{Input, Message, Outcome, Signal, Votes};
use crate::reservation::evidence::Evidence;
use crate::reservation::hold::Hold;
use crate::reservation::message::{Command, Decision, Refusal, Request, Ruling, Verdict, Vote};
use crate::reservation::order::{Order, Stored};
use crate::reservation::stage::{AbortCode, AbortReason, Phase, Round, Silence, Stage};
use crate::reservation::terms::{Confirm, Erasure, Placement, Terms};
use crate::reservation::tombstone::Ending;
use crate::turn::{self, Timer};
use crate::wire::V1;
use crate::{DatabaseId, Name, Time};

const FIRST_RESEND: Duration = Duration::from_millis(500);
const SLOWEST_RESEND: Duration = Duration::from_secs(3);

pub(super) type Step = turn::Step<Outcome, Message>;
type State = Option<Stored>;

pub(super) struct Turn<'a> {
    pub(super) database: &'a DatabaseId,
    pub(super) input: &'a Input,
}

fn live(state: &mut State) -> &mut Order {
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
        for part in order.parts.iter_mut().filter(|part| part.participant == *from) {
            part.units = Some(vote.units.clone());
        }
        order.answers.extend(vote.data.clone().map(|data| (from.clone(), data)));
        let is_last = order.unvoted().next().is_none();
        match (is_last, order.placement.as_ref().map(|placement| placement.terms.confirm)) {
            (false, _) => self.enter(order, Stage::Reserving(None), Outcome::Voted).timer(Timer::Keep),
            (true, Some(Confirm::Auto)) => self.commit(state),
            (true, Some(Confirm::Manual) | None) => self.enter(order, Stage::Held, Outcome::Held),
        }
    }

    pub(super) fn refuse(&self, state: &mut State, from: &Name, refusal: &Refusal) -> Step {
        match refusal.clone() {
            Refusal { pool, reason: None, detail } => {
                self.abort(state, AbortCode::SoldOut.at(from, pool, detail), Outcome::SoldOut)
            }
            Refusal { pool, reason, .. } => {
                self.abort(state, AbortCode::Refused.at(from, pool, reason), Outcome::Refused)
            }
        }
    }

    /// That a participant is slow says less than how it has failed, and so does not replace that.
    pub(super) fn note(&self, state: &mut State, silence: &Silence) -> Step {
        match &mut live(state).stage {
            Stage::Reserving(Some(noted)) if silence.failure.is_none() || noted == silence => {
                Step::unchanged(Outcome::Duplicate)
            }
            stage => {
                *stage = Stage::Reserving(Some(silence.clone()));
                Step::changed(Outcome::Unanswered)
            }
        }
    }

    pub(super) fn extend(&self, state: &mut State, ttl: Duration) -> Step {
        let (order, deadline) = (live(state), self.input.now + ttl);
        if deadline <= order.expires_at {
            return Step::unchanged(Outcome::Duplicate);
        }
        order.expires_at = deadline;
        // While it is reserving, its timer is the next resend.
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
        let reason = match &live(state).stage {
            Stage::Reserving(Some(silence)) => silence.expiry(),
            _ => AbortCode::Expired.alone(),
        };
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
        step.send(self.requests(order)).timer(self.timer(order, pause))
    }

    /// The reply to a signal, if that is an inquiry.
    pub(super) fn ruling(&self, signal: &Signal, verdict: Verdict) -> Option<Message> {
        let Signal::Inquiry(participant, database) = signal else { return None };
        let ruling = Ruling { v: V1, order: self.input.order.clone(), coordinator: database.clone(), verdict };
        Some(Message::Ruling(participant.clone(), ruling))
    }

    /// Commits the order, or aborts it for a reason, and tells the participants of the `round`.
    fn conclude(&self, order: &mut Order, decision: Result<(), AbortReason>, round: Round, outcome: Outcome) -> Step {
        for part in &mut order.parts {
            // Units that no store knows are shown as none, and never guessed.
            part.units = decision.is_ok().then(|| part.units.take().unwrap_or_default());
        }
        let stage = match decision {
            Ok(()) => Stage::Committing(round),
            Err(reason) => Stage::Aborting(reason, round),
        };
        self.enter(order, stage, outcome)
    }

    fn enter(&self, order: &mut Order, stage: Stage, outcome: Outcome) -> Step {
        order.stage = stage.or_finished();
        Step::changed(outcome).send(self.requests(order)).timer(self.timer(order, FIRST_RESEND))
    }

    /// The request for each participant that the order waits for.
    fn requests(&self, order: &Order) -> Vec<Message> {
        let request = |participant: &Name| {
            let command = match order.stage {
                Stage::Reserving(_) => Command::Reserve { lines: order.items(participant) },
                Stage::Committing(_) => Command::Commit,
                Stage::Returning(_) => Command::Return,
                Stage::Aborting(..) => Command::Abort,
                Stage::Held | Stage::Doubtful { .. } | Stage::Committed | Stage::Returned | Stage::Aborted(_) => {
                    return None;
                }
            };
            let request =
                Request { v: V1, order: self.input.order.clone(), coordinator: self.database.clone(), command };
            Some(Message::Request(participant.clone(), request))
        };
        order.waits_for().filter_map(request).collect()
    }

    fn timer(&self, order: &Order, pause: Duration) -> Timer {
        match order.stage {
            Stage::Reserving(_) => Timer::Set(order.expires_at.min(self.input.now + pause)),
            Stage::Held => Timer::Set(order.expires_at),
            // It never fires, but an armed timer is what marks an order as unfinished.
            Stage::Doubtful { .. } => Timer::Set(Time::MAX),
            Stage::Committing(_) | Stage::Returning(_) | Stage::Aborting(..) => Timer::Set(self.input.now + pause),
            Stage::Committed | Stage::Returned | Stage::Aborted(_) => Timer::Clear,
        }
    }
}

/// Recovery, and the operator's word.
impl Turn<'_> {
    /// Decides the order as its holds show that it was decided, and else leaves it doubtful.
    pub(super) fn recover(&self, state: &mut State, evidence: &Evidence) -> Step {
        state.get_or_insert_with(|| Stored::Live(evidence.rebuild()));
        let order = live(state);
        for part in &mut order.parts {
            part.units = evidence.hold_at(&part.participant).map(|hold| hold.vote().units).or(part.units.take());
        }
        let found = evidence.decision();
        let unaware =
            Round::of(order.participants().filter(|at| evidence.hold_at(at).and_then(Hold::decision) != found));
        match found {
            Some(Decision::Commit) => self.conclude(order, Ok(()), unaware, Outcome::Recovered),
            Some(Decision::Abort) => self.conclude(order, Err(evidence.abort_reason()), unaware, Outcome::Recovered),
            None => {
                let was_held = order.stage.phase() == Phase::Held;
                self.enter(order, Stage::Doubtful { was_held, unread: evidence.unread.clone() }, Outcome::Doubtful)
            }
        }
    }

    pub(super) fn resolve_doubt(&self, state: &mut State, decision: Decision) -> Step {
        let order = live(state);
        self.resolve(order, decision, Round::of(order.participants()))
    }

    /// Ends the order without the participants that contradict it. Those that contradict an abort have kept their units.
    pub(super) fn overrule(&self, state: &mut State, decision: Decision, votes: &Votes) -> Step {
        let order = live(state);
        order.overruled = true;
        if let Stage::Returning(_) = order.stage {
            return self.enter(order, Stage::Returned, Outcome::Returned);
        }
        let contradicting = order.stage.round().cloned().unwrap_or_default().contradicted_by;
        for part in order.parts.iter_mut().filter(|part| contradicting.contains(&part.participant)) {
            part.units = part.units.take().or_else(|| votes.get(&part.participant).cloned());
        }
        self.resolve(order, decision, Round::default())
    }

    fn resolve(&self, order: &mut Order, decision: Decision, round: Round) -> Step {
        let decision = match decision {
            Decision::Commit => Ok(()),
            Decision::Abort => Err(order.stage.reason().cloned().unwrap_or(AbortCode::Resolved.alone())),
        };
        self.conclude(order, decision, round, Outcome::Resolved)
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
        if let Some(Stored::Live(Order { placement: Some(placement), .. })) = state
            && let erased = placement.after(erasures)
            && erased != **placement
        {
            *placement = Arc::new(erased);
            return Step::changed(Outcome::Erased);
        }
        Step::unchanged(Outcome::Duplicate)
    }
}
