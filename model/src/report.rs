//! What a check found. It serialises to the lines of `lockstep check --json`.

use std::fmt;

use inlockstep_protocol::Property;
use serde::Serialize;

use crate::Bounds;

/// The result of checking one scenario.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The scenario's name.
    pub scenario: String,
    /// What the scenario is for, in one line, which may be empty.
    pub about: String,
    /// Whether the result is as expected: the property in `expect` is violated or, without one, all properties hold
    /// and all witnesses are reached.
    pub ok: bool,
    /// The result as a whole.
    pub verdict: Verdict,
    /// Whether every state was explored, and the scenario's flaw or variant made a difference in none. The verdict then
    /// says nothing about it.
    pub vacuous: bool,
    /// Why the verdict says less than it seems to.
    pub warnings: Vec<String>,
    /// If it holds in spite of a flaw: the keys with which that flaw breaks its property, such as `crashes = 1`.
    pub needs: Vec<String>,
    /// How it was searched.
    #[serde(flatten)]
    pub engine: Engine,
    /// The property that the scenario must violate.
    pub expect: Option<&'static str>,
    /// How many distinct states were found. A simulation counts a state each time that it gets there.
    pub states: usize,
    /// How many steps were taken between them.
    pub transitions: u64,
    /// Whether those are all the states that there are.
    pub exhausted: bool,
    /// The limit that ended the search before it had its answer.
    pub cut: Option<Cut>,
    /// How long it took.
    pub seconds: f64,
    /// What was checked.
    pub bounds: Bounds,
    /// Each property's own result.
    pub properties: Vec<PropertyReport>,
    /// Things that must be able to happen, or the properties would hold of too little.
    pub witnesses: Vec<Witness>,
    /// The counterexample to the property that was asked for or is expected, or else to the gravest.
    pub counterexample: Option<Counterexample>,
}

/// The result of a check as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    /// Every state was explored, and every property that the [`Engine`] checks holds.
    Holds,
    /// Some property is violated.
    Violated,
    /// The search was cut short before it found a violation, or the engine cannot check the expected property.
    Incomplete,
}

/// What ended a search early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    /// The limit on states.
    MaxStates,
    /// The limit on time.
    MaxSeconds,
    /// [`Progress::interrupt`](crate::Progress::interrupt).
    Interrupted,
    /// The limit on memory.
    MaxMemory,
}

/// How a scenario is searched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(tag = "engine", rename_all = "kebab-case")]
pub enum Engine {
    /// Lockstep's own breadth-first search, which alone decides liveness.
    #[default]
    Lockstep,
    /// stateright's breadth-first checker, on one thread and without symmetry. Its verdict is about safety alone.
    Stateright,
    /// Random runs, until one breaks a safety property or a limit ends them. `max_states` does not apply, so set
    /// [`Limits::max_time`](crate::Limits::max_time). The verdict is never `holds`.
    Simulation {
        /// The same seed gives the same runs, on any number of threads.
        seed: u64,
    },
}

/// The two sorts of property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// No reachable state or step breaks it.
    Safety,
    /// From every reachable state, its goal can still be reached with no further fault.
    Liveness,
}

/// A property that a scenario checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Claim {
    /// Its name.
    pub name: &'static str,
    /// The promise in words.
    pub meaning: &'static str,
    /// Safety or liveness.
    pub kind: Kind,
}

impl Claim {
    pub(crate) const fn safety(name: &'static str, meaning: &'static str) -> Self {
        Self { name, meaning, kind: Kind::Safety }
    }

    pub(crate) const fn of(property: Property, kind: Kind) -> Self {
        Self { name: property.name(), meaning: property.meaning(), kind }
    }

    /// For scenarios with `strays`.
    pub(crate) const IGNORES_STRAYS: Self =
        Self::safety("ignores-strays", "a request that is stale, mistaken or from another database changes nothing");
}

/// One property's result.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PropertyReport {
    /// The property.
    #[serde(flatten)]
    pub claim: Claim,
    /// What is known of it.
    pub result: Finding,
    /// The path of its counterexample.
    pub path: Option<Vec<usize>>,
    /// Where that path's loop starts, as in [`Counterexample::loop_start`].
    pub loop_start: Option<usize>,
}

/// What is known of one property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    /// It holds in every state.
    Holds,
    /// It has a counterexample.
    Violated,
    /// The search ended before it could tell.
    Unknown,
}

/// Something that must be able to happen.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Witness {
    /// Its name.
    pub name: &'static str,
    /// What happens, in words.
    pub meaning: &'static str,
    /// Whether the search saw it happen.
    pub reached: bool,
    /// A path whose last step it is, and a shortest one unless a simulation found it.
    pub path: Option<Vec<usize>>,
}

/// A run that breaks a property. Its `Display` is the transcript that `lockstep check` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// The property.
    pub property: &'static str,
    /// A sentence for each step.
    pub steps: Vec<String>,
    /// For liveness, the index in `steps` from which they repeat without end. There is none at a dead end.
    pub loop_start: Option<usize>,
    /// For liveness, how many steps it takes until the goal is out of reach.
    pub doomed_after: Option<usize>,
    /// The indexes of the steps that are faults.
    pub faults: Vec<usize>,
    /// The indexes of the steps that differ from the sound protocol's.
    pub flawed: Vec<usize>,
    /// The broken promise, as a sentence.
    pub conclusion: String,
    /// The facts that break it, as sentences.
    pub facts: Vec<String>,
    /// The steps as a path, for [`Viewer`](crate::Viewer).
    pub path: Vec<usize>,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.steps.iter().enumerate() {
            if self.doomed_after == Some(index) {
                writeln!(f, "     -- from here on, no run reaches the goal --")?;
            }
            if self.loop_start == Some(index) {
                writeln!(f, "     -- the loop starts: these steps repeat without end --")?;
            }
            let mark = match (self.faults.contains(&index), self.flawed.contains(&index)) {
                (true, true) => "  [fault] [flaw]",
                (true, false) => "  [fault]",
                (false, true) => "  [flaw]",
                (false, false) => "",
            };
            writeln!(f, "{:>3}. {step}{mark}", index + 1)?;
        }
        if self.doomed_after.is_some() && self.loop_start.is_none() {
            writeln!(f, "     -- a dead end: nothing more can happen --")?;
        }
        write!(f, "\n{}", self.conclusion)?;
        self.facts.iter().try_for_each(|fact| write!(f, "\n  - {fact}"))
    }
}
