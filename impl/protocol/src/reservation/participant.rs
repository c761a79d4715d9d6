//! A participant, which holds units for an order until the coordinator decides.

use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::stock::{Status, Stock};
use super::{Answer, Command, Edition, Hold, HoldState, Inquiry, Reply, Request, Ruling, Verdict, Want};
use crate::turn::{self, Machine, Timer};
use crate::wire::V1;
use crate::{DatabaseId, Name, OrderId, PoolName, Time, UnitId};

/// A participant's rules.
#[derive(Clone, Debug)]
pub struct Participant {
    /// Its name in the coordinator's configuration.
    pub name: Name,
    /// How often it asks about a hold.
    pub hold_timer: Duration,
}

/// What a participant stores about the order that an input names, and the stock that all orders share.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// The order's hold.
    pub hold: Option<Hold>,
    /// The units.
    pub stock: Stock,
}

/// What reaches a participant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Input {
    /// When.
    pub now: Time,
    /// What happened.
    pub signal: Signal,
}

/// What can happen at a participant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Signal {
    /// The coordinator asks for something.
    Request(Request),
    /// The coordinator answers an inquiry.
    Ruling(Ruling),
    /// A hold's timer fires.
    Timer(OrderId),
    /// An order gives assigned units back.
    Return {
        /// Which order.
        order: OrderId,
        /// Which units; all of them if none are named.
        units: Option<Vec<UnitId>>,
        /// Whether they leave their pools.
        retire: bool,
    },
    /// An operator frees a hold whose coordinator's database is gone for good. If that database had decided to
    /// commit, this breaks `atomic`.
    Free(OrderId),
    /// Units join a pool.
    Add(PoolName, Vec<UnitId>),
    /// A unit is to leave its pool.
    Retire(PoolName, UnitId),
}

impl Signal {
    /// The order whose hold the step needs.
    pub fn order(&self) -> Option<&OrderId> {
        match self {
            Self::Request(Request { order, .. })
            | Self::Ruling(Ruling { order, .. })
            | Self::Timer(order)
            | Self::Return { order, .. }
            | Self::Free(order) => Some(order),
            Self::Add(..) | Self::Retire(..) => None,
        }
    }
}

/// What a participant sends to the coordinator.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Message {
    /// The reply to a request.
    Reply(Reply),
    /// A question about a hold.
    Inquiry(Inquiry),
}

named! {
    /// What a participant did with an input.
    pub enum Outcome {
        /// All of the order's units are held.
        Held = "held",
        /// Some pool lacks units, so none are held.
        Refused = "refused",
        /// The held units are the order's.
        Assigned = "assigned",
        /// The order has no units, and never will.
        Released = "released",
        /// The input is a repeat, or has been overtaken.
        Duplicate = "duplicate",
        /// The message is from another database than the hold's.
        Foreign = "foreign",
        /// The decision or the reserve contradicts the hold, which stays as it is.
        Contradicted = "contradicted",
        /// The hold's timer fired, and the coordinator is asked.
        Asked = "asked",
        /// The coordinator has not decided, so the hold stays.
        Undecided = "undecided",
        /// The coordinator does not know the order, so the hold stays until an operator acts.
        Orphaned = "orphaned",
        /// Assigned units are back.
        Returned = "returned",
        /// An operator has released the hold.
        Freed = "freed",
        /// A return needs assigned units that its names tell apart, and freeing needs held ones.
        WrongState = "wrong-state",
        /// There is no such hold or unit.
        Unknown = "unknown",
        /// The pool has new units, or keeps some that were retiring.
        Added = "added",
        /// The unit has left its pool.
        Retired = "retired",
        /// The unit leaves its pool once no order has it.
        Retiring = "retiring",
    }
}

type Step = turn::Step<Outcome, Message>;

impl Machine for Participant {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    type Message = Message;

    fn step(&self, state: &mut State, input: &Input) -> Step {
        self.step_under(Edition::CURRENT, state, input)
    }
}

impl Participant {
    /// Applies one input by the rules of an edition.
    pub fn step_under(&self, edition: Edition, state: &mut State, input: &Input) -> Step {
        let State { hold, stock } = state;
        let ask_at = input.now + self.hold_timer;
        match (hold.as_mut(), &input.signal) {
            (_, Signal::Request(request)) => {
                let (step, answer) = answer(edition, hold, stock, request, ask_at);
                step.send([Message::Reply(Reply { v: V1, order: request.order.clone(), answer })])
            }
            (Some(hold), Signal::Ruling(ruling)) => follow(hold, stock, ruling),
            (Some(hold), Signal::Timer(order)) => self.ask(hold, order, ask_at),
            (Some(hold), Signal::Return { units: Some(units), .. })
                if edition != Edition::First && hold.ambiguous(units).is_some() =>
            {
                Step::unchanged(Outcome::WrongState)
            }
            (Some(hold), Signal::Return { units, retire, .. }) => {
                take_back(hold, stock, None, units.as_deref(), *retire)
            }
            (Some(hold), Signal::Free(_)) => match hold.state {
                HoldState::Held => release(hold, stock, Outcome::Freed),
                HoldState::Released => Step::unchanged(Outcome::Duplicate),
                HoldState::Assigned | HoldState::Returned => Step::unchanged(Outcome::WrongState),
            },
            (None, Signal::Ruling(_) | Signal::Timer(_) | Signal::Return { .. } | Signal::Free(_)) => {
                Step::unchanged(Outcome::Unknown)
            }
            (_, Signal::Add(pool, units)) => add(stock, pool, units),
            (_, Signal::Retire(pool, unit)) => retire(stock, pool, unit),
        }
    }

    /// The timer only asks. It never releases, because the decision may be commit.
    fn ask(&self, hold: &Hold, order: &OrderId, ask_at: Time) -> Step {
        match hold.state {
            HoldState::Held => {
                let (order, coordinator, participant) = (order.clone(), hold.coordinator.clone(), self.name.clone());
                let inquiry = Message::Inquiry(Inquiry { v: V1, order, coordinator, participant });
                Step::unchanged(Outcome::Asked).send([inquiry]).timer(Timer::Set(ask_at))
            }
            HoldState::Assigned | HoldState::Returned | HoldState::Released => Step::unchanged(Outcome::Duplicate),
        }
    }
}

fn answer(
    edition: Edition,
    slot: &mut Option<Hold>,
    stock: &mut Stock,
    request: &Request,
    ask_at: Time,
) -> (Step, Answer) {
    use Command::{Abort, Commit, Reserve};
    use HoldState::{Assigned, Held, Released, Returned};

    let Request { order, coordinator, command, .. } = request;
    let Some(hold) = slot else {
        return match command {
            Reserve { lines } => {
                let (step, hold) = hold_or_refuse(stock, order, coordinator, lines, ask_at);
                (step, slot.insert(hold).vote())
            }
            Commit => (Step::unchanged(Outcome::Contradicted), Answer::Conflict),
            // The abort has overtaken its reserve.
            Abort => {
                *slot = Some(Hold::released(coordinator.clone(), None));
                (Step::changed(Outcome::Released), Answer::Aborted)
            }
        };
    };
    let is_ours = hold.coordinator == *coordinator;
    match (is_ours, hold.state, command) {
        (false, _, Reserve { .. }) => (Step::unchanged(Outcome::Foreign), Answer::No { pool: None }),
        (false, _, Commit) => (Step::unchanged(Outcome::Foreign), Answer::Conflict),
        (false, _, Abort) => (Step::unchanged(Outcome::Foreign), Answer::Aborted),

        (true, Held, Commit) => (assign(hold, stock, order), Answer::Committed),
        (true, Held, Abort) => (release(hold, stock, Outcome::Released), Answer::Aborted),

        // A coordinator that has forgotten the order has taken its id for another.
        (true, Held | Assigned | Returned, Reserve { lines }) if edition != Edition::First && !hold.serves(lines) => {
            (Step::unchanged(Outcome::Contradicted), Answer::No { pool: None })
        }
        // The first answer may have been lost.
        (true, _, Reserve { .. }) => (Step::unchanged(Outcome::Duplicate), hold.vote()),
        (true, Assigned | Returned, Commit) => (Step::unchanged(Outcome::Duplicate), Answer::Committed),
        (true, Released, Abort) => (Step::unchanged(Outcome::Duplicate), Answer::Aborted),

        (true, Released, Commit) | (true, Assigned | Returned, Abort) => {
            (Step::unchanged(Outcome::Contradicted), Answer::Conflict)
        }
    }
}

fn hold_or_refuse(
    stock: &mut Stock,
    order: &OrderId,
    coordinator: &DatabaseId,
    lines: &[Want],
    ask_at: Time,
) -> (Step, Hold) {
    match stock.pick(lines) {
        Ok(grants) => {
            let hold = Hold { coordinator: coordinator.clone(), state: HoldState::Held, grants, refused: None };
            stock.mark(hold.units(), &Status::Held(order.clone()));
            (Step::changed(Outcome::Held).timer(Timer::Set(ask_at)), hold)
        }
        Err(pool) => refuse(coordinator, pool),
    }
}

pub(super) fn refuse(coordinator: &DatabaseId, pool: PoolName) -> (Step, Hold) {
    (Step::changed(Outcome::Refused), Hold::released(coordinator.clone(), Some(pool)))
}

fn follow(hold: &mut Hold, stock: &mut Stock, ruling: &Ruling) -> Step {
    match (hold.coordinator == ruling.coordinator, hold.state, ruling.verdict) {
        (false, _, _) => Step::unchanged(Outcome::Foreign),
        (true, HoldState::Held, Verdict::Commit) => assign(hold, stock, &ruling.order),
        (true, HoldState::Held, Verdict::Abort) => release(hold, stock, Outcome::Released),
        (true, HoldState::Held, Verdict::Undecided) => Step::unchanged(Outcome::Undecided),
        (true, HoldState::Held, Verdict::Unknown) => Step::unchanged(Outcome::Orphaned),
        (true, HoldState::Assigned | HoldState::Returned | HoldState::Released, _) => {
            Step::unchanged(Outcome::Duplicate)
        }
    }
}

pub(super) fn assign(hold: &mut Hold, stock: &mut Stock, order: &OrderId) -> Step {
    hold.state = HoldState::Assigned;
    stock.mark(hold.units(), &Status::Assigned(order.clone()));
    Step::changed(Outcome::Assigned).timer(Timer::Clear)
}

pub(super) fn release(hold: &mut Hold, stock: &mut Stock, outcome: Outcome) -> Step {
    hold.units().for_each(|(pool, unit)| stock.free(pool, unit, false));
    *hold = Hold::released(hold.coordinator.clone(), None);
    Step::changed(outcome).timer(Timer::Clear)
}

/// Frees only units that the order still has: one that came back earlier may be another order's by now.
pub(super) fn take_back(
    hold: &mut Hold,
    stock: &mut Stock,
    pool: Option<&PoolName>,
    named: Option<&[UnitId]>,
    retire: bool,
) -> Step {
    match hold.state {
        HoldState::Held | HoldState::Released => return Step::unchanged(Outcome::WrongState),
        HoldState::Assigned | HoldState::Returned => {}
    }
    let mut step = Step::unchanged(Outcome::Duplicate);
    for grant in hold.grants.iter_mut().filter(|grant| pool.is_none_or(|pool| *pool == grant.pool)) {
        for unit in &grant.units {
            if !grant.returned.contains(unit) && named.is_none_or(|named| named.contains(unit)) {
                grant.returned.push(unit.clone());
                stock.free(&grant.pool, unit, retire);
                step = Step::changed(Outcome::Returned);
            }
        }
    }
    if hold.units().next().is_none() {
        hold.state = HoldState::Returned;
    }
    step
}

fn add(stock: &mut Stock, name: &PoolName, units: &[UnitId]) -> Step {
    let mut changed = !stock.pools.contains_key(name);
    let pool = stock.pools.entry(name.clone()).or_default();
    for unit in units {
        changed |= pool.add(unit);
    }
    if changed { Step::changed(Outcome::Added) } else { Step::unchanged(Outcome::Duplicate) }
}

fn retire(stock: &mut Stock, pool: &PoolName, id: &UnitId) -> Step {
    let Some(unit) = stock.unit_mut(pool, id) else { return Step::unchanged(Outcome::Unknown) };
    match (&unit.status, unit.retiring) {
        (Status::Free, _) => {
            stock.free(pool, id, true);
            Step::changed(Outcome::Retired)
        }
        (Status::Held(_) | Status::Assigned(_), false) => {
            unit.retiring = true;
            Step::changed(Outcome::Retiring)
        }
        (Status::Held(_) | Status::Assigned(_), true) => Step::unchanged(Outcome::Duplicate),
    }
}
