//! What an invariant sees of a state. `docs/designs.md` describes it.

use inlockstep_protocol::replication::{Content, Version};
use inlockstep_protocol::reservation::stock::Pool;
use inlockstep_protocol::reservation::{Decision, Grant, Hold, HoldState, Standing, Stored};
use inlockstep_protocol::{Key, Name, OrderId};
use serde_json::{Value, json};

use crate::narration::list;
use crate::stores::{Stores, Told};
use crate::{Bounds, reservation};

const NONE: &str = "none";

pub(super) fn of(bounds: &Bounds, stores: &Stores, told: &Told) -> Value {
    let Bounds::Reservation(bounds) = bounds else {
        return json!({"records": stores.records.keys().map(|key| record(key, stores)).collect::<Value>()});
    };
    let ids = (1..=bounds.orders).map(|number| number.to_string().parse().expect("a number is an id"));
    let counts = |name: &Name| {
        let counts: Vec<_> = stores.stock[name].pools.values().map(Pool::counts).collect();
        let sum = |count: fn(&_) -> u64| counts.iter().map(count).sum::<u64>();
        json!({"free": sum(|it| it.free), "held": sum(|it| it.held), "assigned": sum(|it| it.assigned)})
    };
    json!({"orders": ids.map(|id| order(&id, stores, told)).collect::<Value>(), "stock": by_participant(stores, counts)})
}

/// A view of empty stores, which has every field.
pub(super) fn blank(bounds: &Bounds) -> Value {
    let mut stores = Stores::default();
    match bounds {
        Bounds::Replication(_) => stores.records.extend([("k".parse().expect("this is a key"), Vec::new())]),
        Bounds::Reservation(bounds) => {
            stores.stock.extend(reservation::participants(bounds).into_iter().map(|name| (name, <_>::default())));
        }
    }
    of(bounds, &stores, &Told::new())
}

/// All that the text in a field, or in the fields inside it, can be.
pub(super) fn words(field: &str) -> Option<Vec<&'static str>> {
    Some(match field {
        "state" => Standing::ALL.iter().map(|standing| standing.name()).collect(),
        "told" => [NONE].into_iter().chain(Decision::ALL.iter().map(|decision| decision.name())).collect(),
        "holds" => [NONE].into_iter().chain(HoldState::ALL.iter().map(|state| state.name())).collect(),
        _ => return None,
    })
}

fn by_participant(stores: &Stores, value: impl Fn(&Name) -> Value) -> Value {
    stores.stock.keys().map(|name| (name.to_string(), value(name))).collect()
}

fn order(id: &OrderId, stores: &Stores, told: &Told) -> Value {
    let (stored, hold) = (stores.orders.get(id), |name: &Name| stores.holds.get(name)?.get(id));
    let size = |grant: &Grant| grant.kept_units().count() as u64 + grant.kept_amount();
    json!({
        "id": id,
        "state": stored.map_or(Standing::Absent, Stored::standing),
        "told": told.get(id).copied().or(stored.and_then(Stored::decision)).map_or(NONE, Decision::name),
        "holds": by_participant(stores, |name| hold(name).map(Hold::state).map_or(NONE, HoldState::name).into()),
        "units": by_participant(stores, |name| hold(name).into_iter().flat_map(Hold::grants).map(size).sum::<u64>().into()),
    })
}

fn record(key: &Key, stores: &Stores) -> Value {
    let (latest, copy) = (stores.records[key].last(), stores.replicas.get(key).cloned().unwrap_or_default());
    let number = |version: Option<Version>| version.map_or(0, |version| version.0);
    json!({
        "key": key,
        "version": number(latest.map(|record| record.version)),
        "deleted": latest.is_some_and(|record| record.content == Content::Deleted),
        "unsent": stores.outbox.get(key).into_iter().flatten().map(|record| record.version.0).collect::<Value>(),
        "replica": {
            "version": number(copy.version()),
            "deleted": copy.latest.is_some_and(|head| head.fingerprint == Content::Deleted.fingerprint()),
            "parked": copy.parked.keys().map(|version| version.0).collect::<Value>(),
            "dead_letters": copy.dead.len(),
        },
    })
}

/// These variables in words. Of a list it tells only one item, if the invariant is false of that alone.
pub(super) fn describe(view: &Value, variables: &[&str], is_false: impl Fn(&Value) -> bool) -> String {
    let culprits = |name: &str| {
        let items = view[name].as_array().filter(|_| variables.contains(&name)).cloned().unwrap_or_default();
        let is_false_alone = |item: &&Value| {
            let mut part = view.clone();
            part[name] = json!([item]);
            is_false(&part)
        };
        items.iter().find(is_false_alone).map_or(items.clone(), |item| vec![item.clone()])
    };
    let mut clauses: Vec<_> = culprits("orders").iter().map(order_in_words).collect();
    clauses.extend(culprits("records").iter().map(record_in_words));
    for (name, counts) in view["stock"].as_object().into_iter().flatten().filter(|_| variables.contains(&"stock")) {
        clauses.push(format!(
            "{name} has {} free, {} held and {} assigned",
            counts["free"], counts["held"], counts["assigned"]
        ));
    }
    if clauses.is_empty() { "the invariant is false".into() } else { clauses.join("; ") }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn order_in_words(order: &Value) -> String {
    let holds = order["holds"].as_object().into_iter().flatten().map(|(name, hold)| {
        match (text(hold), &order["units"][name]) {
            (NONE, _) => format!("no hold at {name}"),
            (state, units) if *units == 0 => format!("its hold {state} at {name}"),
            (state, units) => format!("{units} {state} at {name}"),
        }
    });
    let state = Standing::from_name(text(&order["state"])).unwrap_or(Standing::Absent);
    let is_plain = state.decision().map_or(NONE, Decision::name) == order["told"];
    let told =
        if is_plain { String::new() } else { format!(", though its client was told \"{}\"", text(&order["told"])) };
    let state = if state == Standing::Absent { "unknown" } else { state.name() };
    format!("order {} is {state}{told}, with {}", text(&order["id"]), list(holds))
}

fn record_in_words(record: &Value) -> String {
    let side = |side: &Value, waiting: &str| {
        let deleted = if side["deleted"] == true { " (deleted)" } else { "" };
        let versions = list(side[waiting].as_array().into_iter().flatten());
        let versions = if versions.is_empty() { versions } else { format!(" with {versions} {waiting}") };
        let letters =
            side.get("dead_letters").filter(|count| **count != 0).map(|count| format!(" (dead letters: {count})"));
        format!("version {}{deleted}{versions}{}", side["version"], letters.unwrap_or_default())
    };
    let (key, owner, replica) = (text(&record["key"]), side(record, "unsent"), side(&record["replica"], "parked"));
    format!("the owner has {key} at {owner}, and the replica at {replica}")
}
