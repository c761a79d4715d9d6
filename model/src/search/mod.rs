//! The engines that search a stateright [`Model`], and what they have in common.

mod breadth_first;
mod edges;
mod liveness;
mod saturation;
mod simulation;
mod stateright_checker;
mod visited;

use std::hash::Hash;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use stateright::Model;

use crate::limits::Budget;
use crate::{Cut, Engine, memory};

/// A violation settles the verdict, but up to this many states the search goes on for the other properties' sake.
const STATES_AFTER_A_VIOLATION: usize = 200_000;

/// A set of up to 32 properties or witnesses, by their positions.
pub(crate) type Marks = u32;

/// What the search needs beyond stateright's trait. The model has one initial state.
pub(crate) trait Searchable:
    Model<State: Clone + Eq + Hash + Send + Sync, Action: Copy + PartialEq + Send> + Send + Sync + 'static
{
    /// Appends bytes that two states share only if they are equal, or symmetric.
    fn key(&self, state: &Self::State, key: &mut Vec<u8>);
    /// Whether an earlier action leads to a symmetric state, so that this one can be skipped.
    fn is_mirror(&self, state: &Self::State, action: Self::Action) -> bool;
    fn is_fault(&self, action: Self::Action) -> bool;
    /// The same for actions of one kind, such as all those in which an order expires.
    fn kind(&self, action: Self::Action) -> impl Hash;
    /// Whether two actions, of different states, do the same to the same order or key. The units may differ.
    fn is_similar(&self, one: Self::Action, other: Self::Action) -> bool;
    /// Whether this step differs from what the sound protocol would do.
    fn is_flawed(&self, before: &Self::State, action: Self::Action, after: &Self::State) -> bool;
    /// The safety properties that the state violates.
    fn violated(&self, state: &Self::State) -> Marks;
    /// Whether the goal of the liveness property is met.
    fn is_goal(&self, state: &Self::State) -> bool;
    /// The witnesses that taking this action reaches.
    fn witnessed(&self, state: &Self::State, action: Self::Action) -> Marks;
    /// Whether the search may [saturate](saturation) its states.
    fn can_saturate(&self) -> bool;
    /// Whether the action does nothing but send, and something that is not in flight yet.
    fn only_sends(&self, state: &Self::State, action: Self::Action) -> bool;
}

/// What a search looks for.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    /// How many safety properties there are, and how many witnesses.
    pub properties: usize,
    pub witnesses: usize,
    /// The position of the property whose violation matters most.
    pub aim: Option<usize>,
    /// Whether the scenario expects that violation, so that nothing more is needed once it is found.
    pub is_expected: bool,
    pub has_variant: bool,
}

impl Target {
    /// Whether a search that has found these violations, among this many states, can stop.
    fn is_met(&self, violated: Marks, states: usize) -> bool {
        let is_found = self.aim.map_or(violated != 0, |aim| violated & (1 << aim) != 0);
        is_found && (self.is_expected || states >= STATES_AFTER_A_VIOLATION)
    }
}

/// What a search has found. A path has the index of each step among the actions that are enabled there.
#[derive(Default)]
pub(crate) struct Findings {
    /// For each safety property, a path to a state that violates it.
    pub violations: Vec<Option<Vec<usize>>>,
    /// For each witness, a path whose last step reaches it.
    pub witnesses: Vec<Option<Vec<usize>>>,
    pub liveness: Liveness,
    /// Whether any step differed from the sound protocol's.
    pub saw_flaw: bool,
    pub states: usize,
    pub transitions: u64,
    pub exhausted: bool,
    pub cut: Option<Cut>,
}

#[derive(Default)]
pub(crate) enum Liveness {
    #[default]
    Unknown,
    Holds,
    Violated(Lasso),
}

/// A run that never reaches the goal.
pub(crate) struct Lasso {
    pub path: Vec<usize>,
    /// After this many steps the goal is out of reach. No run gets there in fewer.
    pub doomed_after: usize,
    /// The steps from here on lead back to where they start. There are none at a dead end.
    pub loop_start: Option<usize>,
}

pub(crate) fn run<M: Searchable>(engine: Engine, model: &Arc<M>, target: Target, budget: &Budget) -> Findings {
    match engine {
        Engine::Lockstep if model.can_saturate() && !target.is_expected => {
            threads(budget).install(|| saturation::search(model, target, budget))
        }
        Engine::Lockstep => threads(budget).install(|| exhaust(&**model, target, budget)),
        Engine::Stateright => stateright_checker::check(model.clone(), target, budget),
        Engine::Simulation { seed } => threads(budget).install(|| simulation::simulate(&**model, seed, target, budget)),
    }
}

/// Explores until the target is met. Liveness is decided if there are no more states by then.
fn exhaust<M: Searchable>(model: &M, target: Target, budget: &Budget) -> Findings {
    let graph = breadth_first::explore(model, target, budget, |it| target.is_met(it.violated(), it.states()));
    let liveness = if graph.exhausted { liveness::check(&graph, model) } else { Liveness::Unknown };
    Findings { liveness, ..graph.findings(target) }
}

/// Where a limit on processes refuses the threads, the search makes do with one.
fn threads(budget: &Budget) -> ThreadPool {
    let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).build();
    let wanted = budget.limits.threads.get().min(breadth_first::MAX_THREADS);
    let wanted = memory::affordable_threads().map_or(wanted, |affordable| wanted.min(affordable));
    pool(wanted).or_else(|_| pool(1)).expect("one thread can be started")
}

/// The positions that have a finding.
fn marks<T>(found: &[Option<T>]) -> Marks {
    found.iter().enumerate().map(|(index, found)| Marks::from(found.is_some()) << index).sum()
}

fn enabled<M: Model>(model: &M, state: &M::State) -> Vec<M::Action> {
    let mut actions = Vec::new();
    model.actions(state, &mut actions);
    actions
}
