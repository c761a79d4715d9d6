//! Runs Lockstep's state machines on NATS, SQL stores and HTTP.

#[doc(hidden)]
pub mod audit;
mod clock;
pub mod config;
mod driver;
mod error;
mod http;
mod links;
mod metrics;
mod node;
mod reads;
mod roles;
mod store;

pub use config::{Config, ConfigError};
pub use error::{Error, Fatal};
pub use http::Server;
pub use node::{Node, Written};
