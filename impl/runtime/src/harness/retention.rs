//! What the pruners do, one step at a time.

use inlockstep_protocol::replication::{Version, owner, replica};
use inlockstep_protocol::{Key, Name, Time};

use super::{Failure, Harness};
use crate::clock;
use crate::driver::run_under_lock;
use crate::replication::owner::role::{Job as OwnerJob, OwnerRole};
use crate::replication::owner::tables::JOURNAL as OWNER_JOURNAL;
use crate::replication::replica::job::{Job, Subject};
use crate::replication::replica::role::ReplicaRole;
use crate::replication::replica::tables::JOURNAL;
use crate::retention::HORIZONS;
use crate::store::{Storage, params};

impl Harness {
    /// Has a service drop the versions of a key before the `oldest`.
    pub fn prune(&self, service: &Name, key: &Key, oldest: Version) -> Result<(), Failure> {
        let (store, key, at) = (&self.opened[service], key.clone(), clock::now());
        Ok(match self.source(service) {
            Some(source) => {
                let subject = Subject { collection: source.collection, key: Some(key) };
                let jobs = [Job::bare(subject, replica::Input::Prune(oldest), at)];
                store.between_commits(&JOURNAL, |it| run_under_lock(&ReplicaRole::default(), it, &jobs).map(drop))
            }
            None => {
                let collection = self.config.services[service].owns[0].clone();
                let jobs = [OwnerJob { collection, at, input: owner::Input::Prune(key, oldest) }];
                store.between_commits(&OWNER_JOURNAL, |it| run_under_lock(&OwnerRole, it, &jobs).map(drop))
            }
        }?)
    }

    /// Notes up to when a participant has pruned. Recovery takes that for the time of a tombstone.
    pub fn move_horizon(&self, participant: &Name, until: Time) -> Result<(), Failure> {
        let sql = "INSERT INTO horizons (journal, scanned, gone, gone_version, since, until)
                   VALUES ('stock_journal', 0, 0, 0, ?1, ?1) ON CONFLICT DO NOTHING";
        Ok(self.opened[participant].between_commits(&HORIZONS, |it| it.execute(sql, &params![until]))?)
    }
}
