//! What the stores' marks say of each other.

use std::collections::BTreeMap;

use inlockstep_protocol::marks::Mark;
use inlockstep_protocol::{DatabaseId, Name};

use super::{address, of_peer};
use crate::config::StoreAddress;
use crate::store::{self, Access, Connection, Result};
use crate::{Config, GoneBack};

/// Each store that this release has run on. Any other has no marks.
pub(crate) struct Survey {
    pub(crate) stores: BTreeMap<Name, Surveyed>,
}

pub(crate) struct Surveyed {
    pub(crate) connection: Connection,
    pub(crate) database: DatabaseId,
}

impl Survey {
    pub(crate) fn of(config: &Config, services: &[Name]) -> Result<Self> {
        let mut stores = BTreeMap::new();
        for service in services {
            let found = Surveyed::find(&address(config, service)?, service).map_err(|error| of_peer(service, error))?;
            stores.extend(found.map(|found| (service.clone(), found)));
        }
        Ok(Self { stores })
    }

    /// The marks that the stores have of a `database`, each with a service that knows of it.
    pub(crate) fn known(&mut self, database: &DatabaseId) -> Result<Vec<(Name, Mark)>> {
        let mut known = Vec::new();
        for (service, Surveyed { connection, .. }) in &mut self.stores {
            known.extend(connection.marks_of(database, i64::MAX)?.into_iter().map(|mark| (service.clone(), mark)));
        }
        Ok(known)
    }

    /// Why a service's store counts as gone back, if it does. It is read after its peers, so the services may be running.
    pub(crate) fn gone_back(&mut self, service: &Name) -> Result<Option<GoneBack>> {
        let Some(database) = self.stores.get(service).map(|it| it.database.clone()) else { return Ok(None) };
        let known = self.known(&database)?;
        let store = &mut self.stores.get_mut(service).expect("it was just found").connection;
        let (fence, epochs) = (store.fence()?, store.epochs()?);
        let lost = known.into_iter().rfind(|(_, mark)| !epochs.has(*mark));
        Ok(fence.or(lost.map(|(known_by, _)| GoneBack { service: service.clone(), known_by: known_by.to_string() })))
    }
}

impl Surveyed {
    fn find(address: &StoreAddress, service: &Name) -> Result<Option<Self>> {
        if matches!(address, StoreAddress::Sqlite(path) if !path.exists()) {
            return Ok(None);
        }
        let mut connection = Connection::open(address, Access::Read)?.of(service);
        match store::identify(&mut connection, service) {
            Ok(Some(database)) if connection.is_migrated()? => Ok(Some(Self { connection, database })),
            // One that has yet to be renamed is refused here, and taken when it is opened for its recovery.
            Ok(_) | Err(store::StoreError::Refused(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
