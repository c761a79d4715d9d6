//! Replication's steps that turn on which database is whose: greetings, purges, restores and recovery.
//!
//! An owner on a second database is not run. Its events and answers are the model's, and the real replica gets them.

use inlockstep_model::moves::{Act, End, Packet};
use inlockstep_model::{Outcome, Stores};
use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::{DatabaseId, Name};
use inlockstep_runtime::harness::{Failure, Harness};

use crate::instances::Instances;
use crate::servers::{orders, tickets};
use crate::stream::Stream;

/// The model's ids of the owner's first database, of an empty one in its place, and of the second instance's.
const ORIGINAL: &str = "tickets-db";
const EMPTY: &str = "empty-db";
const STRAY: &str = "stray-db";

/// Takes the databases' ids and the replica's pin back to where a trace starts.
pub(crate) fn start_over(
    harness: &mut Harness,
    instances: &mut Instances,
    stream: &mut Stream,
    owner: &Peer,
) -> Result<(), Failure> {
    if let Some(pinned) = owner.pinned() {
        return stream.broker.hear(pinned).map(drop);
    }
    instances.kill(&orders());
    set_database(harness, instances, stream, &ORIGINAL.parse()?)?;
    stream.purge(harness, &ORIGINAL.parse()?, false)
}

/// Carries out an action that the model says `sends` these messages, unless it is an ordinary one. Returns what it sends
/// other than on the deployment's subjects.
pub(crate) fn perform(
    harness: &mut Harness,
    instances: &mut Instances,
    stream: &mut Stream,
    before: &Stores,
    act: &Act,
    sends: &[Packet],
) -> Result<Option<Vec<Packet>>, Failure> {
    let is_stray = |service: &Name| *service != tickets() && *service != orders();
    let follows_stray = before.owner.pinned().is_some_and(|database| database.as_str() == STRAY);
    match act {
        Act::Turn { instance, .. } if is_stray(&instance.service) => {}
        Act::Greet(owner) | Act::Ask(_, owner) if is_stray(owner) => return Ok(Some(sends.to_vec())),
        Act::Arrive(Packet::Ask(_)) if follows_stray => return Ok(Some(sends.to_vec())),
        Act::Greet(_) => return Ok(Some(Vec::from_iter(stream.broker.greet(harness)?.map(Packet::Greeting)))),
        // A pin is loaded and committed in one call, which is made when the model commits.
        Act::Turn { input: Packet::Greeting(_), end: End::Pause, .. } => {}
        Act::Turn { input: Packet::Greeting(database), outcome, .. } => {
            let heard = stream.broker.hear(database)?;
            if Outcome::Identity(heard) != *outcome {
                return Err(format!("the replica's outcome for the owner's database is `{heard}`").into());
            }
        }
        Act::TakeOver(owner) => {
            let database = if is_stray(owner) { STRAY.parse()? } else { stream.broker.database().clone() };
            stream.purge(harness, &database, true)?;
        }
        Act::LeaveBehind(events) => {
            let wiped = events.first().and_then(|event| event.database.as_ref()).ok_or("nothing is left behind")?;
            stream.purge(harness, wiped, false)?;
            events.iter().try_for_each(|event| stream.publish(harness, event, false, true))?;
        }
        &Act::Restore { ref service, empty, recover, replace } => {
            if recover || replace {
                instances.kill_all();
            }
            restore(harness, instances, stream, service, empty, recover)?;
            mend(harness, stream, service, recover, replace)?;
        }
        &Act::Mend { recover, replace } => {
            instances.kill_all();
            mend(harness, stream, &tickets(), recover, replace)?;
        }
        _ => return Ok(None),
    }
    Ok(Some(Vec::new()))
}

fn restore(
    harness: &mut Harness,
    instances: &mut Instances,
    stream: &mut Stream,
    service: &Name,
    empty: bool,
    recover: bool,
) -> Result<(), Failure> {
    instances.kill(service);
    harness.restore(service, empty)?;
    if empty && *service == tickets() {
        let remembered = if recover { harness.remembered(service)? } else { None };
        set_database(harness, instances, stream, &remembered.unwrap_or(EMPTY.parse()?))?;
    } else if empty {
        stream.forget_acknowledgements(harness)?;
    }
    Ok(())
}

/// `lockstep recover`, and then the same with `--replace`.
fn mend(harness: &Harness, stream: &mut Stream, service: &Name, recover: bool, replace: bool) -> Result<(), Failure> {
    stream.has_gone_back = !(recover || replace) && *service == tickets();
    if (recover || replace) && *service == tickets() {
        stream.purge(harness, &stream.broker.database().clone(), false)?;
    }
    if recover {
        harness.recover(service)?;
    }
    if replace { harness.replace(service) } else { Ok(()) }
}

fn set_database(
    harness: &mut Harness,
    instances: &mut Instances,
    stream: &mut Stream,
    database: &DatabaseId,
) -> Result<(), Failure> {
    if database != stream.broker.database() {
        instances.kill(&tickets());
        harness.set_database(&tickets(), database)?;
        stream.broker.restart_owner(harness, &tickets())?;
    }
    Ok(())
}
