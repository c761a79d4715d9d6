//! The guarded rows that a batch has loaded.

use std::hash::Hash;

use indexmap::IndexMap;
use inlockstep_protocol::Time;
use inlockstep_protocol::turn::{Stepped, Timer};

/// A batch's subjects, in the order of their first input.
pub(crate) type Slots<K, S> = IndexMap<K, Slot<S>, rustc_hash::FxBuildHasher>;

/// One subject's guarded row.
#[derive(Clone, Default)]
pub(crate) struct Slot<S> {
    /// As loaded; 0 if the row was absent.
    pub(crate) revision: i64,
    /// When its timer fires, if that is armed.
    pub(crate) due: Option<Time>,
    pub(crate) state: S,
    is_changed: bool,
}

impl<S> Slot<S> {
    pub(crate) fn loaded(revision: i64, due: Option<Time>, state: S) -> Self {
        Self { revision, due, state, is_changed: false }
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// Takes the timer of a step that has run on this slot's state, and notes whether the row must be written.
    pub(crate) fn note<O, M>(&mut self, stepped: &Stepped<O, M>) {
        let due = match stepped.timer() {
            Timer::Keep => self.due,
            Timer::Set(time) => Some(time),
            Timer::Clear => None,
        };
        self.is_changed |= stepped.changed() || due != self.due;
        self.due = due;
    }
}

pub(crate) fn empty_slots<K: Hash + Eq, S: Default>(subjects: impl Iterator<Item = K>) -> Slots<K, S> {
    subjects.map(|subject| (subject, Slot::default())).collect()
}

pub(crate) fn changed_slots<K, S>(slots: &Slots<K, S>) -> impl Iterator<Item = (&K, &Slot<S>)> {
    slots.iter().filter(|(_, slot)| slot.is_changed)
}
