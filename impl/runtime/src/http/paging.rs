//! Lists, their cursors, and waits.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use inlockstep_protocol::Key;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::problem::{Code, Problem};
use crate::store::{Page, PageRequest};

/// Which page of a list.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Paging {
    /// The `next` of the page before.
    pub(super) after: Option<Cursor>,
    /// At most this many items. A page of large items has fewer.
    #[serde(default)]
    pub(super) limit: Limit,
}

impl Paging {
    /// In a list whose places are names or ids, all of which follow the rules of a key.
    pub(super) fn by_text(self) -> Result<PageRequest<String>, Problem> {
        let after = Cursor::place::<Key>(self.after)?.map(|key| key.to_string()).unwrap_or_default();
        Ok(PageRequest { after, limit: self.limit.0 })
    }

    /// In a list whose places are numbers from 0.
    pub(super) fn by_number(self) -> Result<PageRequest<i64>, Problem> {
        Ok(PageRequest { after: Cursor::place(self.after)?.unwrap_or(-1), limit: self.limit.0 })
    }
}

/// A page of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub(super) struct List<T> {
    pub(super) items: Vec<T>,
    /// What to pass as `after` for the next page, or null at the end.
    pub(super) next: Option<Cursor>,
}

impl<T> List<T> {
    pub(super) fn of<P: fmt::Display, I>(page: Page<P, I>, item: impl FnMut(I) -> T) -> Self {
        Self { items: page.items.into_iter().map(item).collect(), next: page.next.map(Cursor::new) }
    }
}

impl<P: fmt::Display, T> From<Page<P, T>> for List<T> {
    fn from(page: Page<P, T>) -> Self {
        Self::of(page, std::convert::identity)
    }
}

/// A place in a list. It needs no encoding in a URL.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Cursor(String);

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

impl Cursor {
    /// Escapes with `~`, so that the cursor is the same whether or not a client percent-encodes it.
    pub(super) fn new(place: impl fmt::Display) -> Self {
        Self(utf8_percent_encode(&place.to_string(), ESCAPED).to_string().replace('%', "~"))
    }

    /// None, like an empty cursor, is the start of the list.
    pub(super) fn place<T: FromStr>(cursor: Option<Self>) -> Result<Option<T>, Problem> {
        let Some(Self(text)) = cursor.filter(|cursor| !cursor.0.is_empty()) else { return Ok(None) };
        let place = percent_decode_str(&text.replace('~', "%")).decode_utf8().ok().and_then(|text| text.parse().ok());
        place.map(Some).ok_or_else(|| Code::BadQuery.because("in the query: `after` is no cursor of this list"))
    }
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, !try_from)]
pub(super) struct Limit(#[schemars(range(min = 1, max = Limit::MAX))] pub(super) usize);

impl Limit {
    const MAX: usize = 1000;
}

impl Default for Limit {
    fn default() -> Self {
        Self(100)
    }
}

impl TryFrom<String> for Limit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let limit = text.parse().ok().filter(|limit| (1..=Self::MAX).contains(limit));
        limit.map(Self).ok_or_else(|| format!("expected a whole number from 1 to {}", Self::MAX))
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, !try_from)]
pub(super) struct Seconds(#[schemars(range(min = 0, max = Seconds::MAX))] f64);

impl Seconds {
    const MAX: f64 = 300.0;

    pub(super) fn or(wait: Option<Self>, default: Duration) -> Duration {
        wait.map_or(default, |Self(seconds)| Duration::from_secs_f64(seconds))
    }
}

impl TryFrom<String> for Seconds {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let seconds = text.parse().ok().filter(|seconds| (0.0..=Self::MAX).contains(seconds));
        seconds.map(Self).ok_or_else(|| format!("expected a number of seconds from 0 to {}", Self::MAX))
    }
}
