//! The reservation properties, judged on a history.

use std::collections::BTreeMap;
use std::time::Instant;

use inlockstep_protocol::reservation::properties::{conserved, decided_once, exclusive_order, exclusive_unit, settled};
use inlockstep_protocol::reservation::stock::{Counts, Status, Unit};
use inlockstep_protocol::reservation::{AbortCode, Order, Phase, Round, Stage, Stored};
use inlockstep_protocol::{OrderId, Property, Time};
use serde_json::{Value, json};

use super::history::{History, OrderHistory};
use super::judge::Findings;
use super::traffic::{Endpoints, FLOUR, FLOUR_GRAMS, POOLS, finish_returns};
use crate::harness::as_granted;

/// As much of an order as `decided-once` and `settles` need.
fn order_in(phase: Phase) -> Stored {
    let stage = match phase {
        Phase::Reserving => Stage::Reserving(None),
        Phase::Held => Stage::Held,
        Phase::Committing => Stage::Committing(Round::default()),
        Phase::Committed => Stage::Committed,
        Phase::Aborting => Stage::Aborting(AbortCode::Expired.alone(), Round::default()),
        Phase::Aborted => Stage::Aborted(AbortCode::Expired.alone()),
    };
    Stored::Live(Order { stage, ..Order::new(None, &[], Time(0), Time(0)) })
}

fn parse<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_else(|error| panic!("{value}: {error}"))
}

/// A time during which an order certainly had a unit.
struct Tenure {
    order: OrderId,
    from: Instant,
    until: Option<Instant>,
}

/// By pool and unit.
type Tenures = BTreeMap<(String, String), Vec<Tenure>>;

pub async fn judge(history: &mut History, endpoints: &Endpoints, findings: &mut Findings) {
    let coordinator = &endpoints["orders"][0];
    findings
        .wait_for(async |open| {
            // In the order in which an order moves, so that none slips between two lists.
            for phase in [Phase::Reserving, Phase::Held, Phase::Committing, Phase::Aborting] {
                for order in coordinator.list(&format!("/v1/orders?state={phase}")).await {
                    let id: OrderId = parse(&order["id"]);
                    open.check(settled(&id, Some(&order_in(phase)), &[]));
                    if phase == Phase::Held {
                        coordinator.post(&format!("/v1/orders/{id}/confirm?wait=0"), Value::Null).await;
                    }
                }
            }
        })
        .await;
    finish_returns(history, endpoints).await;

    let mut stored: BTreeMap<String, Value> =
        coordinator.list("/v1/orders").await.into_iter().map(|order| (parse(&order["id"]), order)).collect();
    for (id, told) in history.orders.iter_mut().filter(|_| history.forgets) {
        if !stored.contains_key(id)
            && let Some(order) = revive(id, told, endpoints).await
        {
            told.is_pruned = true;
            stored.insert(id.clone(), order);
        }
    }
    let (mut tenures, end) = (Tenures::new(), Instant::now());
    let mut flour = 0;
    for (id, told) in &history.orders {
        let id: OrderId = id.parse().unwrap();
        let stored = stored.get(id.as_str());
        judge_order(&id, told, stored, findings);
        let Some(stored) = stored.filter(|order| order["state"] == "committed") else { continue };
        for (line, asked) in
            parse::<Vec<Value>>(&as_granted(&stored["lines"])).iter().zip(parse::<Vec<Value>>(&told.request["lines"]))
        {
            if let Some(amount) = asked["amount"].as_u64() {
                flour += if told.returns.contains_key("store") { 0 } else { amount };
                continue;
            }
            if told.is_pruned && line.is_null() {
                continue;
            }
            let (units, quantity): (Vec<String>, u64) = (parse(&line["units"]), parse(&asked["quantity"]));
            findings.check(exclusive_order(&id, &parse(&line["participant"]), quantity, units.len() as u64));
            if (units.len() as u64) < quantity {
                findings.add(Property::Atomic, id.as_str(), format!("order {id} is committed with only {line}"));
            }
            let from = told.committed.as_ref().map_or(end, |(when, _)| *when);
            let until = told.returns.get(line["participant"].as_str().unwrap()).map(|sent| sent.first_sent);
            for unit in units {
                tenures.entry((parse(&line["pool"]), unit)).or_default().push(Tenure {
                    order: id.clone(),
                    from,
                    until,
                });
            }
        }
    }
    judge_overlaps(&mut tenures, findings);
    judge_stock(&tenures, endpoints, findings).await;
    if history.orders.values().any(|told| told.request["lines"][1]["pool"] == "flour") {
        let counts = endpoints["store"][0].counts(FLOUR).await;
        if counts != [FLOUR_GRAMS.wrapping_sub(flour), 0, flour] {
            findings.add(
                Property::Conserved,
                "flour",
                format!("pool flour counts {counts:?}, and orders have {flour}"),
            );
        }
    }
}

/// A pruned order, with the lines that its client was told, or else with those of its holds. A line that nobody saw
/// before it was returned is null.
async fn revive(id: &str, told: &OrderHistory, endpoints: &Endpoints) -> Option<Value> {
    let mut order = endpoints["orders"][0].get(&format!("/v1/orders/{id}")).await.json;
    if order["pruned"] != true {
        return None;
    }
    if let Some(lines) = told.lines() {
        order["lines"] = lines.clone();
    } else if order["state"] == "committed" {
        let mut lines: Vec<Value> = parse(&told.request["lines"]);
        for line in &mut lines {
            let participant: String = parse(&line["participant"]);
            let hold =
                endpoints[participant.as_str()][0].get(&format!("/v1/holds/{participant}/{id}")).await.expect(200);
            let held: Vec<Value> = parse(&hold["lines"]);
            match held.iter().find(|held| held["pool"] == line["pool"]) {
                _ if told.returns.contains_key(participant.as_str()) => *line = Value::Null,
                held => line["units"] = held.map_or(json!([]), |held| held["units"].clone()),
            }
        }
        order["lines"] = lines.into();
    }
    Some(order)
}

fn judge_order(id: &OrderId, told: &OrderHistory, stored: Option<&Value>, findings: &mut Findings) {
    let order = stored.map(|order| order_in(parse(&order["state"])));
    for decision in &told.decisions {
        findings.check(decided_once(id, Some(*decision), order.as_ref()));
    }
    let mut broken = |detail: String| findings.add(Property::Atomic, id.as_str(), format!("order {id} {detail}"));
    match (stored, told.phase, told.lines()) {
        (None, Some(phase), _) => broken(format!("was acknowledged as {phase}, and is gone")),
        (Some(stored), _, Some(lines)) if as_granted(&stored["lines"]) != as_granted(lines) => {
            broken(format!("was committed with {lines}, and now has {}", stored["lines"]));
        }
        _ => {}
    }
    if let Some(stored) = stored.filter(|_| !told.is_pruned) {
        if (told.returns_whole && !told.returns.is_empty()) != (stored["return"] == "returned") {
            broken(format!("has the return {}, which is not what its client asked for", stored["return"]));
        }
        if told.extended_to.as_deref() > stored["expires_at"].as_str() {
            broken(format!("was extended to {:?}, and expires at {}", told.extended_to, stored["expires_at"]));
        }
    }
    for (participant, sent) in told.returns.iter().filter(|(_, sent)| sent.status != Some(200)) {
        broken(format!("is committed, but {participant} answers its return with {:?}", sent.status));
    }
}

fn judge_overlaps(tenures: &mut Tenures, findings: &mut Findings) {
    for ((pool, unit), tenures) in tenures {
        tenures.sort_by_key(|tenure| tenure.from);
        for (earlier, later) in tenures.iter().zip(&tenures[1..]) {
            if earlier.until.is_none_or(|until| later.from < until) {
                let detail = format!("orders {} and {} had unit {unit} of {pool} at once", earlier.order, later.order);
                findings.add(Property::Exclusive, unit, detail);
            }
        }
    }
}

async fn judge_stock(tenures: &Tenures, endpoints: &Endpoints, findings: &mut Findings) {
    for (participant, pool, size) in POOLS {
        let (api, path, name) =
            (&endpoints[participant][0], format!("/v1/stock/{participant}/{pool}"), pool.parse().unwrap());
        let mut listed = Counts::default();
        for unit in api.list(&format!("{path}/units")).await {
            let (status, count) = match unit["state"].as_str().unwrap() {
                "free" => (Status::Free, &mut listed.free),
                "held" => (Status::Held(parse(&unit["order"])), &mut listed.held),
                _ => (Status::Assigned(parse(&unit["order"])), &mut listed.assigned),
            };
            *count += 1;
            if let Status::Held(order) = &status {
                findings.add(Property::Settles, order.as_str(), format!("{participant} keeps holding {unit}"));
            }
            let tenures = tenures.get(&(pool.to_owned(), parse(&unit["id"]))).into_iter().flatten();
            let claims: Vec<&OrderId> = tenures.filter(|kept| kept.until.is_none()).map(|kept| &kept.order).collect();
            findings.check(exclusive_unit(
                &name,
                &parse(&unit["id"]),
                Some(&Unit { status, retiring: false }),
                &claims,
            ));
        }
        findings.check(conserved(&name, listed, size as u64, 0));
        let counted = api.counts(&path).await;
        if counted != [listed.free, listed.held, listed.assigned] {
            findings.add(Property::Conserved, pool, format!("pool {pool} counts {counted:?}, and lists {listed:?}"));
        }
    }
}
