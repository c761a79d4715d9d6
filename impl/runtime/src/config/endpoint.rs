//! How to reach a participant over HTTP.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hyper::Uri;
use hyper::header::HeaderValue;
use inlockstep_protocol::Name;

use super::{Config, ConfigError, secret, tls};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// A participant's URL, with its token and certificates read.
pub struct Endpoint {
    pub(crate) url: Uri,
    pub(crate) bearer: Option<HeaderValue>,
    pub(crate) tls: Arc<rustls::ClientConfig>,
    pub(crate) timeout: Duration,
}

impl Endpoint {
    /// An `https://` URL is checked against the certificates in `ca`, or else the system's.
    pub fn new(url: &str, token: Option<String>, ca: Option<&Path>, timeout: Duration) -> Result<Self, String> {
        let url = parse_url(url)?;
        let bearer = token.map(secret::bearer_token).transpose()?.map(|token| {
            let mut header = HeaderValue::try_from(format!("Bearer {token}")).expect("a token is ASCII");
            header.set_sensitive(true);
            header
        });
        let tls = if is_https(&url) { tls::client(ca, None)? } else { tls::trusting_nobody()? };
        Ok(Self { url, bearer, tls: tls.into(), timeout })
    }
}

/// No error quotes the URL, which may have a password.
pub(super) fn parse_url(text: &str) -> Result<Uri, String> {
    let url: Uri = text.trim().parse().map_err(|error| format!("it is no URL: {error}"))?;
    let authority = url.authority().filter(|authority| !authority.host().is_empty());
    match (url.scheme_str(), authority) {
        (Some("http" | "https"), Some(authority)) if authority.as_str().contains('@') => {
            Err("a URL takes no login; give a `token`".to_owned())
        }
        (Some("http" | "https"), Some(authority))
            if authority.port().is_none() && authority.as_str() != authority.host() =>
        {
            Err("its port is no number up to 65535".to_owned())
        }
        (Some("http" | "https"), Some(_)) => Ok(url),
        _ => Err("expected https://HOST/PATH or http://HOST/PATH".to_owned()),
    }
}

pub(super) fn is_https(url: &Uri) -> bool {
    url.scheme_str() == Some("https")
}

impl Config {
    /// Reads the secrets of a participant that has a `url`.
    pub(crate) fn endpoint(&self, participant: &Name) -> Result<Option<Endpoint>, ConfigError> {
        let service = &self.services[participant];
        let Some(url) = &service.url else { return Ok(None) };
        let token = self.reveal_bearer(&format!("services.{participant}.token"), service.token.as_ref())?;
        let ca = service.ca.as_ref().map(|ca| self.folder.join(ca));
        let endpoint = Endpoint::new(url, token, ca.as_deref(), service.timeout.unwrap_or(DEFAULT_TIMEOUT));
        endpoint.map(Some).map_err(|cause| ConfigError::at(format_args!("services.{participant}"), cause))
    }
}
