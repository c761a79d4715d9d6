//! `lockstep.place`, `lockstep.confirm` and `lockstep.cancel`.

use serde_json::{Value, json};

use super::{burger, kitchen, manual, packets};
use crate::harness::texts;

const QUEUED: &str = "SELECT count(*) FROM lockstep.capture_queue";

#[tokio::test]
async fn an_order_is_placed_once_if_and_only_if_its_transaction_commits() {
    let (deployment, store) = kitchen(300, 0).await;
    let (mut first, orders) = (deployment.start_all().await, deployment.database("orders"));
    let (order, application) = (burger(), orders.postgres().await);
    application.batch_execute(&format!("BEGIN; SELECT lockstep.place('late', '{order}'::jsonb)")).await.unwrap();
    orders.execute(&format!("BEGIN; SELECT lockstep.place('never', '{order}'); ROLLBACK")).await;
    orders.execute(&format!("SELECT lockstep.place('o' || n, '{order}') FROM generate_series(1, 280) AS n")).await;
    first.restart().await;
    let _second = deployment.start_all().await;
    orders.expect_number(QUEUED, 0).await;
    first.get("/v1/orders/late").await.expect(404);
    application.batch_execute("COMMIT").await.unwrap();
    first.order_in("late", "committed").await;

    assert_eq!(first.settled_orders().await.len(), 281);
    first.get("/v1/orders/never").await.expect(404);
    assert_eq!(store.number("SELECT count(*) FROM packets WHERE order_id IS NOT NULL").await, 281);
    assert_eq!(orders.number("SELECT count(*) FROM lockstep.order_journal WHERE outcome = 'placed'").await, 281);
    assert_eq!(first.list("/v1/dead-letters/orders").await, [Value::Null; 0]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_confirm_waits_until_its_order_is_held_and_holds_up_no_other() {
    let (deployment, store) = kitchen(2, 0).await;
    let (coordinator, orders, order) =
        (deployment.start("orders").await, deployment.database("orders"), manual(burger()));
    orders.execute(&format!("SELECT lockstep.place('a', '{order}'); SELECT lockstep.confirm('a')")).await;
    orders.execute(&format!("SELECT lockstep.place('b', '{order}'); SELECT lockstep.cancel('b')")).await;
    coordinator.order_in("b", "aborting").await;
    coordinator.reported("captures", &["order-calls", r#""backlog":1,"#]).await;
    let _participant = deployment.start("store").await;
    coordinator.order_in("a", "committed").await;
    coordinator.order_in("b", "aborted").await;
    assert_eq!(packets(&store).await, "1:a 2:");
}

#[tokio::test]
async fn a_bad_call_fails_no_transaction_and_becomes_a_dead_letter() {
    let (deployment, _) = kitchen(1, 0).await;
    let (all, orders) = (deployment.start_all().await, deployment.database("orders"));
    all.put("/v1/orders/done", burger()).await.expect(200);
    let calls = [
        ("place('a', 'not json')".to_owned(), "line 1"),
        (r#"place('b', '{"line": []}')"#.to_owned(), "did you mean `lines`"),
        (r#"place('c', '{"lines": [{"participant": "bank", "pool": "p"}]}')"#.to_owned(), "bank"),
        ("place('d', NULL)".to_owned(), "the order is NULL"),
        ("place('e', repeat('x', 2000000))".to_owned(), "over 1 MiB"),
        (format!("place('done', '{}')", manual(burger())), "exists with other terms"),
        ("cancel('done')".to_owned(), "committed already"),
        ("confirm('f')".to_owned(), "there is no order"),
        ("confirm(NULL)".to_owned(), "the id is NULL"),
        ("cancel('')".to_owned(), "1 to 256 bytes"),
    ];
    orders.execute(&calls.iter().map(|(call, _)| format!("SELECT lockstep.{call};")).collect::<String>()).await;
    all.reported("captures", &["order-calls", r#""dead_letters":10"#, r#""backlog":0"#]).await;
    let letters = all.list("/v1/dead-letters/orders").await;
    let reasons = texts(&letters, "reason").join("\n");
    assert!(calls.iter().all(|(_, cause)| reasons.contains(cause)), "{reasons}");
    assert_eq!(all.list("/v1/orders").await.len(), 1);

    all.post("/v1/orders/done/erase", json!({})).await.expect(200);
    assert_eq!(all.list("/v1/dead-letters/orders").await.len(), 8);
    let open = "SELECT count(*) FILTER (WHERE has_function_privilege('public', oid, 'EXECUTE')) || ' of ' || count(*)
                FROM pg_proc WHERE pronamespace = 'lockstep'::regnamespace AND proname IN ('place', 'confirm', 'cancel')";
    assert_eq!(orders.texts(open).await, ["0 of 4"]);
    deployment.assert_sound().await;
}
