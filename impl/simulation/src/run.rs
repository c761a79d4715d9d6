//! One run, from an empty folder to the judge's verdict.

use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

use crate::chronicle::{Annals, Chronicle};
use crate::clients::{self, publisher};
use crate::dice::Dice;
use crate::judge::{self, rest};
use crate::plan::{Plan, Start, Step};
use crate::world::World;
use crate::{faults, operator, restore};

/// Longer than any timer of a simulated deployment, several times over.
const RESTS_WITHIN: Duration = Duration::from_secs(120);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Where a sync costs nothing.
const IN_MEMORY: &str = "/dev/shm";

/// An error says that the run had no folder or no runtime.
pub(crate) fn run(plan: &Plan, is_detailed: bool) -> io::Result<Annals> {
    let mut folder = tempfile::Builder::new();
    folder.prefix("lockstep-simulation-");
    let folder = folder.tempdir_in(Path::new(IN_MEMORY)).or_else(|_| folder.tempdir())?;
    // SQLite names a file without symbolic links.
    let path = folder.path().canonicalize()?;
    // What the services would warn of has been done to them on purpose.
    let _quiet = tracing::subscriber::set_default(tracing::subscriber::NoSubscriber::new());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?;
    Ok(runtime.block_on(async {
        let world = World::start(&plan.layout, &path, Dice::new(plan.seed), Chronicle::new(is_detailed));
        if plan.start != Start::Bare {
            world.disks.iter().for_each(|(service, disk)| disk.install(&world.config, service));
        }
        let (own, plan) = (world.clone(), plan.clone());
        world.spawn(async move {
            play(&own, plan).await;
            own.scheduler.kill(&own.outside);
        });
        world.scheduler.run(&world.outside, &world.dice, &world.chronicle).await;
        world.chronicle.close()
    }))
}

async fn play(world: &Rc<World>, plan: Plan) {
    publisher::catch_up(world).await;
    if plan.start == Start::Running {
        while !operator::introduce(world).await && world.chronicle.elapsed() < RESTS_WITHIN {
            sleep(LOOK_EVERY / 10).await;
        }
        sleep(LOOK_EVERY).await;
        come_to_rest(world).await;
    }
    let (start, (under_way, mut all_done)) = (Instant::now(), mpsc::channel::<()>(1));
    for (at, step) in plan.steps {
        sleep_until(start + at).await;
        let (own, under_way) = (world.clone(), under_way.clone());
        world.spawn(async move {
            match step {
                Step::Operation(operation) => clients::perform(own, operation).await,
                Step::Fault(fault) => faults::inject(own, fault).await,
            }
            drop(under_way);
        });
    }
    sleep_until(start + plan.lasts).await;
    faults::heal(world);
    drop(under_way);
    all_done.recv().await;
    sleep_until(world.held_until.get()).await;
    world.chronicle.tell("the faults have stopped");
    come_to_rest(world).await;
    // A stall can take a moment to show.
    sleep(LOOK_EVERY).await;
    come_to_rest(world).await;
    restore::check_fences(world);
    judge::verdict(world).await;
}

async fn come_to_rest(world: &World) {
    let deadline = Instant::now() + RESTS_WITHIN;
    loop {
        publisher::catch_up(world).await;
        restore::lift_fences(world).await;
        operator::tend_orders(world).await.ok();
        operator::end_contradictions(world).await.ok();
        operator::delete_abandoned(world).await.ok();
        match rest::unrest(world).await {
            None => return,
            Some((property, sign)) if Instant::now() >= deadline => {
                return world
                    .chronicle
                    .violate(property, format_args!("{RESTS_WITHIN:?} without a fault, and still {sign}"));
            }
            Some((_, sign)) => world.chronicle.note(&[b"not at rest:", sign.as_bytes()]),
        }
        sleep(LOOK_EVERY).await;
    }
}
