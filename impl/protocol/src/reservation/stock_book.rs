//! All that a participating service does with its stock: the [`Participant`]'s two-phase commit, and around it
//! [counted](super::counted) pools, returns, tombstones and recovery.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::counted::{self, CountedPools, HoldRemarks, Unfit};
use super::participant::{self, Participant, take_back};
use super::{
    Amounts, Answer, Command, Edition, FullReply, FullRequest, Hold, HoldState, Inquiry, Note, Reply, Request, Want,
    recovery, retention,
};
use crate::turn::{self, Machine};
use crate::wire::V1;
use crate::{AdjustmentId, DatabaseId, OrderId, PoolName, Time, UnitId};

/// A participating service's rules.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StockBook {
    /// The rules of two-phase commit.
    pub participant: Participant,
}

/// What is stored about the order or the adjustment that an input names, and the pools that all share.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct State {
    /// The order's hold, and the pools of units.
    pub basic: participant::State,
    /// What else is known of the hold.
    pub remarks: HoldRemarks,
    /// The counted pools. Invariant: none has the name of a pool of units.
    pub counted: CountedPools,
    /// What the adjustment has added, if it has been made.
    pub adjustment: Option<i64>,
}

/// What reaches the service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Input {
    /// When.
    pub now: Time,
    /// What happened.
    pub signal: Signal,
    /// The rules to apply. Only the audit has a use for any but the current ones.
    pub edition: Edition,
}

/// What can happen at the service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Signal {
    /// The coordinator sends a reserve whose lines have amounts. Their data means nothing here.
    ReserveWith(Request, Amounts),
    /// The coordinator on this database returns the whole order.
    Recall(OrderId, DatabaseId),
    /// A counted pool is made or changed, once for each id.
    Adjust(PoolName, AdjustmentId, i64),
    /// An order gives back what it was assigned of one pool.
    ReturnFrom {
        /// Which order.
        order: OrderId,
        /// Which pool.
        pool: PoolName,
        /// Which units; all that it has of the pool if none are named.
        units: Option<Vec<UnitId>>,
        /// Whether they leave the pool.
        retire: bool,
    },
    /// Recovery has found that the order must have this hold.
    Recover(OrderId, Hold, HoldRemarks),
    /// Recovery has found that a later order got this unit, so this one must have returned it.
    RecoverReturn(OrderId, PoolName, UnitId),
    /// The order's hold has not changed for as long as the service retains holds.
    Prune(OrderId),
    /// A message was not [admitted](super::admission).
    Unadmitted(Box<Signal>),
    /// A step of two-phase commit, or a change to the stock.
    #[serde(untagged)]
    Basic(participant::Signal),
}

/// What the service sends to the coordinator.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Message {
    /// The reply to a request.
    Reply(FullReply),
    /// A question about a hold.
    Inquiry(Inquiry),
}

/// What the service did with an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// What the participant did.
    Basic(participant::Outcome),
    /// A return names an id that units of several of the order's pools have, and no pool.
    Ambiguous,
    /// The counted pool has been made or changed.
    Adjusted,
    /// The id belongs to an adjustment by another amount.
    Mismatch,
    /// The adjustment would take more than is free.
    Short,
    /// The adjustment would make the pool too large.
    TooLarge,
    /// Units cannot join a counted pool, and a pool of units cannot be adjusted.
    WrongKind,
    /// Recovery has brought the hold up to date.
    Recovered,
    /// The hold has shrunk to a tombstone.
    Pruned,
    /// The message is from another database, or for another.
    WrongDatabase,
}

pub(super) type Step = turn::Step<Outcome, Message>;
type BasicStep = turn::Step<participant::Outcome, participant::Message>;

impl Machine for StockBook {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    type Message = Message;

    fn step(&self, state: &mut State, input: &Input) -> Step {
        self.step_around(state, input, |state, basic| self.participant.step_under(input.edition, state, basic))
    }
}

impl StockBook {
    /// The rules around this participant.
    pub fn new(participant: Participant) -> Self {
        Self { participant }
    }

    /// Steps with `participate` in place of the participant, so that a variant of that one can be checked.
    pub fn step_around(
        &self,
        state: &mut State,
        input: &Input,
        participate: impl FnOnce(&mut participant::State, &participant::Input) -> BasicStep,
    ) -> Step {
        use participant::Outcome::{Unknown, WrongState};
        use participant::Signal::{Add, Request as Asked, Return};

        let basic =
            |state: &mut participant::State, signal| participate(state, &participant::Input { now: input.now, signal });
        let before = state.remarks.shares(state.basic.hold.as_ref());
        let step = match (&input.signal, &mut state.basic.hold) {
            // No answer would be true of the right database. The envelope around this one tells its reader so.
            (Signal::Unadmitted(signal), _) => {
                let asked = signal.order().filter(|_| signal.is_request());
                Step::unchanged(Outcome::WrongDatabase).send(asked.map(|order| reply(order, Answer::Conflict)))
            }
            (Signal::Recover(order, hold, remarks), _) => {
                recovery::take_back_hold(state, order, hold, remarks, input.now + self.participant.hold_timer)
            }
            (Signal::Prune(_), _) => retention::prune_hold(state),
            (Signal::Adjust(pool, _, add), _) => adjust(state, pool, *add),
            (Signal::Basic(Add(pool, _)), _) if state.counted.contains_key(pool) => Step::unchanged(Outcome::WrongKind),

            (Signal::ReserveWith(request, amounts), _) => answer(state, request, amounts, basic),
            (Signal::Basic(Asked(request)), _) => answer(state, request, &Amounts::default(), basic),
            (Signal::Recall(order, coordinator), _) => answer_recall(state, order, coordinator),

            (Signal::ReturnFrom { .. } | Signal::RecoverReturn(..), None) => Step::unchanged(Outcome::Basic(Unknown)),
            (Signal::ReturnFrom { pool, units, retire, .. }, Some(hold)) => {
                let step = lift(take_back(hold, &mut state.basic.stock, Some(pool), units.as_deref(), *retire));
                take_back_amounts(state, step, |of| units.is_none() && of == pool, *retire)
            }
            (Signal::RecoverReturn(_, pool, unit), Some(hold)) => {
                let step =
                    take_back(hold, &mut state.basic.stock, Some(pool), Some(core::slice::from_ref(unit)), false);
                take_back_amounts(state, lift(step), |_| false, false)
            }
            (Signal::Basic(signal @ Return { units, retire, .. }), hold) => {
                let is_ambiguous =
                    hold.as_ref().zip(units.as_ref()).is_some_and(|(hold, units)| hold.ambiguous(units).is_some());
                match lift(basic(&mut state.basic, signal.clone())) {
                    step if is_ambiguous && step.outcome == Outcome::Basic(WrongState) => {
                        step.map(|_| Outcome::Ambiguous)
                    }
                    step => take_back_amounts(state, step, |_| units.is_none(), *retire),
                }
            }
            (Signal::Basic(signal), _) => lift(basic(&mut state.basic, signal.clone())),
        };
        if state.basic.hold.as_ref().is_none_or(|hold| hold.state == HoldState::Released) {
            state.remarks = HoldRemarks { pruned: state.remarks.pruned, ..HoldRemarks::default() };
        }
        counted::follow(&mut state.counted, &before, &state.remarks.shares(state.basic.hold.as_ref()));
        step
    }
}

/// The participant's step, as one of the service.
pub(super) fn lift(turn::Step { outcome, changed, messages, timer, ack }: BasicStep) -> Step {
    let message = |message| match message {
        participant::Message::Reply(reply) => Message::Reply(FullReply::Basic(reply, Note::default())),
        participant::Message::Inquiry(inquiry) => Message::Inquiry(inquiry),
    };
    Step {
        outcome: Outcome::Basic(outcome),
        changed,
        messages: messages.into_iter().map(message).collect(),
        timer,
        ack,
    }
}

fn reply(order: &OrderId, answer: Answer) -> Message {
    Message::Reply(FullReply::Basic(Reply { v: V1, order: order.clone(), answer }, Note::default()))
}

/// The participant's table answers. It cannot see amounts, so a reserve that fails on those alone is refused here.
fn answer(
    state: &mut State,
    request: &Request,
    amounts: &Amounts,
    basic: impl FnOnce(&mut participant::State, participant::Signal) -> BasicStep,
) -> Step {
    use participant::Outcome::{Contradicted, Duplicate, Held};

    let ask = |state: &mut State| lift(basic(&mut state.basic, participant::Signal::Request(request.clone())));
    let Request { order, coordinator, command: Command::Reserve { lines }, .. } = request else { return ask(state) };
    let mut step = match (&state.basic.hold, counted::lacking(&state.counted, lines, amounts)) {
        (None, Some(pool)) => {
            let (step, hold) = participant::refuse(coordinator, pool);
            lift(step).send([reply(order, state.basic.hold.insert(hold).vote())])
        }
        // The order is decided, so this vote does not count, and its units are no longer known.
        (Some(hold), _) if hold.coordinator == *coordinator && state.remarks.pruned => {
            Step::unchanged(Outcome::Basic(Duplicate)).send([reply(order, Answer::No { pool: None })])
        }
        // A coordinator that has forgotten the order has taken its id for another.
        (Some(hold), _)
            if hold.coordinator == *coordinator
                && hold.state != HoldState::Released
                && state.remarks.amounts != *amounts =>
        {
            Step::unchanged(Outcome::Basic(Contradicted)).send([reply(order, Answer::No { pool: None })])
        }
        (_, _) => ask(state),
    };
    if step.outcome == Outcome::Basic(Held) {
        state.remarks.amounts = amounts.clone();
    }
    for message in &mut step.messages {
        let Message::Reply(FullReply::Basic(Reply { answer, .. }, note)) = message else { continue };
        match answer {
            Answer::Yes { .. } => note.amounts = state.remarks.amounts.clone(),
            Answer::No { pool: Some(pool) } => note.detail = explain_refusal(state, pool, lines),
            Answer::No { pool: None } | Answer::Committed | Answer::Aborted | Answer::Conflict => {}
        }
    }
    step
}

/// Why a pool cannot serve its lines, unless it has simply run out.
fn explain_refusal(state: &State, pool: &PoolName, lines: &[Want]) -> Option<String> {
    let wants = |units: bool| lines.iter().any(|line| line.pool == *pool && (line.quantity > 0) == units);
    match (state.basic.stock.pools.contains_key(pool), state.counted.get(pool)) {
        // A repeat with other lines says nothing of that pool, so a store need not have loaded it.
        _ if !wants(true) && !wants(false) => None,
        (false, None) => Some(format!("unknown pool {pool:?}")),
        (true, _) if wants(false) => {
            Some(format!("pool {pool:?} has units, so a line needs `quantity` and not `amount`"))
        }
        (_, Some(_)) if wants(true) => Some(format!("pool {pool:?} is counted, so a line needs `amount`")),
        (_, Some(counted)) if counted.deficit() > 0 => Some(format!("pool {pool:?} has a deficit since its recovery")),
        (_, _) => None,
    }
}

fn answer_recall(state: &mut State, order: &OrderId, coordinator: &DatabaseId) -> Step {
    use HoldState::{Assigned, Held, Released, Returned};
    use participant::Outcome::{Contradicted, Foreign};

    let conflict = |outcome| Step::unchanged(Outcome::Basic(outcome)).send([reply(order, Answer::Conflict)]);
    match state.basic.hold.as_ref().map(|hold| (hold.coordinator == *coordinator, hold.state)) {
        Some((false, _)) => conflict(Foreign),
        None | Some((true, Held | Released)) => conflict(Contradicted),
        Some((true, Assigned | Returned)) => recall(state).send([Message::Reply(FullReply::Returned(order.clone()))]),
    }
}

/// Takes back whatever an assigned hold still has. A repeat frees nothing: by then it may be another order's.
pub(super) fn recall(state: &mut State) -> Step {
    use participant::Outcome::{Duplicate, Returned};

    let Some(hold) = state.basic.hold.as_mut().filter(|_| !state.remarks.recalled && !state.remarks.pruned) else {
        return Step::unchanged(Outcome::Basic(Duplicate));
    };
    let step = lift(take_back(hold, &mut state.basic.stock, None, None, false));
    take_back_amounts(state, step, |_| true, false);
    state.remarks.recalled = true;
    Step::changed(Outcome::Basic(Returned))
}

/// Completes the `step` of a return of units with the amounts of the `wanted` pools.
fn take_back_amounts(state: &mut State, mut step: Step, wanted: impl Fn(&PoolName) -> bool, retire: bool) -> Step {
    let is_assigned = |hold: &&mut Hold| matches!(hold.state, HoldState::Assigned | HoldState::Returned);
    let Some(hold) = state.basic.hold.as_mut().filter(is_assigned) else { return step };
    for share in state.remarks.shares(Some(hold)) {
        if !wanted(&share.pool) {
            // The participant's table sees only that the units are back.
            hold.state = HoldState::Assigned;
            continue;
        }
        if retire {
            state.counted.entry(share.pool.clone()).or_default().retire(share.amount);
        }
        state.remarks.returned.insert(share.pool);
        step = Step::changed(Outcome::Basic(participant::Outcome::Returned));
    }
    step
}

/// Adding is not idempotent by nature, so each adjustment is remembered. One that is refused is not, and may come again.
fn adjust(state: &mut State, name: &PoolName, add: i64) -> Step {
    let adjusted = state.counted.get(name).copied().unwrap_or_default().adjusted(add);
    match (state.adjustment, adjusted) {
        _ if state.basic.stock.pools.contains_key(name) => Step::unchanged(Outcome::WrongKind),
        (Some(made), _) if made == add => Step::unchanged(Outcome::Basic(participant::Outcome::Duplicate)),
        (Some(_), _) => Step::unchanged(Outcome::Mismatch),
        (None, Err(Unfit::Short)) => Step::unchanged(Outcome::Short),
        (None, Err(Unfit::TooLarge)) => Step::unchanged(Outcome::TooLarge),
        (None, Ok(pool)) => {
            state.counted.insert(name.clone(), pool);
            state.adjustment = Some(add);
            Step::changed(Outcome::Adjusted)
        }
    }
}

impl Input {
    /// An input for the current rules.
    pub fn new(now: Time, signal: impl Into<Signal>) -> Self {
        Self { now, signal: signal.into(), edition: Edition::CURRENT }
    }
}

impl Signal {
    /// The order whose hold the step needs.
    pub fn order(&self) -> Option<&OrderId> {
        match self {
            Self::ReserveWith(Request { order, .. }, _)
            | Self::Recall(order, _)
            | Self::ReturnFrom { order, .. }
            | Self::Prune(order)
            | Self::Recover(order, ..)
            | Self::RecoverReturn(order, ..) => Some(order),
            Self::Adjust(..) => None,
            Self::Unadmitted(signal) => signal.order(),
            Self::Basic(signal) => signal.order(),
        }
    }

    /// Whether the coordinator waits for a reply to it.
    pub fn is_request(&self) -> bool {
        matches!(self, Self::Basic(participant::Signal::Request(_)) | Self::ReserveWith(..) | Self::Recall(..))
    }
}

impl From<FullRequest> for Signal {
    fn from(request: FullRequest) -> Self {
        match request {
            FullRequest::Basic(request, extras) => match extras.amounts() {
                amounts if amounts.is_empty() => participant::Signal::Request(request).into(),
                amounts => Self::ReserveWith(request, amounts),
            },
            FullRequest::Return(order, coordinator) => Self::Recall(order, coordinator),
        }
    }
}

impl From<participant::Signal> for Signal {
    fn from(signal: participant::Signal) -> Self {
        Self::Basic(signal)
    }
}

impl Outcome {
    /// Every outcome.
    pub fn all() -> impl Iterator<Item = Self> {
        let own = [
            Self::Ambiguous,
            Self::Adjusted,
            Self::Mismatch,
            Self::Short,
            Self::TooLarge,
            Self::WrongKind,
            Self::Recovered,
            Self::Pruned,
            Self::WrongDatabase,
        ];
        participant::Outcome::ALL.iter().copied().map(Self::Basic).chain(own)
    }

    /// Its name in the specification, logs, metrics and journals.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Basic(outcome) => outcome.name(),
            Self::Ambiguous => "ambiguous",
            Self::Adjusted => "adjusted",
            Self::Mismatch => "mismatch",
            Self::Short => "short",
            Self::TooLarge => "too-large",
            Self::WrongKind => "wrong-kind",
            Self::Recovered => "recovered",
            Self::Pruned => "pruned",
            Self::WrongDatabase => "wrong-database",
        }
    }
}

impl From<Outcome> for &'static str {
    fn from(outcome: Outcome) -> Self {
        outcome.name()
    }
}
