//! The replica's side: one page of its keys, and where the next page starts.

use alloc::vec::Vec;

use super::digest::Bucket;
use super::message::{Answer, Ask, Survey};
use super::size::{Room, Size};
use crate::Key;
use crate::replication::replica::{Outcome, Replica, State};

/// What a replica says of a key. It is silent while a dead letter blocks the key, or that would be fetched without end.
pub fn ask(rules: &Replica, key: &Key, state: &State) -> Option<Ask> {
    (!rules.is_blocked(state)).then(|| Ask { key: key.clone(), have: state.latest })
}

/// Where a round stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// The next page starts after this key.
    pub after: Option<Key>,
}

/// The survey of a page. `keys` are the replica's first `size.keys` after the cursor, in order: those in the
/// `buckets`, or without any those that have parked versions.
pub fn survey(rules: &Replica, buckets: &[Bucket], cursor: &Cursor, keys: Vec<(Key, State)>, size: Size) -> Survey {
    let mut survey = Survey { buckets: buckets.to_vec(), after: cursor.after.clone(), ..Survey::default() };
    let (mut room, mut is_last) = (Room::of(size), keys.len() < size.keys);
    for (key, state) in keys {
        if !room.fits(Size::of_key(&key)) {
            is_last = false;
            break;
        }
        match ask(rules, &key, &state) {
            Some(ask) => survey.asks.push(ask),
            None => survey.blocked.push(key.clone()),
        }
        survey.through = Some(key);
    }
    survey.through.take_if(|_| is_last);
    survey
}

impl Cursor {
    /// Where the round goes on, after the `answer` to a `survey` whose events had these `outcomes`. None at its end.
    pub fn next(&self, survey: &Survey, answer: &Answer, outcomes: &[Outcome]) -> Option<Self> {
        let has_advanced = outcomes.iter().all(|outcome| {
            matches!(outcome, Outcome::Applied | Outcome::Jumped | Outcome::Duplicate | Outcome::Erased)
        });
        let after = match (answer.more, &answer.through, answer.events.first()) {
            (false, ..) => survey.through.as_ref()?,
            (true, Some(key), _) => key,
            // The page ended within its first key, which goes on from the version that it has now reached.
            (true, None, Some(_)) if has_advanced => return Some(self.clone()),
            // The same page would come again, and the keys after it never.
            (true, None, first) => &first?.key,
        };
        Some(Self { after: Some(after.clone()) })
    }
}
