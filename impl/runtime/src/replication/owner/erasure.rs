//! Sees an owner's erasures through: out of its files and its stream, and to a receipt from every replica.

use std::time::Duration;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::erasure::{Receipt, awaited};
use inlockstep_protocol::replication::repair::{self, Answer, Size};
use inlockstep_protocol::{DatabaseId, Key, Name};
use itertools::Itertools;

use super::replicas;
use super::scrubbing::Scrubber;
use super::tables::{JOURNAL, OUTBOX, SIDE};
use crate::clock;
use crate::context::Context;
use crate::failure_log::FailureLog;
use crate::replication::erasures::{self, Erasure};
use crate::replication::records::read_event;
use crate::store::{Connection, Result, Storage, Store, params};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How many erasures share one reading of the stream.
const AT_ONCE: usize = 2000;
const MOST_OWED: usize = 100;
const OVERDUE_AFTER: Duration = Duration::from_secs(60);

pub(crate) async fn run(context: Context, collection: Name, mut failures: FailureLog) {
    let mut scrubber = Scrubber::new(&context.bus, &context.store, &collection);
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        // Its rest may end in the midst of this, and an erasure that has waited for that goes first.
        let had_rested = scrubber.has_rested();
        let mut result = advance(&context, &collection, &mut scrubber).await;
        if result.is_ok() && had_rested && scrubber.has_rested() {
            result = scrubber.scrub_new().await;
        }
        failures.note("complete an erasure", result);
    }
}

/// Erasures that come before the `scrubber` has rested wait, and share the next scrubbing.
async fn advance(
    Context { config, store, health, .. }: &Context,
    collection: &Name,
    scrubber: &mut Scrubber,
) -> Result<(), async_nats::Error> {
    let own = collection.clone();
    let (open, unsent) = store.read(move |connection| read_open(connection, &own)).await?;
    // The relay goes in order, so whatever it had of a key is in the stream once the erasure's own event is.
    let is_due = |it: &&Erasure| !it.is_scrubbed && !unsent.contains(&it.key) && scrubber.has_rested();
    let due: Vec<_> = open.iter().filter(is_due).cloned().collect();
    if !due.is_empty() {
        store.wipe().await?;
        scrubber.scrub_all().await?;
    }
    let replicas = config.replicas_of(collection);
    let has_receipts = |erasure: &Erasure| awaited(&replicas, &erasure.receipts).next().is_none();
    let overdue = open.iter().filter(|erasure| clock::age(erasure.at) > OVERDUE_AFTER);
    let silent = overdue.flat_map(|erasure| awaited(&replicas, &erasure.receipts)).unique().join(", ");
    if !silent.is_empty() {
        health.warn(format!("an erasure in {collection} waits for {silent}, which may be down"));
    }
    let scrubbed = open.iter().filter(|erasure| erasure.is_scrubbed).chain(&due);
    let complete: Vec<_> = scrubbed.filter(|erasure| has_receipts(erasure)).cloned().collect();
    if due.is_empty() && complete.is_empty() {
        return Ok(());
    }
    let write = move |connection: &mut Connection| {
        due.iter().try_for_each(|erasure| erasure.mark_scrubbed(connection, SIDE))?;
        complete.iter().try_for_each(|erasure| erasure.mark_complete(connection, SIDE))
    };
    Ok(store.blocking(|store| store.between_commits(&JOURNAL, write)).await?)
}

/// The incomplete erasures, and the keys of those whose own events are still in the outbox.
fn read_open(connection: &mut Connection, collection: &Name) -> Result<(Vec<Erasure>, Vec<Key>)> {
    let (open, mut unsent) = (erasures::incomplete(connection, SIDE, collection, AT_ONCE)?, Vec::new());
    let own_events = open.iter().filter(|it| !it.is_scrubbed).map(|it| params![collection, &it.key, it.version]);
    connection.select(&OUTBOX, own_events, |row| row.get("key").map(|key| unsent.push(key)))?;
    Ok((open, unsent))
}

/// Stores the receipt of a replica's database, and says what it still owes. This blocks.
pub(crate) fn take_receipt(
    store: &Store,
    collection: &Name,
    (Receipt { service, marks }, database): (&Receipt, &DatabaseId),
    size: Size,
) -> Result<Answer> {
    if !marks.is_empty() {
        store.between_commits(&JOURNAL, |connection| {
            if !replicas::hear_within(connection, service, database)?.can_give_receipts() {
                return Ok(());
            }
            let named = erasures::of(connection, SIDE, marks.iter().map(|(key, _)| (collection, key)))?;
            let mut done = named.into_iter().filter(|it| marks.contains(&(it.key.clone(), it.version)));
            done.try_for_each(|erasure| erasure.add_receipt(connection, SIDE, service))
        })?;
    }
    store.load(|connection| {
        // It would give the same receipts again without end.
        if !replicas::read(connection, service)?.can_give_receipts() {
            return Ok(Answer::default());
        }
        let sql = "SELECT key, version, value, chain, erased FROM owner_journal
                   WHERE collection = ?1 AND key = ?2 ORDER BY version LIMIT 1";
        let owed = erasures::owed_by(connection, SIDE, collection, service, MOST_OWED)?;
        let oldest = owed.iter().map(|erasure| connection.one(sql, &params![collection, &erasure.key], read_event));
        repair::owed(oldest.filter_map(Result::transpose), size)
    })
}

/// A relay that was held up may have `published` a version after its erasure was scrubbed. This blocks.
pub(super) fn note_published(store: &Store, published: &[(Name, Key, Version)]) -> Result<()> {
    let keys = published.iter().map(|(collection, key, _)| (collection, key)).unique();
    let mut overtaken = store.load(|connection| erasures::of(connection, SIDE, keys))?;
    overtaken.retain(|it| {
        published
            .iter()
            .any(|(collection, key, version)| (collection, key) == (&it.collection, &it.key) && *version < it.version)
    });
    if overtaken.is_empty() {
        return Ok(());
    }
    store.between_commits(&JOURNAL, |connection| overtaken.iter().try_for_each(|it| it.scrub_again(connection, SIDE)))
}
