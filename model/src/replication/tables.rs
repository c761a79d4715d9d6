//! Replication's states as tables.

use inlockstep_protocol::identity::Peer;

use super::broker::{Entry, Progress};
use super::labels::{commas, letter, value};
use super::{OWNER, Replication, party};
use crate::narration::PartyTable;
use crate::system::machines::Party;
use crate::system::{State, System};

/// In the order of their lanes.
pub(super) fn of(system: &System<Replication>, state: &State<Replication>) -> Vec<PartyTable> {
    let world = &system.world;
    let stream = state.environment.broker.entries.iter().map(|entry| stream_row(world, state, entry)).collect();
    let mut tables =
        vec![records(system, state, OWNER), PartyTable::new(Party::Broker, "stream", vec!["entry", "status"], stream)];
    tables.extend(world.replicas().map(|service| replica(system, state, service)));
    tables.extend(world.owners().skip(1).map(|service| records(system, state, service)));
    tables
}

fn records(system: &System<Replication>, state: &State<Replication>, owner: u8) -> PartyTable {
    let world = &system.world;
    let rows = (0..).zip(&world.keys).map(|(index, key)| {
        let latest = system.owned(state, owner, index).log.last().map(|&stamp| world.record(stamp));
        let mut row = vec![
            key.to_string(),
            commas(latest.as_ref().map(|record| record.version)),
            commas(latest.as_ref().map(|record| value(&record.content))),
            commas(state.environment.outbox.of(world, owner, index).map(|stamp| stamp.version)),
        ];
        row.extend(
            world
                .bounds
                .retention
                .then(|| commas(system.owned(state, owner, index).kept().iter().map(|it| it.version))),
        );
        row
    });
    let columns = ["key", "version", "value", "unsent"].into_iter().chain(world.bounds.retention.then_some("kept"));
    PartyTable::new(party(owner), "records", columns.collect(), rows.collect())
}

fn replica(system: &System<Replication>, state: &State<Replication>, service: u8) -> PartyTable {
    let world = &system.world;
    let rows = (0..).zip(&world.keys).map(|(index, key)| {
        let replicated = system.replicated(state, service, index);
        let copy = &replicated.state;
        let mut row = vec![
            key.to_string(),
            commas(copy.version()),
            commas(copy.latest.map(|head| world.value_of(head.fingerprint))),
            commas(copy.parked.keys()),
        ];
        row.extend(world.bounds.retention.then(|| commas(replicated.journal.keys())));
        row.extend(world.bounds.poison.then(|| commas(copy.dead.iter().map(letter))));
        row.extend(world.has_forks().then(|| match &replicated.owner {
            Peer::Provisional(database) => format!("{database}, provisionally"),
            peer => commas(peer.database()),
        }));
        row
    });
    let mut columns = vec!["key", "version", "value", "parked"];
    columns.extend(world.bounds.retention.then_some("kept"));
    columns.extend(world.bounds.poison.then_some("dead"));
    columns.extend(world.has_forks().then_some("owner"));
    PartyTable::new(party(service), "replica", columns, rows.collect())
}

fn stream_row(world: &Replication, state: &State<Replication>, entry: &Entry) -> Vec<String> {
    let status = |consumer: u8| match entry.progress[usize::from(consumer)] {
        _ if !state.environment.broker.has(consumer) => "no subscription",
        Progress::Waiting => "waiting",
        Progress::Pending(_) => "pending",
        Progress::Done if entry.acknowledged != 0 => "acknowledged",
        Progress::Done => "passed over",
    };
    vec![world.short_entry(entry.id), commas((0..world.consumers()).map(status))]
}
