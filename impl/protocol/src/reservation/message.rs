//! The four messages between a coordinator and its participants.

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::holdings::{Holdings, Portion, Reduction, is_default};
use super::want::Want;
use crate::wire::V1;
use crate::{DatabaseId, Json, Name, OrderId, PoolName, Time, UnitId};

/// The coordinator's request to a participant. It is sent again until it is answered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
pub struct Request {
    /// The message version.
    pub v: V1,
    /// Which order.
    pub order: OrderId,
    /// The coordinator's database. The same order id from another database is another order.
    pub coordinator: DatabaseId,
    /// All of the order's participants. A hold keeps them, for a coordinator that may forget the order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub participants: Vec<Name>,
    /// What to do.
    #[serde(flatten)]
    pub command: Command,
}

/// What a coordinator asks of a participant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(tag = "type", rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Command {
    /// Hold all of these, or none.
    Reserve {
        /// The order's lines at this participant.
        lines: Vec<Item>,
    },
    /// Make the order have just these, or keep what it has. Only a participant with `changes = true` gets this.
    Change {
        /// It rises with each change. One that is not above the participant's own is answered as that was.
        revision: u32,
        /// All that the order is to have at this participant.
        lines: Vec<Item>,
        /// The client's last change that takes from these. Only Lockstep's own participants need it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reduction: Option<Reduction>,
    },
    /// Assign the held units to the order.
    Commit,
    /// Free the held units, and never hold any for this order again.
    Abort,
    /// Take back all that the order was assigned. Only a participant with `returns = true` gets this.
    Return,
}

impl Command {
    /// Its `type` on the wire.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// The revision of a change.
    pub const fn revision(&self) -> Option<u32> {
        if let Self::Change { revision, .. } = self { Some(*revision) } else { None }
    }

    /// What a hold is to remember of a change.
    pub fn reduction(&self) -> Option<&Reduction> {
        if let Self::Change { reduction, .. } = self { reduction.as_ref() } else { None }
    }

    /// The lines of a reserve or of a change.
    pub fn lines(&self) -> &[Item] {
        match self {
            Self::Reserve { lines } | Self::Change { lines, .. } => lines,
            Self::Commit | Self::Abort | Self::Return => &[],
        }
    }
}

/// One line of a reserve or of a change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Want")]
pub struct Item {
    /// Its number in the order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// From which pool.
    pub pool: PoolName,
    /// Which units, or how much.
    #[serde(flatten)]
    pub want: Want,
    /// What the client has to tell the participant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
}

impl Item {
    /// The units that it names, or its amount.
    pub(super) fn named(&self) -> Portion {
        Portion::new(self.want.named(), self.want.amount().unwrap_or(0))
    }
}

/// All that these lines name, and their amounts.
pub(super) fn named_by(lines: &[Item]) -> Holdings {
    lines.iter().map(|it| (&it.pool, it.named())).collect()
}

/// A participant's reply to a request. It is sent only once the state that it tells of is stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
pub struct Reply {
    /// The message version.
    pub v: V1,
    /// Which order.
    pub order: OrderId,
    /// What the participant says.
    #[serde(flatten)]
    pub answer: Answer,
}

/// What a participant says of an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(tag = "type", rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Answer {
    /// To a reserve: the units are held until the coordinator decides. To a change: the order has just its lines.
    Yes(Vote),
    /// To a reserve: nothing is held, and nothing will be. To a change: the order keeps what it had.
    No(Refusal),
    /// To a reserve, or to a change that adds: there is no vote yet, so ask again later.
    Pending {
        /// What the client must know meanwhile.
        #[serde(skip_serializing_if = "Option::is_none")]
        data: Option<Json>,
    },
    /// To a commit: the units are assigned.
    Committed,
    /// To an abort: nothing is held, and nothing will be.
    Aborted,
    /// To a return: the order has nothing left here.
    Returned,
    /// To a decision that the participant cannot follow.
    Conflict,
}

impl Answer {
    /// Its `type` on the wire.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// The revision that it answers, if it says so. That of a reserve is 0.
    pub fn revision(&self) -> Option<u32> {
        match self {
            Self::Yes(vote) => Some(vote.revision),
            Self::No(refusal) => refusal.revision,
            Self::Pending { .. } | Self::Committed | Self::Aborted | Self::Returned | Self::Conflict => None,
        }
    }
}

/// What a yes holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Vote {
    /// The revision of the participant's latest change, once it has had one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: u32,
    /// The units of each line, in the order of the request.
    pub units: Vec<Vec<UnitId>>,
    /// The amount of each line, with 0 for a line of units. It is needed if any line has an `amount`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub amounts: Vec<u64>,
    /// What the participant has to tell the client.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
    /// An RFC 3339 time at which the yes lapses. The order's deadline cannot pass it.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "crate::time::rfc3339")]
    #[schemars(with = "Option<String>")]
    pub valid_until: Option<Time>,
}

impl Vote {
    /// A yes with these units and amounts.
    pub fn new(units: Vec<Vec<UnitId>>, amounts: impl IntoIterator<Item = u64>) -> Self {
        Self { units, amounts: unless_all_zero(amounts), ..Self::default() }
    }

    /// Whether it holds just what these `lines` ask for.
    pub fn matches(&self, lines: &[Item]) -> bool {
        self.has_amounts_of(lines) && are_units_of(lines, &self.units)
    }

    /// Whether it keeps nothing but what these `lines` name. A return at the participant may have left it less.
    pub(super) fn is_within(&self, lines: &[Item]) -> bool {
        let named: BTreeSet<_> = lines.iter().flat_map(|line| line.want.named()).collect();
        let asked = lines.iter().filter_map(|line| line.want.amount()).map(u128::from).sum();
        self.units.iter().flatten().all(|unit| named.contains(unit))
            && self.amounts.iter().copied().map(u128::from).sum::<u128>() <= asked
    }

    pub(super) fn has_amounts_of(&self, lines: &[Item]) -> bool {
        self.amounts == unless_all_zero(lines.iter().map(|line| line.want.amount().unwrap_or(0)))
    }
}

fn unless_all_zero(amounts: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let amounts: Vec<_> = amounts.into_iter().collect();
    if amounts.iter().all(|amount| *amount == 0) { Vec::new() } else { amounts }
}

/// Whether each line has as many units as it wants, with those that it names, and no unit of a pool comes twice.
pub(super) fn are_units_of(lines: &[Item], units: &[Vec<UnitId>]) -> bool {
    let mut seen = BTreeSet::new();
    lines.len() == units.len()
        && lines.iter().zip(units).all(|(line, units)| {
            units.len() == line.want.quantity()
                && units.iter().all(|unit| seen.insert((&line.pool, unit)))
                && line.want.named().iter().all(|named| units.contains(named))
        })
}

/// Why a participant says no.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Refusal {
    /// The revision of the change that it refuses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    /// The pool that lacked units, if that was the cause.
    pub pool: Option<PoolName>,
    /// Why the participant refuses. With it the client reads `refused`, and without it `sold-out`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the client is told beside `sold-out`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// How much of another program's text is kept.
const MAX_TEXT_BYTES: usize = 1024;

pub(super) fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into()
}

/// A participant's question about a hold that it has kept for a while, or its notice of a return that it has made by itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Inquiry {
    /// The message version.
    pub v: V1,
    /// Which order.
    pub order: OrderId,
    /// The database that the hold names.
    pub coordinator: DatabaseId,
    /// Who asks.
    pub participant: Name,
    /// In a notice: all that the order still has there, by pool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keeps: Option<Holdings>,
}

/// The coordinator's reply to an inquiry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    /// The message version.
    pub v: V1,
    /// Which order.
    pub order: OrderId,
    /// The database that the inquiry named.
    pub coordinator: DatabaseId,
    /// All of the order's participants, with a verdict of `commit`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub participants: Vec<Name>,
    /// What to do with the hold.
    pub verdict: Verdict,
    /// The `keeps` of a notice that need not be sent again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keeps: Option<Holdings>,
}

named! {
    /// What the coordinator knows of an order.
    pub enum Verdict {
        /// It is decided: assign the units.
        Commit = "commit",
        /// It is decided: free the units.
        Abort = "abort",
        /// Keep the hold, and ask again later.
        Undecided = "undecided",
        /// The coordinator's database was restored or replaced, and may have forgotten a commit. Keep the hold.
        Unknown = "unknown",
    }
}

impl Verdict {
    pub(super) const fn of(decision: Option<Decision>) -> Self {
        match decision {
            None => Self::Undecided,
            Some(Decision::Commit) => Self::Commit,
            Some(Decision::Abort) => Self::Abort,
        }
    }
}

named! {
    /// The coordinator's decision.
    pub enum Decision {
        /// The order gets all of its units.
        Commit = "commit",
        /// It gets none.
        Abort = "abort",
    }
}
