//! One turn of a machine, and the order of its stages:
//!
//! ```text
//! receive -> load -> step -> commit -> send -> acknowledge
//! ```
//!
//! Each stage is a type that only the stage before it can make. Messages come out of a [`Committed`] turn and the
//! acknowledgement out of a [`Sent`] one, so a driver that leaves a stage out or swaps two does not compile:
//!
//! ```compile_fail,E0599
//! # use inlockstep_protocol::replication::replica::{Input, Replica, State};
//! # use inlockstep_protocol::turn::Received;
//! # fn turn(input: &Input, state: &mut State) {
//! Received::new(input).load(state).step(&Replica::default()).send(drop);
//! # }
//! ```
//!
//! Two shortcuts are allowed, and each has its rule here: a turn may start from a [remembered](Stepped::may_rest_on_memory)
//! row, and one that only notes an answer may send [ahead](Stepped::ahead) of its commit.
//!
//! The types guard against a slip, and no more. They cannot see a store, so a driver that passes
//! [`Durable::confirm`] anything but the result of its own commit can send early. Replay is what catches that.

use alloc::vec::Vec;

use crate::Time;

/// A state machine: `(stored state, input) -> (new state, named outcome, messages, timer)`.
pub trait Machine {
    /// What is stored about the subject of an input: a key or an order.
    type State;
    /// What a turn starts from. Time arrives in here.
    type Input;
    /// The row of the transition table that applied.
    type Outcome;
    /// What may be told to others once the new state is stored.
    type Message;

    /// Applies one input. Drivers call this through [`Received`], which holds the messages back until the commit.
    fn step(&self, state: &mut Self::State, input: &Self::Input) -> Step<Self::Outcome, Self::Message>;
}

/// What a step does to its subject's one timer, which is stored with the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timer {
    /// Leave it as it is. A timer that has fired stays due until a step sets or clears it.
    Keep,
    /// Fire it at this time.
    Set(Time),
    /// Disarm it.
    Clear,
}

/// Everything that a step decides, other than the new state.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step<O, M> {
    /// The row of the transition table that applied.
    pub outcome: O,
    /// Whether the state differs from the one that was loaded.
    pub changed: bool,
    /// What to send after the commit.
    pub messages: Vec<M>,
    /// What becomes of the timer.
    pub timer: Timer,
    /// Whether to acknowledge the input. One that is not acknowledged comes again.
    pub ack: bool,
}

impl<O, M> Step<O, M> {
    /// A step that left the state as it was.
    pub fn unchanged(outcome: O) -> Self {
        Self { outcome, changed: false, messages: Vec::new(), timer: Timer::Keep, ack: true }
    }

    /// A step that changed the state.
    pub fn changed(outcome: O) -> Self {
        Self { changed: true, ..Self::unchanged(outcome) }
    }

    /// Adds messages.
    #[must_use]
    pub fn send(mut self, messages: impl IntoIterator<Item = M>) -> Self {
        self.messages.extend(messages);
        self
    }

    /// Sets or clears the timer.
    #[must_use]
    pub fn timer(self, timer: Timer) -> Self {
        Self { timer, ..self }
    }

    /// Leaves the input unacknowledged.
    #[must_use]
    pub fn unacknowledged(self) -> Self {
        Self { ack: false, ..self }
    }
}

/// An input has arrived. It is borrowed, because a turn whose commit is refused starts again from here.
#[derive(Debug)]
pub struct Received<'i, I>(&'i I);

/// The input's subject has been read from the store.
#[derive(Debug)]
pub struct Loaded<'i, 's, I, S>(&'i I, &'s mut S);

/// The machine has decided, and nobody may hear of it yet.
#[derive(Debug)]
#[must_use]
pub struct Stepped<O, M>(Step<O, M>);

/// A driver's statement that a commit succeeded. One covers a whole batch of turns.
#[derive(Debug)]
pub struct Durable(());

/// The new state is stored.
#[derive(Debug)]
#[must_use]
pub struct Committed<O, M>(Step<O, M>);

/// The messages have left.
#[derive(Debug)]
#[must_use]
pub struct Sent<O> {
    outcome: O,
    ack: bool,
}

/// Permission to acknowledge the input.
#[derive(Debug)]
pub struct Ack(());

impl<'i, I> Received<'i, I> {
    /// Starts a turn.
    pub fn new(input: &'i I) -> Self {
        Self(input)
    }

    /// Joins the input with the stored state of its subject.
    pub fn load<S>(self, state: &mut S) -> Loaded<'i, '_, I, S> {
        Loaded(self.0, state)
    }
}

impl<I, S> Loaded<'_, '_, I, S> {
    /// Runs the machine, which turns the loaded state into the one to commit.
    pub fn step<M: Machine<Input = I, State = S> + ?Sized>(self, machine: &M) -> Stepped<M::Outcome, M::Message> {
        Stepped(machine.step(self.1, self.0))
    }
}

impl<O, M> Stepped<O, M> {
    /// The outcome, for the journal that is committed with the state.
    pub fn outcome(&self) -> &O {
        &self.0.outcome
    }

    /// Whether there is a new state to store.
    pub fn changed(&self) -> bool {
        self.0.changed
    }

    /// Whether it sends what an earlier turn has stored, perhaps at another instance. Its batch must then be synced even if
    /// it changes nothing, so that the [mark](crate::marks) on its messages comes after that turn's commit.
    pub fn repeats(&self) -> bool {
        !self.0.changed && !self.0.messages.is_empty()
    }

    /// Whether its row need not have been read: it may be as the instance last wrote it, or be taken to be absent. Another
    /// instance may have changed it since, and only a commit of that row finds this out.
    pub fn may_rest_on_memory(&self) -> bool {
        self.0.changed
    }

    /// The timer to store.
    pub fn timer(&self) -> Timer {
        self.0.timer
    }

    /// Records that the state is stored.
    pub fn commit(self, _: &Durable) -> Committed<O, M> {
        Committed(self.0)
    }
}

/// The outcomes of a machine, some of whose turns need not wait for their commit.
pub trait Deferrable {
    /// Whether a turn may send at once, even from a remembered row, and leave its write to the next commit.
    fn may_defer(&self) -> bool;
}

impl<O: Deferrable, M> Stepped<O, M> {
    /// Its messages, if they may leave ahead of its commit.
    pub fn ahead(self) -> Option<Vec<M>> {
        self.0.outcome.may_defer().then_some(self.0.messages)
    }
}

impl Durable {
    /// Takes the result of a commit on trust. One that failed may still have happened, but nobody may be told so.
    pub fn confirm<E>(commit: Result<(), E>) -> Result<Self, E> {
        commit.map(Self)
    }
}

impl<O, M> Committed<O, M> {
    /// Hands each message to the network.
    pub fn send(self, network: impl FnMut(M)) -> Sent<O> {
        let Step { outcome, messages, ack, .. } = self.0;
        messages.into_iter().for_each(network);
        Sent { outcome, ack }
    }
}

impl<O> Sent<O> {
    /// Ends the turn, with the outcome for a waiting client and the acknowledgement, if the step gave one.
    pub fn acknowledge(self) -> (O, Option<Ack>) {
        (self.outcome, self.ack.then_some(Ack(())))
    }
}
