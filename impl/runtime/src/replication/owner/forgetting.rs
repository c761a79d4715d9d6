//! An owner's part in retention: each key's last version within a stretch of the journal stands for those before it.

use inlockstep_protocol::replication::owner::{Input, Outcome};

use super::role::{Job, OwnerRole};
use super::tables::JOURNAL;
use crate::driver::run_under_lock;
use crate::retention::{Place, Pruner, Stretch};
use crate::store::{CHUNK_ROWS, Connection, Result, StoreError, params};

pub(crate) static PRUNER: Pruner = Pruner { journal: &JOURNAL, prune };

fn prune(connection: &mut Connection, Stretch { after, through, until }: Stretch) -> Result<Option<Place>> {
    let sql = "SELECT n.collection, n.key, n.version, max(j.seq) AS gone
               FROM (SELECT collection || '' AS collection, key, max(version) AS version FROM owner_journal
                     WHERE seq > ?1 AND seq <= ?2 GROUP BY 1, 2) AS n CROSS JOIN owner_journal AS j
               WHERE j.collection = n.collection AND j.key = n.key AND j.version < n.version GROUP BY 1, 2, 3";
    let mut gone = None;
    let jobs = connection.all(sql, &params![after, through], |row| {
        gone = gone.max(Some((row.get::<i64>("gone")?, 0)));
        let input = Input::Prune(row.get("key")?, row.get("version")?);
        Ok(Job { collection: row.get("collection")?, at: until, input })
    })?;
    // A turn loads its key's newest value, which may be large.
    for jobs in jobs.chunks(CHUNK_ROWS) {
        let (_, turns) = run_under_lock(&OwnerRole, connection, jobs)?;
        // The walk does not come back, so it waits.
        if let Some(turn) = turns.iter().find(|turn| *turn.stepped.outcome() == Outcome::Unsent) {
            let (key, collection) = (turn.job.input.key(), &turn.job.collection);
            return Err(StoreError::Refused(format!("an old version of {key:?} in {collection} is not sent yet")));
        }
    }
    Ok(gone)
}
