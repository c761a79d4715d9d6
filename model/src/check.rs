//! Runs the search, and turns what it found into a verdict that claims no more than that.

use std::time::Instant;

use crate::narration::Narration;
use crate::search::{self, Marks};
use crate::system::System;
use crate::viewer::{AnySystem, with_system};
use crate::{
    Claim, Counterexample, Finding, Kind, Limits, Progress, PropertyReport, Report, Scenario, Verdict, Witness, flaws,
};

/// A violation settles the verdict, but up to this many states the search goes on for the other properties' sake.
const STATES_AFTER_A_VIOLATION: usize = 200_000;

/// A path that breaks a property.
struct Refutation {
    path: Vec<usize>,
    doomed_after: Option<usize>,
    loop_start: Option<usize>,
}

impl Scenario {
    /// Explores every state within the bounds, unless a limit or the expected violation comes first.
    pub fn check(&self, limits: &Limits, progress: &Progress) -> Report {
        let started = Instant::now();
        progress.report(0);
        with_system!(AnySystem::new(self.bounds(), self.setup()), system => check(system, self, limits, progress, started))
    }
}

fn check<W: Narration>(
    system: &System<W>,
    scenario: &Scenario,
    limits: &Limits,
    progress: &Progress,
    started: Instant,
) -> Report {
    let position = |name| system.claims.iter().position(|claim| claim.name == name);
    let expected = scenario.expect().and_then(position);
    let flaw = scenario.variant().and_then(|variant| flaws::find(scenario.protocol(), variant.name()));
    let aim = expected.or_else(|| position(flaw.as_ref()?.breaks.name()));
    let graph = search::explore(system, limits, progress, started, |violated: Marks, states| {
        let is_found = aim.map_or(violated != 0, |aim| violated & (1 << aim) != 0);
        is_found && (expected.is_some() || states >= STATES_AFTER_A_VIOLATION)
    });

    let refute = |(index, claim): (usize, &Claim)| match claim.kind {
        Kind::Safety => graph.violation(index).map(|path| Refutation { path, doomed_after: None, loop_start: None }),
        Kind::Liveness => {
            let search::Lasso { path, doomed_after, loop_start } = graph.exhausted.then(|| graph.lasso(system))??;
            Some(Refutation { path, doomed_after: Some(doomed_after), loop_start })
        }
    };
    let refutations: Vec<_> = system.claims.iter().enumerate().map(refute).collect();
    let refuted = refutations.iter().enumerate().filter_map(|(index, found)| Some((index, found.as_ref()?)));
    let shown = refuted.min_by_key(|&(index, found)| (Some(index) != aim, found.path.len()));

    let verdict = match (shown, graph.exhausted) {
        (Some(_), _) => Verdict::Violated,
        (None, true) => Verdict::Holds,
        (None, false) => Verdict::Incomplete,
    };
    let witness = |(index, unreached)| {
        let path = graph.witness(index);
        Witness { reached: path.is_some(), path, ..unreached }
    };
    let witnesses: Vec<_> = scenario.witnesses().into_iter().enumerate().map(witness).collect();
    let property = |(&claim, found): (&Claim, &Option<Refutation>)| PropertyReport {
        claim,
        result: match (found, graph.exhausted) {
            (Some(_), _) => Finding::Violated,
            (None, true) => Finding::Holds,
            (None, false) => Finding::Unknown,
        },
        path: found.as_ref().map(|found| found.path.clone()),
        loop_start: found.as_ref().and_then(|found| found.loop_start),
    };
    let is_witnessed = flaw.is_some() || witnesses.iter().all(|witness| witness.reached);
    Report {
        scenario: scenario.name().into(),
        about: scenario.about().into(),
        ok: expected.map_or(verdict == Verdict::Holds && is_witnessed, |expected| refutations[expected].is_some()),
        verdict,
        expect: scenario.expect(),
        states: graph.states(),
        transitions: graph.transitions,
        exhausted: graph.exhausted,
        cut: graph.cut,
        bounds: scenario.bounds().clone(),
        properties: system.claims.iter().zip(&refutations).map(property).collect(),
        witnesses,
        counterexample: shown.map(|(index, found)| counterexample(system, index, found)),
        seconds: started.elapsed().as_millis() as f64 / 1000.0,
    }
}

fn counterexample<W: Narration>(system: &System<W>, property: usize, found: &Refutation) -> Counterexample {
    let Claim { name, meaning, .. } = system.claims[property];
    let mut frames = system.trace(&found.path).expect("the search made this path").frames;
    let facts = frames.last().map(|last| last.properties[property].facts.clone()).unwrap_or_default();
    frames.remove(0);
    Counterexample {
        property: name,
        faults: (0..frames.len()).filter(|&step| frames[step].fault).collect(),
        flawed: (0..frames.len()).filter(|&step| frames[step].flawed).collect(),
        steps: frames.into_iter().map(|frame| frame.sentence).collect(),
        loop_start: found.loop_start,
        doomed_after: found.doomed_after,
        conclusion: format!("This breaks `{name}`, the promise that {meaning}."),
        facts,
        path: found.path.clone(),
    }
}
