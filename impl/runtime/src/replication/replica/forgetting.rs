//! How a replica's old versions go: by retention, or by an erasure.

use std::collections::HashMap;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::retention::oldest_kept;
use inlockstep_protocol::{Key, Name, Time};
use itertools::Itertools;

use super::tables::{JOURNAL, SIDE};
use super::versions::{self, Places, read_place};
use crate::replication::erasures::Erasure;
use crate::retention::{KEPT, Place, Pruner, Stretch};
use crate::store::{Changes, Connection, Result, params};

pub(crate) static PRUNER: Pruner = Pruner { journal: &JOURNAL, prune };

/// Each key's last version applied within a stretch, and the version of the event that applied it.
const SUCCESSORS: &str = "(SELECT collection || '' AS collection, key, max(through) AS version, max(version) AS event
                           FROM replica_journal WHERE seq > ?1 AND seq <= ?2 AND through IS NOT NULL GROUP BY 1, 2) AS n";

fn prune(connection: &mut Connection, Stretch { after, through, .. }: Stretch) -> Result<Option<Place>> {
    let stretch = params![after, through];
    let successors: Vec<(Name, (Key, Version, Version))> =
        connection.all(&format!("SELECT * FROM {SUCCESSORS}"), &stretch, |row| {
            Ok((row.get("collection")?, (row.get("key")?, oldest_kept(row.get("version")?, None), row.get("event")?)))
        })?;
    let mut gone = None;
    for (collection, keys) in successors.into_iter().into_group_map() {
        for (key, oldest, _) in keys.iter().filter(|(_, oldest, event)| event < oldest) {
            gone = gone.max(lead_its_turn(connection, &collection, key, *oldest)?.map(|seq| (seq, oldest.0 as i64)));
        }
        let mut old = versions::recent(connection, &collection, keys.iter().map(|(key, ..)| key))?;
        for (key, oldest, _) in &keys {
            old.entry(key.clone()).or_default().0.retain(|version, _| version < oldest);
        }
        let sql = format!(
            "SELECT i.key, i.version, i.entry FROM {SUCCESSORS} CROSS JOIN replica_index AS i
             WHERE n.collection = ?3 AND i.collection = ?3 AND i.key = n.key AND i.version < n.version"
        );
        connection.each(&sql, &params![after, through, &collection], |row| {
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
        versions::remove(connection, &collection, &old)?;
    }
    let sql =
        format!("UPDATE replica_journal SET outcome = '{KEPT}' WHERE seq > ?1 AND seq <= ?2 AND outcome = 'applied'");
    connection.execute(&sql, &stretch)?;
    Ok(gone)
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

/// Within the commit that moves a key's mark.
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
    let letters = "collection = ?1 AND key = ?2 AND CASE WHEN letter LIKE 'version %' THEN CAST(substr(letter, 9) AS BIGINT) END < ?3";
    for table in ["replica_journal WHERE letter IS NOT NULL AND", "dead_letters WHERE"] {
        connection.execute(&format!("DELETE FROM {table} {letters}"), &params![collection, key, mark])?;
    }
    Erasure::open(connection, SIDE, (collection, key), mark, at)
}
