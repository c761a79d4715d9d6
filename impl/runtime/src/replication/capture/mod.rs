//! Capture: the rows of an application's table, in the owner's own PostgreSQL database, become the owner's writes.
//! Triggers add each change to a queue, and a sweep finds what they have missed.

pub(crate) mod calls;
pub(crate) mod catalog;
mod change;
pub(crate) mod comparison;
pub(crate) mod erasure;
mod functions;
pub(crate) mod install;
mod queue;
pub(crate) mod selection;
pub(crate) mod tables;
pub(crate) mod task;
mod turn;
mod watch;
