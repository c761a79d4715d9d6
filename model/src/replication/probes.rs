//! What the rules must make of a new version where no run of the model takes it: in a forged copy, or at a replica that
//! has missed its erasure. With `contracts`, each is tried on every write, and adds no state.

use std::collections::BTreeSet;
use std::convert::Infallible;

use inlockstep_protocol::replication::owner::{Input, Outcome, Owner, State};
use inlockstep_protocol::replication::recovery::{Copy, plan};
use inlockstep_protocol::replication::repair::{Size, owed};
use inlockstep_protocol::replication::replica::{self, Replica};
use inlockstep_protocol::replication::{Content, Event, Fingerprint, Head, Version, erasure};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{DatabaseId, Name};

use crate::contracts::{TRUTHFUL, first};
use crate::reservation::id;
use crate::system::machines::Breach;

/// An `input` has taken the owner from `before` to a new version, and to this `event`.
pub(super) fn of_write(replica: &Replica, before: &State, input: &Input, event: &Event) -> Option<Breach> {
    let (version, head) = (event.record.version, event.head());
    let unsent = |from: Version| (from.0..=version.0).map(Version).collect::<BTreeSet<_>>();
    let mut after = State { outbox: unsent(Version::FIRST), ..before.clone() };
    Owner.step(&mut after, input);
    let is_erasure = matches!(input, Input::Erase(..));
    let erasure_of_nothing = Input::Erase(event.key.clone(), <_>::default());
    let faults = [
        ((event.chain, event.erased) != (after.chain, after.erased), "an event differs from what is stored"),
        (!head.continues(before.chain), "a version does not continue its history"),
        (is_erasure && after.outbox != unsent(version), "an erased version would still be published"),
        (Owner.step(&mut State::default(), &erasure_of_nothing).changed, "a record that never was would be erased"),
    ];
    first(TRUTHFUL, faults)
        .or_else(|| receipts(replica, event))
        .or_else(|| is_erasure.then(completion).flatten())
        .or_else(|| recoveries(before, event))
}

/// A replica that owes a receipt is sent the erasure, and follows it even if it has the version already.
fn receipts(replica: &Replica, event: &Event) -> Option<Breach> {
    let Ok(answer) = owed([Ok::<_, Infallible>(event.clone())], Size::within(1 << 20));
    let is_mark = event.erased == Some(event.record.version) && event.record.content == Content::Deleted;
    let told: Vec<_> = answer.marks.iter().cloned().map(erasure::event).collect();
    let is_followed = |told: &Event| {
        let latest = Some(Head { chain: None, erased: None, ..event.head() });
        let mut state = replica::State { latest, ..<_>::default() };
        replica.step(&mut state, &replica::Input::of(told)).outcome == replica::Outcome::Erased
    };
    let is_sent = match is_mark {
        true => answer.events.is_empty() && told.len() == 1 && told.iter().all(is_followed),
        false => told.is_empty() && answer.events == [Event { oldest: true, ..event.clone() }],
    };
    first(TRUTHFUL, [(!is_sent, "a replica that owes a receipt would not get its erasure")])
}

/// An erasure waits for each replica, and takes no receipt while another database of that replica may have the values.
fn completion() -> Option<Breach> {
    let (replicas, [own, stray]) = (["a", "b"].map(id::<Name>), ["own", "stray"].map(id::<DatabaseId>));
    let receipts = BTreeSet::from([replicas[0].clone()]);
    let mut databases = erasure::Databases::default();
    let heard = [&own, &own, &stray, &own].map(|database| (databases.hear(database), databases.can_give_receipts()));
    let is_right =
        heard == [(true, true), (false, true), (true, false), (true, false)] && databases.abandoned == [stray].into();
    let waits = erasure::awaited(&replicas, &receipts).eq(&replicas[1..]);
    first(TRUTHFUL, [(!is_right || !waits, "an erasure would be complete while a replica has the values")])
}

/// An owner that has lost just this version takes it back, and takes nothing from another history.
fn recoveries(before: &State, event: &Event) -> Option<Breach> {
    let tip = Head { chain: before.chain, erased: before.erased, ..before.latest.as_ref()?.head() };
    let (head, applied) = (event.head(), Some(event.record.version));
    let (unchained, forked) = (Head { chain: None, ..head }, Head { chain: before.chain, ..head });
    let other_tip = Head { fingerprint: Fingerprint(!tip.fingerprint.0), chain: None, ..tip };
    let taken = |written: &[Head], copy| plan(written, &[copy]).take.into_iter().map(|it| it.1).collect::<Vec<_>>();
    let fork = Input::Recover(Event { chain: before.chain, ..event.clone() });
    let far = Head { version: head.version.next(), ..head };
    let jumps = |beside| plan(&[tip], &[beside, Copy::new(Some(far.version), [far])]).take.iter().any(|it| it.1 == far);
    let diverged = |head| Copy::new(Some(far.version), [other_tip, head]);
    // An erasure fits any history.
    let can_fork = !head.is_erasure();
    let faults = [
        (taken(&[tip], Copy::new(applied, [unchained])) != [head], "a version would come back without its chain"),
        (taken(&[], Copy::new(applied, [head])) != [head], "a version would be lost with those that were pruned"),
        (!taken(&[], Copy::new(None, [head])).is_empty(), "recovery would jump to a version that is only parked"),
        (
            can_fork && !taken(&[tip], Copy::new(applied, [forked])).is_empty(),
            "recovery would go on with another history",
        ),
        (!taken(&[tip], Copy::new(applied, [other_tip, unchained])).is_empty(), "recovery would trust a diverged copy"),
        (jumps(diverged(far)) || !jumps(diverged(unchained)), "recovery would jump to the wrong history"),
        (can_fork && jumps(Copy::new(None, [forked, far])), "recovery would jump past a fork that is only parked"),
        (
            can_fork && Owner.step(&mut before.clone(), &fork).outcome != Outcome::Unfitting,
            "an owner would take another history",
        ),
    ];
    first(TRUTHFUL, faults)
}
