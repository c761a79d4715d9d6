//! Concurrent clients that write, read, order, extend and return, at any instance, and note every answer.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use fastrand::Rng;
use inlockstep_protocol::reservation::{Decision, Phase};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::history::{Fate, History, OrderHistory, Read, Return, Write};
use crate::harness::{Api, Reply, eventually, replica, ticket};

const CLIENTS: u64 = 24;
pub const KEYS: usize = 40;
/// Participant, pool and size. The small pools sell out, and their units change hands often.
pub const POOLS: [(&str, &str, usize); 4] =
    [("store", "burger", 1500), ("store", "special", 4), ("delivery", "agents", 1000), ("delivery", "drones", 4)];
/// A counted pool at `store`, which sells out now and then.
pub const FLOUR: &str = "/v1/stock/store/flour";
pub const FLOUR_GRAMS: u64 = 5000;
/// Short, so that clients move on from a stopped instance and leave requests whose fate they do not know.
const CLIENT_TIMEOUT: Duration = Duration::from_millis(1500);
const OPEN_ORDERS_PER_CLIENT: usize = 12;

/// The instances of each service.
pub type Endpoints = BTreeMap<&'static str, Vec<Api>>;

pub fn key(index: usize) -> String {
    format!("k{index}")
}

/// Adds whatever is missing from the pools.
pub async fn stock(endpoints: &Endpoints) {
    for (participant, pool, size) in POOLS {
        endpoints[participant][0].restock(&format!("/v1/stock/{participant}/{pool}"), size).await;
    }
    endpoints["store"][0].put(&format!("{FLOUR}/adjustments/first"), json!({"add": FLOUR_GRAMS})).await.expect(200);
}

/// What the clients ask for.
#[derive(Clone, Copy, PartialEq)]
pub enum Mix {
    Plain,
    /// Also erasures, from services that prune.
    Forgetting,
}

struct Shared {
    endpoints: Endpoints,
    mix: Mix,
    versions: [AtomicU64; KEYS],
    answered: AtomicU64,
    unanswered: AtomicU64,
    target: AtomicU64,
    stopping: AtomicBool,
}

pub struct Traffic {
    shared: Arc<Shared>,
    clients: JoinSet<History>,
}

impl Traffic {
    pub async fn start(endpoints: &Endpoints, seed: u64) -> Self {
        Self::start_with(endpoints, seed, Mix::Plain).await
    }

    pub async fn start_with(endpoints: &Endpoints, seed: u64, mix: Mix) -> Self {
        stock(endpoints).await;
        let shared = Arc::new(Shared {
            mix,
            endpoints: endpoints.clone(),
            versions: std::array::from_fn(|_| AtomicU64::new(0)),
            answered: AtomicU64::new(0),
            unanswered: AtomicU64::new(0),
            target: AtomicU64::new(0),
            stopping: AtomicBool::new(false),
        });
        let mut random = Rng::with_seed(seed);
        let client = |number| Client {
            shared: shared.clone(),
            random: random.fork(),
            number,
            history: History::default(),
            open: VecDeque::new(),
        };
        let clients = (0..CLIENTS).map(client).map(Client::run).collect();
        Self { shared, clients }
    }

    /// How many requests got a definite answer, and how many did not.
    pub fn operations(&self) -> (u64, u64) {
        (self.shared.answered.load(Relaxed), self.shared.unanswered.load(Relaxed))
    }

    /// Clients go flat out until this many operations are answered, and at a gentler pace beyond.
    pub fn aim_for(&self, answered: u64) {
        self.shared.target.store(answered, Relaxed);
    }

    pub async fn reach(&self, answered: u64) {
        self.shared.target.fetch_max(answered, Relaxed);
        eventually(&format!("{answered} operations are answered"), async || match self.operations() {
            (count, _) if count >= answered => Ok(()),
            counts => Err(format!("answered and unanswered: {counts:?}")),
        })
        .await;
    }

    pub async fn finish(self) -> History {
        self.shared.stopping.store(true, Relaxed);
        let mut history = History { forgets: self.shared.mix == Mix::Forgetting, ..History::default() };
        self.clients.join_all().await.into_iter().for_each(|part| history.merge(part));
        history
    }
}

struct Client {
    shared: Arc<Shared>,
    random: Rng,
    number: u64,
    history: History,
    /// Orders that this client has more to do about.
    open: VecDeque<String>,
}

impl Client {
    async fn run(mut self) -> History {
        while !self.shared.stopping.load(Relaxed) {
            match self.random.u8(0..100) {
                0 if self.shared.mix == Mix::Forgetting => self.erase().await,
                0..30 => self.write().await,
                30..40 => self.read().await,
                40..55 if self.open.len() < OPEN_ORDERS_PER_CLIENT => self.place().await,
                _ => self.follow_up().await,
            }
            if self.shared.answered.load(Relaxed) > self.shared.target.load(Relaxed) {
                tokio::time::sleep(Duration::from_millis(40)).await;
            }
        }
        self.history
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(0..100) < percent
    }

    fn request(&mut self, service: &str, method: Method, path: &str) -> RequestBuilder {
        self.random.choice(&self.shared.endpoints[service]).unwrap().request(method, path).timeout(CLIENT_TIMEOUT)
    }

    /// The answer, if it is a definite one.
    async fn send(&mut self, request: RequestBuilder, allowed: &[u16]) -> Option<Reply> {
        let description = format!("{request:?}");
        match Reply::to(request).await {
            Ok(reply) if allowed.contains(&reply.status) => {
                self.shared.answered.fetch_add(1, Relaxed);
                return Some(reply);
            }
            Ok(reply) if !matches!(reply.status, 429 | 503) => {
                self.history.surprises.push(format!("{} {} to {description}", reply.status, reply.text));
            }
            Ok(_) | Err(_) => {}
        }
        self.shared.unanswered.fetch_add(1, Relaxed);
        tokio::time::sleep(Duration::from_millis(10)).await;
        None
    }

    async fn write(&mut self) {
        let index = self.random.usize(0..KEYS);
        let (key, known) = (key(index), self.shared.versions[index].load(Relaxed));
        let value = self.chance(92).then(|| json!({"client": self.number, "write": self.history.writes.len()}));
        let condition = (known > 0 && self.chance(25)).then_some(known);
        let mut request = match &value {
            Some(value) => self.request("tickets", Method::PUT, &ticket(&key)).json(value),
            None => self.request("tickets", Method::DELETE, &ticket(&key)),
        };
        let mut allowed = if value.is_some() { vec![200, 201] } else { vec![200, 404] };
        if let Some(version) = condition {
            request = request.header("if-match", format!("\"{version}\""));
            allowed.push(412);
        }
        let fate = self.fate_of(index, request, &allowed).await;
        self.history.writes.push(Write { key, value, condition, known, fate });
    }

    async fn erase(&mut self) {
        let index = self.random.usize(0..KEYS);
        let (key, known) = (key(index), self.shared.versions[index].load(Relaxed));
        let request = self.request("tickets", Method::POST, &format!("{}/erase", ticket(&key)));
        let fate = self.fate_of(index, request, &[200, 404]).await;
        if let Fate::Acknowledged(version) = fate {
            self.history.erasures.push((key.clone(), version));
        }
        self.history.writes.push(Write { key, value: None, condition: None, known, fate });
    }

    async fn fate_of(&mut self, key: usize, write: RequestBuilder, allowed: &[u16]) -> Fate {
        match self.send(write, allowed).await {
            None => Fate::Unknown,
            Some(reply) if reply.status >= 400 => Fate::Refused,
            Some(reply) => {
                let version = reply.json["version"].as_u64().unwrap();
                self.shared.versions[key].fetch_max(version, Relaxed);
                Fate::Acknowledged(version)
            }
        }
    }

    async fn read(&mut self) {
        let index = self.random.usize(0..KEYS);
        let request = self.request("orders", Method::GET, &replica(&key(index)));
        if let Some(mut reply) = self.send(request, &[200, 404]).await.filter(|reply| reply.status == 200) {
            let version = reply.json["version"].as_u64().unwrap();
            // If the replica were ahead of its owner, the next write would get a version that is not past this one.
            self.shared.versions[index].fetch_max(version, Relaxed);
            self.history.reads.push(Read { key: key(index), version, value: reply.json["value"].take() });
        }
    }

    async fn place(&mut self) {
        let food = if self.chance(15) { "special" } else { "burger" };
        let carrier = if self.chance(15) { "drones" } else { "agents" };
        let mut request = json!({"lines": [
            {"participant": "store", "pool": food, "quantity": self.random.u8(1..=2)},
            {"participant": "delivery", "pool": carrier, "quantity": 1},
        ]});
        if self.chance(40) {
            let flour = json!({"participant": "store", "pool": "flour", "amount": self.random.u16(1..500)});
            // In reserving order, which is all that a recovery knows.
            request["lines"].as_array_mut().unwrap().insert(1, flour);
        }
        if self.chance(30) {
            request["confirm"] = json!("manual");
        }
        if self.chance(15) {
            request["ttl"] = json!(format!("{}ms", self.random.u16(1..500)));
        }
        let id = format!("c{}-{}", self.number, self.history.orders.len());
        let returns_whole = self.chance(50);
        self.history.orders.insert(id.clone(), OrderHistory { request, returns_whole, ..OrderHistory::default() });
        self.advance(id).await;
    }

    async fn follow_up(&mut self) {
        match self.open.pop_front() {
            Some(id) => self.advance(id).await,
            None => self.place().await,
        }
    }

    async fn advance(&mut self, id: String) {
        let phase = self.history.orders[&id].phase;
        match phase {
            // Also of orders that nobody has heard of yet, and of those that are decided.
            _ if self.chance(3) => self.decide(&id, Decision::Abort).await,
            None => {
                let until = if self.chance(50) { "&until=decided" } else { "" };
                let path = format!("/v1/orders/{id}?wait={}{until}", u8::from(self.chance(20)));
                let request = self.request("orders", Method::PUT, &path).json(&self.history.orders[&id].request);
                self.ask_about(&id, request, &[200, 202]).await;
            }
            Some(Phase::Reserving | Phase::Committing | Phase::Aborting) => {
                let request = self.request("orders", Method::GET, &format!("/v1/orders/{id}"));
                self.ask_about(&id, request, &[200]).await;
            }
            // A customer who takes a while, so that hold timers fire.
            Some(Phase::Held) if self.chance(15) => self.extend(&id).await,
            Some(Phase::Held) if self.chance(70) => {}
            Some(Phase::Held) => self.decide(&id, Decision::Commit).await,
            Some(Phase::Aborted) if self.chance(10) => return self.decide(&id, Decision::Commit).await,
            Some(Phase::Aborted) => return,
            Some(Phase::Committed) => {
                let order = &self.history.orders[&id];
                let is_open = |at: &&str| order.returns.get(at).is_none_or(|sent| sent.status.is_none());
                let Some(participant) = ["store", "delivery"].into_iter().find(is_open) else { return };
                let is_scarce = |line: &Value| line["pool"] == "special" || line["pool"] == "drones";
                let is_plain = !order.request["lines"].as_array().unwrap().iter().any(is_scarce);
                let returns_whole = order.returns_whole;
                if is_plain && order.returns.is_empty() && self.chance(4) {
                    return; // Some keep their units to the end.
                }
                if returns_whole { self.return_order(&id).await } else { self.give_back(&id, participant).await }
            }
        }
        self.open.push_back(id);
    }

    async fn decide(&mut self, id: &str, wish: Decision) {
        let (verb, opposite) = match wish {
            Decision::Commit => ("confirm", Decision::Abort),
            Decision::Abort => ("cancel", Decision::Commit),
        };
        let request = self.request("orders", Method::POST, &format!("/v1/orders/{id}/{verb}?wait=0"));
        if let Some(status) = self.ask_about(id, request, &[200, 202, 409]).await {
            let order = self.history.orders.get_mut(id).unwrap();
            order.decisions.push(if status == 409 { opposite } else { wish });
            if status == 409 && order.phase == Some(Phase::Held) {
                order.phase = Some(Phase::Aborting);
            }
        }
    }

    async fn ask_about(&mut self, id: &str, request: RequestBuilder, allowed: &[u16]) -> Option<u16> {
        let mut reply = self.send(request, allowed).await?;
        let order = self.history.orders.get_mut(id).unwrap();
        if reply.status < 300 {
            let phase: Phase = serde_json::from_value(reply.json["state"].take()).unwrap();
            order.phase = Some(phase);
            order.decisions.extend(phase.decision());
            if phase == Phase::Committed {
                order.committed.get_or_insert((Instant::now(), reply.json["lines"].take()));
            }
        }
        Some(reply.status)
    }

    async fn extend(&mut self, id: &str) {
        let ttl = json!({"ttl": format!("{}m", self.random.u8(1..20))});
        let request = self.request("orders", Method::POST, &format!("/v1/orders/{id}/extend")).json(&ttl);
        if let Some(reply) = self.send(request, &[200, 409]).await.filter(|reply| reply.status == 200) {
            let told = &mut self.history.orders.get_mut(id).unwrap().extended_to;
            *told = told.take().max(reply.json["expires_at"].as_str().map(str::to_owned));
        }
    }

    async fn return_order(&mut self, id: &str) {
        let first_sent = Instant::now();
        let path = format!("/v1/orders/{id}/return?wait={}", u8::from(self.chance(50)));
        let request = self.request("orders", Method::POST, &path);
        // After a power cut, the order may be committing again for a moment.
        let allowed: &[u16] = if self.shared.mix == Mix::Forgetting { &[200, 202, 409, 410] } else { &[200, 202, 409] };
        let status = self.send(request, allowed).await.map(|reply| reply.status);
        let OrderHistory { returns, returns_whole, .. } = self.history.orders.get_mut(id).unwrap();
        // A pruned order is returned at each participant.
        *returns_whole = status != Some(410);
        let status = status.filter(|status| *status == 200);
        for participant in ["store", "delivery"] {
            returns.entry(participant).or_insert(Return { first_sent, status }).status = status;
        }
    }

    async fn give_back(&mut self, id: &str, participant: &'static str) {
        let first_sent = Instant::now();
        let request = self.request(participant, Method::POST, &return_path(participant, id));
        let status = self.send(request, &[200, 404, 409]).await.map(|reply| reply.status);
        let returns = &mut self.history.orders.get_mut(id).unwrap().returns;
        returns.entry(participant).or_insert(Return { first_sent, status }).status = status;
    }
}

fn return_path(participant: &str, id: &str) -> String {
    format!("/v1/stock/{participant}/orders/{id}/return")
}

/// Repeats each return that got no answer, so that its fate is known.
pub async fn finish_returns(history: &mut History, endpoints: &Endpoints) {
    for (id, order) in &mut history.orders {
        for (participant, sent) in order.returns.iter_mut().filter(|(_, sent)| sent.status.is_none()) {
            if order.returns_whole {
                let path = format!("/v1/orders/{id}/return?wait=60");
                sent.status = Some(endpoints["orders"][0].post(&path, Value::Null).await.status);
                order.returns_whole = !history.forgets || sent.status != Some(410);
            }
            if !order.returns_whole {
                sent.status =
                    Some(endpoints[participant][0].post(&return_path(participant, id), Value::Null).await.status);
            }
        }
    }
}
