//! The hook: a variant of a protocol, in which one rule, one setting or the order of stages differs.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use inlockstep_protocol::identity::{self, Identity};
use inlockstep_protocol::replication::Subscription;
use inlockstep_protocol::replication::owner::{self, Owner};
use inlockstep_protocol::replication::replica::{self, Replica};
use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::turn::{Durable, Machine, Received, Step, Stepped};

use crate::stores::Told;
use crate::{Bounds, Claim, Stores};

/// What a machine's step returns.
pub type StepOf<M> = Step<<M as Machine>::Outcome, <M as Machine>::Message>;

type Rule<M> = Arc<dyn Fn(&M, &mut <M as Machine>::State, &<M as Machine>::Input) -> StepOf<M> + Send + Sync>;
type Setting = Arc<dyn Fn(&mut Subscription) + Send + Sync>;
type Stages = Arc<dyn Fn(Outcome) -> [Stage; 3] + Send + Sync>;
type Check = Arc<dyn Fn(&Stores, &Told) -> Result<(), String> + Send + Sync>;

/// The machine that a rule changes: the sound one, with whatever the variant has changed in it before.
pub struct Sound<'a, M: Machine> {
    machine: &'a M,
    earlier: Option<&'a Rule<M>>,
}

impl<M: Machine> Machine for Sound<'_, M> {
    type State = M::State;
    type Input = M::Input;
    type Outcome = M::Outcome;
    type Message = M::Message;

    fn step(&self, state: &mut M::State, input: &M::Input) -> StepOf<M> {
        match self.earlier {
            Some(rule) => rule(self.machine, state, input),
            None => self.machine.step(state, input),
        }
    }
}

impl<M: Machine> Deref for Sound<'_, M> {
    type Target = M;

    fn deref(&self) -> &M {
        self.machine
    }
}

fn around<M: Machine + 'static>(
    earlier: Option<Rule<M>>,
    step: impl Fn(&Sound<M>, &mut M::State, &M::Input) -> StepOf<M> + Send + Sync + 'static,
) -> Option<Rule<M>> {
    Some(Arc::new(move |machine, state, input| step(&Sound { machine, earlier: earlier.as_ref() }, state, input)))
}

/// The stages of a turn that others can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The new state is stored.
    Commit,
    /// The step's messages leave.
    Send,
    /// The broker is told that the event need not come again.
    Acknowledge,
}

impl Stage {
    /// The order that the protocol's types enforce.
    pub const SOUND: [Self; 3] = [Self::Commit, Self::Send, Self::Acknowledge];
}

/// The outcome of any machine's step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// The owner's.
    Owner(owner::Outcome),
    /// A replica's.
    Replica(replica::Outcome),
    /// What a service makes of a peer's database.
    Identity(identity::Outcome),
    /// The coordinator's.
    Coordinator(coordinator::Outcome),
    /// A participant's.
    Participant(participant::Outcome),
}

/// A part of a protocol that a flaw leaves out, and that is no step of a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lapse {
    /// An owner purges another database's stream by itself.
    PurgesUnasked,
    /// Of two instances on different databases, the later one stops.
    LaterStartYields,
    /// An owner's recovery leaves the stream as it is.
    RecoversWithoutPurge,
    /// A capture reads its queue from the last id that it has taken.
    QueueCursor,
    /// A capture's sweep writes its rows apart from the turns that take the queue.
    DetachedSweep,
    /// A capture sweeps its table only when something asks for that.
    NoRoutineSweep,
    /// A participant takes the rows of an application's table that were free when it loaded them.
    UncheckedUpdate,
    /// A coordinator and its participants send no marks.
    NoMarks,
    /// A mark is a position alone.
    NoEpochs,
    /// A turn that writes nothing answers from the row that its instance remembers.
    TrustsMemory,
}

/// A change to a protocol, for [`Scenario::with_variant`](crate::Scenario::with_variant). It exists in the model
/// alone: no setting of the runtime can reach one.
///
/// A rule is given the sound machine, so that it can leave to it all that it does not change. It must be a pure
/// function of its arguments, because the checker runs it once for each state and input. Changes add up.
#[derive(Clone, Default)]
pub struct Variant {
    name: &'static str,
    rule: &'static str,
    pub(crate) identity: Option<Rule<Identity>>,
    lapses: Vec<Lapse>,
    pub(crate) owner: Option<Rule<Owner>>,
    pub(crate) replica: Option<Rule<Replica>>,
    pub(crate) coordinator: Option<Rule<Coordinator>>,
    pub(crate) participant: Option<Rule<Participant>>,
    pub(crate) subscription: Vec<Setting>,
    stages: Vec<Stages>,
    is_blind: bool,
    skips_sync: Vec<fn(Outcome) -> bool>,
}

macro_rules! rule {
    ($(#[$doc:meta])* $role:ident: $machine:ty) => {
        $(#[$doc])*
        #[must_use]
        pub fn $role(
            self,
            step: impl Fn(&Sound<$machine>, &mut $role::State, &$role::Input) -> StepOf<$machine> + Send + Sync + 'static,
        ) -> Self {
            Self { $role: around(self.$role, step), ..self }
        }
    };
}

impl Variant {
    /// A variant that changes nothing yet. `rule` says in a few words what will differ.
    pub fn new(name: &'static str, rule: &'static str) -> Self {
        Self { name, rule, ..Self::default() }
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What differs, in words.
    pub fn rule(&self) -> &'static str {
        self.rule
    }

    rule!(
        /// Replaces the owner's step. An event that it sends and does not put in the outbox is published from memory.
        owner: Owner
    );
    rule!(
        /// Replaces a replica's step.
        replica: Replica
    );
    rule!(
        /// Replaces the coordinator's step.
        coordinator: Coordinator
    );
    rule!(
        /// Replaces every participant's step.
        participant: Participant
    );

    /// Replaces the rule by which a replica tells its owner's database from others.
    #[must_use]
    pub(crate) fn identity(
        self,
        step: impl Fn(&Sound<Identity>, &mut identity::Peer, &identity::Input) -> StepOf<Identity> + Send + Sync + 'static,
    ) -> Self {
        Self { identity: around(self.identity, step), ..self }
    }

    #[must_use]
    pub(crate) fn lapse(mut self, lapse: Lapse) -> Self {
        self.lapses.push(lapse);
        self
    }

    pub(crate) fn has(&self, lapse: Lapse) -> bool {
        self.lapses.contains(&lapse)
    }

    /// Changes the subscription's settings.
    #[must_use]
    pub fn subscription(mut self, change: impl Fn(&mut Subscription) + Send + Sync + 'static) -> Self {
        self.subscription.push(Arc::new(change));
        self
    }

    /// Chooses the order of a turn's stages, by its outcome. [`Stage::SOUND`] leaves it as it is.
    #[must_use]
    pub fn stages(mut self, order: impl Fn(Outcome) -> [Stage; 3] + Send + Sync + 'static) -> Self {
        self.stages.push(Arc::new(order));
        self
    }

    /// Commits without comparing the row that was loaded.
    #[must_use]
    pub fn blind_commit(self) -> Self {
        Self { is_blind: true, ..self }
    }

    /// Whether it changes a part that only the other protocol has.
    pub(crate) fn is_foreign_to(&self, bounds: &Bounds) -> bool {
        match bounds {
            Bounds::Replication(_) => self.coordinator.is_some() || self.participant.is_some(),
            Bounds::Reservation(_) => self.owner.is_some() || self.replica.is_some() || !self.subscription.is_empty(),
        }
    }

    /// Also leaves the commits of these outcomes unsynced.
    #[must_use]
    pub(crate) fn unsynced(mut self, is_unsynced: fn(Outcome) -> bool) -> Self {
        self.skips_sync.push(is_unsynced);
        self
    }

    pub(crate) fn skips_sync(&self, outcome: Outcome) -> bool {
        self.skips_sync.iter().any(|is_unsynced| is_unsynced(outcome))
    }

    pub(crate) fn is_blind(&self) -> bool {
        self.is_blind
    }

    pub(crate) fn stages_for(&self, outcome: Outcome) -> [Stage; 3] {
        self.stages.iter().map(|order| order(outcome)).find(|order| *order != Stage::SOUND).unwrap_or(Stage::SOUND)
    }
}

impl fmt::Debug for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Variant").field("name", &self.name).field("rule", &self.rule).finish_non_exhaustive()
    }
}

/// A user's own safety property.
#[derive(Clone)]
pub(crate) struct Invariant {
    pub claim: Claim,
    pub check: Check,
}

impl fmt::Debug for Invariant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.claim.fmt(f)
    }
}

/// All that one turn of a machine yields.
pub(crate) struct Run<M: Machine> {
    /// What the store holds afterwards.
    pub state: M::State,
    pub step: StepOf<M>,
    /// Whether the sound machine would have done something else.
    pub flawed: bool,
    /// Whether the driver makes a commit only to mark the step's messages.
    pub repeats: bool,
}

/// Takes a machine, or the `rule` that replaces it, through the protocol's stages.
pub(crate) fn run<M>(machine: &M, rule: Option<&Rule<M>>, state: &M::State, input: &M::Input) -> Run<M>
where
    M: Machine<State: Clone + PartialEq, Outcome: PartialEq, Message: PartialEq>,
{
    let sound = through_stages(machine, state, input);
    let varied = rule.map(|rule| through_stages(&Sound { machine, earlier: Some(rule) }, state, input));
    let flawed = varied.as_ref().is_some_and(|varied| *varied != sound);
    let (state, step, repeats) = varied.unwrap_or(sound);
    Run { state, step, flawed, repeats }
}

/// The turn as a driver has it before its commit.
pub(crate) fn stepped<M: Machine<State: Clone>>(
    machine: &M,
    rule: Option<&Rule<M>>,
    state: &M::State,
    input: &M::Input,
) -> Stepped<M::Outcome, M::Message> {
    Received::new(input).load(&mut state.clone()).step(&Sound { machine, earlier: rule })
}

fn through_stages<M: Machine<State: Clone>>(
    machine: &M,
    stored: &M::State,
    input: &M::Input,
) -> (M::State, StepOf<M>, bool) {
    let mut state = stored.clone();
    let stepped = Received::new(input).load(&mut state).step(machine);
    let (changed, timer, repeats) = (stepped.changed(), stepped.timer(), stepped.repeats());
    let Ok(durable) = Durable::confirm(Ok::<(), std::convert::Infallible>(()));
    let mut messages = Vec::new();
    let (outcome, ack) = stepped.commit(&durable).send(|message| messages.push(message)).acknowledge();
    // A store writes only what the step says has changed.
    (
        if changed { state } else { stored.clone() },
        Step { outcome, changed, messages, timer, ack: ack.is_some() },
        repeats,
    )
}
