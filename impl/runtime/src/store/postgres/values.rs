//! Values on the wire.

use bytes::{BufMut, BytesMut};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::store::table::{Kind, Statement};
use crate::store::value::Value;

type BoxError = Box<dyn std::error::Error + Sync + Send>;

/// Turns rows that lie end to end into one array for each column.
pub(super) fn arrays<'a>(statement: Statement, values: &'a [Value<'a>]) -> Vec<(Vec<&'a Value<'a>>, Type)> {
    let width = statement.width();
    let array = |number: usize| values.iter().skip(number - 1).step_by(width).collect();
    statement.parameters().map(|(number, column)| (array(number), array_type(column.kind))).collect()
}

/// The server infers the type of each.
pub(super) fn scalars<'a>(values: &'a [Value<'a>]) -> Vec<(&'a Value<'a>, Type)> {
    values.iter().map(|value| (value, Type::UNKNOWN)).collect()
}

fn array_type(kind: Kind) -> Type {
    match kind {
        Kind::Int => Type::INT8_ARRAY,
        Kind::Text => Type::TEXT_ARRAY,
        Kind::Blob => Type::BYTEA_ARRAY,
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, BoxError> {
        match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Int(n) => out.put_i64(*n),
            Self::Text(text) => out.put_slice(text.as_bytes()),
            Self::Blob(bytes) => out.put_slice(bytes),
        }
        Ok(IsNull::No)
    }

    // A value that failed to encode would drop one statement from a pipeline and let the rest commit. So types are
    // left to the server, whose error fails the whole transaction.
    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(ty: &Type, raw: &'a [u8]) -> Result<Self, BoxError> {
        match *ty {
            Type::INT8 => i64::from_sql(ty, raw).map(Self::Int),
            Type::BYTEA => Ok(raw.into()),
            _ => <&str>::from_sql(ty, raw).map(Self::from),
        }
    }

    fn from_sql_null(_: &Type) -> Result<Self, BoxError> {
        Ok(Self::Null)
    }

    fn accepts(ty: &Type) -> bool {
        [Type::INT8, Type::BYTEA, Type::TEXT].contains(ty)
    }
}
