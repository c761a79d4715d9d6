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

/// An optional time as participants write it.
pub(crate) mod rfc3339 {
    use alloc::string::String;
    use core::time::Duration;

    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use time::OffsetDateTime;
    use time::format_description::well_known::Rfc3339;

    use super::Time;

    pub(crate) fn serialize<S: Serializer>(time: &Option<Time>, serializer: S) -> Result<S::Ok, S::Error> {
        let date = |time: Time| OffsetDateTime::UNIX_EPOCH + Duration::from_millis(time.min(Time::MAX).0);
        time.map(|time| date(time).format(&Rfc3339).expect("its year has four digits")).serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Time>, D::Error> {
        let read = |text: String| {
            let date = OffsetDateTime::parse(&text, &Rfc3339).map_err(D::Error::custom)?;
            Ok(Time((date.unix_timestamp_nanos() / 1_000_000).clamp(0, Time::MAX.0.into()) as u64))
        };
        Option::deserialize(deserializer)?.map(read).transpose()
    }
}
