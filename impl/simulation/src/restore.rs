//! An operator restores one service's database, and recovers it while faults go on.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use inlockstep_protocol::{Key, Name};
use inlockstep_runtime::Error;
use inlockstep_runtime::backup::back_up;
use inlockstep_runtime::harness::hosted;
use tokio::time::sleep;

use crate::clients::publisher;
use crate::ledger::KnownRecord;
use crate::plan::Restore;
use crate::world::{Machine, World};

const TRY_AGAIN_AFTER: Duration = Duration::from_millis(300);
const TRIES: usize = 200;

pub(crate) async fn run(world: &World, service: Name, restore: Restore, after: Duration) {
    let (mut backup, mut known_then) = Default::default();
    if restore != Restore::Empty {
        let (config, own, folder) = (world.config.clone(), service.clone(), world.folder.join("backup"));
        known_then = world.ledger.borrow().records.clone();
        let Ok(Ok(file)) = operator(world).boot().run(async move { back_up(&config, &own, &folder) }).await else {
            return;
        };
        backup = std::fs::read(file).expect("the backup has just been written");
        world.chronicle.tell(format_args!("an operator backs up {service}"));
    }
    sleep(after).await;

    stop_all(world).await;
    world.disks[&service].replace([backup, Vec::new()]);
    let (kind, source) = match restore {
        Restore::Backup => ("restore", "that backup"),
        Restore::Empty => ("restore-empty", "an empty database"),
        Restore::Unrecovered => ("restore-unrecovered", "that backup, and starts them again without a recovery"),
    };
    world.chronicle.fault(kind);
    world.chronicle.tell(format_args!("an operator stops every service, and gives {service} {source}"));
    forgive(world, &service, &known_then);
    if restore == Restore::Unrecovered { world.is_stopped.set(false) } else { recover(world, vec![service]).await }
}

/// Does what the answer of a fenced service says. Only a restore may have put up a fence.
pub(crate) async fn lift_fences(world: &World) {
    for machine in &world.machines {
        if let Err(Error::GoneBack(evidence)) = machine.call(async |node| node.ready().await).await {
            if world.ledger.borrow().restored.as_ref() != Some(&evidence.service) {
                return world.chronicle.violate("never-fences", format_args!("it was not restored, and {evidence}"));
            }
            world.chronicle.tell(format_args!("{} is fenced, so an operator stops every service", evidence.service));
            stop_all(world).await;
            return recover(world, Vec::new()).await;
        }
    }
}

fn operator(world: &World) -> Rc<Machine> {
    world.new_machine("operator".to_owned(), Vec::new())
}

async fn stop_all(world: &World) {
    world.is_stopped.set(true);
    world.machines.iter().filter_map(|machine| machine.process()).for_each(|process| process.end(Duration::ZERO));
    // Answers that were on their way reach their clients first.
    sleep(Duration::from_millis(1)).await;
    world.broker.lose_in_flight(None);
}

/// Runs `lockstep recover` until it succeeds, and starts the services again.
async fn recover(world: &World, restored: Vec<Name>) {
    let mut refusal = String::new();
    for _ in 0..TRIES {
        let (config, own) = (world.config.clone(), restored.clone());
        match operator(world).boot().run(async move { hosted::recover(&config, &own).await }).await {
            Ok(Ok(report)) => {
                let left: Vec<_> = report.left.iter().map(|left| format!("{} {}", left.kind, left.subject)).collect();
                world.chronicle.tell(format_args!("the recovery ends: {:?}, leaving {left:?}", report.changes));
                return world.is_stopped.set(false);
            }
            Ok(Err(fatal)) => refusal = fatal.to_string(),
            Err(_) => {}
        }
        world.chronicle.note(&[b"recovery fails:", refusal.as_bytes()]);
        sleep(TRY_AGAIN_AFTER).await;
    }
    world.chronicle.violate("recovers", format_args!("`lockstep recover` keeps failing: {refusal}"));
}

/// Takes out of the ledger what the specifications say that a restore may lose.
fn forgive(world: &World, service: &Name, known_then: &BTreeMap<(Name, Key), KnownRecord>) {
    let (settings, mut ledger) = (&world.config.services[service], world.ledger.borrow_mut());
    ledger.restored = Some(service.clone());
    ledger.forgive_records(service, &settings.owns, known_then);
    let is_replicated = |collection| world.config.services.values().any(|other| other.replicates.contains(collection));
    if !settings.owns.iter().all(is_replicated) {
        ledger.erased.clear();
    }
    if !settings.coordinates.is_empty() {
        ledger.forgive_orders();
    }
    ledger.feeds.values_mut().for_each(|feed| feed.has_gap = true);
    drop(ledger);
    if !settings.follows.is_empty() {
        publisher::hear_of_loss(world);
    }
}
