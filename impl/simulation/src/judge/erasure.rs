//! A value whose erasure is complete is in no file and no stream.

use inlockstep_protocol::Name;

use crate::ledger::secrets_in;
use crate::world::World;

/// An order that read its quote a moment before may still be stored, and a relay that was held up may still publish. So
/// the coordinator and the stream have until the deployment rests, and so has a store that a restore has taken back.
pub(crate) fn check_at_completion(world: &World, collection: &Name) {
    let keeps = |service: &Name| {
        let settings = &world.config.services[service];
        settings.coordinates.is_empty() && settings.owns.iter().chain(&settings.replicates).any(|it| it == collection)
    };
    if world.ledger.borrow().restored.is_none() {
        world.disks.keys().filter(|service| keeps(service)).for_each(|service| check_files(world, service));
    }
}

pub(super) fn check_at_rest(world: &World) {
    world.disks.keys().for_each(|service| check_files(world, service));
    for (stream, payload) in world.broker.entries() {
        check(world, &payload, format_args!("the stream {stream}"));
    }
}

fn check_files(world: &World, service: &Name) {
    if !world.ledger.borrow().erased.is_empty() {
        for (bytes, file) in world.disks[service].image().iter().zip(["database", "log"]) {
            check(world, bytes, format_args!("the {file} of {service}"));
        }
    }
}

fn check(world: &World, bytes: &[u8], place: std::fmt::Arguments<'_>) {
    let ledger = world.ledger.borrow();
    if let Some((secret, whose)) = secrets_in(bytes).filter_map(|secret| ledger.erased.get_key_value(&secret)).min() {
        world
            .chronicle
            .violate("stays-erased", format_args!("{whose} is erased, and {place} has its value ~{secret}~"));
    }
}
