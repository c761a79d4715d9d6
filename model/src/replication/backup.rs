//! The backups of a run.

use super::data::Stamp;
use crate::system::RowId;

/// How far the run has come with its one restore.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Backup {
    #[default]
    NotTaken,
    /// Some services' rows, in the order of the services, and the owner's outbox.
    Taken(Vec<(u8, Vec<RowId>)>, Vec<Stamp>),
    /// The owner runs on its backup, and has yet to be [fenced](super::fence).
    GoneBack,
    Restored,
}

impl Backup {
    pub fn pack(&self, put: &mut impl FnMut(u32)) {
        match self {
            Self::NotTaken => put(0),
            Self::Restored => put(1),
            Self::GoneBack => put(2),
            Self::Taken(taken, unsent) => {
                put(3 + (unsent.len() as u32) * 4 + taken.iter().map(|(service, _)| 1 << service).sum::<u32>());
                taken.iter().flat_map(|(_, rows)| rows).for_each(|row| put(row.number()));
                unsent.iter().for_each(|stamp| stamp.pack(true, put));
            }
        }
    }
}
