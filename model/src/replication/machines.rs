//! Gives the owner and the replica their inputs, and turns their steps into the model's rows and messages.

use std::collections::BTreeSet;

use inlockstep_protocol::identity::{self, Identity, Peer};
use inlockstep_protocol::replication::chained::{self, Link};
use inlockstep_protocol::replication::owner::{self, Condition, Owner};
use inlockstep_protocol::replication::replica::{self, Contradiction, Letter};
use inlockstep_protocol::replication::{Content, Record, Version};

use super::Replication;
use super::data::{EntryId, Message, Note, Owned, Replicated, Row, Stamp, Writer};
use crate::Restored;
use crate::contracts::{self, FRUGAL, first};
use crate::system::machines::{Breach, Reaction};
use crate::variant::{Lapse, Outcome, Run, run};

impl Replication {
    /// With `poison`, the broker's copy of the first key's second version cannot be read.
    pub(super) fn is_poison(&self, stamp: Stamp) -> bool {
        self.bounds.poison && stamp.key == 0 && stamp.version == self.bounds.versions.min(2)
    }

    /// Whether the bounds leave room for this writer.
    pub(super) fn may_write(&self, writer: Writer) -> bool {
        match writer {
            Writer::Original => true,
            Writer::Restored | Writer::Emptied => self.bounds.restore == Some(Restored::Owner),
            Writer::Stray => self.bounds.second_database,
            Writer::Wiped => self.bounds.old_stream,
        }
    }

    /// The next write. With `strays` each write states a condition that is true, among others that must be refused.
    pub(super) fn client_writes(&self, owner: u8, key: u8, Owned { writer, log, .. }: &Owned) -> Vec<Message> {
        let written = log.last().map_or(0, |stamp| usize::from(stamp.version));
        if written >= self.bounds.versions.into() {
            return Vec::new();
        }
        let write = |content: &Content, condition, is_stray| Message::Write {
            key,
            content: content.clone(),
            condition,
            is_stray,
            owner,
        };
        let live = log.last().map(|&stamp| self.record(stamp)).filter(|record| record.content != Content::Deleted);
        let (met, unmet) = match &live {
            _ if !self.bounds.strays => (vec![Condition::Any], vec![]),
            None => (vec![Condition::Absent], vec![Condition::Present, Condition::At(vec![Version(written as u64)])]),
            Some(live) => (
                vec![Condition::Present, Condition::At(vec![live.version])],
                vec![Condition::Absent, Condition::At(vec![live.version.next()])],
            ),
        };
        let next = self.content(written, *writer, log.last().map_or(Writer::Original, |parent| parent.writer));
        let mut writes: Vec<_> = met.into_iter().map(|condition| write(&next, condition, false)).collect();
        writes.extend(unmet.into_iter().map(|condition| write(&next, condition, true)));
        let repeat = live.map_or(Content::Deleted, |live| live.content);
        writes.extend(self.bounds.strays.then(|| write(&repeat, Condition::Any, true)));
        let may_erase = self.bounds.retention && log.iter().all(|stamp| stamp.erased == 0);
        writes.extend(may_erase.then_some(Message::Erase(key)));
        writes
    }

    /// What another program may publish beside a key's history: version 0, and other content for a stored version.
    pub(super) fn misfits(&self, key: u8, row: &Replicated) -> impl Iterator<Item = Stamp> {
        let stored = row.state.key.version().into_iter().chain(row.state.key.parked.keys().copied());
        let too_low = (!self.bounds.skip_gaps).then_some(Version(0));
        too_low.into_iter().chain(stored).filter(|_| self.bounds.follows).map(move |version| {
            let record = Record { version, content: self.content(0, Writer::Stray, Writer::Stray) };
            self.stamp(key, &Owned::default(), &record, None)
        })
    }

    /// A row's versions, once its clients have written all that they will.
    pub(super) fn history(&self, key: u8, mut row: Owned) -> Vec<Stamp> {
        for _ in 0..self.bounds.versions {
            let writes = self.client_writes(self.service_of(row.writer), key, &row);
            let Some(write) = writes.first() else { break };
            row = self.write(&row, write).row.owned().clone();
        }
        row.log
    }

    pub(super) fn owner_state(&self, row: &Owned) -> chained::owner::State {
        let latest = row.log.last().copied();
        let key = owner::State { latest: latest.map(|stamp| self.record(stamp)), outbox: Vec::new() };
        let mut state = chained::owner::State::new(key, latest.and_then(Stamp::chain));
        state.erased = latest.and_then(Stamp::erased);
        state
    }

    pub(super) fn write(&self, row: &Owned, message: &Message) -> Reaction<Self> {
        use chained::owner::Input::{Erase, UnchainedWrite, Write};

        let is_unchained =
            matches!(self.variant.lapse, Some(Lapse::NoChain | Lapse::ReleasedRules)) || self.is_released(row.writer);
        let (key, input) = match message.clone() {
            Message::Write { key, content, condition, .. } => {
                let write = owner::Input { key: self.key(key).clone(), content, condition };
                (key, if is_unchained { UnchainedWrite(write) } else { Write(write) })
            }
            Message::Erase(key) => (key, Erase(self.key(key).clone())),
            _ => unreachable!("only a write or an erasure starts an owner's turn"),
        };
        let (mut state, mut flawed) = (self.owner_state(row), self.variant.lapse == Some(Lapse::NoChain));
        let step = chained::owner::Owner::step_with(&mut state, &input, |key, write| {
            let run = run(&Owner, self.variant.owner.as_ref(), key, write);
            flawed |= run.flawed;
            *key = run.state;
            run.step
        });
        let marked = |record: &Record, chain, mark: Option<Version>| Stamp {
            erased: mark.map_or(0, |mark| mark.0 as u8),
            ..self.stamp(key, row, record, chain)
        };
        let stamp = |record: &Record| marked(record, state.chain, state.erased);
        let mut after = row.clone();
        state.key.latest.iter().filter(|_| step.changed).for_each(|record| after.append(stamp(record)));
        Reaction {
            outcome: match step.outcome {
                chained::owner::Outcome::Write(outcome) => Outcome::Owner(outcome),
                other => Outcome::ChainedOwner(other),
            },
            row: Row::Owner(after),
            changed: step.changed,
            sends: step
                .messages
                .iter()
                .map(|event| marked(&event.record, event.chain, event.erased))
                .map(Message::Publish)
                .collect(),
            ack: None,
            flawed,
            breach: self.contract(contracts::commit(step.changed, state != self.owner_state(row))),
            note: Note { outbox: state.key.outbox.iter().map(stamp).collect(), ..Note::default() },
        }
    }

    /// What a replica that knows its owner as `peer` makes of a running owner's database.
    pub(super) fn hear(&self, peer: &Peer, writer: Writer) -> Run<Identity> {
        run(
            &Identity,
            self.variant.identity.as_ref(),
            peer,
            &identity::Input::Direct(Some(self.database(writer).clone())),
        )
    }

    pub(super) fn greet(&self, row: &Replicated, writer: Writer) -> Reaction<Self> {
        let heard = self.hear(&row.owner, writer);
        let is_needless =
            heard.step.outcome == identity::Outcome::Replaced && row.owner.database() == heard.state.database();
        Reaction {
            outcome: Outcome::Identity(heard.step.outcome),
            row: Row::Replica(repinned(row, heard.state, heard.step.outcome)),
            changed: heard.step.changed,
            sends: Vec::new(),
            ack: None,
            flawed: heard.flawed,
            breach: self.contract(first(FRUGAL, [(is_needless, "a copy of the owner's own database is given up")])),
            note: Note::default(),
        }
    }

    pub(super) fn receive(&self, row: &Replicated, message: &Message) -> Reaction<Self> {
        let (input, stamp) = self.replica_input(&row.state, message);
        let sender = identity::Input::Streamed(stamp.and_then(|stamp| self.whole_event(stamp).database));
        let heard = run(&Identity, self.variant.identity.as_ref(), &row.owner, &sender);
        let arrival = chained::replica::Input::new(input, stamp.and_then(Stamp::chain), heard.step.outcome)
            .skipping_gaps(self.bounds.skip_gaps || stamp.is_some_and(|stamp| self.event(stamp).may_jump()))
            .erasing(stamp.and_then(Stamp::erased));

        let (Loaded { mut state, unloaded, waste }, mut flawed) = (self.load(&row.state, arrival), heard.flawed);
        let step = self.replica.step_with(&mut state, &arrival, |key, input| {
            let run = run(&self.replica.0, self.variant.replica.as_ref(), key, input);
            flawed |= run.flawed;
            *key = run.state;
            run.step
        });
        unloaded.into_iter().for_each(|link| state.park(link));
        let discarded = std::mem::take(&mut state.discarded);

        let breach = self.contract(waste.or(contracts::commit(step.changed, state != row.state)));

        let mut journal = row.journal.clone();
        let keeps_journal = self.has_forks() || self.bounds.retention;
        if let (true, replica::Input::Event(head), Some(stamp)) = (keeps_journal && step.changed, input, stamp) {
            journal.retain(|version, _| !discarded.contains(version) && Some(*version) >= state.erased);
            journal.insert(head.version, Stamp { is_oldest: false, ..stamp });
        }
        Reaction {
            outcome: match step.outcome {
                chained::replica::Outcome::Taken(outcome) => Outcome::Replica(outcome),
                other => Outcome::Chained(other),
            },
            row: Row::Replica(Replicated { owner: heard.state, state, journal, forgotten: row.forgotten }),
            changed: step.changed || heard.step.changed,
            sends: Vec::new(),
            ack: match *message {
                Message::Delivery(entry, consumer) if step.ack => Some(Message::Ack(entry, consumer)),
                _ => None,
            },
            flawed,
            breach,
            note: Note { applied: step.messages, ..Note::default() },
        }
    }

    fn replica_input(&self, state: &chained::replica::State, message: &Message) -> (replica::Input, Option<Stamp>) {
        let (stamp, is_poison) = match *message {
            Message::Delivery(EntryId { stamp, .. }, _) => (stamp, self.is_poison(stamp)),
            Message::Repair(stamp, _) | Message::Misfit(stamp, _) => (stamp, false),
            Message::Drop { letter, .. } => return (replica::Input::Drop(letter), None),
            _ => unreachable!("the message is no input of a replica"),
        };
        let head = self.record(stamp).head();
        if is_poison || self.replica.0.admit(head.version).is_err() {
            return (replica::Input::Poison(Letter::Version(head.version)), Some(stamp));
        }
        let stored = state.latest().filter(|latest| latest.head.version == head.version).or(state.parked(head.version));
        let repeat = stored.filter(|_| self.bounds.follows);
        let contradiction =
            repeat.and_then(|stored| replica::Replica::admit_repeat(head, stored.head.fingerprint).err());
        (contradiction.map_or(replica::Input::Event(head), Contradiction::poison), Some(stamp))
    }

    /// Like a real store, this loads only the parked versions that the protocol asks for, and gives the rest apart. The
    /// protocol speaks for the sound rule alone, so a variant gets them all.
    fn load(&self, stored: &chained::replica::State, arrival: chained::replica::Input) -> Loaded {
        let parked = stored.key.parked.keys().filter_map(|&version| stored.parked(version));
        let mut state = chained::replica::State::at(stored.latest());
        state.key.dead.clone_from(&stored.key.dead);
        state.erased = stored.erased;
        parked
            .clone()
            .filter(|_| self.variant.replica.is_some() || arrival.skips_gaps)
            .for_each(|link| state.park(link));
        let mut is_wasteful = false;
        if let replica::Input::Event(head) = arrival.input
            && chained::replica::Replica::may_be_parked(&state, head.version)
        {
            stored.parked(head.version).into_iter().for_each(|link| state.park(link));
            let next = stored.key.version().map_or(Version::FIRST, Version::next);
            // Each read gives one version, and only the next event can release any.
            let mut allowed = 0..if head.version == next { stored.key.parked.len() + 1 } else { 0 };
            let read = |from| {
                allowed.next().ok_or(())?;
                Ok::<_, ()>(parked.clone().filter(|link| link.head.version >= from).take(1).collect())
            };
            let loaded = self.replica.load_parked(&mut state, &BTreeSet::from([head.version]), 1, read);
            is_wasteful = loaded.is_err() || head.version < next;
        }
        let unloaded = parked.filter(|link| state.parked(link.head.version).is_none()).collect();
        Loaded { state, unloaded, waste: first(FRUGAL, [(is_wasteful, "parked versions are read to no purpose")]) }
    }

    fn contract(&self, breach: Option<Breach>) -> Option<Breach> {
        breach.filter(|_| self.bounds.contracts)
    }
}

/// What a store has loaded of a key, and the parked versions that it has not.
struct Loaded {
    state: chained::replica::State,
    unloaded: Vec<Link>,
    waste: Option<Breach>,
}

/// A replica's row, once its service knows the owner as `owner`.
pub(super) fn repinned(row: &Replicated, owner: Peer, outcome: identity::Outcome) -> Replicated {
    let kept = if outcome == identity::Outcome::Replaced { Replicated::default() } else { row.clone() };
    Replicated { owner, ..kept }
}
