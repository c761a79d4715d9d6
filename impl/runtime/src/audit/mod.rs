//! The audit: do a deployment's stores hold what the protocols, run on their journals, would have left there?
//!
//! It only reads, and the services may be running. Within a store it compares one snapshot with itself. Across stores
//! it reads an effect before its cause, such as a replica before its owner, so work in flight never looks like a loss.

mod audited;
mod captures;
mod cells;
mod digest;
mod entries;
mod findings;
mod holds;
mod journal;
mod marks;
mod mirrors;
mod orders;
mod pins;
mod replicas;
mod stock;
mod tables;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use inlockstep_protocol::Name;
use rayon::prelude::*;
use serde::Serialize;

use audited::Audited;
pub use findings::Finding;
use findings::Findings;

use crate::health::Health;
use crate::node::order_mirror::mirror_of;
use crate::node::wiring::Roles;
use crate::replication::replica::source::Source;
use crate::reservation::participant::table_pools::TablePools;
use crate::{Config, Fatal, store};

/// Each thread has a scratch database with a cache of its own, so this bounds the memory.
const MAX_THREADS: usize = 4;

/// What an audit found.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// How many journalled turns were run again.
    pub steps: u64,
    /// The first findings of each kind.
    pub violations: Vec<Finding>,
    /// How many more there are.
    pub omitted: u64,
}

/// How far an audit has come. Another thread can watch it.
#[derive(Debug, Default)]
pub struct Progress {
    turns: AtomicU64,
    all_turns: AtomicU64,
    checks: AtomicUsize,
    all_checks: AtomicUsize,
}

impl Progress {
    /// The turns run again so far, and about how many there are.
    pub fn turns(&self) -> (u64, u64) {
        (self.turns.load(Ordering::Relaxed), self.all_turns.load(Ordering::Relaxed))
    }

    /// The checks finished so far, and how many there are.
    pub fn checks(&self) -> (usize, usize) {
        (self.checks.load(Ordering::Relaxed), self.all_checks.load(Ordering::Relaxed))
    }
}

/// Audits every store of a deployment. This blocks. An error says that a store could not be reached or queried.
pub fn audit(config: &Config, progress: &Progress) -> Result<Report, Fatal> {
    let names = config.select(&[""; 0])?;
    let stores = names.iter().map(|name| Audited::find(config, name)).collect::<Result<Vec<_>, _>>()?;
    run(&stores, plan(config, &stores, progress), progress)
}

/// Only compares these services' stores with each other.
pub(crate) fn compare(config: &Config, services: &[Name]) -> Result<Report, Fatal> {
    let stores = services.iter().map(|name| Audited::find(config, name)).collect::<Result<Vec<_>, _>>()?;
    run(&stores, comparisons(config, &stores), &Progress::default())
}

fn run(stores: &[Audited], checks: Vec<(&Audited, Check<'_>)>, progress: &Progress) -> Result<Report, Fatal> {
    progress.all_turns.store(stores.iter().map(|store| store.turns).sum(), Ordering::Relaxed);
    progress.all_checks.store(checks.len(), Ordering::Relaxed);

    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Fatal::new)?;
    let run = |(position, (store, check)): (usize, (&Audited, Check))| {
        let mut findings = Findings::default();
        let result = check(&mut findings).map(|()| findings).map_err(|error| error.at(&store.name));
        progress.checks.fetch_add(1, Ordering::Relaxed);
        (position, result)
    };
    // The bridge hands the checks out in their order, so the long ones at the front start first.
    let results: BTreeMap<_, _> = pool.install(|| checks.into_iter().enumerate().par_bridge().map(run).collect());

    let mut report = Report { steps: progress.turns().0, ..Report::default() };
    for findings in results.into_values() {
        findings?.add_to(&mut report);
    }
    report.violations.sort();
    report.violations.dedup();
    Ok(report)
}

type Check<'a> = Box<dyn FnOnce(&mut Findings) -> store::Result<()> + Send + 'a>;

/// Every journal of every store is run again, since a service's roles may have changed since it wrote them.
fn plan<'a>(config: &'a Config, stores: &'a [Audited], progress: &'a Progress) -> Vec<(&'a Audited, Check<'a>)> {
    let mut checks: Vec<(_, Check)> = Vec::new();
    let roles = move |store: &Audited| Roles::new(config, &store.name, &store.database);
    for store in stores {
        checks.push((store, Box::new(move |found| journal::check(store, &roles(store).coordinator, progress, found))));
    }
    checks.extend(comparisons(config, stores));
    if let Some(first) = stores.first() {
        checks.push((first, Box::new(move |found| marks::check(config, stores, found))));
    }
    for store in stores {
        let Roles { owner, replica, participant, .. } = roles(store);
        let skipping = Source::all(&config.services[&store.name]).filter(|source| source.rules.skips_gaps);
        let skipping: Vec<_> = skipping.map(|source| source.collection).collect();
        let replica = move |found: &mut Findings| {
            journal::check(store, &entries::as_journalled(replica, &skipping, &mut store.open()?)?, progress, found)
        };
        checks.push((store, Box::new(move |found| journal::check(store, &participant, progress, found))));
        checks.push((store, Box::new(move |found| journal::check(store, &owner, progress, found))));
        checks.push((store, Box::new(replica)));
        checks.push((store, Box::new(move |found| pins::check(store, found))));
        checks.push((store, Box::new(move |found| replicas::check_erasures(store, found))));
    }
    for store in stores {
        let settings = &config.services[&store.name];
        for capture in &settings.captures {
            checks.push((store, Box::new(move |found| captures::check(store, capture, found))));
        }
        for mirror in settings.mirrors.iter().map(mirror_of) {
            checks.push((store, Box::new(move |found| mirrors::check(store, &mirror, found))));
        }
        if !settings.owns.is_empty() {
            checks.push((store, Box::new(move |found| replicas::check_outbox(store, found))));
        }
        if settings.participant {
            checks.push((store, Box::new(move |found| stock::check(store, found))));
        }
        if let Some(pools) = TablePools::of(config, &store.name, &Health::default()) {
            checks.push((store, Box::new(move |found| stock::check_rows(store, &pools, found))));
        }
    }
    checks
}

/// Each replica against its owner, and the coordinator against its participants.
fn comparisons<'a>(config: &'a Config, stores: &'a [Audited]) -> Vec<(&'a Audited, Check<'a>)> {
    let named = |name: &Name| stores.iter().find(|store| store.name == *name);
    let mut checks: Vec<(_, Check)> = Vec::new();
    for store in stores {
        let settings = &config.services[&store.name];
        for Source { collection, rules, follows } in Source::all(settings) {
            let owner = config.owner_of(&collection).filter(|_| follows.is_none()).and_then(named);
            checks.push((store, Box::new(move |found| replicas::check(store, &collection, rules.first, owner, found))));
        }
        if !settings.coordinates.is_empty() {
            let participants: Vec<_> = stores.iter().filter(|each| config.services[&each.name].participant).collect();
            checks.push((store, Box::new(move |found| orders::check(config, store, &participants, found))));
        }
    }
    checks
}
