//! The statements that read an application's table for a turn, and the parts that all statements share.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use inlockstep_protocol::reservation::table::Row as Found;
use inlockstep_protocol::reservation::{Item, Want};
use inlockstep_protocol::{Json, OrderId, PoolName, UnitId};
use itertools::Itertools;
use serde::Serialize;

use super::layout::{GIVEN, Layout};
use crate::store::catalog::Column;
use crate::store::{
    Connection, Ground, Manner, Objection, Result, Row, StoreError, Stored, literal, params, quote_postgres as quote,
    verbatim,
};

/// The participant's other pools wait for this long at most.
const SEARCH: Manner = Manner::Searching(Duration::from_secs(1));

/// One row of [`GIVEN`].
#[derive(Clone, Serialize)]
pub(crate) struct Given<'a> {
    #[serde(rename = "lockstep_pool")]
    pub(crate) pool: &'a PoolName,
    /// A counted pool's row has its name here too.
    #[serde(rename = "lockstep_unit")]
    pub(crate) unit: &'a str,
    #[serde(rename = "lockstep_order", skip_serializing_if = "Option::is_none")]
    pub(super) order: Option<&'a OrderId>,
    #[serde(rename = "lockstep_image", skip_serializing_if = "Option::is_none")]
    pub(super) image: Option<String>,
    #[serde(rename = "lockstep_amount", skip_serializing_if = "Option::is_none")]
    pub(super) amount: Option<i64>,
}

impl<'a> Given<'a> {
    pub(crate) fn new(pool: &'a PoolName, unit: &'a str) -> Self {
        Self { pool, unit, order: None, image: None, amount: None }
    }
}

/// What to do about a row that the application has locked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patience {
    /// Wait a moment for it, if no other row will do.
    Waits,
    /// That has lately been in vain.
    Skips,
}

/// A row that a statement has seen.
#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) pool: PoolName,
    pub(crate) unit: UnitId,
    pub(crate) amount: i64,
}

/// The rows that are now locked by this transaction, and those that it would have liked and another has locked.
#[derive(Default)]
pub(crate) struct Sight {
    pub(crate) own: Vec<Seen>,
    pub(crate) locked: Vec<Seen>,
}

fn read_seen(row: &Row<'_>) -> Result<Seen> {
    Ok(Seen { pool: row.get("pool")?, unit: row.get("unit")?, amount: row.get("amount")? })
}

/// The parts.
impl Layout {
    pub(super) fn table(&self) -> String {
        self.relation.qualified()
    }

    pub(super) fn column(&self, name: &str) -> String {
        format!("{}.{}", quote(&self.relation.name), quote(name))
    }

    fn equals(&self, column: &Column, text: &str) -> String {
        format!("{} = CAST({text} AS {})", self.column(&column.name), column.base_type)
    }

    pub(super) fn text_of(&self, column: &Column) -> String {
        format!("(CAST({} AS text) COLLATE \"C\")", self.column(&column.name))
    }

    /// Whether a column's text can be a unit's id or a pool's name.
    pub(super) fn is_name(&self, column: &Column) -> String {
        match self.text_of(column) {
            text if column.has_json_form || column.base_type == "uuid" => format!("{text} IS NOT NULL"),
            text => format!(
                "(octet_length({text}) BETWEEN 1 AND 256 AND {text} !~ E'[\\\\x01-\\\\x1f\\\\x7f-\\\\x9f]' AND {text} NOT IN ('.', '..')) IS TRUE"
            ),
        }
    }

    pub(super) fn is_in(&self, pool: &str) -> String {
        self.pool_column.as_ref().map_or(format!("{pool} IS NOT NULL"), |column| self.equals(column, pool))
    }

    /// Finds a given row, also if the application has moved it to another pool.
    pub(super) fn is_given(&self) -> String {
        let pool = if self.is_key_of_pool { self.is_in("lockstep_pool") } else { "true".to_owned() };
        format!("{} AND {pool}", self.equals(&self.key, "lockstep_unit"))
    }

    /// Whether a turn may be offered the row. `OFFSET` makes the look at its claim one probe, whatever the statistics say.
    pub(super) fn is_on_offer(&self, pool: &str) -> String {
        let (own, key) = (quote(&self.relation.own_schema), self.text_of(&self.key));
        let source = verbatim(&literal(&self.name));
        let is_same_row = match self.is_key_of_pool {
            true => format!("lockstep_claim.pool = {pool}"),
            false => format!("(SELECT p.source FROM {own}.pools AS p WHERE p.name = lockstep_claim.pool) = {source}"),
        };
        format!(
            "{} AND ({}) AND {} AND NOT EXISTS (
                 SELECT FROM {own}.table_rows AS lockstep_claim WHERE lockstep_claim.id = {key} AND {is_same_row} OFFSET 0)",
            self.is_in(pool),
            self.free,
            self.is_name(&self.key),
        )
    }

    /// The whole units of a counted pool's row.
    pub(super) fn amount(&self) -> String {
        let amount = self.amount.as_ref().map_or("0".to_owned(), |column| self.column(&column.name));
        format!("least(greatest(floor(CAST({amount} AS numeric)), 0), 9007199254740991)::bigint")
    }

    pub(super) fn image(&self) -> String {
        let members = self.written.iter().map(|name| format!("{}, {}", verbatim(&literal(name)), self.column(name)));
        format!("jsonb_build_object({})::text", members.format(", "))
    }

    /// An image from another time zone, or from before the table or the configuration changed, is read back as a row.
    pub(super) fn is_as_left(&self) -> String {
        let now = self.written.iter().map(|name| self.column(name)).join(", ");
        let left = self.written.iter().map(|name| format!("lockstep_left.{}", quote(name))).join(", ");
        format!(
            "CASE WHEN lockstep_image IS NULL THEN false WHEN lockstep_image = {} THEN true ELSE ROW({now})::text = (
                 SELECT ROW({left})::text FROM jsonb_populate_record({}.*, lockstep_image::jsonb) AS lockstep_left) END",
            self.image(),
            quote(&self.relation.name),
        )
    }
}

/// The reads.
impl Layout {
    pub(super) fn has_pool(&self, connection: &mut Connection, pool: &PoolName) -> Result<bool> {
        let Some(column) = &self.pool_column else { return Ok(true) };
        // To an integer, `01` is the same as `1`.
        let (is_in, text) = (self.is_in("?1::text"), self.text_of(column));
        let sql = format!("SELECT 1::bigint FROM {} WHERE {is_in} AND {text} || '' = ?1::text LIMIT 1", self.table());
        match self.run(connection, SEARCH, &sql, &params![pool], |_| Ok(())) {
            Err(StoreError::Objection(Objection { ground: Ground::Values, .. })) => Ok(false),
            found => Ok(!found?.is_empty()),
        }
    }

    /// Locks up to `wanted` of the rows that a query gives, which gets the end of its statement.
    fn lock(
        &self,
        wanted: usize,
        patience: Patience,
        mut query: impl FnMut(&str) -> Result<Vec<Seen>>,
    ) -> Result<Sight> {
        let lock = format!("FOR NO KEY UPDATE OF {}", quote(&self.relation.name));
        let own = query(&format!("{lock} SKIP LOCKED"))?;
        if own.len() >= wanted {
            return Ok(Sight { own, locked: Vec::new() });
        }
        let has: HashSet<_> = own.iter().map(|seen| (&seen.pool, &seen.unit)).collect();
        let locked = query("")?.into_iter().filter(|seen| !has.contains(&(&seen.pool, &seen.unit))).collect_vec();
        match patience {
            Patience::Waits if !locked.is_empty() => Ok(Sight { own: query(&lock)?, locked: Vec::new() }),
            Patience::Waits | Patience::Skips => Ok(Sight { own, locked }),
        }
    }

    fn lock_given(
        &self,
        connection: &mut Connection,
        rows: &[Given<'_>],
        only: &str,
        patience: Patience,
    ) -> Result<Sight> {
        if rows.is_empty() {
            return Ok(Sight::default());
        }
        let (table, is_given, amount) = (self.table(), self.is_given(), self.amount());
        self.lock(rows.len(), patience, |end| {
            let sql = format!(
                "SELECT lockstep_pool AS pool, lockstep_unit AS unit, {amount} AS amount
                 FROM {GIVEN}, {table} WHERE {is_given} AND {only} {end}"
            );
            self.run(connection, Manner::Kept, &sql, &params![Stored(rows)], read_seen)
        })
    }

    /// Locks these rows, whatever they show.
    pub(crate) fn lock_rows(
        &self,
        connection: &mut Connection,
        rows: &[Given<'_>],
        patience: Patience,
    ) -> Result<Sight> {
        self.lock_given(connection, rows, "true", patience)
    }

    /// Locks those of these units that are on offer.
    pub(crate) fn lock_named(
        &self,
        connection: &mut Connection,
        rows: &[Given<'_>],
        patience: Patience,
    ) -> Result<Sight> {
        let only =
            format!("{} || '' = lockstep_unit AND {}", self.text_of(&self.key), self.is_on_offer("lockstep_pool"));
        self.lock_given(connection, rows, &only, patience)
    }

    /// Locks the first rows on offer. It looks first from the key `from` on, so that it need not pass all that are sold.
    pub(crate) fn lock_free(
        &self,
        connection: &mut Connection,
        pool: &PoolName,
        (from, wanted): (Option<&UnitId>, usize),
        patience: Patience,
    ) -> Result<Sight> {
        let (table, key, text) = (self.table(), self.column(&self.key.name), self.text_of(&self.key));
        let sql = |more: &str, end: &str| {
            format!(
                "SELECT ?1::text AS pool, {text} AS unit, 0::bigint AS amount FROM {table}
                 WHERE {} {more} ORDER BY {key} LIMIT ?2::bigint {end}",
                self.is_on_offer("?1::text")
            )
        };
        if let Some(from) = from {
            let more = format!("AND {key} >= CAST(?3::text AS {})", self.key.base_type);
            let sql = sql(&more, &format!("FOR NO KEY UPDATE OF {} SKIP LOCKED", quote(&self.relation.name)));
            let own = self.run(connection, Manner::Kept, &sql, &params![pool, wanted, from], read_seen)?;
            if own.len() == wanted {
                return Ok(Sight { own, locked: Vec::new() });
            }
        }
        self.lock(wanted, patience, |end| {
            self.run(connection, Manner::Kept, &sql("", end), &params![pool, wanted], read_seen)
        })
    }

    /// What `choose` gives for a line. One unit too many shows that it gives too many.
    pub(super) fn choose(&self, connection: &mut Connection, order: &OrderId, line: &Item) -> Result<Vec<UnitId>> {
        let (Some(choose), Want::Any(quantity)) = (&self.choose, &line.want) else { return Ok(Vec::new()) };
        // Each parameter needs a type, whether or not the statement uses it.
        let sql = format!("{choose} WHERE num_nulls(?1::text, ?2::text, ?3::text) < 3 LIMIT ?4::bigint + 1");
        let parameters = params![&line.pool, order, line.data.as_ref().map(Json::as_str), u64::from(*quantity)];
        let ids: Vec<Option<String>> = self.run(connection, SEARCH, &sql, &parameters, |row| row.get("id"))?;
        let bad = |cause| Objection { ground: Ground::Values, cause: format!("it gives a bad id: {cause}") }.into();
        ids.into_iter().flatten().map(|id| id.parse().map_err(bad)).collect()
    }

    /// How each of these rows is, and its image now. It locks nothing.
    pub(super) fn look(&self, connection: &mut Connection, rows: &[Given<'_>]) -> Result<Vec<(Found, Option<String>)>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT lockstep_pool AS pool, lockstep_unit AS unit, {} AS image,
                 CASE WHEN {} THEN 'as-left' WHEN ({}) THEN 'free' ELSE 'changed' END AS found
             FROM {GIVEN}, {} WHERE {}",
            self.image(),
            self.is_as_left(),
            self.free,
            self.table(),
            self.is_given(),
        );
        let read = |row: &Row<'_>| Ok(((row.get("pool")?, row.get("unit")?), (row.get("found")?, row.get("image")?)));
        let found: Vec<((PoolName, String), _)> =
            self.run(connection, Manner::Tried, &sql, &params![Stored(rows)], read)?;
        let mut found = HashMap::<_, _>::from_iter(found);
        Ok(rows
            .iter()
            .map(|it| found.remove(&(it.pool.clone(), it.unit.to_owned())).unwrap_or((Found::Deleted, None)))
            .collect())
    }
}
