//! `lockstep recover`: mends one service's restored database from the others, or makes them take a new one.

use std::time::Duration;

use async_nats::RequestErrorKind;
use bytes::Bytes;
use inlockstep_protocol::{DatabaseId, Name, Time, identity, wire};

use crate::config::StoreAddress;
use crate::node::wiring::{Roles, time_in_use};
use crate::peers::{self, PeerId, Peers};
use crate::recovery::Recovery;
pub use crate::recovery::{Left, Report};
use crate::replication::recover as replication;
use crate::reservation::recover::{coordinator, participant};
use crate::store::{self, Access, Connection, Result, Store, StoreError};
use crate::transport::nats::{Bus, Connections};
use crate::{Config, Fatal};

const ANSWER_WAIT: Duration = Duration::from_secs(2);

/// What has happened to a service's database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// It is an older backup, or empty, and takes back what the other stores know.
    Restored,
    /// It is another database, which the other services are to take as it is.
    Replace,
}

/// Recovers a service. This blocks, and must not be called from async code. It fails while any service runs.
pub fn recover(config: &Config, service: &str, task: Task, dry_run: bool) -> Result<Report, Fatal> {
    let service = &config.select(&[service])?.remove(0);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.map_err(Fatal::new)?;
    let bus = runtime.block_on(ensure_stopped(config))?;
    let address = config.store_address(service)?;
    let run = || {
        let mut recovery = open(config, service, &address, task, dry_run)?;
        runtime.block_on(replication::purge_streams(config, &bus, &mut recovery.report))?;
        mend(recovery, &address, task)
    };
    run().map_err(|error: StoreError| Fatal::of(service, error))
}

pub(crate) fn mend(mut recovery: Recovery<'_>, address: &StoreAddress, task: Task) -> Result<Report> {
    match task {
        Task::Restored => take_back(&mut recovery)?,
        Task::Replace => replace(&mut recovery)?,
    }
    appoint(&mut recovery, address)?;
    Ok(recovery.report)
}

pub(crate) fn take_back(recovery: &mut Recovery<'_>) -> Result<()> {
    let settings = &recovery.config.services[recovery.service];
    let roles = Roles::new(recovery.config, recovery.service, &recovery.report.database);
    if !settings.coordinates.is_empty() {
        coordinator::restored(recovery, &roles.coordinator)?;
    }
    if settings.participant {
        participant::restored(recovery, &roles.participant)?;
    }
    for follow in &settings.follows {
        let advice = format_args!("Delete this service's consumers on the stream {}, to read it again.", follow.stream);
        recovery.report.leave("followed", &follow.collection, advice);
    }
    replication::restored_owner(recovery)?;
    replication::restored_replica(recovery)
}

fn replace(recovery: &mut Recovery<'_>) -> Result<()> {
    let settings = &recovery.config.services[recovery.service];
    if !settings.coordinates.is_empty() {
        coordinator::replaced(recovery)?;
    }
    if settings.participant {
        participant::replaced(recovery)?;
    }
    replication::replaced_owner(recovery)
}

/// Records that this is the service's database, unless nothing has happened to it since that was last done. It then
/// outranks the instances on any other, and the cursors of its feed from before are void.
fn appoint(Recovery { service, store, report, .. }: &mut Recovery<'_>, address: &StoreAddress) -> Result<()> {
    let last_work = time_in_use(store)?.map_or(Time::default(), |(_, last)| last);
    let is_appointed = peers::appointed(store)? >= Some(last_work) && report.changes.is_empty();
    if !is_appointed && !report.dry_run {
        let appointment = identity::Input::Replace(report.database.clone());
        Peers::default().store(&Store::open(address.clone(), service)?, &PeerId::Own, &appointment)?;
    }
    Ok(())
}

/// Every running instance listens on its service's identity subject, and NATS says at once where nobody does.
pub(crate) async fn ensure_stopped(config: &Config) -> Result<Bus, Fatal> {
    let bus = Bus::connect(config, Connections::One).await?;
    if !bus.is_connected() {
        return Err(Fatal::new("NATS is down, and recovery needs it to see that every service is stopped"));
    }
    for service in config.select(&[""; 0])? {
        let subject = wire::identity_subject(&config.namespace, &service);
        let cause = match bus.plain.request(subject, Bytes::new(), ANSWER_WAIT).await {
            Ok(_) => "it is running",
            Err(error) if error.kind() == RequestErrorKind::NoResponders => continue,
            Err(error) if error.kind() == RequestErrorKind::TimedOut => {
                "an instance may be frozen, or NATS may not let this user publish to its identity subject"
            }
            Err(error) => return Err(Fatal::of(&service, format_args!("cannot tell whether it runs: {error}"))),
        };
        return Err(Fatal::of(&service, format_args!("{cause}; stop every service before recovery")));
    }
    Ok(bus)
}

/// Opens the service's database, or a copy for a dry run. An empty one gets the id that its peers remember.
pub(crate) fn open<'a>(
    config: &'a Config,
    service: &'a Name,
    address: &StoreAddress,
    task: Task,
    dry_run: bool,
) -> Result<Recovery<'a>> {
    let (mut store, found) = if dry_run {
        copy_of(address, service)?
    } else {
        store::rename(address, &config.services[service].formerly, service)?;
        let database = Store::open(address.clone(), service)?.database().clone();
        (Connection::open(address, Access::Write)?, database)
    };
    let has_work = has_work_of_its_own(&mut store)?;
    let remembered = if task == Task::Restored { remembered(config, service, !has_work)? } else { None };
    let mut report = Report::new(service.clone(), found.clone(), dry_run);
    if let Some(remembered) = remembered.filter(|remembered| *remembered != found) {
        if has_work {
            return Err(StoreError::Refused(format!(
                "its peers know it as database {remembered}, and this is no backup of that one: it has the id {found}, \
                 and work of its own. Restore a backup or an empty database, or make the peers take it with --replace"
            )));
        }
        if !dry_run {
            store::assume_identity(&mut store, &remembered)?;
        }
        report.count("database ids taken back", 1);
        report.database = remembered;
    }
    let last_work = time_in_use(&mut store)?.map(|(_, last)| last);
    Ok(Recovery { config, service, store, report, last_work })
}

/// The id that the other services have dealt with for this one.
fn remembered(config: &Config, service: &Name, is_empty: bool) -> Result<Option<DatabaseId>> {
    let settings = &config.services[service];
    let mut ids = Vec::new();
    if !settings.coordinates.is_empty() {
        ids.extend(coordinator::remembered(config, service)?);
    }
    if settings.participant {
        ids.extend(participant::remembered(config, service)?);
    }
    ids.extend(replication::remembered(config, service, is_empty && ids.is_empty())?);
    ids.dedup();
    match &ids[..] {
        [first, second, ..] => Err(StoreError::Refused(format!(
            "its peers disagree on whether it is database {first} or {second}; choose one with --replace"
        ))),
        _ => Ok(ids.pop()),
    }
}

/// Stock and copies of records mean the same under any id. Orders, holds and versions do not.
fn has_work_of_its_own(store: &mut Connection) -> Result<bool> {
    for table in ["orders", "order_tombstones", "holds", "hold_tombstones", "records"] {
        if store.one(&format!("SELECT 1 AS found FROM {table} LIMIT 1"), &[], |_| Ok(()))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn copy_of(address: &StoreAddress, service: &Name) -> Result<(Connection, DatabaseId)> {
    let is_absent = matches!(address, StoreAddress::Sqlite(path) if !path.exists());
    if !is_absent {
        let mut original = Connection::open(address, Access::Read)?;
        if let Some(database) = store::identify(&mut original, service)? {
            return Ok((original.migrated_copy()?, database));
        }
    }
    Ok((Connection::scratch()?, store::new_database_id()))
}
