//! The points at which replay can stop a driver.

use std::ops::ControlFlow;

/// The points between a batch's stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The inputs have arrived.
    Received,
    /// Their rows are read.
    Loaded,
    /// The machine has decided.
    Stepped,
    /// The store has confirmed the commit.
    Committed,
    /// The messages have left, and nothing is acknowledged yet.
    Sent,
}

/// Whoever decides how far a batch gets. Replay pauses and stops a driver through this. A service runs its
/// driver [`Unchecked`], and has no setting that changes that.
pub(crate) trait Checkpoints {
    /// Whether a batch may wait at a checkpoint, where it must hold no lock.
    const PAUSES: bool = true;

    /// A break drops the batch there, as the death of the process would.
    fn reach(&mut self, _: Stage) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// A turn has ended with this outcome.
    fn finished(&mut self, _outcome: &'static str) {}
}

pub(super) struct Unchecked;

impl Checkpoints for Unchecked {
    const PAUSES: bool = false;
}
