//! Carries messages from any thread to NATS.

use async_nats::{Client, PublishError};
use tokio::sync::{mpsc, oneshot};

use crate::transport::Post;

const WAITING_COMMANDS: usize = 256;

enum Command {
    Publish(Vec<Post>),
    Flush(oneshot::Sender<()>),
}

/// Takes a batch's messages in one piece, so that they leave in one write and make one batch where they arrive.
#[derive(Clone)]
pub(super) struct Publisher(mpsc::Sender<Command>);

impl Publisher {
    pub(super) fn start(client: Client) -> Self {
        let (commands, mut waiting) = mpsc::channel(WAITING_COMMANDS);
        tokio::spawn(async move {
            while let Some(command) = waiting.recv().await {
                match command {
                    Command::Publish(posts) => tokio::task::coop::unconstrained(publish_all(&client, posts)).await,
                    Command::Flush(asker) => drop(asker.send(())),
                }
            }
        });
        Self(commands)
    }

    /// Drops the messages if it is far behind.
    pub(super) fn queue(&self, posts: Vec<Post>) {
        if !posts.is_empty() {
            let _ = self.0.try_send(Command::Publish(posts));
        }
    }

    /// Resolves once the connection has everything that was queued before.
    pub(super) async fn flush(&self) {
        let (asker, flushed) = oneshot::channel();
        let _ = self.0.send(Command::Flush(asker)).await;
        let _ = flushed.await;
    }
}

async fn publish_all(client: &Client, posts: Vec<Post>) {
    for post in posts {
        if let Err(error) = publish(client, post).await {
            tracing::warn!(cause = %error, "NATS does not take a message");
        }
    }
}

pub(super) async fn publish(client: &Client, Post { to, reply, payload }: Post) -> Result<(), PublishError> {
    match reply {
        Some(reply) => client.publish_with_reply(to.0, reply.0, payload).await,
        None => client.publish(to.0, payload).await,
    }
}
