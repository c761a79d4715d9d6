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

/// A message's word, with the revision of the step that has taken it.
fn revised(word: &str, step: &Item) -> String {
    format!("{word} {}", step.text("revision"))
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
            (verb @ ("place" | "confirm" | "cancel" | "extend" | "return" | "erase" | "wake"), _) => {
                (format!("a client {verb}s {subject}: {coordinator}"), Input::Request(verb.into()))
            }
            ("change", _) => {
                let change = short(&step.text("change"), ID_WIDTH);
                (
                    format!("a client sends the change \"{change}\" of {subject}: {coordinator}"),
                    Input::Request("change".into()),
                )
            }
            ("notice", Some(participant)) => (
                format!(
                    "{coordinator} receives {} notice of a return by {subject}: it",
                    possessive(self.name(participant))
                ),
                Input::Unrecorded(Message { participant, word: "notice".into() }, None),
            ),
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
                let is_refusal = ["change-refused", "contradicted", "bad-answer"].contains(&outcome.as_str());
                let of_change = revised(if is_refusal { "no" } else { "yes" }, step);
                let word = match outcome.as_str() {
                    _ if step.get("revision").is_some() => &of_change,
                    "pending" => "pending",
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
            (.., "voted" | "grown" | "acknowledged" | "finished") => "stores the answer".into(),
            (.., "changing") => "stores the change as open".into(),
            (.., "changed") => "stores the change as made".into(),
            (.., "change-refused") => "stores the change as refused".into(),
            (.., "withdrawn") => "withdraws the change that is pending".into(),
            (.., "pending") => "notes that the vote is pending".into(),
            (.., "woken") => "asks again".into(),
            (.., "reduced") => "stores what the order has given up".into(),
            (.., "return-refused") => "stores that the return was refused".into(),
            (.., "contradicted") => "stores the contradiction".into(),
            (.., "extended") if is_last_extension => format!("moves its deadline to {}", order.text("expires_at")),
            (.., "extended") => "moves its deadline".into(),
            (.., "erased") => "removes its values".into(),
            (.., "unanswered") => "notes why it has no vote".into(),
            (.., "overtaken" | "recovered" | "resolved") => format!("keeps it as {state}"),
            (.., other) => format!("stores the outcome \"{other}\""),
        };

        let everyone = 0..self.records.participants.len();
        let (of_change, changing) = self.changes_sent(position);
        let (word, to): (_, Vec<_>) = match (outcome.as_str(), decided) {
            _ if !changing.is_empty() => (of_change.as_str(), changing),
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
            _ if word == of_change => format!(" and sends {names} \"{word}\""),
            decision => format!(" and tells {names} to {decision}"),
        };
        let is_in_return = requests.iter().any(|request| request.word == "return");
        let stored = match outcome.as_str() {
            "extended" | "returning" | "returned" | "doubtful" | "changing" | "changed" | "pending" => outcome,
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

    /// The `change` that the turn at `position` has sent, and to whom. Only the answers that follow it tell.
    fn changes_sent(&self, position: usize) -> (String, Vec<usize>) {
        let Records { history, order, participants, .. } = self.records;
        let starts_a_round = |step: &Item| {
            ["changing", "grown", "changed", "change-refused", "withdrawn"].contains(&step.text("outcome").as_str())
        };
        if !starts_a_round(&history[position]) {
            return Default::default();
        }
        let later = &history[position + 1..];
        let next_round = later.iter().position(starts_a_round);
        let round = &later[..next_round.map_or(later.len(), |end| end + 1)];
        let answers: Vec<_> = round.iter().filter(|step| step.get("revision").is_some()).collect();
        let pending = round.iter().filter(|step| step.text("outcome") == "pending");
        let mut names: Vec<_> = answers.iter().copied().chain(pending).map(|step| step.text("participant")).collect();
        if next_round.is_none() && order.get("changing").is_some() {
            names.extend(order.items("waits_for").iter().map(Item::plain));
        }
        let word = answers.first().map_or("change".into(), |answer| revised("change", answer));
        (word, (0..participants.len()).filter(|index| names.contains(&participants[*index].name)).collect())
    }

    fn participant(&self, index: usize, step: &Item) -> Turn {
        let (name, subject, outcome) = (self.name(index), &self.subject, step.text("outcome"));
        let message = |word: &str| Message { participant: index, word: word.into() };
        let (opening, input) = match step.text("input").as_str() {
            "recall" => (format!("{name} receives \"return\" for {subject}: it"), Input::Message(message("return"))),
            word @ ("reserve" | "commit" | "abort") => {
                (format!("{name} receives \"{word}\" for {subject}: it"), Input::Message(message(word)))
            }
            "change" => {
                let word = revised("change", step);
                (format!("{name} receives \"{word}\" for {subject}: it"), Input::Message(message(&word)))
            }
            "ruling" if outcome == "reported" => {
                let ruling = Input::Unrecorded(message("ruling: heard"), None);
                (format!("{name} receives the answer to its notice about {subject}: it"), ruling)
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
        let has_held =
            history.into_iter().any(|step| ["held", "changed", "recovered"].contains(&step.text("outcome").as_str()));
        let goods = self.goods(name);
        let [yes, no] = ["yes", "no"].map(|word| revised(word, step));
        let (stores, answer) = match outcome.as_str() {
            "changed" => ("stores the new lines".into(), yes.as_str()),
            "refused" if step.get("revision").is_some() => {
                ("cannot hold the new lines, keeps the old ones".into(), &no[..])
            }
            "reported" => ("notes that it is heard".into(), ""),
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
            let removed = line.get("removed");
            let named = [line.items("units"), removed.as_ref().map_or(Vec::new(), |it| it.items("units"))].concat();
            let amount = line.count("amount") + removed.map_or(0, |it| it.count("amount"));
            match (line.get("amount"), named, line.text("quantity").as_str()) {
                (Some(_), ..) => format!("{amount} of {pool}"),
                (None, named, _) if !named.is_empty() => format!("{} in {pool}", units(&named)),
                (None, _, "1") => format!("a unit in {pool}"),
                (None, _, quantity) => format!("{quantity} units in {pool}"),
            }
        };
        match lines.map(describe).collect::<Vec<_>>() {
            // Its lines are no longer those of every turn.
            _ if self.records.history.iter().any(|step| step.text("input") == "change") => "its units".into(),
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
