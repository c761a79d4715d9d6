//! Capture: the rows of an application's table become an owner's records.
//!
//! The table is the truth. Its triggers add each change to a queue in the owner's own database, which is only the fast
//! way: a [`Sweep`] compares the table with the records again and again, and mends whatever no trigger has told of.
//!
//! A [`turn`] reads one state of that database, and says what to write. Its commit also removes the changes from the
//! queue. It must be refused if another turn has committed since it read, or an erasure has begun. So a row that the
//! sweep has read can never overwrite a later change.

pub mod nesting;

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

/// One pass that makes the records equal to the rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sweep {
    /// How far it has come.
    pub stage: Stage,
    /// Why it runs.
    pub cause: Cause,
}

/// How far a sweep has come.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// It takes what is queued. Such a change may write a record whose row has since changed unseen.
    Draining,
    /// It deletes the records that have no row, and has come as far as this place.
    Records(Option<String>),
    /// It writes the rows that differ from their records, and has come as far as this place.
    Rows(Option<String>),
    /// It is over, and the next one has not begun.
    Done,
}

/// Why a sweep runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// Its time has come. It should find nothing, and may go slowly.
    Routine,
    /// Rows are known to have changed unseen.
    Asked,
    /// That has happened again since it began, so another follows it.
    AskedAgain,
}

impl Default for Sweep {
    /// The first one, which copies the table.
    fn default() -> Self {
        Self { stage: Stage::Draining, cause: Cause::Asked }
    }
}

impl Sweep {
    /// Whether the records are known to be suspect until it ends.
    pub fn is_asked(&self) -> bool {
        self.cause != Cause::Routine
    }

    /// A sweep that was asked for goes on. If it began again at each request, it might never reach the last rows.
    fn ask(&self) -> Self {
        match (self.cause, &self.stage) {
            (Cause::Routine, _) | (_, Stage::Draining | Stage::Done) => Self::default(),
            (Cause::Asked | Cause::AskedAgain, stage) => Self { stage: stage.clone(), cause: Cause::AskedAgain },
        }
    }

    fn end(&self) -> Self {
        match self.cause {
            Cause::Routine | Cause::Asked => Self { stage: Stage::Done, cause: Cause::Routine },
            Cause::AskedAgain => Self::default(),
        }
    }
}

/// The first part of the queue.
#[derive(Clone, Debug)]
pub struct Queued<C> {
    /// In the order of their ids.
    pub changes: Vec<C>,
    /// Whether that is all that the queue has.
    pub is_all: bool,
    /// Whether it tells of something that no list of changes says, such as a truncate.
    pub asks_for_sweep: bool,
}

/// What is wrong with part of the records.
#[derive(Clone, Debug)]
pub struct Page<C> {
    /// The changes that would put it right.
    pub differences: Vec<C>,
    /// Where the comparison goes on, unless this is its end.
    pub next: Option<String>,
}

/// One state of the owner's database. Each method chooses the size of its page.
pub trait Database {
    /// A key, with its value or its deletion.
    type Change;
    /// What tells one row from another.
    type Key: Ord;
    /// Why it cannot be read.
    type Error;

    /// Which row a change is about.
    fn key(change: &Self::Change) -> &Self::Key;

    /// The first changes of the queue. Ids do not follow the order of commits, so it cannot go on from the last id.
    fn queued(&mut self) -> Result<Queued<Self::Change>, Self::Error>;

    /// The deletion of each record that has no row, among some records past this place.
    fn orphans(&mut self, after: Option<&str>) -> Result<Page<Self::Change>, Self::Error>;

    /// Each row that differs from its record, among some rows past this place.
    fn changed_rows(&mut self, after: Option<&str>) -> Result<Page<Self::Change>, Self::Error>;
}

/// What one commit of a capture does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Turn<C> {
    /// The writes that come from the queue, in order.
    pub taken: Vec<C>,
    /// The writes that come from the sweep, which are about other keys.
    pub mended: Vec<C>,
    /// Where the sweep stands afterwards.
    pub sweep: Sweep,
}

/// Takes the queue, and then one step of the sweep if that `is_due`. After [`Stage::Done`], a step begins the next one.
pub fn turn<D: Database>(database: &mut D, sweep: &Sweep, is_due: bool) -> Result<Turn<D::Change>, D::Error> {
    let Queued { changes: taken, is_all, asks_for_sweep } = database.queued()?;
    let sweep = if asks_for_sweep { sweep.ask() } else { sweep.clone() };
    // A row is newer than every change that is queued, so the sweep must know all of those.
    if !(is_due && is_all) {
        return Ok(Turn { taken, mended: Vec::new(), sweep });
    }
    let at = |stage| Sweep { stage, cause: sweep.cause };
    let (mut mended, sweep) = match &sweep.stage {
        Stage::Done | Stage::Draining => (Vec::new(), at(Stage::Records(None))),
        Stage::Records(after) => {
            let Page { differences, next } = database.orphans(after.as_deref())?;
            (differences, at(next.map_or(Stage::Rows(None), |place| Stage::Records(Some(place)))))
        }
        Stage::Rows(after) => {
            let Page { differences, next } = database.changed_rows(after.as_deref())?;
            (differences, next.map_or_else(|| sweep.end(), |place| at(Stage::Rows(Some(place)))))
        }
    };
    // Such a key's record is only behind, and this turn brings it up to date.
    let queued: BTreeSet<_> = taken.iter().map(D::key).collect();
    mended.retain(|change| !queued.contains(D::key(change)));
    Ok(Turn { taken, mended, sweep })
}
