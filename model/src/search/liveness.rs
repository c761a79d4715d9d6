//! Liveness on the state graph: from every state, the goal can still be reached with no further fault.
//!
//! Symmetric states are one node here. That is sound because the goal and the faults are symmetric too, and because
//! this is a question of reachability, with no fairness between the things that symmetry swaps.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::visited::Visited;
use super::{Graph, Searchable, follow};

/// For each state in turn, the states that it leads to.
#[derive(Default)]
pub(super) struct Edges {
    targets: Vec<u32>,
    ends: Vec<usize>,
}

impl Edges {
    pub fn push(&mut self, target: u32) {
        if !self.targets[self.ends.last().copied().unwrap_or(0)..].contains(&target) {
            self.targets.push(target);
        }
    }

    pub fn end_state(&mut self) {
        self.ends.push(self.targets.len());
    }

    fn from(&self, state: u32) -> &[u32] {
        let state = state as usize;
        &self.targets[state.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[state]]
    }

    fn reversed(&self) -> Self {
        // Each count becomes the start of its run, and filling the run moves it to the end.
        let mut ends = vec![0; self.ends.len()];
        self.targets.iter().for_each(|&target| ends[target as usize] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut targets = vec![0; self.targets.len()];
        for source in 0..self.ends.len() as u32 {
            for &target in self.from(source) {
                targets[ends[target as usize]] = source;
                ends[target as usize] += 1;
            }
        }
        Self { targets, ends }
    }

    /// Marks the states in `stack`, and all that they lead to.
    fn flood(&self, mut stack: Vec<u32>, marked: &mut [bool]) {
        stack.iter().for_each(|&state| marked[state as usize] = true);
        while let Some(state) = stack.pop() {
            stack.extend(self.from(state).iter().filter(|&&next| !std::mem::replace(&mut marked[next as usize], true)));
        }
    }

    /// The states that are not `skipped`, in the order in which depth-first search finishes with them.
    fn finishing_order(&self, mut skipped: Vec<bool>) -> Vec<u32> {
        let (mut order, mut stack) = (Vec::new(), Vec::new());
        let mut enter = |state: u32| !std::mem::replace(&mut skipped[state as usize], true);
        for root in 0..self.ends.len() as u32 {
            stack.extend(enter(root).then(|| (root, self.from(root).iter())));
            while let Some((state, rest)) = stack.last_mut() {
                if let Some(&next) = rest.find(|&&next| enter(next)) {
                    stack.push((next, self.from(next).iter()));
                } else {
                    order.push(*state);
                    stack.pop();
                }
            }
        }
        order
    }
}

/// A run that never reaches the goal.
pub(crate) struct Lasso {
    pub path: Vec<usize>,
    /// After this many steps the goal is out of reach. No run gets there in fewer.
    pub doomed_after: usize,
    /// The steps from here on lead back to where they start. There are none at a dead end.
    pub loop_start: Option<usize>,
}

impl Graph {
    /// The counterexample to liveness, if there is one. The graph must be exhausted.
    pub fn lasso<M: Searchable>(&self, model: &M) -> Option<Lasso> {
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
    let mut actions = Vec::new();
    model.actions(state, &mut actions);
    let sound = actions.into_iter().enumerate().filter(|(_, action)| !model.is_fault(*action));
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
