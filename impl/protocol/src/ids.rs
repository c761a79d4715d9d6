//! Names and ids. Each is checked when it is made, so none further in can be malformed.

use alloc::borrow::Cow;
use alloc::sync::Arc;
use core::fmt;
use core::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};

/// Text that cannot be the name or id that it was given as.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} {rule}")]
pub struct BadId {
    what: &'static str,
    rule: &'static str,
}

/// The rules for names that become part of NATS subjects and stream names.
mod plain {
    use super::{Schema, json_schema};

    pub(super) fn check(text: &str) -> Result<(), &'static str> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
        if (1..=64).contains(&text.len()) && text.bytes().all(allowed) {
            Ok(())
        } else {
            Err("must be 1 to 64 ASCII letters, digits, `-` and `_`")
        }
    }

    pub(super) fn schema() -> Schema {
        json_schema!({"type": "string", "pattern": "^[A-Za-z0-9_-]{1,64}$"})
    }
}

/// The rules for users' own text, which travels only in payloads, parameters and encoded paths.
mod free {
    use super::{Schema, json_schema};

    pub(super) fn check(text: &str) -> Result<(), &'static str> {
        if !(1..=256).contains(&text.len()) {
            Err("must be 1 to 256 bytes long")
        } else if text.chars().any(char::is_control) {
            Err("must have no control characters")
        } else if text == "." || text == ".." {
            Err("must not be `.` or `..`")
        } else {
            Ok(())
        }
    }

    pub(super) fn schema() -> Schema {
        json_schema!({
            "type": "string",
            "minLength": 1,
            "maxLength": 256,
            "description": "1 to 256 bytes of text without control characters, other than `.` and `..`",
        })
    }
}

macro_rules! id {
    ($(#[$doc:meta])* $id:ident, $what:literal, $rules:ident) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[serde(transparent)]
        pub struct $id(Arc<str>);

        impl $id {
            /// The text itself.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $id {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                $rules::check(text).map_err(|rule| BadId { what: $what, rule })?;
                Ok(Self(text.into()))
            }
        }

        impl AsRef<str> for $id {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl core::borrow::Borrow<str> for $id {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl From<$id> for Arc<str> {
            fn from(id: $id) -> Self {
                id.0
            }
        }

        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl fmt::Debug for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }

        impl<'de> Deserialize<'de> for $id {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Text;
                impl de::Visitor<'_> for Text {
                    type Value = $id;

                    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                        f.write_str(concat!($what, " as a string"))
                    }

                    fn visit_str<E: de::Error>(self, text: &str) -> Result<$id, E> {
                        text.parse().map_err(E::custom)
                    }
                }
                deserializer.deserialize_str(Text)
            }
        }

        impl JsonSchema for $id {
            fn schema_name() -> Cow<'static, str> {
                stringify!($id).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                $rules::schema()
            }
        }
    };
}

id!(
    /// The name of a namespace, a service or a collection.
    Name, "a name", plain
);
id!(
    /// The id that a database gets when it is created. A backup keeps it, and an emptied database has a new one.
    DatabaseId, "a database id", plain
);
id!(
    /// The key of a record within its collection.
    Key, "a key", free
);
id!(
    /// The id that a client gives its order.
    OrderId, "an order id", free
);
id!(
    /// The id that a client gives a change of its order.
    ChangeId, "a change id", free
);
id!(
    /// The name of a pool of units at a participant.
    PoolName, "a pool name", free
);
id!(
    /// The id that a client gives an adjustment of a counted pool.
    AdjustmentId, "an adjustment id", free
);
id!(
    /// The id of a unit within its pool.
    UnitId, "a unit id", free
);
