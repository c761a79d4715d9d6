//! The wall clock, which can jump, beside the monotonic one, which cannot.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use inlockstep_protocol::Time;
use tokio::time::Instant;

use crate::host;

/// Time synchronisation moves a clock by less than this.
const SMALLEST_JUMP: Duration = Duration::from_secs(2);

static START: LazyLock<Reading> = LazyLock::new(Reading::now);

/// The wall clock, which the machines get inside their inputs.
pub(crate) fn now() -> Time {
    host::ask(|host| host.now())
        .unwrap_or_else(|| Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// Both clocks when this process first looked.
fn start() -> Reading {
    host::ask(|host| host.started()).map_or_else(|| *START, |(wall, monotonic)| Reading { wall, monotonic })
}

/// How long ago something was stored. A time in the future means that the clock has been set back since then.
pub(crate) fn age(since: Time) -> Duration {
    let now = now();
    if since <= now + SMALLEST_JUMP {
        now.since(since)
    } else if since <= start().extrapolated() {
        start().extrapolated().since(since)
    } else {
        // It is from before this process, or from another one, so this is all that is known.
        start().monotonic.elapsed()
    }
}

/// Both clocks at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    wall: Time,
    monotonic: Instant,
}

/// How far the wall clock has moved, beyond the time that has passed.
#[derive(Clone, Copy)]
pub(crate) enum Jump {
    Forward(Duration),
    Back(Duration),
}

impl Reading {
    fn now() -> Self {
        Self { wall: now(), monotonic: Instant::now() }
    }

    /// A reading to compare later ones with.
    pub(crate) fn first() -> Self {
        start();
        Self::now()
    }

    /// What the wall clock would say now, had it not jumped since this reading.
    fn extrapolated(&self) -> Time {
        self.wall + self.monotonic.elapsed()
    }

    /// Reads the clocks again, and tells of a jump since the last time.
    pub(crate) fn renew(&mut self) -> Option<Jump> {
        let earlier = std::mem::replace(self, Self::now());
        let expected = earlier.wall + (self.monotonic - earlier.monotonic);
        if self.wall.since(expected) >= SMALLEST_JUMP {
            Some(Jump::Forward(self.wall.since(expected)))
        } else if expected.since(self.wall) >= SMALLEST_JUMP {
            Some(Jump::Back(expected.since(self.wall)))
        } else {
            None
        }
    }
}

impl std::fmt::Display for Jump {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (direction, by, deadlines) = match *self {
            Self::Forward(by) => ("forward", by, "earlier"),
            Self::Back(by) => ("back", by, "later"),
        };
        let by = humantime::format_duration(Duration::from_secs(by.as_secs_f64().round() as u64));
        write!(f, "the clock has jumped {direction} by {by}; orders from before then expire that much {deadlines}")
    }
}

/// A time in RFC 3339, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
#[schemars(with = "String", extend("format" = "date-time"))]
pub struct Timestamp(pub Time);

impl serde::Serialize for Timestamp {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let since_epoch = self.0.min(Time::MAX).since(Time::default());
        serializer.collect_str(&humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + since_epoch))
    }
}
