//! A reader of one service's changes, which takes its cursor to whichever instance is up.

use std::rc::Rc;
use std::time::Duration;

use inlockstep_protocol::Name;
use inlockstep_runtime::{Change, Error, Filter};
use tokio::time::sleep;

use super::WAIT;
use crate::ledger::KnownFeed;
use crate::world::World;

pub(super) async fn read(world: Rc<World>, service: Name) {
    world.chronicle.tell(format_args!("a client starts to read the changes of {service}"));
    let is_retained = world.config.services[&service].retain.is_some();
    world.ledger.borrow_mut().feeds.entry(service.clone()).or_default().has_gap |= is_retained;
    let mut cursor = None::<String>;
    loop {
        let (own, after, limit) = (service.clone(), cursor.clone(), world.dice.roll(|rng| rng.usize(1..20)));
        let page = world.call(&service, async move |node| {
            node.changes(&own, after.as_deref(), Filter::All, limit).await?.next(WAIT).await
        });
        let (page, is_restored) = (page.await, !world.ledger.borrow().restored.is_empty());
        match page {
            Ok(changes) => {
                for (change, after) in changes {
                    see(&world, &service, change);
                    cursor = Some(after);
                }
            }
            Err(Error::ChangesGone) if is_retained || is_restored => cursor = start_again(&world, &service),
            Err(Error::BadCursor(_)) if is_restored => cursor = start_again(&world, &service),
            Err(error @ (Error::ChangesGone | Error::BadCursor(_))) => {
                world.chronicle.violate("feed", format_args!("{service} refuses a cursor that it gave: {error}"));
            }
            Err(_) => {}
        }
        sleep(Duration::from_millis(world.dice.roll(|rng| rng.u64(1..150)))).await;
    }
}

fn start_again(world: &World, service: &Name) -> Option<String> {
    world.chronicle.tell(format_args!("the reader of {service} has lost its place, and starts again"));
    let mut ledger = world.ledger.borrow_mut();
    let feed = ledger.feeds.entry(service.clone()).or_default();
    *feed = KnownFeed { has_gap: true, ..KnownFeed::default() };
    None
}

fn see(world: &World, service: &Name, change: Change) {
    let mut ledger = world.ledger.borrow_mut();
    match change {
        Change::Record { collection, key, version } => {
            let number = version.record.version.0;
            world.chronicle.note(&[format!("the feed of {service} has version {number} of {key}").as_bytes()]);
            ledger.see_version(service, &collection, &key, &version.record);
            let may_skip = version.is_jump || ledger.record(&collection, &key).may_be_erased;
            let feed = ledger.feeds.entry(service.clone()).or_default();
            let last = feed.versions.insert((collection, key.clone()), number).unwrap_or(0);
            if (number <= last && !feed.is_astray) || (number > last + 1 && !may_skip && !feed.has_gap) {
                let detail = format_args!("the feed of {service} has version {number} of {key} after version {last}");
                world.chronicle.violate("in-order-once", detail);
            }
        }
        Change::Order(change) => {
            world.chronicle.note(&[format!("the feed of {service} has {} as {}", change.id, change.phase).as_bytes()]);
            ledger.see_phase(&change.id, change.phase);
            ledger.feeds.entry(service.clone()).or_default().phases.insert(change.id, change.phase);
        }
    }
}
