//! The owner and the replica, in the words of `specs/replication.md`.

use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::owner::{self, Condition, Owner, Write};
use inlockstep_protocol::replication::replica::{self, Letter, Objection, Replica};
use inlockstep_protocol::replication::{Content, Head, Version};
use inlockstep_protocol::turn::{Machine, Step};

use super::{Role, Words, fitting};
use crate::variant::{Sound, StepOf};

impl Role for Owner {
    const NAME: &'static str = "owner";
    const IGNORED: owner::Outcome = owner::Outcome::Unchanged;

    fn words() -> Words {
        Words {
            role: Self::NAME,
            states: vec!["absent", "deleted", "live"],
            inputs: vec![
                "unmet",
                "write",
                "repeat",
                "delete",
                "erase",
                "erase-history",
                "recover",
                "unfitting",
                "prune",
                "prune-unsent",
                "prune-all",
            ],
            outcomes: owner::Outcome::ALL.iter().map(|outcome| outcome.name()).collect(),
            substitutes: |input| match input {
                "unmet" => vec!["write", "delete", "erase"],
                "write" | "repeat" | "delete" | "erase" | "erase-history" => vec!["delete", "erase"],
                "prune-unsent" => vec!["prune"],
                _ => Vec::new(),
            },
            // A turn adds one version.
            most_in_a_turn: 1,
        }
    }

    fn state_words(&self, state: &owner::State, _: &owner::Input) -> Vec<&'static str> {
        let (is_written, is_live) = (state.latest.is_some(), state.live().is_some());
        fitting([("absent", !is_written), ("deleted", is_written && !is_live), ("live", is_live)])
    }

    fn input_words(&self, state: &owner::State, input: &owner::Input) -> Vec<&'static str> {
        use owner::{Input, Outcome};
        vec![match (input, self.step(&mut state.clone(), input).outcome) {
            (Input::Write(_), Outcome::PreconditionFailed) => "unmet",
            (Input::Write(Write { content: Content::Deleted, .. }), _) => "delete",
            (Input::Write(_), Outcome::Unchanged) => "repeat",
            (Input::Write(_), _) => "write",
            (Input::Erase(_, Keep::Nothing), _) => "erase",
            (Input::Erase(_, Keep::Current), _) => "erase-history",
            (Input::Recover(_), Outcome::Unfitting) => "unfitting",
            (Input::Recover(_), _) => "recover",
            (Input::Prune(..), Outcome::Unsent) => "prune-unsent",
            (Input::Prune(_, oldest), _) if Some(*oldest) > state.version() => "prune-all",
            (Input::Prune(..), _) => "prune",
        }]
    }

    fn act_as(sound: &Sound<Self>, state: &mut owner::State, input: &owner::Input, word: &str) -> StepOf<Self> {
        let key = input.key().clone();
        let input = match (word, input) {
            ("write", owner::Input::Write(write)) => {
                owner::Input::Write(Write { condition: Condition::Any, ..write.clone() })
            }
            ("delete", _) => owner::Input::Write(Write { key, content: Content::Deleted, condition: Condition::Any }),
            ("erase", _) => owner::Input::Erase(key, Keep::Nothing),
            ("prune", owner::Input::Prune(_, oldest)) => {
                state.outbox.retain(|unsent| unsent >= oldest);
                input.clone()
            }
            _ => unreachable!("`{word}` is no substitute"),
        };
        sound.step(state, &input)
    }

    /// The relay would send what is in the outbox.
    fn silence(state: &mut owner::State, step: &mut StepOf<Self>) {
        step.messages.drain(..).for_each(|event| _ = state.outbox.remove(&event.record.version));
    }
}

/// The inputs that bring a version which could be applied.
const EVENTS: [&str; 10] =
    ["next", "next-rival", "forked", "old", "old-marked", "old-other", "early", "parked", "oldest", "erasure"];

impl Role for Replica {
    const NAME: &'static str = "replica";
    const IGNORED: replica::Outcome = replica::Outcome::Duplicate;

    fn words() -> Words {
        Words {
            role: Self::NAME,
            states: vec!["new", "current", "waiting", "blocked"],
            inputs: [&EVENTS[..], &["too-low", "foreign", "poison", "drop", "prune", "prune-all", "unpark", "reset"]]
                .concat(),
            outcomes: replica::Outcome::ALL.iter().map(|outcome| outcome.name()).collect(),
            substitutes: |input| match EVENTS.contains(&input) {
                true => vec!["next", "old", "oldest", "poison", "reset"],
                false => vec!["old", "reset"],
            },
            most_in_a_turn: 2,
        }
    }

    fn state_words(&self, state: &replica::State, _: &replica::Input) -> Vec<&'static str> {
        let (is_new, is_waiting, is_blocked) =
            (state.latest.is_none(), !state.parked.is_empty(), self.is_blocked(state));
        let is_plain = !is_waiting && !is_blocked;
        fitting([
            ("new", is_plain && is_new),
            ("current", is_plain && !is_new),
            ("waiting", is_waiting),
            ("blocked", is_blocked),
        ])
    }

    fn input_words(&self, state: &replica::State, input: &replica::Input) -> Vec<&'static str> {
        vec![replica_input(self, state, input)]
    }

    fn act_as(sound: &Sound<Self>, state: &mut replica::State, input: &replica::Input, word: &str) -> StepOf<Self> {
        let input = match (word, input.head()) {
            ("old", _) => return Step::unchanged(Self::IGNORED),
            ("reset", _) => replica::Input::Reset,
            ("oldest", Some(head)) => replica::Input::Oldest(head),
            ("poison", Some(head)) => replica::Input::Poison(Letter::Version(head.version)),
            // The machine is shown a key that stands just before this version.
            ("next", Some(head)) => {
                let before = Head {
                    version: Version(head.version.0.saturating_sub(1)),
                    chain: None,
                    erased: state.erased(),
                    ..head
                };
                state.latest = (head.version > sound.first).then_some(before);
                state.applied.remove(&head.version);
                state.parked.remove(&head.version);
                replica::Input::Event(head)
            }
            _ => unreachable!("`{word}` is no substitute"),
        };
        sound.step(state, &input)
    }

    /// All that a replica sends is its acknowledgement.
    fn silence(_: &mut replica::State, step: &mut StepOf<Self>) {
        step.ack = false;
    }
}

fn replica_input(replica: &Replica, state: &replica::State, &input: &replica::Input) -> &'static str {
    use replica::Input::{Drop, Event, Foreign, Oldest, Poison, Prune, Reset, Unpark};
    let head = match (input, replica.objection(state, input)) {
        (_, Some(Objection::BeforeFirst(..))) => return "too-low",
        (_, Some(Objection::Contradicts(..))) => return "old-other",
        (Event(head) | Oldest(head), None) => head,
        (Foreign, None) => return "foreign",
        (Poison(_), None) => return "poison",
        (Drop(_), None) => return "drop",
        (Prune(oldest), None) => return if Some(oldest) > state.version() { "prune-all" } else { "prune" },
        (Unpark(_), None) => return "unpark",
        (Reset, None) => return "reset",
    };
    let (is_old, is_next) = (Some(head.version) <= state.version(), head.version == replica.next(state));
    let has_rival = state.parked.get(&head.version.next()).is_some_and(|parked| !parked.continues(head.chain));
    match input {
        _ if head.version < replica.first => "too-low",
        _ if is_old && head.erased > state.erased() => "old-marked",
        _ if is_old => "old",
        _ if is_next && !head.continues(state.latest.and_then(|latest| latest.chain)) => "forked",
        _ if is_next && has_rival => "next-rival",
        _ if is_next => "next",
        Oldest(_) => "oldest",
        _ if head.is_erasure() => "erasure",
        _ if state.parked.contains_key(&head.version) => "parked",
        _ => "early",
    }
}
