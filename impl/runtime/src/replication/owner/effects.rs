//! What the owner's committed turns do: each event goes to the relay, and a line to the log.

use inlockstep_protocol::replication::Event;
use tokio::sync::mpsc;

use super::relay::Unsent;
use super::role::{Job, OwnerRole};
use crate::driver::{Effects, Finished};
use crate::transport::{Address, Post};

pub(crate) struct OwnerEffects {
    pub(crate) relay: mpsc::Sender<Unsent>,
}

impl Effects<OwnerRole> for OwnerEffects {
    fn send(&self, job: &Job, _: Option<&Address>, event: Event) -> Option<Post> {
        // A relay that has no room finds the event in the outbox.
        let _ = self.relay.try_send((job.collection.clone(), event));
        None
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
