//! How much of the coordinator's journal is known to be on disk. The feed shows no more than that, since a power cut
//! could take the rest, and give its numbers to other entries.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use inlockstep_protocol::reservation::coordinator::Outcome;
use tokio::sync::Mutex;

use super::tables::JOURNAL;
use crate::store::{Connection, Result, Store};

#[derive(Clone, Default)]
pub(crate) struct Synced {
    through: Arc<AtomicI64>,
    /// Readers that wait here share one sync.
    syncing: Arc<Mutex<()>>,
}

impl Synced {
    /// The number of an entry that no power cut can take, nor any before it.
    pub(crate) fn through(&self) -> i64 {
        self.through.load(Relaxed)
    }

    /// Takes that to the entry `seq`, or to the journal's end. It writes only if the last entry was not synced.
    pub(crate) async fn reach(&self, store: &Store, seq: i64) -> Result<i64> {
        let _turn = self.syncing.lock().await;
        if self.through() < seq {
            match store.read(last_entry).await? {
                Some((last, is_synced)) if !is_synced && last > self.through() => {
                    self.through.fetch_max(store.blocking(|store| store.sync(&JOURNAL)).await?, Relaxed)
                }
                last => self.through.fetch_max(last.map_or(0, |(last, _)| last), Relaxed),
            };
        }
        Ok(self.through())
    }
}

/// Its number, and whether its commit was synced.
fn last_entry(connection: &mut Connection) -> Result<Option<(i64, bool)>> {
    connection.one("SELECT seq, outcome FROM order_journal ORDER BY seq DESC LIMIT 1", &[], |row| {
        let name: String = row.get("outcome")?;
        Ok((row.get("seq")?, Outcome::from_name(&name).is_some_and(Outcome::must_sync)))
    })
}
