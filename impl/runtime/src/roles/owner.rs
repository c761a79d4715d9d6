//! The owner's rows: records, the outbox, and the journal that is also every version's store.

use inlockstep_protocol::replication::owner::{Input, Outcome, Owner, State};
use inlockstep_protocol::replication::repair::Bucket;
use inlockstep_protocol::replication::{Event, Head, Record};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{Key, Name, Time};

use super::digests::Deltas;
use super::{Role, Slot, Slots, Turn, dirty, empty_slots, journalled};
use crate::store::{Changes, Connection, Result, Stored, Table, int, row, text};

pub(crate) static RECORDS: Table = Table {
    name: "records",
    key: &[text("collection"), text("key")],
    mutable: &[int("revision"), int("version"), text("value")],
    fixed: &[int("bucket")],
};

pub(crate) static OUTBOX: Table = Table {
    name: "outbox",
    key: &[text("collection"), text("key"), int("version")],
    mutable: &[],
    fixed: &[int("at")],
};

pub(crate) static JOURNAL: Table = Table {
    name: "owner_journal",
    key: &[text("collection"), text("key"), int("version")],
    mutable: &[],
    fixed: &[text("value"), text("condition"), text("outcome"), int("at")],
};

pub(crate) struct OwnerRole;

pub(crate) struct Job {
    pub(crate) collection: Name,
    pub(crate) at: Time,
    pub(crate) input: Input,
}

#[derive(Default)]
pub(crate) struct Owned {
    state: State,
    loaded: Option<Head>,
}

impl Job {
    fn subject(&self) -> (Name, Key) {
        (self.collection.clone(), self.input.key.clone())
    }
}

impl Role for OwnerRole {
    const NAME: &'static str = "owner";

    type Job = Job;
    type Rows = Slots<(Name, Key), Owned>;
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
        connection.select(&RECORDS, slots.keys().map(|(collection, key)| row![collection, key]), |row| {
            let (subject, revision) = ((row.take()?, row.take()?), row.take()?);
            let record = Record { version: row.take()?, content: row.take()? };
            let owned =
                Owned { loaded: Some(record.head()), state: State { latest: Some(record), outbox: Vec::new() } };
            found.push((subject, Slot::loaded(revision, None, owned)));
            Ok(())
        })?;
        slots.extend(found);
        Ok(slots)
    }

    fn step<'j>(&self, slots: &mut Self::Rows, job: &'j Job) -> Turn<'j, Self> {
        let slot = &mut slots[&job.subject()];
        let stepped = Received::new(&job.input).load(&mut slot.state.state).step(&Owner);
        slot.note(&stepped);
        Turn { job, stepped, view: slot.state.state.latest.clone() }
    }

    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [Turn<'_, Self>]) -> Changes<'a> {
        let (mut changes, mut deltas) = (Changes::new(&JOURNAL), Deltas::default());
        let now = turns.last().map(|turn| turn.job.at);
        for ((collection, key), slot) in dirty(slots) {
            let Owned { state: State { latest: Some(latest), outbox }, loaded } = &slot.state else { continue };
            let columns = row![latest.version, &latest.content, Bucket::of(key)];
            changes.save(&RECORDS, row![collection, key], slot.revision, columns);
            deltas.replace(collection, key, *loaded, Some(latest.head()));
            for unsent in outbox {
                changes.insert(&OUTBOX, row![collection, key, unsent.version, now]);
            }
        }
        deltas.write(Self::NAME, &mut changes);
        for Turn { job: Job { collection, at, input }, stepped, view } in journalled(turns) {
            let (version, outcome) = (view.as_ref().map(|record| record.version), stepped.outcome().name());
            let entry = row![collection, &input.key, version, &input.content, Stored(&input.condition), outcome, *at];
            changes.insert(&JOURNAL, entry);
        }
        changes
    }
}
