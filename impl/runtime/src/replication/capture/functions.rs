//! The functions and triggers that run inside an application's transactions. None reads anything that another
//! transaction has written, so none can see an old snapshot or make a serializable transaction fail.

use inlockstep_protocol::Name;
use xxhash_rust::xxh3::xxh3_64;

use super::catalog::Relation;
use super::selection::{LONGEST_VALUE, ROW_SETTINGS, Selection};
use crate::config::ORDER_CALLS;
use crate::store::{literal, quote_postgres as quote};

/// The `source` of a queue's row that only asks for a sweep. Its value is the code of an error, if that is why.
pub(super) const MISSED: &str = "missed";
pub(super) const PUT: &str = "put";
pub(super) const REMOVE: &str = "remove";
const RENUMBER: &str = "renumber_call";

/// A function that runs with the rights of the store's user, so that the application needs none on the queue.
pub(super) struct Function {
    pub(super) name: String,
    pub(super) signature: String,
    header: String,
    pub(super) body: String,
}

impl Function {
    /// A function that only adds a row to the queue. The three are SQL over its parameters.
    fn call(own_schema: &str, name: &str, parameters: &str, [collection, key, value]: [&str; 3]) -> Self {
        let schema = quote(own_schema);
        Self {
            name: name.to_owned(),
            signature: format!("{schema}.{name}({parameters})"),
            header: "RETURNS void".to_owned(),
            body: format!(
                "BEGIN
    INSERT INTO {schema}.capture_queue (collection, source, key, value)
        VALUES ({collection}, '{name}', {key}, {value});
END"
            ),
        }
    }

    /// `put` and `remove`.
    pub(super) fn calls(own_schema: &str) -> Vec<Self> {
        let (collection, value) =
            ("left(coalesce(collection, ''), 100)", format!("left(value::text, {LONGEST_VALUE} + 1)"));
        vec![
            Self::call(own_schema, PUT, "collection text, key text, value jsonb", [collection, "key", &value]),
            Self::call(own_schema, REMOVE, "collection text, key text", [collection, "key", "NULL"]),
        ]
    }

    /// `place`, `confirm` and `cancel`. A literal goes to the `place` that takes text, so that even one which is no JSON
    /// does not fail its transaction.
    pub(super) fn order_calls(own_schema: &str) -> Vec<Self> {
        let queue = literal(ORDER_CALLS);
        let call = |name, parameters, terms: &str| Self::call(own_schema, name, parameters, [&queue, "id", terms]);
        vec![
            call("place", "id text, terms text", &format!("left(terms, {LONGEST_VALUE} + 1)")),
            call("place", "id text, terms jsonb", &format!("left(terms::text, {LONGEST_VALUE} + 1)")),
            call("confirm", "id text", "NULL"),
            call("cancel", "id text", "NULL"),
        ]
    }

    /// The function of the trigger that gives calls their places.
    pub(super) fn renumbering(own_schema: &str) -> Self {
        let schema = quote(own_schema);
        Self {
            name: RENUMBER.to_owned(),
            signature: format!("{schema}.{RENUMBER}()"),
            header: "RETURNS trigger SET enable_seqscan = off SET enable_tidscan = on".to_owned(),
            body: format!(
                "BEGIN
    IF TG_RELID = {}::regclass THEN
        UPDATE {schema}.capture_queue SET seq = DEFAULT WHERE ctid = NEW.ctid;
    END IF;
    RETURN NULL;
END",
                name_literal(own_schema, "capture_queue")
            ),
        }
    }

    /// By default every user may call a function, and attach it to a table.
    pub(super) fn create(&self) -> String {
        let Self { signature, header, body, .. } = self;
        format!(
            "CREATE OR REPLACE FUNCTION {signature} {header}
             LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $${body}$$;
             REVOKE ALL ON FUNCTION {signature} FROM PUBLIC"
        )
    }
}

/// Gives each call its place in the queue at the commit, when its transaction has all of its locks.
pub(super) fn create_renumbering_trigger() -> String {
    format!(
        "CREATE CONSTRAINT TRIGGER {RENUMBER} AFTER INSERT ON capture_queue INITIALLY DEFERRED
             FOR EACH ROW WHEN (NEW.writer IS NULL) EXECUTE FUNCTION {RENUMBER}();
         ALTER TABLE capture_queue ENABLE ALWAYS TRIGGER {RENUMBER}"
    )
}

/// A table's name as a string for `regclass`, which knows only plain quotes.
fn name_literal(schema: &str, table: &str) -> String {
    literal(&[schema, table].map(|part| format!("\"{}\"", part.replace('"', "\"\""))).join("."))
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

fn trigger_function_signature(relation: &Relation, collection: &Name) -> String {
    format!("{}.{}()", quote(&relation.own_schema), quote(&trigger_function_name(collection)))
}

/// The two triggers of a capture.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trigger {
    Rows,
    Truncate,
}

impl Trigger {
    pub(super) const BOTH: [Self; 2] = [Self::Rows, Self::Truncate];

    /// With `always`, which only the table's owner may ask for, it also fires for logical replication and restores.
    pub(super) fn create(self, relation: &Relation, collection: &Name, always: bool) -> String {
        let (suffix, when, level) = match self {
            Self::Rows => ("rows", "AFTER INSERT OR UPDATE OR DELETE", "ROW"),
            Self::Truncate => ("truncate", "BEFORE TRUNCATE", "STATEMENT"),
        };
        let name = quote(&format!("lockstep_{}_{suffix}", short(collection)));
        let (table, function) = (relation.qualified(), trigger_function_signature(relation, collection));
        let create =
            format!("CREATE TRIGGER {name} {when} ON {table}\n    FOR EACH {level} EXECUTE FUNCTION {function};\n");
        if always { format!("{create}ALTER TABLE {table} ENABLE ALWAYS TRIGGER {name};\n") } else { create }
    }
}

impl Selection {
    /// The hash of the trigger's function, with which that marks the changes that it queues.
    pub(super) fn definition(&self) -> String {
        format!("{:016x}", xxh3_64(self.trigger_body("").as_bytes()))
    }

    /// The first line of the trigger's function. Instances with different configurations leave each other's alone.
    pub(super) fn configuration_mark(&self) -> String {
        let configuration = serde_json::to_vec(&self.capture).expect("a capture has only text");
        format!("-- Configuration {:016x}", xxh3_64(&configuration))
    }

    pub(super) fn trigger_function(&self) -> Function {
        Function {
            name: trigger_function_name(&self.capture.collection),
            signature: trigger_function_signature(&self.relation, &self.capture.collection),
            header: format!("RETURNS trigger {}", ROW_SETTINGS.map(|setting| format!("SET {setting}")).join(" ")),
            body: self.trigger_body(&self.definition()),
        }
    }

    /// A trigger stays with its table through a rename, so it checks that its table still has the name. A session
    /// keeps a statement's plan until a table that it names is altered, which is why that name is in the `WHERE`.
    /// Nothing is written in the block that catches errors, so a row costs no subtransaction id.
    fn trigger_body(&self, source: &str) -> String {
        let Relation { schema, name, own_schema, .. } = &self.relation;
        let (mark, table, collection) =
            (self.configuration_mark(), name_literal(schema, name), &self.capture.collection);
        let (key, value, inputs) = (self.key_text(), self.value_text(), self.inputs_text());
        let queue = format!(
            "{}.capture_queue (collection, writer, source, key, value, inputs, removed, added)
            VALUES ('{collection}', txid_current()",
            quote(own_schema)
        );
        format!(
            "{mark}
#variable_conflict use_variable
DECLARE
    old_key text; old_row text; new_key text; new_value text; new_inputs text; failure text;
BEGIN
    BEGIN
        IF TG_RELID IS DISTINCT FROM to_regclass({table}) THEN
            IF (to_regclass({table}) IN (SELECT pg_partition_ancestors(TG_RELID))) IS NOT TRUE THEN
                RETURN NULL;
            END IF;
        END IF;
        IF TG_LEVEL = 'ROW' THEN
            SELECT (SELECT {key} FROM (SELECT (OLD).*) AS t), {key}, {value}, {inputs}
                INTO old_key, new_key, new_value, new_inputs
                FROM (SELECT (NEW).*) AS t WHERE {table}::regclass IS NOT NULL;
        END IF;
    EXCEPTION WHEN OTHERS THEN
        failure := SQLSTATE;
    END;
    IF TG_LEVEL <> 'ROW' OR failure IS NOT NULL THEN
        INSERT INTO {queue}, '{MISSED}', NULL, failure, NULL, NULL, NULL);
        RETURN NULL;
    END IF;
    IF TG_OP <> 'INSERT' AND old_key IS NOT NULL THEN
        old_row := TG_RELID::text || OLD.ctid::text;
        IF TG_OP = 'DELETE' OR old_key IS DISTINCT FROM new_key THEN
            INSERT INTO {queue}, '{source}', old_key, NULL, NULL, old_row, NULL);
            old_row := NULL;
        END IF;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO {queue}, '{source}', new_key, new_value, new_inputs, old_row, TG_RELID::text || NEW.ctid::text);
    END IF;
    RETURN NULL;
END
"
        )
    }
}
