//! The digests that repair compares, kept up in the commits that change their keys.

use std::collections::BTreeMap;

use inlockstep_protocol::replication::Head;
use inlockstep_protocol::replication::repair::{Bucket, digest_term};
use inlockstep_protocol::{Key, Name};

use crate::store::{Changes, Connection, Result, Table, cells, int, params, text};

pub(crate) static DIGESTS: Table = Table {
    name: "digests",
    columns: &[text("side").key(), text("collection").key(), int("bucket").key(), int("digest")],
};

/// What a batch does to the digests.
#[derive(Default)]
pub(super) struct Deltas<'a>(BTreeMap<(&'a Name, Bucket), u64>);

impl<'a> Deltas<'a> {
    pub(super) fn replace(&mut self, collection: &'a Name, key: &Key, old: Option<Head>, new: Option<Head>) {
        if old != new {
            *self.0.entry((collection, Bucket::of(key))).or_default() ^= digest_term(key, old) ^ digest_term(key, new);
        }
    }

    pub(super) fn write(self, side: &'static str, changes: &mut Changes<'a>) {
        for ((collection, bucket), delta) in self.0 {
            changes.xor(&DIGESTS, cells! { side, collection, bucket, digest: delta });
        }
    }
}

/// The digest of each bucket, for the role named `side`.
pub(crate) fn read(connection: &mut Connection, side: &str, collection: &Name) -> Result<Vec<u64>> {
    let mut digests = vec![0; Bucket::COUNT.into()];
    let sql = "SELECT bucket, digest FROM digests WHERE side = ?1 AND collection = ?2";
    connection.each(sql, &params![side, collection], |row| {
        if let Some(digest) = digests.get_mut(row.get::<usize>("bucket")?) {
            *digest = row.get("digest")?;
        }
        Ok(())
    })?;
    Ok(digests)
}
