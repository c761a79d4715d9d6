//! The database that a service has dealt with for each peer. A pin is stored before anything is taken from its
//! database.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use inlockstep_protocol::identity::{Envelope, Identity, Input, Peer};
use inlockstep_protocol::reservation::admission::Admission;
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{DatabaseId, Name};

use crate::clock;
use crate::store::{
    Changes, Connection, Result, Storage, Store, StoreError, Stored, Table, cells, int, params, revision, text,
};

pub(crate) static PEERS: Table =
    Table { name: "peers", columns: &[text("role").key(), text("name").key(), revision(), text("database_id")] };

pub(crate) static JOURNAL: Table =
    Table { name: "peer_journal", columns: &[text("role"), text("name"), text("input"), text("outcome"), int("at")] };

/// A mismatch is reported for this long after its last message.
const REPORTED_FOR: Duration = Duration::from_secs(60);

/// A peer, by what it is to this service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PeerId {
    Coordinator,
    Participant(Name),
}

impl PeerId {
    fn key(&self) -> (&'static str, &str) {
        match self {
            Self::Coordinator => ("coordinator", ""),
            Self::Participant(name) => ("participant", name.as_str()),
        }
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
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
    /// A peer deals with another database for this service.
    Refused { by: PeerId, pinned: DatabaseId },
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
    mismatches: BTreeMap<Mismatch, Instant>,
}

impl Peers {
    /// What this process knows of a peer without asking the store.
    pub(crate) fn known(&self, id: &PeerId) -> Peer {
        self.lock().pinned.get(id).cloned().unwrap_or_default()
    }

    /// Whether a message from this peer may go on to the rules. Only a peer's first message waits for the store.
    pub(crate) async fn admit<M>(&self, store: &Store, id: &PeerId, envelope: &Envelope<M>) -> Result<bool> {
        let mut known = self.known(id);
        if let (Peer::Unmet, Some(named)) = (&known, &envelope.database)
            && !envelope.is_misdirected(store.database())
        {
            let (peers, id, input) = (self.clone(), id.clone(), Input::Direct(Some(named.clone())));
            known = store.blocking(move |store| peers.store(store, &id, &input)).await?;
        }
        let admission = Admission::of(envelope, store.database(), |input| Identity.step(&mut known, input).outcome);
        match (admission, &envelope.expects, known, &envelope.database) {
            (Admission::Misdirected, Some(pinned), ..) => {
                self.report(Mismatch::Refused { by: id.clone(), pinned: pinned.clone() });
            }
            (Admission::Refused, _, Peer::Pinned(pinned), Some(met)) => {
                self.report(Mismatch::Refusing { peer: id.clone(), pinned, met: met.clone() });
            }
            _ => {}
        }
        Ok(admission == Admission::Admitted)
    }

    /// Runs the rule of identity in a commit of its own, and gives what is stored afterwards. This blocks.
    pub(crate) fn store(&self, store: &impl Storage, id: &PeerId, input: &Input) -> Result<Peer> {
        let (revision, mut peer) = store.load(|connection| read(connection, id))?;
        let step = Identity.step(&mut peer, input);
        if step.changed {
            let ((role, name), mut changes) = (id.key(), Changes::new(&JOURNAL));
            changes.save(&PEERS, revision, cells! { role, name, database_id: peer.pinned() });
            let entry = cells! { role, name, input: Stored(input), outcome: step.outcome.name(), at: clock::now() };
            changes.insert(&JOURNAL, entry);
            match store.commit(&changes) {
                // Another instance has stored a pin meanwhile, which can happen only once.
                Err(StoreError::Conflict) => return self.store(store, id, input),
                committed => committed?,
            }
        }
        self.lock().pinned.insert(id.clone(), peer.clone());
        Ok(peer)
    }

    /// Reads the stored pins of these peers.
    pub(crate) fn load(&self, connection: &mut Connection, ids: impl IntoIterator<Item = PeerId>) -> Result<()> {
        for id in ids {
            if let (_, pinned @ Peer::Pinned(_)) = read(connection, &id)? {
                self.lock().pinned.insert(id, pinned);
            }
        }
        Ok(())
    }

    /// Logs a mismatch when it begins, and keeps it for `status`.
    fn report(&self, mismatch: Mismatch) {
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

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A peer's revision, which is 0 if it has no row, and what is stored of it.
fn read(connection: &mut Connection, id: &PeerId) -> Result<(i64, Peer)> {
    let (role, name) = id.key();
    let sql = "SELECT revision, database_id FROM peers WHERE role = ?1 AND name = ?2";
    let found = connection
        .one(sql, &params![role, name], |row| Ok((row.get("revision")?, Peer::Pinned(row.get("database_id")?))));
    Ok(found?.unwrap_or_default())
}

/// What another service's store, which may still have the first schema, remembers of a peer.
pub(crate) fn remembered(connection: &mut Connection, id: &PeerId) -> Result<Peer> {
    if connection.has_table(&PEERS)? { Ok(read(connection, id)?.1) } else { Ok(Peer::Unmet) }
}
