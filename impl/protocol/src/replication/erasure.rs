//! What an erasure keeps, and how an owner learns that it is complete: each replica gives a receipt for it.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Content, Event, Record, Version};
use crate::{DatabaseId, Key, Name};

named! {
    /// What an erasure leaves of a record.
    #[derive(Default)]
    pub enum Keep {
        /// The record is deleted.
        #[default]
        Nothing = "nothing",
        /// The record keeps its present value, and loses every earlier one.
        Current = "current",
    }
}

/// A key, and the version that its erasure added.
pub type Mark = (Key, Version);

/// The version of an erasure that kept nothing, which needs no store to be told. It has no chain, and so fits any history.
pub fn event((key, version): Mark) -> Event {
    Event { erased: Some(version), ..Event::of(key, Record { version, content: Content::Deleted }) }
}

/// A replica's word that nothing of its service has a value from before these marks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// Which service.
    pub service: Name,
    /// Which erasures.
    pub marks: Vec<Mark>,
}

/// The databases that an owner has heard from under one replica's name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Databases {
    /// The one that spoke last.
    pub last: Option<DatabaseId>,
    /// The others. No erasure reaches their values, so they count until an operator says that they are deleted.
    pub abandoned: BTreeSet<DatabaseId>,
}

impl Databases {
    /// Says whether another database than the last is speaking, for which the replica's earlier receipts say nothing.
    pub fn hear(&mut self, database: &DatabaseId) -> bool {
        let before = self.last.replace(database.clone());
        self.abandoned.extend(before.clone());
        self.abandoned.remove(database);
        before != self.last
    }

    /// Whether the last one's receipt is true of the whole service.
    pub fn can_give_receipts(&self) -> bool {
        self.abandoned.is_empty()
    }
}

/// The `replicas` that an erasure waits for. It is complete when there are none, and its stream is scrubbed.
pub fn awaited<'a>(replicas: &'a [Name], receipts: &'a BTreeSet<Name>) -> impl Iterator<Item = &'a Name> {
    replicas.iter().filter(|replica| !receipts.contains(*replica))
}
