//! What a protocol tells the model about whole states: what must hold in them, and what its environment does.

use inlockstep_protocol::Violation;

use super::machines::{Breach, Machines};
use super::{Action, MessageId, RowId, State, System, Transition, TurnPlan};
use crate::stores::{Stores, Told};

/// A protocol's model: its [`Machines`], with their properties and their environment.
pub(crate) trait World: Machines {
    /// Checks the step from the `previous` row, which the commit has just replaced.
    fn committed(transition: &mut Transition<Self>, turn: &TurnPlan<Self>, previous: RowId);
    /// Adds the safety properties that the rows break.
    fn check_state(system: &System<Self>, state: &State<Self>, breaches: &mut Vec<Breach>);
    /// Why the liveness property's goal is not met.
    fn unmet_goals(system: &System<Self>, state: &State<Self>) -> impl Iterator<Item = Violation>;
    fn stores(system: &System<Self>, state: &State<Self>) -> Stores;
    fn told(_system: &System<Self>, _state: &State<Self>) -> Told {
        Told::new()
    }

    /// For pruning: whether a message in flight can still change anything. `None` leaves that to the rows.
    fn is_relevant(_system: &System<Self>, _state: &State<Self>, _message: MessageId) -> Option<bool> {
        None
    }
    /// Whether a timer that nothing else depends on would send this message again if it were lost.
    fn is_redelivered(_system: &System<Self>, _state: &State<Self>, _message: MessageId) -> bool {
        false
    }

    /// Whether delivery leaves every message in flight, and nothing depends on a message's absence.
    fn is_monotonic(&self) -> bool {
        false
    }

    /// Whether a message may start a turn at all.
    fn admits(_system: &System<Self>, _state: &State<Self>, _message: MessageId) -> bool {
        true
    }
    /// Notes that a turn is about to carry out one of its effects.
    fn acts(_transition: &mut Transition<Self>, _turn: &TurnPlan<Self>) {}
    /// Makes the environment forget what it knew of messages that an action has taken away.
    fn tidy(_system: &System<Self>, _state: &mut State<Self>) {}
    /// Sends one of a turn's messages.
    fn send(transition: &mut Transition<Self>, message: MessageId) {
        transition.send(message);
    }
    /// Adds the environment's enabled actions.
    fn events(_system: &System<Self>, _state: &State<Self>, _actions: &mut Vec<Action<Self::Event>>) {}
    fn is_fault(_event: Self::Event) -> bool {
        false
    }
    /// Whether the variant made the environment act otherwise in this step than the sound protocol would have. The
    /// system itself notices a turn that differs.
    fn is_flawed(
        _system: &System<Self>,
        _before: &State<Self>,
        _action: Action<Self::Event>,
        _after: &State<Self>,
    ) -> bool {
        false
    }
    fn apply_event(_transition: &mut Transition<Self>, _event: Self::Event) {}
    /// Takes a message that starts no turn.
    fn arrive(_transition: &mut Transition<Self>, _message: MessageId) {}
    fn started(_transition: &mut Transition<Self>, _process: usize) {}
    fn crashed(_transition: &mut Transition<Self>, _process: usize) {}
}
