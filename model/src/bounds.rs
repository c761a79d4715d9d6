//! The size of a scenario, and the faults that it allows. The fields are the keys of its file.

use std::fmt;

use inlockstep_protocol::replication::Gap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const MAX_INSTANCES: u8 = 8;
pub(crate) const MAX_REPLICAS: u8 = 3;
pub(crate) const MAX_CAPTURED_KEYS: u8 = 4;

/// A scenario's bounds. Its verdict is for these and no larger ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Bounds {
    /// For `protocol = "replication"`.
    Replication(ReplicationBounds),
    /// For `protocol = "reservation"`.
    Reservation(ReservationBounds),
}

/// The role whose database goes back to an earlier state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Restored {
    /// The owner of the records.
    Owner,
    /// The first replica.
    Replica,
    /// The coordinator of the orders.
    Coordinator,
    /// Any one participant.
    Participant,
    /// The owner and the first replica, or the coordinator and any one participant, each to a moment of its own.
    Both,
}

/// The bounds of a replication scenario.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ReplicationBounds {
    /// How many records.
    pub keys: u8,
    /// How many writes to each.
    pub versions: u8,
    /// How many instances of each replica, or with `capture` of the owner.
    pub instances: u8,
    /// How many crashes, and commits whose result is unknown, in all.
    pub crashes: u8,
    /// What the replica does with an early event.
    pub gap: Gap,
    /// How many events may be delivered and unacknowledged.
    pub max_pending: Option<u32>,
    /// Whether the replica asks the owner for what it lacks.
    pub repair: bool,
    /// Whether the broker loses data once.
    pub broker_loss: bool,
    /// Whether the second write, and every third after it, is a delete.
    pub deletes: bool,
    /// Whether one event reaches the replica unreadable.
    pub poison: bool,
    /// Whether writes state conditions, among others that must change nothing.
    pub strays: bool,
    /// Whether each step must also be `truthful` and `frugal`.
    pub contracts: bool,
    /// How many services keep a replica.
    pub replicas: u8,
    /// How many instances of the owner.
    pub owner_instances: u8,
    /// Whether a round of repair is run in small pages from every state.
    pub pages: bool,
    /// Whose database goes back to an earlier state, once.
    pub restore: Option<Restored>,
    /// Whether `lockstep recover` runs before the restored service starts, and not only once an owner is fenced.
    pub recover: bool,
    /// Whether the owner has an instance on an empty database of its own.
    pub second_database: bool,
    /// Whether the stream may start with the events of a database that was wiped.
    pub old_stream: bool,
    /// Whether `lockstep recover --replace` runs after the owner's restore.
    pub replace: bool,
    /// Whether the stream is another program's, which may contradict a version or send one before the first.
    pub follows: bool,
    /// Whether the replica applies a higher version at once.
    pub skip_gaps: bool,
    /// Whether the writes come from an application's transactions, beside a sweep. There is then no replica.
    pub capture: bool,
    /// Whether captured rows also change without their trigger, at any moment and with no hint.
    pub bypass: bool,
    /// Whether services prune what they may, at any moment, and a client may erase each record once.
    pub retention: bool,
}

impl ReplicationBounds {
    /// Whether a key can have more than one history.
    pub(crate) fn has_forks(&self) -> bool {
        self.restore.is_some() || self.second_database || self.old_stream
    }

    /// Whether `lockstep recover` runs after the restore, for which every service is stopped.
    pub(crate) fn is_mended(&self) -> bool {
        self.recover || self.replace
    }
}

/// The bounds of a reservation scenario.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ReservationBounds {
    /// How many orders, each for `quantity` units from every participant.
    pub orders: u8,
    /// The free units at each participant.
    pub stock: Vec<u8>,
    /// How many instances of the coordinator.
    pub instances: u8,
    /// How many crashes, and commits whose result is unknown, in all.
    pub crashes: u8,
    /// Whether an order's deadline can pass.
    pub deadlines: bool,
    /// Whether a hold's timer can fire.
    pub hold_timer: bool,
    /// Whether orders wait for a confirm or a cancel.
    pub manual: bool,
    /// Whether units are returned.
    pub returns: bool,
    /// Whether every order names the last units of each pool.
    pub named: bool,
    /// Whether an operator retires a unit and adds it again.
    pub restocks: bool,
    /// Whether requests arrive that must change nothing, such as another database's.
    pub strays: bool,
    /// Whether each step must also be `truthful` and `frugal`.
    pub contracts: bool,
    /// How many units each order wants from each participant.
    pub quantity: u8,
    /// How many pools each participant has. They have the same unit ids, and an order has a line for each.
    pub pools: u8,
    /// How many instances of each participant.
    pub participant_instances: u8,
    /// Whether the first participant may say yes with the wrong units.
    pub bad_answers: bool,
    /// Whether the first participant may refuse with a reason, or fail to answer in a way that the order notes.
    pub refusals: bool,
    /// Whether the pools are counted, so that `stock` and `quantity` are amounts.
    pub counted: bool,
    /// Whether clients ask for more time.
    pub extends: bool,
    /// Whether clients return committed orders at the coordinator.
    pub order_returns: bool,
    /// How many changes the first order's client makes. The first adds a line at each participant and takes one unit from
    /// the first line, and the second takes one from the last line that was placed.
    pub changes: u8,
    /// Whether the last participant may answer `pending`, and the order be woken.
    pub pending: bool,
    /// Whether the last participant's yeses lapse before the order's deadline.
    pub valid_until: bool,
    /// Whose database goes back to an earlier state, once.
    pub restore: Option<Restored>,
    /// Whether `lockstep recover` runs before the restored service starts, and not only once it is fenced.
    pub recover: bool,
    /// Whether the last participant is external, so that recovery cannot read its store.
    pub external: bool,
    /// Whether the coordinator and the first participant each have an instance on an empty database of its own.
    pub second_database: bool,
    /// Whether services prune what they may, at any moment.
    pub retention: bool,
    /// How many crashes also lose a tail of unsynced commits.
    pub power_cuts: u8,
    /// How often an application sells, frees, adds or deletes a row of the table that has the first participant's pools.
    pub application: u8,
    /// Whether a turn may start from any earlier row, and a vote or an acknowledgement be passed on and never stored.
    pub shortcuts: bool,
}

impl ReservationBounds {
    /// Whether deadlines move.
    pub(crate) fn is_timed(&self) -> bool {
        self.extends || self.valid_until
    }

    /// Whether orders have values, and clients erase them.
    pub(crate) fn erases(&self) -> bool {
        self.retention && self.strays
    }
}

impl Bounds {
    pub(crate) fn crashes(&self) -> u8 {
        match self {
            Self::Replication(bounds) => bounds.crashes,
            Self::Reservation(bounds) => bounds.crashes,
        }
    }
}

/// The bounds in words, without those that are at their defaults and say little.
impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |number: u8, one: &str, many: &str| format!("{number} {}", if number == 1 { one } else { many });
        let (mut words, instances, switches) = match self {
            Self::Replication(bounds) => {
                let mut words = vec![count(bounds.keys, "key", "keys"), count(bounds.versions, "version", "versions")];
                words.extend((!bounds.capture && !bounds.skip_gaps).then(|| format!("gap {}", bounds.gap)));
                words.extend(bounds.max_pending.map(|limit| format!("max_pending {limit}")));
                words.extend((bounds.replicas > 1).then(|| format!("{} replicas", bounds.replicas)));
                let owners = bounds.owner_instances;
                words.extend((owners > 1).then(|| format!("{owners} instances of the owner")));
                let switches = vec![
                    (bounds.repair, "repair"),
                    (bounds.broker_loss, "broker loss"),
                    (bounds.deletes, "deletes"),
                    (bounds.poison, "poison"),
                    (bounds.strays, "strays"),
                    (bounds.contracts, "contracts"),
                    (bounds.pages, "pages"),
                    (bounds.restore == Some(Restored::Owner), "owner restored"),
                    (bounds.restore == Some(Restored::Replica), "replica restored"),
                    (bounds.restore == Some(Restored::Both), "owner and replica restored"),
                    (bounds.recover, "recovery"),
                    (bounds.second_database, "second database"),
                    (bounds.old_stream, "old stream"),
                    (bounds.replace, "replacement"),
                    (bounds.follows, "followed"),
                    (bounds.skip_gaps, "gaps skipped"),
                    (bounds.capture, "capture"),
                    (bounds.bypass, "bypass"),
                    (bounds.retention, "retention"),
                ];
                (words, bounds.instances, switches)
            }
            Self::Reservation(bounds) => {
                let switches = vec![
                    (!bounds.deadlines, "no deadlines"),
                    (!bounds.hold_timer, "no hold timer"),
                    (bounds.manual, "manual"),
                    (bounds.returns, "returns"),
                    (bounds.named, "named units"),
                    (bounds.restocks, "restocks"),
                    (bounds.strays, "strays"),
                    (bounds.contracts, "contracts"),
                    (bounds.bad_answers, "bad answers"),
                    (bounds.refusals, "refusals"),
                    (bounds.counted, "counted"),
                    (bounds.extends, "extends"),
                    (bounds.order_returns, "order returns"),
                    (bounds.pending, "pending"),
                    (bounds.valid_until, "yeses lapse"),
                    (bounds.restore == Some(Restored::Coordinator), "coordinator restored"),
                    (bounds.restore == Some(Restored::Participant), "participant restored"),
                    (bounds.restore == Some(Restored::Both), "coordinator and participant restored"),
                    (bounds.recover, "recovery"),
                    (bounds.external, "external participant"),
                    (bounds.second_database, "second database"),
                    (bounds.retention, "retention"),
                    (bounds.shortcuts, "shortcuts"),
                ];
                let mut words = vec![count(bounds.orders, "order", "orders"), format!("stock {:?}", bounds.stock)];
                words.extend((bounds.quantity > 1).then(|| format!("quantity {}", bounds.quantity)));
                words.extend((bounds.pools > 1).then(|| format!("{} pools", bounds.pools)));
                words.extend((bounds.changes > 0).then(|| count(bounds.changes, "change", "changes")));
                words.extend((bounds.power_cuts > 0).then(|| count(bounds.power_cuts, "power cut", "power cuts")));
                let acts = bounds.application;
                words.extend((acts > 0).then(|| count(acts, "act of an application", "acts of an application")));
                let participants = bounds.participant_instances;
                words.extend((participants > 1).then(|| format!("{participants} instances of each participant")));
                (words, bounds.instances, switches)
            }
        };
        words.extend((instances > 1).then(|| format!("{instances} instances")));
        words.extend((self.crashes() > 0).then(|| count(self.crashes(), "crash", "crashes")));
        words.extend(switches.into_iter().filter(|(on, _)| *on).map(|(_, word)| word.to_owned()));
        f.pad(&words.join(", "))
    }
}
