//! All that a coordinating service does with an order: the [`Coordinator`]'s two-phase commit, and around it amounts and
//! data, more time, the return, its end as a tombstone, and the rules for an order that is doubtful or contradicted.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use super::coordinator::{self, Coordinator, Turn};
use super::recovery::{self, Evidence};
use super::{
    Answer, Cause, Decision, Edition, Extras, FullReply, FullRequest, Note, Order, Phase, Placement, Remarks, Ruling,
    Silence, Terms, Verdict, disputes, retention, returns,
};
use crate::turn::{self, Machine, Timer};
use crate::{DatabaseId, Name, OrderId, Time, UnitId};

/// A coordinating service's rules.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OrderBook {
    /// The rules of two-phase commit.
    pub coordinator: Coordinator,
}

/// What is stored about one order id.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct State {
    /// The order.
    pub order: Option<Order>,
    /// What else is known of it.
    pub remarks: Remarks,
}

/// What reaches the service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Input {
    /// Which order.
    pub order: OrderId,
    /// When.
    pub now: Time,
    /// What happened.
    pub signal: Signal,
    /// The rules to apply. Only the audit has a use for any but the current ones.
    pub edition: Edition,
}

/// The units that each participant has said yes with.
pub type Votes = BTreeMap<Name, Vec<Vec<UnitId>>>;

/// What can happen to an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Signal {
    /// A client sends terms that could not be placed today. They may be those of an order that was placed earlier.
    Repeat(Arc<Terms>, Extras),
    /// A client places an order whose lines have extras.
    PlaceWith(Arc<Placement>, Extras),
    /// A participant votes, with a note.
    ReplyWith(Name, Answer, Note),
    /// A reserve has brought no vote, and its transport can say why.
    Silence(Silence),
    /// A client wants the deadline to be at least this far away.
    Extend(Duration),
    /// A client returns the order. These participants understand a return.
    Return(BTreeSet<Name>),
    /// A participant answers a return.
    Returned(Name),
    /// An operator ends a doubtful or contradicted order. An abort has wiped its votes, so they come from its history.
    Resolve(Decision, Votes),
    /// Recovery has read the order's holds.
    Recover(Evidence),
    /// Recovery has found a hold that the coordinator has returned.
    RecoverReturn,
    /// The order has been finished for as long as the service retains orders.
    Prune,
    /// A client erases the order's values.
    Erase,
    /// A message was not [admitted](super::admission).
    Unadmitted(Box<Signal>),
    /// A step of two-phase commit.
    #[serde(untagged)]
    Basic(coordinator::Signal),
}

/// What the service sends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Message {
    /// A request to this participant.
    Request(Name, FullRequest),
    /// The reply to this participant's inquiry.
    Ruling(Name, Ruling),
}

/// What the service did with an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// What the coordinator did.
    Basic(coordinator::Outcome),
    /// The decision is abort: a participant said yes with other units or amounts than it was asked for.
    BadAnswer,
    /// The decision is abort: a participant said no, and gave a reason.
    Refused,
    /// The order notes why its participant has not voted.
    Unanswered,
    /// The deadline is later.
    Extended,
    /// The order is to be returned, and every participant is told.
    Returning,
    /// The last participant has answered the return.
    Returned,
    /// Some participant of the order could not be told of a return, so none is.
    Unreturnable,
    /// A restore may have lost the order's decision, so it waits for an operator.
    Doubtful,
    /// Recovery has found the order's decision in its holds.
    Recovered,
    /// An operator has decided or ended the order.
    Resolved,
    /// The order is neither doubtful nor contradicted, so there is nothing to resolve.
    Undisputed,
    /// The order has shrunk to a tombstone.
    Pruned,
    /// The order's metadata, data and quoted values are gone.
    Erased,
    /// A return needs the order's participants, and the order is pruned.
    Gone,
    /// The message is from another database, or for another.
    WrongDatabase,
}

/// It never fires, but an armed timer is what marks an order as unfinished.
pub(super) const DOUBTFUL_TIMER: Timer = Timer::Set(Time::MAX);

pub(super) type Step = turn::Step<Outcome, Message>;
type BasicStep = turn::Step<coordinator::Outcome, coordinator::Message>;

impl Machine for OrderBook {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    type Message = Message;

    fn step(&self, state: &mut State, input: &Input) -> Step {
        self.step_around(state, input, |order, basic| self.coordinator.step_under(input.edition, order, basic))
    }
}

impl OrderBook {
    /// The rules for the coordinator on this database.
    pub fn new(database: DatabaseId) -> Self {
        Self { coordinator: Coordinator { database } }
    }

    /// Steps with `coordinate` in place of the coordinator, so that a variant of that one can be checked.
    pub fn step_around(
        &self,
        state: &mut State,
        input: &Input,
        coordinate: impl FnOnce(&mut Option<Order>, &coordinator::Input) -> BasicStep,
    ) -> Step {
        use Signal::{Basic, PlaceWith};
        use coordinator::Signal::{Inquiry, Place, Reply};

        let turn = Turn { database: &self.coordinator.database, id: &input.order, now: input.now };
        let tell = |outcome, signal: &Signal, verdict| {
            let ruling = match signal {
                Basic(Inquiry(participant, database)) => Some(turn.ruling(participant, database, verdict).into()),
                _ => None,
            };
            Step::unchanged(outcome).send(ruling)
        };
        let basic = |order: &mut Option<Order>, signal| {
            lift(coordinate(order, &coordinator::Input { order: input.order.clone(), now: input.now, signal }))
        };
        let Remarks { rebuilt, doubtful, erased, pruned, .. } = state.remarks;
        // The coordinator has no whole terms to compare with, or must not act.
        let is_repeat = rebuilt || doubtful || erased || pruned.is_some();
        let is_returning = state.remarks.is_returning();
        let step = match (&input.signal, &state.order) {
            (Signal::Unadmitted(signal), _) => tell(Outcome::WrongDatabase, signal, Verdict::Unknown),
            (Signal::Prune, _) => retention::prune_order(state),
            (Signal::Erase, _) => retention::erase_order(state),
            (Signal::Return(_) | Signal::RecoverReturn, _) if pruned.is_some() => Step::unchanged(Outcome::Gone),
            (Signal::Recover(evidence), _) => recovery::take_back_order(&turn, state, evidence),
            (Signal::RecoverReturn, _) => returns::recover(&turn, state),
            (Signal::Resolve(decision, votes), _) => disputes::resolve(&turn, state, *decision, votes),
            (Signal::Repeat(terms, extras), _) => repeat(state, terms, extras),
            (Basic(Place(placement)), _) if is_repeat => repeat(state, &placement.terms, &Extras::default()),
            (PlaceWith(placement, extras), _) if is_repeat => repeat(state, &placement.terms, extras),
            // Its client may have been told either decision, so not even its deadline ends it.
            (signal, _) if state.remarks.doubtful => {
                tell(Outcome::Doubtful, signal, Verdict::Undecided).timer(DOUBTFUL_TIMER)
            }

            (Signal::Return(able), _) => returns::start(&turn, state, able),
            (Signal::Returned(from), _) => returns::acknowledge(state, from),
            (Basic(Reply(from, Answer::Conflict)), _) if is_returning => returns::contradict(&mut state.remarks, from),
            (Basic(coordinator::Signal::Timer), Some(order)) if is_returning => {
                returns::resend(&turn, order, &state.remarks)
            }

            (Signal::Extend(ttl), _) => extend(&turn, &mut state.order, *ttl),
            (Signal::Silence(silence), _) => note_silence(state, silence),
            (Basic(Place(placement)), _) => place(state, placement, &Extras::default(), basic),
            (PlaceWith(placement, extras), _) => place(state, placement, extras, basic),
            (Basic(Reply(from, answer)), _) => hear(state, from, answer, &Note::default(), basic),
            (Signal::ReplyWith(from, answer, note), _) => hear(state, from, answer, note, basic),
            (Basic(signal), _) => basic(&mut state.order, signal.clone()),
        };
        add_extras(state, step)
    }
}

/// The coordinator's step, as one of the service.
pub(super) fn lift(turn::Step { outcome, changed, messages, timer, ack }: BasicStep) -> Step {
    let messages = messages.into_iter().map(Message::from).collect();
    Step { outcome: Outcome::Basic(outcome), changed, messages, timer, ack }
}

fn add_extras(State { order, remarks }: &State, mut step: Step) -> Step {
    for message in &mut step.messages {
        if let (Message::Request(to, request), Some(order)) = (message, order)
            && request.is_reserve()
            && let FullRequest::Basic(_, extras) = request
        {
            *extras = remarks.extras_at(order, to);
        }
    }
    step
}

fn place(
    state: &mut State,
    placement: &Arc<Placement>,
    extras: &Extras,
    basic: impl FnOnce(&mut Option<Order>, coordinator::Signal) -> Step,
) -> Step {
    use coordinator::Outcome::{Duplicate, Mismatch, Overtaken, Placed};

    let mut step = basic(&mut state.order, coordinator::Signal::Place(placement.clone()));
    match step.outcome {
        Outcome::Basic(Placed | Overtaken) => state.remarks.extras = extras.clone(),
        Outcome::Basic(Duplicate) if !has_extras(state, &placement.terms, extras) => {
            step.outcome = Outcome::Basic(Mismatch);
        }
        _ => {}
    }
    step
}

/// Whether the same lines of the stored order have the same extras.
fn has_extras(State { order, remarks }: &State, terms: &Terms, extras: &Extras) -> bool {
    let stored = order.as_ref().and_then(|order| order.placement.as_ref());
    stored.is_some_and(|stored| remarks.extras.sorted(&stored.terms) == extras.sorted(terms))
}

fn repeat(state: &State, terms: &Terms, extras: &Extras) -> Step {
    use coordinator::Outcome::{Duplicate, Mismatch, Unknown};

    let erased = state.remarks.erased.then(|| (Terms { metadata: None, ..terms.clone() }, extras.without_data()));
    let (terms, extras) = erased.as_ref().map_or((terms, extras), |(terms, extras)| (terms, extras));
    let is_same = state.order.as_ref().and_then(|order| match state.remarks.pruned {
        Some(tombstone) => Some(tombstone.is_of(terms, extras)),
        None if state.remarks.rebuilt => Some(recovery::could_be(order, &state.remarks, terms, extras)),
        None => Some(order.placement.as_ref()?.terms.mean_the_same(terms) && has_extras(state, terms, extras)),
    });
    Step::unchanged(Outcome::Basic(is_same.map_or(Unknown, |is_same| if is_same { Duplicate } else { Mismatch })))
}

/// Passes a reply on, and stores what the coordinator's own state cannot say of it.
fn hear(
    State { order, remarks }: &mut State,
    from: &Name,
    answer: &Answer,
    note: &Note,
    basic: impl FnOnce(&mut Option<Order>, coordinator::Signal) -> Step,
) -> Step {
    use coordinator::Outcome::{Acknowledged, Confirmed, Contradicted, Finished, Held, SoldOut, Voted};

    let has_other_amounts = order.as_ref().is_some_and(|order| remarks.amounts_at(order, from) != note.amounts);
    let counted_as = match answer {
        // Every reserve has a line, so the coordinator finds that this yes does not match.
        Answer::Yes { .. } if has_other_amounts => Answer::Yes { units: Vec::new() },
        answer => answer.clone(),
    };
    let mut step = basic(order, coordinator::Signal::Reply(from.clone(), counted_as));
    let (Some(order), Outcome::Basic(outcome)) = (order, step.outcome) else { return step };
    match (outcome, answer) {
        (Voted | Held | Confirmed, _) => {
            remarks.silence = None;
            remarks.answers.extend(note.data.clone().map(|data| (from.clone(), data)));
        }
        (SoldOut, Answer::Yes { .. }) => {
            remarks.cause = Some(Cause::BadAnswer);
            step.outcome = Outcome::BadAnswer;
        }
        (SoldOut, _) if note.reason.is_some() => {
            remarks.cause = Some(Cause::Refused);
            remarks.detail.clone_from(&note.reason);
            step.outcome = Outcome::Refused;
        }
        (SoldOut, _) => remarks.detail.clone_from(&note.detail),
        (Contradicted, _) if order.phase.decision().is_some() && order.waits_for().any(|name| name == from) => {
            step.changed |= remarks.contradicted_by.insert(from.clone());
        }
        // The participant has been recovered.
        (Acknowledged | Finished, _) => remarks.contradicted_by.retain(|name| name != from),
        (_, _) => {}
    }
    step
}

/// This decides nothing. That a participant is slow says less than how it has failed, and so does not replace that.
fn note_silence(State { order, remarks }: &mut State, silence: &Silence) -> Step {
    let is_asked = |order: &Order| order.phase == Phase::Reserving && order.waits_for().eq([&silence.participant]);
    let is_news = remarks.silence.as_ref().is_none_or(|noted| silence.failure.is_some() && noted != silence);
    if !(order.as_ref().is_some_and(is_asked) && is_news) {
        return Step::unchanged(Outcome::Basic(coordinator::Outcome::Duplicate));
    }
    remarks.silence = Some(silence.clone());
    Step::changed(Outcome::Unanswered)
}

/// The deadline comes first, as for every signal, so an order that is overdue cannot be saved by beating its timer.
fn extend(turn: &Turn<'_>, order: &mut Option<Order>, ttl: Duration) -> Step {
    use coordinator::Outcome::{Duplicate, TooLate, Unknown};

    let Some(order) = order else { return Step::unchanged(Outcome::Basic(Unknown)) };
    if let Some(expired) = turn.expire(order) {
        return lift(expired);
    }
    let deadline = turn.now + ttl;
    let timer = match order.phase {
        Phase::Committing | Phase::Committed | Phase::Aborting | Phase::Aborted => {
            return Step::unchanged(Outcome::Basic(TooLate));
        }
        Phase::Reserving | Phase::Held if deadline <= order.expires_at => {
            return Step::unchanged(Outcome::Basic(Duplicate));
        }
        Phase::Reserving => Timer::Keep,
        Phase::Held => Timer::Set(deadline),
    };
    order.expires_at = deadline;
    Step::changed(Outcome::Extended).timer(timer)
}

impl State {
    /// The state with these parts.
    pub fn new(order: Option<Order>, remarks: Remarks) -> Self {
        Self { order, remarks }
    }
}

impl Input {
    /// An input for the current rules.
    pub fn new(order: OrderId, now: Time, signal: impl Into<Signal>) -> Self {
        Self { order, now, signal: signal.into(), edition: Edition::CURRENT }
    }
}

impl Signal {
    /// A client places an order.
    pub fn place(placement: Arc<Placement>, extras: Extras) -> Self {
        if extras.is_empty() {
            coordinator::Signal::Place(placement).into()
        } else {
            Self::PlaceWith(placement, extras)
        }
    }

    /// A participant replies.
    pub fn reply(from: Name, reply: FullReply) -> Self {
        match reply {
            FullReply::Basic(reply, note) if note == Note::default() => {
                coordinator::Signal::Reply(from, reply.answer).into()
            }
            FullReply::Basic(reply, note) => Self::ReplyWith(from, reply.answer, note),
            FullReply::Returned(_) => Self::Returned(from),
        }
    }

    /// The order that it places.
    pub fn placement(&self) -> Option<&Placement> {
        match self {
            Self::Basic(coordinator::Signal::Place(placement)) | Self::PlaceWith(placement, _) => Some(placement),
            _ => None,
        }
    }

    /// The same, to be changed.
    pub fn placement_mut(&mut self) -> Option<&mut Arc<Placement>> {
        match self {
            Self::Basic(coordinator::Signal::Place(placement)) | Self::PlaceWith(placement, _) => Some(placement),
            _ => None,
        }
    }

    /// The participant that it is from or about.
    pub fn participant(&self) -> Option<&Name> {
        use coordinator::Signal::{Inquiry, Reply};
        match self {
            Self::Basic(Reply(from, _) | Inquiry(from, _)) | Self::ReplyWith(from, ..) | Self::Returned(from) => {
                Some(from)
            }
            Self::Silence(silence) => Some(&silence.participant),
            _ => None,
        }
    }
}

impl From<coordinator::Message> for Message {
    fn from(message: coordinator::Message) -> Self {
        match message {
            coordinator::Message::Request(to, request) => {
                Self::Request(to, FullRequest::Basic(request, Extras::default()))
            }
            coordinator::Message::Ruling(to, ruling) => Self::Ruling(to, ruling),
        }
    }
}

impl From<coordinator::Signal> for Signal {
    fn from(signal: coordinator::Signal) -> Self {
        Self::Basic(signal)
    }
}

/// Reads what a journal can hold. It is not derived, because a placement cannot be read within an untagged variant.
impl<'de> Deserialize<'de> for Signal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case", remote = "Signal")]
        enum Own {
            PlaceWith(Arc<Placement>, Extras),
            ReplyWith(Name, Answer, Note),
            Silence(Silence),
            Extend(Duration),
            Return(BTreeSet<Name>),
            Returned(Name),
            Resolve(Decision, Votes),
            Recover(Evidence),
            RecoverReturn,
            Erase,
        }
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let own = |error| Own::deserialize(&*text).map_err(|_| de::Error::custom(error));
        serde_json::from_str(text.get()).map(Self::Basic).or_else(own)
    }
}

impl Outcome {
    /// Every outcome.
    pub fn all() -> impl Iterator<Item = Self> {
        let own = [
            Self::BadAnswer,
            Self::Refused,
            Self::Unanswered,
            Self::Extended,
            Self::Returning,
            Self::Returned,
            Self::Unreturnable,
            Self::Doubtful,
            Self::Recovered,
            Self::Resolved,
            Self::Undisputed,
            Self::Pruned,
            Self::Erased,
            Self::Gone,
            Self::WrongDatabase,
        ];
        coordinator::Outcome::ALL.iter().copied().map(Self::Basic).chain(own)
    }

    /// Its name in the specification, logs, metrics and journals.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Basic(outcome) => outcome.name(),
            Self::BadAnswer => "bad-answer",
            Self::Refused => "refused",
            Self::Unanswered => "unanswered",
            Self::Extended => "extended",
            Self::Returning => "returning",
            Self::Returned => "returned",
            Self::Unreturnable => "unreturnable",
            Self::Doubtful => "doubtful",
            Self::Recovered => "recovered",
            Self::Resolved => "resolved",
            Self::Undisputed => "undisputed",
            Self::Pruned => "pruned",
            Self::Erased => "erased",
            Self::Gone => "gone",
            Self::WrongDatabase => "wrong-database",
        }
    }
}

impl From<Outcome> for &'static str {
    fn from(outcome: Outcome) -> Self {
        outcome.name()
    }
}
