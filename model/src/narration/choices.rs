//! The actions that can happen next, arranged so that a reader can scan them.

use stateright::Model;

use super::Narration;
use super::narrator::{Narrator, Step};
use crate::search::Searchable;
use crate::system::machines::Party;
use crate::system::{Action, End, Process, State, System};
use crate::variant::Stage;
use crate::view::{BadPath, Choice, Event};

impl<W: Narration> System<W> {
    pub fn choices(&self, path: &[usize]) -> Result<Vec<Choice>, BadPath> {
        let mut narrator = Narrator::new(self, self.initial());
        for (step, &index) in path.iter().enumerate() {
            narrator.take(self.action_at(&narrator.state, step, index)?);
        }
        let state = &narrator.state;
        let violated = self.violated(state);
        let mut actions = Vec::new();
        self.actions(state, &mut actions);
        let choice = |(index, &action)| {
            let mut branch = narrator.clone();
            let step = branch.take(action);
            let news = self.violated(&branch.state) & !violated;
            let breaks = self.claims.iter().enumerate().filter(|(position, _)| news & (1 << position) != 0);
            Choice {
                index,
                actor: self.actor(state, action, &step),
                family: actions.iter().position(|&other| self.is_same_turn(state, action, other)).unwrap_or(index),
                variation: self.variation(action),
                sentence: step.sentence,
                fault: step.fault,
                flawed: step.flawed,
                changes: branch.state != *state,
                breaks: breaks.map(|(_, claim)| claim.name).collect(),
            }
        };
        Ok(actions.iter().enumerate().map(choice).collect())
    }

    fn actor(&self, state: &State<W>, action: Action<W::Event>, step: &Step) -> String {
        let lane = match action {
            Action::LoseAll | Action::Lose(_) => return "network".into(),
            Action::Turn(process, turn, _)
                if self.address(self.turn(turn).message).from == Party::Client
                    && state.processes[usize::from(process)] == Process::Idle =>
            {
                self.lane(Party::Client)
            }
            Action::Receive(process, _)
            | Action::Turn(process, ..)
            | Action::Start(process)
            | Action::Crash(process) => self.lane(self.instance(process.into())),
            Action::Arrive(message) => self.lane(self.address(message).to),
            Action::Event(_) => match step.events.first() {
                Some(Event::Arrow(arrow)) => arrow.from,
                Some(Event::Mark(mark)) => mark.lane,
                None => self.lane(Party::Client),
            },
        };
        self.owner_of_lane(lane)
    }

    /// Whether two actions differ only in which instance takes a turn, or in how far it gets.
    fn is_same_turn(&self, state: &State<W>, one: Action<W::Event>, other: Action<W::Event>) -> bool {
        let turn = |action| match action {
            Action::Turn(process, turn, _) => Some((turn, state.processes[usize::from(process)])),
            _ => None,
        };
        turn(one).is_some() && turn(one) == turn(other)
    }

    fn variation(&self, action: Action<W::Event>) -> String {
        let Action::Turn(process, turn, end) = action else { return String::new() };
        let stage = |done: u8| match self.turn(turn).effects.get(usize::from(done)) {
            Some(Stage::Commit) => "commit",
            Some(Stage::Send) => "send",
            Some(Stage::Acknowledge) => "ack",
            None => "end",
        };
        let end = match end {
            End::Finish => "finish".into(),
            End::Pause(_) => "pause".into(),
            End::Crash(done) => format!("crash before {}", stage(done)),
            End::Unsure { stored: true } => "commit error".into(),
            End::Unsure { stored: false } => "commit fails".into(),
        };
        match self.letter(self.instance(process.into())) {
            Some(letter) => format!("{letter}: {end}"),
            None => end,
        }
    }
}
