//! How a replica's turns load and write their rows.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::Head;
use inlockstep_protocol::replication::repair::Bucket;
use inlockstep_protocol::replication::replica::{Input, Outcome, Replica, State};
use inlockstep_protocol::turn::Received;
use itertools::Itertools;

use super::job::{Job, Payload, Subject, View};
use super::mirror::Mirror;
use super::tables::{DEAD_LETTERS, JOURNAL, REPLICAS, SIDE, letter_cells, letter_id};
use super::window::{self, Keys, ReplicatedKey};
use super::{journal, removal, tail, versions};
use crate::driver::{Role, SteppedTurn, changed_slots, journalled};
use crate::peers::{PeerId, PeerRows, Peers};
use crate::replication::digests::Deltas;
use crate::replication::records::live_cell;
use crate::retention::Place;
use crate::store::{Changes, Connection, Result, Stored, cells};

/// The default serves for the inputs that are no events, since no setting bears on those.
#[derive(Clone, Default)]
pub(crate) struct ReplicaRole {
    /// The rules of each collection that the service keeps.
    pub(crate) rules: BTreeMap<Name, Replica>,
    pub(crate) peers: Peers,
    pub(crate) mirrors: Vec<Mirror>,
}

pub(crate) struct Rows {
    keys: Keys,
    owners: PeerRows,
    /// The last change that the feed has lost by the batch's prunes, once they are written.
    pub(super) gone: Cell<Option<Place>>,
}

type Turn<'j> = SteppedTurn<'j, ReplicaRole>;

impl ReplicaRole {
    /// A dead letter can outlive its collection's place in the configuration, and must still be dropped.
    fn rules(&self, collection: &Name) -> Replica {
        self.rules.get(collection).copied().unwrap_or_default()
    }
}

impl Role for ReplicaRole {
    const NAME: &'static str = SIDE;

    type Job = Job;
    type Rows = Rows;
    type Outcome = Outcome;
    type Message = Head;
    type View = View;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::ALL.iter().map(|outcome| outcome.name())
    }

    fn weight(job: &Job) -> usize {
        match &job.payload {
            Payload::Content(content) => content.value().map_or(0, |value| value.as_str().len()),
            Payload::Poison(_) | Payload::None => job.bytes.len(),
        }
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Job]) -> Result<Self::Rows> {
        // The pins are read first, so the keys cannot be older than they are.
        let senders = jobs.iter().filter(|job| job.sender.is_some()).map(|job| &job.subject.collection);
        let owners = self.peers.load(connection, senders.dedup().cloned().map(PeerId::Owner))?;
        let keys = window::load(connection, jobs, &|collection| self.rules(collection))?;
        Ok(Rows { keys, owners, gone: Cell::default() })
    }

    fn step<'j>(&self, rows: &mut Rows, job: &'j Job) -> Turn<'j> {
        let collection = &job.subject.collection;
        let hear = |sender| rows.owners.hear(&PeerId::Owner(collection.clone()), sender, job.at);
        let input = if job.sender.as_ref().map(hear).is_none_or(|it| it.admits()) { job.input } else { Input::Foreign };
        let (rules, slot) = (self.rules(collection), &mut rows.keys[&job.subject]);
        let objection = rules.objection(&slot.state.state, input);
        let stepped = Received::new(&input).load(&mut slot.state.state).step(&rules);
        // These two leave no row to write: `changes` removes what they have given up.
        if !matches!(input, Input::Prune(_) | Input::Reset) {
            slot.note(&stepped);
        }
        SteppedTurn::new(job, stepped, View { latest: slot.state.state.version(), objection })
    }

    fn changes<'a>(&self, Rows { keys: slots, owners, gone }: &'a Rows, turns: &'a [Turn<'_>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        let mut deltas = Deltas::default();
        owners.write(&mut changes);
        let mut entries: Vec<_> = journalled(turns).filter(|turn| !is_discarded(slots, turn)).collect();
        entries.retain(|turn| journal::write_entry(turn.job, *turn.stepped.outcome(), &turn.view, &mut changes));
        if changed_slots(slots).next().is_some() {
            changes.then(move |connection| write_keys(connection, slots, &entries, turns));
        }
        for (Subject { collection, key }, slot) in slots {
            let (ReplicatedKey { state, loaded, .. }, Some(key)) = (&slot.state, key) else { continue };
            deltas.replace(collection, key, *loaded, state.latest);
            let new_mark = state.erased().filter(|_| state.erased() != loaded.and_then(|head| head.erased));
            if let Some((mark, turn)) = new_mark.zip(turns.last()) {
                changes.then(move |connection| removal::erase(connection, collection, key, mark, turn.job.at));
            }
        }
        deltas.write(Self::NAME, &mut changes);
        for (collection, subjects) in subjects_with(Outcome::Pruned, turns) {
            let oldest =
                subjects.into_iter().filter_map(|it| it.key.as_ref().zip(slots[it].state.state.oldest)).collect();
            changes.then(move |connection| {
                removal::drop_before(connection, collection, &oldest).map(|place| gone.set(gone.get().max(place)))
            });
        }
        for (collection, subjects) in subjects_with(Outcome::Reset, turns) {
            changes.then(move |connection| removal::remove_keys(connection, collection, &subjects));
        }
        for (_, subjects) in subjects_with(Outcome::Unparked, turns) {
            changes.then(move |connection| subjects.iter().try_for_each(|it| removal::remove_if_empty(connection, it)));
        }
        tail::note(turns.iter().filter_map(|turn| turn.job.entry.as_ref()), &mut changes);
        let applied = turns.iter().filter(|turn| turn.stepped.outcome().applies()).count();
        for mirror in self.mirrors.iter().filter(|_| applied > 0) {
            let mirror = mirror.clone();
            changes.then(move |connection| mirror.keep_up(connection, applied));
        }
        changes
    }
}

/// The subjects of the turns that had this outcome, by collection.
fn subjects_with<'a>(outcome: Outcome, turns: &'a [Turn<'_>]) -> impl Iterator<Item = (&'a Name, Vec<&'a Subject>)> {
    let subjects = turns.iter().filter(|turn| *turn.stepped.outcome() == outcome).map(|turn| &turn.job.subject);
    subjects.into_group_map_by(|&subject| &subject.collection).into_iter()
}

/// Writes the keys' rows, now that the journal has numbered these `entries`. They are its last, as the commit has its lock.
#[deny(unused_variables, reason = "a field that is not stored must not compile")]
fn write_keys(connection: &mut Connection, slots: &Keys, entries: &[&Turn<'_>], turns: &[Turn<'_>]) -> Result<()> {
    let mut added = vec![Vec::new(); slots.len()];
    for (entry, turn) in (connection.last_seq(&JOURNAL)? + 1 - entries.len() as i64..).zip(entries) {
        let stored = turn.job.input.head().filter(|_| turn.view.objection.is_none());
        if let Some((head, slot)) = stored.zip(slots.get_index_of(&turn.job.subject)) {
            added[slot].push((head.version, entry));
        }
    }
    let mut changes = Changes::new(&JOURNAL);
    for ((subject, slot), added) in slots.iter().zip(added).filter(|((_, slot), _)| slot.is_changed()) {
        let ReplicatedKey { state, loaded, loaded_dead, parked_unloaded, entry, recent } = &slot.state;
        let State { latest, applied: _, parked, dead, oldest: _, discarded } = state;
        let (collection, key, mut recent) = (&subject.collection, subject.key_text(), recent.clone());
        for version in discarded {
            let mut place = versions::places_beside(connection, collection, key, &recent, *version, 1)?;
            place.0.retain(|stored, _| stored == version);
            let mut deletion = Changes::new(&JOURNAL);
            versions::delete(collection, key, &place, &mut deletion);
            connection.write(&deletion)?;
            recent.0.remove(version);
        }
        recent.0.extend(added);
        let version = state.version();
        let moved = version.filter(|_| version != loaded.map(|head| head.version));
        let entry = match moved.map(|version| (version, recent.0.get(&version))) {
            None => *entry,
            Some((_, Some(entry))) => Some(*entry),
            Some((parked, None)) => {
                versions::places_beside(connection, collection, key, &recent, parked, 1)?.0.remove(&parked)
            }
        };
        let row = cells! {
            collection,
            key,
            version,
            fingerprint: latest.map(|head| head.fingerprint),
            chain: latest.and_then(|head| head.chain),
            erased: state.erased(),
            parked: parked_unloaded + parked.len() as i64,
            bucket: subject.key.as_ref().map(Bucket::of),
            entry,
            recent: recent.store(collection, key, &mut changes),
        };
        changes.save(&REPLICAS, slot.revision, row.into_iter().chain(live_cell(slot.revision, *loaded, *latest)));
        for dropped in loaded_dead.difference(dead) {
            changes.delete(&DEAD_LETTERS, cells! { id: letter_id(subject, *dropped) });
        }
    }
    write_new_letters(slots, turns, &mut changes);
    connection.write(&changes)
}

/// A parked version that is discarded leaves the journal, which then reads as if it had never come.
fn is_discarded(slots: &Keys, SteppedTurn { job, stepped, .. }: &Turn<'_>) -> bool {
    *stepped.outcome() == Outcome::Parked
        && job.input.head().is_some_and(|head| slots[&job.subject].state.state.discarded.contains(&head.version))
}

/// One batch can store a letter, drop it and store it again, so only what is new at its end is written, once.
fn write_new_letters<'a>(slots: &Keys, turns: &'a [Turn<'_>], changes: &mut Changes<'a>) {
    let mut written = BTreeSet::new();
    for SteppedTurn { job: job @ Job { subject, at, bytes, headers, .. }, view, .. } in journalled(turns) {
        let Some((letter, reason)) = view.letter(job) else { continue };
        let ReplicatedKey { state, loaded_dead, .. } = &slots[subject].state;
        let id = letter_id(subject, letter);
        if state.dead.contains(&letter) && !loaded_dead.contains(&letter) && written.insert(id.clone()) {
            let (collection, key, (letter, number)) = (&subject.collection, subject.key_text(), letter_cells(letter));
            changes.insert(
                &DEAD_LETTERS,
                cells! { id, collection, key, letter, number, at: *at, reason, payload: &bytes[..], headers: Stored(headers) },
            );
        }
    }
}
