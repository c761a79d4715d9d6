//! Copies a service's store to a file, while the service may be running.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use inlockstep_protocol::Name;

use crate::store::{self, Access, Connection, StoreError};
use crate::{Config, Fatal};

/// The sequence of copies that loses least when all are restored: whoever knows most of the others comes last. The coordinator
/// can give a participant each hold back, and an owner a replica each version, and so each quote its record.
pub fn in_sequence(config: &Config, mut services: Vec<Name>) -> Vec<Name> {
    services.sort_by_key(|service| match &config.services[service] {
        settings if settings.participant && settings.coordinates.is_empty() => 0,
        settings if !settings.owns.is_empty() => 3,
        settings if !settings.coordinates.is_empty() => 2,
        _ => 1,
    });
    services
}

/// Writes one consistent state of the store of `service` to a new file in `folder`, and gives its path. This blocks.
///
/// The file gets its name only once it is whole and on disk. Until then its name ends in `.partial`.
pub fn back_up(config: &Config, service: &Name, folder: &Path) -> Result<PathBuf, Fatal> {
    let address = config.store_address(service)?;
    let unreadable = |error: StoreError| Fatal::of(service, format_args!("{address}: {error}"));
    let mut connection = Connection::open(&address, Access::Read).map_err(unreadable)?;
    if store::identify(&mut connection, service).map_err(unreadable)?.is_none() {
        return Err(Fatal::of(service, format_args!("{address}: the service has never run on this database")));
    }
    let name = format!("{service}.{}", connection.backup_extension());
    write_whole(folder, &name, |partial| connection.back_up(partial).map_err(io::Error::other)).map_err(|error| {
        Fatal::of(service, format_args!("cannot back up {address} to {}: {error}", folder.join(&name).display()))
    })?;
    Ok(folder.join(name))
}

fn write_whole(folder: &Path, name: &str, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let path = folder.join(name);
    if path.try_exists()? {
        return Err(io::Error::other("that file exists, and a backup never overwrites one; choose a new folder"));
    }
    fs::create_dir_all(folder)?;
    let partial = tempfile::Builder::new().prefix(&format!("{name}.")).suffix(".partial").tempfile_in(folder)?;
    write(partial.path())?;
    partial.as_file().sync_all()?;
    partial.persist_noclobber(path)?;
    File::open(folder)?.sync_all()
}
