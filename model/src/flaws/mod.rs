//! The classic mistakes. Each changes one rule, on the same hook that users have.

mod replication;
mod reservation;

use inlockstep_protocol::Property;

use crate::Variant;

pub(crate) struct Flaw {
    pub name: &'static str,
    /// The one rule that differs.
    rule: &'static str,
    pub breaks: Property,
    change: fn(Variant) -> Variant,
}

impl Flaw {
    pub fn variant(&self) -> Variant {
        (self.change)(Variant::new(self.name, self.rule))
    }
}

/// The flaws of each protocol.
pub(crate) const ALL: [(&str, &[Flaw]); 2] = [("replication", replication::FLAWS), ("reservation", reservation::FLAWS)];

pub(crate) fn find(name: &str) -> Option<&'static Flaw> {
    ALL.iter().flat_map(|(_, flaws)| *flaws).find(|flaw| flaw.name == name)
}
