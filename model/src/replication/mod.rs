//! The world of replication: `tickets` owns the keys, a broker carries their events, and `orders` keeps a replica.

mod backup;
mod broker;
mod checks;
mod data;
mod fence;
mod labels;
mod ledger;
mod machines;
mod moves;
mod narration;
mod probes;
mod relay;
mod repair;
mod restore;
mod retention;
mod rivals;
mod rounds;
mod tables;
mod world;

use std::ops::Range;

use inlockstep_protocol::replication::recovery::{self, Copy, Plan};
use inlockstep_protocol::replication::replica::Replica;
use inlockstep_protocol::replication::{self, Chain, Content, Fingerprint, Head, Record, Subscription, Version};
use inlockstep_protocol::{DatabaseId, Key};

use self::backup::Backup;
use self::broker::{Broker, Loss};
pub(crate) use self::checks::{ONE_HISTORY, ONE_STAYS, STAYS_ERASED, claims, witnesses};
use self::data::{EntryId, Owned, Replicated, Stamp, Writer};
use self::relay::Outbox;
use crate::Variant;
use crate::bounds::ReplicationBounds;
use crate::system::machines::{Breach, Party};
use crate::system::{Interner, Memo, RowId, State, System};

/// The positions of the services. The replicas follow the owner, and the instance on a second database is last.
const OWNER: u8 = 0;
const FIRST_REPLICA: u8 = 1;

fn party(service: u8) -> Party {
    Party::Service(service.into())
}

pub(crate) struct Replication {
    bounds: ReplicationBounds,
    variant: Variant,
    replica: Replica,
    subscription: Subscription,
    keys: Vec<Key>,
    /// The ids of [`Writer::DATABASES`].
    databases: [DatabaseId; 4],
    contents: Interner<Content>,
    /// What a round of repair, or a recovery, would get wrong on these rows.
    rehearsals: Memo<Vec<RowId>, Vec<Breach>>,
    /// What is wrong with a meeting of the owner's two databases, by which of them are pinned.
    meetings: Memo<[bool; 2], Option<&'static str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Environment {
    outbox: Outbox,
    broker: Broker,
    backup: Backup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Publish(Stamp),
    /// The broker stores the event, and the relay never hears so.
    PublishUnheard(Stamp),
    /// The same, but the broker has not stored it.
    PublishLost(Stamp),
    Mark(Stamp),
    /// The broker starts a delivery to this consumer: the first, or another after the acknowledgement wait.
    Deliver(EntryId, u8),
    GiveUp(EntryId, u8),
    BrokerLoss(Loss),
    /// The repair timer finds that this key's digests differ.
    Ask {
        key: u8,
        replica: u8,
        owner: u8,
    },
    /// The repair timer asks who the owner is, and this one answers.
    Greet {
        replica: u8,
        owner: u8,
    },
    /// This owner purges the stream of another database.
    TakeOver(u8),
    /// The owner's instances on two databases hear of each other, and the wrong one stops.
    Meet,
    /// The stream starts with this many versions of each key from a database that is gone.
    LeaveBehind(u8),
    /// This service drops the versions of a key before this one.
    Prune {
        service: u8,
        key: u8,
        oldest: u8,
    },
    /// This replica's roll, or else the stream, shows the owner that it has gone back. It is then recovered.
    Fence(Option<u8>),
    BackUp(u8),
    /// The database goes back to its backup, or to nothing. With `recover`, that follows before any service starts.
    Restore {
        is_empty: bool,
    },
}

impl Replication {
    pub fn new(bounds: &ReplicationBounds, variant: Variant) -> Self {
        let mut subscription = Subscription::new(bounds.max_pending, Subscription::ACK_WAIT);
        variant.subscription.iter().for_each(|change| change(&mut subscription));
        let key = |index| match index {
            0 => "CZQ".parse(),
            1 => "DLR".parse(),
            _ => format!("T{}", index + 1).parse(),
        };
        let world = Self {
            replica: Replica {
                gap: bounds.gap,
                first: Version::FIRST,
                skips_gaps: bounds.skip_gaps,
                is_followed: bounds.follows,
            },
            subscription,
            keys: (0..bounds.keys).map(|index| key(index).expect("this is a key")).collect(),
            databases: ["tickets-db", "empty-db", "stray-db", "wiped-db"].map(|id| id.parse().expect("this is an id")),
            contents: Interner::default(),
            rehearsals: Memo::default(),
            meetings: Memo::default(),
            bounds: bounds.clone(),
            variant,
        };
        // Numbering them now keeps the order of stamps the same in every run.
        world.all_contents().for_each(|content| _ = world.contents.intern(&content, || ()));
        world
    }

    /// Whether there can be more than one history of a key. Otherwise each replica has long known its owner.
    fn has_forks(&self) -> bool {
        self.bounds.has_forks()
    }

    fn replicas(&self) -> Range<u8> {
        FIRST_REPLICA..FIRST_REPLICA + self.bounds.replicas
    }

    /// The owner, and the instance on a second database if there is one.
    fn owners(&self) -> impl Iterator<Item = u8> + use<> {
        [OWNER].into_iter().chain(self.bounds.second_database.then_some(self.replicas().end))
    }

    /// The service that sends what this writer wrote.
    fn service_of(&self, writer: Writer) -> u8 {
        if writer == Writer::Stray { self.replicas().end } else { OWNER }
    }

    fn slot(&self, service: u8, key: u8) -> usize {
        usize::from(service) * self.keys.len() + usize::from(key)
    }

    fn key(&self, key: u8) -> &Key {
        &self.keys[usize::from(key)]
    }

    fn database(&self, writer: Writer) -> &DatabaseId {
        let position = Writer::DATABASES.iter().position(|first| *first == writer.database());
        &self.databases[position.expect("every writer has a database")]
    }

    /// What a client of `writer` writes at this position of a history, on top of a version by `parent`. Each history
    /// has prices of its own, but after a restore only the first write differs, so that values recur.
    fn content(&self, position: usize, writer: Writer, parent: Writer) -> Content {
        let offset = match writer {
            Writer::Original => 0,
            Writer::Restored if parent == Writer::Restored => 0,
            Writer::Restored | Writer::Emptied | Writer::Stray | Writer::Wiped => 1,
        };
        let amount = match position {
            0 => 10,
            _ if self.bounds.deletes && position % 3 == 1 && offset == 0 => return Content::Deleted,
            _ => 50 * position,
        };
        Content::Value(format!(r#"{{"price":{}}}"#, amount + offset).parse().expect("this is JSON"))
    }

    fn all_contents(&self) -> impl Iterator<Item = Content> {
        let has_others = self.has_forks() || self.bounds.follows;
        let writers = [Writer::Original].into_iter().chain(has_others.then_some(Writer::Stray));
        let written = writers
            .flat_map(move |writer| (0..self.bounds.versions).map(move |at| self.content(at.into(), writer, writer)));
        written.chain(self.bounds.retention.then_some(Content::Deleted))
    }

    fn content_of(&self, fingerprint: Fingerprint) -> Option<Content> {
        self.all_contents().find(|content| content.fingerprint() == fingerprint)
    }

    /// The version that is written on top of a row.
    fn stamp(&self, key: u8, row: &Owned, record: &Record, chain: Option<Chain>) -> Stamp {
        Stamp {
            key,
            version: u8::try_from(record.version.0).expect("the model's versions are below 256"),
            content: self.contents.intern(&record.content, || ()) as u8,
            writer: row.writer,
            parent: row.log.last().map_or(Writer::Original, |parent| parent.writer),
            chain: chain.unwrap_or_default().0.to_le_bytes(),
            erased: 0,
            is_oldest: false,
        }
    }

    fn record(&self, stamp: Stamp) -> Record {
        Record { version: Version(stamp.version.into()), content: self.contents.get(stamp.content.into()).0.clone() }
    }

    fn head(&self, stamp: Stamp) -> Head {
        Head { chain: stamp.chain(), erased: stamp.erased(), ..self.record(stamp).head() }
    }

    fn event(&self, stamp: Stamp) -> replication::Event {
        let bare = replication::Event::of(self.key(stamp.key).clone(), self.record(stamp));
        replication::Event { chain: stamp.chain(), erased: stamp.erased(), oldest: stamp.is_oldest, ..bare }
    }

    /// An event as it travels.
    fn whole_event(&self, stamp: Stamp) -> replication::Event {
        self.event(stamp).sent_by(self.database(stamp.writer))
    }

    /// What recovery makes of a key's rows.
    fn plan(&self, owned: &Owned, rows: &[Replicated]) -> Plan {
        let copy = |row: &Replicated| Copy::new(row.state.version(), row.journal.values().map(|&it| self.head(it)));
        let written: Vec<_> = owned.kept().iter().map(|&stamp| self.head(stamp)).collect();
        recovery::plan(&written, &Vec::from_iter(rows.iter().map(copy)))
    }
}

impl System<Replication> {
    fn owned(&self, state: &State<Replication>, owner: u8, key: u8) -> &Owned {
        self.row(state.rows[self.world.slot(owner, key)]).owned()
    }

    fn replicated(&self, state: &State<Replication>, replica: u8, key: u8) -> &Replicated {
        self.row(state.rows[self.world.slot(replica, key)]).replicated()
    }

    /// The owner that a replica should come level with: the one on the database that it deals with.
    fn owner_for(&self, state: &State<Replication>, replica: u8) -> u8 {
        let is_stray = self.replicated(state, replica, 0).owner.database() == Some(self.world.database(Writer::Stray));
        if is_stray { self.world.service_of(Writer::Stray) } else { OWNER }
    }
}
