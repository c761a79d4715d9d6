//! Requests to JetStream's API, and what its errors mean.

use async_nats::jetstream::response::Response;

use super::bus::Bus;

/// The description of a stream or a consumer is this, and the id of the database that it serves.
pub(crate) const DESCRIPTION: &str = "Lockstep database ";

/// Why a stream or a consumer is not as it should be.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SetupError {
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
    pub(crate) async fn api<T: serde::de::DeserializeOwned>(
        &self,
        subject: String,
        request: &impl serde::Serialize,
    ) -> Result<Answer<T>, SetupError> {
        if !self.is_connected() {
            return Err(SetupError::NotYet("NATS is not connected".to_owned()));
        }
        let request = serde_json::value::to_raw_value(request).expect("requests have only text for keys");
        match self.streams.api(subject, request).await.and_then(|answer| Ok(serde_json::from_str(answer.get())?)) {
            Ok(Response::Ok(answer)) => Ok(Ok(answer)),
            Ok(Response::Err { error }) => Ok(Err(error)),
            Err(error) => Err(SetupError::NotYet(format!("JetStream does not answer: {error}"))),
        }
    }
}

impl SetupError {
    /// Sorts the server's error about `what`. A cluster that is electing leaders or short of peers will recover, and so
    /// will a server whose disk is failing.
    pub(crate) fn of(what: impl std::fmt::Display, error: &async_nats::jetstream::Error) -> Self {
        use async_nats::jetstream::ErrorCode as Code;
        let passing = [
            Code::STREAM_NOT_FOUND,
            Code::STREAM_NAME_EXIST,
            Code::CONSUMER_NOT_FOUND,
            Code::CLUSTER_NO_PEERS,
            Code::CLUSTER_NOT_LEADER,
            Code::STREAM_OFFLINE,
            Code::CONSUMER_OFFLINE,
            Code::STREAM_STORE_FAILED,
            Code::CONSUMER_STORE_FAILED,
        ];
        let text = format!("{what}: {error}");
        if error.code() == 503 || passing.contains(&error.error_code()) {
            Self::NotYet(text)
        } else {
            Self::Refused(text)
        }
    }
}

/// The `settings` that the server has reported, with only those of `wanted` replaced. The client's own types lack the
/// settings of newer servers, so an update that went through them would erase what an operator has set.
pub(crate) fn overlay(
    mut settings: serde_json::Value,
    wanted: &impl serde::Serialize,
    keys: &[&str],
) -> serde_json::Value {
    let wanted = serde_json::to_value(wanted).expect("settings have only text for keys");
    for key in keys {
        settings[key] = wanted[key].clone();
    }
    settings
}

/// An answer of the API whose settings are kept as the server wrote them.
#[derive(serde::Deserialize)]
pub(crate) struct RawInfo {
    pub(crate) config: serde_json::Value,
}
