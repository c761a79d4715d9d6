//! Reservation: two-phase commit gives an order all of its units, or none.
//!
//! The [`coordinator`] stores an [`Order`], asks each [`participant`] in turn to hold units from its [`stock`], and
//! decides. It resends until it has its answers, so the messages need nothing more than request and reply.

pub mod coordinator;
mod hold;
mod messages;
mod order;
pub mod participant;
mod placement;
pub mod properties;
pub mod stock;

pub use hold::{Grant, Hold, HoldState};
pub use messages::{Answer, Command, Inquiry, Reply, Request, Ruling, Verdict, Want};
pub use order::{Decision, Order, Part, Phase, Reason};
pub use placement::{BadOrder, Confirm, Line, Placement, Quote, Quoted, Terms};
