use core::ops::Add;
use core::time::Duration;

use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch, on the clock of whoever made the input. Safety never depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Time(pub u64);

impl Time {
    /// The end of the year 9999, past which RFC 3339 cannot write a time.
    pub const MAX: Self = Self(253_402_300_799_999);

    /// How long after `earlier` this is; zero if clocks disagree about their order.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        u64::try_from(span.as_millis()).map_or(Self::MAX, |millis| Self(self.0.saturating_add(millis)).min(Self::MAX))
    }
}
