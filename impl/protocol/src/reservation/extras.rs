//! What lines and answers carry beyond their units: amounts, the client's data, and a participant's own words.
//!
//! A line with an amount is a [`Line`] of no units, so two-phase commit treats it like any other.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{BadOrder, Line, Terms};
use crate::{Json, Name};

/// What one line has beside its [`Line`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Extra {
    /// How much it wants of a counted pool, in place of units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<u64>,
    /// What the client has to tell the line's participant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
}

impl Extra {
    /// The extra with these parts.
    pub const fn new(amount: Option<u64>, data: Option<Json>) -> Self {
        Self { amount, data }
    }
}

static NO_EXTRA: Extra = Extra::new(None, None);

/// An [`Extra`] for each of some lines, in their order. It is empty if none of them has any.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Extras(Vec<Extra>);

impl FromIterator<Extra> for Extras {
    fn from_iter<I: IntoIterator<Item = Extra>>(extras: I) -> Self {
        let extras: Vec<_> = extras.into_iter().collect();
        if extras.iter().all(|extra| *extra == NO_EXTRA) { Self::default() } else { Self(extras) }
    }
}

impl Extras {
    /// The limit on the `data` of an order, over all lines.
    pub const MAX_DATA_BYTES: usize = 64 << 10;

    /// Whether no line has an amount or data.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The extra of the line at this position.
    pub fn of(&self, line: usize) -> &Extra {
        self.0.get(line).unwrap_or(&NO_EXTRA)
    }

    /// Those of an order's lines at one participant, as [`Terms::wants`] lists them.
    pub fn at(&self, terms: &Terms, participant: &Name) -> Self {
        let lines = terms.lines.iter().zip(&self.0).filter(|(line, _)| line.participant == *participant);
        lines.map(|(_, extra)| extra.clone()).collect()
    }

    /// The amounts alone.
    pub fn amounts(&self) -> Amounts {
        self.0.iter().map(|extra| extra.amount.unwrap_or(0)).collect()
    }

    /// The same without any `data`.
    #[must_use]
    pub fn without_data(&self) -> Self {
        self.0.iter().map(|extra| Extra::new(extra.amount, None)).collect()
    }

    /// The size of all `data`.
    pub fn data_bytes(&self) -> usize {
        self.0.iter().flat_map(|extra| &extra.data).map(|data| data.as_str().len()).sum()
    }

    /// Refuses an amount for a participant that would read its line as one of no units. Like
    /// [`Terms::check_participants`], this depends on the configuration.
    pub fn check_participants(&self, terms: &Terms, takes_amounts: impl Fn(&Name) -> bool) -> Result<(), BadOrder> {
        let is_misread = |(line, extra): (&Line, &Extra)| extra.amount.is_some() && !takes_amounts(&line.participant);
        match terms.lines.iter().zip(&self.0).position(is_misread) {
            Some(index) => Err(BadOrder::TakesNoAmounts(index, terms.lines[index].participant.clone())),
            None => Ok(()),
        }
    }

    /// The lines that have an extra, with it, in a form that does not depend on their sequence.
    pub(super) fn sorted(&self, terms: &Terms) -> Vec<(Line, &Extra)> {
        let mut lines: Vec<_> = terms.lines.iter().cloned().zip(&self.0).collect();
        lines.iter_mut().for_each(|(line, _)| line.units.sort());
        lines.sort();
        lines
    }
}

/// An amount for each of some lines, with 0 for a line of units. It is empty if none of them has one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Amounts(Vec<u64>);

impl FromIterator<u64> for Amounts {
    fn from_iter<I: IntoIterator<Item = u64>>(amounts: I) -> Self {
        let amounts: Vec<_> = amounts.into_iter().collect();
        if amounts.iter().all(|amount| *amount == 0) { Self::default() } else { Self(amounts) }
    }
}

impl Amounts {
    /// The largest amount, and the largest size of a counted pool. JavaScript still reads it exactly.
    pub const MAX: u64 = (1 << 53) - 1;

    /// Whether no line has an amount.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The amount of the line at this position, if it has one.
    pub fn of(&self, line: usize) -> Option<u64> {
        self.0.get(line).copied().filter(|amount| *amount > 0)
    }

    pub(super) fn as_slice(&self) -> &[u64] {
        &self.0
    }
}

/// What a participant's vote has beside its [`Answer`](super::Answer).
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Note {
    /// With a yes: the amounts that are held.
    #[serde(skip_serializing_if = "Amounts::is_empty")]
    pub amounts: Amounts,
    /// With a yes: what the participant has to tell the client.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
    /// With a no: why it refuses, where that is not a lack of stock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// With a no: why the pool cannot serve its line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Note {
    /// How much of a reason or a detail is kept.
    pub const MAX_TEXT_BYTES: usize = 1024;

    /// The note of a yes that holds these amounts.
    pub fn holding(amounts: Amounts) -> Self {
        Self { amounts, ..Self::default() }
    }
}

/// The part of another program's text that is kept.
pub(super) fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(Note::MAX_TEXT_BYTES)].into()
}
