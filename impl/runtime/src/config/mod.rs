//! A deployment's configuration: one TOML file for all of its services.
//!
//! Loading checks everything that the text alone can show. Secrets and certificates are read only when they are
//! used, so a process needs none of those that belong to services it does not run.

mod endpoint;
mod follow;
mod nats;
mod pools;
mod postgres;
mod rules;
mod scope;
mod secret;
mod service;
mod settings;
mod sql;
mod store;
mod tables;
#[cfg(test)]
mod tests;
mod tls;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use inlockstep_input::Toml;
use inlockstep_protocol::Name;
use inlockstep_protocol::reservation::Stored;
use serde::Deserialize;

#[doc(hidden)]
pub use endpoint::Endpoint;
pub use follow::Follow;
pub(crate) use follow::{Deleted, Field, Format};
pub use nats::Nats;
pub(crate) use pools::{PoolOfRow, TablePool};
pub(crate) use postgres::{Host, PostgresAddress, Target};
pub(crate) use scope::{Area, Right};
pub use secret::Secret;
pub use service::Service;
pub(crate) use settings::duration;
#[doc(hidden)]
pub use settings::parse_listen;
pub use settings::{Http, Timing};
pub(crate) use sql::Sql;
pub(crate) use store::StoreAddress;
pub(crate) use tables::{Capture, ColumnType, Columns, Identifier, Mirror, ORDER_CALLS, TableName};
use tokens::NamedToken;
pub(crate) use tokens::{Allowance, Token};

/// A deployment's configuration, checked across its services.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Where the HTTP API listens.
    pub listen: SocketAddr,
    /// The prefix of subjects and streams.
    pub namespace: Name,
    /// The bearer token that allows every request.
    pub token: Option<Secret>,
    /// The bearer token that allows `GET` alone.
    pub read_token: Option<Secret>,
    /// Public host names, in lower case, that requests may have as their `Host` although no token is set.
    pub allowed_hosts: Vec<String>,
    /// How to reach NATS.
    pub nats: Nats,
    /// The protocols' timers.
    pub timing: Timing,
    /// The limits on HTTP clients.
    pub http: Http,
    /// Every service of the deployment, whichever process runs it.
    pub services: BTreeMap<Name, Service>,
    tokens: BTreeMap<Name, NamedToken>,
    folder: PathBuf,
}

/// The file's top level. It is private so that a `Config` cannot be deserialized unchecked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, deserialize_with = "settings::listen")]
    listen: Option<SocketAddr>,
    namespace: Option<Name>,
    token: Option<Secret>,
    read_token: Option<Secret>,
    #[serde(default)]
    tokens: BTreeMap<Name, NamedToken>,
    #[serde(default, deserialize_with = "settings::host_names")]
    allowed_hosts: Vec<String>,
    #[serde(default)]
    nats: Nats,
    #[serde(default)]
    timing: Timing,
    #[serde(default)]
    http: Http,
    #[serde(default)]
    services: BTreeMap<Name, Service>,
}

impl Config {
    /// The example deployment, with comments: `tickets`, `orders`, `store` and `delivery`.
    pub const EXAMPLE: &str = include_str!("example.toml");

    /// The address that the API listens on unless told otherwise.
    pub const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 7420);

    /// Reads the file at `path`. Relative paths in it start from its folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        Self::from_toml(&Toml::read(path)?, path.parent().unwrap_or(Path::new("")))
    }

    /// Reads a configuration from `text`. Relative paths in it start from `folder`.
    ///
    /// ```
    /// let text = "[services.tickets]\nstore = 'sqlite://tickets.db'\nowns = ['tickets']";
    /// let config = inlockstep_runtime::Config::parse(text, "/var/lib/lockstep")?;
    /// assert_eq!(config.namespace.as_str(), "lockstep");
    /// # Ok::<(), inlockstep_runtime::ConfigError>(())
    /// ```
    pub fn parse(text: &str, folder: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::from_toml(&Toml::new("configuration", text), folder.as_ref())
    }

    /// [`Self::EXAMPLE`], with its stores under `folder` and NATS at `nats_url`.
    pub fn example(folder: impl AsRef<Path>, nats_url: &str) -> Self {
        let mut config = Self::parse(Self::EXAMPLE, folder).expect("the example is valid");
        config.nats.url = Secret::from(nats_url);
        config
    }

    fn from_toml(toml: &Toml, folder: &Path) -> Result<Self, ConfigError> {
        let File { listen, namespace, token, read_token, tokens, allowed_hosts, nats, timing, http, mut services } =
            toml.parse()?;
        services.values_mut().for_each(|service| service.external |= service.url.is_some());
        let config = Self {
            listen: listen.unwrap_or(Self::DEFAULT_LISTEN),
            namespace: namespace.unwrap_or_else(|| "lockstep".parse().expect("a valid name")),
            token,
            read_token,
            allowed_hosts,
            nats,
            timing,
            http,
            services,
            tokens,
            folder: std::path::absolute(folder.join(".")).unwrap_or_else(|_| folder.to_owned()),
        };
        rules::check(&config, toml)?;
        tokens::check(&config, toml)?;
        Ok(config)
    }

    /// The services that replicate a collection.
    pub(crate) fn replicas_of(&self, collection: &Name) -> Vec<Name> {
        let replicating = self.services.iter().filter(|(_, service)| service.replicates.contains(collection));
        replicating.map(|(name, _)| name.clone()).collect()
    }

    /// The service that owns `collection`.
    pub fn owner_of(&self, collection: &Name) -> Option<&Name> {
        self.services.iter().find(|(_, service)| service.owns.contains(collection)).map(|(name, _)| name)
    }

    /// The service that coordinates orders.
    pub fn coordinator(&self) -> Option<(&Name, &Service)> {
        self.services.iter().find(|(_, service)| !service.coordinates.is_empty())
    }

    /// A service's name, and then those that it had before.
    pub(crate) fn names_of<'a>(&'a self, service: &'a Name) -> impl Iterator<Item = &'a Name> {
        std::iter::once(service).chain(&self.services[service].formerly)
    }

    pub(crate) fn is_renamed(&self, service: &Name) -> bool {
        self.services.get(service).is_some_and(|service| !service.formerly.is_empty())
    }

    /// Every name under which a participant understands a return.
    pub(crate) fn returnable(&self) -> BTreeSet<Name> {
        let able = self.services.iter().filter(|(_, service)| service.is_built_in_participant() || service.returns);
        able.flat_map(|(name, _)| self.names_of(name)).cloned().collect()
    }

    /// Every name under which a participant understands a change, with those that are `coordinated` first.
    pub(crate) fn changeable(&self, coordinated: &[Name]) -> Vec<Name> {
        let others = self.services.keys().filter(|name| !coordinated.contains(name));
        let is_able = |name: &&Name| self.services[*name].is_built_in_participant() || self.services[*name].changes;
        coordinated.iter().chain(others).filter(is_able).flat_map(|name| self.names_of(name)).cloned().collect()
    }

    /// Whether a participant understands a line with an amount.
    pub(crate) fn takes_amounts(&self, participant: &Name) -> bool {
        self.services.get(participant).is_some_and(|service| service.is_built_in_participant() || service.amounts)
    }

    /// The name under which an order knows a participant, which may have been renamed since.
    pub(crate) fn name_in<'a>(&'a self, order: Option<&Stored>, participant: &'a Name) -> &'a Name {
        let has_part = |name: &&Name| order.and_then(|order| order.live()?.part(name)).is_some();
        self.names_of(participant).find(has_part).unwrap_or(participant)
    }

    /// The services that `wanted` names, or all that are not external if it is empty.
    pub fn select(&self, wanted: &[impl AsRef<str>]) -> Result<Vec<Name>, ConfigError> {
        let mut selected = Vec::new();
        for wanted in wanted.iter().map(AsRef::as_ref) {
            let known = self.services.keys().map(Name::as_str);
            match self.services.iter().find(|(name, _)| name.as_str() == wanted) {
                None => return Err(ConfigError(inlockstep_input::unknown("service", wanted, known))),
                Some((name, service)) if service.external => {
                    return Err(ConfigError(format!("`{name}` is external: another program runs it")));
                }
                Some((name, _)) if selected.contains(name) => {}
                Some((name, _)) => selected.push(name.clone()),
            }
        }
        if wanted.is_empty() {
            selected
                .extend(self.services.iter().filter(|(_, service)| !service.external).map(|(name, _)| name.clone()));
        }
        Ok(selected)
    }

    /// Reads `token`.
    #[doc(hidden)]
    pub fn reveal_token(&self) -> Result<Option<String>, ConfigError> {
        self.reveal_bearer("token", self.token.as_ref())
    }

    fn reveal_bearer(&self, key: &str, secret: Option<&Secret>) -> Result<Option<String>, ConfigError> {
        let token = secret.map(|secret| secret.reveal(&self.folder).and_then(secret::bearer_token));
        token.transpose().map_err(|cause| ConfigError::at(key, cause))
    }
}

/// TLS for the operator's commands, which trust the certificates in `ca`, or else the system's.
#[doc(hidden)]
pub fn https_client(ca: Option<&Path>) -> Result<rustls::ClientConfig, ConfigError> {
    tls::client(ca, None).map_err(ConfigError)
}

/// What is wrong with a configuration, and where. It never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn at(key: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self(format!("configuration, at `{key}`: {cause}"))
    }
}

impl From<inlockstep_input::Error> for ConfigError {
    fn from(error: inlockstep_input::Error) -> Self {
        Self(error.to_string())
    }
}
