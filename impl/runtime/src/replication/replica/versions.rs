//! Where each stored version of a key lies in the journal.
//!
//! An index of the journal by key and version would cost a random write for each event. So a key's own row, which its
//! turn writes anyway, lists its `recent` entries. When there are too many, they move to the [`INDEX`] together, where
//! they are neighbours. Entries only move that way, so the row is always read before the index.

use std::collections::{BTreeMap, HashMap};

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::{Key, Name};
use itertools::Itertools;

use super::tables::{JOURNAL, REPLICAS};
use crate::store::{
    Changes, Connection, FromValue, Result, Row, StoreError, Table, Value, blob, cells, int, params, revision, text,
};

const MOST_RECENT: usize = 16;
/// How many entries one statement reads.
const CHUNK: usize = 1000;

pub(crate) static INDEX: Table = Table {
    name: "replica_index",
    columns: &[text("collection").key(), text("key").key(), int("version").key(), int("entry")],
};

/// The same tables again, by other keys or with fewer columns.
static KEY_INDEX: Table =
    Table { name: INDEX.name, columns: &[text("collection").key(), text("key").key(), int("version"), int("entry")] };
static RECENT: Table =
    Table { name: REPLICAS.name, columns: &[text("collection").key(), text("key").key(), revision(), blob("recent")] };
static ENTRIES: Table = Table {
    name: JOURNAL.name,
    columns: &[
        int("seq").key(),
        text("collection"),
        text("key"),
        int("version"),
        int("fingerprint"),
        text("value"),
        text("outcome"),
        int("through"),
        int("chain"),
        int("erased"),
    ],
};

/// The number of each version's entry.
#[derive(Clone, Default)]
pub(crate) struct Places(pub(crate) BTreeMap<Version, i64>);

impl Places {
    /// The column `recent` of a key's row. What is too much for that goes to the index.
    pub(super) fn store<'a>(&self, collection: &'a Name, key: &'a str, changes: &mut Changes<'a>) -> Value<'static> {
        if self.0.len() > MOST_RECENT {
            file(collection, key, self, changes);
        }
        if self.0.is_empty() || self.0.len() > MOST_RECENT {
            return Value::Null;
        }
        let pairs: Vec<_> = self.0.iter().map(|(version, entry)| (version.0, entry.cast_unsigned())).collect();
        Value::Blob(postcard::to_allocvec(&pairs).expect("numbers can be encoded").into())
    }
}

impl FromValue for Places {
    fn from_value(value: Value<'_>) -> Result<Self> {
        let pairs: Vec<(u64, u64)> = match value {
            Value::Null => Vec::new(),
            Value::Blob(bytes) => postcard::from_bytes(&bytes).map_err(|it| StoreError::Corrupt(it.to_string()))?,
            other => return Err(StoreError::Corrupt(format!("{other:?} is no list of entries"))),
        };
        Ok(Self(pairs.into_iter().map(|(version, entry)| (Version(version), entry.cast_signed())).collect()))
    }
}

/// The recent places of these keys.
pub(super) fn recent<'a>(
    connection: &mut Connection,
    collection: &Name,
    keys: impl IntoIterator<Item = &'a Key>,
) -> Result<HashMap<Key, Places>> {
    let mut found = HashMap::new();
    connection.select(&RECENT, keys.into_iter().map(|key| params![collection, key]), |row| {
        found.insert(row.get("key")?, row.get("recent")?);
        Ok(())
    })?;
    Ok(found)
}

/// The places of up to `limit` versions of a key, starting at `from`.
pub(crate) fn places(
    connection: &mut Connection,
    collection: &Name,
    key: &Key,
    from: Version,
    limit: usize,
) -> Result<Places> {
    let recent = recent(connection, collection, [key])?.remove(key).unwrap_or_default();
    places_beside(connection, collection, key.as_str(), &recent, from, limit)
}

/// The same, for a key whose row has been read.
pub(super) fn places_beside(
    connection: &mut Connection,
    collection: &Name,
    key: &str,
    recent: &Places,
    from: Version,
    limit: usize,
) -> Result<Places> {
    let sql = "SELECT version, entry FROM replica_index
               WHERE collection = ?1 AND key = ?2 AND version >= ?3 ORDER BY version LIMIT ?4";
    let older = connection.all(sql, &params![collection, key, from, limit], read_place)?;
    let recent = recent.0.range(from..).map(|(version, entry)| (*version, *entry));
    Ok(Places(older.into_iter().merge(recent).dedup().take(limit).collect()))
}

/// The places of all versions of these keys.
pub(super) fn all_places<'a>(
    connection: &mut Connection,
    collection: &Name,
    keys: impl Iterator<Item = &'a Key> + Clone,
) -> Result<HashMap<Key, Places>> {
    let mut places = recent(connection, collection, keys.clone())?;
    connection.select(&KEY_INDEX, keys.map(|key| params![collection, key]), |row| {
        places.entry(row.get("key")?).or_default().0.extend([read_place(row)?]);
        Ok(())
    })?;
    Ok(places)
}

pub(super) fn read_place(row: &Row<'_>) -> Result<(Version, i64)> {
    Ok((row.get("version")?, row.get("entry")?))
}

/// Visits these entries in any order, with their collection, key, version and these `columns`.
pub(super) fn each_entry(
    connection: &mut Connection,
    entries: impl IntoIterator<Item = i64>,
    columns: &[&str],
    mut visit: impl FnMut(&Row<'_>) -> Result<()>,
) -> Result<()> {
    let columns = [columns, &["collection", "key", "version"]].concat();
    let chunks = entries.into_iter().chunks(CHUNK);
    chunks
        .into_iter()
        .try_for_each(|chunk| connection.select_columns(&ENTRIES, &columns, chunk.map(|seq| params![seq]), &mut visit))
}

/// The same for the versions that are `wanted`, each with its entry if that is a recent one.
pub(super) fn each_version<'a>(
    connection: &mut Connection,
    wanted: impl IntoIterator<Item = (&'a Name, &'a str, Version, Option<i64>)>,
    columns: &[&str],
    visit: impl FnMut(&Row<'_>) -> Result<()>,
) -> Result<()> {
    let (mut entries, mut older) = (Vec::new(), Vec::new());
    for (collection, key, version, recent) in wanted {
        match recent {
            Some(entry) => entries.push(entry),
            None => older.push(params![collection, key, version]),
        }
    }
    connection.select(&INDEX, older, |row| row.get("entry").map(|entry| entries.push(entry)))?;
    each_entry(connection, entries, columns, visit)
}

/// The same for some versions of a collection.
pub(crate) fn each_stored_version(
    connection: &mut Connection,
    collection: &Name,
    wanted: &[(&Key, Version)],
    columns: &[&str],
    visit: impl FnMut(&Row<'_>) -> Result<()>,
) -> Result<()> {
    connection.together(|connection| {
        let recent = recent(connection, collection, wanted.iter().map(|(key, _)| *key).unique())?;
        let entry = |key, version| recent.get(key)?.0.get(&version).copied();
        let wanted = wanted.iter().map(|&(key, version)| (collection, key.as_str(), version, entry(key, version)));
        each_version(connection, wanted, columns, visit)
    })
}

/// The same for all versions of these keys.
pub(crate) fn each_stored_of_keys<'a>(
    connection: &mut Connection,
    collection: &Name,
    keys: impl Iterator<Item = &'a Key> + Clone,
    columns: &[&str],
    visit: impl FnMut(&Row<'_>) -> Result<()>,
) -> Result<()> {
    connection.together(|connection| {
        let places = all_places(connection, collection, keys)?;
        each_entry(connection, places.into_values().flat_map(|places| places.0.into_values()).sorted(), columns, visit)
    })
}

/// Adds these places to the index.
pub(super) fn file<'a>(collection: &'a Name, key: &'a str, places: &Places, changes: &mut Changes<'a>) {
    for (version, entry) in &places.0 {
        changes.insert(&INDEX, cells! { collection, key, version: *version, entry: *entry });
    }
}

/// Deletes these entries, and their places in the index.
pub(super) fn delete<'a>(collection: &'a Name, key: &'a str, places: &Places, changes: &mut Changes<'a>) {
    for (version, entry) in &places.0 {
        changes.delete(&ENTRIES, cells! { seq: *entry });
        changes.delete(&INDEX, cells! { collection, key, version: *version });
    }
}

/// The same between the journal's commits, where the keys' rows must follow.
pub(crate) fn remove(connection: &mut Connection, collection: &Name, gone: &HashMap<Key, Places>) -> Result<()> {
    let mut changes = Changes::new(&JOURNAL);
    let mut rows = Vec::new();
    connection.select(&RECENT, gone.keys().map(|key| params![collection, key]), |row| {
        rows.push((row.get::<Key>("key")?, row.get("revision")?, row.get::<Places>("recent")?));
        Ok(())
    })?;
    for (key, revision, recent) in &mut rows {
        let (key, places) = gone.get_key_value(key).expect("only these keys were read");
        delete(collection, key.as_str(), places, &mut changes);
        recent.0.retain(|version, _| !places.0.contains_key(version));
        let recent = recent.store(collection, key.as_str(), &mut changes);
        changes.save(&RECENT, *revision, cells! { collection, key, recent });
    }
    connection.write(&changes)
}
