//! Breadth-first search of a stateright [`Model`], on all cores.
//!
//! Threads only expand states. One of them numbers the new states, in the order in which a single thread would have
//! met them, so counts and counterexamples are the same on any number of threads, and counterexamples are shortest.
//!
//! stateright's own search also finds a shortest counterexample, if it runs on one thread and stops at the first. This
//! one exists to do so on all threads, and to keep the edges, which the liveness check needs.

mod liveness;
mod visited;

use std::collections::VecDeque;
use std::hash::Hash;
use std::time::Instant;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use stateright::Model;

use self::liveness::Edges;
pub(crate) use self::liveness::Lasso;
use self::visited::Visited;
use crate::{Cut, Limits, Progress};

/// How many states are expanded before their successors are numbered, and how many of them a thread takes at once.
const BATCH: usize = 4096;
const CHUNK: usize = 64;

/// A set of up to 32 properties or witnesses, by their positions.
pub(crate) type Marks = u32;

/// What the search needs beyond stateright's trait. The model has one initial state.
pub(crate) trait Searchable: Model<State: Clone + Eq + Hash + Send + Sync, Action: Copy> + Sync {
    /// Appends bytes that two states share only if they are equal, or symmetric.
    fn key(&self, state: &Self::State, key: &mut Vec<u8>);
    /// Whether an earlier action leads to a symmetric state, so that this one can be skipped.
    fn is_mirror(&self, state: &Self::State, action: Self::Action) -> bool;
    fn is_fault(&self, action: Self::Action) -> bool;
    /// Whether this step differs from what the sound protocol would do.
    fn is_flawed(&self, before: &Self::State, action: Self::Action, after: &Self::State) -> bool;
    /// The safety properties that the state violates.
    fn violated(&self, state: &Self::State) -> Marks;
    /// Whether the goal of the liveness property is met.
    fn is_goal(&self, state: &Self::State) -> bool;
    /// The witnesses that taking this action reaches.
    fn witnessed(&self, state: &Self::State, action: Self::Action) -> Marks;
}

/// The part of a state graph that has been explored. States are numbered in the order of their discovery.
pub(crate) struct Graph {
    visited: Visited,
    /// For each state, the state and the action that first led to it.
    parents: Vec<(u32, u32)>,
    /// The steps that are not faults.
    edges: Edges,
    goals: Vec<bool>,
    violations: [Option<u32>; Marks::BITS as usize],
    witnesses: [Option<(u32, u32)>; Marks::BITS as usize],
    pub transitions: u64,
    pub exhausted: bool,
    pub cut: Option<Cut>,
}

/// What one thread found out about a run of consecutive states.
struct Expansion<S> {
    nodes: Vec<Node>,
    successors: Vec<Successor<S>>,
    keys: Vec<u8>,
    /// The position in `nodes`, the action, and what it witnesses.
    witnessed: Vec<(u32, u32, Marks)>,
    transitions: u64,
}

struct Node {
    violated: Marks,
    is_goal: bool,
    successors: usize,
}

enum Successor<S> {
    /// A state that was known before this batch, reached with no fault.
    Known(u32),
    Fresh(Box<Fresh<S>>),
}

struct Fresh<S> {
    state: S,
    hash: u64,
    key: std::ops::Range<usize>,
    action: u32,
    is_fault: bool,
}

/// Explores until there are no more states, a limit is reached, or `enough` says to stop. It is given the properties
/// that are violated so far, and the number of states.
pub(crate) fn explore<M: Searchable>(
    model: &M,
    limits: &Limits,
    progress: &Progress,
    started: Instant,
    enough: impl Fn(Marks, usize) -> bool + Sync,
) -> Graph {
    let mut queue: VecDeque<M::State> = model.init_states().into();
    let mut graph = Graph::starting_from(model, &queue[0]);
    let mut batch = Vec::new();
    let threads = ThreadPoolBuilder::new().num_threads(limits.threads.get().min(BATCH / CHUNK));
    threads.build().expect("the search's threads can be started").install(|| {
        while graph.cut.is_none() && !queue.is_empty() && !enough(marks(&graph.violations), graph.states()) {
            // Near the limit on states, most of a whole batch would be wasted work.
            let room = (limits.max_states.get() - graph.states()) / CHUNK + 1;
            batch.clear();
            batch.extend(queue.drain(..queue.len().min(BATCH).min(room)));
            let expand =
                |states: &[_]| limits.reached(started, progress).map_or_else(|| Ok(graph.expand(model, states)), Err);
            let expansions: Vec<_> = batch.par_chunks(CHUNK).with_max_len(1).map(expand).collect();
            let absorbed = expansions.into_iter().try_for_each(|expansion| {
                expansion.map(|expansion| graph.absorb(expansion, limits.max_states.get(), &mut queue))
            });
            graph.cut = graph.cut.or(absorbed.err());
            progress.report(graph.states());
        }
    });
    graph.exhausted = queue.is_empty() && graph.cut.is_none();
    graph
}

fn marks<T>(found: &[Option<T>]) -> Marks {
    found.iter().enumerate().map(|(index, found)| Marks::from(found.is_some()) << index).sum()
}

/// Keeps the first finding for each mark.
fn record<T: Copy>(found: &mut [Option<T>], mut marks: Marks, finding: T) {
    while marks != 0 {
        found[marks.trailing_zeros() as usize].get_or_insert(finding);
        marks &= marks - 1;
    }
}

impl Graph {
    fn starting_from<M: Searchable>(model: &M, initial: &M::State) -> Self {
        let (mut visited, mut key) = (Visited::default(), Vec::new());
        model.key(initial, &mut key);
        visited.insert(Visited::hash(&key), &key);
        Self {
            visited,
            parents: vec![(0, 0)],
            edges: Edges::default(),
            goals: Vec::new(),
            violations: Default::default(),
            witnesses: Default::default(),
            transitions: 0,
            exhausted: false,
            cut: None,
        }
    }

    fn expand<M: Searchable>(&self, model: &M, states: &[M::State]) -> Expansion<M::State> {
        let (mut nodes, mut successors, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        let (mut witnessed, mut transitions, mut actions) = (Vec::new(), 0, Vec::new());
        let mut seen = marks(&self.witnesses);
        for (position, state) in (0..).zip(states) {
            let first = successors.len();
            model.actions(state, &mut actions);
            for (index, action) in (0..).zip(actions.drain(..)) {
                if model.is_mirror(state, action) {
                    continue;
                }
                let Some(next) = model.next_state(state, action) else { continue };
                transitions += 1;
                let news = model.witnessed(state, action) & !seen;
                if news != 0 {
                    seen |= news;
                    witnessed.push((position, index, news));
                }
                if next == *state {
                    continue;
                }
                let (start, is_fault) = (keys.len(), model.is_fault(action));
                model.key(&next, &mut keys);
                let hash = Visited::hash(&keys[start..]);
                if let Some(known) = self.visited.find(hash, &keys[start..]) {
                    keys.truncate(start);
                    successors.extend((!is_fault).then_some(Successor::Known(known)));
                } else {
                    let fresh = Fresh { state: next, hash, key: start..keys.len(), action: index, is_fault };
                    successors.push(Successor::Fresh(Box::new(fresh)));
                }
            }
            let (violated, is_goal) = (model.violated(state), model.is_goal(state));
            nodes.push(Node { violated, is_goal, successors: successors.len() - first });
        }
        Expansion { nodes, successors, keys, witnessed, transitions }
    }

    /// Numbers the new states. The queue keeps each state as it was reached, not its representative, so that a path
    /// of parents is a real run in spite of symmetry.
    fn absorb<S>(&mut self, expansion: Expansion<S>, max_states: usize, queue: &mut VecDeque<S>) {
        let first = self.goals.len() as u32;
        for (position, action, marks) in expansion.witnessed {
            record(&mut self.witnesses, marks, (first + position, action));
        }
        self.transitions += expansion.transitions;
        let mut successors = expansion.successors.into_iter();
        for (id, node) in (first..).zip(expansion.nodes) {
            record(&mut self.violations, node.violated, id);
            self.goals.push(node.is_goal);
            for successor in successors.by_ref().take(node.successors) {
                let fresh = match successor {
                    Successor::Known(known) => {
                        self.edges.push(known);
                        continue;
                    }
                    Successor::Fresh(fresh) => *fresh,
                };
                let key = &expansion.keys[fresh.key];
                let target = match self.visited.find(fresh.hash, key) {
                    Some(known) => known,
                    None if self.states() >= max_states.min(u32::MAX as usize) => {
                        self.cut = Some(Cut::MaxStates);
                        continue;
                    }
                    None => {
                        self.parents.push((id, fresh.action));
                        queue.push_back(fresh.state);
                        self.visited.insert(fresh.hash, key)
                    }
                };
                if !fresh.is_fault {
                    self.edges.push(target);
                }
            }
            self.edges.end_state();
        }
    }

    pub fn states(&self) -> usize {
        self.parents.len()
    }

    /// A shortest path to a state that violates the safety property at this position.
    pub fn violation(&self, property: usize) -> Option<Vec<usize>> {
        self.violations[property].map(|state| self.path_to(state))
    }

    /// A shortest path whose last step reaches the witness at this position.
    pub fn witness(&self, witness: usize) -> Option<Vec<usize>> {
        self.witnesses[witness].map(|(state, action)| [self.path_to(state), vec![action as usize]].concat())
    }

    fn path_to(&self, mut state: u32) -> Vec<usize> {
        let mut path = Vec::new();
        while state != 0 {
            let (parent, action) = self.parents[state as usize];
            path.push(action as usize);
            state = parent;
        }
        path.reverse();
        path
    }
}

/// The state at the end of a path that the search has made.
pub(crate) fn follow<M: Searchable>(model: &M, from: M::State, path: &[usize]) -> M::State {
    path.iter().fold(from, |state, &index| {
        let mut actions = Vec::new();
        model.actions(&state, &mut actions);
        model.next_state(&state, actions[index]).expect("the search took this step")
    })
}
