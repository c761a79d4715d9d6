//! `lockstep changes`.

use std::io::{self, Write};

use inlockstep_protocol::Name;

use super::client::{Page, Request, Target};
use super::orders::{reason, state};
use super::records::value;
use super::table::{Item, printable};
use crate::exit::Exit;
use crate::output::{self, outln};

/// Print a service's change feed: each version applied, and each order's change of state
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The service
    service: Name,
    /// Start after this cursor, or `now`, in place of the beginning
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Only changes of this kind
    #[arg(long, value_parser = ["record", "order"])]
    kind: Option<String>,
    /// Only the records of this collection
    #[arg(long)]
    collection: Option<Name>,
    /// Go on printing changes as they happen
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    target: Target,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.target.run(|client| {
        let mut cursor = args.after;
        while !output::is_closed() {
            let request =
                Request::get(&["changes", args.service.as_str()]).with("after", cursor).with("limit", Some(1000));
            let request = request.with("kind", args.kind.as_ref()).with("collection", args.collection.as_ref());
            let Page { items, next } = client.send(&request.with("wait", args.follow.then_some(30)))?;
            for change in &items {
                if client.json { outln!("{change}")? } else { outln!("{}", printable(&describe(change)))? }
            }
            cursor = next;
            if items.is_empty() && !args.follow {
                writeln!(io::stderr(), "read on with --after {}", cursor.unwrap_or_default())?;
                break;
            }
        }
        Ok(())
    })
}

fn describe(change: &Item) -> String {
    let text = |name| change.text(name);
    match text("kind").as_str() {
        "record" => format!("record  {}/{}  v{}  {}", text("collection"), text("key"), text("version"), value(change)),
        "order" => format!("order   {}  {}  {}", text("id"), state(change), reason(change)).trim_end().to_owned(),
        _ => change.to_string(),
    }
}
