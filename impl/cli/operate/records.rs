//! `lockstep records`.

use inlockstep_protocol::{Key, Name};
use reqwest::Method;

use super::client::{Extent, Request, Target, json_argument};
use super::import::Import;
use super::table::Column::{self, Made, Text};
use super::table::Item;
use crate::exit::Exit;

/// Read and write records, at their owner or at a replica
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List a collection's records
    List {
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show a record
    Get {
        #[command(flatten)]
        source: Source,
        /// The record's key
        key: Key,
    },
    /// List a record's versions, in the order applied
    History {
        #[command(flatten)]
        source: Source,
        /// The record's key
        key: Key,
        #[command(flatten)]
        extent: Extent,
    },
    /// Write a record
    Put {
        #[command(flatten)]
        change: Change,
        /// JSON, @FILE, or - for standard input
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Delete a record
    Delete(Change),
    /// Delete a record, and remove every earlier value of it everywhere
    Erase {
        #[command(flatten)]
        erasure: Erasure,
        /// Keep the present value, and remove only the earlier ones
        #[arg(long)]
        keep_current: bool,
    },
    /// Show how far a record's erasure has come
    Erasure(Erasure),
    /// Write the records of a JSON Lines file; running it again adds no versions
    Import(Import),
}

#[derive(clap::Args)]
struct Source {
    /// The collection
    collection: Name,
    /// Read this service's replica, in place of the owner
    #[arg(long, value_name = "SERVICE")]
    replica: Option<Name>,
}

impl Source {
    fn get(&self, rest: &[&str]) -> Request {
        let copy = self.replica.as_ref().map_or(vec!["records"], |service| vec!["replicas", service.as_str()]);
        Request::get(&[&copy, &[self.collection.as_str()][..], rest].concat())
    }
}

#[derive(clap::Args)]
struct Change {
    /// The collection
    collection: Name,
    /// The record's key
    key: Key,
    /// Only if the record is at this version; once its owner has been recovered, give its whole ETag
    #[arg(long, value_name = "N", value_parser = entity_tag)]
    if_version: Option<String>,
}

fn entity_tag(text: &str) -> anyhow::Result<String> {
    let (version, recovery) = text.split_once('-').unwrap_or((text, "0"));
    version.parse::<u64>().and(u64::from_str_radix(recovery, 16))?;
    Ok(text.to_owned())
}

impl Change {
    fn request(&self, method: Method) -> Request {
        Request::new(method, &["records", self.collection.as_str(), self.key.as_str()])
            .header(self.if_version.as_ref().map(|version| ("if-match", format!("\"{version}\""))))
    }
}

#[derive(clap::Args)]
struct Erasure {
    /// The collection
    collection: Name,
    /// The record's key
    key: Key,
    /// Wait up to this long for the erasure to be complete
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u32>,
}

impl Erasure {
    fn request(&self, method: Method, last: &str) -> Request {
        Request::new(method, &["records", self.collection.as_str(), self.key.as_str(), last]).with("wait", self.wait)
    }
}

const ERASURE: &[Column] =
    &[Text("key"), Text("version"), Text("at"), Text("complete"), Text("stream_scrubbed"), Text("waits_for")];
const RECORD: &[Column] = &[Text("key"), Text("version"), Made("value", value)];

pub(super) fn value(record: &Item) -> String {
    let absent = match (record.get("erased"), record.text("deleted").as_str()) {
        (Some(_), _) => "(erased)",
        (None, "true") => "(deleted)",
        (None, _) => "null",
    };
    record.get("value").map_or_else(|| absent.to_owned(), |value| value.to_string())
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.target.run(|client| match args.action {
        Action::List { source, extent } => client.list(source.get(&[]), &extent, RECORD),
        Action::Get { source, key } => client.show(&source.get(&[key.as_str()]), RECORD),
        Action::History { source, key, extent } => {
            client.list(source.get(&[key.as_str(), "history"]), &extent, &RECORD[1..])
        }
        Action::Put { change, value } => client.show(&change.request(Method::PUT).body(json_argument(&value)?), RECORD),
        Action::Delete(change) => client.show(&change.request(Method::DELETE), &RECORD[..2]),
        Action::Erase { erasure, keep_current } => {
            let body = if keep_current { r#"{"keep": "current"}"# } else { "{}" };
            client.show(&erasure.request(Method::POST, "erase").body(body), ERASURE)
        }
        Action::Erasure(erasure) => client.show(&erasure.request(Method::GET, "erasure"), ERASURE),
        Action::Import(import) => import.run(client),
    })
}
