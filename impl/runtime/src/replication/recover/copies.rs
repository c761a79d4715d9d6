//! Compares an owner's store with its replicas', a page of keys at a time, and plans each key's recovery.

use std::collections::BTreeMap;

use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::replication::recovery::{self, Copy, Plan};
use inlockstep_protocol::replication::{Event, Head, Version};
use inlockstep_protocol::{Key, Name};

use crate::Config;
use crate::peers::{self, PeerId};
use crate::recovery::open_peer_if_used;
use crate::replication::owner;
use crate::replication::records::read_event;
use crate::replication::replica::tables::read_head;
use crate::replication::replica::versions;
use crate::store::{Connection, Result, Table, int, params, text};

const PAGE_KEYS: usize = 1000;

/// The owner's journal again, with all the versions of a key under one key.
static WRITTEN: Table = Table {
    name: owner::tables::JOURNAL.name,
    columns: &[text("collection").key(), text("key").key(), int("version"), text("value"), int("chain"), int("erased")],
};

/// Keys of a replica, each with its last version applied and whether it has parked any.
type Heads = BTreeMap<Key, (Option<Head>, bool)>;

/// The store of a service that replicates a collection, or a copy of its stream.
pub(super) struct Replica {
    pub(super) service: Option<Name>,
    pub(super) collection: Name,
    pub(super) store: Connection,
    /// What it knows of the collection's owner.
    pub(super) owner: Peer,
}

impl Replica {
    /// Each one that has ever run.
    pub(super) fn all(config: &Config, collection: &Name) -> Result<Vec<Self>> {
        let mut replicas = Vec::new();
        for (service, _) in config.services.iter().filter(|(_, settings)| settings.replicates.contains(collection)) {
            let Some((mut store, _)) = open_peer_if_used(config, service)? else { continue };
            let owner = peers::remembered(&mut store, &PeerId::Owner(collection.clone()))?;
            replicas.push(Self { service: Some(service.clone()), collection: collection.clone(), store, owner });
        }
        Ok(replicas)
    }

    pub(super) fn name(&self) -> &str {
        self.service.as_ref().map_or("the stream", Name::as_str)
    }

    /// These versions, in any order.
    pub(super) fn events<'a>(&mut self, wanted: impl Iterator<Item = (&'a Key, Version)>) -> Result<Vec<Event>> {
        let (mut events, collection) = (Vec::new(), &self.collection);
        let wanted: Vec<_> = wanted.collect();
        versions::each_stored_version(&mut self.store, collection, &wanted, &["value", "chain", "erased"], |row| {
            read_event(row).map(|event| events.push(event))
        })?;
        Ok(events)
    }

    /// Its next page of keys.
    fn keys(&mut self, after: Option<&Key>) -> Result<Heads> {
        let sql = "SELECT key, version, fingerprint, chain, erased, parked FROM replicas
                   WHERE collection = ?1 AND key > ?2 ORDER BY key LIMIT ?3";
        let keys =
            self.store.all(sql, &params![&self.collection, after.map_or("", Key::as_str), PAGE_KEYS], |row| {
                Ok((row.get("key")?, (read_head(row)?, row.get::<u64>("parked")? > 0)))
            })?;
        Ok(keys.into_iter().collect())
    }

    fn heads<'a>(&mut self, keys: impl Iterator<Item = &'a Key> + Clone) -> Result<BTreeMap<Key, Vec<Head>>> {
        let (mut heads, collection) = (BTreeMap::<Key, Vec<Head>>::new(), &self.collection);
        versions::each_stored_of_keys(&mut self.store, collection, keys, &["fingerprint", "chain", "erased"], |row| {
            heads.entry(row.get("key")?).or_default().extend(read_head(row)?);
            Ok(())
        })?;
        Ok(heads)
    }
}

/// The plans for some keys that follow each other. Keys on which all agree have none.
pub(super) struct Page {
    pub(super) plans: Vec<(Key, Plan)>,
    pub(super) last: Key,
}

/// The page after this key, unless no replica has more.
pub(super) fn compare(
    owner: &mut Connection,
    collection: &Name,
    replicas: &mut [Replica],
    after: Option<&Key>,
) -> Result<Option<Page>> {
    let heads = replicas.iter_mut().map(|replica| replica.keys(after)).collect::<Result<Vec<_>>>()?;
    let mut keys: BTreeMap<&Key, Option<Head>> = heads.iter().flat_map(BTreeMap::keys).map(|key| (key, None)).collect();
    let Some(&last) = keys.keys().take(PAGE_KEYS).next_back() else { return Ok(None) };
    keys.retain(|key, _| *key <= last);

    let wanted: Vec<_> = keys.keys().map(|&key| params![collection, key]).collect();
    owner.together(|owner| {
        owner.select(&owner::tables::RECORDS, wanted, |row| {
            let latest = read_event(row)?.head();
            keys.get_mut(&row.get::<Key>("key")?).into_iter().for_each(|owned| *owned = Some(latest));
            Ok(())
        })
    })?;
    keys.retain(|key, owned| {
        let is_level = |latest: Option<Head>| latest.is_none_or(|latest| owned.is_some_and(|own| own.matches(latest)));
        heads.iter().filter_map(|heads| heads.get(*key)).any(|&(latest, has_parked)| has_parked || !is_level(latest))
    });

    let mut written = BTreeMap::<Key, Vec<Head>>::new();
    owner.together(|owner| {
        owner.select(&WRITTEN, keys.keys().map(|&key| params![collection, key]), |row| {
            read_event(row).map(|event| written.entry(event.key.clone()).or_default().push(event.head()))
        })
    })?;
    let mut stored =
        replicas.iter_mut().map(|replica| replica.heads(keys.keys().copied())).collect::<Result<Vec<_>>>()?;
    let plans = keys.into_keys().map(|key| {
        let copy = |(heads, stored): (&Heads, &mut BTreeMap<Key, Vec<Head>>)| {
            let applied = heads.get(key).and_then(|(latest, _)| *latest).map(|head| head.version);
            Copy::new(applied, stored.remove(key).unwrap_or_default())
        };
        let mut written = written.remove(key).unwrap_or_default();
        written.sort();
        (key.clone(), recovery::plan(&written, &Vec::from_iter(heads.iter().zip(&mut stored).map(copy))))
    });
    Ok(Some(Page { plans: plans.filter(|(_, plan)| *plan != Plan::default()).collect(), last: last.clone() }))
}
