use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use tokio::time::Instant;

/// When each peer last answered this instance. Clones share that.
#[derive(Clone, Default)]
pub(crate) struct LastAnswers(Arc<Mutex<BTreeMap<String, Instant>>>);

impl LastAnswers {
    pub(crate) fn note(&self, peer: &str) {
        let mut answers = self.0.lock().expect("nothing panics under this lock");
        match answers.get_mut(peer) {
            Some(answered) => *answered = Instant::now(),
            None => drop(answers.insert(peer.to_owned(), Instant::now())),
        }
    }

    pub(crate) fn has_answered(&self, peer: &str, since: Instant) -> bool {
        self.0.lock().expect("nothing panics under this lock").get(peer).is_some_and(|answered| *answered >= since)
    }
}
