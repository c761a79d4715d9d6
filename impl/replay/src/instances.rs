//! Takes the real instances through the model's turns, and kills them where it says.
//!
//! The model leaves out deaths that it cannot tell from something else: one before the commit changes nothing, and one
//! after the last message is a finished turn. Replay adds those by chance, and so tests that claim too.

use std::collections::BTreeMap;

use fastrand::Rng;
use inlockstep_model::moves::{self, End, Resume};
use inlockstep_model::{Outcome, Stage as Effect};
use inlockstep_protocol::{Name, Time};
use inlockstep_runtime::harness::{Failure, Harness, Input, Instance, Reached, Stage, Until};

/// One turn in this many gets a death that the model leaves out.
const RARELY: u32 = 40;

/// Where an instance died.
pub(crate) struct Death {
    pub(crate) machine: &'static str,
    pub(crate) stage: &'static str,
}

/// One of the model's turns, or a part of it.
pub(crate) struct Turn<'a> {
    pub(crate) instance: &'a moves::Instance,
    pub(crate) input: Input,
    pub(crate) now: Option<Time>,
    pub(crate) from: Resume,
    pub(crate) outcome: Outcome,
    pub(crate) effects: &'a [Effect],
    pub(crate) end: End,
}

/// A turn that waits before its commit.
struct Paused {
    machine: &'static str,
    stage: Stage,
    now: Option<Time>,
}

/// An instance is started when it is first needed, and again after its death, with a new connection to its store.
pub(crate) struct Instances {
    running: BTreeMap<moves::Instance, Instance>,
    paused: BTreeMap<moves::Instance, Paused>,
    pub(crate) chance: Rng,
    pub(crate) deaths: Vec<Death>,
}

impl Instances {
    pub(crate) fn new() -> Self {
        Self { running: BTreeMap::new(), paused: BTreeMap::new(), chance: Rng::with_seed(0), deaths: Vec::new() }
    }

    /// Ends the turns that a trace has left waiting.
    pub(crate) fn abandon_turns(&mut self) {
        std::mem::take(&mut self.paused).keys().for_each(|instance| drop(self.running.remove(instance)));
    }

    /// Ends a service's instances, with what they remember of its database and its pins.
    pub(crate) fn kill(&mut self, service: &Name) {
        self.stop(service);
        self.running.retain(|instance, _| instance.service != *service);
    }

    pub(crate) fn kill_all(&mut self) {
        let services: Vec<_> = self.running.keys().map(|instance| instance.service.clone()).collect();
        services.iter().for_each(|service| self.kill(service));
    }

    /// Ends the waiting turns of a service that is stopped.
    pub(crate) fn stop(&mut self, service: &Name) {
        let paused: Vec<_> = self.paused.keys().filter(|instance| instance.service == *service).cloned().collect();
        paused.iter().for_each(|instance| self.crash(instance));
    }

    pub(crate) fn crash(&mut self, instance: &moves::Instance) {
        self.running.remove(instance);
        if let Some(Paused { machine, stage, .. }) = self.paused.remove(instance) {
            self.deaths.push(Death { machine, stage: name(stage) });
        }
    }

    /// Now and then, begins the turn and kills it before its commit. Returns the stage if so.
    pub(crate) fn false_start(&mut self, harness: &Harness, turn: &Turn<'_>) -> Result<Option<&'static str>, Failure> {
        if turn.from != Resume::Start || self.chance.u32(..RARELY) != 0 {
            return Ok(None);
        }
        let stage = self.one_of(&[Stage::Received, Stage::Loaded, Stage::Stepped]);
        self.run(harness, turn, true, Until::Stage(stage))?;
        self.crash(turn.instance);
        Ok(Some(name(stage)))
    }

    pub(crate) fn take(&mut self, harness: &Harness, turn: &Turn<'_>) -> Result<(), Failure> {
        let mut is_new = turn.from == Resume::Start;
        if turn.from == Resume::Refused {
            let now = self.paused.get(turn.instance).and_then(|paused| paused.now);
            let refused = self.run(harness, turn, false, Until::Stage(Stage::Loaded));
            refused
                .map_err(|_| "its rows have changed since it loaded them, but the driver does not load them again")?;
            // A real turn keeps its first reading of the clock. Another reading comes with another delivery.
            if now != turn.now {
                self.crash(turn.instance);
                is_new = true;
            }
        }
        let acknowledges = turn.effects.contains(&Effect::Acknowledge);
        let until = match turn.end {
            End::Pause if is_new => Until::Stage(self.one_of(&[Stage::Loaded, Stage::Stepped])),
            End::Pause => Until::Stage(Stage::Stepped),
            End::Crash(_) if turn.effects.contains(&Effect::Send) => Until::Stage(Stage::Sent),
            // A replica sends nothing that others can see.
            End::Crash(_) if matches!(turn.outcome, Outcome::Replica(_)) => {
                Until::Stage(self.one_of(&[Stage::Committed, Stage::Sent]))
            }
            End::Crash(_) => Until::Stage(Stage::Committed),
            End::Unsure { .. } => Until::Doubt,
            End::Finish if !acknowledges && self.chance.u32(..RARELY) == 0 => Until::Stage(Stage::Sent),
            End::Finish => Until::End,
        };
        self.run(harness, turn, is_new, until)?;
        if matches!(until, Until::Stage(_)) && turn.end != End::Pause {
            self.crash(turn.instance);
        }
        Ok(())
    }

    /// The outcome must be given out at the end of a turn that went well, and at no other time.
    pub(crate) fn run(
        &mut self,
        harness: &Harness,
        turn: &Turn<'_>,
        is_new: bool,
        until: Until,
    ) -> Result<(), Failure> {
        if !self.running.contains_key(turn.instance) {
            self.running.insert(turn.instance.clone(), harness.start(&turn.instance.service)?);
        }
        let instance = self.running.get_mut(turn.instance).expect("it was just started");
        let reached = instance.run(is_new.then(|| turn.input.clone()), until)?;
        let (machine, outcome) = names(turn.outcome);
        if instance.has_skipped_sync() && !matches!(turn.outcome, Outcome::Coordinator(it) if !it.must_sync()) {
            return Err(format!("the driver has not synced its commit of `{outcome}`").into());
        }
        match reached.stage {
            Some(stage) => self.paused.insert(turn.instance.clone(), Paused { machine, stage, now: turn.now }),
            None => self.paused.remove(turn.instance),
        };
        let expected = match until {
            Until::Stage(stage) => Reached { stage: Some(stage), outcome: None },
            Until::End => Reached { stage: None, outcome: Some(outcome) },
            Until::Doubt => Reached::default(),
        };
        if reached != expected {
            return Err(
                format!("the model's turn {}, and the driver's {}", describe(expected), describe(reached)).into()
            );
        }
        Ok(())
    }

    fn one_of(&mut self, stages: &[Stage]) -> Stage {
        stages[self.chance.usize(..stages.len())]
    }
}

fn describe(Reached { stage, outcome }: Reached) -> String {
    let place = stage.map_or("ends".to_owned(), |stage| format!("waits at `{}`", name(stage)));
    format!("{place} with {}", outcome.map_or("no outcome".to_owned(), |outcome| format!("the outcome `{outcome}`")))
}

fn name(stage: Stage) -> &'static str {
    match stage {
        Stage::Received => "received",
        Stage::Loaded => "loaded",
        Stage::Stepped => "stepped",
        Stage::Committed => "committed",
        Stage::Sent => "sent",
    }
}

/// The machine's name, and the outcome's.
fn names(outcome: Outcome) -> (&'static str, &'static str) {
    match outcome {
        Outcome::Owner(outcome) => ("owner", outcome.name()),
        Outcome::Replica(outcome) => ("replica", outcome.name()),
        Outcome::Coordinator(outcome) => ("coordinator", outcome.name()),
        Outcome::Participant(outcome) => ("participant", outcome.name()),
        Outcome::Identity(outcome) => ("identity", outcome.name()),
    }
}
