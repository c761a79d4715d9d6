//! The fault suite: clients work on real processes while a seeded schedule of faults strikes, and then what they were
//! told is judged against the properties.
//!
//! `LOCKSTEP_SEED` repeats a run's faults and its clients' choices. The timing is the machine's.

mod application;
mod clock;
mod disk;
mod history;
mod judge;
mod orders;
mod power;
mod publisher;
mod records;
mod restores;
mod schedule;
mod stray;
mod system;
mod traffic;

use std::collections::BTreeMap;
use std::env;
use std::time::Instant;

use fastrand::Rng;
use futures_util::future::OptionFuture;
use inlockstep_protocol::reservation::Phase;
use itertools::Itertools;

use self::application::Application;
pub use self::clock::Clock;
use self::history::{Fate, History};
pub use self::judge::judge;
use self::publisher::Publisher;
use self::schedule::{SERVICES, schedule};
use self::system::System;
pub use self::traffic::{Endpoints, Mix, Traffic};
use crate::harness::{Deployment, Instance, Store, lockstep, run};

/// Shorter than many of the faults, and different for each service.
const RETENTION: &str =
    "services = { tickets.retain = '1s', orders.retain = '3s', store.retain = '1s', delivery.retain = '5s' }";

/// For a deployment whose instances each run every service.
pub fn endpoints(instances: &[Instance]) -> Endpoints {
    SERVICES.map(|service| (service, instances.iter().map(|instance| instance.api.clone()).collect())).into()
}

struct Seed(u64);

impl Seed {
    fn chosen_or(default: u64) -> Self {
        let chosen = env::var("LOCKSTEP_SEED").ok().filter(|seed| !seed.is_empty());
        Self(chosen.map_or(default, |seed| seed.parse().expect("LOCKSTEP_SEED is a whole number")))
    }
}

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the fault suite failed; repeat it with LOCKSTEP_SEED={}", self.0);
        }
    }
}

/// Strikes with at least `faults` faults, while at least `operations` requests get a definite answer.
async fn survive(store: Store, mix: Mix, seed: Seed, faults: usize, operations: u64) {
    eprintln!("{store:?}: seed {}", seed.0);
    let (mut random, started) = (Rng::with_seed(seed.0), Instant::now());
    let rounds = schedule(store, faults, &mut random);
    let forgets = mix == Mix::Forgetting;
    let mut system = System::start(store, if forgets { RETENTION } else { "" }).await;
    let endpoints = system.endpoints();
    let follower = &endpoints["orders"][0];
    let traffic = Traffic::start_with(&endpoints, random.u64(..), mix).await;
    let mut publisher = Publisher::start(system.deployment.nats_client().await, 0, random.fork()).await;
    let application = system.start_application(random.fork());
    let (mut followed, mut kinds) = (0, BTreeMap::<String, usize>::new());

    let quota = |rounds_done: usize| operations * (rounds_done as u64 + 1) / (rounds.len() as u64 + 1);
    for (index, round) in rounds.iter().enumerate() {
        traffic.aim_for(quota(index + 1));
        traffic.reach(quota(index)).await;
        eprintln!("{:6.1} s, {:?} operations: {:?}", started.elapsed().as_secs_f64(), traffic.operations(), round.0);
        round.0.iter().for_each(|(fault, _)| *kinds.entry(fault.kind()).or_default() += 1);
        if round.0.iter().any(|(fault, _)| fault.loses_events()) {
            followed += publisher.finish(follower, forgets).await;
            system.suffer(round).await;
            publisher = Publisher::start(system.deployment.nats_client().await, index + 1, random.fork()).await;
        } else {
            system.suffer(round).await;
        }
    }
    system.recover().await;
    traffic.reach(operations).await;

    let (answered, unanswered) = traffic.operations();
    let mut history = traffic.finish().await;
    followed += publisher.finish(follower, forgets).await;
    judge(&mut history, &endpoints).await;
    let captured = OptionFuture::from(application.map(Application::judge)).await.unwrap_or(0);
    system.expect_no_panic();
    let steps = audit(&system.deployment).await;
    eprintln!(
        "{store:?}: no violation in {:.0} s\n  {} faults: {kinds:?}\n  {answered} operations answered, {unanswered} not\n  \
         {}\n  {followed} followed events, {captured} captured versions, {steps} audited turns, {} cuts that took commits",
        started.elapsed().as_secs_f64(),
        kinds.values().sum::<usize>(),
        witnesses(&history),
        system.lossy_cuts,
    );
    assert!(followed > 0 && unanswered > 0, "the faults were felt by nobody");
}

/// Fails a run in which too little happened for the properties to mean anything.
fn witnesses(history: &History) -> String {
    let orders = |phase| history.orders.values().filter(|order| order.phase == Some(phase)).count();
    let counts = [
        (
            history.writes.iter().filter(|write| matches!(write.fate, Fate::Acknowledged(_))).count(),
            "acknowledged writes",
        ),
        (history.reads.len(), "replica reads"),
        (orders(Phase::Committed), "commits"),
        (orders(Phase::Aborted), "aborts"),
        (history.orders.values().map(|order| order.returns.len()).sum(), "returns"),
        (
            history.orders.values().filter(|order| order.returns_whole && !order.returns.is_empty()).count(),
            "of whole orders",
        ),
    ];
    let forgotten = [
        (history.orders.values().filter(|order| order.is_pruned).count(), "pruned orders"),
        (history.erasures.len(), "erasures"),
    ];
    let counts = [&counts[..], if history.forgets { &forgotten } else { &[] }].concat();
    let summary = counts.iter().map(|(count, what)| format!("{count} {what}")).join(", ");
    assert!(counts.iter().all(|(count, _)| *count > 0), "{summary}");
    summary
}

/// Fails on any finding, and returns how many turns were audited.
async fn audit(deployment: &Deployment) -> u64 {
    let audit = run(lockstep(&["audit", "--json", "--config"]).arg(deployment.file(""))).await;
    assert_eq!(audit.code, Some(0), "audit: {}{}", audit.stdout, audit.stderr);
    let report: serde_json::Value = serde_json::from_str(&audit.stdout).unwrap();
    assert_eq!(report["violations"], serde_json::json!([]));
    report["steps"].as_u64().unwrap()
}

async fn audits_under_load_raise_no_false_alarm(store: Store, audits: usize) {
    let deployment = Deployment::example(store);
    let instances = [deployment.start_all().await, deployment.start_all().await];
    let traffic = Traffic::start(&endpoints(&instances), 1).await;
    let mut steps = Vec::new();
    for _ in 0..audits {
        traffic.reach(traffic.operations().0 + 50).await;
        steps.push(audit(&deployment).await);
    }
    assert!(steps.is_sorted_by(|earlier, later| earlier < later), "the load stood still: {steps:?}");
    eprintln!("{store:?}: {audits} audits of up to {} turns found nothing", steps[audits - 1]);
    judge(&mut traffic.finish().await, &endpoints(&instances)).await;
}

mod short {
    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn sqlite() {
        survive(Store::Sqlite, Mix::Plain, Seed::chosen_or(1), 1, 2000).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn postgres() {
        survive(Store::OwnPostgres, Mix::Plain, Seed::chosen_or(2), 1, 2000).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn retention() {
        survive(Store::Sqlite, Mix::Forgetting, Seed::chosen_or(3), 1, 2000).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn audits() {
        audits_under_load_raise_no_false_alarm(Store::Sqlite, 5).await;
        audits_under_load_raise_no_false_alarm(Store::Postgres, 5).await;
    }
}

mod soak {
    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    #[ignore = "takes minutes: make soak"]
    async fn sqlite() {
        survive(Store::Sqlite, Mix::Plain, Seed::chosen_or(fastrand::u64(..)), 200, 100_000).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    #[ignore = "takes minutes: make soak"]
    async fn postgres() {
        survive(Store::OwnPostgres, Mix::Plain, Seed::chosen_or(fastrand::u64(..)), 200, 100_000).await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    #[ignore = "takes minutes: make soak"]
    async fn retention() {
        for store in [Store::Sqlite, Store::OwnPostgres] {
            survive(store, Mix::Forgetting, Seed::chosen_or(fastrand::u64(..)), 100, 50_000).await;
        }
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    #[ignore = "takes minutes: make soak"]
    async fn audits() {
        audits_under_load_raise_no_false_alarm(Store::Sqlite, 100).await;
        audits_under_load_raise_no_false_alarm(Store::Postgres, 100).await;
    }

    #[tokio::test]
    #[ignore = "timed, so it needs an idle machine: make soak"]
    async fn recovery_times() {
        let (failover, wipe) = (crate::crashes::coordinator_failover().await, crate::outages::nats_wipe().await);
        eprintln!(
            "orders settled {failover:.1?} after a coordinator died; all recovered {wipe:.1?} after NATS came back empty"
        );
        assert!(failover.as_secs() < 5 && wipe.as_secs() < 30);
    }
}
