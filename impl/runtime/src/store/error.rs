use super::foreign::Objection;
use crate::{Error, GoneBack};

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
