//! A restored owner takes back what its replicas have, and nothing is left that its next versions could be mistaken for.

use std::collections::BTreeMap;

use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::replication::owner::Input;
use inlockstep_protocol::replication::recovery::{self, Plan};
use inlockstep_protocol::replication::replica::Input::Unpark;
use inlockstep_protocol::{DatabaseId, Key, Name};
use itertools::Itertools;

use super::copies::{Page, Replica, compare};
use super::stream::Streamed;
use crate::driver::{Role, run_under_lock};
use crate::recovery::{BATCH, Recovery, Report, address};
use crate::replication::owner::role::{Job, OwnerRole};
use crate::replication::owner::stream::Stream;
use crate::replication::replica;
use crate::replication::replica::job::{self, Subject};
use crate::replication::replica::role::ReplicaRole;
use crate::store::{Result, Storage, Store, StoreError, Stored, params};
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

/// Takes the copies of the service's own streams out of `streamed`.
pub(crate) fn restored(recovery: &mut Recovery<'_>, streamed: &mut Vec<Streamed>) -> Result<()> {
    for collection in &recovery.config.services[recovery.service].owns {
        let (mut replicas, others): (Vec<_>, Vec<_>) = Replica::all(recovery.config, collection)?
            .into_iter()
            .partition(|replica| recovery::is_copy_of(&replica.owner, &recovery.report.database));
        for replica in others.iter().filter(|replica| replica.owner.pinned().is_some()) {
            let other = replica.owner.database().map_or("", DatabaseId::as_str);
            let detail =
                format_args!("its copy of {collection} is of database {other}; --replace makes it start again");
            recovery.report.leave("other-database", replica.name(), detail);
        }
        for Replica { service, store, .. } in &mut replicas {
            let loss = "Each record's newest version comes back, and its history may have a gap.";
            service.iter().try_for_each(|it| recovery.check_horizon(it, store, &replica::tables::JOURNAL, loss))?;
        }
        replicas.extend(streamed.extract_if(.., |it| it.copy.collection == *collection).map(|it| it.copy));
        let mut after = None;
        while let Some(Page { plans, last }) = compare(&mut recovery.store, collection, &mut replicas, after.as_ref())?
        {
            recovery.commit(|recovery| drop_overtaken_changes(recovery, collection, &plans))?;
            take_back(recovery, collection, &mut replicas, &plans)?;
            settle_the_rest(recovery, &replicas, &plans)?;
            after = Some(last);
        }
        recovery.report.note(format_args!(
            "Versions of {collection} that neither a replica nor the stream had are lost, and so are such erasures. Write \
             and erase again."
        ));
    }
    Ok(())
}

/// What the backup has queued for a key became the versions that are taken back. Taken again, it would undo the later
/// ones, and bring back what was erased.
fn drop_overtaken_changes(recovery: &mut Recovery<'_>, collection: &Name, plans: &[(Key, Plan)]) -> Result<()> {
    if !recovery.config.services[recovery.service].has_capture_queue() {
        return Ok(());
    }
    let taken: BTreeMap<_, _> = plans.iter().map(|(key, plan)| (key, plan.take.len())).filter(|it| it.1 > 0).collect();
    let sql = "DELETE FROM capture_queue WHERE collection = ?1
               AND key = ANY (ARRAY(SELECT json_array_elements_text(?2::text::json))) RETURNING key";
    let parameters = params![collection, Stored(Vec::from_iter(taken.keys()))];
    let dropped: Vec<Key> = recovery.store.all(sql, &parameters, |row| row.get("key"))?;
    recovery.report.count("queued changes dropped", dropped.len() as u64);
    // A sweep brings a captured key level with its row.
    let is_swept = recovery.config.services[recovery.service].capture_of(collection).is_some();
    for (key, _) in dropped.iter().counts().into_iter().filter(|(key, count)| !is_swept && *count > taken[key]) {
        let detail =
            format_args!("The backup had more calls for it in {collection} than versions came back. Check it.");
        recovery.report.leave("queued", key, detail);
    }
    Ok(())
}

fn take_back(
    recovery: &mut Recovery<'_>,
    collection: &Name,
    replicas: &mut [Replica],
    plans: &[(Key, Plan)],
) -> Result<()> {
    let wanted = plans.iter().flat_map(|(key, plan)| plan.take.iter().map(move |&(from, head)| (from, key, head)));
    let wanted: Vec<_> = wanted.collect();
    let (mut jobs, mut bytes) = (Vec::new(), 0);
    let mut chunks = wanted.chunks(VERSIONS_PER_READ).peekable();
    while let Some(chunk) = chunks.next() {
        let mut events = Vec::new();
        for (position, replica) in replicas.iter_mut().enumerate() {
            let its = chunk.iter().filter(|(from, ..)| *from == position);
            events.extend(replica.events(its.map(|&(_, key, head)| (key, head.version)))?);
        }
        events.sort_by(|a, b| (&a.key, a.record.version).cmp(&(&b.key, b.record.version)));
        for mut event in events {
            let planned =
                chunk.iter().find(|(_, key, head)| (*key, head.version) == (&event.key, event.record.version));
            event.chain = planned.and_then(|(.., head)| head.chain);
            let job = Job { collection: collection.clone(), at: clock::now(), input: Input::Recover(event) };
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
    let mut dropped = BTreeMap::<usize, Vec<job::Job>>::new();
    for (key, plan) in plans {
        for replica in plan.diverged.iter().map(|&position| &replicas[position]) {
            let (service, collection) = (replica.name(), &replica.collection);
            let detail = format_args!(
                "{service} has another history of it in {collection}, as when the owner ran before its recovery. \
                 Restore the owner again to keep the replica's, or use --replace to keep the owner's"
            );
            recovery.report.leave("diverged", key, detail);
        }
        for &(position, version) in &plan.drop {
            let (service, collection) = (replicas[position].name(), &replicas[position].collection);
            let detail =
                format_args!("{service} had its version {version} in {collection}, beyond one that no store has");
            recovery.report.leave("lost", key, detail);
            recovery.report.count("parked versions dropped", 1);
            let subject = Subject { collection: collection.clone(), key: Some(key.clone()) };
            dropped.entry(position).or_default().push(job::Job::bare(subject, Unpark(version), clock::now()));
        }
    }
    recovery.keep_left()?;
    for (position, jobs) in dropped.into_iter().filter(|_| !recovery.report.dry_run) {
        let Some(service) = &replicas[position].service else { continue };
        Store::open(address(recovery.config, service)?, service)?
            .between_commits(&replica::tables::JOURNAL, |store| {
                run_under_lock(&ReplicaRole::default(), store, &jobs).map(drop)
            })?;
    }
    Ok(())
}
