//! What goes wrong.

use std::time::Duration;

use fastrand::Rng;
use inlockstep_protocol::Name;
use inlockstep_runtime::Config;
use inlockstep_runtime::host::Point;

use crate::broker::{Loss, Partition, Weather};
use crate::layout::Layout;

/// The name under which each kind of fault is counted when it strikes.
pub(crate) const KINDS: &[&str] = &[
    "broker-loses-acknowledgements",
    "broker-loses-everything",
    "broker-loses-tail",
    "broker-restarts",
    "clock-jumps",
    "commit-fails",
    "commit-unknown",
    "crash",
    "crash-after-commit",
    "crash-after-send",
    "crash-at-await",
    "crash-before-commit",
    "disk-full",
    "disk-slow",
    "external-garbled",
    "external-lapsing",
    "external-pending",
    "external-refusing",
    "external-silent",
    "external-slow",
    "external-wrong",
    "freeze",
    "hold-up",
    "message-delayed",
    "message-lost",
    "message-repeated",
    "partition",
    "partition-silent",
    "power-cut",
    "power-cut-loses-commits",
    "read-fails",
    "restore",
    "restore-empty",
    "restore-several",
    "restore-unrecovered",
    "stop",
    "stray",
];

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    Crash {
        process: usize,
        moment: Moment,
        down_for: Duration,
    },
    Stop {
        process: usize,
        down_for: Duration,
    },
    Freeze {
        process: usize,
        lasts: Duration,
    },
    /// The service's next task to come to `point` stays there, as a thread that is not scheduled does.
    HoldUp {
        service: Name,
        point: Point,
        lasts: Duration,
        crashes_after: Option<Duration>,
    },
    /// The clock is set this far from the true time, in milliseconds.
    Clock {
        process: usize,
        offset: i64,
    },
    Partition {
        process: usize,
        partition: Partition,
        lasts: Duration,
    },
    Weather {
        weather: Weather,
        percent: u8,
        lasts: Duration,
    },
    Broker {
        loss: Loss,
        down_for: Duration,
    },
    /// It takes what has not been synced of the commits from now on.
    PowerCut {
        service: Name,
        after: Duration,
        down_for: Duration,
    },
    Disk {
        service: Name,
        ailment: Ailment,
        lasts: Duration,
    },
    External {
        participant: Name,
        manner: Manner,
        lasts: Duration,
    },
    /// An instance on an empty database.
    Stray {
        service: Name,
        lasts: Duration,
    },
    Restore(Restore),
}

/// Some databases go back together, each to a moment of its own.
#[derive(Clone, Debug)]
pub(crate) struct Restore {
    /// Each service, with how long from now its backup is taken. Without one it gets an empty database.
    pub(crate) backups: Vec<(Name, Option<Duration>)>,
    /// How long from now they go back.
    pub(crate) after: Duration,
    pub(crate) recovery: Recovery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recovery {
    AtOnce,
    /// `lockstep recover` runs only once a service is fenced.
    Late,
    /// The same in a run without other faults, where the other services stay up, so that each witness can be reached.
    LateAmongWitnesses,
}

/// When a process crashes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Moment {
    Now,
    /// After its tasks have run so many more times.
    Await(u32),
    /// When one of its drivers is next there.
    At(Point),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ailment {
    /// Every commit fails.
    Full,
    /// Some do.
    FailsCommits,
    /// Some report an error, and have happened.
    HidesCommits,
    FailsReads,
    Slow,
}

/// How an external participant behaves for a while.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    Slow,
    /// It carries out some requests, and answers none.
    Silent,
    /// It carries them out, and its answers cannot be read.
    Garbled,
    /// Its yes to a reserve has other units than were asked for.
    Wrong,
    Pending,
    /// It says no, with a reason.
    Refusing,
    /// Its yes is good only for a moment.
    Lapsing,
}

/// Draws a fault of one kind.
type Maker<'a> = Box<dyn Fn(&mut Rng) -> Fault + 'a>;

pub(super) fn draw(
    layout: &Layout,
    config: &Config,
    span: u64,
    busy_times: &[u64],
    rng: &mut Rng,
) -> Vec<(u64, Fault)> {
    let (externals, services): (Vec<_>, Vec<_>) =
        config.services.keys().partition(|name| config.services[*name].external);
    let service = |rng: &mut Rng| services[rng.usize(..services.len())].clone();
    let process = |rng: &mut Rng| rng.usize(..layout.processes.len());
    let time = |rng: &mut Rng| {
        let longest = [30, 300, 300, 1500, 1500, 8000][rng.usize(..6)];
        Duration::from_millis(rng.u64(1..longest))
    };
    let pick = |rng: &mut Rng, count: usize| rng.usize(..count);
    let mut makers: Vec<Maker<'_>> = vec![
        Box::new(|rng| {
            let at = [Point::Stepped, Point::Committed, Point::Sent].map(Moment::At)[pick(rng, 3)];
            let moment = [Moment::Now, Moment::Await(rng.u32(..150)), at, at][pick(rng, 4)];
            Fault::Crash { process: process(rng), moment, down_for: time(rng) / 4 }
        }),
        Box::new(|rng| Fault::Stop { process: process(rng), down_for: time(rng) / 4 }),
        Box::new(|rng| {
            let point =
                [Point::BeforeStore, Point::AfterStore, Point::Stepped, Point::Committed, Point::Sent][pick(rng, 5)];
            Fault::HoldUp { service: service(rng), point, lasts: time(rng), crashes_after: None }
        }),
        Box::new(|rng| Fault::Freeze { process: process(rng), lasts: time(rng) }),
        Box::new(|rng| {
            let furthest = [500, 10_000, 4_000_000][pick(rng, 3)];
            Fault::Clock { process: process(rng), offset: rng.i64(-furthest..furthest) }
        }),
        Box::new(|rng| {
            let partition = if rng.bool() { Partition::Cut } else { Partition::Silent };
            Fault::Partition { process: process(rng), partition, lasts: time(rng) }
        }),
        Box::new(|rng| {
            let weather = [Weather::Loses, Weather::Repeats, Weather::Delays][pick(rng, 3)];
            Fault::Weather { weather, percent: rng.u8(2..50), lasts: time(rng) }
        }),
        Box::new(|rng| {
            let loss =
                [Loss::Nothing, Loss::Acknowledgements, Loss::Tail(rng.u64(1..6)), Loss::Everything][pick(rng, 4)];
            Fault::Broker { loss, down_for: time(rng) / 4 + Duration::from_millis(1) }
        }),
        Box::new(|rng| Fault::PowerCut { service: service(rng), after: time(rng) / 2, down_for: time(rng) / 4 }),
        Box::new(|rng| {
            let all = [Ailment::Full, Ailment::FailsCommits, Ailment::HidesCommits, Ailment::FailsReads, Ailment::Slow];
            Fault::Disk { service: service(rng), ailment: all[pick(rng, all.len())], lasts: time(rng) }
        }),
    ];
    makers.retain(|_| rng.u8(..5) < 2);
    if !externals.is_empty() {
        makers.push(Box::new(|rng| {
            use Manner::{Garbled, Lapsing, Pending, Refusing, Silent, Slow, Wrong};
            let manner = [Slow, Silent, Garbled, Wrong, Pending, Pending, Refusing, Lapsing][pick(rng, 8)];
            Fault::External { participant: externals[pick(rng, externals.len())].clone(), manner, lasts: time(rng) * 2 }
        }));
    }
    let mut faults = Vec::new();
    for make in makers {
        for _ in 0..rng.u8(2..20) {
            // A fault finds little in a deployment that is idle.
            let busy = rng.choice(busy_times).filter(|_| rng.u8(..3) > 0);
            let at = busy.map(|at| (at + rng.u64(..16)).saturating_sub(4)).unwrap_or_else(|| rng.u64(..span));
            faults.push((at, make(rng)));
        }
    }
    let chosen =
        config.coordinator().filter(|_| rng.u8(..4) == 0).map_or_else(|| service(rng), |(name, _)| name.clone());
    match rng.u8(..8) {
        0 => {
            faults.push((rng.u64(..span), Fault::Stray { service: chosen, lasts: time(rng) + Duration::from_secs(2) }))
        }
        1..=3 => {
            let others = [0, 0, 40, 80][pick(rng, 4)];
            let mut restored: Vec<_> = services.iter().filter(|it| ***it == chosen || rng.u8(..100) < others).collect();
            // The protocols promise little of an external participant across its coordinator's restore.
            restored.retain(|name| externals.is_empty() || config.services[**name].coordinates.is_empty());
            let (at, has_own_processes) = (rng.u64(..span), layout.processes.iter().all(|it| it.len() == 1));
            let recovery = match rng.u8(..5) {
                0 if has_own_processes && restored.len() == 1 => Recovery::LateAmongWitnesses,
                0 | 1 => Recovery::Late,
                _ => Recovery::AtOnce,
            };
            let after = rng.u64(..=span - at);
            let backup = |name: &&&Name| {
                // An empty database has another id, so its peers' pins refuse it until it is recovered.
                let is_empty = recovery == Recovery::AtOnce && rng.u8(..4) == 0;
                (
                    (**name).clone(),
                    (!is_empty).then(|| Duration::from_millis(rng.u64(..=after) * u64::from(others > 0))),
                )
            };
            let restore = Restore {
                backups: restored.iter().map(backup).collect(),
                after: Duration::from_millis(after),
                recovery,
            };
            faults.extend((!restored.is_empty()).then_some((at, Fault::Restore(restore))));
        }
        _ => {}
    }
    faults
}
