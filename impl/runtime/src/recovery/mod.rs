//! What each role's recovery works with: the store to mend, the other services' stores, and the report.

mod report;
pub(crate) mod survey;
pub(crate) mod unsettled;

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut};
use std::sync::mpsc;
use std::thread;

use inlockstep_protocol::identity;
use inlockstep_protocol::{DatabaseId, Name, Time};

pub use self::report::Left;
pub(crate) use self::report::Report;
use crate::Config;
use crate::driver::{Finished, Role};
use crate::peers::{PeerId, Peers};
use crate::retention::Horizon;
use crate::store::{self, Access, Connection, Isolation, Result, Store, StoreError, Table};

/// How many turns are loaded and written together.
pub(crate) const BATCH: usize = 2000;
/// Each new id changes another page of an index, and SQLite writes every changed page at each commit. So the commits grow
/// with the store, up to this size.
const BATCHES_A_COMMIT: usize = 50;

/// The recovery of one service, while all services are stopped.
pub(crate) struct Recovery<'a> {
    pub(crate) config: &'a Config,
    pub(crate) service: &'a Name,
    /// The service's store. In a dry run it is a copy, so only writes to other places need to look at `report.dry_run`.
    pub(crate) store: Connection,
    pub(crate) report: Report,
    /// When that store did its last work before this recovery.
    pub(crate) last_work: Option<Time>,
}

impl Recovery<'_> {
    /// Does `work` for each of the batches, while another thread reads the next from the other stores. Where that is
    /// faster, several of them share a commit.
    pub(crate) fn each_batch<B: Send>(
        &mut self,
        mut batches: impl Iterator<Item = Result<B>> + Send,
        mut work: impl FnMut(&mut Self, B) -> Result<()>,
    ) -> Result<()> {
        thread::scope(|scope| {
            let (sender, read) = mpsc::sync_channel(1);
            scope.spawn(move || batches.try_for_each(|batch| sender.send(batch)).is_ok());
            let (mut batches, mut together) = (read.into_iter().peekable(), 1);
            while batches.peek().is_some() {
                let some = |it: &mut Self| batches.by_ref().take(together).try_for_each(|batch| work(it, batch?));
                Connection::transaction_of(self, |it| &mut it.store, Isolation::None, some)?;
                together = BATCHES_A_COMMIT.min(2 * together);
            }
            Ok(())
        })
    }

    /// Runs a turn for each job, in one commit. Before each go the turns that `ahead` finds it to need, whose rows its
    /// own load must cover. Messages are dropped: the stored timers send them once the service runs.
    pub(crate) fn feed<R: Role>(
        &mut self,
        role: &R,
        jobs: &[R::Job],
        mut ahead: impl FnMut(&R::Rows, &R::Job) -> Vec<R::Job>,
        mut finished: impl FnMut(&mut Report, &R::Job, bool, Finished<R>),
    ) -> Result<()> {
        let loaded: Vec<_> = jobs.iter().collect();
        let mut rows = self.store.together(|connection| role.load(connection, &loaded))?;
        let extras: Vec<OnceCell<Vec<R::Job>>> = jobs.iter().map(|_| OnceCell::new()).collect();
        let mut turns = Vec::with_capacity(jobs.len());
        for (job, extra) in jobs.iter().zip(&extras) {
            for job in extra.get_or_init(|| ahead(&rows, job)).iter().chain([job]) {
                turns.push(role.step(&mut rows, job));
            }
        }
        self.commit(|Self { store, report, .. }| {
            store.write(&role.changes(&rows, &turns))?;
            for turn in turns {
                let (outcome, changed) = (*turn.stepped.outcome(), turn.stepped.changed());
                crate::host::ask(|host| host.turn(R::NAME, outcome.into()));
                finished(report, turn.job, changed, Finished { outcome, view: turn.view });
            }
            Ok(())
        })
    }

    /// Does `work` in one commit with all that is left so far. A run that follows one that was cut short might no longer
    /// find that.
    pub(crate) fn commit(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        Connection::transaction_of(
            self,
            |it| &mut it.store,
            Isolation::Serial(&unsettled::UNSETTLED),
            |it| {
                work(it)?;
                unsettled::keep(&mut it.store, &std::mem::take(&mut it.report.left))
            },
        )
    }

    /// Stores what is left so far.
    pub(crate) fn keep_left(&mut self) -> Result<()> {
        if self.report.left.is_empty() { Ok(()) } else { self.commit(|_| Ok(())) }
    }

    /// Tells the operator if a peer has pruned what happened after the backup, and what is lost by that.
    pub(crate) fn check_horizon(
        &mut self,
        peer: &Name,
        store: &mut Connection,
        journal: &Table,
        loss: &str,
    ) -> Result<()> {
        if Horizon::read(store, journal)?.until > self.last_work {
            self.report.leave("pruned", peer, format_args!("The backup is older than {peer} remembers. {loss}"));
        }
        Ok(())
    }

    /// Makes another service take the recovered database as `id`, whichever it has dealt with so far.
    pub(crate) fn introduce(&mut self, to: &Name, id: &PeerId) -> Result<()> {
        let database = self.report.database.clone();
        let before = crate::peers::remembered(&mut open_peer(self.config, to)?.0, id)?;
        if before.pinned() != Some(&database) {
            if !self.report.dry_run {
                let store = Store::open(address(self.config, to)?, to).map_err(|error| of_peer(to, error))?;
                Peers::default().store(&store, id, &identity::Input::Replace(database))?;
            }
            self.report.count("peers that take the new database", 1);
        }
        Ok(())
    }
}

/// Another service's store. One that is being recovered too is read as far as that has come, also in a dry run.
pub(crate) enum PeerStore<'a> {
    Opened(Connection),
    Recovering(&'a mut Connection),
}

impl<'a> PeerStore<'a> {
    /// The store of each of these services, with its id.
    pub(crate) fn all<'n>(
        config: &Config,
        services: impl IntoIterator<Item = &'n Name>,
        recovering: &'a mut [Recovery<'_>],
    ) -> Result<Vec<(&'n Name, Self, DatabaseId)>> {
        let mut recovering: Vec<_> = recovering.iter_mut().collect();
        let open = |name: &'n Name| match recovering.extract_if(.., |it| it.service == name).next() {
            Some(Recovery { store, report, .. }) => Ok((name, Self::Recovering(store), report.database.clone())),
            None => open_peer(config, name).map(|(store, database)| (name, Self::Opened(store), database)),
        };
        services.into_iter().map(open).collect()
    }
}

impl Deref for PeerStore<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        match self {
            Self::Opened(store) => store,
            Self::Recovering(store) => store,
        }
    }
}

impl DerefMut for PeerStore<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        match self {
            Self::Opened(store) => store,
            Self::Recovering(store) => store,
        }
    }
}

pub(crate) fn address(config: &Config, service: &Name) -> Result<crate::config::StoreAddress> {
    config.store_address(service).map_err(|error| StoreError::Refused(error.to_string()))
}

pub(crate) fn of_peer(service: &Name, error: StoreError) -> StoreError {
    StoreError::Refused(format!("the store of `{service}` is needed, but {error}"))
}

/// Opens another service's store for reading, and gives its id. One that has yet to be migrated is read from a copy.
pub(crate) fn open_peer(config: &Config, service: &Name) -> Result<(Connection, DatabaseId)> {
    let never_ran = || of_peer(service, StoreError::Refused("that service has never run on it".to_owned()));
    open_peer_if_used(config, service)?.ok_or_else(never_ran)
}

/// The same, unless that service has never run.
pub(crate) fn open_peer_if_used(config: &Config, service: &Name) -> Result<Option<(Connection, DatabaseId)>> {
    let address = address(config, service)?;
    if matches!(&address, crate::config::StoreAddress::Sqlite(path) if !path.exists()) {
        return Ok(None);
    }
    let opened = Connection::open(&address, Access::Read).and_then(|mut connection| {
        let Some(database) = store::identify(&mut connection, service)? else { return Ok(None) };
        let migrated = if connection.is_migrated()? { connection } else { connection.migrated_copy()? };
        Ok(Some((migrated.of(service), database)))
    });
    opened.map_err(|error| of_peer(service, error))
}
