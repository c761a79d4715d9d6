//! Where a service's database is.

use std::fmt;
use std::path::{Path, PathBuf};

use inlockstep_protocol::Name;

use super::{Config, ConfigError, PostgresAddress, Service};

/// Where a service's database is. It prints without any password.
#[derive(Clone, Debug)]
pub(crate) enum StoreAddress {
    Sqlite(PathBuf),
    Postgres(Box<PostgresAddress>),
}

impl StoreAddress {
    fn parse(url: &str, folder: &Path) -> Result<Self, String> {
        match url.split_once("://") {
            Some(("sqlite", "")) => Err("expected a file's path after sqlite://".to_owned()),
            Some(("sqlite", ":memory:")) => Err("a store must outlive its process, so give it a file".to_owned()),
            Some(("sqlite", path)) => Ok(Self::Sqlite(folder.join(path).components().collect())),
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(Box::new(PostgresAddress::parse(url, folder)?))),
            _ => Err("expected sqlite://PATH or postgres://USER@HOST/DATABASE".to_owned()),
        }
    }

    /// Reads the `store` of a service, together with its `schema`.
    pub(super) fn of(service: &Service, url: &str, folder: &Path) -> Result<Self, String> {
        let mut address = Self::parse(url, folder)?;
        match (&mut address, service.postgres_key()) {
            (Self::Postgres(address), _) => address.schema.clone_from(&service.schema),
            (Self::Sqlite(_), Some("mirrors")) => {
                return Err("SQLite has no schemas, and a mirror names one".to_owned());
            }
            (Self::Sqlite(_), Some(key)) => return Err(format!("`{key}` needs a PostgreSQL store")),
            (Self::Sqlite(_), None) => {}
        }
        Ok(address)
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Sqlite(one), Self::Sqlite(other)) => one == other,
            (Self::Postgres(one), Self::Postgres(other)) => one.is_same(other),
            (Self::Sqlite(_), Self::Postgres(_)) | (Self::Postgres(_), Self::Sqlite(_)) => false,
        }
    }
}

impl fmt::Display for StoreAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "sqlite://{}", path.display()),
            Self::Postgres(address) => address.fmt(f),
        }
    }
}

impl Config {
    /// Reads the `store` of `service`.
    pub(crate) fn store_address(&self, service: &Name) -> Result<StoreAddress, ConfigError> {
        let store = self.services.get(service).and_then(|service| service.store.as_ref());
        let url = store.ok_or_else(|| "this service has no store".to_owned()).and_then(|url| url.reveal(&self.folder));
        url.and_then(|url| StoreAddress::of(&self.services[service], &url, &self.folder))
            .map_err(|cause| ConfigError::at(format_args!("services.{service}.store"), cause))
    }
}
