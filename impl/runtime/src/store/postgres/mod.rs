//! PostgreSQL. A commit is one round trip, however many turns it holds.

mod statements;

use std::collections::HashMap;
use std::error::Error as _;
use std::pin::pin;

use bytes::{BufMut, BytesMut};
use futures_util::future::{join_all, join3};
use futures_util::{FutureExt, StreamExt};
use rustc_hash::FxHashMap;
use tokio::runtime::Runtime;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{BorrowToSql, FromSql, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Statement as Prepared};
use xxhash_rust::xxh3::xxh3_64;

use super::backend::{Access, Backend, Isolation, TIMEOUT, Visitor};
use super::changes::Changes;
use super::error::{Result, StoreError};
use super::table::Statement;
use super::value::{Row, Value, params};
use crate::config::PostgresAddress;

type BoxError = Box<dyn std::error::Error + Sync + Send>;

const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

/// Every statement looks rows up by an index. Statistics would say otherwise of a table that is still small, and
/// that plan would stay with the prepared statement as the table grows.
///
/// A backend that waits for a lock does not notice that its client has given up, and would pile up with others.
const SESSION: &str = "
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET plan_cache_mode = force_generic_plan; SET jit = off; SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '3s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

/// An instance that is frozen in mid-commit must not keep its locks from the others.
const WRITER: &str = "SET idle_in_transaction_session_timeout = '2s'";

pub(super) struct Postgres {
    client: Client,
    statements: FxHashMap<Statement, Prepared>,
    queries: HashMap<String, Prepared>,
    socket: Socket,
}

/// The runtime on which the connection's I/O is done, by the thread that waits for it.
struct Socket(Option<Runtime>);

impl Socket {
    fn wait<T>(&self, request: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let runtime = self.0.as_ref().expect("only dropping takes the runtime");
        match runtime.block_on(async { tokio::time::timeout(TIMEOUT, request).await }) {
            Ok(answer) => Ok(answer?),
            Err(_) => Err(StoreError::Unavailable(format!("PostgreSQL gave no answer within {TIMEOUT:?}"))),
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // A plain drop would panic in async code.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Postgres {
    pub(super) fn open(address: &PostgresAddress, access: Access) -> Result<Self> {
        let (config, tls) = address.connection().map_err(StoreError::Unavailable)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let socket = Socket(Some(runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?));
        let (client, encoding) = socket.wait(async {
            let (client, io) = config.connect(tls).await?;
            let encoding = io.parameter("server_encoding").unwrap_or_default().to_owned();
            tokio::spawn(io);
            let role = if access == Access::Read { "SET default_transaction_read_only = on" } else { WRITER };
            client.batch_execute(&format!("{SESSION} {role}")).await?;
            Ok((client, encoding))
        })?;
        // Any other would turn down some keys and values, for good.
        if !["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
            return Err(StoreError::Refused(format!("the database's encoding is {encoding}; create it with UTF8")));
        }
        Ok(Self { client, statements: FxHashMap::default(), queries: HashMap::new(), socket })
    }

    fn prepare_statement(&mut self, statement: Statement) -> Result<Prepared> {
        if let Some(prepared) = self.statements.get(&statement) {
            return Ok(prepared.clone());
        }
        let prepared = self.socket.wait(self.client.prepare(&statements::sql(statement)))?;
        self.statements.insert(statement, prepared.clone());
        Ok(prepared)
    }

    fn prepare_query(&mut self, sql: &str) -> Result<Prepared> {
        if let Some(prepared) = self.queries.get(sql) {
            return Ok(prepared.clone());
        }
        let prepared = self.socket.wait(self.client.prepare(&sql.replace('?', "$")))?;
        self.queries.insert(sql.to_owned(), prepared.clone());
        Ok(prepared)
    }

    fn fetch(
        &self,
        prepared: &Prepared,
        parameters: impl IntoIterator<Item: BorrowToSql, IntoIter: ExactSizeIterator>,
        visit: Visitor<'_>,
    ) -> Result<()> {
        let columns: Vec<String> = prepared.columns().iter().map(|column| column.name().to_owned()).collect();
        let rows = self.socket.wait(self.client.query_raw(prepared, parameters))?;
        let mut chunks = pin!(rows.ready_chunks(256));
        while let Some(chunk) = self.socket.wait(chunks.next().map(Ok))? {
            for row in chunk {
                let row = row?;
                let cell = |index: usize| row.try_get(index).map_err(|error| StoreError::Corrupt(error.to_string()));
                visit(&Row::new(&columns, &cell))?;
            }
        }
        Ok(())
    }
}

impl Backend for Postgres {
    fn migrations(&self) -> &'static [&'static str] {
        MIGRATIONS
    }

    /// Reads what has arrived meanwhile, so that a restarted server costs a reconnect and not a failed request.
    fn is_open(&self) -> bool {
        let polled = self.socket.wait(async {
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
            Ok(())
        });
        polled.is_ok() && !self.client.is_closed()
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_tables WHERE tablename = ?1::text AND schemaname = current_schema()";
        let mut found = false;
        self.query(sql, &params![name], &mut |_| {
            found = true;
            Ok(())
        })?;
        Ok(found)
    }

    fn begin(&mut self, isolation: Isolation) -> Result<bool> {
        match isolation {
            // A transaction would only add two round trips.
            Isolation::None => return Ok(false),
            Isolation::Snapshot => self.script("BEGIN ISOLATION LEVEL REPEATABLE READ")?,
            Isolation::Exclusive => self.script(&begin_serial("lockstep"))?,
        }
        Ok(true)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.socket.wait(self.client.batch_execute(sql))
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>], visit: Visitor<'_>) -> Result<()> {
        let prepared = self.prepare_query(sql)?;
        self.fetch(&prepared, parameters, visit)
    }

    fn select(&mut self, statement: Statement, keys: &[Value<'_>], visit: Visitor<'_>) -> Result<()> {
        let prepared = self.prepare_statement(statement)?;
        self.fetch(&prepared, arrays(keys, statement.width()), visit)
    }

    fn commit(&mut self, changes: &Changes<'_>) -> Result<()> {
        let prepared = changes.writes.iter().map(|write| self.prepare_statement(write.statement));
        let prepared = prepared.collect::<Result<Vec<_>>>()?;
        let begin = begin_serial(changes.serial.name);
        let writes = prepared
            .iter()
            .zip(&changes.writes)
            .map(|(prepared, write)| self.client.execute_raw(prepared, arrays(&write.values, write.statement.width())));
        // Requests leave in the order in which they are first polled. After an error, COMMIT rolls back.
        let pipeline = join3(self.client.batch_execute(&begin), join_all(writes), self.client.batch_execute("COMMIT"));
        self.socket.wait(pipeline.map(|(begun, written, committed)| {
            begun?;
            written.into_iter().try_for_each(|rows| rows.map(drop))?;
            committed
        }))
    }
}

/// Begins a transaction that takes turns with others of the same name. The lock outlasts the commit, so a sequence
/// number drawn under it is higher than every one that is visible: no reader's cursor can pass a row that commits late.
fn begin_serial(name: &str) -> String {
    format!("BEGIN; SELECT pg_advisory_xact_lock({})", xxh3_64(name.as_bytes()) >> 1)
}

/// Turns rows that lie end to end into one array for each column.
fn arrays<'a>(cells: &'a [Value<'a>], width: usize) -> Vec<Vec<&'a Value<'a>>> {
    (0..width).map(|column| cells.iter().skip(column).step_by(width).collect()).collect()
}

impl ToSql for Value<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, BoxError> {
        match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Int(n) => out.put_i64(*n),
            Self::Text(text) => out.put_slice(text.as_bytes()),
            Self::Blob(bytes) => out.put_slice(bytes),
        }
        Ok(IsNull::No)
    }

    // A value that failed to encode would drop one statement from a pipeline and let the rest commit. So types are
    // left to the server, whose error fails the whole transaction.
    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(ty: &Type, raw: &'a [u8]) -> Result<Self, BoxError> {
        match *ty {
            Type::INT8 => i64::from_sql(ty, raw).map(Self::Int),
            Type::BYTEA => Ok(Self::Blob(raw)),
            _ => <&str>::from_sql(ty, raw).map(Self::from),
        }
    }

    fn from_sql_null(_: &Type) -> Result<Self, BoxError> {
        Ok(Self::Null)
    }

    fn accepts(ty: &Type) -> bool {
        [Type::INT8, Type::BYTEA, Type::TEXT].contains(ty)
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.as_db_error(), error.source()) {
            (Some(refusal), _)
                if [SqlState::UNIQUE_VIOLATION, SqlState::NOT_NULL_VIOLATION].contains(refusal.code()) =>
            {
                Self::Conflict
            }
            (Some(refusal), _) => Self::Unavailable(format!("PostgreSQL: {}", refusal.message())),
            (None, Some(cause)) => Self::Unavailable(format!("PostgreSQL: {error}: {cause}")),
            (None, None) => Self::Unavailable(format!("PostgreSQL: {error}")),
        }
    }
}
