//! A search in which everything that can be sent without a commit is sent at once: each resend, inquiry and repeated answer.
//!
//! Delivery leaves a message in flight, and nothing obliges one to arrive. So a state with more in flight can do all that
//! the same state with less can, and stands for it in the safety properties. Liveness is hardest with nothing in flight,
//! and a loss leads there from every state. Each step is still a sequence of real actions.

use std::hash::Hash;
use std::sync::Arc;

use stateright::Model;

use super::{Findings, Lasso, Liveness, Marks, Searchable, Target, breadth_first, enabled, exhaust, marks};
use crate::limits::Budget;

/// Up to this many states are searched for the shortest paths to witnesses that are known to be reachable.
const STATES_FOR_WITNESSES: usize = 200_000;

struct Saturated<M>(Arc<M>);

/// Saturated paths are full of sends that play no part, so the paths that are shown come from a plain search if they can.
pub(super) fn search<M: Searchable>(model: &Arc<M>, target: Target, budget: &Budget) -> Findings {
    let saturated = Saturated(model.clone());
    let found = saturated.spell_out_all(exhaust(&saturated, Target { is_expected: true, ..target }, budget));
    let or_found = |plain: Vec<Option<_>>, found: Vec<_>| plain.into_iter().zip(found).map(|(a, b)| a.or(b)).collect();
    if marks(&found.violations) != 0 || matches!(found.liveness, Liveness::Violated(_)) {
        let plain = exhaust(&**model, target, budget);
        let liveness = match (plain.liveness, found.liveness) {
            (Liveness::Unknown, violated @ Liveness::Violated(_)) => violated,
            (plain, _) => plain,
        };
        return Findings { violations: or_found(plain.violations, found.violations), liveness, ..plain };
    }
    let reachable = marks(&found.witnesses);
    let plain = breadth_first::explore(&**model, target, budget, |graph| {
        reachable & !graph.witnessed() == 0 || graph.states() >= STATES_FOR_WITNESSES
    });
    budget.progress.report(found.states);
    Findings { witnesses: or_found(plain.findings(target).witnesses, found.witnesses), ..found }
}

impl<M: Searchable> Saturated<M> {
    /// `taking` is shown each action, with the state that it is taken in.
    fn saturate(&self, mut state: M::State, mut taking: impl FnMut(&M::State, M::Action)) -> M::State {
        let (mut actions, mut has_grown) = (Vec::with_capacity(64), true);
        while std::mem::take(&mut has_grown) {
            self.0.actions(&state, &mut actions);
            for action in actions.drain(..) {
                if self.0.only_sends(&state, action)
                    && let Some(next) = self.0.next_state(&state, action).filter(|next| *next != state)
                {
                    taking(&state, action);
                    (state, has_grown) = (next, true);
                }
            }
        }
        state
    }

    /// The same run, as a path of the model itself.
    fn spell_out(&self, path: &[usize]) -> Vec<usize> {
        let mut spelt = Vec::new();
        let saturate = |state, spelt: &mut Vec<usize>| {
            self.saturate(state, |state, action| {
                spelt.push(enabled(&*self.0, state).iter().position(|it| *it == action).expect("a send stays enabled"));
            })
        };
        let mut state = saturate(self.0.init_states().remove(0), &mut spelt);
        for &index in path {
            spelt.push(index);
            let next = self.0.next_state(&state, enabled(&*self.0, &state)[index]);
            state = saturate(next.expect("the search took this step"), &mut spelt);
        }
        spelt
    }

    fn spell_out_all(&self, mut found: Findings) -> Findings {
        found.violations.iter_mut().flatten().for_each(|path| *path = self.spell_out(path));
        for path in found.witnesses.iter_mut().flatten() {
            let last = path.pop();
            *path = self.spell_out(path).into_iter().chain(last).collect();
        }
        if let Liveness::Violated(Lasso { path, doomed_after, loop_start }) = &mut found.liveness {
            *doomed_after = self.spell_out(&path[..*doomed_after]).len();
            *loop_start = loop_start.map(|start| self.spell_out(&path[..start]).len());
            *path = self.spell_out(path);
        }
        found
    }
}

impl<M: Searchable> Model for Saturated<M> {
    type State = M::State;
    type Action = M::Action;

    fn init_states(&self) -> Vec<M::State> {
        self.0.init_states().into_iter().map(|state| self.saturate(state, |_, _| ())).collect()
    }

    fn actions(&self, state: &M::State, actions: &mut Vec<M::Action>) {
        self.0.actions(state, actions);
    }

    fn next_state(&self, state: &M::State, action: M::Action) -> Option<M::State> {
        self.0.next_state(state, action).map(|next| if next == *state { next } else { self.saturate(next, |_, _| ()) })
    }
}

impl<M: Searchable> Searchable for Saturated<M> {
    fn key(&self, state: &M::State, key: &mut Vec<u8>) {
        self.0.key(state, key);
    }

    fn is_mirror(&self, state: &M::State, action: M::Action) -> bool {
        self.0.is_mirror(state, action)
    }

    fn is_fault(&self, action: M::Action) -> bool {
        self.0.is_fault(action)
    }

    fn kind(&self, action: M::Action) -> impl Hash {
        self.0.kind(action)
    }

    fn is_similar(&self, one: M::Action, other: M::Action) -> bool {
        self.0.is_similar(one, other)
    }

    fn is_flawed(&self, before: &M::State, action: M::Action, after: &M::State) -> bool {
        self.0.is_flawed(before, action, after)
    }

    fn violated(&self, state: &M::State) -> Marks {
        self.0.violated(state)
    }

    fn is_goal(&self, state: &M::State) -> bool {
        self.0.is_goal(state)
    }

    fn witnessed(&self, state: &M::State, action: M::Action) -> Marks {
        self.0.witnessed(state, action)
    }

    fn can_saturate(&self) -> bool {
        false
    }

    fn only_sends(&self, state: &M::State, action: M::Action) -> bool {
        self.0.only_sends(state, action)
    }
}
