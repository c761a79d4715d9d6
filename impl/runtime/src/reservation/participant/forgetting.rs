//! How a participant forgets: ended holds shrink to tombstones, and the journal loses them and its changes of stock.

use std::time::Duration;

use inlockstep_protocol::reservation::participant::Participant;
use inlockstep_protocol::reservation::stock_book::{Input, Signal, State, StockBook};
use inlockstep_protocol::turn::Machine;

use super::tables::{HOLDS, JOURNAL, STEPS, StoredHold, TOMBSTONES, read_hold};
use crate::retention::{Place, Pruner, Stretch};
use crate::store::{Changes, Connection, Result, cells, params};

pub(crate) static PRUNER: Pruner = Pruner { journal: &JOURNAL, prune };

/// The holds whose last entry is in the stretch. The feed shows none of this journal.
fn prune(connection: &mut Connection, Stretch { after, through, until }: Stretch) -> Result<Option<Place>> {
    let sql = "SELECT h.* FROM stock_journal AS j CROSS JOIN holds AS h
               WHERE j.seq > ?1 AND j.seq <= ?2 AND j.outcome NOT IN ('held', 'assigned') AND h.order_id = j.order_id
                 AND NOT EXISTS (SELECT 1 FROM stock_journal AS l
                                 WHERE l.created_at = j.created_at AND l.order_id = j.order_id AND l.seq + 0 > j.seq)";
    // Pruning sends nothing and sets no timer, so neither setting plays a part.
    let book = StockBook::new(Participant { name: "any".parse().expect("this is a name"), hold_timer: Duration::ZERO });
    let mut pruned = Vec::new();
    connection.each(sql, &params![after, through], |row| {
        let StoredHold { order, hold, remarks, created_at } = read_hold(row)?;
        let mut state = State::default();
        (state.basic.hold, state.remarks) = (Some(hold), remarks);
        if book.step(&mut state, &Input::new(until, Signal::Prune(order.clone()))).changed {
            pruned.extend(state.basic.hold.map(|hold| StoredHold { order, hold, remarks: state.remarks, created_at }));
        }
        Ok(())
    })?;
    let mut changes = Changes::new(&JOURNAL);
    for StoredHold { order: order_id, hold, remarks, created_at } in &pruned {
        changes.delete(&HOLDS, cells! { order_id });
        changes.delete(&STEPS, cells! { created_at: *created_at, order_id });
        let tombstone =
            cells! { order_id, state: hold.state, coordinator: &hold.coordinator, recalled: remarks.recalled };
        changes.insert(&TOMBSTONES, tombstone);
    }
    connection.commit(&changes)?;
    let sql = "DELETE FROM stock_journal WHERE seq > ?1 AND seq <= ?2 AND order_id || '' IS NULL RETURNING seq";
    let of_stock = connection.all(sql, &params![after, through], |_| Ok(()))?;
    Ok((pruned.len() + of_stock.len() > 0).then_some((0, 0)))
}
