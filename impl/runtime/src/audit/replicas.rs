//! Replication's properties: a replica's history by itself, and against its owner's.
//!
//! The replica is read first. The owner only ever gains versions, so a write in between makes the replica look behind,
//! which is no violation.

use std::collections::{BTreeMap, HashMap};

use inlockstep_protocol::replication::properties::{faithful, in_order_once, never_leads, stays_erased};
use inlockstep_protocol::replication::replica::Outcome;
use inlockstep_protocol::replication::{Content, Head, Version};
use inlockstep_protocol::{Key, Name};

use super::audited::Audited;
use super::cells::{self, Shown, in_batches, readable};
use super::findings::{DURABLE, Findings, MATCHES_JOURNAL, STAYS_ERASED};
use crate::replication::erasures;
use crate::replication::owner::tables::{JOURNAL, RECORDS};
use crate::replication::records::read_record;
use crate::replication::replica::versions::{Places, each_stored_of_keys};
use crate::replication::{owner, replica};
use crate::retention::KEPT;
use crate::store::{Connection, Isolation, Result, Row, params};

const PAGE: usize = 500;

/// A version that a replica has stored.
struct Copy {
    key: Key,
    head: Head,
    is_applied: bool,
    is_jump: bool,
}

/// A followed collection has no `owner` to compare with.
pub(super) fn check(
    replica: &Audited,
    collection: &Name,
    first: Version,
    owner: Option<&Audited>,
    found: &mut Findings,
) -> Result<()> {
    let mut stored = replica.open()?;
    let mut owner = owner.map(Audited::open).transpose()?;
    if let Some(owner) = &mut owner {
        let sql = "SELECT key, version FROM replicas WHERE collection = ?1 AND version IS NOT NULL";
        let read = |row: &Row<'_>| Ok((row.get("key")?, row.get("version")?));
        in_batches(&mut stored, sql, &params![collection], read, |latest| {
            check_latest(&replica.name, collection, latest, owner, found)
        })?;
    }

    let mut after = None::<String>;
    loop {
        let (mut copies, mut last) = (Vec::new(), None);
        stored.transaction(Isolation::Snapshot, |stored| {
            read_page(stored, &replica.name, collection, &mut after, found).map(|page| copies = page)
        })?;
        for Copy { key, head, is_jump, .. } in copies.iter().filter(|copy| copy.is_applied) {
            let before = last.replace((key, head.version)).filter(|(last, _)| *last == key);
            // A jump that went back would change nothing when the journal is run again, and shows there.
            if !is_jump {
                found.check(&replica.name, in_order_once(key, first, before.map(|(_, version)| version), head.version));
            }
        }
        if let Some(owner) = &mut owner {
            copies.chunks(PAGE).try_for_each(|copies| check_values(&replica.name, collection, copies, owner, found))?;
        }
        if after.is_none() {
            return Ok(());
        }
    }
}

/// All versions of the keys that follow `after`, in order. That moves on to the last of them, or to none at the end.
fn read_page(
    stored: &mut Connection,
    service: &Name,
    collection: &Name,
    after: &mut Option<String>,
    found: &mut Findings,
) -> Result<Vec<Copy>> {
    let sql =
        "SELECT key, version, entry, recent FROM replicas WHERE collection = ?1 AND key > ?2 ORDER BY key LIMIT ?3";
    let mut heads = BTreeMap::<Key, (Option<Version>, Option<i64>)>::new();
    stored.each(sql, &params![collection, after.take().unwrap_or_default(), PAGE], |row| {
        *after = readable(row.get("key"))?;
        let head = || row.get::<Places>("recent").and(Ok((row.get("key")?, (row.get("version")?, row.get("entry")?))));
        match head() {
            Ok(head) => heads.extend([head]),
            Err(cause) => {
                let key = after.as_deref().unwrap_or_default();
                found.add(service, MATCHES_JOURNAL, key, format_args!("the row of {key:?} in replicas: {cause}"));
            }
        }
        Ok(())
    })?;
    let (mut copies, mut unseen) = (Vec::new(), heads.clone());
    each_stored_of_keys(stored, collection, heads.keys(), &["value", "outcome"], |row| {
        let Some((key, head)) = readable(row.get::<Key>("key"))?.zip(readable(read_record(row))?.map(|it| it.head()))
        else {
            return Ok(());
        };
        let (latest, entry) = heads.get(&key).copied().unwrap_or_default();
        if latest == Some(head.version) && entry == row.get("seq")? {
            unseen.remove(&key);
        }
        let is_jump = [Outcome::Jumped.name(), KEPT].contains(&row.get::<String>("outcome")?.as_str());
        copies.push(Copy { key, head, is_applied: Some(head.version) <= latest, is_jump });
        Ok(())
    })?;
    for (key, latest) in unseen.iter().filter_map(|(key, (latest, _))| Some((key, (*latest)?))) {
        let detail = format_args!("the row of {key} does not lead to the entry of its version {latest}");
        found.add(service, MATCHES_JOURNAL, key, detail);
    }
    copies.sort_by(|a, b| (&a.key, a.head.version).cmp(&(&b.key, b.head.version)));
    Ok(copies)
}

fn check_latest(
    service: &Name,
    collection: &Name,
    latest: &[(Key, Version)],
    owner: &mut Connection,
    found: &mut Findings,
) -> Result<()> {
    let mut owned: HashMap<Key, Option<Version>> = HashMap::new();
    owner.together(|owner| {
        owner.select_columns(&RECORDS, &["version"], latest.iter().map(|(key, _)| params![collection, key]), |row| {
            owned.insert(row.get("key")?, readable(row.get("version"))?);
            Ok(())
        })
    })?;
    for (key, version) in latest {
        found.check(service, never_leads(key, Some(*version), owned.get(key).copied().flatten()));
    }
    Ok(())
}

fn check_values(
    service: &Name,
    collection: &Name,
    copies: &[Copy],
    owner: &mut Connection,
    found: &mut Findings,
) -> Result<()> {
    let mut written = HashMap::new();
    owner.together(|owner| {
        let keys = copies.iter().map(|copy| params![collection, &copy.key, copy.head.version]);
        owner.select_columns(&JOURNAL, &["value"], keys, |row| {
            let version: (Key, Version) = (row.get("key")?, row.get("version")?);
            written.insert(version, readable(row.get::<Content>("value"))?.map(|content| content.fingerprint()));
            Ok(())
        })
    })?;
    for Copy { key, head, is_applied, .. } in copies {
        let wrote = written.get(&(key.clone(), head.version));
        found.check(service, faithful(key, *head, wrote.copied().flatten()));
        // Below its newest version, what the owner lacks is pruned or erased.
        let newer = "SELECT version FROM records WHERE collection = ?1 AND key = ?2 AND version > ?3";
        if wrote.is_none()
            && !is_applied
            && owner.one(newer, &params![collection, key, head.version], |_| Ok(()))?.is_none()
        {
            let detail =
                format_args!("the replica has parked version {} of {key}, which the owner does not have", head.version);
            found.add(service, DURABLE, key, detail);
        }
    }
    Ok(())
}

/// No store has a version from before its own mark.
pub(super) fn check_erasures(store: &Audited, found: &mut Findings) -> Result<()> {
    let mut stored = store.open()?;
    for side in [owner::tables::SIDE, replica::tables::SIDE] {
        if !erasures::exist(&mut stored, side)? {
            continue;
        }
        // Every entry comes back, since a query that is silent for long is given up.
        let sql = format!(
            "SELECT key, version, (SELECT e.version FROM erasures AS e
                 WHERE e.side = ?1 AND e.collection = j.collection AND e.key = j.key) AS mark
             FROM {side}_journal AS j WHERE version + 0 IS NOT NULL"
        );
        stored.each(&sql, &params![side], |row| {
            let (key, version, mark): (String, Version, Option<Version>) =
                (row.get("key")?, row.get("version")?, row.get("mark")?);
            if let Some(mark) = mark.filter(|_| !stays_erased(mark, mark, Some(version))) {
                let detail = format_args!("{key} was erased by version {mark}, and the {side} has version {version}");
                found.add(&store.name, STAYS_ERASED, &key, detail);
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The relay would publish a row of the outbox that has no version behind it as a delete.
pub(super) fn check_outbox(owner: &Audited, found: &mut Findings) -> Result<()> {
    let sql = "SELECT key, version FROM outbox AS o WHERE NOT EXISTS (
                   SELECT 1 FROM owner_journal AS j
                   WHERE j.collection = o.collection AND j.key = o.key AND j.version = o.version)";
    owner.open()?.each(sql, &[], |row| {
        let cells = cells::read(row, &["key", "version"]);
        let (key, version) = (Shown(&cells[0]), Shown(&cells[1]));
        let detail = format_args!("the outbox has version {version} of {key}, which no turn of the journal made");
        found.add(&owner.name, MATCHES_JOURNAL, &key, detail);
        Ok(())
    })
}
