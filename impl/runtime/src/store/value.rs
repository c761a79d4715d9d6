//! The values that both databases store, and how the protocol's types become them.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use inlockstep_protocol::replication::repair::Bucket;
use inlockstep_protocol::replication::{Chain, Content, Fingerprint, Version};
use inlockstep_protocol::reservation::{Dispute, Ending, HoldState, Phase, table};
use inlockstep_protocol::{AdjustmentId, DatabaseId, Json, Key, Name, OrderId, PoolName, Time, UnitId};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{Result, StoreError};

/// A parameter or a cell.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value<'a> {
    Null,
    Int(i64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

/// The parameters of a query, from anything that converts to a [`Value`].
macro_rules! params {
    ($($value:expr),* $(,)?) => { [$($crate::store::Value::from($value)),*] };
}
pub(crate) use params;

/// A type that a cell can be read as.
pub(crate) trait FromValue: Sized {
    fn from_value(value: Value<'_>) -> Result<Self>;
}

/// A row of a query's result.
pub(crate) struct Row<'a> {
    pub(super) columns: &'a [String],
    cell: &'a dyn Fn(usize) -> Result<Value<'a>>,
}

impl<'a> Row<'a> {
    pub(super) fn new(columns: &'a [String], cell: &'a dyn Fn(usize) -> Result<Value<'a>>) -> Self {
        Self { columns, cell }
    }

    pub(crate) fn get<T: FromValue>(&self, column: &str) -> Result<T> {
        let position = self.columns.iter().position(|name| name == column);
        T::from_value((self.cell)(position.unwrap_or_else(|| panic!("the query has no column {column}")))?)
    }

    /// Hashes all cells.
    pub(crate) fn hash(&self, hasher: &mut impl Hasher) -> Result<()> {
        (0..self.columns.len()).try_for_each(|column| (self.cell)(column).map(|cell| cell.hash(hasher)))
    }

    pub(super) fn values(&self) -> Result<Vec<Value<'a>>> {
        (0..self.columns.len()).map(self.cell).collect()
    }

    /// Reads a structure that is kept as JSON text. NULL reads as `null`, which suits an `Option`.
    pub(crate) fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        self.get(column).map(|Stored(value)| value)
    }
}

/// A structure that is kept as JSON text.
pub(crate) struct Stored<T>(pub(crate) T);

impl<T: Serialize> From<Stored<T>> for Value<'_> {
    fn from(Stored(value): Stored<T>) -> Self {
        serde_json::to_string(&value).expect("the protocol's types have only text for keys").into()
    }
}

impl<T: DeserializeOwned> FromValue for Stored<T> {
    fn from_value(value: Value<'_>) -> Result<Self> {
        let json = if value == Value::Null { "null" } else { value.text()? };
        serde_json::from_str(json).map(Self).map_err(corrupt)
    }
}

impl Value<'_> {
    fn text(&self) -> Result<&str> {
        match self {
            Self::Text(text) => Ok(text),
            other => Err(corrupt(format_args!("expected text, found {other:?}"))),
        }
    }
}

fn corrupt(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Corrupt(cause.to_string())
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value<'_>) -> Result<Self> {
        if value == Value::Null { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Blob(bytes.into())
    }
}

impl FromValue for Vec<u8> {
    fn from_value(value: Value<'_>) -> Result<Self> {
        match value {
            Value::Blob(bytes) => Ok(bytes.to_vec()),
            other => Err(corrupt(format_args!("expected bytes, found {other:?}"))),
        }
    }
}

impl<'a> From<&'a Content> for Value<'a> {
    fn from(content: &'a Content) -> Self {
        content.value().into()
    }
}

impl FromValue for Content {
    fn from_value(value: Value<'_>) -> Result<Self> {
        Option::<Json>::from_value(value).map(Self::from)
    }
}

/// Unsigned numbers keep their bits, so a hash survives in a signed column.
macro_rules! integers {
    ($($type:ty: |$value:ident| $to:expr, |$int:ident| $from:expr;)+) => {$(
        impl From<$type> for Value<'_> {
            fn from($value: $type) -> Self {
                Self::Int($to)
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value<'_>) -> Result<Self> {
                match value {
                    Value::Int($int) => Ok($from),
                    other => Err(corrupt(format_args!("expected an integer, found {other:?}"))),
                }
            }
        }
    )+};
}

integers! {
    i64: |n| n, |n| n;
    u64: |n| n as i64, |n| n as u64;
    usize: |n| n as i64, |n| n as usize;
    bool: |flag| flag.into(), |n| n != 0;
    Version: |version| version.0 as i64, |n| Version(n as u64);
    Fingerprint: |hash| hash.0 as i64, |n| Fingerprint(n as u64);
    Chain: |hash| hash.0 as i64, |n| Chain(n as u64);
    Time: |time| time.0 as i64, |n| Time(n as u64);
    Bucket: |bucket| bucket.0.into(), |n| Bucket(n as u16);
}

macro_rules! texts {
    ($($type:ty),+) => {$(
        impl<'a> From<&'a $type> for Value<'a> {
            fn from(text: &'a $type) -> Self {
                text.as_str().into()
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value<'_>) -> Result<Self> {
                value.text()?.parse().map_err(corrupt)
            }
        }
    )+};
}

texts!(String, Name, DatabaseId, Key, OrderId, PoolName, UnitId, AdjustmentId, Json);

macro_rules! names {
    ($($type:ty),+) => {$(
        impl From<$type> for Value<'_> {
            fn from(variant: $type) -> Self {
                variant.name().into()
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value<'_>) -> Result<Self> {
                let name = value.text()?;
                Self::from_name(name).ok_or_else(|| corrupt(format_args!("{name:?} is no {}", stringify!($type))))
            }
        }
    )+};
}

names!(Phase, HoldState, Ending, Dispute, table::Row);
