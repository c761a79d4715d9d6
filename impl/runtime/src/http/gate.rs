//! What every request passes before it is routed.

use axum::Router;
use axum::http::{HeaderValue, Method, Request, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use hyper::body::{Body, Incoming};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::access::Access;
use super::body::BodyWasRead;
use super::problem::{Code, Problem};
use crate::metrics::RouteMeter;

/// The routes that need no token, and are answered under any load.
pub(super) const PROBES: [&str; 2] = ["/healthz", "/readyz"];

/// Whether a connection is within `http.max_connections`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Seat {
    Regular,
    Spare,
}

pub(super) struct Gate {
    pub(super) access: Access,
    pub(super) router: TowerToHyperService<Router>,
    /// Counts the requests that reach no route.
    pub(super) unrouted: RouteMeter,
}

impl Gate {
    pub(super) async fn answer(&self, request: Request<Incoming>, seat: Seat) -> Response {
        let has_body = !request.body().is_end_stream();
        let mut response = self.route(request, seat).await;
        // An unread body ends the connection. A client that is not told so would lose its next request on it.
        if has_body
            && response.status() >= StatusCode::BAD_REQUEST
            && response.extensions().get::<BodyWasRead>().is_none()
        {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    async fn route(&self, mut request: Request<Incoming>, seat: Seat) -> Response {
        if let Err(problem) = self.admit(&mut request, seat) {
            let response = problem.into_response();
            self.unrouted.count(response.status().as_u16());
            return response;
        }
        if let Some(uri) = disambiguated(&request) {
            *request.uri_mut() = uri;
        }
        let Ok(response) = self.router.call(request).await;
        response
    }

    /// Tells the routes whose request it is.
    fn admit(&self, request: &mut Request<Incoming>, seat: Seat) -> Result<(), Problem> {
        let path = request.uri().path();
        if PROBES.contains(&path) {
            return Ok(());
        }
        if seat == Seat::Spare {
            return Err(Code::Overloaded.because("all of `http.max_connections` are in use"));
        }
        let caller = self.access.admit(request.method(), request.headers())?;
        // Decoders pass a stray `%` through, and then two spellings of a path would name one key.
        let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        if !path.split('%').skip(1).all(is_escape) {
            return Err(Code::BadPath.because("a `%` must be followed by two hex digits; write `%` itself as %25"));
        }
        request.extensions_mut().insert(caller);
        Ok(())
    }
}

/// Retiring the unit `return` of the pool `orders` has the path of returning the order `units`. The router looks at the
/// path first, so the pool is spelt in a way that only a parameter matches.
fn disambiguated(request: &Request<Incoming>) -> Option<Uri> {
    let participant =
        request.uri().path().strip_suffix("/orders/units/return").filter(|_| request.method() == Method::DELETE)?;
    format!("{participant}/%6Frders/units/return?{}", request.uri().query().unwrap_or_default()).parse().ok()
}
