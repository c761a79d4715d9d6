//! Removes what a replica's turn has given up, within its commit: old versions, erased ones, or whole keys.

use std::collections::{BTreeMap, HashMap};

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::{Key, Name, Time};

use super::job::Subject;
use super::tables::{DEAD_LETTERS, JOURNAL, REPLICAS, SIDE};
use super::versions::{self, Places, read_place};
use crate::replication::erasures::{ERASURES, Erasure};
use crate::retention::{KEPT, Place};
use crate::store::{Changes, Connection, Result, Stored, Table, cells, params, text};

/// The dead letters again, with all those of a key as one.
static KEY_LETTERS: Table = Table { name: DEAD_LETTERS.name, columns: &[text("collection").key(), text("key").key()] };

/// Removes each key's versions before its `oldest`. Gives the last change that the feed has lost by that.
pub(super) fn drop_before(
    connection: &mut Connection,
    collection: &Name,
    oldest: &BTreeMap<&Key, Version>,
) -> Result<Option<Place>> {
    let recent = versions::recent(connection, collection, oldest.keys().copied())?;
    let entry = |key: &Key, version| recent.get(key)?.0.get(&version).copied();
    let kept = oldest.iter().map(|(key, &version)| (collection, key.as_str(), version, entry(key, version)));
    let (mut released, mut gone) = (Vec::<Key>::new(), None);
    versions::each_version(connection, kept, &["through"], |row| {
        if row.get::<Option<Version>>("through")?.is_none() {
            released.push(row.get("key")?);
        }
        Ok(())
    })?;
    for key in &released {
        let version = oldest[key];
        gone = gone.max(lead_its_turn(connection, collection, key, version)?.map(|seq| (seq, version.0 as i64)));
    }

    let mut old =
        if released.is_empty() { recent } else { versions::recent(connection, collection, oldest.keys().copied())? };
    old.iter_mut().for_each(|(key, places)| places.0.retain(|version, _| *version < oldest[key]));
    let found = "j.collection = ?2 AND j.key = n.key AND j.version < CAST(n.value AS BIGINT)";
    let sql = format!(
        "SELECT j.key, j.version, j.entry FROM {}",
        (connection.dialect().for_each_member)("replica_index", found)
    );
    connection.each(&sql, &params![Stored(oldest), collection], |row| {
        old.entry(row.get("key")?).or_default().0.extend([read_place(row)?]);
        Ok(())
    })?;
    old.retain(|_, places| !places.0.is_empty());
    versions::each_entry(
        connection,
        old.values().flat_map(|places| places.0.values()).copied(),
        &["through"],
        |row| {
            let seq = row.get("seq")?;
            gone = gone.max(row.get::<Option<i64>>("through")?.map(|through| (seq, through)));
            Ok(())
        },
    )?;
    versions::remove(connection, collection, &old).map(|()| gone)
}

/// A version that was parked takes the place of the event that released it, since the feed, the mirrors and the audit
/// all know that turn by that event's entry. Gives the number of the entry, if it has changed.
fn lead_its_turn(connection: &mut Connection, collection: &Name, key: &Key, version: Version) -> Result<Option<i64>> {
    let Places(mut places) =
        versions::all_places(connection, collection, [key].into_iter())?.remove(key).unwrap_or_default();
    places.retain(|stored, _| *stored <= version);
    let mut turn = None;
    versions::each_entry(connection, places.values().copied(), &["through"], |row| {
        if row.get::<Option<Version>>("through")? >= Some(version) {
            turn = turn.max(Some((row.get::<Version>("version")?, row.get::<i64>("seq")?)));
        }
        Ok(())
    })?;
    let (Some((event, seq)), Some(&own)) = (turn.filter(|(event, _)| *event < version), places.get(&version)) else {
        return Ok(None);
    };
    let sql = "UPDATE replica_journal SET (version, fingerprint, value, chain, erased) =
                   (SELECT version, fingerprint, value, chain, erased FROM replica_journal WHERE seq = ?1) WHERE seq = ?2";
    connection.execute(sql, &params![own, seq])?;
    // The one entry goes, and with it the places of both.
    versions::remove(connection, collection, &[(key.clone(), Places([(event, own), (version, own)].into()))].into())?;
    let mut changes = Changes::new(&JOURNAL);
    versions::file(collection, key.as_str(), &Places([(version, seq)].into()), &mut changes);
    connection.write(&changes)?;
    let sql = "UPDATE replicas SET entry = ?4 WHERE collection = ?1 AND key = ?2 AND version = ?3";
    connection.execute(sql, &params![collection, key, version, seq])?;
    Ok(Some(seq))
}

/// Removes all that is before a key's new mark.
pub(super) fn erase(connection: &mut Connection, collection: &Name, key: &Key, mark: Version, at: Time) -> Result<()> {
    if let Some((oldest, own)) = versions::places(connection, collection, key, mark, 1)?.0.pop_first() {
        let entry = lead_its_turn(connection, collection, key, oldest)?.unwrap_or(own);
        let sql = format!(
            "UPDATE replica_journal SET erased = ?1, outcome = CASE outcome WHEN 'applied' THEN '{KEPT}' ELSE outcome END
             WHERE seq = ?2"
        );
        connection.execute(&sql, &params![mark, entry])?;
    }
    let mut erased: HashMap<Key, Places> = versions::all_places(connection, collection, [key].into_iter())?;
    erased.values_mut().for_each(|places| places.0.retain(|version, _| *version < mark));
    versions::remove(connection, collection, &erased)?;
    let letters = "collection = ?1 AND key = ?2 AND letter = 'version' AND number < ?3";
    for table in ["replica_journal WHERE letter IS NOT NULL AND", "dead_letters WHERE"] {
        connection.execute(&format!("DELETE FROM {table} {letters}"), &params![collection, key, mark])?;
    }
    Erasure::open(connection, SIDE, (collection, key), mark, at)
}

/// Removes all of these subjects, which are the first of their collection.
pub(super) fn remove_keys(connection: &mut Connection, collection: &Name, subjects: &[&Subject]) -> Result<()> {
    let places = versions::all_places(connection, collection, subjects.iter().filter_map(|it| it.key.as_ref()))?;
    let mut changes = Changes::new(&JOURNAL);
    places.iter().for_each(|(key, places)| versions::delete(collection, key.as_str(), places, &mut changes));
    for key in subjects.iter().map(|subject| subject.key_text()) {
        changes.delete(&REPLICAS, cells! { collection, key });
        changes.delete(&KEY_LETTERS, cells! { collection, key });
        changes.delete(&ERASURES, cells! { side: SIDE, collection, key });
    }
    connection.write(&changes)?;
    let keys = || subjects.iter().map(|subject| subject.key_text());
    let sql = "DELETE FROM replica_journal WHERE letter IS NOT NULL AND collection = ?1 AND key BETWEEN ?2 AND ?3";
    connection.execute(sql, &params![collection, keys().min(), keys().max()])
}

/// A key that has lost its only entry reads as if nothing had ever come for it.
pub(super) fn remove_if_empty(connection: &mut Connection, subject: &Subject) -> Result<()> {
    let sql = "DELETE FROM replicas WHERE collection = ?1 AND key = ?2 AND version IS NULL AND parked = 0
               AND NOT EXISTS (SELECT 1 FROM replica_journal WHERE letter IS NOT NULL AND collection = ?1 AND key = ?2)";
    connection.execute(sql, &subject.as_params())
}
