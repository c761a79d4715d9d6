//! Request bodies: within a limit on their size, their time, and the memory that all of them take.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, header};
use http_body_util::BodyExt;
use inlockstep_protocol::{BadJson, Json};
use schemars::{Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::problem::{Code, Problem};
use crate::config::Http;
use crate::object::Object;

/// What a route takes as its body.
pub(super) trait Content: Sized + Send + 'static {
    /// Well above the limits on what is inside, since spacing, escapes and UTF-16 multiply the bytes.
    const MAX_BYTES: usize = 2 << 20;
    const REQUIRED: bool = true;

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema>;
    fn parse(bytes: &[u8]) -> Result<Self, Problem>;
}

/// No members. One that is sent anyway is refused, since its client expects it to narrow what the request does.
impl Content for () {
    const REQUIRED: bool = false;

    fn schema(_: &mut SchemaGenerator) -> Option<Schema> {
        None
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        if bytes.trim_ascii().is_empty() {
            return Ok(());
        }
        let members: BTreeMap<String, IgnoredAny> = object(bytes)?;
        let Some(name) = members.keys().next() else { return Ok(()) };
        Err(Code::BadBody.because(format_args!("unknown key `{name:.64}`; this route takes an empty body or `{{}}`")))
    }
}

impl Content for Json {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let raw: Box<RawValue> = inlockstep_input::json(bytes).map_err(|error| Code::BadBody.because(error))?;
        Self::new(&raw).or_else(|error| match error {
            BadJson::TooLarge(_) => Err(Code::TooLarge.because(error)),
            // The same failure again, this time with its position in the body.
            _ => inlockstep_input::json(bytes).map_err(|error| Code::BadBody.because(error)),
        })
    }
}

/// Parses a body that is a JSON object.
pub(super) fn object<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    inlockstep_input::json(bytes).map(|Object(body)| body).map_err(|error| Code::BadBody.because(error))
}

/// Marks a refusal that came only after the whole body was read.
#[derive(Clone)]
pub(super) struct BodyWasRead;

/// Reads the bodies of one process.
pub(super) struct Intake {
    room: Arc<Semaphore>,
    timeout: Duration,
}

/// A body's share of the memory, until its request is answered.
pub(super) type Room = Option<OwnedSemaphorePermit>;

impl Intake {
    pub(super) fn new(limits: &Http) -> Self {
        Self { room: Arc::new(Semaphore::new(limits.max_buffered_bytes)), timeout: limits.client_timeout }
    }

    pub(super) async fn read<C: Content>(&self, head: &Parts, body: Body) -> Result<(C, Room), Problem> {
        // Storing a part as if it were the whole would lose data. HTTP has other methods ignore this header.
        if head.method == Method::PUT && head.headers.contains_key(header::CONTENT_RANGE) {
            return Err(Code::BadHeader.because("a PUT cannot have a Content-Range; send the whole body"));
        }
        if body.is_end_stream() {
            return Ok((C::parse(&[])?, None));
        }
        refuse_encodings(&head.headers)?;
        let (bytes, room) =
            tokio::time::timeout(self.timeout, self.collect(body, C::MAX_BYTES)).await.map_err(|_| {
                Code::SlowClient
                    .because(format_args!("the body took over {}", humantime::format_duration(self.timeout)))
            })??;
        Ok((C::parse(&bytes)?, room))
    }

    /// Room is taken as bytes arrive, so that a client cannot claim it with a length that it never sends.
    async fn collect(&self, mut body: Body, limit: usize) -> Result<(Vec<u8>, Room), Problem> {
        let (mut bytes, mut room): (Vec<u8>, Room) = (Vec::new(), None);
        loop {
            if (bytes.len() as u64).saturating_add(body.size_hint().lower()) > limit as u64 {
                return Err(Code::TooLarge.because(format_args!(
                    "the body is past its limit of {} MiB, and a value's is 256 KiB",
                    limit >> 20
                )));
            }
            let Some(frame) = body.frame().await else { return Ok((bytes, room)) };
            let frame = frame.map_err(|error| Code::BadBody.because(format_args!("the body broke off: {error}")))?;
            let Ok(data) = frame.into_data() else { continue };
            let more = self.room.clone().try_acquire_many_owned(u32::try_from(data.len()).unwrap_or(u32::MAX));
            let more = more.map_err(|_| Code::Overloaded.because("request bodies fill `http.max_buffered_bytes`"))?;
            match &mut room {
                Some(room) => room.merge(more),
                None => room = Some(more),
            }
            bytes.extend_from_slice(&data);
        }
    }
}

/// Any other `Content-Type` is read as JSON, since `curl -d` calls its data a form.
fn refuse_encodings(headers: &HeaderMap) -> Result<(), Problem> {
    if headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return Err(Code::UnsupportedEncoding.because("send the JSON without a Content-Encoding"));
    }
    if headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
        return Err(Code::UnsupportedEncoding.because("send the JSON as the whole body, not as multipart"));
    }
    Ok(())
}
