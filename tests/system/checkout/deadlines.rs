//! More time for an order.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{FLOUR, outcomes, wait_past};
use crate::harness::{Api, Deployment, Instance, Store};
use crate::http::assert_problem;
use crate::on_both_stores;

on_both_stores!(extend_confirm_and_the_deadline_race_to_one_outcome);

const DELI: &str = "services = { orders.coordinates = ['deli'], deli.participant = true }";

fn held_for(ttl: &str) -> Value {
    json!({"lines": [{"participant": "deli", "pool": "flour", "amount": 1}], "confirm": "manual", "ttl": ttl})
}

async fn start(deployment: &Deployment) -> Instance {
    let all = deployment.start_all().await;
    all.put(&format!("{FLOUR}/adjustments/first"), json!({"add": 1000})).await.expect(200);
    all
}

/// Whoever wins, all three are told the same story. The requests are spread around the deadline, at two instances.
async fn extend_confirm_and_the_deadline_race_to_one_outcome(store: Store) {
    let deployment = Deployment::new(store, DELI);
    let instances = [start(&deployment).await, start(&deployment).await];
    let race = async |id: u64| {
        let [one, other]: [&Api; 2] = [&instances[id as usize % 2], &instances[1 - id as usize % 2]];
        let path = format!("/v1/orders/{id}");
        let placed = one.put(&format!("{path}?wait=60"), held_for("1s")).await.expect(200);
        let deadline = humantime::parse_rfc3339(placed["expires_at"].as_str().unwrap()).unwrap();
        let send = async |api: &Api, action: &str, body, offset_ms| {
            let when = deadline - Duration::from_millis(20) + Duration::from_millis(offset_ms);
            tokio::time::sleep(when.duration_since(std::time::SystemTime::now()).unwrap_or_default()).await;
            api.post(&format!("{path}/{action}"), body).await
        };
        let (extend, confirm) = tokio::join!(
            send(one, "extend", json!({"ttl": "1h"}), id % 8 * 5),
            send(other, "confirm?wait=60", Value::Null, id / 8 * 5)
        );
        let end = if confirm.status == 200 { "committed" } else { "aborted" };
        let order = one.order_in(&id.to_string(), end).await;
        let mut story = outcomes(one, &id.to_string()).await;
        story.retain(|outcome| ["extended", "confirmed", "expired"].contains(&outcome.as_str()));
        let expected: &[&str] = match (extend.status, confirm.status) {
            (200, 200) => &["extended", "confirmed"],
            (409, 200) => &["confirmed"],
            (409, 409) => &["expired"],
            _ => panic!("extend got {extend:?}, and confirm {confirm:?}"),
        };
        assert_eq!(story, expected, "{order}");
        assert_eq!(order["expires_at"] == placed["expires_at"], extend.status == 409, "{order}");
        u64::from(end == "committed")
    };
    let committed: u64 = join_all((0..64).map(race)).await.into_iter().sum();
    eprintln!("{store:?}: {committed} of 64 orders committed");
    assert_eq!(instances[0].counts(FLOUR).await, [1000 - committed, 0, committed]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_deadline_moves_only_later_and_only_while_it_has_not_passed() {
    let deployment = Deployment::new(Store::Sqlite, DELI);
    let mut all = start(&deployment).await;
    let extend =
        async |api: &Api, id: &str, ttl: &str| api.post(&format!("/v1/orders/{id}/extend"), json!({"ttl": ttl})).await;
    let placed = all.put("/v1/orders/1?wait=60", held_for("1h")).await.expect(200);
    assert_eq!(extend(&all, "1", "1m").await.expect(200), placed);
    let extended = extend(&all, "1", "2h").await.expect(200);
    assert!(extended["expires_at"].as_str() > placed["expires_at"].as_str(), "{extended}");
    assert_eq!(all.put("/v1/orders/1", held_for("1h")).await.expect(200), extended, "it is still the same order");
    assert_problem(&extend(&all, "1", "soon").await, 400, "bad-body", "`ttl`");
    assert_problem(&extend(&all, "2", "1h").await, 404, "not-found", "order");
    all.post("/v1/orders/1/confirm?wait=60", Value::Null).await.expect(200);
    assert_problem(&extend(&all, "1", "3h").await, 409, "already-decided", "committed");

    // No timer fires while the coordinator is down.
    let overdue = all.place("3", held_for("200ms")).await;
    all.kill();
    wait_past(&overdue["expires_at"]).await;
    all.restart().await;
    assert_problem(&extend(&all, "3", "1h").await, 409, "already-decided", "abort");
}
