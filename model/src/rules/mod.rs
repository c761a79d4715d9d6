//! Rules that override rows of the tables in `specs/`, in the words of those tables.

mod replication;
mod reservation;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use inlockstep_protocol::replication::owner::Owner;
use inlockstep_protocol::replication::replica::Replica;
use inlockstep_protocol::reservation::coordinator::Coordinator;
use inlockstep_protocol::reservation::participant::Participant;
use inlockstep_protocol::turn::{Machine, Step, Timer};
use serde::Serialize;

use crate::variant::{Sound, StepOf, Variant};

/// What a role does instead, in the rows that have these words. No states, or no outcomes, mean any.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub role: &'static str,
    pub states: Vec<&'static str>,
    pub inputs: Vec<&'static str>,
    pub outcomes: Vec<&'static str>,
    /// The inputs that it acts on in turn, unless that is the one that came.
    pub acts_as: Option<Vec<&'static str>>,
    pub sends: bool,
    /// Whether any search has met one of its rows.
    has_applied: Arc<AtomicBool>,
}

/// The words of one role's table.
#[derive(Serialize)]
pub struct Words {
    /// The role.
    pub role: &'static str,
    /// Its states.
    pub states: Vec<&'static str>,
    /// Its inputs.
    pub inputs: Vec<&'static str>,
    /// Its outcomes.
    pub outcomes: Vec<&'static str>,
    /// The other inputs that can be made of what an input carries.
    #[serde(skip)]
    pub substitutes: fn(&str) -> Vec<&'static str>,
    /// How many inputs it can take in one turn.
    #[serde(skip)]
    pub most_in_a_turn: usize,
}

/// A machine, as its table speaks of it.
trait Role: Machine<State: Clone, Outcome: Copy + Into<&'static str>> + Sized {
    const NAME: &'static str;
    /// The outcome of an input that is ignored.
    const IGNORED: Self::Outcome;

    fn words() -> Words;
    /// The words that fit a state, and those that fit an input there.
    fn state_words(&self, state: &Self::State, input: &Self::Input) -> Vec<&'static str>;
    fn input_words(&self, state: &Self::State, input: &Self::Input) -> Vec<&'static str>;
    /// Takes the step for one of the input's substitutes.
    fn act_as(sound: &Sound<Self>, state: &mut Self::State, input: &Self::Input, word: &str) -> StepOf<Self>;
    /// Takes back what a step would send.
    fn silence(_state: &mut Self::State, step: &mut StepOf<Self>) {
        step.messages.clear();
    }
}

fn fitting<const N: usize>(words: [(&'static str, bool); N]) -> Vec<&'static str> {
    words.into_iter().filter_map(|(word, fits)| fits.then_some(word)).collect()
}

pub(crate) fn words(protocol: &str) -> [Words; 2] {
    if protocol == "replication" {
        [Owner::words(), Replica::words()]
    } else {
        [Coordinator::words(), Participant::words()]
    }
}

/// The first rule that matches applies. What it acts as goes to the variant as it was, so no rule leads to another.
pub(crate) fn apply(mut variant: Variant, rules: &[Rule]) -> Variant {
    macro_rules! for_roles {
        ($($method:ident: $machine:ty),+) => {$(
            let own: Vec<_> = rules.iter().filter(|rule| rule.role == <$machine>::NAME).cloned().collect();
            if !own.is_empty() {
                variant = variant.$method(move |sound, state, input| step(&own, sound, state, input));
            }
        )+};
    }
    for_roles!(owner: Owner, replica: Replica, coordinator: Coordinator, participant: Participant);
    variant
}

fn step<M: Role>(rules: &[Rule], sound: &Sound<M>, state: &mut M::State, input: &M::Input) -> StepOf<M> {
    let (states, inputs) = (sound.state_words(state, input), sound.input_words(state, input));
    let matches = |rule: &&Rule| {
        rule.inputs.iter().any(|word| inputs.contains(word))
            && (rule.states.is_empty() || rule.states.iter().any(|word| states.contains(word)))
            && (rule.outcomes.is_empty()
                || rule.outcomes.contains(&sound.step(&mut state.clone(), input).outcome.into()))
    };
    let Some(rule) = rules.iter().find(matches) else { return sound.step(state, input) };
    rule.has_applied.store(true, Relaxed);

    let mut whole = Step::unchanged(M::IGNORED);
    for word in rule.acts_as.as_deref().unwrap_or(&inputs[..1]) {
        let step = if inputs.contains(word) { sound.step(state, input) } else { M::act_as(sound, state, input, word) };
        // The outcome decides whether the commit is synced, so it is that of the last step which has changed something.
        if step.changed || !whole.changed {
            whole.outcome = step.outcome;
        }
        if step.timer != Timer::Keep {
            whole.timer = step.timer;
        }
        whole.changed |= step.changed;
        whole.ack &= step.ack;
        whole.messages.extend(step.messages);
    }
    if !rule.sends {
        M::silence(state, &mut whole);
    }
    whole
}

impl Rule {
    /// A rule that changes nothing yet.
    pub fn new(role: &'static str, states: &[&'static str], inputs: &[&'static str]) -> Self {
        let (states, inputs) = (states.into(), inputs.into());
        Self { role, states, inputs, outcomes: Vec::new(), acts_as: None, sends: true, has_applied: Arc::default() }
    }

    pub fn with_outcomes(self, outcomes: &[&'static str]) -> Self {
        Self { outcomes: outcomes.into(), ..self }
    }

    pub fn acting_as(self, inputs: &[&'static str]) -> Self {
        Self { acts_as: Some(inputs.into()), ..self }
    }

    pub fn silent(self) -> Self {
        Self { sends: false, ..self }
    }

    pub fn has_applied(&self) -> bool {
        self.has_applied.load(Relaxed)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let either = |words: &[&str]| format!("`{}`", words.join("` or `"));
        let (role, inputs) = (self.role, either(&self.inputs));
        if !self.states.is_empty() {
            write!(f, "in {}, ", either(&self.states))?;
        }
        match self.acts_as.as_deref() {
            Some([]) => write!(f, "the {role} ignores {inputs}")?,
            Some(others) => write!(f, "the {role} acts on {inputs} as on `{}`", others.join("` and then `"))?,
            None => write!(f, "the {role} acts on {inputs}")?,
        }
        if !self.outcomes.is_empty() {
            write!(f, " where the outcome would be {}", either(&self.outcomes))?;
        }
        if self.sends { Ok(()) } else { write!(f, ", and sends nothing") }
    }
}
