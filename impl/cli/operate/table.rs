//! The API's JSON as tables.

use std::collections::BTreeMap;
use std::{fmt, io};

use comfy_table::{Table, presets};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::output::outln;

/// A piece of an answer. It stays as text, so that numbers keep every digit.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Item(Box<RawValue>);

impl Item {
    /// A member of an object, unless it is absent or null.
    pub(super) fn get(&self, name: &str) -> Option<Self> {
        let members: BTreeMap<&str, &RawValue> = serde_json::from_str(self.0.get()).ok()?;
        members.get(name).filter(|member| member.get() != "null").map(|member| Self((*member).to_owned()))
    }

    /// The items of a member that is a list.
    pub(super) fn items(&self, name: &str) -> Vec<Self> {
        self.get(name).and_then(|list| serde_json::from_str(list.0.get()).ok()).unwrap_or_default()
    }

    /// A member for people: text without quotes, a list without brackets, and nothing for null.
    pub(super) fn text(&self, name: &str) -> String {
        self.get(name).map(|member| member.plain()).unwrap_or_default()
    }

    /// A member that is a count. `true` counts as 1, and anything else as 0.
    pub(super) fn count(&self, name: &str) -> u64 {
        let text = self.text(name);
        text.parse().unwrap_or(u64::from(text == "true"))
    }

    /// The items of a list, or else just itself.
    pub(super) fn each(self) -> Vec<Self> {
        serde_json::from_str(self.0.get()).unwrap_or_else(|_| vec![self])
    }

    pub(super) fn plain(&self) -> String {
        if let Ok(items) = serde_json::from_str::<Vec<Self>>(self.0.get()) {
            return items.iter().map(Self::plain).collect::<Vec<_>>().join(", ");
        }
        serde_json::from_str(self.0.get()).unwrap_or_else(|_| self.to_string())
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.get())
    }
}

pub(super) enum Column {
    /// The member of this name, for people.
    Text(&'static str),
    /// A heading, and how to fill its cells.
    Made(&'static str, fn(&Item) -> String),
}

impl Column {
    pub(super) fn heading(&self) -> &'static str {
        let (Self::Text(name) | Self::Made(name, _)) = self;
        name
    }

    pub(super) fn cell(&self, item: &Item) -> String {
        match self {
            Self::Text(name) => delimited(&item.text(name)),
            Self::Made(_, cell) => cell(item),
        }
    }
}

pub(super) fn print(columns: &[Column], items: &[Item]) -> io::Result<()> {
    let rows = items.iter().map(|item| columns.iter().map(|column| column.cell(item)).collect());
    print_rows(&columns.iter().map(Column::heading).collect::<Vec<_>>(), rows)
}

pub(crate) fn print_rows(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<()> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.set_header(headings.iter().map(|heading| heading.replace('_', " ").to_uppercase()));
    for row in rows {
        table.add_row(row.iter().map(|cell| if cell.is_empty() { "-".to_owned() } else { printable(cell) }));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    outln!("{}", table.trim_fmt())
}

/// Another program's payload must not steer the operator's terminal, nor turn a line's text around.
pub(super) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_unseen = matches!(
            character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}'
        );
        if character.is_control() || is_unseen {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown
}

/// An id or a key, in quotation marks if a space at either end would otherwise go unseen.
pub(super) fn delimited(name: &str) -> String {
    if name.trim() == name { name.into() } else { format!("\"{name}\"") }
}
