//! What keeps the model small. Each reduction is argued and not proved, so each can be switched off, and the tests
//! compare the verdicts.

/// The reductions that a scenario's model uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reductions {
    /// States that differ only in which instance is which, or which order is which, count as one.
    pub symmetry: bool,
    /// A message that can no longer change anything is pruned from the network.
    pub dead_messages: bool,
    /// A turn is one action, with a variant for each crash point and a pause before its commit. Otherwise each stage is.
    pub whole_turns: bool,
    /// One fault loses all that is in flight. Otherwise each message can be lost alone.
    pub bulk_loss: bool,
    /// A crash and its restart are one action, wherever nothing can tell a service that is down from a slow one.
    pub quick_restarts: bool,
    /// The relay publishes and marks in one action.
    pub joined_publish: bool,
    /// The stream forgets the order of the entries that it has delivered.
    pub unordered_entries: bool,
    /// A delivery that the broker would repeat without limit is not lost, only delayed.
    pub standing_deliveries: bool,
    /// Whatever can be sent without a commit is sent at once, wherever more in flight only allows more. A violation is then
    /// searched for again without this, so that its counterexample is shortest.
    pub eager_sends: bool,
}

impl Reductions {
    /// The model that `lockstep check` explores.
    pub const ALL: Self = Self::each(true);
    /// The unreduced model.
    pub const NONE: Self = Self::each(false);

    const fn each(on: bool) -> Self {
        Self {
            symmetry: on,
            dead_messages: on,
            whole_turns: on,
            bulk_loss: on,
            quick_restarts: on,
            joined_publish: on,
            unordered_entries: on,
            standing_deliveries: on,
            eager_sends: on,
        }
    }
}
