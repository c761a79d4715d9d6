//! `lockstep scenarios`.

use comfy_table::{Table, presets};
use inlockstep_model::{Scenario, Variant};
use serde_json::json;

use crate::exit::Exit;
use crate::output::outln;

/// List the built-in scenarios
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print one JSON object for each scenario
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(["scenario", "protocol", "expected", "about"]);
    for scenario in Scenario::builtins() {
        if args.json {
            let line = json!({
                "name": scenario.name(),
                "protocol": scenario.protocol(),
                "flaw": scenario.variant().map(Variant::name),
                "deep": scenario.is_deep(),
                "expect": scenario.expect(),
                "about": scenario.about(),
                "bounds": scenario.bounds(),
            });
            outln!("{line}")?;
        }
        let holds = if scenario.is_deep() { "holds (--deep)" } else { "holds" };
        let expected = scenario.expect().map_or(holds.into(), |property| format!("breaks {property}"));
        table.add_row([scenario.name(), scenario.protocol(), &expected, scenario.about()]);
    }
    if !args.json {
        table.lines().try_for_each(|line| outln!("{}", line.trim()))?;
    }
    Ok(Exit::Success)
}
