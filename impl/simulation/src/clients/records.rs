//! Writes, reads and erasures.

use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::owner::{Condition, Outcome};
use inlockstep_protocol::replication::{Content, Record};
use inlockstep_protocol::{Key, Name};
use inlockstep_runtime::{ErasureProgress, Error, Written};

use super::{WAIT, narrate};
use crate::judge::erasure;
use crate::ledger::words;
use crate::plan::RecordAction;
use crate::world::World;

pub(super) async fn perform(world: &World, collection: Name, key: Key, action: RecordAction) {
    let latest = world.ledger.borrow_mut().record(&collection, &key).latest();
    match action {
        RecordAction::Write(value) => write(world, collection, key, Content::Value(value), Condition::Any).await,
        RecordAction::Replace(value) => {
            let condition = latest.map_or(Condition::Absent, |latest| Condition::At(vec![latest]));
            write(world, collection, key, Content::Value(value), condition).await;
        }
        RecordAction::Delete => write(world, collection, key, Content::Deleted, Condition::Any).await,
        RecordAction::Erase(keep) => erase(world, collection, key, keep).await,
        RecordAction::Read => read(world, &owner(world, &collection), collection, key).await,
        RecordAction::ReadReplica(service) => read(world, &service, collection, key).await,
    }
}

fn owner(world: &World, collection: &Name) -> Name {
    world.config.owner_of(collection).expect("only owned collections are written").clone()
}

fn describe(record: Option<&Record>) -> String {
    record.map_or("there is none".to_owned(), |record| {
        format!("version {} is {}", record.version, words(&record.content))
    })
}

async fn write(world: &World, collection: Name, key: Key, content: Content, condition: Condition) {
    let owner = owner(world, &collection);
    let (before, is_new) = {
        let mut ledger = world.ledger.borrow_mut();
        let known = ledger.record(&collection, &key);
        (known.shown.get(&owner).copied(), content.value().is_some_and(|value| known.offered.insert(value.clone())))
    };
    let what = match &condition {
        Condition::At(versions) => format!("writes {key} as {} if it is at version {}", words(&content), versions[0]),
        Condition::Absent => format!("writes {key} as {} if it does not exist", words(&content)),
        Condition::Any | Condition::Present => format!("writes {key} as {}", words(&content)),
    };
    let sent = (collection.clone(), key.clone(), content.clone(), condition.clone());
    let request = world.call(&owner, async move |node| node.write(&sent.0, &sent.1, sent.2, sent.3).await);
    let answer = narrate(world, &what, request, |written| describe(Some(&written.record))).await;
    let mut ledger = world.ledger.borrow_mut();
    match answer {
        Ok(Written { outcome, record }) => {
            let before = before.map(|version| if outcome == Outcome::Unchanged { version } else { version.next() });
            ledger.see_latest(&owner, (&collection, &key), Some(&record), before);
            let is_misplaced = matches!(&condition, Condition::At(versions) if versions[0].next() != record.version);
            if record.content != content || is_misplaced {
                world.chronicle.violate("faithful", format_args!("a client {what}, and {}", describe(Some(&record))));
            }
        }
        Err(Error::Unavailable(_)) => {}
        // Only secrets are never sent twice.
        Err(_) => {
            let refused = content.value().filter(|value| is_new && value.as_str().contains('~'));
            ledger.record(&collection, &key).offered.retain(|value| Some(value) != refused);
        }
    }
}

async fn read(world: &World, service: &Name, collection: Name, key: Key) {
    let (before, latest) = {
        let mut ledger = world.ledger.borrow_mut();
        let known = ledger.record(&collection, &key);
        (known.shown.get(service).copied(), known.latest())
    };
    let is_owner = world.config.owner_of(&collection) == Some(service);
    let asked = (service.clone(), collection.clone(), key.clone());
    let request = world.call(service, async move |node| match is_owner {
        true => node.record(&asked.1, &asked.2).await,
        false => node.replica(&asked.0, &asked.1, &asked.2, latest, WAIT / 4).await,
    });
    let what = format!("reads {key} of {collection} at {service}");
    if let Ok(record) = narrate(world, what, request, |record| describe(record.as_ref())).await {
        world.ledger.borrow_mut().see_latest(service, (&collection, &key), record.as_ref(), before);
    }
}

async fn erase(world: &World, collection: Name, key: Key, keep: Keep) {
    let (owner, asked) = (owner(world, &collection), (collection.clone(), key.clone()));
    world.ledger.borrow_mut().record(&collection, &key).may_be_erased = true;
    let request = world.call(&owner, async move |node| {
        let progress = node.erase_record(&asked.0, &asked.1, keep, 2 * WAIT).await?;
        Ok((progress, node.record_history(&asked.0, &asked.1, None, 1000).await?.items))
    });
    let what = if keep == Keep::Current { format!("erases the past of {key}") } else { format!("erases {key}") };
    let words = |(progress, _): &(ErasureProgress, _)| {
        let state = if progress.is_complete() { "complete" } else { "under way" };
        format!("the erasure up to version {} is {state}", progress.version)
    };
    let Ok((progress, history)) = narrate(world, what, request, words).await else { return };
    history.iter().for_each(|it| world.ledger.borrow_mut().see_version(&owner, &collection, &key, &it.record));
    if progress.is_complete() {
        world.ledger.borrow_mut().see_erasure(&collection, &key, progress.version);
        erasure::check_at_completion(world, &collection);
    }
}

pub(super) async fn drop_letters(world: &World, service: Name) {
    let own = service.clone();
    let request = world.call(&service, async move |node| {
        let letters = node.dead_letters(&own, None, 100).await?.items;
        for letter in &letters {
            node.drop_dead_letter(&own, &letter.id).await?;
        }
        Ok(letters.len())
    });
    narrate(world, format!("drops the dead letters of {service}"), request, |count| format!("{count} are gone"))
        .await
        .ok();
}
