//! Loads the part of each key's state that a batch can touch.

use std::collections::{BTreeSet, HashMap, HashSet};

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::replica::{Input, Letter, Replica, State};
use inlockstep_protocol::replication::{Head, Version};
use itertools::Itertools;

use super::job::{Job, Subject};
use super::queries;
use super::tables::{DEAD_LETTERS, REPLICAS, letter_id, read_head, read_letter};
use super::versions::{self, Places};
use crate::driver::{Slot, Slots, empty_slots};
use crate::store::{Connection, Result, params};

const PARKED_CHUNK: usize = 256;

pub(super) type Keys = Slots<Subject, ReplicatedKey>;

#[derive(Default)]
pub(crate) struct ReplicatedKey {
    pub(super) state: State,
    pub(super) loaded: Option<Head>,
    pub(super) loaded_dead: BTreeSet<Letter>,
    pub(super) parked_unloaded: i64,
    /// The entry of the version that was `loaded`.
    pub(super) entry: Option<i64>,
    pub(super) recent: Places,
}

pub(super) fn load(connection: &mut Connection, jobs: &[&Job], rules: &impl Fn(&Name) -> Replica) -> Result<Keys> {
    // In this order, a large batch finds each page of the table once.
    let subjects: Vec<_> = jobs.iter().map(|job| &job.subject).sorted_unstable().dedup().collect();
    let mut slots: Keys = empty_slots(subjects.iter().copied().cloned());
    connection.select(&REPLICAS, subjects.into_iter().map(Subject::as_params), |row| {
        let latest = read_head(row)?;
        let replicated = ReplicatedKey {
            state: State { latest, ..State::default() },
            loaded: latest,
            loaded_dead: BTreeSet::new(),
            parked_unloaded: row.get("parked")?,
            entry: row.get("entry")?,
            recent: row.get("recent")?,
        };
        slots[&Subject::read(row)?] = Slot::loaded(row.get("revision")?, None, replicated);
        Ok(())
    })?;
    load_named(connection, &mut slots, jobs, rules)?;
    load_parked(connection, &mut slots, jobs, rules)?;
    load_letters(connection, &mut slots, jobs, rules)?;
    Ok(slots)
}

/// The version that an input may repeat or remove.
fn named_version(input: Input) -> Option<Version> {
    match input {
        Input::Event(head) | Input::Oldest(head) => Some(head.version),
        Input::Unpark(version) => Some(version),
        Input::Foreign | Input::Poison(_) | Input::Drop(_) | Input::Prune(_) | Input::Reset => None,
    }
}

/// Loads what is stored as the versions that the inputs name.
fn load_named(
    connection: &mut Connection,
    slots: &mut Keys,
    jobs: &[&Job],
    rules: &impl Fn(&Name) -> Replica,
) -> Result<()> {
    let wanted = jobs.iter().filter_map(|Job { subject, input, .. }| {
        let (version, key) = (named_version(*input)?, &slots[subject].state);
        let is_needed = match Replica::may_be_parked(&key.state, version) {
            true => key.parked_unloaded > 0,
            false => rules(&subject.collection).is_followed,
        };
        is_needed.then(|| (&subject.collection, subject.key_text(), version, key.recent.0.get(&version).copied()))
    });
    versions::each_version(connection, Vec::from_iter(wanted), &["fingerprint", "chain", "erased"], |row| {
        let state = &mut slots[&Subject::read(row)?].state.state;
        match read_head(row)? {
            Some(head) if Replica::may_be_parked(state, head.version) => state.parked.extend([(head.version, head)]),
            head => state.applied.extend(head.map(|head| (head.version, head.fingerprint))),
        }
        Ok(())
    })
}

/// Loads the parked versions that the arriving events may release or jump over.
fn load_parked(
    connection: &mut Connection,
    slots: &mut Keys,
    jobs: &[&Job],
    rules: &impl Fn(&Name) -> Replica,
) -> Result<()> {
    let (mut arrivals, mut jumping) = (HashMap::<&Subject, BTreeSet<Version>>::new(), HashSet::new());
    for Job { subject, input, .. } in jobs {
        if let ReplicatedKey { parked_unloaded: 1.., state, .. } = &slots[subject].state
            && named_version(*input).is_some_and(|version| Replica::may_be_parked(state, version))
        {
            arrivals.entry(subject).or_default().extend(input.head().map(|head| head.version));
            jumping.extend(rules(&subject.collection).may_jump(*input).then_some(subject));
        }
    }
    for (subject, arriving) in arrivals {
        let ReplicatedKey { state, parked_unloaded, recent, .. } = &mut slots[subject].state;
        if jumping.contains(subject) {
            let from = state.version().map_or(Version(0), Version::next);
            let all = queries::heads_from(connection, subject, recent, from, *parked_unloaded as usize)?;
            state.parked.extend(all.into_iter().map(|head| (head.version, head)));
        }
        let read = |from| queries::heads_from(connection, subject, recent, from, PARKED_CHUNK);
        rules(&subject.collection).load_parked(state, &arriving, PARKED_CHUNK, read)?;
        *parked_unloaded -= state.parked.len() as i64;
    }
    Ok(())
}

/// Loads the dead letters that the inputs name, or may become.
fn load_letters(
    connection: &mut Connection,
    slots: &mut Keys,
    jobs: &[&Job],
    rules: &impl Fn(&Name) -> Replica,
) -> Result<()> {
    let ids = jobs.iter().filter_map(|Job { subject, input, .. }| {
        let letter = match *input {
            Input::Poison(letter) | Input::Drop(letter) => letter,
            input => rules(&subject.collection).objection(&slots[subject].state.state, input)?.letter(),
        };
        Some(params![letter_id(subject, letter)])
    });
    let ids: Vec<_> = ids.collect();
    connection.select_columns(&DEAD_LETTERS, &["collection", "key", "letter", "number"], ids, |row| {
        if let Some(slot) = slots.get_mut(&Subject::read(row)?) {
            slot.state.state.dead.insert(read_letter(row)?);
            slot.state.loaded_dead.insert(read_letter(row)?);
        }
        Ok(())
    })
}
