//! The one driver of all four machines. It takes a batch of inputs through the stages of a turn, with one commit:
//!
//! ```text
//! receive -> load -> step -> commit -> send -> acknowledge
//! ```
//!
//! It knows the machine as a [`Role`], the store as a [`Storage`](crate::store::Storage) and the network as a
//! [`Transport`](crate::transport::Transport).

mod checkpoints;
mod delivery;
mod intake;
mod memory;
mod queue;
mod rivalry;
mod role;
mod slots;
mod stages;
#[cfg(test)]
pub(crate) mod tests;

#[cfg(feature = "harness")]
pub use checkpoints::Stage;
pub(crate) use delivery::Origin;
pub(crate) use memory::{MOST_REMEMBERED, Memory, REMEMBERED_BYTES};
pub(crate) use queue::Queue;
pub(crate) use rivalry::Rivalry;
pub(crate) use role::{Effects, Finished, Outgoing, Removal, Role, SteppedTurn, journalled};
pub(crate) use slots::{Slot, Slots, changed_slots, empty_slots};
pub(crate) use stages::{Driver, run_under_lock};
#[cfg(feature = "harness")]
pub(crate) use {checkpoints::Checkpoints, delivery::Delivery};
