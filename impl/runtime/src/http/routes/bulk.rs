//! Many writes in one request.

use axum::http::Method;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::owner::Outcome;
use inlockstep_protocol::{Json, Key, Name};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::config::{Area, Right};
use crate::http::answer::Reply;
use crate::http::body::{self, Content};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};
use crate::object::Object;

const MAX_ITEMS: usize = 1000;

pub(super) fn add(table: &mut Table) {
    let route = Route::new(Method::POST, "/v1/records/{collection}", "putRecords", "Write up to 1,000 records");
    table.add(Right::Write(Area::Records), route.refuses(&[Code::Captured]), put_all);
}

#[derive(Deserialize, JsonSchema)]
struct CollectionPath {
    collection: Name,
}

/// Records to write, in this order.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RecordWrites {
    #[schemars(length(max = MAX_ITEMS))]
    items: Vec<Object<RecordWrite>>,
}

/// A record to write.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RecordWrite {
    key: Key,
    value: Json,
}

impl Content for RecordWrites {
    const MAX_BYTES: usize = 4 << 20;

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let writes: Self = body::object(bytes)?;
        match writes.items.len() {
            0..=MAX_ITEMS => Ok(writes),
            count => {
                Err(Code::BadBody
                    .because(format_args!("a request has up to {MAX_ITEMS} items, and this one has {count}")))
            }
        }
    }
}

/// The version of each record after its write, in the order of the request.
#[derive(Serialize, JsonSchema)]
struct WrittenRecords {
    items: Vec<WrittenRecord>,
}

/// A record's version after a write.
#[derive(Serialize, JsonSchema)]
struct WrittenRecord {
    key: Key,
    version: Version,
    /// False if the record held this value already.
    changed: bool,
}

async fn put_all(call: Call<CollectionPath, Nothing, RecordWrites>) -> Result<Reply<WrittenRecords>, Problem> {
    let records: Vec<_> = call.body.items.into_iter().map(|Object(RecordWrite { key, value })| (key, value)).collect();
    let written = call.node.write_all(&call.path.collection, &records).await?;
    let items = records.into_iter().zip(written).map(|((key, _), written)| WrittenRecord {
        key,
        version: written.record.version,
        changed: written.outcome != Outcome::Unchanged,
    });
    Ok(Reply::ok(WrittenRecords { items: items.collect() }))
}
