//! What the owner's committed turns do: each event goes to the relay, and a line to the log.

use tokio::sync::mpsc;

use super::relay::{self, Unsent};
use super::role::{Job, OwnerRole};
use crate::driver::{Effects, Finished, Outgoing};
use crate::transport::Post;

pub(crate) struct OwnerEffects {
    pub(crate) relay: mpsc::Sender<Unsent>,
}

impl Effects<OwnerRole> for OwnerEffects {
    fn send(&self, messages: Vec<Outgoing<'_, OwnerRole>>) -> Vec<Post> {
        messages.into_iter().for_each(|it| relay::hand_over(&self.relay, (it.job.collection.clone(), it.message)));
        Vec::new()
    }

    fn finished(&self, job: &Job, Finished { outcome, view }: &Finished<OwnerRole>) {
        tracing::debug!(
            collection = job.collection.as_str(),
            key = job.input.key().as_str(),
            version = view.latest.as_ref().map(|record| record.version.0),
            outcome = outcome.name(),
            "turn"
        );
    }
}
