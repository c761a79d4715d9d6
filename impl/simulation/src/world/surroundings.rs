//! All that a process finds around it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use inlockstep_protocol::{Name, Time};
use inlockstep_runtime::Config;
use inlockstep_runtime::host::Point;
use tokio::time::Instant;

use super::disk::Disk;
use super::external::External;
use crate::broker::Broker;
use crate::chronicle::Chronicle;
use crate::dice::Dice;
use crate::scheduler::Scheduler;

/// The first of January 2030.
const BEGINNING: Time = Time(1_893_456_000_000);

#[derive(Clone, Copy)]
pub(crate) struct HoldUp {
    pub(crate) point: Point,
    pub(crate) lasts: Duration,
    pub(crate) crashes_after: Option<Duration>,
}

pub(crate) struct Surroundings {
    pub(crate) dice: Dice,
    pub(crate) chronicle: Chronicle,
    pub(crate) scheduler: Scheduler,
    pub(crate) broker: Broker,
    pub(crate) disks: BTreeMap<Name, Disk>,
    pub(crate) externals: BTreeMap<Name, External>,
    /// What lies in wait for each service's tasks.
    pub(crate) hold_ups: RefCell<BTreeMap<Name, HoldUp>>,
    /// When the last task that has been held up goes on.
    pub(crate) held_until: Cell<Instant>,
    /// Whether the faults have stopped.
    pub(crate) is_healed: Cell<bool>,
    /// How many in a hundred of a process's pauses take time.
    sluggishness: u8,
}

impl Surroundings {
    pub(super) fn new(config: &Config, folder: &std::path::Path, dice: Dice, chronicle: Chronicle) -> Self {
        let (externals, stored): (Vec<_>, Vec<_>) =
            config.services.keys().partition(|name| config.services[*name].external);
        let external = |name: &Name| (name.clone(), External::new(name, dice.clone(), chronicle.clone()));
        Self {
            scheduler: Scheduler::default(),
            broker: Broker::new(dice.clone(), chronicle.clone()),
            disks: stored
                .into_iter()
                .map(|name| (name.clone(), Disk::new(folder.join(format!("{name}.db")))))
                .collect(),
            externals: externals.into_iter().map(external).collect(),
            hold_ups: RefCell::default(),
            held_until: Cell::new(Instant::now()),
            is_healed: Cell::new(false),
            sluggishness: dice.roll(|rng| [5, 20, 60][rng.usize(..3)]),
            dice,
            chronicle,
        }
    }

    /// The true time.
    pub(crate) fn now(&self) -> Time {
        BEGINNING + self.chronicle.elapsed()
    }

    /// How long some work of a healthy process takes.
    pub(super) fn usual_pause(&self) -> Duration {
        Duration::from_millis(self.dice.roll(|rng| match rng.u8(..100) {
            share if share >= self.sluggishness => 0,
            0 => rng.u64(..60),
            _ => rng.u64(1..4),
        }))
    }
}
