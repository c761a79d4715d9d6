//! What the model's network does not remember: who sent each message, how often, and whether it has arrived.
//!
//! The arrows and the list of messages in flight both come from here, so they cannot disagree.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::system::MessageId;
use crate::system::machines::Party;
use crate::view::{Arrow, ArrowKind, Event, Flight, Frame};

#[derive(Clone, Default)]
pub(super) struct Flights {
    /// By the number that their arrows have.
    sendings: Vec<Sending>,
    /// The sending of each message that is in the network.
    open: FxHashMap<MessageId, usize>,
    arrived: FxHashSet<MessageId>,
    /// Counts the sends.
    clock: usize,
}

/// The network is a set, so a copy that is sent before the first has arrived shares its fate, and its line.
#[derive(Clone)]
struct Sending {
    from: usize,
    /// The lane at which it first arrived, or else the one that it is for.
    to: usize,
    receiver: Party,
    label: String,
    copies: usize,
    last_sent: usize,
    delivered: bool,
}

impl Flights {
    pub fn send(&mut self, id: MessageId, (from, to): (usize, usize), receiver: Party, label: String) -> Arrow {
        let waiting = self.open.get(&id).copied().filter(|&number| !self.sendings[number].delivered);
        let number = waiting.unwrap_or_else(|| {
            self.sendings.push(Sending { from, to, receiver, label, copies: 0, last_sent: 0, delivered: false });
            self.sendings.len() - 1
        });
        self.open.insert(id, number);
        self.clock += 1;
        self.sendings[number].last_sent = self.clock;
        self.sendings[number].copies += 1;
        Arrow { from, remark: waiting.map(|_| "resent".into()), ..self.arrow(ArrowKind::Send, number) }
    }

    /// None if no step of this narration has sent it.
    pub fn deliver(&mut self, id: MessageId, to: usize) -> Option<Arrow> {
        let number = *self.open.get(&id)?;
        let Sending { from, receiver, last_sent, delivered, .. } = self.sendings[number];
        let has_overtaken = |other: &Sending| {
            other.delivered && other.last_sent > last_sent && (other.from, other.receiver) == (from, receiver)
        };
        let late = self.sendings.iter().any(has_overtaken);
        let repeated = !self.arrived.insert(id);
        if !delivered {
            self.sendings[number].to = to;
            self.sendings[number].delivered = true;
        }
        let remark = [(repeated, "again"), (late, "late")].into_iter().find_map(|(is, word)| is.then(|| word.into()));
        Some(Arrow { to, late, repeated, remark, ..self.arrow(ArrowKind::Deliver, number) })
    }

    pub fn lose(&mut self, id: MessageId) -> Option<Arrow> {
        let remark = match self.copies_under_way(id) {
            0 => "duplicate lost".into(),
            1 => "lost".into(),
            2 => "both lost".into(),
            copies => format!("all {copies} lost"),
        };
        let number = self.open.remove(&id)?;
        Some(Arrow { remark: Some(remark), ..self.arrow(ArrowKind::Lose, number) })
    }

    /// Ends a message that has left the network without a step of its own. One that has arrived needs no arrow.
    pub fn end(&mut self, id: MessageId, kind: ArrowKind, remark: &str) -> Option<Arrow> {
        let number = self.open.remove(&id).filter(|&number| !self.sendings[number].delivered)?;
        Some(Arrow { remark: Some(remark.into()), ..self.arrow(kind, number) })
    }

    /// How many copies have yet to arrive. A message from before this narration began counts as one.
    pub fn copies_under_way(&self, id: MessageId) -> usize {
        let sending = self.open.get(&id).map(|&number| &self.sendings[number]);
        sending.map_or(1, |sending| if sending.delivered { 0 } else { sending.copies })
    }

    /// The messages in the network, in the order in which they were first sent.
    pub fn open(&self) -> Vec<(usize, MessageId)> {
        let mut open: Vec<_> = self.open.iter().map(|(&id, &number)| (number, id)).collect();
        open.sort_unstable_by_key(|&(number, _)| number);
        open
    }

    pub fn list(&self) -> Vec<Flight> {
        let flight = |(message, _): (usize, MessageId)| {
            let Sending { from, to, label, copies, delivered, .. } = self.sendings[message].clone();
            Flight { message, from, to, label, copies, delivered }
        };
        self.open().into_iter().map(flight).collect()
    }

    /// Points each message at the instance that took it, which was not known when it was sent.
    pub fn point_at_recipients(&self, frames: &mut [Frame]) {
        for frame in frames {
            frame.in_flight.iter_mut().for_each(|flight| flight.to = self.sendings[flight.message].to);
            for event in &mut frame.events {
                if let Event::Arrow(Arrow { kind: ArrowKind::Send, to, message: Some(message), .. }) = event {
                    *to = self.sendings[*message].to;
                }
            }
        }
    }

    fn arrow(&self, kind: ArrowKind, number: usize) -> Arrow {
        let Sending { from, to, label, .. } = &self.sendings[number];
        Arrow::new(kind, (*from, *to), label.clone(), Some(number))
    }
}
