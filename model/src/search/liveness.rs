//! Liveness on the state graph: from every state, the goal can still be reached with no further fault.
//!
//! Symmetric states are one node here. That is sound because the goal and the faults are symmetric too, and because
//! this is a question of reachability, with no fairness between the things that symmetry swaps.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::breadth_first::Graph;
use super::edges::Edges;
use super::visited::Visited;
use super::{Lasso, Liveness, Searchable, enabled};

/// The graph must be exhausted.
pub(super) fn check<M: Searchable>(graph: &Graph, model: &M) -> Liveness {
    graph.lasso(model).map_or(Liveness::Holds, Liveness::Violated)
}

impl Graph {
    /// The counterexample to liveness, if there is one.
    fn lasso<M: Searchable>(&self, model: &M) -> Option<Lasso> {
        let backwards = self.edges.reversed();
        let mut reaches_goal = vec![false; self.states()];
        backwards.flood((0..).zip(&self.goals).filter(|(_, met)| **met).map(|(id, _)| id).collect(), &mut reaches_goal);
        let doomed = reaches_goal.iter().position(|reaches| !reaches)?;

        let stuck = self.stuck(&backwards, reaches_goal);
        let is_stuck = |state: &M::State| {
            let mut key = Vec::new();
            model.key(state, &mut key);
            self.visited.find(Visited::hash(&key), &key).is_some_and(|id| stuck[id as usize])
        };
        let mut path = self.path_to(doomed as u32);
        let doomed_after = path.len();
        let mut state = follow(model, model.init_states().remove(0), &path);
        if !is_stuck(&state) {
            let tail = shortest(model, &state, is_stuck).expect("every run ends in a loop or a dead end");
            state = follow(model, state, &tail);
            path.extend(tail);
        }
        let cycle = shortest(model, &state, |next| *next == state).unwrap_or_else(|| {
            steps(model, &state).filter(|(_, next)| *next == state).map(|(index, _)| index).collect()
        });
        let loop_start = (!cycle.is_empty()).then_some(path.len());
        path.extend(cycle);
        Some(Lasso { path, doomed_after, loop_start })
    }

    /// The doomed states to which every run from them can return: the bottom strongly connected components.
    fn stuck(&self, backwards: &Edges, mut settled: Vec<bool>) -> Vec<bool> {
        let mut stuck = vec![false; self.states()];
        // What finishes last on the reversed graph lies in a bottom component. Whatever leads to it lies in no other.
        for state in backwards.finishing_order(settled.clone()).into_iter().rev() {
            if !settled[state as usize] {
                self.edges.flood(vec![state], &mut stuck);
                backwards.flood(vec![state], &mut settled);
            }
        }
        stuck
    }
}

/// Each step that is no fault, with its action's index.
fn steps<M: Searchable>(model: &M, state: &M::State) -> impl Iterator<Item = (usize, M::State)> {
    let sound = enabled(model, state).into_iter().enumerate().filter(|(_, action)| !model.is_fault(*action));
    sound.filter_map(|(index, action)| Some((index, model.next_state(state, action)?)))
}

/// A shortest path with no fault that leaves `from` and ends in a `wanted` state.
fn shortest<M: Searchable>(model: &M, from: &M::State, wanted: impl Fn(&M::State) -> bool) -> Option<Vec<usize>> {
    let mut seen = FxHashSet::default();
    let mut queue = VecDeque::from([(from.clone(), Vec::new())]);
    while let Some((state, path)) = queue.pop_front() {
        for (index, next) in steps(model, &state).filter(|(_, next)| *next != state) {
            if seen.insert(next.clone()) {
                let path = [path.as_slice(), &[index]].concat();
                if wanted(&next) {
                    return Some(path);
                }
                queue.push_back((next, path));
            }
        }
    }
    None
}

/// The state at the end of a path that the search has made.
fn follow<M: Searchable>(model: &M, from: M::State, path: &[usize]) -> M::State {
    let step = |state, &index: &usize| model.next_state(&state, enabled(model, &state)[index]);
    path.iter().try_fold(from, step).expect("the search took these steps")
}
