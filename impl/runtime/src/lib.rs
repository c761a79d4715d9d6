//! Runs Lockstep's state machines on NATS, SQL stores and HTTP.
//!
//! A [`Node`] runs some of a deployment's services on your tokio runtime, and takes calls directly. It works beside
//! `lockstep serve` processes that read the same [`Config`]. A [`Server`] adds the HTTP API, if you want it.
//!
//! ```
//! use std::time::Duration;
//!
//! use inlockstep_protocol::replication::{Content, owner::Condition};
//! use inlockstep_protocol::reservation::{Line, Phase, Terms};
//! use inlockstep_runtime::{Config, Node};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (nats, scratch) = (inlockstep_sandbox::NatsServer::start()?, inlockstep_sandbox::Scratch::new("doc")?);
//! # let (nats_url, folder) = (nats.url(), scratch.path());
//! // Or `Config::load("lockstep.toml")?`.
//! let config = Config::example(folder, &nats_url);
//! let node = Node::start(&config, &["tickets", "orders", "store"]).await?;
//! let wait = Duration::from_secs(60);
//!
//! // Write at the owner, and read that version at the replica.
//! let (tickets, key) = ("tickets".parse()?, "CZQ".parse()?);
//! let price = Content::Value(r#"{"price": 10}"#.parse()?);
//! let written = node.write(&tickets, &key, price, Condition::Any).await?.record;
//! let copy = node.replica(&"orders".parse()?, &tickets, &key, Some(written.version), wait).await?;
//! assert_eq!(copy, Some(written));
//!
//! // Stock a pool, and order from it.
//! let (store, pool) = ("store".parse()?, "packets".parse()?);
//! node.add_units(&store, &pool, vec!["p1".parse()?]).await?;
//! let terms = Terms { lines: vec![Line::new(store, pool, 1)], ..Terms::default() };
//! assert_eq!(node.place(&"17".parse()?, terms, wait).await?.phase, Phase::Committed);
//!
//! // A program that runs for long should also stop when `node.failed()` resolves.
//! node.stop().await;
//! # Ok(())
//! # }
//! ```

#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod backup;
#[doc(hidden)]
pub mod captures;
mod clock;
pub mod config;
mod context;
mod driver;
mod error;
mod failure_log;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod harness;
mod health;
#[doc(hidden)]
pub mod host;
mod http;
mod last_answers;
#[doc(hidden)]
pub mod link;
mod metrics;
mod node;
mod object;
mod peers;
#[doc(hidden)]
pub mod recover;
mod recovery;
mod replication;
mod reservation;
mod retention;
mod roll_call;
mod store;
mod tasks;
mod transport;

pub use clock::Timestamp;
pub use config::{Config, ConfigError};
pub use error::{Error, Fatal, GoneBack};
pub use http::Server;
pub use node::{Change, Disposal, ErasureProgress, Feed, Filter, Node, Until, Written};
pub use replication::records::{HistoricRecord, LiveRecord};
pub use replication::replica::queries::DeadLetter;
pub use reservation::coordinator::views::{Order, OrderChange, OrderLine, OrderStep, OrderSummary, Stamp};
pub use reservation::participant::views::{Hold, HoldLine, HoldStep, Pool, Unit, UnitState};
pub use store::Page;
#[doc(hidden)]
pub use transport::http::{CallFailure, HttpClient};
