//! `[[services.NAME.pools]]`.

use std::fmt;

use inlockstep_input::unknown;
use inlockstep_protocol::PoolName;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, Visitor};

use super::sql::Sql;
use super::tables::{Identifier, TableName};

/// A table of the application that has a participant's stock: a row for each unit, or with `amount` for each pool.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TablePool {
    pub(crate) table: TableName,
    pub(crate) pool: PoolOfRow,
    /// The column with a unit's id. Without it, the primary key.
    pub(crate) key: Option<Identifier>,
    pub(crate) free: Option<Sql>,
    pub(crate) hold: Option<Sql>,
    pub(crate) assign: Option<Sql>,
    pub(crate) release: Option<Sql>,
    pub(crate) choose: Option<Sql>,
    pub(crate) amount: Option<Identifier>,
}

/// To which pool a row belongs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PoolOfRow {
    Named(PoolName),
    InColumn(Identifier),
}

impl<'de> Deserialize<'de> for PoolOfRow {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct InColumn {
            column: Identifier,
        }

        struct NameOrColumn;
        impl<'de> Visitor<'de> for NameOrColumn {
            type Value = PoolOfRow;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a pool's name, or { column = \"NAME\" }")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<PoolOfRow, E> {
                name.parse().map(PoolOfRow::Named).map_err(E::custom)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<PoolOfRow, A::Error> {
                InColumn::deserialize(MapAccessDeserializer::new(map)).map(|it| PoolOfRow::InColumn(it.column))
            }
        }
        deserializer.deserialize_any(NameOrColumn)
    }
}

impl TablePool {
    /// The key that is wrong and why, as far as that shows without the database.
    pub(super) fn fault(&self, earlier: &[Self]) -> Option<(&'static str, String)> {
        let of_an_update = &["order", "pool"][..];
        let statements = [
            ("free", &self.free, &[][..]),
            ("hold", &self.hold, of_an_update),
            ("assign", &self.assign, of_an_update),
            ("release", &self.release, of_an_update),
            ("choose", &self.choose, &["pool", "quantity", "data", "order"][..]),
        ];
        let of_units = "this is for a table of units, and with `amount` a row is a counted pool";
        for (key, sql, known) in statements {
            let stray = sql.iter().flat_map(Sql::parameters).find(|name| !known.contains(name));
            let cause = match (sql, &self.amount, stray) {
                (Some(_), Some(_), _) => of_units.to_owned(),
                (None, None, _) if key != "choose" => {
                    format!(
                        "missing key `{key}`; a table needs `free`, `hold`, `assign` and `release`, or else `amount`"
                    )
                }
                (_, _, Some(name)) if known.is_empty() => {
                    format!("this condition has no parameters, such as `:{name}`")
                }
                (_, _, Some(name)) => unknown("parameter", name, known.iter().copied()),
                (_, _, None) => continue,
            };
            return Some((key, cause));
        }
        let is_same_table = |other: &Self| other.table.qualified() == self.table.qualified();
        let clashes = |other: &Self| match (&self.pool, &other.pool) {
            (PoolOfRow::Named(own), PoolOfRow::Named(theirs)) => own == theirs,
            (_, _) => is_same_table(other),
        };
        match (&self.amount, &self.pool) {
            (Some(_), _) if self.key.is_some() => Some(("key", of_units.to_owned())),
            (Some(_), PoolOfRow::Named(_)) => {
                Some(("pool", "each row is a counted pool, so give the { column = \"NAME\" } with its name".to_owned()))
            }
            _ if earlier.iter().any(clashes) => {
                Some(("pool", "an earlier entry has this pool, or these rows".to_owned()))
            }
            _ if earlier.iter().any(|other| is_same_table(other) && other.key != self.key) => {
                Some(("key", "an earlier entry has another key for this table".to_owned()))
            }
            _ => None,
        }
    }
}
