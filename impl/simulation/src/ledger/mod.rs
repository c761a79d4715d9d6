//! All that clients have been told. Each new answer must agree with the earlier ones.

mod orders;
mod records;

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;

use inlockstep_protocol::{Json, Key, Name, OrderId};

pub(crate) use orders::{Fate, KnownOrder};
pub(crate) use records::{KnownRecord, words};

use crate::chronicle::Chronicle;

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
    /// The service whose database has gone back, if any has.
    pub(crate) restored: Option<Name>,
    /// The services that have had an instance on another database.
    pub(crate) strayed: BTreeSet<Name>,
}

#[derive(Default)]
pub(crate) struct KnownStock {
    /// The units whose adding was confirmed.
    pub(crate) added: BTreeSet<u32>,
    /// The units that a client has tried to retire.
    pub(crate) retired: BTreeSet<u32>,
    /// Each amount that was tried under each id, and whether it was confirmed.
    pub(crate) adjustments: BTreeMap<u32, BTreeMap<i64, bool>>,
}

/// The last that a reader of a service's feed has had of each subject.
#[derive(Default)]
pub(crate) struct KnownFeed {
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
            restored: None,
            strayed: BTreeSet::new(),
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
