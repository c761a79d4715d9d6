//! Capture: an application's transactions add changes to a queue in the owner's own PostgreSQL database, and the owner
//! takes them as writes.

pub(crate) mod catalog;
mod change;
pub(crate) mod erasure;
pub(crate) mod install;
mod sql;
pub(crate) mod tables;
pub(crate) mod task;
mod turn;
mod watch;
