//! Runs Lockstep's state machines on NATS, SQL stores and HTTP.

pub mod config;

pub use config::{Config, ConfigError};
