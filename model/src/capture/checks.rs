//! What a capture promises, and its witnesses.

use inlockstep_protocol::replication::capture::Cause;
use inlockstep_protocol::{Property, Violation};

use super::{Capture, Change, Environment, Event, key};
use crate::bounds::ReplicationBounds;
use crate::system::machines::{Breach, WitnessSpec};
use crate::{Claim, Kind};

pub(crate) const IN_COMMIT_ORDER: Claim = Claim::safety(
    "in-commit-order",
    "the owner takes each committed change of a row once, in order, and never goes back to an earlier state of it",
);
const CONVERGES: Claim = Claim {
    name: Property::Converges.name(),
    meaning: "the owner's records come to equal the table, and no change stays in the queue",
    kind: Kind::Liveness,
};

pub(crate) fn claims() -> Vec<Claim> {
    vec![IN_COMMIT_ORDER, CONVERGES]
}

/// Whether the event commits a turn that has such a change.
fn takes(database: &Environment, event: Event, is_wanted: impl Fn(&Change) -> bool) -> bool {
    let Event::Take(instance) = event else { return false };
    let turn = database.turns[usize::from(instance)].iter().map(|read| &read.turn);
    turn.flat_map(|turn| turn.taken.iter().chain(&turn.mended)).any(is_wanted)
}

/// The witnesses that these bounds leave room for.
pub(crate) fn witnesses(bounds: &ReplicationBounds) -> Vec<WitnessSpec<Capture>> {
    let queued = WitnessSpec::event("queued", "a change is taken from the queue", |database: &Environment, event| {
        takes(database, event, |change| change.is_queued)
    });
    let copied = WitnessSpec::event("copied", "the sweep writes a row", |database: &Environment, event| {
        takes(database, event, |change| !change.is_queued && !change.row.is_deleted)
    });
    let swept =
        WitnessSpec::event("swept", "the sweep deletes a record whose row is gone", |database: &Environment, event| {
            takes(database, event, |change| !change.is_queued && change.row.is_deleted)
        });
    let mended = WitnessSpec::event(
        "mended",
        "a sweep that nothing asked for mends a record",
        |database: &Environment, event| {
            !database.sweep.is_asked() && takes(database, event, |change| !change.is_queued)
        },
    );
    let again = WitnessSpec::event(
        "asked-again",
        "a sweep is asked for while one is under way",
        |database: &Environment, event| matches!(event, Event::Take(_)) && database.sweep.cause == Cause::AskedAgain,
    );
    let late = WitnessSpec::event(
        "late",
        "a change is taken while one with a lower id is open",
        |database: &Environment, event| {
            let has_open_first = database.queue.first().is_some_and(|entry| !entry.is_committed);
            has_open_first && takes(database, event, |change| change.is_queued)
        },
    );
    let conflict = WitnessSpec::event(
        "conflict",
        "a commit makes another instance read again",
        |database: &Environment, event| matches!(event, Event::Take(_)) && database.turns.iter().flatten().count() > 1,
    );
    let all = [
        (true, queued),
        (true, copied),
        (bounds.deletes && bounds.bypass, swept),
        (bounds.bypass, mended),
        (bounds.bypass, again),
        (bounds.keys > 1, late),
        (bounds.instances > 1, conflict),
    ];
    all.into_iter().filter_map(|(has_room, witness)| has_room.then_some(witness)).collect()
}

fn shown(price: Option<u32>) -> String {
    price.map_or("nothing".to_owned(), |price| format!("price {price}"))
}

/// Checks a write that the owner is about to make.
pub(super) fn order(database: &Environment, change: Change) -> Option<Breach> {
    let (name, position, taken) = (key(change.key), change.row.position, database.taken[usize::from(change.key)]);
    // A change that a flawed reader has passed is never taken, which is for `converges` to find.
    let mut queued = database.queue.iter().filter(|entry| !entry.is_passed).map(|entry| entry.change);
    let fact = if position < taken {
        let (old, new) = (shown(change.row.price()), shown(database.recorded(change.key)));
        format!("the owner's record of {name} goes back from {new} to {old}")
    } else if position == taken && change.is_queued {
        format!("the owner takes a change of {name} that it has already")
    } else if queued.any(|earlier| earlier.key == change.key && earlier.row.position < position) {
        format!("the owner passes over a committed change of {name}")
    } else {
        return None;
    };
    Some(Breach { property: IN_COMMIT_ORDER.name, fact })
}

pub(super) fn converged(database: &Environment, index: u8) -> Result<(), Violation> {
    let name = key(index);
    let (row, record) = (database.row(index).price(), database.recorded(index));
    let detail = if row != record {
        format!("the table has {} for {name}, and the owner has {}", shown(row), shown(record))
    } else if database.queue.iter().any(|entry| entry.change.key == index && !entry.is_passed) {
        format!("a change of {name} stays in the queue")
    } else if database.sweep.is_asked() || !database.detached.is_empty() {
        "a sweep that was asked for is not finished".to_owned()
    } else {
        return Ok(());
    };
    Err(Violation { property: Property::Converges, subject: name.to_string(), detail })
}
