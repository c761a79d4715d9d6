//! How each machine's state lies in tables. A role loads rows, runs the machine on them, and says what to write. It
//! decides nothing: every rule is in the protocol crate.

pub(crate) mod coordinator;
pub(crate) mod digests;
pub(crate) mod owner;
pub(crate) mod participant;
pub(crate) mod replica;
pub(crate) mod stock;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use inlockstep_protocol::Time;
use inlockstep_protocol::turn::{Stepped, Timer};

use crate::store::{Changes, Connection, Result};

/// One machine on one service's store.
pub(crate) trait Role: Send + Sized + 'static {
    /// The machine's name in logs and metrics.
    const NAME: &'static str;

    /// An input, with whatever else is stored with it.
    type Job: Send + Sync + 'static;
    /// What a batch has loaded. Its turns change this in place, so each sees the result of those before it.
    type Rows;
    type Outcome: Copy + Into<&'static str> + Send + 'static;
    type Message;
    /// The subject's state just after a turn.
    type View: Send + 'static;

    /// The name of every outcome.
    fn outcomes() -> impl Iterator<Item = &'static str>;

    /// Roughly how many bytes a job makes its batch load and write.
    fn weight(job: &Self::Job) -> usize;

    fn load(&self, connection: &mut Connection, jobs: &[&Self::Job]) -> Result<Self::Rows>;

    fn step<'j>(&self, rows: &mut Self::Rows, job: &'j Self::Job) -> Turn<'j, Self>;

    /// The rows that the turns changed, and a journal entry for each turn that changed any.
    fn changes<'a>(&self, rows: &'a Self::Rows, turns: &'a [Turn<'_, Self>]) -> Changes<'a>;
}

/// A turn that has stepped, and waits for its batch's commit.
pub(crate) struct Turn<'j, R: Role> {
    pub(crate) job: &'j R::Job,
    pub(crate) stepped: Stepped<R::Outcome, R::Message>,
    pub(crate) view: R::View,
}

/// A batch's subjects, in the order of their first input.
type Slots<K, S> = IndexMap<K, Slot<S>, rustc_hash::FxBuildHasher>;

/// One subject's guarded row.
#[derive(Default)]
pub(crate) struct Slot<S> {
    /// As loaded; 0 if the row was absent.
    revision: i64,
    due: Option<Time>,
    dirty: bool,
    state: S,
}

impl<S> Slot<S> {
    fn loaded(revision: i64, due: Option<Time>, state: S) -> Self {
        Self { revision, due, dirty: false, state }
    }

    fn note<O, M>(&mut self, stepped: &Stepped<O, M>) {
        let due = match stepped.timer() {
            Timer::Keep => self.due,
            Timer::Set(time) => Some(time),
            Timer::Clear => None,
        };
        self.dirty |= stepped.changed() || due != self.due;
        self.due = due;
    }
}

fn empty_slots<K: std::hash::Hash + Eq, S: Default>(subjects: impl Iterator<Item = K>) -> Slots<K, S> {
    subjects.map(|subject| (subject, Slot::default())).collect()
}

fn dirty<K, S>(slots: &Slots<K, S>) -> impl Iterator<Item = (&K, &Slot<S>)> {
    slots.iter().filter(|(_, slot)| slot.dirty)
}

fn journalled<'a, 'j, R: Role>(turns: &'a [Turn<'j, R>]) -> impl Iterator<Item = &'a Turn<'j, R>> {
    turns.iter().filter(|turn| turn.stepped.changed())
}
