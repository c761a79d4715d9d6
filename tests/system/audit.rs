//! `lockstep audit` on stores that real services wrote, and that were then edited or restored.

use serde_json::{Value, json};

use crate::harness::*;
use crate::on_both_stores;

on_both_stores!(catches_rows_edited_by_hand, catches_each_service_restored_from_an_older_backup);

/// Each finding, as `property subject`.
async fn findings(deployment: &Deployment) -> Vec<String> {
    let audit = run(lockstep(&["audit", "--json", "--config"]).arg(deployment.file(""))).await;
    let report: Value = serde_json::from_str(&audit.stdout).unwrap_or_else(|_| panic!("{audit:?}"));
    let violations = report["violations"].as_array().unwrap();
    assert_eq!(audit.code, Some(i32::from(!violations.is_empty())), "{audit:?}");
    assert!(report["steps"].as_u64() > Some(0) && texts(violations, "detail").iter().all(|detail| !detail.is_empty()));
    let found = texts(violations, "property").into_iter().zip(texts(violations, "subject"));
    found.map(|(property, subject)| format!("{property} {subject}")).collect()
}

async fn expect_finding(deployment: &Deployment, expected: &str, after: &str) {
    let found = findings(deployment).await;
    assert!(found.iter().any(|finding| finding == expected), "no `{expected}` in {found:?} after {after}");
}

/// Ticket CZQ at version 3. Orders `a` and `b` have the units `u0` and `u1`, `held` holds `u2`, and `late` is aborted.
async fn traded(store: Store) -> Deployment {
    let deployment = Deployment::example(store);
    let mut all = deployment.start_all().await;
    all.set_prices("CZQ", [10, 50, 100]).await;
    all.expect_prices("CZQ", [10, 50, 100]).await;
    all.stock(BURGERS, 6).await;
    all.stock(AGENTS, 6).await;
    for (id, order, state) in [
        ("a", meal(), "committed"),
        ("b", meal(), "committed"),
        ("held", meal_with(json!({"confirm": "manual"})), "held"),
    ] {
        all.place(id, order).await;
        all.order_in(id, state).await;
    }
    all.post("/v1/orders/late/cancel", json!({})).await.expect(200);
    all.stop().await;
    deployment
}

async fn catches_rows_edited_by_hand(store: Store) {
    let deployment = traded(store).await;
    assert_eq!(findings(&deployment).await, [""; 0]);
    for service in ["tickets", "orders", "store"] {
        deployment.database(service).back_up().await;
    }
    let edits: &[(_, _, &[_])] = &[
        ("tickets", "UPDATE records SET value = '{\"price\":1}'", &["matches-journal CZQ"]),
        ("tickets", "UPDATE owner_journal SET value = '1' WHERE version = 1", &["faithful CZQ"]),
        (
            "tickets",
            "UPDATE digests SET digest = 1; INSERT INTO outbox VALUES ('tickets', 'DLR', 1, 0)",
            &["matches-journal tickets", "matches-journal DLR"],
        ),
        ("orders", "UPDATE replicas SET version = 4", &["never-leads CZQ", "matches-journal CZQ"]),
        (
            "orders",
            "UPDATE replica_journal SET value = '1' WHERE version = 2",
            &["faithful CZQ", "matches-journal CZQ"],
        ),
        ("orders", "DELETE FROM replica_journal WHERE version = 2", &["in-order-once CZQ"]),
        ("orders", "UPDATE replicas SET entry = entry - 1", &["matches-journal CZQ"]),
        ("orders", "UPDATE replicas SET recent = NULL", &["matches-journal CZQ"]),
        (
            "orders",
            r#"UPDATE orders SET phase = 'aborted', stage = '{"aborted":{"code":"expired"}}' WHERE id = 'a'"#,
            &["atomic a", "decided-once a", "matches-journal a"],
        ),
        (
            "orders",
            "UPDATE orders SET due = NULL; DELETE FROM orders WHERE id = 'late'",
            &["matches-journal held", "matches-journal late"],
        ),
        ("orders", "UPDATE orders SET parts = 'not JSON' WHERE id = 'b'", &["matches-journal b"]),
        (
            "orders",
            "UPDATE order_journal SET signal = '?' WHERE seq = 1",
            &["matches-journal entry 1 of order_journal"],
        ),
        ("orders", "UPDATE order_journal SET outcome = 'expired' WHERE order_id = 'late'", &["matches-journal late"]),
        (
            "store",
            "UPDATE holds SET grants = replace(grants, 'u1', 'u0') WHERE order_id = 'b'",
            &["exclusive u0", "exclusive u1", "atomic b"],
        ),
        ("store", "UPDATE units SET order_id = 'b' WHERE id = 'u0'", &["exclusive u0", "matches-journal u0"]),
        (
            "store",
            "UPDATE holds SET grants = replace(grants, '\"u2\"', '\"u2\",\"u3\"')",
            &["exclusive held", "durable held"],
        ),
        // Only a reading from the holds' side finds these two.
        ("store", "UPDATE holds SET state = 'released', grants = '[]' WHERE order_id = 'held'", &["durable held"]),
        ("orders", "DELETE FROM orders WHERE id = 'held'", &["durable held"]),
        ("store", "DELETE FROM units WHERE id = 'u5'", &["conserved burger", "matches-journal u5"]),
        (
            "store",
            "UPDATE pools SET free = 9; UPDATE units SET state = 'lost' WHERE id = 'u4'",
            &["matches-journal burger", "matches-journal u4"],
        ),
    ];
    for &(service, edit, expected) in edits {
        deployment.database(service).execute(edit).await;
        let found = findings(&deployment).await;
        assert!(
            expected.iter().all(|each| found.contains(&each.to_string())),
            "{edit}: {found:?} lacks some of {expected:?}"
        );
        deployment.database(service).restore().await;
    }
}

async fn catches_each_service_restored_from_an_older_backup(store: Store) {
    for (service, expected) in [("tickets", "never-leads CZQ"), ("orders", "decided-once c"), ("delivery", "atomic c")]
    {
        let deployment = traded(store).await;
        deployment.database(service).back_up().await;
        let mut all = deployment.start_all().await;
        all.set_prices("CZQ", [200]).await;
        all.expect_prices("CZQ", [10, 50, 100, 200]).await;
        all.place("c", meal()).await;
        all.order_in("c", "committed").await;
        all.post("/v1/orders/held/cancel", json!({})).await.expect(200);
        all.order_in("held", "aborted").await;
        all.stop().await;
        assert_eq!(findings(&deployment).await, [""; 0]);

        deployment.database(service).restore().await;
        expect_finding(&deployment, expected, &format!("restoring {service}")).await;
        if service != "tickets" {
            expect_finding(&deployment, "durable held", &format!("restoring {service}")).await;
        }
    }
}

#[tokio::test]
async fn catches_a_restore_that_has_lost_only_a_change() {
    let (added, removed) =
        (json!({"add": [{"participant": "store", "pool": "burger"}]}), json!({"remove": [{"line": 0, "quantity": 1}]}));
    for (service, order, change) in [("store", "held", added), ("orders", "a", removed)] {
        let deployment = traded(Store::Sqlite).await;
        deployment.database(service).back_up().await;
        let mut all = deployment.start_all().await;
        all.put(&format!("/v1/orders/{order}/changes/1?wait=60"), change).await.expect(200);
        all.stop().await;
        deployment.database(service).restore().await;
        expect_finding(&deployment, &format!("durable {service}"), "the restore").await;
    }
}

#[tokio::test]
async fn reports_in_words_and_changes_no_store() {
    let deployment = traded(Store::Sqlite).await;
    let edit = "UPDATE holds SET grants = replace(grants, 'u1', 'u0'); UPDATE units SET retiring = 0.5, order_id = x'ff' WHERE id = 'u4'";
    deployment.database("store").execute(edit).await;
    let dumps = async || {
        futures_util::future::join_all(["tickets", "orders", "store"].map(|name| deployment.database(name).dump()))
            .await
    };
    let before = dumps().await;
    let audit = run(lockstep(&["audit", "--config"]).arg(deployment.file(""))).await;
    assert!(dumps().await == before, "the audit has written to a store");
    assert_eq!((audit.code, audit.stderr.as_str()), (Some(1), ""));
    for words in
        ["exclusive: u0 at store\n  unit u0 of pool burger belongs to both order a and order b", "0.5 is no integer"]
    {
        assert!(audit.stdout.contains(words), "{}", audit.stdout);
    }
}

#[tokio::test]
async fn a_wrecked_store_gives_a_bounded_report() {
    let deployment = Deployment::example(Store::Sqlite);
    deployment.start_all().await.stock(BURGERS, 2000).await;
    deployment.database("store").execute("UPDATE units SET retiring = 1").await;
    let audit = run(lockstep(&["audit", "--config"]).arg(deployment.file(""))).await;
    assert!(audit.stdout.ends_with("2,000 violations, of which 1,900 are not shown.\n"), "{}", audit.stdout);
}

#[tokio::test]
async fn a_missing_store_is_an_error_and_is_not_created() {
    let deployment = Deployment::example(Store::Sqlite);
    let audit = run(lockstep(&["audit", "--config"]).arg(deployment.file(""))).await;
    assert_eq!(audit.code, Some(2));
    assert!(
        audit.stderr.contains("service `delivery`") && audit.stderr.contains("file is missing"),
        "{}",
        audit.stderr
    );
    assert!(matches!(deployment.database("delivery"), Database::Sqlite(path) if !path.exists()));
}
