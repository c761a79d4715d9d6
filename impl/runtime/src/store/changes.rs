//! What one commit writes.

use super::backend::{Durability, Isolation, Write};
use super::connection::Connection;
use super::error::Result;
use super::table::{ColumnSet, REVISION, Statement, Table, Verb};
use super::value::Value;

/// A value, with the name of its column.
pub(crate) type Cell<'a> = (&'static str, Value<'a>);

/// An array of [`Cell`]s, written as the fields of a struct are: `cells! { id, phase: order.phase }`.
macro_rules! cells {
    ($($column:ident $(: $value:expr)?),* $(,)?) => {
        [$((stringify!($column), $crate::store::cells!(@value $column $($value)?))),*]
    };
    (@value $column:ident) => { $crate::store::Value::from($column) };
    (@value $column:ident $value:expr) => { $crate::store::Value::from($value) };
}
pub(crate) use cells;

/// Everything that one commit writes. A row appears in it at most once.
pub(crate) struct Changes<'a> {
    /// Commits that name the same table here take turns, so its `seq` rises in the order in which they become visible.
    pub(crate) serial: &'static Table,
    durability: Durability,
    /// Whether it needs a mark even if it writes nothing.
    vouches: bool,
    /// Those of guarded tables come first, so that a lost race fails there and not at some other constraint.
    pub(super) writes: Vec<Write<'a>>,
    sequels: Vec<Sequel<'a>>,
}

/// Statements that run after the writes, in their transaction.
type Sequel<'a> = Box<dyn Fn(&mut Connection) -> Result<()> + 'a>;

impl<'a> Changes<'a> {
    pub(crate) fn new(serial: &'static Table) -> Self {
        Self { serial, durability: Durability::Synced, vouches: false, writes: Vec::new(), sequels: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.sequels.is_empty()
    }

    /// Lets the commit return before it is on disk, so that a power cut may take it. A revision that it makes may have
    /// been loaded by then, so no later commit may make the same one.
    pub(crate) fn skip_sync(&mut self) {
        self.durability = Durability::Unsynced;
    }

    /// Makes the commit a synced one, even if it writes nothing. Its mark then comes after all that was read before it.
    pub(crate) fn vouch(&mut self) {
        (self.durability, self.vouches) = (Durability::Synced, true);
    }

    /// Whether its commit makes a mark.
    pub(crate) fn is_marked(&self) -> bool {
        self.vouches || (self.durability == Durability::Synced && !self.is_empty())
    }

    pub(crate) fn insert(&mut self, table: &'static Table, row: impl IntoIterator<Item = Cell<'a>>) {
        self.push(table, Verb::Insert, row);
    }

    pub(crate) fn update(&mut self, table: &'static Table, row: impl IntoIterator<Item = Cell<'a>>) {
        self.push(table, Verb::Update, row);
    }

    pub(crate) fn delete(&mut self, table: &'static Table, key: impl IntoIterator<Item = Cell<'a>>) {
        self.push(table, Verb::Delete, key);
    }

    pub(crate) fn xor(&mut self, table: &'static Table, row: impl IntoIterator<Item = Cell<'a>>) {
        self.push(table, Verb::Xor, row);
    }

    pub(crate) fn raise(&mut self, table: &'static Table, row: impl IntoIterator<Item = Cell<'a>>) {
        self.push(table, Verb::Raise, row);
    }

    /// Writes a guarded row. The commit is refused unless the row is still at the `loaded` revision, where 0 says that
    /// it was absent. A row that was loaded and is not written is not checked.
    pub(crate) fn save(&mut self, table: &'static Table, loaded: i64, row: impl IntoIterator<Item = Cell<'a>>) {
        self.save_as(table, loaded, loaded + 1, row);
    }

    /// The same, with the row's `new` revision.
    pub(crate) fn save_as(
        &mut self,
        table: &'static Table,
        loaded: i64,
        new: i64,
        row: impl IntoIterator<Item = Cell<'a>>,
    ) {
        let row = row.into_iter().chain([(REVISION, Value::Int(new))]);
        match loaded {
            0 => self.insert(table, row),
            _ => self.push(table, Verb::Update, row).push(Value::Int(loaded)),
        }
    }

    /// Runs more statements in the same transaction, which see the writes. That costs PostgreSQL more round trips.
    pub(crate) fn then(&mut self, sequel: impl Fn(&mut Connection) -> Result<()> + 'a) {
        self.sequels.push(Box::new(sequel));
    }

    /// Shows `keep` each row that is to be inserted into `table`, in order, and leaves out those that it turns down.
    pub(crate) fn retain(&mut self, table: &Table, mut keep: impl FnMut(&[Value<'a>]) -> bool) {
        for Write { statement, values } in &mut self.writes {
            if statement.verb == Verb::Insert && std::ptr::eq(statement.table, table) {
                *values = values.chunks(statement.width()).filter(|row| keep(row)).flatten().cloned().collect();
            }
        }
    }

    /// Gives the values that the row has joined.
    fn push(
        &mut self,
        table: &'static Table,
        verb: Verb,
        row: impl IntoIterator<Item = Cell<'a>>,
    ) -> &mut Vec<Value<'a>> {
        let (mut cells, mut columns, mut next) =
            ([const { Value::Null }; ColumnSet::CAPACITY], ColumnSet::default(), 0);
        for (column, value) in row {
            let position = table.position(column, next);
            (cells[position], columns, next) = (value, columns.with(position), position + 1);
        }
        let statement = Statement { table, verb, columns };
        let index = self.writes.iter().position(|write| write.statement == statement).unwrap_or_else(|| {
            assert!(columns.includes(required(table, verb)), "a row of {} lacks a column", table.name);
            let index = self.writes.partition_point(|write| write.statement.table.is_guarded() || !table.is_guarded());
            self.writes.insert(index, Write { statement, values: Vec::new() });
            index
        });
        let values = &mut self.writes[index].values;
        columns.positions().for_each(|position| values.push(std::mem::replace(&mut cells[position], Value::Null)));
        values
    }
}

impl Connection {
    /// Stores all of the changes together with the store's `own` writes, or none.
    pub(super) fn commit_with(&mut self, changes: &Changes<'_>, own: &[Write<'_>]) -> Result<()> {
        if changes.sequels.is_empty() {
            return self.write_with(changes, own);
        }
        self.transaction(Isolation::Serial(changes.serial), |connection| connection.write_with(changes, own))
    }

    /// Stores the changes as a part of the transaction that is open.
    pub(crate) fn write(&mut self, changes: &Changes<'_>) -> Result<()> {
        self.write_with(changes, &[])
    }

    fn write_with(&mut self, changes: &Changes<'_>, own: &[Write<'_>]) -> Result<()> {
        self.0.write(changes.serial, changes.durability, &Vec::from_iter(changes.writes.iter().chain(own)))?;
        changes.sequels.iter().try_for_each(|sequel| sequel(self))
    }
}

/// A column that a write could leave out unnoticed would silently keep its old value.
fn required(table: &Table, verb: Verb) -> ColumnSet {
    table.columns_where(|column| match verb {
        Verb::Insert | Verb::Xor | Verb::Raise => true,
        Verb::Update => !column.is_bulky,
        Verb::Select | Verb::Delete => column.is_key,
    })
}
