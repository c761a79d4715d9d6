//! What is to happen in a run, drawn from its seed before it starts. Any of the steps can be left out.

mod fault;
mod operation;
mod race;

use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use inlockstep_runtime::Config;

pub(crate) use fault::{Ailment, Fault, KINDS, Manner, Moment, Recovery, Restore};
pub(crate) use operation::{AMOUNTS, Operation, OrderAction, RecordAction, StockAction, UNITS, parse};

use crate::layout::Layout;

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) seed: u64,
    pub(crate) layout: Layout,
    pub(crate) start: Start,
    /// When the faults stop.
    pub(crate) lasts: Duration,
    /// By their time.
    pub(crate) steps: Vec<(Duration, Step)>,
}

/// How far the deployment has come before the first step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// It has no databases.
    Bare,
    /// They have their tables.
    Installed,
    /// Its services have all met, as those of a deployment that is restored or gets a stray instance have.
    Running,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Operation(Operation),
    Fault(Fault),
}

impl Plan {
    /// Each seed turns on only some features and faults. Many such runs explore more than as many with everything on.
    pub(crate) fn draw(seed: u64, like: Option<&Config>) -> Self {
        let rng = &mut Rng::with_seed(xxhash_rust::xxh3::xxh3_64(&seed.to_le_bytes()));
        let layout = like.map(|config| Layout::like(config, rng)).unwrap_or_else(|| Layout::draw(rng));
        let (config, span) = (layout.config(Path::new("")), rng.u64(3000..9000));
        let mut operations = operation::draw(&config, span, rng);
        let busy_times: Vec<_> = operations.iter().map(|(at, _)| *at).collect();
        let mut faults = fault::draw(&layout, &config, span, &busy_times, rng);
        race::add_races(&config, &mut operations, &mut faults, rng);
        race::add_withdrawals(&config, &mut operations, &mut faults, rng);
        race::add_repeats(&mut operations, &faults, rng);
        let is_alone =
            |it: &Fault| matches!(it, Fault::Restore(Restore { recovery: Recovery::LateAmongWitnesses, .. }));
        if faults.iter().any(|(_, it)| is_alone(it)) {
            faults.retain(|(_, it)| is_alone(it));
        }
        let has_run = faults.iter().any(|(_, it)| matches!(it, Fault::Restore(_) | Fault::Stray { .. }));
        let start = match rng.u8(..10) {
            _ if has_run => Start::Running,
            0 => Start::Bare,
            _ => Start::Installed,
        };
        let rests = Duration::from_millis(rng.u64(100..3000));
        // These cut their orders' stories short, so most plans go without.
        if seed % 4 == 1 {
            race::add_second_thoughts(&mut operations, rng);
        }
        let operations = operations.into_iter().map(|(at, operation)| (at, Step::Operation(operation)));
        let steps = operations.chain(faults.into_iter().map(|(at, fault)| (at, Step::Fault(fault))));
        let mut steps: Vec<_> = steps.map(|(at, step)| (Duration::from_millis(at), step)).collect();
        steps.sort_by_key(|(at, _)| *at);
        let lasts = steps.last().map(|(at, _)| *at).unwrap_or_default() + rests;
        Self { seed, layout, start, lasts, steps }
    }
}
