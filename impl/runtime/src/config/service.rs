//! `[services.NAME]`.

use std::path::PathBuf;
use std::time::Duration;

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::Gap;
use serde::{Deserialize, Deserializer};

use super::{Capture, Follow, Identifier, Mirror, Secret, TablePool, settings};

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
    /// Where that program takes requests by POST, in place of NATS. This makes the service external.
    pub url: Option<String>,
    /// The bearer token to send to `url`.
    pub token: Option<Secret>,
    /// The certificates to trust for `url`, in place of the system's.
    pub ca: Option<PathBuf>,
    /// How long one request to `url` may take, if not 10 s.
    #[serde(deserialize_with = "some_duration")]
    pub timeout: Option<Duration>,
    /// How many requests each instance of the coordinator has under way at `url`, if not 64.
    #[serde(deserialize_with = "some_concurrency")]
    pub max_concurrent: Option<usize>,
    /// Whether an external participant understands `return`.
    pub returns: bool,
    /// Whether an external participant understands a line with an `amount`.
    pub amounts: bool,
    /// Whether an external participant understands `change`.
    pub changes: bool,
    /// The names that it had before it was renamed, which its database and older orders may still carry.
    pub formerly: Vec<Name>,
    /// For how long it keeps finished orders, ended holds and replaced versions, if not for ever.
    #[serde(deserialize_with = "settings::retention")]
    pub retain: Option<Duration>,
    /// Where its tables and functions are in a PostgreSQL database.
    pub(crate) schema: Option<Identifier>,
    pub(crate) captures: Vec<Capture>,
    pub(crate) mirrors: Vec<Mirror>,
    pub(crate) pools: Vec<TablePool>,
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
            url: None,
            token: None,
            ca: None,
            timeout: None,
            max_concurrent: None,
            returns: false,
            amounts: false,
            changes: false,
            formerly: Vec::new(),
            retain: None,
            schema: None,
            captures: Vec::new(),
            mirrors: Vec::new(),
            pools: Vec::new(),
        }
    }
}

fn some_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    settings::duration(deserializer).map(Some)
}

fn some_concurrency<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    settings::between::<_, _, 1, 10_000>(deserializer).map(Some)
}

impl Service {
    /// Whether its store has anything but copies.
    pub(crate) fn decides(&self) -> bool {
        !self.owns.is_empty() || !self.coordinates.is_empty() || self.participant
    }

    pub(super) fn is_built_in_participant(&self) -> bool {
        self.participant && !self.external
    }

    /// Every collection that it keeps a replica of, whether replicated or followed.
    pub fn replicas(&self) -> impl Iterator<Item = &Name> {
        self.replicates.iter().chain(self.follows.iter().map(|follow| &follow.collection))
    }

    /// Whether any of its pools are in an application's tables.
    pub fn has_table_pools(&self) -> bool {
        !self.pools.is_empty()
    }

    pub(crate) fn capture_of(&self, collection: &Name) -> Option<&Capture> {
        self.captures.iter().find(|capture| capture.collection == *collection)
    }

    /// Whether an application's transactions can write to its collections.
    pub(crate) fn has_capture_queue(&self) -> bool {
        !self.captures.is_empty() || (self.schema.is_some() && !self.owns.is_empty())
    }

    /// Whether an application's transactions can place its orders.
    pub(crate) fn takes_order_calls(&self) -> bool {
        self.schema.is_some() && !self.coordinates.is_empty()
    }

    /// The first of its keys that needs PostgreSQL.
    pub(super) fn postgres_key(&self) -> Option<&'static str> {
        let keys = [
            ("schema", self.schema.is_some()),
            ("captures", !self.captures.is_empty()),
            ("pools", !self.pools.is_empty()),
            ("mirrors", self.mirrors.iter().any(|mirror| mirror.table.schema.is_some())),
        ];
        keys.into_iter().find_map(|(key, is_set)| is_set.then_some(key))
    }
}
