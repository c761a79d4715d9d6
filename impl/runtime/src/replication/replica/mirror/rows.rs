//! The statements on a mirror's table.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use inlockstep_protocol::replication::capture::Page;
use itertools::Itertools;
use serde::de::IgnoredAny;

use super::Mirror;
use super::original::Live;
use crate::store::{Connection, Dialect, Result, Stored, params};

/// The original's commits wait for a page.
pub(super) const PAGE: usize = 500;

/// A typed column, as SQL.
struct Typed<'a> {
    name: String,
    kind: &'a str,
    /// What it holds for the record `j`.
    value: String,
}

impl Mirror {
    fn typed(&self, Dialect { quote, member, .. }: &Dialect) -> Vec<Typed<'_>> {
        let columns = self.columns.iter().map(|(name, kind)| (name.as_str(), kind.0.as_str()));
        columns.map(|(name, kind)| Typed { name: quote(name), kind, value: member("j.value", name, kind) }).collect()
    }

    pub(super) fn create(&self, connection: &mut Connection) -> Result<()> {
        let dialect @ Dialect { json, .. } = connection.dialect();
        let typed = self.typed(dialect).iter().map(|Typed { name, kind, .. }| format!(", {name} {kind}")).join("");
        connection.script(&format!(
            "CREATE TABLE {} (key TEXT NOT NULL PRIMARY KEY, version BIGINT NOT NULL, value {json} NOT NULL{typed})",
            dialect.table(&self.table)
        ))
    }

    /// Adds each typed column that the table lacks.
    pub(super) fn add_columns(&self, connection: &mut Connection) -> Result<()> {
        let table = connection.dialect().table(&self.table);
        for Typed { name, kind, .. } in self.typed(connection.dialect()) {
            if connection
                .attempt(|it| it.execute(&format!("SELECT m.{name} FROM {table} AS m WHERE false"), &[]))?
                .is_err()
            {
                connection.script(&format!("ALTER TABLE {table} ADD COLUMN {name} {kind}"))?;
            }
        }
        Ok(())
    }

    /// Those of the `live` keys whose rows differ from their records and are not refused. Unlike a write that changes
    /// nothing, it locks no row and fires no trigger.
    pub(super) fn differing(&self, connection: &mut Connection, live: &Live) -> Result<Vec<String>> {
        let dialect @ Dialect { json, default_collation, .. } = connection.dialect();
        let typed = self.typed(dialect).into_iter().map(|it| format!(" OR {}", differ(&it.name, &it.value))).join("");
        let sql = format!(
            "SELECT j.key FROM ({}) AS j WHERE CASE
                 WHEN EXISTS (SELECT 1 FROM mirror_refusals AS r WHERE r.name = ?2 AND r.key = j.key) THEN false
                 ELSE coalesce((
                     SELECT m.version IS DISTINCT FROM j.version OR m.value IS DISTINCT FROM CAST(j.value AS {json}){typed}
                     FROM {} AS m WHERE m.key = j.key COLLATE {default_collation}
                 ), true) END",
            self.original.records(dialect),
            dialect.table(&self.table)
        );
        connection.all(&sql, &params![Stored(live), &self.name], |row| row.get("key"))
    }

    /// Makes the table's rows of these keys equal to the replica's records, and says how many it has changed. With no
    /// keys it still runs each statement, which shows whether the table takes any.
    pub(super) fn write(&self, connection: &mut Connection, keys: &[String]) -> Result<usize> {
        let live = self.original.live(connection, keys)?;
        let as_members = |is_wanted: &dyn Fn(&String) -> bool| -> BTreeMap<&String, ()> {
            keys.iter().filter(|key| is_wanted(key)).map(|key| (key, ())).collect()
        };
        let dialect @ Dialect { json, is_member, .. } = connection.dialect();
        let (table, typed, mut changed) = (dialect.table(&self.table), self.typed(dialect), 0);
        if live.len() < keys.len() || keys.is_empty() {
            let (sql, gone) = (
                format!("DELETE FROM {table} WHERE {is_member} RETURNING 1"),
                as_members(&|key| !live.contains_key(key)),
            );
            changed += connection.all(&sql, &params![Stored(gone)], |_| Ok(()))?.len();
        }
        let each = |part: fn(&Typed<'_>) -> String| typed.iter().map(part).join("");
        let upsert = format!(
            "INSERT INTO {table} AS m (key, version, value{})
             SELECT j.key, j.version, CAST(j.value AS {json}){} FROM ({}) AS j WHERE true
             ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value{}
             WHERE m.version IS DISTINCT FROM excluded.version OR m.value IS DISTINCT FROM excluded.value{}
             RETURNING CASE WHEN false{} THEN CAST(value AS TEXT) END AS suspect",
            each(|it| format!(", {}", it.name)),
            each(|it| format!(", {}", it.value)),
            self.original.records(dialect),
            each(|it| format!(", {0} = excluded.{0}", it.name)),
            each(|it| format!(" OR {}", differ(&it.name, &format!("excluded.{}", it.name)))),
            each(|it| format!(" OR {} IS NULL", it.name)),
        );
        connection.each(&upsert, &params![Stored(&live)], |row| {
            changed += 1;
            row.get::<Option<String>>("suspect")?.inspect(|value| self.note_lacked(value));
            Ok(())
        })?;
        let sql = format!("DELETE FROM mirror_refusals WHERE name = ?2 AND {is_member}");
        connection.execute(&sql, &params![Stored(as_members(&|_| true)), &self.name])?;
        Ok(changed)
    }

    /// The keys without a record, among the table's first rows past a key.
    pub(crate) fn orphans(&self, connection: &mut Connection, after: Option<&str>) -> Result<Page<String>> {
        let table = connection.dialect().table(&self.table);
        let sql = format!("SELECT key FROM {table} WHERE key {} ?1 ORDER BY key LIMIT ?2", after.map_or(">=", |_| ">"));
        let mut keys: Vec<String> =
            connection.all(&sql, &params![after.unwrap_or_default(), PAGE], |row| row.get("key"))?;
        let (live, next) = (self.original.live(connection, &keys)?, keys.get(PAGE - 1).cloned());
        keys.retain(|key| !live.contains_key(key));
        Ok(Page { differences: keys, next })
    }

    /// The keys whose rows may differ, among the first records past a key.
    pub(crate) fn changed_rows(&self, connection: &mut Connection, after: Option<&str>) -> Result<Page<String>> {
        let live = self.original.page(connection, after.unwrap_or_default(), PAGE)?;
        let next = live.keys().nth(PAGE - 1).cloned();
        // Where a value fails its cast, the writes find out which one it is.
        let differing = connection.unless_bad_data(|connection| self.differing(connection, &live))?;
        Ok(Page { differences: differing.unwrap_or_else(|_| live.into_keys().collect()), next })
    }

    /// A member that is null is not lacked, and an order leaves out many of its members on purpose.
    fn note_lacked(&self, value: &str) {
        if self.is_of_orders() {
            return;
        }
        let members: BTreeMap<String, IgnoredAny> = serde_json::from_str(value).unwrap_or_default();
        let lacked = self.columns.keys().filter(|name| !members.contains_key(name.as_str())).cloned();
        self.lacked.lock().unwrap_or_else(PoisonError::into_inner).extend(lacked);
    }
}

/// Whether a column of the row `m` has another value. Every type has a text, and not every type has an equality.
fn differ(column: &str, value: &str) -> String {
    format!("CAST(m.{column} AS TEXT) IS DISTINCT FROM CAST({value} AS TEXT)")
}
