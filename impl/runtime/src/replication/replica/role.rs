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
        let keys = arrivals.iter().flat_map(|(subject, versions)| {
            versions.iter().map(|version| params![&subject.collection, subject.key_text(), *version])
        });
        connection.select_columns(&JOURNAL, &["fingerprint", "chain"], keys, |row| {
            slots[&Subject::read(row)?].state.state.park(read_link(row)?);
            Ok(())
        })?;
        let jumping: HashSet<_> = jobs.iter().filter(|job| job.skips_gaps).map(|job| &job.subject).collect();
        for (subject, arriving) in arrivals {
            let ReplicatedKey { state, parked_unloaded, .. } = &mut slots[subject].state;
            if jumping.contains(subject) {
                let from = state.key.version().map_or(Version(0), Version::next);
                let all = queries::links_from(connection, subject, from, *parked_unloaded as usize)?;
                all.into_iter().for_each(|link| state.park(link));
            }
            let read = |from| queries::links_from(connection, subject, from, PARKED_CHUNK);
            self.rules(&subject.collection).load_parked(state, &arriving, PARKED_CHUNK, read)?;
            *parked_unloaded -= state.key.parked.len() as i64;
        }
        Ok(())
    }
}

/// Loads what is stored as the versions that followed events may repeat.
fn load_repeated(connection: &mut Connection, slots: &mut Keys, jobs: &[&Job]) -> Result<()> {
    let mut keys = Vec::new();
    for Job { subject, input, .. } in jobs.iter().filter(|job| job.followed.is_some()) {
        let ReplicatedKey { state, .. } = &slots[subject].state;
        if let Input::Event(Head { version, .. }) = *input
            && (Some(version) <= state.key.version() || state.key.parked.contains_key(&version))
        {
            keys.push(params![&subject.collection, subject.key_text(), version]);
        }
    }
    connection.select_columns(&JOURNAL, &["fingerprint"], keys, |row| {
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
        let mut slots: Keys = empty_slots(jobs.iter().map(|job| job.subject.clone()));
        let mut found = Vec::new();
        connection.select(&REPLICAS, slots.keys().map(Subject::as_params), |row| {
            let latest = read_latest(row)?;
            let mut state = State::at(latest);
            state.erased = row.get("erased")?;
            let replicated = ReplicatedKey {
                loaded_mark: state.erased,
                state,
                loaded: latest.map(|link| link.head),
                loaded_dead: BTreeSet::new(),
                parked_unloaded: row.get("parked")?,
                stored: BTreeMap::new(),
            };
            found.push((Subject::read(row)?, Slot::loaded(row.get("revision")?, None, replicated)));
            Ok(())
        })?;
        slots.extend(found);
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

    #[deny(unused_variables, reason = "a field that is not stored must not compile")]
    fn changes<'a>(&self, Rows { keys: slots, owners }: &'a Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        let mut deltas = Deltas::default();
        owners.write(&mut changes);
        for (subject, slot) in changed_slots(slots) {
            let ReplicatedKey { state, loaded, loaded_dead, loaded_mark, parked_unloaded, stored: _ } = &slot.state;
            let State { key: replica::State { latest, parked, dead }, chain, discarded, erased, .. } = state;
            let (version, fingerprint) = latest.map(|Head { version, fingerprint }| (version, fingerprint)).unzip();
            let row = cells! {
                collection: &subject.collection,
                key: subject.key_text(),
                version,
                fingerprint,
                parked: parked_unloaded + parked.len() as i64,
                bucket: subject.key.as_ref().map(Bucket::of),
                chain: *chain,
                chained: chain.and(version),
                erased: *erased,
            };
            changes.save(&REPLICAS, slot.revision, row.into_iter().chain(live_cell(slot.revision, *loaded, *latest)));
            if let Some(key) = &subject.key {
                deltas.replace(&subject.collection, key, *loaded, *latest);
                if let Some((mark, turn)) = erased.filter(|_| erased != loaded_mark).zip(turns.last()) {
                    changes.then(move |connection| {
                        forgetting::erase(connection, &subject.collection, key, mark, turn.job.at)
                    });
                }
            }
            for dropped in loaded_dead.difference(dead) {
                changes.delete(&DEAD_LETTERS, cells! { id: letter_id(subject, *dropped) });
            }
            for version in discarded {
                changes.delete(
                    &JOURNAL,
                    cells! { collection: &subject.collection, key: subject.key_text(), version: *version },
                );
            }
        }
        deltas.write(Self::NAME, &mut changes);
        // A repeat that only brings a mark has its version's entry already.
        journalled(turns)
            .filter(|turn| !is_discarded(slots, turn) && *turn.stepped.outcome() != Outcome::Erased)
            .for_each(|turn| write_journal_entry(turn, &mut changes));
        write_new_letters(slots, turns, &mut changes);
        let applied = turns.iter().filter(|turn| turn.stepped.outcome().applies()).count();
        for mirror in self.mirrors.iter().filter(|_| applied > 0) {
            let mirror = mirror.clone();
            changes.then(move |connection| mirror.keep_up(connection, applied));
        }
        changes
    }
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
