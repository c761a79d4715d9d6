//! Compares a stored table with the one that was rebuilt from the journal.

use inlockstep_protocol::Name;

use super::cells::{self, Shown, differences};
use super::findings::{Findings, MATCHES_JOURNAL};
use crate::store::{Connection, Result, Value};

pub(super) const ALL_ROWS: &str = "1 = 1";
/// Whether a timer is armed. When it is due depends on resends, which have no entries.
pub(super) const TIMER: &str = "CASE WHEN due IS NULL THEN 'disarmed' ELSE 'armed' END AS timer";

/// The part of a table that follows from a journal.
pub(super) struct Compared {
    pub(super) table: &'static str,
    /// A condition in SQL.
    pub(super) rows: &'static str,
    pub(super) key: &'static [&'static str],
    /// Which column of the key a finding is about.
    pub(super) subject: usize,
    pub(super) columns: &'static [&'static str],
}

/// Each stored row strikes its rebuilt one out, so those that remain are the ones that the store has lost.
pub(super) fn compare(
    service: &Name,
    &Compared { table, rows, key, subject, columns }: &Compared,
    stored: &mut Connection,
    rebuilt: &mut Connection,
    found: &mut Findings,
) -> Result<()> {
    let mut report = |cells: &[Value<'_>], evidence: &str| {
        let key: Vec<_> = cells[..key.len()].iter().map(|cell| Shown(cell).to_string()).collect();
        found.add(
            service,
            MATCHES_JOURNAL,
            &key[subject],
            format_args!("row ({}) of {table} {evidence}", key.join(", ")),
        );
    };
    let names: Vec<_> = columns.iter().filter_map(|column| column.rsplit(' ').next()).collect();
    let matching: Vec<_> = (1..).zip(key).map(|(n, column)| format!("{column} = ?{n}")).collect();
    let (keys, values, matching) = (key.join(", "), columns.join(", "), matching.join(" AND "));
    let find = format!("SELECT {values} FROM {table} WHERE {matching}");
    let strike_out = format!("DELETE FROM {table} WHERE {matching}");

    stored.each(&format!("SELECT {keys}, {values} FROM {table} WHERE {rows}"), &[], |row| {
        let cells = cells::read(row, key.len() + columns.len());
        let (key, values) = cells.split_at(key.len());
        match rebuilt.one(&find, key, |row| Ok(differences(&names, values, &cells::read(row, values.len()))))? {
            None => report(key, "was made by no turn of the journal"),
            Some(Some(evidence)) => report(key, &format!("is not as the journal leaves it: {evidence}")),
            Some(None) => {}
        }
        rebuilt.each(&strike_out, key, |_| Ok(()))
    })?;
    rebuilt.each(&format!("SELECT {keys} FROM {table} WHERE {rows}"), &[], |row| {
        report(&cells::read(row, key.len()), "is missing, though the journal makes it");
        Ok(())
    })
}
