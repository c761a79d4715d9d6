//! What is read from a replica's tables, other than by key in a turn.

use std::collections::BTreeMap;

use inlockstep_protocol::replication::replica::{Letter, Outcome};
use inlockstep_protocol::replication::{Event, Head, Record, Version};
use inlockstep_protocol::{Key, Name, Time};
use itertools::Itertools;

use super::job::Subject;
use super::tables::{CAPTURED_LETTER, DEAD_LETTERS, read_head, read_letter};
use super::versions::{self, Places};
use crate::replication::records::{HistoricRecord, LiveRecord, RecordChange, read_event, read_record};
use crate::store::{CHUNK_ROWS, Connection, PAGE_BYTES, Page, PageRequest, Result, Row, Weigh, params};

const FEW: usize = 128;

/// An event that a replica can never apply, or a captured change that can be no version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetter {
    /// What names it in a retry or a drop.
    pub id: String,
    /// The collection that it was meant for.
    pub collection: Name,
    /// Its key, if one can be read.
    pub key: Option<Key>,
    /// What it is to the replica. None for a captured change.
    pub letter: Option<Letter>,
    /// When it was stored.
    pub at: Time,
    /// Why it cannot be applied.
    pub reason: String,
    /// The event as it came.
    pub payload: Vec<u8>,
    /// The headers that a followed event came with, by their names in lower case.
    pub headers: BTreeMap<String, String>,
}

impl DeadLetter {
    fn read(row: &Row<'_>) -> Result<Self> {
        let Subject { collection, key } = Subject::read(row)?;
        Ok(Self {
            id: row.get("id")?,
            collection,
            key,
            letter: (row.get::<String>("letter")? != CAPTURED_LETTER).then(|| read_letter(row)).transpose()?,
            at: row.get("at")?,
            reason: row.get("reason")?,
            payload: row.get("payload")?,
            headers: row.json("headers")?,
        })
    }
}

impl Weigh for DeadLetter {
    fn weight(&self) -> usize {
        self.reason.len() + self.payload.len()
    }
}

/// The events of a collection that are stored and not applied.
#[derive(Default)]
pub(crate) struct Unapplied {
    pub(crate) parked: u64,
    pub(crate) dead_letters: u64,
}

/// The last version applied to a key, which may be a delete.
pub(crate) fn latest(connection: &mut Connection, collection: &Name, key: &Key) -> Result<Option<Record>> {
    let sql = "SELECT r.version, j.value FROM replicas AS r
               JOIN replica_journal AS j ON j.seq = r.entry
               WHERE r.collection = ?1 AND r.key = ?2";
    connection.one(sql, &params![collection, key], read_record)
}

/// The records that are not deleted, by key.
pub(crate) fn live(
    connection: &mut Connection,
    collection: &Name,
    page: PageRequest<String>,
) -> Result<Page<String, LiveRecord>> {
    // SQLite takes the index of live keys only for a table of which it needs no other column, hence `l` beside `r`.
    // CROSS JOIN keeps it from walking the journal first.
    let sql =
        "SELECT l.key, r.version, j.value FROM replicas AS l CROSS JOIN replicas AS r CROSS JOIN replica_journal AS j
               WHERE l.collection = ?3 AND l.live = 1 AND l.key > ?1 AND r.collection = l.collection AND r.key = l.key
                 AND j.seq = r.entry AND j.value IS NOT NULL
               ORDER BY l.key LIMIT ?2";
    page.read(connection, sql, "key", &params![collection], LiveRecord::read)
}

/// The versions of a key that were applied, oldest first.
pub(crate) fn history(
    connection: &mut Connection,
    collection: &Name,
    key: &Key,
    page: PageRequest<i64>,
) -> Result<Page<i64, HistoricRecord>> {
    let sql = "SELECT version FROM replicas WHERE collection = ?1 AND key = ?2";
    match connection.one(sql, &params![collection, key], |row| row.get("version"))?.flatten() {
        Some(latest) => versions_through(connection, collection, key, latest, page),
        None => Ok(Page { items: Vec::new(), next: None }),
    }
}

/// The journal also has the parked versions, which `through` keeps out.
fn versions_through(
    connection: &mut Connection,
    collection: &Name,
    key: &Key,
    through: Version,
    page: PageRequest<i64>,
) -> Result<Page<i64, HistoricRecord>> {
    let from = Version(page.after.saturating_add(1).max(0).cast_unsigned());
    let Places(mut places) = versions::places(connection, collection, key, from, page.limit + 1)?;
    places.retain(|version, _| *version <= through);
    let (mut items, mut bytes) = (Vec::<HistoricRecord>::new(), 0);
    let is_cut = places.len() > page.limit;
    let places: Vec<_> = places.into_iter().take(page.limit).collect();
    for chunk in places.chunks(CHUNK_ROWS) {
        let mut records = Vec::new();
        versions::each_entry(
            connection,
            chunk.iter().map(|(_, entry)| *entry),
            &["value", "outcome", "erased"],
            |row| HistoricRecord::read(row).map(|record| records.push(record)),
        )?;
        for record in records.into_iter().sorted_by_key(|it| it.record.version) {
            if let Some(last) = items.last().filter(|_| bytes >= PAGE_BYTES) {
                return Ok(Page { next: Some(last.record.version.0.cast_signed()), items });
            }
            bytes += record.weight();
            items.push(record);
        }
    }
    Ok(Page { items, next: places.last().filter(|_| is_cut).map(|(version, _)| version.0.cast_signed()) })
}

/// A turn that applied its event, and after it the parked versions `through` this one.
struct ApplyingTurn {
    event: RecordChange,
    through: Version,
}

impl Weigh for ApplyingTurn {
    fn weight(&self) -> usize {
        self.event.weight()
    }
}

/// The versions of all keys in the order in which they were applied, from after `last_version` of the turn `last_seq`.
/// One turn can apply many parked versions, so a page can end within a turn.
pub(crate) fn changes(
    connection: &mut Connection,
    last_seq: i64,
    last_version: i64,
    limit: usize,
) -> Result<Vec<RecordChange>> {
    // The last turn is read again if some of its versions are left.
    let sql = "SELECT seq, at, collection, key, through, version, value, outcome, erased FROM replica_journal
               WHERE seq > ?1 AND through IS NOT NULL AND (seq > ?3 OR through > ?4) ORDER BY seq LIMIT ?2";
    let page = PageRequest { after: last_seq - 1, limit };
    let turns = page.read(connection, sql, "seq", &params![last_seq, last_version], |row| {
        Ok(ApplyingTurn { event: RecordChange::read(row)?, through: row.get("through")? })
    })?;

    let mut changes = Vec::new();
    let mut bytes = 0;
    for ApplyingTurn { event: RecordChange { seq, at, collection, key, version }, through } in turns.items {
        let (after, mut records) =
            if seq == last_seq { (last_version, Vec::new()) } else { (version.record.version.0 as i64, vec![version]) };
        let mut is_cut = false;
        if after < through.0 as i64 {
            let released = versions_through(connection, &collection, &key, through, PageRequest { after, limit })?;
            records.extend(released.items);
            is_cut = released.next.is_some();
        }
        for version in records {
            bytes += version.weight();
            changes.push(RecordChange { seq, at, collection: collection.clone(), key: key.clone(), version });
        }
        if is_cut || changes.len() >= limit || bytes >= PAGE_BYTES {
            break;
        }
    }
    Ok(changes)
}

/// The keys of up to `limit` turns after `seq` that applied a version.
pub(crate) fn keys_applied_after(connection: &mut Connection, seq: i64, limit: usize) -> Result<Vec<(Name, Key)>> {
    let sql =
        "SELECT collection, key FROM replica_journal WHERE seq > ?1 AND through IS NOT NULL ORDER BY seq LIMIT ?2";
    connection.all(sql, &params![seq, limit], |row| Ok((row.get("collection")?, row.get("key")?)))
}

/// Up to `limit` stored versions of a key, starting at `from`.
pub(super) fn heads_from(
    connection: &mut Connection,
    subject: &Subject,
    recent: &Places,
    from: Version,
    limit: usize,
) -> Result<Vec<Head>> {
    let places = versions::places_beside(connection, &subject.collection, subject.key_text(), recent, from, limit)?;
    let mut heads = Vec::new();
    versions::each_entry(connection, places.0.into_values(), &["fingerprint", "chain", "erased"], |row| {
        read_head(row).map(|head| heads.extend(head))
    })?;
    heads.sort_by_key(|head| head.version);
    Ok(heads)
}

/// The first few parked versions of a collection, each key's in order.
pub(crate) fn parked(connection: &mut Connection, collection: &Name) -> Result<Vec<Event>> {
    let sql = "SELECT key, version FROM replicas WHERE collection || '' = ?1 AND parked > 0 LIMIT ?2";
    let read = |row: &Row<'_>| Ok((row.get::<Key>("key")?, row.get::<Option<Version>>("version")?));
    let (mut entries, mut events) = (Vec::new(), Vec::new());
    for (key, latest) in connection.all(sql, &params![collection, FEW], read)? {
        let (from, limit) = (latest.map_or(Version(0), Version::next), FEW - entries.len());
        entries.extend(versions::places(connection, collection, &key, from, limit)?.0.into_values());
    }
    versions::each_entry(connection, entries, &["value", "chain", "erased"], |row| {
        read_event(row).map(|it| events.push(it))
    })?;
    events.sort_by_key(|event| event.record.version);
    Ok(events)
}

/// The next keys of a collection that have any row.
pub(crate) fn keys_after(connection: &mut Connection, collection: &Name, after: Option<&Key>) -> Result<Vec<Key>> {
    let sql = "SELECT key FROM replicas WHERE collection = ?1 AND key > ?2 ORDER BY key LIMIT ?3";
    connection.all(sql, &params![collection, after.map_or("", Key::as_str), FEW], |row| row.get("key"))
}

/// The version at which a collection's histories start, if any has started other than by a jump.
pub(crate) fn first_applied(connection: &mut Connection, collection: &Name) -> Result<Option<Version>> {
    let mut keys = keys_after(connection, collection, None)?;
    while !keys.is_empty() {
        let mut oldest = BTreeMap::<Key, (Version, bool)>::new();
        versions::each_stored_of_keys(connection, collection, keys.iter(), &["outcome"], |row| {
            let entry = (row.get("version")?, row.get::<String>("outcome")? == Outcome::Applied.name());
            oldest.entry(row.get("key")?).and_modify(|oldest| *oldest = entry.min(*oldest)).or_insert(entry);
            Ok(())
        })?;
        if let Some((version, _)) = oldest.into_values().find(|(_, is_applied)| *is_applied) {
            return Ok(Some(version));
        }
        keys = keys_after(connection, collection, keys.last())?;
    }
    Ok(None)
}

/// A key that has applied nothing, and has parked a version no later than `version`.
pub(super) fn parked_up_to(connection: &mut Connection, collection: &Name, version: Version) -> Result<Option<Key>> {
    let sql = "SELECT key, recent,
                   (SELECT min(version) FROM replica_index AS i WHERE i.collection = r.collection AND i.key = r.key) AS older
               FROM replicas AS r WHERE collection || '' = ?1 AND parked > 0 AND version IS NULL";
    let mut found = None;
    connection.each(sql, &params![collection], |row| {
        let mut stored = row.get::<Places>("recent")?.0.into_keys().chain(row.get::<Option<Version>>("older")?);
        if found.is_none() && stored.any(|parked| parked <= version) {
            found = Some(row.get("key")?);
        }
        Ok(())
    })?;
    Ok(found)
}

/// The name of the next collection that has rows, whether or not it is still in the configuration.
pub(crate) fn collection_after(connection: &mut Connection, after: &str) -> Result<Option<String>> {
    let sql = "SELECT collection FROM replicas WHERE collection > ?1 ORDER BY collection LIMIT 1";
    connection.one(sql, &params![after], |row| row.get("collection"))
}

pub(crate) fn unapplied(connection: &mut Connection, collection: &Name) -> Result<Unapplied> {
    // Without `|| ''`, SQLite walks every key of the collection, and not the index of gaps.
    let sql = "SELECT CAST(coalesce(sum(parked), 0) AS BIGINT) AS parked,
                   (SELECT count(*) FROM dead_letters WHERE collection = ?1) AS dead_letters
               FROM replicas WHERE collection || '' = ?1 AND parked > 0";
    let read = |row: &Row<'_>| Ok(Unapplied { parked: row.get("parked")?, dead_letters: row.get("dead_letters")? });
    Ok(connection.one(sql, &params![collection], read)?.unwrap_or_default())
}

pub(crate) fn dead_letter(connection: &mut Connection, id: &str) -> Result<Option<DeadLetter>> {
    let sql = format!("SELECT {} FROM dead_letters WHERE id = ?1", DEAD_LETTERS.column_list());
    connection.one(&sql, &params![id], DeadLetter::read)
}

pub(crate) fn dead_letters(connection: &mut Connection, page: PageRequest<String>) -> Result<Page<String, DeadLetter>> {
    let sql = format!("SELECT {} FROM dead_letters WHERE id > ?1 ORDER BY id LIMIT ?2", DEAD_LETTERS.column_list());
    page.read(connection, &sql, "id", &[], DeadLetter::read)
}
