//! A restored coordinator takes its orders back from the participants' holds.

use std::collections::{BTreeSet, HashMap};

use inlockstep_protocol::reservation::coordinator::{Input, Outcome, Signal};
use inlockstep_protocol::reservation::recovery::{Evidence, for_coordinator};
use inlockstep_protocol::reservation::{Decision, Hold, Order, Part};
use inlockstep_protocol::{DatabaseId, Name, OrderId, Time};
use itertools::Itertools;

use crate::Config;
use crate::driver::Finished;
use crate::peers::{self, PeerId};
use crate::recovery::{BATCH, Left, PeerStore, Recovery, Report, open_peer_if_used};
use crate::reservation::coordinator::queries::{self, Disputed};
use crate::reservation::coordinator::role::CoordinatorRole;
use crate::reservation::coordinator::tables::{ORDERS, StoredOrder, read_whole};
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
        let Some((mut store, _)) = open_peer_if_used(config, name)? else { continue };
        let newest = "SELECT coordinator FROM holds ORDER BY created_at DESC LIMIT 1";
        ids.extend(match peers::remembered(&mut store, &PeerId::Coordinator)?.pinned() {
            Some(pinned) => Some(pinned.clone()),
            None => store.one(newest, &[], |row| row.get("coordinator"))?,
        });
    }
    Ok(ids)
}

type Stores<'a> = Vec<(&'a Name, PeerStore<'a>, DatabaseId)>;

/// The participants that have a store to read, under all of their names, and those of the coordinator's that have none.
struct Witnesses<'a> {
    read: BTreeSet<&'a Name>,
    unread: BTreeSet<Name>,
}

/// An order, the time of its last hold, and its holds by participant.
type Found<'a> = (OrderId, Time, Vec<(&'a Name, Hold)>);

fn witnesses<'a>(recovery: &Recovery<'a>, others: &'a mut [Recovery<'_>]) -> Result<(Stores<'a>, Witnesses<'a>)> {
    let (config, service) = (recovery.config, recovery.service);
    // A participant in the same database went back with it, so it knows nothing that the coordinator does not.
    let stores = PeerStore::all(config, participants(config, service).filter(|name| *name != service), others)?;
    let is_unread = |name: &&Name| stores.iter().all(|(read, ..)| read != name);
    let unread = config.services[service].coordinates.iter().filter(is_unread).cloned().collect();
    let read = stores.iter().flat_map(|(name, ..)| config.names_of(name)).collect();
    Ok((stores, Witnesses { read, unread }))
}

/// `others` are the stores that are recovered beside this one.
pub(crate) fn restored(recovery: &mut Recovery<'_>, role: &CoordinatorRole, others: &mut [Recovery<'_>]) -> Result<()> {
    let restored: Vec<_> = others.iter().map(|other| other.service.clone()).collect();
    let (mut stores, witnesses) = witnesses(recovery, others)?;
    if !witnesses.unread.is_empty() {
        recovery.report.note(format_args!(
            "No store tells what these participants have: {}. A forgotten order comes back without their lines. \
             One that only they had heard of stays unknown, until its client places or cancels it.",
            witnesses.unread.iter().join(", ")
        ));
    }

    recovery.report.note("No other store knows of the orders that were erased since the backup. Erase those again.");
    for (name, store, _) in &mut stores {
        recovery.check_horizon(
            name,
            store,
            &participant::tables::JOURNAL,
            "An order that it has pruned comes back without its lines there.",
        )?;
    }

    let mut sorter = list_orders(recovery, &mut stores)?;
    // An order's last hold comes before its decision, and that before the next hold on any of its units. So the journal
    // gets the decisions in a sequence from which a participant can be recovered in turn.
    sorter.script("CREATE TABLE sorted AS SELECT order_id, max(at) AS since FROM mentions GROUP BY order_id ORDER BY since, order_id")?;
    let orders = sorter.one("SELECT count(*) AS count FROM sorted", &[], |row| row.get("count"))?.unwrap_or(0);
    let sql = "SELECT order_id, since FROM sorted WHERE rowid > ?1 ORDER BY rowid LIMIT ?2";
    let batches = (0..orders).step_by(BATCH).map(|after: usize| {
        let batch = sorter.all(sql, &params![after, BATCH], |row| Ok((row.get("order_id")?, row.get("since")?)))?;
        find_holds(&mut stores, batch)
    });
    recovery.each_batch(batches, |recovery, found| take_back(recovery, role, &witnesses, &restored, found))
}

/// Compares with their holds these orders, which a participant's recovery could not follow. An undecided one becomes doubtful.
pub(crate) fn compare(
    recovery: &mut Recovery<'_>,
    role: &CoordinatorRole,
    others: &mut [Recovery<'_>],
    orders: &[OrderId],
) -> Result<()> {
    let (mut stores, witnesses) = witnesses(recovery, others)?;
    for batch in orders.chunks(BATCH) {
        let found = find_holds(&mut stores, batch.iter().map(|id| (id.clone(), Time::default())).collect())?;
        let jobs = gather(recovery, &witnesses, found)?.into_iter().flat_map(|(id, _, evidence)| {
            for_coordinator(&role.machine.database, evidence).into_iter().map(move |signal| input(id.clone(), signal))
        });
        recovery.feed(role, &jobs.collect_vec(), |_, _| Vec::new(), reporter(recovery.config, &[]))?;
    }
    Ok(())
}

/// Lists each order that has a hold or is unfinished. There may be millions, so they go into a scratch database.
fn list_orders(recovery: &mut Recovery<'_>, stores: &mut Stores<'_>) -> Result<Connection> {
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
        stores.iter_mut().try_for_each(|(_, store, _)| {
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
    witnesses: &Witnesses<'_>,
    restored: &[Name],
    found: Vec<Found<'_>>,
) -> Result<()> {
    let mut jobs = Vec::new();
    for (id, known, evidence) in gather(recovery, witnesses, found)? {
        // Nearly all orders have ended, and their holds have nothing to add.
        let is_known = known.is_some_and(|order| {
            let agrees = |hold: &Hold| hold.is_as_reserved() && hold.decision() == order.decision();
            order.phase().is_final() && evidence.holds.iter().all(|(_, hold)| agrees(hold))
        });
        let signals = for_coordinator(&role.machine.database, evidence).into_iter();
        let signals = signals.filter(|signal| !(is_known && matches!(signal, Signal::Recover(_))));
        jobs.extend(signals.map(|signal| input(id.clone(), signal)));
    }
    recovery.feed(role, &jobs, |_, _| Vec::new(), reporter(recovery.config, restored))
}

fn find_holds<'a>(stores: &mut Stores<'a>, orders: Vec<(OrderId, Time)>) -> Result<Vec<Found<'a>>> {
    let mut holds = HashMap::<OrderId, Vec<_>>::new();
    for (name, store, _) in stores {
        participant::queries::holds(store, orders.iter().map(|(id, _)| id), |found| {
            found.map(|StoredHold { order, hold, .. }| holds.entry(order).or_default().push((*name, hold)))
        })?;
    }
    let found = orders.into_iter().map(|(id, since)| {
        let holds = holds.remove(&id).unwrap_or_default();
        (id, since, holds)
    });
    Ok(found.collect())
}

/// What the coordinator has of each order, and what the participants have.
fn gather(
    recovery: &mut Recovery<'_>,
    Witnesses { read, unread }: &Witnesses<'_>,
    found: Vec<Found<'_>>,
) -> Result<Vec<(OrderId, Option<StoredOrder>, Evidence)>> {
    let config = recovery.config;
    let mut known = HashMap::<OrderId, StoredOrder>::new();
    queries::orders(&mut recovery.store, found.iter().map(|(id, ..)| id), |order| order.map(|it| known.extend([it])))?;
    let gathered = found.into_iter().map(|(id, since, holds)| {
        let known = known.remove(&id);
        let as_named = |(name, hold): (&Name, Hold)| {
            let named = config.names_of(name).find(|name| hold.participants.contains(name));
            (named.unwrap_or_else(|| config.name_in(known.as_ref(), name)).clone(), hold)
        };
        let holds: Vec<_> = holds.into_iter().map(as_named).collect();
        // A participant may have left the configuration.
        let parts = known.as_ref().and_then(StoredOrder::live).into_iter().flat_map(Order::participants);
        let named = parts.chain(holds.iter().flat_map(|(_, hold)| &hold.participants));
        let unread = named.filter(|name| !read.contains(name)).chain(unread).cloned().collect();
        (id, known, Evidence { holds, unread, since })
    });
    Ok(gathered.collect())
}

/// `restored` are the other stores that have gone back.
fn reporter(config: &Config, restored: &[Name]) -> impl Fn(&mut Report, &Input, bool, Finished<CoordinatorRole>) {
    move |report, job, changed, Finished { outcome, view }| {
        let Some(StoredOrder::Live(order)) = view.order else { return };
        if let (Signal::Recover(evidence), Outcome::Recovered) = (&job.signal, outcome) {
            report.count("orders found changed", (order.changes.revision > 0).into());
            let unsure = unsure(config, &order, evidence, restored);
            if !unsure.is_empty() {
                let detail = format_args!("Its lines may not be what its client was told of {unsure}. Compare them.");
                report.leave("changed", &job.order, detail);
            }
        }
        count(report, job, changed, outcome, &order);
    }
}

/// The participants at which an order may have had a change that no store tells of.
fn unsure(config: &Config, order: &Order, Evidence { holds, unread, .. }: &Evidence, restored: &[Name]) -> String {
    let revision = order.changes.revision;
    let is_unsure = |Part { participant: name, is_doubted, .. }: &&Part| {
        let is_behind = holds.iter().any(|(at, hold)| at == name && hold.revision < revision);
        (*is_doubted && config.services.get(name).is_some_and(|it| it.changes))
            || (revision > 0 && unread.contains(name))
            || (is_behind && restored.contains(name))
    };
    let parts = order.parts.iter().filter(|_| order.stage.reason().is_none());
    parts.filter(is_unsure).map(|part| &part.participant).join(", ")
}

fn count(report: &mut Report, job: &Input, changed: bool, outcome: Outcome, order: &Order) {
    match (outcome, order.stage.phase().decision()) {
        (Outcome::Recovered, Some(Decision::Commit)) => report.count("orders found committed", 1),
        (Outcome::Recovered, _) => report.count("orders found aborted", 1),
        (Outcome::Returning, _) => {
            report.count("orders found returned", 1);
            let unread = order.rebuilt_without.iter().flatten().filter(|name| order.part(name).is_none()).join(", ");
            if !unread.is_empty() {
                let detail =
                    format_args!("It was forgotten, so its return is not sent to {unread}. See to that yourself.");
                report.leave("returned", &job.order, detail);
            }
        }
        (Outcome::Doubtful, _) => report.count("orders marked doubtful", changed.into()),
        (Outcome::Contradicted, _) => report.count("orders marked contradicted", 1),
        (_, _) => {}
    }
}

/// The first of the orders that only an operator can end, and how many there are.
pub(crate) fn disputed(store: &mut Connection, service: &Name, limit: usize) -> Result<(Vec<Left>, u64)> {
    let sql =
        format!("SELECT {} FROM orders WHERE dispute IS NOT NULL ORDER BY seq + 0 LIMIT ?1", ORDERS.column_list());
    let left = store.all(&sql, &params![limit], |row| {
        let (id, order): (OrderId, Order) = (row.get("id")?, read_whole(row)?);
        let Some(round) = order.stage.round() else {
            let holders = order.parts.iter().filter(|part| part.units.is_some()).map(|part| &part.participant).join(", ");
            let holders = if holders.is_empty() { "no participant" } else { &holders };
            let doubted = order.parts.iter().filter(|part| part.is_doubted);
            let warning = doubted.map(|it| format!(" It may have changed at {}, so compare it there.", it.participant));
            let detail = format!(
                "It is held at {holders}, and its client may have been told a decision.{} Once the services run, end it \
                 with `lockstep orders resolve`.",
                warning.format("")
            );
            return Ok(Left::new(service, "doubtful", id, detail));
        };
        let detail = format_args!(
            "It is {}, which {} cannot follow: its hold is missing or has ended otherwise, or another order has its units. \
             Once the services run, end it with `lockstep orders resolve`.",
            order.stage.phase(),
            round.contradicted_by.iter().join(", ")
        );
        Ok(Left::new(service, "contradicted", id, detail))
    })?;
    let Disputed { doubtful, contradicted } = queries::disputed(store)?;
    Ok((left, doubtful + contradicted))
}

pub(crate) fn replaced(recovery: &mut Recovery<'_>) -> Result<()> {
    let (config, service) = (recovery.config, recovery.service);
    participants(config, service)
        .filter(|name| *name != service)
        .try_for_each(|name| recovery.introduce(name, &PeerId::Coordinator))
}

/// The holds at a participant that wait for another database than the coordinator's.
pub(crate) fn orphaned(store: &mut Connection, participant: &Name, coordinator: &DatabaseId) -> Result<Vec<Left>> {
    let sql = "SELECT order_id FROM holds WHERE due >= 0 AND state || '' = 'held' AND coordinator <> ?1";
    store.all(sql, &params![coordinator], |row| {
        let detail = format_args!("{participant} holds it for the old database. End it with `lockstep holds free`.");
        Ok(Left::new(participant, "orphaned", row.get::<OrderId>("order_id")?, detail))
    })
}
