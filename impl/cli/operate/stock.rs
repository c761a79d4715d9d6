//! `lockstep stock`.

use inlockstep_protocol::{AdjustmentId, Name, OrderId, PoolName, UnitId};
use reqwest::Method;
use serde_json::json;

use super::client::{Extent, Request, Target};
use super::holds::HOLD;
use super::table::Column::{self, Made, Text};
use super::table::Item;
use crate::exit::Exit;

/// Show, add, adjust, retire and return a participant's stock
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Count the units of each pool
    List {
        /// The participant
        participant: Name,
        #[command(flatten)]
        extent: Extent,
    },
    /// Count the units of one pool
    Get(Pool),
    /// List a pool's units, and the orders that have them
    Units {
        #[command(flatten)]
        pool: Pool,
        /// Only those in this state
        #[arg(long, value_parser = ["free", "held", "assigned"])]
        state: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Add units to a pool; those that it has are ignored
    Add {
        #[command(flatten)]
        pool: Pool,
        /// The units' ids
        #[arg(required = true)]
        units: Vec<UnitId>,
    },
    /// Make or change a counted pool, once for each id
    Adjust {
        #[command(flatten)]
        pool: Pool,
        /// The adjustment's id, such as a delivery note's number
        id: AdjustmentId,
        /// How much to add; a negative amount takes only what is free
        #[arg(allow_negative_numbers = true)]
        add: i64,
    },
    /// Take a unit out of its pool, once no order has it
    Retire {
        #[command(flatten)]
        pool: Pool,
        /// The unit's id
        unit: UnitId,
    },
    /// Free the units and amounts that an order was assigned
    Return {
        /// The participant
        participant: Name,
        /// The order's id
        order: OrderId,
        /// Only these units
        units: Vec<UnitId>,
        /// Only what it has of this pool; needed for an id that the order has in several
        #[arg(long)]
        pool: Option<PoolName>,
        /// Take them out of their pools, too
        #[arg(long)]
        retire: bool,
    },
}

#[derive(clap::Args)]
struct Pool {
    /// The participant
    participant: Name,
    /// The pool
    pool: PoolName,
}

impl Pool {
    fn request(&self, method: Method, rest: &[&str]) -> Request {
        Request::new(method, &[&["stock", self.participant.as_str(), self.pool.as_str()], rest].concat())
    }
}

const POOL: &[Column] = &[Text("pool"), Made("free", free), Text("held"), Text("assigned")];
const UNIT: &[Column] = &[Text("id"), Text("state"), Text("order"), Text("retiring")];

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.target.run(|client| match args.action {
        Action::List { participant, extent } => {
            client.list(Request::get(&["stock", participant.as_str()]), &extent, POOL)
        }
        Action::Get(pool) => client.show(&pool.request(Method::GET, &[]), POOL),
        Action::Units { pool, state, extent } => {
            client.list(pool.request(Method::GET, &["units"]).with("state", state), &extent, UNIT)
        }
        Action::Add { pool, units } => {
            client.show(&pool.request(Method::POST, &[]).body(json!({"units": units})), POOL)
        }
        Action::Adjust { pool, id, add } => {
            client.show(&pool.request(Method::PUT, &["adjustments", id.as_str()]).body(json!({"add": add})), POOL)
        }
        Action::Retire { pool, unit } => {
            client.show(&pool.request(Method::DELETE, &["units", unit.as_str()]), &UNIT[..2])
        }
        Action::Return { participant, order, units, pool, retire } => {
            let request =
                Request::new(Method::POST, &["stock", participant.as_str(), "orders", order.as_str(), "return"]);
            let units = Some(units).filter(|units| !units.is_empty());
            let mut body = json!({"units": units, "retire": retire});
            // A service of release 0.1 refuses the member, even as null.
            if let Some(pool) = pool {
                body["pool"] = json!(pool);
            }
            client.show(&request.body(body), HOLD)
        }
    })
}

fn free(pool: &Item) -> String {
    pool.get("deficit").map_or_else(|| pool.text("free"), |deficit| format!("0, with a DEFICIT of {deficit}"))
}
