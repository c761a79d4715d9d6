use std::fmt::Display;

/// Logs a task's failure when it begins, when its cause changes and when it ends, and not at every retry in between.
#[derive(Default)]
pub(crate) struct FailureLog(Option<String>);

impl FailureLog {
    /// Takes the result of one try at `task`, which is a verb such as "publish events".
    pub(crate) fn note<T>(&mut self, task: &str, result: Result<T, impl Display>) -> Option<T> {
        let cause = result.as_ref().err().map(ToString::to_string);
        match (&cause, &self.0) {
            (Some(cause), earlier) if earlier.as_ref() != Some(cause) => tracing::warn!(cause, "cannot {task}"),
            (None, Some(_)) => tracing::info!("can {task} again"),
            _ => {}
        }
        self.0 = cause;
        result.ok()
    }
}
