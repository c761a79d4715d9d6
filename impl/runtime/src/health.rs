//! What one instance of a service cannot do at the moment, and what else its operator should know.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use inlockstep_protocol::Name;
use tokio::time::Instant;

/// How long a warning is shown after it was last given.
const WARNING_LASTS: Duration = Duration::from_secs(10 * 60);

/// A task that cannot go on.
#[derive(Clone)]
pub(crate) struct Stall {
    /// A verb, such as "publish events".
    pub(crate) task: String,
    pub(crate) collection: Option<Name>,
    pub(crate) cause: String,
    pub(crate) since: Instant,
    /// When it stops counting, unless the task has failed again by then.
    pub(crate) lapses: Option<Instant>,
}

/// The stalls and warnings of one service in this process. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Health(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    /// By the number of their reporter.
    stalls: BTreeMap<usize, Stall>,
    reporters: usize,
    /// With the time when each was last given.
    warnings: BTreeMap<String, Instant>,
}

impl Health {
    pub(crate) fn stalls(&self) -> Vec<Stall> {
        let now = Instant::now();
        self.entries().stalls.values().filter(|stall| stall.lapses.is_none_or(|lapses| now < lapses)).cloned().collect()
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.entries().current_warnings().keys().cloned().collect()
    }

    /// Shows `warning` for a while, and logs it unless it is being shown already.
    pub(crate) fn warn(&self, warning: String) {
        let is_new = self.entries().current_warnings().insert(warning.clone(), Instant::now()).is_none();
        if is_new {
            tracing::warn!("{warning}");
        }
    }

    /// A number under which one task reports its stalls.
    pub(crate) fn new_reporter(&self) -> usize {
        let mut entries = self.entries();
        entries.reporters += 1;
        entries.reporters
    }

    pub(crate) fn report(&self, reporter: usize, stall: Option<Stall>) {
        match stall {
            Some(stall) => self.entries().stalls.insert(reporter, stall),
            None => self.entries().stalls.remove(&reporter),
        };
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Entries {
    fn current_warnings(&mut self) -> &mut BTreeMap<String, Instant> {
        self.warnings.retain(|_, given| given.elapsed() < WARNING_LASTS);
        &mut self.warnings
    }
}
