//! A participant's store goes back, with the application's tables or without them.

use serde_json::{Value, json};

use super::{FLOUR, burger, ends, flour, from_store, kitchen, manual, packets};
use crate::harness::{Api, BURGERS, Database, Deployment, texts, until};

fn packet(id: &str) -> Value {
    from_store(json!({"pool": "burger", "units": [id]}))
}

/// Packet 1 is sold before the backup, and 2 and 3 are held. Every kind of change follows it.
async fn history() -> (Deployment, Database) {
    let (deployment, store) = kitchen(6, 0).await;
    let mut all = deployment.start_all().await;
    ends(&all, "returned", packet("1"), "committed").await;
    ends(&all, "confirmed", manual(packet("2")), "held").await;
    ends(&all, "cancelled", manual(packet("3")), "held").await;
    all.stop().await;
    store.back_up().await;
    assert_eq!(deployment.back_up(&deployment.folder().join("backup")).await.code, Some(0));
    all.restart().await;
    for action in ["returned/return", "confirmed/confirm", "cancelled/cancel"] {
        all.post(&format!("/v1/orders/{action}"), Value::Null).await.expect(200);
    }
    ends(&all, "resold", packet("1"), "committed").await;
    ends(&all, "new", packet("4"), "committed").await;
    ends(&all, "open", manual(packet("5")), "held").await;
    ends(&all, "flour", flour(30), "committed").await;
    all.stop().await;
    assert_eq!(packets(&store).await, AT_THE_END);
    (deployment, store)
}

const AT_THE_END: &str = "1:resold 2:confirmed 3: 4:new 5:held 6:";

async fn recover(deployment: &Deployment, store: &Database) -> Vec<Value> {
    let before = packets(store).await;
    deployment.recover(&["--restored", "store", "--dry-run"]).await;
    assert_eq!(packets(store).await, before);
    let left = deployment.recover(&["--restored", "store"]).await["left"].as_array().unwrap().clone();
    assert!(left[0]["detail"].as_str().unwrap().contains("change its amount by -30"), "{left:?}");
    left
}

async fn goes_on(all: &Api, store: &Database) {
    all.post("/v1/orders/open/confirm", Value::Null).await.expect(200);
    all.post("/v1/orders/resold/return", Value::Null).await.expect(200);
    assert!(packets(store).await.starts_with("1: 2:confirmed 3: 4:"));
    assert_eq!(store.texts("SELECT order_id::text FROM packets WHERE id = 5").await, ["open"]);
    assert_eq!(all.counts(BURGERS).await, [3, 0, 3]);
    ends(all, "next", burger(), "committed").await;
}

#[tokio::test]
async fn rows_that_went_back_too_are_written_again_unless_the_application_has_sold_them() {
    let (deployment, store) = history().await;
    store.restore().await;
    store.execute("UPDATE packets SET order_id = 'app' WHERE id = 4").await;
    let left = recover(&deployment, &store).await;
    assert_eq!((texts(&left, "kind"), texts(&left, "subject")), (vec!["amount", "disturbed"], vec!["flour", "new"]));
    assert_eq!(packets(&store).await, AT_THE_END.replace("new", "app"));
    let all = deployment.start_all().await;
    assert_eq!(all.counts(FLOUR).await, [100, 0, 30]);
    goes_on(&all, &store).await;
    all.post("/v1/orders/new/return", Value::Null).await.expect(200);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn rows_that_did_not_go_back_are_taken_as_they_are() {
    let (deployment, store) = history().await;
    store.execute("DROP SCHEMA lockstep CASCADE").await;
    let mut psql = std::process::Command::new("psql");
    psql.args([&store.url(), "--file"]).arg(deployment.folder().join("backup/store.sql"));
    assert_eq!(crate::harness::run(&mut psql).await.code, Some(0));
    assert_eq!(texts(&recover(&deployment, &store).await, "kind"), ["amount"]);
    assert_eq!(packets(&store).await, AT_THE_END);
    let all = deployment.start_all().await;
    assert_eq!(all.counts(FLOUR).await, [70, 0, 30]);
    goes_on(&all, &store).await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_fenced_service_sells_no_row_and_keeps_its_calls_until_it_is_recovered() {
    for service in ["store", "orders"] {
        let (mut deployment, store) = kitchen(2, 0).await;
        deployment.configure("services.orders.mirrors = [{ orders = true, table = 'public.order_copies' }]");
        let (mut all, orders) = (deployment.start_all().await, deployment.database("orders"));
        all.stop().await;
        deployment.database(service).back_up().await;
        all.restart().await;
        ends(&all, "first", packet("1"), "committed").await;
        all.kill();
        deployment.database(service).restore().await;
        // The second start finds the fence stored.
        for _ in 0..2 {
            all.restart().await;
            until("it is fenced", async || all.get("/readyz").await.json["code"] == "gone-back").await;
            orders.execute(&format!("SELECT lockstep.place('second', '{}')", burger())).await;
        }
        all.kill();
        assert!(!packets(&store).await.contains("second"));
        deployment.recover(&[]).await;
        all.restart().await;
        orders.expect_number("SELECT count(*) FROM order_copies WHERE value ->> 'state' = 'committed'", 2).await;
        assert_eq!(packets(&store).await, "1:first 2:second");
        assert_eq!(orders.number("SELECT count(*) FROM lockstep.dead_letters").await, 0);
    }
}
