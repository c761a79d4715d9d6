//! An operator restores some databases, and recovers them while faults go on: at once, or when a service is fenced.

use std::rc::Rc;
use std::time::Duration;

use inlockstep_protocol::Name;
use inlockstep_runtime::Error;
use inlockstep_runtime::backup::back_up;
use inlockstep_runtime::harness::hosted;
use inlockstep_runtime::recover::{Left, Task};
use itertools::Itertools;
use tokio::time::{Instant, sleep, sleep_until};

use crate::clients::publisher;
use crate::ledger::{Backups, Ledger};
use crate::plan::{Recovery, Restore};
use crate::world::{Machine, World};

const TRY_AGAIN_AFTER: Duration = Duration::from_millis(300);
const TRIES: usize = 200;
/// What an owner or a coordinator may break towards its clients while its witnesses are out of reach.
const WORD: &[&str] = &["atomic", "decided-once", "durable", "faithful", "in-order-once"];

pub(crate) async fn run(world: &World, Restore { mut backups, after, recovery }: Restore) {
    let (start, mut images, mut known) = (Instant::now(), Vec::new(), Backups::new());
    backups.sort_by_key(|(_, at)| *at);
    for (service, at) in &backups {
        let Some(at) = at else {
            images.push(Vec::new());
            known.insert(service.clone(), [(); 2].map(|()| Ledger::new(world.chronicle.clone())));
            continue;
        };
        sleep_until(start + *at).await;
        let (config, own, folder) = (world.config.clone(), service.clone(), world.folder.join("backup"));
        let before = world.ledger.borrow().clone();
        let Ok(Ok(file)) = operator(world).boot().run(async move { back_up(&config, &own, &folder) }).await else {
            return;
        };
        images.push(std::fs::read(file).expect("the backup has just been written"));
        known.insert(service.clone(), [before, world.ledger.borrow().clone()]);
        world.chronicle.tell(format_args!("an operator backs up {service}"));
    }
    sleep_until(start + after).await;

    let is_stopped = |it: &&Rc<Machine>| it.services.iter().any(|service| known.contains_key(service));
    stop(world, world.machines.iter().filter(|it| recovery != Recovery::LateAmongWitnesses || is_stopped(it))).await;
    for ((service, at), image) in backups.iter().zip(images) {
        world.disks[service].replace([image, Vec::new()]);
        let (kind, source) =
            if at.is_some() { ("restore", "its backup") } else { ("restore-empty", "an empty database") };
        world.chronicle.fault(kind);
        world.chronicle.tell(format_args!("an operator stops {service}, and gives it {source}"));
    }
    if backups.len() > 1 {
        world.chronicle.fault("restore-several");
    }
    forgive(world, &known, recovery);
    if recovery == Recovery::AtOnce {
        return recover(world, Task::Restored(known.keys().map(Name::to_string).collect())).await;
    }
    world.chronicle.fault("restore-unrecovered");
    world.chronicle.tell("the services start again without a recovery");
    world.is_stopped.set(false);
}

fn forgive(world: &World, backups: &Backups, recovery: Recovery) {
    let (config, mut ledger) = (&world.config, world.ledger.borrow_mut());
    let mut restored = backups.keys().map(|service| &config.services[service]);
    if recovery != Recovery::AtOnce {
        ledger.owed_fence = ledger.witnessed_loss(config, backups);
    }
    ledger.forgive(config, backups, recovery != Recovery::AtOnce);
    // A participant waits for its coordinator, and a replica decides nothing.
    if recovery == Recovery::Late && restored.clone().any(|it| !it.owns.is_empty() || !it.coordinates.is_empty()) {
        ledger.may_dispute |= restored.clone().any(|it| !it.coordinates.is_empty());
        world.chronicle.suspend(WORD);
    }
    drop(ledger);
    if restored.any(|it| !it.follows.is_empty()) {
        publisher::hear_of_loss(world);
    }
}

/// Does what the answer of a fenced service says. Only a restore may have put up a fence.
pub(crate) async fn lift_fences(world: &World) {
    for machine in &world.machines {
        if let Err(Error::GoneBack(evidence)) = machine.call(async |node| node.ready().await).await {
            if !world.ledger.borrow().restored.contains(&evidence.service) {
                return world.chronicle.violate("never-fences", format_args!("it was not restored, and {evidence}"));
            }
            world.ledger.borrow_mut().owed_fence = None;
            world.chronicle.tell(format_args!("{} is fenced, so an operator stops every service", evidence.service));
            stop(world, world.machines.iter()).await;
            return recover(world, Task::Restored(Vec::new())).await;
        }
    }
}

/// Once the deployment rests, each witness has been heard, and the services keep their word again.
pub(crate) fn check_fences(world: &World) {
    let mut ledger = world.ledger.borrow_mut();
    if let Some(loss) = &ledger.owed_fence {
        world.chronicle.violate("fences", format_args!("{loss}, and no service has been fenced"));
    }
    if world.chronicle.suspend(&[]) {
        ledger.start_anew(&world.config);
    }
}

fn operator(world: &World) -> Rc<Machine> {
    world.new_machine("operator".to_owned(), Vec::new())
}

async fn stop(world: &World, machines: impl Iterator<Item = &Rc<Machine>>) {
    let machines = machines.collect_vec();
    world.is_stopped.set(true);
    machines.iter().filter_map(|machine| machine.process()).for_each(|process| process.end(Duration::ZERO));
    // Answers that were on their way reach their clients first.
    sleep(Duration::from_millis(1)).await;
    world.broker.lose_in_flight(None);
}

/// Runs `lockstep recover`, keeps the owner's history of each key that it lists with two, and starts the services again.
async fn recover(world: &World, task: Task) {
    let left = run_until_done(world, task).await;
    for owner in left.iter().filter(|it| it.kind == "diverged").map(|it| &it.service).unique() {
        if !world.chronicle.suspend(WORD) {
            world
                .chronicle
                .violate("recovers", format_args!("a key has two histories, and {owner} has not run unrecovered"));
        }
        world.ledger.borrow_mut().has_dropped_history = true;
        run_until_done(world, Task::Replace(owner.to_string())).await;
    }
    let mut ledger = world.ledger.borrow_mut();
    if ledger.may_dispute {
        ledger.reported.extend(left.into_iter().filter(|it| it.kind != "doubtful").map(|it| it.subject));
    }
    world.is_stopped.set(false);
}

async fn run_until_done(world: &World, task: Task) -> Vec<Left> {
    let mut refusal = String::new();
    for _ in 0..TRIES {
        let (config, own) = (world.config.clone(), task.clone());
        match operator(world).boot().run(async move { hosted::recover(&config, &own).await }).await {
            Ok(Ok(report)) => {
                let left: Vec<_> = report.left.iter().map(|left| format!("{} {}", left.kind, left.subject)).collect();
                world.chronicle.tell(format_args!("the recovery ends: {:?}, leaving {left:?}", report.changes));
                return report.left;
            }
            Ok(Err(fatal)) => refusal = fatal.to_string(),
            Err(_) => {}
        }
        world.chronicle.note(&[b"recovery fails:", refusal.as_bytes()]);
        sleep(TRY_AGAIN_AFTER).await;
    }
    world.chronicle.violate("recovers", format_args!("`lockstep recover` keeps failing: {refusal}"));
    Vec::new()
}
