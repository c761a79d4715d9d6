//! Repair, or anti-entropy: a replica compares digests with its owner, and fetches the versions that it lacks.

pub(crate) mod answering;
pub(crate) mod asker;
pub(crate) mod asking;
mod queries;
pub(crate) mod receipts;
