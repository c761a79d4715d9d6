//! Drives Lockstep's production driver through the model's traces, on a real nats-server and real databases.
//!
//! The model and the runtime share their state machines, so the rules are the same. Replay shows that the rest is too:
//! that the driver, the SQL and JetStream do what the model's environment does. A trace decides which message arrives,
//! which timer fires and between which stages an instance dies. After each step the stored rows and the messages on
//! the wire must equal the model's.

mod difference;
mod forks;
mod instances;
mod plan;
mod player;
mod report;
mod rerun;
mod servers;
mod stream;

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use fastrand::Rng;
use inlockstep_model::{Bounds, Reductions, Restored, Scenario, Viewer};
use inlockstep_runtime::harness::Failure;

use crate::plan::Plan;
use crate::player::Player;
pub use crate::report::{Covered, Mismatch, Report};
pub use crate::rerun::Rerun;
pub use crate::servers::{Servers, Store};

const MAX_THREADS: usize = 4;
/// Traces stay among the first states of a graph that is larger than this.
const MAX_STATES: usize = 1_000_000;
/// A flawed variant's graph may have no end, and it departs from the runtime early.
const MAX_FLAWED_STATES: usize = 20_000;

/// Why replay could not run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(Failure);

/// Which traces to replay.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Exactly how many. Without it, enough to cover every pair of stored state and input, and every kind of action.
    pub traces: Option<NonZero<usize>>,
    /// The same seed gives the same traces.
    pub seed: u64,
    /// Whether to deliver, too, the messages that the checker forgets because they can change nothing. The graph is
    /// much larger with them.
    pub dead_messages: bool,
}

/// How far a replay has come. Another thread can watch it.
#[derive(Debug, Default)]
pub struct Progress {
    begun: AtomicUsize,
    planned: AtomicUsize,
}

impl Progress {
    /// The traces begun so far, and how many there are. Both are 0 while the graph is explored.
    pub fn traces(&self) -> (usize, usize) {
        let planned = self.planned.load(Ordering::Relaxed);
        (self.begun.load(Ordering::Relaxed).min(planned), planned)
    }
}

/// Replays traces of a scenario, and stops early at a mismatch. This blocks, and must not be called from async code.
pub fn replay(scenario: &Scenario, servers: &Servers, options: &Options, progress: &Progress) -> Result<Report, Error> {
    if let Bounds::Reservation(bounds) = scenario.bounds()
        && bounds.participant_instances > 1
        && (bounds.orders > 1 || bounds.restocks)
    {
        let cause = "several participant instances can be replayed only with one order and no restocks: the model \
                     refuses a commit after any other at that participant, and a store only if they share a hold or a pool";
        return Err(Error(cause.into()));
    }
    if matches!(scenario.bounds(), Bounds::Reservation(bounds) if bounds.valid_until) {
        return Err(Error("`valid_until` cannot be replayed: a built-in participant's yes never lapses".into()));
    }
    // A real stream keeps its order, which shows once the broker has lost something or a consumer starts again.
    let keeps_order = matches!(scenario.bounds(), Bounds::Replication(bounds) if bounds.broker_loss || bounds.restore == Some(Restored::Replica));
    let reductions =
        Reductions { unordered_entries: !keeps_order, dead_messages: !options.dead_messages, ..Reductions::ALL };
    let viewer = scenario.clone().with_reductions(reductions).viewer();
    let graph = viewer.graph(if scenario.variant().is_some() { MAX_FLAWED_STATES } else { MAX_STATES });
    let paths = Plan::new(&graph, options.seed).choose(options.traces);
    progress.begun.store(0, Ordering::Relaxed);
    progress.planned.store(paths.len(), Ordering::Relaxed);

    let run =
        Run { scenario, servers, viewer: &viewer, paths: &paths, seed: options.seed, progress, stop: false.into() };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(paths.len());
    let shares = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(|| run.work().inspect_err(|_| run.halt()))).collect();
        let join = |thread: std::thread::ScopedJoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().map(join).collect::<Result<Vec<_>, _>>()
    });
    Ok(Report::of(&graph, &paths, shares.map_err(Error)?.into_iter().flatten()))
}

/// What the threads of one replay share. Each has a deployment of its own.
struct Run<'a> {
    scenario: &'a Scenario,
    servers: &'a Servers,
    viewer: &'a Viewer,
    paths: &'a [Vec<usize>],
    seed: u64,
    progress: &'a Progress,
    stop: AtomicBool,
}

impl Run<'_> {
    fn halt(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    fn work(&self) -> Result<Vec<report::Played>, Failure> {
        let deploy =
            || Player::new(self.servers.deploy(self.scenario.bounds(), self.viewer)?, self.viewer.initial_stores());
        let (mut player, mut played) = (deploy()?, Vec::new());
        while !self.stop.load(Ordering::Relaxed) {
            let trace = self.progress.begun.fetch_add(1, Ordering::Relaxed);
            let Some(path) = self.paths.get(trace) else { break };
            let moves = self.viewer.moves(path)?;
            // Each trace has chances of its own, whichever thread runs it.
            let mix = |seed: u64, &number: &usize| Rng::with_seed(seed ^ number as u64).u64(..);
            let chance = || Rng::with_seed(path.iter().chain([&trace]).fold(self.seed, mix));
            let mut result = player.play(&moves, chance());
            let rerun = result
                .as_ref()
                .err()
                .and_then(|(step, difference)| Rerun::earned(trace + 1, *step, difference.cause()));
            if rerun.is_some() {
                player = deploy()?;
                result = player.play(&moves, chance());
            }
            let result = match result {
                Ok(deaths) => Ok(deaths),
                Err((steps, difference)) => {
                    self.halt();
                    let frames = self.viewer.trace(&path[..steps])?.frames.into_iter().skip(1);
                    Err(Mismatch { trace: trace + 1, steps: frames.map(|frame| frame.sentence).collect(), difference })
                }
            };
            played.push(report::Played { trace, result, rerun });
        }
        Ok(played)
    }
}
