//! How the owner's turns load and write their rows.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::replication::owner::{Input, Outcome, Owner, State, Write};
use inlockstep_protocol::replication::repair::{Bucket, Size};
use inlockstep_protocol::replication::{Content, Event, Head, Record, Version};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{Key, Name};

pub(crate) use super::journal::Job;
use super::journal::{self, View};
use super::tables::{JOURNAL, OUTBOX, RECORDS, SIDE};
use super::versions;
use crate::Error;
use crate::driver::{Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::replication::digests::Deltas;
use crate::replication::records::{live_cell, read_event};
use crate::store::{Changes, Connection, Result, Table, cells, int, params, text};

/// The outbox again, with all the versions of a key under one key.
static KEY_OUTBOX: Table =
    Table { name: OUTBOX.name, columns: &[text("collection").key(), text("key").key(), int("version")] };

pub(crate) struct OwnerRole;

#[derive(Default)]
pub(crate) struct OwnedKey {
    state: State,
    loaded: Option<Head>,
    loaded_outbox: BTreeSet<Version>,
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

impl Role for OwnerRole {
    const NAME: &'static str = SIDE;

    type Job = Job;
    type Rows = Slots<(Name, Key), OwnedKey>;
    type Outcome = Outcome;
    type Message = Event;
    type View = View;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::ALL.iter().map(|outcome| outcome.name())
    }

    fn weight(job: &Job) -> usize {
        match &job.input {
            Input::Write(Write { content, .. }) | Input::Recover(Event { record: Record { content, .. }, .. }) => {
                content.value().map_or(0, |value| value.as_str().len())
            }
            Input::Erase(..) | Input::Prune(..) => 0,
        }
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Job]) -> Result<Self::Rows> {
        let mut slots: Self::Rows = empty_slots(jobs.iter().map(|job| job.subject()));
        let mut found = Vec::new();
        connection.select(&RECORDS, slots.keys().map(|(collection, key)| params![collection, key]), |row| {
            let event = read_event(row)?;
            let (loaded, Event { key, record, chain, erased, .. }) = (Some(event.head()), event);
            let state = State { latest: Some(record), chain, erased, oldest: erased, outbox: BTreeSet::new() };
            let owned = OwnedKey { state, loaded, loaded_outbox: BTreeSet::new() };
            found.push(((row.get("collection")?, key), Slot::loaded(row.get("revision")?, None, owned)));
            Ok(())
        })?;
        slots.extend(found);
        let pruned = jobs.iter().filter(|job| matches!(job.input, Input::Prune(..)));
        connection.select(&KEY_OUTBOX, pruned.map(|job| params![&job.collection, job.input.key()]), |row| {
            let OwnedKey { state, loaded_outbox, .. } = &mut slots[&(row.get("collection")?, row.get("key")?)].state;
            state.outbox.insert(row.get("version")?);
            loaded_outbox.insert(row.get("version")?);
            Ok(())
        })?;
        Ok(slots)
    }

    fn step<'j>(&self, slots: &mut Self::Rows, job: &'j Job) -> SteppedTurn<'j, Self> {
        let slot = &mut slots[&job.subject()];
        let stepped = Received::new(&job.input).load(&mut slot.state.state).step(&Owner);
        slot.note(&stepped);
        let State { latest, chain, erased, .. } = &slot.state.state;
        SteppedTurn::new(job, stepped, View { latest: latest.clone(), chain: *chain, erased: *erased })
    }

    #[deny(unused_variables, reason = "a field that is not stored must not compile")]
    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        let mut deltas = Deltas::default();
        let mut shortened = BTreeMap::<&Name, BTreeMap<&Key, Version>>::new();
        let now = turns.last().map(|turn| turn.job.at);
        for ((collection, key), slot) in changed_slots(slots) {
            let OwnedKey { state: State { latest, chain, erased, oldest, outbox }, loaded, loaded_outbox } =
                &slot.state;
            let Some(latest @ Record { version, content }) = latest else { continue };
            let loaded_mark = loaded.and_then(|head| head.erased);
            if Some(*version) != loaded.map(|head| head.version) {
                let (head, bucket) = (Some(latest.head()), Bucket::of(key));
                let row = cells! { collection, key, version: *version, value: content, bucket, chain: *chain, erased: *erased };
                changes.save(&RECORDS, slot.revision, row.into_iter().chain(live_cell(slot.revision, *loaded, head)));
                deltas.replace(collection, key, *loaded, head);
            }
            for unsent in outbox.difference(loaded_outbox) {
                changes.insert(&OUTBOX, cells! { collection, key, version: *unsent, at: now });
            }
            if let Some(oldest) = oldest.filter(|_| *oldest != loaded_mark) {
                shortened.entry(collection).or_default().insert(key, oldest);
            }
            if let Some((mark, at)) = erased.filter(|_| *erased != loaded_mark).zip(now) {
                changes.then(move |connection| versions::erase(connection, collection, key, mark, at));
            }
        }
        for (collection, oldest) in shortened {
            changes.then(move |connection| versions::drop_before(connection, collection, &oldest));
        }
        deltas.write(Self::NAME, &mut changes);
        for SteppedTurn { job, stepped, view, actor } in journalled(turns) {
            journal::write_entry(job, *stepped.outcome(), view, actor.as_ref(), &mut changes);
        }
        changes
    }
}
