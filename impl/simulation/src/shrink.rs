//! Cuts a failing plan down to the steps that its failure needs.

use std::io;

use crate::plan::Plan;

/// Bounds the time, and not by a clock, so that a seed is always cut down to the same steps.
const MOST_RUNS: usize = 400;

/// Leaves out ever smaller stretches of steps, for as long as the plan still `fails`.
pub(crate) fn shrink(mut plan: Plan, fails: impl Fn(&Plan) -> io::Result<bool>) -> io::Result<Plan> {
    let (mut runs, mut stretch) = (0, plan.steps.len().div_ceil(2));
    while stretch > 0 {
        let (before, mut end) = (plan.steps.len(), plan.steps.len());
        while end > 0 && runs < MOST_RUNS {
            let (mut shorter, start) = (plan.clone(), end.saturating_sub(stretch));
            shorter.steps.drain(start..end);
            if fails(&shorter)? {
                plan = shorter;
            }
            (runs, end) = (runs + 1, start);
        }
        // One step that has gone can make another needless.
        stretch = if stretch == 1 && plan.steps.len() < before { 1 } else { stretch / 2 };
    }
    Ok(plan)
}

#[test]
fn only_the_steps_that_a_failure_needs_are_left() {
    let plan = Plan::draw(1, None);
    let words = |plan: &Plan| plan.steps.iter().map(|step| format!("{step:?}")).collect::<Vec<_>>();
    let all = words(&plan);
    let needed = [3, all.len() / 2, all.len() - 1].map(|place| all[place].clone());
    let shrunk = shrink(plan, |plan| Ok(needed.iter().all(|step| words(plan).contains(step)))).unwrap();
    assert_eq!(words(&shrunk), needed);
}
