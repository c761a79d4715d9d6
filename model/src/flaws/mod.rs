//! The classic mistakes. Each changes one rule, on the same hook that users have.

mod replication;
mod reservation;

use crate::Variant;

#[derive(Debug)]
pub(crate) struct Flaw {
    pub name: &'static str,
    /// The one rule that differs.
    pub rule: &'static str,
    /// The name of the property.
    pub breaks: &'static str,
    pub change: fn(Variant) -> Variant,
}

impl Flaw {
    pub fn variant(&self) -> Variant {
        (self.change)(Variant::new(self.name, self.rule))
    }
}

pub(crate) fn of(protocol: &str) -> &'static [Flaw] {
    if protocol == "replication" { replication::FLAWS } else { reservation::FLAWS }
}

pub(crate) fn find(protocol: &str, name: &str) -> Option<&'static Flaw> {
    of(protocol).iter().find(|flaw| flaw.name == name)
}
