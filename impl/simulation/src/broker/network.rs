//! Connections, subscriptions, and what happens to messages on their way.

use std::collections::BTreeMap;
use std::time::Duration;

use async_nats::Message;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;

use crate::chronicle::Chronicle;
use crate::dice::Dice;

/// The client gives a silent connection up after three pings.
const GIVES_UP_AFTER: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Partition {
    /// Both ends know at once.
    Cut,
    /// Messages wait, as TCP's do, and are lost only if the client gives up.
    Silent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Weather {
    Loses,
    Repeats,
    /// Later messages overtake it.
    Delays,
}

impl Weather {
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Loses => "message-lost",
            Self::Repeats => "message-repeated",
            Self::Delays => "message-delayed",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Up,
    Stalled,
    Down,
}

struct Connection {
    machine: String,
    health: Health,
    connects: u64,
    /// When the last message to the server, and the last from it, arrives. The next ones come no sooner.
    busy_until: [Instant; 2],
    /// What a stall holds up, or what the client keeps until it is connected again.
    waiting: Vec<Packet>,
    is_closed: bool,
}

#[derive(Clone)]
struct Packet {
    connection: usize,
    message: Message,
    /// None on the way to the server.
    subscriber: Option<UnboundedSender<Message>>,
}

struct Subscription {
    id: u64,
    connection: usize,
    group: Option<String>,
    subscriber: UnboundedSender<Message>,
}

pub(super) struct Network {
    dice: Dice,
    chronicle: Chronicle,
    connections: Vec<Connection>,
    /// By their subject, of which only the last token may be `*`.
    subscriptions: BTreeMap<String, Vec<Subscription>>,
    in_flight: BTreeMap<(Instant, u64), Packet>,
    counter: u64,
    down_until: Instant,
    /// With when each began and when it ends.
    partitions: BTreeMap<String, (Partition, Instant, Instant)>,
    /// When any connection's health can next change.
    next_change: Option<Instant>,
    weather: BTreeMap<Weather, (u8, Instant)>,
}

impl Network {
    pub(super) fn new(dice: Dice, chronicle: Chronicle) -> Self {
        Self {
            dice,
            chronicle,
            connections: Vec::new(),
            subscriptions: BTreeMap::new(),
            in_flight: BTreeMap::new(),
            counter: 0,
            down_until: Instant::now(),
            partitions: BTreeMap::new(),
            next_change: None,
            weather: BTreeMap::new(),
        }
    }

    pub(super) fn open(&mut self, machine: &str) -> usize {
        let health = self.health_now(machine, Health::Down);
        self.connections.push(Connection {
            machine: machine.to_owned(),
            health,
            connects: (health == Health::Up).into(),
            busy_until: [Instant::now(); 2],
            waiting: Vec::new(),
            is_closed: false,
        });
        self.connections.len() - 1
    }

    /// What has left the client still arrives.
    pub(super) fn close(&mut self, connection: usize) {
        self.connections[connection].is_closed = true;
    }

    pub(super) fn is_connected(&self, connection: usize) -> bool {
        self.connections[connection].health != Health::Down
    }

    pub(super) fn connects(&self, connection: usize) -> u64 {
        self.connections[connection].connects
    }

    pub(super) fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    pub(super) fn subscribe(
        &mut self,
        connection: usize,
        subject: String,
        group: Option<String>,
        subscriber: UnboundedSender<Message>,
    ) -> u64 {
        let id = self.next_number();
        self.subscriptions.entry(subject).or_default().push(Subscription { id, connection, group, subscriber });
        id
    }

    pub(super) fn unsubscribe(&mut self, subject: &str, id: u64) {
        if let Some(subscriptions) = self.subscriptions.get_mut(subject) {
            subscriptions.retain(|subscription| subscription.id != id);
            if subscriptions.is_empty() {
                self.subscriptions.remove(subject);
            }
        }
    }

    /// From a client. The server carries out a connection's `commands` at most once and in order, if they arrive.
    pub(super) fn send(&mut self, connection: usize, message: Message, is_command: bool) {
        let packet = Packet { connection, message, subscriber: None };
        if self.is_connected(connection) {
            self.launch(packet, is_command);
        } else {
            self.connections[connection].waiting.push(packet);
        }
    }

    /// From the server to each subscriber, and to one of each group. Says whether there was any.
    pub(super) fn route(&mut self, message: Message) -> bool {
        let (mut chosen, mut groups) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for subscription in self.subscribers(&message.subject) {
            subscription
                .group
                .as_ref()
                .map_or(&mut chosen, |group| groups.entry(group).or_default())
                .push(subscription);
        }
        chosen.extend(groups.into_values().filter_map(|members| self.dice.roll(|rng| rng.choice(members))));
        let packet = |to: &Subscription| Packet {
            connection: to.connection,
            message: message.clone(),
            subscriber: Some(to.subscriber.clone()),
        };
        let packets: Vec<_> = chosen.into_iter().map(packet).collect();
        let is_heard = !packets.is_empty();
        packets.into_iter().for_each(|packet| self.launch(packet, false));
        is_heard
    }

    pub(super) fn has_interest(&self, subject: &str) -> bool {
        self.subscribers(subject).next().is_some()
    }

    /// Lockstep has wildcards only for a subject's last token, or its last two.
    fn subscribers(&self, subject: &str) -> impl Iterator<Item = &Subscription> {
        let patterns =
            subject.rmatch_indices('.').zip([".*", ".*.*"]).map(|((dot, _), end)| subject[..dot].to_owned() + end);
        let matching = patterns.map(|pattern| self.subscriptions.get(&pattern));
        std::iter::once(self.subscriptions.get(subject))
            .chain(matching)
            .flatten()
            .flatten()
            .filter(|subscription| self.is_connected(subscription.connection))
    }

    fn launch(&mut self, packet: Packet, is_command: bool) {
        if self.strikes(Weather::Loses, &packet) {
            return;
        }
        if !is_command && self.strikes(Weather::Repeats, &packet) {
            self.straggle(packet.clone());
        }
        if !is_command && self.strikes(Weather::Delays, &packet) { self.straggle(packet) } else { self.queue(packet) }
    }

    fn strikes(&self, weather: Weather, Packet { message, .. }: &Packet) -> bool {
        let lasting = self.weather.get(&weather).filter(|(_, until)| Instant::now() < *until);
        let strikes = lasting.is_some_and(|(percent, _)| self.dice.percent(*percent));
        if strikes {
            self.chronicle.fault(weather.name());
            self.chronicle.note(&[weather.name().as_bytes(), message.subject.as_bytes(), &message.payload]);
        }
        strikes
    }

    fn queue(&mut self, packet: Packet) {
        let latency = Duration::from_millis(self.dice.roll(|rng| rng.u64(..3)));
        let busy_until = &mut self.connections[packet.connection].busy_until[usize::from(packet.subscriber.is_some())];
        *busy_until = (Instant::now() + latency).max(*busy_until);
        let key = (*busy_until, self.next_number());
        self.in_flight.insert(key, packet);
    }

    fn straggle(&mut self, packet: Packet) {
        let longest = self.dice.roll(|rng| [10, 200, 3000][rng.usize(..3)]);
        let key =
            (Instant::now() + Duration::from_millis(self.dice.roll(|rng| rng.u64(1..longest))), self.next_number());
        self.in_flight.insert(key, packet);
    }

    /// Hands over what has reached its subscriber, until something reaches the server.
    pub(super) fn next_at_server(&mut self) -> Option<Message> {
        loop {
            let packet = self.in_flight.first_entry().filter(|first| first.key().0 <= Instant::now())?.remove();
            let (connection, Message { subject, payload, .. }) =
                (&mut self.connections[packet.connection], &packet.message);
            if connection.health == Health::Stalled {
                connection.waiting.push(packet);
                continue;
            }
            let verb = if packet.subscriber.is_some() { "gets" } else { "sends" };
            self.chronicle.note(&[connection.machine.as_bytes(), verb.as_bytes(), subject.as_bytes(), payload]);
            match packet.subscriber {
                Some(subscriber) => drop(subscriber.send(packet.message)),
                None => return Some(packet.message),
            }
        }
    }

    pub(super) fn next_event(&self) -> Option<Instant> {
        self.in_flight.keys().next().map(|(arrival, _)| *arrival).into_iter().chain(self.next_change).min()
    }

    pub(super) fn take_down(&mut self, lasts: Duration) {
        self.down_until = self.down_until.max(Instant::now() + lasts);
        self.reconsider();
    }

    pub(super) fn partition(&mut self, machine: &str, partition: Partition, lasts: Duration) {
        self.partitions.insert(machine.to_owned(), (partition, Instant::now(), Instant::now() + lasts));
        self.reconsider();
    }

    pub(super) fn set_weather(&mut self, weather: Weather, percent: u8, lasts: Duration) {
        self.weather.insert(weather, (percent, Instant::now() + lasts));
    }

    pub(super) fn lose_in_flight(&mut self, machine: Option<&str>) {
        let is_hit = |connection: &Connection| machine.is_none_or(|machine| connection.machine == machine);
        self.in_flight.retain(|_, packet| !is_hit(&self.connections[packet.connection]));
        self.connections.iter_mut().filter(|it| is_hit(it)).for_each(|connection| connection.waiting.clear());
    }

    pub(super) fn heal(&mut self) {
        (self.down_until, self.partitions, self.weather) = (Instant::now(), BTreeMap::new(), BTreeMap::new());
        self.reconsider();
    }

    pub(super) fn refresh(&mut self) {
        if self.next_change.is_some_and(|change| change <= Instant::now()) {
            self.reconsider();
        }
    }

    fn health_now(&self, machine: &str, so_far: Health) -> Health {
        let now = Instant::now();
        match self.partitions.get(machine).filter(|(.., until)| now < *until) {
            _ if now < self.down_until => Health::Down,
            None => Health::Up,
            Some((Partition::Silent, since, _)) if so_far != Health::Down && now < *since + GIVES_UP_AFTER => {
                Health::Stalled
            }
            Some(_) => Health::Down,
        }
    }

    fn reconsider(&mut self) {
        for index in 0..self.connections.len() {
            let Connection { ref machine, health: before, is_closed, .. } = self.connections[index];
            let health = self.health_now(machine, before);
            if health == before || (is_closed && before == Health::Down) {
                continue;
            }
            let connection = &mut self.connections[index];
            connection.health = health;
            connection.connects += u64::from(before == Health::Down);
            let waiting = std::mem::take(&mut connection.waiting);
            let on_its_way = self.in_flight.extract_if(.., |_, packet| packet.connection == index);
            let packets: Vec<_> = waiting.into_iter().chain(on_its_way.map(|(_, packet)| packet)).collect();
            if health != Health::Down {
                packets.into_iter().for_each(|packet| self.queue(packet));
            }
        }
        let changes = self.partitions.values().flat_map(|(_, since, until)| [*since + GIVES_UP_AFTER, *until]);
        self.next_change = changes.chain([self.down_until]).filter(|change| *change > Instant::now()).min();
    }
}
