//! How far a store has come in each stream that it follows, by which a [loss](super::loss) is noticed.

use std::collections::HashMap;
use std::sync::Arc;

use crate::store::{Changes, Result, Row, Storage, Store, Table, cells, int, params, text};
use crate::transport::nats::Place;

/// The newest entry that each consumer has brought.
pub(crate) static TAILS: Table =
    Table { name: "stream_tails", columns: &[text("consumer").key(), int("entry"), int("published")] };

/// Reads the columns `entry` and `published`.
pub(super) fn read_place(row: &Row<'_>) -> Result<Place> {
    Ok(Place { sequence: row.get("entry")?, published: row.get("published")? })
}

/// Stores the newest of these entries with their turns, so that none is acknowledged and not noted.
pub(super) fn note<'a>(entries: impl Iterator<Item = &'a (Arc<str>, Place)>, changes: &mut Changes<'a>) {
    let mut newest = HashMap::<&str, Place>::new();
    for (consumer, place) in entries {
        let newest = newest.entry(consumer).or_default();
        *newest = std::cmp::max_by_key(*newest, *place, |place| place.sequence);
    }
    for (consumer, Place { sequence, published }) in newest {
        let sql = "INSERT INTO stream_tails AS t (consumer, entry, published) VALUES (?1, ?2, ?3)
                   ON CONFLICT (consumer) DO UPDATE SET entry = ?2, published = ?3 WHERE t.entry < ?2";
        changes.then(move |connection| connection.execute(sql, &params![consumer, sequence, published]));
    }
}

pub(super) async fn newest(store: &Store, consumer: String) -> Result<Place> {
    let sql = "SELECT entry, published FROM stream_tails WHERE consumer = ?1";
    Ok(store
        .read(move |connection| connection.one(sql, &params![consumer.as_str()], read_place))
        .await?
        .unwrap_or_default())
}

/// For a consumer that starts again.
pub(super) async fn forget(store: &Store, consumer: String) -> Result<()> {
    let forget = move |store: &Store| {
        let mut changes = Changes::new(&super::tables::JOURNAL);
        changes.delete(&TAILS, cells! { consumer });
        store.commit(&changes)
    };
    store.blocking(forget).await
}
