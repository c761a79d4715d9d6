//! Prometheus metrics. Labels come from the configuration and the protocol's names, never from users' text.

use std::time::Duration;

use inlockstep_protocol::Name;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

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

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RouteLabels {
    route: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct AnswerLabels {
    route: &'static str,
    status: u16,
}

#[derive(Clone)]
pub(crate) struct Metrics {
    requests: Family<AnswerLabels, Counter>,
    request_seconds: Family<RouteLabels, Histogram>,
    turns: Family<OutcomeLabels, Counter>,
    turn_seconds: Family<RoleLabels, Histogram>,
    failed_turns: Family<RoleLabels, Counter>,
    batches: Family<RoleLabels, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            request_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_25, 4.0, 9))),
            turns: Family::default(),
            turn_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_25, 2.0, 15))),
            failed_turns: Family::default(),
            batches: Family::default(),
        }
    }
}

impl Metrics {
    /// A registry with all that this process has counted.
    pub(crate) fn registry(&self) -> Registry {
        let Self { requests, request_seconds, turns, turn_seconds, failed_turns, batches } = self.clone();
        let mut registry = Registry::with_prefix("lockstep");
        registry.register("build", "The release that runs", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        registry.register("turns", "Turns, by their outcome", turns);
        registry.register("turn_seconds", "Time from an input's arrival to its acknowledgement", turn_seconds);
        registry.register("failed_turns", "Turns whose store failed", failed_turns);
        registry.register("batches", "Batches of turns, each with at most one commit", batches);
        registry.register("http_requests", "Requests answered", requests);
        registry.register("http_request_seconds", "Time to answer a request, with its wait", request_seconds);
        registry
    }

    /// The metrics of the route whose `operationId` this is.
    pub(crate) fn route(&self, route: &'static str) -> RouteMeter {
        RouteMeter { route, requests: self.requests.clone(), seconds: self.request_seconds.clone() }
    }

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

/// The metrics of one route. Its series appear with its first request, since most processes serve only a few routes.
#[derive(Clone)]
pub(crate) struct RouteMeter {
    route: &'static str,
    requests: Family<AnswerLabels, Counter>,
    seconds: Family<RouteLabels, Histogram>,
}

impl RouteMeter {
    pub(crate) fn count(&self, status: u16) {
        self.requests.get_or_create(&AnswerLabels { route: self.route, status }).inc();
    }

    pub(crate) fn record(&self, status: u16, took: Duration) {
        self.count(status);
        self.seconds.get_or_create(&RouteLabels { route: self.route }).observe(took.as_secs_f64());
    }
}
