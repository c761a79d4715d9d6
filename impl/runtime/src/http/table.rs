//! The table of routes. One entry makes both the handler and its description, so the two cannot drift apart.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::path::ErrorKind;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequestParts, Path, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter};
use axum::{Extension, Router};
use inlockstep_protocol::Name;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::answer::Answer;
use super::body::{BodyWasRead, Content, Intake};
use super::caller::Caller;
use super::openapi::Description;
use super::problem::{Code, Problem};
pub(super) use super::route::Route;
use crate::Node;
use crate::config::{Allowance, Right};
use crate::metrics::RouteMeter;

/// A request, parsed: its path parameters, its query and its body.
pub(super) struct Call<P = Nothing, Q = Nothing, B = ()> {
    pub(super) node: Node,
    pub(super) caller: Arc<Caller>,
    pub(super) path: P,
    pub(super) query: Q,
    pub(super) body: B,
    pub(super) headers: HeaderMap,
}

impl<P, Q, B> Call<P, Q, B> {
    pub(super) fn take_body(self) -> (Call<P, Q>, B) {
        let Self { node, caller, path, query, body, headers } = self;
        (Call { node, caller, path, query, body: (), headers }, body)
    }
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
    right: Option<Right>,
    also_for: Option<Right>,
    narrows_itself: bool,
    handler: H,
}

impl Table {
    pub(super) fn new(node: Node, intake: Intake) -> Self {
        Self { node, intake: Arc::new(intake), paths: BTreeMap::new(), description: Description::new() }
    }

    /// Adds a route for the tokens that have `right`. With `None`, it is for every request that the gate admits.
    pub(super) fn add<P, Q, B, A, H, F>(&mut self, right: impl Into<Option<Right>>, route: Route, handler: H)
    where
        P: DeserializeOwned + JsonSchema + Send + 'static,
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        B: Content,
        A: Answer + 'static,
        H: Fn(Call<P, Q, B>) -> F + Send + Sync + 'static,
        F: Future<Output = Result<A, Problem>> + Send + 'static,
    {
        let (right, also_for, narrows_itself) = (right.into(), route.also_for, route.narrows_itself);
        self.description.add::<P, Q, B, A>(right, &route);
        let meter = self.node.metrics().route(route.id);
        let (node, intake) = (self.node.clone(), self.intake.clone());
        let endpoint = Arc::new(Endpoint { node, intake, meter, right, also_for, narrows_itself, handler });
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
        let caller = self.authorize(&mut head).await?;
        let Path(path) = Path::<P>::from_request_parts(&mut head, &()).await.map_err(bad_path)?;
        let query = inlockstep_input::query(head.uri.query().unwrap_or_default())
            .map_err(|error| Code::BadQuery.because(format_args!("in the query: {error}")))?;
        let (body, _room) = self.intake.read(&head, body).await?;
        let operator = caller.token.clone().filter(|_| self.right == Some(Right::Operate));
        let node = operator.map_or_else(|| self.node.clone(), |token| self.node.acting_as(token));
        let call = Call { node, caller: caller.clone(), path, query, body, headers: head.headers };
        Ok(match (self.handler)(call).await {
            Ok(answer) => answer.into_response(),
            Err(problem) => {
                let may_see_services = caller.limits(Right::Status).is_none();
                let problem = if may_see_services { problem.with_services_of(&self.node) } else { problem };
                (Extension(BodyWasRead), problem).into_response()
            }
        })
    }

    /// This comes before anything else is looked at, so that a refusal is the same whatever exists.
    async fn authorize(&self, head: &mut Parts) -> Result<Arc<Caller>, Problem> {
        // The gate asks nobody's name for a probe.
        let nobody = || Arc::new(Caller { token: None, allowance: Allowance::Scopes(Vec::new()) });
        let caller = head.extensions.remove::<Arc<Caller>>().unwrap_or_else(nobody);
        if self.also_for.is_some_and(|right| caller.limits(right).is_none()) {
            return Ok(caller);
        }
        let Some((right, names)) = self.right.and_then(|right| Some((right, caller.limits(right)?))) else {
            return Ok(caller);
        };
        let parameters = RawPathParams::from_request_parts(head, &()).await.ok();
        let parameter = right.narrowed_by().map(|subject| subject.name());
        match parameters.iter().flatten().find(|(name, _)| Some(*name) == parameter) {
            Some((_, subject)) if names.iter().any(|name| name.as_str() == subject) => Ok(caller),
            None if self.narrows_itself && !names.is_empty() => Ok(caller),
            Some((_, subject)) if let Ok(subject) = subject.parse::<Name>() => {
                Err(caller.lacks(format_args!("{right}:{subject}")))
            }
            Some(_) | None => Err(caller.lacks(right)),
        }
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
