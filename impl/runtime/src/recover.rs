//! `lockstep recover`: mends one service's restored database from the others, or makes them take a new one.

use std::time::Duration;

use async_nats::{Request, RequestErrorKind};
use inlockstep_protocol::{DatabaseId, Name, wire};

use crate::config::StoreAddress;
use crate::node::wiring::{Roles, TABLES};
use crate::recovery::Recovery;
pub use crate::recovery::{Left, Report};
use crate::reservation::recover::{coordinator, participant};
use crate::store::{self, Access, Connection, Result, Store, StoreError};
use crate::transport::nats::{Bus, Connections};
use crate::{Config, Fatal};

const ANSWER_WAIT: Duration = Duration::from_secs(2);
const OWNER_ADVICE: &str =
    "Read the lost versions with `lockstep records history --replica`, and write them again before any other write.";

/// What has happened to a service's database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// It is an older backup, or empty, and takes back what the other stores know.
    Restored,
    /// It is another database, which the other services are to take as it is.
    Replace,
}

/// Recovers a service. This blocks, and must not be called from async code. It fails while any service runs.
pub fn recover(config: &Config, service: &str, task: Task, dry_run: bool) -> Result<Report, Fatal> {
    let service = &config.select(&[service])?.remove(0);
    let settings = &config.services[service];
    if !settings.owns.is_empty() && settings.coordinates.is_empty() && !settings.participant {
        return Err(Fatal::of(service, format_args!("it is an owner, which recovery cannot mend. {OWNER_ADVICE}")));
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    runtime.map_err(Fatal::new)?.block_on(ensure_stopped(config))?;
    let address = config.store_address(service)?;
    let run = || {
        let mut recovery = open(config, service, &address, task, dry_run)?;
        match task {
            Task::Restored => take_back(&mut recovery)?,
            Task::Replace => replace(&mut recovery)?,
        }
        Ok(recovery.report)
    };
    run().map_err(|error: StoreError| Fatal::of(service, error))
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
    for collection in &settings.owns {
        recovery.report.leave("owned", collection, format_args!("Recovery cannot mend it. {OWNER_ADVICE}"));
    }
    for follow in &settings.follows {
        let advice = format_args!("Delete this service's consumers on the stream {}, to read it again.", follow.stream);
        recovery.report.leave("followed", &follow.collection, advice);
    }
    Ok(())
}

fn replace(recovery: &mut Recovery<'_>) -> Result<()> {
    let settings = &recovery.config.services[recovery.service];
    if !settings.coordinates.is_empty() {
        coordinator::replaced(recovery)?;
    }
    if settings.participant {
        participant::replaced(recovery)?;
    }
    Ok(())
}

/// Every running instance listens on its service's identity subject, and NATS says at once where nobody does.
async fn ensure_stopped(config: &Config) -> Result<(), Fatal> {
    let bus = Bus::connect(config, Connections::One).await?;
    if !bus.is_connected() {
        return Err(Fatal::new("NATS is down, and recovery needs it to see that every service is stopped"));
    }
    for service in config.select(&[""; 0])? {
        let subject = wire::identity_subject(&config.namespace, &service);
        let cause = match bus.client.send_request(subject, Request::new().timeout(Some(ANSWER_WAIT))).await {
            Ok(_) => "it is running",
            Err(error) if error.kind() == RequestErrorKind::NoResponders => continue,
            Err(error) if error.kind() == RequestErrorKind::TimedOut => {
                "an instance may be frozen, or NATS may not let this user publish to its identity subject"
            }
            Err(error) => return Err(Fatal::of(&service, format_args!("cannot tell whether it runs: {error}"))),
        };
        return Err(Fatal::of(&service, format_args!("{cause}; stop every service before recovery")));
    }
    Ok(())
}

/// Opens the service's database, or a copy for a dry run. An empty one gets the id that its peers remember.
fn open<'a>(
    config: &'a Config,
    service: &'a Name,
    address: &StoreAddress,
    task: Task,
    dry_run: bool,
) -> Result<Recovery<'a>> {
    let remembered = if task == Task::Restored { remembered(config, service)? } else { None };
    let (mut store, found) = if dry_run {
        copy_of(address, service)?
    } else {
        store::rename(address, &config.services[service].formerly, service)?;
        let database = Store::open(address.clone(), service)?.database().clone();
        (Connection::open(address, Access::Write)?, database)
    };
    let mut report = Report::new(service.clone(), found.clone(), dry_run);
    if let Some(remembered) = remembered.filter(|remembered| *remembered != found) {
        if has_work_of_its_own(&mut store)? {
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
    Ok(Recovery { config, service, store, report })
}

/// The id that the other services have dealt with for this one.
fn remembered(config: &Config, service: &Name) -> Result<Option<DatabaseId>> {
    let settings = &config.services[service];
    let mut ids = Vec::new();
    if !settings.coordinates.is_empty() {
        ids.extend(coordinator::remembered(config, service)?);
    }
    if settings.participant {
        ids.extend(participant::remembered(config, service)?);
    }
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
    for table in ["orders", "holds", "records"] {
        if store.one(&format!("SELECT 1 AS found FROM {table} LIMIT 1"), &[], |_| Ok(()))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn copy_of(address: &StoreAddress, service: &Name) -> Result<(Connection, DatabaseId)> {
    let mut copy = Connection::scratch()?;
    let is_absent = matches!(address, StoreAddress::Sqlite(path) if !path.exists());
    if !is_absent {
        let mut original = Connection::open(address, Access::Read)?;
        if let Some(database) = store::identify(&mut original, service)? {
            copy.together(|copy| TABLES.iter().try_for_each(|table| original.copy_table(table, copy)))?;
            return Ok((copy, database));
        }
    }
    Ok((copy, store::new_database_id()))
}
