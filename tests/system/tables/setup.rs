//! What a start needs of the database, and what it says of each lack.

use serde_json::json;

use super::{TICKETS, capture, captures, expect_mirror, expect_records, shop, snapshot_is_done};
use crate::harness::{Database, Deployment, Store, lockstep, run, texts};

async fn expect_refusal(deployment: &Deployment, changes: &str, cause: &str) {
    let (code, log) = deployment.instance(&[], changes).refusal().await;
    assert!(code == Some(2) && log.contains(cause), "{changes}: {log}");
}

/// `lockstep captures install` names what is wrong.
async fn expect_objection(deployment: &Deployment, changes: &str, cause: &str) {
    let finished = run(lockstep(&["captures", "install", "--config"]).arg(deployment.file(changes))).await;
    assert!(finished.code == Some(2) && finished.stderr.contains(cause), "{changes}: {finished:?}");
}

#[tokio::test]
async fn two_services_and_an_applications_orders_share_one_database() {
    let mut deployment = Deployment::new(Store::Postgres, "services.tickets.owns = ['tickets']");
    let database = deployment.database("tickets").clone();
    database.execute("CREATE TABLE orders (id integer); INSERT INTO orders VALUES (7)").await;
    expect_refusal(&deployment, "", "give the service a `schema`").await;

    deployment.configure(&format!(
        "services.tickets.schema = 'one'\nservices.orders = {{ store = '{}', schema = 'two', replicates = ['tickets'] }}",
        database.url()
    ));
    let all = deployment.start_all().await;
    all.set_prices("CZQ", [10, 50]).await;
    all.expect_prices("CZQ", [10, 50]).await;
    deployment.assert_sound().await;
    assert_eq!(database.texts("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'").await, ["orders"]);
    assert_eq!(database.number("SELECT id FROM orders").await, 7);
}

#[tokio::test]
async fn a_table_that_cannot_be_captured_is_named_with_the_cause() {
    let (deployment, _) = shop(&format!(
        "{TICKETS}; CREATE VIEW cheap AS SELECT * FROM tickets; CREATE UNLOGGED TABLE cache (id integer PRIMARY KEY);
         CREATE TABLE lines (a integer, b integer, fee money UNIQUE, late integer UNIQUE DEFERRABLE, UNIQUE (a, b))"
    ))
    .await;
    for (keys, cause) in [
        ("table = 'tickts'", "no such table in the schema `public`; did you mean `tickets`?"),
        ("table = 'tickets', columns = ['prise']", "unknown column `prise`; did you mean `price`?"),
        ("table = 'tickets', key = 'uid'", "unknown column `uid`"),
        ("table = 'tickets', key = 'title'", "needs a unique index"),
        ("table = 'cheap'", "it is not a table"),
        ("table = 'cache'", "unlogged"),
        ("table = 'lines'", "no primary key"),
        ("table = 'lines', key = ['a', 'fee']", "needs a unique index"),
        ("table = 'tickets', where = 'prise > 0'", r#"`where` is not valid: PostgreSQL: column "prise""#),
        ("table = 'tickets', where = 'price'", "must be type boolean"),
        ("table = 'lines', key = 'fee'", "is of type money"),
        ("table = 'lines', key = 'late'", "not deferrable"),
    ] {
        expect_objection(&deployment, &capture(keys), cause).await;
    }
    expect_refusal(&deployment, &capture("table = 'lockstep.records'"), "one of Lockstep's own tables").await;
    let mirror = |table: &str| format!("services.orders.mirrors = [{{ collection = 'tickets', table = '{table}' }}]");
    expect_refusal(&deployment, &mirror("Orders"), "one of Lockstep's own tables").await;
    expect_refusal(&deployment, &mirror("nowhere.copies"), r#"schema "nowhere" does not exist"#).await;
}

#[tokio::test]
async fn a_mistake_in_the_new_keys_gets_its_place_and_its_cause() {
    let deployment = Deployment::example(Store::Sqlite);
    let postgres = "services.tickets.store = 'postgres:///shop'\n";
    let mirror =
        |it| format!("services.orders.mirrors = [{{ collection = 'tickets', table = 't', columns = {{ {it} }} }}]");
    for (changes, cause) in [
        ("services.tickets.schema = 'lockstep'".to_owned(), "`schema` needs a PostgreSQL store"),
        (capture("table = 't'"), "`captures` needs a PostgreSQL store"),
        (format!("{postgres}{}", capture("table = 'a.b.c'")), "expected TABLE or SCHEMA.TABLE"),
        (format!("{postgres}{}", capture("table = 't', columns = []")), "list at least one column"),
        (format!("{postgres}{}", capture("table = 't', columns = 'price'")), r#"expected "all", or a list"#),
        (format!("{postgres}{}", capture("table = 't', key = ['a', 'a']")), "`a` is listed twice"),
        (format!("{postgres}{}", capture("table = 't', where = ' '")), "give a condition"),
        (mirror("Key = 'text'"), "has a column `key` already"),
        (mirror("price = 'text, other text'"), "expected an SQL type"),
        (format!("{postgres}{}", capture("table = 't', colums = []")), "did you mean `columns`?"),
        (
            format!("{postgres}{}", capture("table = 't'").replace("'tickets'", "'x'")),
            "list `x` in this service's `owns`",
        ),
        ("services.orders.mirrors = [{ collection = 'x', table = 't' }]".into(), "neither replicates nor follows `x`"),
        ("services.orders.mirrors = [{ collection = 'tickets', table = 's.t' }]".into(), "SQLite has no schemas"),
    ] {
        let finished = run(lockstep(&["check", "--config"]).arg(deployment.file(&changes))).await;
        assert!(finished.code == Some(2) && finished.stderr.contains(cause), "{changes}: {finished:?}");
    }
}

/// Each privilege of docs/tables.md is needed, and together they are enough.
#[tokio::test]
async fn each_missing_privilege_is_named_and_a_teams_own_migration_can_make_the_triggers() {
    let (mut deployment, admin) = shop(
        "CREATE ROLE capturer LOGIN PASSWORD 'p'; CREATE ROLE application LOGIN PASSWORD 'p';
         CREATE SCHEMA shop AUTHORIZATION application; SET ROLE application;
         CREATE TABLE shop.tickets (id integer PRIMARY KEY); INSERT INTO shop.tickets VALUES (1);
         ALTER TABLE shop.tickets ENABLE ROW LEVEL SECURITY",
    )
    .await;
    let login = |user: &str| format!("postgres://{user}:p@{}", admin.url().split_once('@').unwrap().1);
    deployment.configure(&format!(
        "services.tickets.store = '{}'\n{}",
        login("capturer"),
        capture("table = 'shop.tickets'")
    ));
    for (cause, remedy) in [
        ("the schema `lockstep` cannot be created", "CREATE SCHEMA lockstep"),
        ("grant USAGE and CREATE", "ALTER SCHEMA lockstep OWNER TO capturer"),
        ("capturer lacks the privilege USAGE", "GRANT USAGE ON SCHEMA shop TO capturer"),
        ("capturer lacks the privilege SELECT", "GRANT SELECT ON shop.tickets TO capturer"),
        ("BYPASSRLS", "ALTER ROLE capturer BYPASSRLS"),
        ("capturer lacks the privilege TRIGGER", "GRANT USAGE ON SCHEMA lockstep TO application"),
    ] {
        expect_objection(&deployment, "", cause).await;
        admin.execute(remedy).await;
    }
    let application = Database::Postgres(login("application"));
    application.execute(&captures(&deployment, "sql").await.stdout).await;
    let mut tickets = deployment.start("tickets").await;
    application.execute("INSERT INTO shop.tickets VALUES (2)").await;
    expect_records(&tickets, "tickets", json!({"1": {"id": 1}, "2": {"id": 2}})).await;

    let (client, put) = (application.postgres().await, "SELECT lockstep.put('notes', 'n', '1')");
    for forbidden in [put, "SELECT FROM lockstep.records", "DELETE FROM lockstep.capture_queue"] {
        let error = client.batch_execute(forbidden).await.unwrap_err();
        assert!(error.as_db_error().unwrap().message().contains("permission denied"), "{forbidden}");
    }
    admin.execute("GRANT EXECUTE ON FUNCTION lockstep.put, lockstep.remove TO application").await;
    application.execute(put).await;
    expect_records(&tickets, "notes", json!({"n": 1})).await;

    assert_eq!(captures(&deployment, "remove").await.code, Some(0));
    admin.execute("GRANT TRIGGER ON shop.tickets TO capturer; DELETE FROM shop.tickets WHERE id = 1").await;
    tickets.restart().await;
    expect_records(&tickets, "tickets", json!({"2": {"id": 2}})).await;

    // Triggers that the table's owner has not made do not fire in such a session.
    snapshot_is_done(&tickets).await;
    admin.execute("SET session_replication_role = replica; UPDATE shop.tickets SET id = 3").await;
    expect_records(&tickets, "tickets", json!({"3": {"id": 3}})).await;
    tickets.warning("changed without a trigger").await;
}

#[tokio::test]
async fn installing_gives_way_to_a_long_transaction_and_lets_other_writers_through() {
    let (deployment, table) = shop(TICKETS).await;
    let long = table.postgres().await;
    long.batch_execute("BEGIN; INSERT INTO tickets (id) VALUES (1)").await.unwrap();
    let tickets = deployment.start_with(&["tickets"], &capture("table = 'tickets', columns = ['id']")).await;
    tickets.stall("install the triggers", "lock timeout").await;
    table.execute("INSERT INTO tickets (id) VALUES (2)").await;
    long.batch_execute("COMMIT").await.unwrap();
    expect_records(&tickets, "tickets", json!({"1": {"id": 1}, "2": {"id": 2}})).await;
    tickets.no_stalls().await;
}

#[tokio::test]
async fn a_publication_of_all_tables_stops_nothing() {
    let (deployment, table) = shop(&format!("{TICKETS}; CREATE PUBLICATION everything FOR ALL TABLES")).await;
    let all = deployment.start_all().await;
    deployment.database("orders").execute("CREATE PUBLICATION everything FOR ALL TABLES").await;
    table.execute("INSERT INTO tickets VALUES (1, 'a', 10); SELECT lockstep.put('notes', 'n', '1')").await;
    expect_mirror(&deployment).await;
    expect_records(&all, "notes", json!({"n": 1})).await;
    for service in ["tickets", "orders"] {
        assert_eq!(
            all.get(&format!("/v1/changes/{service}?limit=1")).await.expect(200)["items"].as_array().unwrap().len(),
            1
        );
    }
    let keyless =
        "SELECT relname::text FROM pg_class AS c WHERE relnamespace = 'lockstep'::regnamespace AND relkind = 'r'
                   AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)";
    assert_eq!(table.texts(keyless).await, [""; 0]);
}

#[tokio::test]
async fn bytes_that_are_not_utf8_make_dead_letters_and_stop_nothing() {
    let (mut deployment, admin) = shop("").await;
    admin.execute("CREATE DATABASE captured_ascii ENCODING 'SQL_ASCII' TEMPLATE template0").await;
    let table = Database::Postgres(deployment.postgres_server().url("captured_ascii"));
    deployment.configure(&format!("services.tickets.store = '{}'", table.url()));
    // The sweep's pages end at keys that are not UTF-8.
    table
        .execute(
            r"CREATE TABLE tickets (id text PRIMARY KEY, title text);
              INSERT INTO tickets SELECT E'caf\xe9' || n, 'a' FROM generate_series(1, 70) AS n;
              INSERT INTO tickets VALUES ('old', E'caf\xe9'), ('z', 'café')",
        )
        .await;
    let tickets = deployment.start("tickets").await;
    snapshot_is_done(&tickets).await;
    table.execute(r"INSERT INTO tickets VALUES ('new', E'caf\xe9'), ('fine', 'b')").await;
    expect_records(
        &tickets,
        "tickets",
        json!({"fine": {"id": "fine", "title": "b"}, "z": {"id": "z", "title": "café"}}),
    )
    .await;
    let letters = tickets.list("/v1/dead-letters/tickets").await;
    let reasons = texts(&letters, "reason");
    let count = |cause: &str| reasons.iter().filter(|reason| **reason == cause).count();
    assert_eq!(["the key is not UTF-8", "the value is not UTF-8"].map(count), [70, 2]);
    tickets.no_stalls().await;
}
