//! Opens a store for its recovery, under the id that its peers know.

use inlockstep_protocol::{DatabaseId, Name};

use crate::Config;
use crate::config::StoreAddress;
use crate::node::wiring::time_in_use;
use crate::recovery::{Recovery, Report, address};
use crate::replication::recover as replication;
use crate::reservation::recover::{coordinator, participant};
use crate::store::{self, Access, Connection, Result, Store, StoreError};

/// Opens the service's database, or a copy for a dry run. An empty one that `is_restored` gets the id that its peers
/// remember.
pub(super) fn open<'a>(
    config: &'a Config,
    service: &'a Name,
    is_restored: bool,
    dry_run: bool,
) -> Result<Recovery<'a>> {
    let address = &address(config, service)?;
    let (mut store, found) = if dry_run {
        copy_of(address, service)?
    } else {
        store::rename(address, &config.services[service].formerly, service)?;
        let database = Store::open(address.clone(), service)?.database().clone();
        (Connection::open(address, Access::Write)?, database)
    };
    let has_work = has_work_of_its_own(&mut store)?;
    let remembered = if is_restored { remembered(config, service, !has_work)? } else { None };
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
    Ok(Recovery { config, service, store: store.of(service), report, last_work })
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
        let mut original = Connection::open(address, Access::Read)?.of(service);
        if let Some(database) = store::identify(&mut original, service)? {
            return Ok((original.migrated_copy()?, database));
        }
    }
    Ok((Connection::scratch()?, store::new_database_id()))
}
