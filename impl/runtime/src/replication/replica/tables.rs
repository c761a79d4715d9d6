//! A replica's tables: the head of each key, its dead letters, and the journal that holds every value, applied or parked.

use inlockstep_protocol::replication::Head;
use inlockstep_protocol::replication::replica::Letter;
use xxhash_rust::xxh3::xxh3_128;

use super::job::Subject;
use crate::replication::records::LIVE;
use crate::store::{Result, Row, StoreError, Table, blob, int, revision, text};

/// The replica's name in logs and metrics, and its `side` in the tables that it shares with an owner.
pub(crate) const SIDE: &str = "replica";

pub(crate) static REPLICAS: Table = Table {
    name: "replicas",
    columns: &[
        text("collection").key(),
        text("key").key(),
        revision(),
        int("version"),
        int("fingerprint"),
        int("parked"),
        int("bucket"),
        LIVE,
        int("chain"),
        int("erased"),
        int("entry").bookkeeping(),
        blob("recent").bookkeeping(),
    ],
};

pub(crate) static DEAD_LETTERS: Table = Table {
    name: "dead_letters",
    columns: &[
        text("id").key(),
        text("collection"),
        text("key"),
        text("letter"),
        int("number"),
        int("at").bookkeeping(),
        text("reason").bookkeeping(),
        blob("payload").bookkeeping(),
        text("headers").bookkeeping(),
    ],
};

/// The `letter` of a change that an owner's capture could not take. It belongs to no replica.
pub(crate) const CAPTURED_LETTER: &str = "change";

pub(crate) static JOURNAL: Table = Table {
    name: "replica_journal",
    columns: &[
        text("collection"),
        text("key"),
        int("version"),
        int("fingerprint"),
        text("value"),
        text("letter"),
        int("number"),
        text("outcome"),
        int("through"),
        int("at"),
        int("chain"),
        int("erased"),
    ],
};

/// Reads the columns `version`, `fingerprint`, `chain` and `erased`. A key's are NULL until a version is applied.
pub(crate) fn read_head(row: &Row<'_>) -> Result<Option<Head>> {
    let Some((version, fingerprint)) = row.get::<Option<_>>("version")?.zip(row.get("fingerprint")?) else {
        return Ok(None);
    };
    Ok(Some(Head { version, fingerprint, chain: row.get("chain")?, erased: row.get("erased")? }))
}

/// The same letter gets the same id, on any instance.
pub(super) fn letter_id(subject: &Subject, letter: Letter) -> String {
    let (kind, number) = letter_cells(letter);
    let identity = format!("{}\n{}\n{kind} {number}", subject.collection, subject.key_text());
    format!("{:032x}", xxh3_128(identity.as_bytes()))
}

/// The columns `letter` and `number`.
pub(super) fn letter_cells(letter: Letter) -> (&'static str, u64) {
    match letter {
        Letter::Version(version) => ("version", version.0),
        Letter::Payload(hash) => ("payload", hash.0),
    }
}

/// Reads those columns of a replica's letter.
pub(crate) fn read_letter(row: &Row<'_>) -> Result<Letter> {
    match row.get::<String>("letter")?.as_str() {
        "version" => row.get("number").map(Letter::Version),
        "payload" => row.get("number").map(Letter::Payload),
        other => Err(StoreError::Corrupt(format!("{other:?} names no dead letter"))),
    }
}
