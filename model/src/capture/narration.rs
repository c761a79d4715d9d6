//! A capture's steps and states in words. It has no messages, so nothing asks for their names or their turns.

use inlockstep_protocol::Time;
use inlockstep_protocol::replication::capture::{self, Sweep};

use super::{Capture, Change, Event, Reach, Read, RowState, key};
use crate::moves::{Act, Packet, Replayable};
use crate::narration::{Description, End, Narration, PartyTable, list, possessive};
use crate::system::machines::Party;
use crate::system::{State, System, TurnPlan};
use crate::variant::{Lapse, Stage};
use crate::view::ArrowKind::{self, Write};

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

fn label(change: Change) -> String {
    format!("{}: {}", key(change.key), value(change.row))
}

fn labels<'a>(changes: impl Iterator<Item = &'a Change>, if_none: &str) -> String {
    Some(list(changes.copied().map(label))).filter(|all| !all.is_empty()).unwrap_or_else(|| if_none.into())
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
        let handed = turn.mended.iter().filter(|_| self.detaches_sweep());
        let writes = writes.chain(handed.map(|&change| format!("leaves {} to its sweep task", noun(change))));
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
        let [app, table] = [End::At(Party::Client), End::StoreOf(OWNER)];
        let application = |sentence: String, label| Description::new(sentence).arrow(Write, [app, table], label);
        let id = |change| database.queue.iter().find(|entry| entry.change == change).map_or(0, |entry| entry.id.0);
        let has_cursor = world.variant.has(Lapse::QueueCursor);
        match event {
            Event::Begin(change) => {
                let id = database.last_id.0 + 1;
                let sentence = format!("a transaction {}, and its trigger queues that with id {id}", deed(change));
                application(sentence, format!("{}, id {id}", label(change)))
            }
            Event::Commit(change) => application(
                format!("the transaction on {} commits, so id {} can be read", key(change.key), id(change)),
                format!("commit id {}", id(change)),
            ),
            Event::RollBack(change) => application(
                format!("the transaction on {} rolls back", key(change.key)),
                format!("roll back id {}", id(change)),
            ),
            Event::Bypass(change) => {
                application(format!("a migration {}, and no trigger notices", deed(change)), label(change))
            }
            Event::Ask => application("a transaction queues a request for a sweep".into(), "ask for a sweep".into()),
            Event::Erase(index) => Description::new(format!("tickets erases {}, whose row is gone", key(index))).arrow(
                Write,
                [End::At(OWNER), table],
                format!("erase {}", key(index)),
            ),
            Event::Read(instance, reach) => {
                let reader = Party::Instance(0, instance.into());
                let read = world.read(database, reach).expect("the action was enabled");
                let step = match reach {
                    Reach::Sweep => "",
                    Reach::Queue => ", and puts off the sweep's next step",
                    Reach::OneChange => ", in a page that has room for one change",
                };
                Description::new(format!("{} reads {}{step}", system.name(reader), what_is_read(&read))).arrow(
                    ArrowKind::Read,
                    [table, End::At(reader)],
                    labels(read.turn.taken.iter().chain(&read.turn.mended), "no change"),
                )
            }
            Event::Take(instance) => {
                let reader = Party::Instance(0, instance.into());
                let read = database.turns[usize::from(instance)].as_ref().expect("it has read a turn");
                let last = read.turn.taken.last().filter(|_| has_cursor).map(|&last| id(last));
                let cursor = last.map_or(String::new(), |id| format!(", and moves its cursor to id {id}"));
                let what = world.what_is_committed(read, &database.sweep);
                let written = read.turn.taken.iter().chain(read.turn.mended.iter().filter(|_| !world.detaches_sweep()));
                let label =
                    labels(written, "sweep's place") + &last.map_or(String::new(), |id| format!(", cursor {id}"));
                Description::new(format!("{} commits: it {what}{cursor}", system.name(reader))).arrow(
                    Write,
                    [End::At(reader), table],
                    label,
                )
            }
            Event::WriteDetached => {
                let (owner, rows) = (possessive(system.name(OWNER)), list(database.detached.iter().copied().map(noun)));
                let label = labels(database.detached.iter(), "");
                Description::new(format!("{owner} sweep task writes {rows}")).arrow(
                    Write,
                    [End::At(OWNER), table],
                    label,
                )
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
            vec![entry.id.0.to_string(), label(entry.change), status.to_owned()]
        });
        let records = keys.map(|index| {
            let versions = &database.records[usize::from(index)];
            let latest = versions.last().map(|&row| [versions.len().to_string(), value(row)]);
            [key(index).to_string()].into_iter().chain(latest.unwrap_or_default()).collect()
        });
        let read = database.turns.iter().flatten().flat_map(|read| read.turn.taken.iter().chain(&read.turn.mended));
        let in_memory = database.detached.iter().chain(read).map(|&change| vec![noun(change)]);
        let cursor = PartyTable::new(OWNER, "cursor", vec!["last id taken"], vec![vec![database.cursor.0.to_string()]]);
        let mut tables = vec![
            PartyTable::new(OWNER, "the application's table", vec!["key", "value"], rows.collect()),
            PartyTable::new(OWNER, "queue", vec!["id", "change", "status"], queue.collect()),
            PartyTable::new(OWNER, "records", vec!["key", "version", "value"], records.collect()),
            PartyTable::new(OWNER, "sweep", vec!["stage"], vec![vec![stage(&database.sweep).to_owned()]]),
            PartyTable::new(OWNER, "read, and not written yet", vec!["change"], in_memory.collect()),
        ];
        if system.variant.has(Lapse::QueueCursor) {
            tables.insert(1, cursor);
        }
        tables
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
