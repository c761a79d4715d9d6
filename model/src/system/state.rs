//! A state of the whole system, and the actions that lead from one to the next.

use std::fmt;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::Machines;

/// A row, a message and a turn are each stored once, in the [`System`](super::System), and a state holds only their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RowId(pub(super) u32);

impl RowId {
    pub fn number(self) -> u32 {
        self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MessageId(pub(super) u32);

impl MessageId {
    pub fn number(self) -> u32 {
        self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TurnId(pub(super) u32);

pub(crate) struct State<W: Machines> {
    /// What the databases hold, by slot.
    pub rows: SmallVec<[RowId; 6]>,
    /// A set, in the messages' own order. Delivery leaves a message in it, which gives delay, reordering and repeats.
    pub network: SmallVec<[MessageId; 14]>,
    /// Every instance of every service.
    pub processes: SmallVec<[Process; 5]>,
    /// How much of the scenario's `crashes` is spent.
    pub crashes: u8,
    /// The safety properties that a step on the way here has broken.
    pub broken: u16,
    pub environment: W::Environment,
}

/// An instance. It remembers nothing but the turn that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Process {
    Down,
    Idle,
    /// It has yet to load.
    Received(MessageId),
    /// It has loaded a row that was written since. Its commit will be refused and it will load again, so what it
    /// loaded no longer counts.
    Refused(MessageId),
    /// It has stepped, and carried out this many of the turn's effects.
    Stepped(TurnId, u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action<E> {
    /// An instance takes a message, and does nothing more yet.
    Receive(u8, MessageId),
    /// An instance loads and steps, unless it has already, and goes on to this end.
    Turn(u8, TurnId, End),
    /// A message that starts no turn arrives.
    Arrive(MessageId),
    Start(u8),
    Event(E),
    Crash(u8),
    LoseAll,
    Lose(MessageId),
}

/// How far an action takes a turn. Numbers count the turn's effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum End {
    Finish,
    Pause(u8),
    Crash(u8),
    /// The commit reports an error, and the turn ends there.
    Unsure {
        stored: bool,
    },
}

impl<W: Machines> State<W> {
    fn fields(&self) -> impl Eq + Hash + fmt::Debug {
        let Self { rows, network, processes, crashes, broken, environment } = self;
        (&rows[..], &network[..], &processes[..], *crashes, *broken, environment)
    }
}

impl<W: Machines> Clone for State<W> {
    /// `SmallVec::clone` goes element by element, and this runs for every transition.
    fn clone(&self) -> Self {
        Self {
            rows: SmallVec::from_slice(&self.rows),
            network: SmallVec::from_slice(&self.network),
            processes: SmallVec::from_slice(&self.processes),
            environment: self.environment.clone(),
            ..*self
        }
    }
}

impl<W: Machines> PartialEq for State<W> {
    fn eq(&self, other: &Self) -> bool {
        self.fields() == other.fields()
    }
}

impl<W: Machines> Eq for State<W> {}

impl<W: Machines> Hash for State<W> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.fields().hash(hasher);
    }
}

impl<W: Machines> fmt::Debug for State<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fields().fmt(f)
    }
}
