//! A capture's steps and states in words. It has no messages, so nothing asks for their names or their turns.

use inlockstep_protocol::Time;
use inlockstep_protocol::replication::capture::{self, Sweep};

use super::{Capture, Change, Event, Read, RowState, key};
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
    let source = if change.is_queued { "queued" } else { "sweep's" };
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

fn stage(sweep: &Sweep) -> &'static str {
    match sweep.stage {
        capture::Stage::Draining => "taking the queue",
        capture::Stage::Records(_) => "looking for records without a row",
        capture::Stage::Rows(_) => "comparing rows",
        capture::Stage::Done => "done",
    }
}

fn what_is_read(Read { turn, has_request }: &Read) -> String {
    let changes = turn.taken.iter().chain(&turn.mended).copied().map(noun);
    let all: Vec<_> = changes.chain(has_request.then(|| "a request for a sweep".to_owned())).collect();
    if all.is_empty() { "no change".to_owned() } else { list(all) }
}

impl Capture {
    fn what_is_committed(&self, Read { turn, has_request }: &Read, before: &Sweep) -> String {
        let written = turn.taken.iter().chain(turn.mended.iter().filter(|_| !self.detaches_sweep()));
        let writes = written.map(|&change| format!("writes {}", noun(change)));
        let has_moved = *has_request || turn.sweep != *before;
        list(writes.chain(has_moved.then(|| format!("stores that the sweep is {}", stage(&turn.sweep)))))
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
            Event::Ask => application("a transaction queues a request for a sweep".into(), "ask"),
            Event::Erase(index) => {
                Description::new(format!("tickets erases {}, whose row is gone", key(index))).mark(OWNER, Note, "erase")
            }
            Event::Read(instance, reach) => {
                let (reader, turn) = (Party::Instance(0, instance.into()), world.read(database, reach));
                let what = turn.as_ref().map(what_is_read).unwrap_or_default();
                Description::new(format!("{} reads {what}", system.name(reader))).mark(reader, Note, "read")
            }
            Event::Take(instance) => {
                let (reader, turn) = (Party::Instance(0, instance.into()), &database.turns[usize::from(instance)]);
                let what = turn.as_ref().map(|turn| world.what_is_committed(turn, &database.sweep)).unwrap_or_default();
                Description::new(format!("{} commits: it {what}", system.name(reader))).mark(reader, Note, "commit")
            }
            Event::WriteDetached => {
                let (owner, rows) = (possessive(system.name(OWNER)), list(database.detached.iter().copied().map(noun)));
                Description::new(format!("{owner} sweep task writes {rows}")).mark(OWNER, Note, "write page")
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
            PartyTable::new(OWNER, "sweep", vec!["stage"], vec![vec![stage(&database.sweep).to_owned()]]),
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
