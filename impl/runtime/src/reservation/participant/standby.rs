//! Instances that sell from one pool spoil each other's batches. So one that has had a conflict leaves the requests to a
//! senior instance, for as long as the store shows that one at work. It is only a hint, since revisions keep any choice safe.

use std::time::Duration;

use inlockstep_protocol::marks::Epochs;

use super::role::ParticipantRole;
use super::tables::JOURNAL;
use crate::driver::Queue;
use crate::store::{Connection, Result, Store, params};

/// Requests find nobody for up to twice this long after the senior's death, and are then sent again.
const LOOK_EVERY: Duration = Duration::from_millis(200);

pub(super) async fn until_outranked(store: &Store, queue: &Queue<ParticipantRole>) {
    queue.contended().await;
    while !is_senior_serving(store).await {
        queue.contended().await;
    }
}

pub(super) async fn until_needed(store: &Store) {
    while is_senior_serving(store).await {}
}

/// Whether, over the next moment, an instance with a lower epoch commits and somebody takes a reserve. Both are needed,
/// since an instance that has lost NATS still commits for its own clients.
async fn is_senior_serving(store: &Store) -> bool {
    let own = store.epoch();
    let seniors = move |connection: &mut Connection| -> Result<Epochs> {
        Ok(connection.epochs()?.marks().filter(|mark| Some(mark.epoch) < own).collect())
    };
    let Ok((before, seq)) = store.read(move |it| Ok((seniors(it)?, it.last_seq(&JOURNAL)?))).await else {
        return false;
    };
    tokio::time::sleep(LOOK_EVERY).await;
    let sql = "SELECT seq FROM stock_journal WHERE seq > ?1 AND outcome IN ('held', 'refused') LIMIT 1";
    let look =
        move |it: &mut Connection| Ok(seniors(it)? != before && it.one(sql, &params![seq], |_| Ok(()))?.is_some());
    store.read(look).await.unwrap_or(false)
}
