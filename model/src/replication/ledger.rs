//! An owner's rows as repair reads them, with a count of how much it has read.

use inlockstep_protocol::Key;
use inlockstep_protocol::replication::repair::Ledger;
use inlockstep_protocol::replication::{Event, Head, Version};

use super::Replication;
use super::data::Stamp;
use crate::system::{State, System};

pub(super) struct Logs<'a> {
    world: &'a Replication,
    /// In the order of their keys.
    logs: Vec<(&'a Key, &'a [Stamp])>,
    scans: usize,
    pub keys_looked_up: usize,
    pub versions_read: usize,
}

impl<'a> Logs<'a> {
    pub fn of(system: &'a System<Replication>, state: &State<Replication>, owner: u8) -> Self {
        let logs = (0..).zip(&system.world.keys).map(|(index, key)| (key, system.owned(state, owner, index).kept()));
        let mut logs: Vec<_> = logs.filter(|(_, log)| !log.is_empty()).collect();
        logs.sort();
        Self { world: &system.world, logs, scans: 0, keys_looked_up: 0, versions_read: 0 }
    }

    pub fn log(&self, key: &Key) -> impl DoubleEndedIterator<Item = Stamp> + use<'a> {
        self.logs.iter().find(|(own, _)| *own == key).map_or(&[][..], |(_, log)| *log).iter().copied()
    }

    pub fn latest(&self, key: &Key) -> Option<Head> {
        self.log(key).next_back().map(|stamp| self.world.head(stamp))
    }
}

impl Ledger for Logs<'_> {
    type Error = String;

    fn keys(&mut self, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, String> {
        self.scans += 1;
        if self.scans > self.logs.len() + 1 {
            return Err("the owner's scan of its keys has no end".into());
        }
        Ok(self.logs.iter().map(|(key, _)| *key).filter(|key| Some(*key) > after).take(limit).cloned().collect())
    }

    fn look_up(&mut self, key: &Key, at: Option<Version>) -> Result<(Option<Version>, Option<Head>), String> {
        self.keys_looked_up += 1;
        let wrote = self.log(key).map(|stamp| self.world.head(stamp)).find(|head| Some(head.version) == at);
        Ok((self.latest(key).map(|head| head.version), wrote))
    }

    fn versions(&mut self, key: &Key, from: Version, limit: usize) -> Result<Vec<Event>, String> {
        let events = self.log(key).map(|stamp| self.world.event(stamp));
        let events: Vec<_> = events.filter(|event| event.record.version >= from).take(limit).collect();
        self.versions_read += events.len();
        Ok(events)
    }
}
