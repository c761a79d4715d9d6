//! Values that never print.

use std::env::{self, VarError};
use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};

/// Text that is given in place, or as `{ env = "NAME" }` or `{ file = "path" }`. `Debug` does not show it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(Source);

#[derive(Clone, PartialEq, Eq)]
enum Source {
    Text(String),
    Env(String),
    File(PathBuf),
}

impl Secret {
    /// The text, if it is given in place.
    pub(super) fn in_place(&self) -> Option<&str> {
        match &self.0 {
            Source::Text(text) => Some(text.trim()),
            Source::Env(_) | Source::File(_) => None,
        }
    }

    /// Reads the text, without the line ending or spaces around it.
    pub(super) fn reveal(&self, folder: &Path) -> Result<String, String> {
        let (text, origin) = match &self.0 {
            Source::Text(text) => (text.clone(), "the value".to_owned()),
            Source::Env(name) => match env::var(name) {
                Ok(text) => (text, format!("the environment variable {name}")),
                Err(VarError::NotPresent) => return Err(format!("the environment variable {name} is not set")),
                // That error's own message would quote the value.
                Err(VarError::NotUnicode(_)) => return Err(format!("the environment variable {name} is not UTF-8")),
            },
            Source::File(path) => {
                let path = folder.join(path);
                (inlockstep_input::read(&path).map_err(|error| error.to_string())?, path.display().to_string())
            }
        };
        match text.trim() {
            "" => Err(format!("{origin} is empty")),
            text => Ok(text.to_owned()),
        }
    }
}

/// Refuses a token that no client could send in a header.
pub(super) fn bearer_token(token: String) -> Result<String, String> {
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("a token is one word of ASCII letters, digits and punctuation".to_owned());
    }
    Ok(token)
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(Source::Text(text.to_owned()))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Source::Text(_) => f.write_str("<secret>"),
            Source::Env(name) => write!(f, "{{ env = {name:?} }}"),
            Source::File(path) => write!(f, "{{ file = {path:?} }}"),
        }
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SecretVisitor).map(Self)
    }
}

const FORMS: &str = r#"quoted text, { env = "NAME" } or { file = "path" }"#;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Reference {
    env: Option<String>,
    file: Option<PathBuf>,
}

struct SecretVisitor;

/// Serde's own message for a number in place of text would quote it.
macro_rules! refuse_unquoted {
    ($($visit:ident($number:ty)),*) => {$(
        fn $visit<E: de::Error>(self, _: $number) -> Result<Source, E> {
            Err(E::invalid_type(de::Unexpected::Other("a number"), &self))
        }
    )*};
}

impl<'de> Visitor<'de> for SecretVisitor {
    type Value = Source;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FORMS)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Source, E> {
        Ok(Source::Text(text.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Source, A::Error> {
        match Reference::deserialize(de::value::MapAccessDeserializer::new(map))? {
            Reference { env: Some(name), file: None } => Ok(Source::Env(name)),
            Reference { env: None, file: Some(path) } => Ok(Source::File(path)),
            Reference { .. } => Err(de::Error::custom(format_args!("give one of {FORMS}"))),
        }
    }

    refuse_unquoted!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128), visit_f64(f64));
}
