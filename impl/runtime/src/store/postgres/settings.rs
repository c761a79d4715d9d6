//! The settings under which statements run.
//!
//! Behind a pooler, a session's settings would stay on a connection that other programs get next. There, every
//! statement runs in a transaction, and the settings are that transaction's alone.

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::quote;
use crate::config::Identifier;
use crate::store::backend::{Access, Durability, TIMEOUT};

/// Every statement looks rows up by an index. Statistics would say otherwise of a table that is still small, and
/// that plan would stay with the prepared statement as the table grows.
const PLANNER: [&str; 6] = [
    "enable_seqscan = off",
    "enable_bitmapscan = off",
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "plan_cache_mode = force_generic_plan",
    "jit = off",
];

/// An instance that is frozen in mid-commit must not keep its locks from the others.
const WRITER: &str = "idle_in_transaction_session_timeout = '2s'";
const READER: &str = "default_transaction_read_only = on";

/// A pooler can lose a cancel request, but it always closes the server's connection when its client has left. With this,
/// the server notices that in mid-query. The setting exists from PostgreSQL 14 on, and not on every platform.
const NOTICE_A_LOST_READER: &str = "SELECT set_config('client_connection_check_interval', '1s', true)
    WHERE current_setting('client_connection_check_interval', true) IS NOT NULL AND version() LIKE '%linux%';";

/// It is set in each transaction, because a reload of the server's configuration can change it at any moment. Only
/// `remote_apply` is stronger than `on`.
const DURABLE: &str = "set_config('synchronous_commit',
    CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)";
const UNSYNCED: &str = "set_config('synchronous_commit', 'off', true)";

pub(super) struct Settings {
    /// What to run once, on a connection that is not pooled.
    pub(super) session: Option<String>,
    /// What follows each `BEGIN`.
    transaction: String,
    read_only: &'static str,
    pub(super) schema: Option<Identifier>,
}

impl Settings {
    pub(super) fn new(access: Access, is_pooled: bool, schema: Option<Identifier>) -> Self {
        // A process that waits for a lock does not notice that its client has given up, and would pile up with others.
        let lock_timeout = format!("lock_timeout = {}", TIMEOUT.as_millis());
        let (role, read_only) = if access == Access::Read { (READER, "READ ONLY") } else { (WRITER, "") };
        let all = PLANNER.into_iter().chain([&lock_timeout, "default_transaction_isolation = 'read committed'", role]);
        let search_path = schema.as_ref().map(|schema| format!("search_path = {}", quote(schema.as_str())));
        let all = all.chain(search_path.as_deref());
        if is_pooled {
            // A `default_` setting has no effect on a transaction that has begun.
            let local = all.filter(|setting| !setting.starts_with("default_"));
            let mut transaction = local.map(|setting| format!("SET LOCAL {setting};")).join(" ");
            if access == Access::Read {
                transaction += NOTICE_A_LOST_READER;
            }
            Self { session: None, transaction, read_only, schema }
        } else {
            let session = all.map(|setting| format!("SET {setting};")).join(" ");
            Self { session: Some(session), transaction: String::new(), read_only, schema }
        }
    }

    pub(super) fn begin(&self) -> String {
        format!("BEGIN ISOLATION LEVEL READ COMMITTED {}; {}", self.read_only, self.transaction)
    }

    pub(super) fn begin_snapshot(&self) -> String {
        format!("BEGIN ISOLATION LEVEL REPEATABLE READ {}; {}", self.read_only, self.transaction)
    }

    /// A query among the settings would fix the snapshot.
    pub(super) fn begin_later_snapshot(&self) -> String {
        self.begin_snapshot().replace(NOTICE_A_LOST_READER, "")
    }

    /// Begins a transaction whose statements travel together with its `COMMIT`. The client must not cancel those, so
    /// the server gives up on a slow one by itself. That limit does not apply to the `COMMIT`.
    pub(super) fn begin_write(&self, durability: Durability) -> String {
        let commit = if durability == Durability::Synced { DURABLE } else { UNSYNCED };
        format!("{} SELECT {commit}, set_config('statement_timeout', '{}', true)", self.begin(), TIMEOUT.as_millis())
    }

    /// As [`begin_write`](Self::begin_write), and takes turns with the other transactions of this name.
    pub(super) fn begin_serial(&self, name: &str, durability: Durability) -> String {
        format!("{}, {}", self.begin_write(durability), self.lock(name))
    }

    /// Begins a transaction whose statements are sent one by one, and takes turns with all others of its kind.
    pub(super) fn begin_exclusive(&self) -> String {
        format!("{} SELECT {DURABLE}, {}", self.begin(), self.lock("lockstep"))
    }

    /// The lock outlasts the commit, so a sequence number drawn under it is higher than every one that is visible: no
    /// reader's cursor can pass a row that commits late. Services in other schemas of the database have other locks.
    fn lock(&self, name: &str) -> String {
        let schema = self.schema.as_ref().map_or("", Identifier::as_str);
        format!("pg_advisory_xact_lock({})", xxh3_64([schema, name].concat().as_bytes()) >> 1)
    }
}
