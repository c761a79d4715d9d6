//! What an audit reports. A wrecked store has a finding in every row, so only the first of each kind are kept.

use std::collections::BTreeMap;
use std::fmt::Display;

use inlockstep_protocol::{Name, Violation};
use serde::Serialize;

use super::Report;

/// A store's rows and journal entries are the ones that the protocol makes of the journal's inputs.
pub(super) const MATCHES_JOURNAL: &str = "matches-journal";
/// A store still has what another store shows that it once committed. The model assumes this.
pub(super) const DURABLE: &str = "durable";
/// A mirror has the current records of its replica, and no others.
pub(super) const MATCHES_REPLICA: &str = "matches-replica";
/// A captured collection has the rows of its table, and no other records. A row that an order has is as it was left.
pub(super) const MATCHES_TABLE: &str = "matches-table";
/// A store has no version from before a key's erasure.
pub(super) const STAYS_ERASED: &str = "stays-erased";

const KEPT_OF_A_KIND: usize = 100;

/// One thing that is not as it should be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// One of the protocols' properties, `matches-journal`, `matches-replica`, `matches-table`, `stays-erased` or `durable`.
    pub property: &'static str,
    /// The key, order, pool or unit.
    pub subject: String,
    /// The evidence.
    pub detail: String,
    /// The service in whose store it shows.
    pub service: Name,
}

#[derive(Default)]
pub(super) struct Findings {
    kept: BTreeMap<&'static str, Vec<Finding>>,
    omitted: u64,
}

impl Findings {
    pub(super) fn add(&mut self, service: &Name, property: &'static str, subject: impl Display, detail: impl Display) {
        let kept = self.kept.entry(property).or_default();
        if kept.len() == KEPT_OF_A_KIND {
            self.omitted += 1;
            return;
        }
        kept.push(Finding {
            property,
            subject: subject.to_string(),
            detail: detail.to_string(),
            service: service.clone(),
        });
    }

    /// Takes the verdict of one of the protocols' properties, and says whether it holds.
    pub(super) fn check(&mut self, service: &Name, verdict: Result<(), Violation>) -> bool {
        verdict.map_err(|broken| self.add(service, broken.property.name(), broken.subject, broken.detail)).is_ok()
    }

    pub(super) fn append(&mut self, other: Self) {
        for Finding { property, subject, detail, service } in other.kept.into_values().flatten() {
            self.add(&service, property, subject, detail);
        }
        self.omitted += other.omitted;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub(super) fn add_to(self, report: &mut Report) {
        report.violations.extend(self.kept.into_values().flatten());
        report.omitted += self.omitted;
    }
}
