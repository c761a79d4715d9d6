//! The points at which replay and the simulation can stop a driver.

use std::ops::ControlFlow;

use crate::host::{self, Point};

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
    /// Whether a batch must come to every checkpoint, which one that holds its journal's lock does not.
    const PAUSES: bool = true;

    /// A break drops the batch there, as the death of the process would.
    async fn reach(&mut self, _: Stage) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// A turn has ended with this outcome.
    fn finished(&mut self, _outcome: &'static str) {}
}

pub(super) struct Unchecked;

impl Checkpoints for Unchecked {
    const PAUSES: bool = false;
}

/// On a [host](host::Host), where a driver has no thread, other tasks get their turn between its stages.
pub(super) struct Interleaved;

impl Checkpoints for Interleaved {
    const PAUSES: bool = false;

    async fn reach(&mut self, stage: Stage) -> ControlFlow<()> {
        match stage {
            Stage::Received | Stage::Loaded => {}
            Stage::Stepped => host::pause(Point::Stepped).await,
            Stage::Committed => host::pause(Point::Committed).await,
            Stage::Sent => host::pause(Point::Sent).await,
        }
        ControlFlow::Continue(())
    }
}
