//! Follows a path, and remembers what the model's state does not: who sent each message, and whether it has arrived.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Narration, list, possessive};
use crate::search::Searchable;
use crate::system::machines::{Breach, Party};
use crate::system::{Action, End, Log, MessageId, Process, State, System, Transition, TurnPlan};
use crate::variant::Stage;
use crate::view::{Arrow, ArrowKind, Event, Flight, Frame, Mark, MarkKind};

pub(super) struct Narrator<'a, W: Narration> {
    system: &'a System<W>,
    pub state: State<W>,
    /// What steps have broken so far.
    pub breaches: Vec<Breach>,
    sendings: Vec<Sending>,
    /// Each message's latest sending.
    latest: FxHashMap<MessageId, usize>,
    arrived: FxHashSet<MessageId>,
    step: Step,
}

#[derive(Clone)]
struct Sending {
    from: usize,
    /// The lane at which it first arrived, or else the one that it is for.
    to: usize,
    party: Party,
    label: String,
    delivered: bool,
}

#[derive(Clone, Default)]
pub(super) struct Step {
    pub sentence: String,
    pub fault: bool,
    pub flawed: bool,
    pub events: Vec<Event>,
}

impl Step {
    pub fn opening() -> Self {
        Self { sentence: "nothing has happened yet".into(), ..Self::default() }
    }
}

impl<W: Narration> Clone for Narrator<'_, W> {
    fn clone(&self) -> Self {
        Self {
            breaches: self.breaches.clone(),
            sendings: self.sendings.clone(),
            latest: self.latest.clone(),
            arrived: self.arrived.clone(),
            ..Self::new(self.system, self.state.clone())
        }
    }
}

impl<'a, W: Narration> Narrator<'a, W> {
    pub fn new(system: &'a System<W>, state: State<W>) -> Self {
        let (breaches, sendings, latest, arrived, step) = Default::default();
        Self { system, state, breaches, sendings, latest, arrived, step }
    }

    pub fn take(&mut self, action: Action<W::Event>) -> Step {
        let (system, mut log) = (self.system, Log::default());
        let after = Transition::apply(system, &self.state, action, Some(&mut log));
        self.step.fault = system.is_fault(action);
        self.step.flawed = system.is_flawed(&self.state, action, &after);
        self.step.sentence = match action {
            Action::Receive(process, message) => self.receive(process.into(), message),
            Action::Turn(process, turn, end) => self.turn(process.into(), system.turn(turn), end, &log, &after),
            Action::Arrive(message) => {
                self.deliver(message, system.lane(system.address(message).to));
                self.send_all(&log, None);
                W::describe_arrival(system, message, &log)
            }
            Action::Event(event) => {
                let description = W::describe(system, &self.state, event);
                description.mark.into_iter().for_each(|(party, kind, label)| self.mark(party, kind, label));
                self.send_all(&log, None);
                description.sentence
            }
            Action::Start(process) => self.start(process.into(), &after),
            Action::Crash(process) => {
                let name = system.name(system.instance(process.into()));
                format!("{name} crashes{}", self.crash(process.into(), &after))
            }
            Action::LoseAll | Action::Lose(_) => self.lose(&log.lost),
        };
        self.breaches.append(&mut log.breaches);
        self.state = after;
        std::mem::take(&mut self.step)
    }

    pub fn in_flight(&self) -> Vec<Flight> {
        let flight = |&message: &usize| {
            let Sending { from, to, label, delivered, .. } = self.sendings[message].clone();
            Flight { message, from, to, label, delivered }
        };
        self.state.network.iter().filter_map(|message| self.latest.get(message)).map(flight).collect()
    }

    /// Points each message at the instance that took it, which was not known when it was sent.
    pub fn point_at_recipients(&self, frames: &mut [Frame]) {
        for frame in frames {
            frame.in_flight.iter_mut().for_each(|flight| flight.to = self.sendings[flight.message].to);
            for event in &mut frame.events {
                if let Event::Arrow(Arrow { kind: ArrowKind::Send, to, message: Some(message), .. }) = event {
                    *to = self.sendings[*message].to;
                }
            }
        }
    }

    fn receive(&mut self, process: usize, id: MessageId) -> String {
        let (system, instance) = (self.system, self.system.instance(process));
        let (world, message, name) = (&system.world, system.message(id), system.name(instance));
        match system.address(id).from {
            Party::Client => {
                self.arrow(ArrowKind::Deliver, (0, system.lane(instance)), world.label(message), None);
                world.request(message)
            }
            Party::Timer => {
                self.mark(instance, MarkKind::Timer, &world.label(message));
                format!("{} {} fires", possessive(name), world.noun(message))
            }
            _ => {
                let (late, repeated) = self.deliver(id, system.lane(instance));
                let how = if repeated {
                    " again"
                } else if late {
                    " late"
                } else {
                    ""
                };
                format!("{name} receives {}{how}", world.noun(message))
            }
        }
    }

    fn turn(&mut self, process: usize, turn: &TurnPlan<W>, end: End, log: &Log, after: &State<W>) -> String {
        let (system, instance) = (self.system, self.system.instance(process));
        let (name, doing) = (system.name(instance), self.state.processes[process]);
        let lanes = (system.lane(instance), system.store_lane(instance));
        let from = system.address(turn.message).from;
        let noun = system.world.noun(system.message(turn.message));
        let noun = if from == Party::Timer { format!("its {noun}") } else { noun };
        let (opening, done) = match doing {
            Process::Stepped(_, done) => (format!("{name} goes on with {noun}: it"), usize::from(done)),
            Process::Refused(_) => {
                self.mark(instance, MarkKind::Note, "commit refused");
                (format!("{} commit is refused, so it loads again for {noun}: it", possessive(&name)), 0)
            }
            Process::Received(_) => (format!("{name} goes on with {noun}: it"), 0),
            Process::Idle | Process::Down => {
                let subject = if from == Party::Client { &name } else { "it" };
                (format!("{}: {subject}", self.receive(process, turn.message)), 0)
            }
        };
        let is_fresh = !matches!(doing, Process::Stepped(..));
        if is_fresh && (matches!(end, End::Pause(_)) || doing != Process::Idle) {
            self.arrow(ArrowKind::Read, (lanes.1, lanes.0), "load".into(), None);
        }

        let mut clauses: Vec<String> = Vec::new();
        clauses.extend(W::no_commit_clause(turn).filter(|_| is_fresh && turn.commit_at().is_none()).map(Into::into));
        for &stage in &log.stages {
            clauses.push(W::clause(system, turn, stage));
            match stage {
                Stage::Commit => self.arrow(ArrowKind::Write, lanes, W::commit_label(system, turn), None),
                Stage::Send => self.send_all(log, Some((lanes.0, &turn.sends))),
                Stage::Acknowledge => self.send_all(log, Some((lanes.0, turn.ack.as_slice()))),
            }
        }
        let is_overwrite = log.stages.contains(&Stage::Commit) && self.state.rows[turn.slot] != turn.before;

        let next = turn.effects.get(done + log.stages.len()).map(|&stage| W::clause(system, turn, stage));
        let idle = if end == End::Finish { "does nothing" } else { "loads the row" };
        let did = if clauses.is_empty() { idle.into() } else { list(clauses) };
        let rest = match (end, next) {
            (End::Finish, _) if is_overwrite => ", over a row that has changed since it loaded".into(),
            (End::Pause(_), Some(next)) => format!(", and pauses before it {next}"),
            (End::Crash(_), Some(next)) => format!(", then crashes before it {next}{}", self.crash(process, after)),
            (End::Unsure { stored }, next) => {
                self.mark(instance, MarkKind::Note, "commit error");
                let what = if stored { "the commit reports an error" } else { "its commit fails" };
                format!(", but {what}, so it stops before it {}", next.unwrap_or_default())
            }
            (End::Finish | End::Pause(_) | End::Crash(_), _) => String::new(),
        };
        format!("{opening} {did}{rest}")
    }

    fn start(&mut self, process: usize, after: &State<W>) -> String {
        let system = self.system;
        let started: Vec<_> =
            (0..after.processes.len()).filter(|&p| after.processes[p] != self.state.processes[p]).collect();
        started.iter().for_each(|&process| self.mark(system.instance(process), MarkKind::Restart, "starts"));
        let who = if started.len() > 1 { Party::Service(system.service_of(process)) } else { system.instance(process) };
        let side_effect = W::side_effect(system, &self.state, after, process);
        format!("{} starts{}", system.name(who), side_effect.map_or(String::new(), |clause| format!(" and {clause}")))
    }

    /// Draws a crash, and gives the end of its sentence.
    fn crash(&mut self, process: usize, after: &State<W>) -> String {
        let instance = self.system.instance(process);
        self.mark(instance, MarkKind::Crash, "crash");
        if after.processes[process] != Process::Down {
            self.mark(instance, MarkKind::Restart, "restart");
        }
        let side_effect = W::side_effect(self.system, &self.state, after, process);
        side_effect.map_or(String::new(), |clause| format!(", and {clause}"))
    }

    fn lose(&mut self, lost: &[MessageId]) -> String {
        let (system, mut fresh, mut spare) = (self.system, Vec::new(), Vec::new());
        for &id in lost {
            let (number, to) = (self.latest.get(&id).copied(), system.address(id).to);
            let sending = number.map(|number| self.sendings[number].clone());
            let noun = system.world.noun(system.message(id));
            if sending.as_ref().is_some_and(|sending| sending.delivered) {
                spare.push(if to == Party::Broker { noun } else { format!("{noun} to {}", system.name(to)) });
            } else if to == Party::Broker {
                fresh.push(noun);
            } else {
                fresh.push(format!("{noun} on its way to {}", system.name(to)));
            }
            if let Some(Sending { from, to, label, .. }) = sending {
                self.arrow(ArrowKind::Lose, (from, to), label, number);
            }
        }
        let loses = (!fresh.is_empty()).then(|| format!("loses {}", list(fresh)));
        let drops = (!spare.is_empty()).then(|| format!("delivers no more duplicates of {}", list(spare)));
        format!("the network {}", loses.into_iter().chain(drops).collect::<Vec<_>>().join(", and "))
    }

    /// Draws the messages that have left: all of them, or only some and from this lane.
    fn send_all(&mut self, log: &Log, only: Option<(usize, &[MessageId])>) {
        let system = self.system;
        for &id in log.direct.iter().chain(&log.sent).filter(|id| only.is_none_or(|(_, only)| only.contains(id))) {
            let (address, label) = (system.address(id), system.world.label(system.message(id)));
            let (from, to) = (only.map_or(system.lane(address.from), |(lane, _)| lane), system.lane(address.to));
            if log.direct.contains(&id) {
                self.arrow(ArrowKind::Deliver, (from, to), label, None);
            } else {
                self.latest.insert(id, self.sendings.len());
                self.arrow(ArrowKind::Send, (from, to), label.clone(), Some(self.sendings.len()));
                self.sendings.push(Sending { from, to, party: address.to, label, delivered: false });
            }
        }
    }

    /// Draws an arrival, and says whether it is late and whether it is a repeat.
    fn deliver(&mut self, id: MessageId, to: usize) -> (bool, bool) {
        let Some(&number) = self.latest.get(&id) else { return (false, false) };
        let Sending { from, party, label, delivered, .. } = self.sendings[number].clone();
        let is_ahead = |later: &Sending| later.delivered && (later.from, later.party) == (from, party);
        let (late, repeated) = (self.sendings[number + 1..].iter().any(is_ahead), !self.arrived.insert(id));
        if !delivered {
            self.sendings[number] = Sending { from, to, party, label: label.clone(), delivered: true };
        }
        let arrow = Arrow { kind: ArrowKind::Deliver, from, to, label, message: Some(number), late, repeated };
        self.step.events.push(Event::Arrow(arrow));
        (late, repeated)
    }

    fn arrow(&mut self, kind: ArrowKind, (from, to): (usize, usize), label: String, message: Option<usize>) {
        self.step.events.push(Event::Arrow(Arrow { kind, from, to, label, message, late: false, repeated: false }));
    }

    fn mark(&mut self, party: Party, kind: MarkKind, label: &str) {
        self.step.events.push(Event::Mark(Mark { kind, lane: self.system.lane(party), label: label.into() }));
    }
}
