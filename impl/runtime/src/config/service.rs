//! `[services.NAME]`.

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::Gap;
use serde::Deserialize;

use super::{Secret, settings};

/// One service: a database, and the roles that it plays.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Service {
    /// Its database: `sqlite://PATH` or `postgres://…`. Only an external service has none.
    pub store: Option<Secret>,
    /// The collections whose versions it assigns.
    pub owns: Vec<Name>,
    /// The collections of other services that it keeps replicas of.
    pub replicates: Vec<Name>,
    /// The streams of other programs that it keeps replicas of.
    pub follows: Vec<Follow>,
    /// What its replicas do with an event that arrives before its predecessor.
    pub gap: Gap,
    /// How many events of a collection may be delivered to it and not yet acknowledged.
    #[serde(deserialize_with = "settings::between::<_, _, 1, 1_000_000>")]
    pub max_pending: u32,
    /// The participants of the orders that it coordinates, in reserving order.
    pub coordinates: Vec<Name>,
    /// Whether it holds stock for orders.
    pub participant: bool,
    /// Whether it is a participant that another program implements.
    pub external: bool,
    /// The names that it had before it was renamed, which its database and older orders may still carry.
    pub formerly: Vec<Name>,
}

impl Default for Service {
    fn default() -> Self {
        Self {
            store: None,
            owns: Vec::new(),
            replicates: Vec::new(),
            follows: Vec::new(),
            gap: Gap::Park,
            max_pending: 1000,
            coordinates: Vec::new(),
            participant: false,
            external: false,
            formerly: Vec::new(),
        }
    }
}

impl Service {
    /// Every collection that it keeps a replica of, whether replicated or followed.
    pub fn replicas(&self) -> impl Iterator<Item = &Name> {
        self.replicates.iter().chain(self.follows.iter().map(|follow| &follow.collection))
    }
}

/// A replica of the JSON events that another program publishes to a stream of its own.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Follow {
    /// The replica's name here.
    pub collection: Name,
    /// The other program's JetStream stream.
    pub stream: String,
    /// The subjects of that stream that carry the events.
    pub subjects: Vec<String>,
    /// The event's field that holds its key.
    pub key: String,
    /// The event's field that holds its version.
    pub version: String,
    /// The version of a key's first event.
    #[serde(default = "one")]
    pub first_version: u64,
}

fn one() -> u64 {
    1
}
