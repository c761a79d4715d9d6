//! `[timing]`, `[http]`, and the forms that their values take.

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

/// The protocols' timers. Safety depends on none of them.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Timing {
    /// How long the broker waits for an acknowledgement before it delivers an event again.
    #[serde(deserialize_with = "duration")]
    pub ack_wait: Duration,
    /// The deadline of an order that has no `ttl` of its own.
    #[serde(deserialize_with = "duration")]
    pub order_deadline: Duration,
    /// How often a participant asks the coordinator about a hold.
    #[serde(deserialize_with = "duration")]
    pub hold_timer: Duration,
    /// How often a replica compares its digest with the owner's.
    #[serde(deserialize_with = "duration")]
    pub repair_every: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            ack_wait: Duration::from_secs(30),
            order_deadline: Duration::from_secs(30),
            hold_timer: Duration::from_secs(10),
            repair_every: Duration::from_secs(10),
        }
    }
}

/// The limits on HTTP clients, for each process.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Http {
    /// How many connections are served at once. Each carries one request at a time.
    #[serde(deserialize_with = "between::<_, _, 1, 1_000_000>")]
    pub max_connections: usize,
    /// How many bytes of request bodies are held at once.
    #[serde(deserialize_with = "between::<_, _, { 8 << 20 }, { 1 << 40 }>")]
    pub max_buffered_bytes: usize,
    /// How long a client may take to send a request's head, to send its body, or to read on in an answer.
    #[serde(deserialize_with = "duration")]
    pub client_timeout: Duration,
}

impl Default for Http {
    fn default() -> Self {
        Self { max_connections: 4096, max_buffered_bytes: 64 << 20, client_timeout: Duration::from_secs(30) }
    }
}

const DAY: u64 = 24 * 60 * 60;

/// The durations that a key takes, and those limits in words.
struct Span(RangeInclusive<Duration>, &'static str);

const USUAL: Span = Span(Duration::from_millis(1)..=Duration::from_secs(366 * DAY), "from 1ms to 366d");
const RETAINED: Span = Span(Duration::from_secs(1)..=Duration::from_secs(36_525 * DAY), "from 1s to 100y");

/// Reads a span such as `30s` or `1h 30m`.
fn parse_duration(text: &str, Span(range, limits): &Span) -> Result<Duration, String> {
    // humantime panics on some sums near 2^64 seconds, which these bounds keep out of reach.
    if text.len() > 40 || text.split(|c: char| !c.is_ascii_digit() && c != ' ').any(|number| number.trim().len() > 11) {
        return Err(format!("a duration is {limits}, in up to 40 characters"));
    }
    if text.contains('M') {
        return Err("write `m` for minutes, or `months`".to_owned());
    }
    match humantime::parse_duration(text) {
        Ok(duration) if range.contains(&duration) => Ok(duration),
        Ok(_) => Err(format!("a duration is {limits}")),
        Err(cause) => Err(format!("expected a duration such as \"30s\" or \"15m\": {cause}")),
    }
}

pub(crate) fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    deserializer.deserialize_str(USUAL)
}

pub(super) fn retention<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    deserializer.deserialize_str(RETAINED).map(Some)
}

impl Visitor<'_> for Span {
    type Value = Duration;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a duration with its unit, such as \"30s\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Duration, E> {
        parse_duration(text, &self).map_err(E::custom)
    }
}

pub(super) fn between<'de, D: Deserializer<'de>, T: TryFrom<u64>, const LEAST: u64, const MOST: u64>(
    deserializer: D,
) -> Result<T, D::Error> {
    let number = u64::deserialize(deserializer)?;
    let allowed = T::try_from(number).ok().filter(|_| (LEAST..=MOST).contains(&number));
    allowed.ok_or_else(|| de::Error::custom(format_args!("{number} is not from {LEAST} to {MOST}")))
}

/// Reads an address to listen on: an IP address or `localhost`, and a port.
pub fn parse_listen(text: &str) -> Result<SocketAddr, String> {
    let numeric = text.strip_prefix("localhost:").map_or_else(|| text.to_owned(), |port| format!("127.0.0.1:{port}"));
    numeric.parse().map_err(|_| format!("`{text}` is not an IP address and port, such as 127.0.0.1:7420 or [::]:7420"))
}

pub(super) fn listen<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SocketAddr>, D::Error> {
    parse_listen(&String::deserialize(deserializer)?).map(Some).map_err(de::Error::custom)
}

pub(super) fn host_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let normalise = |name: String| {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
            return Err(de::Error::custom("expected names such as \"api.example.com\", without a scheme, port or `*`"));
        }
        Ok(name.trim_end_matches('.').to_ascii_lowercase())
    };
    Vec::deserialize(deserializer)?.into_iter().map(normalise).collect()
}
