//! The hosts that a URL lists, and what it wants of the one that is used.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;

use super::url::Parameters;

const DEFAULT_PORT: u16 = 5432;

#[derive(Clone)]
pub(crate) struct Host {
    /// A name, an address, or the folder of a Unix socket.
    pub(crate) name: String,
    /// Where to connect, in place of looking up the name.
    pub(crate) address: Option<IpAddr>,
    pub(crate) port: u16,
}

impl Host {
    pub(super) fn list(parameters: &Parameters) -> Result<Vec<Self>, String> {
        let (names, addresses) = (parameters.list("host")?, parameters.list("hostaddr")?);
        let ports = parameters.list("port")?;
        let count = names.len().max(addresses.len()).max(1);
        if ![0, count].contains(&names.len()) || ![0, count].contains(&addresses.len()) {
            return Err(format!("there are {} hosts, but {} values of hostaddr", names.len(), addresses.len()));
        }
        if ![0, 1, count].contains(&ports.len()) {
            return Err(format!("there are {count} hosts, but {} ports", ports.len()));
        }
        let host = |index: usize| {
            let port = given(&ports, index % ports.len().max(1)).map_or(Ok(DEFAULT_PORT), str::parse);
            let address = given(&addresses, index).map(str::parse::<IpAddr>).transpose();
            let address = address.map_err(|_| "hostaddr must be an IP address")?;
            let name = match (given(&names, index), address) {
                (Some(name), None) => name.to_owned(),
                (Some(name), Some(_)) if !name.starts_with('/') => name.to_owned(),
                (_, Some(address)) => address.to_string(),
                (None, None) => default_socket_folder().to_owned(),
            };
            Ok(Self { name, address, port: port.map_err(|_| "a port must be a number up to 65535")? })
        };
        (0..count).map(host).collect()
    }

    pub(crate) fn is_socket(&self) -> bool {
        self.name.starts_with('/')
    }

    pub(super) fn is_default_socket(&self) -> bool {
        self.name == default_socket_folder()
    }
}

fn given<'a>(list: &[&'a str], index: usize) -> Option<&'a str> {
    list.get(index).copied().filter(|item| !item.is_empty())
}

/// libpq has this compiled in. Linux distributions choose the first, and PostgreSQL itself the second.
fn default_socket_folder() -> &'static str {
    const PACKAGED: &str = "/var/run/postgresql";
    if Path::new(PACKAGED).is_dir() { PACKAGED } else { "/tmp" }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, port, .. } = self;
        if name.contains(':') { write!(f, "[{name}]:{port}") } else { write!(f, "{name}:{port}") }
    }
}

/// A kind of server that `target_session_attrs` can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

impl Target {
    /// All hosts are tried for the first of these, and then for the next.
    pub(super) fn preferences(parameters: &Parameters, hosts: usize) -> Result<&'static [Self], String> {
        // A store is there to be written to, so a standby that happens to come first in a list is the last resort.
        let any: &[Self] = if hosts > 1 { &[Self::ReadWrite, Self::Any] } else { &[Self::Any] };
        let choices: [(&str, &[Self]); 6] = [
            ("any", any),
            ("read-write", &[Self::ReadWrite]),
            ("read-only", &[Self::ReadOnly]),
            ("primary", &[Self::Primary]),
            ("standby", &[Self::Standby]),
            ("prefer-standby", &[Self::Standby, Self::Any]),
        ];
        Ok(parameters.choice("target_session_attrs", &choices)?.unwrap_or(any))
    }
}
