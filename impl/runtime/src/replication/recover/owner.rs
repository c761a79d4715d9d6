//! A restored owner takes back what its replicas have, and nothing is left that its next versions could be mistaken for.

use std::collections::BTreeMap;

use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::recovery::{self, Plan};
use inlockstep_protocol::{DatabaseId, Key, Name};

use super::copies::{Page, Replica, compare};
use crate::driver::Role;
use crate::recovery::{BATCH, Recovery, Report, address};
use crate::replication::owner::role::{Job, OwnerRole, recovery_of};
use crate::replication::owner::stream::Stream;
use crate::replication::replica;
use crate::replication::replica::versions::{self, INDEX};
use crate::store::{Access, Connection, Isolation, Result, StoreError, params};
use crate::transport::nats::Bus;
use crate::{Config, clock};

/// Values of the largest size make this 16 MiB.
const VERSIONS_PER_READ: usize = 64;
const BATCH_BYTES: usize = 8 << 20;

/// The id that its replicas have for this service's database. A provisional one counts only for an empty database.
pub(crate) fn remembered(config: &Config, service: &Name, is_empty: bool) -> Result<Option<DatabaseId>> {
    let mut pins: Vec<Peer> = Vec::new();
    for collection in &config.services[service].owns {
        pins.extend(Replica::all(config, collection)?.into_iter().map(|replica| replica.owner));
    }
    pins.retain(|pin| is_empty || pin.pinned().is_some());
    Ok(recovery::remembered(&pins).cloned())
}

/// Empties the stream of each collection that the service owns, and makes it the recovered database's.
pub(crate) async fn purge_streams(config: &Config, bus: &Bus, report: &mut Report) -> Result<()> {
    for collection in &config.services[&report.service].owns {
        if report.dry_run {
            report.note(format_args!("the stream of {collection} would be purged"));
            continue;
        }
        let purged = Stream::new(bus, collection, &report.database, &config.nats).reset().await;
        let purged = purged.map_err(|error| StoreError::Refused(format!("cannot purge a stream: {error}")))?;
        report.count("events purged from streams", purged);
    }
    Ok(())
}

pub(crate) fn restored(recovery: &mut Recovery<'_>) -> Result<()> {
    for collection in &recovery.config.services[recovery.service].owns {
        let (mut replicas, others): (Vec<_>, Vec<_>) = Replica::all(recovery.config, collection)?
            .into_iter()
            .partition(|replica| recovery::is_copy_of(&replica.owner, &recovery.report.database));
        for Replica { service, owner, .. } in others.iter().filter(|replica| replica.owner.pinned().is_some()) {
            let other = owner.database().map_or("", DatabaseId::as_str);
            let detail =
                format_args!("its copy of {collection} is of database {other}; --replace makes it start again");
            recovery.report.leave("other-database", service, detail);
        }
        for Replica { service, store, .. } in &mut replicas {
            let loss = "Each record's newest version comes back, and its history may have a gap.";
            recovery.check_horizon(service, store, &replica::tables::JOURNAL, loss)?;
        }
        let mut after = None;
        while let Some(Page { plans, last }) = compare(&mut recovery.store, collection, &mut replicas, after.as_ref())?
        {
            take_back(recovery, collection, &mut replicas, &plans)?;
            settle_the_rest(recovery, &replicas, &plans)?;
            after = Some(last);
        }
        recovery.report.note(format_args!("versions of {collection} that no replica had stored are lost"));
    }
    Ok(())
}

fn take_back(
    recovery: &mut Recovery<'_>,
    collection: &Name,
    replicas: &mut [Replica],
    plans: &[(Key, Plan)],
) -> Result<()> {
    let wanted =
        plans.iter().flat_map(|(key, plan)| plan.take.iter().map(move |&(from, version)| (from, key, version)));
    let wanted: Vec<_> = wanted.collect();
    let (mut jobs, mut bytes) = (Vec::new(), 0);
    let mut chunks = wanted.chunks(VERSIONS_PER_READ).peekable();
    while let Some(chunk) = chunks.next() {
        let mut events = Vec::new();
        for (position, replica) in replicas.iter_mut().enumerate() {
            let its = chunk.iter().filter(|(from, ..)| *from == position);
            events.extend(replica.events(its.map(|&(_, key, version)| (key, version)))?);
        }
        events.sort_by(|a, b| (&a.key, a.record.version).cmp(&(&b.key, b.record.version)));
        for event in events {
            let job = Job { collection: collection.clone(), at: clock::now(), input: recovery_of(event) };
            bytes += OwnerRole::weight(&job);
            jobs.push(job);
        }
        if jobs.len() >= BATCH || bytes >= BATCH_BYTES || chunks.peek().is_none() {
            recovery.feed(
                &OwnerRole,
                &jobs,
                |_, _| Vec::new(),
                |report, job, is_back, _| match is_back {
                    true => report.count("versions taken back", 1),
                    false => report.leave(
                        "unfitting",
                        job.input.key(),
                        "a replica's value is not the one that it applied; run the audit",
                    ),
                },
            )?;
            (jobs, bytes) = (Vec::new(), 0);
        }
    }
    Ok(())
}

/// Lists what cannot be taken back, and drops what is parked of it.
fn settle_the_rest(recovery: &mut Recovery<'_>, replicas: &[Replica], plans: &[(Key, Plan)]) -> Result<()> {
    let mut dropped = BTreeMap::<usize, Vec<(&Key, Version)>>::new();
    for (key, plan) in plans {
        for Replica { service, collection, .. } in plan.diverged.iter().map(|&position| &replicas[position]) {
            let detail = format_args!(
                "{service} has another history of it in {collection}, as when the owner ran before its recovery. \
                 Restore the owner again to keep the replica's, or use --replace to keep the owner's"
            );
            recovery.report.leave("diverged", key, detail);
        }
        for &(position, version) in &plan.drop {
            let Replica { service, collection, .. } = &replicas[position];
            let detail = format_args!(
                "{service} had parked its version {version} in {collection}, beyond one that no store has"
            );
            recovery.report.leave("lost", key, detail);
            recovery.report.count("parked versions dropped", 1);
            dropped.entry(position).or_default().push((key, version));
        }
    }
    for (position, versions) in dropped.into_iter().filter(|_| !recovery.report.dry_run) {
        let Replica { service, collection, .. } = &replicas[position];
        let mut store = Connection::open(&address(recovery.config, service)?, Access::Write)?;
        store.transaction(Isolation::Exclusive, |store| {
            versions.iter().try_for_each(|&(key, version)| drop_parked(store, collection, key, version))
        })?;
    }
    Ok(())
}

/// Afterwards the store reads as if the version had never come.
fn drop_parked(store: &mut Connection, collection: &Name, key: &Key, version: Version) -> Result<()> {
    if store.has_table(&INDEX)? {
        let place = versions::places(store, collection, key, version, 1)?;
        versions::remove(store, collection, &[(key.clone(), place)].into())?;
    } else {
        let sql = "DELETE FROM replica_journal WHERE collection = ?1 AND key = ?2 AND version = ?3";
        store.execute(sql, &params![collection, key, version])?;
    }
    let sql = "UPDATE replicas SET parked = parked - 1, revision = revision + 1 WHERE collection = ?1 AND key = ?2";
    store.execute(sql, &params![collection, key])?;
    let sql = "DELETE FROM replicas WHERE collection = ?1 AND key = ?2 AND version IS NULL AND parked = 0
               AND NOT EXISTS (SELECT 1 FROM replica_journal WHERE letter IS NOT NULL AND collection = ?1 AND key = ?2)";
    store.execute(sql, &params![collection, key])
}
