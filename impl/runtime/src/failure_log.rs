use std::fmt::Display;
use std::time::Duration;

use inlockstep_protocol::Name;
use tokio::time::Instant;

use crate::health::{Health, Stall};

/// Longer than any pause between two tries at work that is still there.
const LAPSE: Duration = Duration::from_secs(15);

/// Logs a task's failure when it begins, when its cause changes and when it ends, and not at every retry in between.
/// While it lasts, it is a stall in the service's status and metrics.
#[derive(Default)]
pub(crate) struct FailureLog {
    health: Health,
    reporter: usize,
    collection: Option<Name>,
    is_on_demand: bool,
    stall: Option<Stall>,
}

impl FailureLog {
    pub(crate) fn new(health: &Health, collection: Option<&Name>) -> Self {
        let reporter = health.new_reporter();
        Self { health: health.clone(), reporter, collection: collection.cloned(), is_on_demand: false, stall: None }
    }

    /// For a task that runs only when there is work. Another instance may have done that work, so that no success ever
    /// follows the failure here. Its stall therefore also ends when it has not failed for a while.
    pub(crate) fn on_demand(self) -> Self {
        Self { is_on_demand: true, ..self }
    }

    /// Whether the last try has failed.
    pub(crate) fn is_failing(&self) -> bool {
        self.stall.is_some()
    }

    /// Takes the result of one try at `task`, which is a verb such as "publish events".
    pub(crate) fn note<T>(&mut self, task: &str, result: Result<T, impl Display>) -> Option<T> {
        match (&result, self.stall.take()) {
            (Ok(_), None) => return result.ok(),
            (Ok(_), Some(_)) => tracing::info!("can {task} again"),
            (Err(cause), earlier) => {
                let cause = cause.to_string();
                if earlier.as_ref().is_none_or(|earlier| earlier.cause != cause) {
                    tracing::warn!(cause, "cannot {task}");
                }
                let now = Instant::now();
                self.stall = Some(Stall {
                    task: task.to_owned(),
                    collection: self.collection.clone(),
                    cause,
                    since: earlier.map_or(now, |earlier| earlier.since),
                    lapses: self.is_on_demand.then_some(now + LAPSE),
                });
            }
        }
        self.health.report(self.reporter, self.stall.clone());
        result.ok()
    }
}
