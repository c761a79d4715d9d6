//! The second story: more orders than there are agents to deliver them.

use futures_util::future::try_join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::stage::Stage;
use crate::output::outln;

const ORDERS: usize = 11;
/// Each participant, with its pool, the prefix of its units and their number.
const STOCK: [(&str, &str, &str, usize); 2] = [("store", "packets", "p", 11), ("delivery", "agents", "a", 10)];

pub(super) async fn tell(stage: &Stage) -> anyhow::Result<()> {
    let services = stage.start(&[]).await?;
    let mut stocked = Vec::new();
    for (participant, pool, prefix, count) in STOCK {
        let units: Vec<String> = (1..=count).map(|number| format!("{prefix}{number}")).collect();
        let path = format!("stock/{participant}/{pool}");
        let counts = services.send(Method::POST, &path, &json!({"units": units})).await?;
        stocked.push(format!("`{participant}` has {} {pool}", counts["free"]));
    }
    outln!("\nReservation. {}.", stocked.join(", and "))?;
    outln!("{ORDERS} orders come at once, and each needs one of both:\n")?;

    let order =
        json!({"lines": STOCK.map(|(participant, pool, ..)| json!({"participant": participant, "pool": pool}))});
    let place = async |id| services.send(Method::PUT, &format!("orders/{id}?wait=50"), &order).await;
    let orders = try_join_all((1..=ORDERS).map(place)).await?;
    let (committed, others): (Vec<_>, Vec<_>) = orders.iter().partition(|order| order["state"] == "committed");
    outln!("  {} committed", committed.len())?;
    for order in others {
        let [code, participant] = ["code", "participant"].map(|member| word(&order["reason"][member]));
        outln!("  order {} {}: {code} at `{participant}`", word(&order["id"]), word(&order["state"]))?;
    }

    outln!()?;
    for (participant, pool, ..) in STOCK {
        let counts = services.get(&format!("stock/{participant}/{pool}")).await?;
        outln!("  {pool:<8} {} assigned, {} held, {} free", counts["assigned"], counts["held"], counts["free"])?;
    }
    outln!("\nAn order gets both or neither, so the packet that the aborted order held is free again.")?;
    services.stop().await
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
