//! A stream may have versions that neither its owner nor any replica has. They are read as one more replica would.

use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::marks::Epochs;
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::{DatabaseId, Name, wire};

use super::copies::Replica;
use crate::clock;
use crate::driver::run_under_lock;
use crate::replication::replica::job::Job;
use crate::replication::replica::role::ReplicaRole;
use crate::store::Connection;
use crate::transport::nats::{Bus, Reader};

/// What a collection's stream has beyond its owner's store.
pub(crate) struct Streamed {
    pub(super) copy: Replica,
    /// The marks of those events.
    pub(crate) lost: Epochs,
}

impl Streamed {
    /// Reads the events of the owner's `database`, other than those whose marks are among its `epochs`.
    pub(crate) async fn read(
        bus: &Bus,
        collection: &Name,
        database: &DatabaseId,
        epochs: &Epochs,
    ) -> Result<Self, async_nats::Error> {
        let (stream, mut store, mut lost) =
            (wire::events_stream(&bus.namespace, collection), Connection::scratch()?, Epochs::default());
        if bus.has_events(&stream).await? {
            let mut reader = Reader::open(bus, &stream, 1, "").await?;
            while let entries @ [_, ..] = &reader.next().await?[..] {
                let events =
                    entries.iter().filter_map(|(_, entry)| serde_json::from_slice::<Event>(&entry.payload).ok());
                let events = events.filter(|event| event.database.as_ref().is_none_or(|named| named == database));
                let events = events.filter(|event| event.mark.is_none_or(|mark| !epochs.has(mark)));
                let jobs: Vec<_> = events.map(|event| Job::event(collection.clone(), event, clock::now())).collect();
                jobs.iter().flat_map(|job| job.mark).for_each(|mark| _ = lost.note(mark));
                store.together(|store| run_under_lock(&ReplicaRole::default(), store, &jobs).map(drop))?;
            }
            reader.close().await;
        }
        let copy = Replica { service: None, collection: collection.clone(), store, owner: Peer::Unmet };
        Ok(Self { copy, lost })
    }
}
