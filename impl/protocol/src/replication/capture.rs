//! Capture: the changes of an application's table become an owner's writes.
//!
//! The application's transaction adds each change to a queue in the owner's own database. A [`turn`] reads one state
//! of that database, and says what to write. Its commit also removes the changes from the queue, and must be refused if
//! any other turn has committed since it read. So a row of the [`Snapshot`] can never overwrite a later change.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

/// How far the owner has come in making its records equal to the rows that a table has already.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Snapshot {
    /// It takes what is queued. Such a change may create a record whose row has since gone unseen.
    #[default]
    Draining,
    /// It deletes the records that have no row, and has come as far as this key.
    Sweeping(Option<String>),
    /// It writes the rows, and has come as far as this key.
    Copying(Option<String>),
    /// The queue brings the rest.
    Done,
}

/// Part of a list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page<C> {
    /// What to write, in order.
    pub changes: Vec<C>,
    /// Where the list goes on, unless this is its end.
    pub next: Option<String>,
}

impl<C> Page<C> {
    /// A page, and where the next one starts.
    pub fn new(changes: Vec<C>, next: Option<String>) -> Self {
        Self { changes, next }
    }
}

/// One state of the owner's database. Each method chooses the size of its page.
pub trait Database {
    /// A key, with its value or its deletion.
    type Change;
    /// Why it cannot be read.
    type Error;

    /// The first changes of the queue, by their ids. There is no cursor, because ids do not follow the order of commits.
    fn queued(&mut self) -> Result<Page<Self::Change>, Self::Error>;

    /// The deletion of each record that has no row, among some records past this key.
    fn orphans(&mut self, after: Option<&str>) -> Result<Page<Self::Change>, Self::Error>;

    /// Some of the table's rows past this key.
    fn rows(&mut self, after: Option<&str>) -> Result<Page<Self::Change>, Self::Error>;
}

/// What one commit of a capture does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Turn<C> {
    /// The owner's writes, in order.
    pub changes: Vec<C>,
    /// Where the snapshot stands afterwards, if it has moved.
    pub snapshot: Option<Snapshot>,
}

/// Takes the queue, and then one step of the snapshot.
pub fn turn<D: Database>(database: &mut D, snapshot: &Snapshot) -> Result<Turn<D::Change>, D::Error> {
    let Page { mut changes, next: more } = database.queued()?;
    let moved = match (snapshot, more) {
        // A row is newer than every change that is queued, so all of those go first.
        (Snapshot::Done, _) | (_, Some(_)) => None,
        (Snapshot::Draining, None) => Some(Snapshot::Sweeping(None)),
        (Snapshot::Sweeping(after), None) => {
            let page = database.orphans(after.as_deref())?;
            changes.extend(page.changes);
            Some(page.next.map_or(Snapshot::Copying(None), |key| Snapshot::Sweeping(Some(key))))
        }
        (Snapshot::Copying(after), None) => {
            let page = database.rows(after.as_deref())?;
            changes.extend(page.changes);
            Some(page.next.map_or(Snapshot::Done, |key| Snapshot::Copying(Some(key))))
        }
    };
    Ok(Turn { changes, snapshot: moved })
}
