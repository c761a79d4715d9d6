//! Compares a table with its records, a page at a time, for the sweep and for the audit.

use std::collections::{HashMap, HashSet};

use inlockstep_protocol::replication::capture::Page;
use inlockstep_protocol::{Json, Key};
use itertools::Itertools;
use serde_json::value::RawValue;

use super::catalog::Column;
use super::change::{Change, PAGE, bytes};
use super::functions::MISSED;
use super::selection::{Selection, texts};
use super::tables::Progress;
use crate::replication::owner::tables::RECORDS;
use crate::replication::replica::tables::DEAD_LETTERS;
use crate::store::{CHUNK_ROWS, Connection, Isolation, PAGE_BYTES, Result, Row, Stored, params};

/// How many rows without a key a sweep looks at.
const KEYLESS: usize = 100;

/// A row's key, and its value if it matches `where`.
type TableRow = (Option<Vec<u8>>, Option<Vec<u8>>);

impl Selection {
    /// Runs `work` on one state of the database. A table that is truncated or rewritten after that state looks empty
    /// in it, so the table is locked first.
    pub(super) fn with_table<T>(
        &self,
        connection: &mut Connection,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        connection.transaction(Isolation::LaterSnapshot, |connection| {
            connection.script(&format!(
                "{} LOCK {} IN ACCESS SHARE MODE",
                self.settings(),
                self.relation.qualified()
            ))?;
            work(connection)
        })
    }

    /// The deletion of each record that has no row, among some records past this key.
    pub(super) fn orphans(&self, connection: &mut Connection, after: Option<&str>) -> Result<Page<Change>> {
        let sql = "SELECT key FROM records WHERE collection = ?1 AND live = 1 AND key > ?2 ORDER BY key LIMIT ?3";
        let parameters = params![&self.capture.collection, after.unwrap_or_default(), PAGE];
        let keys: Vec<String> = connection.all(sql, &parameters, |row| row.get("key"))?;
        let (present, next) = (self.present(connection, &keys)?, keys.get(PAGE - 1).cloned());
        let gone = keys.into_iter().map(String::into_bytes).filter(|key| !present.contains(key));
        Ok(Page { differences: gone.map(|key| Change::of_row(Some(key), None)).collect(), next })
    }

    /// The keys of the rows that these keys lead to. Equal values, such as 1.0 and 1.00, can be different keys.
    pub(super) fn present(&self, connection: &mut Connection, keys: &[String]) -> Result<HashSet<Vec<u8>>> {
        Ok(self.look_up(connection, keys, &self.key_text())?.into_iter().collect())
    }

    /// The `text` of each row that one of these keys leads to.
    pub(super) fn look_up(&self, connection: &mut Connection, keys: &[String], text: &str) -> Result<Vec<Vec<u8>>> {
        let keys: Vec<_> = keys.iter().filter_map(|key| self.parts(key)).collect();
        let part = |(number, column): (usize, &Column)| column.cast(&format!("wanted.parts ->> {number}"));
        let wanted = "json_array_elements(?1::text::json) AS wanted (parts)";
        let casts = format!("SELECT count(ROW({})) FROM {wanted}", self.key.iter().enumerate().map(part).join(", "));
        let equal = self.key.iter().enumerate().map(|each| format!("{} = {}", each.1.own_value(), part(each)));
        let sql = format!(
            "SELECT (SELECT {} FROM {} AS t WHERE {} AND {} LIMIT 1) AS text FROM {wanted}",
            bytes(text),
            self.relation.qualified(),
            equal.format(" AND "),
            self.condition(),
        );
        let possible = castable(connection, &casts, &keys)?;
        let found = connection.all(&sql, &params![Stored(possible)], |row| row.get::<Option<Vec<u8>>>("text"))?;
        Ok(found.into_iter().flatten().collect())
    }

    /// The text of each column, unless no row can have this key.
    fn parts(&self, key: &str) -> Option<Vec<String>> {
        if self.key.len() == 1 {
            return Some(vec![key.to_owned()]);
        }
        let parts = serde_json::from_str::<Vec<&RawValue>>(key).ok().filter(|parts| parts.len() == self.key.len())?;
        Some(parts.iter().map(|part| serde_json::from_str(part.get()).unwrap_or_else(|_| part.to_string())).collect())
    }

    /// Each row that differs from its record or its dead letter, among some rows past this place. The ids of the
    /// letters that are right go to `standing`.
    pub(super) fn changed_rows(
        &self,
        connection: &mut Connection,
        after: Option<&str>,
        max_payload: usize,
        standing: &mut Vec<String>,
    ) -> Result<Page<Change>> {
        let (collection, (rows, next)) = (&self.capture.collection, self.rows(connection, after)?);
        let rows = rows.into_iter().filter(|(_, value)| value.is_some());
        let mut changes: Vec<_> = rows.map(|(key, value)| Change::of_row(key, value)).collect();
        let mut records = HashMap::<Key, String>::new();
        let keys = changes.iter().filter_map(|change| Some(params![collection, change.key.as_ref()?]));
        connection.select_columns(&RECORDS, &["value"], keys, |row| {
            records.extend(Some(row.get("key")?).zip(row.get("value")?));
            Ok(())
        })?;
        let is_recorded = |change: &Change| {
            change
                .write()
                .is_none_or(|(key, new)| records.get(key).map(String::as_str) == new.value().map(Json::as_str))
        };
        changes.retain(|change| change.content.is_err() || !is_recorded(change));
        let mut changes: Vec<_> = changes.into_iter().map(|change| change.within(max_payload)).collect();

        let refused = changes.iter().filter(|change| change.content.is_err() && is_recorded(change));
        let ids: Vec<_> = refused.map(|change| change.letter_id(collection)).collect();
        let mut stored = HashSet::<String>::new();
        connection.select_columns(&DEAD_LETTERS, &[], ids.iter().map(|id| params![id]), |row| {
            stored.insert(row.get("id")?);
            Ok(())
        })?;
        changes.retain(|change| stored.is_empty() || !stored.contains(&change.letter_id(collection)));
        standing.extend(stored);
        Ok(Page { differences: changes, next })
    }

    /// Some rows past a place, and the place of the last if more may follow. A place is the hex of the key's texts.
    fn rows(&self, connection: &mut Connection, after: Option<&str>) -> Result<(Vec<TableRow>, Option<String>)> {
        let place = "(convert_from(decode(?1::text, 'hex'), getdatabaseencoding())::text[])";
        let bound =
            (1..).zip(&self.index).map(|(number, column)| column.cast(&format!("{place}[{number}]"))).join(", ");
        let mut after = after.map(str::to_owned);
        // The key's type may have changed since the last page.
        let cast = format!("SELECT count(ROW({bound}))");
        if after.is_some() && connection.unless_bad_data(|it| it.execute(&cast, &params![after.as_ref()]))?.is_err() {
            after = None;
        }

        let order = self.index.iter().map(Column::own_value).join(", ");
        let value = format!("CASE WHEN {} THEN {} END", self.condition(), bytes(&self.value_text()));
        let (key, place) = (bytes(&self.key_text()), bytes(&texts(&self.index)));
        let from = format!(
            "{key} AS key, {value} AS value, encode({place}, 'hex') AS place FROM {} AS t",
            self.relation.qualified()
        );
        let optional = self.index.iter().filter(|column| !column.is_required);
        let lacks_key = optional.map(|column| format!(" OR {} IS NULL", column.own_value())).join("");
        let read = |row: &Row<'_>| Ok(((row.get("key")?, row.get("value")?), row.get::<String>("place")?));
        let mut rows: Vec<TableRow> = Vec::new();
        if after.is_none() && !lacks_key.is_empty() {
            let sql = format!("SELECT {from} WHERE false{lacks_key} LIMIT {KEYLESS}");
            rows.extend(connection.all(&sql, &[], read)?.into_iter().map(|(row, _)| row));
        }
        let mut size = 0;
        loop {
            // A table that inherits from this one can repeat a key.
            let past = after.as_ref().map(|_| format!("AND ({order}) > ({bound})")).unwrap_or_default();
            let sql = format!(
                "SELECT DISTINCT ON ({order}) {from} WHERE NOT (false{lacks_key}) {past} ORDER BY {order} LIMIT {CHUNK_ROWS}"
            );
            let chunk = connection.all(&sql, &Vec::from_iter(after.iter().map(Into::into)), read)?;
            after = chunk.get(CHUNK_ROWS - 1).map(|(_, place)| place.clone());
            size += chunk.iter().flat_map(|((_, value), _)| value).map(Vec::len).sum::<usize>();
            rows.extend(chunk.into_iter().map(|(row, _)| row));
            if after.is_none() || rows.len() >= PAGE || size >= PAGE_BYTES {
                return Ok((rows, after));
            }
        }
    }

    /// Tells `found` of each key whose record differs from its row, and whether it has a row, unless the capture knows
    /// that it has work to do there. Each page is one state of the database, so a migration waits only for a page.
    pub(crate) fn audit(&self, connection: &mut Connection, mut found: impl FnMut(&Key, bool)) -> Result<()> {
        let collection = &self.capture.collection;
        for has_row in [false, true] {
            let mut after = None;
            loop {
                after = self.with_table(connection, |connection| {
                    let Page { mut differences, next } = match has_row {
                        false => self.orphans(connection, after.as_deref())?,
                        true => self.changed_rows(connection, after.as_deref(), PAGE_BYTES, &mut Vec::new())?,
                    };
                    if differences.is_empty() {
                        return Ok(next);
                    }
                    let (progress, keys) = (Progress::read(connection, collection)?, differences.iter());
                    let keys: Vec<_> = keys.filter_map(|change| change.key.as_ref()).collect();
                    let known: Vec<Option<Key>> =
                        connection.all(KNOWN, &params![collection, Stored(keys), MISSED], |row| row.get("key"))?;
                    if !progress.is_settled()
                        || !progress.shape.starts_with(&self.definition())
                        || known.contains(&None)
                    {
                        return Ok(None);
                    }
                    differences.retain(|change| !known.contains(&change.key));
                    differences.iter().filter_map(|change| change.key.as_ref()).for_each(|key| found(key, has_row));
                    Ok(next)
                })?;
                if after.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// Those keys of the JSON list `?2` that are queued or are dead letters, and NULL if a request for a sweep is queued.
const KNOWN: &str = "
    SELECT key FROM capture_queue WHERE collection = ?1
        AND (source = ?3 OR key = ANY (ARRAY(SELECT json_array_elements_text(?2::text::json))))
    UNION SELECT key FROM dead_letters WHERE collection = ?1
        AND key = ANY (ARRAY(SELECT json_array_elements_text(?2::text::json)))";

/// Those of the keys on which the query `casts` does not fail. A record can be older than the table's present key.
fn castable<'k>(connection: &mut Connection, casts: &str, keys: &'k [Vec<String>]) -> Result<Vec<&'k Vec<String>>> {
    match (connection.unless_bad_data(|connection| connection.execute(casts, &params![Stored(keys)]))?, keys) {
        (Ok(()), _) => Ok(keys.iter().collect()),
        (Err(_), [] | [_]) => Ok(Vec::new()),
        (Err(_), _) => {
            let halves = keys.chunks(keys.len().div_ceil(2));
            halves.map(|half| castable(connection, casts, half)).flatten_ok().collect()
        }
    }
}
