//! The query of a URL.

use serde::de::DeserializeOwned;

use crate::Error;

/// Reads `a=1&b=2`. A parameter with an empty value counts as absent, as in a form or a template left unfilled.
pub fn query<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let filled: Vec<&str> = text.split('&').filter(|pair| !matches!(pair.split_once('='), Some((_, "")))).collect();
    let filled = filled.join("&");
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(form_urlencoded::parse(filled.as_bytes())))
        .map_err(|error| Error::from_serde(error.path(), &error.inner().to_string()))
}
