//! `lockstep orders`.

use clap::builder::PossibleValuesParser;
use inlockstep_protocol::reservation::Phase;
use inlockstep_protocol::{ChangeId, OrderId};
use reqwest::Method;
use serde_json::json;

use super::client::{Client, Extent, Request, Target, json_argument};
use super::table::Column::{self, Made, Text};
use super::table::{self, Item};
use super::trace;
use crate::exit::Exit;
use crate::output::outln;

/// Show, place, change, wake, confirm, cancel, extend, return, erase and resolve orders
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List orders
    List {
        /// Only those in this state
        #[arg(long, value_parser = PossibleValuesParser::new(Phase::ALL.iter().map(|phase| phase.name())))]
        state: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show an order and its lines
    Get(Order),
    /// List the steps that an order has taken
    History {
        #[command(flatten)]
        order: Order,
        #[command(flatten)]
        extent: Extent,
    },
    /// Tell an order's turns at all of its services, in causal order, as sentences or a diagram
    Trace {
        #[command(flatten)]
        order: Order,
        #[command(flatten)]
        files: trace::Files,
    },
    /// Place an order
    Place {
        #[command(flatten)]
        order: Order,
        /// The order as JSON, @FILE, or - for standard input
        body: String,
        #[command(flatten)]
        haste: Haste,
    },
    /// Change a held order, or refund a part of a committed one
    Change {
        #[command(flatten)]
        order: Order,
        /// An id of your choice, by which a repeat is known
        change: ChangeId,
        /// The change as JSON, @FILE, or - for standard input
        body: String,
    },
    /// Ask a pending participant again now
    Wake(Order),
    /// Commit an order that is held
    Confirm {
        #[command(flatten)]
        order: Order,
        #[command(flatten)]
        haste: Haste,
    },
    /// Abort an order that is undecided
    Cancel(Order),
    /// Give an undecided order more time
    Extend {
        #[command(flatten)]
        order: Order,
        /// Its deadline becomes at least this far from now, such as 15m
        #[arg(long, value_name = "DURATION")]
        ttl: String,
    },
    /// Return a committed order at all of its participants
    Return(Order),
    /// Remove a finished order's metadata, data and quoted values
    Erase(Order),
    /// End an order that is doubtful or contradicted
    Resolve {
        #[command(flatten)]
        order: Order,
        /// How it ends, which should be what its client was told
        #[arg(long = "as", value_name = "STATE", value_parser = ["committed", "aborted"])]
        ending: String,
    },
}

#[derive(clap::Args)]
struct Order {
    /// The order's id
    id: OrderId,
}

#[derive(clap::Args)]
struct Haste {
    /// Answer as soon as the decision is on disk, without waiting for the participants
    #[arg(long, value_parser = ["decided"])]
    until: Option<String>,
}

impl Order {
    fn request(&self, method: Method, rest: &[&str]) -> Request {
        Request::new(method, &[&["orders", self.id.as_str()], rest].concat())
    }
}

pub(super) const ORDER: &[Column] =
    &[Text("id"), Made("state", state), Made("reason", reason), Made("waits for", waits_for), Text("created_at")];
const LINE: &[Column] =
    &[Text("participant"), Text("pool"), Made("quantity", quantity), Text("units"), Made("quote", quote)];
const STEP: &[Column] = &[Text("at"), Text("input"), Text("participant"), Text("outcome"), Text("state")];

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.target.run(|client| match args.action {
        Action::List { state, extent } => client.list(Request::get(&["orders"]).with("state", state), &extent, ORDER),
        Action::Get(order) => show(client, &order.request(Method::GET, &[])),
        Action::History { order, extent } => client.list(order.request(Method::GET, &["history"]), &extent, STEP),
        Action::Trace { order, files } => trace::run(client, &order.id, &files),
        Action::Place { order, body, haste } => {
            show(client, &order.request(Method::PUT, &[]).with("until", haste.until).body(json_argument(&body)?))
        }
        Action::Change { order, change, body } => {
            show(client, &order.request(Method::PUT, &["changes", change.as_str()]).body(json_argument(&body)?))
        }
        Action::Wake(order) => show(client, &order.request(Method::POST, &["wake"])),
        Action::Confirm { order, haste } => {
            show(client, &order.request(Method::POST, &["confirm"]).with("until", haste.until))
        }
        Action::Cancel(order) => show(client, &order.request(Method::POST, &["cancel"])),
        Action::Extend { order, ttl } => {
            show(client, &order.request(Method::POST, &["extend"]).body(json!({"ttl": ttl})))
        }
        Action::Return(order) => show(client, &order.request(Method::POST, &["return"])),
        Action::Erase(order) => show(client, &order.request(Method::POST, &["erase"])),
        Action::Resolve { order, ending } => {
            show(client, &order.request(Method::POST, &["resolve"]).body(json!({"as": ending})))
        }
    })
}

fn show(client: &Client, request: &Request) -> anyhow::Result<()> {
    let order: Item = client.send(request)?;
    if client.json {
        return Ok(outln!("{order}")?);
    }
    let lines = order.items("lines");
    let said = ["answers", "pending"].map(|member| (member, order.get(member)));
    table::print(ORDER, &[order])?;
    if !lines.is_empty() {
        outln!()?;
        table::print(LINE, &lines)?;
    }
    for (member, data) in said.into_iter().filter_map(|(member, data)| Some((member, data?))) {
        outln!("\n{member}: {}", table::printable(&data.to_string()))?;
    }
    Ok(())
}

pub(super) fn state(order: &Item) -> String {
    let marks = ["changing", "changed", "erased", "pruned"]
        .into_iter()
        .filter(|mark| order.get(mark).is_some())
        .map(String::from);
    let refusers = order.get("not_returned").map(|names| format!(" by {}", names.plain())).unwrap_or_default();
    let returned = match order.text("return").as_str() {
        "refused" => format!("return refused{refusers}"),
        other => other.to_owned(),
    };
    let words = [order.text("state"), returned].into_iter().filter(|word| !word.is_empty());
    words.chain(marks).collect::<Vec<_>>().join(", ")
}

fn quantity(line: &Item) -> String {
    let has = line.text(if line.get("amount").is_some() { "amount" } else { "quantity" });
    let Some(removed) = line.get("removed") else { return has };
    format!("{has} (removed: {})", removed.text(if removed.get("amount").is_some() { "amount" } else { "units" }))
}

pub(super) fn reason(order: &Item) -> String {
    let Some(reason) = order.get("reason") else { return String::new() };
    let summary = match (reason.text("code"), reason.text("participant"), reason.text("pool")) {
        (code, participant, _) if participant.is_empty() => code,
        (code, participant, pool) if pool.is_empty() => format!("{code} at {participant}"),
        (code, participant, pool) => format!("{code}: {pool} at {participant}"),
    };
    if reason.get("detail").is_some() { format!("{summary} ({})", reason.text("detail")) } else { summary }
}

fn waits_for(order: &Item) -> String {
    match order.text("state").as_str() {
        _ if order.get("doubtful").is_some() => "resolve: it is DOUBTFUL".to_owned(),
        _ if order.get("contradicted_by").is_some() => {
            format!("resolve: it is CONTRADICTED by {}", order.text("contradicted_by"))
        }
        _ if order.get("pending_at").is_some() => format!("{}, which is pending", order.text("pending_at")),
        "held" if order.get("changing").is_none() => format!("confirm or cancel, until {}", order.text("expires_at")),
        _ => order.text("waits_for"),
    }
}

fn quote(line: &Item) -> String {
    let describe =
        |quote: Item| format!("{}/{} v{}", quote.text("collection"), quote.text("key"), quote.text("version"));
    line.get("quote").map(describe).unwrap_or_default()
}
