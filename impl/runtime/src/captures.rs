//! `lockstep captures`: works on a service's triggers directly, whether or not the service runs. Every call blocks.

use inlockstep_protocol::Name;

use crate::config::{Capture, StoreAddress};
use crate::node::wiring::refuse_own_tables;
use crate::replication::capture::catalog::Relation;
use crate::replication::capture::install::{self, LONGEST_LOCK_WAIT};
use crate::replication::capture::tables::ask_for_sweep;
use crate::store::{self, Access, Connection, Store};
use crate::{Config, Fatal};

/// The collections that are captured from a table.
pub fn captured(config: &Config) -> Vec<Name> {
    config.services.values().flat_map(|service| &service.captures).map(|capture| capture.collection.clone()).collect()
}

/// The statements that make a collection's triggers, for a team's own migrations.
pub fn sql(config: &Config, collection: &Name) -> Result<String, Fatal> {
    let (service, capture) = find(config, collection)?;
    let found = Connection::open(&config.store_address(service)?, Access::Read)
        .and_then(|mut connection| Relation::find(&mut connection, capture));
    found.map(|relation| install::triggers_script(&relation, collection)).map_err(|error| Fatal::of(service, error))
}

/// Makes the service's tables and functions and the collection's triggers, as its start would.
pub fn install(config: &Config, collection: &Name) -> Result<(), Fatal> {
    let (service, capture) = find(config, collection)?;
    refuse_own_tables(config, service)?;
    change(config, service, |connection| {
        install::install_calls(connection)?;
        install::install(connection, capture, LONGEST_LOCK_WAIT)
    })
}

/// Removes a collection's triggers, also after its capture has left the configuration.
pub fn remove(config: &Config, collection: &Name) -> Result<(), Fatal> {
    let service = config.owner_of(collection).ok_or_else(|| unknown(config, collection))?;
    match config.store_address(service)? {
        StoreAddress::Sqlite(_) => Err(unknown(config, collection)),
        StoreAddress::Postgres(_) => change(config, service, |it| install::remove(it, collection)),
    }
}

/// Makes the service sweep a collection's table at once, and at full speed.
pub fn snapshot(config: &Config, collection: &Name) -> Result<(), Fatal> {
    change(config, find(config, collection)?.0, |connection| ask_for_sweep(connection, collection))
}

fn find<'c>(config: &'c Config, collection: &Name) -> Result<(&'c Name, &'c Capture), Fatal> {
    let found = config.services.iter().find_map(|(name, service)| Some((name, service.capture_of(collection)?)));
    found.ok_or_else(|| unknown(config, collection))
}

fn unknown(config: &Config, collection: &Name) -> Fatal {
    Fatal::new(inlockstep_input::unknown("capture", collection.as_str(), captured(config).iter().map(Name::as_str)))
}

fn change(
    config: &Config,
    service: &Name,
    work: impl FnOnce(&mut Connection) -> store::Result<()>,
) -> Result<(), Fatal> {
    let opened = Store::open(config.store_address(service)?, service).and_then(|store| store.connect());
    opened.and_then(|mut connection| work(&mut connection)).map_err(|error| Fatal::of(service, error))
}
