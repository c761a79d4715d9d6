//! How the owner's turns load and write their rows.

use inlockstep_protocol::replication::owner::{Input, Outcome, Owner, State};
use inlockstep_protocol::replication::repair::Bucket;
use inlockstep_protocol::replication::{Event, Head, Record};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{Key, Name, Time};

use super::tables::{JOURNAL, OUTBOX, RECORDS};
use crate::driver::{Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::replication::digests::Deltas;
use crate::replication::records::{live_cell, read_record};
use crate::store::{Changes, Connection, Result, Row, Stored, cells, params};

pub(crate) struct OwnerRole;

pub(crate) struct Job {
    pub(crate) collection: Name,
    pub(crate) at: Time,
    pub(crate) input: Input,
}

#[derive(Default)]
pub(crate) struct OwnedKey {
    state: State,
    loaded: Option<Head>,
}

impl Job {
    fn subject(&self) -> (Name, Key) {
        (self.collection.clone(), self.input.key.clone())
    }
}

/// The input that a journal entry records.
pub(crate) fn read_journal_entry(entry: &Row<'_>) -> Result<Job> {
    let input = Input { key: entry.get("key")?, content: entry.get("value")?, condition: entry.json("condition")? };
    Ok(Job { collection: entry.get("collection")?, at: entry.get("at")?, input })
}

impl Role for OwnerRole {
    const NAME: &'static str = "owner";

    type Job = Job;
    type Rows = Slots<(Name, Key), OwnedKey>;
    type Outcome = Outcome;
    type Message = Event;
    type View = Option<Record>;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::ALL.iter().map(|outcome| outcome.name())
    }

    fn weight(job: &Job) -> usize {
        job.input.content.value().map_or(0, |value| value.as_str().len())
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Job]) -> Result<Self::Rows> {
        let mut slots: Self::Rows = empty_slots(jobs.iter().map(|job| job.subject()));
        let mut found = Vec::new();
        connection.select(&RECORDS, slots.keys().map(|(collection, key)| params![collection, key]), |row| {
            let subject = (row.get("collection")?, row.get("key")?);
            let record = read_record(row)?;
            let owned =
                OwnedKey { loaded: Some(record.head()), state: State { latest: Some(record), outbox: Vec::new() } };
            found.push((subject, Slot::loaded(row.get("revision")?, None, owned)));
            Ok(())
        })?;
        slots.extend(found);
        Ok(slots)
    }

    fn step<'j>(&self, slots: &mut Self::Rows, job: &'j Job) -> SteppedTurn<'j, Self> {
        let slot = &mut slots[&job.subject()];
        let stepped = Received::new(&job.input).load(&mut slot.state.state).step(&Owner);
        slot.note(&stepped);
        SteppedTurn { job, stepped, view: slot.state.state.latest.clone() }
    }

    #[deny(unused_variables, reason = "a field that is not stored must not compile")]
    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        let mut deltas = Deltas::default();
        let now = turns.last().map(|turn| turn.job.at);
        for ((collection, key), slot) in changed_slots(slots) {
            let OwnedKey { state: State { latest: Some(latest), outbox }, loaded } = &slot.state else { continue };
            let Record { version, content } = latest;
            let row = cells! { collection, key, version: *version, value: content, bucket: Bucket::of(key) };
            let head = Some(latest.head());
            changes.save(&RECORDS, slot.revision, row.into_iter().chain(live_cell(slot.revision, *loaded, head)));
            deltas.replace(collection, key, *loaded, head);
            for unsent in outbox {
                changes.insert(&OUTBOX, cells! { collection, key, version: unsent.version, at: now });
            }
        }
        deltas.write(Self::NAME, &mut changes);
        for SteppedTurn { job: Job { collection, at, input }, stepped, view } in journalled(turns) {
            let Input { key, content, condition } = input;
            let entry = cells! {
                collection,
                key,
                version: view.as_ref().map(|record| record.version),
                value: content,
                condition: Stored(condition),
                outcome: stepped.outcome().name(),
                at: *at,
            };
            changes.insert(&JOURNAL, entry);
        }
        changes
    }
}
