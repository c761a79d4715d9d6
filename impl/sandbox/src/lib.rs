//! Private NATS and PostgreSQL servers for Lockstep's demo, replay and tests.
//!
//! Each server listens on a free loopback port and keeps its data in a temporary folder. Both go when the value is
//! dropped, and also when this process ends without dropping it, by whatever signal. Every call blocks until the
//! server is ready.

mod cluster;
mod error;
mod nats;
mod port;
mod postgres;
mod process;
mod program;
mod scratch;

pub use cluster::NatsCluster;
pub use error::Error;
pub use nats::NatsServer;
pub use port::Port;
pub use postgres::PostgresServer;
pub use process::Process;
pub use scratch::Scratch;
