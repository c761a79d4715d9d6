//! Keeps other sites' pages from using a server through its user's browser.

use std::net::IpAddr;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware;

pub(crate) type Refusal = (StatusCode, String);

/// These routes, for a server that listens at `ip`, closed to other sites.
pub fn guarded(routes: Router, ip: IpAddr) -> Router {
    routes.layer(middleware::map_request_with_state(ip.is_loopback(), guard))
}

async fn guard(State(on_loopback): State<bool>, request: Request) -> Result<Request, Refusal> {
    let header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
    // A name that is not ours can only reach loopback by DNS rebinding.
    let local = header(header::HOST.as_str()).and_then(|host| host.parse::<Authority>().ok()).is_some_and(|host| {
        host.host().eq_ignore_ascii_case("localhost") || host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    });
    if on_loopback && !local {
        return Err((
            StatusCode::FORBIDDEN,
            "On loopback, this page answers only to localhost or an IP address.".into(),
        ));
    }
    let foreign = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"));
    if foreign && request.uri().path() != "/" {
        return Err((StatusCode::FORBIDDEN, "Other sites may only link to the first page.".into()));
    }
    Ok(request)
}
