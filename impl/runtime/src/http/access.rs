//! Who may make a request.

use std::net::{IpAddr, SocketAddr};

use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, Uri, header};
use subtle::ConstantTimeEq;

use super::problem::{Code, Problem};
use crate::{Config, ConfigError};

/// Domains that the public DNS never delegates, so no web site has a name in them.
const PRIVATE_DOMAINS: [&str; 5] = [".localhost", ".localdomain", ".local", ".internal", ".home.arpa"];

pub(super) enum Access {
    /// Anyone on this machine.
    Local {
        allowed_hosts: Vec<String>,
    },
    Tokens {
        write: String,
        read: Option<String>,
    },
}

impl Access {
    pub(super) fn new(config: &Config) -> Result<Self, ConfigError> {
        match config.reveal_token()? {
            Some(write) => {
                let read = config.reveal_read_token()?;
                if read.as_ref() == Some(&write) {
                    return Err(ConfigError::at("read_token", "it is the same as `token`, so it would allow writing"));
                }
                Ok(Self::Tokens { write, read })
            }
            None => Self::local(config.listen, &config.allowed_hosts),
        }
    }

    fn local(address: SocketAddr, allowed_hosts: &[String]) -> Result<Self, ConfigError> {
        if address.ip().to_canonical().is_loopback() {
            return Ok(Self::Local { allowed_hosts: allowed_hosts.to_vec() });
        }
        Err(ConfigError::at("token", format_args!("listening on {address}, beyond loopback, needs a token")))
    }

    pub(super) fn admit(&self, method: &Method, headers: &HeaderMap) -> Result<(), Problem> {
        let (write, read) = match self {
            Self::Local { allowed_hosts } => {
                return refuse_foreign_pages(headers).and_then(|()| refuse_foreign_hosts(headers, allowed_hosts));
            }
            Self::Tokens { write, read } => (write, read),
        };
        let Some(offered) = bearer(headers) else {
            return Err(Code::Unauthorized.because("send the token as `Authorization: Bearer TOKEN`"));
        };
        let is_offered = |token: &String| bool::from(token.as_bytes().ct_eq(offered.as_bytes()));
        match (is_offered(write), read.as_ref().is_some_and(is_offered)) {
            (true, _) => Ok(()),
            (false, true) if matches!(*method, Method::GET | Method::HEAD) => Ok(()),
            (false, true) => Err(Code::ReadOnly.because(format_args!("the read token does not allow {method}"))),
            (false, false) => Err(Code::Unauthorized.because("the token is wrong")),
        }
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
