//! What a named token may do, as its `allow` spells it: `metrics`, `orders:write` or `replicas:read:tickets`.

use std::fmt;
use std::str::FromStr;

use inlockstep_input::unknown;
use inlockstep_protocol::Name;
use serde::de::{self, Deserialize, Deserializer};

/// A right, over everything or over one collection or participant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Scope {
    pub(crate) right: Right,
    pub(crate) only: Option<Name>,
}

/// What a route needs. No right includes another, so a token that writes cannot list what others wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Right {
    Metrics,
    Status,
    /// Freeing, resolving, erasing, and dead letters.
    Operate,
    Read(Area),
    Write(Area),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Area {
    Records,
    Replicas,
    Changes,
    Stock,
    Orders,
}

impl Right {
    fn all() -> impl Iterator<Item = Self> {
        let areas = [Area::Records, Area::Replicas, Area::Changes, Area::Stock, Area::Orders];
        let of_areas = areas.into_iter().flat_map(|area| [Self::Read(area), Self::Write(area)]);
        [Self::Metrics, Self::Status, Self::Operate].into_iter().chain(of_areas)
    }

    /// What the name after this right is of. It is also the parameter of a route's path that has that name.
    pub(crate) fn narrowed_by(self) -> Option<Subject> {
        match self {
            Self::Metrics | Self::Status | Self::Operate => None,
            Self::Read(area) | Self::Write(area) => Some(match area {
                Area::Records | Area::Replicas | Area::Changes => Subject::Collection,
                Area::Stock | Area::Orders => Subject::Participant,
            }),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Collection,
    Participant,
}

impl Subject {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Collection => "collection",
            Self::Participant => "participant",
        }
    }
}

impl Area {
    fn name(self) -> &'static str {
        match self {
            Self::Records => "records",
            Self::Replicas => "replicas",
            Self::Changes => "changes",
            Self::Stock => "stock",
            Self::Orders => "orders",
        }
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Metrics => f.write_str("metrics"),
            Self::Status => f.write_str("status"),
            Self::Operate => f.write_str("operate"),
            Self::Read(area) => write!(f, "{}:read", area.name()),
            Self::Write(area) => write!(f, "{}:write", area.name()),
        }
    }
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (right, only) = match text.match_indices(':').nth(1) {
            Some((colon, _)) => (&text[..colon], Some(&text[colon + 1..])),
            None => (text, None),
        };
        let Some(right) = Right::all().find(|known| known.to_string() == right) else {
            let known: Vec<String> = Right::all().map(|known| known.to_string()).collect();
            return Err(unknown("scope", right, known.iter().map(String::as_str)));
        };
        let only = only.map(str::parse::<Name>).transpose().map_err(|error| format!("after `{right}:`, {error}"))?;
        Ok(Self { right, only })
    }
}

impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
