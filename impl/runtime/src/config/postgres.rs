//! `postgres://` URLs. The TLS parameters mean what they mean to libpq.

use std::error::Error;
use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Trust};

const MODES: [&str; 5] = ["disable", "prefer", "require", "verify-ca", "verify-full"];

/// A PostgreSQL database and how to reach it. It prints without its password.
#[derive(Clone)]
pub(crate) struct PostgresAddress {
    config: tokio_postgres::Config,
    trust: Trust,
    root: Option<PathBuf>,
    identity: Option<(PathBuf, PathBuf)>,
}

impl PostgresAddress {
    pub(super) fn parse(url: &str, folder: &Path) -> Result<Self, String> {
        // Otherwise a part of the password would be taken for the host or the user, and printed.
        if url.matches('@').count() > 1 || url.split_once('?').is_some_and(|(_, query)| query.contains('@')) {
            return Err("write an `@` in the user or password as %40, and a `?` as %3F".to_owned());
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));

        // tokio-postgres knows neither the files nor the modes that verify, so those are taken out.
        let (mut mode, mut root, mut cert, mut key, mut rest) = (None, None, None, None, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = Some(percent_decode_str(value).decode_utf8_lossy());
            match name {
                "sslmode" => mode = value,
                "sslrootcert" => root = value,
                "sslcert" => cert = value,
                "sslkey" => key = value,
                _ => rest.push(parameter),
            }
        }
        let mut config: tokio_postgres::Config =
            format!("{base}?{}", rest.join("&")).parse().map_err(|error: tokio_postgres::Error| {
                error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
            })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("the URL names no host".to_owned());
        }

        let system_roots = root.as_deref() == Some("system");
        let chain_if_given = if root.is_some() { Trust::Chain } else { Trust::Anyone };
        let (ssl_mode, trust) = match mode.as_deref() {
            Some("verify-full") => (SslMode::Require, Trust::ChainAndName),
            None if system_roots => (SslMode::Require, Trust::ChainAndName),
            Some(_) if system_roots => return Err("sslrootcert=system needs sslmode=verify-full".to_owned()),
            Some("verify-ca") if root.is_none() => return Err("sslmode=verify-ca needs sslrootcert".to_owned()),
            Some("verify-ca" | "require") => (SslMode::Require, chain_if_given),
            Some("prefer") | None => (SslMode::Prefer, chain_if_given),
            Some("disable") => (SslMode::Disable, Trust::Anyone),
            Some(other) => return Err(inlockstep_input::unknown("sslmode", other, MODES)),
        };
        config.ssl_mode(ssl_mode);
        let identity = match (cert, key) {
            (Some(cert), Some(key)) => Some((folder.join(&*cert), folder.join(&*key))),
            (None, None) => None,
            _ => return Err("sslcert and sslkey go together".to_owned()),
        };
        let root = root.filter(|_| !system_roots).map(|root| folder.join(&*root));
        Ok(Self { config, trust, root, identity })
    }

    /// What `tokio_postgres::Config::connect` needs. This reads the certificates.
    pub(crate) fn connection(&self) -> Result<(tokio_postgres::Config, MakeRustlsConnect), String> {
        let identity = self.identity.as_ref().map(|(cert, key)| (cert.as_path(), key.as_path()));
        let tls = tls::client(self.trust, self.root.as_deref(), identity)?;
        Ok((self.config.clone(), MakeRustlsConnect::new(tls)))
    }

    /// Whether both lead to the same tables. Another user or other options can mean another schema.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.to_string() == other.to_string() && self.config.get_options() == other.config.get_options()
    }
}

impl fmt::Display for PostgresAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = &self.config;
        let host = |host: &Host| match host {
            Host::Tcp(name) => name.clone(),
            Host::Unix(folder) => folder.display().to_string(),
        };
        let hosts: Vec<String> = match config.get_hosts() {
            [] => config.get_hostaddrs().iter().map(ToString::to_string).collect(),
            hosts => hosts.iter().map(host).collect(),
        };
        let user = config.get_user().map(|user| format!("{user}@")).unwrap_or_default();
        let port = config.get_ports().first().unwrap_or(&5432);
        write!(f, "postgres://{user}{}:{port}/{}", hosts.join(","), config.get_dbname().unwrap_or_default())
    }
}

impl fmt::Debug for PostgresAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
