//! A backup, as a script that `psql` runs on an empty database.
//!
//! `pg_dump` would have to be installed, be no older than the server, and be handed the URL's secrets. Behind a
//! transaction pooler it would also leave its session's settings on a connection that other programs get.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::pin::pin;

use futures_util::TryStreamExt;
use itertools::Itertools;

use super::{MIGRATIONS, Postgres, quote};
use crate::store::backend::{Backend, IDENTITY, Isolation};
use crate::store::error::{Result, StoreError};
use crate::store::value::{FromValue, Value, params};

/// The script is one transaction, so one that is cut short restores nothing.
const HEADER: &str = "-- A backup of a Lockstep store. To restore it into an empty database: psql URL --file=THIS_FILE
\\set ON_ERROR_STOP on
BEGIN;
SET LOCAL client_encoding = 'UTF8';
SET LOCAL statement_timeout = 0;";

const COLUMNS: &str = "SELECT quote_ident(attname) AS item FROM pg_attribute
                       WHERE attrelid = to_regclass(?1::text) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

/// The functions through which an application writes to the store: its calls, and its triggers.
const CALLS: &str = "SELECT * FROM (
    WITH own AS (SELECT oid, nspname, nspowner, nspacl FROM pg_namespace WHERE nspname = current_schema()),
    calls AS (
        SELECT p.oid, proowner, proacl,
               format('FUNCTION %I.%I(%s)', nspname, proname, pg_get_function_identity_arguments(p.oid)) AS object
        FROM pg_proc AS p JOIN own ON own.oid = pronamespace
        WHERE prosecdef AND prosrc LIKE '%.capture_queue (%')";

const DEFINITIONS: &str = "
    SELECT format('%s; REVOKE ALL ON %s FROM PUBLIC;', pg_get_functiondef(oid), object) AS item FROM calls) AS items";

/// A role that the server no longer has costs a warning, and not the restore.
const GRANTS: &str = "objects AS (
        SELECT '' AS scope, object, proowner AS owner, proacl AS acl FROM calls
        UNION ALL SELECT '', format('SCHEMA %I', nspname), nspowner, nspacl FROM own WHERE ?2::bigint = 1
        UNION ALL SELECT '', format('TABLE %I', relname), relowner, relacl FROM pg_class JOIN own ON own.oid = relnamespace
            WHERE relname = ANY (string_to_array(?1::text, ' '))
        UNION ALL SELECT format('ALTER DEFAULT PRIVILEGES IN SCHEMA %I ', nspname), 'TABLES', defaclrole, defaclacl
            FROM pg_default_acl JOIN own ON own.oid = defaclnamespace
            WHERE defaclobjtype = 'r' AND pg_get_userbyid(defaclrole) = current_user)
    SELECT format('DO %L;', format(
        'BEGIN %sGRANT %s ON %s TO %s%s; EXCEPTION WHEN undefined_object THEN RAISE WARNING USING MESSAGE = SQLERRM; END',
        scope, privilege_type, object, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(grantee)) END,
        CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)) AS item
    FROM objects, aclexplode(acl) WHERE grantee <> owner) AS items";

impl Postgres {
    pub(super) fn dump(&mut self, path: &Path) -> Result<()> {
        let mut file = BufWriter::new(File::create(path).map_err(unwritable)?);
        self.begin(Isolation::Snapshot)?;
        self.script("SET LOCAL statement_timeout = 0")?;
        let version = self.schema_version()?;
        let migrations = MIGRATIONS.get(..version).ok_or_else(migrated)?;
        let schema = format!("{IDENTITY};\n{}", migrations.join("\n"));
        writeln!(file, "{HEADER}").map_err(unwritable)?;
        if let Some(own) = self.settings.schema.as_ref().map(|own| quote(own.as_str())) {
            // `IF NOT EXISTS` would need the right to create schemas even where this one is there.
            let create = format!("DO $$ BEGIN IF current_schema() IS NULL THEN CREATE SCHEMA {own}; END IF; END $$");
            writeln!(file, "SET LOCAL search_path = {own};\n{create};").map_err(unwritable)?;
        }
        writeln!(file, "{schema}").map_err(unwritable)?;
        for table in tables(&schema) {
            self.dump_table(table, &mut file)?;
        }
        self.dump_grants(&tables(&schema).join(" "), &mut file)?;
        self.end("COMMIT")?;
        // A table that a migration has rewritten looks empty to a snapshot from before it.
        if self.schema_version()? != version {
            return Err(migrated());
        }
        writeln!(file, "ANALYZE {};\nCOMMIT;", tables(&schema).join(", "))
            .and_then(|()| file.flush())
            .map_err(unwritable)
    }

    fn dump_table(&mut self, table: &str, file: &mut impl Write) -> Result<()> {
        let columns: Vec<String> = self.items(COLUMNS, &params![table])?;
        let source = format!("{table} ({})", columns.join(", "));
        // A migration may have put rows there.
        writeln!(file, "TRUNCATE {table};\nCOPY {source} FROM stdin;").map_err(unwritable)?;
        let mut rows = pin!(self.socket.wait(self.client.copy_out(&format!("COPY {source} TO STDOUT")))?);
        while let Some(row) = self.socket.wait(rows.try_next())? {
            file.write_all(&row).map_err(unwritable)?;
        }
        writeln!(file, "\\.").map_err(unwritable)?;
        if columns.iter().any(|column| column == "seq") {
            writeln!(file, "SELECT setval(pg_get_serial_sequence('{table}', 'seq'), max(seq)) FROM {table};")
                .map_err(unwritable)?;
        }
        Ok(())
    }

    /// A start would make the application's functions again, but could not know who may call them.
    fn dump_grants(&mut self, tables: &str, file: &mut impl Write) -> Result<()> {
        let has_own_schema = self.settings.schema.is_some();
        let mut statements: Vec<String> = self.items(&format!("{CALLS} {DEFINITIONS}"), &[])?;
        statements.extend(self.items::<String>(&format!("{CALLS}, {GRANTS}"), &params![tables, has_own_schema])?);
        statements.iter().try_for_each(|statement| writeln!(file, "{statement}")).map_err(unwritable)
    }

    fn schema_version(&mut self) -> Result<usize> {
        Ok(self.items("SELECT schema_version AS item FROM lockstep", &[])?.pop().unwrap_or_default())
    }

    pub(super) fn items<T: FromValue>(&mut self, sql: &str, parameters: &[Value<'_>]) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.query(sql, parameters, &mut |row| row.get("item").map(|item| items.push(item)))?;
        Ok(items)
    }
}

/// The tables that `schema` makes. The database may hold other programs' tables too.
fn tables(schema: &str) -> impl Iterator<Item = &str> {
    schema.lines().filter_map(|line| line.strip_prefix("CREATE TABLE ")?.split([' ', '(']).next())
}

fn migrated() -> StoreError {
    StoreError::Unavailable("the database was migrated during the backup; run it again".to_owned())
}

fn unwritable(error: io::Error) -> StoreError {
    StoreError::Unavailable(error.to_string())
}
