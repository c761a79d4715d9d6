//! What may end a search early, and how to watch one from another thread.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use crate::{Cut, memory};

/// Reading the memory in use takes a few system calls, so a search does it no more often than this.
const MEMORY_INTERVAL: Duration = Duration::from_millis(2);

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
    /// How many bytes of resident memory, in the whole process. The default is two thirds of what the machine or the
    /// control group has, or a third of `ulimit -v` or `ulimit -d` if that is less.
    pub max_memory: Option<u64>,
}

impl Limits {
    /// The default for `max_states`, so that bounds which are too large end in a verdict.
    pub const MAX_STATES: NonZeroUsize = NonZeroUsize::new(30_000_000).unwrap();
}

impl Default for Limits {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Self { threads, max_states: Self::MAX_STATES, max_time: None, max_memory: *memory::DEFAULT_LIMIT }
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

/// How many bytes a small search may need beside those that it can reuse, such as for code that has yet to run.
const SMALL_SEARCH: u64 = 16 << 20;

/// The limits of a search that has started.
pub(crate) struct Budget<'a> {
    pub limits: &'a Limits,
    pub progress: &'a Progress,
    pub started: Instant,
    max_memory: Option<u64>,
    /// When the memory in use was last read, and what it was.
    memory: Mutex<(Instant, u64)>,
}

impl<'a> Budget<'a> {
    pub fn start(limits: &'a Limits, progress: &'a Progress) -> Self {
        progress.report(0);
        let started = Instant::now();
        let resident = memory::resident().unwrap_or(0);
        // The allocator keeps what an earlier search has freed, so this one may start at the limit. It reuses that
        // memory, and is cut short only if the process grows further.
        let room = |limit: u64| (limit / 64).max(SMALL_SEARCH.min(limit / 4));
        let max_memory = limits.max_memory.map(|limit| limit.max(resident + room(limit)));
        Self { limits, progress, started, max_memory, memory: Mutex::new((started, resident)) }
    }

    /// The limit that has been reached, other than the one on states, which each engine counts for itself.
    pub fn cut(&self) -> Option<Cut> {
        if self.progress.interrupted.load(Relaxed) {
            Some(Cut::Interrupted)
        } else if self.limits.max_time.is_some_and(|limit| self.started.elapsed() >= limit) {
            Some(Cut::MaxSeconds)
        } else if self.max_memory.is_some_and(|limit| self.resident() > limit) {
            Some(Cut::MaxMemory)
        } else {
            None
        }
    }

    fn resident(&self) -> u64 {
        let (read_at, bytes) = &mut *self.memory.lock().expect("reading the memory in use does not panic");
        if read_at.elapsed() >= MEMORY_INTERVAL {
            *bytes = memory::resident().unwrap_or(0);
            *read_at = Instant::now();
        }
        *bytes
    }
}
