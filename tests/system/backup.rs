//! `lockstep backup`, and restoring what it writes as the manual says.

use std::cell::Cell;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::harness::{Api, Deployment, REPLICATION, Store, binary, run, until};
use crate::http::{add_units, burger};
use crate::on_both_stores;

on_both_stores!(a_backup_under_load_is_consistent_and_restores, a_backup_that_fails_leaves_no_file_that_looks_whole);

const SERVICES: [&str; 4] = ["delivery", "orders", "store", "tickets"];
/// What ends a row, a column or the data in PostgreSQL's `COPY`.
const AWKWARD: &str = "\t\n\\.\n\\N é";

async fn restore(deployment: &Deployment, folder: &Path) {
    for service in SERVICES {
        deployment.restore(service, folder).await;
    }
}

async fn write_and_order(api: &Api, number: i64) {
    api.put(&format!("/v1/records/tickets/k{number}"), json!(AWKWARD)).await.expect(201);
    add_units(api, "store/burger", &[&format!("p\\{number}")]).await;
    assert_eq!(
        api.put(&format!("/v1/orders/o{number}?wait=60"), burger("auto")).await.expect(200)["state"],
        "committed"
    );
}

fn files_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = entries.collect();
    names.sort();
    names
}

async fn a_backup_under_load_is_consistent_and_restores(store: Store) {
    let deployment = Deployment::example(store);
    let mut api = deployment.start_all().await;
    let (busy, quiet) = (deployment.folder().join("backups/it's busy"), deployment.folder().join("backups/quiet"));
    let (done, is_copied) = (Cell::new(0), Cell::new(false));
    let load = async {
        while !is_copied.get() {
            write_and_order(&api, done.get()).await;
            done.set(done.get() + 1);
        }
    };
    let copy = async {
        until("there is something to copy", async || done.get() >= 5).await;
        let (acknowledged, finished) = (done.get(), deployment.back_up(&busy).await);
        is_copied.set(true);
        assert_eq!(finished.code, Some(0), "{finished:?}");
        acknowledged
    };
    let ((), acknowledged) = tokio::join!(load, copy);
    let orders = api.list("/v1/orders").await;
    api.stop().await;
    assert_eq!(deployment.back_up(&quiet).await.code, Some(0));

    // Each store agrees with its own journal. They are copied at different moments, so they need not agree with each other.
    restore(&deployment, &busy).await;
    let found = deployment.findings().await;
    assert!(found.iter().all(|finding| !finding.starts_with("matches-journal")), "{found:?}");
    assert!(deployment.database("tickets").number("SELECT count(*) FROM records").await >= acknowledged);
    assert!(deployment.database("orders").number("SELECT count(*) FROM orders").await >= acknowledged);

    restore(&deployment, &quiet).await;
    api.restart().await;
    assert_eq!(api.list("/v1/orders").await, orders);
    assert_eq!(api.get("/v1/records/tickets/k0").await.expect(200)["value"], AWKWARD);
    write_and_order(&api, done.get()).await;
    deployment.assert_sound().await;
}

async fn a_backup_that_fails_leaves_no_file_that_looks_whole(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let name = if store == Store::Sqlite { "tickets.db" } else { "tickets.sql" };
    let tickets = deployment.start("tickets").await;
    tickets.put("/v1/records/tickets/k", json!("x".repeat(200_000))).await.expect(201);

    // Past the limit on a file's size, a write fails if the signal is ignored, and otherwise kills the process.
    let cut_short = async |folder: &str, trap: &str| {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!(r#"{trap} ulimit -c 0; ulimit -f 200; exec "$0" "$@""#)]).arg(binary());
        command.args(["backup", "--service", "tickets", "--to", folder, "--config"]).arg(deployment.file(""));
        (run(command.current_dir(deployment.folder())).await, files_in(&deployment.folder().join(folder)))
    };
    let (full, left) = cut_short("full", "trap '' XFSZ;").await;
    assert!(full.code == Some(2) && full.stderr.contains("cannot back up") && left.is_empty(), "{full:?} {left:?}");
    let (killed, left) = cut_short("killed", "").await;
    assert!(killed.code.is_none() && !left.is_empty(), "{killed:?}");
    assert!(left.iter().all(|name| name.contains(".partial")), "{left:?}");

    // `orders` has never run, which does not keep `tickets` from being copied.
    let folder = deployment.folder().join("backup");
    let partly = deployment.back_up(&folder).await;
    assert!(partly.code == Some(2) && partly.stderr.contains("service `orders`"), "{partly:?}");
    assert_eq!(files_in(&folder), [name]);

    let earlier = fs::read(folder.join(name)).unwrap();
    tickets.put("/v1/records/tickets/k", json!(1)).await.expect(200);
    assert!(deployment.back_up(&folder).await.stderr.contains("never overwrites"));
    assert!(fs::read(folder.join(name)).unwrap() == earlier);
}
