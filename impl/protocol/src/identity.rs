//! Whose database is it? Each of reservation's messages names its sender's database, and each service remembers the one
//! that it has dealt with for every peer. It takes nothing from another until an operator says so.
//!
//! ```
//! use inlockstep_protocol::identity::{Identity, Input, Outcome, Peer};
//! use inlockstep_protocol::turn::Machine;
//!
//! let mut peer = Peer::default();
//! let mut hear = |database: &str| Identity.step(&mut peer, &Input::Direct(database.parse().ok())).outcome;
//! assert_eq!([hear("a"), hear("b"), hear("a")], [Outcome::Pinned, Outcome::Refused, Outcome::Accepted]);
//! ```

use core::convert::Infallible;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::DatabaseId;
use crate::turn::{Machine, Step};

/// A message, with the members that say between which databases it travels. Release 0.1 sends neither, and ignores both.
///
/// The message is flattened, so one that holds a [`Json`](crate::Json) can be written this way but not read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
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
}

impl<M> Envelope<M> {
    /// A message from `database`, which remembers the receiver as `to`.
    pub fn new(message: M, database: &DatabaseId, to: &Peer) -> Self {
        Self { message, database: Some(database.clone()), expects: to.pinned().cloned() }
    }

    /// A message as release 0.1 sends it.
    pub fn unnamed(message: M) -> Self {
        Self { message, database: None, expects: None }
    }

    /// The same envelope around what is made of its message.
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Envelope<N> {
        Envelope { message: convert(self.message), database: self.database, expects: self.expects }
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
#[non_exhaustive]
pub enum Peer {
    /// Nothing.
    #[default]
    Unmet,
    /// It deals with this database alone.
    Pinned(DatabaseId),
}

impl Peer {
    /// The database that the service takes messages from, if it has settled on one.
    pub fn pinned(&self) -> Option<&DatabaseId> {
        match self {
            Self::Pinned(database) => Some(database),
            Self::Unmet => None,
        }
    }
}

/// Word of a peer's database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Input {
    /// A request or a reply, which a running instance has just sent.
    Direct(Option<DatabaseId>),
    /// An operator says that this is the peer's database from now on.
    Replace(DatabaseId),
}

named! {
    /// What a service makes of a peer's database.
    #[non_exhaustive]
    pub enum Outcome {
        /// It is the one remembered, or the message names none.
        Accepted = "accepted",
        /// It is the peer's from now on.
        Pinned = "pinned",
        /// It takes the place of another.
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
        use Input::{Direct, Replace};
        let (named, outcome) = match (&*peer, input) {
            (_, Direct(None)) => return Step::unchanged(Outcome::Accepted),
            (Peer::Pinned(known), Direct(Some(named)) | Replace(named)) if known == named => {
                return Step::unchanged(Outcome::Accepted);
            }
            (Peer::Pinned(_), Direct(Some(_))) => return Step::unchanged(Outcome::Refused),
            (Peer::Pinned(_), Replace(named)) => (named, Outcome::Replaced),
            (Peer::Unmet, Direct(Some(named)) | Replace(named)) => (named, Outcome::Pinned),
        };
        *peer = Peer::Pinned(named.clone());
        Step::changed(outcome)
    }
}
