//! The part of migration 3 that SQL cannot do: it rewrites the JSON of orders, holds and their journals in today's form.

mod holds;
mod orders;

use super::changes::{Cell, Changes};
use super::connection::Connection;
use super::error::{Result, StoreError};
use super::table::{Table, int, text};
use super::value::{Row, Value, params};

/// The line of the migration's script at which this runs.
pub(super) const PLACE: &str = "-- The program rewrites the JSON of orders, holds and their journals here.";

/// One order can have a megabyte.
const PAGE: usize = 256;

static ORDER_JOURNAL: Table = Table { name: "order_journal", columns: &[int("seq").key(), text("signal")] };
static STOCK_JOURNAL: Table = Table { name: "stock_journal", columns: &[int("seq").key(), text("signal")] };

pub(super) fn rewrite(connection: &mut Connection) -> Result<()> {
    let starts =
        |tags: &[&str]| tags.iter().map(|tag| format!("signal LIKE '{{\"{tag}\":%'")).collect::<Vec<_>>().join(" OR ");
    rewrite_rows(connection, &orders::ORDERS, 0_i64.into(), "*", "1 = 1", orders::row)?;
    let which = r#"remarks IS NOT NULL OR grants LIKE '%"returned":["%'"#;
    rewrite_rows(connection, &holds::HOLDS, "".into(), "*", which, holds::row)?;
    // An erasure now takes a participant's failures too.
    let erased = "EXISTS (SELECT 1 FROM orders WHERE id = order_id AND erased = 1)";
    let which = format!("{} OR (outcome = 'unanswered' AND {erased})", starts(orders::TAGS));
    let columns = format!("seq, signal, CASE WHEN {erased} THEN 1 ELSE 0 END + CAST(0 AS BIGINT) AS erased");
    rewrite_rows(connection, &ORDER_JOURNAL, 0_i64.into(), &columns, &which, orders::entry)?;
    rewrite_rows(connection, &STOCK_JOURNAL, 0_i64.into(), "seq, signal", &starts(holds::TAGS), holds::entry)
}

/// Updates the rows that meet a `condition`, whose keys are all past `after`. A row that cannot be read stays as it is,
/// for the audit to report, and does not keep its service from starting.
fn rewrite_rows(
    connection: &mut Connection,
    table: &'static Table,
    mut after: Value<'static>,
    columns: &str,
    condition: &str,
    convert: fn(&Row<'_>) -> Result<Vec<Cell<'static>>>,
) -> Result<()> {
    let (name, key) = (table.name, table.columns[0].name);
    let sql = format!("SELECT {columns} FROM {name} WHERE {key} > ?1 AND ({condition}) ORDER BY {key} LIMIT ?2");
    loop {
        let (mut changes, mut rows) = (Changes::new(table), 0);
        connection.each(&sql, &params![after.clone(), PAGE], |row| {
            rows += 1;
            after =
                if let Value::Int(_) = after { row.get::<i64>(key)?.into() } else { row.get::<String>(key)?.into() };
            match convert(row) {
                Ok(cells) => changes.update(table, cells.into_iter().chain([(key, after.clone())])),
                Err(StoreError::Corrupt(_)) => {}
                Err(error) => return Err(error),
            }
            Ok(())
        })?;
        if !changes.is_empty() {
            connection.write(&changes)?;
        }
        if rows < PAGE {
            return Ok(());
        }
    }
}
