//! The model as stateright's own Explorer shows it. That prints states and actions with `Debug`, so here they print
//! as tables and sentences.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::SocketAddr;
use std::sync::Arc;

use stateright::{Model, Property};

use super::{Narrator, Words};
use crate::search::Searchable;
use crate::system::{Action, State, System, for_each_claim};

/// Serves until the process ends.
pub(crate) fn serve<W: Words>(system: Arc<System<W>>, address: SocketAddr) {
    Lockstep(system).checker().serve(address);
}

struct Lockstep<W: Words>(Arc<System<W>>);

struct Shown<W: Words>(Arc<System<W>>, State<W>);

/// An action, with the state that its sentence starts from.
struct Said<W: Words>(Shown<W>, Action<W::Event>);

impl<W: Words> Lockstep<W> {
    fn holds<const CLAIM: usize>(&self, state: &Shown<W>) -> bool {
        self.0.violated(&state.1) & (1 << CLAIM) == 0
    }
}

impl<W: Words> Model for Lockstep<W> {
    type State = Shown<W>;
    type Action = Said<W>;

    fn init_states(&self) -> Vec<Shown<W>> {
        vec![Shown(self.0.clone(), self.0.initial())]
    }

    fn actions(&self, state: &Shown<W>, said: &mut Vec<Said<W>>) {
        let mut actions = Vec::new();
        self.0.actions(&state.1, &mut actions);
        said.extend(actions.into_iter().map(|action| Said(state.clone(), action)));
    }

    fn next_state(&self, state: &Shown<W>, said: Said<W>) -> Option<Shown<W>> {
        Some(Shown(said.0.0, self.0.next_state(&state.1, said.1)?))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        let names = self.0.properties().into_iter().map(|property| property.name);
        names.zip(for_each_claim!(holds)).map(|(name, condition)| Property::always(name, condition)).collect()
    }
}

impl<W: Words> fmt::Debug for Shown<W> {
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

impl<W: Words> fmt::Debug for Said<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(Shown(system, state), action) = self;
        f.write_str(&Narrator::new(system, state.clone()).take(*action).sentence)
    }
}

impl<W: Words> Clone for Shown<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

impl<W: Words> Clone for Said<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1)
    }
}

impl<W: Words> PartialEq for Shown<W> {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

impl<W: Words> PartialEq for Said<W> {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

impl<W: Words> Hash for Shown<W> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.1.hash(hasher);
    }
}
