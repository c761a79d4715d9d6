//! `lockstep settle`.

use inlockstep_protocol::{Key, Name};
use reqwest::Method;

use super::client::{Request, Target};
use super::table::Column::Text;
use crate::exit::Exit;

/// Note that you have dealt with something that a recovery has left, so that it is no longer listed
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The service that lists it
    service: Name,
    /// Its kind, such as `pruned`
    kind: Name,
    /// What it is about [default: all of that kind]
    subject: Option<Key>,
    #[command(flatten)]
    target: Target,
}

pub(crate) fn run(Args { service, kind, subject, target }: Args) -> anyhow::Result<Exit> {
    let request =
        Request::new(Method::DELETE, &["unsettled", service.as_str(), kind.as_str()]).with("subject", subject);
    target.run(|client| client.show(&request, &[Text("kind"), Text("settled")]))
}
