//! An owner's turns as entries of its journal, and back. Each entry is also the one stored copy of an old version.

use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::owner::{Condition, Input, InputKind, Outcome, Write};
use inlockstep_protocol::replication::{Chain, Record, Version};
use inlockstep_protocol::{Name, Time};

use super::tables::JOURNAL;
use crate::replication::records::read_event;
use crate::retention::KEPT;
use crate::store::{Changes, Result, Row, StoreError, Stored, cells};

pub(crate) struct Job {
    pub(crate) collection: Name,
    pub(crate) at: Time,
    pub(crate) input: Input,
}

/// A key's newest version after a turn.
pub(crate) struct View {
    pub(crate) latest: Option<Record>,
    pub(super) chain: Option<Chain>,
    pub(super) erased: Option<Version>,
}

pub(super) fn write_entry<'a>(
    job: &'a Job,
    outcome: Outcome,
    view: &'a View,
    actor: Option<&'a Name>,
    changes: &mut Changes<'a>,
) {
    let condition = match &job.input {
        Input::Write(write) => &write.condition,
        Input::Erase(..) | Input::Recover(_) => &Condition::Any,
        // It only takes entries away.
        Input::Prune(..) => return,
    };
    let (version, value) = view.latest.as_ref().map(|record| (record.version, &record.content)).unzip();
    let entry = cells! {
        collection: &job.collection,
        key: job.input.key(),
        version,
        value,
        chain: view.chain,
        erased: view.erased,
        condition: Stored(condition),
        outcome: outcome.name(),
        at: job.at,
        actor,
    };
    changes.insert(&JOURNAL, entry);
}

/// The input that an entry records. One whose predecessors are gone is taken as given, as a recovered version is.
pub(crate) fn read_entry(entry: &Row<'_>) -> Result<Job> {
    let outcome: String = entry.get("outcome")?;
    let kind = if outcome == KEPT { Some(InputKind::Recover) } else { Outcome::from_name(&outcome).and_then(cause) };
    let key = entry.get("key")?;
    let input = match kind {
        Some(InputKind::Write) => {
            Input::Write(Write { key, content: entry.get("value")?, condition: entry.json("condition")? })
        }
        Some(InputKind::Erase) if outcome == Outcome::HistoryErased.name() => Input::Erase(key, Keep::Current),
        Some(InputKind::Erase) => Input::Erase(key, Keep::Nothing),
        Some(InputKind::Recover) => Input::Recover(read_event(entry)?),
        Some(InputKind::Prune) | None => {
            return Err(StoreError::Corrupt(format!("no entry has the outcome {outcome:?}")));
        }
    };
    Ok(Job { collection: entry.get("collection")?, at: entry.get("at")?, input })
}

/// The input that has changed something with this outcome.
fn cause(outcome: Outcome) -> Option<InputKind> {
    match outcome {
        Outcome::Created | Outcome::Updated | Outcome::Deleted => Some(InputKind::Write),
        Outcome::Erased | Outcome::HistoryErased => Some(InputKind::Erase),
        Outcome::Recovered => Some(InputKind::Recover),
        Outcome::Pruned => Some(InputKind::Prune),
        Outcome::Unchanged | Outcome::Missing | Outcome::PreconditionFailed | Outcome::Unfitting | Outcome::Unsent => {
            None
        }
    }
}
