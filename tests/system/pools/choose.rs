//! A team's own SQL picks the units.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{PRODUCTS, ends, flour, from_store, kitchen};
use crate::harness::{Database, Deployment};

/// Event 7 has rows of seven seats, whose numbers are unique only within their event.
async fn theatre(rows: usize) -> (Deployment, Database) {
    let (mut deployment, store) = kitchen(0, 0).await;
    store
        .execute(&format!(
            "CREATE TABLE seats (event integer, number integer, taken boolean NOT NULL DEFAULT false, buyer text, PRIMARY KEY (event, number));
             INSERT INTO seats SELECT event, 10 * r + n FROM generate_series(7, 8) AS event, generate_series(1, {rows}) AS r, generate_series(1, 7) AS n;
             CREATE FUNCTION best_seats(wanted integer, size integer, wish jsonb) RETURNS TABLE (id integer) LANGUAGE plpgsql AS $$
             BEGIN
                 IF wish ? 'fail' THEN RAISE 'no seats for %', wish ->> 'fail'; END IF;
                 PERFORM pg_sleep((wish ->> 'sleep')::float);
                 IF wish ? 'give' THEN RETURN QUERY SELECT jsonb_array_elements_text(wish -> 'give')::integer; RETURN; END IF;
                 RETURN QUERY SELECT generate_series(first, first + size - 1) FROM (
                     SELECT min(number) AS first FROM seats AS s WHERE event = wanted AND size = (
                         SELECT count(*) FROM seats
                         WHERE event = wanted AND NOT taken AND number BETWEEN s.number AND s.number + size - 1)) AS run;
             END $$"
        ))
        .await;
    deployment.configure(&format!(
        "services.store.pools = [{PRODUCTS}, {{ table = 'seats', pool = {{ column = 'event' }}, free = 'NOT taken', \
         hold = 'taken = true', assign = 'buyer = :order', release = 'taken = false, buyer = NULL', \
         choose = 'SELECT id FROM best_seats(:pool, :quantity, :data)' }}]"
    ));
    (deployment, store)
}

fn seats(quantity: u32, data: Value) -> Value {
    from_store(json!({"pool": "7", "quantity": quantity, "data": data}))
}

#[tokio::test]
async fn ten_buyers_at_once_each_get_three_adjacent_seats_with_one_order() {
    let (deployment, store) = theatre(5).await;
    let instances = [deployment.start_all().await, deployment.start_all().await];
    let buy =
        async |buyer: usize| ends(&instances[buyer % 2], &format!("b{buyer}"), seats(3, json!({})), "committed").await;
    join_all((0..10).map(buy)).await;
    let adjacent = "SELECT count(*) FROM (SELECT FROM seats WHERE event = 7 AND buyer IS NOT NULL
                    GROUP BY buyer HAVING count(*) = 3 AND max(number) - min(number) = 2) AS buyers";
    assert_eq!(store.number(adjacent).await, 10);
    assert_eq!(ends(&instances[0], "late", seats(3, json!({})), "aborted").await["reason"]["code"], "sold-out");

    let pair = json!({"participant": "store", "pool": "8", "quantity": 2});
    let lines = ends(&instances[0], "pairs", json!({"lines": [pair, pair]}), "committed").await["lines"].take();
    assert_eq!([&lines[0]["units"], &lines[1]["units"]], [&json!(["11", "12"]), &json!(["13", "14"])]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_choice_that_the_application_sells_meanwhile_is_made_again() {
    let (deployment, store) = theatre(1).await;
    let (all, application) = (deployment.start_all().await, store.postgres().await);
    application.batch_execute("BEGIN; UPDATE seats SET taken = true, buyer = 'app' WHERE number = 12").await.unwrap();
    all.place("a", seats(3, json!({}))).await;
    all.stall("public.seats", "locked").await;
    application.batch_execute("COMMIT").await.unwrap();
    assert_eq!(all.order_in("a", "committed").await["lines"][0]["units"], json!(["13", "14", "15"]));
}

#[tokio::test]
async fn a_wrong_failing_or_slow_choice_refuses_its_order_with_the_cause() {
    let (deployment, store) = theatre(1).await;
    store.execute("UPDATE seats SET taken = true WHERE number = 17").await;
    let all = deployment.start_all().await;
    for (id, data, cause) in [
        ("few", json!({"give": [11]}), "did not give 2 different units"),
        ("many", json!({"give": [11, 12, 13]}), "did not give 2 different units"),
        ("twice", json!({"give": [11, 11]}), "did not give 2 different units"),
        ("taken", json!({"give": [11, 17]}), "unit \"17\" is not free"),
        ("absent", json!({"give": [11, 99]}), "unit \"99\" is not free"),
        ("fails", json!({"fail": "Ada Lovelace"}), "`choose` fails: no seats for Ada Lovelace"),
        ("slow", json!({"sleep": 60}), "statement timeout"),
    ] {
        let reason = ends(&all, id, seats(2, data), "aborted").await["reason"].take();
        assert!(reason["detail"].as_str().is_some_and(|detail| detail.contains(cause)), "{id}: {reason}");
    }
    all.place("next", seats(2, json!({}))).await;
    ends(&all, "other", flour(1), "committed").await;
    assert_eq!(all.order_in("next", "committed").await["lines"][0]["units"], json!(["11", "12"]));
    assert!(!all.log().contains("Lovelace"));
    deployment.assert_sound().await;
}
