//! A serving instance's epoch: the marks that its commits make, those that it hears, and what follows if one is missing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::MutexGuard;

use inlockstep_protocol::DatabaseId;
use inlockstep_protocol::marks::{Epochs, Mark, Marks, Reception};
use inlockstep_protocol::replication::Fingerprint;

use super::backend::{Access, Isolation, Write};
use super::changes::{Changes, cells};
use super::connection::Connection;
use super::error::{Result, StoreError};
use super::marks::{EPOCHS, PEER_MARKS};
use super::value::params;
use super::{Storage, Store, lock, new_database_id};
use crate::GoneBack;

/// A roll has at most this many stored marks. Those of a long one are confirmed, which makes the next shorter.
const MOST_SHOWN: i64 = 256;

/// What an instance remembers. A store that is not being served has no epoch, and is never fenced.
#[derive(Default)]
pub(super) struct Memory {
    /// The epoch's id, and the revision of its row, which is 0 before its first commit.
    epoch: Option<(i64, i64)>,
    /// Its last synced commit, which may be of an earlier epoch.
    last: Option<Mark>,
    /// Those of the store's marks that it has made or has seen there.
    seen: Epochs,
    heard: BTreeMap<DatabaseId, Epochs>,
    /// Those of them that it has yet to store.
    unstored: BTreeMap<(DatabaseId, i64), i64>,
    /// The databases whose rolls it has called in this epoch.
    checked: BTreeSet<DatabaseId>,
    /// Marks that the store was found to lack, and who knows of them.
    lost: Option<(Vec<Mark>, GoneBack)>,
    fence: Option<GoneBack>,
}

impl Memory {
    fn begin_epoch(&mut self) {
        // JSON's numbers are exact up to 53 bits.
        let id = Fingerprint::of(new_database_id().as_str().as_bytes()).0 >> 11;
        self.epoch = Some((id.cast_signed(), 0));
        self.checked.clear();
    }
}

impl Store {
    fn memory(&self) -> MutexGuard<'_, Memory> {
        lock(&self.0.memory)
    }

    /// Begins a new epoch, in which no roll has been called.
    pub(crate) fn begin_epoch(&self) {
        self.memory().begin_epoch();
        self.0.news.notify_one();
    }

    /// Its id.
    pub(crate) fn epoch(&self) -> Option<i64> {
        self.memory().epoch.map(|(id, _)| id)
    }

    /// Resolves after a new epoch has begun, or the store was found to have gone back.
    pub(crate) async fn news(&self) {
        self.0.news.notified().await;
    }

    /// Why the store is fenced, if it is.
    pub(crate) fn gone_back(&self) -> Option<GoneBack> {
        self.memory().fence.clone()
    }

    pub(super) fn unless_fenced(&self) -> Result<()> {
        self.gone_back().map_or(Ok(()), |evidence| Err(StoreError::GoneBack(evidence.into())))
    }

    /// This instance's last synced commit.
    pub(crate) fn last_mark(&self) -> Option<Mark> {
        self.memory().last
    }

    /// Makes a commit whose mark comes after all that has been read so far. This blocks.
    pub(crate) fn vouch(&self) -> Result<Option<Mark>> {
        let mut changes = Changes::new(&EPOCHS);
        changes.vouch();
        self.commit(&changes).map(|()| self.last_mark())
    }

    /// The marks for a message to this database.
    pub(crate) fn marks_for(&self, receiver: Option<&DatabaseId>) -> Option<Marks> {
        let memory = self.memory();
        let knows = receiver.and_then(|it| memory.heard.get(it)).into_iter().flat_map(Epochs::marks).collect();
        let checked = receiver.is_some_and(|it| memory.checked.contains(it));
        memory.epoch.map(|_| Marks { own: memory.last, knows, checked })
    }

    /// Has the next commit store a peer's mark, so that nothing which rests on the peer's message is stored without it.
    pub(crate) fn hear(&self, sender: &DatabaseId, mark: Mark) {
        let mut memory = self.memory();
        if memory.heard.entry(sender.clone()).or_default().note(mark) {
            memory.unstored.insert((sender.clone(), mark.epoch), mark.position);
        }
    }

    /// Leaves a peer's earlier marks out of the messages to it, which would otherwise grow with each of its restarts.
    pub(crate) fn forget_heard(&self, peer: &DatabaseId) {
        self.memory().heard.remove(peer);
    }

    pub(crate) fn has_checked(&self, peer: &DatabaseId) -> bool {
        self.memory().checked.contains(peer)
    }

    /// Notes that a peer has answered a call of this `epoch`, and that the store has all of its marks.
    pub(crate) fn note_checked(&self, epoch: Option<i64>, peer: &DatabaseId) {
        let mut memory = self.memory();
        if memory.epoch.map(|(id, _)| id) == epoch {
            memory.checked.insert(peer.clone());
        }
    }

    /// Judges the marks of a message from the database `sender`, of the service that is `known_as` this.
    pub(crate) async fn receive(&self, sender: &DatabaseId, known_as: &str, marks: &Marks) -> Result<Reception> {
        self.look_for(&marks.knows, known_as).await?;
        marks.own.inspect(|own| self.hear(sender, *own));
        let memory = self.memory();
        Ok(Reception::of(Some(marks), &memory.seen, memory.checked.contains(sender)))
    }

    /// Fences the store, and fails, unless it has all of these marks.
    pub(crate) async fn look_for(&self, marks: &[Mark], known_by: &str) -> Result<()> {
        self.unless_fenced()?;
        if self.memory().seen.lacking(marks).is_none() {
            return Ok(());
        }
        let wanted = marks.to_vec();
        let found = self.read(move |connection| connection.epochs_of(&wanted)).await?;
        if found.lacking(marks).is_none() {
            let mut memory = self.memory();
            found.marks().for_each(|mark| _ = memory.seen.note(mark));
            return Ok(());
        }
        // A reader may still be on a server that has been replaced. What counts is the one that takes the commits.
        let claim = (marks.to_vec(), known_by.to_owned());
        self.blocking(move |store| store.on_writer(|connection| store.review(connection, Some(claim)))).await?;
        self.unless_fenced()
    }

    /// The marks that the store has of a peer, with those that this instance has just heard. A fenced one tells them too.
    pub(crate) async fn roll_of(&self, peer: &DatabaseId) -> Result<Vec<Mark>> {
        let of = peer.clone();
        let stored = self.read_even_if_fenced(move |connection| connection.marks_of(&of, MOST_SHOWN)).await?;
        let memory = self.memory();
        let unstored = memory.unstored.iter().filter(|((database, _), _)| database == peer);
        let unstored = unstored.map(|(&(_, epoch), &position)| Mark { epoch, position }).take(MOST_SHOWN as usize);
        Ok(stored.into_iter().chain(unstored).collect::<Epochs>().marks().collect())
    }

    /// Keeps a peer's `fresh` mark in place of those that it has been `shown`. This blocks.
    pub(crate) fn replace_marks(&self, peer: &DatabaseId, shown: &[Mark], fresh: Mark) -> Result<()> {
        self.forget_heard(peer);
        self.hear(peer, fresh);
        self.store_heard()?;
        let shown = shown.iter().filter(|mark| mark.epoch != fresh.epoch);
        self.between_commits(&PEER_MARKS, |connection| {
            let delete = "DELETE FROM peer_marks WHERE database_id = ?1 AND epoch = ?2 AND position <= ?3";
            shown.into_iter().try_for_each(|it| connection.execute(delete, &params![peer, it.epoch, it.position]))
        })
    }

    /// Stores the marks that no commit has taken along. It makes no mark itself, or two idle peers would never rest.
    fn store_heard(&self) -> Result<()> {
        if self.memory().unstored.is_empty() {
            return Ok(());
        }
        self.write(|connection| {
            self.with_marks(connection, false, |it, own| it.commit_with(&Changes::new(&PEER_MARKS), own).map(|()| true))
        })
    }

    /// Looks for a fence and for this instance's own commits, and stores what it has heard. This blocks.
    pub(crate) fn watch_marks(&self) -> Result<()> {
        self.on_writer(|connection| self.review(connection, None))?;
        self.store_heard()
    }

    /// Lifts the fence of a store that can mend itself, in one commit with what it must do `first`. This blocks.
    pub(crate) fn forgive(&self, first: impl FnOnce(&mut Connection) -> Result<()>) -> Result<()> {
        self.on_writer(|connection| {
            let lost = self.memory().lost.as_ref().map(|(lost, _)| lost.clone()).unwrap_or_default();
            connection.transaction(Isolation::Serial(&EPOCHS), |it| first(it).and_then(|()| it.lift_fence(&lost)))?;
            self.review(connection, None)
        })
    }

    /// Offers a `commit` the store's own writes: the marks that were heard, and a new one if it `is_marked`. It says
    /// whether it has taken them along.
    pub(super) fn with_marks(
        &self,
        connection: &mut Connection,
        is_marked: bool,
        commit: impl FnOnce(&mut Connection, &[Write<'_>]) -> Result<bool>,
    ) -> Result<()> {
        let (next, heard) = {
            let memory = self.memory();
            let position = |epoch| memory.last.filter(|last| last.epoch == epoch).map_or(0, |last| last.position);
            let next = |(epoch, revision)| (Mark { epoch, position: position(epoch) + 1 }, revision);
            (memory.epoch.filter(|_| is_marked).map(next), memory.unstored.clone())
        };
        let mut own = Changes::new(&EPOCHS);
        if let Some((Mark { epoch, position }, revision)) = next {
            own.save(&EPOCHS, revision, cells! { id: epoch, position });
        }
        for ((database_id, epoch), position) in &heard {
            own.raise(&PEER_MARKS, cells! { database_id, epoch: *epoch, position: *position });
        }
        if !commit(connection, &own.writes)? {
            return Ok(());
        }

        let mut memory = self.memory();
        memory.unstored.retain(|key, position| heard.get(key) != Some(position));
        if let Some((mark, revision)) = next {
            memory.last = Some(mark);
            memory.seen.note(mark);
            memory.epoch.iter_mut().filter(|(id, _)| *id == mark.epoch).for_each(|(_, stored)| *stored = revision + 1);
        }
        Ok(())
    }

    /// A new connection may lead to another server, which may also lack unsynced commits.
    pub(super) fn reconnected(&self, connection: &mut Connection, access: Access) -> Result<()> {
        if self.epoch().is_none() {
            return Ok(());
        }
        if access == Access::Read {
            let last = Vec::from_iter(self.last_mark().filter(|_| self.gone_back().is_none()));
            let is_behind = connection.epochs_of(&last)?.lacking(&last).is_some();
            let behind = || StoreError::Unavailable("the server lacks this instance's last commit".to_owned());
            return if is_behind { Err(behind()) } else { Ok(()) };
        }
        self.begin_epoch();
        let mut memory = self.memory();
        for (sender, epochs) in std::mem::take(&mut memory.heard) {
            memory.unstored.extend(epochs.marks().map(|mark| ((sender.clone(), mark.epoch), mark.position)));
            memory.heard.insert(sender, epochs);
        }
        drop(memory);
        self.review(connection, None)
    }

    /// Compares the store with what this instance has seen there, and with a peer's `claim`. It is fenced if it lacks a
    /// mark. Any other surprise in the epoch's row only begins a new epoch.
    pub(super) fn review(&self, connection: &mut Connection, claim: Option<(Vec<Mark>, String)>) -> Result<()> {
        let (Some((epoch, revision)), seen, earlier) = ({
            let memory = self.memory();
            (memory.epoch, memory.seen.marks().collect::<Vec<_>>(), memory.lost.clone())
        }) else {
            return Ok(());
        };
        let earlier = earlier.map(|(marks, evidence)| (marks, evidence.known_by));
        let claims: Vec<_> = earlier.into_iter().chain(claim).chain([(seen, self.0.service.to_string())]).collect();
        let claimed: Vec<_> = claims.iter().flat_map(|(marks, _)| marks).copied().collect();
        let stored = connection.epochs_of(&Vec::from_iter(claimed.iter().copied().collect::<Epochs>().marks()))?;
        let lost = claims.into_iter().find(|(marks, _)| stored.lacking(marks).is_some()).map(|(_, known_by)| {
            let lost = claimed.iter().copied().filter(|mark| !stored.has(*mark)).collect::<Epochs>();
            (lost.marks().collect(), GoneBack { service: self.0.service.clone(), known_by })
        });
        let stored_fence = connection.fence()?;
        let sql = "SELECT revision FROM epochs WHERE id = ?1";
        let stored_revision = connection.one(sql, &params![epoch], |row| row.get("revision"))?.unwrap_or(0);

        let fence = stored_fence.clone().or(lost.as_ref().map(|(_, evidence)| evidence.clone()));
        let mut memory = self.memory();
        if let (None, Some(evidence)) = (&memory.fence, &fence) {
            tracing::error!("{evidence}");
            self.0.news.notify_one();
        }
        if stored_revision != revision {
            memory.begin_epoch();
            self.0.news.notify_one();
        }
        claimed.into_iter().filter(|mark| stored.has(*mark)).for_each(|mark| _ = memory.seen.note(mark));
        (memory.lost, memory.fence) = (lost, fence.clone());
        drop(memory);
        match fence.filter(|_| stored_fence.is_none()) {
            Some(evidence) => connection.transaction(Isolation::Serial(&EPOCHS), |it| it.put_up_fence(&evidence)),
            None => Ok(()),
        }
    }
}
