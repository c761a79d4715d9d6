use alloc::string::{String, ToString};
use core::fmt::{self, Display};

named! {
    /// A promise of one of the protocols. Each is defined once, in that protocol's `properties` module.
    pub enum Property {
        /// See [`never_leads`](crate::replication::properties::never_leads).
        NeverLeads = "never-leads",
        /// See [`in_order_once`](crate::replication::properties::in_order_once).
        InOrderOnce = "in-order-once",
        /// See [`faithful`](crate::replication::properties::faithful).
        Faithful = "faithful",
        /// See [`only_missed`](crate::replication::properties::only_missed).
        OnlyMissed = "only-missed",
        /// Liveness: [`converged`](crate::replication::properties::converged) can always still come true.
        Converges = "converges",
        /// See [`atomic`](crate::reservation::properties::atomic).
        Atomic = "atomic",
        /// See [`exclusive_unit`](crate::reservation::properties::exclusive_unit) and
        /// [`exclusive_order`](crate::reservation::properties::exclusive_order).
        Exclusive = "exclusive",
        /// See [`conserved`](crate::reservation::properties::conserved).
        Conserved = "conserved",
        /// See [`decided_once`](crate::reservation::properties::decided_once).
        DecidedOnce = "decided-once",
        /// See [`sells_out`](crate::reservation::properties::sells_out).
        SellsOut = "sells-out",
        /// Liveness: [`settled`](crate::reservation::properties::settled) can always still come true.
        Settles = "settles",
    }
}

impl Property {
    /// The promise in words.
    pub const fn meaning(self) -> &'static str {
        match self {
            Self::NeverLeads => "a replica's version is at most the owner's",
            Self::InOrderOnce => "the versions applied to a key are 1, 2, 3 and so on, with none skipped or repeated",
            Self::Faithful => "a replica at a version holds what the owner wrote at that version",
            Self::OnlyMissed => {
                "a broker that has lost nothing never delivers an entry to a service that acknowledged it"
            }
            Self::Converges => "every replica reaches the owner's version, and no event stays pending",
            Self::Atomic => "an order gets all of its units or none, and what the client is told is what happened",
            Self::Exclusive => "a unit belongs to at most one order, and an order has no more units than it asked for",
            Self::Conserved => "in each pool, free + held + assigned = stocked - retired",
            Self::DecidedOnce => "a stored decision never changes, and commit needs a yes from every participant",
            Self::SellsOut => {
                "like orders commit until the orders or a pool run out, unless they expire or are cancelled"
            }
            Self::Settles => "every order ends committed or aborted, and no unit stays held",
        }
    }

    pub(crate) fn broken(self, subject: impl Display, detail: impl Display) -> Result<(), Violation> {
        Err(Violation { property: self, subject: subject.to_string(), detail: detail.to_string() })
    }
}

/// A broken property, with its evidence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Violation {
    /// The property.
    pub property: Property,
    /// The key, order, pool or unit that it is broken for.
    pub subject: String,
    /// The facts that break it, as a sentence without a full stop.
    pub detail: String,
}

impl Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.property, self.detail)
    }
}

impl core::error::Error for Violation {}
