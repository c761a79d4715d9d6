//! Cuts a failing plan down to the steps that its failure needs.

use std::io;

use crate::plan::Plan;
use crate::run::run;

/// Bounds the time, and not by a clock, so that a seed is always cut down to the same steps.
const MOST_RUNS: usize = 400;

/// Leaves out ever smaller stretches of steps, for as long as the same property still breaks.
pub(crate) fn shrink(mut plan: Plan, property: &str) -> io::Result<Plan> {
    let (mut runs, mut stretch) = (0, plan.steps.len().div_ceil(2));
    while stretch > 0 {
        let (before, mut end) = (plan.steps.len(), plan.steps.len());
        while end > 0 && runs < MOST_RUNS {
            let (mut shorter, start) = (plan.clone(), end.saturating_sub(stretch));
            shorter.steps.drain(start..end);
            if run(&shorter, false)?.violation.is_some_and(|violation| violation.property == property) {
                plan = shorter;
            }
            (runs, end) = (runs + 1, start);
        }
        // One step that has gone can make another needless.
        stretch = if stretch == 1 && plan.steps.len() < before { 1 } else { stretch / 2 };
    }
    Ok(plan)
}
