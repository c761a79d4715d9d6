//! What replication promises. The model checks these in every state, and the audit on a deployment's stores.

use super::replica::{self, Replica};
use super::{Fingerprint, Head, Version};
use crate::{Key, Property, Violation};

/// A replica's version is at most the owner's.
pub fn never_leads(key: &Key, replica: Option<Version>, owner: Option<Version>) -> Result<(), Violation> {
    match (replica, owner) {
        (Some(replica), None) => Property::NeverLeads
            .broken(key, format_args!("the replica has version {replica} of {key}, and the owner has stored none")),
        (Some(replica), Some(owner)) if replica > owner => Property::NeverLeads.broken(
            key,
            format_args!("the replica has version {replica} of {key}, and the owner only version {owner}"),
        ),
        (None, _) | (Some(_), Some(_)) => Ok(()),
    }
}

/// The versions applied to a key count up from `first`. This checks one of them against the one applied before it.
pub fn in_order_once(key: &Key, first: Version, before: Option<Version>, applied: Version) -> Result<(), Violation> {
    match before {
        None if applied != first => Property::InOrderOnce
            .broken(key, format_args!("the replica applied version {applied} of {key} without version {first}")),
        Some(before) if applied.0.checked_sub(before.0) != Some(1) => Property::InOrderOnce
            .broken(key, format_args!("the replica applied version {applied} of {key} after version {before}")),
        None | Some(_) => Ok(()),
    }
}

/// With `skip_gaps`, in place of [`in_order_once`]: each version applied is higher than the one applied before it.
pub fn never_regresses(before: Option<Version>, applied: Version) -> bool {
    before < Some(applied)
}

/// A store that has reached an erasure's `mark` keeps no version before it. `oldest` is the oldest that it keeps.
pub fn stays_erased(mark: Option<Version>, latest: Option<Version>, oldest: Option<Version>) -> bool {
    latest < mark || oldest.is_none_or(|oldest| Some(oldest) >= mark)
}

/// A replica at a version holds what the owner `wrote` at it. A version that the owner lacks is for [`never_leads`].
pub fn faithful(key: &Key, replica: Head, wrote: Option<Fingerprint>) -> Result<(), Violation> {
    if wrote.is_some_and(|wrote| wrote != replica.fingerprint) {
        let version = replica.version;
        return Property::Faithful
            .broken(key, format_args!("the replica's version {version} of {key} is not what the owner wrote"));
    }
    Ok(())
}

/// A broker that has lost nothing starts no delivery of a stream entry to a service whose acknowledgement of it has
/// arrived. This checks the start of one delivery. An event that is published again is a new entry.
pub fn only_missed(key: &Key, version: Version, acknowledged: bool, broker_lost: bool) -> Result<(), Violation> {
    if acknowledged && !broker_lost {
        return Property::OnlyMissed.broken(
            key,
            format_args!("the broker delivers version {version} of {key} to a service that has acknowledged it"),
        );
    }
    Ok(())
}

/// The goal of `converges` for one key: the replica has the owner's version, unless a dead letter blocks it, and none
/// of the key's events is `pending` at the broker.
pub fn converged(
    key: &Key,
    replica: &Replica,
    state: &replica::State,
    owner: Option<Version>,
    pending: Option<Version>,
) -> Result<(), Violation> {
    let due = owner.filter(|_| !replica.is_blocked(state));
    match (state.version(), due, pending) {
        (None, Some(owner), _) => Property::Converges
            .broken(key, format_args!("the owner has version {owner} of {key}, and the replica has none")),
        (Some(have), Some(owner), _) if have < owner => Property::Converges.broken(
            key,
            format_args!("the owner has version {owner} of {key}, and the replica stays at version {have}"),
        ),
        (_, _, Some(pending)) => {
            Property::Converges.broken(key, format_args!("version {pending} of {key} stays pending at the broker"))
        }
        (_, _, None) => Ok(()),
    }
}
