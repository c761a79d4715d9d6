//! What may end a search early, and how to watch one from another thread.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use crate::Cut;

/// What a search may use. One that reaches a limit is [`Incomplete`](crate::Verdict::Incomplete).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// How many threads. The default is one for each core, and results are the same for any number.
    pub threads: NonZeroUsize,
    /// How many states. The default is [`Limits::MAX_STATES`].
    pub max_states: NonZeroUsize,
    /// How long. The default is no limit.
    pub max_time: Option<Duration>,
}

impl Limits {
    /// The default for `max_states`, so that bounds which are too large end in a verdict and not out of memory.
    pub const MAX_STATES: NonZeroUsize = NonZeroUsize::new(30_000_000).unwrap();

    pub(crate) fn reached(&self, started: Instant, progress: &Progress) -> Option<Cut> {
        let is_overdue = self.max_time.is_some_and(|limit| started.elapsed() >= limit);
        progress.interrupted.load(Relaxed).then_some(Cut::Interrupted).or(is_overdue.then_some(Cut::MaxSeconds))
    }
}

impl Default for Limits {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Self { threads, max_states: Self::MAX_STATES, max_time: None }
    }
}

/// A search's progress, shared with the thread that shows it or stops it.
#[derive(Debug, Default)]
pub struct Progress {
    states: AtomicUsize,
    interrupted: AtomicBool,
}

impl Progress {
    /// How many states the current search has found.
    pub fn states(&self) -> usize {
        self.states.load(Relaxed)
    }

    /// Cuts the search short, and any later one that is given this value.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
    }

    pub(crate) fn report(&self, states: usize) {
        self.states.store(states, Relaxed);
    }
}
