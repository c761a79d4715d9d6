//! `postgres://` URLs, which mean what they mean to libpq.

mod host;
mod passfile;
mod ssl;
mod url;
mod verifier;

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use itertools::Itertools;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(crate) use host::{Host, Target};
use ssl::Ssl;
use url::Parameters;

use super::Identifier;

/// A PostgreSQL database and how to reach it. It prints without its password.
#[derive(Clone)]
pub(crate) struct PostgresAddress {
    hosts: Vec<Host>,
    /// The position of the host that this value or a clone of it has last reached.
    last_reached: Arc<AtomicUsize>,
    shuffles: bool,
    pub(crate) targets: &'static [Target],
    /// For each address of each host.
    pub(crate) connect_timeout: Option<Duration>,
    /// Where the store's tables are, unless the user's `search_path` says that.
    pub(crate) schema: Option<Identifier>,
    /// What is the same for every host.
    common: Config,
    passfile: Option<PathBuf>,
    ssl: Ssl,
}

impl PostgresAddress {
    pub(super) fn parse(url: &str, folder: &Path) -> Result<Self, String> {
        let parameters = Parameters::of(url)?;
        let hosts = Host::list(&parameters)?;
        let (common, ssl) = (common_config(&parameters)?, Ssl::parse(&parameters, folder)?);
        if common.get_ssl_negotiation() == SslNegotiation::Direct && ssl.attempts() != [SslMode::Require] {
            return Err("sslnegotiation=direct needs sslmode=require or a stricter one".to_owned());
        }
        Ok(Self {
            last_reached: Arc::default(),
            shuffles: parameters.choice("load_balance_hosts", &[("disable", false), ("random", true)])? == Some(true),
            targets: Target::preferences(&parameters, hosts.len())?,
            connect_timeout: positive(&parameters, "connect_timeout")?.map(Duration::from_secs),
            passfile: parameters.text("passfile")?.map(|file| folder.join(file)),
            schema: None,
            hosts,
            common,
            ssl,
        })
    }

    /// The hosts with their positions, in the order in which to try them. The one that was last reached comes first,
    /// so that a silent host delays one connection and not each.
    pub(crate) fn hosts(&self) -> Vec<(usize, &Host)> {
        let mut hosts: Vec<_> = self.hosts.iter().enumerate().collect();
        if self.shuffles {
            fastrand::shuffle(&mut hosts);
        } else {
            hosts.rotate_left(self.last_reached.load(Ordering::Relaxed));
        }
        hosts
    }

    pub(crate) fn note_reached(&self, position: usize) {
        self.last_reached.store(position, Ordering::Relaxed);
    }

    /// The ways to try a host, in order. A Unix socket is never encrypted, whatever `sslmode` says.
    pub(crate) fn attempts(&self, host: &Host) -> &'static [SslMode] {
        if host.is_socket() { &[SslMode::Disable] } else { self.ssl.attempts() }
    }

    /// What one attempt needs. This reads the files that the URL names, so a renewed one needs no restart.
    pub(crate) fn attempt(
        &self,
        host: &Host,
        address: Option<IpAddr>,
        mode: SslMode,
    ) -> Result<(Config, MakeRustlsConnect), String> {
        let mut config = self.common.clone();
        config.host(&host.name).port(host.port).ssl_mode(mode);
        if let Some(address) = address {
            config.hostaddr(address);
        }
        if let (None, Some(file)) = (config.get_password(), &self.passfile) {
            let file = inlockstep_input::read(file).map_err(|error| error.to_string())?;
            let user = self.common.get_user().unwrap_or_default();
            let name = if host.is_default_socket() { "localhost" } else { &host.name };
            let wanted = [name, &host.port.to_string(), self.common.get_dbname().unwrap_or(user), user];
            if let Some(password) = passfile::look_up(&file, wanted) {
                config.password(password);
            }
        }
        Ok((config, MakeRustlsConnect::new(self.ssl.client(mode)?)))
    }

    /// Whether both lead to the same tables. Another user or other options can mean another schema.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
            && self.schema == other.schema
            && self.common.get_options() == other.common.get_options()
    }
}

fn common_config(parameters: &Parameters) -> Result<Config, String> {
    let mut config = Config::new();
    let seconds = |name| Ok::<_, String>(positive(parameters, name)?.map(Duration::from_secs));
    parameters.text("user")?.map(|user| config.user(user));
    parameters.bytes("password").map(|password| config.password(password));
    parameters.text("dbname")?.map(|database| config.dbname(database));
    parameters.text("options")?.map(|options| config.options(options));
    let name = parameters.text("application_name")?.or(parameters.text("fallback_application_name")?);
    config.application_name(name.unwrap_or("lockstep"));

    config.keepalives(parameters.number::<i64>("keepalives")? != Some(0));
    seconds("keepalives_idle")?.map(|idle| config.keepalives_idle(idle));
    seconds("keepalives_interval")?.map(|interval| config.keepalives_interval(interval));
    let count = parameters.number("keepalives_count")?.or(parameters.number("keepalives_retries")?);
    count.filter(|count| *count > 0).map(|count| config.keepalives_retries(count));
    positive(parameters, "tcp_user_timeout")?.map(|limit| config.tcp_user_timeout(Duration::from_millis(limit)));

    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    parameters.choice("channel_binding", &bindings)?.map(|binding| config.channel_binding(binding));
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    parameters.choice("sslnegotiation", &negotiations)?.map(|negotiation| config.ssl_negotiation(negotiation));
    Ok(config)
}

/// Zero and below stand for the default.
fn positive(parameters: &Parameters, name: &str) -> Result<Option<u64>, String> {
    Ok(parameters.number::<i32>(name)?.filter(|number| *number > 0).map(|number| number.unsigned_abs().into()))
}

impl fmt::Display for PostgresAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let user = self.common.get_user().map(|user| format!("{user}@")).unwrap_or_default();
        write!(f, "postgres://{user}{}/{}", self.hosts.iter().join(","), self.common.get_dbname().unwrap_or_default())
    }
}

impl fmt::Debug for PostgresAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(url: &str) -> String {
        PostgresAddress::parse(url, Path::new("/")).map_or_else(|cause| cause, |address| address.to_string())
    }

    #[test]
    fn the_query_overrides_the_rest_and_ports_pair_up_with_hosts() {
        for (url, meaning) in [
            ("postgres://me:pw@a,b:6432,[::1]/shop", "me@a:5432,b:6432,[::1]:5432/shop"),
            ("postgres://a,b/shop?port=6432", "a:6432,b:6432/shop"),
            ("postgres://me@a:1/shop?host=/run/pg&port=2&dbname=other&user=you@corp", "you@corp@/run/pg:2/other"),
            ("postgres:///shop?host=a&host=b&port=1&port=2", "a:1,b:2/shop"),
            ("postgres://%2Frun%2Fpg/caf%C3%A9", "/run/pg:5432/café"),
            ("postgres:///shop?hostaddr=10.0.0.1", "10.0.0.1:5432/shop"),
            ("postgres://me:what?@a", "me@a:5432/"),
        ] {
            assert_eq!(shown(url), format!("postgres://{meaning}"));
        }
        assert!(PostgresAddress::parse("postgres:///shop", Path::new("/")).unwrap().hosts[0].is_socket());
    }

    #[test]
    fn a_mistake_gets_its_cause_and_never_shows_the_password() {
        for (url, cause) in [
            ("postgres://a/d?sslmod=require", "did you mean `sslmode`?"),
            ("postgres://a/d?sslcrl=revoked.pem", "`sslcrl` is not supported"),
            ("postgres://a/d?gssencmode=require", "not supported"),
            ("postgres://a/d?target_session_attrs=primry", "did you mean `primary`?"),
            ("postgres://a,b,c/d?port=1,2", "3 hosts, but 2 ports"),
            ("postgres://a,b/d?hostaddr=10.0.0.1", "2 hosts, but 1 values"),
            ("postgres://a/d?sslnegotiation=direct", "needs sslmode=require"),
            ("postgres://a/d?ssl_max_protocol_version=TLSv1.1", "must include"),
            ("postgres://a/d?connect_timeout=3s", "whole number"),
            ("postgres://me:SECRET/d", "a port must be"),
            ("postgres://me:1/SECRET@a/d", "%2F"),
            ("postgres://me:1/2?SECRET=3@a/d", "%3F"),
            ("postgres://a?password=SECRET@x", "%40"),
            ("postgres://a/d?password=x&SECRET", "%26"),
        ] {
            assert!(shown(url).contains(cause) && !shown(url).contains("SECRET"), "{url}: {}", shown(url));
        }
    }
}
