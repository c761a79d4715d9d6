//! The bytes that stand for a state among the visited, and the symmetry that lets states share them.
//!
//! Interchangeable instances are sorted. For interchangeable orders, all that belongs to one order is written without
//! that order's id, and these parts are sorted. So symmetric states get the same key, and no permutation is tried.

use smallvec::SmallVec;

use super::{Machines, MessageId, Process, RowId, State, System};

/// Appends a number in as few bytes as it needs, seven bits to each.
fn put(key: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        key.push(number as u8 | 0x80);
        number >>= 7;
    }
    key.push(number as u8);
}

impl<W: Machines> System<W> {
    pub(super) fn has_symmetric_instances(&self, service: usize) -> bool {
        self.reductions.symmetry && !self.services[service].is_observable
    }

    pub(super) fn write_key(&self, state: &State<W>, key: &mut Vec<u8>) {
        let State { rows, network, processes, crashes, broken, environment } = state;
        put(key, u32::from(*broken) << 8 | u32::from(*crashes));
        self.world.pack(environment, |number| put(key, number));
        let subjects =
            Some(self.world.symmetric_subjects()).filter(|&subjects| subjects > 1 && self.reductions.symmetry);

        for (service, instances) in self.processes_of.iter().enumerate() {
            let code = |&process| match process {
                Process::Down => 0,
                Process::Idle => 1,
                // What it is doing is written with its subject.
                _ if subjects.is_some() && self.subject_of(process).is_some() => 2,
                Process::Received(message) => message.0 << 3 | 3,
                Process::Refused(message) => message.0 << 3 | 7,
                Process::Stepped(turn, done) => (turn.0 + 1) << 4 | u32::from(done) << 2,
            };
            let mut codes: SmallVec<[u32; 8]> = processes[instances.clone()].iter().map(code).collect();
            if self.has_symmetric_instances(service) {
                codes.sort_unstable();
            }
            codes.into_iter().for_each(|code| put(key, code));
        }

        let Some(subjects) = subjects else {
            rows.iter().for_each(|row| put(key, row.0));
            return network.iter().for_each(|message| put(key, message.0));
        };
        rows[subjects..].iter().for_each(|&row| put(key, self.row_parts(row)[0]));
        let start = key.len();
        let mut parts: SmallVec<[(usize, usize); 8]> = SmallVec::new();
        for subject in 0..subjects {
            let from = key.len();
            self.write_subject(state, subject, key);
            parts.push((from, key.len()));
        }
        parts.sort_unstable_by(|a, b| key[a.0..a.1].cmp(&key[b.0..b.1]));
        let end = key.len();
        parts.into_iter().for_each(|(from, to)| key.extend_from_within(from..to));
        key.drain(start..end);
    }

    fn write_subject(&self, state: &State<W>, subject: usize, key: &mut Vec<u8>) {
        let part = |row| self.row_parts(row)[subject + 1];
        put(key, part(state.rows[subject]));
        state.rows[self.world.symmetric_subjects()..].iter().for_each(|&row| put(key, part(row)));

        let mut busy: SmallVec<[[u32; 4]; 2]> = SmallVec::new();
        for &process in state.processes.iter().filter(|&&process| self.subject_of(process) == Some(subject)) {
            busy.push(match process {
                Process::Stepped(turn, done) => {
                    let turn = self.turn(turn);
                    [self.anonymous_message(turn.message), u32::from(done) + 1, part(turn.before), part(turn.after)]
                }
                Process::Received(message) => [self.anonymous_message(message), 0, 0, 0],
                Process::Refused(message) => [self.anonymous_message(message), 0, 1, 0],
                Process::Down | Process::Idle => continue,
            });
        }
        busy.sort_unstable();
        put(key, busy.len() as u32);
        busy.iter().flatten().for_each(|&number| put(key, number));

        for &message in state.network.iter().filter(|&&message| self.address(message).subject == Some(subject)) {
            put(key, self.anonymous_message(message) + 1);
        }
        put(key, 0);
    }

    fn subject_of(&self, process: Process) -> Option<usize> {
        match process {
            Process::Down | Process::Idle => None,
            Process::Received(message) | Process::Refused(message) => self.address(message).subject,
            Process::Stepped(turn, _) => self.address(self.turn(turn).message).subject,
        }
    }

    fn row_parts(&self, id: RowId) -> &[u32] {
        let (row, note) = self.rows.get(id.0);
        note.parts.get_or_init(|| {
            let subjects = std::iter::once(None).chain((0..self.world.symmetric_subjects()).map(Some));
            subjects.map(|subject| self.anonymous_rows.intern(&self.world.anonymous_row(row, subject), || ())).collect()
        })
    }

    fn anonymous_message(&self, id: MessageId) -> u32 {
        let (message, note) = self.messages.get(id.0);
        *note.anonymous.get_or_init(|| self.anonymous_messages.intern(&self.world.anonymous_message(message), || ()))
    }
}
