//! The model's actions in the protocol's own types, so that a real driver can perform them and be compared.
//!
//! The services are `tickets` and `orders`, or `orders` and the participants. The coordinator's database id is
//! `orders-db`. A message stays in flight after it is delivered, until it is lost or can change nothing more.

use std::collections::VecDeque;
use std::hash::Hash;
use std::mem::discriminant;

use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::replica::Letter;
use inlockstep_protocol::replication::{Event, Version, owner, repair};
use inlockstep_protocol::reservation::{coordinator, participant};
use inlockstep_protocol::{DatabaseId, Key, Name, OrderId, Time};
use rustc_hash::FxHashMap;
use stateright::Model;

use crate::narration::Narration;
use crate::system::machines::Party;
use crate::system::{self, Action, Log, MessageId, Process, State, System, Transition, TurnPlan};
use crate::view::BadPath;
use crate::{Outcome, Stage, Stores};

/// One action, and what comes of it.
#[derive(Clone, Debug)]
pub struct Move {
    /// What is done.
    pub act: Act,
    /// The messages that it sends, in order, acknowledgements and publishes included.
    pub sent: Vec<Packet>,
    /// What the databases hold afterwards.
    pub stores: Stores,
}

/// One instance of a service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance {
    /// The service.
    pub service: Name,
    /// Which instance, from 0.
    pub number: usize,
}

/// An action.
#[derive(Clone, Debug)]
pub enum Act {
    /// An instance runs a turn, or part of one.
    Turn {
        /// Who.
        instance: Instance,
        /// What the turn is for.
        input: Packet,
        /// What the instance's clock reads, in reservation.
        now: Option<Time>,
        /// Where the action takes the turn up.
        from: Resume,
        /// The step's outcome.
        outcome: Outcome,
        /// The stages that the action carries out. One with nothing to do is left out.
        stages: Vec<Stage>,
        /// How it ends.
        end: End,
    },
    /// An instance takes a message and does nothing more yet. Only the unreduced model has this.
    Receive(Instance, Packet),
    /// These instances start, and subscribe.
    Start(Vec<Instance>),
    /// An instance crashes outside a turn, or in a paused one. It may restart in the same action.
    Crash(Instance, Restart),
    /// A restored service calls a roll, is fenced, or is recovered after that.
    Fence(Name),
    /// The network loses these messages.
    Lose(Vec<Packet>),
    /// An acknowledgement reaches the broker, or repair's question the owner.
    Arrive(Packet),
    /// The relay publishes an event, and the broker stores it. `marked` says whether it also leaves the outbox.
    Publish {
        /// Which.
        event: Event,
        /// Whether the relay hears the broker's answer.
        marked: bool,
    },
    /// The relay marks an event. Only the unreduced model does that apart from publishing.
    Mark(Event),
    /// The broker starts a delivery, for the first time or `again`.
    Deliver {
        /// Of which entry.
        entry: StreamEntry,
        /// Whether the acknowledgement wait has run out.
        again: bool,
    },
    /// The broker gives an entry up.
    GiveUp(StreamEntry),
    /// The broker forgets every acknowledgement.
    ForgetAcks,
    /// The broker loses these entries.
    LoseEntries(Vec<StreamEntry>),
    /// The replica's repair timer asks this owner about a key.
    Ask(Key, Name),
    /// It asks for the owner's database, and this owner answers.
    Greet(Name),
    /// This owner purges the stream of another database.
    TakeOver(Name),
    /// The owner's instances on two databases meet, and the wrong one stops. Only a flaw has this.
    Meet,
    /// The stream starts with these events of a database that is gone.
    LeaveBehind(Vec<Event>),
    /// A step of a capture, which replay does not run.
    Capture,
    /// An application changes a row of its table, which replay does not run.
    Application,
    /// This service drops the versions of a key before this one.
    Prune(Name, Key, Version),
    /// Every service is stopped, and an operator deals with an owner that was simply started after its restore.
    Mend {
        /// Whether `lockstep recover` runs.
        recover: bool,
        /// Whether it then runs with `--replace`.
        replace: bool,
    },
    /// This service's database is backed up.
    BackUp(Name),
    /// A service loses its last commits.
    PowerCut(Name),
    /// A service is stopped, and its database goes back.
    Restore {
        /// Which.
        service: Name,
        /// Whether to nothing, rather than to its backup.
        empty: bool,
        /// Whether every service is stopped, every message is lost, and `lockstep recover` runs.
        recover: bool,
        /// Whether that happens with `--replace` instead.
        replace: bool,
    },
}

/// Where an action takes a turn up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// At its start.
    Start,
    /// Where it paused, and its commit goes through.
    Pause,
    /// Where it paused, but the row has been written since: its commit is refused, and it loads and steps again.
    Refused,
}

/// How an action leaves a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It is over.
    Finish,
    /// It waits before its next stage, which in a sound scenario is the commit.
    Pause,
    /// The instance crashes after the action's stages.
    Crash(Restart),
    /// The commit reports an error, and has happened if `stored`. The turn is dropped.
    Unsure {
        /// Whether it happened.
        stored: bool,
    },
}

/// When a crashed instance comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restart {
    /// In the same action.
    AtOnce,
    /// With an [`Act::Start`].
    Later,
}

/// An entry of the stream.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamEntry {
    /// What it carries.
    pub event: Event,
    /// How many entries for the same event came before it.
    pub copy: u8,
    /// Whether the replica cannot read its value.
    pub is_poison: bool,
}

/// A message, a client's request or a timer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Packet {
    /// From a client to the owner.
    Write(owner::Write),
    /// A client's erasure of a record.
    Erase(Key, Keep),
    /// From the owner to the broker. A turn's send stage only hands it to the relay.
    Publish(Event),
    /// From the broker to the replica.
    Delivery(StreamEntry),
    /// From the replica to the broker.
    Ack(StreamEntry),
    /// From the replica to the owner.
    Ask(repair::Ask),
    /// From the owner to the replica.
    Repair(Event),
    /// From the owner to the replica: the database that it runs on.
    Greeting(DatabaseId),
    /// From an operator to the replica.
    Drop(Key, Letter),
    /// To the coordinator.
    Coordinator(OrderId, coordinator::Signal),
    /// To this participant.
    Participant(Name, participant::Signal),
    /// A participant's or a coordinator's message, from an instance on a second database.
    FromSecond(Box<Packet>),
    /// A participant's request, which its instance on a second database gets.
    ToSecond(Box<Packet>),
}

/// A protocol's part in a [`Move`].
pub(crate) trait Replayable: Narration {
    fn packet(&self, message: &Self::Message) -> Packet;
    fn now(turn: &TurnPlan<Self>) -> Option<Time>;
    fn act(system: &System<Self>, before: &State<Self>, event: Self::Event) -> Act;
}

pub(crate) fn initial_stores<W: Replayable>(system: &System<W>) -> Stores {
    W::stores(system, &system.initial())
}

pub(crate) fn along<W: Replayable>(system: &System<W>, path: &[usize]) -> Result<Vec<Move>, BadPath> {
    let (mut state, mut moves) = (system.initial(), Vec::new());
    let packet = |&id: &MessageId| system.world.packet(system.message(id));
    for (step, &index) in path.iter().enumerate() {
        let (action, mut log) = (system.action_at(&state, step, index)?, Log::default());
        let after = Transition::apply(system, &state, action, Some(&mut log));
        let instance = |process: u8| {
            let Party::Instance(service, number) = system.instance(process.into()) else {
                unreachable!("a process is one")
            };
            Instance { service: system.services[service].name.parse().expect("the model's names are valid"), number }
        };
        let restart =
            |process: u8| if system.restarts_at_once(process.into()) { Restart::AtOnce } else { Restart::Later };
        let act = match action {
            Action::Turn(process, turn, end) => Act::Turn {
                instance: instance(process),
                input: packet(&system.turn(turn).message),
                now: W::now(system.turn(turn)),
                from: match state.processes[usize::from(process)] {
                    Process::Idle | Process::Down | Process::Received(_) => Resume::Start,
                    Process::Stepped(..) => Resume::Pause,
                    Process::Refused(_) => Resume::Refused,
                },
                outcome: system.turn(turn).outcome,
                stages: log.stages,
                end: match end {
                    system::End::Finish => End::Finish,
                    system::End::Pause(_) => End::Pause,
                    system::End::Crash(_) => End::Crash(restart(process)),
                    system::End::Unsure { stored } => End::Unsure { stored },
                },
            },
            Action::Receive(process, message) => Act::Receive(instance(process), packet(&message)),
            Action::Start(_) => {
                let processes = (0..).zip(state.processes.iter().zip(&after.processes));
                Act::Start(processes.filter(|(_, (was, is))| was != is).map(|(process, _)| instance(process)).collect())
            }
            Action::Crash(process) => Act::Crash(instance(process), restart(process)),
            Action::LoseAll | Action::Lose(_) => Act::Lose(log.lost.iter().map(packet).collect()),
            Action::Arrive(message) => Act::Arrive(packet(&message)),
            Action::Event(event) => W::act(system, &state, event),
        };
        let sent = log.direct.iter().chain(&log.sent).map(packet).collect();
        moves.push(Move { act, sent, stores: W::stores(system, &after) });
        state = after;
    }
    Ok(moves)
}

/// A scenario's states, without symmetry, in breadth-first order from state 0.
#[derive(Debug, Default)]
pub struct Graph {
    /// For each state, an edge for each of its actions. A state beyond these has not been explored.
    pub edges: Vec<Vec<Edge>>,
    /// Whether every state has been explored.
    pub is_whole: bool,
    /// How many values [`Edge::pair`] takes.
    pub pairs: usize,
    /// How many values [`Edge::manner`] takes.
    pub manners: usize,
}

/// A transition.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The state that it leads to.
    pub to: u32,
    /// For a turn, the same number wherever a machine has the same stored state and the same input.
    pub pair: Option<u32>,
    /// The same number for actions of one kind. A turn's kind is its outcome, and where it starts and ends.
    pub manner: u32,
}

pub(crate) fn graph<W: Replayable>(system: &System<W>, max_states: usize) -> Graph {
    let mut queue = VecDeque::from([system.initial()]);
    let mut numbers = FxHashMap::from_iter([(system.initial(), 0)]);
    let (mut pairs, mut manners) = (FxHashMap::default(), FxHashMap::default());
    let (mut edges, mut actions) = (Vec::new(), Vec::new());
    while let Some(state) = queue.pop_front_if(|_| numbers.len() < max_states) {
        system.actions(&state, &mut actions);
        edges.push(Vec::from_iter(actions.drain(..).map(|action| {
            let doing = |process: u8| Some(discriminant(&state.processes[usize::from(process)]));
            let (pair, manner) = match action {
                Action::Turn(process, turn, end) => {
                    (Some(number(&mut pairs, turn)), (doing(process), Some((system.turn(turn).outcome, end)), None))
                }
                Action::Crash(process) => (None, (doing(process), None, None)),
                Action::Event(event) => (None, (None, None, Some(discriminant(&event)))),
                _ => (None, (None, None, None)),
            };
            let next = Transition::apply(system, &state, action, None);
            if !numbers.contains_key(&next) {
                queue.push_back(next.clone());
            }
            Edge { to: number(&mut numbers, next), pair, manner: number(&mut manners, (discriminant(&action), manner)) }
        })));
    }
    Graph { edges, is_whole: queue.is_empty(), pairs: pairs.len(), manners: manners.len() }
}

/// Numbers values from 0, in the order in which they are first seen.
fn number<T: Eq + Hash>(numbers: &mut FxHashMap<T, u32>, value: T) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(value).or_insert(next)
}
