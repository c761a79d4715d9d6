//! A replica: it applies the events of another service's collection, or of another program's stream.

pub(crate) mod consumer;
pub(crate) mod debezium;
pub(crate) mod effects;
mod fields;
mod followed;
pub(crate) mod forgetting;
pub(crate) mod headers;
pub(crate) mod job;
pub(crate) mod journal;
mod loss;
pub(crate) mod mirror;
pub(crate) mod pin;
mod placeholder;
pub(crate) mod progress;
pub(crate) mod queries;
mod removal;
pub(crate) mod role;
pub(crate) mod source;
pub(crate) mod tables;
pub(crate) mod tail;
pub(crate) mod versions;
mod window;
