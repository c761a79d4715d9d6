//! A replica's rows: the head of each key, its dead letters, and the journal that holds every value, applied or parked.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bytes::Bytes;
use inlockstep_protocol::replication::repair::Bucket;
use inlockstep_protocol::replication::replica::{Input, Letter, Outcome, Replica, State};
use inlockstep_protocol::replication::{Content, Event, Fingerprint, Head, Version};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{Key, Name, Time};
use xxhash_rust::xxh3::xxh3_128;

use super::digests::Deltas;
use super::{Role, Slot, Slots, Turn, dirty, empty_slots, journalled};
use crate::store::{Changes, Connection, FromValue, Result, Row, StoreError, Table, Value, blob, int, row, text};

pub(crate) static REPLICAS: Table = Table {
    name: "replicas",
    key: &[text("collection"), text("key")],
    mutable: &[int("revision"), int("version"), int("fingerprint"), int("parked")],
    fixed: &[int("bucket")],
};

pub(crate) static DEAD_LETTERS: Table = Table {
    name: "dead_letters",
    key: &[text("id")],
    mutable: &[],
    fixed: &[text("collection"), text("key"), text("letter"), int("at"), text("reason"), blob("payload")],
};

pub(crate) static JOURNAL: Table = Table {
    name: "replica_journal",
    key: &[text("collection"), text("key"), int("version")],
    mutable: &[],
    fixed: &[int("fingerprint"), text("value"), text("letter"), text("outcome"), int("through"), int("at")],
};

/// The journal without its values.
static HEADS: Table = Table { name: JOURNAL.name, key: JOURNAL.key, mutable: &[], fixed: &[int("fingerprint")] };

const PARKED_CHUNK: usize = 256;

/// The rules of each collection that the service keeps.
pub(crate) struct ReplicaRole(pub(crate) BTreeMap<Name, Replica>);

/// A key of a collection. Events in which no key can be read share the subject that has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subject {
    pub(crate) collection: Name,
    pub(crate) key: Option<Key>,
}

pub(crate) struct Job {
    pub(crate) subject: Subject,
    pub(crate) at: Time,
    pub(crate) input: Input,
    pub(crate) cargo: Cargo,
}

/// The bytes that the machine's input stands for.
pub(crate) enum Cargo {
    Content(Content),
    Poison { reason: String, payload: Bytes },
    None,
}

#[derive(Default)]
pub(crate) struct Replicated {
    /// It has only the parked versions and dead letters that this batch can touch.
    state: State,
    loaded: Option<Head>,
    loaded_dead: BTreeSet<Letter>,
    parked_unloaded: i64,
}

impl Job {
    pub(crate) fn event(collection: Name, Event { key, record }: Event, at: Time) -> Self {
        let subject = Subject { collection, key: Some(key) };
        Self { subject, at, input: Input::Event(record.head()), cargo: Cargo::Content(record.content) }
    }
}

impl Subject {
    /// Takes a collection and a key from a row.
    pub(crate) fn take(row: &mut Row<'_>) -> Result<Self> {
        let (collection, key): (_, String) = (row.take()?, row.take()?);
        let key = if key.is_empty() { None } else { Some(Key::from_value(key.into())?) };
        Ok(Self { collection, key })
    }

    pub(crate) fn key_text(&self) -> &str {
        self.key.as_ref().map_or("", Key::as_str)
    }

    fn cells(&self) -> [Value<'_>; 2] {
        row![&self.collection, self.key_text()]
    }

    /// The same letter gets the same id, on any instance.
    pub(crate) fn letter_id(&self, letter: Letter) -> String {
        let identity = format!("{}\n{}\n{}", self.collection, self.key_text(), letter_text(letter));
        format!("{:032x}", xxh3_128(identity.as_bytes()))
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
                && let Replicated { parked_unloaded: 1.., state, .. } = &slots[&job.subject].state
                && Some(head.version) > state.version()
            {
                arrivals.entry(&job.subject).or_default().insert(head.version);
            }
        }
        let keys = arrivals.iter().flat_map(|(subject, versions)| {
            versions.iter().map(|version| row![&subject.collection, subject.key_text(), *version])
        });
        connection.select(&HEADS, keys, |row| {
            slots[&Subject::take(row)?].state.state.parked.insert(row.take()?, row.take()?);
            Ok(())
        })?;
        for (subject, arriving) in arrivals {
            let Replicated { state, parked_unloaded, .. } = &mut slots[subject].state;
            let mut unread = self.rules(&subject.collection).next(state);
            let mut reach = Replica::first_missing(state, unread, &arriving);
            let releases = reach > unread;
            while releases && reach >= unread {
                let sql = "SELECT version, fingerprint FROM replica_journal
                           WHERE collection = ?1 AND key = ?2 AND version >= ?3 ORDER BY version LIMIT ?4";
                let parameters = row![&subject.collection, subject.key_text(), reach, PARKED_CHUNK];
                let chunk: Vec<(Version, _)> =
                    connection.all(sql, &parameters, |row| Ok((row.take()?, row.take()?)))?;
                state.parked.extend(chunk.iter().copied());
                let Some((last, _)) = chunk.get(PARKED_CHUNK - 1) else { break };
                (unread, reach) = (last.next(), Replica::first_missing(state, reach, &arriving));
            }
            *parked_unloaded -= state.parked.len() as i64;
        }
        Ok(())
    }
}

fn load_letters(connection: &mut Connection, slots: &mut Slots<Subject, Replicated>, jobs: &[&Job]) -> Result<()> {
    let ids = jobs.iter().filter_map(|job| match job.input {
        Input::Poison(letter) | Input::Drop(letter) => Some(row![job.subject.letter_id(letter)]),
        Input::Event(_) => None,
    });
    connection.select(&DEAD_LETTERS, ids, |row| {
        row.take::<String>()?;
        if let Some(slot) = slots.get_mut(&Subject::take(row)?) {
            let letter = row.take()?;
            slot.state.state.dead.insert(letter);
            slot.state.loaded_dead.insert(letter);
        }
        Ok(())
    })
}

/// The version at which a collection's histories start, if any has.
pub(crate) fn first_applied(connection: &mut Connection, collection: &Name) -> Result<Option<Version>> {
    let sql = "SELECT version FROM replica_journal WHERE collection = ?1 AND through IS NOT NULL
               ORDER BY key, version LIMIT 1";
    connection.one(sql, &row![collection], |row| row.take())
}

/// Takes a version and a fingerprint from a row of `replicas`.
pub(crate) fn take_head(row: &mut Row<'_>) -> Result<Option<Head>> {
    let (version, fingerprint): (Option<_>, Option<_>) = (row.take()?, row.take()?);
    Ok(version.zip(fingerprint).map(|(version, fingerprint)| Head { version, fingerprint }))
}

impl Role for ReplicaRole {
    const NAME: &'static str = "replica";

    type Job = Job;
    type Rows = Slots<Subject, Replicated>;
    type Outcome = Outcome;
    type Message = Head;
    type View = Option<Version>;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::ALL.iter().map(|outcome| outcome.name())
    }

    fn weight(job: &Job) -> usize {
        match &job.cargo {
            Cargo::Content(content) => content.value().map_or(0, |value| value.as_str().len()),
            Cargo::Poison { payload, .. } => payload.len(),
            Cargo::None => 0,
        }
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Job]) -> Result<Self::Rows> {
        let mut slots: Self::Rows = empty_slots(jobs.iter().map(|job| job.subject.clone()));
        let mut found = Vec::new();
        connection.select(&REPLICAS, slots.keys().map(Subject::cells), |row| {
            let (subject, revision, latest) = (Subject::take(row)?, row.take()?, take_head(row)?);
            let state = State { latest, ..State::default() };
            let replicated =
                Replicated { state, loaded: latest, loaded_dead: BTreeSet::new(), parked_unloaded: row.take()? };
            found.push((subject, Slot::loaded(revision, None, replicated)));
            Ok(())
        })?;
        slots.extend(found);
        self.load_parked(connection, &mut slots, jobs)?;
        load_letters(connection, &mut slots, jobs)?;
        Ok(slots)
    }

    fn step<'j>(&self, slots: &mut Self::Rows, job: &'j Job) -> Turn<'j, Self> {
        let slot = &mut slots[&job.subject];
        let stepped = Received::new(&job.input).load(&mut slot.state.state).step(&self.rules(&job.subject.collection));
        slot.note(&stepped);
        Turn { job, stepped, view: slot.state.state.version() }
    }

    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [Turn<'_, Self>]) -> Changes<'a> {
        let (mut changes, mut deltas) = (Changes::new(&JOURNAL), Deltas::default());
        for (subject, slot) in dirty(slots) {
            let Replicated { state, loaded, loaded_dead, parked_unloaded } = &slot.state;
            let (parked, key) = (parked_unloaded + state.parked.len() as i64, subject.key.as_ref());
            let columns = row![state.version(), state.latest.map(|head| head.fingerprint), parked, key.map(Bucket::of)];
            changes.save(&REPLICAS, subject.cells(), slot.revision, columns);
            if let Some(key) = key {
                deltas.replace(&subject.collection, key, *loaded, state.latest);
            }
            for dropped in loaded_dead.difference(&state.dead) {
                changes.delete(&DEAD_LETTERS, row![subject.letter_id(*dropped)]);
            }
        }
        deltas.write(Self::NAME, &mut changes);
        let mut stored = BTreeSet::new();
        for Turn { job: Job { subject, at, input, cargo }, stepped, view } in journalled(turns) {
            let (collection, key, outcome) = (&subject.collection, subject.key_text(), stepped.outcome().name());
            let (head, letter) = match *input {
                Input::Event(head) => (Some(head), None),
                Input::Poison(letter) | Input::Drop(letter) => (None, Some(letter)),
            };
            let (version, fingerprint) = head.map(|head| (head.version, head.fingerprint)).unzip();
            let value = if let Cargo::Content(content) = cargo { content.value() } else { None };
            let through = view.filter(|through| version.is_some_and(|version| version <= *through));
            changes.insert(&JOURNAL, row![collection, key, version, fingerprint, value, letter, outcome, through, *at]);

            if let (Some(letter), Cargo::Poison { reason, payload }) = (letter, cargo) {
                let (Replicated { state, loaded_dead, .. }, id) = (&slots[subject].state, subject.letter_id(letter));
                if state.dead.contains(&letter) && !loaded_dead.contains(&letter) && stored.insert(id.clone()) {
                    changes.insert(&DEAD_LETTERS, row![id, collection, key, letter, *at, reason, &payload[..]]);
                }
            }
        }
        changes
    }
}

fn letter_text(letter: Letter) -> String {
    match letter {
        Letter::Version(version) => format!("version {version}"),
        Letter::Payload(hash) => format!("payload {}", hash.0),
    }
}

impl From<Letter> for Value<'_> {
    fn from(letter: Letter) -> Self {
        letter_text(letter).into()
    }
}

impl FromValue for Letter {
    fn from_value(value: Value<'_>) -> Result<Self> {
        let text = String::from_value(value)?;
        match text.split_once(' ').map(|(kind, number)| (kind, number.parse())) {
            Some(("version", Ok(version))) => Ok(Self::Version(Version(version))),
            Some(("payload", Ok(hash))) => Ok(Self::Payload(Fingerprint(hash))),
            _ => Err(StoreError::Corrupt(format!("{text:?} names no dead letter"))),
        }
    }
}
