//! Follows Debezium's change events, from PostgreSQL or MySQL.
//!
//! No field of theirs is a version, and a placeholder needs the value before it. So they are read in the order of the
//! stream, each commit stores how far that has come, and the owner's rules count the versions here.

mod change;
pub(crate) mod progress;
pub(crate) mod task;
mod turn;
