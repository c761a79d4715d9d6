//! Turns a path into a trace: a sentence and a few arrows for each step, and the tables after it.

mod choices;
mod flights;
mod lanes;
mod narrator;
mod outlook;
mod stateright_view;

use std::fmt::Display;

use stateright::Model;

use self::narrator::Narrator;
pub(crate) use self::stateright_view::{StopFlag, serve};
use crate::Claim;
use crate::system::machines::{Breach, Party};
use crate::system::{Action, Log, MessageId, State, System, TurnPlan, World};
use crate::variant::Stage;
use crate::view::{ArrowKind, BadPath, Frame, MarkKind, Standing, Table, Trace};

/// How a protocol describes its steps and states. A clause is in the third person, and has no subject: `frees packet p1`.
pub(crate) trait Narration: World {
    /// The service after whose lanes the broker has its own.
    const BROKER_AFTER: Option<usize>;

    /// A few words for an arrow.
    fn label(&self, message: &Self::Message) -> String;
    /// What a sentence calls the message.
    fn noun(&self, message: &Self::Message) -> String;
    /// What a client does in sending it.
    fn request(&self, message: &Self::Message) -> String;
    /// The clause for one of a turn's effects.
    fn clause(system: &System<Self>, turn: &TurnPlan<Self>, stage: Stage) -> String;
    /// The clause for a turn that commits nothing, if that is worth saying.
    fn no_commit_clause(turn: &TurnPlan<Self>) -> Option<&'static str>;
    /// A few words for the arrow of a commit.
    fn commit_label(system: &System<Self>, turn: &TurnPlan<Self>) -> String;
    fn describe(system: &System<Self>, before: &State<Self>, event: Self::Event) -> Description;
    /// The sentence for a message that starts no turn.
    fn describe_arrival(system: &System<Self>, message: MessageId, _log: &Log) -> String {
        format!("{} arrives", system.world.noun(system.message(message)))
    }
    /// A clause for what else an instance's start or crash does.
    fn side_effect(
        _system: &System<Self>,
        _before: &State<Self>,
        _after: &State<Self>,
        _process: usize,
    ) -> Option<&'static str> {
        None
    }
    fn tables(system: &System<Self>, state: &State<Self>) -> Vec<PartyTable>;
}

/// A protocol's sentence for a step, and a mark to draw with it.
pub(crate) struct Description {
    sentence: String,
    mark: Option<(Party, MarkKind, &'static str)>,
    /// What passes without the network, before the mark.
    arrows: Vec<(ArrowKind, [End; 2], String)>,
}

/// One end of an arrow.
#[derive(Clone, Copy)]
pub(crate) enum End {
    At(Party),
    StoreOf(Party),
}

impl Description {
    pub fn new(sentence: String) -> Self {
        Self { sentence, mark: None, arrows: Vec::new() }
    }

    pub fn arrow(mut self, kind: ArrowKind, ends: [End; 2], label: String) -> Self {
        self.arrows.push((kind, ends, label));
        self
    }

    pub fn mark(self, party: Party, kind: MarkKind, label: &'static str) -> Self {
        Self { mark: Some((party, kind, label)), ..self }
    }
}

/// A table, and the party in whose lane it belongs.
pub(crate) struct PartyTable(Party, Table);

impl PartyTable {
    pub fn new(party: Party, title: &str, columns: Vec<&'static str>, rows: Vec<Vec<String>>) -> Self {
        Self(party, Table { lane: 0, title: title.into(), columns, rows })
    }
}

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

pub(crate) fn possessive(name: impl Display) -> String {
    let name = name.to_string();
    if name.ends_with('s') { name + "'" } else { name + "'s" }
}

impl<W: Narration> System<W> {
    /// The action that a path takes at this step, counted from 0.
    pub fn action_at(&self, state: &State<W>, step: usize, index: usize) -> Result<Action<W::Event>, BadPath> {
        let mut actions = Vec::new();
        self.actions(state, &mut actions);
        actions.get(index).copied().ok_or(BadPath { step: step + 1, index, enabled: actions.len() })
    }

    pub fn trace(&self, path: &[usize]) -> Result<Trace, BadPath> {
        let mut narrator = Narrator::new(self, self.initial());
        let mut frames = vec![self.frame(&narrator, narrator::Step::opening())];
        for (step, &index) in path.iter().enumerate() {
            let step = narrator.take(self.action_at(&narrator.state, step, index)?);
            frames.push(self.frame(&narrator, step));
        }
        narrator.flights.point_at_recipients(&mut frames);
        Ok(Trace { lanes: self.lanes(), frames })
    }

    fn frame(&self, narrator: &Narrator<W>, step: narrator::Step) -> Frame {
        let state = &narrator.state;
        let mut breaches = [narrator.breaches.clone(), self.breaches(state)].concat();
        breaches.extend(W::unmet_goals(self, state).map(Breach::from));
        let standing = |&Claim { name, kind, .. }: &Claim| {
            let mut facts: Vec<_> = breaches.iter().filter(|b| b.property == name).map(|b| b.fact.clone()).collect();
            facts.dedup();
            Standing { name, kind, holds: facts.is_empty(), facts }
        };
        Frame {
            sentence: step.sentence,
            fault: step.fault,
            flawed: step.flawed,
            events: step.events,
            tables: self.tables(state),
            in_flight: narrator.flights.list(),
            properties: self.claims.iter().map(standing).collect(),
        }
    }

    fn tables(&self, state: &State<W>) -> Vec<Table> {
        let place = |PartyTable(party, table)| {
            let owner = if party == Party::Broker { "broker".into() } else { self.name(party) };
            Table { lane: self.store_lane(party), title: format!("{owner}: {}", table.title), ..table }
        };
        W::tables(self, state).into_iter().map(place).collect()
    }
}
