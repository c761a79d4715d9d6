//! When a sweep, of a capture or of a mirror, takes its next step.

use std::time::Duration;

use inlockstep_protocol::replication::capture::{Stage, Sweep};
use tokio::time::Instant;

/// A routine sweep rests this many times as long as its last page took, so its cost is the same on any table.
const REST: u32 = 100;

pub(crate) struct Pace {
    every: Duration,
    due: Instant,
}

impl Pace {
    /// The first step is due at once, since anything may have happened while the service was down.
    pub(crate) fn new(every: Duration) -> Self {
        Self { every, due: Instant::now() }
    }

    pub(crate) fn until_due(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    pub(crate) fn is_due(&self) -> bool {
        self.until_due().is_zero()
    }

    pub(crate) fn wait(&mut self, pause: Duration) {
        self.due = Instant::now() + pause;
    }

    /// Takes where a turn has left the sweep. Where one difference was found, more are likely.
    pub(crate) fn note(&mut self, sweep: &Sweep, has_stepped: bool, has_mended: bool, took: Duration) {
        self.wait(match &sweep.stage {
            _ if sweep.is_asked() => Duration::ZERO,
            _ if !has_stepped => return,
            Stage::Done => self.every,
            Stage::Records(Some(_)) | Stage::Rows(Some(_)) if !has_mended => (took * REST).min(self.every),
            Stage::Draining | Stage::Records(_) | Stage::Rows(_) => Duration::ZERO,
        });
    }
}
