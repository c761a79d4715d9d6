//! Fits an entry of the configuration to its table. Each error names the key that is wrong.

use std::fmt::Display;

use inlockstep_input::unknown;
use inlockstep_protocol::reservation::table::Act;
use itertools::Itertools;

use crate::config::{Identifier, PoolOfRow, Sql, TablePool};
use crate::store::catalog::{Column, Relation, UniqueKey};
use crate::store::{
    Connection, Foreign, Ground, Manner, Objection, Result, Row, StoreError, Value, params, quote_postgres as quote,
    verbatim,
};

/// A table, with the configuration's SQL ready to be a part of statements.
pub(crate) struct Layout {
    pub(super) relation: Relation,
    /// As [`PoolTable`](super::PoolTable) has it.
    pub(super) name: String,
    pub(super) path: String,
    pub(super) pool: PoolOfRow,
    pub(super) pool_column: Option<Column>,
    /// The column that finds a row. In a table of counted pools it is the pool's.
    pub(super) key: Column,
    /// Whether rows of different pools may have the same key.
    pub(super) is_key_of_pool: bool,
    pub(super) amount: Option<Column>,
    pub(super) free: String,
    /// What follows `SET`, for each of [`Act::ALL`].
    pub(super) updates: Vec<String>,
    /// The columns that any of those sets.
    pub(super) written: Vec<String>,
    pub(super) choose: Option<String>,
}

/// The rows that a statement is about. The names are unlike a table's, since the configuration's SQL sees them too.
pub(super) const GIVEN: &str = "json_to_recordset(?1::text::json) AS lockstep_given
    (lockstep_pool text, lockstep_unit text, lockstep_order text, lockstep_image text, lockstep_amount bigint)";

fn fault(path: &str, key: &str, cause: impl Display) -> StoreError {
    Objection { ground: Ground::Broken, cause: format!("{path}.{key}: {cause}") }.into()
}

impl Layout {
    /// It only reads, within a transaction.
    pub(super) fn find(connection: &mut Connection, settings: &TablePool, path: &str) -> Result<Self> {
        let name = settings.table.qualified().to_string();
        let relation = Relation::named(connection, &settings.table)?;
        let relation = relation.map_err(|cause| fault(path, "table", format_args!("cannot use `{name}`: {cause}")))?;
        let (columns, unique) = (relation.columns(connection)?, relation.unique_keys(connection)?);
        let column = |key: &str, name: &str| {
            let found = [name, &name.to_ascii_lowercase()].map(|name| columns.iter().find(|it| it.name == name));
            let names = columns.iter().map(|column| column.name.as_str());
            found.into_iter().flatten().next().cloned().ok_or_else(|| fault(path, key, unknown("column", name, names)))
        };
        let pool_column = match &settings.pool {
            PoolOfRow::Named(_) => None,
            PoolOfRow::InColumn(name) => Some(column("pool", name.as_str())?),
        };
        let given = |key, name: &Option<Identifier>| name.as_ref().map(|name| column(key, name.as_str())).transpose();
        let (amount, pool_name) = (given("amount", &settings.amount)?, pool_column.as_ref().map(|it| &it.name));
        let beside_pool =
            |key: &UniqueKey| key.columns.iter().filter(|it| Some(*it) != pool_name).cloned().collect_vec();
        let primary = unique.iter().find(|key| key.is_primary).map(beside_pool).unwrap_or_default();
        let key = match (given("key", &settings.key)?, &primary[..], pool_column.as_ref().filter(|_| amount.is_some()))
        {
            (_, _, Some(pool)) => pool.clone(),
            (Some(key), _, None) => key,
            (None, [only], None) => column("key", only)?,
            (None, _, None) => {
                return Err(fault(path, "key", "the primary key is not one column, so name the one with a unit's id"));
            }
        };
        let is_unique = unique.iter().any(|it| it.columns == [key.name.clone()]);
        if !is_unique && (amount.is_some() || !unique.iter().any(|it| beside_pool(it) == [key.name.clone()])) {
            let (setting, or) =
                if amount.is_some() { ("pool", "") } else { ("key", ", alone or with the pool's column") };
            return Err(fault(path, setting, format_args!("the column `{}` needs a unique index{or}", key.name)));
        }
        if let Some(Column { name, base_type, .. }) = &amount
            && !["smallint", "integer", "bigint", "numeric"].contains(&base_type.as_str())
        {
            return Err(fault(path, "amount", format_args!("`{name}` is {base_type}, and not an integer or numeric")));
        }
        let free = settings.free.as_ref().map_or("true".to_owned(), |sql| sql.render(verbatim, str::to_owned));
        let mut layout = Self {
            relation,
            name,
            path: path.to_owned(),
            pool: settings.pool.clone(),
            pool_column,
            key,
            is_key_of_pool: !is_unique,
            amount,
            free,
            updates: Vec::new(),
            written: Vec::new(),
            choose: None,
        };
        layout.bind_all(connection, settings)?;
        Ok(layout)
    }

    fn bind_all(&mut self, connection: &mut Connection, settings: &TablePool) -> Result<()> {
        let table = self.relation.qualified();
        for (act, sql) in
            Act::ALL.iter().zip([&settings.hold, &settings.assign, &settings.release].into_iter().flatten())
        {
            let value = |name: &str| format!("lockstep_{name}");
            let update = self.bind(connection, sql, |sql| format!("UPDATE {table} SET {sql} WHERE false"), value);
            self.updates.push(update.map_err(|error| self.blame(act.name(), error))?);
            let names = |column: &Column| sql.targets().contains(&column.name);
            if let Some(column) = self.pool_column.iter().chain([&self.key]).find(|column| names(column)) {
                return Err(fault(
                    &self.path,
                    act.name(),
                    format_args!("it must not set `{}`, which finds the row", column.name),
                ));
            }
            self.written.extend(sql.targets());
        }
        self.written = std::mem::take(&mut self.written).into_iter().unique().collect();
        if let Some(sql) = &settings.choose {
            let value = |name: &str| match name {
                "pool" => "?1::text".to_owned(),
                "order" => "?2::text".to_owned(),
                "data" => "?3::text".to_owned(),
                _ => "?4::bigint".to_owned(),
            };
            let chosen = |sql: &str| format!("SELECT CAST(id AS text) AS id FROM ({sql}) AS chosen (id)");
            let choose = self.bind(connection, sql, chosen, value).map_err(|error| self.blame("choose", error))?;
            self.choose = Some(chosen(&choose));
        }
        Ok(())
    }

    /// Puts each parameter's `value` in its place, as the type that PostgreSQL expects there in the whole `statement`. So
    /// `order_id = :order` suits a column of any type. Where it expects none, the value is text.
    fn bind(
        &self,
        connection: &mut Connection,
        sql: &Sql,
        statement: impl Fn(&str) -> String,
        value: impl Fn(&str) -> String,
    ) -> Result<String> {
        let mut infer = |open: &str| {
            let mut numbers = 1..;
            let text = sql.render(verbatim, |name| {
                let kind = match name {
                    "quantity" => "::integer",
                    "data" => "::jsonb",
                    _ => open,
                };
                format!("(${}{kind})", numbers.next().unwrap_or_default())
            });
            self.parameter_types(connection, &statement(&text))
        };
        let mut types = match infer("") {
            Err(first @ StoreError::Objection(_)) => infer("::text").map_err(|_| first),
            inferred => inferred,
        }?
        .into_iter();
        Ok(sql.render(verbatim, |name| format!("CAST({} AS {})", value(name), types.next().unwrap_or_default())))
    }

    /// The types have no length, so a cast to one cuts no value short.
    fn parameter_types(&self, connection: &mut Connection, statement: &str) -> Result<Vec<String>> {
        self.run(connection, Manner::Tried, &format!("PREPARE lockstep_layout AS {statement}"), &[], |_| Ok(()))?;
        let sql = "SELECT format_type(kind, -1) AS kind
                   FROM pg_prepared_statements, unnest(parameter_types) WITH ORDINALITY AS p (kind, place)
                   WHERE name = 'lockstep_layout' ORDER BY place";
        let types = self.run(connection, Manner::Tried, sql, &[], |row| row.get("kind"));
        connection.script("DEALLOCATE lockstep_layout")?;
        types
    }

    /// Runs each statement on no rows, which also shows whether the user has the privileges. It leaves nothing behind.
    pub(super) fn check(&self, connection: &mut Connection) -> Result<()> {
        if let PoolOfRow::Named(pool) = &self.pool {
            let sql = "SELECT name FROM pools WHERE name = ?1 AND source IS NULL";
            if connection.one(sql, &params![pool], |_| Ok(()))?.is_some() {
                return Err(fault(
                    &self.path,
                    "pool",
                    format_args!("the store has a pool {pool:?} of its own; use another name"),
                ));
            }
        }
        let table = self.relation.qualified();
        let mut statements = vec![("free", format!("SELECT 1::bigint FROM {table}, {GIVEN} WHERE ({})", self.free))];
        let amount = self.amount.iter().map(|column| ("amount", format!("{0} = {0}", quote(&column.name))));
        for (key, set) in Act::ALL.iter().map(|act| act.name()).zip(self.updates.iter().cloned()).chain(amount) {
            statements.push((key, format!("UPDATE {table} SET {set} FROM {GIVEN} WHERE false")));
        }
        statements.iter().try_for_each(|(key, sql)| {
            let tried = self.run(connection, Manner::Tried, &sql.replace("?1::text::json", "'[]'"), &[], |_| Ok(()));
            tried.map(drop).map_err(|error| self.blame(key, error))
        })
    }

    /// Says of a statement's failure that it is this key's.
    pub(super) fn blame(&self, key: &str, error: StoreError) -> StoreError {
        let StoreError::Objection(Objection { ground, cause }) = error else { return error };
        let ground = if ground == Ground::Values { Ground::Broken } else { ground };
        Objection { ground, cause: format!("{}.{key}: {cause}", self.path) }.into()
    }

    pub(super) fn run<T>(
        &self,
        connection: &mut Connection,
        manner: Manner,
        sql: &str,
        parameters: &[Value<'_>],
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        connection.foreign(Foreign { schema: &self.relation.schema, manner }, sql, parameters, read)
    }
}
