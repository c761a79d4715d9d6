//! The SQL that a capture installs, and with which its snapshot reads a table. A user's name enters it only quoted.

use inlockstep_protocol::{Json, Name};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::catalog::Table;
use crate::store::quote_postgres as quote;

/// The `source` of a queue's row that says only that a trigger could not read its change.
pub(super) const MISSED: &str = "missed";
pub(super) const PUT: &str = "put";
pub(super) const REMOVE: &str = "remove";

/// A value is cut off past this many characters. That is more than a record has, to leave room for spacing.
pub(super) const LONGEST_VALUE: usize = 4 * Json::MAX_BYTES;

/// With these, a row gives the same JSON in any session, and no policy can hide it silently.
const ROW_SETTINGS: [&str; 6] = [
    "TimeZone = 'UTC'",
    "DateStyle = 'ISO'",
    "IntervalStyle = 'iso_8601'",
    "extra_float_digits = 1",
    "bytea_output = 'hex'",
    "row_security = off",
];

/// A function that runs with the rights of the store's user, so that the application needs none on the queue.
pub(super) struct Function {
    pub(super) name: String,
    signature: String,
    header: String,
    pub(super) body: String,
}

impl Function {
    /// `put` and `remove`.
    pub(super) fn calls(own_schema: &str) -> [Self; 2] {
        let schema = quote(own_schema);
        let call = |name: &str, parameters: &str, value: &str| Self {
            name: name.to_owned(),
            signature: format!("{schema}.{name}({parameters})"),
            header: "RETURNS void".to_owned(),
            body: format!(
                "BEGIN
    INSERT INTO {schema}.capture_queue (collection, source, key, value)
        VALUES (left(coalesce(collection, ''), 100), '{name}', key, {value});
END"
            ),
        };
        [
            call(PUT, "collection text, key text, value jsonb", &format!("left(value::text, {LONGEST_VALUE} + 1)")),
            call(REMOVE, "collection text, key text", "NULL"),
        ]
    }

    pub(super) fn create(&self) -> String {
        let Self { signature, header, body, .. } = self;
        format!(
            "CREATE OR REPLACE FUNCTION {signature} {header}
             LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $${body}$$"
        )
    }

    /// By default every user may call a function.
    pub(super) fn restrict(&self) -> String {
        format!("REVOKE ALL ON FUNCTION {} FROM PUBLIC", self.signature)
    }
}

/// PostgreSQL would cut a name short at 63 bytes, so a long one ends in its hash.
fn short(collection: &Name) -> String {
    match collection.as_str() {
        name if name.len() <= 40 => name.to_owned(),
        name => format!("{}_{:016x}", &name[..24], xxh3_64(name.as_bytes())),
    }
}

pub(super) fn trigger_function_name(collection: &Name) -> String {
    format!("capture_{}", short(collection))
}

/// The two triggers of a capture.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trigger {
    Rows,
    Truncate,
}

impl Trigger {
    pub(super) const BOTH: [Self; 2] = [Self::Rows, Self::Truncate];
}

impl Table {
    fn qualified(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.name))
    }

    /// The table as `t`. A table that inherits from it fires none of its triggers, so its rows are left out.
    fn rows(&self) -> String {
        format!("{}{} AS t", if self.is_partitioned { "" } else { "ONLY " }, self.qualified())
    }

    /// The row `t` as JSON text. `jsonb` would refuse some values of a `json` column.
    fn value(&self) -> String {
        let json = match &self.columns {
            None => "to_json(t.*)".to_owned(),
            Some(columns) => {
                let list = columns.iter().map(|column| format!("t.{}", quote(column))).join(", ");
                format!("(SELECT to_json(c.*) FROM (SELECT {list}) AS c)")
            }
        };
        format!("left({json}::text, {LONGEST_VALUE} + 1)")
    }

    /// The hash of the trigger's function, with which that marks the changes that it queues.
    pub(super) fn definition(&self) -> String {
        format!("{:016x}", xxh3_64(self.trigger_body("").as_bytes()))
    }

    pub(super) fn trigger_function(&self) -> Function {
        let name = trigger_function_name(&self.collection);
        // In a serializable transaction, a scan of a small table would make its writers conflict with each other.
        let settings = ROW_SETTINGS.into_iter().chain(["enable_seqscan = off", "jit = off"]);
        Function {
            signature: format!("{}.{}()", quote(&self.own_schema), quote(&name)),
            header: format!("RETURNS trigger {}", settings.map(|setting| format!("SET {setting}")).join(" ")),
            body: self.trigger_body(&self.definition()),
            name,
        }
    }

    /// It queues a row as it is now, and not `NEW`: another trigger may have changed it again, and had that queued
    /// first. Nothing is written in the block that catches errors, so a row costs no subtransaction id.
    fn trigger_body(&self, source: &str) -> String {
        let (rows, key, value, collection) = (self.rows(), quote(&self.key), self.value(), &self.collection);
        let queue = format!("{}.capture_queue (collection, source, key, value)", quote(&self.own_schema));
        let by_key = |row| format!("(SELECT {value} FROM {rows} WHERE t.{key} = ({row}).{key})");
        let (old, mut new) = (by_key("OLD"), by_key("NEW"));
        if !self.is_partitioned {
            new = format!("coalesce((SELECT {value} FROM {rows} WHERE t.ctid = NEW.ctid),\n                {new})");
        }
        format!(
            "
#variable_conflict use_variable
DECLARE
    old_key text; old_value text; new_key text; new_value text;
BEGIN
    BEGIN
        IF TG_OP = 'TRUNCATE' THEN
            INSERT INTO {queue} SELECT '{collection}', '{source}', t.{key}, NULL FROM {rows} WHERE t.{key} IS NOT NULL;
            RETURN NULL;
        END IF;
        IF TG_OP <> 'DELETE' THEN
            new_key := (NEW).{key};
            new_value := {new};
        END IF;
        IF TG_OP <> 'INSERT' THEN
            old_key := nullif((OLD).{key}::text, new_key);
        END IF;
        IF old_key IS NOT NULL THEN
            old_value := {old};
        END IF;
    EXCEPTION
        WHEN transaction_rollback THEN RAISE;
        WHEN OTHERS THEN
            INSERT INTO {queue} VALUES ('{collection}', '{MISSED}', NULL, SQLERRM);
            RETURN NULL;
    END;
    IF old_key IS NOT NULL THEN
        INSERT INTO {queue} VALUES ('{collection}', '{source}', old_key, old_value);
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO {queue} VALUES ('{collection}', '{source}', new_key, new_value);
    END IF;
    RETURN NULL;
END
"
        )
    }

    /// With `always`, which only the table's owner may ask for, it also fires for logical replication and restores.
    pub(super) fn create_trigger(&self, trigger: Trigger, always: bool) -> String {
        let (suffix, when, level) = match trigger {
            Trigger::Rows => ("rows", "AFTER INSERT OR UPDATE OR DELETE", "ROW"),
            Trigger::Truncate => ("truncate", "BEFORE TRUNCATE", "STATEMENT"),
        };
        let name = quote(&format!("lockstep_{}_{suffix}", short(&self.collection)));
        let (table, function) = (self.qualified(), self.trigger_function().signature);
        let create =
            format!("CREATE TRIGGER {name} {when} ON {table}\n    FOR EACH {level} EXECUTE FUNCTION {function};\n");
        if always { format!("{create}ALTER TABLE {table} ENABLE ALWAYS TRIGGER {name};\n") } else { create }
    }

    /// What a snapshot's transaction sets. It gives way to a migration, so that the queue does not wait with it.
    pub(super) fn snapshot_settings() -> String {
        ROW_SETTINGS
            .into_iter()
            .chain(["lock_timeout = '100ms'"])
            .map(|setting| format!("SET LOCAL {setting};"))
            .join(" ")
    }

    /// Up to `?2` rows past the key `?1`, or from the start if that is NULL.
    pub(super) fn select_page(&self) -> String {
        let (rows, key, value) = (self.rows(), quote(&self.key), self.value());
        let (kind, least) = self.key_type.sql();
        format!(
            "SELECT t.{key}::text AS key, {value} AS value FROM {rows}
             WHERE t.{key} >= coalesce(?1::text, {least})::{kind} AND t.{key} IS DISTINCT FROM ?1::text::{kind}
             ORDER BY t.{key} LIMIT ?2"
        )
    }

    /// The first few rows that have no key.
    pub(super) fn select_keyless(&self) -> String {
        let (rows, key, value) = (self.rows(), quote(&self.key), self.value());
        format!("SELECT NULL::text AS key, {value} AS value FROM {rows} WHERE t.{key} IS NULL LIMIT 20")
    }

    /// Those keys of the JSON list `?1` that have a row.
    pub(super) fn select_keys(&self) -> String {
        let (rows, key, (kind, _)) = (self.rows(), quote(&self.key), self.key_type.sql());
        format!(
            "SELECT t.{key}::text AS key FROM {rows}
             WHERE t.{key} = ANY (ARRAY(SELECT json_array_elements_text(?1::text::json))::{kind}[])"
        )
    }
}
