//! Chooses paths through a state graph that cover as much of it as they can.
//!
//! Each path goes by a shortest way to something that is not covered yet, and on from there while there is more. The
//! pairs of stored state and input come first, with the kinds of action, and then the transitions.

use std::num::NonZero;

use fastrand::Rng;
use inlockstep_model::moves::{Edge, Graph};

/// Small graphs are covered by fewer, and then the rest vary where instances die.
const FEWEST_TRACES: usize = 100;
/// How many steps a path takes beyond its goal for the sake of new transitions alone.
const DETOUR: usize = 8;

/// A state, and the position of one of its actions.
type Transition = (usize, usize);

/// What some paths cover.
pub(crate) struct Coverage<'a> {
    graph: &'a Graph,
    pub(crate) pairs: Vec<bool>,
    pub(crate) manners: Vec<bool>,
    pub(crate) transitions: Vec<Vec<bool>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Novelty {
    None,
    Transition,
    Case,
}

impl<'a> Coverage<'a> {
    pub(crate) fn new(graph: &'a Graph) -> Self {
        let transitions = graph.edges.iter().map(|edges| vec![false; edges.len()]).collect();
        Self { graph, pairs: vec![false; graph.pairs], manners: vec![false; graph.manners], transitions }
    }

    /// Covers a path that starts at `state`, and returns where it ends.
    pub(crate) fn follow(&mut self, state: usize, path: &[usize]) -> usize {
        path.iter().fold(state, |state, &action| {
            let Edge { to, pair, manner } = self.graph.edges[state][action];
            self.transitions[state][action] = true;
            self.manners[manner as usize] = true;
            if let Some(pair) = pair {
                self.pairs[pair as usize] = true;
            }
            to as usize
        })
    }

    fn novelty(&self, (state, action): Transition) -> Novelty {
        let Edge { pair, manner, .. } = self.graph.edges[state][action];
        if !self.manners[manner as usize] || pair.is_some_and(|pair| !self.pairs[pair as usize]) {
            Novelty::Case
        } else if self.transitions[state][action] {
            Novelty::None
        } else {
            Novelty::Transition
        }
    }
}

pub(crate) struct Plan<'a> {
    graph: &'a Graph,
    coverage: Coverage<'a>,
    /// The last step of a shortest path to each state but the first.
    parents: Vec<Transition>,
    chance: Rng,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(graph: &'a Graph, seed: u64) -> Self {
        let mut parents = vec![(0, 0)];
        for (state, action) in transitions(graph) {
            // States are numbered as they are first reached.
            if graph.edges[state][action].to as usize == parents.len() {
                parents.push((state, action));
            }
        }
        Self { graph, coverage: Coverage::new(graph), parents, chance: Rng::with_seed(seed) }
    }

    pub(crate) fn choose(mut self, wanted: Option<NonZero<usize>>) -> Vec<Vec<usize>> {
        let mut goals: Vec<_> = transitions(self.graph).collect();
        self.chance.shuffle(&mut goals);
        let mut paths = Vec::new();
        for (sought, enough) in [(Novelty::Case, usize::MAX), (Novelty::Transition, FEWEST_TRACES)] {
            for &goal in &goals {
                if paths.len() < wanted.map_or(enough, usize::from) && self.coverage.novelty(goal) >= sought {
                    paths.push(self.path_through(goal));
                }
            }
        }
        let missing = wanted.map_or(FEWEST_TRACES, usize::from).saturating_sub(paths.len());
        paths.extend(goals.iter().cycle().take(missing).map(|&goal| self.path_through(goal)));
        paths
    }

    fn path_through(&mut self, goal: Transition) -> Vec<usize> {
        let back = std::iter::successors(Some(goal), |&(state, _)| (state != 0).then(|| self.parents[state]));
        let mut path: Vec<_> = back.map(|(_, action)| action).collect();
        path.reverse();
        let (mut state, mut detour) = (self.coverage.follow(0, &path), 0);
        while let Some(edges) = self.graph.edges.get(state) {
            let choices =
                (0..edges.len()).map(|action| (self.coverage.novelty((state, action)), self.chance.u32(..), action));
            let action = match choices.max() {
                Some((Novelty::Case, _, action)) => action,
                Some((Novelty::Transition, _, action)) if detour < DETOUR => {
                    detour += 1;
                    action
                }
                _ => break,
            };
            path.push(action);
            state = self.coverage.follow(state, &[action]);
        }
        path
    }
}

fn transitions(graph: &Graph) -> impl Iterator<Item = Transition> {
    graph.edges.iter().enumerate().flat_map(|(state, edges)| (0..edges.len()).map(move |action| (state, action)))
}

#[cfg(test)]
mod tests {
    use inlockstep_model::Scenario;

    use super::*;

    fn graph(max_states: usize) -> Graph {
        Scenario::builtin("reservation-manual").unwrap().viewer().graph(max_states)
    }

    #[test]
    fn the_seed_alone_decides_the_paths() {
        let paths = |seed| Plan::new(&graph(usize::MAX), seed).choose(NonZero::new(20));
        assert_eq!(paths(1).len(), 20);
        assert_eq!(paths(1), paths(1));
        assert_ne!(paths(1), paths(2));
    }

    #[test]
    fn enough_paths_cover_every_transition_also_of_a_graph_that_was_cut_short() {
        for graph in [graph(usize::MAX), graph(50)] {
            let mut coverage = Coverage::new(&graph);
            for path in Plan::new(&graph, 0).choose(NonZero::new(transitions(&graph).count())) {
                coverage.follow(0, &path);
            }
            assert!(coverage.transitions.iter().flatten().all(|&covered| covered));
        }
    }
}
