//! The SQL that differs between databases, for statements on an application's tables.

use crate::config::TableName;

pub(crate) struct Dialect {
    /// Makes any text an identifier.
    pub(crate) quote: fn(&str) -> String,
    /// The type of a column that holds JSON.
    pub(crate) json: &'static str,
    /// That of a text column which names none. Its index serves only comparisons in this collation.
    pub(crate) default_collation: &'static str,
    /// A table of the members of the JSON object in `?1`, with the columns `key` and `value`.
    pub(crate) members: &'static str,
    /// The condition that `key` is the name of one of those members.
    pub(crate) is_member: &'static str,
    /// For a `FROM`: each of those members as `n`, with the rows `j` of a table that a condition finds for it. The table is
    /// searched for each member, whatever a planner makes of it while it is small.
    pub(crate) for_each_member: fn(table: &str, condition: &str) -> String,
    /// What follows a column that is searched for each result of a query, likewise.
    pub(crate) among: fn(query: &str) -> String,
    /// The member `name` of the value whose text is the SQL `json`, for a column of type `kind`. NULL if it has none.
    pub(crate) member: fn(json: &str, name: &str, kind: &str) -> String,
    /// Gives the `identity` of the table `?1` in the schema `?2`, which changes when the table is made anew.
    pub(crate) table_identity: &'static str,
    /// Makes the statements after it fail soon where they would wait, and at once where their commit would fail.
    pub(super) fail_early: &'static str,
    /// Makes the rest of a transaction fail where a table would hide rows from it.
    pub(crate) see_all_rows: &'static str,
    /// Drops the statistics of a quoted table's column, and keeps it from getting new ones.
    pub(crate) forget_statistics: fn(table: &str, column: &str) -> String,
}

impl Dialect {
    pub(crate) fn table(&self, TableName { schema, name }: &TableName) -> String {
        let schema = schema.as_ref().map(|schema| (self.quote)(schema.as_str()) + ".");
        schema.unwrap_or_default() + &(self.quote)(name.as_str())
    }
}
