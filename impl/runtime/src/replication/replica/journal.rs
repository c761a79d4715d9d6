//! A replica's turns as entries of its journal, and back. An event's entry is also the one stored copy of its value.

use bytes::Bytes;
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::replication::replica::{Input, InputKind, Objection, Outcome};

use super::job::{Job, Payload, Subject, View};
use super::tables::{JOURNAL, letter_cells, read_letter};
use crate::replication::records::read_event;
use crate::retention::KEPT;
use crate::store::{Changes, Result, Row, StoreError, cells};

/// Adds the entry of a turn that has changed something, and says whether it has one.
pub(super) fn write_entry<'a>(job: &'a Job, outcome: Outcome, view: &View, changes: &mut Changes<'a>) -> bool {
    let (head, letter) = match (job.input, view.objection.map(Objection::letter)) {
        (Input::Poison(letter) | Input::Drop(letter), _) | (Input::Event(_), Some(letter)) => (None, Some(letter)),
        // A repeat that only brings a mark has its version's entry already.
        (Input::Event(_) | Input::Oldest(_), _) if outcome == Outcome::Erased => return false,
        (Input::Event(head) | Input::Oldest(head), _) => (Some(head), None),
        // These only take entries away.
        (Input::Foreign | Input::Prune(_) | Input::Unpark(_) | Input::Reset, _) => return false,
    };
    let (letter, number) = letter.map(letter_cells).unzip();
    let entry = cells! {
        collection: &job.subject.collection,
        key: job.subject.key_text(),
        version: head.map(|head| head.version),
        fingerprint: head.map(|head| head.fingerprint),
        chain: head.and_then(|head| head.chain),
        erased: head.and_then(|head| head.erased),
        value: if let (Payload::Content(content), Some(_)) = (&job.payload, head) { content.value() } else { None },
        letter,
        number,
        outcome: outcome.name(),
        through: view.latest.filter(|_| outcome.applies()),
        at: job.at,
    };
    changes.insert(&JOURNAL, entry);
    true
}

/// The input that an entry records. The journal has neither the reason nor the bytes of a dead letter.
pub(crate) fn read_entry(entry: &Row<'_>) -> Result<Job> {
    let (outcome, at): (String, _) = (entry.get("outcome")?, entry.get("at")?);
    let kind = if outcome == KEPT { Some(InputKind::Oldest) } else { Outcome::from_name(&outcome).and_then(cause) };
    let event = |oldest| Ok(Job::event(entry.get("collection")?, Event { oldest, ..read_event(entry)? }, at));
    match kind {
        Some(InputKind::Event) => event(false),
        Some(InputKind::Oldest) => event(true),
        Some(InputKind::Poison) => {
            Ok(Job::poison(Subject::read(entry)?, read_letter(entry)?, String::new(), Bytes::new(), at))
        }
        Some(InputKind::Drop) => Ok(Job::drop_letter(Subject::read(entry)?, read_letter(entry)?, at)),
        Some(InputKind::Foreign | InputKind::Prune | InputKind::Unpark | InputKind::Reset) | None => {
            Err(StoreError::Corrupt(format!("no entry has the outcome {outcome:?}")))
        }
    }
}

/// An input that changes something with this outcome, whatever the replica's settings are by now.
fn cause(outcome: Outcome) -> Option<InputKind> {
    match outcome {
        Outcome::Applied | Outcome::Parked | Outcome::Erased => Some(InputKind::Event),
        Outcome::Jumped => Some(InputKind::Oldest),
        Outcome::DeadLetter => Some(InputKind::Poison),
        Outcome::Dropped => Some(InputKind::Drop),
        Outcome::Pruned => Some(InputKind::Prune),
        Outcome::Unparked => Some(InputKind::Unpark),
        Outcome::Reset => Some(InputKind::Reset),
        Outcome::Duplicate | Outcome::Deferred | Outcome::Forked | Outcome::Foreign => None,
    }
}
