//! What a start needs of the database, and what it says of each lack.

use serde_json::json;

use super::{TICKETS, capture, captures, expect_records, shop};
use crate::harness::{Database, Deployment, Store, lockstep, run};

async fn expect_refusal(deployment: &Deployment, changes: &str, cause: &str) {
    let (code, log) = deployment.instance(&[], changes).refusal().await;
    assert!(code == Some(2) && log.contains(cause), "{changes}: {log}");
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
async fn a_table_that_cannot_be_captured_is_named_at_the_start() {
    let (deployment, _) = shop(&format!(
        "{TICKETS}; CREATE VIEW cheap AS SELECT * FROM tickets; CREATE UNLOGGED TABLE cache (id integer PRIMARY KEY);
         CREATE TABLE lines (a integer, b integer, day date UNIQUE, late integer UNIQUE DEFERRABLE, PRIMARY KEY (a, b))"
    ))
    .await;
    for (keys, cause) in [
        ("table = 'tickts'", "no such table in the schema `public`; did you mean `tickets`?"),
        ("table = 'tickets', columns = ['prise']", "unknown column `prise`; did you mean `price`?"),
        ("table = 'tickets', key = 'uid'", "unknown column `uid`"),
        ("table = 'tickets', key = 'title'", "needs a unique index"),
        ("table = 'cheap'", "it is not a table"),
        ("table = 'cache'", "unlogged"),
        ("table = 'lines'", "no primary key of one column"),
        ("table = 'lines', key = 'day'", "is of type date"),
        ("table = 'lines', key = 'late'", "not deferrable"),
        ("table = 'lockstep.records'", "one of Lockstep's own tables"),
    ] {
        expect_refusal(&deployment, &capture(keys), cause).await;
    }
    let mirror = |table: &str| format!("services.orders.mirrors = [{{ collection = 'tickets', table = '{table}' }}]");
    expect_refusal(&deployment, &mirror("Orders"), "one of Lockstep's own tables").await;
    expect_refusal(&deployment, &mirror("nowhere.copies"), r#"schema "nowhere" does not exist"#).await;
}

#[tokio::test]
async fn a_mistake_in_the_new_keys_gets_its_place_and_its_cause() {
    let deployment = Deployment::example(Store::Sqlite);
    let postgres = "services.tickets.store = 'postgres:///shop'\n";
    for (changes, cause) in [
        ("services.tickets.schema = 'lockstep'".to_owned(), "`schema` needs a PostgreSQL store"),
        (capture("table = 't'"), "`captures` needs a PostgreSQL store"),
        (format!("{postgres}{}", capture("table = 'a.b.c'")), "expected TABLE or SCHEMA.TABLE"),
        (format!("{postgres}{}", capture("table = 't', columns = []")), "list at least one column"),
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
        expect_refusal(&deployment, "", cause).await;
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
