//! The calls of `place`, `confirm` and `cancel`, as the application's transactions leave them in the queue.

use inlockstep_protocol::{Key, Name, Time};
use xxhash_rust::xxh3::xxh3_128;

use super::change::bytes;
use super::functions::Function;
use super::install::install_functions;
pub(crate) use super::queue::Floors;
use super::tables::QUEUE;
use crate::clock;
use crate::config::ORDER_CALLS;
use crate::replication::replica::tables::{CAPTURED_LETTER, DEAD_LETTERS};
use crate::store::{Changes, Connection, PageRequest, Result, Weigh, cells, params};

/// The name that their rows of the queue, and their dead letters, have in place of a collection's.
pub(crate) fn queue() -> Name {
    ORDER_CALLS.parse().expect("this is a name")
}

pub(crate) fn install(connection: &mut Connection) -> Result<()> {
    install_functions(connection, Function::order_calls)
}

/// A row of the queue.
pub(crate) struct Call {
    pub(crate) seq: i64,
    pub(crate) function: String,
    pub(crate) id: Option<Vec<u8>>,
    pub(crate) order: Option<Vec<u8>>,
    pub(crate) at: Time,
}

impl Weigh for Call {
    fn weight(&self) -> usize {
        self.order.as_ref().map_or(0, Vec::len)
    }
}

/// The number of the last call past `floor`, if there is one.
pub(crate) fn last(connection: &mut Connection, floor: i64) -> Result<Option<i64>> {
    let sql = "SELECT seq FROM capture_queue WHERE collection = ?1 AND seq > ?2 ORDER BY seq DESC LIMIT 1";
    connection.one(sql, &params![ORDER_CALLS, floor], |row| row.get("seq"))
}

/// A page of the calls up to the number `last`.
pub(crate) fn read(connection: &mut Connection, page: PageRequest<i64>, last: i64) -> Result<Vec<Call>> {
    let sql = format!(
        "SELECT seq, source, {} AS key, {} AS value, at FROM capture_queue
         WHERE collection = ?3 AND seq > ?1 AND seq <= ?4 ORDER BY seq LIMIT ?2",
        bytes("key"),
        bytes("value")
    );
    let page = page.read(connection, &sql, "seq", &params![ORDER_CALLS, last], |row| {
        let (seq, function, at) = (row.get("seq")?, row.get("source")?, row.get("at")?);
        Ok(Call { seq, function, id: row.get("key")?, order: row.get("value")?, at })
    });
    Ok(page?.items)
}

/// Takes calls out of the queue, and keeps each that was refused as a dead letter with that reason. Only the instance
/// that takes a call out writes its letter, since a rival that comes late may be refused what has been done.
pub(crate) fn finish(connection: &mut Connection, calls: &[(Call, Option<String>)]) -> Result<()> {
    let (mut taken, mut changes) = (Vec::<i64>::new(), Changes::new(&QUEUE));
    let refused = calls.iter().filter_map(|(call, reason)| Some((call, reason.as_ref()?)));
    let keys = refused.clone().map(|(call, _)| params![ORDER_CALLS, call.seq]);
    connection.select_columns(&QUEUE, &[], keys, |row| row.get("seq").map(|seq| taken.push(seq)))?;
    calls.iter().for_each(|(call, _)| changes.delete(&QUEUE, cells! { collection: ORDER_CALLS, seq: call.seq }));
    for (Call { seq, function, id, order, at }, reason) in refused.filter(|(call, _)| taken.contains(&call.seq)) {
        let key = id.as_deref().and_then(|id| str::from_utf8(id).ok()?.parse::<Key>().ok());
        tracing::error!(
            function,
            order = key.as_ref().map(Key::as_str),
            "a call is refused, and kept as a dead letter"
        );
        let letter = cells! {
            id: format!("{:032x}", xxh3_128(format!("{ORDER_CALLS} {seq} {} {}", at.0, clock::now().0).as_bytes())),
            collection: ORDER_CALLS,
            key: key.map(|key| key.to_string()).unwrap_or_default(),
            letter: CAPTURED_LETTER,
            number: None::<i64>,
            at: clock::now(),
            reason: format!("`{function}` is refused: {reason}").replace('\0', "\u{fffd}"),
            payload: order.as_deref().unwrap_or_default(),
            headers: "{}",
        };
        changes.insert(&DEAD_LETTERS, letter);
    }
    connection.write(&changes)
}
