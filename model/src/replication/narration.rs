//! Replication's steps and states in words.

use inlockstep_protocol::replication::owner::Condition;
use inlockstep_protocol::replication::replica::{self, Letter};
use inlockstep_protocol::replication::{Content, Fingerprint, Start};

use super::broker::{Entry, EntryId, Loss, Progress};
use super::{Event, Message, OWNER, REPLICA, Replication, Stamp};
use crate::narration::{Description, Narration, PartyTable, list};
use crate::system::machines::Party;
use crate::system::{Log, MessageId, State, System, TurnPlan};
use crate::variant::{Outcome, Stage};
use crate::view::MarkKind;

/// The model's values are `{"price":10}`, and a variant's may be anything.
fn value(content: &Content) -> String {
    let Some(json) = content.value().map(|json| json.as_str()) else { return "deleted".into() };
    let price = json.strip_prefix(r#"{"price":"#).and_then(|rest| rest.strip_suffix('}'));
    price.map_or_else(|| json.into(), |price| format!("price {price}"))
}

fn letter(letter: &Letter) -> String {
    match letter {
        Letter::Version(version) => format!("version {version}"),
        Letter::Payload(_) => "an unreadable event".into(),
    }
}

fn versions(numbers: impl IntoIterator<Item = impl ToString>) -> String {
    let numbers: Vec<_> = numbers.into_iter().map(|number| number.to_string()).collect();
    format!("version{} {}", if numbers.len() == 1 { "" } else { "s" }, list(numbers))
}

fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Replication {
    fn short(&self, stamp: Stamp) -> String {
        format!("{} v{}", self.key(stamp.key), stamp.version)
    }

    fn event(&self, stamp: Stamp) -> String {
        format!("version {} of {}", stamp.version, self.key(stamp.key))
    }

    fn entry(&self, entry: EntryId) -> String {
        let copy = if entry.copy == 0 { String::new() } else { format!(" (copy {})", entry.copy + 1) };
        self.event(entry.stamp) + &copy
    }

    fn short_entry(&self, entry: EntryId) -> String {
        let copy = if entry.copy == 0 { String::new() } else { format!(" #{}", entry.copy + 1) };
        self.short(entry.stamp) + &copy
    }

    fn value_of(&self, fingerprint: Fingerprint) -> String {
        self.writes.iter().find(|content| content.fingerprint() == fingerprint).map_or("another value".into(), value)
    }

    fn replica_commit(system: &System<Self>, turn: &TurnPlan<Self>) -> String {
        let (before, after) = (system.row(turn.before).replica(), system.row(turn.after).replica());
        let parked: Vec<_> = after.parked.keys().filter(|version| !before.parked.contains_key(version)).collect();
        match turn.note.applied.as_slice() {
            [head] => format!("applies version {} ({})", head.version, system.world.value_of(head.fingerprint)),
            [head, rest @ ..] => {
                format!("applies version {} with the parked {}", head.version, versions(rest.iter().map(|h| h.version)))
            }
            [] if !parked.is_empty() => format!("parks {}", versions(parked)),
            [] if after.dead.len() > before.dead.len() => "stores it as a dead letter".into(),
            [] if after.dead.len() < before.dead.len() => "drops it".into(),
            [] => "rewrites its row".into(),
        }
    }

    fn stream_row(&self, state: &State<Self>, entry: &Entry) -> Vec<String> {
        let status = |consumer: u8| match entry.progress[usize::from(consumer)] {
            _ if !state.environment.broker.has(consumer) => "no subscription",
            Progress::Waiting => "waiting",
            Progress::Pending(_) => "pending",
            Progress::Done if entry.acknowledged => "acknowledged",
            Progress::Done => "passed over",
        };
        vec![self.short_entry(entry.id), commas((0..self.consumers()).map(status))]
    }
}

impl Narration for Replication {
    const BROKER_AFTER: Option<usize> = Some(OWNER);

    fn label(&self, message: &Message) -> String {
        match message {
            Message::Write { key, content: Content::Deleted, .. } => format!("delete {}", self.key(*key)),
            Message::Write { key, content, .. } => format!("{}: {}", self.key(*key), value(content)),
            Message::Drop { .. } => "drop dead letter".into(),
            Message::Publish(stamp) => format!("publish {}", self.short(*stamp)),
            Message::Delivery(entry, _) => self.short_entry(*entry),
            Message::Ack(entry, _) => format!("ack {}", self.short_entry(*entry)),
            Message::Ask { key, have } => format!("{} after v{}?", self.key(*key), have.map_or(0, |h| h.version.0)),
            Message::Repair(stamp) => format!("repair {}", self.short(*stamp)),
        }
    }

    fn noun(&self, message: &Message) -> String {
        match message {
            Message::Write { key, .. } => format!("the write to {}", self.key(*key)),
            Message::Drop { key, .. } => format!("the request to drop a dead letter of {}", self.key(*key)),
            Message::Publish(stamp) => self.event(*stamp),
            Message::Delivery(entry, _) => self.entry(*entry),
            Message::Ack(entry, consumer) if self.consumers() > 1 => {
                format!("orders {}'s acknowledgement of {}", char::from(b'A' + consumer), self.entry(*entry))
            }
            Message::Ack(entry, _) => format!("the acknowledgement of {}", self.entry(*entry)),
            Message::Ask { key, .. } => format!("the repair request for {}", self.key(*key)),
            Message::Repair(stamp) => format!("{} from repair", self.event(*stamp)),
        }
    }

    fn request(&self, message: &Message) -> String {
        match message {
            Message::Write { key, content, condition, .. } => {
                let condition = match condition {
                    Condition::Any => String::new(),
                    Condition::At(at) => format!(" if it is at {}", versions(at)),
                    Condition::Present => " if it exists".into(),
                    Condition::Absent => " if it does not exist".into(),
                };
                match content {
                    Content::Deleted => format!("a client deletes ticket {}{condition}", self.key(*key)),
                    Content::Value(_) => {
                        format!("a client sets ticket {} to {}{condition}", self.key(*key), value(content))
                    }
                }
            }
            Message::Drop { key, letter: dropped } => {
                format!("an operator drops the dead letter for {} of {}", letter(dropped), self.key(*key))
            }
            _ => self.noun(message),
        }
    }

    fn clause(system: &System<Self>, turn: &TurnPlan<Self>, stage: Stage) -> String {
        let Outcome::Owner(_) = turn.outcome else {
            return if stage == Stage::Commit { Self::replica_commit(system, turn) } else { "acknowledges".into() };
        };
        let version = versions(system.row(turn.after).log().last().map(|record| record.version));
        match (stage, turn.note.outbox.is_empty()) {
            (Stage::Commit, false) => format!("stores {version} with its event"),
            (Stage::Commit, true) => format!("stores {version} without its event"),
            (_, false) if turn.commit_at() == Some(0) => "wakes its relay".into(),
            (_, _) => "publishes the event".into(),
        }
    }

    fn no_commit_clause(turn: &TurnPlan<Self>) -> Option<&'static str> {
        match (turn.outcome, turn.ack) {
            (Outcome::Replica(replica::Outcome::Deferred), None) => Some("finds it early and leaves it unacknowledged"),
            (Outcome::Replica(replica::Outcome::Deferred), Some(_)) => Some("finds it early"),
            (Outcome::Replica(_), None) if turn.flawed => Some("finds it a duplicate and leaves it unacknowledged"),
            (Outcome::Replica(_), _) => Some("finds it a duplicate"),
            (_, _) => None,
        }
    }

    fn commit_label(system: &System<Self>, turn: &TurnPlan<Self>) -> String {
        match turn.outcome {
            Outcome::Replica(outcome) => match turn.note.applied.as_slice() {
                [] => outcome.name().into(),
                heads => format!("apply {}", commas(heads.iter().map(|head| format!("v{}", head.version)))),
            },
            _ => format!("store v{}", commas(system.row(turn.after).log().last().map(|record| record.version))),
        }
    }

    fn describe(system: &System<Self>, before: &State<Self>, event: Event) -> Description {
        let (world, broker, owner) = (&system.world, &before.environment.broker, Party::Service(OWNER));
        match event {
            Event::Publish(stamp) => Description::new(format!("tickets' relay publishes {}", world.event(stamp))),
            Event::PublishUnheard(stamp) => {
                let event = world.event(stamp);
                Description::new(format!(
                    "tickets' relay publishes {event}, hears no answer, and will publish it again"
                ))
                .mark(owner, MarkKind::Note, "no answer")
            }
            Event::Mark(stamp) => Description::new(format!("tickets' relay marks {} as published", world.event(stamp)))
                .mark(owner, MarkKind::Note, "marks it"),
            Event::Deliver(entry, consumer) => {
                let (to, what) = (system.name(world.readers(consumer)), world.entry(entry));
                if broker.is_pending(entry, consumer) {
                    Description::new(format!(
                        "the acknowledgement wait runs out: the broker sends {what} to {to} again"
                    ))
                    .mark(Party::Broker, MarkKind::Timer, "ack wait")
                } else {
                    Description::new(format!("the broker sends {what} to {to}"))
                }
            }
            Event::GiveUp(entry, _) => Description::new(format!(
                "the broker gives up on {} for good",
                world.entry(entry)
            ))
            .mark(Party::Broker, MarkKind::Timer, "gives up"),
            Event::BrokerLoss(Loss::Acknowledgements) => Description::new(
                "the broker forgets all acknowledgements".into(),
            )
            .mark(Party::Broker, MarkKind::Crash, "forgets acks"),
            Event::BrokerLoss(Loss::Tail(entries)) => {
                let kept = broker.entries.len() - usize::from(entries);
                let lost = list(broker.entries[kept..].iter().map(|entry| world.entry(entry.id)));
                let part = if kept == 0 { "its whole stream" } else { "the tail of its stream" };
                Description::new(format!("the broker loses {part}: {lost}")).mark(
                    Party::Broker,
                    MarkKind::Crash,
                    "loses data",
                )
            }
            Event::Ask(key) => {
                let key = world.key(key);
                Description::new(format!(
                    "orders' repair timer fires: its digest differs, so it asks tickets about {key}"
                ))
                .mark(Party::Service(REPLICA), MarkKind::Timer, "repair")
            }
        }
    }

    fn describe_arrival(system: &System<Self>, message: MessageId, log: &Log) -> String {
        let noun = system.world.noun(system.message(message));
        let sent = log.sent.iter().filter_map(|&sent| match system.message(sent) {
            Message::Repair(stamp) => Some(stamp.version),
            _ => None,
        });
        match system.message(message) {
            Message::Ask { .. } if log.sent.is_empty() => format!("tickets receives {noun}, and has nothing to send"),
            Message::Ask { .. } => format!("tickets receives {noun}: it answers with {}", versions(sent)),
            _ => format!("the broker receives {noun}"),
        }
    }

    fn side_effect(
        system: &System<Self>,
        before: &State<Self>,
        after: &State<Self>,
        process: usize,
    ) -> Option<&'static str> {
        let consumer = system.world.consumer_of(process)?;
        let subscription = &system.world.subscription;
        match (before.environment.broker.has(consumer), after.environment.broker.has(consumer)) {
            (true, false) => Some("its subscription dies with it"),
            (false, true) if subscription.start == Start::New => Some("subscribes from the end of the stream"),
            (false, true) if !subscription.shared => Some("makes a subscription of its own"),
            (false, true) => Some("subscribes"),
            (_, _) => None,
        }
    }

    fn tables(system: &System<Self>, state: &State<Self>) -> Vec<PartyTable> {
        let world = &system.world;
        let (mut records, mut replicas) = (Vec::new(), Vec::new());
        for (index, key) in (0..).zip(&world.keys) {
            let (log, replica) = Self::rows(system, state, index);
            let unsent = state.environment.outbox.stamps().filter(|stamp| stamp.key == index);
            records.push(vec![
                key.to_string(),
                commas(log.last().map(|record| record.version)),
                commas(log.last().map(|record| value(&record.content))),
                commas(unsent.map(|stamp| stamp.version)),
            ]);
            let mut row = vec![
                key.to_string(),
                commas(replica.version()),
                commas(replica.latest.map(|head| world.value_of(head.fingerprint))),
                commas(replica.parked.keys()),
            ];
            row.extend(world.bounds.poison.then(|| commas(replica.dead.iter().map(letter))));
            replicas.push(row);
        }
        let stream = state.environment.broker.entries.iter().map(|entry| world.stream_row(state, entry)).collect();
        let mut columns = vec!["key", "version", "value", "parked"];
        columns.extend(world.bounds.poison.then_some("dead"));
        vec![
            PartyTable::new(Party::Service(OWNER), "records", vec!["key", "version", "value", "unsent"], records),
            PartyTable::new(Party::Broker, "stream", vec!["entry", "status"], stream),
            PartyTable::new(Party::Service(REPLICA), "replica", columns, replicas),
        ]
    }
}
