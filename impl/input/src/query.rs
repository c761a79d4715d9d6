//! The query of a URL.

use serde::de::DeserializeOwned;

use crate::Error;

/// Reads `a=1&b=2`.
pub fn query<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(form_urlencoded::parse(text.as_bytes())))
        .map_err(|error| Error::from_serde(error.path(), &error.inner().to_string(), "keys with values"))
}
