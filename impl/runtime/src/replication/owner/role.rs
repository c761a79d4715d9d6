//! How the owner's turns load and write their rows.

use inlockstep_protocol::replication::chained::owner::{Input, Outcome, Owner, State};
use inlockstep_protocol::replication::chained::{Chain, Event};
use inlockstep_protocol::replication::owner::{self, Condition};
use inlockstep_protocol::replication::pages::Size;
use inlockstep_protocol::replication::repair::Bucket;
use inlockstep_protocol::replication::{Content, Head, Record, Version};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{Key, Name, Time};

use super::forgetting;
use super::tables::{JOURNAL, OUTBOX, RECORDS, SIDE};
use crate::Error;
use crate::driver::{Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::replication::digests::Deltas;
use crate::replication::records::{live_cell, read_current_chain, read_event, read_record};
use crate::retention::KEPT;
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
    loaded_mark: Option<Version>,
}

/// A key's newest version after a turn.
pub(crate) struct View {
    pub(crate) latest: Option<Record>,
    chain: Option<Chain>,
    erased: Option<Version>,
}

impl Job {
    fn subject(&self) -> (Name, Key) {
        (self.collection.clone(), self.input.key().clone())
    }
}

/// A value that no message can carry would be stored, and never reach a replica.
pub(crate) fn refuse_if_too_large(max_payload: usize, key: &Key, content: &Content) -> Result<(), Error> {
    let room = Size::within(max_payload).room_for(key);
    match content.value().map(|value| value.as_str().len()) {
        Some(bytes) if bytes > room => Err(Error::TooLargeForNats { bytes, max_payload, room }),
        Some(_) | None => Ok(()),
    }
}

/// The input that takes a version as given, whether or not the ones before it are known.
pub(crate) fn recovery_of(mut event: Event) -> Input {
    event.oldest = true;
    Input::Recover(event)
}

/// The input that a journal entry records, under the rules that wrote it.
pub(crate) fn read_journal_entry(entry: &Row<'_>) -> Result<Job> {
    let write =
        owner::Input { key: entry.get("key")?, content: entry.get("value")?, condition: entry.json("condition")? };
    let input = if [Outcome::Recovered.name(), KEPT].contains(&entry.get::<String>("outcome")?.as_str()) {
        recovery_of(read_event(entry)?)
    } else if entry.added::<Chain>("chain")?.is_some() {
        Input::Write(write)
    } else {
        Input::UnchainedWrite(write)
    };
    Ok(Job { collection: entry.get("collection")?, at: entry.get("at")?, input })
}

impl Role for OwnerRole {
    const NAME: &'static str = SIDE;

    type Job = Job;
    type Rows = Slots<(Name, Key), OwnedKey>;
    type Outcome = Outcome;
    type Message = Event;
    type View = View;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::all().map(Outcome::name)
    }

    fn weight(job: &Job) -> usize {
        job.input.content().value().map_or(0, |value| value.as_str().len())
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Job]) -> Result<Self::Rows> {
        let mut slots: Self::Rows = empty_slots(jobs.iter().map(|job| job.subject()));
        let mut found = Vec::new();
        connection.select(&RECORDS, slots.keys().map(|(collection, key)| params![collection, key]), |row| {
            let subject = (row.get("collection")?, row.get("key")?);
            let record = read_record(row)?;
            let loaded = Some(record.head());
            let mut state =
                State::new(owner::State { latest: Some(record), outbox: Vec::new() }, read_current_chain(row)?);
            state.erased = row.get("erased")?;
            let owned = OwnedKey { loaded, loaded_mark: state.erased, state };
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
        let State { key, chain, erased, .. } = &slot.state.state;
        SteppedTurn { job, stepped, view: View { latest: key.latest.clone(), chain: *chain, erased: *erased } }
    }

    #[deny(unused_variables, reason = "a field that is not stored must not compile")]
    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        let mut deltas = Deltas::default();
        let now = turns.last().map(|turn| turn.job.at);
        for ((collection, key), slot) in changed_slots(slots) {
            let OwnedKey { state: State { key: stored, chain, erased, .. }, loaded, loaded_mark } = &slot.state;
            let owner::State { latest: Some(latest), outbox } = stored else { continue };
            let Record { version, content } = latest;
            let row = cells! {
                collection,
                key,
                version: *version,
                value: content,
                bucket: Bucket::of(key),
                chain: *chain,
                chained: chain.map(|_| *version),
                erased: *erased,
            };
            let head = Some(latest.head());
            changes.save(&RECORDS, slot.revision, row.into_iter().chain(live_cell(slot.revision, *loaded, head)));
            deltas.replace(collection, key, *loaded, head);
            for unsent in outbox {
                changes.insert(&OUTBOX, cells! { collection, key, version: unsent.version, at: now });
            }
            if let Some((mark, at)) = erased.filter(|_| erased != loaded_mark).zip(now) {
                changes.then(move |connection| forgetting::erase(connection, collection, key, mark, at));
            }
        }
        deltas.write(Self::NAME, &mut changes);
        for SteppedTurn { job: Job { collection, at, input }, stepped, view } in journalled(turns) {
            let condition = if let Input::Write(write) | Input::UnchainedWrite(write) = input {
                &write.condition
            } else {
                &Condition::Any
            };
            let entry = cells! {
                collection,
                key: input.key(),
                version: view.latest.as_ref().map(|record| record.version),
                value: input.content(),
                chain: view.chain,
                erased: view.erased,
                condition: Stored(condition),
                outcome: stepped.outcome().name(),
                at: *at,
            };
            changes.insert(&JOURNAL, entry);
        }
        changes
    }
}
