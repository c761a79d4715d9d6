//! Marks, roll calls and the fence, between a service that is restored and simply started, and its peers.
//!
//! All that matters of a mark is whether the backup has it. A peer has the evidence once it has stored or sent anything on a
//! message with a lost mark. That is the least that a real one has, since it also remembers what it has merely heard.

use inlockstep_protocol::marks::{Epochs, Mark, Marks, Reception, Roll};
use smallvec::SmallVec;

use super::event::Event;
use super::{COORDINATOR, DATABASE, OrderRow, Reservation, Row, id};
use crate::system::machines::Party;
use crate::system::{MessageId, Process, State, System, Transition, TurnPlan};
use crate::variant::Lapse;

const BACKED_UP: Mark = Mark { epoch: 1, position: 1 };
const LOST: Mark = Mark { epoch: 1, position: 2 };

/// What is known of one service's commits, from its backup until its recovery.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Watch {
    pub service: u8,
    pub store: Store,
    /// The peers that have the evidence, a bit for each.
    witnesses: u32,
    /// The peers whose rolls the service has called since its restore.
    called: u32,
    /// The messages in flight of which every copy has a lost mark. A copy without one tells less, so it stands for all.
    marked: SmallVec<[MessageId; 4]>,
    /// Whether it has committed since its restore.
    pub has_worked: bool,
    /// Whether it has gone on in spite of the evidence. No machine sees this.
    is_missed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Store {
    Whole,
    GoneBack,
    Fenced,
}

impl Watch {
    pub(super) fn new(service: u8) -> Self {
        let (store, marked) = (Store::Whole, SmallVec::new());
        Self { service, store, witnesses: 0, called: 0, marked, has_worked: false, is_missed: false }
    }

    pub(super) fn pack(&self, mut put: impl FnMut(u32)) {
        let Self { service, store, witnesses, called, marked, has_worked, is_missed } = self;
        put(u32::from(*has_worked) | u32::from(*is_missed) << 1 | (*store as u32) << 2 | u32::from(*service) << 4);
        [*witnesses, *called, marked.len() as u32].into_iter().for_each(&mut put);
        marked.iter().for_each(|message| put(message.number()));
    }

    pub(super) fn go_back(&mut self, world: &Reservation) {
        (self.store, self.is_missed) = (Store::GoneBack, world.variant.has(Lapse::NoMarks));
    }

    /// Whether the store is fenced, or a peer has evidence that it has yet to be shown. It may disagree with the others then.
    pub(super) fn is_found_out(&self) -> bool {
        self.store != Store::Whole && self.witnesses != 0 && !self.is_missed
    }

    /// Whether a peer has only had the evidence since the roll call, from a message that was still under way.
    pub(super) fn is_found_out_late(&self) -> bool {
        self.is_found_out() && self.witnesses & self.called != 0
    }

    pub(super) fn is_witness(&self, peer: u8) -> bool {
        self.witnesses & 1 << peer != 0
    }

    fn has_called(&self, peer: u8) -> bool {
        self.store == Store::Whole || self.called & 1 << peer != 0
    }

    /// The peer that a message comes from, if it goes to the service.
    fn sender(&self, system: &System<Reservation>, message: MessageId) -> Option<u8> {
        let (from, to) = ends(system, message)?;
        (to == self.service).then_some(from)
    }

    /// The peer that a message goes to, if it comes from the service.
    fn receiver(&self, system: &System<Reservation>, message: MessageId) -> Option<u8> {
        let (from, to) = ends(system, message)?;
        (from == self.service).then_some(to)
    }

    /// The commits that the service's store has.
    fn epochs(&self, world: &Reservation) -> Epochs {
        let since = match self.store {
            Store::Whole => Some(LOST),
            _ if world.variant.has(Lapse::NoEpochs) => self.has_worked.then_some(LOST),
            _ => self.has_worked.then_some(Mark { epoch: 2, ..LOST }),
        };
        [BACKED_UP].into_iter().chain(since).collect()
    }

    /// A mark on a peer's roll that the store lacks.
    fn lacking(&self, world: &Reservation, peer: u8) -> Option<Mark> {
        let (own, knows) = (id(DATABASE), roll(self.is_witness(peer)));
        let (service, database, confirms) = (id("peer"), id("peer-db"), Vec::new());
        let roll = Roll { service, database, own: None, of: Some(id(DATABASE)), knows, confirms, recovered: None };
        self.epochs(world).lacking(roll.marks_of(&own))
    }

    /// Whether a store that recovery has forgiven its lost mark would take a late message with any mark of that epoch.
    pub(super) fn is_lifted(&self, world: &Reservation) -> bool {
        let mut epochs = self.epochs(world);
        epochs.note(LOST.forgiven()) && epochs.has(Mark { position: LOST.position + 1, ..LOST })
    }

    /// What the service makes of a message from a peer.
    fn reception(&self, world: &Reservation, peer: u8, message: MessageId) -> Reception {
        let marks = Marks { own: None, knows: roll(self.marked.contains(&message)), checked: true };
        Reception::of(world.sent_marks(&marks), &self.epochs(world), self.has_called(peer))
    }

    /// What a peer, whose own store is whole, makes of a message that the service sends now.
    fn reception_at(&self, world: &Reservation, peer: u8) -> Reception {
        let marks = Marks { checked: self.has_called(peer), ..Marks::default() };
        Reception::of(world.sent_marks(&marks), &Epochs::default(), true)
    }

    /// Notes that the service deals with a peer, which it must not if that has the evidence and has not been asked.
    fn deal_with(&mut self, peer: u8) {
        self.is_missed |= self.is_witness(peer) && !self.has_called(peer);
    }
}

impl Reservation {
    fn sent_marks<'a>(&self, marks: &'a Marks) -> Option<&'a Marks> {
        (!self.variant.has(Lapse::NoMarks)).then_some(marks)
    }
}

/// The marks that a peer keeps of the service.
fn roll(has_evidence: bool) -> Vec<Mark> {
    let heard: Epochs = [BACKED_UP].into_iter().chain(has_evidence.then_some(LOST)).collect();
    heard.marks().collect()
}

/// The sender and the receiver of a message between the coordinator and a participant, on their own databases.
fn ends(system: &System<Reservation>, message: MessageId) -> Option<(u8, u8)> {
    let (address, last) = (system.address(message), system.world.sites.len());
    let (Party::Service(from), Party::Service(to)) = (address.from, address.to) else { return None };
    (from <= last && to <= last).then_some((from as u8, to as u8))
}

/// Whether a message is in the network, or in a turn that has yet to end.
fn is_under_way(system: &System<Reservation>, state: &State<Reservation>, message: MessageId) -> bool {
    let has_it = |process: &Process| match *process {
        Process::Received(own) | Process::Refused(own) => own == message,
        Process::Stepped(turn, _) => system.turn(turn).message == message,
        Process::Down | Process::Idle => false,
    };
    state.network.contains(&message) || state.processes.iter().any(has_it)
}

/// Whether a message may start a turn. Clients and timers need no roll call, since a silent peer is not waited for.
pub(super) fn admits(system: &System<Reservation>, state: &State<Reservation>, message: MessageId) -> bool {
    let Some(watch) = &state.environment.watch else { return true };
    if watch.store == Store::Fenced {
        return system.address(message).to != Party::Service(watch.service.into());
    }
    watch
        .sender(system, message)
        .is_none_or(|peer| watch.reception(&system.world, peer, message) == Reception::Admitted)
}

/// Sends a message with its marks, unless its receiver is sure to drop it.
pub(super) fn send(transition: &mut Transition<Reservation>, message: MessageId) {
    let (system, state) = (transition.system, &mut transition.state);
    if state.environment.watch.is_none() || system.world.variant.has(Lapse::NoMarks) && state.environment.is_restored {
        return transition.send(message);
    }
    let (is_repeat, is_past_backup) =
        (is_under_way(system, state, message), state.environment.is_past_backup(system, state));
    let watch = state.environment.watch.as_mut().expect("a service is watched");
    let has_lost_mark = match (watch.sender(system, message), watch.receiver(system, message)) {
        (Some(_), _) if watch.store == Store::Fenced => return,
        (Some(peer), _) => watch.is_witness(peer),
        (_, Some(peer)) if watch.reception_at(&system.world, peer) != Reception::Admitted => return,
        (_, Some(peer)) => {
            watch.deal_with(peer);
            is_past_backup
        }
        (None, None) => false,
    };
    match watch.marked.binary_search_by_key(&message.number(), |marked| marked.number()) {
        Ok(place) if !has_lost_mark => _ = watch.marked.remove(place),
        Err(place) if has_lost_mark && !is_repeat => watch.marked.insert(place, message),
        Ok(_) | Err(_) => {}
    }
    transition.send(message);
}

/// A turn that stores or sends anything makes a commit, with the marks of the message that it rests on.
pub(super) fn hear(transition: &mut Transition<Reservation>, turn: &TurnPlan<Reservation>) {
    let (system, Some(watch)) = (transition.system, &mut transition.state.environment.watch) else { return };
    let is_marked = watch.marked.contains(&turn.message);
    if let Some(peer) = watch.receiver(system, turn.message) {
        watch.witnesses |= u32::from(is_marked) << peer;
    }
    if watch.store == Store::GoneBack && system.address(turn.message).to == Party::Service(watch.service.into()) {
        watch.is_missed |= is_marked;
        watch.sender(system, turn.message).into_iter().for_each(|peer| watch.deal_with(peer));
    }
}

/// An order that a store contradicts before it is fenced is listed already, and an operator may resolve it.
pub(super) fn note_commit(transition: &mut Transition<Reservation>, turn: &TurnPlan<Reservation>) {
    let (system, Some(watch)) = (transition.system, &mut transition.state.environment.watch) else { return };
    let is_own = system.address(turn.message).to == Party::Service(watch.service.into());
    watch.has_worked |= is_own && watch.store == Store::GoneBack;
    if let Row::Order(row) = system.row(turn.after)
        && watch.is_found_out_late()
        && row.live().is_some_and(|order| order.stage.is_contradicted())
    {
        transition.put_row(turn.slot, &Row::Order(OrderRow { is_excused: true, ..row.clone() }));
    }
}

/// Forgets the marks of the messages that are gone.
pub(super) fn tidy(system: &System<Reservation>, state: &mut State<Reservation>) {
    let Some(mut watch) = state.environment.watch.take() else { return };
    watch.marked.retain(|message| is_under_way(system, state, *message));
    state.environment.watch = Some(watch);
}

/// A roll is called at the start, and again whenever either side reconnects.
pub(super) fn events(system: &System<Reservation>, state: &State<Reservation>, watch: &Watch) -> Vec<Event> {
    let (world, service) = (&system.world, watch.service);
    if watch.store == Store::Fenced {
        return vec![Event::Recover(service)];
    }
    if world.variant.has(Lapse::NoMarks) {
        return Vec::new();
    }
    let peers = if usize::from(service) == COORDINATOR { 1..=world.sites.len() as u8 } else { 0..=0 };
    let calls = peers.filter(|&peer| !watch.has_called(peer) || (watch.is_witness(peer) && !watch.is_missed));
    let calls = calls.map(|peer| match watch.lacking(world, peer) {
        Some(_) => Event::Fence { service, peer, by: None },
        None => Event::RollCall { service, peer },
    });
    let messages = state.network.iter().filter_map(|&message| {
        let peer = watch.sender(system, message)?;
        let by = Some(message);
        (watch.reception(world, peer, message) == Reception::GoneBack).then_some(Event::Fence { service, peer, by })
    });
    calls.chain(messages).collect()
}

/// A roll call finds nothing. Says whether it should have.
pub(super) fn pass(state: &mut State<Reservation>, peer: u8) -> bool {
    let watch = state.environment.watch.as_mut().expect("only a watched service calls a roll");
    watch.called |= 1 << peer;
    watch.is_missed |= watch.is_witness(peer);
    watch.is_witness(peer)
}

pub(super) fn put_up(transition: &mut Transition<Reservation>, service: u8) {
    transition.stop(service.into());
    let (system, state) = (transition.system, &mut transition.state);
    state.network.retain(|message| system.address(*message).to != Party::Service(service.into()));
    state.environment.watch.iter_mut().for_each(|watch| watch.store = Store::Fenced);
}
