//! A state while an action changes it, and the record of what the action did.

use super::machines::{Breach, Machines, Party};
use super::{MessageId, Process, State, System};
use crate::variant::Stage;

/// A state, while an action changes it.
pub(crate) struct Transition<'a, W: Machines> {
    pub system: &'a System<W>,
    pub state: State<W>,
    pub(super) log: Option<&'a mut Log>,
}

/// What an action did that the next state does not show. The search keeps none.
#[derive(Default)]
pub(crate) struct Log {
    /// The effects of a turn that were carried out.
    pub stages: Vec<Stage>,
    pub sent: Vec<MessageId>,
    /// Messages that arrived at once, without going through the network.
    pub direct: Vec<MessageId>,
    pub lost: Vec<MessageId>,
    /// Messages that were removed because they can no longer change anything.
    pub pruned: Vec<MessageId>,
    pub breaches: Vec<Breach>,
}

impl<'a, W: Machines> Transition<'a, W> {
    pub fn new(system: &'a System<W>, state: State<W>, log: Option<&'a mut Log>) -> Self {
        Self { system, state, log }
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
    pub fn send_directly(&mut self, message: &W::Message) {
        let system = self.system;
        self.note(|log| log.direct.push(system.message_id(message)));
    }

    /// Writes a row outside its own turn.
    pub fn put_row(&mut self, slot: usize, row: &W::Row) {
        self.state.rows[slot] = self.system.row_id(row);
        self.refuse_rivals(slot);
    }

    /// A write bumps the row's revision, so the commit of any other instance that has loaded it will be refused.
    pub(super) fn refuse_rivals(&mut self, slot: usize) {
        for process in self.state.processes.iter_mut().filter(|_| !self.system.variant.is_blind()) {
            if let Process::Stepped(rival, done) = *process {
                let rival = self.system.turn(rival);
                if rival.slot == slot && rival.commit_at().is_some_and(|commit| commit >= done) {
                    *process = Process::Refused(rival.message);
                }
            }
        }
    }

    /// Stops a service's instances and starts them again, so they drop their turns.
    pub fn stop(&mut self, service: usize) {
        let instances = &mut self.state.processes[self.system.processes(Party::Service(service))];
        instances.iter_mut().filter(|process| **process != Process::Down).for_each(|process| *process = Process::Idle);
    }

    /// Records a step that breaks a property.
    pub fn check(&mut self, result: Result<(), impl Into<Breach>>) {
        self.report(result.err().map(Into::into));
    }

    /// The same, unless the scenario does not have that property.
    pub fn report(&mut self, breach: Option<Breach>) {
        if let Some(breach) = breach.filter(|breach| self.system.mark(breach) != 0) {
            self.state.broken |= self.system.mark(&breach) as u16;
            self.note(|log| log.breaches.push(breach));
        }
    }

    pub(super) fn note(&mut self, write: impl FnOnce(&mut Log)) {
        if let Some(log) = &mut self.log {
            write(log);
        }
    }
}
