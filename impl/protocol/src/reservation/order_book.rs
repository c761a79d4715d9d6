//! All that a coordinating service does with an order: the [`Coordinator`]'s two-phase commit, and around it the rules
//! for an order that is doubtful or contradicted.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use super::coordinator::{self, Coordinator, Message, Turn};
use super::recovery::{self, Evidence};
use super::{Answer, Cause, Decision, Edition, Order, Phase, Reason, Remarks, Terms, Verdict};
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
    Repeat(Arc<Terms>),
    /// An operator ends a doubtful or contradicted order. An abort has wiped its votes, so they come from its history.
    Resolve(Decision, Votes),
    /// Recovery has read the order's holds.
    Recover(Evidence),
    /// A message was not [admitted](super::admission).
    Unadmitted(coordinator::Signal),
    /// A step of two-phase commit.
    #[serde(untagged)]
    Basic(coordinator::Signal),
}

/// What the service did with an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// What the coordinator did.
    Basic(coordinator::Outcome),
    /// The decision is abort: a participant said yes with other units than it was asked for.
    BadAnswer,
    /// A restore may have lost the order's decision, so it waits for an operator.
    Doubtful,
    /// Recovery has found the order's decision in its holds.
    Recovered,
    /// An operator has decided or ended the order.
    Resolved,
    /// The order is neither doubtful nor contradicted, so there is nothing to resolve.
    Undisputed,
    /// The message is from another database, or for another.
    WrongDatabase,
}

/// It never fires, but an armed timer is what marks an order as unfinished.
pub(super) const DOUBTFUL_TIMER: Timer = Timer::Set(Time::MAX);

pub(super) type Step = turn::Step<Outcome, Message>;
type BasicStep = turn::Step<coordinator::Outcome, Message>;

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
        use coordinator::Signal::{Inquiry, Place};

        let turn = Turn { database: &self.coordinator.database, id: &input.order, now: input.now };
        let tell = |outcome, signal: &coordinator::Signal, verdict| match signal {
            Inquiry(participant, database) => {
                Step::unchanged(outcome).send([turn.ruling(participant, database, verdict)])
            }
            _ => Step::unchanged(outcome),
        };
        match &input.signal {
            Signal::Unadmitted(signal) => tell(Outcome::WrongDatabase, signal, Verdict::Unknown),
            Signal::Recover(evidence) => recovery::take_back_order(&turn, state, evidence),
            Signal::Resolve(decision, votes) => resolve(&turn, state, *decision, votes),
            Signal::Repeat(terms) => repeat(state, terms),
            Signal::Basic(Place(placement)) if state.remarks.rebuilt || state.remarks.doubtful => {
                repeat(state, &placement.terms)
            }
            // Its client may have been told either decision, so not even its deadline ends it.
            Signal::Basic(signal) if state.remarks.doubtful => {
                tell(Outcome::Doubtful, signal, Verdict::Undecided).timer(DOUBTFUL_TIMER)
            }
            Signal::Basic(signal) => {
                let basic = coordinator::Input { order: input.order.clone(), now: input.now, signal: signal.clone() };
                let step = coordinate(&mut state.order, &basic);
                remark(state, signal, step)
            }
        }
    }
}

/// Stores what the coordinator's own state cannot say of a reply.
fn remark(State { order, remarks }: &mut State, signal: &coordinator::Signal, step: BasicStep) -> Step {
    use coordinator::Outcome::{Acknowledged, Contradicted, Finished, SoldOut};

    let (basic, mut step) = (step.outcome, step.map(Outcome::Basic));
    let (Some(order), coordinator::Signal::Reply(from, answer)) = (order, signal) else { return step };
    match (basic, answer) {
        (SoldOut, Answer::Yes { .. }) => {
            remarks.cause = Some(Cause::BadAnswer);
            step.outcome = Outcome::BadAnswer;
        }
        (Contradicted, _) if order.phase.decision().is_some() && order.waits_for().any(|name| name == from) => {
            step.changed |= remarks.contradicted_by.insert(from.clone());
        }
        // The participant has been recovered.
        (Acknowledged | Finished, _) => remarks.contradicted_by.retain(|name| name != from),
        (_, _) => {}
    }
    step
}

fn repeat(State { order, remarks }: &State, terms: &Terms) -> Step {
    use coordinator::Outcome::{Duplicate, Mismatch, Unknown};

    let is_same = order.as_ref().and_then(|order| match remarks.rebuilt {
        true => Some(recovery::could_be(order, remarks, terms)),
        false => Some(order.placement.as_ref()?.terms.mean_the_same(terms)),
    });
    Step::unchanged(Outcome::Basic(is_same.map_or(Unknown, |is_same| if is_same { Duplicate } else { Mismatch })))
}

fn resolve(turn: &Turn<'_>, State { order, remarks }: &mut State, decision: Decision, votes: &Votes) -> Step {
    use coordinator::Outcome::{Duplicate, TooEarly, Unknown};

    let unchanged = |outcome| Step::unchanged(Outcome::Basic(outcome));
    let Some(order) = order else { return unchanged(Unknown) };
    if remarks.doubtful {
        // Without a yes from everyone the order was never committed, whatever the operator believes.
        let may_have_voted = |name| remarks.unread.contains(name);
        let mut silent = order.parts.iter().filter(|part| part.units.is_none());
        if decision == Decision::Commit && !silent.all(|part| may_have_voted(&part.participant)) {
            return unchanged(TooEarly);
        }
    } else if remarks.contradicted_by.is_empty() {
        let is_repeat = order.phase.decision() == Some(decision);
        return if is_repeat { unchanged(Duplicate) } else { Step::unchanged(Outcome::Undisputed) };
    } else if order.waits_for().any(|name| !remarks.contradicted_by.contains(name)) {
        // A participant that has yet to answer may still be holding units.
        return unchanged(TooEarly);
    } else {
        overrule(order, remarks, votes);
    }
    remarks.doubtful = false;
    if order.phase.decision() != Some(decision) {
        remarks.cause = (decision == Decision::Abort).then_some(Cause::Resolved);
    }
    conclude(turn, order, decision, Reason::Cancelled, Outcome::Resolved)
}

/// Gives up on the participants that contradict the order. Those that contradict an abort have kept their units.
fn overrule(order: &mut Order, remarks: &mut Remarks, votes: &Votes) {
    for part in order.parts.iter_mut().filter(|part| !part.done) {
        part.done = true;
        part.units = part.units.take().or_else(|| votes.get(&part.participant).cloned());
    }
    remarks.contradicted_by.clear();
    remarks.overruled = true;
}

/// Gives an order a decision that its votes did not make, and tells the participants that are not done.
pub(super) fn conclude(turn: &Turn<'_>, order: &mut Order, decision: Decision, why: Reason, outcome: Outcome) -> Step {
    let is_done = order.parts.iter().all(|part| part.done);
    let phase = match decision {
        Decision::Commit => {
            order.reason = None;
            // Units that no store knows are shown as none, and never guessed.
            order.parts.iter_mut().for_each(|part| part.units = part.units.take().or(Some(Vec::new())));
            if is_done { Phase::Committed } else { Phase::Committing }
        }
        Decision::Abort => {
            order.reason.get_or_insert(why);
            order.parts.iter_mut().for_each(|part| part.units = None);
            if is_done { Phase::Aborted } else { Phase::Aborting }
        }
    };
    turn.enter(order, phase, coordinator::Outcome::Finished).map(|_| outcome)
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

impl From<coordinator::Signal> for Signal {
    fn from(signal: coordinator::Signal) -> Self {
        Self::Basic(signal)
    }
}

/// Reads what a journal can hold. It is not derived, because a placement cannot be read within an untagged variant.
impl<'de> Deserialize<'de> for Signal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        enum Own {
            Resolve(Decision, Votes),
            Recover(Evidence),
        }
        let text = Box::<RawValue>::deserialize(deserializer)?;
        serde_json::from_str(text.get()).map(Self::Basic).or_else(|error| match serde_json::from_str(text.get()) {
            Ok(Own::Resolve(decision, votes)) => Ok(Self::Resolve(decision, votes)),
            Ok(Own::Recover(evidence)) => Ok(Self::Recover(evidence)),
            Err(_) => Err(de::Error::custom(error)),
        })
    }
}

impl Outcome {
    /// Every outcome.
    pub fn all() -> impl Iterator<Item = Self> {
        let own = [Self::BadAnswer, Self::Doubtful, Self::Recovered, Self::Resolved, Self::Undisputed];
        coordinator::Outcome::ALL.iter().copied().map(Self::Basic).chain(own).chain([Self::WrongDatabase])
    }

    /// Its name in the specification, logs, metrics and journals.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Basic(outcome) => outcome.name(),
            Self::BadAnswer => "bad-answer",
            Self::Doubtful => "doubtful",
            Self::Recovered => "recovered",
            Self::Resolved => "resolved",
            Self::Undisputed => "undisputed",
            Self::WrongDatabase => "wrong-database",
        }
    }
}

impl From<Outcome> for &'static str {
    fn from(outcome: Outcome) -> Self {
        outcome.name()
    }
}
