//! The application locks, changes, deletes and migrates what orders need.

use serde_json::{Value, json};

use super::{COLUMNS, FLOUR, burger, ends, flour, from_store, kitchen, manual, packets, store_pools};

#[tokio::test]
async fn a_locked_row_holds_up_only_the_orders_that_need_it() {
    let (deployment, store) = kitchen(3, 0).await;
    let all = deployment.start_all().await;
    ends(&all, "held", manual(burger()), "held").await;
    let application = store.postgres().await;
    let lock = "BEGIN; SELECT FROM packets WHERE id <= 2 FOR UPDATE; UPDATE products SET in_stock = 5";
    application.batch_execute(lock).await.unwrap();

    all.post("/v1/orders/held/confirm?wait=0", Value::Null).await.expect(202);
    all.place("flour", flour(10)).await;
    assert_eq!(ends(&all, "passes", burger(), "committed").await["lines"][0]["units"], json!(["3"]));
    all.place("waits", burger()).await;
    for table in ["packets", "products"] {
        all.stall(&format!("use the table public.{table}"), "locked").await;
    }
    assert_eq!(all.get("/v1/orders/waits").await.json["state"], "reserving");

    application.batch_execute("COMMIT").await.unwrap();
    for (id, state) in [("held", "committed"), ("waits", "committed"), ("flour", "aborted")] {
        all.order_in(id, state).await;
    }
    assert_eq!((packets(&store).await.as_str(), all.counts(FLOUR).await), ("1:held 2:waits 3:passes", [5, 0, 0]));
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_row_that_the_application_has_changed_is_reported_left_alone_and_given_to_no_other_order() {
    let (deployment, store) = kitchen(5, 0).await;
    let all = deployment.start_all().await;
    let named = |unit: &str| from_store(json!({"pool": "burger", "units": [unit]}));
    for (id, unit) in [("stolen", "1"), ("dropped", "2"), ("vanished", "3")] {
        ends(&all, id, manual(named(unit)), "held").await;
    }
    ends(&all, "freed", named("4"), "committed").await;
    ends(&all, "archived", named("5"), "committed").await;
    store
        .execute(
            "UPDATE packets SET is_reserved = false, order_id = 'app' WHERE id <= 2; DELETE FROM packets WHERE id IN (3, 5);
             UPDATE packets SET order_id = NULL, food_id = 'wrap' WHERE id = 4",
        )
        .await;
    for action in ["stolen/confirm", "dropped/cancel", "vanished/confirm"] {
        all.post(&format!("/v1/orders/{action}"), Value::Null).await.expect(200);
    }
    ends(&all, "second", from_store(json!({"pool": "wrap"})), "aborted").await;
    assert_eq!(packets(&store).await, "1:app 2:app 4:");

    let status = all.reported("pools", &["public.packets", r#""disturbed":3"#]).await;
    let rows: Vec<_> =
        status["disturbed_rows"].as_array().unwrap().iter().map(|it| [&it["order"], &it["found"]]).collect();
    assert_eq!(json!(rows), json!([["stolen", "changed"], ["vanished", "deleted"], ["freed", "free"]]));
    all.warning("rows of orders in public.packets").await;
    for order in ["dropped", "archived"] {
        all.logged(&format!("order=\"{order}\" found=")).await;
    }
    assert!(all.get("/metrics").await.text.contains(r#"rows_disturbed{service="store",table="public.packets"} 3"#));
    let findings = deployment.findings().await;
    assert!(findings.len() == 3 && findings.iter().all(|it| it.starts_with("matches-table")), "{findings:?}");

    for order in ["stolen", "vanished", "freed"] {
        all.post(&format!("/v1/orders/{order}/return"), Value::Null).await.expect(200);
    }
    ends(&all, "third", from_store(json!({"pool": "wrap"})), "committed").await;
    assert_eq!(packets(&store).await, "1:app 2:app 4:third");
    all.reported("pools", &["public.packets", r#""disturbed":0"#]).await;
    deployment.assert_sound().await;

    store.execute("UPDATE lockstep.table_rows SET order_id = 'second' WHERE id = '4'").await;
    assert!(deployment.findings().await.iter().any(|it| it.starts_with("exclusive")));
}

#[tokio::test]
async fn a_table_that_is_broken_or_locked_stalls_alone_and_goes_on_afterwards() {
    let (deployment, store) = kitchen(2, 0).await;
    let all = deployment.start_all().await;
    ends(&all, "held", manual(burger()), "held").await;
    store.execute("ALTER TABLE packets RENAME is_reserved TO reserved").await;
    all.post("/v1/orders/held/confirm?wait=0", Value::Null).await.expect(202);
    all.place("waits", burger()).await;
    all.stall("use the table public.packets", "is_reserved").await;
    ends(&all, "a", flour(1), "committed").await;

    let application = store.postgres().await;
    application.batch_execute("BEGIN; ALTER TABLE packets RENAME reserved TO is_reserved").await.unwrap();
    all.stall("use the table public.packets", "lock timeout").await;
    ends(&all, "b", flour(1), "committed").await;
    application.batch_execute("COMMIT").await.unwrap();
    for id in ["held", "waits"] {
        all.order_in(id, "committed").await;
    }
    all.no_stalls().await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_hold_that_leaves_its_row_free_and_a_configuration_that_has_lost_the_table_sell_nothing() {
    let (deployment, store) = kitchen(1, 0).await;
    let mut all = deployment.start_with(&[], &store_pools(&COLUMNS.replace("= true", "= false"))).await;
    all.place("a", burger()).await;
    all.stall("public.packets", "services.store.pools[0].hold: it leaves the row `free`").await;
    all.kill();
    let mut all = deployment.start_all().await;
    all.order_in("a", "committed").await;
    all.kill();
    let all = deployment.start_with(&[], "services.store.pools = []").await;
    all.post("/v1/orders/a/return?wait=0", Value::Null).await.expect(202);
    all.stall("commit", "the configuration has no `pools`").await;
    assert_eq!(packets(&store).await, "1:a");
}
