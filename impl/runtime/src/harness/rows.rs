//! What a harness's store holds, in the protocol's types. It reads whole tables, and shares no query with a role's load.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::replication::{Head, Record, Version, replica};
use inlockstep_protocol::reservation::stock::{Pool, Stock};
use inlockstep_protocol::reservation::{Hold, Stored};
use inlockstep_protocol::{AdjustmentId, Key, Name, OrderId, PoolName, Time};

use super::{Failure, Harness};
use crate::node::wiring::TABLES;
use crate::peers::read_peer;
use crate::replication::records::read_record;
use crate::replication::replica::tables::{read_head, read_letter};
use crate::reservation::coordinator::queries as coordinator_queries;
use crate::reservation::coordinator::tables::{self as order_tables, read_order};
use crate::reservation::participant::queries as participant_queries;
use crate::reservation::participant::tables::{
    self as hold_tables, HOLDS, POOLS, UNITS, read_counts, read_hold, read_pool, read_unit,
};
use crate::store::{Connection, Isolation, Result, StoreError};

const NO_LIMIT: usize = i64::MAX as usize;

/// One service's stored state.
#[derive(Debug)]
pub enum Rows {
    /// Every version of each key, and those that are yet to be marked as published.
    Owner(BTreeMap<Key, Vec<Record>>, BTreeMap<Key, Vec<Record>>),
    /// What the replica has of each key, the versions that it keeps, and what it knows of its owner.
    Replica(BTreeMap<Key, replica::State>, BTreeMap<Key, BTreeSet<Version>>, Peer),
    /// The orders, and those whose timers are armed.
    Coordinator(BTreeMap<OrderId, Stored>, BTreeSet<OrderId>),
    /// The holds, those whose timers are armed, and the pools.
    Participant(BTreeMap<OrderId, Hold>, BTreeSet<OrderId>, Pools),
}

/// A participant's pools.
#[derive(Debug)]
pub struct Pools {
    /// What they have.
    pub stock: Stock,
    /// What each adjustment has added.
    pub adjustments: BTreeMap<(PoolName, AdjustmentId), i64>,
}

impl Harness {
    /// Empties every store.
    pub fn clear(&mut self) -> Result<(), Failure> {
        let script = TABLES.iter().map(|table| format!("DELETE FROM {}", table.name)).collect::<Vec<_>>().join("; ");
        for store in self.stores.values_mut() {
            store.transaction(Isolation::Snapshot, |store| store.script(&script))?;
        }
        Ok(())
    }

    /// What a service has committed. It is an error if its tables disagree with each other.
    pub fn rows(&mut self, service: &Name) -> Result<Rows, Failure> {
        let read = match &self.config.services[service] {
            settings if !settings.owns.is_empty() => owner,
            settings if settings.replicas().next().is_some() => replica,
            settings if settings.participant => participant,
            _ => coordinator,
        };
        Ok(self.stores.get_mut(service).expect("each service has a store").together(read)?)
    }
}

fn agree(is_so: bool, complaint: impl FnOnce() -> String) -> Result<()> {
    if is_so { Ok(()) } else { Err(StoreError::Refused(complaint())) }
}

fn owner(store: &mut Connection) -> Result<Rows> {
    let mut versions = |sql| {
        let mut keys = BTreeMap::<Key, Vec<Record>>::new();
        store.each(sql, &[], |row| {
            keys.entry(row.get("key")?).or_default().push(read_record(row)?);
            Ok(())
        })?;
        Ok::<_, StoreError>(keys)
    };
    let written = versions("SELECT key, version, value FROM owner_journal ORDER BY seq")?;
    let latest = versions("SELECT key, version, value FROM records")?;
    let unsent = versions(
        "SELECT key, version, value FROM outbox LEFT JOIN owner_journal USING (collection, key, version) ORDER BY version",
    )?;
    let last = |(key, versions): (&Key, &Vec<Record>)| (key.clone(), versions.last().cloned());
    agree(latest.iter().map(last).eq(written.iter().map(last)), || {
        format!("the records are {latest:?}, and the journal has {written:?}")
    })?;
    Ok(Rows::Owner(written, unsent))
}

fn replica(store: &mut Connection) -> Result<Rows> {
    let mut stored = BTreeMap::<Key, Vec<Head>>::new();
    store.each(
        "SELECT key, version, value, chain, erased FROM replica_journal WHERE version IS NOT NULL",
        &[],
        |row| {
            let head = Head { chain: row.get("chain")?, erased: row.get("erased")?, ..read_record(row)?.head() };
            stored.entry(row.get("key")?).or_default().push(head);
            Ok(())
        },
    )?;
    let kept = stored.iter().map(|(key, heads)| (key.clone(), heads.iter().map(|it| it.version).collect())).collect();
    let mut keys = BTreeMap::<Key, replica::State>::new();
    store.each("SELECT key, version, fingerprint, chain, erased, parked FROM replicas", &[], |row| {
        let key: Key = row.get("key")?;
        let latest = read_head(row)?;
        let count: usize = row.get("parked")?;
        let mut state = replica::State { latest, ..<_>::default() };
        let heads = stored.remove(&key).unwrap_or_default();
        let early = heads.iter().filter(|head| Some(head.version) > latest.map(|latest| latest.version));
        state.parked.extend(early.map(|head| (head.version, *head)));
        agree(
            count == state.parked.len() && latest.is_none_or(|latest| heads.iter().any(|head| head.matches(latest))),
            || format!("{key} is at {latest:?} with {count} parked, and the journal has {heads:?}"),
        )?;
        keys.insert(key, state);
        Ok(())
    })?;
    agree(stored.is_empty(), || format!("the journal has {stored:?}, and those keys have no rows"))?;
    store.each("SELECT key, letter, number FROM dead_letters", &[], |row| {
        keys.entry(row.get("key")?).or_default().dead.insert(read_letter(row)?);
        Ok(())
    })?;
    let owner = store.one("SELECT state, database_id FROM peers WHERE role = 'owner'", &[], read_peer)?;
    Ok(Rows::Replica(keys, kept, owner.unwrap_or_default()))
}

fn coordinator(store: &mut Connection) -> Result<Rows> {
    let mut orders = store.all("SELECT * FROM orders", &[], read_order)?;
    orders.extend(store.all("SELECT * FROM order_tombstones", &[], order_tables::read_tombstone)?);
    // The timers that the service's own query would fire, if it waited long enough.
    let armed = coordinator_queries::due(store, &<_>::default(), Time::MAX, NO_LIMIT)?;
    Ok(Rows::Coordinator(orders.into_iter().collect(), armed.into_iter().map(|timer| timer.order).collect()))
}

fn participant(store: &mut Connection) -> Result<Rows> {
    let mut holds = store.all(&format!("SELECT {} FROM holds", HOLDS.column_list()), &[], read_hold)?;
    holds.extend(store.all("SELECT * FROM hold_tombstones", &[], hold_tables::read_tombstone)?);
    let sql = format!("SELECT {} FROM pools", POOLS.column_list());
    let pools = store.all(&sql, &[], |row| Ok((row.get::<PoolName>("name")?, (read_pool(row)?, read_counts(row)?))))?;
    let mut stock = Stock { pools: pools.iter().map(|(name, (pool, _))| (name.clone(), pool.clone())).collect() };
    for (pool, id, unit) in store.all(&format!("SELECT {} FROM units", UNITS.column_list()), &[], read_unit)? {
        stock.pools.entry(pool).or_insert_with(Pool::of_units).units_mut().map(|units| units.insert(id, unit));
    }
    for (name, (_, counters)) in pools.into_iter().filter(|(_, (pool, _))| pool.units().is_some()) {
        let counted = stock.pools[&name].counts();
        agree(counters == counted, || format!("pool {name} says {counters:?}, and its units are {counted:?}"))?;
    }
    let holds = holds.into_iter().map(|stored| (stored.order, stored.hold)).collect();
    let sql = "SELECT pool, id, amount FROM adjustments";
    let adjustments = store.all(sql, &[], |row| Ok(((row.get("pool")?, row.get("id")?), row.get("amount")?)))?;
    let pools = Pools { stock, adjustments: adjustments.into_iter().collect() };
    let armed = participant_queries::due(store, &<_>::default(), Time::MAX, NO_LIMIT)?;
    Ok(Rows::Participant(holds, armed.into_iter().map(|timer| timer.order).collect(), pools))
}
