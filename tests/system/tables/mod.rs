//! An application's own tables: `schema`, captures and mirrors.

mod calls;
mod captures;
mod churn;
mod keys;
mod migrations;
mod mirrors;
mod privacy;
mod schemas;
mod setup;
mod sweeps;
mod transactions;

use serde_json::{Value, json};

use crate::harness::{Api, Database, Deployment, Finished, NO_REPAIR, Store, eventually, lockstep, run, until};

const TICKETS: &str = "CREATE TABLE tickets (id integer PRIMARY KEY, title text, price integer)";

const SHOP: &str = r#"
    [services.tickets]
    schema = "lockstep"
    owns = ["tickets", "notes"]
    captures = [{ collection = "tickets", table = "public.tickets" }]

    [services.orders]
    schema = "lockstep"
    replicates = ["tickets"]
    mirrors = [{ collection = "tickets", table = "public.ticket_copies" }]
"#;

/// A deployment, and the database of its application `tickets` after this SQL.
async fn shop(sql: &str) -> (Deployment, Database) {
    let deployment = Deployment::new(Store::Postgres, SHOP);
    let database = deployment.database("tickets").clone();
    database.execute(sql).await;
    (deployment, database)
}

/// The same with no sweep but the first and those that are asked for, so that none hides a fault.
async fn shop_without_sweeps(sql: &str) -> (Deployment, Database) {
    let (mut deployment, database) = shop(sql).await;
    deployment.configure(NO_REPAIR);
    (deployment, database)
}

/// The configuration of one capture of `tickets`, with these keys.
fn capture(keys: &str) -> String {
    format!("services.tickets.captures = [{{ collection = 'tickets', {keys} }}]")
}

async fn captures(deployment: &Deployment, action: &str) -> Finished {
    run(lockstep(&["captures", action, "--config"]).arg(deployment.file(""))).await
}

/// Waits until the owner's records are these, by their keys.
async fn expect_records(owner: &Api, collection: &str, expected: Value) {
    eventually(&format!("the records are {expected}"), async || {
        let records = owner.try_list(&format!("/v1/records/{collection}")).await?;
        let found: Value = records.iter().map(|it| (it["key"].as_str().unwrap(), it["value"].clone())).collect();
        if found == expected { Ok(()) } else { Err(found.to_string()) }
    })
    .await;
}

/// The price at each version of a ticket, with null for a delete.
async fn prices(owner: &Api, key: &str, count: usize) -> Value {
    let history = owner.history_of(&format!("/v1/records/tickets/{key}"), count).await;
    json!(history.iter().map(|step| &step["value"]["price"]).collect::<Vec<_>>())
}

async fn snapshot_is_done(owner: &Api) {
    owner.reported("captures", &[r#""collection":"tickets""#, r#""snapshot_running":false"#, r#""backlog":0"#]).await;
}

/// Waits until a whole sweep has run since now.
async fn swept(api: &Api, list: &str) {
    let sweeps = async || api.reported(list, &[r#""collection":"tickets""#]).await["sweeps"].as_u64().unwrap();
    let before = sweeps().await;
    until("two sweeps have ended", async || sweeps().await >= before + 2).await;
}

/// Waits until the mirror at `orders` has exactly the rows of the table.
async fn expect_mirror(deployment: &Deployment) {
    let (table, mirror) = (deployment.database("tickets"), deployment.database("orders"));
    let digest =
        |rows: &str| format!("SELECT count(*) || ' ' || coalesce(sum(hashtextextended(it, 0)), 0) FROM ({rows}) AS r");
    let rows = digest("SELECT id::text || to_jsonb(t)::text AS it FROM tickets AS t");
    let expected = table.texts(&rows).await;
    eventually(&format!("the mirror has the count and the hash {expected:?}"), async || {
        let found = mirror.texts(&digest("SELECT key || value::text AS it FROM ticket_copies")).await;
        if found == expected { Ok(()) } else { Err(format!("it has {found:?}")) }
    })
    .await;
}
