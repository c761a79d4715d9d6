//! Fixed seeds: they pass, they repeat, and they reach every fault and outcome.

use std::num::NonZero;

use inlockstep_simulation::{Extent, Options, Report, simulate};

const RUNS: u64 = 180;
/// Few seeds lose a hold in a restore, and none of the first.
const CONTRADICTING_SEED: u64 = 444;

/// No simulated client or fault can bring these about, so one that occurs is a bug.
const IMPOSSIBLE: &[(&str, &[&str])] = &[
    // It needs an operator who frees a hold.
    ("participant", &["freed"]),
    // The pins keep a stray coordinator out before a hold could, and no unit's id is in two pools of an order.
    ("participant", &["foreign", "ambiguous"]),
    // They need pools in an application's PostgreSQL tables.
    ("participant", &["in-table", "postponed"]),
    // It needs a damaged row.
    ("owner", &["unfitting"]),
];

/// Only long runs are sure to reach these. They need a restore just after a particular loss.
const RARE: &[(&str, &[&str])] = &[
    ("coordinator", &["return-refused"]),
    ("participant", &["orphaned"]),
    ("replica", &["erased", "forked", "reset", "unparked"]),
];

fn passing(seed: u64, runs: u64, threads: usize) -> Report {
    let (extent, threads) = (Extent::Runs(runs), NonZero::new(threads).unwrap());
    let report = simulate(&Options { seed, extent, threads, shrinks: false, ..Options::default() }, &<_>::default());
    let report = report.unwrap();
    if let Some(failure) = report.violations.first() {
        let (seed, violation) = (failure.seed, &failure.violation);
        panic!("{violation:?}; see `lockstep simulate --seed {seed} --runs 1`");
    }
    assert_eq!(report.runs, runs);
    report
}

#[test]
fn fixed_seeds_pass_and_reach_every_fault_and_every_outcome_that_can_occur() {
    let (report, extra) = (passing(0, RUNS, Options::default().threads.get()), passing(CONTRADICTING_SEED, 1, 1));
    let unstruck: Vec<_> = report.fault_kinds.iter().filter(|(_, count)| **count == 0).collect();
    assert!(unstruck.is_empty(), "these faults never struck: {unstruck:?}");
    let mut surprises = Vec::new();
    for (machine, counts) in &report.outcomes {
        for (outcome, count) in counts {
            let count = count + extra.outcomes[machine][outcome];
            let is_in = |list: &[(&str, &[&str])]| list.iter().any(|(of, all)| of == machine && all.contains(outcome));
            if !is_in(RARE) && (count == 0) != is_in(IMPOSSIBLE) {
                surprises.push(format!("the {machine} was `{outcome}` {count} times"));
            }
        }
    }
    assert!(surprises.is_empty(), "{surprises:#?}");
}

#[test]
fn the_seeds_that_have_found_a_bug_pass() {
    [
        266, 2842, 4276, 6878, 8440, 11_669, 11_879, 12_027, 13_154, 13_424, 14_844, 15_295, 18_581, 19_365, 20_112,
        22_526, 25_765, 31_473,
    ]
    .into_iter()
    .for_each(|seed| _ = passing(seed, 1, 1));
}

#[test]
fn a_seed_gives_the_same_run_every_time_and_on_any_number_of_threads() {
    let first = passing(1000, 8, 1);
    assert_eq!(first, passing(1000, 8, 4));
    assert_ne!(passing(1000, 1, 1).digest, passing(1001, 1, 1).digest);
}
