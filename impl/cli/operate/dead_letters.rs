//! `lockstep dead-letters`.

use inlockstep_protocol::Name;
use reqwest::Method;

use super::client::{Extent, Request, Target};
use super::table::Column::{self, Made, Text};
use super::table::Item;
use crate::exit::Exit;

/// List, retry and drop the events that a replica can never apply, and the changes that a capture cannot take
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List a service's dead letters; --json shows whole payloads
    List {
        /// The service that keeps the replica, or has the capture
        service: Name,
        #[command(flatten)]
        extent: Extent,
    },
    /// Try a dead letter again
    Retry(Letter),
    /// Delete a dead letter
    Drop(Letter),
}

#[derive(clap::Args)]
struct Letter {
    /// The service that keeps the replica, or has the capture
    service: Name,
    /// The id that `list` shows
    id: Name,
}

impl Letter {
    fn request(&self, method: Method, rest: &[&str]) -> Request {
        Request::new(method, &[&["dead-letters", self.service.as_str(), self.id.as_str()], rest].concat())
    }
}

const LETTER: &[Column] =
    &[Text("id"), Text("collection"), Text("key"), Text("version"), Text("reason"), Made("payload", excerpt)];
const OUTCOME: &[Column] = &[Text("id"), Text("outcome")];

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.target.run(|client| match args.action {
        Action::List { service, extent } => {
            client.list(Request::get(&["dead-letters", service.as_str()]), &extent, LETTER)
        }
        Action::Retry(letter) => client.show(&letter.request(Method::POST, &["retry"]), OUTCOME),
        Action::Drop(letter) => client.show(&letter.request(Method::DELETE, &[]), OUTCOME),
    })
}

fn excerpt(letter: &Item) -> String {
    let payload = letter.text("payload");
    match payload.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &payload[..end]),
        None => payload,
    }
}
