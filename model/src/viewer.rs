//! A scenario's model, with its protocol's types erased.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use stateright::{Checker, Model, Property};

use crate::capture::Capture;
use crate::moves::{self, Move, Replayable};
use crate::narration::StopFlag;
use crate::replication::Replication;
use crate::reservation::Reservation;
use crate::system::{Setup, System};
use crate::view::{BadPath, Choice, Trace};
use crate::{Bounds, Scenario, narration};

/// Looks at paths through one scenario. It remembers the steps that it has worked out, so keep it.
#[derive(Clone)]
pub struct Viewer(AnySystem, StopFlag);

#[derive(Clone)]
pub(crate) enum AnySystem {
    Replication(Arc<System<Replication>>),
    Capture(Arc<System<Capture>>),
    Reservation(Arc<System<Reservation>>),
}

/// Runs the same generic code on any of the systems.
macro_rules! with_system {
    ($any:expr, $system:ident => $body:expr) => {
        match &$any {
            $crate::viewer::AnySystem::Replication($system) => $body,
            $crate::viewer::AnySystem::Capture($system) => $body,
            $crate::viewer::AnySystem::Reservation($system) => $body,
        }
    };
}
pub(crate) use with_system;

impl Scenario {
    /// The model, for following paths through it.
    #[doc(hidden)]
    pub fn viewer(&self) -> Viewer {
        Viewer(AnySystem::new(self.bounds(), self.setup()), StopFlag::default())
    }
}

impl AnySystem {
    pub fn new(bounds: &Bounds, setup: Setup) -> Self {
        let variant = setup.variant.clone();
        match bounds {
            Bounds::Replication(bounds) if bounds.capture => {
                Self::Capture(Arc::new(System::new(Capture::new(bounds, variant), setup)))
            }
            Bounds::Replication(bounds) => {
                Self::Replication(Arc::new(System::new(Replication::new(bounds, variant), setup)))
            }
            Bounds::Reservation(bounds) => {
                Self::Reservation(Arc::new(System::new(Reservation::new(bounds, variant), setup)))
            }
        }
    }
}

impl Viewer {
    /// What happens along a path.
    pub fn trace(&self, path: &[usize]) -> Result<Trace, BadPath> {
        with_system!(self.0, system => system.trace(path))
    }

    /// The actions that are enabled at the end of a path.
    pub fn choices(&self, path: &[usize]) -> Result<Vec<Choice>, BadPath> {
        with_system!(self.0, system => system.choices(path))
    }

    /// For each state on a path, whether the liveness property's goal is proved to be out of reach from there.
    pub fn doomed(&self, path: &[usize]) -> Result<Vec<bool>, BadPath> {
        with_system!(self.0, system => system.doomed(path))
    }

    /// Serves stateright's own Explorer until the process ends.
    ///
    /// # Panics
    /// As stateright does, if it cannot listen at `address`.
    pub fn serve_stateright(&self, address: SocketAddr) {
        with_system!(self.0, system => narration::serve(system.clone(), self.1.clone(), address));
    }

    /// Ends the search of that Explorer for good. Its results are then false, so show it to nobody.
    pub fn stop_stateright(&self) {
        self.1.store(true, Ordering::Relaxed);
    }

    /// A path in the protocol's types, for a real driver to perform.
    pub fn moves(&self, path: &[usize]) -> Result<Vec<Move>, BadPath> {
        with_system!(self.0, system => moves::along(system, path))
    }

    /// The services' names. Participants come in reserving order, and an instance on a second database comes last.
    pub fn services(&self) -> Vec<String> {
        with_system!(self.0, system => system.services.iter().map(|service| service.name.clone()).collect())
    }

    /// What the databases hold before the first move.
    pub fn initial_stores(&self) -> crate::Stores {
        with_system!(self.0, system => moves::initial_stores(system))
    }

    /// The state graph, explored until it has `max_states` states.
    pub fn graph(&self, max_states: usize) -> moves::Graph {
        with_system!(self.0, system => moves::graph(system, max_states))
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
            AnySystem::Replication(system) => run(system),
            AnySystem::Capture(system) => run(system),
            AnySystem::Reservation(system) => run(system),
        }
    }
}
