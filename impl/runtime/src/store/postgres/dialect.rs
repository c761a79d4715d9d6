use crate::store::dialect::Dialect;

pub(super) static DIALECT: Dialect = Dialect {
    quote,
    json: "jsonb",
    default_collation: "\"default\"",
    members: "json_each_text(?1::text::json)",
    is_member: "key = ANY (ARRAY(SELECT json_object_keys(?1::text::json)))",
    for_each_member: |table, condition| {
        format!("{} AS n, LATERAL (SELECT * FROM {table} AS j WHERE {condition} OFFSET 0) AS j", DIALECT.members)
    },
    among: |query| format!("= ANY (ARRAY({query}))"),
    member: |json, name, kind| {
        let (name, object) = (quote(name), format!("CASE WHEN {json} LIKE '{{%' THEN {json} ELSE '{{}}' END::json"));
        format!("(SELECT r.{name} FROM json_to_record({object}) AS r ({name} {kind}))")
    },
    // TRUNCATE gives a table a new file.
    table_identity: "SELECT oid || ' ' || relfilenode AS identity FROM pg_class WHERE relname = ?1::text
        AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = coalesce(?2::text, current_schema()))",
    fail_early: "SET LOCAL lock_timeout = '100ms'; SET LOCAL statement_timeout = '2s'; SET CONSTRAINTS ALL IMMEDIATE",
    see_all_rows: "SET LOCAL row_security = off",
    forget_statistics,
};

/// Giving a column its own type again drops its statistics, and rewrites nothing.
fn forget_statistics(table: &str, column: &str) -> String {
    let (name, column) = (literal(column), quote(column));
    format!(
        "DO $$ DECLARE kind text; BEGIN
             SELECT format_type(atttypid, atttypmod) INTO kind FROM pg_attribute
             WHERE attrelid = to_regclass($name${table}$name$) AND attname = {name} AND attstattarget IS DISTINCT FROM 0;
             IF FOUND THEN
                 EXECUTE format('ALTER TABLE %s ALTER %2$s TYPE %3$s, ALTER %2$s SET STATISTICS 0',
                     $name${table}$name$, $name${column}$name$, kind);
             END IF;
         END $$"
    )
}

/// Any text as a string, which has no character that would end a function's body.
pub(crate) fn literal(text: &str) -> String {
    let escape = |it: char| if "'\\$".contains(it) { format!("\\x{:02x}", u32::from(it)) } else { it.to_string() };
    format!("E'{}'", text.chars().map(escape).collect::<String>())
}

/// The result has no character that means something in a string, in a function's body or among a query's parameters.
pub(crate) fn quote(name: &str) -> String {
    let is_special = |character: char| "\"'\\$?".contains(character) || character.is_ascii_control();
    let escape = |it: char| if is_special(it) { format!("\\{:04x}", u32::from(it)) } else { it.to_string() };
    let prefix = if name.contains(is_special) { "U&" } else { "" };
    format!("{prefix}\"{}\"", name.chars().map(escape).collect::<String>())
}

/// SQL from outside as a part of a query, where its question marks are then no parameters.
pub(crate) fn verbatim(sql: &str) -> String {
    sql.replace('?', "??")
}
