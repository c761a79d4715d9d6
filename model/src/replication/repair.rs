//! A replica's questions to a running owner: which database it is on, and which versions the replica lacks.

use std::convert::Infallible;

use inlockstep_protocol::identity::{self, Peer};
use inlockstep_protocol::replication::chained::{self, Link};
use inlockstep_protocol::replication::pages::{self, Cursor, Ledger, Size};
use inlockstep_protocol::replication::repair::{self, Ask, Bucket, Divergence, Survey};
use inlockstep_protocol::replication::{Head, Version, replica};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{Key, Property};

use super::data::{Message, Row, Stamp};
use super::machines::repinned;
use super::{Event, Replication, party};
use crate::system::machines::Breach;
use crate::system::{MessageId, RowId, State, System, Transition, TurnPlan};
use crate::variant::Outcome;

/// A round on the model's few keys that has more pages than this has no end.
const MOST_PAGES: usize = 10_000;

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
        transition.put_row(slot, &Row::Replica(repinned(row, owner.clone(), outcome)));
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
    let owners = repair::digest_term(key, latest.map(|&stamp| world.link(stamp).head));
    let ask = repair::ask(&world.replica.0, key, &copy.key)
        .filter(|_| repair::digest_term(key, copy.key.latest) != owners)?;
    Some(Message::Ask { key: index, have: ask.have.map(|head| Link::new(head, copy.chain)), replica, owner })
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
    let ask = Ask { key: world.key(key).clone(), have: have.map(|link| link.head) };
    let survey = Survey { asks: vec![ask], ..Survey::default() };
    let Ok(answer) = pages::answer(&mut ledger, &survey, &[have.and_then(|link| link.chain)], Size::within(1 << 20));
    for event in &answer.events {
        let stamp =
            ledger.log(&event.key).find(|&stamp| world.event(stamp) == *event).expect("the owner has written it");
        transition.send(system.message_id(&Message::Repair(stamp, replica)));
    }
    for (key, divergence) in answer.diverged {
        let (property, how) = match divergence {
            Divergence::Ahead => (Property::NeverLeads, "is ahead of"),
            Divergence::Differs => (Property::Faithful, "differs from"),
        };
        let fact = format!("repair reports that the replica of {key} {how} the owner");
        transition.check(Err(Breach { property: property.name(), fact }));
    }
}

/// An owner's rows, in the order of their keys.
struct Logs<'a>(&'a Replication, Vec<(&'a Key, &'a [Stamp])>);

impl<'a> Logs<'a> {
    fn of(system: &'a System<Replication>, state: &State<Replication>, owner: u8) -> Self {
        let logs = (0..).zip(&system.world.keys).map(|(index, key)| (key, &system.owned(state, owner, index).log[..]));
        let mut logs: Vec<_> = logs.filter(|(_, log)| !log.is_empty()).collect();
        logs.sort();
        Self(&system.world, logs)
    }

    fn log(&self, key: &Key) -> impl DoubleEndedIterator<Item = Stamp> + use<'a> {
        self.1.iter().find(|(own, _)| *own == key).map_or(&[][..], |(_, log)| *log).iter().copied()
    }

    fn latest(&self, key: &Key) -> Option<Head> {
        self.log(key).next_back().map(|stamp| self.0.link(stamp).head)
    }
}

impl Ledger for Logs<'_> {
    type Error = Infallible;

    fn keys(&mut self, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, Infallible> {
        Ok(self.1.iter().map(|(key, _)| *key).filter(|key| Some(*key) > after).take(limit).cloned().collect())
    }

    fn look_up(&mut self, key: &Key, at: Option<Version>) -> Result<(Option<Version>, Option<Link>), Infallible> {
        let wrote = self.log(key).map(|stamp| self.0.link(stamp)).find(|link| Some(link.head.version) == at);
        Ok((self.latest(key).map(|head| head.version), wrote))
    }

    fn versions(&mut self, key: &Key, from: Version, limit: usize) -> Result<Vec<chained::Event>, Infallible> {
        let events = self.log(key).map(|stamp| self.0.event(stamp));
        Ok(events.filter(|event| event.record.version >= from).take(limit).collect())
    }
}

/// Runs a round of repair on a copy of the rows, with pages of each small size, and says what it gets wrong.
pub(super) fn round_fault(system: &System<Replication>, state: &State<Replication>, replica: u8) -> Option<String> {
    let world = &system.world;
    let largest =
        world.all_contents().flat_map(|content| world.keys.iter().map(move |key| Size::of(key, &content))).max()?;
    let sizes = [(1, 1, 1), (1, 9, 2), (2, 1, 2), (9, 9, 1), (9, 9, 3)].into_iter().map(|(keys, scanned, events)| {
        let mut size = Size::within(0);
        (size.keys, size.scanned, size.bytes) = (keys, scanned, events * largest);
        size
    });
    sizes.filter_map(|size| round(system, state, replica, size).err()).next()
}

fn round(system: &System<Replication>, state: &State<Replication>, replica: u8, size: Size) -> Result<(), String> {
    let (world, mut ledger) = (&system.world, Logs::of(system, state, system.owner_for(state, replica)));
    let copies = (0..)
        .zip(&world.keys)
        .map(|(index, key)| (key.clone(), system.replicated(state, replica, index).state.clone()));
    let mut copies: std::collections::BTreeMap<_, _> = copies.collect();
    let (mut own, mut owners) = ([0; Bucket::COUNT as usize], [0; Bucket::COUNT as usize]);
    for (key, copy) in &copies {
        own[usize::from(Bucket::of(key).0)] ^= repair::digest_term(key, copy.key.latest);
        owners[usize::from(Bucket::of(key).0)] ^= repair::digest_term(key, ledger.latest(key));
    }
    let buckets = pages::differing((0..Bucket::COUNT).map(Bucket).collect(), &own, &owners);

    let (mut cursor, mut reported) = (Some(Cursor::default()), Vec::new());
    for _ in 0..MOST_PAGES {
        let Some(at) = cursor.take() else { break };
        let stored = copies.iter().filter(|(_, copy)| **copy != chained::replica::State::default());
        let page = stored.filter(|(key, _)| Some(*key) > at.after.as_ref() && buckets.contains(&Bucket::of(key)));
        let page = page.take(size.keys).map(|(key, copy)| (key.clone(), copy.clone())).collect();
        let question = pages::question(&world.replica, &buckets, &at, page, size);
        let survey = question.survey.as_ref().expect("a page has a survey");
        let Ok(answer) = pages::answer(&mut ledger, survey, &question.chains, size);
        if answer.events.iter().map(|event| Size::of(&event.key, &event.record.content)).sum::<usize>() > size.bytes {
            return Err("a page of repair is larger than the broker carries".into());
        }
        let mut outcomes = Vec::new();
        for event in &answer.events {
            let input = replica::Input::Event(event.record.head());
            let input = chained::replica::Input::new(input, event.chain, identity::Outcome::Accepted);
            let copy = copies.get_mut(&event.key).expect("the key is the model's");
            if world.replica.0.is_blocked(&copy.key) && survey.blocked.contains(&event.key) {
                return Err(format!("repair fetches {}, which a dead letter blocks", event.key));
            }
            outcomes.push(world.replica.step(copy, &input).outcome);
        }
        reported.extend(answer.diverged.iter().map(|(key, _)| key.clone()));
        cursor = at.next(&question, &answer, &outcomes);
    }
    let is_left = |(key, copy): &(&Key, &chained::replica::State)| {
        copy.key.latest != ledger.latest(key) && !world.replica.0.is_blocked(&copy.key) && !reported.contains(key)
    };
    match (cursor, copies.iter().find(is_left)) {
        (Some(_), _) => Err("a round of repair has no end".into()),
        (None, Some((key, _))) => Err(format!("a round of repair passes over {key}")),
        (None, None) => Ok(()),
    }
}
