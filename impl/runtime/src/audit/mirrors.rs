//! Compares a mirror with its replica or its orders, but for the keys that the mirror is known to lack.

use std::collections::HashSet;

use inlockstep_protocol::replication::capture::Page;

use super::audited::Audited;
use super::cells::{self, Shown};
use super::findings::{Findings, MATCHES_REPLICA};
use crate::replication::replica::mirror::Mirror;
use crate::replication::replica::mirror::tables::Progress;
use crate::store::{Connection, Result, Row, params};

/// A mirror that is still being filled has promised nothing yet.
pub(super) fn check(store: &Audited, mirror: &Mirror, found: &mut Findings) -> Result<()> {
    let Mirror { collection, name, .. } = mirror;
    store.snapshot(|stored| {
        let Some(progress) = Progress::read(stored, name)? else { return Ok(()) };
        if mirror.identity(stored)?.is_none() {
            found.add(&store.name, MATCHES_REPLICA, name, format_args!("the table of the mirror {name} is gone"));
            return Ok(());
        }
        if progress.sweep.is_asked() || progress.source != mirror.source(stored)? {
            return Ok(());
        }
        if mirror.is_of_orders() {
            return check_orders(store, mirror, stored, progress.through, found);
        }
        let sql = "SELECT key FROM mirror_refusals WHERE name = ?1 UNION ALL
                   SELECT key FROM replica_journal WHERE seq > ?2 AND through IS NOT NULL AND collection || '' = ?3";
        let lacking = stored.all(sql, &params![name, progress.through, collection], |row| row.get::<String>("key"))?;
        let lacking = HashSet::<_>::from_iter(lacking);
        let mut report = |row: &Row<'_>| {
            let Some(fault) = row.get::<Option<String>>("fault")? else { return Ok(()) };
            if !row.get::<String>("key").is_ok_and(|key| lacking.contains(&key)) {
                let key = &cells::read(row, &["key"])[0];
                let detail = format_args!("the mirror {name} {fault} for {}", Shown(key));
                found.add(&store.name, MATCHES_REPLICA, Shown(key), detail);
            }
            Ok(())
        };

        // Every row comes back, since a query that is silent for long is given up. A value is cast only where the
        // mirror has taken it, as the cast may fail.
        let (table, json) = (stored.dialect().table(&mirror.table), stored.dialect().json);
        let sql = format!(
            "SELECT m.key, CASE
                 WHEN r.version IS NULL THEN 'has a row, and the replica no record,'
                 WHEN m.version IS DISTINCT FROM r.version THEN 'has another version than the replica'
                 WHEN EXISTS (SELECT 1 FROM mirror_refusals WHERE name = ?2 AND key = r.key) THEN NULL
                 WHEN m.value IS DISTINCT FROM CAST((
                     SELECT value FROM replica_journal WHERE seq = r.entry
                 ) AS {json}) THEN 'has another value than the replica' END AS fault
             FROM {table} AS m LEFT JOIN replicas AS r ON r.collection = ?1 AND r.key = m.key AND r.live + 0 = 1"
        );
        stored.each(&sql, &params![collection, name], &mut report)?;
        let sql = format!(
            "SELECT key, CASE WHEN (SELECT 1 FROM {table} AS m WHERE m.key = r.key COLLATE {collation}) IS NULL
                 THEN 'has no row' END AS fault
             FROM replicas AS r WHERE collection = ?1 AND live = 1",
            collation = stored.dialect().default_collation,
        );
        stored.each(&sql, &params![collection], report)
    })
}

/// Only the program can make an order's value, so this compares page by page, as the mirror's sweep does.
fn check_orders(
    store: &Audited,
    mirror: &Mirror,
    stored: &mut Connection,
    through: i64,
    found: &mut Findings,
) -> Result<()> {
    let lacking = HashSet::<_>::from_iter(mirror.original.news(stored, &mirror.name, through, i32::MAX as usize)?.keys);
    let sides = [
        (Mirror::orphans as fn(&_, &mut _, Option<&str>) -> _, "has a row, and there is no order,"),
        (Mirror::changed_rows, "is not as the order is"),
    ];
    for (compare, fault) in sides {
        let mut after = None::<String>;
        loop {
            let page: Page<String> = compare(mirror, &mut *stored, after.as_deref())?;
            for key in page.differences.iter().filter(|key| !lacking.contains(*key)) {
                found.add(
                    &store.name,
                    MATCHES_REPLICA,
                    key,
                    format_args!("the mirror {} {fault} for {key:?}", mirror.name),
                );
            }
            after = page.next;
            if after.is_none() {
                break;
            }
        }
    }
    Ok(())
}
