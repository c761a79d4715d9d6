//! Timers are a `due` column. Any instance fires any of them, so none dies with the instance that set it.

use std::time::Duration;

use inlockstep_protocol::{OrderId, Time};

use crate::clock;
use crate::driver::{Queue, Role};
use crate::failure_log::FailureLog;
use crate::store::{Connection, Result, Store};

const LOOK_EVERY: Duration = Duration::from_millis(100);
const PAGE: usize = 512;

/// Finds up to so many orders whose timers are due by a time, the earliest first.
type DueQuery = fn(&mut Connection, Time, usize) -> Result<Vec<OrderId>>;

/// Gives the driver the input that `fire` makes, for each subject that the query finds `due`.
pub(super) async fn run<R: Role>(store: Store, due: DueQuery, queue: Queue<R>, fire: fn(OrderId, Time) -> R::Job) {
    let mut failures = FailureLog::default();
    loop {
        let fired = async {
            let orders = store.read(move |connection| due(connection, clock::now(), PAGE)).await?;
            queue.run_all(orders.into_iter().map(|order| fire(order, clock::now()))).await
        };
        if failures.note("fire timers", fired.await).is_none_or(|outcomes| outcomes.len() < PAGE) {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}
