//! The URL's TLS parameters.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::config::SslMode;

use super::url::Parameters;
use super::verifier::{Check, Verifier};
use crate::config::tls;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

const MINOR_VERSIONS: [(&str, u8); 4] = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];

#[derive(Clone)]
pub(super) struct Ssl {
    mode: Mode,
    /// Without it, `verify-full` uses the system's roots.
    root: Option<PathBuf>,
    identity: Option<(PathBuf, PathBuf)>,
    versions: Vec<&'static SupportedProtocolVersion>,
    sends_name: bool,
}

impl Ssl {
    pub(super) fn parse(parameters: &Parameters, folder: &Path) -> Result<Self, String> {
        let root = parameters.text("sslrootcert")?;
        let system_roots = root == Some("system");
        let mode = parameters.choice("sslmode", &MODES)?;
        let mode = mode.or(parameters.choice("ssl", &[("true", Mode::Require)])?);
        let mode = mode.or(parameters.choice("requiressl", &[("0", Mode::Prefer), ("1", Mode::Require)])?);
        let mode = mode.unwrap_or(if system_roots { Mode::VerifyFull } else { Mode::Prefer });
        if system_roots && mode != Mode::VerifyFull {
            return Err("sslrootcert=system needs sslmode=verify-full".to_owned());
        }
        if mode == Mode::VerifyCa && root.is_none() {
            return Err("sslmode=verify-ca needs sslrootcert".to_owned());
        }
        if parameters.choice("gssencmode", &[("disable", false), ("prefer", false), ("require", true)])? == Some(true) {
            return Err("gssencmode=require is not supported; use sslmode".to_owned());
        }
        let identity = match (parameters.text("sslcert")?, parameters.text("sslkey")?) {
            (Some(cert), Some(key)) => Some((folder.join(cert), folder.join(key))),
            (None, None) => None,
            (Some(_), None) | (None, Some(_)) => return Err("sslcert and sslkey go together".to_owned()),
        };
        Ok(Self {
            mode,
            root: root.filter(|_| !system_roots).map(|root| folder.join(root)),
            identity,
            versions: versions(parameters)?,
            sends_name: parameters.choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true),
        })
    }

    /// The ways to try a server over TCP, in order. `pg_hba.conf` may admit a client in only one of them.
    pub(super) fn attempts(&self) -> &'static [SslMode] {
        match self.mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Prefer],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        }
    }

    /// This reads the certificates, unless the attempt is not encrypted.
    pub(super) fn client(&self, attempt: SslMode) -> Result<ClientConfig, String> {
        let is_plain = attempt == SslMode::Disable;
        let check = match (self.mode, &self.root) {
            _ if is_plain => Check::Nothing,
            (Mode::VerifyFull, _) => Check::ChainAndName,
            (_, Some(_)) => Check::Chain,
            (_, None) => Check::Nothing,
        };
        let identity = self.identity.as_ref().filter(|_| !is_plain).map(|(cert, key)| (cert.as_path(), key.as_path()));
        let verifier = Arc::new(Verifier::new(check, self.root.as_deref())?);
        let mut client = tls::client_with(verifier, &self.versions, identity)?;
        client.enable_sni = self.sends_name;
        // A server demands this where `sslnegotiation` is `direct`.
        client.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(client)
    }
}

fn versions(parameters: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let lowest = parameters.choice("ssl_min_protocol_version", &MINOR_VERSIONS)?.unwrap_or(0);
    let highest = parameters.choice("ssl_max_protocol_version", &MINOR_VERSIONS)?.unwrap_or(u8::MAX);
    let allowed = [(3, &TLS13), (2, &TLS12)].into_iter().filter(|(minor, _)| (lowest..=highest).contains(minor));
    let versions: Vec<_> = allowed.map(|(_, version)| version).collect();
    if versions.is_empty() {
        return Err("the range of protocol versions must include TLSv1.2 or TLSv1.3".to_owned());
    }
    Ok(versions)
}
