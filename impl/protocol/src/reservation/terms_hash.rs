//! The hash of an order's terms. Tombstones store it and cannot be migrated, so the bytes that it covers never change.

use alloc::vec::Vec;
use core::time::Duration;

use serde::Serialize;

use super::terms::{Confirm, Line, Quote, Terms};
use crate::replication::Fingerprint;
use crate::{Json, Name, PoolName, UnitId};

#[derive(Serialize)]
struct Outline<'a> {
    lines: Vec<Units<'a>>,
    confirm: Confirm,
    #[serde(skip_serializing_if = "Option::is_none")]
    ttl: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<&'a Json>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Units<'a> {
    participant: &'a Name,
    pool: &'a PoolName,
    quantity: usize,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    units: &'a [UnitId],
    #[serde(skip_serializing_if = "Option::is_none")]
    quote: Option<&'a Quote>,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct AmountAndData<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<&'a Json>,
}

fn split(Line { participant, pool, want, data, quote }: &Line) -> (Units<'_>, AmountAndData<'_>) {
    let units = Units { participant, pool, quantity: want.quantity(), units: want.named(), quote: quote.as_ref() };
    (units, AmountAndData { amount: want.amount(), data: data.as_ref() })
}

/// Terms that mean the same have the same hash.
pub(super) fn hash(terms: &Terms) -> Fingerprint {
    let Terms { lines, confirm, ttl, metadata } = &terms.sorted();
    let mut lines: Vec<_> = lines.iter().map(split).collect();
    lines.sort();
    let units = lines.iter().map(|(units, _)| *units).collect();
    let outline = Outline { lines: units, confirm: *confirm, ttl: *ttl, metadata: metadata.as_ref() };
    if lines.iter().all(|(_, rest)| *rest == AmountAndData::default()) {
        lines.clear();
    }
    Fingerprint::of(&serde_json::to_vec(&(outline, lines)).expect("these have only text for keys"))
}
