use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::{AbortReason, BadChange, BadOrder, HoldState, MAX_AMOUNT, Phase, Quote};
use inlockstep_protocol::{AdjustmentId, ChangeId, Name, OrderId, PoolName, UnitId};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ConfigError;

/// The limit on the units that one request names.
pub(crate) const MAX_UNITS_NAMED: usize = 10_000;

/// Why a [`Node`](crate::Node) did not do what it was asked. Only [`Unavailable`](Self::Unavailable) leaves open
/// whether anything was stored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No service of this process has that collection or role.
    #[error("this process runs no {0}")]
    NotServed(String),
    /// There is no such record, order, hold, unit or dead letter.
    #[error("there is no {0}")]
    NotFound(String),
    /// A write's condition does not hold of the record, which is at this version or does not exist.
    #[error("the condition does not hold: the record {}", .0.map_or("does not exist".into(), |v| format!("is at version {v}")))]
    PreconditionFailed(Option<Version>),
    /// The collection's records are the rows of this table, and only change with them.
    #[error("{0} is captured from the table {1}; change the row there")]
    Captured(Name, String),
    /// The order is malformed.
    #[error(transparent)]
    BadOrder(#[from] BadOrder),
    /// The id belongs to an order with another meaning.
    #[error("order {0:?} exists with other terms")]
    OrderMismatch(OrderId),
    /// The change is malformed, or does not fit its order.
    #[error(transparent)]
    BadChange(#[from] BadChange),
    /// The id belongs to a change of the same order with another meaning.
    #[error("change {0:?} exists with other terms")]
    ChangeMismatch(ChangeId),
    /// A change was not made, and has left its order as it was.
    #[error("change {:?} was not made: {}", .0, explain(.1))]
    ChangeRefused(ChangeId, AbortReason),
    /// A restore has lost what came of a change.
    #[error(
        "a restore has lost what came of change {0:?}, so it is not made again; read the order, and ask under a new id for what it still lacks"
    )]
    ChangeLost(ChangeId),
    /// These participants of the order could not be told of a change.
    #[error("order {0:?} cannot be changed at {names}, so nothing is changed; an external participant needs `changes = true`, and after a recovery its lines may be unknown, so that only a return of the whole order is left", names = .1.iter().join(", "))]
    Unchangeable(OrderId, Vec<Name>),
    /// The request has waited in vain for these participants to answer a change or a commit. Nothing was done.
    #[error("order {0:?} still waits for {names}; repeat the request", names = .1.iter().join(", "))]
    Busy(OrderId, Vec<Name>),
    /// A confirm or a change came before every participant said yes.
    #[error("order {0:?} is still reserving, and can be confirmed or changed once it is held")]
    NotHeld(OrderId),
    /// A confirm, a cancel or a return came after the other decision, or an extension after either.
    #[error("order {0:?} is {1} already")]
    AlreadyDecided(OrderId, Phase),
    /// A confirm or a cancel came for an order whose decision a restore may have lost.
    #[error("order {0:?} is doubtful since its coordinator was restored, and only `resolve` ends it")]
    Doubtful(OrderId),
    /// An order that is neither doubtful nor contradicted cannot be resolved.
    #[error("order {0:?} is {1}, and is neither doubtful nor contradicted")]
    Undisputed(OrderId, Phase),
    /// An order cannot be resolved so without an answer from these participants.
    #[error("order {0:?} cannot be resolved so without an answer from {names}", names = .1.iter().join(", "))]
    Unanswered(OrderId, Vec<Name>),
    /// A return came before every participant had assigned its units.
    #[error("order {0:?} is {1}, and can be returned once it is committed")]
    NotCommitted(OrderId, Phase),
    /// These participants of the order could not be told of a return.
    #[error("order {0:?} cannot be returned at {names}, so nothing is returned; an external participant needs `returns = true`", names = .1.iter().join(", "))]
    Unreturnable(OrderId, Vec<Name>),
    /// An erasure came before the order, or its return, had ended.
    #[error("order {0:?} is not finished, and can be erased once it is")]
    Unfinished(OrderId),
    /// The request needs more of the order than its tombstone.
    #[error("order {0:?} is pruned, and only its state is left")]
    Pruned(OrderId),
    /// The id belongs to an adjustment of the same pool by another amount.
    #[error("adjustment {0:?} was made with another amount")]
    AdjustmentMismatch(AdjustmentId),
    /// An adjustment would take this much, which is more than is free.
    #[error("pool {0:?} has less than {1} free")]
    PoolShort(PoolName, u64),
    /// An adjustment would make a counted pool too large.
    #[error("pool {0:?} would have more than {max}", max = MAX_AMOUNT)]
    PoolTooLarge(PoolName),
    /// Units cannot join a counted pool.
    #[error("pool {0:?} is counted, so it takes adjustments and no units")]
    CountedPool(PoolName),
    /// A pool of units cannot be adjusted.
    #[error("pool {0:?} has units, so it takes no adjustments")]
    UnitPool(PoolName),
    /// Only the application adds to a pool in its table, or takes from it.
    #[error("pool {0:?} is in an application's table; change its rows there")]
    PoolInTable(PoolName),
    /// A return names an id that units of several of the order's pools have.
    #[error("the return is ambiguous: order {0:?} has a unit {1:?} in several pools, so name the `pool`")]
    AmbiguousUnit(OrderId, UnitId),
    /// A return needs assigned units, and freeing needs held ones.
    #[error("the units of order {0:?} are {1}")]
    WrongHoldState(OrderId, HoldState),
    /// The coordinator's replica has gone past the quoted version, to this one.
    #[error("the quote of {:?} in {} is stale: the record is at version {}", .0.key, .0.collection, .1)]
    QuoteStale(Quote, Version),
    /// The coordinator has no replica of the quoted record.
    #[error("the coordinator has no replica of the quoted record {:?} in {}", .0.key, .0.collection)]
    QuoteMissing(Quote),
    /// The coordinator's replica did not reach the quoted version in time.
    #[error("the coordinator's replica of {:?} in {} has not reached the quoted version", .0.key, .0.collection)]
    QuoteBehind(Quote),
    /// One request names too many units.
    #[error("one request names up to {max} units, and this one has {0}", max = MAX_UNITS_NAMED)]
    TooManyUnits(usize),
    /// A value has this many bytes, and the NATS server takes no message that would carry it.
    #[error("the value has {bytes} bytes, and the NATS server's max_payload of {max_payload} leaves room for {room}")]
    TooLargeForNats {
        /// The size of the value.
        bytes: usize,
        /// The server's limit on a message.
        max_payload: usize,
        /// The largest value of this key that would fit.
        room: usize,
    },
    /// A cursor is not one from which this feed can be read on.
    #[error("in the query: `after` {0}")]
    BadCursor(&'static str),
    /// Retention has removed changes that a reader of the feed has yet to read.
    #[error("changes past `after` are no longer retained; read on from `after=now`, and list the records")]
    ChangesGone,
    /// A dead letter was tried again, and stays for this reason.
    #[error("the event still cannot be applied: {0}")]
    StillDead(String),
    /// The store failed. A write may or may not have happened, and is safe to repeat.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The service is fenced until it is recovered. Nothing was done.
    #[error(transparent)]
    GoneBack(GoneBack),
    /// Too many requests wait already.
    #[error("too many requests are waiting for the store")]
    Overloaded,
    /// The node is stopping.
    #[error("the service is stopping")]
    Stopping,
}

fn explain(AbortReason { code, participant, detail, .. }: &AbortReason) -> String {
    let participant = participant.iter().map(|name| format!(" at {name}"));
    [code.to_string()].into_iter().chain(participant).chain(detail.iter().map(|it| format!(" ({it})"))).collect()
}

/// The evidence that a service's database has lost commits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error(
    "the database of `{service}` has gone back, as after a restore or a failover: it lacks a commit that `{known_by}` knows \
     of. Stop every service, and run `lockstep recover --config FILE`"
)]
pub struct GoneBack {
    /// Whose database it is.
    pub service: Name,
    /// The service that knows more. That can be the same one, whose instance has made the commit.
    pub known_by: String,
}

/// Why a [`Node`](crate::Node) cannot start, or cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fatal(String);

impl Fatal {
    pub(crate) fn new(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }

    pub(crate) fn of(service: &Name, cause: impl std::fmt::Display) -> Self {
        Self(format!("service `{service}`: {cause}"))
    }
}

impl From<ConfigError> for Fatal {
    fn from(error: ConfigError) -> Self {
        Self::new(error)
    }
}
