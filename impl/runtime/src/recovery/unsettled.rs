//! What a recovery cannot mend stays in its store, for `status` and every later recovery to list until it is settled.

use inlockstep_protocol::Name;

use super::report::Left;
use crate::store::{Connection, Result, Storage, Store, Table, params, text};

pub(crate) static UNSETTLED: Table =
    Table { name: "unsettled", columns: &[text("kind").key(), text("subject").key(), text("detail")] };

/// A deficit settles itself, once its pool is covered.
const OPEN: &str =
    "FROM unsettled WHERE kind <> 'deficit' OR EXISTS (SELECT 1 FROM pools WHERE name = subject AND free < 0)";

pub(crate) fn keep(connection: &mut Connection, left: &[Left]) -> Result<()> {
    let sql = "INSERT INTO unsettled (kind, subject, detail) VALUES (?1, ?2, ?3)
               ON CONFLICT (kind, subject) DO UPDATE SET detail = excluded.detail WHERE unsettled.detail <> excluded.detail";
    left.iter().try_for_each(|left| connection.execute(sql, &params![&left.kind, &left.subject, &left.detail]))
}

/// Removes what is about to be looked for again.
pub(crate) fn forget(connection: &mut Connection, kind: &str) -> Result<()> {
    connection.execute("DELETE FROM unsettled WHERE kind = ?1", &params![kind])
}

pub(crate) fn count(connection: &mut Connection) -> Result<u64> {
    Ok(connection.one(&format!("SELECT count(*) AS count {OPEN}"), &[], |row| row.get("count"))?.unwrap_or(0))
}

pub(crate) fn first(connection: &mut Connection, service: &Name, limit: usize) -> Result<Vec<Left>> {
    let sql = format!("SELECT kind, subject, detail {OPEN} ORDER BY kind, subject LIMIT ?1");
    connection.all(&sql, &params![limit], |row| {
        let (kind, subject, detail) = (row.get("kind")?, row.get("subject")?, row.get("detail")?);
        Ok(Left { service: service.clone(), kind, subject, detail })
    })
}

/// Removes one subject of a kind, or all, and says how many. This blocks.
pub(crate) fn settle(store: &Store, kind: &Name, subject: Option<String>) -> Result<u64> {
    let sql = "DELETE FROM unsettled WHERE kind = ?1 AND subject = coalesce(?2, subject) RETURNING kind";
    let removed = store.between_commits(&UNSETTLED, |it| it.all(sql, &params![kind, subject], |_| Ok(())))?;
    Ok(removed.len() as u64)
}
