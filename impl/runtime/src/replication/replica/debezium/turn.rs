//! Makes a replica's events of the next changes.

use std::collections::{BTreeMap, HashMap};

use async_nats::Message;
use inlockstep_protocol::replication::owner::{self, Condition, Owner, Write};
use inlockstep_protocol::replication::replica::Letter;
use inlockstep_protocol::replication::{Content, Event, Fingerprint};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{Json, Key};

use super::change::{Action, Change};
use super::progress::Progress;
use crate::clock;
use crate::config::Follow;
use crate::replication::records::read_record;
use crate::replication::replica::followed::overlap;
use crate::replication::replica::job::{Job, Subject};
use crate::replication::replica::{placeholder, queries};
use crate::store::{Connection, PageRequest, Result, Stored, params};
use crate::transport::nats::Place;

/// How many records one commit of a truncate deletes.
const DELETES_AT_ONCE: usize = 500;

/// What one commit does.
pub(super) struct Turn<'a> {
    follow: &'a Follow,
    records: HashMap<Key, owner::State>,
    pub(super) jobs: Vec<Job>,
    pub(super) progress: Progress,
}

impl<'a> Turn<'a> {
    /// Takes the first of these entries, and as many more as one commit can. A truncate takes commits of its own.
    pub(super) fn of(
        connection: &mut Connection,
        follow: &'a Follow,
        progress: Progress,
        entries: &[(Place, Message)],
    ) -> Result<Self> {
        let mut turn = Self { follow, records: HashMap::new(), jobs: Vec::new(), progress };
        let mut actions = Vec::new();
        for (place, entry) in entries {
            match turn.read(entry) {
                Ok(Some(Action::Truncate)) if actions.is_empty() => return turn.truncate(connection, *place),
                Ok(Some(Action::Truncate)) => break,
                action => actions.push((entry, action)),
            }
            turn.progress.place = *place;
        }
        turn.load(connection, actions.iter().filter_map(|(_, action)| action.as_ref().ok()?.as_ref()))?;
        for (entry, action) in actions {
            match action {
                Ok(Some(action)) => turn.apply(action, entry),
                Ok(None) => {}
                Err(reason) => turn.keep_letter(None, reason, entry),
            }
        }
        Ok(turn)
    }

    fn read(&mut self, entry: &Message) -> Result<Option<Action>, String> {
        let Follow { subjects, key, .. } = self.follow;
        if !subjects.iter().any(|subject| overlap(subject, &entry.subject)) {
            return Ok(None);
        }
        let Some(Change { table, action }) = Change::read(&entry.payload, key)? else { return Ok(None) };
        // A wildcard can take in a second table by accident, whose keys and truncates would hit the first one's records.
        if let Some(table) = table.filter(|_| !subjects.iter().any(|subject| subject == entry.subject.as_str())) {
            let first = self.progress.table.get_or_insert_with(|| table.clone());
            if *first != table {
                return Err(format!(
                    "it is a change of {table}, and not of {first}; list `subjects` without wildcards"
                ));
            }
        }
        Ok(Some(action))
    }

    fn load<'k>(&mut self, connection: &mut Connection, actions: impl Iterator<Item = &'k Action>) -> Result<()> {
        let keys = actions.flat_map(|action| match action {
            Action::Write { key, moved, .. } => [Some(key), moved.as_ref()],
            Action::Delete(key) => [Some(key), None],
            Action::Truncate => [None, None],
        });
        let keys: BTreeMap<&Key, u8> = keys.flatten().map(|key| (key, 0)).collect();
        let found = "j.collection = ?2 AND j.key = n.key AND j.version IS NOT NULL";
        let sql = format!(
            "SELECT j.key, j.version, (SELECT value FROM replica_journal WHERE seq = j.entry) AS value FROM {}",
            (connection.dialect().for_each_member)("replicas", found)
        );
        connection.each(&sql, &params![Stored(&keys), &self.follow.collection], |row| {
            self.records
                .insert(row.get("key")?, owner::State { latest: Some(read_record(row)?), ..Default::default() });
            Ok(())
        })
    }

    /// The truncate counts as taken once no record is left.
    fn truncate(mut self, connection: &mut Connection, place: Place) -> Result<Self> {
        let page = PageRequest { after: String::new(), limit: DELETES_AT_ONCE };
        let live = queries::live(connection, &self.follow.collection, page)?.items;
        if live.is_empty() {
            (self.progress.place, self.progress.vacated) = (place, None);
        }
        let deletes: Vec<_> = live.into_iter().map(|record| Action::Delete(record.key)).collect();
        self.load(connection, deletes.iter())?;
        self.records
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|key| _ = self.write(key, Content::Deleted));
        Ok(self)
    }

    fn apply(&mut self, action: Action, entry: &Message) {
        let vacated = self.progress.vacated.take();
        match action {
            Action::Write { key, row, is_new, moved } => {
                // A row that is really new has no placeholder. This one has moved, and was deleted just before.
                let former = moved.and_then(|key| self.write(key, Content::Deleted)).or(vacated.filter(|_| is_new));
                let before = former.as_ref().or_else(|| self.value(&key));
                match row.and_then(|row| placeholder::fill(row, before)) {
                    Ok(row) => _ = self.write(key, Content::Value(row)),
                    // The record goes, or it would be served as if it were still the row.
                    Err(reason) => {
                        self.write(key.clone(), Content::Deleted);
                        self.keep_letter(Some(key), reason, entry);
                    }
                }
            }
            Action::Delete(key) => self.progress.vacated = self.write(key, Content::Deleted),
            Action::Truncate => unreachable!("a truncate has turns of its own"),
        }
    }

    fn value(&self, key: &Key) -> Option<&Json> {
        self.records.get(key)?.live()?.content.value()
    }

    /// Gives the value that the record had.
    fn write(&mut self, key: Key, content: Content) -> Option<Json> {
        let (before, state) = (self.value(&key).cloned(), self.records.entry(key.clone()).or_default());
        let written = Owner.step(state, &owner::Input::Write(Write { key, content, condition: Condition::Any }));
        // Another program's history has no chain.
        let job = |Event { key, record, .. }| {
            Job::event(self.follow.collection.clone(), Event::of(key, record), clock::now())
        };
        self.jobs.extend(written.messages.into_iter().map(job));
        before
    }

    fn keep_letter(&mut self, key: Option<Key>, reason: String, entry: &Message) {
        let (subject, letter) =
            (Subject { collection: self.follow.collection.clone(), key }, Fingerprint::of(&entry.payload));
        self.jobs.push(Job::poison(subject, Letter::Payload(letter), reason, entry.payload.clone(), clock::now()));
    }
}
