//! A replica's questions to its owner, one at a time. Every answer goes through the rule of identity.

use std::time::Duration;

use inlockstep_protocol::identity::{self, Envelope, Peer};
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::replication::erasure::{self, Receipt};
use inlockstep_protocol::replication::repair::{self, Answer, Bucket, Cursor, Question, Survey};
use inlockstep_protocol::{DatabaseId, Key, Name, wire};

use super::queries::{self, page_size};
use crate::driver::Role;
use crate::peers::{PeerId, Peers};
use crate::replication::digests;
use crate::replication::replica::pin;
use crate::replication::replica::role::ReplicaRole;
use crate::replication::replica::source::Source;
use crate::store::{Store, StoreError};
use crate::transport::nats::Bus;

const ANSWER_WAIT: Duration = Duration::from_secs(5);
/// It is short, since a service's start waits for it.
const GREETING_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Interrupted {
    #[error("the owner does not answer")]
    Owner,
    #[error("the owner that answers is on another database")]
    OtherDatabase,
    #[error("a version of {0:?} is too large for the max_payload of the NATS server")]
    Oversized(Key),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A replica's end of its dealings with the owner of one collection.
#[derive(Clone)]
pub(crate) struct Asker {
    pub(crate) bus: Bus,
    pub(crate) store: Store,
    pub(crate) peers: Peers,
    pub(crate) source: Source,
}

impl Asker {
    fn collection(&self) -> &Name {
        &self.source.collection
    }

    /// Asks which database the owner runs on, and pins it if it is the first. Says whether the copy was given up.
    pub(crate) async fn greet(&self) -> Result<bool, Interrupted> {
        let outcome = self.hear(self.owners_database().await?).await?;
        // The question names the pin now, on which the owner takes over a stream that is not its own.
        self.owners_database().await.ok();
        Ok(outcome == identity::Outcome::Replaced)
    }

    pub(crate) async fn owners_database(&self) -> Result<Option<DatabaseId>, Interrupted> {
        Ok(self.ask(Question::Digests, GREETING_WAIT).await?.database)
    }

    /// Whether it has yet to hear from a running owner.
    pub(crate) async fn is_unsettled(&self) -> Result<bool, StoreError> {
        let known = self.peers.read(&self.store, &PeerId::Owner(self.collection().clone())).await?;
        Ok(matches!(known, Peer::Unmet | Peer::Provisional(_)))
    }

    async fn hear(&self, database: Option<DatabaseId>) -> Result<identity::Outcome, Interrupted> {
        let (peers, collection) = (self.peers.clone(), self.collection().clone());
        let input = identity::Input::Direct(database);
        let outcome = self.store.blocking(move |store| pin::hear_owner(store, &peers, &collection, &input)).await?;
        if outcome.admits() { Ok(outcome) } else { Err(Interrupted::OtherDatabase) }
    }

    /// Those of the `buckets` whose digests are not the owner's. The replica is read first.
    pub(crate) async fn differing(&self, buckets: Vec<Bucket>) -> Result<Vec<Bucket>, Interrupted> {
        let collection = self.collection().clone();
        let own = self.store.read(move |connection| digests::read(connection, ReplicaRole::NAME, &collection)).await?;
        let Answer { digests, database, .. } = self.ask(Question::Digests, ANSWER_WAIT).await?;
        self.hear(database).await?;
        Ok(repair::differing(buckets, &own, &digests))
    }

    /// The survey of the next keys in these buckets.
    pub(crate) async fn survey(&self, buckets: &[Bucket], cursor: &Cursor) -> Result<Survey, StoreError> {
        let (source, size) = (self.source.clone(), page_size(&self.bus));
        let (buckets, cursor) = (buckets.to_vec(), cursor.clone());
        let read = self.store.read(move |connection| {
            let keys =
                queries::replica_keys(connection, &source.collection, &buckets, cursor.after.as_ref(), size.keys)?;
            Ok(repair::survey(&source.rules, &buckets, &cursor, keys, size))
        });
        read.await
    }

    /// The owner's answer, whose events each name its database.
    pub(crate) async fn answer(&self, survey: &Survey) -> Result<Answer, Interrupted> {
        let mut answer = self.ask(Question::Survey(survey.clone()), ANSWER_WAIT).await?;
        self.hear(answer.database.clone()).await?;
        answer.events.iter_mut().for_each(|event| event.database = answer.database.clone());
        Ok(answer)
    }

    /// Gives the owner a receipt. The answer is the erasures that are still owed, as events that name its database.
    pub(crate) async fn settle(&self, receipt: Receipt) -> Result<Vec<Event>, Interrupted> {
        let Answer { marks, mut events, database, .. } = self.ask(Question::Receipt(receipt), ANSWER_WAIT).await?;
        events.extend(marks.into_iter().map(erasure::event));
        if !events.is_empty() {
            self.hear(database.clone()).await?;
        }
        events.iter_mut().for_each(|event| event.database = database.clone());
        Ok(events)
    }

    async fn ask(&self, question: Question, wait: Duration) -> Result<Answer, Interrupted> {
        let subject = wire::repair_subject(&self.bus.namespace, self.collection());
        let owner = self.peers.known(&PeerId::Owner(self.collection().clone()));
        let question = Envelope::new(question, self.store.database(), &owner);
        let answer: Answer = self.bus.ask(subject, &question, wait).await.ok_or(Interrupted::Owner)?;
        answer.database.as_ref().zip(answer.mark).inspect(|(owner, mark)| self.store.hear(owner, *mark));
        Ok(answer)
    }
}
