//! A replica's tables: the head of each key, its dead letters, and the journal that holds every value, applied or parked.

use inlockstep_protocol::replication::chained::Link;
use inlockstep_protocol::replication::replica::Letter;
use inlockstep_protocol::replication::{Fingerprint, Head, Version};
use xxhash_rust::xxh3::xxh3_128;

use super::job::Subject;
use crate::replication::records::{LIVE, read_current_chain};
use crate::store::{FromValue, Result, Row, StoreError, Table, Value, blob, int, revision, text};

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
        int("chain").added_in_schema(2),
        int("chained").added_in_schema(2),
        int("erased").added_in_schema(2),
        int("entry").bookkeeping().added_in_schema(2),
        blob("recent").bookkeeping().added_in_schema(2),
    ],
};

pub(crate) static DEAD_LETTERS: Table = Table {
    name: "dead_letters",
    columns: &[
        text("id").key(),
        text("collection"),
        text("key"),
        text("letter"),
        int("at").bookkeeping(),
        text("reason").bookkeeping(),
        blob("payload").bookkeeping(),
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
        text("outcome"),
        int("through"),
        int("at"),
        int("chain").added_in_schema(2),
        int("erased").added_in_schema(2),
    ],
};

/// Reads the columns `version` and `fingerprint` of `replicas`, which are NULL until a version is applied.
pub(crate) fn read_head(row: &Row<'_>) -> Result<Option<Head>> {
    let version: Option<Version> = row.get("version")?;
    Ok(version.zip(row.get("fingerprint")?).map(|(version, fingerprint)| Head { version, fingerprint }))
}

/// The same with its chain.
pub(crate) fn read_latest(row: &Row<'_>) -> Result<Option<Link>> {
    let chain = read_current_chain(row)?;
    Ok(read_head(row)?.map(|head| Link::new(head, chain)))
}

/// Reads the columns `version`, `fingerprint` and `chain` of the journal.
pub(crate) fn read_link(row: &Row<'_>) -> Result<Link> {
    Ok(Link::new(Head { version: row.get("version")?, fingerprint: row.get("fingerprint")? }, row.added("chain")?))
}

/// The same letter gets the same id, on any instance.
pub(super) fn letter_id(subject: &Subject, letter: Letter) -> String {
    let identity = format!("{}\n{}\n{}", subject.collection, subject.key_text(), letter_text(letter));
    format!("{:032x}", xxh3_128(identity.as_bytes()))
}

fn letter_text(letter: Letter) -> String {
    match letter {
        Letter::Version(version) => format!("version {version}"),
        Letter::Payload(hash) => format!("payload {}", hash.0),
    }
}

impl From<Letter> for Value<'_> {
    fn from(letter: Letter) -> Self {
        letter_text(letter).into()
    }
}

impl FromValue for Letter {
    fn from_value(value: Value<'_>) -> Result<Self> {
        let text = String::from_value(value)?;
        match text.split_once(' ').map(|(kind, number)| (kind, number.parse())) {
            Some(("version", Ok(version))) => Ok(Self::Version(Version(version))),
            Some(("payload", Ok(hash))) => Ok(Self::Payload(Fingerprint(hash))),
            _ => Err(StoreError::Corrupt(format!("{text:?} names no dead letter"))),
        }
    }
}
