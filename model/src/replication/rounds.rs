//! Whole rounds of repair, run on a copy of a state's rows with pages of several small sizes.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::replication::repair::{self, Answer, Bucket, Cursor, Size, Survey};
use inlockstep_protocol::replication::replica::{Input, Outcome, State as Copy};
use inlockstep_protocol::replication::{Content, Event};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{Key, identity};

use super::Replication;
use super::ledger::Logs;
use crate::system::{State, System};

/// The keys of a page, the keys that the owner scans for it, and the events that it has room for.
const SMALL_SIZES: [(usize, usize, usize); 6] = [(1, 1, 1), (1, 9, 2), (2, 1, 2), (9, 9, 1), (9, 9, 2), (9, 9, 3)];

/// What a round of repair gets wrong, if it starts in this state.
pub(super) fn fault(system: &System<Replication>, state: &State<Replication>, replica: u8) -> Option<String> {
    let world = &system.world;
    let largest =
        world.all_contents().flat_map(|content| world.keys.iter().map(move |key| Size::of(key, &content))).max()?;
    let size = |(keys, scanned, events): (_, _, usize)| Size { keys, scanned, bytes: events * largest };
    // A write whose commit was refused comes again, so a key can have more versions than its clients mean to write.
    let owner = system.owner_for(state, replica);
    let versions = |key| system.owned(state, owner, key).log.len().max(world.bounds.versions.into());
    let everything: usize = (0..world.bounds.keys).map(versions).sum();
    let round = Round { system, state, replica, most_pages: 2 * (everything + world.keys.len()) };
    let all: Vec<_> = world.keys.iter().map(Bucket::of).collect();
    let check = || {
        for size in SMALL_SIZES.map(size) {
            round.run(&round.differing(), size, identity::Outcome::Accepted)?;
            // In a large collection, a bucket that differs has many keys that do not.
            round.run(&all, size, identity::Outcome::Accepted)?;
            round.run(&all, size, identity::Outcome::Refused)?;
        }
        match round.run(&all, size((everything + 1, everything, everything)), identity::Outcome::Accepted)? {
            1 => Ok(()),
            pages => Err(format!("repair takes {pages} pages for what fits in one")),
        }
    };
    check().err()
}

struct Round<'a> {
    system: &'a System<Replication>,
    state: &'a State<Replication>,
    replica: u8,
    most_pages: usize,
}

impl Round<'_> {
    fn ledger(&self) -> Logs<'_> {
        Logs::of(self.system, self.state, self.system.owner_for(self.state, self.replica))
    }

    fn copies(&self) -> BTreeMap<Key, Copy> {
        let copy = |index| self.system.replicated(self.state, self.replica, index).state.clone();
        (0..).zip(&self.system.world.keys).map(|(index, key)| (key.clone(), copy(index))).collect()
    }

    fn differing(&self) -> Vec<Bucket> {
        let (mut own, mut owners) = ([0; Bucket::COUNT as usize], [0; Bucket::COUNT as usize]);
        for (key, copy) in &self.copies() {
            own[usize::from(Bucket::of(key).0)] ^= repair::digest_term(key, copy.latest);
            owners[usize::from(Bucket::of(key).0)] ^= repair::digest_term(key, self.ledger().latest(key));
        }
        repair::differing((0..Bucket::COUNT).map(Bucket).collect(), &own, &owners)
    }

    /// Whether the replica's last version of a key is not the owner's of that number, as far as any message can show.
    fn is_forked(&self, index: u8) -> bool {
        let (world, row) = (&self.system.world, self.system.replicated(self.state, self.replica, index));
        let Some(&own) = row.state.version().and_then(|version| row.journal.get(&version)) else { return false };
        let owned = self.system.owned(self.state, self.system.owner_for(self.state, self.replica), index);
        own.version >= owned.oldest
            && self.ledger().log(world.key(index)).find(|written| written.version == own.version).is_none_or(
                |written| {
                    let has_chains = own.chain().and(written.chain()).is_some();
                    written.content != own.content || (has_chains && written.writer != own.writer)
                },
            )
    }

    /// Gives the number of pages. A replica that refuses their `sender` applies nothing, and its round must still end.
    fn run(&self, buckets: &[Bucket], size: Size, sender: identity::Outcome) -> Result<usize, String> {
        let (world, mut copies) = (&self.system.world, self.copies());
        let (mut cursor, mut count) = (Some(Cursor::default()), 0);
        let (mut reported, mut stopped) = (BTreeSet::new(), BTreeSet::new());
        while let Some(at) = cursor {
            count += 1;
            if count > self.most_pages {
                return Err("a round of repair has no end".into());
            }
            let stored = copies.iter().filter(|(_, copy)| **copy != Copy::default());
            let page = stored.filter(|(key, _)| Some(*key) > at.after.as_ref() && buckets.contains(&Bucket::of(key)));
            let page = page.take(size.keys).map(|(key, copy)| (key.clone(), copy.clone())).collect();
            let survey = repair::survey(&world.replica, buckets, &at, page, size);
            let answer = self.answer(&survey, &copies, size)?;
            let mut outcomes = Vec::new();
            for event in &answer.events {
                let input = if sender.admits() { Input::of(event) } else { Input::Foreign };
                let outcome = world.replica.step(copies.entry(event.key.clone()).or_default(), &input).outcome;
                stopped.extend((matches!(outcome, Outcome::Foreign | Outcome::Forked)).then(|| event.key.clone()));
                outcomes.push(outcome);
            }
            reported.extend(answer.diverged.iter().map(|(key, _)| key.clone()));
            cursor = at.next(&survey, &answer, &outcomes);
        }

        for (index, key) in (0..).zip(&world.keys).filter(|(_, key)| !stopped.contains(*key)) {
            let (copy, latest) = (&copies[key], self.ledger().latest(key).map(|head| head.version));
            let is_asked_for = !world.replica.is_blocked(copy);
            if self.is_forked(index) {
                if is_asked_for && buckets.contains(&Bucket::of(key)) && !reported.contains(key) {
                    return Err(format!("a round of repair does not report that {key} has another history"));
                }
            } else if is_asked_for && copy.version() < latest && !reported.contains(key) {
                return Err(format!("a round of repair passes over {key}"));
            } else if !world.has_forks() && reported.contains(key) {
                return Err(format!("a round of repair reports {key}, which has one history"));
            }
        }
        Ok(count)
    }

    /// The owner's answer, unless it or the question is larger or costs more than a page may.
    fn answer(&self, survey: &Survey, copies: &BTreeMap<Key, Copy>, size: Size) -> Result<Answer, String> {
        let mut ledger = self.ledger();
        let answer = repair::answer(&mut ledger, survey, size)?;
        let named = survey.asks.iter().map(|ask| &ask.key).chain(&survey.blocked);
        let asked: usize = named.map(|key| Size::of(key, &Content::Deleted)).sum();
        let sent: usize = answer.events.iter().map(|event| Size::of(&event.key, &event.record.content)).sum();
        let is_needless = |event: &&Event| {
            let copy = &copies[&event.key];
            Some(event.record.version) <= copy.version() || self.system.world.replica.is_blocked(copy)
        };
        if asked.max(sent) > size.bytes {
            Err("a page of repair is larger than the broker carries".into())
        } else if ledger.keys_looked_up > survey.asks.len() + size.keys.min(size.scanned) {
            Err("the owner looks up more keys than a page may".into())
        } else if ledger.versions_read > answer.events.len() + 1 {
            Err("the owner reads several versions that it does not send".into())
        } else if let Some(event) = answer.events.iter().find(is_needless) {
            Err(format!("repair fetches a version of {} that the replica has, or that a dead letter blocks", event.key))
        } else {
            Ok(answer)
        }
    }
}
