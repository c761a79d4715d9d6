//! The operator's commands. Each is a client of a running process's HTTP API.

pub(crate) mod changes;
pub(crate) mod client;
pub(crate) mod console;
pub(crate) mod dead_letters;
mod deployment;
mod diagnosis;
pub(crate) mod holds;
mod import;
pub(crate) mod keep_alive;
pub(crate) mod orders;
pub(crate) mod records;
pub(crate) mod settle;
pub(crate) mod status;
pub(crate) mod stock;
pub(crate) mod table;
mod trace;
