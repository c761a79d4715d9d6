//! Puts the services' turns into one causal order, and draws them.
//!
//! A turn comes after the one that sent its message, whatever the clocks say. They only order what is concurrent.

use std::collections::VecDeque;
use std::time::Duration;

use inlockstep_explorer::incident::Step;
use inlockstep_model::view::{Arrow, ArrowKind, Event, Lane, LaneKind, Mark, MarkKind};

use super::order::Records;
use super::turns::{Input, Message, Turn, Turns};

const CLIENT: usize = 0;
const COORDINATOR: usize = 1;

pub(super) fn diagram(records: &Records, turns: Turns) -> (Vec<Lane>, Vec<Step>) {
    let mut lanes = vec![Lane::new("client".into(), LaneKind::Client)];
    let mut add = |name: &str, has_store: bool| {
        let lane = lanes.len();
        lanes.push(Lane::new(name.into(), LaneKind::Instance));
        lanes.extend(has_store.then(|| Lane::new(format!("{name} db"), LaneKind::Store)));
        lane
    };
    add(&records.coordinator, true);
    let participants: Vec<_> = records.participants.iter().map(|it| add(&it.name, it.history.is_ok())).collect();
    let turns = causal_order(turns);
    let drawing = Drawing { records, participants, turns: &turns };
    (lanes, (0..turns.len()).map(|position| drawing.step(position)).collect())
}

/// The message that must have been sent before this turn.
fn cause(turn: &Turn) -> Option<&Message> {
    match &turn.input {
        Input::Message(message) => Some(message),
        Input::Unrecorded(_, earlier) => earlier.as_ref(),
        Input::Request(_) | Input::Timer | Input::Other(_) => None,
    }
}

fn causal_order(Turns { coordinator, participants }: Turns) -> Vec<Turn> {
    // An unrecorded turn has no time, and goes just before the turn that proves it.
    let coordinator = coordinator.into_iter().flat_map(|(proved, turn)| proved.into_iter().chain([turn]));
    let mut queues: Vec<VecDeque<Turn>> = vec![coordinator.collect()];
    queues.extend(participants.into_iter().map(VecDeque::from));
    let mut merged = Vec::new();
    loop {
        let is_unsent = |message| queues.iter().flatten().any(|turn| turn.sends.contains(message));
        let is_ready = |turn| !cause(turn).is_some_and(is_unsent);
        // A participant that stored nothing had already taken the messages that did change something.
        let follows_own = |turn: &Turn| {
            let own = turn.participant.filter(|_| turn.at.is_none()).and_then(|index| queues[1 + index].front());
            own.is_some_and(|own| cause(own).is_some() && is_ready(own))
        };
        let heads = queues.iter().enumerate().filter_map(|(queue, turns)| {
            let head = turns.front()?;
            // The API's times sort as text.
            let at = turns.iter().find_map(|turn| turn.at.as_deref());
            Some((!is_ready(head) || follows_own(head), at, queue))
        });
        // After a restore none may be ready, and then the clocks decide.
        let Some((.., queue)) = heads.min() else { return merged };
        merged.extend(queues[queue].pop_front());
    }
}

struct Drawing<'a> {
    records: &'a Records,
    /// The lane of each. A service's store has the next one.
    participants: Vec<usize>,
    turns: &'a [Turn],
}

impl Drawing<'_> {
    fn step(&self, position: usize) -> Step {
        let turn = &self.turns[position];
        let lane = turn.participant.map_or(COORDINATOR, |index| self.participants[index]);
        let peer =
            |message: &Message| if lane == COORDINATOR { self.participants[message.participant] } else { COORDINATOR };
        let arrow = |kind, lanes, label: &str, number| Arrow::new(kind, lanes, label.into(), number);
        let mut events = vec![match &turn.input {
            Input::Request(word) => Event::Arrow(arrow(ArrowKind::Deliver, (CLIENT, lane), word, None)),
            Input::Message(message) | Input::Unrecorded(message, _) => {
                let number = self.sender(message, position).map(|sender| self.number(sender, message));
                Event::Arrow(arrow(ArrowKind::Deliver, (peer(message), lane), &message.word, number))
            }
            Input::Timer => Event::Mark(Mark::new(MarkKind::Timer, lane, "timer".into())),
            Input::Other(word) => Event::Mark(Mark::new(MarkKind::Note, lane, word.clone())),
        }];
        events
            .extend(turn.stored.iter().map(|word| Event::Arrow(arrow(ArrowKind::Write, (lane, lane + 1), word, None))));
        for message in &turn.sends {
            let (lanes, number) = ((lane, peer(message)), Some(self.number(position, message)));
            events.push(Event::Arrow(arrow(ArrowKind::Send, lanes, &message.word, number)));
            if !self.arrives(position, message) && !self.is_awaited(position, message) {
                let mut end = arrow(ArrowKind::Prune, lanes, &message.word, number);
                end.remark = Some("no effect recorded".into());
                events.push(Event::Arrow(end));
            }
        }
        Step { sentence: turn.sentence.clone(), at: turn.at.clone(), when: self.when(turn), events }
    }

    /// The position of the turn whose message the turn at `receiver` has taken.
    fn sender(&self, message: &Message, receiver: usize) -> Option<usize> {
        self.turns[..receiver].iter().rposition(|turn| turn.sends.contains(message))
    }

    /// A turn sends each participant one message at most.
    fn number(&self, sender: usize, message: &Message) -> usize {
        sender * self.participants.len() + message.participant
    }

    fn arrives(&self, sender: usize, message: &Message) -> bool {
        let takes = |turn: &Turn| matches!(&turn.input, Input::Message(taken) if taken == message);
        (sender + 1..self.turns.len())
            .any(|later| takes(&self.turns[later]) && self.sender(message, later) == Some(sender))
    }

    /// Whether the order waits for this participant, and nothing has been sent to it or by it since.
    fn is_awaited(&self, sender: usize, message: &Message) -> bool {
        let name = &self.records.participants[message.participant].name;
        let mut later = self.turns[sender + 1..].iter().flat_map(|turn| &turn.sends);
        self.records.order.items("waits_for").iter().any(|awaited| awaited.plain() == *name)
            && later.all(|other| other.participant != message.participant)
    }

    fn when(&self, turn: &Turn) -> Option<String> {
        let time = |turn: &Turn| humantime::parse_rfc3339(turn.at.as_deref()?).ok();
        let (sign, span) = match time(turn)?.duration_since(self.turns.iter().find_map(time)?) {
            Ok(span) => ('+', span),
            Err(earlier) => ('-', earlier.duration()),
        };
        Some(match span.as_millis() {
            millis @ ..1000 => format!("{sign}{millis} ms"),
            1000..60_000 => format!("{sign}{:.3} s", span.as_secs_f64()),
            _ => format!("{sign}{}", humantime::format_duration(Duration::from_secs(span.as_secs()))),
        })
    }
}

#[cfg(test)]
mod tests {
    use inlockstep_explorer::incident::Incident;
    use serde_json::{Value, json};

    use super::super::order::{Participant, Records, incident};
    use crate::operate::table::Item;

    /// Each step is its second on its service's clock, its input, its outcome and the order's state.
    fn traced(coordinator: &[(u32, &str, &str, &str)], store: &[(u32, &str, &str, &str)]) -> Incident {
        let item = |value: Value| serde_json::from_str::<Item>(&value.to_string()).unwrap();
        let step = |&(second, input, outcome, state): &(u32, &str, &str, &str)| {
            let (at, from) = (format!("2026-01-05T09:30:{second:02}.000Z"), (input == "reply").then_some("store"));
            item(json!({"at": at, "input": input, "participant": from, "outcome": outcome, "state": state, "new": 1}))
        };
        let lines = json!([{"participant": "store", "pool": "seats", "quantity": 1, "units": []}]);
        incident(
            &Records {
                coordinator: "orders".into(),
                order: item(json!({"id": "7", "state": coordinator.last().unwrap().3, "lines": lines})),
                history: coordinator.iter().map(step).collect(),
                participants: vec![Participant { name: "store".into(), history: Ok(store.iter().map(step).collect()) }],
            },
            &[],
        )
    }

    fn openings(incident: &Incident) -> Vec<&str> {
        incident.steps.iter().map(|step| step.sentence.split(" order 7").next().unwrap()).collect()
    }

    const COMMITS: [(u32, &str, &str, &str); 3] = [
        (20, "place", "placed", "reserving"),
        (22, "reply", "confirmed", "committing"),
        (24, "reply", "finished", "committed"),
    ];

    #[test]
    fn a_turn_follows_its_cause_however_wrong_the_clocks_are() {
        for (held, assigned) in [(21, 23), (1, 2), (50, 51), (50, 1)] {
            let incident = traced(&COMMITS, &[(held, "reserve", "held", ""), (assigned, "commit", "assigned", "")]);
            let expected = [
                "a client places",
                "store receives \"reserve\" for",
                "orders receives store's \"yes\" for",
                "store receives \"commit\" for",
                "orders receives store's \"committed\" for",
            ];
            assert_eq!(openings(&incident), expected);
        }
    }

    #[test]
    fn an_answer_after_a_ruling_proves_a_turn_that_stored_nothing() {
        for assigned in [1, 23, 50] {
            let incident = traced(&COMMITS, &[(21, "reserve", "held", ""), (assigned, "ruling", "assigned", "")]);
            assert_eq!(openings(&incident)[3], "store receives the ruling \"commit\" on");
            assert!(incident.steps[4].sentence.ends_with("it stores nothing and answers \"committed\""));
            assert_eq!(incident.steps[4].at, None);
        }
    }

    #[test]
    fn turns_of_a_later_release_are_told_by_their_names() {
        let incident = traced(&[COMMITS[0], (21, "split", "halved", "reserving")], &[(22, "erase", "erased", "")]);
        assert_eq!(incident.steps[1].sentence, "orders takes \"split\" for order 7: it stores the outcome \"halved\"");
        assert_eq!(incident.steps[2].sentence, "store takes \"erase\" for order 7: it stores the outcome \"erased\"");
    }
}
