//! What an action does.

use super::world::{Breach, Party};
use super::{Action, End, MessageId, Process, State, System, Turn, TurnId, World};
use crate::variant::Stage;

/// A state, while an action changes it.
pub(crate) struct Scene<'a, W: World> {
    pub system: &'a System<W>,
    pub state: State<W>,
    log: Option<&'a mut Log>,
}

/// What an action did that the next state does not show. The search keeps none.
#[derive(Default)]
pub(crate) struct Log {
    /// The effects of a turn that were carried out.
    pub stages: Vec<Stage>,
    pub sent: Vec<MessageId>,
    /// Messages that arrived as they were sent.
    pub handed: Vec<MessageId>,
    pub lost: Vec<MessageId>,
    pub breaches: Vec<Breach>,
}

impl<'a, W: World> Scene<'a, W> {
    pub fn play(
        system: &'a System<W>,
        state: &State<W>,
        action: Action<W::Event>,
        log: Option<&'a mut Log>,
    ) -> State<W> {
        let mut scene = Self { system, state: state.clone(), log };
        let mut subject = None;
        match action {
            Action::Receive(process, message) => {
                scene.state.processes[usize::from(process)] = Process::Received(message)
            }
            Action::Turn(process, turn, end) => {
                subject = system.address(system.turn(turn).message).subject;
                scene.run(usize::from(process), turn, end);
            }
            Action::Arrive(message) => W::arrive(&mut scene, message),
            Action::Start(process) => scene.start(usize::from(process)),
            Action::Event(event) => W::happen(&mut scene, event),
            Action::Crash(process) => scene.crash(usize::from(process)),
            Action::LoseAll => scene.lose(|message| system.can_lose(state, message)),
            Action::Lose(lost) => scene.lose(|message| message == lost),
        }
        system.forget_dead(&mut scene.state, subject);
        scene.state
    }

    pub fn send(&mut self, message: MessageId) {
        if !self.state.network.contains(&message) {
            let content = self.system.message(message);
            let place = self.state.network.partition_point(|&other| self.system.message(other) < content);
            self.state.network.insert(place, message);
        }
        self.note(|log| log.sent.push(message));
    }

    /// Records a message that does not go through the network.
    pub fn hand(&mut self, message: &W::Message) {
        let system = self.system;
        self.note(|log| log.handed.push(system.message_id(message)));
    }

    /// Records a step that breaks a property.
    pub fn check(&mut self, result: Result<(), impl Into<Breach>>) {
        if let Err(breach) = result.map_err(Into::into) {
            self.state.broken |= self.system.mark(&breach) as u16;
            self.note(|log| log.breaches.push(breach));
        }
    }

    fn note(&mut self, write: impl FnOnce(&mut Log)) {
        if let Some(log) = &mut self.log {
            write(log);
        }
    }

    fn run(&mut self, process: usize, id: TurnId, end: End) {
        let turn = self.system.turn(id);
        let from = if let Process::Stepped(_, done) = self.state.processes[process] { done } else { 0 };
        let until = match end {
            End::Finish => turn.effects.len() as u8,
            End::Pause(done) | End::Crash(done) => done,
            End::Unsure { stored } => turn.commit_at().expect("only a commit is unsure") + u8::from(stored),
        };
        self.state.processes[process] = Process::Idle;
        for &stage in &turn.effects[usize::from(from)..usize::from(until)] {
            match stage {
                Stage::Commit => self.commit(turn),
                Stage::Send => turn.sends.iter().for_each(|&message| W::send(self, message)),
                Stage::Acknowledge => turn.receipt.into_iter().for_each(|receipt| self.send(receipt)),
            }
            self.note(|log| log.stages.push(stage));
        }
        match end {
            End::Finish => {}
            End::Pause(done) => self.state.processes[process] = Process::Stepped(id, done),
            End::Crash(_) => self.crash(process),
            End::Unsure { .. } => self.state.crashes += 1,
        }
    }

    /// The write bumps the row's revision, so the commit of any other instance that has loaded it will be refused.
    fn commit(&mut self, turn: &Turn<W>) {
        let previous = std::mem::replace(&mut self.state.rows[turn.slot], turn.after);
        for process in self.state.processes.iter_mut().filter(|_| !self.system.variant.is_blind()) {
            if let Process::Stepped(rival, done) = *process {
                let rival = self.system.turn(rival);
                if rival.slot == turn.slot && rival.commit_at().is_some_and(|commit| commit >= done) {
                    *process = Process::Refused(rival.message);
                }
            }
        }
        W::committed(self, turn, previous);
    }

    fn start(&mut self, process: usize) {
        let all = self.system.processes(Party::Service(self.system.service_of(process)));
        for process in if self.system.restarts_at_once(process) { all } else { process..process + 1 } {
            self.state.processes[process] = Process::Idle;
            W::started(self, process);
        }
    }

    fn crash(&mut self, process: usize) {
        self.state.crashes += 1;
        self.state.processes[process] = Process::Down;
        W::crashed(self, process);
        if self.system.restarts_at_once(process) {
            self.state.processes[process] = Process::Idle;
            W::started(self, process);
        }
    }

    fn lose(&mut self, is_lost: impl Fn(MessageId) -> bool) {
        if let Some(log) = &mut self.log {
            log.lost.extend(self.state.network.iter().filter(|&&message| is_lost(message)));
        }
        self.state.network.retain(|message| !is_lost(*message));
    }
}
