//! How an owner's old versions go: by retention, or by an erasure.

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::retention::oldest_kept;
use inlockstep_protocol::{Key, Name, Time};

use super::tables::{JOURNAL, SIDE};
use crate::replication::erasures::Erasure;
use crate::retention::{KEPT, Place, Pruner, Stretch};
use crate::store::{Connection, Result, StoreError, params};

pub(crate) static PRUNER: Pruner = Pruner { journal: &JOURNAL, prune };

/// Each key's last version within a stretch.
const SUCCESSORS: &str = "(SELECT collection || '' AS collection, key, max(version) AS version FROM owner_journal
                           WHERE seq > ?1 AND seq <= ?2 GROUP BY 1, 2) AS n";

fn prune(connection: &mut Connection, Stretch { after, through, .. }: Stretch) -> Result<Option<Place>> {
    let stretch = params![after, through];
    let sql = format!(
        "SELECT n.collection, n.key, n.version, o.version AS unsent FROM {SUCCESSORS}
         CROSS JOIN outbox AS o WHERE o.collection = n.collection AND o.key = n.key"
    );
    connection.each(&sql, &stretch, |row| {
        let (successor, unsent) = (row.get("version")?, row.get("unsent")?);
        if oldest_kept(successor, Some(unsent)) == successor {
            return Ok(());
        }
        // The walk does not come back, so it waits.
        let (key, collection): (Key, Name) = (row.get("key")?, row.get("collection")?);
        Err(StoreError::Refused(format!("version {unsent} of {key:?} in {collection} is not sent yet")))
    })?;
    let sql = format!(
        "DELETE FROM owner_journal WHERE seq IN (SELECT j.seq FROM {SUCCESSORS} CROSS JOIN owner_journal AS j
             WHERE j.collection = n.collection AND j.key = n.key AND j.version < n.version) RETURNING seq"
    );
    let gone = connection.all(&sql, &stretch, |row| row.get::<i64>("seq"))?.into_iter().max();
    connection.execute(&format!("{} WHERE seq > ?1 AND seq <= ?2 AND version > 1", keep()), &stretch)?;
    Ok(gone.map(|seq| (seq, 0)))
}

fn keep() -> String {
    format!(r#"UPDATE owner_journal SET outcome = '{KEPT}', condition = '"any"'"#)
}

/// Within the commit that moves a key's mark.
pub(super) fn erase(connection: &mut Connection, collection: &Name, key: &Key, mark: Version, at: Time) -> Result<()> {
    let parameters = params![collection, key, mark];
    for table in ["owner_journal", "outbox"] {
        connection.execute(
            &format!("DELETE FROM {table} WHERE collection = ?1 AND key = ?2 AND version < ?3"),
            &parameters,
        )?;
    }
    connection.execute(&format!("{} WHERE collection = ?1 AND key = ?2 AND version = ?3", keep()), &parameters)?;
    let sql = "DELETE FROM dead_letters WHERE collection = ?1 AND key = ?2 AND letter = 'change'";
    connection.execute(sql, &params![collection, key])?;
    Erasure::open(connection, SIDE, (collection, key), mark, at)
}
