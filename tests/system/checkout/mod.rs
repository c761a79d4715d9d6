//! An order's whole life: a seat, flour by the gram, and a payment at the example participant over HTTP.

mod changes;
mod changes_in_trouble;
mod counted;
mod crashes;
mod deadlines;
mod payments;
mod proxy;
mod recovery;
mod traces;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use inlockstep_sandbox::{Port, Process};
use serde_json::{Value, json};

use crate::harness::{Api, Database, Deployment, Reply, Store, checkout, until};

const SEATS: &str = "/v1/stock/venue/seats";
const FLOUR: &str = "/v1/stock/deli/flour";
const TOKEN: &str = "sesame";

/// `examples/python/payment.py`. It keeps its port and its database over restarts.
struct Payment {
    process: Option<Process>,
    script: PathBuf,
    port: Port,
    folder: PathBuf,
}

impl Payment {
    async fn start(folder: &Path) -> Self {
        Self::start_script(folder, checkout("examples/python/payment.py")).await
    }

    async fn start_script(folder: &Path, script: PathBuf) -> Self {
        let mut payment = Self { process: None, script, port: Port::claim().unwrap(), folder: folder.to_owned() };
        payment.restart().await;
        payment
    }

    fn url(&self) -> String {
        format!("http://{}", self.port.address())
    }

    /// SIGKILL.
    fn kill(&mut self) {
        self.process = None;
    }

    async fn restart(&mut self) {
        self.kill();
        let printed = self.folder.join("payment.log");
        let log = File::create(&printed).unwrap();
        let mut command = Command::new(checkout(".venv/bin/python"));
        command.arg(&self.script).args(["--port", &self.port.address().port().to_string()]).env("PAYMENT_TOKEN", TOKEN);
        command.current_dir(&self.folder).stdout(log.try_clone().unwrap()).stderr(log);
        self.process = Some(Process::spawn(&mut command).expect("`make tools` installs Python"));
        until("the payment service listens", async || fs::read_to_string(&printed).unwrap().contains("listening"))
            .await;
    }

    /// The bank's webhook.
    async fn approve(&self, order: &str) {
        Api::new(self.url()).with_token(TOKEN).post("/approve", json!({"order": order})).await.expect(200);
    }

    /// The state of each order's payment, and its cents.
    fn charges(&self) -> BTreeMap<String, (String, i64)> {
        let database = Database::Sqlite(self.folder.join("payment.db")).sqlite();
        let mut query = database.prepare("SELECT order_id, state, cents FROM payments").unwrap();
        query.query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?)))).unwrap().map(Result::unwrap).collect()
    }

    /// The state of each order's payment.
    fn states(&self) -> BTreeMap<String, String> {
        self.charges().into_iter().map(|(order, (state, _))| (order, state)).collect()
    }
}

async fn shop(store: Store) -> (Deployment, Payment) {
    let mut deployment = Deployment::new(store, "services = { venue.participant = true, deli.participant = true }");
    let payment = Payment::start(deployment.folder()).await;
    deployment.configure(&format!(
        "services.orders.coordinates = ['venue', 'deli', 'payment']
         services.payment = {{ url = '{}', token = '{TOKEN}', amounts = true, returns = true, changes = true }}",
        payment.url()
    ));
    (deployment, payment)
}

async fn open(venue: &Api, deli: &Api, seats: usize, grams: u64) {
    venue.stock(SEATS, seats).await;
    deli.put(&format!("{FLOUR}/adjustments/first"), json!({"add": grams})).await.expect(200);
}

/// A seat, 2,500 g of flour and 2,599 cents.
fn basket(card: &str, mut options: Value) -> Value {
    options["lines"] = json!([
        {"participant": "venue", "pool": "seats"},
        {"participant": "deli", "pool": "flour", "amount": 2500},
        {"participant": "payment", "pool": "cards", "amount": 2599, "data": {"card": card}},
    ]);
    options
}

fn seats(units: &[&str]) -> Value {
    json!({"participant": "venue", "pool": "seats", "units": units})
}

fn card(card: &str, cents: u64) -> Value {
    json!({"participant": "payment", "pool": "cards", "amount": cents, "data": {"card": card}})
}

/// Holds these lines for an hour.
async fn hold(orders: &Api, id: &str, lines: Value) -> Value {
    let order = json!({"confirm": "manual", "ttl": "1h", "lines": lines});
    let held = orders.put(&format!("/v1/orders/{id}?wait=60"), order).await.expect(200);
    assert_eq!(held["state"], "held", "{held}");
    held
}

async fn change(orders: &Api, id: &str, change: &str, body: Value) -> Reply {
    orders.put(&format!("/v1/orders/{id}/changes/{change}?wait=60"), body).await
}

/// A request without a body.
async fn act(orders: &Api, id: &str, action: &str) -> Reply {
    orders.post(&format!("/v1/orders/{id}/{action}?wait=60"), Value::Null).await
}

/// What each line of an order has: its units, or its amount.
fn has(order: &Value) -> Value {
    order["lines"].as_array().unwrap().iter().map(|line| line.get("amount").unwrap_or(&line["units"]).clone()).collect()
}

/// Waits until the clock has passed a time that the API has given.
async fn wait_past(time: &Value) {
    let time = humantime::parse_rfc3339(time.as_str().unwrap()).unwrap();
    until("the deadline has passed", async || std::time::SystemTime::now() > time).await;
}

async fn outcomes(orders: &Api, id: &str) -> Vec<String> {
    let history = orders.list(&format!("/v1/orders/{id}/history")).await;
    history.iter().map(|step| step["outcome"].as_str().unwrap().to_owned()).collect()
}
