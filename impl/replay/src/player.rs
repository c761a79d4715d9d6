//! Plays one trace after another on one deployment, and compares after each step.

use std::borrow::Cow;
use std::collections::BTreeMap;

use async_nats::Subject;
use fastrand::Rng;
use inlockstep_model::moves::{self, Act, End, Move, Packet, Restart, Resume};
use inlockstep_model::{Outcome, Stage, Stores};
use inlockstep_protocol::identity::{Envelope, Peer};
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::replication::owner::Write;
use inlockstep_protocol::reservation::{coordinator, participant};
use inlockstep_protocol::{Name, Time};
use inlockstep_runtime::Config;
use inlockstep_runtime::harness::{Failure, Harness, Heard, Input, Pools, Rows, Until};

use crate::difference::{Difference, Side};
use crate::forks;
use crate::instances::{Death, Instances, Turn};
use crate::servers::{orders, tickets};
use crate::stream::Stream;

/// How the model's name for an instance on a second database starts, and so that database's id.
const SECOND: &str = "second-";

pub(crate) struct Player {
    instances: Instances,
    /// Only replication has one.
    stream: Option<Stream>,
    harness: Harness,
    services: Vec<Name>,
    is_follower: bool,
    initial: Stores,
    /// What the real stores held when each was last read.
    stores: Stores,
    /// Where the real sender of each message waits for its reply.
    replies: BTreeMap<Packet, Subject>,
    /// The databases that each message named on the wire.
    envelopes: BTreeMap<Packet, Envelope<()>>,
}

impl Player {
    pub(crate) fn new(config: Config, initial: Stores) -> Result<Self, Failure> {
        let is_follower = config.services.values().any(|service| !service.follows.is_empty());
        let (services, harness) = (config.services.keys().cloned().collect(), Harness::new(config)?);
        let stream = (!initial.records.is_empty()).then(|| Stream::new(&harness)).transpose()?;
        Ok(Self {
            instances: Instances::new(),
            stream,
            harness,
            services,
            is_follower,
            stores: initial.clone(),
            initial,
            replies: BTreeMap::new(),
            envelopes: BTreeMap::new(),
        })
    }

    /// Returns where instances died, or else the number of the step that differs, and how.
    pub(crate) fn play(&mut self, moves: &[Move], chance: Rng) -> Result<Vec<Death>, (usize, Difference)> {
        self.instances.chance = chance;
        let (initial, result) = (self.initial.clone(), self.start_over());
        self.compare(&initial, Vec::new(), self.services.clone(), result).map_err(|difference| (0, difference))?;
        let mut before = &initial;
        for (number, step) in (1..).zip(moves) {
            self.keep_for_power_cut(before, &moves[number - 1..]).map_err(|difference| (number, difference))?;
            self.step(before, step).map_err(|difference| (number, difference))?;
            before = &step.stores;
        }
        let result =
            self.stream.as_ref().map_or(Ok(()), |stream| stream.check_backlog(&self.harness)).map(|()| Vec::new());
        self.compare(before, Vec::new(), self.services.clone(), result)
            .map_err(|difference| (moves.len(), difference))?;
        Ok(std::mem::take(&mut self.instances.deaths))
    }

    /// Copies the store that the next power cut strikes, if it has now what that leaves.
    fn keep_for_power_cut(&mut self, now: &Stores, ahead: &[Move]) -> Result<(), Difference> {
        let rows = |stores: &'_ Stores, at: &Name| (stores.orders.clone(), stores.holds.get(at).cloned());
        match ahead.iter().find(|step| matches!(step.act, Act::PowerCut(_))) {
            Some(Move { act: Act::PowerCut(service), stores, .. }) if rows(now, service) == rows(stores, service) => {
                let copied = self.harness.back_up(service).map(|()| Vec::new());
                self.compare(now, Vec::new(), None, copied)
            }
            _ => Ok(()),
        }
    }

    /// Empties the stores and the stream, and has each participant's driver add its stock.
    fn start_over(&mut self) -> Result<Vec<Packet>, Failure> {
        self.instances.abandon_turns();
        self.replies.clear();
        self.harness.clear()?;
        if let Some(stream) = &mut self.stream {
            stream.clear(&self.harness)?;
            forks::start_over(&mut self.harness, &mut self.instances, stream, &self.initial.owner)?;
        }
        let units = self.initial.stock.iter().flat_map(|(service, stock)| {
            stock.pools.iter().filter_map(move |(name, pool)| {
                let signal = participant::Signal::Add(name.clone(), pool.units()?.keys().cloned().collect());
                Some((service, signal, Outcome::Participant(participant::Outcome::Added)))
            })
        });
        let amounts = self.initial.adjustments.iter().map(|((service, pool, id), add)| {
            let signal = participant::Signal::Adjust(pool.clone(), id.clone(), *add);
            (service, signal, Outcome::Participant(participant::Outcome::Adjusted))
        });
        for (service, signal, outcome) in units.chain(amounts) {
            let turn = Turn {
                instance: &moves::Instance { service: service.clone(), number: 0 },
                input: Input::Participant(participant::Input { now: Time::default(), signal }, None),
                now: None,
                from: Resume::Start,
                outcome,
                effects: &[],
                end: End::Finish,
            };
            self.instances.run(&self.harness, &turn, true, Until::End)?;
        }
        Ok(Vec::new())
    }

    fn step(&mut self, before: &Stores, Move { act, sent, stores }: &Move) -> Result<(), Difference> {
        if let Some(stream) = &mut self.stream
            && let Some(result) =
                forks::perform(&mut self.harness, &mut self.instances, stream, before, act, sent).transpose()
        {
            // The tap hears events whoever publishes them.
            let mut sent = sent.clone();
            if let Act::LeaveBehind(events) = act {
                sent.extend(events.iter().cloned().map(Packet::Publish));
            }
            return self.compare(stores, sent, self.services.clone(), result);
        }
        let Act::Turn { instance, input, now, from, outcome, stages, end } = act else {
            let writers = match act {
                // A participant's recovery tells the coordinator what it cannot follow.
                Act::Restore { .. } if self.stream.is_none() => self.services.clone(),
                Act::Restore { service, .. } | Act::PowerCut(service) | Act::Prune(service, ..) => {
                    vec![service.clone()]
                }
                act => Vec::from_iter(matches!(act, Act::Publish { .. }).then(tickets)),
            };
            let result = self.perform(before, act);
            return self.compare(stores, sent.clone(), writers, result);
        };
        let writer = || Some(instance.service.clone());
        let turn = match self.input(&instance.service, input, now.unwrap_or_default()) {
            Ok(input) => {
                Turn { instance, input, now: *now, from: *from, outcome: *outcome, effects: stages, end: *end }
            }
            Err(failure) => return self.compare(before, Vec::new(), None, Err(failure)),
        };
        if let Some(died) = self.instances.false_start(&self.harness, &turn).transpose() {
            let stage = died.as_ref().map_or("its start", |stage| *stage);
            let compared = self.compare(before, Vec::new(), writer(), died.map(|_| Vec::new()));
            compared.map_err(|difference| difference.after_death_at(stage))?;
        }

        // The model does not count it as a message when the owner's send stage hands an event to the relay.
        let mut sent = sent.clone();
        // One request on the wire stands for both of the instances that could get it.
        sent.retain(|packet| !matches!(packet, Packet::ToSecond(_)));
        if let (Packet::Write(Write { key, .. }) | Packet::Erase(key, _), true) = (input, stages.contains(&Stage::Send))
        {
            let handed = stores.records[key].last().map(|record| Event::of(key.clone(), record.clone()));
            sent.extend(handed.map(Packet::Publish));
        }
        let mut result = self.instances.take(&self.harness, &turn);
        if let (Ok(()), End::Crash(Restart::AtOnce)) = (&result, end) {
            result = self.started(instance);
        }
        self.compare(stores, sent, writer(), result.map(|()| Vec::new()))
    }

    fn input(&mut self, service: &Name, packet: &Packet, now: Time) -> Result<Input, Failure> {
        let (as_sent, content) = match packet {
            Packet::ToSecond(request) => (&**request, &**request),
            Packet::FromSecond(content) => (packet, &**content),
            _ => (packet, packet),
        };
        let reply = self.replies.get(as_sent).cloned();
        // What no instance has sent comes from a client, or from the model's stray coordinator.
        let envelope = match (self.envelopes.get(as_sent), packet) {
            (Some(envelope), _) => envelope.clone(),
            (None, Packet::FromSecond(_)) => Envelope::new((), &"second-db".parse()?, &Peer::Unmet),
            (None, _) => Envelope::unnamed(()),
        };
        Ok(match content.clone() {
            Packet::Write(write) => Input::Write(write),
            Packet::Delivery(entry) => self.stream.as_ref().ok_or("there is no stream")?.input(&entry)?,
            Packet::Repair(event) => Input::Repair(event),
            Packet::Drop(key, letter) => Input::Drop(key, letter),
            Packet::Coordinator(order, signal) => {
                let signal = match self.harness.admits(service, signal.participant(), &envelope)? {
                    true => signal,
                    false => coordinator::Signal::Unadmitted(signal.into()),
                };
                Input::Coordinator(coordinator::Input { order, now, signal }, reply)
            }
            Packet::Participant(_, signal) => {
                if matches!(signal, participant::Signal::Prune(_)) {
                    self.harness.move_horizon(service, now)?;
                }
                let signal = match self.harness.admits(service, None, &envelope)? {
                    true => signal,
                    false => participant::Signal::Unadmitted(signal.into()),
                };
                Input::Participant(participant::Input { now, signal }, reply)
            }
            Packet::Erase(key, keep) => Input::Erase(key, keep),
            Packet::FromSecond(_) | Packet::ToSecond(_) => unreachable!("a packet takes one route"),
            Packet::Publish(_) | Packet::Ack(_) | Packet::Ask(_) | Packet::Greeting(_) => {
                unreachable!("these go to no driver")
            }
        })
    }

    fn started(&mut self, instance: &moves::Instance) -> Result<(), Failure> {
        self.stream
            .as_mut()
            .filter(|_| instance.service == orders())
            .map_or(Ok(()), |stream| stream.subscribe(&self.harness))
    }

    /// Carries out an action that is no turn. Returns what it sends other than on the deployment's subjects.
    fn perform(&mut self, before: &Stores, act: &Act) -> Result<Vec<Packet>, Failure> {
        let harness = &self.harness;
        match (act, &mut self.stream) {
            // A message is lost by never being handed to an instance again.
            (Act::Lose(_), _) => {}
            (Act::Start(instances), _) => instances.iter().try_for_each(|instance| self.started(instance))?,
            (Act::Crash(instance, restart), _) => {
                self.instances.crash(instance);
                if *restart == Restart::AtOnce {
                    self.started(instance)?;
                }
            }
            (Act::BackUp(service), _) => self.harness.back_up(service)?,
            (Act::Restore { service, empty, recover, .. }, None) => {
                self.services
                    .iter()
                    .filter(|name| *recover || *name == service)
                    .for_each(|name| self.instances.stop(name));
                self.harness.restore(service, *empty)?;
                if *recover {
                    self.harness.recover(service)?;
                }
            }
            (Act::PowerCut(service), _) => {
                self.instances.kill(service);
                self.harness.restore(service, false)?;
            }
            (Act::Prune(service, key, oldest), _) => harness.prune(service, key, *oldest)?,
            (Act::Publish { event, marked }, Some(stream)) => {
                stream.publish(harness, event, before.outbox[&event.key].contains(&event.record), *marked)?;
            }
            (Act::Deliver { entry, again }, Some(stream)) => return Ok(vec![stream.deliver(harness, entry, *again)?]),
            (Act::Arrive(Packet::Ack(entry)), Some(stream)) => stream.acknowledge(harness, entry)?,
            (Act::ForgetAcks, Some(stream)) => stream.forget_acknowledgements(harness)?,
            (Act::LoseEntries(entries), Some(stream)) => stream.lose_tail(harness, entries.len())?,
            (Act::Ask(key, _), Some(stream)) => return Ok(Vec::from_iter(stream.ask(harness, key)?)),
            (Act::Arrive(Packet::Ask(ask)), Some(stream)) => return stream.answer(harness, &ask.key),
            _ => return Err("the runtime has no such action".into()),
        }
        Ok(Vec::new())
    }

    /// Reads the wire, and the stores of the services that could have written. `acted` is what came of the step.
    fn compare(
        &mut self,
        stores: &Stores,
        sent: Vec<Packet>,
        writers: impl IntoIterator<Item = Name>,
        acted: Result<Vec<Packet>, Failure>,
    ) -> Result<(), Difference> {
        let (mut heard, failure) = acted.map_or_else(|failure| (Vec::new(), Some(failure)), |heard| (heard, None));
        let observed =
            self.listen(&mut heard).and_then(|()| writers.into_iter().try_for_each(|writer| self.read(&writer)));
        let cause = match failure.or(observed.err()) {
            Some(failure) => failure.to_string(),
            None if self.comparable(&self.stores) != self.comparable(stores) => "the stored rows differ".to_owned(),
            None if heard != sent => "the sent messages differ".to_owned(),
            None => return Ok(()),
        };
        Err(Difference::new(cause, Side { stores, sent: &sent }, Side { stores: &self.stores, sent: &heard }))
    }

    /// A follower reads no chain in another program's events, and loads an applied version only for a turn that repeats it.
    fn comparable<'a>(&self, stores: &'a Stores) -> Cow<'a, Stores> {
        let mut stores = Cow::Borrowed(stores);
        if self.is_follower {
            for copy in stores.to_mut().replicas.values_mut() {
                copy.latest.iter_mut().chain(copy.parked.values_mut()).for_each(|head| head.chain = None);
                copy.applied.clear();
            }
        }
        stores
    }

    fn listen(&mut self, packets: &mut Vec<Packet>) -> Result<(), Failure> {
        for heard in self.harness.heard()? {
            let (packet, reply) = match heard {
                // Its chain is compared once it is published.
                Heard::Handed(event) => (Packet::Publish(Event::of(event.key, event.record)), None),
                Heard::Published(event) => (Packet::Publish(event), None),
                Heard::Ack(tag) => (Packet::Ack(self.stream.as_ref().ok_or("there is no stream")?.tagged(tag)), None),
                Heard::Coordinator(envelope, reply) => {
                    let coordinator::Input { order, signal, now: _ } = envelope.message.clone();
                    (self.note(Packet::Coordinator(order, signal), envelope.map(drop)), reply)
                }
                Heard::Participant(name, envelope, reply) => {
                    let signal = envelope.message.signal.clone();
                    (self.note(Packet::Participant(name, signal), envelope.map(drop)), reply)
                }
            };
            self.replies.extend(reply.map(|reply| (packet.clone(), reply)));
            packets.push(packet);
        }
        Ok(())
    }

    /// Keeps a message's envelope for its delivery, and gives the message as the model names it.
    fn note(&mut self, packet: Packet, envelope: Envelope<()>) -> Packet {
        let is_second = envelope.database.as_ref().is_some_and(|database| database.as_str().starts_with(SECOND));
        let packet = if is_second { Packet::FromSecond(packet.into()) } else { packet };
        self.envelopes.insert(packet.clone(), envelope);
        packet
    }

    /// The model has an empty entry for a key that has no rows.
    fn read(&mut self, service: &Name) -> Result<(), Failure> {
        let (stores, initial) = (&mut self.stores, &self.initial);
        let mut armed = Default::default();
        match self.harness.rows(service)? {
            Rows::Owner(records, outbox) => {
                stores.records = initial.records.clone().into_iter().chain(records).collect();
                stores.outbox = initial.outbox.clone().into_iter().chain(outbox).collect();
            }
            Rows::Replica(keys, mut kept, owner) => {
                stores.kept =
                    initial.kept.keys().map(|key| (key.clone(), kept.remove(key).unwrap_or_default())).collect();
                stores.replicas = initial.replicas.clone().into_iter().chain(keys).collect();
                stores.owner = owner;
            }
            Rows::Coordinator(orders, timers) => {
                stores.orders = orders;
                armed = timers;
            }
            // The model shows nothing of a second database, which must stay empty.
            Rows::Participant(holds, ..) if service.as_str().starts_with(SECOND) && holds.is_empty() => {}
            Rows::Participant(holds, timers, Pools { stock, adjustments }) => {
                let at = || service.clone();
                stores.holds.insert(at(), holds);
                stores.stock.insert(at(), stock);
                stores.adjustments.retain(|(at, ..), _| at != service);
                stores.adjustments.extend(adjustments.into_iter().map(|((pool, id), add)| ((at(), pool, id), add)));
                armed = timers;
            }
        }
        stores.timers.retain(|(at, _)| at != service);
        stores.timers.extend(armed.into_iter().map(|order| (service.clone(), order)));
        Ok(())
    }
}
