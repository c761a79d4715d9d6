//! Reads a stream of changes. Every instance tries to, and one whose commit is refused stands by for a while.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_nats::Message;

use super::progress::Progress;
use super::turn::Turn;
use crate::config::Follow;
use crate::context::Context;
use crate::driver::Driver;
use crate::failure_log::FailureLog;
use crate::replication::replica::followed::FollowedStream;
use crate::replication::replica::role::ReplicaRole;
use crate::store::{Storage, Store, StoreError};
use crate::transport::nats::{Bus, Place, Reader, SetupError};

const RETRY_AFTER: Duration = Duration::from_millis(250);
const STAND_BY_FOR: Duration = Duration::from_secs(2);

/// The replica's driver for events that are made from what its store has. Its collections take turns with it.
pub(crate) type SharedDriver = Arc<Mutex<Driver<ReplicaRole, Store, Bus>>>;

pub(crate) struct Follower {
    pub(crate) context: Context,
    pub(crate) follow: Arc<Follow>,
    pub(crate) driver: SharedDriver,
    /// How many entries the stream has yet to give, unless NATS cannot say.
    pub(crate) unread: Arc<Mutex<Option<u64>>>,
}

impl Follower {
    /// Fails if following the stream cannot work.
    pub(crate) async fn check_stream(&self) -> Result<(), SetupError> {
        let stream = FollowedStream::read(&self.context.bus, &self.follow.stream).await?;
        let objection = self.follow.subjects.iter().find_map(|subject| stream.objection(subject));
        let objection = objection.or_else(|| stream.objection_to_readers());
        objection.map_or(Ok(()), |objection| Err(SetupError::Refused(objection)))
    }

    pub(crate) async fn run(self, mut failures: FailureLog) {
        loop {
            let error = match self.open().await {
                Ok((mut reader, mut progress)) => loop {
                    match self.advance(&mut reader, &mut progress).await {
                        Ok(()) => _ = failures.note("apply events", Ok::<_, StoreError>(())),
                        Err(error) => {
                            reader.close().await;
                            break error;
                        }
                    }
                },
                Err(error) => error,
            };
            let is_overtaken = error.downcast_ref() == Some(&StoreError::Conflict);
            if !is_overtaken {
                self.note_unread(None);
            }
            failures.note("apply events", if is_overtaken { Ok(()) } else { Err(error) });
            tokio::time::sleep(if is_overtaken { STAND_BY_FOR } else { RETRY_AFTER }).await;
        }
    }

    /// A reader does not outlive its server, so this looks at the stream after each restart.
    async fn open(&self) -> Result<(Reader, Progress), async_nats::Error> {
        let (Context { store, bus, health, .. }, follow) = (&self.context, self.follow.clone());
        let Follow { collection, stream, subjects, .. } = &*self.follow;
        self.check_stream().await?;
        let mut progress = store.read(move |connection| Progress::read(connection, &follow)).await?;
        let (taken, state) = (progress.place.sequence, bus.stream_state(stream).await?);
        if progress.place.is_lost(bus, stream).await? {
            health.warn(format!("stream {stream} has lost events, so {collection} reads it again"));
            // Taking the earlier changes again would undo those that were lost.
            progress.place.sequence = 0;
            progress = self.commit(progress, Vec::new()).await?;
        } else if taken > 0 && state.first_sequence > taken + 1 {
            health.warn(format!(
                "stream {stream} has dropped events that {collection} had not read; have Debezium take a snapshot"
            ));
        }
        // NATS 2.9 takes one filter, and a consumer for each subject would lose the order between them.
        let filter = if let [subject] = &subjects[..] { subject.as_str() } else { "" };
        let reader = Reader::open(bus, stream, progress.place.sequence + 1, filter).await?;
        self.note_unread(Some(reader.unread));
        Ok((reader, progress))
    }

    async fn advance(&self, reader: &mut Reader, progress: &mut Progress) -> Result<(), async_nats::Error> {
        let mut entries = reader.wait().await?;
        if entries.is_empty() {
            let state = self.context.bus.stream_state(&self.follow.stream).await?;
            entries = reader.next().await?;
            // Past other tables' entries, so that the stream can drop those without seeming to have dropped any of these.
            let end = Place::new(state.last_sequence, state.last_timestamp);
            if entries.is_empty() && state.messages > 0 && !progress.has_taken(end) {
                progress.place = end;
                *progress = self.commit(progress.clone(), Vec::new()).await?;
            }
        } else if reader.unread > 0 {
            entries.extend(reader.next().await?);
        }
        loop {
            // Once one is new, so are all that follow it.
            entries.drain(..entries.iter().take_while(|(place, _)| progress.has_taken(*place)).count());
            self.note_unread(Some(reader.unread + entries.len() as u64));
            if entries.is_empty() {
                return Ok(());
            }
            *progress = self.commit(progress.clone(), entries.clone()).await?;
        }
    }

    /// Stores some of the entries' changes, and how far that has come.
    async fn commit(&self, progress: Progress, entries: Vec<(Place, Message)>) -> Result<Progress, StoreError> {
        let (follow, driver) = (self.follow.clone(), self.driver.clone());
        let commit = move |store: &Store| {
            let Turn { jobs, mut progress, .. } = store.load(|it| Turn::of(it, &follow, progress, &entries))?;
            driver.lock().unwrap_or_else(PoisonError::into_inner).run_stored(&jobs, &progress)?;
            progress.revision += 1;
            Ok(progress)
        };
        self.context.store.blocking(commit).await
    }

    fn note_unread(&self, unread: Option<u64>) {
        *self.unread.lock().expect("nothing panics under this lock") = unread;
    }
}
