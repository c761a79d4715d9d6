//! Which timers to hold back while the peer that they would ask is silent.
//!
//! A timer may fire at any time after it is due, so this changes when a request is repeated, and nothing that is decided.
//! Whoever is silent gets a few probes a second. Its first answer releases every timer that waits for it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use inlockstep_protocol::{OrderId, Time};
use tokio::time::Instant;

use crate::last_answers::LastAnswers;

/// A peer that has answered no repeated request for this long is silent.
const SILENT_AFTER: Duration = Duration::from_secs(1);
const PROBE_EVERY: Duration = Duration::from_millis(250);
/// Probes take turns among this many orders, in case the peer ignores just one of them.
const PROBES: usize = 16;

/// An order or a hold whose timer is due.
pub(crate) struct DueTimer {
    pub(crate) order: OrderId,
    pub(crate) due: Time,
    /// The peers that firing it would ask again.
    pub(crate) asks: Vec<String>,
    /// From when firing it decides the order.
    pub(crate) deadline: Option<Time>,
}

/// A peer that has been asked again, and has not answered since.
struct Unanswered {
    since: Instant,
    last_probe: Instant,
    /// Some of the orders that are held back for it.
    probes: VecDeque<OrderId>,
    /// Whether any timer of the current scan has waited for it.
    is_awaited: bool,
}

pub(super) struct Pacing {
    answers: LastAnswers,
    unanswered: BTreeMap<String, Unanswered>,
    /// The orders that are held back, and must still expire before the next scan.
    deadlines: BTreeSet<(Time, OrderId)>,
}

impl Pacing {
    pub(super) fn new(answers: LastAnswers) -> Self {
        Self { answers, unanswered: BTreeMap::new(), deadlines: BTreeSet::new() }
    }

    /// Forgets the peers that have answered, and says whether timers were held back for any of them.
    pub(super) fn take_answers(&mut self) -> bool {
        let answered = self.unanswered.extract_if(.., |name, peer| self.answers.has_answered(name, peer.since));
        answered.filter(|(_, peer)| !peer.probes.is_empty()).count() > 0
    }

    /// Every due timer is about to be shown to [`admit`](Self::admit) again.
    pub(super) fn start_scan(&mut self) {
        self.deadlines.clear();
        self.unanswered.retain(|_, peer| {
            peer.probes.clear();
            std::mem::take(&mut peer.is_awaited)
        });
    }

    /// Gives the order if its timer is to fire now. Otherwise it is not shown again before `next_scan`.
    pub(super) fn admit(&mut self, timer: DueTimer, now: Time, next_scan: Time) -> Option<OrderId> {
        let DueTimer { order, asks, deadline, .. } = timer;
        let mut all_silent = !asks.is_empty();
        for name in &asks {
            let peer = self.unanswered.entry(name.clone()).or_insert_with(|| Unanswered {
                since: Instant::now(),
                last_probe: Instant::now(),
                probes: VecDeque::new(),
                is_awaited: true,
            });
            peer.is_awaited = true;
            all_silent &= peer.is_silent();
        }
        if !all_silent || deadline.is_some_and(|deadline| deadline <= now) {
            return Some(order);
        }
        for (name, peer) in &mut self.unanswered {
            if asks.contains(name) && peer.probes.len() < PROBES && !peer.probes.contains(&order) {
                peer.probes.push_back(order.clone());
            }
        }
        self.deadlines.extend(deadline.filter(|deadline| *deadline <= next_scan).map(|deadline| (deadline, order)));
        None
    }

    /// The orders that were held back, and must now fire: as a probe, or because their deadline has come.
    pub(super) fn released(&mut self, now: Time, limit: usize) -> Vec<OrderId> {
        let mut orders = Vec::new();
        for peer in self.unanswered.values_mut().filter(|peer| peer.last_probe.elapsed() >= PROBE_EVERY) {
            if let Some(probe) = peer.probes.pop_front() {
                peer.last_probe = Instant::now();
                orders.push(probe.clone());
                peer.probes.push_back(probe);
            }
        }
        while orders.len() < limit && self.deadlines.first().is_some_and(|(deadline, _)| *deadline <= now) {
            orders.extend(self.deadlines.pop_first().map(|(_, order)| order));
        }
        orders
    }

    pub(super) fn holds_any_back(&self) -> bool {
        self.unanswered.values().any(|peer| !peer.probes.is_empty())
    }

    /// The peers that some timer waits for in vain.
    pub(super) fn silent(&self) -> impl Iterator<Item = &str> {
        self.unanswered.iter().filter(|(_, peer)| peer.is_silent()).map(|(name, _)| name.as_str())
    }
}

impl Unanswered {
    fn is_silent(&self) -> bool {
        self.since.elapsed() >= SILENT_AFTER
    }
}
