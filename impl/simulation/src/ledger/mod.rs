//! All that clients have been told. Each new answer must agree with the earlier ones.

mod losses;
mod orders;
mod records;

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;

use inlockstep_protocol::{Json, Key, Name, OrderId};

pub(crate) use losses::Backups;
pub(crate) use orders::{Fate, KnownOrder};
pub(crate) use records::{KnownRecord, words};

use crate::chronicle::Chronicle;

#[derive(Clone)]
pub(crate) struct Ledger {
    chronicle: Chronicle,
    pub(crate) records: BTreeMap<(Name, Key), KnownRecord>,
    pub(crate) orders: BTreeMap<OrderId, KnownOrder>,
    pub(crate) stock: BTreeMap<Name, KnownStock>,
    pub(crate) feeds: BTreeMap<Name, KnownFeed>,
    /// The secrets whose erasure is complete, with whose they were.
    pub(crate) erased: BTreeMap<u32, String>,
    /// The events of followed streams that their publisher has yet to see acknowledged.
    pub(crate) unpublished: BTreeSet<(Name, Key, u64)>,
    /// The services whose databases have gone back.
    pub(crate) restored: BTreeSet<Name>,
    /// Whether that may have left orders which cannot be mended, and must be reported.
    pub(crate) may_dispute: bool,
    /// Whether an operator has dropped one of a key's two histories, which orders may still quote.
    pub(crate) has_dropped_history: bool,
    /// The orders, keys and units that have been reported so.
    pub(crate) reported: BTreeSet<String>,
    /// What a service that runs on its backup has lost, if a peer that has not gone back knows of it.
    pub(crate) owed_fence: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct KnownStock {
    /// The units whose adding was confirmed.
    pub(crate) added: BTreeSet<u32>,
    /// The units that a client has tried to retire.
    pub(crate) retired: BTreeSet<u32>,
    /// Each amount that was tried under each id, and whether it was confirmed.
    pub(crate) adjustments: BTreeMap<u32, BTreeMap<i64, bool>>,
}

/// The last that a reader of a service's feed has had of each subject.
#[derive(Clone, Default)]
pub(crate) struct KnownFeed {
    /// Whether its cursor is from before a restore that no recovery has followed. Without a witness, nothing refuses that.
    pub(crate) is_astray: bool,
    pub(crate) versions: BTreeMap<(Name, Key), u64>,
    pub(crate) phases: BTreeMap<OrderId, inlockstep_protocol::reservation::Phase>,
    /// Whether retention or a restore has excused a gap.
    pub(crate) has_gap: bool,
}

impl Ledger {
    pub(crate) fn new(chronicle: Chronicle) -> Self {
        Self {
            chronicle,
            records: BTreeMap::new(),
            orders: BTreeMap::new(),
            stock: BTreeMap::new(),
            feeds: BTreeMap::new(),
            erased: BTreeMap::new(),
            unpublished: BTreeSet::new(),
            restored: BTreeSet::new(),
            may_dispute: false,
            has_dropped_history: false,
            reported: BTreeSet::new(),
            owed_fence: None,
        }
    }

    fn note_erased<'a>(&mut self, values: impl Iterator<Item = &'a Json>, whose: &str) {
        self.erased
            .extend(values.flat_map(|value| secrets_in(value.as_str().as_bytes())).map(|it| (it, whose.to_owned())));
    }
}

/// The number of each secret in these bytes.
pub(crate) fn secrets_in(mut bytes: &[u8]) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        while bytes.skip_until(b'~').is_ok_and(|skipped| skipped > 0) {
            let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if digits > 0 && bytes[digits..].starts_with(b"~\"}") {
                return str::from_utf8(&bytes[..digits]).ok()?.parse().ok();
            }
        }
        None
    })
}
