//! A client of the HTTP interface.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;

use super::PATIENCE;

/// A key or an id as one segment of a path.
pub fn segment(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the body is JSON.
    pub json: Value,
}

impl Reply {
    /// Sends `request`. An error means that no answer came, so the request may or may not have taken effect.
    pub async fn to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await?;
        Ok(Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text })
    }

    /// The body of a reply that must have this status.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}

#[derive(Clone, Debug)]
pub struct Api {
    client: Client,
    /// Such as `http://127.0.0.1:7420`.
    pub url: String,
    token: Option<String>,
}

impl Api {
    pub fn new(url: String) -> Self {
        Self { client: Client::builder().no_proxy().timeout(PATIENCE).build().unwrap(), url, token: None }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self.clone() }
    }

    /// A request to finish by hand, and to send with [`Reply::to`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.url));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await.unwrap()
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::PUT, path).json(&body)).await.unwrap()
    }

    /// A null `body` sends none.
    pub async fn post(&self, path: &str, body: Value) -> Reply {
        let request = self.request(Method::POST, path);
        Reply::to(if body.is_null() { request } else { request.json(&body) }).await.unwrap()
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path)).await.unwrap()
    }

    /// The items of every page of a list, or the first answer that is not a page.
    pub async fn try_list(&self, path: &str) -> Result<Vec<Value>, String> {
        let (mut items, mut after) = (Vec::new(), None::<String>);
        loop {
            let request = self.request(Method::GET, path).query(&[("after", &after)]);
            let mut reply = Reply::to(request).await.map_err(|error| format!("GET {path}: {error:?}"))?;
            let Some(page) = reply.json.get_mut("items").and_then(Value::as_array_mut) else {
                return Err(format!("GET {path}: {} {}", reply.status, reply.text));
            };
            let ended = page.is_empty();
            items.append(page);
            after = reply.json["next"].as_str().map(str::to_owned);
            // The change feed has no last page, only an empty one.
            if after.is_none() || ended {
                return Ok(items);
            }
        }
    }

    pub async fn list(&self, path: &str) -> Vec<Value> {
        self.try_list(path).await.unwrap()
    }
}

/// An order's lines as they were granted, with what they have given up since.
pub fn as_granted(lines: &Value) -> Value {
    let mut lines = lines.clone();
    for line in lines.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        let Some(removed) = line.remove("removed") else { continue };
        let mut units: Vec<_> =
            [&line["units"], &removed["units"]].into_iter().flat_map(Value::as_array).flatten().cloned().collect();
        units.sort_by_key(|unit| unit.as_str().map(str::to_owned));
        line["quantity"] = units.len().into();
        line["units"] = units.into();
        if let Some(back) = removed["amount"].as_u64() {
            line["amount"] = (line["amount"].as_u64().unwrap() + back).into();
        }
    }
    lines
}
