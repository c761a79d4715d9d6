//! A restored coordinator takes its orders back from the participants' holds.

use std::collections::{BTreeSet, HashMap};

use inlockstep_protocol::reservation::coordinator::{Input, Outcome, Signal};
use inlockstep_protocol::reservation::recovery::{Evidence, for_coordinator};
use inlockstep_protocol::reservation::{Decision, Phase};
use inlockstep_protocol::{DatabaseId, Name, OrderId, Time};
use itertools::Itertools;

use crate::Config;
use crate::driver::Finished;
use crate::peers::{self, PeerId};
use crate::recovery::{BATCH, Recovery, Report, open_peer};
use crate::reservation::coordinator::queries;
use crate::reservation::coordinator::role::CoordinatorRole;
use crate::reservation::coordinator::tables::StoredOrder;
use crate::reservation::coordinator::tasks::input;
use crate::reservation::participant;
use crate::reservation::participant::tables::StoredHold;
use crate::store::{Connection, Result, params};

/// The participants that have stores, in reserving order. One that has left `coordinates` may still have holds.
fn participants<'a>(config: &'a Config, coordinator: &Name) -> impl Iterator<Item = &'a Name> {
    let all = config.services[coordinator].coordinates.iter().chain(config.services.keys()).unique();
    all.filter(|name| config.services[*name].participant)
}

/// The database that each participant has pinned for the coordinator, or else that of its newest hold.
pub(crate) fn remembered(config: &Config, service: &Name) -> Result<Vec<DatabaseId>> {
    let mut ids = Vec::new();
    for name in participants(config, service).filter(|name| *name != service) {
        let (mut store, _) = open_peer(config, name)?;
        let newest = "SELECT coordinator FROM holds ORDER BY created_at DESC LIMIT 1";
        ids.extend(match peers::remembered(&mut store, &PeerId::Coordinator)?.pinned() {
            Some(pinned) => Some(pinned.clone()),
            None => store.one(newest, &[], |row| row.get("coordinator"))?,
        });
    }
    Ok(ids)
}

pub(crate) fn restored(recovery: &mut Recovery<'_>, role: &CoordinatorRole) -> Result<()> {
    let (config, service) = (recovery.config, recovery.service);
    let mut stores = Vec::new();
    // A participant in the same database went back with it, so it knows nothing that the coordinator does not.
    for name in participants(config, service).filter(|name| *name != service) {
        stores.push((name, open_peer(config, name)?.0));
    }
    let is_unread = |name: &&Name| stores.iter().all(|(read, _)| read != name);
    let unread: BTreeSet<_> = config.services[service].coordinates.iter().filter(is_unread).cloned().collect();
    if !unread.is_empty() {
        recovery.report.note(format_args!(
            "No store tells what these participants have: {}. A recovered order lacks their units, and may lack their \
             lines. One that only they had heard of stays unknown, until its client places or cancels it.",
            unread.iter().join(", ")
        ));
    }

    recovery.report.note("No other store knows of the orders that were erased since the backup. Erase those again.");
    for (name, store) in &mut stores {
        recovery.check_horizon(
            name,
            store,
            &participant::tables::JOURNAL,
            "An order that it has pruned comes back without its lines there.",
        )?;
    }

    let mut sorter = list_orders(recovery, &mut stores)?;
    let mut batch = Vec::with_capacity(BATCH);
    // An order's last hold comes before its decision, and that before the next hold on any of its units. So the journal
    // gets the decisions in a sequence from which a participant can be recovered in turn.
    let sql = "SELECT order_id, max(at) AS since FROM mentions GROUP BY order_id ORDER BY since, order_id";
    sorter.each(sql, &[], |row| {
        batch.push((row.get("order_id")?, row.get("since")?));
        if batch.len() == BATCH {
            take_back(recovery, role, &mut stores, &unread, std::mem::take(&mut batch))?;
        }
        Ok(())
    })?;
    take_back(recovery, role, &mut stores, &unread, batch)
}

/// Lists each order that has a hold or is unfinished. There may be millions, so they go into a scratch database.
fn list_orders(recovery: &mut Recovery<'_>, stores: &mut [(&Name, Connection)]) -> Result<Connection> {
    let mut sorter = Connection::scratch()?;
    sorter.script("PRAGMA temp_store = FILE; CREATE TABLE mentions (order_id TEXT, at INTEGER)")?;
    sorter.together(|sorter| {
        let mut mention = |store: &mut Connection, sql| {
            store.each(sql, &[], |row| {
                let (order, at): (OrderId, Time) = (row.get("order_id")?, row.get("created_at")?);
                sorter.execute("INSERT INTO mentions VALUES (?1, ?2)", &params![&order, at])
            })
        };
        mention(&mut recovery.store, "SELECT id AS order_id, created_at FROM orders WHERE due >= 0")?;
        stores.iter_mut().try_for_each(|(_, store)| {
            mention(store, "SELECT order_id, created_at FROM holds")?;
            // A tombstone has no time, and is no younger than its store's horizon.
            let pruned = "SELECT order_id, (SELECT until FROM horizons WHERE journal = 'stock_journal') AS created_at
                          FROM hold_tombstones";
            mention(store, pruned)
        })
    })?;
    Ok(sorter)
}

fn take_back(
    recovery: &mut Recovery<'_>,
    role: &CoordinatorRole,
    stores: &mut [(&Name, Connection)],
    unread: &BTreeSet<Name>,
    mut orders: Vec<(OrderId, Time)>,
) -> Result<()> {
    let mut known = HashMap::<OrderId, StoredOrder>::new();
    queries::orders(&mut recovery.store, orders.iter().map(|(id, _)| id), |found| {
        found.map(|order| known.extend([order]))
    })?;
    // A committed order may have been changed or returned since the backup.
    orders.retain(|(id, _)| known.get(id).is_none_or(|order| order.phase() != Phase::Aborted));

    let mut holds = HashMap::<OrderId, Vec<_>>::new();
    for (name, store) in stores {
        participant::queries::holds(store, orders.iter().map(|(id, _)| id), |found| {
            let StoredHold { order, hold, .. } = found?;
            let name = recovery.config.name_in(known.get(&order), name).clone();
            holds.entry(order).or_default().push((name, hold));
            Ok(())
        })?;
    }
    let mut jobs = Vec::new();
    for (id, since) in orders {
        let evidence = Evidence { holds: holds.remove(&id).unwrap_or_default(), unread: unread.clone(), since };
        let is_known = known.get(&id).is_some_and(|order| order.phase().is_final())
            && evidence.holds.iter().all(|(_, hold)| hold.is_as_reserved());
        let signals = for_coordinator(&role.0.database, evidence).into_iter();
        let signals = signals.filter(|signal| !(is_known && matches!(signal, Signal::Recover(_))));
        jobs.extend(signals.map(|signal| input(id.clone(), signal)));
    }
    recovery.feed(role, &jobs, |_, _| Vec::new(), report)
}

fn report(report: &mut Report, job: &Input, changed: bool, Finished { outcome, view }: Finished<CoordinatorRole>) {
    let Some(StoredOrder::Live(order)) = view.order else { return };
    let is_changed = order.changes.revision > 0 && outcome == Outcome::Recovered;
    if let Signal::Recover(Evidence { unread, .. }) = &job.signal
        && is_changed
    {
        report.count("orders found changed", 1);
        if !unread.is_empty() {
            let detail =
                format_args!("Its lines may not be what it has at {}. Compare them.", unread.iter().join(", "));
            report.leave("changed", &job.order, detail);
        }
    }
    match (outcome, order.stage.phase().decision()) {
        (Outcome::Recovered, Some(Decision::Commit)) => report.count("orders found committed", 1),
        (Outcome::Recovered, _) => report.count("orders found aborted", 1),
        (Outcome::Returning, _) => {
            report.count("orders found returned", 1);
            if let Some(unread) = order.rebuilt_without.filter(|unread| !unread.is_empty()) {
                let unread = unread.iter().join(", ");
                let detail =
                    format_args!("It was forgotten, so its return is not sent to {unread}. See to that yourself.");
                report.leave("returned", &job.order, detail);
            }
        }
        (Outcome::Doubtful, _) => {
            report.count("orders marked doubtful", changed.into());
            let holders =
                order.parts.iter().filter(|part| part.units.is_some()).map(|part| &part.participant).join(", ");
            let holders = if holders.is_empty() { "no participant" } else { &holders };
            let detail = format_args!(
                "It is held at {holders}, and its client may have been told a decision. Once the services run, end it \
                 with `lockstep orders resolve`."
            );
            report.leave("doubtful", &job.order, detail);
        }
        (_, _) => {}
    }
}

pub(crate) fn replaced(recovery: &mut Recovery<'_>) -> Result<()> {
    let (config, database) = (recovery.config, recovery.report.database.clone());
    for name in participants(config, recovery.service).filter(|name| *name != recovery.service).collect::<Vec<_>>() {
        recovery.introduce(name, &PeerId::Coordinator)?;
        let orphans = "SELECT order_id FROM holds WHERE due >= 0 AND state || '' = 'held' AND coordinator <> ?1";
        open_peer(config, name)?.0.each(orphans, &params![&database], |row| {
            let detail = format_args!("{name} holds it for the old database. End it with `lockstep holds free`.");
            recovery.report.leave("orphaned", row.get::<OrderId>("order_id")?, detail);
            Ok(())
        })?;
    }
    Ok(())
}
