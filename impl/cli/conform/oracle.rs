//! The built-in participant's own state machine, fed the same messages as the participant under test.

use std::collections::BTreeMap;
use std::time::Duration;

use inlockstep_protocol::reservation::counted::HoldRemarks;
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::reservation::stock::Status;
use inlockstep_protocol::reservation::stock_book::{Input, Message, Outcome, Signal, State, StockBook};
use inlockstep_protocol::reservation::{
    Answer, Command, FullReply, FullRequest, Hold, HoldState, Inquiry, Note, Reply, Request, Want,
};
use inlockstep_protocol::turn::{Machine, Step};
use inlockstep_protocol::{DatabaseId, Name, OrderId, PoolName, Time, UnitId};

use super::rule::Rule;

pub(super) struct Oracle {
    machine: StockBook,
    state: State,
    holds: BTreeMap<OrderId, (Option<Hold>, HoldRemarks)>,
}

impl Oracle {
    pub fn new(name: Name) -> Self {
        let machine = StockBook::new(Participant { name, hold_timer: Duration::ZERO });
        Self { machine, state: State::default(), holds: BTreeMap::new() }
    }

    pub fn step(&mut self, signal: impl Into<Signal>) -> Step<Outcome, Message> {
        let signal = signal.into();
        let (state, step) = self.trial(signal.clone());
        self.holds
            .extend(signal.order().map(|order| (order.clone(), (state.basic.hold.clone(), state.remarks.clone()))));
        self.state = state;
        step
    }

    /// What a step would do.
    fn trial(&self, signal: Signal) -> (State, Step<Outcome, Message>) {
        let mut state = self.state.clone();
        (state.basic.hold, state.remarks) =
            signal.order().and_then(|order| self.holds.get(order).cloned()).unwrap_or_default();
        let step = self.machine.step(&mut state, &Input::new(Time(0), signal));
        (state, step)
    }

    /// Takes `request`, and gives the right reply with the rule that makes it so.
    ///
    /// Which free units to hold is the participant's choice. So where it has `chosen` some for a new hold, the machine
    /// is asked for those by name, and says no if they were not free.
    pub fn reply(&mut self, request: &FullRequest, chosen: &FullReply) -> (FullReply, Rule) {
        let (_, free_choice) = self.trial(request.clone().into());
        let reply = reply_in(&free_choice);
        let rule = Rule::behind(request, free_choice.outcome, &reply);

        let mut request = request.clone();
        if free_choice.outcome == Outcome::Basic(participant::Outcome::Held)
            && let FullRequest::Basic(Request { command: Command::Reserve { lines }, .. }, _) = &mut request
            && let FullReply::Basic(Reply { answer: Answer::Yes { units }, .. }, _) = chosen
            && Want::are_met(lines, units)
        {
            lines.iter_mut().zip(units).for_each(|(line, units)| line.units.clone_from(units));
        }
        let step = self.step(request);
        (if step.outcome == free_choice.outcome { reply_in(&step) } else { reply }, rule)
    }

    /// What the participant should ask about `order` now, if anything.
    pub fn inquiry(&mut self, order: &OrderId) -> Option<Inquiry> {
        self.step(participant::Signal::Timer(order.clone())).messages.into_iter().find_map(|message| match message {
            Message::Inquiry(inquiry) => Some(inquiry),
            _ => None,
        })
    }

    pub fn free(&self, pool: &PoolName) -> Vec<UnitId> {
        let units = self.state.basic.stock.pools.get(pool).into_iter().flat_map(|pool| &pool.units);
        units.filter(|(_, unit)| unit.status == Status::Free).map(|(id, _)| id.clone()).collect()
    }

    pub fn stocked(&self, pool: &PoolName) -> u64 {
        self.state.basic.stock.pools.get(pool).map_or(0, |pool| pool.stocked)
    }

    /// The database that `order` is held for, if it is held.
    pub fn holder(&self, order: &OrderId) -> Option<DatabaseId> {
        let hold = self.holds.get(order)?.0.as_ref();
        hold.filter(|hold| hold.state == HoldState::Held).map(|hold| hold.coordinator.clone())
    }
}

fn reply_in(step: &Step<Outcome, Message>) -> FullReply {
    match step.messages.as_slice() {
        [Message::Reply(reply)] => essence(reply),
        _ => unreachable!("a request gets one reply"),
    }
}

/// A reply without the words and the data that are the participant's own.
fn essence(reply: &FullReply) -> FullReply {
    match reply {
        FullReply::Basic(reply, note) => FullReply::Basic(reply.clone(), Note::holding(note.amounts.clone())),
        other => other.clone(),
    }
}

/// Whether two replies say the same. The units of one line have no order.
pub(super) fn agree(left: &FullReply, right: &FullReply) -> bool {
    let sorted = |reply: &FullReply| {
        let mut reply = essence(reply);
        if let FullReply::Basic(Reply { answer: Answer::Yes { units }, .. }, _) = &mut reply {
            units.iter_mut().for_each(|line| line.sort());
        }
        reply
    };
    sorted(left) == sorted(right)
}
