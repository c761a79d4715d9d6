//! Who may make a request.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, Uri, header};
use subtle::ConstantTimeEq;

use super::caller::Caller;
use super::problem::{Code, Problem};
use crate::config::{Allowance, Token};
use crate::{Config, ConfigError};

/// Domains that the public DNS never delegates, so no web site has a name in them.
const PRIVATE_DOMAINS: [&str; 5] = [".localhost", ".localdomain", ".local", ".internal", ".home.arpa"];

pub(super) enum Access {
    /// Anyone on this machine.
    Local { allowed_hosts: Vec<String>, anyone: Arc<Caller> },
    /// Each secret, with its holder.
    Tokens(Vec<(String, Arc<Caller>)>),
}

impl Access {
    pub(super) fn new(config: &Config) -> Result<Self, ConfigError> {
        let tokens = config.reveal_tokens()?;
        if tokens.is_empty() {
            return Self::local(config.listen, &config.allowed_hosts);
        }
        let holder = |Token { name, secret, allowance }| (secret, Arc::new(Caller { token: Some(name), allowance }));
        Ok(Self::Tokens(tokens.into_iter().map(holder).collect()))
    }

    fn local(address: SocketAddr, allowed_hosts: &[String]) -> Result<Self, ConfigError> {
        if address.ip().to_canonical().is_loopback() {
            let anyone = Arc::new(Caller { token: None, allowance: Allowance::Everything });
            return Ok(Self::Local { allowed_hosts: allowed_hosts.to_vec(), anyone });
        }
        Err(ConfigError::at("token", format_args!("listening on {address}, beyond loopback, needs a token")))
    }

    pub(super) fn admit(&self, method: &Method, headers: &HeaderMap) -> Result<Arc<Caller>, Problem> {
        let tokens = match self {
            Self::Local { allowed_hosts, anyone } => {
                refuse_foreign_pages(headers)?;
                refuse_foreign_hosts(headers, allowed_hosts)?;
                return Ok(anyone.clone());
            }
            Self::Tokens(tokens) => tokens,
        };
        let Some(offered) = bearer(headers) else {
            return Err(Code::Unauthorized.because("send the token as `Authorization: Bearer TOKEN`"));
        };
        let Some((_, caller)) = tokens.iter().find(|(secret, _)| secret.as_bytes().ct_eq(offered.as_bytes()).into())
        else {
            return Err(Code::Unauthorized.because("the token is wrong"));
        };
        if matches!(caller.allowance, Allowance::Reading) && !matches!(*method, Method::GET | Method::HEAD) {
            return Err(Code::ReadOnly.because(format_args!("the read token does not allow {method}")));
        }
        Ok(caller.clone())
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Loopback alone would not stop a page in the user's browser from posting a cancel.
fn refuse_foreign_pages(headers: &HeaderMap) -> Result<(), Problem> {
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    let is_local = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    if Uri::try_from(origin.as_bytes()).is_ok_and(|origin| origin.host().is_some_and(is_local)) {
        return Ok(());
    }
    Err(Code::CrossOrigin.because("without a token, only pages from this machine may send requests"))
}

/// DNS rebinding: a web site that points its own name at loopback can read from it, and its reads carry no `Origin`.
/// They do carry that name as `Host`. Browsers never leave the header out.
fn refuse_foreign_hosts(headers: &HeaderMap, allowed_hosts: &[String]) -> Result<(), Problem> {
    let Some(host) = headers.get(header::HOST).filter(|host| !host.is_empty()) else { return Ok(()) };
    let is_allowed = |authority: Authority| {
        let name = authority.host().trim_end_matches('.').to_ascii_lowercase();
        is_private(&name) || allowed_hosts.contains(&name)
    };
    if Authority::try_from(host.as_bytes()).is_ok_and(is_allowed) {
        return Ok(());
    }
    Err(Code::UnknownHost.because(format_args!(
        "without a token, requests for the host {host:?} are refused; add its name to `allowed_hosts`, or set a `token`"
    )))
}

/// Whether no web site can have this `name`. One without a dot is a machine's or a service's, or an IPv6 address.
fn is_private(name: &str) -> bool {
    !name.contains('.')
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || PRIVATE_DOMAINS.iter().any(|domain| name.ends_with(domain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_goes_without_a_token() {
        for (address, allowed) in [
            ("127.0.0.1:1", true),
            ("[::1]:1", true),
            ("[::ffff:127.0.0.1]:1", true),
            ("0.0.0.0:1", false),
            ("[::]:1", false),
            ("192.0.2.1:1", false),
        ] {
            assert_eq!(Access::local(address.parse().unwrap(), &[]).is_ok(), allowed, "{address}");
        }
    }
}
