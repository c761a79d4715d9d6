//! Carries messages from any thread to NATS.

use async_nats::{Client, Subject};
use bytes::Bytes;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use super::bus::encode;

const WAITING_ERRANDS: usize = 256;

/// A message on its way out.
pub(crate) struct Post {
    pub(crate) subject: Subject,
    pub(crate) reply: Option<Subject>,
    pub(crate) payload: Bytes,
}

impl Post {
    pub(crate) fn notice(subject: Subject, payload: Bytes) -> Self {
        Self { subject, reply: None, payload }
    }

    pub(crate) fn request(subject: String, reply: String, message: &impl Serialize) -> Self {
        Self { subject: subject.into(), reply: Some(reply.into()), payload: encode(message) }
    }

    /// The reply to a request, if its sender wants one.
    pub(crate) fn reply(to: Option<&Subject>, message: &impl Serialize) -> Option<Self> {
        to.map(|subject| Self::notice(subject.clone(), encode(message)))
    }
}

enum Errand {
    Deliver(Vec<Post>),
    Report(oneshot::Sender<()>),
}

/// Takes a batch's messages in one piece, so that they leave in one write and make one batch where they arrive.
#[derive(Clone)]
pub(super) struct Courier(mpsc::Sender<Errand>);

impl Courier {
    pub(super) fn start(client: Client) -> Self {
        let (errands, mut waiting) = mpsc::channel(WAITING_ERRANDS);
        tokio::spawn(async move {
            while let Some(errand) = waiting.recv().await {
                match errand {
                    Errand::Deliver(posts) => tokio::task::coop::unconstrained(deliver(&client, posts)).await,
                    Errand::Report(asker) => drop(asker.send(())),
                }
            }
        });
        Self(errands)
    }

    /// Drops the messages if it is far behind.
    pub(super) fn take(&self, posts: Vec<Post>) {
        if !posts.is_empty() {
            let _ = self.0.try_send(Errand::Deliver(posts));
        }
    }

    /// Resolves once the connection has everything that was taken before.
    pub(super) async fn delivered(&self) {
        let (asker, report) = oneshot::channel();
        let _ = self.0.send(Errand::Report(asker)).await;
        let _ = report.await;
    }
}

async fn deliver(client: &Client, posts: Vec<Post>) {
    for Post { subject, reply, payload } in posts {
        let published = match reply {
            Some(reply) => client.publish_with_reply(subject, reply, payload).await,
            None => client.publish(subject, payload).await,
        };
        if let Err(error) = published {
            tracing::warn!(cause = %error, "NATS does not take a message");
        }
    }
}
