//! How a replica's old versions go: by retention, or by an erasure.

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::retention::oldest_kept;
use inlockstep_protocol::{Key, Name, Time};

use super::tables::{JOURNAL, SIDE};
use crate::replication::erasures::Erasure;
use crate::retention::{KEPT, Place, Pruner, Stretch};
use crate::store::{Connection, Result, params};

pub(crate) static PRUNER: Pruner = Pruner { journal: &JOURNAL, prune };

/// Each key's last version applied within a stretch, and the version of the event that applied it.
const SUCCESSORS: &str = "(SELECT collection || '' AS collection, key, max(through) AS version, max(version) AS event
                           FROM replica_journal WHERE seq > ?1 AND seq <= ?2 AND through IS NOT NULL GROUP BY 1, 2) AS n";

fn prune(connection: &mut Connection, Stretch { after, through, .. }: Stretch) -> Result<Option<Place>> {
    let stretch = params![after, through];
    let sql = format!("SELECT collection, key, version FROM {SUCCESSORS} WHERE event < version");
    let released: Vec<(Name, Key, Version)> =
        connection.all(&sql, &stretch, |row| Ok((row.get("collection")?, row.get("key")?, row.get("version")?)))?;
    let mut gone = None;
    for (collection, key, successor) in released {
        let oldest = oldest_kept(successor, None);
        gone = gone.max(lead_its_turn(connection, &collection, &key, oldest)?.map(|seq| (seq, oldest.0 as i64)));
    }
    let sql = format!(
        "DELETE FROM replica_journal WHERE seq IN (SELECT j.seq FROM {SUCCESSORS} CROSS JOIN replica_journal AS j
             WHERE j.collection = n.collection AND j.key = n.key AND j.version < n.version) RETURNING seq, through"
    );
    connection.each(&sql, &stretch, |row| {
        let seq = row.get("seq")?;
        gone = gone.max(row.get::<Option<i64>>("through")?.map(|through| (seq, through)));
        Ok(())
    })?;
    let sql =
        format!("UPDATE replica_journal SET outcome = '{KEPT}' WHERE seq > ?1 AND seq <= ?2 AND outcome = 'applied'");
    connection.execute(&sql, &stretch)?;
    Ok(gone)
}

/// A version that was parked takes the place of the event that released it, since the feed, the mirrors and the audit
/// all know that turn by that event's entry. Gives the number of the entry, if it has changed.
fn lead_its_turn(connection: &mut Connection, collection: &Name, key: &Key, version: Version) -> Result<Option<i64>> {
    let parameters = params![collection, key, version];
    let sql = "SELECT seq, version FROM replica_journal
               WHERE collection = ?1 AND key = ?2 AND version <= ?3 AND through + 0 >= ?3 ORDER BY version DESC LIMIT 1";
    let turn = connection.one(sql, &parameters, |row| Ok((row.get::<i64>("seq")?, row.get::<Version>("version")?)))?;
    let Some((seq, _)) = turn.filter(|(_, event)| *event < version) else { return Ok(None) };
    let own = "FROM replica_journal WHERE collection = ?1 AND key = ?2 AND version = ?3";
    let sql = format!(
        "UPDATE replica_journal SET (fingerprint, value, chain, erased) = (SELECT fingerprint, value, chain, erased {own})
         WHERE seq = ?4"
    );
    connection.execute(&sql, &params![collection, key, version, seq])?;
    connection.execute(&format!("DELETE {own}"), &parameters)?;
    connection.execute("UPDATE replica_journal SET version = ?1 WHERE seq = ?2", &params![version, seq])?;
    Ok(Some(seq))
}

/// Within the commit that moves a key's mark.
pub(super) fn erase(connection: &mut Connection, collection: &Name, key: &Key, mark: Version, at: Time) -> Result<()> {
    let parameters = params![collection, key, mark];
    let sql = "SELECT version FROM replica_journal WHERE collection = ?1 AND key = ?2 AND version >= ?3 ORDER BY version LIMIT 1";
    if let Some(oldest) = connection.one(sql, &parameters, |row| row.get("version"))? {
        lead_its_turn(connection, collection, key, oldest)?;
        let sql = format!(
            "UPDATE replica_journal SET erased = ?3, outcome = CASE outcome WHEN 'applied' THEN '{KEPT}' ELSE outcome END
             WHERE collection = ?1 AND key = ?2 AND version = ?4"
        );
        connection.execute(&sql, &params![collection, key, mark, oldest])?;
    }
    let letter = "CASE WHEN letter LIKE 'version %' THEN CAST(substr(letter, 9) AS BIGINT) END";
    let sql =
        format!("DELETE FROM replica_journal WHERE collection = ?1 AND key = ?2 AND coalesce(version, {letter}) < ?3");
    connection.execute(&sql, &parameters)?;
    connection.execute(
        &format!("DELETE FROM dead_letters WHERE collection = ?1 AND key = ?2 AND {letter} < ?3"),
        &parameters,
    )?;
    Erasure::open(connection, SIDE, (collection, key), mark, at)
}
