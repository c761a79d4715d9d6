//! Recovery of an owner that was restored from a backup: it takes back the later versions that any replica has.
//!
//! It runs while every service is stopped. The owner's next versions must meet no namesake from before the restore, so
//! its stream is purged too, and parked versions that cannot be taken back are dropped.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use super::{Head, Version};
use crate::DatabaseId;
use crate::identity::{self, Peer};

/// The id for an owner's empty database: the one that its replicas remember, a pinned one before a provisional one.
pub fn remembered(replicas: &[Peer]) -> Option<&DatabaseId> {
    replicas.iter().find_map(Peer::pinned).or_else(|| replicas.iter().find_map(Peer::database))
}

/// Whether a replica that knows its owner as `peer` holds versions of this `database`, and of no other.
pub fn is_copy_of(peer: &Peer, database: &DatabaseId) -> bool {
    peer.database().is_none_or(|known| known == database)
}

/// What a replica hears when an operator says that `database` is its owner's, as it is. It keeps its copy only if
/// that is of this database, and `contradicts` nothing there.
pub fn replacement(peer: &Peer, database: &DatabaseId, contradicts: bool) -> identity::Input {
    if is_copy_of(peer, database) && !contradicts {
        identity::Input::Direct(Some(database.clone()))
    } else {
        identity::Input::Replace(database.clone())
    }
}

/// What one replica has of a key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Copy {
    /// The last version applied. Later ones are parked.
    pub applied: Option<Version>,
    /// Every version that it has stored.
    pub heads: BTreeMap<Version, Head>,
}

impl Copy {
    /// A copy of these versions.
    pub fn new(applied: Option<Version>, heads: impl IntoIterator<Item = Head>) -> Self {
        Self { applied, heads: heads.into_iter().map(|head| (head.version, head)).collect() }
    }

    fn has_applied(&self, version: Version) -> bool {
        Some(version) <= self.applied
    }

    /// The owner may have dropped the versions that differ. Its next one then still does not continue this copy.
    fn contradicts(&self, written: Head) -> bool {
        let (version, last) = (written.version, self.applied.and_then(|applied| self.heads.get(&applied)));
        match self.heads.get(&version).filter(|_| self.has_applied(version)) {
            Some(own) => !own.matches(written),
            None => last.is_some_and(|last| last.version.next() == version && !written.continues(last.chain)),
        }
    }
}

/// What recovery does for one key. Replicas go by their position among the copies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The versions that the owner takes back, in order, and from whom. It jumps over those that all have dropped.
    pub take: Vec<(usize, Head)>,
    /// Parked versions that are no part of the owner's history even then. They are lost.
    pub drop: Vec<(usize, Version)>,
    /// Replicas that have applied another history, as when the owner was written to before its recovery. Nothing is
    /// taken from them, and only an operator can choose between the two.
    pub diverged: BTreeSet<usize>,
}

/// Plans the recovery of a key of which the owner has `written` these versions, in order.
pub fn plan(written: &[Head], copies: &[Copy]) -> Plan {
    let mut plan = Plan::default();
    let mut history = BTreeMap::new();
    let mut written = written.iter().copied();
    loop {
        let tip = history.values().next_back().copied();
        let Some(head) =
            written.next().or_else(|| take_next(&mut plan, copies, tip)).or_else(|| jump(&mut plan, copies, tip))
        else {
            break;
        };
        history.insert(head.version, head);
        plan.diverged.extend((0..copies.len()).filter(|&replica| copies[replica].contradicts(head)));
    }
    for (replica, copy) in copies.iter().enumerate() {
        for (&version, head) in &copy.heads {
            // The owner has dropped what it lacks below its newest version.
            let is_dropped = || history.range(version..).next().is_some();
            let is_owners = history.get(&version).map_or_else(is_dropped, |written| written.matches(*head));
            match (is_owners, copy.has_applied(version)) {
                (true, _) => {}
                (false, true) => _ = plan.diverged.insert(replica),
                (false, false) => plan.drop.push((replica, version)),
            }
        }
    }
    plan
}

/// A version that was applied goes before one that is only parked, and one with its chain before one without.
fn take_next(plan: &mut Plan, copies: &[Copy], tip: Option<Head>) -> Option<Head> {
    let (next, before) = tip.map_or((Version::FIRST, None), |tip| (tip.version.next(), tip.chain));
    let sound = copies.iter().enumerate().filter(|(replica, _)| !plan.diverged.contains(replica));
    let offers = sound.filter_map(|(replica, copy)| Some((replica, *copy.heads.get(&next)?)));
    let (replica, head) = offers
        .filter(|(_, head)| head.continues(before))
        .max_by_key(|(replica, head)| (copies[*replica].has_applied(next), head.chain.is_some()))?;
    // The owner's next versions must continue the chain that another replica may have for this one.
    let head = Head { chain: head.chain.or(before.map(|before| before.then(head))), ..head };
    plan.take.push((replica, head));
    Some(head)
}

/// The oldest version past `tip` that a replica has applied, where that replica has dropped the ones in between. A copy
/// that still has those may show that it is of another history.
fn jump(plan: &mut Plan, copies: &[Copy], tip: Option<Head>) -> Option<Head> {
    let next = tip.map_or(Version::FIRST, |tip| tip.version.next());
    let sound = copies.iter().enumerate().filter(|(replica, _)| !plan.diverged.contains(replica));
    let offers = sound.filter_map(|(replica, copy)| {
        let (&version, head) = copy.heads.range(next..).next()?;
        (version > next && copy.has_applied(version)).then_some((*head, replica))
    });
    // Whoever has the next version, which has not been taken, has another history.
    let others =
        copies.iter().enumerate().filter(|(at, it)| plan.diverged.contains(at) || it.heads.contains_key(&next));
    let is_foreign = |head: &Head| others.clone().any(|(_, copy)| copy.heads.get(&head.version) == Some(head));
    // A replica that has only heard of an erasure lacks its chain, which the owner's next versions must continue.
    let (head, replica) =
        offers.filter(|(head, _)| !is_foreign(head)).min_by_key(|(head, _)| (head.version, head.chain.is_none()))?;
    plan.take.push((replica, head));
    Some(head)
}
