//! The audit: do a deployment's stores hold what the protocols, run on their journals, would have left there?
//!
//! It only reads, and the services may be running. Within a store it compares one snapshot with itself. Across stores
//! it reads an effect before its cause, such as a replica before its owner, so work in flight never looks like a loss.

mod cells;
mod entries;
mod findings;
mod journal;
mod orders;
mod replicas;
mod stock;
mod tables;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::coordinator::Coordinator;
use inlockstep_protocol::reservation::participant::Participant;
use inlockstep_protocol::{DatabaseId, Name};
use serde::Serialize;

pub use findings::Finding;
use findings::Findings;
use journal::Journalled;

use crate::config::StoreAddress;
use crate::roles::coordinator::CoordinatorRole;
use crate::roles::owner::OwnerRole;
use crate::roles::participant::ParticipantRole;
use crate::roles::replica::ReplicaRole;
use crate::store::{self, Access, Connection, StoreError};
use crate::{Config, Fatal};

/// Each thread has a scratch database with a cache of its own, so this bounds the memory.
const MAX_THREADS: usize = 4;

/// What an audit found.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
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
    let checks = plan(config, &stores, progress);
    progress.all_turns.store(stores.iter().map(|store| store.turns).sum(), Ordering::Relaxed);
    progress.all_checks.store(checks.len(), Ordering::Relaxed);

    let mut results: Vec<Result<Findings, Fatal>> = checks.iter().map(|_| Ok(Findings::default())).collect();
    let queue = Mutex::new(checks.into_iter().zip(&mut results));
    let work = || {
        let next = || queue.lock().expect("taking a check cannot panic").next();
        for ((store, check), result) in std::iter::from_fn(next) {
            let mut findings = Findings::default();
            *result = check(&mut findings).map(|()| findings).map_err(|error| Fatal::of(&store.name, error));
            progress.checks.fetch_add(1, Ordering::Relaxed);
        }
    };
    std::thread::scope(|scope| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        (0..threads).for_each(|_| drop(scope.spawn(work)));
    });

    let mut report = Report { steps: progress.turns().0, ..Report::default() };
    for findings in results {
        findings?.add_to(&mut report);
    }
    report.violations.sort();
    report.violations.dedup();
    Ok(report)
}

type Check<'a> = Box<dyn FnOnce(&mut Findings) -> store::Result<()> + Send + 'a>;

/// Every journal of every store is run again, since a service's roles may have changed since it wrote them.
fn plan<'a>(config: &'a Config, stores: &'a [Audited], progress: &'a Progress) -> Vec<(&'a Audited, Check<'a>)> {
    let named = |name: &Name| stores.iter().find(|store| store.name == *name);
    let mut checks: Vec<(_, Check)> = Vec::new();
    for store in stores {
        let settings = &config.services[&store.name];
        let coordinator = CoordinatorRole(Coordinator { database: store.database.clone() });
        let participant =
            ParticipantRole(Participant { name: store.name.clone(), hold_timer: config.timing.hold_timer });
        let replica = move |found: &mut Findings| {
            journal::check(store, &entries::replica_role(&mut store.open()?, settings)?, progress, found)
        };
        checks.push((store, Box::new(move |found| journal::check(store, &coordinator, progress, found))));
        checks.push((store, Box::new(move |found| journal::check(store, &participant, progress, found))));
        checks.push((store, Box::new(move |found| journal::check(store, &OwnerRole, progress, found))));
        checks.push((store, Box::new(replica)));
    }
    for store in stores {
        let settings = &config.services[&store.name];
        for collection in settings.replicas() {
            let follow = settings.follows.iter().find(|follow| follow.collection == *collection);
            let first = follow.map_or(Version::FIRST, |follow| Version(follow.first_version));
            let owner = config.owner_of(collection).filter(|_| follow.is_none()).and_then(named);
            checks.push((store, Box::new(move |found| replicas::check(store, collection, first, owner, found))));
        }
        if !settings.owns.is_empty() {
            checks.push((store, Box::new(move |found| replicas::check_outbox(store, found))));
        }
        if settings.participant {
            checks.push((store, Box::new(move |found| stock::check(store, found))));
        }
        if !settings.coordinates.is_empty() {
            let participants: Vec<_> = stores.iter().filter(|each| config.services[&each.name].participant).collect();
            for &participant in &participants {
                checks.push((store, Box::new(move |found| orders::check_holds(participant, store, found))));
            }
            checks.push((store, Box::new(move |found| orders::check_orders(store, &participants, found))));
        }
    }
    checks
}

/// A service's store, which is known to exist and to be that service's.
struct Audited {
    name: Name,
    address: StoreAddress,
    database: DatabaseId,
    /// About how many its journals hold.
    turns: u64,
}

impl Audited {
    fn find(config: &Config, name: &Name) -> Result<Self, Fatal> {
        let address = config.store_address(name)?;
        let found = Connection::open(&address, Access::Read).and_then(|mut connection| {
            let never_ran = || StoreError::Refused("the service has never run on this database".to_owned());
            let database = store::identify(&mut connection, name)?.ok_or_else(never_ran)?;
            let mut turns = 0;
            for journal in
                [OwnerRole::JOURNAL, ReplicaRole::JOURNAL, CoordinatorRole::JOURNAL, ParticipantRole::JOURNAL]
            {
                let last = format!("SELECT seq FROM {} ORDER BY seq DESC LIMIT 1", journal.name);
                turns += connection.one(&last, &[], |row| row.take::<u64>())?.unwrap_or(0);
            }
            Ok((database, turns))
        });
        let (database, turns) = found.map_err(|error| Fatal::of(name, format_args!("{address}: {error}")))?;
        Ok(Self { name: name.clone(), address, database, turns })
    }

    /// Each statement on this connection sees all that was committed before it began.
    fn open(&self) -> store::Result<Connection> {
        Connection::open(&self.address, Access::Read)
    }

    /// Runs queries that all see one state of the store.
    fn snapshot(&self, queries: impl FnOnce(&mut Connection) -> store::Result<()>) -> store::Result<()> {
        let begin = match self.address {
            StoreAddress::Sqlite(_) => "BEGIN",
            StoreAddress::Postgres(_) => "BEGIN ISOLATION LEVEL REPEATABLE READ",
        };
        self.open()?.transaction(begin, queries)
    }
}
