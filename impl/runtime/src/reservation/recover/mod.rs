//! Each side of reservation takes back from the other what a restore has made it forget.

pub(crate) mod coordinator;
pub(crate) mod participant;
mod tables;
