//! Timers are a `due` column. Any instance fires any of them, so none dies with the instance that set it.

use std::time::Duration;

use inlockstep_protocol::{OrderId, Time};

use super::Trouble;
use crate::clock;
use crate::driver::Queue;
use crate::roles::Role;
use crate::store::{Store, row};

const LOOK_EVERY: Duration = Duration::from_millis(100);
const PAGE: usize = 512;

pub(crate) const DUE_ORDERS: &str = "SELECT id FROM orders WHERE due <= ?1 ORDER BY due LIMIT ?2";
pub(crate) const DUE_HOLDS: &str = "SELECT order_id FROM holds WHERE due <= ?1 ORDER BY due LIMIT ?2";

/// Gives the driver the input that `fire` makes, for each subject that the query finds `due`.
pub(crate) async fn run<R: Role>(store: Store, due: &'static str, queue: Queue<R>, fire: fn(OrderId, Time) -> R::Job) {
    let mut trouble = Trouble::default();
    loop {
        let fired = async {
            let orders =
                store.read(|connection| connection.all(due, &row![clock::now(), PAGE], |row| row.take())).await?;
            queue.run_all(orders.into_iter().map(|order| fire(order, clock::now()))).await
        };
        if trouble.note("fire timers", fired.await).is_none_or(|outcomes| outcomes.len() < PAGE) {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}
