//! A participant that another program implements. It keeps the rules, with the protocol's own machine, and has moods.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use inlockstep_protocol::reservation::participant::{Input, Message, Participant, Signal, State};
use inlockstep_protocol::reservation::{Answer, Command, Hold, Refusal, Reply, Request};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{Name, OrderId, Time};
use inlockstep_runtime::link::{Link, Post};
use tokio::time::{Instant, sleep};

use crate::chronicle::Chronicle;
use crate::dice::Dice;
use crate::plan::{AMOUNTS, Manner, UNITS, parse};

#[derive(Clone)]
pub(crate) struct External {
    books: Arc<Mutex<Books>>,
    dice: Dice,
    chronicle: Chronicle,
}

struct Books {
    rules: Participant,
    state: State,
    holds: BTreeMap<OrderId, Hold>,
    manner: Option<(Manner, Instant)>,
}

impl External {
    pub(crate) fn new(name: &Name, dice: Dice, chronicle: Chronicle) -> Self {
        let (rules, mut state) =
            (Participant { name: name.clone(), hold_timer: Duration::from_secs(10) }, State::default());
        let units = (0..60).map(|number| parse(format!("u{number}"))).collect();
        for signal in [Signal::Add(parse(UNITS), units), Signal::Adjust(parse(AMOUNTS), parse("first"), 1000)] {
            rules.step(&mut state, &Input { now: Time::default(), signal });
        }
        Self {
            books: Arc::new(Mutex::new(Books { rules, state, holds: BTreeMap::new(), manner: None })),
            dice,
            chronicle,
        }
    }

    pub(crate) fn behave(&self, manner: Option<(Manner, Instant)>) {
        self.books().manner = manner;
    }

    pub(crate) fn holds(&self) -> BTreeMap<OrderId, Hold> {
        self.books().holds.clone()
    }

    /// Answers the requests that come over NATS.
    pub(crate) async fn listen(self, link: Arc<dyn Link>, subject: String, now: impl Fn() -> Time) {
        let requests = link.subscribe(subject, None).await.expect("the simulated broker takes any subscription");
        let answer = async |request: async_nats::Message| {
            let answer = self.clone().answer(request.payload, now()).await.zip(request.reply);
            link.post(Vec::from_iter(answer.map(|(answer, reply)| Post::notice(reply.into(), answer))));
        };
        requests.for_each_concurrent(None, answer).await;
    }

    /// The body of its answer, if it gives one.
    pub(crate) async fn answer(self, json: Bytes, now: Time) -> Option<Bytes> {
        let request = Request::read(&json).expect("the coordinator's requests can be read").message;
        let manner = self.books().manner.filter(|(_, until)| Instant::now() < *until).map(|(manner, _)| manner);
        let longest = if manner == Some(Manner::Slow) { 4000 } else { 5 };
        sleep(Duration::from_millis(self.dice.roll(|rng| rng.u64(..longest)))).await;
        let (kind, answer) = self.decide(&request, manner, now);
        kind.into_iter().for_each(|kind| self.chronicle.fault(kind));
        let reply =
            serde_json::to_vec(&Reply { v: V1, order: request.order, answer: answer? }).expect("a reply is JSON");
        self.chronicle.note(&[b"an external participant answers", &json, b"with", &reply]);
        Some(if manner == Some(Manner::Garbled) { Bytes::from_static(b"<html>") } else { reply.into() })
    }

    /// The kind of fault that this was, if any, and the answer.
    fn decide(&self, request: &Request, manner: Option<Manner>, now: Time) -> (Option<&'static str>, Option<Answer>) {
        let mut books = self.books();
        let is_new = matches!(request.command, Command::Reserve { .. }) && !books.holds.contains_key(&request.order);
        match manner {
            Some(Manner::Pending) if is_new || request.command.revision().is_some() => {
                (Some("external-pending"), Some(Answer::Pending { data: None }))
            }
            Some(Manner::Refusing) if is_new => {
                books.step(Request { command: Command::Abort, ..request.clone() });
                (
                    Some("external-refusing"),
                    Some(Answer::No(Refusal { reason: Some("declined".into()), ..<_>::default() })),
                )
            }
            Some(Manner::Silent) => {
                if self.dice.percent(50) {
                    books.step(request.clone());
                }
                (Some("external-silent"), None)
            }
            _ => match (manner, books.step(request.clone())) {
                (Some(Manner::Wrong), Some(Answer::Yes(mut vote))) if is_new => {
                    vote.units.push(vec![parse("unasked")]);
                    (Some("external-wrong"), Some(Answer::Yes(vote)))
                }
                (Some(Manner::Lapsing), Some(Answer::Yes(mut vote))) => {
                    vote.valid_until = Some(now + Duration::from_millis(self.dice.roll(|rng| rng.u64(..500))));
                    (Some("external-lapsing"), Some(Answer::Yes(vote)))
                }
                (Some(Manner::Slow), answer) => (Some("external-slow"), answer),
                (Some(Manner::Garbled), answer) => (Some("external-garbled"), answer),
                (_, answer) => (None, answer),
            },
        }
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().expect("nothing panics under this lock")
    }
}

impl Books {
    fn step(&mut self, request: Request) -> Option<Answer> {
        let order = request.order.clone();
        self.state.hold = self.holds.remove(&order);
        let step = self.rules.step(&mut self.state, &Input { now: Time::default(), signal: Signal::Request(request) });
        self.holds.extend(self.state.hold.take().map(|hold| (order, hold)));
        step.messages.into_iter().find_map(|message| match message {
            Message::Reply(reply) => Some(reply.answer),
            Message::Inquiry(_) => None,
        })
    }
}
