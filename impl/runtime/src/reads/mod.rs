//! What clients and operators read from a service's store. Nothing here changes a row.

pub(crate) mod feed;
pub(crate) mod orders;
pub(crate) mod records;
pub(crate) mod status;
pub(crate) mod stock;

use crate::store::{Connection, FromValue, Result, Row, Value};

/// A page ends with the item that takes it past this size.
const PAGE_BYTES: usize = 2 << 20;
/// Rows are fetched this many at a time, so that a page of large ones loads few that it has no room for.
const CHUNK_ROWS: usize = 64;

/// Up to `limit` items whose place in their list is past `after`.
#[derive(Clone)]
pub(crate) struct Span<P> {
    pub(crate) after: P,
    pub(crate) limit: usize,
}

pub(crate) struct Page<P, T> {
    pub(crate) items: Vec<T>,
    /// The place of the last item, if more follow.
    pub(crate) next: Option<P>,
}

/// Roughly how many bytes an item takes in an answer. A page of items that are always small needs no limit but `limit`.
trait Weigh {
    fn weight(&self) -> usize {
        0
    }
}

impl<P: FromValue + Clone + Into<Value<'static>>> Span<P> {
    /// Reads a page by a query whose `?1` is the place to go on after, `?2` the row limit, and the others `parameters`.
    /// Its first column is the row's place, and `read` takes the rest.
    fn page<T: Weigh>(
        self,
        connection: &mut Connection,
        sql: &str,
        parameters: &[Value<'_>],
        mut read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Page<P, T>> {
        let (Self { mut after, limit }, mut items, mut bytes) = (self, Vec::new(), 0);
        loop {
            // One row past the limit tells whether there is a next page.
            let wanted = CHUNK_ROWS.min(limit + 1 - items.len());
            let parameters = [&[after.clone().into(), wanted.into()], parameters].concat();
            let (mut found, mut is_full) = (0, false);
            connection.each(sql, &parameters, |row| {
                found += 1;
                is_full = items.len() == limit || bytes >= PAGE_BYTES;
                if !is_full {
                    after = row.take()?;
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
