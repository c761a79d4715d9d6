//! Reads the capture queue.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::capture::Queued;
use inlockstep_protocol::replication::capture::nesting::Versions;

use super::change::{Change, PAGE, Subject, bytes};
use super::functions::{MISSED, PUT, REMOVE};
use super::selection::Selection;
use crate::store::{Connection, PageRequest, Result, Row, Stored, Weigh, params};

/// A row of the queue.
struct Entry {
    seq: i64,
    /// The function that has put it there.
    source: String,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    has_inputs: bool,
    /// Its transaction, and the versions of the row that it has removed and added.
    versions: Option<(i64, Option<String>, Option<String>)>,
}

impl Weigh for Entry {
    fn weight(&self) -> usize {
        self.key.iter().chain(&self.value).map(Vec::len).sum()
    }
}

impl Entry {
    fn read(row: &Row<'_>) -> Result<Self> {
        let (writer, removed, added): (Option<i64>, _, _) =
            (row.get("writer")?, row.get("removed")?, row.get("added")?);
        Ok(Self {
            seq: row.get("seq")?,
            source: row.get("source")?,
            key: row.get("key")?,
            value: row.get("value")?,
            has_inputs: row.get("has_inputs")?,
            versions: writer.map(|writer| (writer, removed, added)),
        })
    }
}

/// The first rows of one collection's queue.
pub(super) struct Head {
    entries: Vec<Entry>,
    is_all: bool,
}

/// What the owner knows of the collection whose changes it takes.
pub(super) struct Reader<'a> {
    pub(super) is_captured: bool,
    pub(super) selection: Option<&'a Selection>,
    /// As [`Progress`](super::tables::Progress) has it.
    pub(super) shape: &'a str,
}

impl Head {
    pub(super) fn read(connection: &mut Connection, collection: &Name, floor: i64) -> Result<Self> {
        let sql = format!(
            "SELECT seq, source, {} AS key, {} AS value, (inputs IS NOT NULL)::int::bigint AS has_inputs, writer, removed, added
             FROM capture_queue WHERE collection = ?3 AND seq > ?1 ORDER BY seq LIMIT ?2",
            bytes("key"),
            bytes("value")
        );
        let request = PageRequest { after: floor, limit: PAGE };
        let page = request.read(connection, &sql, "seq", &params![collection], Entry::read)?;
        let (mut entries, is_all) = (page.items, page.next.is_none());
        // The last key's changes may be out of order with those that follow, so they are left to the next turn.
        let last_other = entries.iter().rposition(|entry| entries.last().is_some_and(|last| last.key != entry.key));
        entries.truncate(last_other.filter(|_| !is_all).map_or(PAGE, |place| place + 1));
        Ok(Self { entries, is_all })
    }

    pub(super) fn numbers(&self) -> Vec<i64> {
        self.entries.iter().map(|entry| entry.seq).collect()
    }

    /// The code of the error for which a trigger has missed a change, if one has.
    pub(super) fn miss(&self) -> Option<String> {
        let mut misses = self.entries.iter().filter(|entry| entry.source == MISSED);
        misses.find_map(|entry| Some(String::from_utf8_lossy(entry.value.as_ref()?).into_owned()))
    }

    pub(super) fn changes(&self, connection: &mut Connection, reader: &Reader<'_>) -> Result<Queued<Change>> {
        let filter = reader.selection.filter(|selection| selection.has_condition());
        let definition = filter.map(Selection::definition);
        let judged = self.entries.iter().filter(|entry| entry.has_inputs && Some(&entry.source) == definition.as_ref());
        let judged: Vec<_> = judged.map(|entry| entry.seq).collect();
        let mut verdicts = HashMap::new();
        if let Some(selection) = filter.filter(|_| !judged.is_empty()) {
            connection.script(&selection.settings())?;
            judge(connection, selection, &judged, &mut verdicts)?;
        }

        let mut queued = Queued { changes: Vec::new(), is_all: self.is_all, asks_for_sweep: false };
        let mut rows = HashMap::<_, Versions<&String, &Entry>>::new();
        for entry @ Entry { source, key, .. } in &self.entries {
            if [PUT, REMOVE].contains(&source.as_str()) {
                queued.changes.push(call(entry, reader.is_captured));
                continue;
            }
            // A transaction may have run an earlier definition of the trigger, which had another `where` or none.
            let needs_verdict = entry.value.is_some() && (entry.has_inputs || filter.is_some());
            let is_usable = source != MISSED && (!needs_verdict || verdicts.contains_key(&entry.seq));
            queued.asks_for_sweep |= !is_usable || !reader.shape.starts_with(source);
            if !is_usable {
                // After a truncate, new rows take the places of old ones.
                rows.clear();
                continue;
            }
            let current = match &entry.versions {
                Some((writer, removed, added)) if key.is_some() => {
                    let versions = rows.entry((writer, key)).or_default();
                    versions.take(removed.as_ref(), added.as_ref().map(|added| (added, entry))).copied()
                }
                Some(_) | None => Some(entry),
            };
            let value = current.and_then(|current| current.value.clone());
            queued.changes.push(match current.and_then(|current| verdicts.get(&current.seq)) {
                None | Some(Ok(true)) => Change::of_row(key.clone(), value),
                Some(Ok(false)) => Change::of_row(key.clone(), None),
                Some(Err(cause)) => Change::of_row(key.clone(), value).refuse(format!("`where` fails: {cause}")),
            });
        }
        Ok(queued)
    }
}

fn call(Entry { source, key, value, .. }: &Entry, is_captured: bool) -> Change {
    let change = Change::new(Subject { key: key.clone(), is_call: true }, value.clone());
    if is_captured {
        change.refuse("the collection is captured from a table; change the row there")
    } else if source == PUT && value.is_none() && change.key.is_some() {
        change.refuse("the value is NULL; `remove` deletes a record")
    } else {
        change
    }
}

/// Finds whether the row of each of these entries matches `where`, or why its values let nobody say.
fn judge(
    connection: &mut Connection,
    selection: &Selection,
    entries: &[i64],
    verdicts: &mut HashMap<i64, Result<bool, String>>,
) -> Result<()> {
    let sql = format!(
        "SELECT q.seq, ({}) AS matches FROM capture_queue AS q
         WHERE q.collection = ?1 AND q.seq = ANY (ARRAY(SELECT json_array_elements_text(?2::text::json)::bigint))",
        selection.select_match("q.inputs")
    );
    let parameters = params![&selection.capture.collection, Stored(entries)];
    let read = |row: &Row<'_>| Ok((row.get("seq")?, Ok(row.get("matches")?)));
    match (connection.unless_bad_data(|connection| connection.all(&sql, &parameters, read))?, entries) {
        (Ok(found), _) => verdicts.extend(found),
        (Err(cause), [only]) => drop(verdicts.insert(*only, Err(cause))),
        (Err(_), _) => {
            for half in entries.chunks(entries.len().div_ceil(2)) {
                judge(connection, selection, half, verdicts)?;
            }
        }
    }
    Ok(())
}

/// For each collection, a number up to which its queue is empty and will stay so.
///
/// An old snapshot, such as a backup's, keeps the rows that were taken, and a read from the start would walk them all.
/// This is no cursor: it passes a number only once every transaction that could have drawn it has ended.
#[derive(Clone)]
pub(crate) struct Floors {
    floors: BTreeMap<Name, i64>,
    settled: i64,
    /// A number that has been drawn, and the transactions that were writing the queue just after that.
    awaited: Option<(i64, BTreeSet<String>)>,
}

const DRAWN: &str =
    "SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence('capture_queue', 'seq')::regclass), 0) AS seq";

/// A writer has this lock from before it draws a number until its commit is visible. A prepared one has no process.
const WRITERS: &str = "
    SELECT CASE WHEN pid IS NOT NULL THEN virtualtransaction END AS writer FROM pg_locks
    WHERE relation = 'capture_queue'::regclass AND mode = 'RowExclusiveLock'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

const FIRST_CHANGES: &str = "
    SELECT f.key AS collection,
        (SELECT seq FROM capture_queue WHERE collection = f.key AND seq > f.value::bigint ORDER BY seq LIMIT 1) AS seq
    FROM json_each_text(?1::text::json) AS f";

impl Floors {
    pub(crate) fn new(collections: &[Name]) -> Self {
        Self { floors: collections.iter().map(|name| (name.clone(), 0)).collect(), settled: 0, awaited: None }
    }

    pub(crate) fn of(&self, collection: &Name) -> i64 {
        self.floors[collection]
    }

    /// The collections that have a change in the queue, with the number of the first.
    pub(super) fn first_changes(&self, connection: &mut Connection) -> Result<BTreeMap<Name, i64>> {
        let read = |row: &Row<'_>| Ok(Some(row.get("collection")?).zip(row.get("seq")?));
        Ok(connection.all(FIRST_CHANGES, &params![Stored(&self.floors)], read)?.into_iter().flatten().collect())
    }

    /// It reads each queue from its start, so a floor also comes down if the database has gone back.
    pub(crate) fn renewed(mut self, connection: &mut Connection) -> Result<Self> {
        let drawn: i64 = connection.one(DRAWN, &[], |row| row.get("seq"))?.unwrap_or(0);
        let writers: Vec<Option<String>> = connection.all(WRITERS, &[], |row| row.get("writer"))?;
        if let Some(writers) = writers.into_iter().collect::<Option<BTreeSet<_>>>() {
            if let Some((number, _)) = self.awaited.take_if(|(_, earlier)| earlier.is_disjoint(&writers)) {
                self.settled = number;
            }
            self.awaited.get_or_insert((drawn, writers));
        }
        self.floors.values_mut().for_each(|floor| *floor = 0);
        let (firsts, highest) = (self.first_changes(connection)?, self.settled.min(drawn));
        for (collection, floor) in &mut self.floors {
            *floor = firsts.get(collection).map_or(highest, |first| highest.min(first - 1));
        }
        Ok(self)
    }
}

/// The first name in the queue that is none of these. A caller of `put` can give any text.
pub(super) fn other_collection(connection: &mut Connection, known: &[Name]) -> Result<Option<String>> {
    let sql = "SELECT collection FROM capture_queue WHERE collection >= ?1 ORDER BY collection LIMIT 1";
    let mut from = String::new();
    loop {
        match connection.one(sql, &params![from], |row| row.get::<String>("collection"))? {
            Some(name) if known.iter().any(|known| known.as_str() == name) => from = name + "\u{1}",
            other => return Ok(other),
        }
    }
}
