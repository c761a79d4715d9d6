//! A participant's part in retention: ended holds shrink to tombstones, and the journal loses its changes of stock.

use std::time::Duration;

use inlockstep_protocol::reservation::participant::{Participant, Signal};

use super::role::ParticipantRole;
use super::tables::JOURNAL;
use super::tasks::input;
use crate::driver::run_under_lock;
use crate::retention::{Place, Pruner, Stretch};
use crate::store::{Connection, Result, params};

pub(crate) static PRUNER: Pruner = Pruner { journal: &JOURNAL, prune };

/// The holds whose last entry is in the stretch. The feed shows none of this journal.
fn prune(connection: &mut Connection, Stretch { after, through, .. }: Stretch) -> Result<Option<Place>> {
    let sql = "SELECT order_id FROM stock_journal AS j
               WHERE seq > ?1 AND seq <= ?2 AND outcome NOT IN ('held', 'assigned') AND order_id || '' IS NOT NULL
                 AND NOT EXISTS (SELECT 1 FROM stock_journal AS l
                                 WHERE l.created_at = j.created_at AND l.order_id = j.order_id AND l.seq + 0 > j.seq)";
    let jobs = connection.all(sql, &params![after, through], |row| Ok(input(Signal::Prune(row.get("order_id")?))))?;
    // Pruning sends nothing and sets no timer, so neither setting plays a part.
    let participant = Participant { name: "any".parse().expect("this is a name"), hold_timer: Duration::ZERO };
    let (_, turns) = run_under_lock(&ParticipantRole::new(participant, None), connection, &jobs)?;
    let sql = "DELETE FROM stock_journal WHERE seq > ?1 AND seq <= ?2 AND order_id || '' IS NULL RETURNING seq";
    let of_stock = connection.all(sql, &params![after, through], |_| Ok(()))?;
    Ok((turns.iter().any(|turn| turn.stepped.changed()) || !of_stock.is_empty()).then_some((0, 0)))
}
