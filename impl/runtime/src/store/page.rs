//! Reading a list one page at a time, within limits on its rows and its bytes.

use super::connection::Connection;
use super::error::Result;
use super::value::{FromValue, Row, Value};

/// A page ends with the item that takes it past this size.
pub(crate) const PAGE_BYTES: usize = 2 << 20;
/// Rows are fetched this many at a time, so that a page of large ones loads few that it has no room for.
pub(crate) const CHUNK_ROWS: usize = 64;

/// Up to `limit` items whose place in their list is past `after`.
#[derive(Clone)]
pub(crate) struct PageRequest<P> {
    pub(crate) after: P,
    pub(crate) limit: usize,
}

/// A part of a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page<P, T> {
    /// The items, in the list's order.
    pub items: Vec<T>,
    /// The place of the last item, if more follow.
    pub next: Option<P>,
}

/// Roughly how many bytes an item takes in an answer. A page of items that are always small needs no limit but `limit`.
pub(crate) trait Weigh {
    fn weight(&self) -> usize {
        0
    }
}

impl<P: FromValue + Clone + Into<Value<'static>>> PageRequest<P> {
    /// Reads a page by a query whose `?1` is the place to go on after, `?2` the row limit, and the others `parameters`.
    /// It is sorted by the column `place`.
    pub(crate) fn read<T: Weigh>(
        self,
        connection: &mut Connection,
        sql: &str,
        place: &str,
        parameters: &[Value<'_>],
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Page<P, T>> {
        let Self { mut after, limit } = self;
        let mut items = Vec::new();
        let mut bytes = 0;
        loop {
            // One row past the limit tells whether there is a next page.
            let wanted = CHUNK_ROWS.min(limit + 1 - items.len());
            let parameters = [&[after.clone().into(), wanted.into()], parameters].concat();
            let mut found = 0;
            let mut is_full = false;
            connection.each(sql, &parameters, |row| {
                found += 1;
                is_full = items.len() == limit || bytes >= PAGE_BYTES;
                if !is_full {
                    after = row.get(place)?;
                    let item = read(row)?;
                    bytes += item.weight();
                    items.push(item);
                }
                Ok(())
            })?;
            if is_full || found < wanted {
                return Ok(Page { items, next: is_full.then_some(after) });
            }
        }
    }
}
