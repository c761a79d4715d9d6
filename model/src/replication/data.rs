//! What the world of replication is made of: versions, rows and messages.

use std::collections::BTreeMap;

use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::owner::Condition;
use inlockstep_protocol::replication::replica::{self, Letter};
use inlockstep_protocol::replication::{Chain, Content, Head, Version};

/// Who wrote a version. The rules never see this: it is how the checks tell one history from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Writer {
    #[default]
    Original,
    /// The same database, after its restore from a backup.
    Restored,
    /// The empty database that took its place, with an id of its own.
    Emptied,
    /// The database of a second instance.
    Stray,
    /// A database that was wiped before the run, and left its events in the stream.
    Wiped,
}

impl Writer {
    /// The first writer on each database.
    pub const DATABASES: [Self; 4] = [Self::Original, Self::Emptied, Self::Stray, Self::Wiped];

    /// The first writer on the same database.
    pub fn database(self) -> Self {
        if self == Self::Restored { Self::Original } else { self }
    }
}

/// An event in a few bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Stamp {
    pub key: u8,
    pub version: u8,
    pub content: u8,
    pub writer: Writer,
    /// Who wrote the version before it.
    pub parent: Writer,
    /// Zero for none.
    pub chain: [u8; 8],
    /// The mark of the last erasure, or zero.
    pub erased: u8,
    /// Whether repair has said that the version before it is gone.
    pub is_oldest: bool,
}

impl Stamp {
    pub fn chain(self) -> Option<Chain> {
        Some(Chain(u64::from_le_bytes(self.chain))).filter(|chain| chain.0 != 0)
    }

    pub fn erased(self) -> Option<Version> {
        Some(Version(self.erased.into())).filter(|mark| mark.0 != 0)
    }

    pub fn pack(self, with_history: bool, put: &mut impl FnMut(u32)) {
        let Self { key, version, content, writer, parent, chain, erased, is_oldest } = self;
        put(u32::from(key) | u32::from(is_oldest) << 8 | u32::from(erased) << 9);
        [version, content].into_iter().for_each(|byte| put(byte.into()));
        if with_history {
            let chain = u64::from_le_bytes(chain);
            [(writer as u32) << 3 | parent as u32, chain as u32, (chain >> 32) as u32].into_iter().for_each(put);
        }
    }
}

/// An event that is published again is a new entry, with the next `copy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EntryId {
    pub stamp: Stamp,
    pub copy: u8,
}

/// Each service has a row for each key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Row {
    Owner(Owned),
    Replica(Replicated),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Owned {
    /// Who writes the next version.
    pub writer: Writer,
    /// Every version, oldest first. The checks see them all, and the rules only those that are [kept](Self::kept).
    pub log: Vec<Stamp>,
    /// The versions before this one are gone.
    pub oldest: u8,
}

impl Owned {
    pub fn new(writer: Writer, log: Vec<Stamp>) -> Self {
        Self { writer, log, oldest: 0 }
    }

    pub fn kept(&self) -> &[Stamp] {
        &self.log[self.log.partition_point(|stamp| stamp.version < self.oldest)..]
    }

    /// The row, once it has dropped the versions before the `oldest` that a step has left.
    pub fn keeping(self, oldest: Option<Version>) -> Self {
        Self { oldest: oldest.map_or(0, |oldest| oldest.0 as u8), ..self }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Replicated {
    /// What the service knows of its owner. A commit keeps this the same in all of its rows.
    pub owner: Peer,
    pub state: replica::State,
    /// The versions applied and parked. Only scenarios with retention, a followed stream or more than one history keep them.
    pub journal: BTreeMap<Version, Stamp>,
    /// The last version applied, where a variant has made the replica forget it. No rule sees this.
    pub forgotten: Option<Version>,
}

impl Replicated {
    /// Who wrote the last version applied.
    pub fn writer(&self) -> Option<Writer> {
        self.journal.get(&self.state.version()?).map(|stamp| stamp.writer)
    }

    /// The row, once the store has carried out a step that left this state.
    pub fn storing(&self, mut state: replica::State) -> Self {
        let (oldest, discarded) = (state.oldest.take(), std::mem::take(&mut state.discarded));
        let mut journal = self.journal.clone();
        let is_stored = |version| Some(version) <= state.version() || state.parked.contains_key(&version);
        journal.retain(|&version, _| is_stored(version) && Some(version) >= oldest && !discarded.contains(&version));
        Self { owner: self.owner.clone(), state, journal, forgotten: self.forgotten }
    }
}

impl Row {
    pub fn owned(&self) -> &Owned {
        let Self::Owner(owned) = self else { unreachable!("the slot is an owner's") };
        owned
    }

    pub fn replicated(&self) -> &Replicated {
        let Self::Replica(replicated) = self else { unreachable!("the slot is a replica's") };
        replicated
    }
}

/// An `owner` and a `replica` are positions among the services.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Message {
    Write {
        key: u8,
        content: Content,
        condition: Condition,
        is_stray: bool,
        owner: u8,
    },
    Erase(u8, Keep),
    /// An operator drops a dead letter.
    Drop {
        key: u8,
        letter: Letter,
        replica: u8,
    },
    Publish(Stamp),
    /// An entry of the stream on its way to a consumer, and the acknowledgement on its way back.
    Delivery(EntryId, u8),
    Ack(EntryId, u8),
    /// Repair's question, and one event of the answer to this replica.
    Ask {
        key: u8,
        have: Option<Head>,
        replica: u8,
        owner: u8,
    },
    Repair(Stamp, u8),
    /// Another program's event that this replica must not apply: it has that version already, or it is before the first.
    Misfit(Stamp, u8),
    /// A running owner names its database to this replica.
    Greeting(Writer, u8),
}

/// What an owner's step adds to the outbox, and what a replica's step applies.
#[derive(Default)]
pub(crate) struct Note {
    pub outbox: Vec<Stamp>,
    pub applied: Vec<Head>,
}
