use inlockstep_protocol::Name;

use super::foreign::Objection;
use crate::{Error, Fatal, GoneBack};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum StoreError {
    /// Nothing was written, and the turn should load again.
    #[error("another instance keeps changing the same rows")]
    Conflict,
    /// A commit that ends so may have happened.
    #[error("{0}")]
    Unavailable(String),
    #[error("a stored row cannot be read: {0}")]
    Corrupt(String),
    /// Trying again will not help.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    GoneBack(Box<GoneBack>),
    /// An application's table has not taken a statement, and the store itself is well.
    #[error(transparent)]
    Objection(#[from] Objection),
    /// It is this service's store that has failed, in work that uses several.
    #[error("{1}")]
    At(Name, Box<Self>),
}

impl StoreError {
    /// Names the service whose store has failed, unless that is known already.
    pub(crate) fn at(self, service: &Name) -> Self {
        if let Self::At(..) = self { self } else { Self::At(service.clone(), self.into()) }
    }

    /// What has gone wrong, in whichever store.
    pub(crate) fn cause(&self) -> &Self {
        if let Self::At(_, cause) = self { cause } else { self }
    }
}

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::GoneBack(evidence) => Self::GoneBack(*evidence),
            error => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<StoreError> for Fatal {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::At(service, cause) => Self::of(&service, cause),
            error => Self::new(error),
        }
    }
}
