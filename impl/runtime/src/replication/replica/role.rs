//! How a replica's turns load and write their rows.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bytes::Bytes;
use inlockstep_protocol::replication::chained::replica::{self as chained, Outcome, Replica, State};
use inlockstep_protocol::replication::repair::Bucket;
use inlockstep_protocol::replication::replica::{self, Contradiction, Input, Letter};
use inlockstep_protocol::replication::{Fingerprint, Head, Version};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{Name, identity};
use itertools::Itertools;

use super::job::{Job, Payload, Subject};
use super::mirror::Mirror;
use super::tables::{DEAD_LETTERS, JOURNAL, REPLICAS, SIDE, letter_id, read_latest, read_link};
use super::versions::{self, Places};
use super::{forgetting, queries};
use crate::driver::{Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::peers::{PeerId, PeerRows, Peers};
use crate::replication::digests::Deltas;
use crate::replication::records::{live_cell, read_event};
use crate::retention::KEPT;
use crate::store::{Changes, Connection, Result, Row, cells, params};

const PARKED_CHUNK: usize = 256;

pub(crate) struct ReplicaRole {
    /// The rules of each collection that the service keeps.
    pub(crate) rules: BTreeMap<Name, replica::Replica>,
    pub(crate) peers: Peers,
    pub(crate) mirrors: Vec<Mirror>,
}

pub(crate) struct Rows {
    keys: Keys,
    owners: PeerRows,
}

type Keys = Slots<Subject, ReplicatedKey>;

#[derive(Default)]
pub(crate) struct ReplicatedKey {
    /// It has only the parked versions and dead letters that this batch can touch.
    state: State,
    loaded: Option<Head>,
    loaded_dead: BTreeSet<Letter>,
    loaded_mark: Option<Version>,
    parked_unloaded: i64,
    /// The entry of the version that was `loaded`.
    entry: Option<i64>,
    recent: Places,
    /// What is stored as each version that a followed event of this batch claims to be.
    stored: BTreeMap<Version, Fingerprint>,
}

pub(crate) struct View {
    /// The last version applied.
    pub(crate) latest: Option<Version>,
    /// Why the job's event was taken as poison.
    pub(crate) contradiction: Option<Contradiction>,
}

impl View {
    /// What the machine was given for a job.
    fn input(&self, job: &Job) -> Input {
        self.contradiction.map_or(job.input, Contradiction::poison)
    }

    /// The reason and the bytes to keep, if the job was poison.
    pub(super) fn poison<'j>(&self, job: &'j Job) -> Option<(String, &'j [u8])> {
        match (&job.payload, self.contradiction) {
            (Payload::Poison { reason, bytes }, _) => Some((reason.clone(), bytes)),
            (Payload::Content(_), Some(why)) => Some((why.to_string(), job.followed.as_ref()?)),
            (Payload::Content(_) | Payload::None, _) => None,
        }
    }
}

impl ReplicaRole {
    /// A dead letter can outlive its collection's place in the configuration, and must still be dropped.
    fn rules(&self, collection: &Name) -> Replica {
        Replica(self.rules.get(collection).copied().unwrap_or_default())
    }

    /// Loads the parked versions that the arriving events may repeat or release.
    fn load_parked(&self, connection: &mut Connection, slots: &mut Keys, jobs: &[&Job]) -> Result<()> {
        let mut arrivals: HashMap<&Subject, BTreeSet<Version>> = HashMap::new();
        for job in jobs {
            if let Input::Event(head) = job.input
                && let ReplicatedKey { parked_unloaded: 1.., state, .. } = &slots[&job.subject].state
                && Replica::may_be_parked(state, head.version)
            {
                arrivals.entry(&job.subject).or_default().insert(head.version);
            }
        }
        let wanted =
            arrivals.iter().flat_map(|(subject, versions)| versions.iter().map(|it| place(slots, subject, *it)));
        versions::each_version(connection, Vec::from_iter(wanted), &["fingerprint", "chain"], |row| {
            slots[&Subject::read(row)?].state.state.park(read_link(row)?);
            Ok(())
        })?;
        let jumping: HashSet<_> = jobs.iter().filter(|job| job.skips_gaps).map(|job| &job.subject).collect();
        for (subject, arriving) in arrivals {
            let ReplicatedKey { state, parked_unloaded, recent, .. } = &mut slots[subject].state;
            if jumping.contains(subject) {
                let from = state.key.version().map_or(Version(0), Version::next);
                let all = queries::links_from(connection, subject, recent, from, *parked_unloaded as usize)?;
                all.into_iter().for_each(|link| state.park(link));
            }
            let read = |from| queries::links_from(connection, subject, recent, from, PARKED_CHUNK);
            self.rules(&subject.collection).load_parked(state, &arriving, PARKED_CHUNK, read)?;
            *parked_unloaded -= state.key.parked.len() as i64;
        }
        Ok(())
    }
}

/// A version, with its entry if that is a recent one.
fn place<'a>(slots: &Keys, subject: &'a Subject, version: Version) -> (&'a Name, &'a str, Version, Option<i64>) {
    (&subject.collection, subject.key_text(), version, slots[subject].state.recent.0.get(&version).copied())
}

/// Loads what is stored as the versions that followed events may repeat.
fn load_repeated(connection: &mut Connection, slots: &mut Keys, jobs: &[&Job]) -> Result<()> {
    let mut keys = Vec::new();
    for Job { subject, input, .. } in jobs.iter().filter(|job| job.followed.is_some()) {
        let ReplicatedKey { state, .. } = &slots[subject].state;
        if let Input::Event(Head { version, .. }) = *input
            && (Some(version) <= state.key.version() || state.key.parked.contains_key(&version))
        {
            keys.push(place(slots, subject, version));
        }
    }
    versions::each_version(connection, keys, &["fingerprint"], |row| {
        slots[&Subject::read(row)?].state.stored.insert(row.get("version")?, row.get("fingerprint")?);
        Ok(())
    })
}

/// Why a followed event cannot be taken, given what its key has stored.
fn contradiction(key: &ReplicatedKey, job: &Job) -> Option<Contradiction> {
    let Input::Event(event) = job.input else { return None };
    replica::Replica::admit_repeat(event, *key.stored.get(&event.version)?).err()
}

fn load_letters(connection: &mut Connection, slots: &mut Keys, jobs: &[&Job]) -> Result<()> {
    let ids = jobs.iter().filter_map(|job| {
        let input = contradiction(&slots[&job.subject].state, job).map_or(job.input, Contradiction::poison);
        let (Input::Poison(letter) | Input::Drop(letter)) = input else { return None };
        Some(params![letter_id(&job.subject, letter)])
    });
    let ids: Vec<_> = ids.collect();
    connection.select_columns(&DEAD_LETTERS, &["collection", "key", "letter"], ids, |row| {
        if let Some(slot) = slots.get_mut(&Subject::read(row)?) {
            let letter = row.get("letter")?;
            slot.state.state.key.dead.insert(letter);
            slot.state.loaded_dead.insert(letter);
        }
        Ok(())
    })
}

impl Role for ReplicaRole {
    const NAME: &'static str = SIDE;

    type Job = Job;
    type Rows = Rows;
    type Outcome = Outcome;
    type Message = Head;
    type View = View;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::all().map(Outcome::name)
    }

    fn weight(job: &Job) -> usize {
        match &job.payload {
            Payload::Content(content) => content.value().map_or(0, |value| value.as_str().len()),
            Payload::Poison { bytes, .. } => bytes.len(),
            Payload::None => 0,
        }
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Job]) -> Result<Self::Rows> {
        // The pins are read first, so the keys cannot be older than they are.
        let senders = jobs.iter().filter(|job| job.sender.is_some()).map(|job| &job.subject.collection);
        let owners = self.peers.load(connection, senders.dedup().cloned().map(PeerId::Owner))?;
        // In this order, a large batch finds each page of the table once.
        let subjects: Vec<_> = jobs.iter().map(|job| &job.subject).sorted_unstable().dedup().collect();
        let mut slots: Keys = empty_slots(subjects.iter().copied().cloned());
        connection.select(&REPLICAS, subjects.into_iter().map(Subject::as_params), |row| {
            let latest = read_latest(row)?;
            let mut state = State::at(latest);
            state.erased = row.get("erased")?;
            let replicated = ReplicatedKey {
                loaded_mark: state.erased,
                state,
                loaded: latest.map(|link| link.head),
                loaded_dead: BTreeSet::new(),
                parked_unloaded: row.get("parked")?,
                entry: row.get("entry")?,
                recent: row.get("recent")?,
                stored: BTreeMap::new(),
            };
            slots[&Subject::read(row)?] = Slot::loaded(row.get("revision")?, None, replicated);
            Ok(())
        })?;
        self.load_parked(connection, &mut slots, jobs)?;
        load_repeated(connection, &mut slots, jobs)?;
        load_letters(connection, &mut slots, jobs)?;
        Ok(Rows { keys: slots, owners })
    }

    fn step<'j>(&self, rows: &mut Rows, job: &'j Job) -> SteppedTurn<'j, Self> {
        let collection = &job.subject.collection;
        let sender = match &job.sender {
            Some(sender) => rows.owners.hear(&PeerId::Owner(collection.clone()), sender, job.at),
            None => identity::Outcome::Accepted,
        };
        let slot = &mut rows.keys[&job.subject];
        let contradiction = contradiction(&slot.state, job);
        let input = contradiction.map_or(job.input, Contradiction::poison);
        let arrival = chained::Input::new(input, job.chain, sender).skipping_gaps(job.skips_gaps).erasing(job.erased);
        let stepped = Received::new(&arrival).load(&mut slot.state.state).step(&self.rules(collection));
        slot.note(&stepped);
        if let (Input::Event(event), true) = (input, job.followed.is_some() && stepped.changed()) {
            slot.state.stored.insert(event.version, event.fingerprint);
        }
        SteppedTurn { job, stepped, view: View { latest: slot.state.state.key.version(), contradiction } }
    }

    fn changes<'a>(&self, Rows { keys: slots, owners }: &'a Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        let mut deltas = Deltas::default();
        owners.write(&mut changes);
        // A repeat that only brings a mark has its version's entry already.
        let entries: Vec<_> = journalled(turns)
            .filter(|turn| !is_discarded(slots, turn) && *turn.stepped.outcome() != Outcome::Erased)
            .collect();
        entries.iter().for_each(|turn| write_journal_entry(turn, &mut changes));
        if changed_slots(slots).next().is_some() {
            changes.then(move |connection| write_keys(connection, slots, &entries, turns));
        }
        for (Subject { collection, key }, slot) in changed_slots(slots) {
            let (ReplicatedKey { state, loaded, loaded_mark, .. }, Some(key)) = (&slot.state, key) else { continue };
            deltas.replace(collection, key, *loaded, state.key.latest);
            if let Some((mark, turn)) = state.erased.filter(|_| state.erased != *loaded_mark).zip(turns.last()) {
                changes.then(move |connection| forgetting::erase(connection, collection, key, mark, turn.job.at));
            }
        }
        deltas.write(Self::NAME, &mut changes);
        let applied = turns.iter().filter(|turn| turn.stepped.outcome().applies()).count();
        for mirror in self.mirrors.iter().filter(|_| applied > 0) {
            let mirror = mirror.clone();
            changes.then(move |connection| mirror.keep_up(connection, applied));
        }
        changes
    }
}

/// Writes the keys' rows, now that the journal has numbered these `entries`. They are its last, as the commit has its lock.
#[deny(unused_variables, reason = "a field that is not stored must not compile")]
fn write_keys(
    connection: &mut Connection,
    slots: &Keys,
    entries: &[&SteppedTurn<'_, ReplicaRole>],
    turns: &[SteppedTurn<'_, ReplicaRole>],
) -> Result<()> {
    let mut added = vec![Vec::new(); slots.len()];
    for (entry, turn) in (connection.last_seq(&JOURNAL)? + 1 - entries.len() as i64..).zip(entries) {
        if let (Input::Event(head), Some(slot)) = (turn.view.input(turn.job), slots.get_index_of(&turn.job.subject)) {
            added[slot].push((head.version, entry));
        }
    }
    let mut changes = Changes::new(&JOURNAL);
    for ((subject, slot), added) in slots.iter().zip(added).filter(|((_, slot), _)| slot.is_changed()) {
        let ReplicatedKey { state, loaded, loaded_dead, loaded_mark: _, parked_unloaded, entry, recent, stored: _ } =
            &slot.state;
        let State { key: replica::State { latest, parked, dead }, chain, discarded, erased, .. } = state;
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
        let (version, fingerprint) = latest.map(|Head { version, fingerprint }| (version, fingerprint)).unzip();
        let entry = match version.filter(|_| latest != loaded).map(|version| (version, recent.0.get(&version))) {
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
            fingerprint,
            parked: parked_unloaded + parked.len() as i64,
            bucket: subject.key.as_ref().map(Bucket::of),
            chain: *chain,
            chained: chain.and(version),
            erased: *erased,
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
fn is_discarded(slots: &Keys, SteppedTurn { job, stepped, .. }: &SteppedTurn<'_, ReplicaRole>) -> bool {
    *stepped.outcome() == Outcome::Taken(replica::Outcome::Parked)
        && matches!(job.input, Input::Event(head) if slots[&job.subject].state.state.discarded.contains(&head.version))
}

fn write_journal_entry<'a>(turn: &'a SteppedTurn<'_, ReplicaRole>, changes: &mut Changes<'a>) {
    let Job { subject, at, payload, chain, erased, .. } = turn.job;
    let (head, letter) = match turn.view.input(turn.job) {
        Input::Event(head) => (Some(head), None),
        Input::Poison(letter) | Input::Drop(letter) => (None, Some(letter)),
    };
    let (version, fingerprint) = head.map(|head| (head.version, head.fingerprint)).unzip();
    let entry = cells! {
        collection: &subject.collection,
        key: subject.key_text(),
        version,
        fingerprint,
        value: if let (Payload::Content(content), None) = (payload, letter) { content.value() } else { None },
        letter,
        outcome: turn.stepped.outcome().name(),
        through: turn.view.latest.filter(|latest| version.is_some_and(|version| version <= *latest)),
        at: *at,
        chain: *chain,
        erased: *erased,
    };
    changes.insert(&JOURNAL, entry);
}

/// The input that a journal entry records. The journal has neither the reason nor the bytes of a dead letter.
pub(crate) fn read_journal_entry(entry: &Row<'_>) -> Result<Job> {
    let at = entry.get("at")?;
    let Some(letter) = entry.get("letter")? else {
        let skips_gaps = [Outcome::Jumped.name(), KEPT].contains(&entry.get::<String>("outcome")?.as_str());
        return Ok(Job { skips_gaps, ..Job::event(entry.get("collection")?, read_event(entry)?, at) });
    };
    let subject = Subject::read(entry)?;
    Ok(if entry.get::<String>("outcome")? == replica::Outcome::Dropped.name() {
        Job::drop_letter(subject, letter, at)
    } else {
        Job::poison(subject, letter, String::new(), Bytes::new(), at)
    })
}

/// One batch can store a letter, drop it and store it again, so only what is new at its end is written, once.
fn write_new_letters<'a>(slots: &Keys, turns: &'a [SteppedTurn<'_, ReplicaRole>], changes: &mut Changes<'a>) {
    let mut written = BTreeSet::new();
    for SteppedTurn { job: job @ Job { subject, at, .. }, view, .. } in journalled(turns) {
        let (Input::Poison(letter), Some((reason, payload))) = (view.input(job), view.poison(job)) else { continue };
        let ReplicatedKey { state, loaded_dead, .. } = &slots[subject].state;
        let id = letter_id(subject, letter);
        if state.key.dead.contains(&letter) && !loaded_dead.contains(&letter) && written.insert(id.clone()) {
            let (collection, key) = (&subject.collection, subject.key_text());
            changes.insert(&DEAD_LETTERS, cells! { id, collection, key, letter, at: *at, reason, payload });
        }
    }
}
