//! All that a participating service does with its stock: the [`Participant`]'s two-phase commit, and around it returns
//! from one pool and recovery.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::participant::{self, Message, Participant, State, take_back};
use super::{Answer, Edition, Hold, Reply, recovery};
use crate::turn::{self, Machine};
use crate::wire::V1;
use crate::{OrderId, PoolName, Time, UnitId};

/// A participating service's rules.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StockBook {
    /// The rules of two-phase commit.
    pub participant: Participant,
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
    /// An order gives back assigned units of one pool.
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
    Recover(OrderId, Hold),
    /// Recovery has found that a later order got this unit, so this one must have returned it.
    RecoverReturn(OrderId, PoolName, UnitId),
    /// A message was not [admitted](super::admission).
    Unadmitted(participant::Signal),
    /// A step of two-phase commit, or a change to the stock.
    #[serde(untagged)]
    Basic(participant::Signal),
}

/// What the service did with an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// What the participant did.
    Basic(participant::Outcome),
    /// A return names an id that units of several of the order's pools have, and no pool.
    Ambiguous,
    /// Recovery has brought the hold up to date.
    Recovered,
    /// The message is from another database, or for another.
    WrongDatabase,
}

pub(super) type Step = turn::Step<Outcome, Message>;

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
        participate: impl FnOnce(&mut State, &participant::Input) -> turn::Step<participant::Outcome, Message>,
    ) -> Step {
        use participant::Outcome::{Unknown, WrongState};

        match (&input.signal, &mut state.hold) {
            // No answer would be true of the right database. The envelope around this one tells its reader so.
            (Signal::Unadmitted(participant::Signal::Request(request)), _) => {
                let reply = Reply { v: V1, order: request.order.clone(), answer: Answer::Conflict };
                Step::unchanged(Outcome::WrongDatabase).send([Message::Reply(reply)])
            }
            (Signal::Unadmitted(_), _) => Step::unchanged(Outcome::WrongDatabase),
            (Signal::Recover(order, hold), _) => {
                recovery::take_back_hold(state, order, hold, input.now + self.participant.hold_timer)
            }
            (Signal::ReturnFrom { .. } | Signal::RecoverReturn(..), None) => Step::unchanged(Outcome::Basic(Unknown)),
            (Signal::ReturnFrom { pool, units, retire, .. }, Some(hold)) => {
                take_back(hold, &mut state.stock, Some(pool), units.as_deref(), *retire).map(Outcome::Basic)
            }
            (Signal::RecoverReturn(_, pool, unit), Some(hold)) => {
                take_back(hold, &mut state.stock, Some(pool), Some(core::slice::from_ref(unit)), false)
                    .map(Outcome::Basic)
            }
            (Signal::Basic(signal), _) => {
                let step = participate(state, &participant::Input { now: input.now, signal: signal.clone() });
                step.map(|outcome| match (outcome, signal, &state.hold) {
                    (WrongState, participant::Signal::Return { units: Some(units), .. }, Some(hold))
                        if hold.ambiguous(units).is_some() =>
                    {
                        Outcome::Ambiguous
                    }
                    _ => Outcome::Basic(outcome),
                })
            }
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
            Self::ReturnFrom { order, .. } | Self::Recover(order, _) | Self::RecoverReturn(order, ..) => Some(order),
            Self::Unadmitted(signal) | Self::Basic(signal) => signal.order(),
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
        let own = [Self::Ambiguous, Self::Recovered, Self::WrongDatabase];
        participant::Outcome::ALL.iter().copied().map(Self::Basic).chain(own)
    }

    /// Its name in the specification, logs, metrics and journals.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Basic(outcome) => outcome.name(),
            Self::Ambiguous => "ambiguous",
            Self::Recovered => "recovered",
            Self::WrongDatabase => "wrong-database",
        }
    }
}

impl From<Outcome> for &'static str {
    fn from(outcome: Outcome) -> Self {
        outcome.name()
    }
}
