//! Which order has which row of an application's table. A row that no order has is not stored here.

use std::collections::BTreeMap;

use inlockstep_protocol::reservation::stock::{Status, Unit};
use inlockstep_protocol::reservation::table::Row as Found;
use inlockstep_protocol::{OrderId, PoolName, UnitId};

use crate::store::{Cell, Connection, Result, Row, StoreError, Table, cells, int, params, text};

/// The id comes first, since a row is also looked for in all pools of its table. `disturbed` is there to be queried.
pub(crate) static CLAIMS: Table = Table {
    name: "table_rows",
    columns: &[
        text("id").key(),
        text("pool").key(),
        text("state"),
        text("order_id"),
        text("image"),
        text("found"),
        int("disturbed"),
    ],
};

/// What is known of a claimed row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mark {
    /// The columns that Lockstep sets, as it has left them. None if it could not write them.
    pub(crate) image: Option<String>,
    /// How the row was last found, unless that was as it had been left.
    pub(crate) found: Option<Found>,
}

pub(crate) type Marks = BTreeMap<(PoolName, UnitId), Mark>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub(crate) pool: PoolName,
    pub(crate) unit: UnitId,
    pub(crate) order: OrderId,
    pub(crate) is_assigned: bool,
    pub(crate) mark: Mark,
}

impl Claim {
    /// None if no order has the unit.
    pub(super) fn of(pool: &PoolName, id: &UnitId, Unit { status, .. }: &Unit, marks: &Marks) -> Option<Self> {
        let (order, key) = (status.order()?.clone(), (pool.clone(), id.clone()));
        let (is_assigned, mark) = (matches!(status, Status::Assigned(_)), marks.get(&key).cloned().unwrap_or_default());
        Some(Self { pool: key.0, unit: key.1, order, is_assigned, mark })
    }

    pub(crate) fn read(row: &Row<'_>) -> Result<Self> {
        let is_assigned = match row.get::<String>("state")?.as_str() {
            "held" => false,
            "assigned" => true,
            other => return Err(StoreError::Corrupt(format!("a claimed row cannot be {other:?}"))),
        };
        let mark = Mark { image: row.get("image")?, found: row.get("found")? };
        Ok(Self { pool: row.get("pool")?, unit: row.get("id")?, order: row.get("order_id")?, is_assigned, mark })
    }

    pub(super) fn cells<'a>(&self) -> [Cell<'a>; 7] {
        cells! {
            id: self.unit.to_string(),
            pool: self.pool.to_string(),
            state: self.unit().status.name(),
            order_id: self.order.to_string(),
            image: self.mark.image.clone(),
            found: self.mark.found,
            disturbed: self.is_disturbed(),
        }
    }

    pub(crate) fn unit(&self) -> Unit {
        let status = if self.is_assigned { Status::Assigned } else { Status::Held };
        Unit { status: status(self.order.clone()), retiring: false }
    }

    /// Whether somebody must see to it. Deleting a row once it is sold harms no order.
    pub(crate) fn is_disturbed(&self) -> bool {
        let was_sold = self.is_assigned && self.mark.image.is_some();
        self.mark.found.is_some_and(|found| found != Found::Deleted || !was_sold)
    }
}

/// The claims that follow `after`, each with its pool's table.
pub(crate) fn page(connection: &mut Connection, after: Option<&Claim>, limit: usize) -> Result<Vec<(String, Claim)>> {
    let sql = format!(
        "SELECT {}, (SELECT source FROM pools WHERE name = pool) AS source FROM table_rows
         WHERE (id, pool) > (?1, ?2) ORDER BY id, pool LIMIT ?3",
        CLAIMS.column_list()
    );
    let (id, pool) = after.map_or(("", ""), |claim| (claim.unit.as_str(), claim.pool.as_str()));
    connection.all(&sql, &params![id, pool, limit], |row| {
        Ok((row.get::<Option<String>>("source")?.unwrap_or_default(), Claim::read(row)?))
    })
}

/// The disturbed rows of one table.
pub(crate) struct Disturbed {
    pub(crate) table: String,
    pub(crate) count: u64,
    pub(crate) first: Vec<Claim>,
}

pub(crate) fn disturbed(connection: &mut Connection, table: String, examples: usize) -> Result<Disturbed> {
    let rows = "FROM table_rows WHERE disturbed = 1 AND (SELECT source FROM pools WHERE name = pool) = ?1";
    let count =
        connection.one(&format!("SELECT count(*) AS count {rows}"), &params![&table], |row| row.get("count"))?;
    let sql = format!("SELECT {} {rows} ORDER BY pool, id LIMIT ?2", CLAIMS.column_list());
    let first = connection.all(&sql, &params![&table, examples], Claim::read)?;
    Ok(Disturbed { table, count: count.unwrap_or(0), first })
}

/// Stores that a pool is in this table, unless it is one of the participant's own or of the other kind. Says whether it has.
pub(crate) fn register(connection: &mut Connection, pool: &PoolName, table: &str, is_counted: bool) -> Result<bool> {
    let sql = "INSERT INTO pools AS p (name, revision, stocked, retired, free, held, assigned, counted, source)
               VALUES (?1, 1, 0, 0, 0, 0, 0, ?3, ?2)
               ON CONFLICT (name) DO UPDATE SET source = ?2, revision = p.revision + 1
               WHERE p.source <> ?2 AND p.counted = ?3 RETURNING name";
    Ok(connection.one(sql, &params![pool, table, is_counted], |_| Ok(()))?.is_some())
}

/// Whether any pool is in an application's table.
pub(crate) fn has_table_pools(connection: &mut Connection) -> Result<bool> {
    Ok(connection.one("SELECT name FROM pools WHERE source IS NOT NULL LIMIT 1", &[], |_| Ok(()))?.is_some())
}
