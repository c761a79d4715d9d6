//! The example's vocabulary: tickets that `orders` replicates, and meals of one burger and one agent.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Api, eventually, segment};

pub const BURGERS: &str = "/v1/stock/store/burger";
pub const AGENTS: &str = "/v1/stock/delivery/agents";

pub fn ticket(key: &str) -> String {
    format!("/v1/records/tickets/{}", segment(key))
}

pub fn replica(key: &str) -> String {
    format!("/v1/replicas/orders/tickets/{}", segment(key))
}

pub fn meal() -> Value {
    json!({"lines": [{"participant": "store", "pool": "burger"}, {"participant": "delivery", "pool": "agents"}]})
}

pub fn meal_with(options: Value) -> Value {
    let mut order = options;
    order["lines"] = meal()["lines"].take();
    order
}

/// One text field of each item.
pub fn texts<'a>(items: &'a [Value], field: &str) -> Vec<&'a str> {
    items.iter().map(|item| item[field].as_str().unwrap_or_else(|| panic!("no {field} in {item}"))).collect()
}

pub fn versions(items: &[Value]) -> Vec<u64> {
    items.iter().map(|item| item["version"].as_u64().unwrap()).collect()
}

impl Api {
    /// Writes each price in turn, and returns the last version.
    pub async fn set_prices(&self, key: &str, prices: impl IntoIterator<Item = u64>) -> u64 {
        let mut version = 0;
        for price in prices {
            let reply = self.put(&ticket(key), json!({"price": price})).await;
            assert!(matches!(reply.status, 200 | 201), "{} {}", reply.status, reply.text);
            version = reply.json["version"].as_u64().unwrap();
        }
        version
    }

    /// Writes the prices 1 to `last` to each of the keys `k0`, `k1` and so on.
    pub async fn write_tickets(&self, keys: usize, last: u64) {
        join_all((0..keys).map(async |key| self.set_prices(&format!("k{key}"), 1..=last).await)).await;
    }

    /// Waits until the replica at `path` has applied `count` versions or more, and returns its history.
    pub async fn history_of(&self, path: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{path} has {count} versions"), async || {
            let history = self.try_list(&format!("{path}/history")).await?;
            if history.len() >= count { Ok(history) } else { Err(format!("it has {:?}", versions(&history))) }
        })
        .await
    }

    /// Waits until the replica has applied exactly these prices, as versions 1, 2, 3 and so on.
    pub async fn expect_prices(&self, key: &str, prices: impl IntoIterator<Item = u64>) {
        let expected: Vec<_> = (1..).zip(prices).map(|(version, price)| (json!(version), json!(price))).collect();
        let history = self.history_of(&replica(key), expected.len()).await;
        let applied: Vec<_> =
            history.iter().map(|step| (step["version"].clone(), step["value"]["price"].clone())).collect();
        assert_eq!(applied, expected, "versions and prices of {key}");
    }

    /// The counterpart of [`write_tickets`](Self::write_tickets).
    pub async fn expect_tickets(&self, keys: usize, last: u64) {
        for key in 0..keys {
            self.expect_prices(&format!("k{key}"), 1..=last).await;
        }
    }

    pub async fn stock(&self, pool: &str, units: usize) {
        assert_eq!(self.restock(pool, units).await["free"], units);
    }

    /// The same for a pool that may have some of them. Gives its counts.
    pub async fn restock(&self, pool: &str, units: usize) -> Value {
        let ids: Vec<String> = (0..units).map(|number| format!("u{number}")).collect();
        self.post(pool, json!({"units": ids})).await.expect(200)
    }

    /// Free, held and assigned.
    pub async fn counts(&self, pool: &str) -> [u64; 3] {
        let counts = self.get(pool).await.expect(200);
        ["free", "held", "assigned"].map(|state| counts[state].as_u64().unwrap())
    }

    /// Places an order, and does not wait for its outcome.
    pub async fn place(&self, id: &str, order: Value) -> Value {
        let reply = self.put(&format!("/v1/orders/{id}?wait=0"), order).await;
        assert!(matches!(reply.status, 200 | 202), "{} {}", reply.status, reply.text);
        reply.json
    }

    pub async fn order_in(&self, id: &str, state: &str) -> Value {
        eventually(&format!("order {id} is {state}"), async || {
            let reply = self.get(&format!("/v1/orders/{id}")).await;
            if reply.json["state"] == state { Ok(reply.json) } else { Err(reply.text) }
        })
        .await
    }

    /// Waits until every order is committed or aborted, and returns them.
    pub async fn settled_orders(&self) -> Vec<Value> {
        eventually("every order has settled", async || {
            let orders = self.try_list("/v1/orders").await?;
            match orders.iter().find(|order| order["state"] != "committed" && order["state"] != "aborted") {
                Some(open) => Err(open.to_string()),
                None => Ok(orders),
            }
        })
        .await
    }
}

/// Waits for every meal to settle. Each committed one must have its burger and its agent, and no other unit may be
/// taken. Returns the ids of the committed orders.
pub async fn all_or_nothing(orders: &Api, store: &Api, delivery: &Api) -> Vec<String> {
    let mut committed = orders.settled_orders().await;
    committed.retain(|order| order["state"] == "committed");
    for (line, (participant, pool)) in [(store, BURGERS), (delivery, AGENTS)].into_iter().enumerate() {
        let promised: BTreeMap<String, Value> = committed
            .iter()
            .map(|order| (order["lines"][line]["units"].to_string(), json!(["assigned", order["id"]])))
            .collect();
        assert_eq!(promised.len(), committed.len(), "two orders were promised one unit of {pool}");
        let units = participant.list(&format!("{pool}/units")).await;
        let taken: BTreeMap<String, Value> = units
            .iter()
            .filter(|unit| unit["state"] != "free")
            .map(|unit| (json!([unit["id"]]).to_string(), json!([unit["state"], unit["order"]])))
            .collect();
        assert_eq!(taken, promised, "the units of {pool}");
        assert_eq!(participant.counts(pool).await, [units.len() - taken.len(), 0, taken.len()].map(|n| n as u64));
    }
    texts(&committed, "id").into_iter().map(str::to_owned).collect()
}
