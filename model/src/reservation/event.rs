//! What happens to a service from outside of the protocol.

use super::COORDINATOR;
use super::application::Deed;
use crate::system::MessageId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    BackUp(u8),
    /// The service gets its backup, and so does the coordinator if it has one.
    Restore(u8),
    /// A participant gets an empty database. The coordinator's is empty in its earliest backup.
    Wipe(u8),
    /// A restored service finds all the marks that a peer has of it.
    RollCall {
        service: u8,
        peer: u8,
    },
    /// It lacks one of them, which the peer's roll or a message has shown it.
    Fence {
        service: u8,
        peer: u8,
        by: Option<MessageId>,
    },
    /// The fenced service is recovered.
    Recover(u8),
    /// A service's machine stops, and loses this many of its last commits.
    PowerCut {
        service: u8,
        commits: u8,
    },
    Application(Deed),
}

impl Event {
    pub(super) fn service(self) -> u8 {
        match self {
            Self::BackUp(service) | Self::Restore(service) | Self::Wipe(service) | Self::Recover(service) => service,
            Self::RollCall { service, .. } | Self::Fence { service, .. } | Self::PowerCut { service, .. } => service,
            Self::Application(_) => COORDINATOR as u8 + 1,
        }
    }
}
