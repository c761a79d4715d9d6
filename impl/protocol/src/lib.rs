//! Lockstep's two protocols as pure state machines: no I/O, no clock, no randomness.
//!
//! The model checker explores these functions and the production driver runs them, so a rule exists here and nowhere
//! else. [`replication`] has the owner and the replica, [`reservation`] the coordinator and the participant, and
//! [`turn`] the order in which anything that runs them must work.
//!
//! A replica that gets version 2 before version 1 parks it, and then applies both:
//!
//! ```
//! use inlockstep_protocol::replication::replica::{Input, Outcome, Replica, State};
//! use inlockstep_protocol::replication::{Content, Head, Version};
//! use inlockstep_protocol::turn::Machine;
//!
//! let event = |version, price: &str| {
//!     Input::Event(Head::of(Version(version), &Content::Value(price.parse().unwrap())))
//! };
//! let (replica, mut state) = (Replica::default(), State::default());
//!
//! assert_eq!(replica.step(&mut state, &event(2, "50")).outcome, Outcome::Parked);
//! assert_eq!(replica.step(&mut state, &event(1, "10")).outcome, Outcome::Applied);
//! assert_eq!(replica.step(&mut state, &event(2, "50")).outcome, Outcome::Duplicate);
//! assert_eq!(state.version(), Some(Version(2)));
//! ```

#![no_std]

extern crate alloc;

#[macro_use]
mod named;

pub mod identity;
mod ids;
mod json;
pub mod marks;
mod property;
pub mod replication;
pub mod reservation;
mod time;
pub mod turn;
pub mod wire;

pub use ids::{AdjustmentId, BadId, ChangeId, DatabaseId, Key, Name, OrderId, PoolName, UnitId};
pub use json::{BadJson, Json};
pub use property::{Property, Violation};
pub use time::Time;
