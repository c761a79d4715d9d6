//! A restored participant takes its holds back from the coordinator's orders.

use std::collections::HashMap;

use inlockstep_protocol::reservation::HoldState;
use inlockstep_protocol::reservation::participant::{Input, Outcome, Signal};
use inlockstep_protocol::reservation::recovery::{Pass, dropped, implied_hold};
use inlockstep_protocol::{DatabaseId, Name, OrderId};

use crate::Config;
use crate::driver::Finished;
use crate::peers::{self, PeerId};
use crate::recovery::{BATCH, Recovery, Report, open_peer};
use crate::reservation::coordinator::tables::{JOURNAL, ORDERS, TOMBSTONES, read_order, read_tombstone};
use crate::reservation::participant::queries;
use crate::reservation::participant::role::{ParticipantRole, Rows};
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
    let (mut store, _) = open_peer(config, coordinator)?;
    for name in config.names_of(service) {
        if let Some(pinned) = peers::remembered(&mut store, &PeerId::Participant(name.clone()))?.pinned() {
            return Ok(Some(pinned.clone()));
        }
    }
    Ok(None)
}

pub(crate) fn restored(recovery: &mut Recovery<'_>, role: &ParticipantRole) -> Result<()> {
    let (config, service) = (recovery.config, recovery.service);
    recovery.report.note(
        "No other store knows of the units that were added or retired since the backup, or returned without the \
         coordinator hearing of it. Do those again.",
    );
    let Some(coordinator) = coordinator(config, service) else { return Ok(()) };
    let (mut orders, database) = open_peer(config, coordinator)?;
    let loss = "The units of a committed order that it has pruned, and that the backup lacks, count as free.";
    recovery.check_horizon(coordinator, &mut orders, &JOURNAL, loss)?;
    free_dropped(recovery, role, &mut orders, &database)?;
    for &pass in Pass::ALL {
        let (table, sql) = match pass {
            Pass::Pruned => {
                end_pruned(recovery, role, &mut orders, &database)?;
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
        let sql = format!("{sql} AND seq > ?1 AND seq <= ?2 ORDER BY seq");
        for after in (0..orders.last_seq(table)?).step_by(BATCH) {
            let ids: Vec<OrderId> = orders.all(&sql, &params![after, after + BATCH as i64], |row| row.get("id"))?;
            let mut holds = HashMap::new();
            let mut imply = |(id, order)| {
                let hold = implied_hold(&order, &database, config.name_in(Some(&order), service), None);
                holds.extend(hold.filter(|_| Pass::of(&order) == pass).map(|hold| (id, hold)));
            };
            orders.together(|it| {
                it.select(&ORDERS, ids.iter().map(|id| params![id]), |row| read_order(row).map(&mut imply))
            })?;
            let job = |id| holds.remove(&id).map(|hold| input(Signal::Recover(id, hold)));
            let jobs: Vec<_> = ids.into_iter().filter_map(job).collect();
            recovery.feed(role, &jobs, Rows::returns_before, report)?;
        }
    }
    for pool in queries::in_deficit(&mut recovery.store)? {
        let detail = format_args!(
            "Its orders have {} more than it has, so it refuses reserves. Send its adjustments since the backup again; \
             one that it still has counts once.",
            pool.deficit.unwrap_or_default()
        );
        recovery.report.leave("deficit", pool.pool, detail);
    }
    Ok(())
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

fn report(report: &mut Report, job: &Input, _: bool, Finished { outcome, view }: Finished<ParticipantRole>) {
    match (outcome, &job.signal) {
        (Outcome::Returned, _) => report.count("units found returned", 1),
        (Outcome::Recovered, Signal::Recover(_, known)) => match known.state() {
            HoldState::Held => report.count("holds found held", 1),
            HoldState::Assigned => report.count("holds found assigned", 1),
            HoldState::Returned => report.count("holds found returned", 1),
            HoldState::Released => report.count("holds found released", 1),
        },
        (Outcome::Contradicted, Signal::Recover(order, known)) => {
            let here =
                view.map_or("another order holds its units".to_owned(), |hold| format!("it is {}", hold.state()));
            let detail = format_args!("By the coordinator it is {} here, but {here}. It stays so.", known.state());
            report.leave("contradicted", order, detail);
        }
        (_, _) => {}
    }
}

pub(crate) fn replaced(recovery: &mut Recovery<'_>) -> Result<()> {
    let (config, service) = (recovery.config, recovery.service);
    let Some(coordinator) = coordinator(config, service) else { return Ok(()) };
    recovery.report.note("Units that earlier orders were given can be sold again, if the new database has them free.");
    config.names_of(service).try_for_each(|name| recovery.introduce(coordinator, &PeerId::Participant(name.clone())))
}
