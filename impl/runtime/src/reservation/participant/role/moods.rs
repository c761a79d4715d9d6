//! What one instance has lately learnt of an application's tables. No rule depends on it.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use inlockstep_protocol::{OrderId, PoolName, UnitId};
use tokio::time::Instant;

use crate::failure_log::FailureLog;
use crate::health::Health;
use crate::reservation::participant::table_pools::Patience;

/// After a wait for a lock has been in vain, locked rows are passed over for this long.
const IMPATIENT_FOR: Duration = Duration::from_secs(2);
/// What has failed is left alone this many times as long as the failure took, so the other pools get most of the time.
const REST: u32 = 4;
const SHORTEST_REST: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct Moods {
    /// By the table's place.
    tables: HashMap<usize, Mood>,
    /// For each pool, the first free row of its last look.
    pub(super) cursors: HashMap<PoolName, UnitId>,
    /// The pools that are known to need no `choose`.
    pub(super) plain: HashSet<PoolName>,
    /// By the table's name: its stall, and the last order that had to wait for it.
    stalls: HashMap<String, (FailureLog, Option<OrderId>)>,
}

#[derive(Default)]
pub(super) struct Mood {
    impatient_until: Option<Instant>,
    pub(super) rest: Option<Rest>,
    pub(super) rest_of_choose: Option<Rest>,
}

pub(super) struct Rest {
    until: Instant,
    pub(super) cause: String,
}

impl Rest {
    pub(super) fn after(took: Duration, cause: String) -> Option<Self> {
        Some(Self { until: Instant::now() + SHORTEST_REST.max(took * REST), cause })
    }
}

impl Mood {
    pub(super) fn patience(&self) -> Patience {
        if self.impatient_until.is_some() { Patience::Skips } else { Patience::Waits }
    }

    pub(super) fn lose_patience(&mut self) {
        self.impatient_until = Some(Instant::now() + IMPATIENT_FOR);
    }
}

impl Moods {
    /// A mood passes only between batches, so that each retry within one comes further.
    pub(super) fn begin_batch(&mut self) {
        let now = Instant::now();
        for Mood { impatient_until, rest, rest_of_choose } in self.tables.values_mut() {
            impatient_until.take_if(|until| *until <= now);
            rest.take_if(|rest| rest.until <= now);
            rest_of_choose.take_if(|rest| rest.until <= now);
        }
    }

    pub(super) fn of(&mut self, place: usize) -> &mut Mood {
        self.tables.entry(place).or_default()
    }

    pub(super) fn note_stall(&mut self, health: &Health, table: &str, order: Option<&OrderId>, cause: &str) {
        let new = || (FailureLog::new(health, None).on_demand(), None);
        let (failures, waiting) = self.stalls.entry(table.to_owned()).or_insert_with(new);
        failures.note(&task(table), Err::<(), _>(cause));
        *waiting = order.cloned().or(waiting.take());
    }

    /// Other orders may pass all the time while one is stuck, so only that one's progress ends a stall.
    pub(super) fn note_progress(&mut self, order: &OrderId) {
        for (table, (failures, waiting)) in &mut self.stalls {
            if waiting.take_if(|waiting| waiting == order).is_some() {
                failures.note(&task(table), Ok::<_, &str>(()));
            }
        }
    }
}

fn task(table: &str) -> String {
    format!("use the table {table}")
}
