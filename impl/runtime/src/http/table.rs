//! The table of routes. One entry makes both the handler and its description, so the two cannot drift apart.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::path::ErrorKind;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequestParts, Path, Request};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter};
use axum::{Extension, Router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::answer::Answer;
use super::body::{BodyWasRead, Content, Intake};
use super::openapi::Description;
use super::problem::{Code, Problem};
pub(super) use super::route::Route;
use crate::Node;
use crate::metrics::RouteMeter;

/// A request, parsed: its path parameters, its query and its body.
pub(super) struct Call<P = Nothing, Q = Nothing, B = ()> {
    pub(super) node: Node,
    pub(super) path: P,
    pub(super) query: Q,
    pub(super) body: B,
    pub(super) headers: HeaderMap,
}

/// No parameters.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

pub(super) struct Table {
    node: Node,
    intake: Arc<Intake>,
    paths: BTreeMap<&'static str, MethodRouter>,
    pub(super) description: Description,
}

/// What the requests of one route share.
struct Endpoint<H> {
    node: Node,
    intake: Arc<Intake>,
    meter: RouteMeter,
    handler: H,
}

impl Table {
    pub(super) fn new(node: Node, intake: Intake) -> Self {
        Self { node, intake: Arc::new(intake), paths: BTreeMap::new(), description: Description::new() }
    }

    pub(super) fn add<P, Q, B, A, H, F>(&mut self, route: Route, handler: H)
    where
        P: DeserializeOwned + JsonSchema + Send + 'static,
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        B: Content,
        A: Answer + 'static,
        H: Fn(Call<P, Q, B>) -> F + Send + Sync + 'static,
        F: Future<Output = Result<A, Problem>> + Send + 'static,
    {
        self.description.add::<P, Q, B, A>(&route);
        let meter = self.node.metrics().route(route.id);
        let endpoint = Arc::new(Endpoint { node: self.node.clone(), intake: self.intake.clone(), meter, handler });
        let serve = move |request: Request| async move {
            let started = Instant::now();
            let response = endpoint.answer(request).await.unwrap_or_else(IntoResponse::into_response);
            endpoint.meter.record(response.status().as_u16(), started.elapsed());
            response
        };
        let filter = MethodFilter::try_from(route.method).expect("routes use standard methods");
        let methods = self.paths.remove(route.path).unwrap_or_default();
        self.paths.insert(route.path, methods.on(filter, serve));
    }

    pub(super) fn into_router(self, unrouted: &RouteMeter) -> Router {
        let refuse = |code: Code, complaint: &'static str| {
            let unrouted = unrouted.clone();
            move |method: Method, uri: Uri| async move {
                unrouted.count(code.status().as_u16());
                code.because(format_args!("{method} {}: {complaint}; /openapi.json lists the routes", uri.path()))
            }
        };
        let router = self.paths.into_iter().fold(Router::new(), |router, (path, methods)| router.route(path, methods));
        router
            .method_not_allowed_fallback(refuse(Code::MethodNotAllowed, "this path takes other methods"))
            .fallback(refuse(Code::NoRoute, "no such route (write a `/` in a key or id as %2F)"))
            // Builds each route's service now, and not for every request.
            .with_state(())
    }
}

impl<H> Endpoint<H> {
    async fn answer<P, Q, B, A, F>(&self, request: Request) -> Result<Response, Problem>
    where
        P: DeserializeOwned + Send,
        Q: DeserializeOwned,
        B: Content,
        A: Answer,
        H: Fn(Call<P, Q, B>) -> F,
        F: Future<Output = Result<A, Problem>>,
    {
        let (mut head, body) = request.into_parts();
        let Path(path) = Path::<P>::from_request_parts(&mut head, &()).await.map_err(bad_path)?;
        let query = inlockstep_input::query(head.uri.query().unwrap_or_default())
            .map_err(|error| Code::BadQuery.because(format_args!("in the query: {error}")))?;
        let (body, _room) = self.intake.read(&head, body).await?;
        let call = Call { node: self.node.clone(), path, query, body, headers: head.headers };
        Ok(match (self.handler)(call).await {
            Ok(answer) => answer.into_response(),
            Err(problem) => (Extension(BodyWasRead), problem.with_services_of(&self.node)).into_response(),
        })
    }
}

fn bad_path(rejection: PathRejection) -> Problem {
    let cause = match &rejection {
        PathRejection::FailedToDeserializePathParams(failure) => match failure.kind() {
            // Axum's own message would repeat a value of any length.
            ErrorKind::DeserializeError { key, message, .. } => format!("at `{key}`: {message}"),
            other => other.to_string(),
        },
        other => other.to_string(),
    };
    Code::BadPath.because(format_args!("in the path: {cause}"))
}
