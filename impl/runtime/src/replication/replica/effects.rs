//! What a replica's committed turns do: a line goes to the log.

use inlockstep_protocol::replication::replica::Outcome;
use tracing::{debug, error};

use super::job::Job;
use super::role::ReplicaRole;
use super::tables::letter_id;
use crate::driver::{Effects, Finished, Outgoing};
use crate::transport::Post;

pub(crate) struct ReplicaEffects;

impl Effects<ReplicaRole> for ReplicaEffects {
    /// Readers are woken once for a whole batch, and find the versions in the store.
    fn send(&self, _: Vec<Outgoing<'_, ReplicaRole>>) -> Vec<Post> {
        Vec::new()
    }

    fn finished(&self, job: &Job, finished: &Finished<ReplicaRole>) {
        let collection = job.subject.collection.as_str();
        let key = job.subject.key_text();
        match (finished.outcome, job.input.head()) {
            (Outcome::DeadLetter, _) => {
                // Its reason may quote the event, and no erasure reaches a log.
                let id = finished.view.letter(job).map(|(letter, _)| letter_id(&job.subject, letter));
                error!(collection, key, id, "an event can never be applied, and is kept as a dead letter");
            }
            (Outcome::Forked, Some(head)) => error!(
                collection,
                key,
                version = head.version.0,
                "an event was written on another history, and is refused; was the owner restored from a backup?"
            ),
            (outcome, Some(head)) => {
                debug!(collection, key, version = head.version.0, outcome = outcome.name(), "turn");
            }
            (outcome, None) => debug!(collection, key, outcome = outcome.name(), "turn"),
        }
    }
}
