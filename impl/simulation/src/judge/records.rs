//! Every store has what it has shown, and every history is in order.

use inlockstep_protocol::replication::Record;
use inlockstep_protocol::{Key, Name};
use inlockstep_runtime::{Error, HistoricRecord};

use crate::world::World;

/// The owner, if there is one, and each service with a replica.
fn keepers<'a>(world: &'a World, collection: &'a Name) -> impl Iterator<Item = &'a Name> {
    let replicas =
        world.config.services.iter().filter(move |(_, service)| service.replicas().any(|it| it == collection));
    world.config.owner_of(collection).into_iter().chain(replicas.map(|(name, _)| name))
}

fn keys(world: &World) -> Vec<(Name, Key)> {
    world.ledger.borrow().records.keys().cloned().collect()
}

async fn latest(world: &World, service: &Name, collection: &Name, key: &Key) -> Result<Option<Record>, Error> {
    let (own, collection, key) = (service.clone(), collection.clone(), key.clone());
    let request = async move |node: inlockstep_runtime::Node| match node.config().owner_of(&collection) == Some(&own) {
        true => node.record(&collection, &key).await,
        false => node.replica(&own, &collection, &key, None, <_>::default()).await,
    };
    world.call(service, request).await
}

/// A replica or a reader of a feed that lacks a key's last version, if there is one.
pub(super) async fn laggard(world: &World) -> Result<Option<String>, Error> {
    for at @ (collection, key) in &keys(world) {
        let published = world.ledger.borrow().records[at].latest();
        let mut last = world.config.owner_of(collection).is_none().then_some(published);
        for service in keepers(world, collection) {
            let has = latest(world, service, collection, key).await?.map(|record| record.version);
            let [number, wanted] = [has, *last.get_or_insert(has)].map(|version| version.map_or(0, |it| it.0));
            if number != wanted {
                return Ok(Some(format!(
                    "{service} has version {number} of {key} in {collection}, and the last is {wanted}"
                )));
            }
            let ledger = world.ledger.borrow();
            let read = ledger.feeds.get(service).filter(|feed| !feed.has_gap).map(|feed| feed.versions.get(at));
            if read.is_some_and(|read| read.copied().unwrap_or(0) != number) {
                return Ok(Some(format!("the feed of {service} has not shown version {number} of {key}")));
            }
        }
    }
    Ok(None)
}

pub(super) async fn check(world: &World) -> Result<(), Error> {
    for at @ (collection, key) in &keys(world) {
        for service in keepers(world, collection) {
            let before = world.ledger.borrow().records[at].shown.get(service).copied();
            let record = latest(world, service, collection, key).await?;
            world.ledger.borrow_mut().see_latest(service, (collection, key), record.as_ref(), before);
            check_history(world, service, collection, key).await?;
        }
        let Some(owner) = world.config.owner_of(collection) else { continue };
        let asked = at.clone();
        match world.call(owner, async move |node| node.erasure(&asked.0, &asked.1, <_>::default()).await).await {
            Ok(erasure) => world.ledger.borrow_mut().see_erasure(collection, key, erasure.version),
            Err(Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

async fn check_history(world: &World, service: &Name, collection: &Name, key: &Key) -> Result<(), Error> {
    let asked = (service.clone(), collection.clone(), key.clone());
    let history = world.call(service, async move |node| match node.config().owner_of(&asked.1) == Some(&asked.0) {
        true => node.record_history(&asked.1, &asked.2, None, 1000).await,
        false => node.replica_history(&asked.0, &asked.1, &asked.2, None, 1000).await,
    });
    let history = history.await?.items;
    history.iter().for_each(|it| world.ledger.borrow_mut().see_version(service, collection, key, &it.record));
    for [earlier, HistoricRecord { record, is_jump, .. }] in history.array_windows() {
        if record.version != earlier.record.version.next() && !is_jump {
            let (earlier, later) = (earlier.record.version, record.version);
            world.chronicle.violate(
                "in-order-once",
                format_args!("{service} has version {later} of {key} after version {earlier}"),
            );
        }
    }
    Ok(())
}
