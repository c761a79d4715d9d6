//! A store that is being audited.

use inlockstep_protocol::{DatabaseId, Name};

use crate::config::StoreAddress;
use crate::replication::{owner, replica};
use crate::reservation::{coordinator, participant};
use crate::store::{self, Access, Connection, Isolation, StoreError};
use crate::{Config, Fatal};

/// A service's store, which is known to exist and to be that service's.
pub(super) struct Audited {
    pub(super) name: Name,
    address: StoreAddress,
    pub(super) database: DatabaseId,
    /// About how many its journals hold.
    pub(super) turns: u64,
}

impl Audited {
    pub(super) fn find(config: &Config, name: &Name) -> Result<Self, Fatal> {
        let address = config.store_address(name)?;
        let found = Connection::open(&address, Access::Read).and_then(|mut connection| {
            let never_ran = || StoreError::Refused("the service has never run on this database".to_owned());
            let database = store::identify(&mut connection, name)?.ok_or_else(never_ran)?;
            if !connection.is_migrated()? {
                let advice = "it has an earlier release's schema; start this release on it, which migrates it";
                return Err(StoreError::Refused(advice.to_owned()));
            }
            let mut turns = 0;
            for journal in [
                &owner::tables::JOURNAL,
                &replica::tables::JOURNAL,
                &coordinator::tables::JOURNAL,
                &participant::tables::JOURNAL,
            ] {
                turns += connection.last_seq(journal)? as u64;
            }
            Ok((database, turns))
        });
        let (database, turns) = found.map_err(|error| Fatal::of(name, format_args!("{address}: {error}")))?;
        Ok(Self { name: name.clone(), address, database, turns })
    }

    /// Each statement on this connection sees all that was committed before it began.
    pub(super) fn open(&self) -> store::Result<Connection> {
        Ok(Connection::open(&self.address, Access::Read).map_err(|error| error.at(&self.name))?.of(&self.name))
    }

    /// Runs queries that all see one state of the store.
    pub(super) fn snapshot(&self, queries: impl FnOnce(&mut Connection) -> store::Result<()>) -> store::Result<()> {
        self.open()?.transaction(Isolation::Snapshot, queries)
    }
}
