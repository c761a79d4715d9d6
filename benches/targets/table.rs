//! Medians, ratios and targets, as Markdown.

use std::fmt;

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    PerSecond,
    Microseconds,
    Milliseconds,
    Seconds,
    Bytes,
    Mebibytes,
    PercentOfCore,
}

impl Unit {
    fn symbol(self) -> &'static str {
        match self {
            Self::PerSecond => "/s",
            Self::Microseconds => " µs",
            Self::Milliseconds => " ms",
            Self::Seconds => " s",
            Self::Bytes => " bytes",
            Self::Mebibytes => " MiB",
            Self::PercentOfCore => "% of a core",
        }
    }
}

/// One quantity, with its value in each run.
#[derive(Clone)]
pub(crate) struct Figure {
    unit: Unit,
    sorted: Vec<f64>,
}

impl Figure {
    pub(crate) fn new(unit: Unit, runs: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = runs.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        Self { unit, sorted }
    }

    /// None if it was not measured.
    pub(crate) fn median(&self) -> Option<f64> {
        let last = self.sorted.len().checked_sub(1)?;
        Some(f64::midpoint(self.sorted[last / 2], self.sorted[last.div_ceil(2)]))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(median) = self.median() else { return Ok(()) };
        write!(f, "{}{}", number(median), self.unit.symbol())?;
        match self.sorted[..] {
            [least, .., most] => write!(f, " ({}–{})", number(least), number(most)),
            _ => Ok(()),
        }
    }
}

pub(crate) fn number(value: f64) -> String {
    match value {
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => count(value.round() as u64),
    }
}

pub(crate) fn count(value: u64) -> String {
    if value < 1000 { value.to_string() } else { format!("{},{:03}", count(value / 1000), value % 1000) }
}

pub(crate) enum Target {
    /// A limit in the figure's own unit.
    Under(f64),
    /// The least multiple of a named baseline.
    AtLeast(f64, &'static str, Figure),
    /// The greatest multiple of a named baseline.
    AtMost(f64, &'static str, Figure),
    /// A named baseline, and no target.
    Beside(&'static str, Figure),
}

pub(crate) struct Line {
    work: String,
    figure: Figure,
    target: Target,
}

impl Line {
    pub(crate) fn new(work: impl Into<String>, figure: Figure, target: Target) -> Self {
        Self { work: work.into(), figure, target }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, figure, target } = self;
        let (baseline, ratio) = match target {
            Target::Under(_) => (String::new(), None),
            Target::AtLeast(_, name, baseline) | Target::AtMost(_, name, baseline) | Target::Beside(name, baseline) => {
                let ratio = figure.median().zip(baseline.median()).map(|(ours, theirs)| ours / theirs);
                (if ratio.is_some() { format!("{name}: {baseline}") } else { String::new() }, ratio)
            }
        };
        let (target, met) = match *target {
            Target::Under(limit) => {
                let unit = figure.unit.symbol();
                (format!("under {}{unit}", count(limit as u64)), figure.median().map(|median| median < limit))
            }
            Target::AtLeast(least, ..) => (format!("at least {least} ×"), ratio.map(|ratio| ratio >= least)),
            Target::AtMost(most, ..) => (format!("at most {most} ×"), ratio.map(|ratio| ratio <= most)),
            Target::Beside(..) => (String::new(), None),
        };
        let ratio = ratio.map(|ratio| format!("{ratio:.2} ×")).unwrap_or_default();
        let met = met.map_or("", |met| if met { "yes" } else { "**no**" });
        write!(f, "| {work} | {figure} | {baseline} | {ratio} | {target} | {met} |")
    }
}

pub(crate) fn print(lines: &[&Line]) {
    println!("| work | Lockstep | baseline | ratio | target | met |\n|---|--:|---|--:|---|---|");
    lines.iter().for_each(|line| println!("{line}"));
}
