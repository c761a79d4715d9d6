//! What a protocol tells the model about its machines: the services, their rows and messages, and what a step does.

use std::fmt::Debug;
use std::hash::Hash;

use inlockstep_protocol::Violation;
use inlockstep_protocol::turn::Timer;

use crate::Witness;
use crate::variant::Outcome;

/// The part of a protocol's model that looks at one row or one message at a time. `World` has the rest.
pub(crate) trait Machines: Sized + Send + Sync + 'static {
    /// What a turn loads and commits.
    type Row: Clone + Eq + Hash + Send + Sync;
    /// What starts a turn, or travels. The order of messages is the order of their actions.
    type Message: Clone + Ord + Hash + Send + Sync;
    /// Anything else about a step that `World::committed` or the narration needs.
    type Note: Send + Sync;
    /// State that is neither a row nor in flight, such as the broker's.
    type Environment: Clone + Debug + Default + Eq + Hash + Send + Sync;
    /// An action of the environment.
    type Event: Copy + Debug + PartialEq + Send + Sync;

    fn services(&self) -> Vec<Service>;
    fn witnesses(&self) -> Vec<WitnessSpec<Self>>;
    fn initial_rows(&self) -> Vec<Self::Row>;
    fn address(&self, message: &Self::Message) -> Address;
    /// The inputs that clients and timers can give to a row.
    fn external_inputs(&self, slot: usize, row: &Self::Row) -> Vec<Self::Message>;
    /// Runs the machine: once for each reading of the clock that makes a difference.
    fn react(&self, row: &Self::Row, message: &Self::Message) -> Vec<Reaction<Self>>;
    /// Writes the environment into a state's key. Different environments must give different lists of numbers, and no
    /// list may be the start of another. Destructure without `..`, so that a forgotten field does not compile.
    fn pack(&self, environment: &Self::Environment, put: impl FnMut(u32));

    /// Whether something other than its instances writes to the database of the service at this position.
    fn is_shared(&self, _service: usize) -> bool {
        false
    }

    /// Whether one row alone has too many futures for pruning to list. Such a scenario cannot be exhausted either.
    fn is_too_large_to_prune(&self) -> bool;
    /// For pruning: an example of each message that the environment can send to a row.
    fn environment_messages(&self) -> Vec<Self::Message> {
        Vec::new()
    }

    /// How many subjects are interchangeable. Each has the slot at its own position, and all share the later slots.
    /// The environment must not refer to any of them.
    fn symmetric_subjects(&self) -> usize {
        0
    }
    /// The part of a row that belongs to one subject, or to none, with a placeholder for the subject's id.
    fn anonymous_row(&self, row: &Self::Row, _subject: Option<usize>) -> Self::Row {
        row.clone()
    }
    /// A message, with a placeholder for its subject's id.
    fn anonymous_message(&self, message: &Self::Message) -> Self::Message {
        message.clone()
    }
}

/// A service, whose instances share one database.
pub(crate) struct Service {
    pub name: String,
    pub instances: usize,
    /// Whether its instances are yet to be started in the initial state.
    pub starts_later: bool,
    /// Whether the environment can tell one of its instances from another, or one that is down from one that is slow.
    pub is_observable: bool,
}

/// Either end of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Party {
    Client,
    /// The recipient's own timer.
    Timer,
    Broker,
    /// Any instance of the service at this position.
    Service(usize),
    /// One instance of it.
    Instance(usize, usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub from: Party,
    pub to: Party,
    /// The key or the order that the message is about.
    pub subject: Option<usize>,
    /// The row that its turn loads. Without one it starts no turn, and goes to `World::arrive`.
    pub slot: Option<usize>,
}

/// One way in which a machine deals with a message.
pub(crate) struct Reaction<W: Machines> {
    pub outcome: Outcome,
    pub row: W::Row,
    /// Whether the machine asked for a commit.
    pub changed: bool,
    pub sends: Vec<W::Message>,
    /// The acknowledgement, if there is anyone to hear it.
    pub ack: Option<W::Message>,
    /// Whether the sound rule would have done something else.
    pub flawed: bool,
    /// What the step breaks by itself, even if it stores and sends nothing.
    pub breach: Option<Breach>,
    pub note: W::Note,
}

/// A broken property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Breach {
    pub property: &'static str,
    pub fact: String,
}

impl From<Violation> for Breach {
    fn from(violation: Violation) -> Self {
        Self { property: violation.property.name(), fact: violation.detail }
    }
}

/// A witness: something that must be able to happen, and how to recognise it.
pub(crate) struct WitnessSpec<W: Machines> {
    pub name: &'static str,
    pub meaning: &'static str,
    pub trigger: Trigger<W>,
}

/// Looks at a turn's message, its outcome and the row that it leaves.
type TurnTest<W> = Box<dyn Fn(&<W as Machines>::Message, Outcome, &<W as Machines>::Row) -> bool + Send + Sync>;

impl<W: Machines> WitnessSpec<W> {
    pub fn turn(
        name: &'static str,
        meaning: &'static str,
        test: impl Fn(&W::Message, Outcome, &W::Row) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { name, meaning, trigger: Trigger::Turn(Box::new(test)) }
    }

    pub fn outcome(name: &'static str, meaning: &'static str, wanted: Outcome) -> Self {
        Self::turn(name, meaning, move |_, outcome, _| outcome == wanted)
    }

    /// `test` sees the environment before the event.
    pub fn event(name: &'static str, meaning: &'static str, test: fn(&W::Environment, W::Event) -> bool) -> Self {
        Self { name, meaning, trigger: Trigger::Event(test) }
    }

    pub fn crash() -> Self {
        Self { name: "crash", meaning: "a crash cuts a turn short after its commit", trigger: Trigger::Crash }
    }

    pub fn conflict() -> Self {
        Self { name: "conflict", meaning: "a commit is refused, and its turn runs again", trigger: Trigger::Conflict }
    }
}

impl<W: Machines> From<&WitnessSpec<W>> for Witness {
    fn from(witness: &WitnessSpec<W>) -> Self {
        Self { name: witness.name, meaning: witness.meaning, reached: false, path: None }
    }
}

pub(crate) enum Trigger<W: Machines> {
    /// Such a turn runs to its end.
    Turn(TurnTest<W>),
    Event(fn(&W::Environment, W::Event) -> bool),
    Crash,
    Conflict,
}

/// Whether a timer is armed after a step. The model fires an armed timer at any moment, so its time does not count.
pub(crate) fn armed_after(armed: bool, timer: Timer) -> bool {
    match timer {
        Timer::Keep => armed,
        Timer::Set(_) => true,
        Timer::Clear => false,
    }
}
