//! Carries out a plan's faults, and ends them.

use std::rc::Rc;
use std::time::Duration;

use inlockstep_protocol::Name;
use tokio::time::{Instant, sleep};

use crate::broker::{Loss, Partition, Weather};
use crate::clients::publisher;
use crate::plan::{Ailment, Fault, Moment};
use crate::world::{HoldUp, Machine, World};
use crate::{restore, stray};

pub(crate) async fn inject(world: Rc<World>, fault: Fault) {
    let (chronicle, now) = (&world.chronicle, Instant::now());
    match fault {
        Fault::Crash { process, moment, down_for } => crash(&world.machines[process], moment, down_for),
        Fault::Stop { process, down_for } => {
            let Some(process) = world.machines[process].process() else { return };
            let Some(node) = process.node.take() else { return };
            chronicle.fault("stop");
            chronicle
                .tell(format_args!("{} is told to stop, and then is down for {down_for:.0?}", process.machine.name));
            process.run(async move { node.stop().await }).await.ok();
            process.end(down_for);
        }
        Fault::Freeze { process, lasts } => {
            let Some(process) = world.machines[process].process() else { return };
            chronicle.fault("freeze");
            chronicle.tell(format_args!("{} freezes for {lasts:.0?}", process.machine.name));
            process.life.freeze();
            sleep(lasts).await;
            world.scheduler.thaw(&process.life);
        }
        Fault::HoldUp { service, point, lasts, crashes_after } => {
            world.hold_ups.borrow_mut().insert(service, HoldUp { point, lasts, crashes_after });
        }
        Fault::Clock { process, offset } => {
            let (machine, by) = (&world.machines[process], Duration::from_millis(offset.unsigned_abs()));
            chronicle.fault("clock-jumps");
            let way = if offset < 0 { "behind" } else { "ahead" };
            chronicle.tell(format_args!("the clock of {} jumps, and is {by:.1?} {way}", machine.name));
            machine.clock_offset.set(offset);
        }
        Fault::Partition { process, partition, lasts } => {
            let name = &world.machines[process].name;
            let (kind, how) = match partition {
                Partition::Cut => ("partition", "is cut"),
                Partition::Silent => ("partition-silent", "goes silent"),
            };
            chronicle.fault(kind);
            chronicle.tell(format_args!("the link of {name} to NATS {how} for {lasts:.0?}"));
            world.broker.partition(name, partition, lasts);
        }
        Fault::Weather { weather, percent, lasts } => {
            let how = match weather {
                Weather::Loses => "lost",
                Weather::Repeats => "repeated",
                Weather::Delays => "delayed",
            };
            chronicle.tell(format_args!("{percent}% of messages are {how} for {lasts:.0?}"));
            world.broker.set_weather(weather, percent, lasts);
        }
        Fault::Broker { loss, down_for } => restart_broker(&world, loss, down_for),
        Fault::PowerCut { service, after, down_for } => cut_power(&world, &service, after, down_for).await,
        Fault::Disk { service, ailment, lasts } => {
            let how = match ailment {
                Ailment::Full => "is full",
                Ailment::FailsCommits => "fails some commits",
                Ailment::HidesCommits => "reports some commits as failed that have happened",
                Ailment::FailsReads => "fails some reads",
                Ailment::Slow => "is slow",
            };
            chronicle.tell(format_args!("for {lasts:.0?} the disk of {service} {how}"));
            world.disks[&service].ailment.set(Some((ailment, now + lasts)));
        }
        Fault::External { participant, manner, lasts } => {
            let how = format!("{manner:?}").to_lowercase();
            chronicle.tell(format_args!("for {lasts:.0?} the answers of {participant} are {how}"));
            world.externals[&participant].behave(Some((manner, now + lasts)));
        }
        Fault::Stray { service, lasts } => stray::run(&world, service, lasts).await,
        Fault::Restore(restore) => restore::run(&world, restore).await,
    }
}

/// Ends every fault that lasts, and sets the clocks right.
pub(crate) fn heal(world: &World) {
    world.broker.heal();
    world.hold_ups.take();
    world.is_healed.set(true);
    world.disks.values().for_each(|disk| disk.ailment.set(None));
    world.externals.values().for_each(|external| external.behave(None));
    for machine in &world.machines {
        machine.clock_offset.set(0);
        if let Some(process) = machine.process() {
            process.crashes_at.take();
            process.life.fuse.take();
            world.scheduler.thaw(&process.life);
        }
    }
}

fn crash(machine: &Machine, moment: Moment, down_for: Duration) {
    let Some(process) = machine.process() else { return };
    match moment {
        Moment::Now => process.crash("crash", "", down_for),
        Moment::At(point) => process.crashes_at.set(Some((point, down_for))),
        Moment::Await(polls) => {
            let victim = process.clone();
            let charge = move || victim.crash("crash-at-await", " in the midst of its work", down_for);
            process.life.fuse.replace(Some((polls, Box::new(charge))));
        }
    }
}

fn restart_broker(world: &World, loss: Loss, down_for: Duration) {
    let (kind, lost) = match loss {
        Loss::Nothing => ("broker-restarts", "nothing".to_owned()),
        Loss::Acknowledgements => ("broker-loses-acknowledgements", "its acknowledgements".to_owned()),
        Loss::Tail(entries) => ("broker-loses-tail", format!("the last {entries} entries of each stream")),
        Loss::Everything => ("broker-loses-everything", "everything".to_owned()),
    };
    world.chronicle.fault(kind);
    world.chronicle.tell(format_args!("NATS is down for {down_for:.0?}, and loses {lost}"));
    world.broker.restart(down_for, loss);
    if matches!(loss, Loss::Tail(_) | Loss::Everything) {
        publisher::hear_of_loss(world);
    }
}

async fn cut_power(world: &World, service: &Name, after: Duration, down_for: Duration) {
    let disk = &world.disks[service];
    disk.cuts_ahead.update(|cuts| cuts + 1);
    sleep(after).await;
    disk.cuts_ahead.update(|cuts| cuts - 1);
    for machine in world.machines_of(service) {
        machine.process().inspect(|process| process.end(down_for));
        world.broker.lose_in_flight(Some(&machine.name));
    }
    let (kind, lost) =
        if disk.cut_power() { ("power-cut-loses-commits", "its unsynced commits") } else { ("power-cut", "no commit") };
    world.chronicle.fault(kind);
    world.chronicle.tell(format_args!("{service} has a power cut of {down_for:.0?}, and loses {lost}"));
}
