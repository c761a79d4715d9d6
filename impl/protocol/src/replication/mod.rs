//! Replication: an [`owner`] versions its records, and each [`replica`] applies every version once, in order.
//!
//! Events travel through a broker, under the settings of a [`Subscription`]. Whatever the broker loses, a replica
//! gets from the owner by [`repair`].

mod event;
pub mod owner;
pub mod properties;
pub mod repair;
pub mod replica;
mod subscription;

pub use event::{Content, Event, Fingerprint, Head, Record, Version};
pub use replica::Gap;
pub use subscription::{Start, Subscription};
