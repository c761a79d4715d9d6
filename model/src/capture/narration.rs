//! A capture's steps and states in words. It has no messages, so nothing asks for their names or their turns.

use inlockstep_protocol::Time;
use inlockstep_protocol::replication::capture::{Snapshot, Turn};

use super::{Capture, Change, Event, RowState, key};
use crate::moves::{Act, Packet, Replayable};
use crate::narration::{Description, Narration, PartyTable, list, possessive};
use crate::system::machines::Party;
use crate::system::{State, System, TurnPlan};
use crate::variant::Stage;
use crate::view::MarkKind::Note;

const OWNER: Party = Party::Service(0);

fn value(row: RowState) -> String {
    row.price().map_or("deleted".to_owned(), |price| format!("price {price}"))
}

fn noun(change: Change) -> String {
    let source = if change.is_queued { "queued" } else { "snapshot's" };
    match change.row.price() {
        Some(price) => format!("the {source} price {price} of {}", key(change.key)),
        None => format!("the {source} delete of {}", key(change.key)),
    }
}

fn deed(change: Change) -> String {
    match change.row.price() {
        Some(price) => format!("sets ticket {} to price {price}", key(change.key)),
        None => format!("deletes ticket {}", key(change.key)),
    }
}

fn stage(snapshot: &Snapshot) -> &'static str {
    match snapshot {
        Snapshot::Draining => "taking the queue",
        Snapshot::Sweeping(_) => "looking for records without a row",
        Snapshot::Copying(_) => "copying rows",
        _ => "done",
    }
}

fn what_is_read(turn: &Turn<Change>) -> String {
    if turn.changes.is_empty() { "no change".to_owned() } else { list(turn.changes.iter().copied().map(noun)) }
}

impl Capture {
    fn what_is_committed(&self, turn: &Turn<Change>) -> String {
        let written = turn.changes.iter().filter(|change| change.is_queued || !self.detaches_snapshot());
        let writes = written.map(|&change| format!("writes {}", noun(change)));
        let progress = turn.snapshot.iter().map(|snapshot| format!("stores that the snapshot is {}", stage(snapshot)));
        list(writes.chain(progress))
    }
}

impl Narration for Capture {
    const BROKER_AFTER: Option<usize> = None;

    fn label(&self, _: &()) -> String {
        unreachable!("a capture has no messages")
    }

    fn noun(&self, message: &()) -> String {
        self.label(message)
    }

    fn request(&self, message: &()) -> String {
        self.label(message)
    }

    fn clause(system: &System<Self>, _: &TurnPlan<Self>, _: Stage) -> String {
        system.world.label(&())
    }

    fn no_commit_clause(_: &TurnPlan<Self>) -> Option<&'static str> {
        None
    }

    fn commit_label(system: &System<Self>, _: &TurnPlan<Self>) -> String {
        system.world.label(&())
    }

    fn describe(system: &System<Self>, before: &State<Self>, event: Event) -> Description {
        let (world, database) = (&system.world, &before.environment);
        let application = |sentence: String, label| Description::new(sentence).mark(Party::Client, Note, label);
        match event {
            Event::Begin(change) => {
                application(format!("a transaction {}, and its trigger queues that", deed(change)), "begin")
            }
            Event::Commit(change) => application(format!("the transaction on {} commits", key(change.key)), "commit"),
            Event::RollBack(change) => {
                application(format!("the transaction on {} rolls back", key(change.key)), "roll back")
            }
            Event::Bypass(change) => {
                application(format!("a migration {}, and no trigger notices", deed(change)), "alter")
            }
            Event::Notice => Description::new("tickets sees that the table was altered, and starts a snapshot".into())
                .mark(OWNER, Note, "new snapshot"),
            Event::Read { instance, is_small } => {
                let (reader, turn) = (Party::Instance(0, instance.into()), world.read(database, is_small));
                let what = turn.as_ref().map(what_is_read).unwrap_or_default();
                Description::new(format!("{} reads {what}", system.name(reader))).mark(reader, Note, "read")
            }
            Event::Take(instance) => {
                let (reader, turn) = (Party::Instance(0, instance.into()), &database.turns[usize::from(instance)]);
                let what = turn.as_ref().map(|turn| world.what_is_committed(turn)).unwrap_or_default();
                Description::new(format!("{} commits: it {what}", system.name(reader))).mark(reader, Note, "commit")
            }
            Event::WriteDetached => {
                let (owner, rows) = (possessive(system.name(OWNER)), list(database.detached.iter().copied().map(noun)));
                Description::new(format!("{owner} snapshot task writes {rows}")).mark(OWNER, Note, "write page")
            }
        }
    }

    fn tables(system: &System<Self>, state: &State<Self>) -> Vec<PartyTable> {
        let (keys, database) = (0..system.world.bounds.keys, &state.environment);
        let rows = keys.clone().map(|index| vec![key(index).to_string(), value(database.row(index))]);
        let queue = database.queue.iter().map(|entry| {
            let status = match (entry.is_committed, entry.is_passed) {
                (false, _) => "uncommitted",
                (true, false) => "waiting",
                (true, true) => "passed over",
            };
            vec![format!("{}: {}", key(entry.change.key), value(entry.change.row)), status.to_owned()]
        });
        let records = keys.map(|index| {
            let versions = &database.records[usize::from(index)];
            let latest = versions.last().map(|&row| [versions.len().to_string(), value(row)]);
            [key(index).to_string()].into_iter().chain(latest.unwrap_or_default()).collect()
        });
        vec![
            PartyTable::new(OWNER, "the application's table", vec!["key", "value"], rows.collect()),
            PartyTable::new(OWNER, "queue", vec!["change", "status"], queue.collect()),
            PartyTable::new(OWNER, "records", vec!["key", "version", "value"], records.collect()),
            PartyTable::new(OWNER, "snapshot", vec!["stage"], vec![vec![stage(&database.snapshot).to_owned()]]),
        ]
    }
}

impl Replayable for Capture {
    fn packet(&self, _: &()) -> Packet {
        unreachable!("a capture has no messages")
    }

    fn now(_: &TurnPlan<Self>) -> Option<Time> {
        None
    }

    fn act(_: &System<Self>, _: &State<Self>, _: Event) -> Act {
        Act::Capture
    }
}
