//! What a mirror is a copy of.

use std::collections::BTreeMap;

use inlockstep_protocol::Name;
use itertools::Itertools;

use crate::replication::replica::tables::{JOURNAL, REPLICAS};
use crate::store::{Connection, Dialect, Result, Table, params};

/// For each key that has a record, what [`Original::records`] needs to give that record.
pub(crate) type Live = BTreeMap<String, serde_json::Value>;

/// The keys that have changed after some entry of the journal.
#[derive(Default)]
pub(crate) struct News {
    pub(crate) keys: Vec<String>,
    /// Those of them that have changed without an entry.
    pub(crate) unjournalled: Vec<String>,
    pub(crate) through: i64,
    pub(crate) is_all: bool,
}

/// Records with versions, and the journal of their changes. `mirror` is the name under which a mirror's progress is stored.
pub(crate) trait Original: Send + Sync {
    fn journal(&self) -> &'static Table;

    fn is_orders(&self) -> bool {
        false
    }

    /// The entry after which a mirror that starts now must follow.
    fn last_entry(&self, connection: &mut Connection) -> Result<i64>;

    fn news(&self, connection: &mut Connection, mirror: &str, after: i64, limit: usize) -> Result<News>;

    /// Notes that a mirror has written or refused all of these.
    fn followed(&self, _connection: &mut Connection, _mirror: &str, _news: &News) -> Result<()> {
        Ok(())
    }

    /// How many changes a mirror has yet to follow.
    fn behind(&self, connection: &mut Connection, mirror: &str, after: i64) -> Result<u64>;

    fn live(&self, connection: &mut Connection, keys: &[String]) -> Result<Live>;

    /// The first records past a key.
    fn page(&self, connection: &mut Connection, after: &str, limit: usize) -> Result<Live>;

    /// A query for the `key`, the `version` and the text of the `value` of each member of the [`Live`] in `?1`.
    fn records(&self, dialect: &Dialect) -> String;
}

/// The replica of a collection.
pub(crate) struct Replicated(pub(crate) Name);

impl Original for Replicated {
    fn journal(&self) -> &'static Table {
        &JOURNAL
    }

    fn last_entry(&self, connection: &mut Connection) -> Result<i64> {
        let sql = "SELECT seq FROM replica_journal WHERE through IS NOT NULL ORDER BY seq DESC LIMIT 1";
        Ok(connection.one(sql, &[], |row| row.get("seq"))?.unwrap_or(0))
    }

    /// Only entries that applied a version count. The others can be deleted, and SQLite uses a last number again.
    fn news(&self, connection: &mut Connection, _: &str, after: i64, limit: usize) -> Result<News> {
        let sql = "SELECT seq, collection, key FROM replica_journal WHERE seq > ?1 AND through IS NOT NULL ORDER BY seq LIMIT ?2";
        let entries: Vec<(i64, String, String)> = connection
            .all(sql, &params![after, limit], |row| Ok((row.get("seq")?, row.get("collection")?, row.get("key")?)))?;
        let (through, is_all) = (entries.last().map_or(after, |(seq, ..)| *seq), entries.len() < limit);
        let own = entries.into_iter().filter(|(_, collection, _)| collection == self.0.as_str());
        Ok(News { keys: own.map(|(.., key)| key).unique().collect(), unjournalled: Vec::new(), through, is_all })
    }

    fn behind(&self, connection: &mut Connection, _: &str, after: i64) -> Result<u64> {
        let sql = "SELECT count(*) AS behind FROM replica_journal WHERE seq > ?1 AND through IS NOT NULL AND collection || '' = ?2";
        Ok(connection.one(sql, &params![after, &self.0], |row| row.get("behind"))?.unwrap_or(0))
    }

    fn live(&self, connection: &mut Connection, keys: &[String]) -> Result<Live> {
        let mut live = Live::new();
        connection.select_columns(
            &REPLICAS,
            &["entry", "live"],
            keys.iter().map(|key| params![&self.0, key]),
            |row| {
                if row.get("live")? {
                    live.insert(row.get("key")?, row.get::<i64>("entry")?.into());
                }
                Ok(())
            },
        )?;
        Ok(live)
    }

    fn page(&self, connection: &mut Connection, after: &str, limit: usize) -> Result<Live> {
        let sql =
            "SELECT key, entry FROM replicas WHERE collection = ?1 AND live = 1 AND key > ?2 ORDER BY key LIMIT ?3";
        let parameters = params![&self.0, after, limit];
        let live = connection.all(sql, &parameters, |row| Ok((row.get("key")?, row.get::<i64>("entry")?.into())))?;
        Ok(live.into_iter().collect())
    }

    fn records(&self, Dialect { members, .. }: &Dialect) -> String {
        format!(
            "SELECT k.key, e.version, e.value FROM {members} AS k CROSS JOIN replica_journal AS e
             WHERE e.seq = CAST(k.value AS BIGINT)"
        )
    }
}
