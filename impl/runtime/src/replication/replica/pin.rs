//! A replica's pin of its owner's database, and the copy that goes when another database takes that one's place.

use inlockstep_protocol::Name;
use inlockstep_protocol::identity::{Input, Outcome};
use inlockstep_protocol::replication::Head;

use super::job::Subject;
use super::role::ReplicaRole;
use super::tables::{DEAD_LETTERS, JOURNAL, REPLICAS, read_head};
use super::versions;
use crate::clock;
use crate::driver::Role;
use crate::peers::{PeerId, Peers};
use crate::replication::digests::{DIGESTS, Deltas};
use crate::replication::erasures::ERASURES;
use crate::store::{Changes, Connection, Result, Storage, StoreError, Table, cells, params, text};

/// How many keys one commit removes. A whole copy could take longer than a store lets a commit take.
const KEYS_AT_ONCE: usize = 500;

/// These tables again, with all the rows of a key or a collection as one.
static KEY_LETTERS: Table = Table { name: DEAD_LETTERS.name, columns: &[text("collection").key(), text("key").key()] };
static ALL_DIGESTS: Table = Table { name: DIGESTS.name, columns: &[text("side").key(), text("collection").key()] };

/// Runs the rule of identity for a collection's owner, in commits of its own. This blocks.
///
/// A copy that is void goes first, and the new pin is stored with its last keys. If that is cut short, what is left is
/// a sound copy of the old database that lacks some keys.
pub(crate) fn hear_owner(store: &impl Storage, peers: &Peers, collection: &Name, input: &Input) -> Result<Outcome> {
    let owner = PeerId::Owner(collection.clone());
    loop {
        let mut pins = store.load(|connection| peers.load(connection, [owner.clone()]))?;
        let outcome = pins.foresee(&owner, input);
        let is_void = outcome == Outcome::Replaced;
        let keys = if is_void { store.load(|connection| first_keys(connection, collection))? } else { Vec::new() };
        let is_last = keys.len() < KEYS_AT_ONCE;
        // A message that names no database changes no pin, and still makes the commit depend on a provisional one.
        pins.hear(&owner, if is_last { input } else { &Input::Streamed(None) }, clock::now());

        let mut changes = Changes::new(&JOURNAL);
        pins.write(&mut changes);
        if !keys.is_empty() {
            changes.then(|connection| remove_keys(connection, collection, &keys));
        }
        let mut deltas = Deltas::default();
        for (subject, latest) in &keys {
            changes.delete(&KEY_LETTERS, cells! { collection, key: subject.key_text() });
            changes.delete(&ERASURES, cells! { side: ReplicaRole::NAME, collection, key: subject.key_text() });
            subject.key.iter().for_each(|key| deltas.replace(collection, key, *latest, None));
        }
        if is_void && is_last {
            changes.delete(&ALL_DIGESTS, cells! { side: ReplicaRole::NAME, collection });
        } else {
            deltas.write(ReplicaRole::NAME, &mut changes);
        }
        match store.commit(&changes) {
            Ok(()) if is_last => {
                peers.remember(&owner, pins.get(&owner));
                if is_void {
                    tracing::warn!("the copy of {collection} was not its owner's, and starts again");
                }
                return Ok(outcome);
            }
            Ok(()) | Err(StoreError::Conflict) => peers.forget(&owner),
            Err(error) => return Err(error),
        }
    }
}

/// Removes the rows and the entries of a collection's first keys.
fn remove_keys(connection: &mut Connection, collection: &Name, keys: &[(Subject, Option<Head>)]) -> Result<()> {
    let places =
        versions::all_places(connection, collection, keys.iter().filter_map(|(subject, _)| subject.key.as_ref()))?;
    let mut changes = Changes::new(&JOURNAL);
    places.iter().for_each(|(key, places)| versions::delete(collection, key.as_str(), places, &mut changes));
    keys.iter().for_each(|(subject, _)| changes.delete(&REPLICAS, cells! { collection, key: subject.key_text() }));
    connection.write(&changes)?;
    let sql = "DELETE FROM replica_journal WHERE letter IS NOT NULL AND collection = ?1 AND key <= ?2";
    connection.execute(sql, &params![collection, keys.last().map(|(subject, _)| subject.key_text())])
}

fn first_keys(connection: &mut Connection, collection: &Name) -> Result<Vec<(Subject, Option<Head>)>> {
    let sql = "SELECT collection, key, version, fingerprint FROM replicas WHERE collection = ?1 ORDER BY key LIMIT ?2";
    connection.all(sql, &params![collection, KEYS_AT_ONCE], |row| Ok((Subject::read(row)?, read_head(row)?)))
}
