//! Gives the owner and the replica their inputs, and turns their steps into the model's rows and messages.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::replication::owner::{self, Condition, Owner};
use inlockstep_protocol::replication::replica::{self, Letter, Replica};
use inlockstep_protocol::replication::{Content, Fingerprint, Record, Version};

use super::broker::EntryId;
use super::{Message, Note, Replication, Row, Stamp};
use crate::system::machines::Reaction;
use crate::variant::{Outcome, run};

impl Replication {
    /// With `poison`, the broker's copy of the first key's second version cannot be read.
    pub(super) fn is_poison(&self, stamp: Stamp) -> bool {
        self.bounds.poison && stamp.key == 0 && stamp.version == self.bounds.versions.min(2)
    }

    fn replica_input(&self, message: &Message) -> Option<replica::Input> {
        Some(match *message {
            Message::Delivery(entry, _) if self.is_poison(entry.stamp) => {
                replica::Input::Poison(Letter::Version(self.record(entry.stamp).version))
            }
            Message::Delivery(EntryId { stamp, .. }, _) | Message::Repair(stamp) => {
                let head = self.record(stamp).head();
                match self.replica.admit(head.version) {
                    Ok(()) => replica::Input::Event(head),
                    Err(_) => replica::Input::Poison(Letter::Version(head.version)),
                }
            }
            Message::Drop { letter, .. } => replica::Input::Drop(letter),
            Message::Write { .. } | Message::Publish(_) | Message::Ack(..) | Message::Ask { .. } => return None,
        })
    }

    /// The next write. With `strays` each write states a condition that is true, among others that must be refused.
    pub(super) fn client_writes(&self, key: u8, log: &[Record]) -> Vec<Message> {
        let write = |content: &Content, condition, is_stray| Message::Write {
            key,
            content: content.clone(),
            condition,
            is_stray,
        };
        let live = log.last().filter(|record| record.content != Content::Deleted);
        let (met, unmet) = match live {
            _ if !self.bounds.strays => (vec![Condition::Any], vec![]),
            None => (vec![Condition::Absent], vec![Condition::Present, Condition::At(vec![Version(log.len() as u64)])]),
            Some(live) => (
                vec![Condition::Present, Condition::At(vec![live.version])],
                vec![Condition::Absent, Condition::At(vec![live.version.next()])],
            ),
        };
        let Some(next) = self.writes.get(log.len()) else { return Vec::new() };
        let mut writes: Vec<_> = met.into_iter().map(|condition| write(next, condition, false)).collect();
        writes.extend(unmet.into_iter().map(|condition| write(next, condition, true)));
        let repeat = live.map_or(&Content::Deleted, |live| &live.content);
        writes.extend(self.bounds.strays.then(|| write(repeat, Condition::Any, true)));
        writes
    }

    pub(super) fn write(&self, key: u8, log: &[Record], input: &owner::Input) -> Reaction<Self> {
        let loaded = owner::State { latest: log.last().cloned(), outbox: Vec::new() };
        let run = run(&Owner, self.variant.owner.as_ref(), &loaded, input);
        Reaction {
            outcome: Outcome::Owner(run.step.outcome),
            row: Row::Owner(log.iter().cloned().chain(run.state.latest.filter(|_| run.step.changed)).collect()),
            changed: run.step.changed,
            sends: run.step.messages.iter().map(|event| Message::Publish(self.stamp(key, &event.record))).collect(),
            ack: None,
            flawed: run.flawed,
            note: Note {
                outbox: run.state.outbox.iter().map(|record| self.stamp(key, record)).collect(),
                ..Note::default()
            },
        }
    }

    pub(super) fn receive(&self, state: &replica::State, message: &Message) -> Reaction<Self> {
        let input = self.replica_input(message).expect("the message is for the replica");
        let (loaded, mut unloaded) = self.load(state, input);
        let mut run = run(&self.replica, self.variant.replica.as_ref(), &loaded, &input);
        run.state.parked.append(&mut unloaded);
        Reaction {
            outcome: Outcome::Replica(run.step.outcome),
            row: Row::Replica(run.state),
            changed: run.step.changed,
            sends: Vec::new(),
            ack: match *message {
                Message::Delivery(entry, consumer) if run.step.ack => Some(Message::Ack(entry, consumer)),
                _ => None,
            },
            flawed: run.flawed,
            note: Note { applied: run.step.messages, ..Note::default() },
        }
    }

    /// Like a real store, this leaves out the parked versions that the protocol says a step will not look at. It says
    /// that of the sound rule alone, so a variant gets them all.
    fn load(&self, stored: &replica::State, input: replica::Input) -> (replica::State, BTreeMap<Version, Fingerprint>) {
        let arriving =
            BTreeSet::from_iter(if let replica::Input::Event(head) = input { Some(head.version) } else { None });
        let reach = Replica::first_missing(stored, self.replica.next(stored), &arriving);
        let is_needed = |version| version <= reach || arriving.contains(&version) || self.variant.replica.is_some();
        let (parked, unloaded) = stored.parked.iter().partition(|(version, _)| is_needed(**version));
        (replica::State { parked, ..stored.clone() }, unloaded)
    }
}
