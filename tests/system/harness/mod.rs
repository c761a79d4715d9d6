//! Deployments of real `lockstep serve` processes, and the means to disturb them.
//!
//! ```ignore
//! let deployment = Deployment::example(Store::Sqlite);
//! let all = deployment.start_all().await;
//! all.put("/v1/records/tickets/CZQ", json!({"price": 10})).await.expect(201);
//! ```
#![allow(dead_code, unused_imports)]

mod api;
mod binary;
mod broker;
mod database;
mod deployment;
mod example;
mod instance;
mod link;
mod pooler;
mod recovery;
mod standby;
mod status;
mod wait;

pub use api::{Api, Reply, as_granted, segment};
pub use binary::{Finished, binary, checkout, lockstep, run, run_within};
pub use broker::{Broker, Captured};
pub use database::{Database, Store};
pub use deployment::{DEFAULT_TIMING, Deployment, EXAMPLE, FOLLOWER, NO_REPAIR, REPLICATION, RESERVATION};
pub use example::{AGENTS, BURGERS, all_or_nothing, meal, meal_with, replica, texts, ticket, versions};
pub use instance::Instance;
pub use link::Link;
pub use pooler::PgBouncer;
pub use standby::Standby;
pub use wait::{PATIENCE, eventually, eventually_within, until};

/// Makes the tests `NAME::sqlite` and `NAME::postgres` of `async fn NAME(store: Store)`.
#[macro_export]
macro_rules! on_both_stores {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                super::$name($crate::harness::Store::Sqlite).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn postgres() {
                super::$name($crate::harness::Store::Postgres).await;
            }
        }
    )+};
}
