//! The owner of collections: it versions each write, and relays it from the outbox to the collection's stream.

pub(crate) mod effects;
pub(crate) mod erasure;
pub(crate) mod forgetting;
pub(crate) mod journal;
pub(crate) mod queries;
pub(crate) mod relay;
pub(crate) mod replicas;
pub(crate) mod role;
mod scrubbing;
pub(crate) mod stream;
pub(crate) mod tables;
pub(crate) mod versions;
