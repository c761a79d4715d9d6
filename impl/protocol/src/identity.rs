//! Whose database is it? Each message names its sender's database, and each service remembers the one that it has
//! dealt with for every peer. It takes nothing from another until an operator says so.
//!
//! ```
//! use inlockstep_protocol::identity::{Identity, Input, Outcome, Peer};
//! use inlockstep_protocol::turn::Machine;
//!
//! let mut peer = Peer::default();
//! let mut hear = |database: &str| Identity.step(&mut peer, &Input::Direct(database.parse().ok())).outcome;
//! assert_eq!([hear("a"), hear("b"), hear("a")], [Outcome::Pinned, Outcome::Refused, Outcome::Accepted]);
//! ```

use core::cmp::Reverse;
use core::convert::Infallible;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::marks::Marks;
use crate::turn::{Machine, Step};
use crate::wire::V1;
use crate::{DatabaseId, Time};

/// A message, with the members that say between which databases it travels. An external peer may leave out both.
///
/// The message is flattened, so one that holds a [`Json`](crate::Json) can be written this way but not read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Envelope<M> {
    /// The message itself.
    #[serde(flatten)]
    pub message: M,
    /// The sender's database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database: Option<DatabaseId>,
    /// The database that the sender has pinned for the receiver. A receiver on another one learns that it is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expects: Option<DatabaseId>,
    /// The commits of both that the sender knows of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub marks: Option<Marks>,
}

impl<M> Envelope<M> {
    /// A message from `database`, which remembers the receiver as `to`.
    pub fn new(message: M, database: &DatabaseId, to: &Peer) -> Self {
        Self { message, database: Some(database.clone()), expects: to.pinned().cloned(), marks: None }
    }

    /// A message that names no database.
    pub fn unnamed(message: M) -> Self {
        Self { message, database: None, expects: None, marks: None }
    }

    /// The same envelope around what is made of its message.
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Envelope<N> {
        Envelope { message: convert(self.message), database: self.database, expects: self.expects, marks: self.marks }
    }

    /// Whether the sender deals with another database than the receiver's `own`.
    pub fn is_misdirected(&self, own: &DatabaseId) -> bool {
        self.expects.as_ref().is_some_and(|expected| expected != own)
    }
}

/// The rules of identity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity;

/// What a service stores about one peer.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Peer {
    /// Nothing.
    #[default]
    Unmet,
    /// It has dealt with the peer, which has never named its database.
    Unnamed,
    /// It has read this database's events in a stream, which can outlive a database.
    Provisional(DatabaseId),
    /// It deals with this database alone.
    Pinned(DatabaseId),
}

impl Peer {
    /// The database that the service takes messages from, if it has settled on one.
    pub fn pinned(&self) -> Option<&DatabaseId> {
        match self {
            Self::Pinned(database) => Some(database),
            Self::Unmet | Self::Unnamed | Self::Provisional(_) => None,
        }
    }

    /// The database that the service has taken messages from, for good or provisionally.
    pub fn database(&self) -> Option<&DatabaseId> {
        match self {
            Self::Pinned(database) | Self::Provisional(database) => Some(database),
            Self::Unmet | Self::Unnamed => None,
        }
    }
}

/// Word of a peer's database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// A request or a reply, which a running instance has just sent.
    Direct(Option<DatabaseId>),
    /// An event from a stream.
    Streamed(Option<DatabaseId>),
    /// An operator says that this is the peer's database from now on. A copy of the peer's records is void, even one
    /// that came from this database.
    Replace(DatabaseId),
}

named! {
    /// What a service makes of a peer's database.
    pub enum Outcome {
        /// It is the one remembered, or the message names none.
        Accepted = "accepted",
        /// It is the first in a stream, and stands until a running peer is heard.
        Provisional = "provisional",
        /// It is the peer's from now on.
        Pinned = "pinned",
        /// It takes the place of another. A copy of that one's records is void.
        Replaced = "replaced",
        /// It is not the one remembered. Nothing of the message may be used.
        Refused = "refused",
    }
}

impl Outcome {
    /// Whether the message may go on to the protocol's own rules.
    pub fn admits(self) -> bool {
        self != Self::Refused
    }
}

impl Machine for Identity {
    type State = Peer;
    type Input = Input;
    type Outcome = Outcome;
    type Message = Infallible;

    fn step(&self, peer: &mut Peer, input: &Input) -> Step<Outcome, Infallible> {
        use Input::{Direct, Replace, Streamed};
        use Peer::{Pinned, Provisional, Unmet, Unnamed};
        let (next, outcome) = match (&*peer, input) {
            (_, Streamed(None)) | (Unnamed | Pinned(_), Direct(None)) => return Step::unchanged(Outcome::Accepted),
            (Unmet | Provisional(_), Direct(None)) => (Unnamed, Outcome::Accepted),

            (Pinned(known), Direct(Some(named)) | Streamed(Some(named)))
            | (Provisional(known), Streamed(Some(named))) => {
                return Step::unchanged(if known == named { Outcome::Accepted } else { Outcome::Refused });
            }
            (Unmet, Streamed(Some(named))) => (Provisional(named.clone()), Outcome::Provisional),
            (Unmet, Direct(Some(named))) | (Unnamed, Direct(Some(named)) | Streamed(Some(named))) => {
                (Pinned(named.clone()), Outcome::Pinned)
            }
            (Provisional(known), Direct(Some(named))) if known == named => (Pinned(named.clone()), Outcome::Pinned),
            (Provisional(_), Direct(Some(named))) | (_, Replace(named)) => (Pinned(named.clone()), Outcome::Replaced),
        };
        *peer = next;
        Step::changed(outcome)
    }
}

/// What the instances of one service tell each other. Where two databases meet, one of them stops.
///
/// This spares clients an instance whose work no peer will take. Safety rests on the peers' pins, and not on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// The message version.
    pub v: V1,
    /// The instance's database.
    pub database: DatabaseId,
    /// When that database did its first work, or else when the instance started.
    pub since: Time,
    /// When an operator last made it the service's database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub appointed: Option<Time>,
    /// Whether a peer has said that it deals with this database, or only that it deals with another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<bool>,
}

impl Claim {
    /// Whether an instance that is starting gives up, on finding the `other` running.
    pub fn is_preceded_by(&self, other: &Self) -> bool {
        self.database != other.database && other.accepted != Some(false)
    }

    /// Whether a running instance stops for the `other`. The peers' word decides, then the operator's latest choice,
    /// and then which database has been in use for longer. Which instance started first does not count.
    pub fn yields_to(&self, other: &Self) -> bool {
        let rank = |claim: &Self| {
            let standing = claim.accepted.map_or(1, |accepted| if accepted { 0 } else { 2 });
            (standing, Reverse(claim.appointed), claim.since, claim.database.clone())
        };
        self.database != other.database && rank(other) < rank(self)
    }
}
