//! Splits a `postgres://` URL into libpq's parameters. No error quotes what could be a part of a password.

use std::collections::BTreeMap;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

#[rustfmt::skip]
const KNOWN: &[&str] = &[
    "host", "hostaddr", "port", "dbname", "user", "password", "passfile", "options", "application_name",
    "fallback_application_name", "connect_timeout", "target_session_attrs", "load_balance_hosts", "tcp_user_timeout",
    "keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "keepalives_retries",
    "ssl", "requiressl", "sslmode", "sslrootcert", "sslcert", "sslkey", "sslsni", "sslnegotiation",
    "ssl_min_protocol_version", "ssl_max_protocol_version", "channel_binding", "gssencmode",
    // These have no effect: text always travels as UTF-8, and there is neither compression nor GSSAPI.
    "client_encoding", "sslcompression", "krbsrvname", "gsslib", "gssdelegation",
];

/// libpq has these. To ignore one would skip a check that the URL asks for, or reach another server.
const UNSUPPORTED: [&str; 8] =
    ["service", "sslpassword", "sslcrl", "sslcrldir", "sslcertmode", "requirepeer", "require_auth", "replication"];

/// Where one of these is given twice in the query, the values form a list.
const LISTS: [&str; 3] = ["host", "hostaddr", "port"];

const ENCODE: &str = "write an `@` in the user or password as %40, a `/` as %2F, and a `?` as %3F";

/// Decoded values by their names. They are bytes, since a password need not be text.
pub(super) struct Parameters(BTreeMap<String, Vec<u8>>);

impl Parameters {
    pub(super) fn of(url: &str) -> Result<Self, String> {
        let (_, rest) = url.split_once("://").ok_or("expected postgres://USER@HOST/DATABASE")?;
        let (credentials, rest) = match rest.split_once('@') {
            Some((credentials, rest)) if !credentials.contains('/') => (credentials, rest),
            Some(_) | None => ("", rest),
        };
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        // Otherwise a part of the password would be taken for the user, the host or the database, and printed.
        if user.contains('?') || location.contains('@') {
            return Err(ENCODE.to_owned());
        }
        let (authority, database) = location.split_once('/').unwrap_or((location, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = authority.split(',').map(host_and_port).collect::<Result<_, _>>()?;
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let parts = [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
        let mut parameters = BTreeMap::from(parts.map(|(name, value)| (name.to_owned(), decode(value))));
        match parse_query(query) {
            Ok(overrides) => parameters.extend(overrides),
            Err(_) if query.contains('@') => return Err(ENCODE.to_owned()),
            Err(cause) => return Err(cause),
        }
        parameters.retain(|_, value| !value.is_empty());
        Ok(Self(parameters))
    }

    pub(super) fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    pub(super) fn text(&self, name: &str) -> Result<Option<&str>, String> {
        self.bytes(name).map(str::from_utf8).transpose().map_err(|_| format!("{name} is not UTF-8"))
    }

    pub(super) fn list(&self, name: &str) -> Result<Vec<&str>, String> {
        Ok(self.text(name)?.map_or_else(Vec::new, |list| list.split(',').collect()))
    }

    pub(super) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let number = self.text(name)?.map(|text| text.trim().parse()).transpose();
        number.map_err(|_| format!("{name} must be a whole number"))
    }

    /// The meaning of a parameter that is one of a few words.
    pub(super) fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        let Some(given) = self.text(name)? else { return Ok(None) };
        match choices.iter().find(|(word, _)| *word == given) {
            Some((_, meaning)) => Ok(Some(*meaning)),
            None => Err(inlockstep_input::unknown(name, given, choices.iter().map(|(word, _)| *word))),
        }
    }
}

fn host_and_port(text: &str) -> Result<(&str, &str), String> {
    let Some(bracketed) = text.strip_prefix('[') else { return Ok(text.split_once(':').unwrap_or((text, ""))) };
    match bracketed.split_once(']') {
        Some((host, "")) => Ok((host, "")),
        Some((host, port)) if port.starts_with(':') => Ok((host, &port[1..])),
        Some(_) | None => Err("write an IPv6 address as [ADDRESS] or [ADDRESS]:PORT".to_owned()),
    }
}

fn parse_query(query: &str) -> Result<BTreeMap<String, Vec<u8>>, String> {
    let mut parameters = BTreeMap::<String, Vec<u8>>::new();
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) =
            parameter.split_once('=').ok_or("a parameter has no `=`; write an `&` in a value as %26")?;
        let name = percent_decode_str(name).decode_utf8_lossy();
        if UNSUPPORTED.contains(&&*name) {
            return Err(format!("the parameter `{name}` is not supported"));
        }
        if !KNOWN.contains(&&*name) {
            return Err(inlockstep_input::unknown("parameter", &name, KNOWN.iter().copied()));
        }
        match parameters.get_mut(&*name) {
            Some(list) if LISTS.contains(&&*name) => list.extend([b','].into_iter().chain(decode(value))),
            Some(_) | None => drop(parameters.insert(name.into_owned(), decode(value))),
        }
    }
    Ok(parameters)
}

fn decode(text: &str) -> Vec<u8> {
    percent_decode_str(text).collect()
}
