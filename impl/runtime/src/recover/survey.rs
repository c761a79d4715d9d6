//! What the stores' marks say of each other.

use std::collections::BTreeMap;

use inlockstep_protocol::marks::{Epochs, Mark};
use inlockstep_protocol::{DatabaseId, Name};

use crate::config::StoreAddress;
use crate::recovery::{address, of_peer};
use crate::store::{self, Access, Connection, Result};
use crate::{Config, GoneBack};

/// Each store that this release has run on. Any other has no marks.
pub(super) struct Survey {
    pub(super) stores: BTreeMap<Name, Surveyed>,
}

pub(super) struct Surveyed {
    pub(super) connection: Connection,
    pub(super) database: DatabaseId,
}

impl Survey {
    pub(super) fn of(config: &Config, services: &[Name]) -> Result<Self> {
        let mut stores = BTreeMap::new();
        for service in services {
            let found = Surveyed::find(&address(config, service)?, service).map_err(|error| of_peer(service, error))?;
            stores.extend(found.map(|found| (service.clone(), found)));
        }
        Ok(Self { stores })
    }

    /// The marks of a `database` that it lacks among its `epochs`, each with a service that knows of it.
    pub(super) fn lost(&mut self, database: &DatabaseId, epochs: &Epochs) -> Result<Vec<(Name, Mark)>> {
        let mut lost = Vec::new();
        for (service, Surveyed { connection, .. }) in &mut self.stores {
            let known = connection.marks_of(database, i64::MAX)?.into_iter();
            lost.extend(known.filter(|mark| !epochs.has(*mark)).map(|mark| (service.clone(), mark)));
        }
        Ok(lost)
    }

    /// Why a service's store counts as gone back, if it does.
    pub(super) fn gone_back(&mut self, service: &Name) -> Result<Option<GoneBack>> {
        let Some(Surveyed { connection, database }) = self.stores.get_mut(service) else { return Ok(None) };
        let (fence, epochs, database) = (connection.fence()?, connection.epochs()?, database.clone());
        let known_by = self.lost(&database, &epochs)?.pop().map(|(known_by, _)| known_by.to_string());
        Ok(fence.or(known_by.map(|known_by| GoneBack { service: service.clone(), known_by })))
    }
}

impl Surveyed {
    fn find(address: &StoreAddress, service: &Name) -> Result<Option<Self>> {
        if matches!(address, StoreAddress::Sqlite(path) if !path.exists()) {
            return Ok(None);
        }
        let mut connection = Connection::open(address, Access::Read)?;
        match store::identify(&mut connection, service) {
            Ok(Some(database)) if connection.is_migrated()? => Ok(Some(Self { connection, database })),
            // One that has yet to be renamed is refused here, and taken when it is opened for its recovery.
            Ok(_) | Err(store::StoreError::Refused(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
