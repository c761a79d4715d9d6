//! A scenario's model, with its protocol's types erased.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use stateright::{Checker, Model, Property};

use crate::moves::{self, Move, Replayable};
use crate::replication::Replication;
use crate::reservation::Reservation;
use crate::system::System;
use crate::view::{BadPath, Choice, Trace};
use crate::{Bounds, Limits, Progress, Report, Scenario, check, story};

/// Looks at paths through one scenario. It remembers the steps that it has worked out, so keep it.
#[derive(Clone)]
pub struct Viewer(Either);

#[derive(Clone)]
enum Either {
    Replication(Arc<System<Replication>>),
    Reservation(Arc<System<Reservation>>),
}

macro_rules! with {
    ($viewer:ident, $system:ident => $body:expr) => {
        match &$viewer.0 {
            Either::Replication($system) => $body,
            Either::Reservation($system) => $body,
        }
    };
}

impl Viewer {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        Self(match scenario.bounds() {
            Bounds::Replication(bounds) => {
                Either::Replication(Arc::new(System::new(Replication::new(bounds, scenario.rules()), scenario)))
            }
            Bounds::Reservation(bounds) => {
                Either::Reservation(Arc::new(System::new(Reservation::new(bounds, scenario.rules()), scenario)))
            }
        })
    }

    pub(crate) fn check(&self, scenario: &Scenario, limits: &Limits, progress: &Progress, started: Instant) -> Report {
        with!(self, system => check::check(system, scenario, limits, progress, started))
    }

    /// What happens along a path.
    pub fn trace(&self, path: &[usize]) -> Result<Trace, BadPath> {
        with!(self, system => system.trace(path))
    }

    /// The actions that are enabled at the end of a path.
    pub fn choices(&self, path: &[usize]) -> Result<Vec<Choice>, BadPath> {
        with!(self, system => system.choices(path))
    }

    /// Serves stateright's own Explorer until the process ends.
    ///
    /// # Panics
    /// As stateright does, if it cannot listen at `address`.
    pub fn serve_stateright(&self, address: SocketAddr) {
        with!(self, system => story::serve(system.clone(), address));
    }

    /// A path in the protocol's types, for a real driver to perform.
    pub fn moves(&self, path: &[usize]) -> Result<Vec<Move>, BadPath> {
        with!(self, system => moves::along(system, path))
    }

    /// What the databases hold before the first move.
    pub fn initial_stores(&self) -> crate::Stores {
        with!(self, system => moves::initial_stores(system))
    }

    /// The state graph, explored until it has `max_states` states.
    pub fn graph(&self, max_states: usize) -> moves::Graph {
        with!(self, system => moves::graph(system, max_states))
    }

    /// What stateright's own breadth-first checker finds: the number of states, and the violated safety properties.
    pub fn check_with_stateright(self) -> (usize, Vec<&'static str>) {
        fn run<W: Replayable>(system: Arc<System<W>>) -> (usize, Vec<&'static str>) {
            let system = Arc::into_inner(system).expect("the viewer has not been cloned");
            let properties: Vec<Property<_>> = system.properties();
            let checker = system.checker().spawn_bfs().join();
            let violated = checker.discoveries();
            let names = properties.iter().map(|property| property.name).filter(|name| violated.contains_key(name));
            (checker.unique_state_count(), names.collect())
        }
        match self.0 {
            Either::Replication(system) => run(system),
            Either::Reservation(system) => run(system),
        }
    }
}
