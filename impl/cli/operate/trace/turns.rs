//! An order's recorded turns in the checker's sentences, each with the messages that it took and sent.
//!
//! A service may be of a later release, so an input or outcome that is not known here is told by its name.

use super::order::{Participant, Records};
use super::{list, short};
use crate::operate::table::Item;

/// Room for a UUID's first two groups.
const ID_WIDTH: usize = 14;
const UNITS_NAMED: usize = 3;

#[derive(Clone, PartialEq)]
pub(super) struct Message {
    /// The position of the participant that it is for or from.
    pub(super) participant: usize,
    pub(super) word: String,
}

pub(super) enum Input {
    /// From a client or an operator.
    Request(String),
    Message(Message),
    /// A message whose sending is never recorded, and another that must have been sent before it.
    Unrecorded(Message, Option<Message>),
    Timer,
    Other(String),
}

pub(super) struct Turn {
    /// The participant whose turn it is, if it is not the coordinator's.
    pub(super) participant: Option<usize>,
    pub(super) at: Option<String>,
    pub(super) sentence: String,
    pub(super) input: Input,
    /// A word for what it stored.
    pub(super) stored: Option<String>,
    pub(super) sends: Vec<Message>,
}

/// Each service's turns, in its own order.
pub(super) struct Turns {
    /// Each with the participant's turn that it proves, where that left no record.
    pub(super) coordinator: Vec<(Option<Turn>, Turn)>,
    pub(super) participants: Vec<Vec<Turn>>,
}

pub(super) struct Narrator<'a> {
    records: &'a Records,
    /// `order 17`.
    subject: String,
}

/// Why an order is aborted.
pub(super) fn reason(order: &Item) -> Option<String> {
    let reason = order.get("reason")?;
    let participant = reason.text("participant");
    let why = match reason.text("code").as_str() {
        "sold-out" => format!("sold out at {participant}"),
        "bad-answer" => format!("a bad answer from {participant}"),
        "refused" => format!("refused by {participant}"),
        "expired" => "past its deadline".into(),
        code => code.into(),
    };
    Some(reason.get("detail").map_or(why.clone(), |detail| format!("{why}: {}", short(&detail.plain(), 200))))
}

fn decision(state: &str) -> Option<&'static str> {
    match state {
        "committing" | "committed" => Some("commit"),
        "aborting" | "aborted" => Some("abort"),
        _ => None,
    }
}

fn possessive(name: &str) -> String {
    format!("{name}'{}", if name.ends_with('s') { "" } else { "s" })
}

impl<'a> Narrator<'a> {
    pub(super) fn new(records: &'a Records) -> Self {
        Self { records, subject: format!("order {}", short(&records.order.text("id"), ID_WIDTH)) }
    }

    pub(super) fn turns(&self) -> Turns {
        let recorded = |(index, participant): (usize, &Participant)| {
            participant.history.iter().flatten().map(|step| self.participant(index, step)).collect()
        };
        let participants: Vec<Vec<_>> = self.records.participants.iter().enumerate().map(recorded).collect();
        let mut coordinator = Vec::new();
        let mut requests: Vec<Message> = Vec::new();
        for position in 0..self.records.history.len() {
            let turn = self.coordinator(position, &requests, &participants);
            let proved = match &turn.input {
                Input::Message(answer)
                    if participants[answer.participant].iter().all(|it| !it.sends.contains(answer)) =>
                {
                    Some(self.unrecorded(answer, &requests))
                }
                _ => None,
            };
            requests.extend(turn.sends.iter().cloned());
            coordinator.push((proved, turn));
        }
        Turns { coordinator, participants }
    }

    fn name(&self, participant: usize) -> &str {
        &self.records.participants[participant].name
    }

    /// `requests` are those that the turns before it have sent.
    fn coordinator(&self, position: usize, requests: &[Message], participants: &[Vec<Turn>]) -> Turn {
        let Records { coordinator, history, order, .. } = self.records;
        let (step, subject) = (&history[position], &self.subject);
        let (outcome, state) = (step.text("outcome"), step.text("state"));
        let before = position.checked_sub(1).map(|before| history[before].text("state"));
        let from = self.records.participants.iter().position(|it| it.name == step.text("participant"));

        let (opening, input) = match (step.text("input").as_str(), from) {
            (verb @ ("place" | "confirm" | "cancel" | "extend" | "return" | "erase"), _) => {
                (format!("a client {verb}s {subject}: {coordinator}"), Input::Request(verb.into()))
            }
            ("resolve", _) => {
                let decision = decision(&state).unwrap_or("it stands");
                (
                    format!("an operator resolves {subject} as {decision}: {coordinator}"),
                    Input::Request("resolve".into()),
                )
            }
            ("timer", _) => (format!("{} timer for {subject} fires: it", possessive(coordinator)), Input::Timer),
            ("recover", _) => {
                (format!("{coordinator} is recovered from its peers: it"), Input::Other("recovery".into()))
            }
            ("inquiry", Some(participant)) => (
                format!("{coordinator} receives {} inquiry about {subject}: it", possessive(self.name(participant))),
                Input::Unrecorded(Message { participant, word: "inquiry".into() }, None),
            ),
            ("silence", Some(participant)) => (
                format!("{coordinator} gets no vote from {} on {subject}: it", self.name(participant)),
                Input::Other("no vote".into()),
            ),
            ("reply", Some(participant)) => {
                let vote = participants[participant].iter().flat_map(|turn| &turn.sends).next();
                let last_request = requests.iter().rfind(|request| request.participant == participant);
                let word = match outcome.as_str() {
                    "voted" | "held" | "confirmed" | "bad-answer" => "yes",
                    "sold-out" | "refused" => "no",
                    "contradicted" => "conflict",
                    _ if last_request.is_some_and(|request| request.word == "return") => "returned",
                    "acknowledged" | "finished" if decision(&state) == Some("commit") => "committed",
                    "acknowledged" | "finished" => "aborted",
                    // The deadline had passed, so the coordinator did not look at the vote.
                    "expired" => vote.map_or("vote", |vote| &vote.word),
                    _ => "reply",
                };
                let sender = possessive(self.name(participant));
                let answer = Message { participant, word: word.into() };
                (format!("{coordinator} receives {sender} \"{word}\" for {subject}: it"), Input::Message(answer))
            }
            (other, _) => (format!("{coordinator} takes \"{other}\" for {subject}: it"), Input::Other(other.into())),
        };

        let decided = decision(&state).filter(|_| before.as_deref().and_then(decision) != decision(&state));
        let is_last_extension = history[position + 1..].iter().all(|later| later.text("outcome") != "extended");
        let stores = match (&before, decided, outcome.as_str()) {
            (None, ..) => format!("stores it as {state}"),
            (_, Some("abort"), _) => {
                format!(
                    "stores the decision to abort{}",
                    reason(order).map_or(String::new(), |why| format!(" ({why})"))
                )
            }
            (_, Some(decision), _) => format!("stores the decision to {decision}"),
            (Some(before), ..) if *before != state => format!("stores the order as {state}"),
            (.., "returning" | "returned" | "doubtful") => format!("stores the order as {outcome}"),
            (.., "voted" | "acknowledged") => "stores the answer".into(),
            (.., "contradicted") => "stores the contradiction".into(),
            (.., "extended") if is_last_extension => format!("moves its deadline to {}", order.text("expires_at")),
            (.., "extended") => "moves its deadline".into(),
            (.., "erased") => "removes its values".into(),
            (.., "unanswered") => "notes why it has no vote".into(),
            (.., "overtaken" | "recovered" | "resolved") => format!("keeps it as {state}"),
            (.., other) => format!("stores the outcome \"{other}\""),
        };

        let everyone = 0..self.records.participants.len();
        let (word, to): (_, Vec<_>) = match (outcome.as_str(), decided) {
            ("placed" | "voted", _) => ("reserve", everyone.skip(from.map_or(0, |voter| voter + 1)).take(1).collect()),
            ("returning", _) => ("return", everyone.collect()),
            // Recovery runs while nothing can be sent.
            (outcome, Some(decision)) if state.ends_with("ing") && outcome != "recovered" => {
                (decision, everyone.collect())
            }
            _ => ("", Vec::new()),
        };
        let names = list(&to.iter().map(|&participant| self.name(participant)).collect::<Vec<_>>());
        let sends = match word {
            _ if to.is_empty() => String::new(),
            "reserve" => format!(" and asks {names} to reserve"),
            "return" => format!(" and tells {names} to take it back"),
            decision => format!(" and tells {names} to {decision}"),
        };
        let is_in_return = requests.iter().any(|request| request.word == "return");
        let stored = match outcome.as_str() {
            "extended" | "returning" | "returned" | "doubtful" => outcome,
            _ if is_in_return => "returning".into(),
            _ => state,
        };
        Turn {
            participant: None,
            at: Some(step.text("at")),
            sentence: format!("{opening} {stores}{sends}"),
            input,
            stored: Some(stored),
            sends: to.into_iter().map(|participant| Message { participant, word: word.into() }).collect(),
        }
    }

    fn participant(&self, index: usize, step: &Item) -> Turn {
        let (name, subject, outcome) = (self.name(index), &self.subject, step.text("outcome"));
        let message = |word: &str| Message { participant: index, word: word.into() };
        let (opening, input) = match step.text("input").as_str() {
            "recall" => (format!("{name} receives \"return\" for {subject}: it"), Input::Message(message("return"))),
            word @ ("reserve" | "commit" | "abort") => {
                (format!("{name} receives \"{word}\" for {subject}: it"), Input::Message(message(word)))
            }
            "ruling" => {
                let verdict = if outcome == "assigned" { "commit" } else { "abort" };
                let ruling = Input::Unrecorded(message(&format!("ruling: {verdict}")), Some(message(verdict)));
                (format!("{name} receives the ruling \"{verdict}\" on {subject}: it"), ruling)
            }
            "return" => (format!("a client returns units of {subject}: {name}"), Input::Request("return".into())),
            "free" => (format!("an operator frees {subject}: {name}"), Input::Request("free".into())),
            "recover" => (format!("{name} is recovered from its peers: it"), Input::Other("recovery".into())),
            other => (format!("{name} takes \"{other}\" for {subject}: it"), Input::Other(other.into())),
        };
        let history = self.records.participants[index].history.iter().flatten();
        let has_held = history.into_iter().any(|step| ["held", "recovered"].contains(&step.text("outcome").as_str()));
        let goods = self.goods(name);
        let (stores, answer) = match outcome.as_str() {
            "held" => (format!("holds {goods} for {subject}"), "yes"),
            "refused" => (format!("cannot hold {goods}, remembers the refusal"), "no"),
            "assigned" => (format!("assigns {goods} to {subject}"), "committed"),
            "released" | "freed" if has_held => (format!("frees {goods} of {subject}"), "aborted"),
            "released" => ("remembers the order as released".into(), "aborted"),
            "returned" if matches!(input, Input::Message(_)) => (format!("frees {goods} of {subject}"), "returned"),
            "returned" if step.items("units").is_empty() => ("takes them back".into(), ""),
            "returned" => (format!("takes back {}", units(&step.items("units"))), ""),
            "recovered" => (format!("takes back its hold for {subject}"), ""),
            other => (format!("stores the outcome \"{other}\""), ""),
        };
        let answer = (matches!(input, Input::Message(_)) && !answer.is_empty()).then(|| message(answer));
        let answers = answer.as_ref().map_or(String::new(), |answer| format!(" and answers \"{}\"", answer.word));
        Turn {
            participant: Some(index),
            at: Some(step.text("at")),
            sentence: format!("{opening} {stores}{answers}"),
            input,
            stored: Some(outcome),
            sends: answer.into_iter().collect(),
        }
    }

    /// The turn that must have sent this answer.
    fn unrecorded(&self, answer: &Message, requests: &[Message]) -> Turn {
        let Participant { name, history } = &self.records.participants[answer.participant];
        let last_request = requests.iter().rfind(|request| request.participant == answer.participant);
        let word = match answer.word.as_str() {
            "yes" | "no" | "vote" => "reserve",
            "committed" => "commit",
            "aborted" => "abort",
            _ => last_request.map_or("request", |request| &request.word),
        };
        // With no turn at all, its database may have been restored from before them.
        let stores = if history.as_ref().is_ok_and(|turns| !turns.is_empty()) { "stores nothing and " } else { "" };
        Turn {
            participant: Some(answer.participant),
            at: None,
            sentence: format!(
                "{name} receives \"{word}\" for {}: it {stores}answers \"{}\"",
                self.subject, answer.word
            ),
            input: Input::Message(Message { participant: answer.participant, word: word.into() }),
            stored: None,
            sends: vec![answer.clone()],
        }
    }

    /// What the order wants of a participant. An order names its units only from the vote until an abort.
    fn goods(&self, participant: &str) -> String {
        let lines =
            self.records.order.items("lines").into_iter().filter(|line| line.text("participant") == participant);
        let describe = |line: Item| {
            let pool = short(&line.text("pool"), 40);
            match (line.get("amount"), line.items("units"), line.text("quantity").as_str()) {
                (Some(amount), ..) => format!("{amount} of {pool}"),
                (None, named, _) if !named.is_empty() => format!("{} in {pool}", units(&named)),
                (None, _, "1") => format!("a unit in {pool}"),
                (None, _, quantity) => format!("{quantity} units in {pool}"),
            }
        };
        match lines.map(describe).collect::<Vec<_>>() {
            goods if goods.is_empty() => "its units".into(),
            goods if goods.len() > UNITS_NAMED => format!("the units of {} lines", goods.len()),
            goods => list(&goods),
        }
    }
}

fn units(ids: &[Item]) -> String {
    match ids {
        [id] => format!("unit {}", short(&id.plain(), 40)),
        _ if ids.len() > UNITS_NAMED => format!("{} units", ids.len()),
        _ => format!("units {}", list(&ids.iter().map(|id| short(&id.plain(), 40)).collect::<Vec<_>>())),
    }
}
