//! A replica's pin of its owner's database, and the copy that goes when another database takes that one's place.

use inlockstep_protocol::Name;
use inlockstep_protocol::identity::{Input, Outcome};
use inlockstep_protocol::replication::replica;

use super::job::{Job, Subject};
use super::role::ReplicaRole;
use super::tables::SIDE;
use crate::clock;
use crate::driver::Role;
use crate::peers::{PeerId, Peers};
use crate::replication::digests::DIGESTS;
use crate::store::{Connection, Result, Storage, StoreError, Table, cells, params, text};

/// How many keys one commit removes. A whole copy could take longer than a store lets a commit take.
const KEYS_AT_ONCE: usize = 500;

/// The digests again, with all those of a collection as one.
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
        let resets = if is_void { store.load(|connection| first_keys(connection, collection))? } else { Vec::new() };
        let is_last = resets.len() < KEYS_AT_ONCE;
        // A message that names no database changes no pin, and still makes the commit depend on a provisional one.
        pins.hear(&owner, if is_last { input } else { &Input::Streamed(None) }, clock::now());

        let role = ReplicaRole::default();
        let mut rows = store.load(|connection| role.load(connection, &Vec::from_iter(&resets)))?;
        let turns: Vec<_> = resets.iter().map(|job| role.step(&mut rows, job)).collect();
        let mut changes = role.changes(&rows, &turns);
        pins.write(&mut changes);
        if is_void && is_last {
            changes.delete(&ALL_DIGESTS, cells! { side: SIDE, collection });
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

/// A reset for each of a collection's first keys.
fn first_keys(connection: &mut Connection, collection: &Name) -> Result<Vec<Job>> {
    let sql = "SELECT collection, key FROM replicas WHERE collection = ?1 ORDER BY key LIMIT ?2";
    let reset = |subject| Job::bare(subject, replica::Input::Reset, clock::now());
    connection.all(sql, &params![collection, KEYS_AT_ONCE], |row| Subject::read(row).map(reset))
}
