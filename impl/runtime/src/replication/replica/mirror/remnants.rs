//! A mirror or a typed column that leaves the configuration keeps its values. They are the application's to remove, so an
//! erasure waits for that.

use super::{Mirror, identity};
use crate::config::TableName;
use crate::store::{Connection, Result, Table, params, text};

/// Each column that a mirror has ever filled. That of a mirror of orders has no collection.
pub(crate) static MIRRORED: Table =
    Table { name: "mirrored_columns", columns: &[text("name").key(), text("filled").key(), text("collection")] };

/// A column that still exists, and that no mirror fills any more.
pub(crate) struct Remnant {
    table: TableName,
    column: String,
    /// Whose records it had, unless it had orders.
    pub(crate) collection: Option<String>,
}

impl Mirror {
    pub(super) fn note_columns(&self, connection: &mut Connection) -> Result<()> {
        let sql = "INSERT INTO mirrored_columns (name, filled, collection) VALUES (?1, ?2, ?3)
                   ON CONFLICT (name, filled) DO UPDATE SET collection = ?3";
        let collection = Some(self.collection.as_str()).filter(|_| !self.is_of_orders());
        self.filled().try_for_each(|column| connection.execute(sql, &params![&self.name, column, collection]))
    }
}

impl Remnant {
    /// All beside these `mirrors`, which may have a table under another of its names.
    pub(crate) fn all(connection: &mut Connection, mirrors: &[Mirror]) -> Result<Vec<Self>> {
        let noted = connection.all("SELECT name, filled, collection FROM mirrored_columns", &[], |row| {
            let table = TableName::try_from(row.get::<String>("name")?).expect("it was stored from a table's name");
            Ok(Self { table, column: row.get("filled")?, collection: row.get("collection")? })
        })?;
        let mut remnants = Vec::new();
        for remnant in noted {
            let fillers: Vec<_> = mirrors.iter().filter(|it| it.filled().any(|name| name == remnant.column)).collect();
            if fillers.iter().any(|mirror| mirror.table == remnant.table) {
                continue;
            }
            let filled = fillers.iter().map(|mirror| mirror.identity(connection)).collect::<Result<Vec<_>>>()?;
            let own = identity(connection, &remnant.table)?;
            remnants.extend((own.is_some() && !filled.contains(&own)).then_some(remnant));
        }
        Ok(remnants)
    }

    /// Why an erasure must wait, if the column may have a value in a key's row, or without a key in any.
    pub(crate) fn obstacle(&self, connection: &mut Connection, key: Option<&str>) -> Result<Option<String>> {
        let dialect = connection.dialect();
        let (table, column) = (dialect.table(&self.table), (dialect.quote)(&self.column));
        let mut has_row = |condition: String, key: &[_]| {
            let sql = format!("SELECT 1 FROM {table} AS m WHERE {condition} LIMIT 1");
            connection.attempt(|it| it.one(&sql, key, |_| Ok(()))).map(|found| found.map(|row| row.is_some()))
        };
        let is_dropped =
            has_row("false".into(), &[])?.is_ok() && has_row(format!("false AND m.{column} IS NULL"), &[])?.is_err();
        let found = match key {
            _ if is_dropped => Ok(false),
            Some(key) => has_row(format!("m.key = ?1 AND m.{column} IS NOT NULL"), &params![key])?,
            None => has_row(format!("m.{column} IS NOT NULL"), &[])?,
        };
        Ok((found != Ok(false)).then(|| {
            let (Self { table, column, .. }, cause) =
                (self, found.err().map(|it| format!(": {it}")).unwrap_or_default());
            format!(
                "no mirror fills `{column}` of {table} any more, so empty or drop it; it may have erased values{cause}"
            )
        }))
    }
}
