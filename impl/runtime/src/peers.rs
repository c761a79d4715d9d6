//! The database that a service has dealt with for each peer. A pin is stored before, or with, the first thing that is
//! taken from its database.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use inlockstep_protocol::identity::{Envelope, Identity, Input, Outcome, Peer};
use inlockstep_protocol::reservation::admission::Admission;
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{DatabaseId, Name, Time};
use tokio::time::Instant;

use crate::clock;
use crate::store::{
    Changes, Connection, Result, Row, Storage, Store, StoreError, Stored, Table, cells, int, params, revision, text,
};

pub(crate) static PEERS: Table = Table {
    name: "peers",
    columns: &[text("role").key(), text("name").key(), revision(), text("state"), text("database_id")],
};

pub(crate) static JOURNAL: Table =
    Table { name: "peer_journal", columns: &[text("role"), text("name"), text("input"), text("outcome"), int("at")] };

/// A mismatch is reported for this long after its last message.
const REPORTED_FOR: Duration = Duration::from_secs(60);

/// A peer, by what it is to this service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PeerId {
    /// The owner of this collection.
    Owner(Name),
    /// The service itself, whose database `lockstep recover` appoints.
    Own,
    Coordinator,
    Participant(Name),
}

impl PeerId {
    fn key(&self) -> (&'static str, &str) {
        match self {
            Self::Owner(collection) => ("owner", collection.as_str()),
            Self::Own => ("own", ""),
            Self::Coordinator => ("coordinator", ""),
            Self::Participant(name) => ("participant", name.as_str()),
        }
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Owner(collection) => write!(f, "the owner of {collection}"),
            Self::Own => f.write_str("this service"),
            Self::Coordinator => f.write_str("the coordinator"),
            Self::Participant(name) => write!(f, "the participant {name}"),
        }
    }
}

/// Two databases where there should be one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mismatch {
    /// This service refuses a peer's message.
    Refusing { peer: PeerId, pinned: DatabaseId, met: DatabaseId },
    /// A peer, described in words, deals with another database for this service.
    Refused { by: String, pinned: DatabaseId },
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refusing { peer, pinned, met } => {
                write!(f, "{peer} is database {pinned}, so messages from database {met} are refused")
            }
            Self::Refused { by, pinned } => {
                write!(f, "{by} knows this service as database {pinned}, and takes nothing from this one")
            }
        }
    }
}

/// What one service's tasks share about its peers. Clones are handles on the same.
#[derive(Clone, Default)]
pub(crate) struct Peers(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    /// A stored pin changes only while the service is stopped, so it is read once.
    pinned: BTreeMap<PeerId, Peer>,
    /// The database that has last spoken as each peer, pinned or not.
    speakers: BTreeMap<PeerId, DatabaseId>,
    /// The peers whose last admitted message has had marks.
    marking: BTreeSet<PeerId>,
    mismatches: BTreeMap<Mismatch, Instant>,
    /// Whether any peer deals with this database, once one has said which it deals with.
    accepted: Option<bool>,
}

impl Peers {
    /// What this process knows of a peer without asking the store.
    pub(crate) fn known(&self, id: &PeerId) -> Peer {
        self.lock().pinned.get(id).cloned().unwrap_or_default()
    }

    /// What the store knows of a peer.
    pub(crate) async fn read(&self, store: &Store, id: &PeerId) -> Result<Peer> {
        if let pinned @ Peer::Pinned(_) = self.known(id) {
            return Ok(pinned);
        }
        let (peers, id) = (self.clone(), id.clone());
        store.read_even_if_fenced(move |connection| Ok(peers.load(connection, [id.clone()])?.get(&id).clone())).await
    }

    pub(crate) fn note_speaker(&self, id: &PeerId, database: &DatabaseId) {
        self.lock().speakers.insert(id.clone(), database.clone());
    }

    /// Whether a peer understands a [batch](inlockstep_protocol::wire::Batch). An external participant is not asked to.
    pub(crate) fn takes_batches(&self, id: &PeerId) -> bool {
        self.lock().marking.contains(id)
    }

    /// A message to this peer, with the databases and the marks that the `store` knows of.
    pub(crate) fn envelope<M>(&self, store: &Store, to: &PeerId, message: M) -> Envelope<M> {
        let known = self.known(to);
        let receiver = known.pinned().cloned().or_else(|| self.lock().speakers.get(to).cloned());
        Envelope { marks: store.marks_for(receiver.as_ref()), ..Envelope::new(message, store.database(), &known) }
    }

    /// Whether a message from this peer may go on to the rules. Only a peer's first message waits for the store.
    pub(crate) async fn admit<M>(&self, store: &Store, id: &PeerId, envelope: &Envelope<M>) -> Result<bool> {
        let mut known = self.known(id);
        if let (None, Some(named)) = (known.pinned(), &envelope.database)
            && !envelope.is_misdirected(store.database())
        {
            let (peers, id, input) = (self.clone(), id.clone(), Input::Direct(Some(named.clone())));
            known = store.blocking(move |store| peers.store(store, &id, &input).map(|_| peers.known(&id))).await?;
        }
        let admission = Admission::of(envelope, store.database(), |input| Identity.step(&mut known, input).outcome);
        self.note_expectation(envelope, store.database(), id);
        if admission == Admission::Admitted {
            let marking = &mut self.lock().marking;
            _ = if envelope.marks.is_some() { marking.insert(id.clone()) } else { marking.remove(id) };
        }
        if admission == Admission::Refused {
            self.report_refusal(id, &known, envelope.database.as_ref());
        }
        Ok(admission == Admission::Admitted)
    }

    /// Notes which database the sender of a message deals with, and reports it if that is not this service's `own`.
    pub(crate) fn note_expectation<M>(&self, envelope: &Envelope<M>, own: &DatabaseId, sender: &dyn fmt::Display) {
        let Some(pinned) = &envelope.expects else { return };
        let is_accepted = !envelope.is_misdirected(own);
        let mut shared = self.lock();
        shared.accepted = shared.accepted.max(Some(is_accepted));
        drop(shared);
        if !is_accepted {
            self.report(Mismatch::Refused { by: sender.to_string(), pinned: pinned.clone() });
        }
    }

    /// Whether any peer deals with this database, once one has said which it deals with.
    pub(crate) fn accepted(&self) -> Option<bool> {
        self.lock().accepted
    }

    /// Runs the rule of identity in a commit of its own. This blocks.
    pub(crate) fn store(&self, store: &impl Storage, id: &PeerId, input: &Input) -> Result<Outcome> {
        let mut rows = store.load(|connection| self.load(connection, [id.clone()]))?;
        let outcome = rows.hear(id, input, clock::now());
        let mut changes = Changes::new(&JOURNAL);
        rows.write(&mut changes);
        match store.commit(&changes) {
            // Another instance has stored a pin meanwhile, which can happen only once.
            Err(StoreError::Conflict) => return self.store(store, id, input),
            committed => committed?,
        }
        self.remember(id, rows.get(id));
        Ok(outcome)
    }

    /// Loads the rows of a batch's senders and receivers.
    pub(crate) fn load(&self, connection: &mut Connection, ids: impl IntoIterator<Item = PeerId>) -> Result<PeerRows> {
        let mut rows = PeerRows { peers: self.clone(), slots: BTreeMap::new(), turns: Vec::new() };
        for id in ids {
            if rows.slots.contains_key(&id) {
                continue;
            }
            let (revision, peer) = match self.known(&id) {
                pinned @ Peer::Pinned(_) => (0, pinned),
                _ => read(connection, &id)?,
            };
            self.remember(&id, &peer);
            rows.slots.insert(id, Slot { revision, peer, is_changed: false });
        }
        Ok(rows)
    }

    /// Logs a mismatch when it begins, and keeps it for `status`.
    pub(crate) fn report(&self, mismatch: Mismatch) {
        let mut shared = self.lock();
        if shared.mismatches.insert(mismatch.clone(), Instant::now()).is_none_or(|last| last.elapsed() > REPORTED_FOR) {
            shared.mismatches.retain(|_, last| last.elapsed() <= REPORTED_FOR);
            tracing::error!("{mismatch}; stop the instance on the wrong database, or see `lockstep recover --help`");
        }
    }

    /// The mismatches of the last minute.
    pub(crate) fn mismatches(&self) -> Vec<Mismatch> {
        let shared = self.lock();
        let recent = shared.mismatches.iter().filter(|(_, last)| last.elapsed() <= REPORTED_FOR);
        recent.map(|(mismatch, _)| mismatch.clone()).collect()
    }

    fn report_refusal(&self, id: &PeerId, peer: &Peer, met: Option<&DatabaseId>) {
        if let (Some(pinned), Some(met)) = (peer.database(), met) {
            self.report(Mismatch::Refusing { peer: id.clone(), pinned: pinned.clone(), met: met.clone() });
        }
    }

    pub(crate) fn remember(&self, id: &PeerId, stored: &Peer) {
        if stored.pinned().is_some() {
            self.lock().pinned.insert(id.clone(), stored.clone());
        }
    }

    /// Makes the next load read the peer's row, as one that is to change a pin must.
    pub(crate) fn forget(&self, id: &PeerId) {
        self.lock().pinned.remove(id);
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The peers of one batch.
pub(crate) struct PeerRows {
    peers: Peers,
    slots: BTreeMap<PeerId, Slot>,
    turns: Vec<(PeerId, Input, Outcome, Time)>,
}

struct Slot {
    revision: i64,
    peer: Peer,
    is_changed: bool,
}

impl PeerRows {
    /// What is known of a peer that was loaded.
    pub(crate) fn get(&self, id: &PeerId) -> &Peer {
        &self.slots[id].peer
    }

    /// What [`hear`](Self::hear) would make of an input.
    pub(crate) fn foresee(&self, id: &PeerId, input: &Input) -> Outcome {
        Identity.step(&mut self.get(id).clone(), input).outcome
    }

    /// Runs the rule of identity for a peer that was loaded, and reports a refusal.
    pub(crate) fn hear(&mut self, id: &PeerId, input: &Input, at: Time) -> Outcome {
        let slot = self.slots.get_mut(id).expect("the batch has loaded its peers");
        let step = Identity.step(&mut slot.peer, input);
        if step.changed {
            self.turns.push((id.clone(), input.clone(), step.outcome, at));
        }
        // What rests on a provisional pin is committed only if no other instance has replaced that pin meanwhile.
        slot.is_changed |= step.changed || matches!(slot.peer, Peer::Provisional(_));
        if let (Outcome::Refused, Input::Direct(met) | Input::Streamed(met)) = (step.outcome, input) {
            self.peers.report_refusal(id, &slot.peer, met.as_ref());
        }
        step.outcome
    }

    pub(crate) fn write<'a>(&'a self, changes: &mut Changes<'a>) {
        for (id, Slot { revision, peer, .. }) in self.slots.iter().filter(|(_, slot)| slot.is_changed) {
            let (role, name) = id.key();
            changes.save(
                &PEERS,
                *revision,
                cells! { role, name, state: state_name(peer), database_id: peer.database() },
            );
        }
        for (id, input, outcome, at) in &self.turns {
            let (role, name) = id.key();
            changes.insert(&JOURNAL, cells! { role, name, input: Stored(input), outcome: outcome.name(), at: *at });
        }
    }
}

/// Runs the rule of identity within a transaction.
pub(crate) fn hear(connection: &mut Connection, id: &PeerId, input: &Input) -> Result<()> {
    let mut rows = Peers::default().load(connection, [id.clone()])?;
    rows.hear(id, input, clock::now());
    let mut changes = Changes::new(&JOURNAL);
    rows.write(&mut changes);
    connection.write(&changes)
}

/// A peer's row and its revision, which is 0 if there is none.
fn read(connection: &mut Connection, id: &PeerId) -> Result<(i64, Peer)> {
    let (role, name) = id.key();
    let sql = "SELECT revision, state, database_id FROM peers WHERE role = ?1 AND name = ?2";
    Ok(connection
        .one(sql, &params![role, name], |row| Ok((row.get("revision")?, read_peer(row)?)))?
        .unwrap_or_default())
}

/// What a service's store remembers of a peer.
pub(crate) fn remembered(connection: &mut Connection, id: &PeerId) -> Result<Peer> {
    Ok(read(connection, id)?.1)
}

/// When an operator last appointed this database.
pub(crate) fn appointed(connection: &mut Connection) -> Result<Option<Time>> {
    let sql = "SELECT at FROM peer_journal WHERE role = 'own' ORDER BY seq DESC LIMIT 1";
    connection.one(sql, &[], |row| row.get("at"))
}

/// The number and the time of the last entry after which the journals were numbered anew: a recovery, or a copy that
/// started again.
pub(crate) fn last_restart(connection: &mut Connection) -> Result<Option<(i64, Time)>> {
    let sql = "SELECT seq, at FROM peer_journal WHERE role IN ('own', 'owner') AND outcome = 'replaced'
               ORDER BY seq DESC LIMIT 1";
    connection.one(sql, &[], |row| Ok((row.get("seq")?, row.get("at")?)))
}

fn state_name(peer: &Peer) -> &'static str {
    match peer {
        Peer::Pinned(_) => "pinned",
        Peer::Provisional(_) => "provisional",
        Peer::Unnamed => "unnamed",
        Peer::Unmet => "unmet",
    }
}

pub(crate) fn read_peer(row: &Row<'_>) -> Result<Peer> {
    let state: String = row.get("state")?;
    match (state.as_str(), row.get("database_id")?) {
        ("pinned", Some(database)) => Ok(Peer::Pinned(database)),
        ("provisional", Some(database)) => Ok(Peer::Provisional(database)),
        ("unnamed", None) => Ok(Peer::Unnamed),
        _ => Err(StoreError::Corrupt(format!("{state:?} is no state of a peer"))),
    }
}
