use super::table::Verb;
use super::{Table, Value};

/// Everything that one commit writes. A row appears in it at most once.
pub(crate) struct Changes<'a> {
    /// Commits that name the same table here take turns, so its `seq` rises in the order in which they become visible.
    pub(super) serial: &'static Table,
    pub(super) writes: Vec<Write<'a>>,
}

/// One verb on any number of rows, whose cells lie end to end.
pub(super) struct Write<'a> {
    pub(super) table: &'static Table,
    pub(super) verb: Verb,
    pub(super) cells: Vec<Value<'a>>,
}

impl<'a> Changes<'a> {
    pub(crate) fn new(serial: &'static Table) -> Self {
        Self { serial, writes: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub(crate) fn insert(&mut self, table: &'static Table, row: impl IntoIterator<Item = Value<'a>>) {
        self.push(table, Verb::Insert, row);
    }

    pub(crate) fn update(&mut self, table: &'static Table, row: impl IntoIterator<Item = Value<'a>>) {
        self.push(table, Verb::Update, row);
    }

    pub(crate) fn delete(&mut self, table: &'static Table, key: impl IntoIterator<Item = Value<'a>>) {
        self.push(table, Verb::Delete, key);
    }

    pub(crate) fn xor(&mut self, table: &'static Table, row: impl IntoIterator<Item = Value<'a>>) {
        self.push(table, Verb::Xor, row);
    }

    /// Writes a guarded row, whose revision goes between its `key` and its other `columns`. The commit is refused
    /// unless the row is still at the `loaded` revision, where 0 says that it was absent.
    pub(crate) fn save(
        &mut self,
        table: &'static Table,
        key: impl IntoIterator<Item = Value<'a>>,
        loaded: i64,
        columns: impl IntoIterator<Item = Value<'a>>,
    ) {
        let verb = if loaded == 0 { Verb::Insert } else { Verb::Update };
        let row = key.into_iter().chain([Value::Int(loaded + 1)]).chain(columns);
        self.push(table, verb, row.take(table.arity(verb)));
    }

    /// Shows `keep` each row that is to be inserted into `table`, in order, and leaves out those that it turns down.
    pub(crate) fn retain(&mut self, table: &Table, mut keep: impl FnMut(&[Value<'a>]) -> bool) {
        for write in
            self.writes.iter_mut().filter(|write| write.verb == Verb::Insert && std::ptr::eq(write.table, table))
        {
            let kept = write.cells.chunks(table.arity(Verb::Insert)).filter(|row| keep(row));
            write.cells = kept.flatten().cloned().collect();
        }
    }

    fn push(&mut self, table: &'static Table, verb: Verb, row: impl IntoIterator<Item = Value<'a>>) {
        let found = self.writes.iter().position(|write| write.verb == verb && std::ptr::eq(write.table, table));
        let index = found.unwrap_or_else(|| {
            self.writes.push(Write { table, verb, cells: Vec::new() });
            self.writes.len() - 1
        });
        let cells = &mut self.writes[index].cells;
        let before = cells.len();
        cells.extend(row);
        assert_eq!(cells.len() - before, table.arity(verb), "a row of {} has the wrong width", table.name);
    }
}
