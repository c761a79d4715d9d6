//! The size of a scenario, and the faults that it allows. The fields are the keys of its file.

use std::fmt;

use inlockstep_protocol::replication::Gap;
use serde::Serialize;

pub(crate) const MAX_INSTANCES: u8 = 8;

/// A scenario's bounds. Its verdict is for these and no larger ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Bounds {
    /// For `protocol = "replication"`.
    Replication(ReplicationBounds),
    /// For `protocol = "reservation"`.
    Reservation(ReservationBounds),
}

/// The bounds of a replication scenario.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ReplicationBounds {
    /// How many records.
    pub keys: u8,
    /// How many writes to each.
    pub versions: u8,
    /// How many instances of the replica.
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
}

/// The bounds of a reservation scenario.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ReservationBounds {
    /// How many orders, each for one unit from every participant.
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
    /// Whether every order names the last unit of each pool.
    pub named: bool,
    /// Whether an operator retires a unit and adds it again.
    pub restocks: bool,
    /// Whether requests arrive that must change nothing, such as another database's.
    pub strays: bool,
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
                words.push(format!("gap {}", bounds.gap));
                words.extend(bounds.max_pending.map(|limit| format!("max_pending {limit}")));
                let switches = vec![
                    (bounds.repair, "repair"),
                    (bounds.broker_loss, "broker loss"),
                    (bounds.deletes, "deletes"),
                    (bounds.poison, "poison"),
                    (bounds.strays, "strays"),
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
                ];
                (
                    vec![count(bounds.orders, "order", "orders"), format!("stock {:?}", bounds.stock)],
                    bounds.instances,
                    switches,
                )
            }
        };
        words.extend((instances > 1).then(|| format!("{instances} instances")));
        words.extend((self.crashes() > 0).then(|| count(self.crashes(), "crash", "crashes")));
        words.extend(switches.into_iter().filter(|(on, _)| *on).map(|(_, word)| word.to_owned()));
        f.pad(&words.join(", "))
    }
}
