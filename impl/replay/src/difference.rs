//! The model's state and the runtime's, in words, one above the other.

use std::fmt;

use inlockstep_model::Stores;
use inlockstep_model::moves::{Packet, StreamEntry};
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::replication::Record;
use serde::Serialize;

/// What the model or the runtime has after a step.
pub(crate) struct Side<'a> {
    pub(crate) stores: &'a Stores,
    pub(crate) sent: &'a [Packet],
}

#[derive(Debug)]
pub(crate) struct Difference {
    cause: String,
    model: Vec<String>,
    runtime: Vec<String>,
}

impl Difference {
    pub(crate) fn new(cause: String, model: Side<'_>, runtime: Side<'_>) -> Self {
        Self { cause, model: model.facts(), runtime: runtime.facts() }
    }

    pub(crate) fn cause(&self) -> &str {
        &self.cause
    }

    pub(crate) fn after_death_at(self, stage: &str) -> Self {
        let cause =
            format!("an instance that dies at `{stage}` of this turn should leave no trace, but {}", self.cause);
        Self { cause, ..self }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "At the last step, {}. A line with ! is on one side only.", self.cause)?;
        for (title, facts, others) in
            [("The model", &self.model, &self.runtime), ("The runtime", &self.runtime, &self.model)]
        {
            writeln!(f, "\n{title}:")?;
            for fact in facts {
                writeln!(f, "  {} {fact}", if others.contains(fact) { ' ' } else { '!' })?;
            }
        }
        Ok(())
    }
}

impl Side<'_> {
    fn facts(&self) -> Vec<String> {
        let (stores, mut facts) = (self.stores, Vec::new());
        for (place, keys) in [("the owner", &stores.records), ("the outbox", &stores.outbox)] {
            for (key, records) in keys {
                facts.extend(records.iter().map(|each| format!("{place} has {key} {}", record(each))));
            }
        }
        for (key, state) in &stores.replicas {
            let applied = state.latest.map(|head| ("applied", head.version, head.fingerprint));
            let parked = state.parked.values().map(|head| ("parked", head.version, head.fingerprint));
            let heads = applied.into_iter().chain(parked);
            facts.extend(
                heads.map(|(how, version, hash)| {
                    format!("the replica has {how} {key} v{version} (hash {:016x})", hash.0)
                }),
            );
            facts
                .extend(state.dead.iter().map(|letter| format!("the replica has a dead letter for {key}: {letter:?}")));
        }
        facts
            .extend(stores.kept.iter().map(|(key, versions)| format!("the replica keeps {} of {key}", json(versions))));
        facts.extend(
            stores.replicas.keys().take(1).map(|_| format!("the replica knows its owner as {:?}", stores.owner)),
        );
        for (id, stored) in &stores.orders {
            let Some(order) = stored.live() else {
                facts.push(format!("order {id} is {stored:?}"));
                continue;
            };
            let (stage, from, until) = (json(&order.stage), order.created_at.0, order.expires_at.0);
            facts.push(format!("order {id} is {stage}, from {from} until {until}"));
            facts.push(format!("order {id} has the placement {}", json(&order.placement)));
            facts.extend(order.parts.iter().map(|part| format!("order {id} has the part {}", json(part))));
            facts.extend(order.answers.iter().map(|(from, data)| format!("order {id} has {data} from {from}")));
            facts
                .extend(order.rebuilt_without.iter().map(|unread| format!("order {id} is rebuilt without {unread:?}")));
            let has_changed = order.changes != <_>::default();
            facts.extend(has_changed.then(|| format!("order {id} has the changes {}", json(&order.changes))));
            facts.extend(order.unreturned.iter().map(|at| format!("order {id} is not returned at {at}")));
            let marks = [(order.overruled, "overruled"), (order.erased, "erased")];
            facts.extend(marks.iter().filter(|(is, _)| *is).map(|(_, mark)| format!("order {id} is {mark}")));
        }
        for (at, holds) in &stores.holds {
            facts.extend(
                holds
                    .iter()
                    .map(|(id, it)| format!("at {at}, order {id} of {} is {}", it.coordinator, json(&it.stage))),
            );
            for (id, hold) in holds.iter().filter(|(_, hold)| hold.revision > 0 || hold.unreported) {
                let marks = (hold.revision, &hold.unmet, hold.unreported);
                facts.push(format!("at {at}, order {id} has (revision, unmet, unreported) = {marks:?}"));
            }
        }
        for (at, (name, pool)) in
            stores.stock.iter().flat_map(|(at, stock)| stock.pools.iter().map(move |pool| (at, pool)))
        {
            facts.push(format!("at {at}, {} {name} were stocked and {} retired", pool.stocked, pool.retired));
            facts.extend(pool.balance().map(|balance| format!("at {at}, {name} has {balance:?}")));
            facts.extend(pool.units().into_iter().flatten().map(|(id, unit)| {
                let order = unit.status.order().map_or(String::new(), |order| format!(" for order {order}"));
                format!(
                    "at {at}, {id} is {}{order}{}",
                    unit.status.name(),
                    if unit.retiring { ", and retiring" } else { "" }
                )
            }));
        }
        for ((at, pool, id), add) in &stores.adjustments {
            facts.push(format!("at {at}, adjustment {id} has added {add} to {pool}"));
        }
        facts.extend(stores.timers.iter().map(|(at, order)| format!("at {at}, the timer of order {order} is armed")));
        facts.extend((1..).zip(self.sent).map(|(number, sent)| format!("message {number}: {}", packet(sent))));
        if self.sent.is_empty() {
            facts.push("nothing is sent".to_owned());
        }
        facts
    }
}

fn packet(packet: &Packet) -> String {
    let event = |event: &Event| {
        format!(
            "{} {} (chain {}, database {})",
            event.key,
            record(&event.record),
            json(&event.chain),
            json(&event.database)
        )
    };
    let entry = |entry: &StreamEntry| format!("{}, copy {}", event(&entry.event), entry.copy + 1);
    match packet {
        Packet::Erase(key, _) => format!("erase {key}"),
        Packet::Publish(published) => format!("publish {}", event(published)),
        Packet::Delivery(delivered) => format!("deliver {}", entry(delivered)),
        Packet::Ack(acknowledged) => format!("acknowledge {}", entry(acknowledged)),
        Packet::Ask(ask) => format!("ask the owner {}", json(ask)),
        Packet::Repair(repaired) => format!("repair with {}", event(repaired)),
        Packet::Greeting(database) => format!("the owner runs on {database}"),
        Packet::Coordinator(order, signal) => format!("to the coordinator of order {order}, {}", json(signal)),
        Packet::Participant(name, signal) => format!("to {name}, {}", json(signal)),
        Packet::FromSecond(inner) => format!("from a second database {}", self::packet(inner)),
        Packet::ToSecond(inner) => format!("on a second database {}", self::packet(inner)),
        Packet::Write(_) | Packet::Drop(..) => {
            unreachable!("only clients send these")
        }
    }
}

fn record(record: &Record) -> String {
    format!("v{} = {}", record.version, record.content.value().map_or("deleted", |value| value.as_str()))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the protocol's types have only text for keys")
}
