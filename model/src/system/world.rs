//! What a protocol's model tells the [`System`]: its machines, what reaches them, and what must hold.

use std::fmt::Debug;
use std::hash::Hash;

use inlockstep_protocol::Violation;
use inlockstep_protocol::turn::Timer;

use super::turns::Turn;
use super::{Action, MessageId, RowId, Scene, State, System};
use crate::variant::Outcome;
use crate::{Stores, Witness};

/// A service, whose instances share one database.
pub(crate) struct Service {
    pub name: String,
    pub instances: usize,
    /// Whether its instances are yet to be started in the initial state.
    pub starts_later: bool,
    /// Whether the world can tell one of its instances from another, or one that is down from one that is slow.
    pub is_watched: bool,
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
    /// The row that its turn loads. Without one it starts no turn, and goes to [`World::arrive`].
    pub slot: Option<usize>,
}

/// One way in which a machine deals with a message.
pub(crate) struct Reaction<W: World> {
    pub outcome: Outcome,
    pub row: W::Row,
    /// Whether the machine asked for a commit.
    pub changed: bool,
    pub sends: Vec<W::Message>,
    /// The acknowledgement, if there is anyone to hear it.
    pub receipt: Option<W::Message>,
    /// Whether the sound rule would have done something else.
    pub flawed: bool,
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

/// Something that must be able to happen, and how to tell.
pub(crate) struct Sighting<W: World> {
    pub name: &'static str,
    pub meaning: &'static str,
    pub sign: Sign<W>,
}

/// Looks at a turn's message, its outcome and the row that it leaves.
type TurnTest<W> = Box<dyn Fn(&<W as World>::Message, Outcome, &<W as World>::Row) -> bool + Send + Sync>;

impl<W: World> Sighting<W> {
    pub fn turn(
        name: &'static str,
        meaning: &'static str,
        test: impl Fn(&W::Message, Outcome, &W::Row) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { name, meaning, sign: Sign::Turn(Box::new(test)) }
    }

    pub fn outcome(name: &'static str, meaning: &'static str, wanted: Outcome) -> Self {
        Self::turn(name, meaning, move |_, outcome, _| outcome == wanted)
    }

    pub fn crash() -> Self {
        Self { name: "crash", meaning: "a crash cuts a turn short after its commit", sign: Sign::Crash }
    }

    pub fn conflict() -> Self {
        Self { name: "conflict", meaning: "a commit is refused, and its turn runs again", sign: Sign::Conflict }
    }
}

impl<W: World> From<&Sighting<W>> for Witness {
    fn from(sighting: &Sighting<W>) -> Self {
        Self { name: sighting.name, meaning: sighting.meaning, reached: false, path: None }
    }
}

pub(crate) enum Sign<W: World> {
    /// Such a turn runs to its end.
    Turn(TurnTest<W>),
    Crash,
    Conflict,
}

pub(crate) trait World: Sized + Send + Sync + 'static {
    /// What a turn loads and commits.
    type Row: Clone + Eq + Hash + Send + Sync;
    /// What starts a turn, or travels. The order of messages is the order of their actions.
    type Message: Clone + Ord + Hash + Send + Sync;
    /// What else a step says, for [`World::committed`] and for the sentences.
    type Note: Send + Sync;
    /// State that is neither a row nor in flight.
    type Surroundings: Clone + Debug + Default + Eq + Hash + Send + Sync;
    /// An action of the surroundings.
    type Event: Copy + Debug + PartialEq + Send + Sync;

    fn services(&self) -> Vec<Service>;
    fn sightings(&self) -> Vec<Sighting<Self>>;
    /// Whether one row alone has too many futures to list. Such a scenario cannot be exhausted either.
    fn is_vast(&self) -> bool;
    fn initial_rows(&self) -> Vec<Self::Row>;
    fn address(&self, message: &Self::Message) -> Address;
    /// What clients and timers may do to a row.
    fn prompts(&self, slot: usize, row: &Self::Row) -> Vec<Self::Message>;
    /// Runs the machine: once for each reading of the clock that makes a difference.
    fn react(&self, row: &Self::Row, message: &Self::Message) -> Vec<Reaction<Self>>;
    /// Checks the step from the `previous` row, which the commit has just replaced.
    fn committed(scene: &mut Scene<Self>, turn: &Turn<Self>, previous: RowId);
    /// The safety properties that the rows break.
    fn judge(system: &System<Self>, state: &State<Self>, breaches: &mut Vec<Breach>);
    /// Why the liveness property's goal is not met.
    fn shortfalls(system: &System<Self>, state: &State<Self>) -> impl Iterator<Item = Violation>;
    fn stores(system: &System<Self>, state: &State<Self>) -> Stores;

    /// How many subjects are interchangeable. Each has the slot at its own position, and all share the later slots.
    fn like_subjects(&self) -> usize {
        0
    }
    /// What a row holds of one subject, or of none, with no word of which subject that is.
    fn row_likeness(&self, _row: &Self::Row, _subject: Option<usize>) -> String {
        String::new()
    }
    /// A message, with no word of its subject.
    fn message_likeness(&self, _message: &Self::Message) -> String {
        String::new()
    }
    /// Stands for all that can reach a row from the surroundings.
    fn seeds(&self) -> Vec<Self::Message> {
        Vec::new()
    }
    /// Whether a message in flight can still change anything, where that does not depend on rows alone.
    fn matters(_system: &System<Self>, _state: &State<Self>, _message: MessageId) -> Option<bool> {
        None
    }
    /// Whether losing a message is undone by a timer that nothing else depends on.
    fn comes_again(_system: &System<Self>, _state: &State<Self>, _message: MessageId) -> bool {
        false
    }

    /// Sends one of a turn's messages.
    fn send(scene: &mut Scene<Self>, message: MessageId) {
        scene.send(message);
    }
    fn events(_system: &System<Self>, _state: &State<Self>, _actions: &mut Vec<Action<Self::Event>>) {}
    fn is_fault(_event: Self::Event) -> bool {
        false
    }
    fn happen(_scene: &mut Scene<Self>, _event: Self::Event) {}
    /// Takes a message that starts no turn.
    fn arrive(_scene: &mut Scene<Self>, _message: MessageId) {}
    fn started(_scene: &mut Scene<Self>, _process: usize) {}
    fn crashed(_scene: &mut Scene<Self>, _process: usize) {}
    /// Lists the surroundings as numbers, from which they could be told again.
    fn pack(&self, _surroundings: &Self::Surroundings, _put: impl FnMut(u32)) {}
}

/// Whether a timer is armed after a step. The model fires an armed timer at any moment, so its time does not count.
pub(crate) fn armed_after(armed: bool, timer: Timer) -> bool {
    match timer {
        Timer::Keep => armed,
        Timer::Set(_) => true,
        Timer::Clear => false,
    }
}
