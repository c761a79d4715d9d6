//! Everything that joins a service's drivers to the outside: NATS, and the passing of time.

mod bus;
pub(crate) mod consumer;
mod courier;
pub(crate) mod identity;
pub(crate) mod outlets;
pub(crate) mod relay;
pub(crate) mod repair_owner;
pub(crate) mod repair_replica;
pub(crate) mod requests;
pub(crate) mod source;
pub(crate) mod stream;
pub(crate) mod timers;

use async_nats::jetstream::response::Response;
pub(crate) use bus::Bus;
pub(crate) use courier::Post;

/// The description of a stream or a consumer is this, and the id of the database that it serves.
const DESCRIPTION: &str = "Lockstep database ";

/// Why a stream or a consumer is not as it should be.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Setback {
    /// It may be, next time.
    #[error("{0}")]
    NotYet(String),
    /// The server will not have it so.
    #[error("{0}")]
    Refused(String),
}

/// What JetStream says of a request to its API.
type Answer<T> = Result<T, async_nats::jetstream::Error>;

impl Bus {
    async fn api<T: serde::de::DeserializeOwned>(
        &self,
        subject: String,
        request: &impl serde::Serialize,
    ) -> Result<Answer<T>, Setback> {
        if !self.is_connected() {
            return Err(Setback::NotYet("NATS is not connected".to_owned()));
        }
        match self.jetstream.request(subject, request).await {
            Ok(Response::Ok(answer)) => Ok(Ok(answer)),
            Ok(Response::Err { error }) => Ok(Err(error)),
            Err(error) => Err(Setback::NotYet(format!("JetStream does not answer: {error}"))),
        }
    }
}

impl Setback {
    /// Sorts the server's error about `what`. A cluster that is electing leaders or short of peers will recover.
    fn of(what: impl std::fmt::Display, error: &async_nats::jetstream::Error) -> Self {
        use async_nats::jetstream::ErrorCode as Code;
        let passing =
            [Code::STREAM_NOT_FOUND, Code::STREAM_NAME_EXIST, Code::CONSUMER_NOT_FOUND, Code::CLUSTER_NO_PEERS];
        let text = format!("{what}: {error}");
        if error.code() == 503 || passing.contains(&error.error_code()) {
            Self::NotYet(text)
        } else {
            Self::Refused(text)
        }
    }
}

/// Logs a trouble when it begins or changes, and when it ends, and not at every retry in between.
#[derive(Default)]
pub(crate) struct Trouble(Option<String>);

impl Trouble {
    pub(crate) fn note<T>(&mut self, task: &str, result: Result<T, impl std::fmt::Display>) -> Option<T> {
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
