//! Follows a path, and says and draws what each step does.

use super::flights::Flights;
use super::{Narration, list, possessive};
use crate::search::Searchable;
use crate::system::machines::{Breach, Party};
use crate::system::{Action, End, Log, MessageId, Process, State, System, Transition, TurnPlan};
use crate::variant::Stage;
use crate::view::{Arrow, ArrowKind, Event, Mark, MarkKind};

pub(super) struct Narrator<'a, W: Narration> {
    system: &'a System<W>,
    pub state: State<W>,
    /// What steps have broken so far.
    pub breaches: Vec<Breach>,
    pub flights: Flights,
    step: Step,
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
            flights: self.flights.clone(),
            ..Self::new(self.system, self.state.clone())
        }
    }
}

impl<'a, W: Narration> Narrator<'a, W> {
    pub fn new(system: &'a System<W>, state: State<W>) -> Self {
        Self { system, state, breaches: Vec::new(), flights: Flights::default(), step: Step::default() }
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
                for (kind, ends, label) in description.arrows {
                    let lanes = ends.map(|end| match end {
                        super::End::At(party) => system.lane(party),
                        super::End::StoreOf(party) => system.store_lane(party),
                    });
                    self.arrow(kind, lanes.into(), label);
                }
                // A timer or a crash causes the step's messages, and a note says what came of them.
                let (note, cause): (Vec<_>, _) =
                    description.mark.into_iter().partition(|mark| mark.1 == MarkKind::Note);
                cause.into_iter().for_each(|(party, kind, label)| self.mark(party, kind, label));
                self.send_all(&log, None);
                note.into_iter().for_each(|(party, kind, label)| self.mark(party, kind, label));
                description.sentence
            }
            Action::Start(process) => self.start(process.into(), &after),
            Action::Crash(process) => {
                let name = system.name(system.instance(process.into()));
                format!("{name} crashes{}", self.crash(process.into(), &after))
            }
            Action::LoseAll | Action::Lose(_) => self.lose(&log.lost),
        };
        self.end_vanished(&log, &after);
        self.breaches.append(&mut log.breaches);
        self.state = after;
        std::mem::take(&mut self.step)
    }

    /// Ends the line of each message that has left the network, though the step was not its loss.
    fn end_vanished(&mut self, log: &Log, after: &State<W>) {
        for (_, id) in self.flights.open().into_iter().filter(|(_, id)| !after.network.contains(id)) {
            let arrow = match log.pruned.contains(&id) {
                true => self.flights.end(id, ArrowKind::Prune, "no effect"),
                false => self.flights.end(id, ArrowKind::Lose, "dropped"),
            };
            self.step.events.extend(arrow.map(Event::Arrow));
        }
    }

    fn receive(&mut self, process: usize, id: MessageId) -> String {
        let (system, instance) = (self.system, self.system.instance(process));
        let (world, message, name) = (&system.world, system.message(id), system.name(instance));
        match system.address(id).from {
            Party::Client => {
                self.arrow(ArrowKind::Deliver, (0, system.lane(instance)), world.label(message));
                world.request(message)
            }
            Party::Timer => {
                self.mark(instance, MarkKind::Timer, &world.label(message));
                format!("{} {} fires", possessive(name), world.noun(message))
            }
            _ => {
                let how = self.deliver(id, system.lane(instance)).map_or(String::new(), |word| format!(" {word}"));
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
            self.arrow(ArrowKind::Read, (lanes.1, lanes.0), "load".into());
        }

        let mut clauses: Vec<String> = Vec::new();
        clauses.extend(W::no_commit_clause(turn).filter(|_| is_fresh && turn.commit_at().is_none()).map(Into::into));
        for &stage in &log.stages {
            clauses.push(W::clause(system, turn, stage));
            match stage {
                Stage::Commit if system.variant.skips_sync(turn.outcome) => {
                    clauses.last_mut().into_iter().for_each(|clause| *clause += " without a sync to disk");
                    self.arrow(ArrowKind::Write, lanes, W::commit_label(system, turn) + ", unsynced");
                }
                Stage::Commit => self.arrow(ArrowKind::Write, lanes, W::commit_label(system, turn)),
                Stage::Send => self.send_all(log, Some((lanes.0, &turn.sends))),
                Stage::Acknowledge => self.send_all(log, Some((lanes.0, turn.ack.as_slice()))),
            }
        }
        let is_overwrite = log.stages.contains(&Stage::Commit) && self.state.rows[turn.slot] != turn.before;
        let is_shared = system.world.is_shared(system.service_of(process)) && !system.variant.is_blind();

        let next = turn.effects.get(done + log.stages.len()).map(|&stage| W::clause(system, turn, stage));
        let idle = if end == End::Finish { "does nothing" } else { "loads the row" };
        let did = if clauses.is_empty() { idle.into() } else { list(clauses) };
        let rest = match (end, next) {
            (End::Finish, _) if is_overwrite && is_shared => ", after the application has acted since it loaded".into(),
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
            let (to, noun) = (system.address(id).to, system.world.noun(system.message(id)));
            let place =
                |way: &str| if to == Party::Broker { String::new() } else { format!("{way} to {}", system.name(to)) };
            match self.flights.copies_under_way(id) {
                0 => spare.push(format!("{noun}{}", place(""))),
                1 => fresh.push(format!("{noun}{}", place(" on its way"))),
                2 => fresh.push(format!("both copies of {noun}{}", place(" on their way"))),
                copies => fresh.push(format!("all {copies} copies of {noun}{}", place(" on their way"))),
            }
            self.step.events.extend(self.flights.lose(id).map(Event::Arrow));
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
                self.arrow(ArrowKind::Deliver, (from, to), label);
            } else {
                self.step.events.push(Event::Arrow(self.flights.send(id, (from, to), address.to, label)));
            }
        }
    }

    /// Draws an arrival, and gives the word for one that is late or a repeat.
    fn deliver(&mut self, id: MessageId, to: usize) -> Option<String> {
        let system = self.system;
        // The environment makes up some messages, such as a wrong answer, and no step has sent those.
        let arrow = self.flights.deliver(id, to).unwrap_or_else(|| {
            let from = system.lane(system.address(id).from);
            Arrow::new(ArrowKind::Deliver, (from, to), system.world.label(system.message(id)), None)
        });
        self.step.events.push(Event::Arrow(arrow.clone()));
        arrow.remark
    }

    fn arrow(&mut self, kind: ArrowKind, lanes: (usize, usize), label: String) {
        self.step.events.push(Event::Arrow(Arrow::new(kind, lanes, label, None)));
    }

    fn mark(&mut self, party: Party, kind: MarkKind, label: &str) {
        self.step.events.push(Event::Mark(Mark::new(kind, self.system.lane(party), label.into())));
    }
}
