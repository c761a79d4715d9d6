//! The owner's side of repair: it answers with its digests, or with the versions that a replica lacks.

use std::sync::Arc;

use async_nats::Message;
use futures_util::StreamExt;
use inlockstep_protocol::Name;
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::marks::{Roll, RollMessage};
use inlockstep_protocol::replication::repair::{self, Answer, Question};
use tokio::sync::Mutex;

use super::queries::{Owned, page_size};
use crate::driver::Role;
use crate::failure_log::FailureLog;
use crate::link::Messages;
use crate::peers::Peers;
use crate::replication::digests;
use crate::replication::owner::role::OwnerRole;
use crate::replication::owner::stream::Stream;
use crate::replication::owner::{erasure, replicas};
use crate::roll_call::RollCalls;
use crate::store::{Result, Store, StoreError};
use crate::transport::nats::{Bus, decode};

/// Answers the replicas of one collection.
pub(crate) struct Answering {
    pub(crate) bus: Bus,
    pub(crate) store: Store,
    pub(crate) peers: Peers,
    pub(crate) roll_calls: RollCalls,
    pub(crate) collection: Name,
    pub(crate) stream: Arc<Mutex<Stream>>,
}

impl Answering {
    pub(crate) async fn serve(self, mut requests: Messages, mut answering: FailureLog, mut keeping: FailureLog) {
        while let Some(request) = requests.next().await {
            if RollMessage::is(&request.payload) {
                // The replica calls again in a moment, and a store that fails has its own report.
                self.answer_call(&request).await.ok();
                continue;
            }
            let Some(question) = decode::<Envelope<Question>>(&request) else { continue };
            self.peers.note_expectation(&question, self.store.database(), &format!("a replica of {}", self.collection));
            // Before the answer, since a replica that starts waits for that until it reads the stream.
            keeping
                .note("take the stream over", self.stream.lock().await.hear_replica(question.expects.as_ref()).await);
            answering.note("answer repair", self.answer(request, question).await);
        }
    }

    async fn answer_call(&self, request: &Message) -> Result<()> {
        let Some(Roll { service, database, .. }) = self.roll_calls.answer_replica(&self.collection, request).await?
        else {
            return Ok(());
        };
        self.store.blocking(move |store| replicas::hear(store, &service, &database)).await
    }

    /// Each answer names this database, also to a replica that deals with another and is given no versions.
    async fn answer(&self, request: Message, question: Envelope<Question>) -> Result<()> {
        let (collection, database, size) = (self.collection.clone(), self.store.database(), page_size(&self.bus));
        let is_misdirected = question.is_misdirected(database);
        let answer = match (question.message, question.database) {
            (Question::Digests, _) => {
                let read = self.store.read(move |connection| digests::read(connection, OwnerRole::NAME, &collection));
                Answer { digests: read.await?, ..Answer::default() }
            }
            (Question::Receipt(_), None) => Answer::default(),
            (Question::Survey(_) | Question::Receipt(_), _) if is_misdirected => Answer::default(),
            (Question::Survey(survey), _) => {
                let read = self.store.read(move |connection| {
                    connection.together(|connection| {
                        repair::answer(&mut Owned { connection, collection: &collection }, &survey, size)
                    })
                });
                read.await?
            }
            (Question::Receipt(receipt), Some(sender)) => {
                let take = move |store: &Store| erasure::take_receipt(store, &collection, (&receipt, &sender), size);
                self.store.blocking(take).await?
            }
        };
        let tells_versions = !answer.events.is_empty() || !answer.marks.is_empty();
        let mark = if tells_versions { self.store.blocking(Store::vouch).await? } else { None };
        let answer = Answer { database: Some(database.clone()), mark, ..answer };
        self.bus.reply(&request, &answer);
        let too_large = |key| format!("a version of {key:?} is too large for the server's max_payload");
        answer.oversized.first().map_or(Ok(()), |key| Err(StoreError::Refused(too_large(key))))
    }
}
