//! The runtime against the model, on real servers. `--nocapture` shows what was covered.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::num::NonZero;

use inlockstep_model::{Bounds, Restored, Scenario};
use inlockstep_replay::{Options, Progress, Report, Servers, Store, replay};

fn run(scenario: &Scenario, servers: &Servers, options: &Options) -> Report {
    let report = replay(scenario, servers, options, &Progress::default()).unwrap();
    // Not `eprintln`, which the harness hides when the test passes.
    let mut stderr = io::stderr();
    report.reruns.iter().for_each(|rerun| writeln!(stderr, "{}: {rerun}", scenario.name()).unwrap());
    report
}

fn run_matching(scenario: &Scenario, servers: &Servers, options: &Options) -> Report {
    let report = run(scenario, servers, options);
    if let Some(mismatch) = report.mismatches.first() {
        panic!("{}: {mismatch}", scenario.name());
    }
    report
}

fn run_covering(scenario: &Scenario, servers: &Servers, options: &Options) -> Report {
    let (name, report) = (scenario.name(), run_matching(scenario, servers, options));
    let Report { traces, steps, pairs, actions, transitions, .. } = report;
    eprintln!(
        "{name}: {traces} traces, {steps} steps, {} pairs, {} of {} transitions",
        pairs.of, transitions.covered, transitions.of
    );
    assert!(report.whole_graph && pairs.covered == pairs.of && actions.covered == actions.of, "{name}: {report:?}");
    report
}

fn traces(count: usize) -> Options {
    let mut options = Options::default();
    options.traces = NonZero::new(count);
    options
}

#[test]
fn the_sound_scenarios_match_in_every_pair_of_state_and_input_and_with_a_death_at_every_stage() {
    let servers = Servers::start(Store::Sqlite).unwrap();
    let sound = Scenario::builtins().into_iter().filter(|scenario| scenario.expect().is_none() && !scenario.is_deep());
    let sound = sound.filter(|scenario| match scenario.bounds() {
        Bounds::Replication(it) => !(it.capture || it.retention || it.restore == Some(Restored::Both)),
        Bounds::Reservation(it) => {
            let has_fence = it.restore.is_some() && !it.recover;
            !(has_fence || it.restore == Some(Restored::Both) || it.external || it.shortcuts) && it.application == 0
        }
    });
    let reports: Vec<_> = sound.map(|scenario| run_covering(&scenario, &servers, &Options::default())).collect();

    assert!(reports.iter().map(|report| report.traces).sum::<usize>() >= 1000);
    let deaths = reports.iter().flat_map(|report| &report.deaths);
    let deaths: BTreeSet<_> =
        deaths.flat_map(|(machine, stages)| stages.keys().map(move |stage| (*machine, *stage))).collect();
    for machine in ["owner", "replica", "coordinator", "participant"] {
        for stage in ["received", "loaded", "stepped", "committed", "sent"] {
            assert!(deaths.contains(&(machine, stage)), "no {machine} died at `{stage}`");
        }
    }
}

/// The built-in scenarios of replication with `retention` have too many states to list here.
#[test]
fn retention_a_followed_stream_and_a_replacement_match_too() {
    let servers = Servers::start(Store::Sqlite).unwrap();
    for keys in [
        "retention = true\nrepair = true\nmax_pending = 1",
        "follows = true\ndeletes = true",
        "restore = 'owner'\nreplace = true\nmax_pending = 1",
    ] {
        let scenario = Scenario::parse(keys, &format!("protocol = 'replication'\n{keys}")).unwrap();
        run_covering(&scenario, &servers, &Options::default());
    }
}

#[test]
fn messages_that_the_checker_forgets_change_nothing_in_the_runtime_either() {
    let servers = Servers::start(Store::Sqlite).unwrap();
    let scenario =
        Scenario::parse("late-messages", "protocol = 'reservation'\nstock = [1]\nmanual = true\nreturns = true")
            .unwrap();
    let mut options = Options::default();
    options.dead_messages = true;
    let pairs_as_checked = scenario.viewer().graph(usize::MAX).pairs;
    assert!(run_covering(&scenario, &servers, &options).pairs.of > pairs_as_checked);
}

#[test]
fn postgres_matches_too() {
    let servers = Servers::start(Store::Postgres).unwrap();
    let rivals = "instances = 2\ncrashes = 1";
    for bounds in [
        "protocol = 'replication'\nrepair = true\ndeletes = true",
        "protocol = 'reservation'\nstock = [1]\nreturns = true",
    ] {
        let scenario = Scenario::parse("rivals", &format!("{bounds}\n{rivals}")).unwrap();
        assert_eq!(run_matching(&scenario, &servers, &traces(25)).traces, 25);
    }
}

/// The runtime is sound, so a flawed model differs from it in just the way that a flawed runtime would from the model.
#[test]
fn each_kind_of_difference_is_noticed() {
    let servers = Servers::start(Store::Sqlite).unwrap();
    for (flaw, evidence) in [
        ("no-version-check", "and the driver's ends with the outcome"),
        ("no-tombstone", "! at "),
        ("ack-before-commit", "! message 1: acknowledge CZQ"),
        ("reserve-at-once", "the sent messages differ"),
    ] {
        let report = run(&Scenario::builtin(flaw).unwrap(), &servers, &Options::default());
        let mismatches: String = report.mismatches.iter().map(ToString::to_string).collect();
        assert!(mismatches.contains(evidence), "{flaw}: {mismatches}");
        assert!(report.reruns.is_empty(), "{flaw}: {:?}", report.reruns);
    }
}
