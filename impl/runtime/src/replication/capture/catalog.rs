//! A captured table in PostgreSQL's catalog.

use std::fmt::Display;

use crate::config::Capture;
pub(crate) use crate::store::catalog::{Column, Relation, UniqueKey};
use crate::store::{Connection, Result, StoreError};

pub(super) fn refusal(capture: &Capture, cause: impl Display) -> StoreError {
    StoreError::Refused(format!("cannot capture `{}`: {cause}", capture.table))
}

impl Relation {
    /// It is [`Refused`](StoreError::Refused) if the table or a privilege is missing.
    pub(crate) fn find(connection: &mut Connection, capture: &Capture) -> Result<Self> {
        Self::named(connection, &capture.table)?.map_err(|cause| refusal(capture, cause))
    }
}
