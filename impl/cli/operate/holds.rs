//! `lockstep holds`.

use std::io::{self, IsTerminal, Write};

use anyhow::bail;
use inlockstep_protocol::{Name, OrderId};
use reqwest::Method;

use super::client::{Client, Extent, Request, Target};
use super::table::Column::{self, Made, Text};
use super::table::{Item, printable};
use crate::exit::Exit;

/// Show the orders that a participant holds units for, and free one whose coordinator is gone
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the holds that wait for a decision
    List {
        /// The participant
        participant: Name,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show what a participant knows of an order
    Get(Hold),
    /// List a participant's turns for an order
    History {
        #[command(flatten)]
        hold: Hold,
        #[command(flatten)]
        extent: Extent,
    },
    /// Release a hold without its coordinator's decision; only for a database that is gone for good
    Free {
        #[command(flatten)]
        hold: Hold,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
struct Hold {
    /// The participant
    participant: Name,
    /// The order's id
    order: OrderId,
}

impl Hold {
    fn request(&self, method: Method, rest: &[&str]) -> Request {
        Request::new(method, &[&["holds", self.participant.as_str(), self.order.as_str()], rest].concat())
    }
}

pub(super) const HOLD: &[Column] =
    &[Text("order"), Text("state"), Made("units", units), Text("since"), Text("coordinator")];
const STEP: &[Column] = &[Text("at"), Text("input"), Text("outcome"), Text("units")];

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.target.run(|client| match args.action {
        Action::List { participant, extent } => {
            client.list(Request::get(&["holds", participant.as_str()]), &extent, HOLD)
        }
        Action::Get(hold) => client.show(&hold.request(Method::GET, &[]), HOLD),
        Action::History { hold, extent } => client.list(hold.request(Method::GET, &["history"]), &extent, STEP),
        Action::Free { hold, yes } => free(client, &hold, yes),
    })
}

fn free(client: &Client, hold: &Hold, yes: bool) -> anyhow::Result<()> {
    let Hold { participant, order } = hold;
    let stored: Item = client.send(&hold.request(Method::GET, &[]))?;
    if stored.text("state") == "held" {
        writeln!(
            io::stderr(),
            "warning: {participant} holds {units} for order {order:?}, which only the coordinator's database\n\
             {database} can decide. If that database decided to commit, other participants\n\
             may have assigned their units, and freeing these leaves the order half done for good.\n\
             If the database or a backup of it still exists, start it and use `lockstep orders cancel` instead.",
            units = printable(&units(&stored)),
            database = stored.text("coordinator"),
        )?;
        if !yes {
            ask()?;
        }
    }
    client.show(&hold.request(Method::POST, &["free"]), HOLD)
}

fn ask() -> anyhow::Result<()> {
    if !io::stdin().is_terminal() {
        bail!("nothing was freed; pass --yes to go on without a terminal");
    }
    write!(io::stderr(), "Type `free` to go on: ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if answer.trim() != "free" {
        bail!("nothing was freed");
    }
    Ok(())
}

pub(super) fn units(hold: &Item) -> String {
    let describe = |line: &Item| {
        let has = line.text(if line.get("amount").is_some() { "amount" } else { "units" });
        let is_empty = line.items("units").is_empty() && (has.is_empty() || has == "0");
        (!is_empty).then(|| format!("{}: {has}", line.text("pool")))
    };
    hold.items("lines").iter().filter_map(describe).collect::<Vec<_>>().join("; ")
}
