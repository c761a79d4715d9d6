//! The owner's side: one page of the versions that a replica lacks. It reads little more than it sends.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::cmp::Ordering;

use super::digest::Bucket;
use super::message::{Answer, Divergence, Survey};
use super::size::{Room, Size};
use crate::Key;
use crate::replication::{Content, Event, Head, Version};

/// The most versions of one read. Fewer are asked for where they look too large to fit.
const MOST_VERSIONS: usize = 64;

/// An owner's store of one collection.
pub trait Ledger {
    /// Why it cannot be read.
    type Error;

    /// The first `limit` keys after this one, in order.
    fn keys(&mut self, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, Self::Error>;

    /// A key's newest version, and what was written at the version `at`, unless that is gone.
    fn look_up(&mut self, key: &Key, at: Option<Version>) -> Result<(Option<Version>, Option<Head>), Self::Error>;

    /// The first `limit` versions of a key from this one on, in order.
    fn versions(&mut self, key: &Key, from: Version, limit: usize) -> Result<Vec<Event>, Self::Error>;
}

/// How a replica's key stands to the owner's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    /// It has the owner's version.
    Level,
    /// It lacks the versions from this one on.
    Behind(Version),
    /// One of the two was restored from a backup. The replica is reported, and left untouched.
    Diverged(Divergence),
}

/// Compares what a replica has with the owner's `latest` version, and with what it `wrote` at the replica's. Once it
/// has pruned that one, there is nothing to contradict.
pub fn judge(have: Option<Head>, latest: Option<Version>, wrote: Option<Head>) -> Standing {
    match (have.map(|head| head.version).cmp(&latest), have.zip(wrote)) {
        (Ordering::Greater, _) => Standing::Diverged(Divergence::Ahead),
        (_, Some((have, wrote))) if !have.matches(wrote) => Standing::Diverged(Divergence::Differs),
        (Ordering::Equal, _) => Standing::Level,
        (Ordering::Less, _) => Standing::Behind(have.map_or(Version::FIRST, |head| head.version.next())),
    }
}

/// Answers a survey.
pub fn answer<L: Ledger>(ledger: &mut L, survey: &Survey, size: Size) -> Result<Answer, L::Error> {
    let (own, cut_after) = scan(ledger, survey, size)?;
    let mut keys: BTreeMap<&Key, Option<Head>> = own.iter().map(|key| (key, None)).collect();
    keys.extend(survey.asks.iter().map(|ask| (&ask.key, ask.have)));
    survey.blocked.iter().for_each(|key| _ = keys.remove(key));
    keys.retain(|key, _| cut_after.as_ref().is_none_or(|last| *key <= last));

    let mut page = Page { answer: Answer::default(), size, room: Room::of(size), largest: None };
    for (key, have) in keys {
        if !page.add(ledger, key, have)? {
            return Ok(Answer { more: true, ..page.answer });
        }
        page.answer.through = Some(key.clone());
    }
    Ok(Answer { more: cut_after.is_some(), through: cut_after, ..page.answer })
}

/// Answers a receipt with the erasures that the replica still owes, each given as the `oldest` version left of its key.
///
/// A replica takes a mark for a delete, so any other version goes as an event.
pub fn owed<E>(oldest: impl IntoIterator<Item = Result<Event, E>>, size: Size) -> Result<Answer, E> {
    let (mut answer, mut room) = (Answer::default(), Room::of(size));
    for event in oldest {
        let event = event?;
        if !room.fits(Size::of(&event.key, &event.record.content)) {
            break;
        } else if event.head().is_erasure() && event.record.content == Content::Deleted {
            answer.marks.push((event.key, event.record.version));
        } else {
            answer.events.push(Event { oldest: true, ..event });
        }
    }
    Ok(answer)
}

/// The owner's keys in the survey's buckets and range, and the last key looked at if the range has more.
///
/// An index on buckets would cost every write a random page, so this goes through all keys in order.
fn scan<L: Ledger>(ledger: &mut L, survey: &Survey, size: Size) -> Result<(Vec<Key>, Option<Key>), L::Error> {
    let buckets: BTreeSet<_> = survey.buckets.iter().copied().collect();
    let (mut found, mut after, mut scanned) = (Vec::new(), survey.after.clone(), 0);
    if buckets.is_empty() {
        return Ok((found, None));
    }
    loop {
        let mut keys = ledger.keys(after.as_ref(), size.keys)?;
        keys.retain(|key| survey.through.as_ref().is_none_or(|through| key <= through));
        let is_last = keys.len() < size.keys;
        for key in keys {
            if found.len() == size.keys || scanned == size.scanned {
                return Ok((found, after));
            }
            found.extend(buckets.contains(&Bucket::of(&key)).then(|| key.clone()));
            after = Some(key);
            scanned += 1;
        }
        if is_last {
            return Ok((found, None));
        }
    }
}

struct Page {
    answer: Answer,
    size: Size,
    room: Room,
    /// The bytes of the largest version so far.
    largest: Option<usize>,
}

impl Page {
    /// Adds what the replica should hear of one key, and says whether all of it fitted.
    fn add<L: Ledger>(&mut self, ledger: &mut L, key: &Key, have: Option<Head>) -> Result<bool, L::Error> {
        let (latest, wrote) = ledger.look_up(key, have.map(|head| head.version))?;
        let mut from = match judge(have, latest, wrote) {
            Standing::Level => return Ok(true),
            Standing::Diverged(how) => {
                let fits = self.room.fits(Size::of_key(key));
                self.answer.diverged.extend(fits.then(|| (key.clone(), how)));
                return Ok(fits);
            }
            Standing::Behind(from) => from,
        };
        while Some(from) <= latest {
            let likely = self.largest.map_or(1, |largest| self.room.left / largest);
            let events = ledger.versions(key, from, likely.clamp(1, MOST_VERSIONS))?;
            if events.is_empty() {
                break;
            }
            for mut event in events {
                event.oldest = event.record.version > from;
                from = event.record.version.next();
                let bytes = Size::of(key, &event.record.content);
                if bytes > self.size.bytes {
                    let fits = self.room.fits(Size::of_key(key));
                    self.answer.oversized.extend(fits.then(|| key.clone()));
                    return Ok(fits);
                }
                if !self.room.fits(bytes) {
                    return Ok(false);
                }
                self.largest = self.largest.max(Some(bytes));
                self.answer.events.push(event);
            }
        }
        Ok(true)
    }
}
