//! A value whose erasure is complete is in no file and no stream.

use std::time::Duration;

use bytes::Bytes;
use inlockstep_protocol::Name;
use tokio::time::{Instant, sleep};

use crate::ledger::secrets_in;
use crate::world::World;

const GONE_WITHIN: Duration = Duration::from_secs(20);

/// An order that read its quote a moment before may still be stored, and a relay that was held up may still publish. So
/// the coordinator and the stream have until the deployment rests, and so has a store that a restore has taken back.
pub(crate) fn check_at_completion(world: &World, collection: &Name) {
    let keeps = |service: &Name| {
        let settings = &world.config.services[service];
        settings.coordinates.is_empty() && settings.owns.iter().chain(&settings.replicates).any(|it| it == collection)
    };
    let found = world.disks.keys().filter(|service| keeps(service)).find_map(|service| in_files(world, service));
    if let Some(found) = found.filter(|_| world.ledger.borrow().restored.is_empty()) {
        world.chronicle.violate("stays-erased", found);
    }
}

/// The tasks that look for what has come late show nothing in `status`, so they get their time here.
pub(super) async fn check_at_rest(world: &World) {
    let deadline = Instant::now() + GONE_WITHIN;
    let in_stream = |(stream, payload): (_, Bytes)| find(world, &payload, format_args!("the stream {stream}"));
    while let Some(found) = (world.disks.keys().find_map(|service| in_files(world, service)))
        .or_else(|| world.broker.entries().into_iter().find_map(in_stream))
    {
        if Instant::now() >= deadline {
            return world.chronicle.violate("stays-erased", found);
        }
        sleep(GONE_WITHIN / 10).await;
    }
}

fn in_files(world: &World, service: &Name) -> Option<String> {
    let image = (!world.ledger.borrow().erased.is_empty()).then(|| world.disks[service].image())?;
    image
        .iter()
        .zip(["database", "log"])
        .find_map(|(bytes, file)| find(world, bytes, format_args!("the {file} of {service}")))
}

fn find(world: &World, bytes: &[u8], place: std::fmt::Arguments<'_>) -> Option<String> {
    let ledger = world.ledger.borrow();
    let (secret, whose) = secrets_in(bytes).filter_map(|secret| ledger.erased.get_key_value(&secret)).min()?;
    Some(format!("{whose} is erased, and {place} has its value ~{secret}~"))
}
