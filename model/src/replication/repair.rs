//! A replica's questions to a running owner: which database it is on, and which versions the replica lacks.

use inlockstep_protocol::Property;
use inlockstep_protocol::identity::{self, Peer};
use inlockstep_protocol::replication::Head;
use inlockstep_protocol::replication::repair::{self, Ask, Divergence, Size, Survey};

use super::backup::Backup;
use super::data::{Message, Row, Stamp};
use super::ledger::Logs;
use super::{Event, Replication, party};
use crate::system::machines::Breach;
use crate::system::{MessageId, RowId, State, System, Transition, TurnPlan};
use crate::variant::Outcome;

pub(super) fn events(system: &System<Replication>, state: &State<Replication>, offer: &mut impl FnMut(Event)) {
    let world = &system.world;
    for replica in world.replicas().filter(|&replica| world.bounds.repair && system.is_up(state, party(replica))) {
        let in_flight = || state.network.iter().map(|&id| system.message(id));
        for owner in world.owners() {
            let writer = system.owned(state, owner, 0).writer.database();
            let heard = world.hear(&system.replicated(state, replica, 0).owner, writer).step;
            if heard.changed {
                let is_answered = in_flight().any(|message| *message == Message::Greeting(writer, replica));
                if !is_answered && system.is_up(state, party(owner)) {
                    offer(Event::Greet { replica, owner });
                }
            } else if heard.outcome.admits() {
                let is_asking = |wanted| {
                    in_flight().any(
                        |sent| matches!(*sent, Message::Ask { key, replica: by, .. } if (key, by) == (wanted, replica)),
                    )
                };
                let keys = (0..world.bounds.keys).filter(|&key| !is_asking(key));
                keys.filter(|&key| question(system, state, key, replica, owner).is_some())
                    .for_each(|key| offer(Event::Ask { key, replica, owner }));
            }
        }
    }
}

/// The question is left out, since it changes nothing and can be asked again at any moment.
pub(super) fn greet(transition: &mut Transition<Replication>, replica: u8, owner: u8) {
    let writer = transition.system.owned(&transition.state, owner, 0).writer.database();
    transition.send(transition.system.message_id(&Message::Greeting(writer, replica)));
}

/// A service has one pin for all keys, so the commit that changes it changes each of that service's rows.
pub(super) fn share_pin(transition: &mut Transition<Replication>, turn: &TurnPlan<Replication>, previous: RowId) {
    let (system, keys) = (transition.system, transition.system.world.keys.len());
    let (Row::Replica(before), Row::Replica(after)) = (system.row(previous), system.row(turn.after)) else { return };
    if before.owner != after.owner {
        let outcome = if let Outcome::Identity(outcome) = turn.outcome { outcome } else { identity::Outcome::Accepted };
        let first = turn.slot - turn.slot % keys;
        repin(transition, (first..first + keys).filter(|&slot| slot != turn.slot), &after.owner, outcome);
    }
}

pub(super) fn repin(
    transition: &mut Transition<Replication>,
    slots: impl Iterator<Item = usize>,
    owner: &Peer,
    outcome: identity::Outcome,
) {
    for slot in slots {
        let row = transition.system.row(transition.state.rows[slot]).replicated();
        transition.put_row(slot, &Row::Replica(transition.system.world.repinned(row, owner.clone(), outcome)));
    }
}

/// What the replica asks about a key whose term in the digest is not the owner's.
fn question(
    system: &System<Replication>,
    state: &State<Replication>,
    index: u8,
    replica: u8,
    owner: u8,
) -> Option<Message> {
    let (world, copy) = (&system.world, &system.replicated(state, replica, index).state);
    let (key, latest) = (world.key(index), system.owned(state, owner, index).log.last());
    let owners = repair::digest_term(key, latest.map(|&stamp| world.head(stamp)));
    let ask = repair::ask(&world.replica, key, copy).filter(|_| repair::digest_term(key, copy.latest) != owners)?;
    Some(Message::Ask { key: index, have: ask.have.map(|head| Head { erased: None, ..head }), replica, owner })
}

pub(super) fn ask(transition: &mut Transition<Replication>, key: u8, replica: u8, owner: u8) {
    let question = question(transition.system, &transition.state, key, replica, owner).expect("the action was enabled");
    transition.send(transition.system.message_id(&question));
}

/// The owner's answer may come in pages, so each of its events travels alone. The question is used up: the replica
/// can ask it again at any moment, which is all that a duplicate would do.
pub(super) fn answer(transition: &mut Transition<Replication>, question: MessageId) {
    let (system, world) = (transition.system, &transition.system.world);
    let Message::Ask { key, have, replica, owner } = *system.message(question) else {
        unreachable!("it is a question")
    };
    transition.state.network.retain(|message| *message != question);

    let mut ledger = Logs::of(system, &transition.state, owner);
    let ask = Ask { key: world.key(key).clone(), have };
    let survey = Survey { asks: vec![ask], ..Survey::default() };
    let answer = repair::answer(&mut ledger, &survey, Size::within(1 << 20));
    let answer = answer.expect("a survey without buckets scans no key");
    for event in &answer.events {
        let mut stamps = ledger.log(&event.key).map(|stamp| Stamp { is_oldest: event.oldest, ..stamp });
        let stamp = stamps.find(|&stamp| world.event(stamp) == *event).expect("the owner has written it");
        transition.send(system.message_id(&Message::Repair(stamp, replica)));
    }
    // That is true of an owner that has yet to be fenced.
    let has_gone_back = transition.state.environment.backup == Backup::GoneBack;
    for (key, divergence) in answer.diverged.into_iter().filter(|_| !has_gone_back) {
        let (property, how) = match divergence {
            Divergence::Ahead => (Property::NeverLeads, "is ahead of"),
            Divergence::Differs => (Property::Faithful, "differs from"),
        };
        let fact = format!("repair reports that the replica of {key} {how} the owner");
        transition.check(Err(Breach { property: property.name(), fact }));
    }
}
