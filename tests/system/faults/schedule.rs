//! The faults, and the order in which a seed deals them out.

use std::time::Duration;

use fastrand::Rng;

use crate::harness::Store;

/// Each has two instances.
pub const SERVICES: [&str; 4] = ["tickets", "orders", "store", "delivery"];

const HOUR: i64 = 3600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    Cut,
    Frozen,
    /// Requests get through and their answers are lost, so a commit or a publish has an unknown result.
    Deaf,
    Slow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Harm {
    Kill,
    Terminate,
    Pause,
    NatsLink(Trouble),
    StoreLink(Trouble),
    DiskFull,
    /// Rows still load, and the connection breaks just before each commit.
    CutBeforeCommit,
    /// Commits fail or crawl, and then the process is killed with whatever it has not stored.
    KillWhileCommitting,
    /// The wall clock jumps by this many seconds, and back when it is healed.
    ClockJump(i64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Of a service: its first instance, its second, or both.
    Service(&'static str, &'static [usize], Harm),
    /// Both instances of a service are frozen, and a third starts on an empty database and takes work.
    Stray(&'static str),
    /// Both instances of a service die, and its SQLite store loses what they have not synced.
    PowerCut(&'static str),
    KillNats,
    PauseNats,
    WipeNats,
    NatsDiskFull,
    /// It loses the commits that are not synced, and still in its memory.
    KillPostgres,
    PostgresDiskFull,
    /// The primary dies, and its synchronous standby takes over.
    Failover,
}

impl Fault {
    pub fn victim(self) -> &'static str {
        match self {
            Self::Service(service, ..) | Self::Stray(service) | Self::PowerCut(service) => service,
            Self::KillNats | Self::PauseNats | Self::WipeNats | Self::NatsDiskFull => "nats",
            Self::KillPostgres | Self::PostgresDiskFull | Self::Failover => "postgres",
        }
    }

    /// Whether NATS may lose events that it has acknowledged. Nobody can repair that in a followed stream.
    pub fn loses_events(self) -> bool {
        matches!(self, Self::WipeNats | Self::NatsDiskFull)
    }

    /// The fault without its victim.
    pub fn kind(self) -> String {
        match self {
            Self::Service(_, _, harm) => format!("{harm:?}"),
            Self::Stray(_) => "Stray".to_owned(),
            Self::PowerCut(_) => "PowerCut".to_owned(),
            server => format!("{server:?}"),
        }
    }
}

/// Faults that overlap: each is followed by a pause, and only then are they healed, in the same order.
#[derive(Debug)]
pub struct Round(pub Vec<(Fault, Duration)>);

/// One of each kind, shuffled, so that a short run meets them all.
fn deck(store: Store, random: &mut Rng) -> Vec<Fault> {
    let troubles = [Trouble::Cut, Trouble::Frozen, Trouble::Deaf, Trouble::Slow];
    let mut harms = vec![Harm::Kill, Harm::Kill, Harm::Terminate, Harm::Pause, Harm::KillWhileCommitting];
    let mut faults = vec![Fault::KillNats, Fault::PauseNats, Fault::WipeNats, Fault::NatsDiskFull];
    harms.extend(troubles.map(Harm::NatsLink));
    harms.extend([Harm::ClockJump(HOUR), Harm::ClockJump(-HOUR)]);
    if store == Store::Sqlite {
        harms.push(Harm::DiskFull);
        faults.extend(["orders", "orders", random.choice(SERVICES).unwrap()].map(Fault::PowerCut));
    } else {
        harms.extend(troubles.map(Harm::StoreLink));
        harms.push(Harm::CutBeforeCommit);
        faults.extend([Fault::KillPostgres, Fault::PostgresDiskFull, Fault::Failover]);
    }
    for harm in harms {
        let instances = random.choice::<[&[usize]; 3]>([&[0], &[1], &[0, 1]]).unwrap();
        faults.push(Fault::Service(random.choice(SERVICES).unwrap(), instances, harm));
    }
    // The follower is where an acknowledgement that came too early shows.
    faults.push(Fault::Service("orders", &[0, 1], Harm::KillWhileCommitting));
    // The coordinator has the most timers, and sets them an hour ahead before its clock comes back.
    faults.push(Fault::Service("orders", &[0, 1], Harm::ClockJump(HOUR)));
    random.shuffle(&mut faults);
    faults
}

/// Whole decks, until there are at least `faults`.
pub fn schedule(store: Store, faults: usize, random: &mut Rng) -> Vec<Round> {
    let (mut schedule, mut dealt) = (Vec::new(), 0);
    while dealt < faults {
        let mut rounds = Vec::<Round>::new();
        for fault in deck(store, random) {
            let timed = (fault, Duration::from_millis(random.u64(100..500)));
            let has_room = |round: &&mut Round| {
                round.0.len() < 3 && round.0.iter().all(|(other, _)| other.victim() != fault.victim())
            };
            match rounds.last_mut().filter(has_room).filter(|_| random.u8(0..4) > 0) {
                Some(round) => round.0.push(timed),
                None => rounds.push(Round(vec![timed])),
            }
        }
        rounds.insert(random.usize(..=rounds.len()), failing_commits_at_the_follower(store));
        // A stray needs NATS and its peers, so each has a round of its own.
        for service in ["tickets", "orders", random.choice(["store", "delivery"]).unwrap()] {
            let stray = Round(vec![(Fault::Stray(service), Duration::from_millis(500))]);
            rounds.insert(random.usize(..=rounds.len()), stray);
        }
        dealt += rounds.iter().map(|round| round.0.len()).sum::<usize>();
        schedule.extend(rounds);
    }
    schedule
}

/// A round of its own, since beside a fault of NATS no event would arrive to be lost.
fn failing_commits_at_the_follower(store: Store) -> Round {
    let harm = if store == Store::Sqlite { Harm::DiskFull } else { Harm::CutBeforeCommit };
    Round(vec![(Fault::Service("orders", &[0, 1], harm), Duration::from_millis(500))])
}

#[test]
fn a_seed_gives_one_schedule() {
    let deal = |seed| format!("{:?}", schedule(Store::OwnPostgres, 50, &mut Rng::with_seed(seed)));
    assert_eq!(deal(7), deal(7));
    assert_ne!(deal(7), deal(8));
}
