//! What PostgreSQL's catalog says of an application's table.

use inlockstep_input::nearest;

use super::connection::Connection;
use super::error::Result;
use super::postgres::quote;
use super::value::{Row, params};
use crate::config::{Identifier, TableName};

const RELATION: &str = "
    SELECT c.oid::bigint AS oid, n.nspname::text AS schema, c.relname::text AS name, c.relkind::text AS kind,
        c.relpersistence::text AS persistence, quote_ident(current_user) AS role,
        pg_get_userbyid(c.relowner)::text AS owner, coalesce(current_schema(), ?3::text)::text AS own_schema,
        has_schema_privilege(n.oid, 'USAGE')::int::bigint AS may_use,
        has_table_privilege(c.oid, 'SELECT')::int::bigint AS may_select,
        has_table_privilege(c.oid, 'TRIGGER')::int::bigint AS may_trigger,
        pg_has_role(c.relowner, 'USAGE')::int::bigint AS is_owned,
        row_security_active(c.oid)::int::bigint AS hides_rows
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE n.nspname IN (?1::text::name, lower(?1::text)::name) AND c.relname IN (?2::text::name, lower(?2::text)::name)
    ORDER BY n.nspname <> ?1::text, c.relname <> ?2::text LIMIT 1";

const COLUMNS: &str = "
    SELECT a.attname::text AS name, format_type(t.oid, -1) AS type, a.attnotnull::int::bigint AS is_required,
        (t.typcategory IN ('B', 'D', 'N'))::int::bigint AS has_json_form,
        (SELECT format('%I.%I', n.nspname, c.collname) FROM pg_collation AS c
            JOIN pg_namespace AS n ON n.oid = c.collnamespace WHERE c.oid = a.attcollation) AS collation,
        (SELECT nspname::text FROM pg_namespace
            WHERE oid = t.typnamespace AND t.typtype = 'b' AND nspname <> 'pg_catalog') AS extension_schema
    FROM pg_attribute AS a, LATERAL (
        WITH RECURSIVE chain AS (
            SELECT * FROM pg_type WHERE oid = a.atttypid
            UNION ALL SELECT base.* FROM chain JOIN pg_type AS base ON base.oid = chain.typbasetype)
        SELECT * FROM chain WHERE typbasetype = 0) AS t
    WHERE a.attrelid = ?1::bigint::oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

/// Under a deferrable one, two rows can share a key for a while, and their changes are queued in any order.
const UNIQUE_KEYS: &str = "
    SELECT indisprimary::int::bigint AS is_primary, (
        SELECT json_agg(a.attname ORDER BY k.place)::text
        FROM unnest(indkey[0:indnkeyatts - 1]) WITH ORDINALITY AS k (number, place)
        JOIN pg_attribute AS a ON a.attrelid = indrelid AND a.attnum = k.number) AS columns
    FROM pg_index WHERE indrelid = ?1::bigint::oid AND indisunique AND indimmediate AND indisvalid
        AND indpred IS NULL AND indexprs IS NULL
    ORDER BY indexrelid";

/// A catalog row's `xmin` changes whenever the row does, even if a later change undoes that. It takes no lock.
const STAMP: &str = "
    SELECT coalesce(sum(hashtextextended(entry, 0)), 0)::text AS stamp FROM (
        WITH RECURSIVE root AS (
            SELECT oid FROM pg_class WHERE relname = ?2::text::name
                AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = ?1::text::name)),
        tree AS (SELECT oid FROM root UNION ALL SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid)
        SELECT c.oid || ' ' || c.xmin::text AS entry FROM tree JOIN pg_class AS c ON c.oid = tree.oid
        UNION ALL SELECT t.oid || ' ' || t.xmin::text FROM tree JOIN pg_trigger AS t ON t.tgrelid = tree.oid
        UNION ALL SELECT attnum || ' ' || a.xmin::text FROM root JOIN pg_attribute AS a ON attrelid = root.oid
        UNION ALL SELECT oid || ' ' || xmin::text FROM pg_proc WHERE proname = ?3::text::name) AS entries";

/// A table whose rows the store's user can read. Its names are as the catalog has them.
pub(crate) struct Relation {
    pub(crate) oid: i64,
    pub(crate) schema: String,
    pub(crate) name: String,
    pub(crate) owner: String,
    /// Where the store's tables are.
    pub(crate) own_schema: String,
    /// The store's user, quoted for SQL.
    pub(crate) role: String,
    pub(crate) may_trigger: bool,
    pub(crate) is_owned: bool,
}

#[derive(Clone)]
pub(crate) struct Column {
    pub(crate) name: String,
    /// As SQL. It is no domain and has no length, so a cast to it neither checks a constraint nor cuts a value short.
    pub(crate) base_type: String,
    /// As SQL.
    pub(crate) collation: Option<String>,
    pub(crate) is_required: bool,
    /// Whether JSON has a form of its own for it: it is a number, a boolean or a time.
    pub(crate) has_json_form: bool,
    /// Where its type's operators are, unless that is built in.
    pub(crate) extension_schema: Option<String>,
}

pub(crate) struct UniqueKey {
    pub(crate) is_primary: bool,
    /// In the order of its index.
    pub(crate) columns: Vec<String>,
}

impl Relation {
    /// The inner error says that the table or a privilege is missing.
    pub(crate) fn named(connection: &mut Connection, table: &TableName) -> Result<Result<Self, String>> {
        let schema = table.schema.as_ref().map_or("public", Identifier::as_str);
        let name = table.name.as_str();
        // `lockstep captures sql` may run before that schema is made.
        let own_schema = connection.schema().map(str::to_owned);
        let read = |row: &Row<'_>| Ok((Self::read(row)?, objection(row)?));
        Ok(match connection.one(RELATION, &params![schema, name, own_schema], read)? {
            Some((relation, None)) => Ok(relation),
            Some((_, Some(objection))) => Err(objection),
            None => Err(no_such_table(connection, schema, name)?),
        })
    }

    fn read(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            oid: row.get("oid")?,
            schema: row.get("schema")?,
            name: row.get("name")?,
            owner: row.get("owner")?,
            own_schema: row.get("own_schema")?,
            role: row.get("role")?,
            may_trigger: row.get("may_trigger")?,
            is_owned: row.get("is_owned")?,
        })
    }

    pub(crate) fn qualified(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.name))
    }

    pub(crate) fn columns(&self, connection: &mut Connection) -> Result<Vec<Column>> {
        connection.all(COLUMNS, &params![self.oid], |row| {
            Ok(Column {
                name: row.get("name")?,
                base_type: row.get("type")?,
                collation: row.get("collation")?,
                is_required: row.get("is_required")?,
                has_json_form: row.get("has_json_form")?,
                extension_schema: row.get("extension_schema")?,
            })
        })
    }

    pub(crate) fn unique_keys(&self, connection: &mut Connection) -> Result<Vec<UniqueKey>> {
        connection.all(UNIQUE_KEYS, &params![self.oid], |row| {
            Ok(UniqueKey { is_primary: row.get("is_primary")?, columns: row.json("columns")? })
        })
    }

    /// Text that changes when anything is done to the table of this name, its partitions, its triggers or `function`.
    pub(crate) fn stamp(&self, connection: &mut Connection, function: &str) -> Result<String> {
        let stamp = connection.one(STAMP, &params![&self.schema, &self.name, function], |row| row.get("stamp"))?;
        Ok(stamp.unwrap_or_default())
    }
}

fn objection(table: &Row<'_>) -> Result<Option<String>> {
    let role: String = table.get("role")?;
    Ok(Some(if !["r", "p"].contains(&table.get::<String>("kind")?.as_str()) {
        "it is not a table".to_owned()
    } else if table.get::<String>("persistence")? != "p" {
        "it is unlogged, so a crash would empty it".to_owned()
    } else if !table.get::<bool>("may_use")? {
        format!("the user {role} lacks the privilege USAGE on its schema")
    } else if !table.get::<bool>("may_select")? {
        format!("the user {role} lacks the privilege SELECT on it")
    } else if table.get("hides_rows")? {
        format!("row-level security hides rows from the user {role}; give that user BYPASSRLS")
    } else {
        return Ok(None);
    }))
}

fn no_such_table(connection: &mut Connection, schema: &str, name: &str) -> Result<String> {
    let sql = "SELECT tablename::text AS name FROM pg_tables WHERE schemaname = ?1::text";
    let tables: Vec<String> = connection.all(sql, &params![schema], |row| row.get("name"))?;
    let advice = nearest(name, tables.iter().map(String::as_str)).map(|near| format!("; did you mean `{near}`?"));
    Ok(format!("there is no such table in the schema `{schema}`{}", advice.unwrap_or_default()))
}
