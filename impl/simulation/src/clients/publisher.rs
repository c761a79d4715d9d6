//! The other program, whose streams some services follow.

use inlockstep_protocol::replication::{Content, Version};
use inlockstep_protocol::{Json, Key, Name};
use serde_json::json;
use serde_json::value::to_raw_value;

use crate::layout::followed_stream;
use crate::ledger::words;
use crate::world::World;

pub(super) async fn publish_next(world: &World, collection: Name, key: Key, value: Json, is_held_back: bool) {
    let version = {
        let mut ledger = world.ledger.borrow_mut();
        let known = ledger.record(&collection, &key);
        let version = known.latest().map_or(Version::FIRST, Version::next);
        known.offered.insert(value.clone());
        known.versions.insert(version, Content::Value(value));
        ledger.unpublished.insert((collection.clone(), key.clone(), version.0));
        version
    };
    let verb = if is_held_back { "holds back" } else { "publishes" };
    world.chronicle.tell(format_args!("another program {verb} version {version} of {key} in {collection}"));
    if !is_held_back {
        publish(world, collection, key, version.0).await;
    }
}

pub(super) async fn poison(world: &World, collection: &Name) {
    world.chronicle.tell(format_args!("another program publishes what is no event of {collection}"));
    send(world, collection, format!("poison at {:?}", world.chronicle.elapsed())).await;
}

/// No repair would bring a follower what the broker has lost, so its publisher sends everything again.
pub(crate) fn hear_of_loss(world: &World) {
    let ledger = &mut *world.ledger.borrow_mut();
    for ((collection, key), known) in ledger.records.iter().filter(|((it, _), _)| world.config.owner_of(it).is_none()) {
        ledger.unpublished.extend(known.versions.keys().map(|version| (collection.clone(), key.clone(), version.0)));
    }
}

/// Makes its streams, and publishes all that is not known to be in them.
pub(crate) async fn catch_up(world: &World) {
    for follow in world.config.services.values().flat_map(|service| &service.follows) {
        make_stream(world, &follow.collection).await;
    }
    let unpublished = world.ledger.borrow().unpublished.clone();
    for (collection, key, version) in unpublished {
        publish(world, collection, key, version).await;
    }
}

async fn publish(world: &World, collection: Name, key: Key, version: u64) {
    let content = world.ledger.borrow_mut().record(&collection, &key).versions[&Version(version)].clone();
    let event = format!(r#"{{"key":"{key}","version":{version},"value":{}}}"#, words(&content));
    // Before it is sent, since the broker's answer can arrive after the broker has lost it.
    let id = (collection.clone(), key, version);
    world.ledger.borrow_mut().unpublished.remove(&id);
    if !send(world, &collection, event).await {
        world.ledger.borrow_mut().unpublished.insert(id);
    }
}

async fn send(world: &World, collection: &Name, payload: String) -> bool {
    let link = world.broker.connect("publisher");
    let is_stored = link.store(vec![(followed_stream(collection), payload.into())]).await[0].is_ok();
    if !is_stored {
        make_stream(world, collection).await;
    }
    is_stored
}

async fn make_stream(world: &World, collection: &Name) {
    let name = followed_stream(collection);
    let config = async_nats::jetstream::stream::Config { subjects: vec![name.clone()], name, ..<_>::default() };
    let request = to_raw_value(&json!(config)).expect("settings are JSON");
    world.broker.connect("publisher").api(format!("STREAM.CREATE.{}", config.name), request).await.ok();
}
