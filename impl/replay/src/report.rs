//! What a replay did, and what it found.

use std::collections::BTreeMap;
use std::fmt;

use inlockstep_model::moves::Graph;
use serde::{Serialize, Serializer};

use crate::difference::Difference;
use crate::instances::Death;
use crate::plan::Coverage;
use crate::rerun::Rerun;

/// The result of a replay. Only traces that matched to their end count towards what is covered.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How many traces were run.
    pub traces: usize,
    /// How many steps they took.
    pub steps: usize,
    /// Where the runtime departed from the model, shortest first. In JSON it is their number.
    #[serde(serialize_with = "count")]
    pub mismatches: Vec<Mismatch>,
    /// The traces that met a timeout and were run again. In JSON it is their number.
    #[serde(serialize_with = "count")]
    pub reruns: Vec<Rerun>,
    /// How many states the graph has, without the checker's symmetry.
    pub states: usize,
    /// Whether those are all of the scenario's states.
    pub whole_graph: bool,
    /// The pairs of a machine's stored state and an input.
    pub pairs: Covered,
    /// The kinds of action. A turn's kind is its outcome, where it is taken up and how it ends.
    pub actions: Covered,
    /// The transitions.
    pub transitions: Covered,
    /// For each machine, how often an instance died at each stage.
    pub deaths: BTreeMap<&'static str, BTreeMap<&'static str, usize>>,
}

/// How many of a graph's things the traces covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Covered {
    /// How many they covered.
    pub covered: usize,
    /// How many there are.
    pub of: usize,
}

/// A step at which the runtime did not do as the model does. It prints as the trace and both states.
#[derive(Debug)]
pub struct Mismatch {
    pub(crate) trace: usize,
    /// A sentence for each step up to that one.
    pub(crate) steps: Vec<String>,
    pub(crate) difference: Difference,
}

pub(crate) struct Played {
    pub(crate) trace: usize,
    pub(crate) result: Result<Vec<Death>, Mismatch>,
    pub(crate) rerun: Option<Rerun>,
}

impl Report {
    pub(crate) fn of(graph: &Graph, paths: &[Vec<usize>], played: impl Iterator<Item = Played>) -> Self {
        let (mut coverage, mut traces, mut steps) = (Coverage::new(graph), 0, 0);
        let (mut mismatches, mut deaths) = (Vec::<Mismatch>::new(), BTreeMap::<_, BTreeMap<_, usize>>::new());
        let mut reruns = Vec::new();
        for Played { trace, result, rerun } in played {
            reruns.extend(rerun);
            traces += 1;
            match result {
                Ok(died) => {
                    steps += paths[trace].len();
                    coverage.follow(0, &paths[trace]);
                    died.iter().for_each(|death| {
                        *deaths.entry(death.machine).or_default().entry(death.stage).or_default() += 1
                    });
                }
                Err(mismatch) => {
                    steps += mismatch.steps.len();
                    mismatches.push(mismatch);
                }
            }
        }
        mismatches.sort_by_key(|mismatch| (mismatch.steps.len(), mismatch.trace));
        Self {
            traces,
            steps,
            mismatches,
            reruns,
            states: graph.edges.len(),
            whole_graph: graph.is_whole,
            pairs: Covered::among(&coverage.pairs),
            actions: Covered::among(&coverage.manners),
            transitions: Covered::among(coverage.transitions.iter().flatten()),
            deaths,
        }
    }
}

impl Covered {
    fn among<'a>(marks: impl IntoIterator<Item = &'a bool>) -> Self {
        let (covered, of) =
            marks.into_iter().fold((0, 0), |(covered, of), &mark| (covered + usize::from(mark), of + 1));
        Self { covered, of }
    }
}

fn count<T, S: Serializer>(items: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    items.len().serialize(serializer)
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Mismatch at step {} of trace {}:\n", self.steps.len(), self.trace)?;
        for (number, sentence) in (1..).zip(&self.steps) {
            writeln!(f, "{number:>4}. {sentence}")?;
        }
        write!(f, "\n{}", self.difference)
    }
}
