//! The W3C trace context of each order's latest request, for the calls and the log entries that follow from it.
//!
//! No rule depends on it, so it is not stored, and only the instance that took the request knows it.

use std::collections::HashMap;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};

use inlockstep_protocol::OrderId;

/// At least this many of the latest orders are remembered, and at most twice as many.
const REMEMBERED: usize = 8192;

/// Newer orders, and older ones.
type Generations = [HashMap<OrderId, Arc<str>>; 2];

#[derive(Clone, Default)]
pub(crate) struct Traces(Arc<Mutex<Generations>>);

impl Traces {
    /// A request without a valid `traceparent` belongs to no trace, and not to that of the request before.
    pub(crate) fn note(&self, order: &OrderId, traceparent: Option<&str>) {
        let [newer, older] = &mut *self.lock();
        older.remove(order);
        let Some(traceparent) = traceparent.and_then(version_0) else {
            newer.remove(order);
            return;
        };
        if newer.len() == REMEMBERED {
            *older = mem::take(newer);
        }
        newer.insert(order.clone(), traceparent.into());
    }

    pub(super) fn of(&self, order: &OrderId) -> Option<Arc<str>> {
        self.lock().iter().find_map(|generation| generation.get(order).cloned())
    }

    fn lock(&self) -> MutexGuard<'_, Generations> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

/// A later version may have more fields, and is passed on without them.
fn version_0(traceparent: &str) -> Option<String> {
    let mut fields = traceparent.split('-');
    let mut hex = |digits: usize| {
        fields
            .next()
            .filter(|it| it.len() == digits && it.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')))
    };
    let (version, trace, parent, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
    let is_zero = |id: &str| id.bytes().all(|digit| digit == b'0');
    let is_valid =
        version != "ff" && !is_zero(trace) && !is_zero(parent) && (version != "00" || fields.next().is_none());
    is_valid.then(|| format!("00-{trace}-{parent}-{flags}"))
}
