//! `[nats]`.

use std::path::PathBuf;

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::{self, Deserializer};

use super::tls;
use super::{Config, ConfigError, Secret, settings};

/// How to reach NATS, and how it keeps the deployment's streams.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Nats {
    /// The servers, separated by commas. A URL may carry `user:password@` or `token@`.
    pub url: Secret,
    /// A credentials file: a user's JWT and its seed.
    pub credentials: Option<PathBuf>,
    /// The PEM certificates that vouch for the servers, in place of the system's.
    pub ca: Option<PathBuf>,
    /// This client's PEM certificate.
    pub cert: Option<PathBuf>,
    /// The PEM key of that certificate.
    pub key: Option<PathBuf>,
    /// Whether the TLS handshake comes first, for a server with `handshake_first`.
    pub tls_first: bool,
    /// The JetStream domain that has the streams, where the server is a leaf node of it.
    #[serde(deserialize_with = "domain")]
    pub domain: Option<String>,
    /// What the subjects for replies start with, in place of `_INBOX`.
    #[serde(deserialize_with = "inbox_prefix")]
    pub inbox_prefix: Option<String>,
    /// How many servers keep a copy of each stream.
    #[serde(deserialize_with = "settings::between::<_, _, 1, 5>")]
    pub replicas: usize,
    /// The size at which a stream drops its oldest events. Repair covers what it drops.
    #[serde(deserialize_with = "settings::between::<_, _, { 1 << 20 }, { 1 << 50 }>")]
    pub stream_max_bytes: i64,
}

impl Default for Nats {
    fn default() -> Self {
        Self {
            url: Secret::from("nats://127.0.0.1:4222"),
            credentials: None,
            ca: None,
            cert: None,
            key: None,
            tls_first: false,
            domain: None,
            inbox_prefix: None,
            replicas: 1,
            stream_max_bytes: 1 << 30,
        }
    }
}

fn is_token(text: &str) -> bool {
    !text.is_empty()
        && !text.contains(|letter: char| letter.is_whitespace() || letter.is_control() || ".*>".contains(letter))
}

fn domain<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let domain = Some(String::deserialize(deserializer)?).filter(|domain| is_token(domain));
    domain.map(Some).ok_or_else(|| de::Error::custom("a domain is one word, without dots, spaces or wildcards"))
}

fn inbox_prefix<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let prefix = Some(String::deserialize(deserializer)?).filter(|prefix| prefix.split('.').all(is_token));
    prefix.map(Some).ok_or_else(|| de::Error::custom("expected a subject without wildcards, such as _INBOX_orders"))
}

#[derive(PartialEq)]
enum Login {
    Token(String),
    Password { user: String, password: String },
}

/// The servers of a `url`, with the login taken out so that they can be logged.
pub(super) struct Servers {
    addresses: Vec<ServerAddr>,
    login: Option<Login>,
}

impl Servers {
    pub(super) fn parse(urls: &str) -> Result<Self, String> {
        let mut servers = Self { addresses: Vec::new(), login: None };
        for url in urls.split(',').map(str::trim).filter(|url| !url.is_empty()) {
            let malformed =
                || "expected nats://HOST:PORT or tls://HOST:PORT, with any password percent-encoded".to_owned();
            let address: ServerAddr = url.parse().map_err(|_| malformed())?;
            let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let login = address.username().map(|user| match address.password() {
                Some(password) => Login::Password { user: decode(user), password: decode(password) },
                None => Login::Token(decode(user)),
            });
            if login.is_some() && servers.login.is_some() && login != servers.login {
                return Err("the servers of one cluster take one login, but these URLs differ in theirs".to_owned());
            }
            servers.login = login.or(servers.login);

            let mut bare = address.clone().into_inner();
            // An unencoded `/`, `?` or `#` in a password would leave the rest of it in the address.
            let has_more = bare.path().len() > 1 || bare.query().is_some() || bare.fragment().is_some();
            if address.is_websocket() || address.host().is_empty() || has_more {
                return Err(malformed());
            }
            bare.set_username("").and(bare.set_password(None)).map_err(|()| malformed())?;
            servers.addresses.push(ServerAddr::from_url(bare).map_err(|_| malformed())?);
        }
        if servers.addresses.is_empty() {
            return Err("it names no server".to_owned());
        }
        Ok(servers)
    }
}

impl Config {
    /// The login and TLS settings for NATS, and the servers. The addresses hold no secret.
    #[doc(hidden)]
    pub fn nats_connection(&self) -> Result<(ConnectOptions, Vec<ServerAddr>), ConfigError> {
        let nats = &self.nats;
        let servers = nats.url.reveal(&self.folder).and_then(|urls| Servers::parse(&urls));
        let Servers { addresses, login } = servers.map_err(|cause| ConfigError::at("nats.url", cause))?;
        let mut options = match login {
            None => ConnectOptions::new(),
            Some(Login::Token(token)) => ConnectOptions::with_token(token),
            Some(Login::Password { user, password }) => ConnectOptions::with_user_and_password(user, password),
        };
        let [credentials, ca, cert, key] =
            [&nats.credentials, &nats.ca, &nats.cert, &nats.key].map(|path| Some(self.folder.join(path.as_ref()?)));
        if let Some(path) = credentials {
            let text = inlockstep_input::read(&path).map_err(|cause| ConfigError::at("nats.credentials", cause))?;
            options = options.credentials(&text).map_err(|_| {
                ConfigError::at("nats.credentials", format_args!("{} holds no user JWT and seed", path.display()))
            })?;
        }
        if ca.is_some() || cert.is_some() {
            let tls = tls::client(ca.as_deref(), cert.as_deref().zip(key.as_deref()));
            options = options.require_tls(true).tls_client_config(tls.map_err(|cause| ConfigError::at("nats", cause))?);
        }
        if nats.tls_first {
            options = options.tls_first();
        }
        if let Some(prefix) = &nats.inbox_prefix {
            options = options.custom_inbox_prefix(prefix);
        }
        Ok((options, addresses))
    }
}
