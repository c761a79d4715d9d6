//! The model as stateright's own Explorer shows it. That prints states and actions with `Debug`, so here they print
//! as tables and sentences.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stateright::{Model, Property};

use super::{Narration, Narrator};
use crate::search::Searchable;
use crate::system::{Action, State, System, for_each_claim};

/// Set to end the search.
pub(crate) type StopFlag = Arc<AtomicBool>;

/// Serves until the process ends.
pub(crate) fn serve<W: Narration>(system: Arc<System<W>>, stop: StopFlag, address: SocketAddr) {
    ReadableModel(system, stop).checker().serve(address);
}

struct ReadableModel<W: Narration>(Arc<System<W>>, StopFlag);

struct ReadableState<W: Narration>(Arc<System<W>>, State<W>);

/// An action, with the state that its sentence starts from.
struct ReadableAction<W: Narration>(ReadableState<W>, Action<W::Event>);

impl<W: Narration> ReadableModel<W> {
    fn holds<const CLAIM: usize>(&self, state: &ReadableState<W>) -> bool {
        // stateright cannot be told to stop, but it does so at once when every property is violated.
        !self.1.load(Ordering::Relaxed) && self.0.violated(&state.1) & (1 << CLAIM) == 0
    }
}

impl<W: Narration> Model for ReadableModel<W> {
    type State = ReadableState<W>;
    type Action = ReadableAction<W>;

    fn init_states(&self) -> Vec<ReadableState<W>> {
        vec![ReadableState(self.0.clone(), self.0.initial())]
    }

    fn actions(&self, state: &ReadableState<W>, readable: &mut Vec<ReadableAction<W>>) {
        let mut actions = Vec::new();
        self.0.actions(&state.1, &mut actions);
        readable.extend(actions.into_iter().map(|action| ReadableAction(state.clone(), action)));
    }

    fn next_state(&self, state: &ReadableState<W>, readable: ReadableAction<W>) -> Option<ReadableState<W>> {
        Some(ReadableState(readable.0.0, self.0.next_state(&state.1, readable.1)?))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        let names = self.0.properties().into_iter().map(|property| property.name);
        names.zip(for_each_claim!(holds)).map(|(name, condition)| Property::always(name, condition)).collect()
    }
}

impl<W: Narration> fmt::Debug for ReadableState<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(system, state) = self;
        for table in system.tables(state) {
            writeln!(f, "{}", table.title)?;
            for row in &table.rows {
                let cells = table.columns.iter().zip(row).filter(|(_, cell)| !cell.is_empty());
                writeln!(
                    f,
                    "  {}",
                    cells.map(|(column, cell)| format!("{column}: {cell}")).collect::<Vec<_>>().join("; ")
                )?;
            }
        }
        writeln!(f, "in flight")?;
        state.network.iter().try_for_each(|&id| {
            writeln!(f, "  {}, to {}", system.world.noun(system.message(id)), system.name(system.address(id).to))
        })
    }
}

impl<W: Narration> fmt::Debug for ReadableAction<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(ReadableState(system, state), action) = self;
        f.write_str(&Narrator::new(system, state.clone()).take(*action).sentence)
    }
}

impl<W: Narration> Clone for ReadableState<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

impl<W: Narration> Clone for ReadableAction<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1)
    }
}

impl<W: Narration> PartialEq for ReadableState<W> {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

impl<W: Narration> PartialEq for ReadableAction<W> {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

impl<W: Narration> Hash for ReadableState<W> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.1.hash(hasher);
    }
}
