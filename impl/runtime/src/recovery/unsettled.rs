//! What only an operator can mend stays in its store, for `status` and every later recovery to list until it is settled.

use inlockstep_protocol::Name;

use super::report::Left;
use crate::store::{Connection, Result, Table, params, text};

pub(crate) static UNSETTLED: Table =
    Table { name: "unsettled", columns: &[text("kind").key(), text("subject").key(), text("detail")] };

/// The kind of a database that a replica has left.
pub(crate) const ABANDONED: &str = "abandoned";

/// A deficit settles itself, once its pool is covered. An abandoned database matters only while an erasure waits.
const OPEN: &str = "FROM unsettled WHERE CASE kind
    WHEN 'deficit' THEN EXISTS (SELECT 1 FROM pools WHERE name = subject AND free < 0)
    WHEN 'abandoned' THEN EXISTS (SELECT 1 FROM erasures WHERE complete = 0 AND at >= 0 AND side || '' = 'owner')
    ELSE TRUE END";

pub(crate) fn keep(connection: &mut Connection, left: &[Left]) -> Result<()> {
    left.iter().try_for_each(|left| list(connection, &left.kind, &left.subject, &left.detail))
}

pub(crate) fn list(connection: &mut Connection, kind: &str, subject: &str, detail: &str) -> Result<()> {
    let sql = "INSERT INTO unsettled (kind, subject, detail) VALUES (?1, ?2, ?3)
               ON CONFLICT (kind, subject) DO UPDATE SET detail = excluded.detail WHERE unsettled.detail <> excluded.detail";
    connection.execute(sql, &params![kind, subject, detail])
}

/// Removes one subject of a kind, or all, and says how many.
pub(crate) fn remove(connection: &mut Connection, kind: &str, subject: Option<&str>) -> Result<u64> {
    let sql = "DELETE FROM unsettled WHERE kind = ?1 AND subject = coalesce(?2, subject) RETURNING kind";
    Ok(connection.all(sql, &params![kind, subject], |_| Ok(()))?.len() as u64)
}

/// Removes what is about to be looked for again.
pub(crate) fn forget(connection: &mut Connection, kind: &str) -> Result<()> {
    remove(connection, kind, None).map(drop)
}

pub(crate) fn subjects(connection: &mut Connection, kind: &str) -> Result<Vec<String>> {
    connection.all("SELECT subject FROM unsettled WHERE kind = ?1", &params![kind], |row| row.get("subject"))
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
