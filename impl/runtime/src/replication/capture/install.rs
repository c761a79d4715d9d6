//! Installs a capture's functions and triggers, sees whether they are whole, and removes them.

use std::time::Duration;

use inlockstep_protocol::Name;

use super::catalog::{Relation, refusal};
use super::functions::{Function, Trigger, create_renumbering_trigger, trigger_function_name};
use super::selection::Selection;
use super::tables::{forget_capture, remember_columns};
use crate::config::Capture;
use crate::store::{Connection, Isolation, Result, params, quote_postgres as quote};

/// While Lockstep waits for a table's lock, its writers wait too. So it never waits longer than this at a time.
pub(crate) const LONGEST_LOCK_WAIT: Duration = Duration::from_secs(2);

const FUNCTION: &str = "
    SELECT oid::bigint AS oid, prosrc AS body FROM pg_proc
    WHERE proname = ?1::text AND pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())";

/// The table's owner needs the function to make a trigger, and so to make a partition.
const GRANTS: &str = "
    SELECT (has_function_privilege(?2::text::name, ?1::bigint::oid, 'EXECUTE')
        AND NOT has_function_privilege('public', ?1::bigint::oid, 'EXECUTE'))::int::bigint AS are_right";

const TRIGGERS: &str = "
    SELECT (tgtype & 1)::bigint AS is_for_rows, (tgenabled IN ('O', 'A'))::int::bigint AS is_enabled
    FROM pg_trigger WHERE tgrelid = ?2::bigint::oid AND tgfoid = ?1::bigint::oid";

/// How what is installed compares with what a capture needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Installation {
    Whole,
    /// A trigger is disabled, which is left to the table's owner.
    Disabled,
    /// The table has changed or was replaced since.
    Outdated,
    /// An instance with another configuration has installed its own.
    Foreign,
    Absent,
}

/// What is installed of a capture.
struct Installed {
    body: String,
    has_grants: bool,
    /// Those on its table, and whether each is enabled. One on any other table does nothing.
    triggers: Vec<(Trigger, bool)>,
}

impl Installed {
    fn read(connection: &mut Connection, Selection { capture, relation, .. }: &Selection) -> Result<Option<Self>> {
        let Some((function, body)) = find(connection, &trigger_function_name(&capture.collection))? else {
            return Ok(None);
        };
        let has_grants = connection.one(GRANTS, &params![function, &relation.owner], |row| row.get("are_right"))?;
        let triggers = connection.all(TRIGGERS, &params![function, relation.oid], |row| {
            Ok((if row.get("is_for_rows")? { Trigger::Rows } else { Trigger::Truncate }, row.get("is_enabled")?))
        })?;
        Ok(Some(Self { body, has_grants: has_grants == Some(true), triggers }))
    }

    fn has_function(&self, function: &Function) -> bool {
        self.body == function.body && self.has_grants
    }

    fn missing(&self) -> Vec<Trigger> {
        Trigger::BOTH.into_iter().filter(|wanted| self.triggers.iter().all(|(kind, _)| kind != wanted)).collect()
    }
}

impl Installation {
    pub(super) fn of(connection: &mut Connection, selection: &Selection) -> Result<Self> {
        Ok(match Installed::read(connection, selection)? {
            None => Self::Absent,
            Some(found) if !found.body.starts_with(&selection.configuration_mark()) => Self::Foreign,
            Some(found) if !found.has_function(&selection.trigger_function()) || !found.missing().is_empty() => {
                Self::Outdated
            }
            Some(found) if found.triggers.iter().any(|(_, is_enabled)| !is_enabled) => Self::Disabled,
            Some(_) => Self::Whole,
        })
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
fn altering<T>(
    connection: &mut Connection,
    lock_wait: Duration,
    work: impl FnOnce(&mut Connection) -> Result<T>,
) -> Result<T> {
    connection.transaction(Isolation::Exclusive, |connection| {
        connection.script(&format!("SET LOCAL lock_timeout = {}", lock_wait.as_millis()))?;
        work(connection)
    })
}

/// Installs `put` and `remove`.
pub(crate) fn install_calls(connection: &mut Connection) -> Result<()> {
    install_functions(connection, Function::calls)
}

/// Installs functions that add to the queue, which are given the store's schema, and the trigger that orders their calls.
pub(super) fn install_functions(connection: &mut Connection, calls: fn(&str) -> Vec<Function>) -> Result<()> {
    altering(connection, LONGEST_LOCK_WAIT, |connection| {
        let schema = own_schema(connection)?;
        for function in calls(&schema).into_iter().chain([Function::renumbering(&schema)]) {
            // One name may have several functions.
            let bodies: Vec<String> = connection.all(FUNCTION, &params![&function.name], |row| row.get("body"))?;
            if !bodies.contains(&function.body) {
                connection.script(&function.create())?;
            }
        }
        let sql = "SELECT 1::bigint FROM pg_trigger WHERE tgrelid = 'capture_queue'::regclass AND tgdeferrable";
        let has_trigger = connection.one(sql, &[], |_| Ok(()))?.is_some();
        if has_trigger { Ok(()) } else { connection.script(&create_renumbering_trigger()) }
    })
}

/// Installs what is missing or outdated. Only a missing trigger takes the table's lock.
pub(crate) fn install(connection: &mut Connection, capture: &Capture, lock_wait: Duration) -> Result<()> {
    // The function is committed first, so that a team's own migration finds it where the triggers are refused.
    let selection = altering(connection, lock_wait, |connection| {
        let selection = Selection::find(connection, capture)?;
        let function = selection.trigger_function();
        remember_columns(connection, &capture.collection, &selection.first_columns)?;
        if !Installed::read(connection, &selection)?.is_some_and(|installed| installed.has_function(&function)) {
            let (create, signature, owner) = (function.create(), &function.signature, quote(&selection.relation.owner));
            connection.script(&format!("{create}; GRANT EXECUTE ON FUNCTION {signature} TO {owner}"))?;
        }
        Ok(selection)
    })?;
    altering(connection, lock_wait, |connection| {
        let missing = Installed::read(connection, &selection)?.map(|installed| installed.missing()).unwrap_or_default();
        let relation @ Relation { role, may_trigger, is_owned, .. } = &selection.relation;
        if !missing.is_empty() && !may_trigger {
            let advice = "Grant that, or have the table's owner run what `lockstep captures sql` prints";
            return Err(refusal(capture, format_args!("the user {role} lacks the privilege TRIGGER on it. {advice}")));
        }
        missing
            .iter()
            .try_for_each(|trigger| connection.script(&trigger.create(relation, &capture.collection, *is_owned)))
    })
}

/// The statements that make the table's triggers. They stay the same when its columns or its configuration change.
pub(crate) fn triggers_script(relation: &Relation, collection: &Name) -> String {
    Trigger::BOTH.map(|trigger| trigger.create(relation, collection, true)).concat()
}

/// Removes a collection's triggers, wherever they are. Its records stay, and so do the changes that are queued.
pub(crate) fn remove(connection: &mut Connection, collection: &Name) -> Result<()> {
    altering(connection, LONGEST_LOCK_WAIT, |connection| {
        // Only a table's owner may drop its triggers by name, but they also go with their function.
        let function = format!("{}.{}", quote(&own_schema(connection)?), quote(&trigger_function_name(collection)));
        connection.script(&format!("DROP FUNCTION IF EXISTS {function}() CASCADE"))?;
        forget_capture(connection, collection)
    })
}
