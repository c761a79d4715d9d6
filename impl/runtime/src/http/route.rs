use axum::http::{Method, StatusCode};

use super::problem::Code;
use crate::config::Right;

/// What the types of a route's handler do not tell.
pub(super) struct Route {
    pub(super) method: Method,
    pub(super) path: &'static str,
    pub(super) id: &'static str,
    pub(super) summary: &'static str,
    pub(super) other_success: Option<(StatusCode, &'static str)>,
    pub(super) problems: &'static [Code],
    pub(super) narrows_itself: bool,
    pub(super) also_for: Option<Right>,
}

impl Route {
    pub(super) fn new(method: Method, path: &'static str, id: &'static str, summary: &'static str) -> Self {
        Self { method, path, id, summary, other_success: None, problems: &[], narrows_itself: false, also_for: None }
    }

    pub(super) fn get(path: &'static str, id: &'static str, summary: &'static str) -> Self {
        Self::new(Method::GET, path, id, summary)
    }

    /// A status other than 200 that has the same body.
    pub(super) fn or(self, status: StatusCode, meaning: &'static str) -> Self {
        Self { other_success: Some((status, meaning)), ..self }
    }

    /// The problems that it has beyond those of every route.
    pub(super) fn refuses(self, problems: &'static [Code]) -> Self {
        Self { problems, ..self }
    }

    /// A second right that opens it, to a token that has that right over everything.
    pub(super) fn also_for(self, right: Right) -> Self {
        Self { also_for: Some(right), ..self }
    }

    /// Its path names no collection or participant, and its handler keeps a token to those that its scopes name.
    /// Without this, such a route is closed to a token that has its right over only some of them.
    pub(super) fn narrows_itself(self) -> Self {
        Self { narrows_itself: true, ..self }
    }
}
