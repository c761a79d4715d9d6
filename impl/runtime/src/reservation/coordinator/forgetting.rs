//! Finds the orders that are to forget: those that retention prunes, and those that quote an erased record.

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::Order;
use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Signal};

use super::role::CoordinatorRole;
use super::tables::{JOURNAL, ORDERS, read_whole};
use super::tasks::input;
use crate::driver::run_under_lock;
use crate::retention::{Place, Pruner, Stretch};
use crate::store::{self, CHUNK_ROWS, Connection, Result, params};

pub(crate) static PRUNER: Pruner = Pruner { journal: &JOURNAL, prune };

/// The orders whose last entry is in the stretch.
fn prune(connection: &mut Connection, Stretch { after, through, .. }: Stretch) -> Result<Option<Place>> {
    let own = "FROM order_journal AS l WHERE l.created_at = j.created_at AND l.order_id = j.order_id";
    let sql = format!(
        "SELECT order_id, CASE WHEN entered = 1 THEN seq ELSE (SELECT max(l.seq + 0) {own} AND l.entered = 1) END AS shown
         FROM order_journal AS j
         WHERE seq > ?1 AND seq <= ?2 AND phase IN ('committed', 'aborted') AND NOT EXISTS (SELECT 1 {own} AND l.seq + 0 > j.seq)"
    );
    let (jobs, shown): (Vec<_>, Vec<_>) = connection
        .all(&sql, &params![after, through], |row| {
            Ok((input(row.get("order_id")?, Signal::Prune), row.get::<Option<i64>>("shown")?))
        })?
        .into_iter()
        .unzip();
    let pruned = shown.into_iter().zip(forget(connection, &jobs)?).filter(|(_, is_pruned)| *is_pruned);
    Ok(pruned.map(|(shown, _)| (shown.unwrap_or(0), 0)).max())
}

/// Runs turns that send nothing, under the journal's lock, and says of each whether it has changed its order.
pub(crate) fn forget(connection: &mut Connection, jobs: &[Input]) -> Result<Vec<bool>> {
    // Only messages name the database.
    let (role, mut changed) = (CoordinatorRole::new(Coordinator { database: store::new_database_id() }), Vec::new());
    // A turn loads its order, which may be large.
    for jobs in jobs.chunks(CHUNK_ROWS) {
        changed.extend(run_under_lock(&role, connection, jobs)?.1.iter().map(|turn| turn.stepped.changed()));
    }
    Ok(changed)
}

/// Where to look for orders that quote a record.
#[derive(Clone, Copy)]
pub(crate) enum Quoting {
    /// By their own numbers. SQLite gives a new order that of a pruned one, so these cannot show what is new.
    Stored,
    /// By the numbers of their entries. Any turn may have stored a quote.
    Journalled,
}

/// The orders that quote any record, of those whose numbers are past `after` and up to `through`.
pub(crate) fn quoting(
    connection: &mut Connection,
    how: Quoting,
    after: i64,
    through: i64,
) -> Result<Vec<(OrderId, Order)>> {
    let which = match how {
        Quoting::Stored => "seq > ?1 AND seq <= ?2 AND quoting = 1",
        Quoting::Journalled => {
            "id IN (SELECT order_id FROM order_journal WHERE seq > ?1 AND seq <= ?2) AND quoting + 0 = 1"
        }
    };
    let sql = format!("SELECT {} FROM orders WHERE {which}", ORDERS.column_list());
    connection.all(&sql, &params![after, through], |row| Ok((row.get("id")?, read_whole(row)?)))
}
