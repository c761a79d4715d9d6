//! Messages as the client library has them.

use async_nats::{Message, StatusCode, Subject};
use bytes::Bytes;

pub(super) fn message(subject: Subject, reply: Option<Subject>, payload: Bytes) -> Message {
    Message { subject, reply, length: payload.len(), payload, headers: None, status: None, description: None }
}

/// One of the server's own notices.
pub(super) fn status(subject: Subject, status: StatusCode) -> Message {
    Message { status: Some(status), ..message(subject, None, Bytes::new()) }
}
