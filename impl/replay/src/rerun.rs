//! Which failed traces get a second run.

use std::fmt;

/// How the runtime, async-nats and PostgreSQL say that they gave up waiting. Their errors arrive here as text.
const TIMEOUTS: [&str; 4] = ["no answer within", "timed out", "due to lock timeout", "due to statement timeout"];

/// A trace that met a timeout, which a busy machine can cause, and was run once more. Only that second run counts.
#[derive(Debug)]
pub struct Rerun {
    trace: usize,
    step: usize,
    cause: String,
}

impl Rerun {
    /// A wrong row or message earns no second run, however long it took to appear: it may be a race.
    pub(crate) fn earned(trace: usize, step: usize, cause: &str) -> Option<Self> {
        TIMEOUTS.iter().any(|words| cause.contains(words)).then(|| Self { trace, step, cause: cause.to_owned() })
    }
}

impl fmt::Display for Rerun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Trace {} was run again, because at step {} {}.", self.trace, self.step, self.cause)
    }
}

#[cfg(test)]
mod tests {
    use async_nats::{RequestError, RequestErrorKind};

    use super::Rerun;

    #[test]
    fn only_a_timeout_earns_a_rerun() {
        assert_eq!(
            Rerun::earned(4, 2, "NATS gave no answer within 10s").unwrap().to_string(),
            "Trace 4 was run again, because at step 2 NATS gave no answer within 10s."
        );
        assert!(Rerun::earned(1, 1, &RequestError::from(RequestErrorKind::TimedOut).to_string()).is_some());
        let no_responders = RequestError::from(RequestErrorKind::NoResponders).to_string();
        for cause in ["the stored rows differ", "the sent messages differ", "the driver has panicked", &no_responders] {
            assert!(Rerun::earned(1, 1, cause).is_none(), "{cause}");
        }
    }
}
