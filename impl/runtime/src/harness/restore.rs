//! Backups and restores of a harness's stores, the recovery that serves, and the pins that admit messages.

use inlockstep_protocol::identity::{Envelope, Input};
use inlockstep_protocol::{DatabaseId, Name};

use super::{Failure, Harness};
use crate::node::wiring::TABLES;
use crate::peers::{PeerId, Peers};
use crate::recovery::{Recovery, Report};
use crate::store::{self, Access, Connection, Isolation};

/// The id of a service's database, which is the one that the model gives it.
pub(super) fn database_of(service: &Name) -> DatabaseId {
    format!("{service}-db").parse().expect("the model's names are short")
}

impl Harness {
    /// Copies each of a service's tables, within its database.
    pub fn back_up(&mut self, service: &Name) -> Result<(), Failure> {
        self.for_each_table(service, |table, _| {
            format!("DROP TABLE IF EXISTS backup_{table}; CREATE TABLE backup_{table} AS SELECT * FROM {table}")
        })
    }

    /// Empties a service's tables, and unless they are to stay `empty` fills them from its backup.
    pub fn restore(&mut self, service: &Name, empty: bool) -> Result<(), Failure> {
        self.for_each_table(service, |table, columns| {
            let order = if table.ends_with("journal") { "ORDER BY seq" } else { "" };
            let fill = format!("INSERT INTO {table} ({columns}) SELECT {columns} FROM backup_{table} {order}");
            format!("DELETE FROM {table}; {}", if empty { "" } else { &fill })
        })
    }

    /// Mends a service's store as `lockstep recover` does.
    pub fn recover(&self, service: &Name) -> Result<(), Failure> {
        Ok(crate::recover::take_back(&mut [self.recovery(service)?], &mut Vec::new()).map(drop)?)
    }

    /// Has the replicas take an owner's store as it is, as `lockstep recover --replace` does.
    pub fn replace(&self, owner: &Name) -> Result<(), Failure> {
        Ok(crate::replication::recover::replaced_owner(&mut self.recovery(owner)?)?)
    }

    fn recovery<'a>(&'a self, service: &'a Name) -> Result<Recovery<'a>, Failure> {
        let store = Connection::open(&self.config.store_address(service)?, Access::Write)?;
        let report = Report::new(service.clone(), self.opened[service].database().clone(), false);
        Ok(Recovery { config: &self.config, service, store, report, last_work: None })
    }

    /// Gives a service's database another id. None of its instances may be running.
    pub fn set_database(&mut self, service: &Name, database: &DatabaseId) -> Result<(), Failure> {
        store::assume_identity(self.stores.get_mut(service).expect("each service has a store"), database)?;
        self.opened.insert(service.clone(), self.open(service)?);
        Ok(())
    }

    /// The id that recovery gives an owner's empty database.
    pub fn remembered(&self, owner: &Name) -> Result<Option<DatabaseId>, Failure> {
        Ok(crate::replication::recover::remembered(&self.config, owner, true)?)
    }

    /// Lets the coordinator and its participants pin each other, as they have before a run of the model starts.
    pub(super) fn introduce(&mut self) -> Result<(), Failure> {
        for (coordinator, settings) in &self.config.services {
            for name in &settings.coordinates {
                let pins =
                    [(coordinator, PeerId::Participant(name.clone()), name), (name, PeerId::Coordinator, coordinator)];
                for (at, id, peer) in pins {
                    let store = self.open(at)?;
                    let peers = self.peers.entry(at.clone()).or_default();
                    peers.store(&store, &id, &Input::Direct(Some(database_of(peer))))?;
                }
            }
        }
        Ok(())
    }

    /// Whether a service takes a message from this participant, or else from the coordinator.
    pub fn admits(&self, service: &Name, participant: Option<&Name>, envelope: &Envelope<()>) -> Result<bool, Failure> {
        let id = participant.cloned().map_or(PeerId::Coordinator, PeerId::Participant);
        let peers = self.peers_of(service);
        // The mismatches that it would log are made on purpose.
        let _quiet = tracing::subscriber::set_default(tracing::subscriber::NoSubscriber::new());
        self.wait(async { Ok(peers.admit(&self.opened[service], &id, envelope).await?) })
    }

    pub(super) fn peers_of(&self, service: &Name) -> Peers {
        self.peers.get(service).cloned().unwrap_or_default()
    }

    fn for_each_table(&mut self, service: &Name, sql: impl Fn(&str, &str) -> String) -> Result<(), Failure> {
        let store = self.stores.get_mut(service).expect("each service has a store");
        let run = |store: &mut Connection| {
            TABLES.iter().try_for_each(|table| store.script(&sql(table.name, &table.column_list())))
        };
        Ok(store.transaction(Isolation::Snapshot, run)?)
    }
}
