//! Installs a capture's functions and triggers, sees whether they are whole, and removes them.

use std::time::Duration;

use inlockstep_protocol::Name;
use itertools::Itertools;

use super::catalog::Table;
use super::sql::{Function, Trigger, trigger_function_name};
use super::tables::forget_snapshot;
use crate::store::{Connection, Isolation, Result, StoreError, params, quote_postgres as quote};

/// While Lockstep waits for a table's lock, its writers wait too. So it never waits longer than this at a time.
pub(crate) const LONGEST_LOCK_WAIT: Duration = Duration::from_secs(2);

const FUNCTION: &str = "
    SELECT oid::bigint AS oid, prosrc AS body FROM pg_proc
    WHERE proname = ?1::text AND pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())";

/// The row's `xmin` changes whenever a trigger is disabled or enabled, however briefly.
const TRIGGERS: &str = "
    SELECT t.oid || ' ' || t.xmin::text AS identity, (t.tgtype & 1)::bigint AS is_for_rows,
        (t.tgenabled IN ('O', 'A'))::int::bigint AS is_enabled, (t.tgrelid = ?2::bigint::oid)::int::bigint AS is_on_table,
        (?2::bigint::oid IN (SELECT relid FROM pg_partition_ancestors(t.tgrelid)))::int::bigint AS is_on_partition
    FROM pg_depend AS d JOIN pg_trigger AS t ON t.oid = d.objid
    WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = ?1::bigint::oid AND d.classid = 'pg_trigger'::regclass
    ORDER BY t.oid";

/// What is installed of a capture.
#[derive(Default)]
struct Installed {
    body: Option<String>,
    triggers: Vec<InstalledTrigger>,
}

struct InstalledTrigger {
    identity: String,
    kind: Trigger,
    is_enabled: bool,
    is_on_table: bool,
    is_on_partition: bool,
}

impl Installed {
    fn read(connection: &mut Connection, table: &Table) -> Result<Self> {
        let Some((function, body)) = find(connection, &trigger_function_name(&table.collection))? else {
            return Ok(Self::default());
        };
        let triggers = connection.all(TRIGGERS, &params![function, table.oid], |row| {
            Ok(InstalledTrigger {
                identity: row.get("identity")?,
                kind: if row.get("is_for_rows")? { Trigger::Rows } else { Trigger::Truncate },
                is_enabled: row.get("is_enabled")?,
                is_on_table: row.get("is_on_table")?,
                is_on_partition: row.get("is_on_partition")?,
            })
        })?;
        Ok(Self { body: Some(body), triggers })
    }

    fn missing(&self) -> Vec<Trigger> {
        let is_there = |kind| self.triggers.iter().any(|trigger| trigger.is_on_table && trigger.kind == kind);
        Trigger::BOTH.into_iter().filter(|kind| !is_there(*kind)).collect()
    }
}

/// A function's id and its body.
fn find(connection: &mut Connection, name: &str) -> Result<Option<(i64, String)>> {
    connection.one(FUNCTION, &params![name], |row| Ok((row.get("oid")?, row.get("body")?)))
}

fn own_schema(connection: &mut Connection) -> Result<String> {
    let schema = connection.one("SELECT current_schema()::text AS name", &[], |row| row.get("name"))?;
    Ok(schema.unwrap_or_default())
}

/// Instances that start together take turns at this.
fn altering(
    connection: &mut Connection,
    lock_wait: Duration,
    work: impl FnOnce(&mut Connection) -> Result<()>,
) -> Result<()> {
    connection.transaction(Isolation::Exclusive, |connection| {
        connection.script(&format!("SET LOCAL lock_timeout = {}", lock_wait.as_millis()))?;
        work(connection)
    })
}

/// Installs `put` and `remove`.
pub(crate) fn install_calls(connection: &mut Connection) -> Result<()> {
    altering(connection, LONGEST_LOCK_WAIT, |connection| {
        for function in Function::calls(&own_schema(connection)?) {
            if find(connection, &function.name)?.is_none_or(|(_, body)| body != function.body) {
                connection.script(&format!("{}; {}", function.create(), function.restrict()))?;
            }
        }
        Ok(())
    })
}

/// Installs what is missing or outdated. Only a missing trigger takes the table's lock.
pub(crate) fn install(connection: &mut Connection, table: &Table, lock_wait: Duration) -> Result<()> {
    // The function is committed first, so that a team's own migration finds it where the triggers are refused.
    altering(connection, lock_wait, |connection| {
        let mut installed = Installed::read(connection, table)?;
        if installed.triggers.iter().any(|trigger| !trigger.is_on_table && !trigger.is_on_partition) {
            drop_function(connection, &table.collection)?;
            installed = Installed::default();
        }
        let function = table.trigger_function();
        if installed.body.as_ref() == Some(&function.body) { Ok(()) } else { connection.script(&function.create()) }
    })?;
    altering(connection, lock_wait, |connection| {
        let missing = Installed::read(connection, table)?.missing();
        if !missing.is_empty() && !table.may_trigger {
            let Table { schema, name, role, .. } = table;
            return Err(StoreError::Refused(format!(
                "cannot capture `{schema}.{name}`: the user {role} lacks the privilege TRIGGER on it. Grant that, or \
                 have the table's owner run what `lockstep captures sql` prints"
            )));
        }
        missing.into_iter().try_for_each(|trigger| connection.script(&table.create_trigger(trigger, table.is_owned)))
    })
}

/// The statements that make the table's triggers. They stay the same when its columns or `columns` change.
pub(crate) fn triggers_script(table: &Table) -> String {
    Trigger::BOTH.map(|trigger| table.create_trigger(trigger, true)).concat()
}

/// Text that changes whenever a trigger may have missed a change. It is refused while one may be missing changes.
pub(super) fn identify_triggers(connection: &mut Connection, table: &Table) -> Result<String> {
    let installed = Installed::read(connection, table)?;
    let cause = if !installed.missing().is_empty() {
        "its triggers are missing; run `lockstep captures install`, or restart the service"
    } else if installed.triggers.iter().any(|trigger| !trigger.is_enabled) {
        "one of its triggers is disabled"
    } else if installed.body != Some(table.trigger_function().body) {
        "its trigger was installed for another `table`, `key` or `columns`; restart the service with the new ones"
    } else {
        return Ok(installed.triggers.iter().map(|trigger| &trigger.identity).join("\n"));
    };
    Err(StoreError::Refused(format!("cannot capture `{}.{}`: {cause}", table.schema, table.name)))
}

/// Removes a collection's triggers, wherever they are. Its records stay, and so do the changes that are queued.
pub(crate) fn remove(connection: &mut Connection, collection: &Name) -> Result<()> {
    altering(connection, LONGEST_LOCK_WAIT, |connection| {
        drop_function(connection, collection)?;
        forget_snapshot(connection, collection)
    })
}

/// Only a table's owner may drop its triggers by name, but they also go with their function.
fn drop_function(connection: &mut Connection, collection: &Name) -> Result<()> {
    let function = format!("{}.{}", quote(&own_schema(connection)?), quote(&trigger_function_name(collection)));
    connection.script(&format!("DROP FUNCTION IF EXISTS {function}() CASCADE"))
}
