//! The conversation with the participant, in which every reply is compared with the oracle's.
//!
//! Only the protocol's own messages are used. To give each sequence a pool of one to three units, the session keeps
//! every other unit on a shelf: held, by an order of its own. To see what is free, it tries to reserve it.

use std::collections::BTreeSet;

use anyhow::anyhow;
use futures_util::future::join_all;
use inlockstep_protocol::reservation::participant::Signal;
use inlockstep_protocol::reservation::{Answer, Command, Item, MAX_AMOUNT, Reply, Request, Want};
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{DatabaseId, Json, OrderId, PoolName, UnitId};
use serde_json::json;

use super::Args;
use super::link::{Link, NoReply};
use super::oracle::{self, Oracle};
use super::plan::{Ask, Family, Line, Move, Sender, UNITS_NEEDED};
use super::rule::{self, Breach, Rule};

const MOST_UNITS: u64 = 1000;
const RACERS: usize = 8;

/// Why the check ended early.
pub(super) enum Stop {
    Broken(Breach),
    Unable(anyhow::Error),
    Interrupted,
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Unable(error)
    }
}

pub(super) struct Session {
    pub link: Link,
    pub oracle: Oracle,
    pub database: DatabaseId,
    pub other_database: DatabaseId,
    /// What has happened in the current sequence, for the report.
    pub steps: Vec<String>,
    pool: PoolName,
    /// What a line wants of a counted pool. Without it, the pool has units.
    amount: Option<u64>,
    data: Option<Json>,
    shelf: Vec<OrderId>,
    /// Orders that the participant may hold units for, whatever it should have done.
    unsettled: BTreeSet<(OrderId, DatabaseId)>,
    orders: usize,
    messages: usize,
}

impl Session {
    pub fn new(link: Link, args: &Args) -> anyhow::Result<Self> {
        // Ids are new in each run, because the participant remembers those of the last.
        let run = format!("{:06x}", fastrand::u32(..1 << 24));
        let mut oracle = Oracle::new(args.name());
        if args.amount.is_some() {
            oracle.step(Signal::Adjust(args.pool.clone(), id("all"), MAX_AMOUNT.cast_signed()));
        }
        Ok(Self {
            link,
            oracle,
            database: format!("db-{run}").parse()?,
            other_database: format!("other-{run}").parse()?,
            steps: Vec::new(),
            amount: args.amount,
            data: args.data.clone(),
            pool: args.pool.clone(),
            shelf: Vec::new(),
            unsettled: BTreeSet::new(),
            orders: 0,
            messages: 0,
        })
    }

    pub fn messages(&self) -> usize {
        self.messages
    }

    pub fn broken(&self, rule: Rule, problem: String) -> Stop {
        Stop::Broken(Breach { rule, steps: self.steps.clone(), problem })
    }

    /// Plays one sequence on a pool of its own size, and checks what is free afterwards.
    pub async fn play(&mut self, family: &Family, sequence: &[Move]) -> Result<(), Stop> {
        let free = self.leave_free(family.free).await?;
        let stem = self.new_order();
        let padding = if family.awkward { format!(" a.b/*>'\"; --{}", "é".repeat(100)) } else { String::new() };
        // They differ only in case, which a database's collation may ignore.
        let (order, rival): (OrderId, OrderId) = (id(&format!("{stem}{padding}a")), id(&format!("{stem}{padding}A")));
        let mut blame = family.awkward.then_some(rule::ANSWER);
        let mut last = rule::HOLD;
        for (sender, ask) in sequence {
            let (order, database) = match sender {
                Sender::Order => (order.clone(), self.database.clone()),
                Sender::Rival => (rival.clone(), self.database.clone()),
                Sender::OtherDatabase => (order.clone(), self.other_database.clone()),
            };
            let request = match ask {
                Ask::Reserve(lines) => self.reserve(order, database, lines, &free),
                Ask::Change(revision, lines) => request(
                    order,
                    database,
                    Command::Change { revision: *revision, lines: self.items(lines, &free), reduction: None },
                ),
                Ask::Commit => request(order, database, Command::Commit),
                Ask::Abort => abort(order, database),
                Ask::Return => request(order, database, Command::Return),
            };
            let reply = self.send(&request, family.awkward).await?;
            last = self.judge(&request, &reply, blame)?;
        }
        self.count_free(*blame.get_or_insert(last)).await?;
        self.release(&[order, rival]).await
    }

    /// Sends several reserves for the last unit without waiting, to catch a participant that checks and then takes.
    pub async fn race(&mut self, times: usize) -> Result<(), Stop> {
        for _ in 0..times {
            self.leave_free(1).await?;
            let requests: Vec<Request> = (0..RACERS).map(|_| self.new_reserve(1)).collect();
            self.steps.push(format!("These {RACERS} requests are sent at once."));
            let payloads: Vec<String> = requests.iter().map(|request| self.note_sent(request, false)).collect();
            let answers = join_all(payloads.into_iter().map(|payload| self.transmit(payload))).await;
            let mut replies = Vec::new();
            for (request, answer) in requests.iter().zip(answers) {
                replies.push((request, self.read(&answer?)?));
            }
            // Whoever got a yes came first.
            replies.sort_by_key(|(_, reply)| granted(reply).is_none());
            for (request, reply) in &replies {
                self.judge(request, reply, Some(rule::HOLD))?;
            }
            self.release(&requests.iter().map(|request| request.order.clone()).collect::<Vec<_>>()).await?;
        }
        Ok(())
    }

    /// Reserves one unit of a pool whose units are not all known yet. A wrong yes is blamed on `taken`, and a wrong no
    /// on `withheld`.
    pub async fn discover(&mut self, taken: Rule, withheld: Rule) -> Result<Option<OrderId>, Stop> {
        let request = self.new_reserve(1);
        let reply = self.send(&request, false).await?;
        let Some(units) = granted(&reply) else {
            // Such a pool is unfit for the check, and how it refuses is beside the point.
            if self.oracle.stocked(&self.pool) == 0 {
                return Ok(None);
            }
            let blame = (!self.oracle.free(&self.pool).is_empty()).then_some(withheld);
            return self.judge(&request, &reply, blame).map(|_| None);
        };
        self.oracle.step(Signal::Add(self.pool.clone(), units.concat()));
        self.judge(&request, &reply, Some(taken)).map(|_| Some(request.order.clone()))
    }

    /// Puts every free unit on the shelf, with blame as in [`discover`](Self::discover).
    pub async fn shelve_all(&mut self, taken: Rule, withheld: Rule) -> Result<(), Stop> {
        self.steps.push("Every free unit is reserved, one at a time.".to_owned());
        let shown = self.steps.len();
        while let Some(order) = self.discover(taken, withheld).await? {
            self.steps.truncate(shown);
            self.shelf.push(order);
            if self.oracle.stocked(&self.pool) > MOST_UNITS {
                break;
            }
        }
        self.steps.truncate(shown - 1);
        if (UNITS_NEEDED..=MOST_UNITS).contains(&self.oracle.stocked(&self.pool)) { Ok(()) } else { Err(self.unfit()) }
    }

    pub fn unfit(&self) -> Stop {
        let found = match self.oracle.stocked(&self.pool) {
            count @ ..=MOST_UNITS => count.to_string(),
            _ => "more".to_owned(),
        };
        anyhow!(
            "the check needs {UNITS_NEEDED} to {MOST_UNITS} free units in the pool `{}`, which has {found}; \
             for a counted pool, give --amount",
            self.pool
        )
        .into()
    }

    /// Aborts those of `orders` that are held.
    pub async fn release(&mut self, orders: &[OrderId]) -> Result<(), Stop> {
        for order in orders {
            if let Some(coordinator) = self.oracle.holder(order) {
                self.exchange(&abort(order.clone(), coordinator), None).await?;
            }
        }
        Ok(())
    }

    /// Leaves nothing held, as far as the participant still answers.
    pub async fn release_all(&mut self) {
        for (order, coordinator) in std::mem::take(&mut self.unsettled) {
            if self.link.ask_once(text(&abort(order, coordinator)).into()).await.is_err() {
                return;
            }
        }
    }

    pub fn new_order(&mut self) -> OrderId {
        self.orders += 1;
        id(&format!("{}-{}", self.database.as_str().trim_start_matches("db-"), self.orders))
    }

    /// Moves units to or from the shelf until `count` are free, and starts a new report.
    async fn leave_free(&mut self, count: usize) -> Result<Vec<UnitId>, Stop> {
        self.steps.clear();
        if self.amount.is_some() {
            return Ok(Vec::new());
        }
        loop {
            let free = self.oracle.free(&self.pool);
            if free.len() == count {
                self.steps = vec![format!("The free units are {}.", json!(free))];
                return Ok(free);
            } else if free.len() < count {
                let order = self.shelf.pop().ok_or_else(|| self.unfit())?;
                self.release(&[order]).await?;
            } else {
                let request = self.new_reserve(1);
                self.exchange(&request, None).await?;
                self.shelf.push(request.order.clone());
            }
        }
    }

    /// What should be free can be reserved, and one unit more cannot.
    async fn count_free(&mut self, blame: Rule) -> Result<(), Stop> {
        if self.amount.is_some() {
            return Ok(());
        }
        let free = self.oracle.free(&self.pool);
        self.steps.push(format!("Now the free units should be {}. New orders try that.", json!(free)));
        let mut probes = Vec::new();
        for quantity in [free.len() as u32, 1].into_iter().filter(|quantity| *quantity > 0) {
            let request = self.new_reserve(quantity);
            self.exchange(&request, Some(blame)).await?;
            probes.push(request.order.clone());
        }
        self.release(&probes).await
    }

    fn items(&self, lines: &[Line], free: &[UnitId]) -> Vec<Item> {
        let number = |place: usize, line: &Line| {
            if let (Line::Named(own), Line::Named(_)) = (line, lines[0]) { *own } else { place }
        };
        lines.iter().enumerate().map(|(place, line)| self.item(number(place, line) as u32, *line, free)).collect()
    }

    fn item(&self, number: u32, line: Line, free: &[UnitId]) -> Item {
        let (pool, want) = match line {
            Line::Any(quantity) => (self.pool.clone(), Want::Any(quantity)),
            Line::Named(place) => {
                (self.pool.clone(), free.get(place).map_or(Want::Any(1), |it| Want::Named(vec![it.clone()])))
            }
            Line::UnknownUnit => (self.pool.clone(), Want::Named(vec![id("no-such-unit")])),
            Line::UnknownPool => (id("no-such-pool"), Want::Any(1)),
        };
        let counted = self.amount.map(|amount| Want::Amount(amount * want.quantity() as u64));
        Item { line: Some(number), pool, want: counted.unwrap_or(want), data: self.data.clone() }
    }

    fn reserve(&self, order: OrderId, coordinator: DatabaseId, lines: &[Line], free: &[UnitId]) -> Request {
        request(order, coordinator, Command::Reserve { lines: self.items(lines, free) })
    }

    fn new_reserve(&mut self, quantity: u32) -> Request {
        let order = self.new_order();
        self.reserve(order, self.database.clone(), &[Line::Any(quantity)], &[])
    }

    async fn exchange(&mut self, request: &Request, blame: Option<Rule>) -> Result<Rule, Stop> {
        let reply = self.send(request, false).await?;
        self.judge(request, &reply, blame)
    }

    /// Gives the rule that applied. A wrong reply breaks that rule, unless there is another to `blame`.
    fn judge(&mut self, request: &Request, reply: &Reply, blame: Option<Rule>) -> Result<Rule, Stop> {
        let (right, rule) = self.oracle.reply(request, reply);
        if let (Command::Reserve { lines }, Answer::Yes(vote)) = (&request.command, &reply.answer)
            && !vote.matches(lines)
            && ![rule::REPEAT, rule::SAME_HOLD, rule::REVISION].contains(&rule)
        {
            return Err(self.broken(
                rule::MATCH,
                format!("It answered {}, which a coordinator takes as a bad-answer.", text(reply)),
            ));
        }
        if !oracle::agree(reply, &right) {
            let rule = if reply.order == right.order { blame.unwrap_or(rule) } else { rule::ANSWER };
            return Err(self.broken(rule, format!("It answered {}\nand not     {}", text(reply), text(&right))));
        }
        if self.oracle.holder(&request.order).is_none() {
            self.unsettled.remove(&(request.order.clone(), request.coordinator.clone()));
        }
        Ok(rule)
    }

    async fn send(&mut self, request: &Request, extended: bool) -> Result<Reply, Stop> {
        let payload = self.note_sent(request, extended);
        let answer = self.transmit(payload).await?;
        self.read(&answer)
    }

    fn note_sent(&mut self, request: &Request, extended: bool) -> String {
        let mut payload = text(request);
        if extended {
            payload.insert_str(1, r#""from-a-later-release":{"type":"abort"},"#);
        }
        self.messages += 1;
        self.unsettled.insert((request.order.clone(), request.coordinator.clone()));
        self.steps.push(format!("-> {payload}"));
        payload
    }

    async fn transmit(&self, payload: String) -> Result<hyper::body::Bytes, Stop> {
        self.link.ask(payload).await.map_err(|failure| match failure {
            NoReply::Failed(problem) => self.broken(rule::ANSWER, problem),
            NoReply::Unreachable(error) => error.into(),
        })
    }

    fn read(&mut self, answer: &[u8]) -> Result<Reply, Stop> {
        self.steps.push(format!("<- {}", printable(answer)));
        let reply =
            Reply::read(answer).map_err(|error| self.broken(rule::ANSWER, format!("That is no reply: {error}.")));
        Ok(reply?.message)
    }
}

fn request(order: OrderId, coordinator: DatabaseId, command: Command) -> Request {
    Request { v: V1, order, coordinator, participants: Vec::new(), command }
}

fn abort(order: OrderId, coordinator: DatabaseId) -> Request {
    request(order, coordinator, Command::Abort)
}

/// The units of a yes.
fn granted(reply: &Reply) -> Option<&[Vec<UnitId>]> {
    if let Answer::Yes(vote) = &reply.answer { Some(&vote.units) } else { None }
}

pub(super) fn text(message: &impl serde::Serialize) -> String {
    serde_json::to_string(message).expect("messages are plain JSON")
}

/// Another program's bytes, on one line and without what a terminal would obey.
pub(super) fn printable(payload: &[u8]) -> String {
    String::from_utf8_lossy(payload).replace(char::is_control, " ")
}

fn id<T: std::str::FromStr<Err = inlockstep_protocol::BadId>>(text: &str) -> T {
    text.parse().expect("the check's own ids are within the limits")
}
