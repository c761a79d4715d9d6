//! The coordinator and a participant, in the words of `specs/reservation.md`.

use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::reservation::{
    Answer, Command, Confirm, Decision, Delay, Hold, HoldState, Order, Request, Ruling, Stage, Standing, Stored,
    Verdict,
};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::wire::V1;

use super::{Role, Words, fitting};
use crate::reservation::DATABASE;
use crate::variant::{Sound, StepOf};

/// The coordinator's inputs that can be made of an order's id, those that also need a participant, and those that
/// cannot be made: with a participant, and without.
const OF_AN_ORDER: &str = "confirm cancel wake return timer resolve-commit resolve-abort prune erase";
const OF_A_PARTICIPANT: &str = "no committed aborted returned conflict inquiry";
const FROM_A_PARTICIPANT: &str = "yes bad-yes lapsed-yes no-with-reason pending reply silence notice foreign-inquiry";
const FROM_OTHERS: &str = "place place-other repeat extend extend-less return-unable erase-quotes found-held found-assigned \
    found-released found-returned found-less unadmitted unadmitted-inquiry change add remove same-change other-change \
    bad-change change-unable";

fn words(lists: &[&'static str]) -> Vec<&'static str> {
    lists.iter().flat_map(|list| list.split(' ')).collect()
}

/// The word for the furthest hold that recovery has found.
fn found<'a>(holds: impl Iterator<Item = &'a Hold>) -> &'static str {
    let decisions: Vec<_> = holds.filter_map(Hold::decision).collect();
    match decisions.first() {
        _ if decisions.contains(&Decision::Commit) => "found-assigned",
        Some(_) => "found-released",
        None => "found-held",
    }
}

impl Role for Coordinator {
    const NAME: &'static str = "coordinator";
    const IGNORED: coordinator::Outcome = coordinator::Outcome::Duplicate;

    fn words() -> Words {
        Words {
            role: Self::NAME,
            states: (Standing::ALL.iter().map(|standing| standing.name()))
                .chain(words(&["overdue one-left auto silent pending changed unreturned unvoted contradicted unplaced erased pruned"]))
                .collect(),
            inputs: words(&[OF_AN_ORDER, OF_A_PARTICIPANT, FROM_A_PARTICIPANT, FROM_OTHERS]),
            outcomes: coordinator::Outcome::ALL.iter().map(|outcome| outcome.name()).collect(),
            substitutes: |input| match words(&[OF_A_PARTICIPANT, FROM_A_PARTICIPANT]).contains(&input) {
                true => words(&[OF_AN_ORDER, OF_A_PARTICIPANT]),
                false => words(&[OF_AN_ORDER]),
            },
            most_in_a_turn: 4,
        }
    }

    fn state_words(&self, state: &coordinator::State, input: &coordinator::Input) -> Vec<&'static str> {
        let standing = state.as_ref().map_or(Standing::Absent, Stored::standing);
        let is = |test: &dyn Fn(&Order) -> bool| state.as_ref().and_then(Stored::live).is_some_and(test);
        let is_undecided = standing.decision().is_none() && standing != Standing::Doubtful;
        let left = |order: &Order| match &order.stage {
            Stage::Reserving(_) => order.unvoted().count(),
            Stage::Growing(growth) => growth.asks.len(),
            _ => order.waits_for().count(),
        };
        fitting([
            (standing.name(), true),
            ("overdue", is_undecided && is(&|order| input.now >= order.expires_at)),
            ("one-left", is(&|order| left(order) == 1)),
            ("auto", is(&|order| order.placement.iter().any(|it| it.terms.confirm == Confirm::Auto))),
            ("silent", is(&|order| matches!(order.stage.delay(), Some(Delay::Silent(_))))),
            ("pending", is(&|order| order.stage.is_pending())),
            ("changed", is(&|order| !order.changes.list.is_empty())),
            ("unreturned", is(&|order| !order.unreturned.is_empty())),
            ("unvoted", standing.decision().is_none() && is(&|order| order.unvoted().next().is_some())),
            ("contradicted", is(&|order| order.stage.is_contradicted())),
            ("unplaced", is(&|order| order.placement.is_none())),
            ("erased", state.as_ref().is_some_and(Stored::is_erased)),
            ("pruned", matches!(state, Some(Stored::Tombstone(_)))),
        ])
    }

    fn input_words(&self, state: &coordinator::State, input: &coordinator::Input) -> Vec<&'static str> {
        use coordinator::Outcome::{
            BadAnswer, BadChange, Duplicate, Mismatch, Recovered, Refused, Unchangeable, Unreturnable,
        };
        use coordinator::Signal;
        let is_awaited = |from| state.iter().filter_map(Stored::live).flat_map(Order::waits_for).any(|it| it == from);
        vec![match (&input.signal, self.step(&mut state.clone(), input).outcome) {
            (Signal::Unadmitted(signal), _) if matches!(**signal, Signal::Inquiry(..)) => "unadmitted-inquiry",
            (Signal::Unadmitted(_), _) => "unadmitted",
            (Signal::Inquiry(_, database), _) if *database != self.database => "foreign-inquiry",
            (Signal::Reply(..), BadAnswer) => return vec!["bad-yes", "reply"],
            (Signal::Reply(_, Answer::Yes(vote)), _) if vote.valid_until.is_some_and(|until| until <= input.now) => {
                return vec!["lapsed-yes", "reply"];
            }
            (Signal::Reply(_, Answer::No(_)), Refused) => return vec!["no-with-reason", "reply"],
            (Signal::Reply(from, _), Duplicate) if !is_awaited(from) => "reply",
            (Signal::Reply(_, answer), _) => return vec![answer.name(), "reply"],
            (Signal::Resolve(Decision::Commit, ..), _) => "resolve-commit",
            (Signal::Resolve(Decision::Abort, ..), _) => "resolve-abort",
            (Signal::Change(_), Duplicate) => return vec!["same-change", "change"],
            (Signal::Change(_), Mismatch) => return vec!["other-change", "change"],
            (Signal::Change(_), BadChange) => return vec!["bad-change", "change"],
            (Signal::Change(_), Unchangeable) => return vec!["change-unable", "change"],
            (Signal::Change(it), _) => return vec![if it.change.add.is_empty() { "remove" } else { "add" }, "change"],
            (Signal::Place(_), Mismatch) => "place-other",
            (Signal::Repeat(_), _) => "repeat",
            (Signal::Extend(_), Duplicate) => "extend-less",
            (Signal::Return(_), Unreturnable) => "return-unable",
            (Signal::EraseQuotes(_), _) => "erase-quotes",
            (Signal::Recover(_), Recovered) if state.as_ref().and_then(Stored::decision).is_some() => "found-less",
            (Signal::Recover(evidence), _) => found(evidence.holds.iter().map(|(_, hold)| hold)),
            (Signal::RecoverReturn, _) => "found-returned",
            (other, _) => other.kind().name(),
        }]
    }

    fn act_as(
        sound: &Sound<Self>,
        state: &mut coordinator::State,
        input: &coordinator::Input,
        word: &str,
    ) -> StepOf<Self> {
        use coordinator::Signal::{Cancel, Confirm, Erase, Inquiry, Prune, Reply, Resolve, Return, Timer, Wake};
        let participants = state.iter().filter_map(Stored::live).flat_map(Order::participants).cloned().collect();
        let signal = match (word, input.signal.participant().cloned()) {
            ("confirm", _) => Confirm,
            ("cancel", _) => Cancel,
            ("wake", _) => Wake,
            ("return", _) => Return(participants),
            ("timer", _) => Timer,
            ("resolve-commit", _) => Resolve(Decision::Commit, <_>::default(), participants),
            ("resolve-abort", _) => Resolve(Decision::Abort, <_>::default(), participants),
            ("prune", _) => Prune,
            ("erase", _) => Erase,
            ("no", Some(from)) => Reply(from, Answer::No(<_>::default())),
            ("committed", Some(from)) => Reply(from, Answer::Committed),
            ("aborted", Some(from)) => Reply(from, Answer::Aborted),
            ("returned", Some(from)) => Reply(from, Answer::Returned),
            ("conflict", Some(from)) => Reply(from, Answer::Conflict),
            ("inquiry", Some(from)) => Inquiry(from, sound.database.clone()),
            _ => unreachable!("`{word}` is no substitute"),
        };
        sound.step(state, &coordinator::Input { signal, ..input.clone() })
    }
}

/// A participant's inputs that can be made of an order's id, the others about an order, and those about none.
const OF_A_HOLD: &str =
    "commit abort recall ruling-commit ruling-abort ruling-undecided ruling-unknown timer return free prune";
const ABOUT_A_HOLD: &str = "reserve reserve-more ruling return-part return-ambiguous found-held found-assigned found-released \
    found-returned found-resold found-changed change change-more old-change heard foreign-change \
    foreign-reserve foreign-commit foreign-abort foreign-recall foreign-ruling foreign-found";
const ABOUT_NO_HOLD: &str = "add retire adjust adjust-other adjust-short adjust-huge unadmitted";

impl Role for Participant {
    const NAME: &'static str = "participant";
    const IGNORED: participant::Outcome = participant::Outcome::Duplicate;

    fn words() -> Words {
        Words {
            role: Self::NAME,
            states: words(&["none held assigned returned released taken changed refused unreported recalled pruned"]),
            inputs: words(&[OF_A_HOLD, ABOUT_A_HOLD, ABOUT_NO_HOLD]),
            outcomes: participant::Outcome::ALL.iter().map(|outcome| outcome.name()).collect(),
            substitutes: |input| {
                if words(&[ABOUT_NO_HOLD]).contains(&input) { Vec::new() } else { words(&[OF_A_HOLD]) }
            },
            most_in_a_turn: 4,
        }
    }

    fn state_words(&self, state: &participant::State, input: &participant::Input) -> Vec<&'static str> {
        let hold = state.hold.as_ref();
        fitting([
            (hold.map(Hold::state).map_or("none", HoldState::name), true),
            ("taken", self.step(&mut state.clone(), input).outcome == participant::Outcome::Refused),
            ("changed", hold.is_some_and(|hold| hold.revision > 0)),
            ("refused", hold.is_some_and(|hold| hold.unmet.is_some())),
            ("unreported", hold.is_some_and(|hold| hold.unreported)),
            ("recalled", hold.is_some_and(Hold::is_recalled)),
            ("pruned", hold.is_some_and(Hold::is_pruned)),
        ])
    }

    fn input_words(&self, state: &participant::State, input: &participant::Input) -> Vec<&'static str> {
        use participant::Outcome::{Ambiguous, Contradicted, Foreign, Mismatch, Refused, Reported, Short, TooLarge};
        use participant::Signal;
        vec![match (&input.signal, self.step(&mut state.clone(), input).outcome) {
            (Signal::Unadmitted(_), _) => "unadmitted",
            (Signal::Request(Request { command, .. }), Foreign) => match command {
                Command::Reserve { .. } => "foreign-reserve",
                Command::Change { .. } => "foreign-change",
                Command::Commit => "foreign-commit",
                Command::Abort => "foreign-abort",
                Command::Return => "foreign-recall",
            },
            (Signal::Request(Request { command: Command::Reserve { .. }, .. }), Contradicted) => "reserve-more",
            (Signal::Request(Request { command: Command::Change { revision, .. }, .. }), outcome) => match outcome {
                Refused | Contradicted => "change-more",
                _ if state.hold.as_ref().is_some_and(|hold| *revision <= hold.revision) => "old-change",
                _ => "change",
            },
            (Signal::Ruling(_), Reported) => return vec!["heard", "ruling"],
            (Signal::Ruling(_), Foreign) => "foreign-ruling",
            (Signal::Ruling(Ruling { verdict, .. }), _) => {
                let own =
                    words(&[OF_A_HOLD]).into_iter().filter(|word| word.strip_prefix("ruling-") == Some(verdict.name()));
                return own.chain(["ruling"]).collect();
            }
            (Signal::Return { .. }, Ambiguous) => "return-ambiguous",
            (Signal::Return { pool: Some(_), .. } | Signal::Return { units: Some(_), .. }, _) => "return-part",
            (Signal::Recover(..), Foreign) => "foreign-found",
            (Signal::Recover(_, hold), _) if hold.is_recalled() => "found-returned",
            (Signal::Recover(_, hold), _)
                if hold.revision > state.hold.as_ref().map_or(0, |stored| stored.revision) =>
            {
                return vec!["found-changed", found([hold].into_iter())];
            }
            (Signal::Recover(_, hold), _) => found([hold].into_iter()),
            (Signal::RecoverReturn(..), _) => "found-resold",
            (Signal::Adjust(..), Mismatch) => "adjust-other",
            (Signal::Adjust(..), Short) => "adjust-short",
            (Signal::Adjust(..), TooLarge) => "adjust-huge",
            (other, _) => other.kind().name(),
        }]
    }

    fn act_as(
        sound: &Sound<Self>,
        state: &mut participant::State,
        input: &participant::Input,
        word: &str,
    ) -> StepOf<Self> {
        use participant::Signal;
        let order = input.signal.order().expect("only an input about an order has substitutes").clone();
        let coordinator = match &input.signal {
            Signal::Request(Request { coordinator, .. }) | Signal::Ruling(Ruling { coordinator, .. }) => {
                coordinator.clone()
            }
            _ => DATABASE.parse().expect("this is an id"),
        };
        let signal = match (word, word.strip_prefix("ruling-").and_then(Verdict::from_name)) {
            (_, Some(verdict)) => {
                Signal::Ruling(Ruling { v: V1, order, coordinator, participants: Vec::new(), verdict, keeps: None })
            }
            ("commit", _) => Signal::Request(Request {
                v: V1,
                order,
                coordinator,
                participants: Vec::new(),
                command: Command::Commit,
            }),
            ("abort", _) => Signal::Request(Request {
                v: V1,
                order,
                coordinator,
                participants: Vec::new(),
                command: Command::Abort,
            }),
            ("recall", _) => Signal::Request(Request {
                v: V1,
                order,
                coordinator,
                participants: Vec::new(),
                command: Command::Return,
            }),
            ("timer", _) => Signal::Timer(order),
            ("return", _) => Signal::Return { order, pool: None, units: None, retire: false },
            ("free", _) => Signal::Free(order),
            ("prune", _) => Signal::Prune(order),
            _ => unreachable!("`{word}` is no substitute"),
        };
        sound.step(state, &participant::Input { now: input.now, signal })
    }
}
