//! What PostgreSQL's catalog says of a captured table, and whether it can be captured.

use inlockstep_input::{nearest, unknown};
use inlockstep_protocol::Name;
use itertools::Itertools;

use crate::config::{Capture, Identifier};
use crate::store::{Connection, Result, Row, StoreError, params};

const TABLE: &str = "
    SELECT c.oid::bigint AS oid, n.nspname::text AS schema, c.relname::text AS name, c.relkind::text AS kind,
        c.relpersistence::text AS persistence, quote_ident(current_user) AS role,
        coalesce(current_schema(), ?3::text)::text AS own_schema,
        has_schema_privilege(n.oid, 'USAGE')::int::bigint AS may_use,
        has_table_privilege(c.oid, 'SELECT')::int::bigint AS may_select,
        has_table_privilege(c.oid, 'TRIGGER')::int::bigint AS may_trigger,
        pg_has_role(c.relowner, 'USAGE')::int::bigint AS is_owned,
        row_security_active(c.oid)::int::bigint AS hides_rows
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE n.nspname IN (?1::text::name, lower(?1::text)::name) AND c.relname IN (?2::text::name, lower(?2::text)::name)
    ORDER BY n.nspname <> ?1::text, c.relname <> ?2::text LIMIT 1";

const COLUMNS: &str = "
    SELECT a.attname::text AS name, format_type(a.atttypid, a.atttypmod) AS type,
        format_type(coalesce(nullif(t.typbasetype, 0), t.oid), NULL) AS base_type,
        EXISTS (SELECT FROM pg_index WHERE indrelid = a.attrelid AND indisprimary
                AND a.attnum = ANY (indkey[0:indnkeyatts - 1]))::int::bigint AS is_primary,
        EXISTS (SELECT FROM pg_index WHERE indrelid = a.attrelid AND indisunique AND indimmediate AND indisvalid
                AND indpred IS NULL AND indnkeyatts = 1 AND indkey[0] = a.attnum)::int::bigint AS is_unique
    FROM pg_attribute AS a JOIN pg_type AS t ON t.oid = a.atttypid
    WHERE a.attrelid = ?1::bigint::oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

/// These functions see the catalog as it is now, and not as the transaction's snapshot has it.
const FILES: &str = "
    SELECT coalesce(string_agg(pg_relation_filenode(relid)::text, ' ' ORDER BY relid), '') AS files
    FROM to_regclass(format('%I.%I', ?1::text, ?2::text)) AS root,
        LATERAL (SELECT root AS relid UNION SELECT relid FROM pg_partition_tree(root)) AS tree";

/// A table that can be captured. Its names are as the catalog has them.
pub(crate) struct Table {
    pub(super) collection: Name,
    pub(super) oid: i64,
    pub(super) schema: String,
    pub(super) name: String,
    pub(super) is_partitioned: bool,
    pub(super) key: String,
    pub(super) key_type: KeyType,
    /// None for all, including those that are added later.
    pub(super) columns: Option<Vec<String>>,
    /// The names and types of the captured columns.
    pub(super) layout: String,
    /// Where the store's tables are.
    pub(super) own_schema: String,
    /// The store's user, quoted for SQL.
    pub(super) role: String,
    pub(super) may_trigger: bool,
    pub(super) is_owned: bool,
}

#[derive(Clone, Copy)]
pub(super) enum KeyType {
    Integer,
    Uuid,
    Text,
}

impl KeyType {
    /// The type's name and its least value, in SQL.
    pub(super) fn sql(self) -> (&'static str, &'static str) {
        match self {
            Self::Integer => ("bigint", "'-9223372036854775808'"),
            Self::Uuid => ("uuid", "'00000000-0000-0000-0000-000000000000'"),
            Self::Text => ("text", "''"),
        }
    }

    /// Whether PostgreSQL prints some value of the type as exactly this text.
    pub(super) fn can_spell(self, key: &str) -> bool {
        match self {
            Self::Integer => key.parse::<i64>().is_ok_and(|number| number.to_string() == key),
            Self::Uuid => key.parse::<uuid::Uuid>().is_ok_and(|uuid| uuid.to_string() == key),
            Self::Text => true,
        }
    }
}

struct Column {
    name: String,
    type_name: String,
    base_type: String,
    is_primary: bool,
    is_unique: bool,
}

impl Table {
    /// It is [`Refused`](StoreError::Refused) if the table, a column or a privilege is missing.
    pub(crate) fn find(connection: &mut Connection, capture: &Capture) -> Result<Self> {
        let refused = |cause| StoreError::Refused(format!("cannot capture `{}`: {cause}", capture.table));
        let schema = capture.table.schema.as_ref().map_or("public", Identifier::as_str);
        let name = capture.table.name.as_str();
        // `lockstep captures sql` may run before that schema is made.
        let own_schema = connection.schema().map(str::to_owned);
        let read = |row: &Row<'_>| Ok((Self::read(row, &capture.collection)?, objection(row)?));
        let table = match connection.one(TABLE, &params![schema, name, own_schema], read)? {
            Some((table, None)) => table,
            Some((_, Some(objection))) => return Err(refused(objection)),
            None => return Err(refused(no_such_table(connection, schema, name)?)),
        };
        let columns = connection.all(COLUMNS, &params![table.oid], |row| {
            Ok(Column {
                name: row.get("name")?,
                type_name: row.get("type")?,
                base_type: row.get("base_type")?,
                is_primary: row.get("is_primary")?,
                is_unique: row.get("is_unique")?,
            })
        })?;
        table.with_columns(capture, &columns).map_err(refused)
    }

    /// The files that hold its rows. They change when it is truncated, rewritten or replaced, or gains or loses a
    /// partition.
    pub(super) fn files(&self, connection: &mut Connection) -> Result<String> {
        let files = connection.one(FILES, &params![&self.schema, &self.name], |row| row.get("files"))?;
        Ok(files.unwrap_or_default())
    }

    fn read(row: &Row<'_>, collection: &Name) -> Result<Self> {
        Ok(Self {
            collection: collection.clone(),
            oid: row.get("oid")?,
            schema: row.get("schema")?,
            name: row.get("name")?,
            is_partitioned: row.get::<String>("kind")? == "p",
            key: String::new(),
            key_type: KeyType::Text,
            columns: None,
            layout: String::new(),
            own_schema: row.get("own_schema")?,
            role: row.get("role")?,
            may_trigger: row.get("may_trigger")?,
            is_owned: row.get("is_owned")?,
        })
    }

    fn with_columns(self, capture: &Capture, all: &[Column]) -> Result<Self, String> {
        let key = match &capture.key {
            Some(name) => column(all, name)?,
            None => (all.iter().filter(|column| column.is_primary).exactly_one())
                .map_err(|_| "it has no primary key of one column; name a unique column in `key`")?,
        };
        let key_type = match key.base_type.as_str() {
            "smallint" | "integer" | "bigint" => KeyType::Integer,
            "uuid" => KeyType::Uuid,
            "text" | "character varying" => KeyType::Text,
            other => return Err(format!("its key `{}` is of type {other}; use an integer, a UUID or text", key.name)),
        };
        if !key.is_unique {
            return Err(format!("its key `{}` needs a unique index of its own, which is not deferrable", key.name));
        }
        let captured: Vec<_> = match &capture.columns {
            Some(names) => names.iter().map(|name| column(all, name)).try_collect()?,
            None => all.iter().collect(),
        };
        Ok(Self {
            key: key.name.clone(),
            key_type,
            columns: capture.columns.as_ref().map(|_| captured.iter().map(|column| column.name.clone()).collect()),
            layout: captured.iter().map(|column| format!("{} {}", column.name, column.type_name)).join("\n"),
            ..self
        })
    }
}

/// SQL stores a name that was written without quotes in lower case, so that spelling is found too.
fn column<'c>(all: &'c [Column], name: &Identifier) -> Result<&'c Column, String> {
    let named = |name: &str| all.iter().find(|column| column.name == name);
    let found = named(name.as_str()).or_else(|| named(&name.as_str().to_ascii_lowercase()));
    found.ok_or_else(|| unknown("column", name.as_str(), all.iter().map(|column| column.name.as_str())))
}

fn objection(table: &Row<'_>) -> Result<Option<String>> {
    let role: String = table.get("role")?;
    Ok(Some(if !["r", "p"].contains(&table.get::<String>("kind")?.as_str()) {
        "it is not a table".to_owned()
    } else if table.get::<String>("persistence")? != "p" {
        "it is unlogged, so a crash would empty it unnoticed".to_owned()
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
