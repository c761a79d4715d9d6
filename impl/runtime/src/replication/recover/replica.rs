//! A replica learns which database its owner has: after its own restore, or after that database was replaced.

use inlockstep_protocol::identity::{Identity, Input, Outcome, Peer};
use inlockstep_protocol::replication::recovery;
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{Key, Name};

use super::copies::{Replica, compare};
use crate::Config;
use crate::peers::{self, PeerId, Peers};
use crate::recovery::{Recovery, Report, address, open_peer_if_used};
use crate::replication::replica::pin::hear_owner;
use crate::store::{Connection, Result, Store};

/// A restored replica gets its versions by repair. Until then it must not take a stray instance for its owner.
pub(crate) fn restored(recovery: &mut Recovery<'_>) -> Result<()> {
    let Recovery { config, service, store, report, .. } = recovery;
    for collection in &config.services[*service].replicates {
        let owner = config.owner_of(collection).filter(|owner| !config.services[*owner].external);
        let Some((_, database)) = owner.map(|owner| open_peer_if_used(config, owner)).transpose()?.flatten() else {
            continue;
        };
        let known = peers::remembered(store, &PeerId::Owner(collection.clone()))?;
        if tell(config, service, collection, known, &Input::Direct(Some(database.clone())), report)? == Outcome::Refused
        {
            let detail = format_args!(
                "this copy is not of its owner's database, {database}; --replace the owner to start it again"
            );
            report.leave("other-database", collection, detail);
        }
    }
    Ok(())
}

/// The replicas take the service's database as it is. Those that have anything else start again.
pub(crate) fn replaced_owner(recovery: &mut Recovery<'_>) -> Result<()> {
    let Recovery { config, service, store, report, .. } = recovery;
    for collection in &config.services[*service].owns {
        for mut replica in Replica::all(config, collection)? {
            let is_copy = recovery::is_copy_of(&replica.owner, &report.database);
            let contradicts = is_copy && contradicts(store, collection, &mut replica)?;
            let input = recovery::replacement(&replica.owner, &report.database, contradicts);
            if let Some(service) = &replica.service {
                tell(config, service, collection, replica.owner, &input, report)?;
            }
        }
    }
    Ok(())
}

/// Whether the replica has any version that the owner lacks.
fn contradicts(owner: &mut Connection, collection: &Name, replica: &mut Replica) -> Result<bool> {
    let mut after: Option<Key> = None;
    while let Some(page) = compare(owner, collection, std::slice::from_mut(replica), after.as_ref())? {
        if !page.plans.is_empty() {
            return Ok(true);
        }
        after = Some(page.last);
    }
    Ok(false)
}

/// Gives an input to a replica that knows its owner as `known`, unless that would change nothing or the run is dry.
fn tell(
    config: &Config,
    replica: &Name,
    collection: &Name,
    mut known: Peer,
    input: &Input,
    report: &mut Report,
) -> Result<Outcome> {
    let step = Identity.step(&mut known, input);
    if step.changed {
        if !report.dry_run {
            hear_owner(&Store::open(address(config, replica)?, replica)?, &Peers::default(), collection, input)?;
        }
        let is_void = step.outcome == Outcome::Replaced;
        report.count(if is_void { "copies that start again" } else { "owners pinned" }, 1);
    }
    Ok(step.outcome)
}
