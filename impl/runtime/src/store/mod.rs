//! A service's database, on SQLite or PostgreSQL.
//!
//! The protocols' modules say what to read and write in terms of [`Table`]s and portable SQL, so their code exists once.
//! A [`Connection`] blocks: drivers have threads of their own, and everything else goes through [`Store::read`].

mod backend;
mod backlog;
pub(crate) mod catalog;
mod changes;
mod connection;
mod dialect;
mod epoch;
mod error;
mod foreign;
pub(crate) mod marks;
mod page;
mod postgres;
mod schema;
mod schema_3;
mod sqlite;
mod table;
#[cfg(test)]
pub(crate) mod tests;
mod value;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use deadpool::unmanaged::Pool;
use futures_util::{FutureExt, TryFutureExt};
use inlockstep_protocol::{DatabaseId, Name};
use tokio::sync::Notify;

use backend::TIMEOUT;
pub(crate) use backend::{Access, Isolation};
pub(crate) use backlog::Backlog;
pub(crate) use changes::{Cell, Changes, cells};
pub(crate) use connection::Connection;
pub(crate) use dialect::Dialect;
pub(crate) use error::{Result, StoreError};
pub(crate) use foreign::{Foreign, Ground, Manner, Objection};
pub use page::Page;
pub(crate) use page::{CHUNK_ROWS, PAGE_BYTES, PageRequest, Weigh};
pub(crate) use postgres::{literal, quote as quote_postgres, verbatim};
pub(crate) use schema::{assume_identity, identify, new_database_id, rename};
pub(crate) use table::{Column, Table, blob, int, revision, text};
pub(crate) use value::{FromValue, Row, Stored, Value, params};

use crate::config::StoreAddress;
use crate::host::{self, Anything};

const READERS: usize = 4;

type Reading = Box<dyn FnOnce(&mut Connection) -> Result<Anything> + Send>;

/// What a driver needs of its store. Every call blocks.
pub(crate) trait Storage: Send + 'static {
    /// Reads rows for turns, on the connection that will commit them.
    fn load<T>(&self, load: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T>;

    /// Stores all of the changes, or none.
    fn commit(&self, changes: &Changes<'_>) -> Result<()>;

    /// Runs statements in one transaction, which takes turns with the commits that add to `journal`.
    fn between_commits<T>(&self, journal: &'static Table, work: impl FnOnce(&mut Connection) -> Result<T>)
    -> Result<T>;

    /// The same for a batch's turns, whose `work` says whether its commit [needs a mark](Changes::vouch).
    fn commit_under_lock(
        &self,
        journal: &'static Table,
        work: impl FnOnce(&mut Connection) -> Result<bool>,
    ) -> Result<()> {
        self.between_commits(journal, work).map(drop)
    }

    /// The epoch within which a driver may remember what it has committed. A fenced store has none.
    fn sound_epoch(&self) -> Option<i64> {
        None
    }
}

/// The connections of one process to one service's database.
#[derive(Clone)]
pub(crate) struct Store(Arc<Shared>);

struct Shared {
    address: StoreAddress,
    service: Name,
    database: DatabaseId,
    is_new: bool,
    /// One for all of the service's roles: SQLite drops a connection's cache whenever another connection writes.
    writer: Mutex<Option<Connection>>,
    /// Each is opened on its first use, and again after it has failed.
    readers: Pool<Option<Connection>>,
    /// Why the last write failed, if the store was to blame.
    write_failure: Mutex<Option<StoreError>>,
    memory: Mutex<epoch::Memory>,
    news: Notify,
}

impl Storage for Store {
    fn load<T>(&self, load: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        self.unless_fenced_on_writer(|connection| connection.together(load))
    }

    fn commit(&self, changes: &Changes<'_>) -> Result<()> {
        let is_marked = changes.is_marked() && self.epoch().is_some();
        if changes.is_empty() && !is_marked {
            return Ok(());
        }
        self.write(|connection| {
            self.with_marks(connection, is_marked, |it, own| it.commit_with(changes, own).map(|()| true))
        })
    }

    fn between_commits<T>(
        &self,
        journal: &'static Table,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        self.unless_fenced_on_writer(|connection| connection.transaction(Isolation::Serial(journal), work))
    }

    fn commit_under_lock(
        &self,
        journal: &'static Table,
        work: impl FnOnce(&mut Connection) -> Result<bool>,
    ) -> Result<()> {
        self.unless_fenced_on_writer(|connection| {
            self.with_marks(connection, true, |connection, own| {
                connection.transaction(Isolation::Serial(journal), |connection| {
                    let is_marked = work(connection)?;
                    if is_marked {
                        connection.commit_with(&Changes::new(journal), own)?;
                    }
                    Ok(is_marked)
                })
            })
        })
    }

    fn sound_epoch(&self) -> Option<i64> {
        self.unless_fenced().ok().and(self.epoch())
    }
}

impl Store {
    /// Waits while the database's server is starting, so that the two can be started in either order.
    pub(crate) async fn wait_for_server(address: &StoreAddress) {
        match address {
            StoreAddress::Sqlite(_) => {}
            StoreAddress::Postgres(address) => postgres::wait_until_up(address).await,
        }
    }

    /// Opens the database of `service`, and creates or migrates its tables. This blocks.
    pub(crate) fn open(address: StoreAddress, service: &Name) -> Result<Self> {
        let mut connection = Connection::open(&address, Access::Create)?;
        let is_new = schema::identify(&mut connection, service)?.is_none();
        let database = schema::migrate(&mut connection, service)?;
        Ok(Self(Arc::new(Shared {
            address,
            service: service.clone(),
            database,
            is_new,
            writer: Mutex::new(Some(connection)),
            readers: Pool::from([const { None }; READERS]),
            write_failure: Mutex::default(),
            memory: Mutex::default(),
            news: Notify::new(),
        })))
    }

    /// The id that was made with the database.
    pub(crate) fn database(&self) -> &DatabaseId {
        &self.0.database
    }

    /// Whether this process has made the database, so that it cannot have gone back.
    pub(crate) fn is_new(&self) -> bool {
        self.0.is_new
    }

    /// Puts every commit so far on disk, and gives the number of the last entry that `journal` has there. This blocks.
    pub(crate) fn sync(&self, journal: &'static Table) -> Result<i64> {
        self.between_commits(journal, |connection| {
            schema::touch(connection).and_then(|()| connection.last_seq(journal))
        })
    }

    /// Removes all that has been deleted so far from the store's files, where a client can reach those.
    pub(crate) async fn wipe(&self) -> Result<()> {
        let wipe = |store: &Self| match &store.0.address {
            StoreAddress::Sqlite(path) => sqlite::wipe(path, &store.0.writer),
            StoreAddress::Postgres(_) => Ok(()),
        };
        self.blocking(wipe).await
    }

    /// One more connection, for work that may wait and must not hold up commits. This blocks.
    pub(crate) fn connect(&self) -> Result<Connection> {
        Connection::open(&self.0.address, Access::Write)
    }

    fn write(&self, write: impl FnOnce(&mut Connection) -> Result<()>) -> Result<()> {
        let result = self.unless_fenced_on_writer(write);
        *lock(&self.0.write_failure) = result.clone().err().filter(|error| matches!(error, StoreError::Unavailable(_)));
        result
    }

    fn on_writer<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        self.using(&mut lock(&self.0.writer), Access::Write, work)
    }

    fn unless_fenced_on_writer<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        self.on_writer(|connection| {
            let result = self.unless_fenced().and_then(|()| work(connection));
            // The row that has changed may be that of the epoch.
            if matches!(result, Err(StoreError::Conflict)) {
                self.review(connection, None).and_then(|()| self.unless_fenced())?;
            }
            result
        })
    }

    /// Runs queries on a thread that may block.
    pub(crate) fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> impl Future<Output = Result<T>> {
        self.read_even_if_fenced(read).map(|result| self.unless_fenced().and(result))
    }

    /// For what a fenced service must still tell its peers.
    pub(crate) fn read_even_if_fenced<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> impl Future<Output = Result<T>> {
        self.on_reader(Box::new(|connection| Ok(Box::new(read(connection)?)))).map_ok(host::unbox)
    }

    async fn on_reader(&self, read: Reading) -> Result<Anything> {
        let Ok(Ok(mut reader)) = tokio::time::timeout(TIMEOUT, self.0.readers.get()).await else {
            return Err(StoreError::Unavailable("every connection is busy".to_owned()));
        };
        self.blocking(move |store| store.using(&mut reader, Access::Read, read)).await
    }

    /// Runs blocking work on the store from async code.
    pub(crate) fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> impl Future<Output = Result<T>> {
        let store = self.clone();
        host::blocking(Box::new(move || Box::new(work(&store))))
            .map(|done| done.map_or_else(|stopped| Err(StoreError::Unavailable(stopped.to_string())), host::unbox))
    }

    /// Whether the database can be used, and is still the one that was opened.
    pub(crate) async fn check(&self) -> Result<()> {
        let store = self.clone();
        self.read_even_if_fenced(move |connection| store.recognise(connection)).await?;
        self.unless_fenced()?;
        // A full disk still reads.
        lock(&self.0.write_failure).clone().map_or(Ok(()), Err)
    }

    /// After a failed write, tries whether writes work again. This can take as long as any write.
    pub(crate) async fn retry_writing(&self) {
        if lock(&self.0.write_failure).is_some() {
            let _ = self.blocking(|store| store.write(schema::touch)).await;
        }
    }

    fn recognise(&self, connection: &mut Connection) -> Result<()> {
        if schema::identify(connection, &self.0.service)?.as_ref() == Some(&self.0.database) {
            return Ok(());
        }
        Err(StoreError::Refused("the database was deleted or replaced while in use".to_owned()))
    }

    /// Runs `work` on the connection in `slot`, which is opened if need be and dropped if it fails.
    fn using<T>(
        &self,
        slot: &mut Option<Connection>,
        access: Access,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let mut connection = match slot.take().filter(|connection| connection.0.is_open()) {
            Some(connection) => connection,
            None => {
                let mut connection = Connection::open(&self.0.address, access)?;
                self.recognise(&mut connection)?;
                self.reconnected(&mut connection, access)?;
                connection
            }
        };
        let result = work(&mut connection);
        if !matches!(result, Err(StoreError::Unavailable(_))) {
            *slot = Some(connection);
        }
        result
    }
}

/// A connection is out of its slot while in use, so a panic leaves nothing half done behind a lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
