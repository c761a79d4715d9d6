//! What clients and operators do.

use std::time::Duration;

use fastrand::Rng;
use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::reservation::{Change, Confirm, Line, Quote, Removal, Terms, Want};
use inlockstep_protocol::{ChangeId, Json, Key, Name, OrderId};
use inlockstep_runtime::{Config, Until};

/// Each participant has one pool of each kind.
pub(crate) const UNITS: &str = "units";
pub(crate) const AMOUNTS: &str = "amounts";

/// A value that nothing else has, and that is easy to find in a file.
fn secret(number: u32) -> Json {
    parse(format!(r#"{{"secret":"~{number}~"}}"#))
}

pub(crate) fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(text: impl ToString) -> T {
    text.to_string().parse().expect("the simulation's own text is valid")
}

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Record(Name, Key, RecordAction),
    Order(OrderId, OrderAction),
    /// One after another, each without waiting for the participants.
    Hasty(OrderId, Vec<OrderAction>),
    Stock(Name, StockAction),
    /// Reads a service's changes, from now until the run ends.
    Feed(Name),
    /// Another program gives a key of a followed collection its next version, and may publish that only much later.
    Publish {
        collection: Name,
        key: Key,
        value: Json,
        is_held_back: bool,
    },
    /// It publishes what is no event.
    Poison(Name),
    /// An operator drops a service's dead letters.
    DropLetters(Name),
}

#[derive(Clone, Debug)]
pub(crate) enum RecordAction {
    Write(Json),
    /// On the condition that the record is at the last version that any client has seen.
    Replace(Json),
    Delete,
    Erase(Keep),
    Read,
    /// At this service, waiting a moment for the last version that any client has seen.
    ReadReplica(Name),
}

#[derive(Clone, Debug)]
pub(crate) enum OrderAction {
    Place(Terms, Until),
    Change(ChangeId, Change),
    Confirm,
    Cancel,
    Extend(Duration),
    Wake,
    /// As its client was told, which changes nothing unless the order is doubtful.
    Resolve,
    Return,
    /// Returns one unit at this participant.
    ReturnUnit(Name),
    Erase,
    Read,
}

#[derive(Clone, Debug)]
pub(crate) enum StockAction {
    /// The units of these numbers.
    Add(std::ops::Range<u32>),
    Retire(u32),
    /// With the number that is its id.
    Adjust(u32, i64),
    /// Adjustments that must be refused.
    Misuse,
}

struct Drawing<'a> {
    config: &'a Config,
    rng: &'a mut Rng,
    span: u64,
    keys: u8,
    secrets: u32,
    drawn: Vec<(u64, Operation)>,
}

pub(super) fn draw(config: &Config, span: u64, rng: &mut Rng) -> Vec<(u64, Operation)> {
    let mut drawing = Drawing { config, keys: rng.u8(1..5), rng, span, secrets: 0, drawn: Vec::new() };
    for (name, service) in config.services.iter().filter(|(_, service)| !service.external) {
        service.owns.iter().for_each(|collection| drawing.records(collection));
        if service.participant {
            drawing.stock(name);
        }
        if !service.coordinates.is_empty() {
            drawing.orders(&service.coordinates, &service.replicates);
        }
        service.follows.iter().for_each(|follow| drawing.followed(name, &follow.collection));
        if !service.participant && drawing.rng.u8(..3) == 0 {
            drawing.drawn.push((0, Operation::Feed(name.clone())));
        }
    }
    drawing.drawn
}

impl Drawing<'_> {
    /// How common a feature is in this run, in percent. Most runs lack some.
    fn share(&mut self, most: u8) -> u8 {
        if self.rng.u8(..3) == 0 { 0 } else { self.rng.u8(1..=most) }
    }

    fn percent(&mut self, share: u8) -> bool {
        self.rng.u8(..100) < share
    }

    fn secret(&mut self) -> Json {
        self.secrets += 1;
        secret(self.secrets)
    }

    fn key(&mut self) -> Key {
        parse(format!("k{}", self.rng.u8(..self.keys)))
    }

    /// Operations come in bursts, so that they share batches and race.
    fn time(&mut self) -> u64 {
        match self.rng.choice(&self.drawn).map(|(at, _)| *at) {
            Some(other) if (1..self.span).contains(&other) && self.rng.bool() => other + self.rng.u64(..8),
            _ => self.rng.u64(..self.span),
        }
    }

    fn add(&mut self, operation: Operation) {
        let at = self.time();
        self.drawn.push((at, operation));
    }

    fn records(&mut self, collection: &Name) {
        let services = self.config.services.iter();
        let replicas: Vec<_> =
            services.filter(|(_, it)| it.replicates.contains(collection)).map(|(name, _)| name).collect();
        let (deletes, erasures) = (self.share(20), self.share(15));
        for _ in 0..self.rng.u8(10..60) {
            let action = match (self.rng.u8(..10), self.rng.choice(&replicas)) {
                _ if self.percent(deletes) => RecordAction::Delete,
                _ if self.percent(erasures) => {
                    RecordAction::Erase(if self.rng.bool() { Keep::Nothing } else { Keep::Current })
                }
                (0, _) => RecordAction::Read,
                (1 | 2, Some(&service)) => RecordAction::ReadReplica(service.clone()),
                (3, _) => RecordAction::Replace(self.secret()),
                (4, _) => RecordAction::Write(parse(r#""common""#)),
                _ => RecordAction::Write(self.secret()),
            };
            let operation = Operation::Record(collection.clone(), self.key(), action);
            self.add(operation);
        }
    }

    fn followed(&mut self, service: &Name, collection: &Name) {
        let (gaps, poison) = (self.share(20), self.share(15));
        for _ in 0..self.rng.u8(5..30) {
            let (collection, key) = (collection.clone(), self.key());
            let operation = match self.rng.u8(..5) {
                0 => Operation::Record(collection, key, RecordAction::ReadReplica(service.clone())),
                _ if self.percent(poison) => Operation::Poison(collection),
                _ if self.percent(poison) => Operation::DropLetters(service.clone()),
                _ => Operation::Publish { collection, key, value: self.secret(), is_held_back: self.percent(gaps) },
            };
            self.add(operation);
        }
    }

    fn stock(&mut self, participant: &Name) {
        let mut units = self.rng.u32(4..60);
        for action in [StockAction::Add(0..units), StockAction::Adjust(0, self.rng.i64(10..200))] {
            self.drawn.push((0, Operation::Stock(participant.clone(), action)));
        }
        for _ in 0..self.share(10) {
            let action = match self.rng.u8(..5) {
                2 => StockAction::Misuse,
                0 => {
                    units += 2;
                    StockAction::Add(units - 2..units)
                }
                1 => StockAction::Retire(self.rng.u32(..units.min(8))),
                _ => StockAction::Adjust(self.rng.u32(1..4), [-60, -3, 10][self.rng.usize(..3)]),
            };
            self.add(Operation::Stock(participant.clone(), action));
        }
    }

    fn line(&mut self, participant: &Name, quoted: &[Name], quotes: u8) -> Line {
        let service = &self.config.services[participant];
        let (pool, want) = match self.rng.u8(..10) {
            0..4 if service.amounts || !service.external => (AMOUNTS, Want::Amount(self.rng.u64(2..10))),
            4 => (UNITS, Want::Named(vec![parse(format!("u{}", self.rng.u8(..12)))])),
            _ => (UNITS, Want::Any(self.rng.u32(1..4))),
        };
        let quote = self.rng.choice(quoted).filter(|_| self.percent(quotes));
        let quote = quote.map(|collection| Quote { collection: collection.clone(), key: self.key(), version: None });
        let data = self.percent(20).then(|| self.secret());
        Line { data, quote, ..Line::wanting(participant.clone(), parse(pool), want) }
    }

    fn orders(&mut self, route: &[Name], quoted: &[Name]) {
        let [manual, quotes, changes, cancels, returns, erasures] =
            [90, 80, 70, 25, 30, 40].map(|most| self.share(most));
        for number in 0..self.rng.u8(5..25) {
            let mut asked: Vec<_> = route.iter().filter(|_| self.percent(75)).collect();
            asked.extend(route.last().filter(|_| asked.is_empty()));
            let terms = Terms {
                lines: asked.iter().map(|participant| self.line(participant, quoted, quotes)).collect(),
                confirm: if self.percent(manual.max(changes)) { Confirm::Manual } else { Confirm::Auto },
                ttl: self.percent(20).then(|| Duration::from_millis(self.rng.u64(1..1500))),
                metadata: Some(self.secret()),
            };
            let place = OrderAction::Place(terms.clone(), if self.percent(25) { Until::Decided } else { Until::Rest });
            let mut story = vec![place];
            let is_manual = terms.confirm == Confirm::Manual;
            while is_manual && self.percent(changes) {
                let adding: Vec<_> = route.iter().filter(|_| self.percent(65)).collect();
                let add = adding.into_iter().map(|participant| self.line(participant, quoted, quotes)).collect();
                story.push(self.change(&terms, add, story.len()));
            }
            story.extend(self.percent(25).then(|| OrderAction::Extend(Duration::from_millis(self.rng.u64(1..8000)))));
            story.extend(self.percent(25).then_some(OrderAction::Wake));
            story.extend((is_manual && self.percent(85)).then_some(OrderAction::Confirm));
            if self.percent(cancels) {
                story.insert(self.rng.usize(..=story.len()), OrderAction::Cancel);
            }
            while self.percent(changes) {
                story.push(self.change(&terms, Vec::new(), story.len()));
            }
            let at = self.rng.choice(asked).filter(|name| !self.config.services[*name].external);
            story.extend(at.filter(|_| self.percent(returns)).cloned().map(OrderAction::ReturnUnit));
            story.extend(self.percent(returns).then_some(OrderAction::Return));
            story.extend(self.percent(erasures).then_some(OrderAction::Erase));
            // Any request may be sent again, however much later.
            while self.percent(50) {
                story.push(story[self.rng.usize(..story.len())].clone());
            }
            story.extend(
                self.percent(5)
                    .then(|| OrderAction::Place(Terms { ttl: Some(Duration::from_secs(9)), ..terms }, Until::Rest)),
            );
            story.push(if self.percent(10) { OrderAction::Resolve } else { OrderAction::Read });
            let mut at = self.time();
            for action in story {
                self.drawn.push((at, Operation::Order(parse(format!("o{number}")), action)));
                let longest = [5, 60, 400, 1500][self.rng.usize(..4)];
                at += self.rng.u64(..longest) + if self.percent(70) { 20 } else { 0 };
            }
        }
    }

    /// A removal takes one unit, or an amount of 1, from a line that the order was placed with.
    fn change(&mut self, terms: &Terms, add: Vec<Line>, number: usize) -> OrderAction {
        let line = self.rng.usize(..terms.lines.len());
        let want = if terms.lines[line].want.amount().is_some() { Want::Amount(1) } else { Want::Any(1) };
        let removal = Removal { line: line as u32, pool: Some(terms.lines[line].pool.clone()), want: Some(want) };
        let remove = (add.is_empty() || self.percent(25)).then_some(removal);
        let change = Change { add, remove: Vec::from_iter(remove) };
        OrderAction::Change(parse(format!("c{number}")), change)
    }
}
