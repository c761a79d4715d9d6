//! Replication: an [`owner`] versions its records, and each [`replica`] applies every version once, in order.
//!
//! Events travel through a broker, under the settings of a [`Subscription`]. Whatever the broker loses, a replica
//! gets from the owner by [`repair`]. The [`relay`] publishes the events, and [`recovery`] gives a restored owner back
//! what its replicas have. A [`capture`] makes writes of the changes to an application's table, and an [`erasure`] is
//! complete once every replica has given a receipt.
//!
//! A price goes 10, 50, 100, and its events reach the replica backwards:
//!
//! ```
//! use inlockstep_protocol::replication::owner::{self, Condition, Owner, Write};
//! use inlockstep_protocol::replication::replica::{self, Replica};
//! use inlockstep_protocol::replication::{Content, Version};
//! use inlockstep_protocol::turn::Machine;
//!
//! let (mut owned, mut events) = (owner::State::default(), Vec::new());
//! for price in ["10", "50", "100"] {
//!     let content = Content::Value(price.parse()?);
//!     let write = Write { key: "CZQ".parse()?, content, condition: Condition::Any };
//!     events.extend(Owner.step(&mut owned, &owner::Input::Write(write)).messages);
//! }
//!
//! let (mut copy, mut applied) = (replica::State::default(), Vec::new());
//! for event in events.iter().rev() {
//!     let step = Replica::default().step(&mut copy, &replica::Input::Event(event.head()));
//!     applied.extend(step.messages.iter().map(|head| head.version));
//! }
//! assert_eq!(applied, [Version(1), Version(2), Version(3)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod capture;
pub mod erasure;
mod event;
pub mod owner;
mod parked;
pub mod properties;
pub mod recovery;
pub mod relay;
pub mod repair;
pub mod replica;
mod subscription;

pub use event::{Chain, Content, Event, Fingerprint, Head, Record, Version};
pub use replica::Gap;
pub use subscription::{Start, Subscription};
