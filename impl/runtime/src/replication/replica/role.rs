//! How a replica's turns load and write their rows.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bytes::Bytes;
use inlockstep_protocol::Name;
use inlockstep_protocol::replication::repair::Bucket;
use inlockstep_protocol::replication::replica::{Contradiction, Input, Letter, Outcome, Replica, State};
use inlockstep_protocol::replication::{Event, Fingerprint, Head, Version};
use inlockstep_protocol::turn::Received;

use super::job::{Job, Payload, Subject};
use super::queries;
use super::tables::{DEAD_LETTERS, JOURNAL, REPLICAS, letter_id, read_head};
use crate::driver::{Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::replication::digests::Deltas;
use crate::replication::records::live_cell;
use crate::replication::records::read_record;
use crate::store::{Changes, Connection, Result, Row, cells, params};

const PARKED_CHUNK: usize = 256;

/// The rules of each collection that the service keeps.
pub(crate) struct ReplicaRole(pub(crate) BTreeMap<Name, Replica>);

#[derive(Default)]
pub(crate) struct ReplicatedKey {
    /// It has only the parked versions and dead letters that this batch can touch.
    state: State,
    loaded: Option<Head>,
    loaded_dead: BTreeSet<Letter>,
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
            (Payload::Content(content), Some(why)) => Some((why.to_string(), content.value()?.as_str().as_bytes())),
            (Payload::Content(_) | Payload::None, _) => None,
        }
    }
}

impl ReplicaRole {
    /// A dead letter can outlive its collection's place in the configuration, and must still be dropped.
    fn rules(&self, collection: &Name) -> Replica {
        self.0.get(collection).copied().unwrap_or_default()
    }

    /// Loads the parked versions that the arriving events may repeat or release.
    fn load_parked(&self, connection: &mut Connection, slots: &mut <Self as Role>::Rows, jobs: &[&Job]) -> Result<()> {
        let mut arrivals: HashMap<&Subject, BTreeSet<Version>> = HashMap::new();
        for job in jobs {
            if let Input::Event(head) = job.input
                && let ReplicatedKey { parked_unloaded: 1.., state, .. } = &slots[&job.subject].state
                && Some(head.version) > state.version()
            {
                arrivals.entry(&job.subject).or_default().insert(head.version);
            }
        }
        let keys = arrivals.iter().flat_map(|(subject, versions)| {
            versions.iter().map(|version| params![&subject.collection, subject.key_text(), *version])
        });
        connection.select_columns(&JOURNAL, &["fingerprint"], keys, |row| {
            slots[&Subject::read(row)?].state.state.parked.insert(row.get("version")?, row.get("fingerprint")?);
            Ok(())
        })?;
        for (subject, arriving) in arrivals {
            let ReplicatedKey { state, parked_unloaded, .. } = &mut slots[subject].state;
            let mut unread = self.rules(&subject.collection).next(state);
            let mut reach = Replica::first_missing(state, unread, &arriving);
            let releases = reach > unread;
            while releases && reach >= unread {
                let chunk = queries::heads_from(connection, subject, reach, PARKED_CHUNK)?;
                state.parked.extend(chunk.iter().copied());
                let Some((last, _)) = chunk.get(PARKED_CHUNK - 1) else { break };
                unread = last.next();
                reach = Replica::first_missing(state, reach, &arriving);
            }
            *parked_unloaded -= state.parked.len() as i64;
        }
        Ok(())
    }
}

/// Loads what is stored as the versions that followed events may repeat.
fn load_repeated(connection: &mut Connection, slots: &mut Slots<Subject, ReplicatedKey>, jobs: &[&Job]) -> Result<()> {
    let mut keys = Vec::new();
    for Job { subject, input, .. } in jobs.iter().filter(|job| job.is_followed) {
        let ReplicatedKey { state, .. } = &slots[subject].state;
        if let Input::Event(Head { version, .. }) = *input
            && (Some(version) <= state.version() || state.parked.contains_key(&version))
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
    Replica::admit_repeat(event, *key.stored.get(&event.version)?).err()
}

fn load_letters(connection: &mut Connection, slots: &mut Slots<Subject, ReplicatedKey>, jobs: &[&Job]) -> Result<()> {
    let ids = jobs.iter().filter_map(|job| {
        let input = contradiction(&slots[&job.subject].state, job).map_or(job.input, Contradiction::poison);
        let (Input::Poison(letter) | Input::Drop(letter)) = input else { return None };
        Some(params![letter_id(&job.subject, letter)])
    });
    let ids: Vec<_> = ids.collect();
    connection.select_columns(&DEAD_LETTERS, &["collection", "key", "letter"], ids, |row| {
        if let Some(slot) = slots.get_mut(&Subject::read(row)?) {
            let letter = row.get("letter")?;
            slot.state.state.dead.insert(letter);
            slot.state.loaded_dead.insert(letter);
        }
        Ok(())
    })
}

impl Role for ReplicaRole {
    const NAME: &'static str = "replica";

    type Job = Job;
    type Rows = Slots<Subject, ReplicatedKey>;
    type Outcome = Outcome;
    type Message = Head;
    type View = View;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::ALL.iter().map(|outcome| outcome.name())
    }

    fn weight(job: &Job) -> usize {
        match &job.payload {
            Payload::Content(content) => content.value().map_or(0, |value| value.as_str().len()),
            Payload::Poison { bytes, .. } => bytes.len(),
            Payload::None => 0,
        }
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Job]) -> Result<Self::Rows> {
        let mut slots: Self::Rows = empty_slots(jobs.iter().map(|job| job.subject.clone()));
        let mut found = Vec::new();
        connection.select(&REPLICAS, slots.keys().map(Subject::as_params), |row| {
            let latest = read_head(row)?;
            let replicated = ReplicatedKey {
                state: State { latest, ..State::default() },
                loaded: latest,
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
        Ok(slots)
    }

    fn step<'j>(&self, slots: &mut Self::Rows, job: &'j Job) -> SteppedTurn<'j, Self> {
        let slot = &mut slots[&job.subject];
        let contradiction = contradiction(&slot.state, job);
        let input = contradiction.map_or(job.input, Contradiction::poison);
        let stepped = Received::new(&input).load(&mut slot.state.state).step(&self.rules(&job.subject.collection));
        slot.note(&stepped);
        if let (Input::Event(event), true) = (input, job.is_followed && stepped.changed()) {
            slot.state.stored.insert(event.version, event.fingerprint);
        }
        SteppedTurn { job, stepped, view: View { latest: slot.state.state.version(), contradiction } }
    }

    #[deny(unused_variables, reason = "a field that is not stored must not compile")]
    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        let mut deltas = Deltas::default();
        for (subject, slot) in changed_slots(slots) {
            let ReplicatedKey {
                state: State { latest, parked, dead },
                loaded,
                loaded_dead,
                parked_unloaded,
                stored: _,
            } = &slot.state;
            let (version, fingerprint) = latest.map(|Head { version, fingerprint }| (version, fingerprint)).unzip();
            let row = cells! {
                collection: &subject.collection,
                key: subject.key_text(),
                version,
                fingerprint,
                parked: parked_unloaded + parked.len() as i64,
                bucket: subject.key.as_ref().map(Bucket::of),
            };
            changes.save(&REPLICAS, slot.revision, row.into_iter().chain(live_cell(slot.revision, *loaded, *latest)));
            if let Some(key) = &subject.key {
                deltas.replace(&subject.collection, key, *loaded, *latest);
            }
            for dropped in loaded_dead.difference(dead) {
                changes.delete(&DEAD_LETTERS, cells! { id: letter_id(subject, *dropped) });
            }
        }
        deltas.write(Self::NAME, &mut changes);
        journalled(turns).for_each(|turn| write_journal_entry(turn, &mut changes));
        write_new_letters(slots, turns, &mut changes);
        changes
    }
}

fn write_journal_entry<'a>(turn: &'a SteppedTurn<'_, ReplicaRole>, changes: &mut Changes<'a>) {
    let Job { subject, at, payload, .. } = turn.job;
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
    };
    changes.insert(&JOURNAL, entry);
}

/// The input that a journal entry records. The journal has neither the reason nor the bytes of a dead letter.
pub(crate) fn read_journal_entry(entry: &Row<'_>) -> Result<Job> {
    let at = entry.get("at")?;
    let Some(letter) = entry.get("letter")? else {
        let event = Event { key: entry.get("key")?, record: read_record(entry)? };
        return Ok(Job::event(entry.get("collection")?, event, at));
    };
    let subject = Subject::read(entry)?;
    Ok(if entry.get::<String>("outcome")? == Outcome::Dropped.name() {
        Job::drop_letter(subject, letter, at)
    } else {
        Job::poison(subject, letter, String::new(), Bytes::new(), at)
    })
}

/// One batch can store a letter, drop it and store it again, so only what is new at its end is written, once.
fn write_new_letters<'a>(
    slots: &Slots<Subject, ReplicatedKey>,
    turns: &'a [SteppedTurn<'_, ReplicaRole>],
    changes: &mut Changes<'a>,
) {
    let mut written = BTreeSet::new();
    for SteppedTurn { job: job @ Job { subject, at, .. }, view, .. } in journalled(turns) {
        let (Input::Poison(letter), Some((reason, payload))) = (view.input(job), view.poison(job)) else { continue };
        let ReplicatedKey { state, loaded_dead, .. } = &slots[subject].state;
        let id = letter_id(subject, letter);
        if state.dead.contains(&letter) && !loaded_dead.contains(&letter) && written.insert(id.clone()) {
            let (collection, key) = (&subject.collection, subject.key_text());
            changes.insert(&DEAD_LETTERS, cells! { id, collection, key, letter, at: *at, reason, payload });
        }
    }
}
