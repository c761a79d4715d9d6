//! A restored participant takes its holds back from the coordinator's orders.

use std::collections::HashMap;
use std::sync::Mutex;

use inlockstep_protocol::reservation::participant::{Input, Outcome, Signal};
use inlockstep_protocol::reservation::recovery::{Pass, dropped, implied_hold};
use inlockstep_protocol::reservation::{Hold, HoldState};
use inlockstep_protocol::{DatabaseId, Name, OrderId};

use super::tables::Tables;
use crate::Config;
use crate::driver::Finished;
use crate::peers::{self, PeerId};
use crate::recovery::{BATCH, PeerStore, Recovery, Report, open_peer_if_used};
use crate::reservation::coordinator::tables::{JOURNAL, ORDERS, StoredOrder, TOMBSTONES, read_order, read_tombstone};
use crate::reservation::participant::queries;
use crate::reservation::participant::role::ParticipantRole;
use crate::reservation::participant::tables::{HOLDS, read_hold};
use crate::reservation::participant::tasks::input;
use crate::retention::Horizon;
use crate::store::{Connection, Page, PageRequest, Result, params};

/// The coordinator, unless it shares the participant's database and so knows no more than it does.
fn coordinator<'a>(config: &'a Config, participant: &Name) -> Option<&'a Name> {
    let mut others = config.services.iter().filter(|(name, _)| *name != participant);
    others.find(|(_, settings)| !settings.coordinates.is_empty()).map(|(name, _)| name)
}

/// The database that the coordinator has pinned for the participant, under each of its names.
pub(crate) fn remembered(config: &Config, service: &Name) -> Result<Option<DatabaseId>> {
    let Some(coordinator) = coordinator(config, service) else { return Ok(None) };
    let Some((mut store, _)) = open_peer_if_used(config, coordinator)? else { return Ok(None) };
    for name in config.names_of(service) {
        if let Some(pinned) = peers::remembered(&mut store, &PeerId::Participant(name.clone()))?.pinned() {
            return Ok(Some(pinned.clone()));
        }
    }
    Ok(None)
}

/// Gives the orders whose holds it could not bring to where the coordinator has them. `others` are the stores that are
/// recovered beside this one.
pub(crate) fn restored(
    recovery: &mut Recovery<'_>,
    role: &ParticipantRole,
    others: &mut [Recovery<'_>],
) -> Result<Vec<OrderId>> {
    let (config, service) = (recovery.config, recovery.service);
    recovery.report.note(
        "No other store knows of the units that were added or retired since the backup, or returned without the \
         coordinator hearing of it. Do those again.",
    );
    let mut contradicted = Vec::new();
    let Some((coordinator, mut orders, database)) = PeerStore::all(config, coordinator(config, service), others)?.pop()
    else {
        return Ok(contradicted);
    };
    let mut tables = role.table_pools.clone().map(|pools| Tables::open(recovery, pools)).transpose()?;
    let role =
        &ParticipantRole::new(role.machine.clone(), role.table_pools.clone().filter(|_| !recovery.report.dry_run));
    let loss = "The units of a committed order that it has pruned, and that the backup lacks, count as free.";
    recovery.check_horizon(coordinator, &mut orders, &JOURNAL, loss)?;
    free_dropped(recovery, role, &mut orders, &database)?;
    // The thread that reads ahead shares this connection, since a dry run's copy has no other.
    let orders = Mutex::new(orders);
    let orders = || orders.lock().expect("nothing panics under this lock");
    for &pass in Pass::ALL {
        let (table, sql) = match pass {
            Pass::Pruned => {
                end_pruned(recovery, role, &mut orders(), &database)?;
                continue;
            }
            Pass::Aborted => (&ORDERS, "SELECT id FROM orders WHERE phase || '' IN ('aborting', 'aborted')"),
            // A commit's place is that of the journal entry that decided it.
            Pass::Committed => (
                &JOURNAL,
                "SELECT order_id AS id FROM order_journal WHERE entered = 1 AND phase IN ('committing', 'committed')
                 AND outcome IN ('confirmed', 'recovered', 'resolved')",
            ),
            Pass::Undecided => (&ORDERS, "SELECT id FROM orders WHERE phase || '' IN ('reserving', 'held')"),
        };
        let (sql, last) = (format!("{sql} AND seq > ?1 AND seq <= ?2 ORDER BY seq"), orders().last_seq(table)?);
        let imply = |order: &StoredOrder| {
            implied_hold(order, &database, config.name_in(Some(order), service), None)
                .filter(|_| Pass::of(order) == pass)
        };
        let batches = (0..last).step_by(BATCH).map(|after| implied_holds(&mut orders(), &sql, after, imply));
        recovery.each_batch(batches, |recovery, holds| {
            let jobs: Vec<_> = holds.into_iter().map(|(id, hold)| input(Signal::Recover(id, hold))).collect();
            tables.iter_mut().try_for_each(|tables| tables.register(recovery, &jobs))?;
            let mut failure = Ok(());
            let mut is_earlier = |other: &OrderId, order: &OrderId| {
                was_committed_earlier(&mut orders(), other, order)
                    .map_err(|error| failure = Err(error))
                    .unwrap_or(false)
            };
            recovery.feed(
                role,
                &jobs,
                |rows, job| rows.returns_before(job, &mut is_earlier),
                |log, job, changed, finished| {
                    contradicted
                        .extend(job.signal.order().filter(|_| finished.outcome == Outcome::Contradicted).cloned());
                    report(log, job, changed, finished);
                },
            )?;
            failure
        })?;
    }
    tables.into_iter().try_for_each(|tables| tables.report(recovery))?;
    for pool in queries::in_deficit(&mut recovery.store)? {
        let detail = format_args!(
            "Its orders have {} more than it has, so it refuses reserves. Send its adjustments since the backup again; \
             one that it still has counts once.",
            pool.deficit.unwrap_or_default()
        );
        recovery.report.leave("deficit", pool.pool, detail);
    }
    Ok(contradicted)
}

/// The holds that the orders `imply`, in the sequence in which `sql` finds those among one batch of numbers.
fn implied_holds(
    orders: &mut Connection,
    sql: &str,
    after: i64,
    imply: impl Fn(&StoredOrder) -> Option<Hold>,
) -> Result<Vec<(OrderId, Hold)>> {
    let ids: Vec<OrderId> = orders.all(sql, &params![after, after + BATCH as i64], |row| row.get("id"))?;
    let mut holds = HashMap::new();
    let mut keep = |(id, order)| holds.extend(imply(&order).map(|hold| (id, hold)));
    orders.together(|it| it.select(&ORDERS, ids.iter().map(|id| params![id]), |row| read_order(row).map(&mut keep)))?;
    Ok(ids.iter().filter_map(|id| holds.remove_entry(id)).collect())
}

/// Whether the coordinator had decided to commit `other` when `order` was placed. An order that it has pruned is older than
/// any that it has.
fn was_committed_earlier(orders: &mut Connection, other: &OrderId, order: &OrderId) -> Result<bool> {
    let sql = "SELECT seq, outcome FROM order_journal
               WHERE created_at = (SELECT created_at FROM orders WHERE id = ?1) AND order_id = ?1";
    let mut entries =
        |id: &OrderId| orders.all(sql, &params![id], |row| Ok((row.get::<i64>("seq")?, row.get::<String>("outcome")?)));
    let placed = entries(order)?.into_iter().map(|(seq, _)| seq).min();
    let history = entries(other)?;
    let decided =
        history.iter().filter(|(.., outcome)| ["confirmed", "recovered", "resolved"].contains(&outcome.as_str()));
    if let Some(decided) = decided.map(|(seq, ..)| *seq).min() {
        return Ok(Some(decided) < placed);
    }
    Ok(orders.one("SELECT id FROM order_tombstones WHERE id = ?1", &params![other], |_| Ok(()))?.is_some())
}

/// Frees the units that the backup has as held, and that a change of their order has dropped.
fn free_dropped(
    recovery: &mut Recovery<'_>,
    role: &ParticipantRole,
    orders: &mut Connection,
    database: &DatabaseId,
) -> Result<()> {
    let mut page = PageRequest { after: String::new(), limit: BATCH };
    loop {
        let Page { items, next } = queries::undecided(&mut recovery.store, page)?;
        let holds: HashMap<_, _> = items.into_iter().map(|stored| (stored.order, stored.hold)).collect();
        let mut jobs = Vec::new();
        let mut plan = |(id, order): (OrderId, _)| {
            let known = implied_hold(&order, database, recovery.config.name_in(Some(&order), recovery.service), None);
            jobs.extend(known.iter().flat_map(|known| dropped(&id, known, &holds[&id])).map(input));
        };
        let ids = holds.keys().map(|id| params![id]);
        orders.together(|orders| orders.select(&ORDERS, ids, |row| read_order(row).map(&mut plan)))?;
        recovery.feed(role, &jobs, |_, _| Vec::new(), report)?;
        let Some(after) = next else { return Ok(()) };
        page = PageRequest { after, limit: BATCH };
    }
}

/// Ends each hold of the backup as its order has ended, where only the order's tombstone is left to say how.
fn end_pruned(
    recovery: &mut Recovery<'_>,
    role: &ParticipantRole,
    orders: &mut Connection,
    database: &DatabaseId,
) -> Result<()> {
    if Horizon::read(orders, &JOURNAL)?.until.is_none() {
        return Ok(());
    }
    let sql = format!("SELECT {} FROM holds WHERE order_id > ?1 ORDER BY order_id LIMIT ?2", HOLDS.column_list());
    let mut after = String::new();
    loop {
        let holds = recovery.store.all(&sql, &params![&after, BATCH], read_hold)?;
        let Some(last) = holds.last() else { return Ok(()) };
        after = last.order.to_string();
        let holds: HashMap<_, _> = holds.into_iter().map(|stored| (stored.order, stored.hold)).collect();
        let mut jobs = Vec::new();
        let mut imply = |(id, order): (OrderId, _)| {
            let hold = implied_hold(&order, database, recovery.service, holds.get(&id));
            jobs.extend(hold.map(|hold| input(Signal::Recover(id, hold))));
        };
        let ids = holds.keys().map(|id| params![id]);
        orders.together(|orders| orders.select(&TOMBSTONES, ids, |row| read_tombstone(row).map(&mut imply)))?;
        recovery.feed(role, &jobs, |_, _| Vec::new(), report)?;
    }
}

fn report(report: &mut Report, job: &Input, _: bool, Finished { outcome, .. }: Finished<ParticipantRole>) {
    match (outcome, &job.signal) {
        (Outcome::Returned, _) => report.count("units found returned", 1),
        (Outcome::Recovered, Signal::Recover(_, known)) => match known.state() {
            HoldState::Held => report.count("holds found held", 1),
            HoldState::Assigned => report.count("holds found assigned", 1),
            HoldState::Returned => report.count("holds found returned", 1),
            HoldState::Released => report.count("holds found released", 1),
        },
        (_, _) => {}
    }
}

pub(crate) fn replaced(recovery: &mut Recovery<'_>) -> Result<()> {
    let (config, service) = (recovery.config, recovery.service);
    let Some(coordinator) = coordinator(config, service) else { return Ok(()) };
    recovery.report.note("Units that earlier orders were given can be sold again, if the new database has them free.");
    config.names_of(service).try_for_each(|name| recovery.introduce(coordinator, &PeerId::Participant(name.clone())))
}
