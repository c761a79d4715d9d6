//! A replica's part in retention: each key's last version applied within a stretch stands for those before it.

use inlockstep_protocol::replication::replica::Input;

use super::job::{Job, Subject};
use super::role::ReplicaRole;
use super::tables::JOURNAL;
use crate::driver::run_under_lock;
use crate::retention::{KEPT, Place, Pruner, Stretch};
use crate::store::{Connection, Result, params};

pub(crate) static PRUNER: Pruner = Pruner { journal: &JOURNAL, prune };

fn prune(connection: &mut Connection, Stretch { after, through, until }: Stretch) -> Result<Option<Place>> {
    let stretch = params![after, through];
    let sql = "SELECT collection || '' AS collection, key, max(through) AS version FROM replica_journal
               WHERE seq > ?1 AND seq <= ?2 AND through IS NOT NULL GROUP BY 1, 2";
    let jobs = connection
        .all(sql, &stretch, |row| Ok(Job::bare(Subject::read(row)?, Input::Prune(row.get("version")?), until)))?;
    let (rows, _) = run_under_lock(&ReplicaRole::default(), connection, &jobs)?;
    let sql =
        format!("UPDATE replica_journal SET outcome = '{KEPT}' WHERE seq > ?1 AND seq <= ?2 AND outcome = 'applied'");
    connection.execute(&sql, &stretch)?;
    Ok(rows.gone.get())
}
