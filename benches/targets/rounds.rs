//! Measures two binaries in turns, so that a slow minute falls on both.

use crate::Options;
use crate::table::Line;

/// A binary that lacks a row's feature gets no figure there.
pub(crate) async fn run(
    options: &Options,
    measure: impl AsyncFn(&Options) -> anyhow::Result<Vec<Line>>,
) -> anyhow::Result<Vec<Line>> {
    let Some(binary) = options.against.clone() else { return measure(options).await };
    let own = Options { runs: 1, ..options.clone() };
    let other = Options { binary, no_baselines: true, ..own.clone() };
    let (mut lines, mut others) = (Vec::new(), Vec::new());
    for _ in 0..options.runs {
        add(&mut lines, measure(&own).await?);
        if lines.is_empty() {
            break;
        }
        eprintln!("the other binary:");
        match measure(&other).await {
            Ok(round) => add(&mut others, round),
            Err(error) => eprintln!("it has no figure: {error:#}"),
        }
    }
    // A line can name a count that differs between them, or be missing without its baseline.
    let is_aligned = lines.len() == others.len();
    let beside = |(place, line): (usize, Line)| {
        let other = if is_aligned { others.get(place) } else { others.iter().find(|it| it.work == line.work) };
        other.into_iter().fold(line, |line, other| line.beside("the other binary", other.figure.clone()))
    };
    Ok(lines.into_iter().enumerate().map(beside).collect())
}

fn add(lines: &mut Vec<Line>, round: Vec<Line>) {
    if lines.is_empty() {
        *lines = round;
    } else {
        lines.iter_mut().zip(round).for_each(|(line, more)| line.add(more));
    }
}
