//! A NATS server with JetStream, the network around it, and its client. `tests/contract.rs` holds it to the real one.

mod client;
mod consumer;
mod jetstream;
mod network;
mod notice;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_nats::StatusCode;
use bytes::Bytes;
use inlockstep_runtime::link::Link;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

pub use jetstream::Loss;
pub(crate) use network::{Partition, Weather};

use self::client::Client;
use self::jetstream::JetStream;
use self::network::Network;
use self::notice::status;
use crate::chronicle::Chronicle;
use crate::dice::Dice;

/// The broker. Clones are handles on the same one.
#[derive(Clone)]
pub struct Broker(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    changed: Notify,
}

struct State {
    network: Network,
    jetstream: JetStream,
}

impl Broker {
    /// A broker by itself, whose network has no faults.
    pub fn alone() -> Self {
        Self::new(Dice::new(0), Chronicle::new(false))
    }

    pub(crate) fn new(dice: Dice, chronicle: Chronicle) -> Self {
        let state = State { network: Network::new(dice, chronicle), jetstream: JetStream::new() };
        Self(Arc::new(Shared { state: Mutex::new(state), changed: Notify::new() }))
    }

    /// Carries messages and serves consumers, for ever.
    pub async fn run(self) {
        loop {
            let next = self.state().advance();
            let _ = timeout_at(next, self.0.changed.notified()).await;
        }
    }

    /// A connection from the machine of this name.
    pub fn connect(&self, machine: &str) -> Arc<dyn Link> {
        Arc::new(Client::new(self.clone(), self.state().network.open(machine)))
    }

    /// The server dies, and is back after a while without what it has lost.
    pub fn restart(&self, down_for: Duration, loss: Loss) {
        self.change(|state| {
            state.network.take_down(down_for);
            state.jetstream.restart(loss);
        });
    }

    pub(crate) fn partition(&self, machine: &str, partition: Partition, lasts: Duration) {
        self.change(|state| state.network.partition(machine, partition, lasts));
    }

    pub(crate) fn set_weather(&self, weather: Weather, percent: u8, lasts: Duration) {
        self.state().network.set_weather(weather, percent, lasts);
    }

    /// Loses what is on its way from or to a machine, or without one, everything.
    pub(crate) fn lose_in_flight(&self, machine: Option<&str>) {
        self.state().network.lose_in_flight(machine);
    }

    pub(crate) fn heal(&self) {
        self.change(|state| state.network.heal());
    }

    /// The payload of every entry, with its stream's name.
    pub(crate) fn entries(&self) -> Vec<(String, Bytes)> {
        self.state().jetstream.entries()
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.0.changed.notify_one();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().expect("nothing panics under this lock")
    }
}

impl State {
    /// Does all that is due, and says when more will be.
    fn advance(&mut self) -> Instant {
        let Self { network, jetstream } = self;
        loop {
            network.refresh();
            while let Some(message) = network.next_at_server() {
                let mut answers = Vec::new();
                let is_taken = jetstream.take(&message, &mut answers, &|subject| network.has_interest(subject));
                let reply = message.reply.clone();
                if !is_taken && !network.route(message) {
                    answers.extend(reply.map(|reply| status(reply, StatusCode::NO_RESPONDERS)));
                }
                answers.into_iter().for_each(|answer| _ = network.route(answer));
            }
            let mut deliveries = Vec::new();
            let next = jetstream.serve(&mut deliveries, &|subject| network.has_interest(subject));
            if deliveries.is_empty() {
                let next = next.into_iter().chain(network.next_event()).min();
                return next.unwrap_or_else(|| Instant::now() + Duration::from_secs(3600));
            }
            deliveries.into_iter().for_each(|delivery| _ = network.route(delivery));
        }
    }
}
