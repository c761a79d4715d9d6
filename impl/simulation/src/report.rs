//! What some runs have shown together.

use std::collections::BTreeMap;
use std::fmt;

use inlockstep_protocol::replication::{owner, replica};
use inlockstep_protocol::reservation::{coordinator, participant};
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::chronicle::{Annals, Counts, Line, Violation};
use crate::plan::KINDS;

/// What some runs have shown together.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// The seed of the first run. Each further run has the next.
    pub seed: u64,
    /// How many runs.
    pub runs: u64,
    /// How many faults have struck.
    pub faults: u64,
    /// How many operations clients have begun.
    pub operations: u64,
    /// How much time has passed within the runs.
    pub simulated_seconds: f64,
    /// The first run that broke a promise, if any did. It is the last run that is counted.
    pub violations: Vec<Failure>,
    /// A hash of every message, turn, fault and answer, with its time.
    #[serde(serialize_with = "hexadecimal")]
    pub digest: u64,
    /// How often each kind of fault has struck.
    pub fault_kinds: Counts,
    /// How often each machine has had each outcome.
    pub outcomes: BTreeMap<&'static str, Counts>,
}

/// A run that broke a promise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    /// What repeats it.
    pub seed: u64,
    /// The promise.
    #[serde(flatten)]
    pub violation: Violation,
    /// The deployment, as a configuration file.
    pub deployment: String,
    /// How many operations and faults the seed has.
    pub planned: usize,
    /// How many of those the story has.
    pub needed: usize,
    /// What happened.
    pub story: Vec<Line>,
}

fn hexadecimal<S: Serializer>(digest: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{digest:016x}"))
}

impl Report {
    pub(crate) fn new(seed: u64) -> Self {
        fn zeroes<T: Copy + Into<&'static str>>(names: &[T]) -> Counts {
            names.iter().map(|name| ((*name).into(), 0)).collect()
        }
        let outcomes = [
            ("owner", zeroes(owner::Outcome::ALL)),
            ("replica", zeroes(replica::Outcome::ALL)),
            ("coordinator", zeroes(coordinator::Outcome::ALL)),
            ("participant", zeroes(participant::Outcome::ALL)),
        ];
        Self {
            seed,
            runs: 0,
            faults: 0,
            operations: 0,
            simulated_seconds: 0.0,
            violations: Vec::new(),
            digest: 0,
            fault_kinds: zeroes(KINDS),
            outcomes: outcomes.into(),
        }
    }

    /// Runs are added in the order of their seeds.
    pub(crate) fn add(&mut self, run: &Annals) {
        let add = |sums: &mut Counts, counts: &Counts| {
            counts.iter().for_each(|(name, count)| *sums.get_mut(name).expect(name) += count);
        };
        add(&mut self.fault_kinds, &run.faults);
        run.outcomes.iter().for_each(|(role, counts)| add(self.outcomes.get_mut(role).expect(role), counts));
        self.runs += 1;
        self.faults += run.faults.values().sum::<u64>();
        self.operations += run.operations;
        self.simulated_seconds =
            (self.simulated_seconds.mul_add(1000.0, run.lasted.as_millis() as f64)).round() / 1000.0;
        self.digest = xxh3_64_with_seed(&run.digest.to_le_bytes(), self.digest);
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, violation: Violation { property, detail }, deployment, planned, needed, story } = self;
        writeln!(f, "Seed {seed} violates `{property}`, with {needed} of its {planned} operations and faults.\n")?;
        deployment.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
        writeln!(f)?;
        story.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        write!(f, "\n`{property}` is violated: {detail}.")
    }
}
