//! A check's results, for people.

use std::io;

use comfy_table::{CellAlignment, Table, presets};
use indicatif::HumanCount;
use inlockstep_model::{Cut, Engine, Finding, Report, Verdict};

use super::{Job, exit, needs_liveness};
use crate::exit::Exit;
use crate::output::outln;

/// A word as a shell would need it.
pub(super) fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// A file's name or text, with nothing in it that a terminal would obey.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

fn print(table: &Table, indent: &str) -> io::Result<()> {
    table.lines().try_for_each(|line| outln!("{indent}{}", line.strip_prefix(' ').unwrap_or(&line).trim_end()))
}

fn borderless() -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table
}

/// On standard error, so that those who read the JSON see it too.
pub(super) fn warnings(report: &Report) {
    report.warnings.iter().for_each(|warning| eprintln!("warning: {}: {warning}", printable(&report.scenario)));
}

/// One scenario's properties, witnesses and counterexample.
pub(super) fn result(job: &Job, report: &Report) -> io::Result<()> {
    let about = if report.about.is_empty() { String::new() } else { format!(": {}", report.about) };
    outln!("{}", printable(&format!("{}{about}", report.scenario)))?;
    outln!("  bounds: {}", report.bounds)?;
    for (flaw, text) in job.scenario.changes() {
        flaw.map_or_else(|| outln!("  rule: {text}"), |name| outln!("  flaw: {name} ({text})"))?;
    }
    match report.engine {
        Engine::Stateright => outln!("  engine: stateright, which checks safety only")?,
        Engine::Simulation { seed } => outln!("  engine: random runs with --seed {seed}, which check safety only")?,
        _ => {}
    }
    outln!()?;

    let mut table = borderless();
    for property in &report.properties {
        let result = match property.result {
            Finding::Holds => "holds",
            Finding::Violated => "VIOLATED",
            Finding::Unknown => "unknown",
        };
        table.add_row([result, property.claim.name, property.claim.meaning]);
    }
    for witness in report.witnesses.iter().filter(|_| report.verdict == Verdict::Holds) {
        table.add_row([if witness.reached { "reached" } else { "UNREACHED" }, witness.name, witness.meaning]);
    }
    print(&table, "  ")?;
    if report.counterexample.is_some() && !report.exhausted && report.cut.is_none() {
        outln!("  The search stopped after the violation, so what it had not decided by then is unknown.")?;
    }
    if let Some(counterexample) = &report.counterexample {
        let arguments = printable(&job.arguments);
        outln!("\n{counterexample}\n\nTo step through it in a browser: lockstep explore {arguments}")?;
        let mut violated = report.properties.iter().filter(|property| property.result == Finding::Violated);
        if let Some(other) = violated.find(|property| property.claim.name != counterexample.property) {
            outln!("To read another violation: lockstep check {arguments} --property {}", other.claim.name)?;
        }
    }
    outln!()
}

fn outcome(report: &Report) -> String {
    let cut = match report.cut {
        Some(Cut::MaxStates) => "stopped at --max-states",
        Some(Cut::MaxSeconds) if matches!(report.engine, Engine::Simulation { .. }) => "the random runs ended",
        Some(Cut::MaxSeconds) => "stopped at --max-seconds",
        Some(Cut::MaxMemory) => "stopped at --max-memory",
        None if report.exhausted => "the engine checks safety only",
        None => "stopped",
        Some(_) => "interrupted",
    };
    let holds = if report.engine == Engine::Lockstep { "holds" } else { "holds (safety only)" };
    let is_unknown = |name| report.properties.iter().any(|p| p.claim.name == name && p.result == Finding::Unknown);
    let unreached = report.witnesses.iter().find(|witness| !witness.reached).filter(|_| !report.ok);
    match (&report.counterexample, report.expect, report.verdict) {
        (Some(found), _, _) if report.ok => format!("breaks {}, as it must", found.property),
        (Some(found), Some(expected), _) if !is_unknown(expected) => {
            format!("BREAKS {}, and not {expected}", found.property)
        }
        (Some(found), Some(expected), _) => format!("BREAKS {}; {cut} with {expected} unknown", found.property),
        (Some(found), None, _) => format!("BREAKS {}", found.property),
        (None, _, _) if needs_liveness(report) => "safe; its liveness needs --engine lockstep".into(),
        (None, _, Verdict::Incomplete) => format!("INCOMPLETE: {cut}"),
        (None, Some(expected), _) => format!("HOLDS, but was to break {expected}"),
        (None, None, _) => {
            let vacuous = report.vacuous.then(|| "VACUOUSLY".to_owned());
            let needs = (!report.needs.is_empty()).then(|| format!("NOT WITH {}", report.needs.join(", ")));
            let unreached = unreached.map(|witness| format!("NEVER REACHES {}", witness.name));
            let caveats: Vec<_> = [vacuous, needs, unreached].into_iter().flatten().collect();
            if caveats.is_empty() { holds.into() } else { format!("{holds}, but {}", caveats.join(", and ")) }
        }
    }
}

/// The closing table, and what it comes to.
pub(super) fn summary(jobs: &[Job], reports: &[Report]) -> io::Result<()> {
    let mut table = borderless();
    table.set_header(["scenario", "result", "states", "seconds", "bounds"]);
    for report in reports {
        let (states, seconds) = (HumanCount(report.states as u64).to_string(), format!("{:.2}", report.seconds));
        table.add_row([printable(&report.scenario), outcome(report), states, seconds, report.bounds.to_string()]);
    }
    table.column_iter_mut().skip(2).take(2).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    print(&table, "")?;

    let count = |counts: &dyn Fn(&Report) -> bool| reports.iter().filter(|report| counts(report)).count();
    let holds = |report: &Report| report.ok && report.expect.is_none();
    let lines = [
        (count(&|r| holds(r) && r.warnings.is_empty()), "holds", "hold", "in every state within the bounds"),
        (count(&|r| holds(r) && !r.warnings.is_empty()), "holds", "hold", "within the bounds, but see the warning"),
        (count(&|r| r.ok && r.expect.is_some()), "breaks", "break", "a property on purpose, and the checker caught it"),
        (count(&needs_liveness), "is", "are", "about liveness, which this engine does not check"),
        (
            count(&|r| exit(r) == Exit::Incomplete && !needs_liveness(r)),
            "was",
            "were",
            "cut short, which proves nothing",
        ),
        (count(&|r| exit(r) == Exit::Violation), "is", "are", "NOT as expected"),
    ];
    outln!()?;
    for (count, one, many, what) in lines.into_iter().filter(|(count, ..)| *count > 0) {
        outln!("{count} {} {what}.", if count == 1 { format!("scenario {one}") } else { format!("scenarios {many}") })?;
    }
    if let Some(Engine::Simulation { seed }) = reports.first().map(|report| report.engine) {
        outln!("To repeat these runs, add --seed {seed}")?;
    }
    match jobs.iter().zip(reports).find(|(job, report)| !job.is_named && job.scenario.variant().is_some() && report.ok)
    {
        Some((job, _)) => outln!("To read a counterexample: lockstep check {}", job.arguments),
        None => Ok(()),
    }
}
