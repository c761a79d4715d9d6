//! The statements on a mirror's table.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use itertools::Itertools;
use serde::de::IgnoredAny;

use super::Mirror;
use crate::replication::replica::tables::REPLICAS;
use crate::store::{Connection, Dialect, Result, Stored, params};

/// A typed column, as SQL.
struct Typed<'a> {
    name: String,
    kind: &'a str,
    /// What it holds for the journal's entry `j`.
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

    /// The journal's entry for each of these keys that has a record.
    pub(super) fn live(&self, connection: &mut Connection, keys: &[String]) -> Result<BTreeMap<String, i64>> {
        let mut live = BTreeMap::new();
        let subjects = keys.iter().map(|key| params![&self.collection, key]);
        connection.select_columns(&REPLICAS, &["entry", "live"], subjects, |row| {
            if row.get("live")? {
                live.insert(row.get("key")?, row.get("entry")?);
            }
            Ok(())
        })?;
        Ok(live)
    }

    /// Those of the `live` keys whose rows differ from their records and are not refused. Unlike a write that changes
    /// nothing, it locks no row and fires no trigger.
    pub(super) fn differing(&self, connection: &mut Connection, live: &BTreeMap<String, i64>) -> Result<Vec<String>> {
        let dialect @ Dialect { json, members, default_collation, .. } = connection.dialect();
        let typed = self.typed(dialect).into_iter().map(|it| format!(" OR {}", differ(&it.name, &it.value))).join("");
        let sql = format!(
            "SELECT k.key FROM {members} AS k WHERE CASE
                 WHEN EXISTS (SELECT 1 FROM mirror_refusals AS r WHERE r.name = ?2 AND r.key = k.key) THEN false
                 ELSE coalesce((
                     SELECT m.version IS DISTINCT FROM j.version OR m.value IS DISTINCT FROM CAST(j.value AS {json}){typed}
                     FROM {} AS m CROSS JOIN replica_journal AS j
                     WHERE m.key = k.key COLLATE {default_collation} AND j.seq = CAST(k.value AS BIGINT)
                 ), true) END",
            dialect.table(&self.table)
        );
        connection.all(&sql, &params![Stored(live), &self.name], |row| row.get("key"))
    }

    /// Makes the table's rows of these keys equal to the replica's records, and says how many it has changed. With no
    /// keys it still runs each statement, which shows whether the table takes any.
    pub(super) fn write(&self, connection: &mut Connection, keys: &[String]) -> Result<usize> {
        let live = self.live(connection, keys)?;
        let as_members = |is_wanted: &dyn Fn(&String) -> bool| -> BTreeMap<&String, ()> {
            keys.iter().filter(|key| is_wanted(key)).map(|key| (key, ())).collect()
        };
        let dialect @ Dialect { json, members, is_member, .. } = connection.dialect();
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
             SELECT k.key, j.version, CAST(j.value AS {json}){}
             FROM {members} AS k CROSS JOIN replica_journal AS j WHERE j.seq = CAST(k.value AS BIGINT)
             ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value{}
             WHERE m.version IS DISTINCT FROM excluded.version OR m.value IS DISTINCT FROM excluded.value{}
             RETURNING CASE WHEN false{} THEN CAST(value AS TEXT) END AS suspect",
            each(|it| format!(", {}", it.name)),
            each(|it| format!(", {}", it.value)),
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

    /// A member that is null is not lacked.
    fn note_lacked(&self, value: &str) {
        let members: BTreeMap<String, IgnoredAny> = serde_json::from_str(value).unwrap_or_default();
        let lacked = self.columns.keys().filter(|name| !members.contains_key(name.as_str())).cloned();
        self.lacked.lock().unwrap_or_else(PoisonError::into_inner).extend(lacked);
    }
}

/// Whether a column of the row `m` has another value. Every type has a text, and not every type has an equality.
fn differ(column: &str, value: &str) -> String {
    format!("CAST(m.{column} AS TEXT) IS DISTINCT FROM CAST({value} AS TEXT)")
}
