//! What reaches a participant, what it makes of that, and what it sends.

use alloc::boxed::Box;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::reservation::hold::{Hold, HoldState};
use crate::reservation::message::{Command, Inquiry, Item, Reply, Request, Ruling, named_by};
use crate::reservation::want::Want;
use crate::{AdjustmentId, OrderId, PoolName, Time, UnitId};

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
    /// A client gives back what an order was assigned.
    Return {
        /// Which order.
        order: OrderId,
        /// Only what it has of this pool.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pool: Option<PoolName>,
        /// Only these units. Without them, all units and all amounts come back.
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
    /// A counted pool is made or changed, once for each id.
    Adjust(PoolName, AdjustmentId, i64),
    /// Recovery has found that the order must have this hold.
    Recover(OrderId, Hold),
    /// Recovery has found that the order has given up this unit: a later order got it, or a change dropped it.
    RecoverReturn(OrderId, PoolName, UnitId),
    /// The order's hold has not changed for as long as the service retains holds.
    Prune(OrderId),
    /// A message was not [admitted](crate::reservation::admission).
    Unadmitted(Box<Signal>),
}

named! {
    /// What has happened at a participant.
    #[schemars(rename = "HoldInput", inline)]
    pub enum Kind {
        /// The coordinator sends `reserve`.
        Reserve = "reserve",
        /// It sends `change`.
        Change = "change",
        /// It sends `commit`.
        Commit = "commit",
        /// It sends `abort`.
        Abort = "abort",
        /// It sends `return`.
        Recall = "recall",
        /// It answers an inquiry.
        Ruling = "ruling",
        /// The hold's timer fires.
        Timer = "timer",
        /// A client returns units or amounts.
        Return = "return",
        /// An operator frees the hold.
        Free = "free",
        /// Recovery has read the coordinator's orders.
        Recover = "recover",
        /// Retention prunes the hold.
        Prune = "prune",
        /// Units are added.
        Add = "add",
        /// A unit is retired.
        Retire = "retire",
        /// A counted pool is adjusted.
        Adjust = "adjust",
    }
}

impl Signal {
    /// Its name in a hold's history.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Request(Request { command: Command::Reserve { .. }, .. }) => Kind::Reserve,
            Self::Request(Request { command: Command::Change { .. }, .. }) => Kind::Change,
            Self::Request(Request { command: Command::Commit, .. }) => Kind::Commit,
            Self::Request(Request { command: Command::Abort, .. }) => Kind::Abort,
            Self::Request(Request { command: Command::Return, .. }) => Kind::Recall,
            Self::Ruling(_) => Kind::Ruling,
            Self::Timer(_) => Kind::Timer,
            Self::Return { .. } => Kind::Return,
            Self::Free(_) => Kind::Free,
            Self::Recover(..) | Self::RecoverReturn(..) => Kind::Recover,
            Self::Prune(_) => Kind::Prune,
            Self::Add(..) => Kind::Add,
            Self::Retire(..) => Kind::Retire,
            Self::Adjust(..) => Kind::Adjust,
            Self::Unadmitted(signal) => signal.kind(),
        }
    }

    /// The order whose hold the step needs.
    pub fn order(&self) -> Option<&OrderId> {
        match self {
            Self::Request(Request { order, .. }) | Self::Ruling(Ruling { order, .. }) => Some(order),
            Self::Timer(order) | Self::Return { order, .. } | Self::Free(order) | Self::Prune(order) => Some(order),
            Self::Recover(order, _) | Self::RecoverReturn(order, ..) => Some(order),
            Self::Add(..) | Self::Retire(..) | Self::Adjust(..) => None,
            Self::Unadmitted(signal) => signal.order(),
        }
    }

    /// The lines of a request that may take something which the order's `hold` lacks. Other inputs have none.
    pub fn wanted(&self, hold: Option<&Hold>) -> &[Item] {
        let Self::Request(Request { command, .. }) = self else { return &[] };
        let (lines, Some(hold)) = (command.lines(), hold) else { return command.lines() };
        let is_new = hold.state() == HoldState::Held && command.revision() > Some(hold.revision);
        let grows = || {
            lines.iter().any(|line| matches!(line.want, Want::Any(_))) || !named_by(lines).is_within(&hold.holdings())
        };
        if is_new && grows() { lines } else { &[] }
    }

    /// Whether what it takes back from an order is not to be sold again.
    pub const fn retires(&self) -> bool {
        matches!(self, Self::Return { retire: true, .. })
    }

    /// The adjustment whose amount the step needs.
    pub fn adjustment(&self) -> Option<(PoolName, AdjustmentId)> {
        if let Self::Adjust(pool, id, _) = self { Some((pool.clone(), id.clone())) } else { None }
    }
}

/// What a participant sends to the coordinator.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Message {
    /// The reply to a request.
    Reply(Reply),
    /// A question about a hold, or the notice of a return.
    Inquiry(Inquiry),
}

named! {
    /// What a participant did with an input.
    pub enum Outcome {
        /// All that the order wants is held.
        Held = "held",
        /// Some pool cannot serve its line, so the order gets nothing, or nothing more.
        Refused = "refused",
        /// The order has just what a change says.
        Changed = "changed",
        /// What was held is the order's.
        Assigned = "assigned",
        /// The order has nothing, and never will.
        Released = "released",
        /// The input is a repeat, or has been overtaken.
        Duplicate = "duplicate",
        /// The message is from another database than the hold's.
        Foreign = "foreign",
        /// The request contradicts the hold, which stays as it is.
        Contradicted = "contradicted",
        /// The hold's timer fired, and the coordinator is asked.
        Asked = "asked",
        /// The coordinator has not decided, so the hold stays.
        Undecided = "undecided",
        /// The coordinator does not know the order, so the hold stays until an operator acts.
        Orphaned = "orphaned",
        /// What was assigned, or some of it, is back.
        Returned = "returned",
        /// The coordinator has heard of a return that was made here.
        Reported = "reported",
        /// A return names an id that units of several of the order's pools have, and no pool.
        Ambiguous = "ambiguous",
        /// An operator has released the hold.
        Freed = "freed",
        /// A return needs an assigned hold, freeing a held one, and pruning one that has nothing.
        WrongState = "wrong-state",
        /// There is no such hold or unit.
        Unknown = "unknown",
        /// The pool has new units, or keeps some that were retiring.
        Added = "added",
        /// The unit has left its pool.
        Retired = "retired",
        /// The unit leaves its pool once no order has it.
        Retiring = "retiring",
        /// The counted pool has been made or changed.
        Adjusted = "adjusted",
        /// The id belongs to an adjustment by another amount.
        Mismatch = "mismatch",
        /// The adjustment would take more than is free.
        Short = "short",
        /// The adjustment would make the pool too large.
        TooLarge = "too-large",
        /// Units cannot join a counted pool, and a pool of units cannot be adjusted.
        WrongKind = "wrong-kind",
        /// The pool is in an application's table, and only the application adds to it or takes from it.
        InTable = "in-table",
        /// An application's table cannot be used for the input now, so that must come again.
        Postponed = "postponed",
        /// Recovery has brought the hold up to date.
        Recovered = "recovered",
        /// The hold has shrunk to a tombstone.
        Pruned = "pruned",
        /// The message is from another database, or for another.
        WrongDatabase = "wrong-database",
    }
}
