//! Successful answers.

use std::fmt;

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use inlockstep_protocol::Time;
use inlockstep_protocol::replication::Version;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;

/// What a route gives, and how the API's description says so.
pub(super) trait Answer {
    const MEDIA_TYPE: &str;
    /// A type of text that a client gets in its place by asking with `Accept`.
    const ON_REQUEST: Option<&str> = None;

    fn schema(generator: &mut SchemaGenerator) -> Schema;
    fn into_response(self) -> Response;
}

/// A record's entity tag.
#[derive(Clone, Copy)]
pub(super) struct Tag {
    pub(super) version: Version,
    /// When its owner was last recovered.
    pub(super) recovered: Option<Time>,
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.version)?;
        self.recovered.iter().try_for_each(|at| write!(f, "-{:x}", at.0))
    }
}

/// A JSON answer.
pub(super) struct Reply<T> {
    status: StatusCode,
    tag: Option<Tag>,
    body: T,
}

impl<T> Reply<T> {
    pub(super) fn ok(body: T) -> Self {
        Self { status: StatusCode::OK, tag: None, body }
    }

    pub(super) fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(super) fn with_etag(self, tag: Tag) -> Self {
        Self { tag: Some(tag), ..self }
    }

    pub(super) fn etag(&self) -> Option<Tag> {
        self.tag
    }
}

impl<T: Serialize + JsonSchema> Answer for Reply<T> {
    const MEDIA_TYPE: &str = "application/json";

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }

    fn into_response(self) -> Response {
        let mut response = match self.status {
            StatusCode::NOT_MODIFIED => self.status.into_response(),
            status => json(status, Self::MEDIA_TYPE, &self.body),
        };
        if let Some(etag) = self.tag.and_then(|tag| HeaderValue::try_from(format!("\"{tag}\"")).ok()) {
            // `no-cache` lets a cache keep the record, but not serve it without asking whether it has changed.
            let ask_first = HeaderValue::from_static("no-cache");
            response.headers_mut().extend([(header::ETAG, etag), (header::CACHE_CONTROL, ask_first)]);
        }
        response
    }
}

/// Metrics in the text format that Prometheus scrapes.
pub(super) struct Exposition(pub(super) String);

impl Answer for Exposition {
    const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }

    fn into_response(self) -> Response {
        respond(StatusCode::OK, Self::MEDIA_TYPE, self.0.into())
    }
}

pub(super) fn json(status: StatusCode, media_type: &'static str, body: &impl Serialize) -> Response {
    let mut bytes = Vec::with_capacity(512);
    serde_json::to_writer(&mut bytes, body).expect("answers have only text as keys");
    // So that a shell's prompt starts on a line of its own after curl.
    bytes.push(b'\n');
    respond(status, media_type, bytes.into())
}

fn respond(status: StatusCode, media_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
