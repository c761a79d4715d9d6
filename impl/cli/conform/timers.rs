//! The part that the participant starts: it asks about its holds, and gets every kind of ruling.

use std::collections::BTreeMap;

use anyhow::anyhow;
use async_nats::{Client, Message, Subscriber};
use futures_util::StreamExt;
use inlockstep_protocol::marks::RollMessage;
use inlockstep_protocol::reservation::participant::Signal;
use inlockstep_protocol::reservation::{Inquiry, Ruling, Verdict};
use inlockstep_protocol::wire::{self, V1};
use inlockstep_protocol::{DatabaseId, OrderId};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::session::{Session, Stop, printable, text};
use super::{Args, rule};

/// One hold gets each of these, whenever the participant asks. `None` is silence.
pub(super) const RULINGS: [Option<Verdict>; 5] =
    [Some(Verdict::Undecided), Some(Verdict::Unknown), None, Some(Verdict::Commit), Some(Verdict::Abort)];

/// A participant that asks again after this many decisions is not just slow to store one.
const MOST_DECISIONS: usize = 10;

struct Watched {
    ruling: Option<Verdict>,
    inquiry: Option<Inquiry>,
    asked: usize,
    /// How often since the last decision about any hold.
    asked_lately: usize,
    last_asked: Instant,
}

impl Watched {
    fn is_decided(&self) -> bool {
        matches!(self.ruling, Some(Verdict::Commit | Verdict::Abort))
    }

    /// No message says that a ruling has been stored. But it has, once a whole round of timers brings no question about
    /// a decided hold. Three questions about each other hold span such a round, in whatever order they come.
    fn is_awaited(&self) -> bool {
        if self.is_decided() { self.asked == 0 } else { self.asked_lately < 3 }
    }
}

/// Leaves the whole pool on the shelf. The returned task answers later inquiries, until it is dropped.
pub(super) async fn examine(nats: Client, session: &mut Session, args: &Args) -> Result<JoinSet<()>, Stop> {
    let mut inquiries = become_coordinator(&nats, session, args).await?;
    let mut holds = BTreeMap::new();
    for ruling in RULINGS {
        let order = session.discover(rule::HOLD, rule::HOLD).await?.ok_or_else(|| session.unfit())?;
        let inquiry = session.oracle.inquiry(&order);
        holds.insert(order, Watched { ruling, inquiry, asked: 0, asked_lately: 0, last_asked: Instant::now() });
    }
    let silent = watch(&nats, session, &mut inquiries, &mut holds, args).await?;

    let mut coordinator = JoinSet::new();
    coordinator.spawn(stay_undecided(nats, inquiries, session.database.clone()));
    // A hold that it no longer asks about may be one that it has dropped, which is the worse mistake.
    session.shelve_all(rule::KEEP, rule::FOLLOW).await?;
    if let Some(order) = silent {
        let within = humantime::format_duration(args.ask_within);
        return Err(session.broken(rule::ASK, format!("It did not ask about order {order} for {within}.")));
    }
    session.release(&holds.into_keys().collect::<Vec<_>>()).await?;
    Ok(coordinator)
}

async fn become_coordinator(nats: &Client, session: &mut Session, args: &Args) -> anyhow::Result<Subscriber> {
    let subject = wire::coordinator_subject(&args.namespace);
    let (order, coordinator) = (session.new_order(), session.database.clone());
    let inquiry = Inquiry { v: V1, order, coordinator, participant: args.name(), keeps: None };
    if nats.request(subject.clone(), text(&inquiry).into()).await.is_ok() {
        let namespace = &args.namespace;
        return Err(anyhow!("a coordinator runs in the namespace `{namespace}`; check a test copy in another"));
    }
    Ok(nats.subscribe(subject).await?)
}

/// Rules on each inquiry until every ruling has had its effect. Gives the order that it waited for in vain, if any.
async fn watch(
    nats: &Client,
    session: &mut Session,
    inquiries: &mut Subscriber,
    holds: &mut BTreeMap<OrderId, Watched>,
    args: &Args,
) -> Result<Option<OrderId>, Stop> {
    loop {
        let awaited = holds.iter().filter(|(_, hold)| hold.is_awaited()).min_by_key(|(_, hold)| hold.last_asked);
        let Some((order, hold)) = awaited else { return Ok(None) };
        let Ok(Some(message)) = timeout_at(hold.last_asked + args.ask_within, inquiries.next()).await else {
            return Ok(Some(order.clone()));
        };
        // A built-in participant also calls the roll, which is no part of the protocol that others implement.
        if RollMessage::is(&message.payload) {
            continue;
        }
        let shown = format!("<- {}", printable(&message.payload));
        let inquiry: Inquiry = serde_json::from_slice(&message.payload).map_err(|error| {
            session.steps.push(shown.clone());
            session.broken(rule::ASK, format!("That is no inquiry: {error}."))
        })?;
        let Some(hold) = holds.get_mut(&inquiry.order) else { continue };
        if hold.inquiry.as_ref() != Some(&inquiry) || message.reply.is_none() {
            session.steps.push(shown);
            let problem = format!("It should have sent, as a request with a reply subject: {}", text(&hold.inquiry));
            return Err(session.broken(rule::ASK, problem));
        }

        let ruling = hold.ruling.map(|verdict| ruling_on(inquiry, verdict));
        if hold.asked == 0 {
            session.steps.push(shown);
            session.steps.push(ruling.as_ref().map_or("   No answer.".to_owned(), |it| format!("-> {}", text(it))));
        }
        (hold.asked, hold.asked_lately, hold.last_asked) = (hold.asked + 1, hold.asked_lately + 1, Instant::now());
        let Some(ruling) = ruling else { continue };
        if hold.is_decided() {
            if hold.asked > MOST_DECISIONS {
                return Err(session.broken(rule::FOLLOW, format!("It goes on asking about order {}.", ruling.order)));
            }
            holds.values_mut().for_each(|hold| hold.asked_lately = 0);
        }
        answer(nats, message, &ruling).await;
        session.oracle.step(Signal::Ruling(ruling));
    }
}

async fn stay_undecided(nats: Client, mut inquiries: Subscriber, database: DatabaseId) {
    while let Some(message) = inquiries.next().await {
        let inquiry = serde_json::from_slice::<Inquiry>(&message.payload).ok();
        if let Some(inquiry) = inquiry.filter(|inquiry| inquiry.coordinator == database) {
            answer(&nats, message, &ruling_on(inquiry, Verdict::Undecided)).await;
        }
    }
}

fn ruling_on(Inquiry { order, coordinator, .. }: Inquiry, verdict: Verdict) -> Ruling {
    Ruling { v: V1, order, coordinator, participants: Vec::new(), verdict, keeps: None }
}

/// A ruling that is lost is asked for again.
async fn answer(nats: &Client, inquiry: Message, ruling: &Ruling) {
    if let Some(reply) = inquiry.reply {
        let _ = nats.publish(reply, text(ruling).into()).await;
    }
}
