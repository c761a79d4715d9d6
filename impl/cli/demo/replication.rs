//! The first story: a ticket's events reach its replica out of order, and twice.
//!
//! The owner's own events are taken out of the stream, and published again one by one. The owner is stopped by then,
//! or repair would fill each gap before anyone saw it.

use std::collections::BTreeMap;

use anyhow::Context;
use async_nats::jetstream;
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::wire;
use reqwest::Method;
use serde_json::{Value, json};

use super::stage::{Running, Stage, until};
use crate::output::outln;

const PRICES: [u32; 3] = [10, 50, 100];
const ARRIVALS: [u64; 6] = [3, 1, 3, 2, 1, 2];

pub(super) async fn tell(stage: &Stage) -> anyhow::Result<()> {
    let (namespace, collection) = (&stage.config.namespace, "tickets".parse()?);
    let broker = jetstream::new(async_nats::connect(stage.nats.url()).await?);

    let tickets = stage.start(&["tickets"]).await?;
    let mut written = Vec::new();
    for price in PRICES {
        let record = tickets.send(Method::PUT, "records/tickets/CZQ", &json!({"price": price})).await?;
        written.push(format!("{} (v{})", record["value"]["price"], record["version"]));
    }
    until("the events are published", async || Ok(status(&tickets).await?["owns"][0]["unsent"] == 0)).await?;
    tickets.stop().await?;
    outln!("\nReplication. `tickets` prices ticket CZQ at {}.", written.join(", "))?;
    outln!("Its events reach the replica at `orders` shuffled, and each of them twice:\n")?;

    let mut stream = broker.get_stream(wire::events_stream(namespace, &collection)).await?;
    let events = take_events(&mut stream).await?;
    let orders = stage.start(&["orders"]).await?;
    let mut before = Replica::default();
    for version in ARRIVALS {
        let event = events.get(&version).context("the stream lacks an event")?;
        let entry =
            broker.publish(wire::events_subject(namespace, &collection), event.clone().into()).await?.await?.sequence;
        // An event is acknowledged only after its turn is committed.
        let is_acknowledged = async || Ok(stream.consumer_info("orders").await?.ack_floor.stream_sequence >= entry);
        until("the replica has dealt with the event", is_acknowledged).await?;
        let after = Replica::read(&orders).await?;
        outln!("  v{version} arrives   {:<16} {}", after.change_from(&before), after.price())?;
        before = after;
    }
    outln!("\nThe replica applied {}: each once, in order.", versions(&before.history))?;
    orders.stop().await
}

/// Empties the stream, and gives its events by their versions.
async fn take_events(stream: &mut jetstream::stream::Stream) -> anyhow::Result<BTreeMap<u64, Vec<u8>>> {
    let mut events = BTreeMap::new();
    for entry in 1..=stream.info().await?.state.last_sequence {
        let payload = stream.get_raw_message(entry).await?.payload;
        events.insert(serde_json::from_slice::<Event>(&payload)?.record.version.0, payload.to_vec());
    }
    stream.purge().await?;
    Ok(events)
}

async fn status(service: &Running) -> anyhow::Result<Value> {
    Ok(service.get("status").await?["services"][0].take())
}

#[derive(Default)]
struct Replica {
    history: Vec<Value>,
    parked: u64,
}

impl Replica {
    async fn read(orders: &Running) -> anyhow::Result<Self> {
        let parked = status(orders).await?["replicas"][0]["parked"].as_u64().context("the status has no replica")?;
        // The change feed lists each version as it was applied.
        let history = serde_json::from_value(orders.get("changes/orders").await?["items"].take())?;
        Ok(Self { history, parked })
    }

    fn change_from(&self, before: &Self) -> String {
        match &self.history[before.history.len()..] {
            [] if self.parked > before.parked => "parked".to_owned(),
            [] => "duplicate".to_owned(),
            applied => format!("applied {}", versions(applied)),
        }
    }

    fn price(&self) -> String {
        self.history.last().map_or("no price yet".to_owned(), |record| format!("price {}", record["value"]["price"]))
    }
}

fn versions(records: &[Value]) -> String {
    records.iter().map(|record| format!("v{}", record["version"])).collect::<Vec<_>>().join(", ")
}
