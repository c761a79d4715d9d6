//! The API's bearer tokens: `token`, `read_token` and `[tokens.NAME]`.

use inlockstep_input::{Error, Toml, unknown};
use inlockstep_protocol::Name;
use itertools::Itertools;
use serde::Deserialize;

use super::scope::{Scope, Subject};
use super::{Config, ConfigError, Secret, secret};

const TOKEN: &str = "token";
const READ_TOKEN: &str = "read_token";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NamedToken {
    secret: Secret,
    allow: Vec<Scope>,
}

/// What a token allows.
#[derive(Clone)]
pub(crate) enum Allowance {
    Everything,
    /// Every `GET` and `HEAD`.
    Reading,
    Scopes(Vec<Scope>),
}

/// A token, with its secret read.
pub(crate) struct Token {
    /// As journals, logs and refusals call it.
    pub(crate) name: Name,
    pub(crate) secret: String,
    pub(crate) allowance: Allowance,
}

/// A token as the file has it.
struct Entry<'a> {
    name: &'a str,
    path: Vec<&'a str>,
    secret: &'a Secret,
    allowance: Allowance,
}

impl Config {
    fn token_entries(&self) -> Vec<Entry<'_>> {
        let unnamed = [(TOKEN, &self.token, Allowance::Everything), (READ_TOKEN, &self.read_token, Allowance::Reading)];
        let unnamed = unnamed.into_iter().filter_map(|(name, secret, allowance)| {
            Some(Entry { name, path: vec![name], secret: secret.as_ref()?, allowance })
        });
        let named = self.tokens.iter().map(|(name, NamedToken { secret, allow })| Entry {
            name: name.as_str(),
            path: vec!["tokens", name.as_str(), "secret"],
            secret,
            allowance: Allowance::Scopes(allow.clone()),
        });
        unnamed.chain(named).collect()
    }

    /// Reads every token.
    pub(crate) fn reveal_tokens(&self) -> Result<Vec<Token>, ConfigError> {
        let mut tokens = Vec::<Token>::new();
        for Entry { name, path, secret, allowance } in self.token_entries() {
            let refuse = |cause| ConfigError::at(path.join("."), cause);
            let secret = secret.reveal(&self.folder).and_then(secret::bearer_token).map_err(refuse)?;
            if let Some(other) = tokens.iter().find(|other| other.secret == secret) {
                return Err(refuse(shared_with(other.name.as_str())));
            }
            tokens.push(Token { name: name.parse().expect("each of these is a name"), secret, allowance });
        }
        Ok(tokens)
    }
}

fn shared_with(other: &str) -> String {
    format!("it is the same as `{other}`, so it would allow all that `{other}` does")
}

pub(super) fn check(config: &Config, toml: &Toml) -> Result<(), Error> {
    if config.read_token.is_some() && config.token.is_none() && config.tokens.is_empty() {
        return Err(toml.error_at(&[READ_TOKEN], "set `token` too, or writing would need less than reading"));
    }
    let entries = config.token_entries();
    for (index, Entry { path, secret, .. }) in entries.iter().enumerate() {
        if let Some(text) = secret.in_place() {
            secret::bearer_token(text.to_owned()).map_err(|cause| toml.error_at(path, cause))?;
        }
        if let Some(other) = entries[..index].iter().find(|other| other.secret == *secret) {
            return Err(toml.error_at(path, shared_with(other.name)));
        }
    }
    for (name, NamedToken { allow, .. }) in &config.tokens {
        let name = name.as_str();
        if [TOKEN, READ_TOKEN].contains(&name) {
            return Err(
                toml.error_at(&["tokens", name], format!("journals use this name for the top level's `{name}`"))
            );
        }
        if allow.is_empty() {
            return Err(toml.error_at(&["tokens", name, "allow"], "list at least one scope, such as \"metrics\""));
        }
        for (index, scope) in allow.iter().enumerate() {
            if let Some(cause) = unknown_subject(config, scope) {
                return Err(toml.error_at(&["tokens", name, "allow", &index.to_string()], cause));
            }
        }
    }
    Ok(())
}

fn unknown_subject(config: &Config, Scope { right, only }: &Scope) -> Option<String> {
    let (subject, name) = (right.narrowed_by()?, only.as_ref()?);
    let services = config.services.iter();
    let known: Vec<&Name> = match subject {
        Subject::Collection => services.flat_map(|(_, it)| it.owns.iter().chain(it.replicas())).unique().collect(),
        // An order keeps the names that its participants had when it was placed.
        Subject::Participant => services
            .filter(|(_, it)| it.participant || it.external)
            .flat_map(|(name, _)| config.names_of(name))
            .collect(),
    };
    (!known.contains(&name)).then(|| unknown(subject.name(), name.as_str(), known.into_iter().map(Name::as_str)))
}
