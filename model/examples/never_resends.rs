//! Checks a coordinator that never resends: `cargo run -p inlockstep-model --example never_resends`.

use inlockstep_model::{Error, Limits, Progress, Scenario, Variant};
use inlockstep_protocol::reservation::coordinator::Outcome;
use inlockstep_protocol::turn::Machine;

fn main() -> Result<(), Error> {
    let variant = Variant::new("never-resends", "the timer sends nothing").coordinator(|sound, state, input| {
        let mut step = sound.step(state, input);
        if step.outcome == Outcome::Resent {
            step.messages.clear();
        }
        step
    });
    let scenario = Scenario::parse("mine", "protocol = 'reservation'\nhold_timer = false")?.with_variant(variant);
    let report = scenario.check(&Limits::default(), &Progress::default());
    println!("{} after {} states", report.verdict, report.states);
    report.counterexample.inspect(|counterexample| println!("{counterexample}"));
    Ok(())
}
