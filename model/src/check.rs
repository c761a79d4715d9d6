//! Runs the search, and turns what it found into a verdict that claims no more than that.

use std::sync::Arc;

use crate::limits::Budget;
use crate::narration::Narration;
use crate::search::{self, Lasso, Liveness, Target};
use crate::system::System;
use crate::viewer::{AnySystem, with_system};
use crate::{
    Claim, Counterexample, Engine, Finding, Kind, Limits, Progress, PropertyReport, Report, Scenario, Verdict, Witness,
    advice,
};

/// A path that breaks a property.
struct Refutation {
    path: Vec<usize>,
    doomed_after: Option<usize>,
    loop_start: Option<usize>,
}

/// How much a violation matters, the gravest first. Among equals, the earlier property is the graver.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Gravity {
    WrongData,
    NoProgress,
    /// It wastes stock or work, or says of a step what another property says of the outcome.
    Minor,
}

impl Gravity {
    fn of(claim: &Claim) -> Self {
        match (claim.name, claim.kind) {
            ("sells-out" | "only-missed" | "frugal" | "refines-tcommit", _) => Self::Minor,
            (_, Kind::Safety) => Self::WrongData,
            (_, Kind::Liveness) => Self::NoProgress,
        }
    }
}

impl Scenario {
    /// Explores every state within the bounds, unless a limit or the expected violation comes first.
    pub fn check(&self, limits: &Limits, progress: &Progress) -> Report {
        self.check_with(Engine::default(), limits, progress)
    }

    /// Checks it with this engine.
    pub fn check_with(&self, engine: Engine, limits: &Limits, progress: &Progress) -> Report {
        let mut report = self.search(engine, limits, progress);
        advice::add(self, limits, &mut report);
        report
    }

    pub(crate) fn search(&self, engine: Engine, limits: &Limits, progress: &Progress) -> Report {
        let budget = Budget::start(limits, progress);
        let mut setup = self.setup();
        setup.reductions.symmetry &= engine == Engine::Lockstep;
        with_system!(AnySystem::new(self.bounds(), setup), system => check(system, self, engine, &budget))
    }
}

fn check<W: Narration>(system: &Arc<System<W>>, scenario: &Scenario, engine: Engine, budget: &Budget) -> Report {
    let position = |name| system.claims.iter().position(|claim| claim.name == name);
    let expected = scenario.expect().and_then(position);
    let asked = scenario.focus().and_then(position).or(expected);
    let flaws_own = if let ([flaw], []) = (scenario.flaws(), scenario.rules()) { position(flaw.breaks) } else { None };
    let target = Target {
        properties: system.claims.iter().filter(|claim| claim.kind == Kind::Safety).count(),
        witnesses: system.witnesses.len(),
        aim: asked.or(flaws_own),
        is_expected: expected.is_some() && asked == expected,
        has_variant: scenario.variant().is_some(),
    };
    let found = search::run(engine, system, target, budget);

    let is_liveness_decided = !matches!(found.liveness, Liveness::Unknown);
    let is_decided = |claim: &Claim| if claim.kind == Kind::Safety { found.exhausted } else { is_liveness_decided };
    let unsafe_run = |path| Refutation { path, doomed_after: None, loop_start: None };
    let mut refutations: Vec<_> = found.violations.into_iter().map(|path| path.map(unsafe_run)).collect();
    refutations.push(match found.liveness {
        Liveness::Violated(Lasso { path, doomed_after, loop_start }) => {
            Some(Refutation { path, doomed_after: Some(doomed_after), loop_start })
        }
        Liveness::Holds | Liveness::Unknown => None,
    });
    let refuted = refutations.iter().enumerate().filter_map(|(index, found)| Some((index, found.as_ref()?)));
    let shown = refuted.min_by_key(|&(index, _)| {
        (Some(index) != asked, Some(index) != expected, Gravity::of(&system.claims[index]), Some(index) != flaws_own)
    });

    // A scenario that is there to break liveness gets no `holds` from an engine that checks only safety.
    let is_answered = found.exhausted && target.aim.is_none_or(|aim| is_decided(&system.claims[aim]));
    let verdict = match (shown, is_answered) {
        (Some(_), _) => Verdict::Violated,
        (None, true) => Verdict::Holds,
        (None, false) => Verdict::Incomplete,
    };
    let witness = |(path, unreached): (Option<_>, _)| Witness { reached: path.is_some(), path, ..unreached };
    let witnesses: Vec<_> = found.witnesses.into_iter().zip(scenario.witnesses()).map(witness).collect();
    let property = |(&claim, found): (&Claim, &Option<Refutation>)| PropertyReport {
        claim,
        result: match (found, is_decided(&claim)) {
            (Some(_), _) => Finding::Violated,
            (None, true) => Finding::Holds,
            (None, false) => Finding::Unknown,
        },
        path: found.as_ref().map(|found| found.path.clone()),
        loop_start: found.as_ref().and_then(|found| found.loop_start),
    };
    let is_witnessed = witnesses.iter().all(|witness| witness.reached);
    Report {
        scenario: scenario.name().into(),
        about: scenario.about().into(),
        ok: expected.map_or(verdict == Verdict::Holds && is_witnessed, |expected| refutations[expected].is_some()),
        verdict,
        vacuous: target.has_variant && found.exhausted && !found.saw_flaw && !system.has_pruned_a_flaw(),
        warnings: Vec::new(),
        needs: Vec::new(),
        engine,
        expect: scenario.expect(),
        states: found.states,
        transitions: found.transitions,
        exhausted: found.exhausted,
        cut: found.cut,
        bounds: scenario.bounds().clone(),
        properties: system.claims.iter().zip(&refutations).map(property).collect(),
        witnesses,
        counterexample: shown.map(|(index, found)| counterexample(system, index, found)),
        seconds: budget.started.elapsed().as_millis() as f64 / 1000.0,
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
