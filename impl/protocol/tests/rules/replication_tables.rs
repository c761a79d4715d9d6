//! Runs the tables of `specs/replication.md`. Each case has exactly one row, and the rule must do what that says.

use std::collections::BTreeSet;

use inlockstep_protocol::identity::{self, Identity, Peer};
use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::owner::{self, Condition, Owner, Write};
use inlockstep_protocol::replication::repair::{Standing, judge};
use inlockstep_protocol::replication::replica::{self, Letter, Replica};
use inlockstep_protocol::replication::{Chain, Content, Event, Gap, Head, Record, Version};
use inlockstep_protocol::turn::Machine;

use crate::id;

const SPECIFICATION: &str = include_str!("../../../../specs/replication.md");

/// A cell's words in backticks. A cell without any, such as "any" or "none", has none.
type Cell = Vec<&'static str>;

/// The first table under a heading.
fn table(heading: &str) -> Vec<Vec<Cell>> {
    let lines = SPECIFICATION.lines().skip_while(|line| line.strip_prefix("## ") != Some(heading));
    let rows = lines.skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|')).skip(2);
    let words = |cell: &'static str| cell.split('`').skip(1).step_by(2).collect();
    rows.map(|row| row.trim_matches('|').split('|').map(words).collect()).collect()
}

/// The first `keys` columns choose a row, and the others say what must follow. `run` gives that for one word of each
/// key, unless there is no such case. Gives the outcomes that were seen.
fn check(heading: &str, keys: usize, run: impl Fn(&[&str]) -> Option<Vec<Cell>>) -> BTreeSet<&'static str> {
    let rows = table(heading);
    let mut cases = vec![Vec::new()];
    for column in 0..keys {
        let words: BTreeSet<_> = rows.iter().flat_map(|row| row[column].clone()).collect();
        cases = cases.iter().flat_map(|case| words.iter().map(move |word| [&case[..], &[*word]].concat())).collect();
    }
    for case in cases {
        let fits = |row: &&Vec<Cell>| row.iter().zip(&case).all(|(cell, word)| cell.is_empty() || cell.contains(word));
        let specified: Vec<_> = rows.iter().filter(fits).map(|row| row[keys..].to_vec()).collect();
        assert_eq!(specified, Vec::from_iter(run(&case)), "{heading}: {case:?}");
    }
    rows.iter().map(|row| row[keys][0]).collect()
}

fn happened<const N: usize>(effects: [(&'static str, bool); N]) -> Cell {
    effects.into_iter().filter_map(|(word, has_happened)| has_happened.then_some(word)).collect()
}

fn value(number: u64) -> Content {
    Content::Value(id(number))
}

/// A version of the history in which each version holds its own number.
fn head(version: u64) -> Head {
    let bare = |version| Head::of(Version(version), &value(version));
    Head { chain: Some((1..=version).map(bare).fold(Chain::default(), Chain::then)), ..bare(version) }
}

#[test]
fn the_owner_follows_its_table() {
    let outcomes = check("Owner", 2, |case| {
        let write = |content, condition| owner::Input::Write(Write { key: id("k"), content, condition });
        let mut state = owner::State::default();
        let past = match case[0] {
            "absent" => vec![],
            "deleted" => vec![value(1), Content::Deleted],
            "live" => vec![value(1), value(2)],
            other => panic!("{other} is no state of an owner"),
        };
        past.into_iter().for_each(|content| _ = Owner.step(&mut state, &write(content, Condition::Any)));
        state.outbox.retain(|_| case[1] == "prune-unsent");
        let (newest, next) = (state.version(), state.version().map_or(Version::FIRST, Version::next));
        let recover = |before: Chain| {
            let record = Record { version: next, content: value(7) };
            owner::Input::Recover(Event { chain: Some(before.then(record.head())), ..Event::of(id("k"), record) })
        };
        let input = match case[1] {
            "unmet" => write(value(7), Condition::At(vec![next])),
            "write" => write(value(7), Condition::Any),
            "repeat" => write(state.live()?.content.clone(), Condition::Any),
            "delete" => write(Content::Deleted, Condition::Any),
            "erase" => owner::Input::Erase(id("k"), Keep::Nothing),
            "erase-history" => owner::Input::Erase(id("k"), Keep::Current),
            "recover" => recover(state.chain.unwrap_or_default()),
            "unfitting" => recover(Chain(state.chain?.0 ^ 1)),
            "prune" | "prune-unsent" => owner::Input::Prune(id("k"), newest?),
            "prune-all" => owner::Input::Prune(id("k"), next),
            other => panic!("{other} is no input of an owner"),
        };
        let before = state.clone();
        let step = Owner.step(&mut state, &input);
        assert_eq!(step.changed, state != before, "{case:?}");
        let (is_added, is_sent) = (state.version() == Some(next), state.outbox.contains(&next));
        assert_eq!(step.messages.len(), usize::from(is_sent), "{case:?}");
        let effects = happened([
            ("append", is_added && is_sent),
            (
                "keep",
                is_added && state.live().is_some_and(|now| before.live().is_some_and(|it| it.content == now.content)),
            ),
            ("take", is_added && !is_sent),
            ("mark", state.erased == Some(next)),
            ("drop", state.oldest.is_some() && state.oldest == state.version()),
        ]);
        Some(vec![vec![step.outcome.name()], effects])
    });
    assert_eq!(outcomes, owner::Outcome::ALL.iter().map(|outcome| outcome.name()).collect());
}

#[test]
fn nothing_that_an_erasure_leaves_depends_on_the_earlier_values() {
    for &keep in Keep::ALL {
        let after = |first| {
            let mut state = owner::State::default();
            for content in [value(first), value(9)] {
                Owner
                    .step(&mut state, &owner::Input::Write(Write { key: id("k"), content, condition: Condition::Any }));
            }
            (Owner.step(&mut state, &owner::Input::Erase(id("k"), keep)).messages, state)
        };
        assert_eq!(after(1), after(2), "{keep}");
    }
}

/// A replica's input for a word, where it has applied the versions up to `n`.
fn replica_input(word: &str, n: u64, state: &mut replica::State) -> Option<replica::Input> {
    use replica::Input::{Drop, Event, Foreign, Oldest, Poison, Prune, Reset, Unpark};
    let rival = |head: Head| Head { chain: Some(Chain(7).then(head)), ..head };
    let erasure = |head: Head| Head { erased: Some(head.version), ..head };
    Some(match word {
        "next" => Event(head(n + 1)),
        "next-rival" => {
            *state.parked.get_mut(&Version(n + 2))? = rival(head(n + 2));
            Event(head(n + 1))
        }
        "forked" => Event(rival(head(state.version()?.0 + 1))),
        "old" => Event(head(state.version()?.0 - 1)),
        "old-marked" => Event(erasure(state.latest?)),
        "old-other" => Event(Head::of(Version(state.version()?.0 - 1), &value(7))),
        "too-low" => Event(head(0)),
        "early" => Event(head(n + 4)),
        "parked" => Event(*state.parked.get(&Version(n + 2))?),
        "oldest" => Oldest(head(n + 4)),
        "erasure" => Event(erasure(head(n + 4))),
        "foreign" => Foreign,
        "poison" => Poison(Letter::Version(Version(n + 1))),
        "drop" => Drop(Letter::Version(Version(n + 1))),
        "prune" => Prune(state.version()?),
        "prune-all" => Prune(Version(n + 1)),
        "unpark" => Unpark(Version(n + 2)),
        "reset" => Reset,
        other => panic!("{other} is no input of a replica"),
    })
}

#[test]
fn the_replica_follows_its_table() {
    let outcomes = check("Replica", 3, |case| {
        let rules = match case[2] {
            "park" => Replica::default(),
            "redeliver" => Replica { gap: Gap::Redeliver, ..Replica::default() },
            "follow" => Replica { is_followed: true, ..Replica::default() },
            "skip" => Replica { is_followed: true, skips_gaps: true, ..Replica::default() },
            other => panic!("{other} is no setting of a replica"),
        };
        let (mut state, n) = (replica::State::default(), if case[0] == "new" { 0 } else { 2 });
        (1..=n).for_each(|version| _ = rules.step(&mut state, &replica::Input::Event(head(version))));
        match case[0] {
            "new" | "current" => {}
            "waiting" => _ = state.parked.insert(Version(n + 2), head(n + 2)),
            "blocked" => _ = state.dead.insert(Letter::Version(Version(n + 1))),
            other => panic!("{other} is no state of a replica"),
        }
        let input = replica_input(case[1], n, &mut state)?;
        let before = state.clone();
        let step = rules.step(&mut state, &input);
        assert!(step.changed || state == before, "{case:?}");
        let is_cleared = step.changed && state == replica::State::default();
        let effects = happened([
            ("apply", step.messages.first().is_some_and(|first| Some(*first) == input.head())),
            ("release", step.messages.len() > 1),
            ("park", state.parked.len() > before.parked.len()),
            ("discard", !state.discarded.is_empty()),
            ("mark", state.erased().is_some()),
            ("drop", state.oldest.is_some() && state.oldest == state.version()),
            ("keep-letter", state.dead.len() > before.dead.len()),
            ("remove-letter", state.dead.len() < before.dead.len() && !is_cleared),
            ("clear", is_cleared),
            ("no-ack", !step.ack),
        ]);
        Some(vec![vec![step.outcome.name()], effects])
    });
    assert_eq!(outcomes, replica::Outcome::ALL.iter().map(|outcome| outcome.name()).collect());
}

#[test]
fn identity_follows_its_table() {
    use identity::Input::{Direct, Replace, Streamed};
    let states = [
        ("unmet", Peer::Unmet),
        ("unnamed", Peer::Unnamed),
        ("provisional", Peer::Provisional(id("a"))),
        ("pinned", Peer::Pinned(id("a"))),
    ];
    let outcomes = check("Whose database is it?", 2, |case| {
        let (_, mut peer) = states.iter().find(|(word, _)| *word == case[0]).expect("it is a peer's state").clone();
        let input = match case[1] {
            "event" => Streamed(Some(id("a"))),
            "other-event" => Streamed(Some(id("b"))),
            "unnamed-event" => Streamed(None),
            "answer" => Direct(Some(id("a"))),
            "other-answer" => Direct(Some(id("b"))),
            "unnamed-answer" => Direct(None),
            "replace" => Replace(id("b")),
            other => panic!("{other} is no word of a database"),
        };
        let step = Identity.step(&mut peer, &input);
        let is_next = |state: &Peer| step.changed && std::mem::discriminant(state) == std::mem::discriminant(&peer);
        Some(vec![vec![step.outcome.name()], happened(states.clone().map(|(word, state)| (word, is_next(&state))))])
    });
    assert_eq!(outcomes, identity::Outcome::ALL.iter().map(|outcome| outcome.name()).collect());
}

#[test]
fn repair_judges_as_its_table_says() {
    let standings = check("Repair", 1, |case| {
        let have = match case[0] {
            "later" => Some(head(4)),
            "other-content" => Some(Head::of(Version(3), &value(7))),
            "other-chain" => Some(Head { chain: Some(Chain(7)), ..head(3) }),
            "same" => Some(head(3)),
            "earlier" => Some(head(2)),
            "pruned" => Some(head(1)),
            "nothing" => None,
            other => panic!("a replica cannot have {other}"),
        };
        let wrote = have.map(|have| have.version.0).filter(|version| (2..=3).contains(version)).map(head);
        let standing = match judge(have, Some(Version(3)), wrote) {
            Standing::Level => "level",
            Standing::Behind(_) => "behind",
            Standing::Diverged(how) => how.name(),
        };
        Some(vec![vec![standing], Vec::new()])
    });
    assert_eq!(standings.len(), 4);
}
