//! NATS: plain subjects for requests, and JetStream for events.

mod bus;
mod jetstream;
mod publisher;
mod reader;
mod server;

pub(crate) use bus::{Bus, Connections, decode, decode_with};
pub(crate) use jetstream::{DESCRIPTION, RawInfo, SetupError, overlay};
pub(crate) use reader::{Place, Reader};
#[cfg(feature = "harness")]
pub(crate) use server::Server;
