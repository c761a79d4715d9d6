//! The owner's tables: records, the outbox, and the journal that also stores every version.

use crate::replication::records::LIVE;
use crate::store::{Table, int, revision, text};

/// The owner's name in logs and metrics, and its `side` in the tables that it shares with a replica.
pub(crate) const SIDE: &str = "owner";

pub(crate) static RECORDS: Table = Table {
    name: "records",
    columns: &[
        text("collection").key(),
        text("key").key(),
        revision(),
        int("version"),
        text("value"),
        int("bucket"),
        LIVE,
        int("chain"),
        int("erased"),
    ],
};

pub(crate) static OUTBOX: Table =
    Table { name: "outbox", columns: &[text("collection").key(), text("key").key(), int("version").key(), int("at")] };

pub(crate) static JOURNAL: Table = Table {
    name: "owner_journal",
    columns: &[
        text("collection").key(),
        text("key").key(),
        int("version").key(),
        text("value"),
        text("condition"),
        text("outcome"),
        int("at"),
        int("chain"),
        int("erased"),
        text("actor").bookkeeping(),
    ],
};
