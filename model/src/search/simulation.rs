//! Random runs, for bounds that are too large to exhaust.
//!
//! If every action were equally likely, a timer would end nearly every order early. So each run picks some kinds of
//! action at random, and mostly avoids them. This is known as swarm testing.
//!
//! stateright's simulation ends a run at its first repeated state. Here most actions deliver a duplicate and change
//! nothing, so its runs would be a few steps long.

use std::hash::BuildHasher;

use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::{Findings, Marks, Searchable, Target, enabled, marks};
use crate::Cut;
use crate::limits::Budget;

/// Lost messages are sent again without end, so a run needs a limit of its own.
const MAX_STEPS: usize = 5_000;
/// Each run takes one of these chances of a fault at each step. Frequent faults spend the crashes at a run's start,
/// and rare ones leave them for its end.
const FAULT_CHANCES: [f64; 4] = [0.001, 0.01, 0.05, 0.25];
/// The chance that a step may take an action of an avoided kind, although there is another.
const EXCEPTION_CHANCE: f64 = 0.05;

pub(super) fn simulate<M: Searchable>(model: &M, seed: u64, target: Target, budget: &Budget) -> Findings {
    let mut seeds = Rng::with_seed(seed);
    let mut findings = Findings {
        violations: vec![None; target.properties],
        witnesses: vec![None; target.witnesses],
        ..Findings::default()
    };
    loop {
        // The runs are read in the order of their seeds, so the number of threads changes no result.
        let batch: Vec<Rng> = (0..rayon::current_num_threads() * 2).map(|_| seeds.fork()).collect();
        let runs: Vec<_> = batch.into_par_iter().map(|random| Run::random(model, random, target, budget)).collect();
        for run in runs {
            run.add_to(&mut findings, model, budget);
            if target.is_met(marks(&findings.violations), usize::MAX) {
                return findings;
            }
            // The runs after this one may have got further before the limit, and may have found a violation.
            findings.cut = findings.cut.or(run.cut);
        }
        budget.progress.report(findings.states);
        if findings.cut.is_some() {
            return findings;
        }
    }
}

/// One run from the initial state.
struct Run<M: Searchable> {
    /// Each action, and its index among those that were enabled.
    steps: Vec<(usize, M::Action)>,
    /// How many steps it took to violate these properties for the first time.
    violations: Vec<(usize, Marks)>,
    /// The same for witnesses, with the index of the action that reaches them from there.
    witnesses: Vec<(usize, usize, Marks)>,
    cut: Option<Cut>,
}

impl<M: Searchable> Run<M> {
    fn random(model: &M, mut random: Rng, target: Target, budget: &Budget) -> Self {
        let fault_chance = FAULT_CHANCES[random.usize(..FAULT_CHANCES.len())];
        let salt = random.u64(..);
        let is_avoided = |action| Rng::with_seed(FxBuildHasher.hash_one((salt, model.kind(action)))).bool();
        let mut run = Self { steps: Vec::new(), violations: Vec::new(), witnesses: Vec::new(), cut: None };
        let mut state = model.init_states().remove(0);
        let (mut violated, mut witnessed) = (0, 0);
        loop {
            let new = model.violated(&state) & !violated;
            run.violations.extend((new != 0).then_some((run.steps.len(), new)));
            violated |= new;
            run.cut = budget.cut();
            if run.cut.is_some() || run.steps.len() == MAX_STEPS || target.is_met(violated, usize::MAX) {
                return run;
            }

            let mut actions: Vec<_> = enabled(model, &state).into_iter().enumerate().collect();
            for &(index, action) in &actions {
                let new = model.witnessed(&state, action) & !witnessed;
                run.witnesses.extend((new != 0).then_some((run.steps.len(), index, new)));
                witnessed |= new;
            }
            let wants_fault = random.f64() < fault_chance;
            let avoids = random.f64() >= EXCEPTION_CHANCE;
            random.shuffle(&mut actions);
            actions.sort_by_cached_key(|&(_, action)| {
                (model.is_fault(action) != wants_fault, avoids && is_avoided(action))
            });
            let changes = |step: (usize, M::Action)| {
                model.next_state(&state, step.1).filter(|next| *next != state).map(|next| (step, next))
            };
            let Some((step, next)) = actions.into_iter().find_map(changes) else { return run };
            run.steps.push(step);
            state = next;
        }
    }

    /// Adds what no earlier run has found.
    fn add_to(&self, findings: &mut Findings, model: &M, budget: &Budget) {
        findings.states += self.steps.len() + 1;
        findings.transitions += self.steps.len() as u64;
        for &(steps, last, reached) in &self.witnesses {
            for (_, path) in still_wanted(&mut findings.witnesses, reached) {
                *path = Some(self.steps[..steps].iter().map(|&(index, _)| index).chain([last]).collect());
            }
        }
        for &(steps, violated) in &self.violations {
            for (mark, path) in still_wanted(&mut findings.violations, violated) {
                let shortened = shorten(model, self.steps[..steps].to_vec(), mark, budget);
                *path = Some(shortened.into_iter().map(|(index, _)| index).collect());
            }
        }
    }
}

/// The places of those of the `found` marks that have no path yet.
fn still_wanted<T>(paths: &mut [Option<T>], found: Marks) -> impl Iterator<Item = (Marks, &mut Option<T>)> {
    let places = paths.iter_mut().enumerate().map(|(index, path)| (1 << index, path));
    places.filter(move |(mark, path)| found & mark != 0 && path.is_none())
}

type Steps<M> = Vec<(usize, <M as stateright::Model>::Action)>;

/// Leaves out ever smaller stretches of a run while it still breaks the property, until no single step can go.
fn shorten<M: Searchable>(model: &M, mut steps: Steps<M>, property: Marks, budget: &Budget) -> Steps<M> {
    let mut width = steps.len().div_ceil(2);
    while width > 0 {
        let (before, mut start) = (steps.len(), 0);
        while start < steps.len() && budget.cut().is_none() {
            let rest = steps.iter().take(start).chain(steps.iter().skip(start + width));
            match replay(model, rest.map(|&(_, action)| action), property) {
                Some(shorter) => steps = shorter,
                None => start += width,
            }
        }
        if width > 1 || steps.len() == before {
            width /= 2;
        }
    }
    steps
}

/// Takes each of the actions, or a similar one, and skips it if neither is enabled. Ends at a violation of the property.
fn replay<M: Searchable>(model: &M, mut actions: impl Iterator<Item = M::Action>, property: Marks) -> Option<Steps<M>> {
    let (mut state, mut steps) = (model.init_states().remove(0), Vec::new());
    while model.violated(&state) & property == 0 {
        let offered = enabled(model, &state);
        let find = |wanted| {
            let similar = || offered.iter().position(|&offer| model.is_similar(offer, wanted));
            offered.iter().position(|&offer| offer == wanted).or_else(similar)
        };
        let index = actions.find_map(find)?;
        let action = offered[index];
        state = model.next_state(&state, action)?;
        steps.push((index, action));
    }
    Some(steps)
}
