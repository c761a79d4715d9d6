//! What is waiting in each store. It is read at every scrape, so all instances of a service report the same.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};

use super::Node;
use super::status::{self, Mirrored, Status};
use crate::clock;
use crate::store::Backlog;

/// A name, and its help text.
type Metric = (&'static str, &'static str);
type Labels = Vec<(&'static str, String)>;

const STORE_UP: Metric = ("store_up", "Whether the service's store can be used");
const GONE_BACK: Metric = ("gone_back", "Whether the service is fenced, since its database has lost commits");
const UNSETTLED: Metric = ("unsettled", "What a recovery has left to the operator, other than orders and holds");
const STALLS: Metric = ("stalls", "Tasks of this instance that cannot go on");
const WARNINGS: Metric = ("warnings", "Warnings in this instance's status");
const OUTBOX: Metric = ("outbox_events", "Events that NATS has not acknowledged");
const OUTBOX_AGE: Metric = ("oldest_outbox_event_seconds", "Age of the oldest event that NATS has not acknowledged");
const ERASURES: Metric = ("erasures_incomplete", "Erasures whose values a replica or the stream may still have");
const ERASURE_AGE: Metric = ("oldest_erasure_seconds", "Age of the oldest erasure that is not complete");
const CAPTURE_BACKLOG: Metric = ("capture_backlog", "Committed changes that are no versions yet");
const CAPTURE_AGE: Metric = ("oldest_captured_change_seconds", "Age of the oldest change that is no version yet");
const SNAPSHOT: Metric = ("capture_snapshot_running", "Whether the records may still lack rows of their table");
const CAPTURE_SWEEPS: Metric = ("capture_sweeps", "Comparisons of the table with its records that have ended");
const CAPTURE_MENDED: Metric = ("capture_mended", "Records that sweeps have found to differ from their rows");
const MIRROR_SWEEPS: Metric = ("mirror_sweeps", "Comparisons of the mirror with its replica that have ended");
const MIRROR_MENDED: Metric = ("mirror_mended", "Rows that sweeps have found to differ from their records");
const MIRROR_FILLING: Metric = ("mirror_filling", "Whether the mirror may still lack records of its replica");
const MIRROR_BEHIND: Metric = ("mirror_behind", "Applied events that the mirror has yet to follow");
const MIRROR_REFUSED: Metric = ("mirror_refused", "Keys whose last version the mirror's table has refused");
const LAG: Metric = ("replica_lag", "Events in the stream that the replica has not acknowledged");
const PARKED: Metric = ("replica_parked", "Events that wait for an earlier version");
const DIVERGED: Metric = ("replica_diverged", "Keys that are ahead of their owner, or differ from it");
const DEAD_LETTERS: Metric = ("dead_letters", "Events that can never be applied");
const ORDERS: Metric = ("orders_unfinished", "Orders that are neither committed nor aborted, or are being returned");
const ORDER_AGE: Metric = ("oldest_order_seconds", "Age of the oldest order in this state");
const DISPUTED: Metric = ("orders_disputed", "Orders that only an operator can end");
const MISMATCHES: Metric = ("database_mismatches", "Refusals of the last minute, of a peer's database or by a peer");
const HOLDS: Metric = ("holds", "Holds that wait for a decision");
const DISTURBED: Metric = ("rows_disturbed", "Rows that an order has, and that the application has changed");
const HOLD_AGE: Metric = ("oldest_hold_seconds", "Age of the oldest hold that waits for a decision");

impl Node {
    /// What this process has counted and what its stores hold, in Prometheus's text format.
    pub async fn scrape(&self) -> String {
        let services = status::of(self, 0).await;
        let mut gauges = Gauges { families: BTreeMap::new() };
        services.iter().for_each(|status| gauges.add_service(status));

        let mut registry = self.metrics().registry();
        let connected = ConstGauge::new(i64::from(self.is_connected()));
        registry.register("nats_connected", "Whether NATS is connected", connected);
        for ((name, help), family) in gauges.families {
            registry.register(name, help, family);
        }
        let mut text = String::new();
        prometheus_client::encoding::prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}

struct Gauges {
    families: BTreeMap<Metric, Family<Labels, Gauge<u64, AtomicU64>>>,
}

impl Gauges {
    /// What cannot be read is left out, since a zero would say that all is well.
    fn add_service(&mut self, status: &Status) {
        let Status { service, gone_back, stored, streams, stalls, warnings, mismatches, .. } = status;
        let own = vec![("service", service.to_string())];
        let with = |label, value: &str| [own.clone(), vec![(label, value.to_owned())]].concat();
        self.set(STORE_UP, &own, (stored.is_ok() || gone_back.is_some()).into());
        self.set(GONE_BACK, &own, gone_back.is_some().into());
        self.set(STALLS, &own, stalls.len() as u64);
        self.set(WARNINGS, &own, warnings.len() as u64);
        self.set(MISMATCHES, &own, mismatches.len() as u64);
        for stream in streams {
            let labels = with("collection", stream.collection.as_str());
            stream.lag.inspect(|lag| self.set(LAG, &labels, *lag));
            self.set(DIVERGED, &labels, stream.diverged.count);
        }
        let Ok(stored) = stored else { return };
        self.set(UNSETTLED, &own, stored.unsettled.0);
        for ((collection, unsent), (erasures, _)) in stored.unsent.iter().zip(&stored.erasures) {
            let labels = with("collection", collection.as_str());
            self.waiting([OUTBOX, OUTBOX_AGE], &labels, unsent);
            self.waiting([ERASURES, ERASURE_AGE], &labels, erasures);
        }
        for captured in &stored.captures {
            let labels = with("collection", captured.collection.as_str());
            self.waiting([CAPTURE_BACKLOG, CAPTURE_AGE], &labels, &captured.pending.queued);
            self.set(SNAPSHOT, &labels, captured.is_snapshot_running().into());
            self.set(DEAD_LETTERS, &labels, captured.pending.dead_letters);
            self.set(CAPTURE_SWEEPS, &labels, captured.pending.sweeps);
            self.set(CAPTURE_MENDED, &labels, captured.pending.mended);
        }
        for Mirrored { collection, table, lag } in &stored.mirrors {
            let labels = [with("collection", collection.as_str()), vec![("table", table.clone())]].concat();
            self.set(MIRROR_FILLING, &labels, (!lag.is_filled).into());
            self.set(MIRROR_BEHIND, &labels, lag.behind);
            self.set(MIRROR_REFUSED, &labels, lag.refused);
            self.set(MIRROR_SWEEPS, &labels, lag.sweeps);
            self.set(MIRROR_MENDED, &labels, lag.mended);
        }
        for (replica, stream) in stored.replicas.iter().zip(streams) {
            let labels = with("collection", stream.collection.as_str());
            self.set(PARKED, &labels, replica.parked);
            self.set(DEAD_LETTERS, &labels, replica.dead_letters);
        }
        for (state, orders) in &stored.orders {
            self.waiting([ORDERS, ORDER_AGE], &with("state", state), orders);
        }
        if let Some(disputed) = stored.disputed {
            self.set(DISPUTED, &with("cause", "doubtful"), disputed.doubtful);
            self.set(DISPUTED, &with("cause", "contradicted"), disputed.contradicted);
        }
        for disturbed in &stored.disturbed {
            self.set(DISTURBED, &with("table", &disturbed.table), disturbed.count);
        }
        if let Some(holds) = &stored.holds {
            self.waiting([HOLDS, HOLD_AGE], &own, holds);
        }
    }

    fn waiting(&mut self, [count, age]: [Metric; 2], labels: &Labels, waiting: &Backlog) {
        self.set(count, labels, waiting.count);
        self.set(age, labels, waiting.since.map_or(0, |since| clock::age(since).as_secs()));
    }

    fn set(&mut self, metric: Metric, labels: &Labels, value: u64) {
        self.families.entry(metric).or_default().get_or_create(labels).set(value);
    }
}
