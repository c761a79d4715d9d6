//! The model's tests: what it says of the protocols, and that it can be believed.

mod designs;
mod engines;
mod files;
mod flaws;
mod forks;
mod hook;
mod keys;
mod mutants;
mod reductions;
mod restores;
mod search;
mod sound;
mod vacuity;
mod verdicts;
mod views;

use inlockstep_model::{Finding, Limits, Progress, Report, Scenario};

/// A scenario from its protocol and its keys, which `;` separates.
fn scenario(protocol: &str, keys: &str) -> Scenario {
    Scenario::parse(keys, &format!("protocol = '{protocol}'\n{}", keys.replace(';', "\n"))).unwrap()
}

fn builtin(name: &str) -> Scenario {
    Scenario::builtin(name).unwrap()
}

fn check(scenario: &Scenario) -> Report {
    scenario.check(&Limits::default(), &Progress::default())
}

fn violated(report: &Report) -> Vec<&'static str> {
    let violated = report.properties.iter().filter(|property| property.result == Finding::Violated);
    violated.map(|property| property.claim.name).collect()
}

#[track_caller]
fn assert_holds(report: &Report) {
    let unreached: Vec<_> = report.witnesses.iter().filter(|witness| !witness.reached).map(|w| w.name).collect();
    let counterexample = report.counterexample.as_ref().map(ToString::to_string).unwrap_or_default();
    let Report { scenario, verdict, .. } = report;
    assert!(report.ok && report.exhausted, "{scenario}: {verdict}, with {unreached:?} unreached\n{counterexample}");
}

/// One line for each report, to pin in a snapshot.
fn counts<'a>(reports: impl IntoIterator<Item = &'a Report>) -> String {
    let line = |r: &Report| format!("{:>7} states {:>8} transitions  {}\n", r.states, r.transitions, r.scenario);
    reports.into_iter().map(line).collect()
}
