//! `lockstep recover` for an owner and for a replica.

mod copies;
mod owner;
mod replica;
mod stream;

pub(crate) use owner::{purge_streams, remembered, restored as restored_owner};
pub(crate) use replica::{replaced_owner, restored as restored_replica};
pub(crate) use stream::Streamed;
