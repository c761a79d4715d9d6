//! Compares a stored table with the one that was rebuilt from the journal.

use std::collections::HashSet;

use inlockstep_protocol::Name;
use itertools::Itertools;

use super::cells::{self, Shown, differences, readable};
use super::digest::Digest;
use super::findings::{Findings, MATCHES_JOURNAL};
use crate::store::{Connection, Result, Table, Value};

pub(super) const ALL_ROWS: &str = "1 = 1";
/// Whether a timer is armed. When it is due depends on resends, which have no entries.
const TIMER: &str = "CASE WHEN due IS NULL THEN 'disarmed' ELSE 'armed' END AS timer";

/// The rows of a table that follow from a journal. All of their columns are compared, but for bookkeeping.
pub(super) struct Compared {
    pub(super) table: &'static Table,
    /// A condition in SQL.
    pub(super) rows: &'static str,
    /// The column of the key that a finding is about.
    pub(super) subject: &'static str,
}

/// Where the tables differ, each stored row strikes its rebuilt one out, so those that remain are the ones that the store
/// has lost. Nothing is reported of the subjects that are taken as `given`.
pub(super) fn compare(
    service: &Name,
    &Compared { table, rows, subject }: &Compared,
    stored: &mut Connection,
    rebuilt: &mut Connection,
    given: &HashSet<String>,
    found: &mut Findings,
) -> Result<()> {
    let key: Vec<_> = table.columns.iter().filter(|column| column.is_key).map(|column| column.name).collect();
    let compared = table.columns.iter().filter(|column| !column.is_key && !column.is_bookkeeping);
    let (names, expressions): (Vec<_>, Vec<_>) =
        compared.map(|column| if column.name == "due" { ("timer", TIMER) } else { (column.name, column.name) }).unzip();
    let subject = key.iter().position(|column| *column == subject).expect("a finding is about a column of the key");
    let table = table.name;
    let mut report = |key: &[Value<'_>], evidence: &str| {
        if matches!(&key[subject], Value::Text(subject) if given.contains(&**subject)) {
            return;
        }
        let detail = format!("row ({}) of {table} {evidence}", key.iter().map(Shown).format(", "));
        found.add(service, MATCHES_JOURNAL, Shown(&key[subject]), detail);
    };

    let keys = key.join(", ");
    let values = expressions.join(", ");
    let all = format!("SELECT {keys}, {values} FROM {table} WHERE {rows}");
    if readable(digest(stored, &all))? == Some(digest(rebuilt, &all)?) {
        return Ok(());
    }
    let matching = (1..).zip(&key).map(|(number, column)| format!("{column} = ?{number}")).join(" AND ");
    let find = format!("SELECT {values} FROM {table} WHERE {matching}");
    let strike_out = format!("DELETE FROM {table} WHERE {matching}");
    stored.each(&all, &[], |row| {
        let key = cells::read(row, &key);
        let values = cells::read(row, &names);
        match rebuilt.one(&find, &key, |made| Ok(differences(&names, &values, &cells::read(made, &names))))? {
            None => report(&key, "was made by no turn of the journal"),
            Some(Some(evidence)) => report(&key, &format!("is not as the journal leaves it: {evidence}")),
            Some(None) => {}
        }
        rebuilt.execute(&strike_out, &key)
    })?;
    rebuilt.each(&format!("SELECT {keys} FROM {table} WHERE {rows}"), &[], |row| {
        report(&cells::read(row, &key), "is missing, though the journal makes it");
        Ok(())
    })
}

fn digest(connection: &mut Connection, sql: &str) -> Result<Digest> {
    let mut digest = Digest::default();
    connection.each(sql, &[], |row| digest.add_written(|hasher| row.hash(hasher)))?;
    Ok(digest)
}
