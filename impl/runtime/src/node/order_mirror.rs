//! A mirror of orders. Its value is the order as HTTP gives it, and its version the length of the order's history.

use std::collections::HashMap;
use std::sync::Arc;

use inlockstep_input::unknown;
use inlockstep_protocol::OrderId;
use itertools::Itertools;
use serde_json::json;

use crate::context::Context;
use crate::health::Health;
use crate::replication::replica::mirror::Mirror;
use crate::replication::replica::mirror::original::{Live, News, Original, Replicated};
use crate::replication::replica::mirror::remnants::Remnant;
use crate::replication::replica::tables::CAPTURED_LETTER;
use crate::reservation::coordinator::journal::MIRROR_BACKLOG;
use crate::reservation::coordinator::role::Follower;
use crate::reservation::coordinator::tables::{JOURNAL, ORDERS, STEPS, TOMBSTONES, read_order, read_tombstone};
use crate::reservation::coordinator::views::Order;
use crate::store::{Changes, Connection, Dialect, Result, Storage, Store, Table, cells, params};
use crate::{Error, Fatal, config};

/// Pruning also leaves entries in the journal, and a commit must get past those to its own.
const SLACK: usize = 16;

pub(crate) fn mirror_of(settings: &config::Mirror) -> Mirror {
    match &settings.collection {
        Some(collection) => Mirror::new(settings, collection.clone(), Arc::new(Replicated(collection.clone()))),
        None => Mirror::new(settings, "orders".parse().expect("this is a name"), Arc::new(Orders)),
    }
}

/// What keeps these mirrors up in the coordinator's commits.
pub(super) fn follower(mirrors: Vec<Mirror>) -> Option<Follower> {
    let is_needed = !mirrors.is_empty();
    let follow = move |connection: &mut Connection, turns| {
        mirrors.iter().try_for_each(|it| it.keep_up(connection, turns + SLACK))
    };
    is_needed.then(|| Arc::new(follow) as Follower)
}

/// Refuses a column that no order has. A mirror that has left the configuration is forgotten, or its backlog would grow.
/// Says whether orders may be in any table of the application.
pub(super) async fn prepare(context: &Context, mirrors: &[Mirror]) -> Result<bool, Fatal> {
    if context.settings().coordinates.is_empty() {
        return Ok(false);
    }
    for settings in context.settings().mirrors.iter().filter(|settings| settings.orders) {
        let schema = schemars::schema_for!(Order);
        let members =
            || schema.get("properties").and_then(|it| it.as_object()).into_iter().flatten().map(|it| it.0.as_str());
        if let Some(column) = settings.columns.keys().find(|column| !members().contains(&column.as_str())) {
            let cause = unknown("member of an order", column.as_str(), members());
            return Err(Fatal::of(
                &context.service,
                format_args!("`columns` of the mirror `{}`: {cause}", settings.table),
            ));
        }
    }
    let kept: Vec<_> =
        mirrors.iter().filter(|mirror| mirror.is_of_orders()).map(|mirror| mirror.name.clone()).collect();
    let is_mirrored = context.store.blocking(move |store| {
        let (stored, was_mirrored) = store.load(|it| {
            let stored: Vec<String> =
                it.all("SELECT name FROM mirrors WHERE of_orders = 1", &[], |row| row.get("name"))?;
            Ok((stored, it.one("SELECT 1 FROM mirrored_columns WHERE collection IS NULL LIMIT 1", &[], |_| Ok(()))?))
        })?;
        let left = stored.iter().filter(|name| !kept.contains(name));
        for (name, table) in left.cartesian_product(["mirrors", "mirror_backlog"]) {
            let sql = format!("DELETE FROM {table} WHERE name = ?1");
            store.between_commits(&JOURNAL, |connection| connection.execute(&sql, &params![name]))?;
        }
        Ok(was_mirrored.is_some() || !kept.is_empty())
    });
    // A store that is fenced or failing says so itself, and the next start can do this as well.
    Ok(is_mirrored.await.unwrap_or(true))
}

/// Completes an order's erasure in the mirrors and the dead letters. It fails while a mirror may still have the values.
pub(super) async fn erase(store: &Store, mirrors: &[Mirror], health: &Health, id: &OrderId) -> Result<(), Error> {
    let (mirrors, health, id) = (mirrors.to_vec(), health.clone(), id.clone());
    let erase = move |connection: &mut Connection| {
        let sql = "DELETE FROM dead_letters WHERE collection = ?1 AND key = ?2 AND letter = ?3";
        connection.execute(sql, &params![config::ORDER_CALLS, &id, CAPTURED_LETTER])?;
        connection.script(connection.dialect().see_all_rows)?;
        for mirror in mirrors.iter().filter(|mirror| mirror.is_of_orders()) {
            mirror.forget_statistics(connection, &health)?;
            let is_current = connection.attempt(|connection| mirror.is_current(connection, id.as_str()))?;
            if is_current != Ok(true) {
                let cause = is_current.err().map(|cause| format!(": {cause}")).unwrap_or_default();
                return Ok(Some(format!("the mirror {} may still have the order's values{cause}", mirror.name)));
            }
        }
        let remnants = Remnant::all(connection, &mirrors)?.into_iter().filter(|it| it.collection.is_none());
        remnants.filter_map(|it| it.obstacle(connection, Some(id.as_str())).transpose()).next().transpose()
    };
    let obstacle = store.blocking(|store| store.between_commits(&JOURNAL, erase)).await?;
    obstacle.map_or(Ok(()), |cause| Err(Error::Unavailable(cause)))
}

struct Orders;

impl Original for Orders {
    fn journal(&self) -> &'static Table {
        &JOURNAL
    }

    fn is_orders(&self) -> bool {
        true
    }

    fn last_entry(&self, connection: &mut Connection) -> Result<i64> {
        connection.last_seq(&JOURNAL)
    }

    fn news(&self, connection: &mut Connection, mirror: &str, after: i64, limit: usize) -> Result<News> {
        let sql = "SELECT seq, order_id FROM order_journal WHERE seq > ?1 ORDER BY seq LIMIT ?2";
        let entries: Vec<(i64, String)> =
            connection.all(sql, &params![after, limit], |row| Ok((row.get("seq")?, row.get("order_id")?)))?;
        let sql = "SELECT key FROM mirror_backlog WHERE name = ?1 ORDER BY key LIMIT ?2";
        let unjournalled: Vec<String> = connection.all(sql, &params![mirror, limit], |row| row.get("key"))?;
        let (through, is_all) =
            (entries.last().map_or(after, |(seq, _)| *seq), entries.len().max(unjournalled.len()) < limit);
        let keys = entries.into_iter().map(|(_, id)| id).chain(unjournalled.clone()).unique().collect();
        Ok(News { keys, unjournalled, through, is_all })
    }

    fn followed(&self, connection: &mut Connection, name: &str, news: &News) -> Result<()> {
        let mut changes = Changes::new(&JOURNAL);
        news.unjournalled.iter().for_each(|key| changes.delete(&MIRROR_BACKLOG, cells! { name, key }));
        connection.write(&changes)
    }

    fn behind(&self, connection: &mut Connection, mirror: &str, after: i64) -> Result<u64> {
        let sql = "SELECT count(*) + (SELECT count(*) FROM mirror_backlog WHERE name = ?1) AS behind
                   FROM order_journal WHERE seq > ?2";
        Ok(connection.one(sql, &params![mirror, after], |row| row.get("behind"))?.unwrap_or(0))
    }

    fn live(&self, connection: &mut Connection, keys: &[String]) -> Result<Live> {
        let (mut orders, ids) = (Vec::new(), || keys.iter().map(|key| params![key]));
        connection.select(&ORDERS, ids(), |row| read_order(row).map(|order| orders.push(order)))?;
        if orders.len() < keys.len() {
            connection.select(&TOMBSTONES, ids(), |row| read_tombstone(row).map(|order| orders.push(order)))?;
        }
        let histories = orders.iter().filter_map(|(id, order)| Some(params![order.live()?.created_at, id]));
        let mut steps = HashMap::<OrderId, u64>::new();
        connection.select(&STEPS, histories, |row| row.get("order_id").map(|id| *steps.entry(id).or_default() += 1))?;
        let record = |(id, order): (OrderId, _)| {
            let value =
                serde_json::to_string(&Order::new(id.clone(), &order)).expect("an order has only text for keys");
            (id.to_string(), json!([steps.get(&id).unwrap_or(&0), value]))
        };
        Ok(orders.into_iter().map(record).collect())
    }

    fn page(&self, connection: &mut Connection, after: &str, limit: usize) -> Result<Live> {
        let mut ids = Vec::<String>::new();
        for table in ["orders", "order_tombstones"] {
            let sql = format!("SELECT id FROM {table} WHERE id > ?1 ORDER BY id LIMIT ?2");
            ids.extend(connection.all(&sql, &params![after, limit], |row| row.get::<String>("id"))?);
        }
        self.live(connection, &ids.into_iter().sorted().take(limit).collect_vec())
    }

    /// The value travels as a string, so that only its own row fails if `jsonb` refuses it.
    fn records(&self, Dialect { members, json, .. }: &Dialect) -> String {
        let item = |place| format!("CAST(k.value AS {json}) ->> {place}");
        format!("SELECT k.key, CAST({} AS BIGINT) AS version, {} AS value FROM {members} AS k", item(0), item(1))
    }
}
