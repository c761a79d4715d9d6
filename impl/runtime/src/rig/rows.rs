//! What a rig's store holds, in the protocol's types. It reads whole tables, and shares no query with a role's load.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::replication::{Content, Head, Record, replica};
use inlockstep_protocol::reservation::stock::Stock;
use inlockstep_protocol::reservation::{Hold, Order};
use inlockstep_protocol::{Key, Name, OrderId, PoolName, Time};

use super::{Failure, Rig};
use crate::links::timers::{DUE_HOLDS, DUE_ORDERS};
use crate::roles::coordinator::{ORDERS, take_order};
use crate::roles::participant::{HOLDS, take_hold};
use crate::roles::replica::take_head;
use crate::roles::stock::{UNITS, take_pool, take_unit};
use crate::store::{Connection, Result, StoreError, row};

const EMPTY_ALL: &str = "
    DELETE FROM digests; DELETE FROM records; DELETE FROM outbox; DELETE FROM owner_journal;
    DELETE FROM replicas; DELETE FROM dead_letters; DELETE FROM replica_journal;
    DELETE FROM orders; DELETE FROM order_journal;
    DELETE FROM pools; DELETE FROM units; DELETE FROM holds; DELETE FROM stock_journal";

/// One service's stored state.
#[derive(Debug)]
pub enum Rows {
    /// Every version of each key, and those that are yet to be marked as published.
    Owner(BTreeMap<Key, Vec<Record>>, BTreeMap<Key, Vec<Record>>),
    /// What the replica has of each key.
    Replica(BTreeMap<Key, replica::State>),
    /// The orders, and those whose timers are armed.
    Coordinator(BTreeMap<OrderId, Order>, BTreeSet<OrderId>),
    /// The holds, those whose timers are armed, and the units.
    Participant(BTreeMap<OrderId, Hold>, BTreeSet<OrderId>, Stock),
}

impl Rig {
    /// Empties every store.
    pub fn clear(&mut self) -> Result<(), Failure> {
        Ok(self
            .stores
            .values_mut()
            .try_for_each(|store| store.transaction("BEGIN", |store| store.script(EMPTY_ALL)))?)
    }

    /// What a service has committed. It is an error if its tables disagree with each other.
    pub fn rows(&mut self, service: &Name) -> Result<Rows, Failure> {
        let read = match &self.config.services[service] {
            settings if !settings.owns.is_empty() => owner,
            settings if !settings.replicates.is_empty() => replica,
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
            keys.entry(row.take()?).or_default().push(Record { version: row.take()?, content: row.take()? });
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
    store.each("SELECT key, version, value FROM replica_journal WHERE version IS NOT NULL", &[], |row| {
        stored.entry(row.take()?).or_default().push(Head::of(row.take()?, &row.take::<Content>()?));
        Ok(())
    })?;
    let mut keys = BTreeMap::<Key, replica::State>::new();
    store.each("SELECT key, version, fingerprint, parked FROM replicas", &[], |row| {
        let (key, latest, count): (Key, _, usize) = (row.take()?, take_head(row)?, row.take()?);
        let (mut state, heads) = (replica::State { latest, ..<_>::default() }, stored.remove(&key).unwrap_or_default());
        let early = heads.iter().filter(|head| Some(head.version) > latest.map(|latest| latest.version));
        state.parked.extend(early.map(|head| (head.version, head.fingerprint)));
        agree(count == state.parked.len() && latest.is_none_or(|latest| heads.contains(&latest)), || {
            format!("{key} is at {latest:?} with {count} parked, and the journal has {heads:?}")
        })?;
        keys.insert(key, state);
        Ok(())
    })?;
    agree(stored.is_empty(), || format!("the journal has {stored:?}, and those keys have no rows"))?;
    store.each("SELECT key, letter FROM dead_letters", &[], |row| {
        keys.entry(row.take()?).or_default().dead.insert(row.take()?);
        Ok(())
    })?;
    Ok(Rows::Replica(keys))
}

/// The timers that a service's own query would fire, if it waited long enough.
fn armed(store: &mut Connection, due: &str) -> Result<BTreeSet<OrderId>> {
    Ok(store.all(due, &row![Time::MAX, i64::MAX], |row| row.take())?.into_iter().collect())
}

fn coordinator(store: &mut Connection) -> Result<Rows> {
    let orders = store.all(&format!("SELECT {} FROM orders", ORDERS.columns()), &[], take_order)?;
    Ok(Rows::Coordinator(orders.into_iter().collect(), armed(store, DUE_ORDERS)?))
}

fn participant(store: &mut Connection) -> Result<Rows> {
    let holds = store.all(&format!("SELECT {} FROM holds", HOLDS.columns()), &[], take_hold)?;
    let sql = "SELECT name, stocked, retired, free, held, assigned FROM pools WHERE name <> ''";
    let pools = store.all(sql, &[], |row| Ok((row.take::<PoolName>()?, take_pool(row)?)))?;
    let mut stock = Stock { pools: pools.iter().map(|(name, (pool, _))| (name.clone(), pool.clone())).collect() };
    for (pool, id, unit) in store.all(&format!("SELECT {} FROM units", UNITS.columns()), &[], take_unit)? {
        stock.pools.entry(pool).or_default().units.insert(id, unit);
    }
    for (name, (_, counters)) in pools {
        let counted = stock.pools[&name].counts();
        agree(counters == counted, || format!("pool {name} says {counters:?}, and its units are {counted:?}"))?;
    }
    let holds = holds.into_iter().map(|(order, hold, _)| (order, hold)).collect();
    Ok(Rows::Participant(holds, armed(store, DUE_HOLDS)?, stock))
}
