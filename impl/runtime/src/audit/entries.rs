//! For each role, how an input is read back from its journal, and which columns follow from the inputs.
//!
//! Revisions, the time at which a timer is due, and when a row was written depend on batching and on turns that change
//! nothing. They are left out.

use std::collections::BTreeMap;

use bytes::Bytes;
use inlockstep_protocol::replication::replica::{self, Outcome, Replica};
use inlockstep_protocol::replication::{Event, Gap, Record, Version, owner};
use inlockstep_protocol::reservation::{coordinator, participant};
use inlockstep_protocol::{Key, Name};

use super::cells::{Named, readable};
use super::journal::Journalled;
use super::tables::{ALL_ROWS, Compared, TIMER};
use crate::config::Service;
use crate::roles;
use crate::roles::coordinator::CoordinatorRole;
use crate::roles::owner::OwnerRole;
use crate::roles::participant::ParticipantRole;
use crate::roles::replica::{Cargo, ReplicaRole, Subject};
use crate::store::{Connection, Result, Stored, Table, row};

const fn digests(rows: &'static str) -> Compared {
    Compared { table: "digests", rows, key: &["side", "collection", "bucket"], subject: 1, columns: &["digest"] }
}

impl Journalled for OwnerRole {
    const JOURNAL: &'static Table = &roles::owner::JOURNAL;
    const TABLES: &'static [Compared] = &[
        Compared {
            table: "records",
            rows: ALL_ROWS,
            key: &["collection", "key"],
            subject: 1,
            columns: &["version", "value", "bucket"],
        },
        digests("side = 'owner'"),
    ];

    fn job(entry: &Named<'_>) -> Result<Self::Job> {
        let input = owner::Input {
            key: entry.get("key")?,
            content: entry.get("value")?,
            condition: entry.get::<Stored<_>>("condition")?.0,
        };
        Ok(roles::owner::Job { collection: entry.get("collection")?, at: entry.get("at")?, input })
    }

    fn subject(job: &Self::Job) -> String {
        job.input.key.to_string()
    }
}

impl Journalled for ReplicaRole {
    const JOURNAL: &'static Table = &roles::replica::JOURNAL;
    const TABLES: &'static [Compared] = &[
        Compared {
            table: "replicas",
            rows: ALL_ROWS,
            key: &["collection", "key"],
            subject: 1,
            columns: &["version", "fingerprint", "parked", "bucket"],
        },
        digests("side = 'replica'"),
        Compared {
            table: "dead_letters",
            rows: ALL_ROWS,
            key: &["id"],
            subject: 0,
            columns: &["collection", "key", "letter"],
        },
    ];

    fn job(entry: &Named<'_>) -> Result<Self::Job> {
        let (collection, at) = (entry.get("collection")?, entry.get("at")?);
        let key = || entry.get::<Key>("key");
        let Some(letter) = entry.get::<Option<_>>("letter")? else {
            let record = Record { version: entry.get("version")?, content: entry.get("value")? };
            return Ok(roles::replica::Job::event(collection, Event { key: key()?, record }, at));
        };
        let (input, cargo) = if entry.get::<String>("outcome")? == Outcome::Dropped.name() {
            (replica::Input::Drop(letter), Cargo::None)
        } else {
            (replica::Input::Poison(letter), Cargo::Poison { reason: String::new(), payload: Bytes::new() })
        };
        let key = if entry.get::<String>("key")?.is_empty() { None } else { Some(key()?) };
        Ok(roles::replica::Job { subject: Subject { collection, key }, at, input, cargo })
    }

    fn subject(job: &Self::Job) -> String {
        job.subject.key_text().to_owned()
    }

    fn is_state(entry: &Named<'_>) -> bool {
        entry.get::<String>("outcome").is_ok_and(|outcome| outcome == Outcome::Parked.name())
    }
}

/// The rules under which a replica's journal was written. An event that was left with the broker has no entry, so
/// parking fits either gap policy. A collection that has left the configuration starts where its journal does.
pub(super) fn replica_role(connection: &mut Connection, settings: &Service) -> Result<ReplicaRole> {
    let mut firsts: BTreeMap<Name, Version> =
        settings.replicates.iter().map(|name| (name.clone(), Version::FIRST)).collect();
    firsts.extend(settings.follows.iter().map(|follow| (follow.collection.clone(), Version(follow.first_version))));
    let mut after = String::new();
    let next = "SELECT collection FROM replicas WHERE collection > ?1 ORDER BY collection LIMIT 1";
    while let Some(text) = connection.one(next, &row![&after], |row| readable(row.take::<String>()))?.flatten() {
        if let Some(collection) = text.parse::<Name>().ok().filter(|collection| !firsts.contains_key(collection)) {
            let first = readable(roles::replica::first_applied(connection, &collection))?.flatten();
            // With nothing applied, every entry is parked.
            firsts.insert(collection, first.unwrap_or(Version(0)));
        }
        after = text;
    }
    Ok(ReplicaRole(
        firsts.into_iter().map(|(collection, first)| (collection, Replica { gap: Gap::Park, first })).collect(),
    ))
}

impl Journalled for CoordinatorRole {
    const JOURNAL: &'static Table = &roles::coordinator::JOURNAL;
    const TABLES: &'static [Compared] = &[Compared {
        table: "orders",
        rows: ALL_ROWS,
        key: &["id"],
        subject: 0,
        columns: &["phase", TIMER, "reason", "parts", "placement", "created_at", "expires_at"],
    }];

    fn job(entry: &Named<'_>) -> Result<coordinator::Input> {
        Ok(coordinator::Input {
            order: entry.get("order_id")?,
            now: entry.get("at")?,
            signal: entry.get::<Stored<_>>("signal")?.0,
        })
    }

    fn subject(job: &coordinator::Input) -> String {
        job.order.to_string()
    }
}

impl Journalled for ParticipantRole {
    const JOURNAL: &'static Table = &roles::participant::JOURNAL;
    const TABLES: &'static [Compared] = &[
        Compared {
            table: "holds",
            rows: ALL_ROWS,
            key: &["order_id"],
            subject: 0,
            columns: &["state", TIMER, "grants", "refused", "coordinator"],
        },
        Compared {
            table: "pools",
            rows: "name <> ''",
            key: &["name"],
            subject: 0,
            columns: &["stocked", "retired", "free", "held", "assigned"],
        },
        Compared {
            table: "units",
            rows: ALL_ROWS,
            key: &["pool", "id"],
            subject: 1,
            columns: &["state", "order_id", "retiring"],
        },
    ];

    fn job(entry: &Named<'_>) -> Result<participant::Input> {
        Ok(participant::Input { now: entry.get("at")?, signal: entry.get::<Stored<_>>("signal")?.0 })
    }

    fn subject(job: &participant::Input) -> String {
        match &job.signal {
            participant::Signal::Add(pool, _) | participant::Signal::Retire(pool, _) => pool.to_string(),
            signal => signal.order().map(ToString::to_string).unwrap_or_default(),
        }
    }
}
