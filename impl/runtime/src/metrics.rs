//! Prometheus metrics. Labels come from the configuration and the protocol's names, never from users' text.

use std::time::Duration;

use inlockstep_protocol::Name;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RoleLabels {
    service: String,
    role: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct OutcomeLabels {
    service: String,
    role: &'static str,
    outcome: &'static str,
}

#[derive(Clone)]
pub(crate) struct Metrics {
    turns: Family<OutcomeLabels, Counter>,
    turn_seconds: Family<RoleLabels, Histogram>,
    failed_turns: Family<RoleLabels, Counter>,
    batches: Family<RoleLabels, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            turns: Family::default(),
            turn_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_25, 2.0, 15))),
            failed_turns: Family::default(),
            batches: Family::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn role(
        &self,
        service: &Name,
        role: &'static str,
        outcomes: impl Iterator<Item = &'static str>,
    ) -> RoleMeter {
        let labels = RoleLabels { service: service.to_string(), role };
        let counter =
            |outcome| self.turns.get_or_create_owned(&OutcomeLabels { service: service.to_string(), role, outcome });
        RoleMeter {
            outcomes: outcomes.map(|outcome| (outcome, counter(outcome))).collect(),
            seconds: self.turn_seconds.get_or_create_owned(&labels),
            failed: self.failed_turns.get_or_create_owned(&labels),
            batches: self.batches.get_or_create_owned(&labels),
        }
    }
}

/// The metrics of one driver.
pub(crate) struct RoleMeter {
    outcomes: Vec<(&'static str, Counter)>,
    seconds: Histogram,
    failed: Counter,
    batches: Counter,
}

impl RoleMeter {
    /// `took` runs from the input's arrival to its acknowledgement.
    pub(crate) fn turn(&self, outcome: &str, took: Duration) {
        self.outcomes.iter().find(|(name, _)| *name == outcome).map(|(_, counter)| counter.inc());
        self.seconds.observe(took.as_secs_f64());
    }

    pub(crate) fn batch(&self, failed_turns: usize) {
        self.batches.inc();
        self.failed.inc_by(failed_turns as u64);
    }
}
