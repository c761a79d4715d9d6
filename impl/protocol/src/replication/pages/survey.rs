//! The replica's side: which buckets to survey, one page of its keys, and the cursor.

use alloc::vec::Vec;

use super::{Answer, Question, Room, Size};
use crate::Key;
use crate::replication::chained::replica::{Outcome, Replica, State};
use crate::replication::repair::{self, Bucket, Survey};
use crate::replication::replica::Outcome::{Applied, Duplicate};

/// Those of the `buckets` in which the two sides' digests differ.
pub fn differing(mut buckets: Vec<Bucket>, own: &[u64], owners: &[u64]) -> Vec<Bucket> {
    buckets.retain(|bucket| own.get(usize::from(bucket.0)) != owners.get(usize::from(bucket.0)));
    buckets
}

/// Where a round stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cursor {
    /// The next page starts after this key.
    pub after: Option<Key>,
}

/// The question about a page. `keys` are the replica's first `size.keys` after the cursor, in order: those in the
/// `buckets`, or without any those that have parked versions.
pub fn question(rules: &Replica, buckets: &[Bucket], cursor: &Cursor, keys: Vec<(Key, State)>, size: Size) -> Question {
    let mut survey = Survey { buckets: buckets.to_vec(), after: cursor.after.clone(), ..Survey::default() };
    let (mut chains, mut room, mut is_last) = (Vec::new(), Room::of(size), keys.len() < size.keys);
    for (key, state) in keys {
        if !room.fits(Size::of_key(&key)) {
            is_last = false;
            break;
        }
        match repair::ask(&rules.0, &key, &state.key) {
            Some(ask) => {
                survey.asks.push(ask);
                chains.push(state.chain);
            }
            None => survey.blocked.push(key.clone()),
        }
        survey.through = Some(key);
    }
    survey.through.take_if(|_| is_last);
    Question { survey: Some(survey), chains, ..Question::default() }
}

impl Cursor {
    /// Where the round goes on, after the `answer` to a `question` whose events had these `outcomes`. None at its end.
    pub fn next(&self, question: &Question, answer: &Answer, outcomes: &[Outcome]) -> Option<Self> {
        let has_advanced = outcomes
            .iter()
            .all(|outcome| matches!(outcome, Outcome::Taken(Applied | Duplicate) | Outcome::Jumped | Outcome::Erased));
        let after = match (answer.more, &answer.through, answer.events.first()) {
            (false, ..) => question.survey.as_ref()?.through.as_ref()?,
            (true, Some(key), _) => key,
            // The page ended within its first key, which goes on from the version that it has now reached.
            (true, None, Some(_)) if has_advanced => return Some(self.clone()),
            // The same page would come again, and the keys after it never.
            (true, None, first) => &first?.key,
        };
        Some(Self { after: Some(after.clone()) })
    }
}
