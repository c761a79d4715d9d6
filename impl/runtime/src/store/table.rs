//! Tables as data, from which each database gets the statements that suit it: SQLite runs a prepared statement for
//! each row of a batch, and PostgreSQL one statement over arrays.

use std::sync::Arc;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub(crate) struct Column {
    name: &'static str,
    postgres_type: &'static str,
}

pub(crate) const fn text(name: &'static str) -> Column {
    Column { name, postgres_type: "text" }
}

pub(crate) const fn int(name: &'static str) -> Column {
    Column { name, postgres_type: "bigint" }
}

pub(crate) const fn blob(name: &'static str) -> Column {
    Column { name, postgres_type: "bytea" }
}

/// A row's cells are its `key`, its `mutable` columns and its `fixed` ones, in that order.
pub(crate) struct Table {
    pub(crate) name: &'static str,
    pub(crate) key: &'static [Column],
    /// A table is guarded if the first of these is `revision`.
    pub(crate) mutable: &'static [Column],
    pub(crate) fixed: &'static [Column],
}

/// What to do for each row of a batch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Verb {
    /// Takes a key, and gives the whole row if there is one.
    Select,
    /// Takes a whole row. It is a conflict if the key exists.
    Insert,
    /// Takes a key and the mutable columns. It is a conflict if the new revision is not the stored one's successor.
    Update,
    /// Takes a key.
    Delete,
    /// Takes a key and an integer, which is XORed into the row's one mutable column.
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Sqlite,
    Postgres,
}

/// The statements that one connection has needed, so that a batch does not write them again.
pub(super) struct Statements {
    dialect: Dialect,
    /// By the address of the table.
    texts: FxHashMap<(usize, Verb), Arc<str>>,
}

impl Statements {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self { dialect, texts: FxHashMap::default() }
    }

    pub(super) fn get(&mut self, table: &'static Table, verb: Verb) -> Arc<str> {
        let key = (std::ptr::from_ref(table).addr(), verb);
        self.texts.entry(key).or_insert_with(|| table.statement(verb, self.dialect).into()).clone()
    }
}

impl Table {
    /// The column names of a whole row, for a `SELECT`.
    pub(crate) fn columns(&self) -> String {
        list(self.inputs(Verb::Insert).map(|column| column.name.to_owned()), ", ")
    }

    pub(super) fn arity(&self, verb: Verb) -> usize {
        self.inputs(verb).count()
    }

    fn inputs(&self, verb: Verb) -> impl Iterator<Item = &Column> {
        let (mutable, fixed): (&[_], &[_]) = match verb {
            Verb::Select | Verb::Delete => (&[], &[]),
            Verb::Update | Verb::Xor => (self.mutable, &[]),
            Verb::Insert => (self.mutable, self.fixed),
        };
        self.key.iter().chain(mutable).chain(fixed)
    }

    fn statement(&self, verb: Verb, dialect: Dialect) -> String {
        let (table, columns) = (self.name, self.columns());
        let inputs = || (1..).zip(self.inputs(verb));
        let given = |n: usize| match dialect {
            Dialect::Sqlite => format!("?{n}"),
            Dialect::Postgres => format!("given.c{n}"),
        };
        let batch = || {
            let arrays = list(inputs().map(|(n, column)| format!("${n}::{}[]", column.postgres_type)), ", ");
            format!("unnest({arrays}) AS given({})", list(inputs().map(|(n, _)| format!("c{n}")), ", "))
        };
        let joined =
            |word: &str| if dialect == Dialect::Postgres { format!("{word} {}", batch()) } else { String::new() };
        let matching = || {
            list(inputs().take(self.key.len()).map(|(n, column)| format!("{} = {}", column.name, given(n))), " AND ")
        };
        let insert = || {
            let values = list(inputs().map(|(n, _)| given(n)), ", ");
            match dialect {
                Dialect::Sqlite => format!("INSERT INTO {table} ({columns}) VALUES ({values})"),
                Dialect::Postgres => format!("INSERT INTO {table} ({columns}) SELECT {values} FROM {}", batch()),
            }
        };
        match verb {
            Verb::Select => format!("SELECT {columns} FROM {table}{} WHERE {}", joined(","), matching()),
            Verb::Insert => insert(),
            Verb::Update => {
                let assign = |(n, column): (usize, &Column)| match column.name {
                    // At any other revision this is NULL, which the column refuses. The database itself thus fails
                    // the transaction, and its statements and the commit can travel together.
                    "revision" => format!("revision = CASE WHEN revision + 1 = {0} THEN {0} END", given(n)),
                    name => format!("{name} = {}", given(n)),
                };
                let assignments = list(inputs().skip(self.key.len()).map(assign), ", ");
                format!("UPDATE {table} SET {assignments} {} WHERE {}", joined("FROM"), matching())
            }
            Verb::Delete => format!("DELETE FROM {table} {} WHERE {}", joined("USING"), matching()),
            Verb::Xor => {
                let key = list(self.key.iter().map(|column| column.name.to_owned()), ", ");
                let name = self.mutable[0].name;
                let (old, new) = (format!("{table}.{name}"), format!("excluded.{name}"));
                // SQLite has no XOR operator.
                format!("{} ON CONFLICT ({key}) DO UPDATE SET {name} = ({old} | {new}) & ~({old} & {new})", insert())
            }
        }
    }
}

fn list(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}
