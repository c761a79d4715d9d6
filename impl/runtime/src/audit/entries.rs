//! For each role, its journal and the tables that follow from it.

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::replica::Replica;
use inlockstep_protocol::reservation::participant::Signal::{Add, Adjust, Retire};

use super::cells::readable;
use super::holds;
use super::journal::{CheckEach, Journalled};
use super::tables::{ALL_ROWS, Compared};
use crate::replication::digests::DIGESTS;
use crate::replication::owner::role::OwnerRole;
use crate::replication::replica::role::ReplicaRole;
use crate::replication::{owner, replica};
use crate::reservation::coordinator::role::CoordinatorRole;
use crate::reservation::participant::role::ParticipantRole;
use crate::reservation::{coordinator, participant};
use crate::store::{Connection, Result, Row, Table};

impl Journalled for OwnerRole {
    const JOURNAL: &'static Table = &owner::tables::JOURNAL;
    const TABLES: &'static [Compared] = &[
        Compared { table: &owner::tables::RECORDS, rows: ALL_ROWS, subject: "key" },
        Compared { table: &DIGESTS, rows: "side = 'owner'", subject: "collection" },
    ];

    fn job(entry: &Row<'_>) -> Result<Self::Job> {
        owner::journal::read_entry(entry)
    }

    fn subject(job: &Self::Job) -> String {
        job.input.key().to_string()
    }
}

impl Journalled for ReplicaRole {
    const JOURNAL: &'static Table = &replica::tables::JOURNAL;
    const TABLES: &'static [Compared] = &[
        Compared { table: &replica::tables::REPLICAS, rows: ALL_ROWS, subject: "key" },
        Compared { table: &DIGESTS, rows: "side = 'replica'", subject: "collection" },
        Compared { table: &replica::tables::DEAD_LETTERS, rows: "letter <> 'change'", subject: "id" },
    ];
    const LOADS_ENTRIES: bool = true;

    fn job(entry: &Row<'_>) -> Result<Self::Job> {
        replica::journal::read_entry(entry)
    }

    fn subject(job: &Self::Job) -> String {
        job.subject.key_text().to_owned()
    }
}

/// The rules under which a replica's journal was written. An event that was left with the broker has no entry, so
/// parking fits either gap policy. A collection that has left the configuration starts where its journal does, and so does
/// one that is `skipping` gaps, whose `first_version` may have changed.
pub(super) fn as_journalled(
    ReplicaRole { mut rules, peers, mirrors }: ReplicaRole,
    skipping: &[Name],
    connection: &mut Connection,
) -> Result<ReplicaRole> {
    rules.values_mut().for_each(|rules| *rules = Replica { first: rules.first, ..Replica::default() });
    let mut after = String::new();
    while let Some(text) = readable(replica::queries::collection_after(connection, &after))?.flatten() {
        let is_open = |collection: &Name| !rules.contains_key(collection) || skipping.contains(collection);
        if let Some(collection) = text.parse::<Name>().ok().filter(is_open) {
            let first = readable(replica::queries::first_applied(connection, &collection))?.flatten();
            // Without one, every history is parked or starts with a jump.
            rules.insert(collection, Replica { first: first.unwrap_or(Version(0)), ..Replica::default() });
        }
        after = text;
    }
    Ok(ReplicaRole { rules, peers, mirrors })
}

impl Journalled for CoordinatorRole {
    const JOURNAL: &'static Table = &coordinator::tables::JOURNAL;
    const TABLES: &'static [Compared] =
        &[Compared { table: &coordinator::tables::ORDERS, rows: ALL_ROWS, subject: "id" }];
    const TURNS: &'static str = coordinator::journal::OF_LIVE_ORDERS;

    fn job(entry: &Row<'_>) -> Result<Self::Job> {
        coordinator::journal::read_entry(entry)
    }

    fn subject(job: &Self::Job) -> String {
        job.order.to_string()
    }
}

impl Journalled for ParticipantRole {
    const JOURNAL: &'static Table = &participant::tables::JOURNAL;
    const TABLES: &'static [Compared] = &[
        Compared { table: &participant::tables::HOLDS, rows: ALL_ROWS, subject: "order_id" },
        Compared { table: &participant::tables::POOLS, rows: ALL_ROWS, subject: "name" },
        Compared { table: &participant::tables::UNITS, rows: ALL_ROWS, subject: "id" },
        Compared { table: &participant::tables::ADJUSTMENTS, rows: ALL_ROWS, subject: "id" },
    ];
    const CHECK_EACH: Option<CheckEach<Self>> = Some(holds::check);

    fn has_outside_inputs(stored: &mut Connection) -> Result<bool> {
        participant::claims::has_table_pools(stored)
    }

    fn job(entry: &Row<'_>) -> Result<Self::Job> {
        participant::role::read_journal_entry(entry)
    }

    fn subject(job: &Self::Job) -> String {
        match &job.signal {
            Add(pool, _) | Retire(pool, _) | Adjust(pool, ..) => pool.to_string(),
            signal => signal.order().map(ToString::to_string).unwrap_or_default(),
        }
    }
}
