//! What a role keeps of its last commits, so that it need not load that again.

use inlockstep_protocol::OrderId;
use rustc_hash::FxHashMap;

/// A role remembers so many rows at most, and none that is larger.
pub(crate) const MOST_REMEMBERED: usize = 4096;
pub(crate) const REMEMBERED_BYTES: usize = 2048;

/// A row for each of some orders.
pub(crate) struct Memory<Row>(FxHashMap<OrderId, Row>);

impl<Row> Default for Memory<Row> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<Row> Memory<Row> {
    pub(crate) fn get(&self, order: &OrderId) -> Option<&Row> {
        self.0.get(order)
    }

    pub(crate) fn get_mut(&mut self, order: &OrderId) -> Option<&mut Row> {
        self.0.get_mut(order)
    }

    /// Replaces or forgets an order's row. A full memory starts anew, since other instances may have finished its orders.
    pub(crate) fn set(&mut self, order: OrderId, row: Option<Row>) {
        let Some(row) = row else { return drop(self.0.remove(&order)) };
        if self.0.len() == MOST_REMEMBERED {
            self.0.clear();
        }
        self.0.insert(order, row);
    }
}
