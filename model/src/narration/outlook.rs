//! Where along a path the liveness property's goal is out of reach. A check finds one such run, and a reader can make
//! any other.

use rustc_hash::FxHashSet;
use stateright::Model;

use super::Narration;
use crate::search::Searchable;
use crate::system::{State, System};
use crate::view::BadPath;

/// A page waits for these searches, so together they visit no more states than this.
const MAX_STATES: usize = 30_000;

impl<W: Narration> System<W> {
    pub fn doomed(&self, path: &[usize]) -> Result<Vec<bool>, BadPath> {
        let mut states = vec![self.initial()];
        for (step, &index) in path.iter().enumerate() {
            states.extend(self.next_state(&states[step], self.action_at(&states[step], step, index)?));
        }
        let mut search = Search { system: self, hopeful: <_>::default(), doomed: <_>::default(), budget: MAX_STATES };
        // From the end, because a state's search then stops at the next state's result.
        let mut doomed: Vec<_> = states.iter().rev().map(|state| search.is_doomed(state)).collect();
        doomed.reverse();
        Ok(doomed)
    }
}

struct Search<'a, W: Narration> {
    system: &'a System<W>,
    hopeful: FxHashSet<State<W>>,
    doomed: FxHashSet<State<W>>,
    budget: usize,
}

impl<W: Narration> Search<'_, W> {
    /// Whether it is proved that no run without a fault leads from here to the goal.
    fn is_doomed(&mut self, start: &State<W>) -> bool {
        let system = self.system;
        let mut seen = FxHashSet::from_iter([start.clone()]);
        let mut stack = vec![start.clone()];
        let mut actions = Vec::new();
        while let Some(state) = stack.pop() {
            if self.budget == 0 {
                return self.doomed.contains(start);
            }
            self.budget -= 1;
            system.actions(&state, &mut actions);
            let sound = actions.drain(..).filter(|&action| !system.is_fault(action));
            let next: Vec<_> = sound.filter_map(|action| system.next_state(&state, action)).collect();
            if system.is_goal(&state) || next.iter().any(|next| self.hopeful.contains(next)) {
                self.hopeful.insert(start.clone());
                return false;
            }
            stack.extend(next.into_iter().filter(|next| !self.doomed.contains(next) && seen.insert(next.clone())));
        }
        self.doomed.extend(seen);
        true
    }
}
