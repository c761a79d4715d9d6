//! Replication's steps and states in words.

use inlockstep_protocol::identity;
use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::owner::{self, Condition};
use inlockstep_protocol::replication::replica;
use inlockstep_protocol::replication::{Content, Start};

use super::broker::Loss;
use super::data::{EntryId, Message, Row, Stamp, Writer};
use super::labels::{commas, letter, value, versions};
use super::{Event, OWNER, Replication, party};
use crate::narration::{Description, Narration, PartyTable, list, possessive};
use crate::system::machines::Party;
use crate::system::{Log, Machines, MessageId, State, System, TurnPlan};
use crate::variant::{Outcome, Stage};
use crate::view::MarkKind;

impl Replication {
    /// Whose a version is, where that is not plain.
    fn origin(writer: Writer) -> &'static str {
        match writer {
            Writer::Original => "",
            Writer::Restored => "the new ",
            Writer::Emptied => "the empty database's ",
            Writer::Stray => "stray's ",
            Writer::Wiped => "the wiped database's ",
        }
    }

    fn version(&self, stamp: Stamp) -> String {
        format!("{}version {} of {}", Self::origin(stamp.writer), stamp.version, self.key(stamp.key))
    }

    fn service_name(&self, service: u8) -> String {
        self.services().swap_remove(service.into()).name
    }

    /// A few more words for where several services could be meant.
    fn among(&self, count: usize, preposition: &str, service: u8) -> String {
        if count > 1 { format!(" {preposition} {}", self.service_name(service)) } else { String::new() }
    }

    pub(super) fn entry(&self, entry: EntryId) -> String {
        let copy = if entry.copy == 0 { String::new() } else { format!(" (copy {})", entry.copy + 1) };
        self.version(entry.stamp) + &copy
    }

    fn replica_commit(system: &System<Self>, turn: &TurnPlan<Self>) -> String {
        let (before, after) = (system.row(turn.before).replicated(), system.row(turn.after).replicated());
        let database = commas(after.owner.database());
        match turn.outcome {
            Outcome::Identity(identity::Outcome::Replaced) => format!("gives up its copy, and pins {database}"),
            Outcome::Identity(_) => format!("pins {database}"),
            _ if before.state.erased() != after.state.erased() => {
                format!(
                    "{}, erases all before version {}",
                    Self::versions_commit(system, turn),
                    commas(after.state.erased())
                )
            }
            _ if before.owner == after.owner => Self::versions_commit(system, turn),
            _ if after.owner.pinned().is_some() => {
                format!("pins {database}, {}", Self::versions_commit(system, turn))
            }
            _ => format!("provisionally {}", Self::versions_commit(system, turn)),
        }
    }

    fn versions_commit(system: &System<Self>, turn: &TurnPlan<Self>) -> String {
        let [before, after] = [turn.before, turn.after].map(|row| &system.row(row).replicated().state);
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
}

impl Narration for Replication {
    const BROKER_AFTER: Option<usize> = Some(OWNER as usize);

    fn label(&self, message: &Message) -> String {
        match message {
            Message::Write { key, content: Content::Deleted, .. } => format!("delete {}", self.key(*key)),
            Message::Write { key, content, .. } => format!("{}: {}", self.key(*key), value(content)),
            Message::Erase(key, Keep::Nothing) => format!("erase {}", self.key(*key)),
            Message::Erase(key, Keep::Current) => format!("erase the past of {}", self.key(*key)),
            Message::Drop { .. } => "drop dead letter".into(),
            Message::Publish(stamp) => format!("publish {}", self.short(*stamp)),
            Message::Delivery(entry, _) => self.short_entry(*entry),
            Message::Ack(entry, _) => format!("ack {}", self.short_entry(*entry)),
            Message::Ask { key, have, .. } => {
                format!("{} after v{}?", self.key(*key), have.map_or(0, |head| head.version.0))
            }
            Message::Repair(stamp, _) => format!("repair {}", self.short(*stamp)),
            Message::Misfit(stamp, _) => format!("other {}", self.short(*stamp)),
            Message::Greeting(writer, _) => format!("I am {}", self.database(*writer)),
        }
    }

    fn noun(&self, message: &Message) -> String {
        match message {
            Message::Write { key, .. } => format!("the write to {}", self.key(*key)),
            Message::Erase(key, _) => format!("the erasure of {}", self.key(*key)),
            Message::Drop { key, .. } => format!("the request to drop a dead letter of {}", self.key(*key)),
            Message::Publish(stamp) => self.version(*stamp),
            Message::Delivery(entry, _) => self.entry(*entry),
            Message::Ack(entry, consumer) if self.consumers() > 1 => {
                let reader = match self.readers(*consumer) {
                    Party::Instance(_, instance) => format!(" {}", char::from(b'A' + instance as u8)),
                    _ => String::new(),
                };
                let reader = self.service_name(self.replica_of(*consumer)) + &reader;
                format!("{} acknowledgement of {}", possessive(reader), self.entry(*entry))
            }
            Message::Ack(entry, _) => format!("the acknowledgement of {}", self.entry(*entry)),
            Message::Ask { key, replica, .. } => format!(
                "the repair request{} for {}",
                self.among(self.replicas().len(), "of", *replica),
                self.key(*key)
            ),
            Message::Repair(stamp, _) => format!("{} from repair", self.version(*stamp)),
            Message::Misfit(stamp, _) => {
                format!("{} with {}", self.version(*stamp), value(&self.record(*stamp).content))
            }
            Message::Greeting(writer, _) => format!("the answer that the owner runs on {}", self.database(*writer)),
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
            Message::Drop { key, letter: dropped, .. } => {
                format!("an operator drops the dead letter for {} of {}", letter(dropped), self.key(*key))
            }
            Message::Erase(key, Keep::Nothing) => format!("a client erases ticket {}", self.key(*key)),
            Message::Erase(key, Keep::Current) => format!("a client erases the past of ticket {}", self.key(*key)),
            Message::Misfit(..) => format!("another program publishes {}", self.noun(message)),
            _ => self.noun(message),
        }
    }

    fn clause(system: &System<Self>, turn: &TurnPlan<Self>, stage: Stage) -> String {
        let Outcome::Owner(outcome) = turn.outcome else {
            return if stage == Stage::Commit { Self::replica_commit(system, turn) } else { "acknowledges".into() };
        };
        let version = versions(system.row(turn.after).owned().log.last().map(|stamp| stamp.version));
        match (stage, turn.note.outbox.is_empty()) {
            (Stage::Commit, is_silent) if matches!(outcome, owner::Outcome::Erased | owner::Outcome::HistoryErased) => {
                format!(
                    "stores {version} {} its event, drops all before it",
                    if is_silent { "without" } else { "with" }
                )
            }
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
            (Outcome::Replica(replica::Outcome::Forked), _) => Some("finds it written on another history"),
            (Outcome::Replica(replica::Outcome::Foreign) | Outcome::Identity(identity::Outcome::Refused), _) => {
                Some("refuses that database")
            }
            (Outcome::Replica(_), None) if turn.flawed => Some("finds it a duplicate and leaves it unacknowledged"),
            (Outcome::Replica(_), _) => Some("finds it a duplicate"),
            (_, _) => None,
        }
    }

    fn commit_label(system: &System<Self>, turn: &TurnPlan<Self>) -> String {
        match turn.outcome {
            Outcome::Replica(replica::Outcome::Jumped) => {
                format!("jump to v{}", commas(turn.note.applied.iter().map(|head| head.version)))
            }
            Outcome::Replica(outcome) => match turn.note.applied.as_slice() {
                [] => outcome.name().into(),
                heads => format!("apply {}", commas(heads.iter().map(|head| format!("v{}", head.version)))),
            },
            Outcome::Identity(outcome) => outcome.name().into(),
            _ => format!("store v{}", commas(system.row(turn.after).owned().log.last().map(|stamp| stamp.version))),
        }
    }

    fn describe(system: &System<Self>, before: &State<Self>, event: Event) -> Description {
        let (world, broker) = (&system.world, &before.environment.broker);
        let owner = |stamp: Stamp| party(world.service_of(stamp.writer));
        let relay = |stamp| format!("{} relay", possessive(system.name(owner(stamp))));
        match event {
            Event::Publish(stamp) => Description::new(format!("{} publishes {}", relay(stamp), world.version(stamp))),
            Event::PublishUnheard(stamp) => {
                let (relay, event) = (relay(stamp), world.version(stamp));
                let sentence = format!("{relay} publishes {event}, hears no answer, and will publish it again");
                Description::new(sentence).mark(owner(stamp), MarkKind::Note, "no answer")
            }
            Event::PublishLost(stamp) => {
                let sentence =
                    format!("{} publishes {}, which is lost, and marks it", relay(stamp), world.version(stamp));
                Description::new(sentence).mark(owner(stamp), MarkKind::Note, "no answer")
            }
            Event::Mark(stamp) => {
                let sentence = format!("{} marks {} as published", relay(stamp), world.version(stamp));
                Description::new(sentence).mark(owner(stamp), MarkKind::Note, "marks it")
            }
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
            Event::Ask { key, replica, owner } => {
                let (asker, owner) = (possessive(system.name(party(replica))), system.name(party(owner)));
                let sentence = format!(
                    "{asker} repair timer fires: its digest differs, so it asks {owner} about {}",
                    world.key(key)
                );
                Description::new(sentence).mark(party(replica), MarkKind::Timer, "repair")
            }
            Event::Greet { replica, owner } => {
                let (asker, owner) = (system.name(party(replica)), system.name(party(owner)));
                let sentence = format!("{asker} asks for its owner's database, and {owner} answers");
                Description::new(sentence).mark(party(replica), MarkKind::Timer, "repair")
            }
            Event::TakeOver(owner) => {
                let (owner, keeper) = (system.name(party(owner)), world.database(broker.keeper));
                Description::new(format!("{owner} purges the stream, which was made for {keeper}")).mark(
                    Party::Broker,
                    MarkKind::Crash,
                    "purged",
                )
            }
            Event::Meet => {
                let meeting = "tickets and stray hear of each other";
                let Some(writer) = super::rivals::wrongly_stopped(system, before) else {
                    return Description::new(meeting.into()).mark(party(OWNER), MarkKind::Note, "meets stray");
                };
                let stopped = party(world.service_of(writer));
                let (name, database) = (system.name(stopped), world.database(writer));
                let sentence =
                    format!("{meeting}: {name} came later and stops, though a replica has pinned {database}");
                Description::new(sentence).mark(stopped, MarkKind::Crash, "stops")
            }
            Event::LeaveBehind(count) => {
                let sentence = format!(
                    "the databases are new, and the stream still has {} from the wiped ones",
                    versions(1..=count)
                );
                Description::new(sentence).mark(Party::Broker, MarkKind::Note, "old events")
            }
            Event::Prune { service, key, oldest } => {
                let (name, record) = (system.name(party(service)), world.key(key));
                let left = super::retention::turn(system, before, service, key, oldest).map(|pruned| pruned.row);
                let sentence = match matches!(left, Some(Row::Replica(row)) if row.state.latest.is_none()) {
                    true => format!("{name} forgets {record}, which is deleted, with all of its versions"),
                    false => format!("{name} drops the versions of {record} before version {oldest}"),
                };
                Description::new(sentence).mark(party(service), MarkKind::Timer, "retention")
            }
            Event::Fence(_) if super::fence::is_emptied(system, before) => {
                let sentence =
                    "tickets runs on another database, and an operator makes the replicas take that as it is";
                Description::new(sentence.into()).mark(party(OWNER), MarkKind::Crash, "replaced")
            }
            Event::Fence(witness) => {
                let witness = witness.map_or("the stream".into(), |replica| system.name(party(replica)));
                let listed = match super::fence::has_diverged(system, before) {
                    true => ": that lists a key with two histories, and an operator keeps the owner's",
                    false => "",
                };
                let sentence =
                    format!("{witness} has a commit that tickets lacks, so tickets is fenced and recovered{listed}");
                Description::new(sentence).mark(party(OWNER), MarkKind::Crash, "fenced")
            }
            Event::BackUp(service) => {
                let service = party(service);
                Description::new(format!("{} database is backed up", possessive(system.name(service)))).mark(
                    service,
                    MarkKind::Note,
                    "backup",
                )
            }
            Event::Restore { is_empty } => {
                let service = party(world.restored().start);
                let others =
                    world.restored().skip(1).map(|it| format!(", as is {}", possessive(system.name(party(it)))));
                let others: String = others.collect();
                let how = if is_empty { "replaced by an empty one" } else { "restored from its backup" };
                let recovery = match (world.bounds.recover, world.bounds.replace) {
                    (true, _) => ", and recovered while all services are stopped",
                    (_, true) => ", and an operator makes the replicas take it as it is",
                    (false, false) => "",
                };
                Description::new(format!("{} database is {how}{others}{recovery}", possessive(system.name(service))))
                    .mark(service, MarkKind::Crash, "restore")
            }
        }
    }

    fn describe_arrival(system: &System<Self>, message: MessageId, log: &Log) -> String {
        let noun = system.world.noun(system.message(message));
        let owner = system.name(system.address(message).to);
        let sent = log.sent.iter().filter_map(|&sent| match system.message(sent) {
            Message::Repair(stamp, _) => Some(stamp.version),
            _ => None,
        });
        match system.message(message) {
            Message::Ask { .. } if log.sent.is_empty() => format!("{owner} receives {noun}, and has nothing to send"),
            Message::Ask { .. } => format!("{owner} receives {noun}: it answers with {}", versions(sent)),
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
        super::tables::of(system, state)
    }
}
