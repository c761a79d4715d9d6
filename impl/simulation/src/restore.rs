//! An operator restores one service's database, and recovers it while faults go on.

use std::collections::BTreeMap;
use std::time::Duration;

use inlockstep_protocol::{Key, Name};
use inlockstep_runtime::backup::back_up;
use inlockstep_runtime::harness::hosted;
use tokio::time::sleep;

use crate::clients::publisher;
use crate::ledger::KnownRecord;
use crate::world::World;

const TRY_AGAIN_AFTER: Duration = Duration::from_millis(300);
const TRIES: usize = 200;

pub(crate) async fn run(world: &World, service: Name, is_empty: bool, after: Duration) {
    let operator = world.new_machine("operator".to_owned(), Vec::new());
    let (mut backup, mut known_then) = Default::default();
    if !is_empty {
        let (config, own, folder) = (world.config.clone(), service.clone(), world.folder.join("backup"));
        known_then = world.ledger.borrow().records.clone();
        let Ok(Ok(file)) = operator.boot().run(async move { back_up(&config, &own, &folder) }).await else { return };
        backup = std::fs::read(file).expect("the backup has just been written");
        world.chronicle.tell(format_args!("an operator backs up {service}"));
    }
    sleep(after).await;

    world.is_stopped.set(true);
    world.machines.iter().filter_map(|machine| machine.process()).for_each(|process| process.end(Duration::ZERO));
    // Answers that were on their way reach their clients first.
    sleep(Duration::from_millis(1)).await;
    world.broker.lose_in_flight(None);
    world.disks[&service].replace([backup, Vec::new()]);
    let (kind, source) = if is_empty { ("restore-empty", "an empty database") } else { ("restore", "that backup") };
    world.chronicle.fault(kind);
    world.chronicle.tell(format_args!("an operator stops every service, and gives {service} {source}"));
    forgive(world, &service, &known_then);

    let mut refusal = String::new();
    for _ in 0..TRIES {
        let (config, own) = (world.config.clone(), service.clone());
        match operator.boot().run(async move { hosted::recover(&config, &[own]).await }).await {
            Ok(Ok(report)) => {
                let left: Vec<_> = report.left.iter().map(|left| format!("{} {}", left.kind, left.subject)).collect();
                world.chronicle.tell(format_args!("{service} is recovered: {:?}, leaving {left:?}", report.changes));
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
