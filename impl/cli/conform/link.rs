//! The way to the participant under test: NATS or HTTP.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use async_nats::{Client, RequestErrorKind};
use hyper::body::Bytes;
use inlockstep_protocol::wire;
use inlockstep_runtime::HttpClient;
use inlockstep_runtime::config::Endpoint;

use super::Args;

const REPLY_WITHIN: Duration = Duration::from_secs(30);
/// Lets a script start the participant and the check together.
const LISTEN_WITHIN: Duration = Duration::from_secs(5);
const TRY_EVERY: Duration = Duration::from_millis(50);

pub(super) enum Link {
    Nats { client: Client, subject: String },
    Http(Box<HttpClient>),
}

/// Why a request has no reply.
pub(super) enum NoReply {
    /// The participant is there, and did this.
    Failed(String),
    Unreachable(anyhow::Error),
}

impl Link {
    pub async fn open(args: &Args) -> anyhow::Result<Self> {
        if let Some(url) = &args.url {
            let endpoint = Endpoint::new(url, args.token.clone(), args.ca.as_deref(), REPLY_WITHIN);
            let endpoint = endpoint.map_err(|cause| anyhow!("--url cannot be used: {cause}"))?;
            return Ok(Self::Http(HttpClient::new(endpoint).into()));
        }
        let client =
            async_nats::connect(&args.nats).await.map_err(|error| anyhow!("cannot connect to NATS: {error}"))?;
        Ok(Self::Nats { client, subject: wire::participant_subject(&args.namespace, &args.name()) })
    }

    pub async fn ask(&self, payload: String) -> Result<Bytes, NoReply> {
        let (payload, started) = (Bytes::from(payload), Instant::now());
        loop {
            match self.ask_once(payload.clone()).await {
                Err(NoReply::Unreachable(_)) if started.elapsed() < LISTEN_WITHIN => {
                    tokio::time::sleep(TRY_EVERY).await
                }
                result => return result,
            }
        }
    }

    pub async fn ask_once(&self, payload: Bytes) -> Result<Bytes, NoReply> {
        match self {
            Self::Http(client) => client.post(payload, None).await.map_err(|failure| match failure.is_unreachable() {
                true => NoReply::Unreachable(anyhow!("no answer from --url: {failure}")),
                false => NoReply::Failed(format!("No reply came: {failure}.")),
            }),
            Self::Nats { client, subject } => {
                let request = async_nats::Request::new().payload(payload).timeout(Some(REPLY_WITHIN));
                let reply = client.send_request(subject.clone(), request).await;
                reply.map(|reply| reply.payload).map_err(|error| match error.kind() {
                    RequestErrorKind::NoResponders => NoReply::Unreachable(anyhow!("nothing listens on {subject}")),
                    RequestErrorKind::TimedOut => NoReply::Failed(format!("No reply came within {REPLY_WITHIN:?}.")),
                    _ => NoReply::Unreachable(error.into()),
                })
            }
        }
    }
}
