//! Which actions are enabled. Their order depends on the state's content alone, because links are indexes into it.

use super::{Action, End, Machines, MessageId, Process, State, System, TurnId, World};

type Actions<W> = Vec<Action<<W as Machines>::Event>>;

impl<W: World> System<W> {
    pub(super) fn enabled(&self, state: &State<W>, actions: &mut Actions<W>) {
        for (slot, &row) in state.rows.iter().enumerate() {
            for &turn in self.external_turns(slot, row) {
                self.offer(state, self.turn(turn).message, &[turn], actions);
            }
        }
        for (process, &doing) in (0..).zip(&state.processes) {
            match doing {
                Process::Idle => {}
                Process::Down if self.starts_with_another(process.into()) => {}
                Process::Down => actions.push(Action::Start(process)),
                Process::Stepped(turn, done) => self.ends(state, process, turn, Some(done), actions),
                Process::Received(message) | Process::Refused(message) => {
                    for &turn in self.turns_now(state, message).unwrap_or_default() {
                        self.ends(state, process, turn, None, actions);
                    }
                }
            }
        }
        W::events(self, state, actions);
        for &message in &state.network {
            let to = self.address(message).to;
            match self.turns_now(state, message) {
                Some(turns) => self.offer(state, message, turns, actions),
                None if self.processes(to).is_empty() || self.is_up(state, to) => actions.push(Action::Arrive(message)),
                None => {}
            }
        }
        self.faults(state, actions);
    }

    /// Where a restart is no action of its own, the first instance's start is that of all.
    fn starts_with_another(&self, process: usize) -> bool {
        self.restarts_at_once(process) && self.processes_of[self.service_of[process]].start != process
    }

    fn turns_now(&self, state: &State<W>, message: MessageId) -> Option<&[TurnId]> {
        self.address(message).slot.map(|slot| self.turns_for(state.rows[slot], message))
    }

    /// Offers a message to each idle instance that it is for.
    fn offer(&self, state: &State<W>, message: MessageId, turns: &[TurnId], actions: &mut Actions<W>) {
        if !W::admits(self, state, message) {
            return;
        }
        for process in self.processes(self.address(message).to) {
            if state.processes[process] != Process::Idle {
                continue;
            }
            let receive = Action::Receive(process as u8, message);
            if self.reductions.whole_turns {
                turns.iter().for_each(|&turn| self.ends(state, process as u8, turn, None, actions));
            } else if !actions.contains(&receive) {
                actions.push(receive);
            }
        }
    }

    /// Offers each way for a turn to go on, when `done` of its effects are behind it, or it has yet to load.
    fn ends(&self, state: &State<W>, process: u8, id: TurnId, done: Option<u8>, actions: &mut Actions<W>) {
        let mut offer = |end| actions.push(Action::Turn(process, id, end));
        let turn = self.turn(id);
        let (effects, may_crash) = (turn.effects.len() as u8, state.crashes < self.max_crashes);
        let mut commit = turn.commit_at().filter(|&commit| commit >= done.unwrap_or(0));
        if self.reductions.whole_turns {
            offer(End::Finish);
            // A pause shows only if another instance can write meanwhile, or if something has left before the commit.
            let service = self.service_of[usize::from(process)];
            let has_rivals = self.services[service].instances > 1 || self.world.is_shared(service);
            if let Some(commit) = commit.filter(|&commit| done.is_none() && (has_rivals || commit > 0)) {
                offer(End::Pause(commit));
            }
            if may_crash {
                (done.unwrap_or(0) + 1..effects).for_each(|done| offer(End::Crash(done)));
            }
        } else {
            let next = done.map_or(0, |done| done + 1);
            offer(if next < effects { End::Pause(next) } else { End::Finish });
            commit = commit.filter(|&commit| done == Some(commit));
        }
        // A first effect that fails leaves no trace, and a last one that succeeds leaves nothing undone.
        if let Some(commit) = commit.filter(|_| may_crash) {
            if commit + 1 < effects {
                offer(End::Unsure { stored: true });
            }
            if commit > 0 {
                offer(End::Unsure { stored: false });
            }
        }
    }

    fn faults(&self, state: &State<W>, actions: &mut Actions<W>) {
        let mut losable = state.network.iter().filter(|&&message| self.can_lose(state, message));
        if !self.reductions.bulk_loss {
            actions.extend(losable.map(|&message| Action::Lose(message)));
        } else if losable.next().is_some() {
            actions.push(Action::LoseAll);
        }
        if state.crashes < self.max_crashes {
            for (process, &doing) in state.processes.iter().enumerate() {
                let has_effect = doing != Process::Idle || !self.restarts_at_once(process);
                if doing != Process::Down && has_effect {
                    actions.push(Action::Crash(process as u8));
                }
            }
        }
    }

    pub(super) fn can_lose(&self, state: &State<W>, message: MessageId) -> bool {
        !(self.reductions.standing_deliveries && W::is_redelivered(self, state, message))
    }
}
