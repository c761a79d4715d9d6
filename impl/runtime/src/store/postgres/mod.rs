//! PostgreSQL. A commit is one round trip, however many turns it holds, and so is a query. That holds behind a
//! transaction pooler too.

mod connect;
mod dialect;
mod dump;
mod error;
mod foreign;
mod pooler;
mod settings;
mod socket;
mod statements;
mod values;

use std::collections::HashMap;
use std::future::ready;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{OptionFuture, join_all, join3, maybe_done, poll_immediate};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use rustc_hash::FxHashMap;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::{BorrowToSql, Type};
use tokio_postgres::{Client, Error, RowStream};

use super::backend::{Access, Backend, Durability, Isolation, Visitor, Write};
use super::dialect::Dialect;
use super::error::{Result, StoreError};
use super::foreign::Foreign;
use super::table::{Statement, Table};
use super::value::{Row, Value, params};
use crate::config::{Identifier, PostgresAddress};
pub(super) use connect::wait_until_up;
use connect::{Connected, Server};
pub(crate) use dialect::{literal, quote, verbatim};
use settings::Settings;
use socket::{Canceller, Socket};

const MIGRATIONS: &[&str] = &[
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    concat!(
        include_str!("migrations/3/replication.sql"),
        include_str!("migrations/3/captures.sql"),
        include_str!("migrations/3/reservation.sql"),
        include_str!("migrations/3/marks.sql"),
        include_str!("migrations/3/tables.sql"),
    ),
];

/// The first to have `plan_cache_mode`.
const OLDEST_VERSION: u32 = 12;
/// So many new rows are worth the round trip that a `COPY` adds.
const COPY_FROM_ROWS: usize = 500;

pub(super) struct Postgres {
    client: Client,
    canceller: Canceller,
    settings: Settings,
    is_pooled: bool,
    in_transaction: bool,
    statements: FxHashMap<Statement, Prepared>,
    queries: HashMap<String, Prepared>,
    socket: Socket,
}

#[derive(Clone)]
enum Prepared {
    OnServer(tokio_postgres::Statement),
    /// Behind a pooler, the next transaction may get another server process, so the text is sent each time.
    Text(Arc<str>),
}

/// What a query may do, which decides whether it may be cancelled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Reads,
    MayWrite,
}

impl Postgres {
    pub(super) fn open(address: &PostgresAddress, access: Access) -> Result<Self> {
        let socket = Socket::new()?;
        let connected = socket.wait_without_limit(connect::connect(address));
        let Connected { client, tls, server } = connected.map_err(|failure| StoreError::Unavailable(failure.cause))?;
        check_suitable(&server)?;
        let is_pooled = socket.wait_without_limit(pooler::is_pooled(&client, server.process_id));
        let settings = Settings::new(access, is_pooled, address.schema.clone());
        if let Some(session) = &settings.session {
            socket.wait(client.batch_execute(session))?;
        }
        Ok(Self {
            canceller: Canceller { token: client.cancel_token(), tls },
            client,
            settings,
            is_pooled,
            in_transaction: false,
            statements: FxHashMap::default(),
            queries: HashMap::new(),
            socket,
        })
    }

    fn prepare(&self, sql: &str) -> Result<Prepared> {
        if self.is_pooled {
            return Ok(Prepared::Text(sql.into()));
        }
        self.socket.wait_or_cancel(Some(&self.canceller), self.client.prepare(sql)).map(Prepared::OnServer)
    }

    fn prepare_statement(&mut self, statement: Statement) -> Result<Prepared> {
        if let Some(prepared) = self.statements.get(&statement) {
            return Ok(prepared.clone());
        }
        let prepared = self.prepare(&statements::sql(statement))?;
        self.statements.insert(statement, prepared.clone());
        Ok(prepared)
    }

    fn prepare_query(&mut self, sql: &str) -> Result<Prepared> {
        if let Some(prepared) = self.queries.get(sql) {
            return Ok(prepared.clone());
        }
        let prepared = self.prepare(&numbered(sql))?;
        self.queries.insert(sql.to_owned(), prepared.clone());
        Ok(prepared)
    }

    /// Requests leave in the order in which they are first polled, without waiting for the answers to earlier ones.
    async fn send(&self, prepared: &Prepared, parameters: Vec<(impl BorrowToSql, Type)>) -> Result<RowStream, Error> {
        match prepared {
            Prepared::OnServer(named) => {
                self.client.query_raw(named, parameters.into_iter().map(|(value, _)| value)).await
            }
            Prepared::Text(sql) => self.client.query_typed_raw(sql, parameters).await,
        }
    }

    async fn copy(
        &self,
        copy: &tokio_postgres::Statement,
        Write { statement, values }: &Write<'_>,
    ) -> Result<(), Error> {
        let types = vec![Type::UNKNOWN; statement.width()];
        let mut writer = pin!(BinaryCopyInWriter::new(self.client.copy_in(copy).await?, &types));
        for row in values.chunks(types.len()) {
            writer.as_mut().write_raw(row).await?;
        }
        writer.finish().await.map(drop)
    }

    /// The `BEGIN` of a statement that needs a transaction of its own for its settings.
    fn own_transaction(&self, effect: Effect) -> Option<String> {
        match effect {
            _ if self.in_transaction => None,
            Effect::Reads => self.is_pooled.then(|| self.settings.begin()),
            Effect::MayWrite => Some(self.settings.begin_write(Durability::Synced)),
        }
    }

    fn fetch(
        &self,
        effect: Effect,
        prepared: &Prepared,
        parameters: Vec<(impl BorrowToSql, Type)>,
        visit: Visitor<'_>,
    ) -> Result<()> {
        let canceller = (effect == Effect::Reads || self.in_transaction).then_some(&self.canceller);
        let own = self.own_transaction(effect);
        let begin = OptionFuture::from(own.as_ref().map(|begin| self.client.batch_execute(begin)));
        let mut commit =
            pin!(maybe_done(OptionFuture::from(own.as_ref().map(|_| self.client.batch_execute("COMMIT")))));
        // The answer to COMMIT comes after all rows, so for now it is only sent.
        let pipeline = join3(begin, self.send(prepared, parameters), poll_immediate(&mut commit));
        let rows =
            self.socket.wait_or_cancel(canceller, pipeline.map(|(begun, rows, _)| begun.transpose().and(rows)))?;

        let (mut chunks, mut columns) = (pin!(rows.ready_chunks(256)), Vec::new());
        while let Some(chunk) = self.socket.wait_or_cancel(canceller, chunks.next().map(Ok::<_, Error>))? {
            for row in chunk {
                let row = row?;
                if columns.is_empty() {
                    columns.extend(row.columns().iter().map(|column| column.name().to_owned()));
                }
                let cell = |index: usize| row.try_get(index).map_err(|error| StoreError::Corrupt(error.to_string()));
                visit(&Row::new(&columns, &cell))?;
            }
        }
        if own.is_some() {
            self.socket.wait((&mut commit).map(Ok::<_, Error>))?;
            commit.take_output().flatten().transpose()?;
        }
        Ok(())
    }
}

/// Portable SQL with PostgreSQL's own parameters.
fn numbered(sql: &str) -> String {
    sql.split("??").map(|part| part.replace('?', "$")).collect::<Vec<_>>().join("?")
}

fn check_suitable(server: &Server) -> Result<()> {
    let Server { version, encoding, .. } = server;
    if version / 10_000 < OLDEST_VERSION {
        let cause = format!("the server is PostgreSQL {}, and {OLDEST_VERSION} or later is needed", version / 10_000);
        return Err(StoreError::Refused(cause));
    }
    // Any other would turn down some keys and values, for good.
    if !["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
        return Err(StoreError::Refused(format!("the database's encoding is {encoding}; create it with UTF8")));
    }
    Ok(())
}

impl Backend for Postgres {
    fn migrations(&self) -> &'static [&'static str] {
        MIGRATIONS
    }

    fn dialect(&self) -> &'static Dialect {
        &dialect::DIALECT
    }

    fn schema(&self) -> Option<&str> {
        self.settings.schema.as_ref().map(Identifier::as_str)
    }

    fn prepare_for_tables(&mut self) -> Result<()> {
        let Some(schema) = self.settings.schema.clone() else { return Ok(()) };
        let sql =
            "SELECT (has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE'))::int::bigint AS item
                   FROM pg_namespace WHERE nspname = ?1::text";
        let refused = |cause| StoreError::Refused(format!("the schema `{schema}` {cause}"));
        match self.items(sql, &params![schema.as_str()])?.pop() {
            Some(true) => Ok(()),
            Some(false) => Err(refused("lacks a privilege: grant USAGE and CREATE on it to this user".to_owned())),
            None => self.script(&format!("CREATE SCHEMA {}", quote(schema.as_str()))).map_err(|error| {
                refused(format!("cannot be created: {error}. Create it for this user, or grant CREATE on the database"))
            }),
        }
    }

    /// Building an index takes as long as its table is large.
    fn migrate(&mut self, script: &str) -> Result<()> {
        let script = format!("SET LOCAL statement_timeout = 0; {script}");
        self.socket.wait_without_limit(self.client.batch_execute(&script)).map_err(error::of_migration)
    }

    /// Reads what has arrived meanwhile, so that a restarted server costs a reconnect and not a failed request.
    fn is_open(&self) -> bool {
        self.socket.wait_without_limit(async {
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
        });
        !self.client.is_closed()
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
        let begin = match isolation {
            // A transaction would only add two round trips.
            Isolation::None => return Ok(false),
            Isolation::Snapshot => self.settings.begin_snapshot(),
            Isolation::LaterSnapshot => self.settings.begin_later_snapshot(),
            Isolation::Exclusive => self.settings.begin_exclusive(),
            Isolation::Serial(journal) => self.settings.begin_serial(journal.name, Durability::Synced),
        };
        self.socket.wait(self.client.batch_execute(&begin))?;
        self.in_transaction = true;
        Ok(true)
    }

    fn end(&mut self, sql: &str) -> Result<()> {
        self.in_transaction = false;
        self.socket.wait(self.client.batch_execute(sql))
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        let Some(begin) = self.own_transaction(Effect::MayWrite) else {
            return self.socket.wait_or_cancel(Some(&self.canceller), self.client.batch_execute(sql));
        };
        let pipeline = join_all([&begin, sql, "COMMIT"].map(|sql| self.client.batch_execute(sql)));
        self.socket.wait(pipeline.map(Result::<(), Error>::from_iter))
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>], visit: Visitor<'_>) -> Result<()> {
        let effect = if sql.trim_start().starts_with("SELECT") { Effect::Reads } else { Effect::MayWrite };
        let prepared = self.prepare_query(sql)?;
        self.fetch(effect, &prepared, values::scalars(parameters), visit)
    }

    fn foreign(&mut self, how: Foreign<'_>, sql: &str, parameters: &[Value<'_>], visit: Visitor<'_>) -> Result<()> {
        self.run_foreign(how, sql, parameters, visit)
    }

    fn select(&mut self, statement: Statement, keys: &[Value<'_>], visit: Visitor<'_>) -> Result<()> {
        let prepared = self.prepare_statement(statement)?;
        self.fetch(Effect::Reads, &prepared, values::arrays(statement, keys), visit)
    }

    fn write(&mut self, serial: &Table, durability: Durability, writes: &[&Write<'_>]) -> Result<()> {
        let is_pooled = self.is_pooled;
        let is_copied = |it: &Write<'_>| {
            !is_pooled && it.statement.is_plain_insert() && it.values.len() >= COPY_FROM_ROWS * it.statement.width()
        };
        let prepared = writes.iter().map(|write| match is_copied(write) {
            true => self.prepare_query(&statements::copy(write.statement)),
            false => self.prepare_statement(write.statement),
        });
        let prepared = prepared.collect::<Result<Vec<_>>>()?;
        let own = (!self.in_transaction).then(|| self.settings.begin_serial(serial.name, durability));
        let begin = OptionFuture::from(own.as_ref().map(|begin| self.client.batch_execute(begin)));
        let commit = OptionFuture::from(own.as_ref().map(|_| self.client.batch_execute("COMMIT")));
        let sent = prepared.iter().zip(writes).map(async |(prepared, write)| {
            if let (true, Prepared::OnServer(copy)) = (is_copied(write), prepared) {
                return self.copy(copy, write).await;
            }
            let rows = self.send(prepared, values::arrays(write.statement, &write.values)).await?;
            rows.try_for_each(|_| ready(Ok(()))).await
        });
        // After an error, COMMIT rolls back.
        let all = async {
            if !writes.iter().any(|write| is_copied(write)) {
                return join3(begin, join_all(sent), commit).await;
            }
            // The client mixes up its answers after a COPY that cannot start, so none is sent after an error.
            let (begun, mut written) = (begin.await, Vec::new());
            for write in sent.take_while(|_| !matches!(begun, Some(Err(_)))) {
                written.push(write.await);
                if written.last().is_some_and(Result::is_err) {
                    break;
                }
            }
            (begun, written, commit.await)
        };
        let (begun, written, committed) = self.socket.wait(all.map(Ok::<_, Error>))?;
        begun.transpose()?;
        for (write, result) in writes.iter().zip(written) {
            result.map_err(|error| error::of_write(write.statement, error))?;
        }
        Ok(committed.unwrap_or(Ok(()))?)
    }

    fn back_up(&mut self, path: &Path) -> Result<()> {
        self.dump(path)
    }

    fn backup_extension(&self) -> &'static str {
        "sql"
    }
}
