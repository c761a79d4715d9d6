//! Gives the owner and the replica their inputs, and turns their steps into the model's rows and messages.

use std::collections::BTreeSet;

use inlockstep_protocol::identity::{self, Identity, Peer};
use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::owner::{self, Condition, Owner, Write};
use inlockstep_protocol::replication::replica::{self, Letter, Replica};
use inlockstep_protocol::replication::{Content, Head, Record, Version};

use super::data::{EntryId, Message, Note, Owned, Replicated, Row, Stamp, Writer};
use super::{OWNER, Replication, probes};
use crate::contracts::{self, FRUGAL, TRUTHFUL, first};
use crate::system::machines::{Breach, Reaction};
use crate::variant::{Outcome, Run, run};

impl Replication {
    /// With `poison`, the broker's copy of the first key's second version cannot be read.
    pub(super) fn is_poison(&self, stamp: Stamp) -> bool {
        self.bounds.poison && stamp.key == 0 && stamp.version == self.bounds.versions.min(2)
    }

    /// Whether the bounds leave room for this writer.
    pub(super) fn may_write(&self, writer: Writer) -> bool {
        match writer {
            Writer::Original => true,
            Writer::Restored | Writer::Emptied => self.restored().contains(&OWNER),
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
        writes.extend(may_erase.then_some(Message::Erase(key, Keep::Nothing)));
        writes.extend((may_erase && repeat != Content::Deleted).then_some(Message::Erase(key, Keep::Current)));
        writes
    }

    /// What another program may publish beside a key's history: version 0, and other content for a stored version.
    pub(super) fn misfits(&self, key: u8, row: &Replicated) -> impl Iterator<Item = Stamp> {
        let stored = row.journal.keys().copied();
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

    pub(super) fn owner_state(&self, row: &Owned) -> owner::State {
        let latest = row.log.last().copied();
        owner::State {
            latest: latest.map(|stamp| self.record(stamp)),
            chain: latest.and_then(Stamp::chain),
            erased: latest.and_then(Stamp::erased),
            oldest: Some(Version(row.oldest.into())).filter(|oldest| oldest.0 != 0),
            outbox: BTreeSet::new(),
        }
    }

    pub(super) fn run_owner(&self, state: &owner::State, input: &owner::Input) -> Run<Owner> {
        run(&Owner, self.variant.owner.as_ref(), state, input)
    }

    pub(super) fn run_replica(&self, state: &replica::State, input: replica::Input) -> Run<Replica> {
        run(&self.replica, self.variant.replica.as_ref(), state, &input)
    }

    pub(super) fn write(&self, row: &Owned, message: &Message) -> Reaction<Self> {
        let (key, input) = match message.clone() {
            Message::Write { key, content, condition, .. } => {
                (key, owner::Input::Write(Write { key: self.key(key).clone(), content, condition }))
            }
            Message::Erase(key, keep) => (key, owner::Input::Erase(self.key(key).clone(), keep)),
            _ => unreachable!("only a write or an erasure starts an owner's turn"),
        };
        let before = self.owner_state(row);
        let Run { state, step, flawed, .. } = self.run_owner(&before, &input);
        let marked = |record: &Record, chain, mark: Option<Version>| Stamp {
            erased: mark.map_or(0, |mark| mark.0 as u8),
            ..self.stamp(key, row, record, chain)
        };
        let written = state.latest.as_ref().filter(|_| step.changed).map(|it| marked(it, state.chain, state.erased));
        let mut after = row.clone().keeping(state.oldest);
        after.log.extend(written);
        let published = step.messages.iter().map(|event| marked(&event.record, event.chain, event.erased));
        let probed = step.messages.first().filter(|_| self.bounds.contracts);
        let probed = probed.and_then(|event| probes::of_write(&self.replica, &before, &input, event));
        let unsent = written.filter(|stamp| state.outbox.contains(&Version(stamp.version.into())));
        Reaction {
            outcome: Outcome::Owner(step.outcome),
            row: Row::Owner(after),
            changed: step.changed,
            sends: published.map(Message::Publish).collect(),
            ack: None,
            flawed,
            breach: self.contract(contracts::commit(step.changed, state != before)).or(probed),
            note: Note { outbox: Vec::from_iter(unsent), ..Note::default() },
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
            row: Row::Replica(self.repinned(row, heard.state, heard.step.outcome)),
            changed: heard.step.changed,
            sends: Vec::new(),
            ack: None,
            flawed: heard.flawed,
            breach: self.contract(first(FRUGAL, [(is_needless, "a copy of the owner's own database is given up")])),
            note: Note::default(),
        }
    }

    /// A replica's row, once its service knows the owner as `owner`.
    pub(super) fn repinned(&self, row: &Replicated, owner: Peer, outcome: identity::Outcome) -> Replicated {
        if outcome != identity::Outcome::Replaced {
            return Replicated { owner, ..row.clone() };
        }
        Replicated { owner, forgotten: None, ..row.storing(self.run_replica(&row.state, replica::Input::Reset).state) }
    }

    pub(super) fn receive(&self, row: &Replicated, message: &Message) -> Reaction<Self> {
        let (input, stamp) = self.replica_input(message);
        let sender = identity::Input::Streamed(stamp.map(|stamp| self.database(stamp.writer).clone()));
        let heard = run(&Identity, self.variant.identity.as_ref(), &row.owner, &sender);
        let input = if heard.step.outcome.admits() { input } else { replica::Input::Foreign };

        let Loaded { state, unloaded, waste } = self.load(&row.state, input);
        let Run { mut state, step, flawed, .. } = self.run_replica(&state, input);
        state.parked.extend(unloaded.into_iter().map(|head| (head.version, head)));
        let mut after = Replicated { owner: heard.state, ..row.storing(state) };
        let is_stored = step.outcome.applies() || step.outcome == replica::Outcome::Parked;
        if let Some(stamp) = stamp.filter(|_| is_stored && self.keeps_journal()) {
            after.journal.insert(Version(stamp.version.into()), Stamp { is_oldest: false, ..stamp });
        }

        let vanishes = input.head().is_some_and(|head| {
            let stored = row.journal.get(&head.version).map(|&stamp| self.head(stamp).fingerprint);
            let contradicts = self.bounds.follows && stored.is_some_and(|stored| stored != head.fingerprint);
            contradicts && !after.state.dead.contains(&Letter::Payload(head.fingerprint))
        });
        let lie = first(TRUTHFUL, [(vanishes, "an event that contradicts a stored version leaves no dead letter")]);
        Reaction {
            outcome: Outcome::Replica(step.outcome),
            changed: step.changed || heard.step.changed,
            sends: Vec::new(),
            ack: match *message {
                Message::Delivery(entry, consumer) if step.ack => Some(Message::Ack(entry, consumer)),
                _ => None,
            },
            flawed: flawed || heard.flawed,
            breach: self.contract(waste.or(lie).or(contracts::commit(step.changed, after.state != row.state))),
            row: Row::Replica(after),
            note: Note { applied: step.messages, ..Note::default() },
        }
    }

    fn keeps_journal(&self) -> bool {
        self.has_forks() || self.bounds.retention || self.bounds.follows
    }

    fn replica_input(&self, message: &Message) -> (replica::Input, Option<Stamp>) {
        match *message {
            Message::Delivery(EntryId { stamp, .. }, _) if self.is_poison(stamp) => {
                (replica::Input::Poison(Letter::Version(Version(stamp.version.into()))), Some(stamp))
            }
            Message::Delivery(EntryId { stamp, .. }, _) | Message::Repair(stamp, _) | Message::Misfit(stamp, _) => {
                (replica::Input::of(&self.event(stamp)), Some(stamp))
            }
            Message::Drop { letter, .. } => (replica::Input::Drop(letter), None),
            _ => unreachable!("the message is no input of a replica"),
        }
    }

    /// Like a real store, this loads only the parked versions that the protocol asks for, and gives the rest apart. The
    /// protocol speaks for the sound rule alone, so a variant gets them all.
    fn load(&self, stored: &replica::State, input: replica::Input) -> Loaded {
        let mut state = stored.clone();
        state.parked.retain(|_, _| self.variant.replica.is_some() || self.replica.may_jump(input));
        let mut is_wasteful = false;
        if let Some(Head { version, .. }) = input.head().filter(|head| Replica::may_be_parked(&state, head.version)) {
            state.parked.extend(stored.parked.get_key_value(&version));
            let next = stored.version().map_or(Version::FIRST, Version::next);
            // Each read gives one version, and only the next event can release any.
            let mut allowed = 0..if version == next { stored.parked.len() + 1 } else { 0 };
            let read = |from: Version| {
                allowed.next().ok_or(())?;
                Ok::<_, ()>(stored.parked.range(from..).map(|(_, head)| *head).take(1).collect())
            };
            let loaded = self.replica.load_parked(&mut state, &BTreeSet::from([version]), 1, read);
            is_wasteful = loaded.is_err() || Some(version) <= stored.version();
        }
        let unloaded =
            stored.parked.values().filter(|head| !state.parked.contains_key(&head.version)).copied().collect();
        Loaded { state, unloaded, waste: first(FRUGAL, [(is_wasteful, "parked versions are read to no purpose")]) }
    }

    fn contract(&self, breach: Option<Breach>) -> Option<Breach> {
        breach.filter(|_| self.bounds.contracts)
    }
}

/// What a store has loaded of a key, and the parked versions that it has not.
struct Loaded {
    state: replica::State,
    unloaded: Vec<Head>,
    waste: Option<Breach>,
}
