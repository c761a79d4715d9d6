//! Orders take rows and amounts, and give them back.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{COLUMNS, FLOUR, burger, ends, flour, from_store, kitchen, manual, packets, store_pools};
use crate::harness::{BURGERS, all_or_nothing, meal, segment, texts};

#[tokio::test]
async fn eleven_orders_at_once_for_eleven_packets_and_ten_agents_commit_ten() {
    let (deployment, store) = kitchen(11, 10).await;
    let (all, delivery) = (deployment.start_all().await, deployment.database("delivery"));
    join_all((0..11).map(async |id| all.place(&format!("o{id}"), meal()).await)).await;
    let mut committed = all_or_nothing(&all, &all, &all).await;
    committed.sort();
    assert_eq!(committed.len(), 10);
    for (database, table) in [(&store, "packets"), (delivery, "agents")] {
        let sold = format!("SELECT order_id::text COLLATE \"C\" FROM {table} WHERE order_id IS NOT NULL ORDER BY 1");
        assert_eq!(database.texts(&sold).await, committed);
        assert_eq!(database.number(&format!("SELECT count(*) FROM {table} WHERE is_reserved")).await, 0);
    }
    assert_eq!(all.counts(BURGERS).await, [1, 0, 10]);

    delivery.execute("INSERT INTO agents (name) VALUES ('late')").await;
    assert_eq!(ends(&all, "late", meal(), "committed").await["lines"][1]["units"], json!(["11"]));
    assert_eq!(ends(&all, "later", meal(), "aborted").await["reason"]["code"], "sold-out");
    deployment.assert_sound().await;
}

#[tokio::test]
async fn holds_changes_and_returns_reach_the_rows_and_sold_rows_stay_as_they_are() {
    let (deployment, store) = kitchen(4, 0).await;
    store.execute("UPDATE packets SET order_id = 'old' WHERE id = 1").await;
    let all = deployment.start_all().await;
    let mut order = manual(from_store(json!({"pool": "burger", "quantity": 2})));
    order["lines"].as_array_mut().unwrap().push(flour(30)["lines"][0].take());
    ends(&all, "a", order, "held").await;
    assert_eq!((packets(&store).await.as_str(), all.counts(FLOUR).await), ("1:old 2:held 3:held 4:", [70, 30, 0]));

    let swap = json!({
        "add": from_store(json!({"pool": "burger", "units": ["4"]}))["lines"],
        "remove": [{"line": 0, "units": ["2"]}, {"line": 1, "amount": 10}],
    });
    all.put("/v1/orders/a/changes/swap", swap).await.expect(200);
    all.post("/v1/orders/a/confirm", Value::Null).await.expect(200);
    assert_eq!((packets(&store).await.as_str(), all.counts(FLOUR).await), ("1:old 2: 3:a 4:a", [80, 0, 20]));
    assert_eq!(texts(&all.list(&format!("{BURGERS}/units?limit=1")).await, "state"), ["free", "assigned", "assigned"]);
    assert_eq!(texts(&all.list("/v1/stock/store?limit=1").await, "pool"), ["burger", "flour"]);

    for (unit, how) in [("1", "not free"), ("3", "taken"), ("02", "not free"), ("9", "not free")] {
        let refused = ends(&all, unit, from_store(json!({"pool": "burger", "units": [unit]})), "aborted").await;
        assert_eq!(refused["reason"]["detail"], format!("unit \"{unit}\" is {how}"));
    }
    assert_eq!(ends(&all, "much", flour(81), "aborted").await["reason"]["code"], "sold-out");
    let unknown = ends(&all, "pie", from_store(json!({"pool": "pie"})), "aborted").await;
    assert_eq!(unknown["reason"]["detail"], "unknown pool \"pie\"");

    all.post("/v1/stock/store/orders/a/return", json!({"units": ["4"], "retire": true})).await.expect(200);
    all.post("/v1/orders/a/return", Value::Null).await.expect(200);
    assert_eq!((packets(&store).await.as_str(), all.counts(FLOUR).await), ("1:old 2: 3: 4:a", [100, 0, 0]));
    deployment.assert_sound().await;
}

#[tokio::test]
async fn only_the_application_stocks_a_table_and_own_pools_work_beside_it() {
    let (deployment, _) = kitchen(1, 0).await;
    let all = deployment.start_all().await;
    for reply in [
        all.post(BURGERS, json!({"units": ["u"]})).await,
        all.delete(&format!("{BURGERS}/units/1")).await,
        all.put(&format!("{FLOUR}/adjustments/more"), json!({"add": 1})).await,
    ] {
        assert!(reply.expect(409).to_string().contains("is in an application's table"));
    }
    all.stock("/v1/stock/store/napkins", 1).await;
    ends(&all, "a", from_store(json!({"pool": "napkins"})), "committed").await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn an_id_is_a_value_of_its_columns_type_and_one_that_does_not_fit_is_refused_at_once() {
    let (mut deployment, store) = kitchen(8, 1).await;
    deployment.database("delivery").execute("ALTER TABLE agents ALTER order_id TYPE integer USING NULL").await;
    // A trigger's names are the application's, though Lockstep has a table `orders` too.
    store
        .execute(
            "CREATE TABLE orders (note text); ALTER TABLE packets ADD note text, ADD held_at timestamptz;
             CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO orders VALUES (NEW.note); RETURN NULL; END';
             CREATE TRIGGER note AFTER UPDATE OF order_id ON packets FOR EACH ROW EXECUTE FUNCTION note()",
        )
        .await;
    let columns = COLUMNS
        .replace(":order", ":order, note = concat(:pool, '?:order')")
        .replace("= true", "= true, held_at = now()");
    deployment.configure(&store_pools(&columns));
    let all = deployment.start_all().await;
    let (odd, long) = ("'); DROP TABLE packets; -- ?1 $1", "x".repeat(37));
    let orders = [(segment(odd), "committed"), (long, "aborted"), ("b".to_owned(), "committed")];
    let ended = join_all(orders.iter().map(|(id, state)| ends(&all, id, burger(), state))).await;
    assert!(ended[1]["reason"]["detail"].as_str().unwrap().contains("`assign` fails: value too long"), "{}", ended[1]);
    assert_eq!(store.texts("SELECT order_id::text FROM packets WHERE order_id <> 'b' OR is_reserved").await, [odd]);
    assert_eq!(store.texts("SELECT note FROM public.orders").await, ["burger?:order"; 2]);

    assert_eq!(ends(&all, "seventeen", meal(), "aborted").await["reason"]["code"], "refused");
    ends(&all, "17", meal(), "committed").await;
    assert_eq!(deployment.database("delivery").number("SELECT order_id FROM agents").await, 17);
    deployment.assert_sound().await;
}
