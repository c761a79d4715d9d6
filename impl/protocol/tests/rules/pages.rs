//! Repair's pages, in real bytes.

use std::collections::BTreeMap;
use std::convert::Infallible;

use inlockstep_protocol::identity::{Envelope, Peer};
use inlockstep_protocol::replication::repair::{self, Answer, Bucket, Cursor, Ledger, Question, Size};
use inlockstep_protocol::replication::replica::{Input, Replica, State};
use inlockstep_protocol::replication::{Chain, Content, Event, Head, Record, Version};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{DatabaseId, Key};
use proptest::prelude::*;

use crate::{id, seeded};

/// An owner that counts the bytes of the values that are read from it.
#[derive(Default)]
struct Owner {
    keys: BTreeMap<Key, Vec<Event>>,
    read: usize,
}

fn bytes(event: &Event) -> usize {
    event.record.content.value().map_or(0, |value| value.as_str().len())
}

impl Owner {
    /// Its keys are of the longest, and all quotes.
    fn with(histories: &[Vec<usize>]) -> Self {
        let history = |(number, sizes): (usize, &Vec<usize>)| {
            let (key, mut chain): (Key, _) = (id(format!("{number:04}{}", "\"".repeat(252))), Chain::default());
            let events = (1..).zip(sizes).map(|(version, &size)| {
                let record = Record {
                    version: Version(version),
                    content: Content::Value(id(format!("{:?}", "x".repeat(size)))),
                };
                chain = chain.then(record.head());
                Event { chain: Some(chain), ..Event::of(key.clone(), record) }
            });
            (key.clone(), events.collect())
        };
        Self { keys: histories.iter().enumerate().map(history).collect(), read: 0 }
    }

    /// Runs one round for an empty replica, and gives what that has then, and the keys that were too large.
    fn repair(&mut self, max_payload: usize) -> (BTreeMap<Key, State>, Vec<Key>) {
        let (size, database): (_, DatabaseId) = (Size::within(max_payload), id("d".repeat(64)));
        let buckets: Vec<_> = (0..Bucket::COUNT).map(Bucket).collect();
        let (mut copies, mut oversized) = (BTreeMap::<Key, State>::new(), Vec::new());
        let mut cursor = Some(Cursor::default());
        while let Some(at) = cursor {
            let keys = copies.clone().into_iter().filter(|(key, _)| Some(key) > at.after.as_ref()).collect();
            let survey = repair::survey(&Replica::default(), &buckets, &at, keys, size);
            let Ok(mut answer) = repair::answer(self, &survey, size);
            let question = Question::Survey(survey.clone());
            answer.database = Some(database.clone());

            let asked =
                serde_json::to_vec(&Envelope::new(&question, &database, &Peer::Pinned(database.clone()))).unwrap();
            let answered = serde_json::to_vec(&answer).unwrap();
            assert!(asked.len().max(answered.len()) <= max_payload, "{} and {} bytes", asked.len(), answered.len());
            assert_eq!(serde_json::from_slice::<Question>(&asked).unwrap(), question);
            assert_eq!(serde_json::from_slice::<Answer>(&answered).unwrap(), answer);

            let apply = |event: &Event| {
                Replica::default().step(copies.entry(event.key.clone()).or_default(), &Input::of(event)).outcome
            };
            cursor = at.next(&survey, &answer, &Vec::from_iter(answer.events.iter().map(apply)));
            oversized.extend(answer.oversized);
        }
        (copies, oversized)
    }
}

impl Ledger for Owner {
    type Error = Infallible;

    fn keys(&mut self, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, Infallible> {
        Ok(self.keys.keys().filter(|key| Some(*key) > after).take(limit).cloned().collect())
    }

    fn look_up(&mut self, key: &Key, at: Option<Version>) -> Result<(Option<Version>, Option<Head>), Infallible> {
        let wrote = self.keys[key].iter().find(|event| Some(event.record.version) == at);
        self.read += wrote.map_or(0, bytes);
        Ok((self.keys[key].last().map(|event| event.record.version), wrote.map(Event::head)))
    }

    fn versions(&mut self, key: &Key, from: Version, limit: usize) -> Result<Vec<Event>, Infallible> {
        let events =
            Vec::from_iter(self.keys[key].iter().filter(|event| event.record.version >= from).take(limit).cloned());
        self.read += events.iter().map(bytes).sum::<usize>();
        Ok(events)
    }
}

#[test]
fn large_values_are_read_little_more_than_once() {
    for histories in [vec![vec![5000; 200]], vec![vec![5000]; 200]] {
        let mut owner = Owner::with(&histories);
        owner.repair(16_000);
        assert!((200 * 5000..=3 * 200 * 5000).contains(&owner.read), "{} bytes were read", owner.read);
    }
}

#[test]
fn a_version_that_no_page_can_carry_is_named_and_holds_up_no_other_key() {
    let mut owner = Owner::with(&[vec![10, 9000, 10], vec![10]]);
    let (copies, oversized) = owner.repair(8192);
    assert_eq!(Vec::from_iter(copies.values().map(|copy| copy.version())), [Some(Version(1)); 2]);
    assert_eq!(oversized.first(), owner.keys.keys().next());
}

#[test]
fn questions_and_answers_keep_their_formats() {
    let question = |text: &str| serde_json::from_str::<Question>(text).unwrap();
    assert_eq!(question(r#"{"v":1,"survey":null}"#), Question::Digests);
    assert!(matches!(question(r#"{"v":1,"erased":{"service":"a","marks":[["k",2]]}}"#), Question::Receipt(_)));
    let survey = r#"{"v":1,"survey":{"asks":[{"key":"k","have":{"version":1,"fingerprint":2}}],"blocked":[],"buckets":[3],"after":null,"through":null}}"#;
    assert_eq!(serde_json::to_string(&question(survey)).unwrap(), survey);

    let answer = |text: &str| serde_json::from_str::<Answer>(text).unwrap();
    assert_eq!(answer(r#"{"v":1,"digests":[7],"database":"a"}"#).digests, [7]);
    assert_eq!(answer(r#"{"v":1,"marks":[["k",2]]}"#).marks, [(id("k"), Version(2))]);
    let empty = r#"{"v":1,"events":[],"diverged":[],"more":false,"through":null}"#;
    assert_eq!(serde_json::to_string(&Answer::default()).unwrap(), empty);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..seeded() })]

    #[test]
    fn one_round_brings_everything_in_messages_that_fit(
        histories in prop::collection::vec(prop::collection::vec(0..4900_usize, 1..5), 0..25),
        max_payload in 8192..20_000_usize,
    ) {
        let mut owner = Owner::with(&histories);
        let (copies, oversized) = owner.repair(max_payload);
        let latest = owner.keys.values().map(|events| events.last().map(Event::head));
        prop_assert!(copies.values().map(|copy| copy.latest).eq(latest) && oversized.is_empty());
    }
}
