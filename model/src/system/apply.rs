//! What each action does to a state.

use super::machines::Party;
use super::{Action, End, Log, MessageId, Process, State, System, Transition, TurnId, TurnPlan, World};
use crate::variant::Stage;

impl<'a, W: World> Transition<'a, W> {
    /// The state after an action.
    pub fn apply(
        system: &'a System<W>,
        state: &State<W>,
        action: Action<W::Event>,
        log: Option<&'a mut Log>,
    ) -> State<W> {
        let mut transition = Self::new(system, state.clone(), log);
        let mut subject = None;
        match action {
            Action::Receive(process, message) => {
                transition.state.processes[usize::from(process)] = Process::Received(message)
            }
            Action::Turn(process, turn, end) => {
                subject = system.address(system.turn(turn).message).subject;
                transition.run(usize::from(process), turn, end);
            }
            Action::Arrive(message) => W::arrive(&mut transition, message),
            Action::Start(process) => transition.start(usize::from(process)),
            Action::Event(event) => W::apply_event(&mut transition, event),
            Action::Crash(process) => transition.crash(usize::from(process)),
            Action::LoseAll => transition.lose(|message| system.can_lose(state, message)),
            Action::Lose(lost) => transition.lose(|message| message == lost),
        }
        if let Some(log) = &mut transition.log {
            log.pruned.extend(&transition.state.network);
        }
        system.prune(&mut transition.state, subject);
        W::tidy(system, &mut transition.state);
        if let Some(log) = &mut transition.log {
            log.pruned.retain(|message| !transition.state.network.contains(message));
        }
        transition.state
    }

    fn run(&mut self, process: usize, id: TurnId, end: End) {
        let turn = self.system.turn(id);
        let doing = std::mem::replace(&mut self.state.processes[process], Process::Idle);
        self.report(turn.breach.clone());
        for &stage in turn.stages(doing, end) {
            W::acts(self, turn);
            match stage {
                Stage::Commit => self.commit(turn),
                Stage::Send => turn.sends.iter().for_each(|&message| W::send(self, message)),
                Stage::Acknowledge => turn.ack.into_iter().for_each(|ack| self.send(ack)),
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

    fn commit(&mut self, turn: &TurnPlan<W>) {
        let previous = std::mem::replace(&mut self.state.rows[turn.slot], turn.after);
        self.refuse_rivals(turn.slot);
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
