//! NATS: plain subjects for requests, and JetStream for events.

mod bus;
mod jetstream;
mod publisher;

pub(crate) use bus::{Bus, decode};
pub(crate) use jetstream::{DESCRIPTION, SetupError};
