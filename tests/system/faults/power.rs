//! Power cuts: a store goes back to its last sync.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{AGENTS, BURGERS, Database, Deployment, Instance, RESERVATION, Store, checkout, meal, meal_with};

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libunsynced.so");
    // Another run may have the last one loaded.
    let fresh = library.with_extension(process::id().to_string());
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]).arg(&fresh).arg(checkout("tests/preload/unsynced.rs"));
    assert!(rustc.status().unwrap().success());
    fs::rename(fresh, &library).unwrap();
    library
});

/// From its next launch on, the instance notes what it has not synced to SQLite.
pub fn watch(instance: &mut Instance) {
    let others = instance.command.get_envs().find(|(name, _)| *name == "LD_PRELOAD").and_then(|(_, value)| value);
    let libraries = [LIBRARY.as_os_str()].into_iter().chain(others).collect::<Vec<_>>().join(&OsString::from(":"));
    instance.command.env("LD_PRELOAD", libraries);
}

/// Cuts the log of a SQLite store whose instances are dead, and says whether that has taken anything.
pub fn cut_sqlite(database: &Database) -> bool {
    let Database::Sqlite(path) = database else { panic!("{database:?} is not SQLite") };
    let notes = fs::read(path.with_extension("unsynced")).expect("the store's instances are watched");
    let Some(first) = notes.as_chunks().0.iter().map(|offset| u64::from_le_bytes(*offset)).min() else { return false };
    File::options().write(true).open(path.with_extension("db-wal")).unwrap().set_len(first).unwrap();
    fs::remove_file(path.with_extension("db-shm")).unwrap();
    File::create(path.with_extension("unsynced")).unwrap();
    true
}

/// A coordinator whose store keeps nothing that it has not synced.
struct Shop {
    orders: Instance,
    participants: Instance,
    /// PostgreSQL's process that writes unsynced commits out of memory, which is stopped.
    log_writer: Option<Pid>,
    deployment: Deployment,
}

impl Shop {
    async fn open(store: Store) -> Self {
        let deployment = Deployment::new(store, RESERVATION);
        let (mut orders, participants) =
            (deployment.instance(&["orders"], ""), deployment.start_with(&["store", "delivery"], "").await);
        participants.stock(BURGERS, 5).await;
        participants.stock(AGENTS, 5).await;
        watch(&mut orders);
        let mut shop = Self { orders, participants, log_writer: None, deployment };
        shop.start().await;
        shop
    }

    async fn start(&mut self) {
        self.orders.restart().await;
        if let database @ Database::Postgres(_) = self.deployment.database("orders") {
            let query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'";
            self.log_writer = Pid::from_raw(database.number(query).await.try_into().unwrap());
            kill_process(self.log_writer.unwrap(), Signal::STOP).unwrap();
        }
    }

    /// Gives the phase in which the cut leaves an order.
    async fn cut(&mut self, id: &str) -> String {
        self.orders.kill();
        match self.log_writer.take() {
            Some(log_writer) => {
                kill_process(log_writer, Signal::KILL).unwrap();
                self.deployment.own_postgres().restart().unwrap();
            }
            None => drop(cut_sqlite(self.deployment.database("orders"))),
        }
        let phase =
            self.deployment.database("orders").texts(&format!("SELECT phase FROM orders WHERE id = '{id}'")).await;
        self.start().await;
        phase.concat()
    }
}

async fn a_cut_takes_a_finish_and_neither_a_decision_nor_what_the_feed_has_shown(store: Store) {
    let mut shop = Shop::open(store).await;
    let finished = shop.orders.put("/v1/orders/lost?wait=60", meal()).await.expect(200);
    assert_eq!(shop.cut("lost").await, "committing");
    assert_eq!(shop.orders.order_in("lost", "committed").await, finished);

    shop.orders.put("/v1/orders/shown?wait=60", meal()).await.expect(200);
    let feed = shop.orders.list("/v1/changes/orders").await;
    assert_eq!(feed.last().unwrap()["state"], "committed");
    assert_eq!(shop.cut("shown").await, "committed");
    assert_eq!(shop.orders.list("/v1/changes/orders").await, feed);

    shop.orders.put("/v1/orders/passed?wait=60", meal()).await.expect(200);
    let cursor = shop.orders.get("/v1/changes/orders?after=now").await.expect(200)["next"].take();
    assert_eq!(shop.cut("passed").await, "committed");
    shop.orders.put("/v1/orders/decided?wait=60", meal_with(json!({"confirm": "manual"}))).await.expect(200);
    let next = shop.orders.get(&format!("/v1/changes/orders?after={}", cursor.as_str().unwrap())).await.expect(200);
    assert_eq!((&next["items"][0]["id"], &next["items"][0]["state"]), (&json!("decided"), &json!("reserving")));

    shop.participants.kill();
    let decided = shop.orders.post("/v1/orders/decided/confirm?wait=60&until=decided", Value::Null).await;
    assert_eq!(decided.expect(200)["state"], "committing");
    assert_eq!(shop.cut("decided").await, "committing");
    shop.participants.restart().await;
    shop.orders.order_in("decided", "committed").await;
    assert_eq!(shop.participants.counts(BURGERS).await, [1, 0, 4]);
    shop.deployment.assert_sound().await;
    shop.log_writer.map(|log_writer| kill_process(log_writer, Signal::CONT));
}

#[tokio::test]
async fn sqlite() {
    a_cut_takes_a_finish_and_neither_a_decision_nor_what_the_feed_has_shown(Store::Sqlite).await;
}

#[tokio::test]
async fn postgres() {
    a_cut_takes_a_finish_and_neither_a_decision_nor_what_the_feed_has_shown(Store::OwnPostgres).await;
}
