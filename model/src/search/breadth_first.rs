//! Breadth-first search of a stateright [`Model`], on all cores.
//!
//! Threads only expand states. One of them numbers the new states, in the order in which a single thread would have
//! met them, so counts and counterexamples are the same on any number of threads, and counterexamples are shortest.
//!
//! stateright's own search also finds a shortest counterexample, if it runs on one thread and stops at the first. This
//! one exists to do so on all threads, and to keep the edges, which the liveness check needs.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::edges::Edges;
use super::visited::Visited;
use super::{Findings, Liveness, Marks, Searchable, Target, marks};
use crate::Cut;
use crate::limits::Budget;

/// How many states are expanded before their successors are numbered, and how many of them a thread takes at once.
const BATCH: usize = 4096;
const CHUNK: usize = 64;
/// More threads than this would have nothing to take.
pub(super) const MAX_THREADS: usize = BATCH / CHUNK;

/// The part of a state graph that has been explored. States are numbered in the order of their discovery.
pub(super) struct Graph {
    pub visited: Visited,
    /// For each state, the state and the action that first led to it.
    parents: Vec<(u32, u32)>,
    /// The steps that are not faults.
    pub edges: Edges,
    pub goals: Vec<bool>,
    violations: [Option<u32>; Marks::BITS as usize],
    witnesses: [Option<(u32, u32)>; Marks::BITS as usize],
    saw_flaw: bool,
    transitions: u64,
    pub exhausted: bool,
    cut: Option<Cut>,
}

/// What one thread found out about a run of consecutive states.
struct Expansion<S> {
    nodes: Vec<Node>,
    successors: Vec<Successor<S>>,
    keys: Vec<u8>,
    /// The position in `nodes`, the action, and what it witnesses.
    witnessed: Vec<(u32, u32, Marks)>,
    saw_flaw: bool,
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

/// Explores until there are no more states, the graph is enough, or a limit is reached.
pub(super) fn explore<M: Searchable>(
    model: &M,
    target: Target,
    budget: &Budget,
    is_enough: impl Fn(&Graph) -> bool,
) -> Graph {
    let max_states = budget.limits.max_states.get();
    let mut queue: VecDeque<M::State> = model.init_states().into();
    let mut graph = Graph::starting_from(model, &queue[0]);
    let mut batch = Vec::new();
    while graph.cut.is_none() && !queue.is_empty() && !is_enough(&graph) {
        // Near the limit on states, most of a whole batch would be wasted work.
        let room = (max_states - graph.states()) / CHUNK + 1;
        batch.clear();
        batch.extend(queue.drain(..queue.len().min(BATCH).min(room)));
        let expand = |states: &[_]| budget.cut().map_or_else(|| Ok(graph.expand(model, target, states)), Err);
        let expansions: Vec<_> = batch.par_chunks(CHUNK).with_max_len(1).map(expand).collect();
        let absorbed = expansions.into_iter().try_for_each(|expansion| {
            graph.absorb(expansion?, max_states, &mut queue);
            Ok(())
        });
        graph.cut = graph.cut.or(absorbed.err());
        budget.progress.report(graph.states());
    }
    graph.exhausted = queue.is_empty() && graph.cut.is_none();
    graph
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
            saw_flaw: false,
            transitions: 0,
            exhausted: false,
            cut: None,
        }
    }

    fn expand<M: Searchable>(&self, model: &M, target: Target, states: &[M::State]) -> Expansion<M::State> {
        let (mut nodes, mut successors, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        let (mut witnessed, mut transitions, mut actions) = (Vec::new(), 0, Vec::new());
        let mut saw_flaw = self.saw_flaw;
        let mut seen = self.witnessed();
        for (position, state) in (0..).zip(states) {
            let first = successors.len();
            model.actions(state, &mut actions);
            for (index, action) in (0..).zip(actions.drain(..)) {
                if model.is_mirror(state, action) {
                    continue;
                }
                let Some(next) = model.next_state(state, action) else { continue };
                transitions += 1;
                saw_flaw = saw_flaw || (target.has_variant && model.is_flawed(state, action, &next));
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
        Expansion { nodes, successors, keys, witnessed, saw_flaw, transitions }
    }

    /// Numbers the new states. The queue keeps each state as it was reached, not its representative, so that a path
    /// of parents is a real run in spite of symmetry.
    fn absorb<S>(&mut self, expansion: Expansion<S>, max_states: usize, queue: &mut VecDeque<S>) {
        let first = self.goals.len() as u32;
        for (position, action, marks) in expansion.witnessed {
            record(&mut self.witnesses, marks, (first + position, action));
        }
        self.saw_flaw |= expansion.saw_flaw;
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

    pub fn violated(&self) -> Marks {
        marks(&self.violations)
    }

    pub fn witnessed(&self) -> Marks {
        marks(&self.witnesses)
    }

    /// All but liveness. Each path is a shortest one.
    pub fn findings(&self, target: Target) -> Findings {
        let witness = |(state, action): (u32, u32)| [self.path_to(state), vec![action as usize]].concat();
        Findings {
            violations: self.violations[..target.properties].iter().map(|&found| Some(self.path_to(found?))).collect(),
            witnesses: self.witnesses[..target.witnesses].iter().map(|found| found.map(witness)).collect(),
            liveness: Liveness::Unknown,
            saw_flaw: self.saw_flaw,
            states: self.states(),
            transitions: self.transitions,
            exhausted: self.exhausted,
            cut: self.cut,
        }
    }

    pub fn path_to(&self, mut state: u32) -> Vec<usize> {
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
