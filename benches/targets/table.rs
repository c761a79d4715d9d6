//! Medians, baselines and their ratios, as Markdown.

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

    fn add(&mut self, more: Self) {
        self.sorted.extend(more.sorted);
        self.sorted.sort_by(f64::total_cmp);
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

pub(crate) struct Line {
    pub(crate) work: String,
    pub(crate) figure: Figure,
    baselines: Vec<(&'static str, Figure)>,
}

impl Line {
    pub(crate) fn new(work: impl Into<String>, figure: Figure) -> Self {
        Self { work: work.into(), figure, baselines: Vec::new() }
    }

    pub(crate) fn beside(mut self, name: &'static str, baseline: Figure) -> Self {
        self.baselines.push((name, baseline));
        self
    }

    /// Takes in another round of the same work.
    pub(crate) fn add(&mut self, round: Self) {
        self.figure.add(round.figure);
        self.baselines.iter_mut().zip(round.baselines).for_each(|((_, baseline), (_, more))| baseline.add(more));
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, figure, baselines } = self;
        let compare = |(name, baseline): &(_, Figure)| {
            Some((format!("{name}: {baseline}"), format!("{:.2} ×", figure.median()? / baseline.median()?)))
        };
        let (baselines, ratios): (Vec<_>, Vec<_>) = baselines.iter().filter_map(compare).unzip();
        write!(f, "| {work} | {figure} | {} | {} |", baselines.join("; "), ratios.join("; "))
    }
}

pub(crate) fn print(lines: &[&Line]) {
    println!("| work | Lockstep | baseline | ratio |\n|---|--:|---|--:|");
    lines.iter().for_each(|line| println!("{line}"));
}
