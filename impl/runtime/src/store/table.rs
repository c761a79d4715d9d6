//! A table's one description, from which the statements of each database and the audit's comparisons follow.

use std::hash::{Hash, Hasher};

use itertools::Itertools;

/// The column that makes a table's rows guarded. It rises with each of a row's commits.
pub(super) const REVISION: &str = "revision";

/// What the update of a guarded row gives after its columns: the revision that the row must still have.
static LOADED: Column = int("loaded");

pub(crate) struct Table {
    pub(crate) name: &'static str,
    /// All but those that the database fills in, such as a journal's `seq`.
    pub(crate) columns: &'static [Column],
}

#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub(crate) name: &'static str,
    pub(super) kind: Kind,
    pub(crate) is_key: bool,
    pub(crate) is_bookkeeping: bool,
    pub(super) is_bulky: bool,
    tombstones: Option<&'static str>,
    must_exist: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Int,
    Text,
    Blob,
}

pub(crate) const fn int(name: &'static str) -> Column {
    Column::new(name, Kind::Int)
}

pub(crate) const fn text(name: &'static str) -> Column {
    Column::new(name, Kind::Text)
}

pub(crate) const fn blob(name: &'static str) -> Column {
    Column::new(name, Kind::Blob)
}

/// The column of a table whose rows are written by [`Changes::save`](super::Changes::save).
pub(crate) const fn revision() -> Column {
    int(REVISION).bookkeeping()
}

impl Column {
    const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, is_key: false, is_bookkeeping: false, is_bulky: false, tombstones: None, must_exist: false }
    }

    /// It is a part of the key by which rows are looked up.
    pub(crate) const fn key(self) -> Self {
        Self { is_key: true, ..self }
    }

    /// It does not follow from the journal, so the audit does not compare it.
    pub(crate) const fn bookkeeping(self) -> Self {
        Self { is_bookkeeping: true, ..self }
    }

    /// It costs much to write, so an update that does not change it may leave it out. Every other column is written.
    pub(crate) const fn bulky(self) -> Self {
        Self { is_bulky: true, ..self }
    }

    /// For a revision: rows leave for this table, which has the same key. It is then a conflict to insert such a key, or
    /// to update a row that has left, since a turn can have loaded before the row was pruned, or even made.
    pub(crate) const fn outlived_by(self, tombstones: &'static str) -> Self {
        Self { tombstones: Some(tombstones), ..self.must_exist() }
    }

    /// For a revision: it is a conflict to update a row that is missing.
    pub(crate) const fn must_exist(self) -> Self {
        Self { must_exist: true, ..self }
    }
}

impl Table {
    /// The names of all columns, for a `SELECT`.
    pub(crate) fn column_list(&self) -> String {
        self.columns.iter().map(|column| column.name).join(", ")
    }

    pub(super) fn is_guarded(&self) -> bool {
        self.columns.iter().any(|column| column.name == REVISION)
    }

    /// The search starts at the `likely` position.
    pub(super) fn position(&self, name: &str, likely: usize) -> usize {
        let position = (likely..self.columns.len()).chain(0..likely).find(|&at| self.columns[at].name == name);
        position.unwrap_or_else(|| panic!("{} has no column {name}", self.name))
    }

    pub(super) fn columns_where(&self, wanted: impl Fn(&Column) -> bool) -> ColumnSet {
        self.columns.iter().positions(wanted).fold(ColumnSet::default(), ColumnSet::with)
    }
}

/// Some of a table's columns, by their positions.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct ColumnSet(u32);

impl ColumnSet {
    /// The most columns that a table can have.
    pub(super) const CAPACITY: usize = 20;

    pub(super) fn with(self, position: usize) -> Self {
        Self(self.0 | 1 << position)
    }

    pub(super) fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(super) fn positions(self) -> impl Iterator<Item = usize> {
        (0..(u32::BITS - self.0.leading_zeros()) as usize).filter(move |position| self.0 & 1 << position != 0)
    }
}

/// What to do for each row of a batch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Verb {
    /// Takes a key, and gives the columns of its row if there is one.
    Select,
    /// In a guarded table, it is a conflict if the key exists.
    Insert,
    /// In a guarded table, it is a conflict if the row is no longer at the revision that was [`LOADED`].
    Update,
    Delete,
    /// Takes a key and an integer, which is XORed into the row's one other column.
    Xor,
    /// Takes a key and an integer, to which the row's one other column rises.
    Raise,
}

/// A statement on a batch of rows. Each database writes it in the SQL that suits it.
#[derive(Clone, Copy)]
pub(super) struct Statement {
    pub(super) table: &'static Table,
    pub(super) verb: Verb,
    /// Those that it reads or writes, the key's among them.
    pub(super) columns: ColumnSet,
}

/// Writes the SQL for a revision that fails the transaction unless a condition holds. The database itself thus refuses a
/// commit, whose statements can then travel together with its `COMMIT`.
pub(super) type Guard = fn(condition: &str, revision: &str) -> String;

/// A constraint that a write has broken.
pub(super) enum Violation<'a> {
    Duplicate { table: &'a str, columns: Vec<&'a str> },
    Null { table: &'a str, column: &'a str },
}

impl Statement {
    /// Whether the violation means that another instance has written a guarded row first. No other one goes away when
    /// the turn loads again, and the operator needs to see it.
    pub(super) fn is_conflict(self, violation: &Violation<'_>) -> bool {
        match violation {
            Violation::Duplicate { table, columns } => {
                let key = self.columns().filter(|column| column.is_key).map(|column| column.name);
                *table == self.table.name && self.table.is_guarded() && key.eq(columns.iter().copied())
            }
            Violation::Null { table, column } => *table == self.table.name && *column == REVISION,
        }
    }

    pub(super) fn columns(self) -> impl Iterator<Item = &'static Column> {
        self.columns.positions().map(|position| &self.table.columns[position])
    }

    /// The columns whose values each row of the batch gives, with their parameters' numbers.
    pub(super) fn parameters(self) -> impl Iterator<Item = (usize, &'static Column)> {
        let given = self.columns().filter(move |column| column.is_key || self.verb != Verb::Select);
        (1..).zip(given.chain((self.verb == Verb::Update && self.table.is_guarded()).then_some(&LOADED)))
    }

    /// How many values each row of the batch gives.
    pub(super) fn width(self) -> usize {
        self.parameters().count()
    }

    pub(super) fn column_list(self) -> String {
        self.columns().map(|column| column.name).join(", ")
    }

    pub(super) fn key_list(self) -> String {
        self.columns().filter(|column| column.is_key).map(|column| column.name).join(", ")
    }

    /// The condition that finds a row by its key. `given` writes the parameter of a number.
    pub(super) fn matching(self, given: impl Fn(usize) -> String) -> String {
        let key = self.parameters().filter(|(_, column)| column.is_key);
        key.map(|(number, column)| format!("{} = {}", column.name, given(number))).join(" AND ")
    }

    /// The values of an insert.
    pub(super) fn values(self, given: impl Fn(usize) -> String, guard: Guard) -> String {
        let value = |(number, column): (usize, &Column)| match column.tombstones {
            Some(table) => {
                guard(&format!("NOT EXISTS (SELECT 1 FROM {table} WHERE {})", self.matching(&given)), &given(number))
            }
            None => given(number),
        };
        self.parameters().map(value).join(", ")
    }

    /// Whether it only adds its rows as they are given.
    pub(super) fn is_plain_insert(self) -> bool {
        self.verb == Verb::Insert && self.columns().all(|column| column.tombstones.is_none())
    }

    /// Whether it is a conflict if a row is missing.
    pub(super) fn needs_each_row(self) -> bool {
        self.verb == Verb::Update && self.columns().any(|column| column.must_exist)
    }

    /// What follows the `SET` of an update.
    pub(super) fn assignments(self, given: fn(usize) -> String, guard: Guard) -> String {
        let loaded = given(self.width());
        let assign = |(number, column): (usize, &Column)| match column.name {
            REVISION => format!("revision = {}", guard(&format!("revision = {loaded}"), &given(number))),
            name => format!("{name} = {}", given(number)),
        };
        (1..).zip(self.columns()).filter(|(_, column)| !column.is_key).map(assign).join(", ")
    }

    /// The column that [`Verb::Xor`] or [`Verb::Raise`] changes.
    pub(super) fn merged(self) -> &'static str {
        self.columns().find(|column| !column.is_key).expect("the table has a column beside its key").name
    }

    fn identity(&self) -> (*const Table, Verb, ColumnSet) {
        (self.table, self.verb, self.columns)
    }
}

impl PartialEq for Statement {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Statement {}

impl Hash for Statement {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
