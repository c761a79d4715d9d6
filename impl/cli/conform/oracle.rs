//! The built-in participant's own state machine, fed the same messages as the participant under test.

use std::collections::BTreeMap;
use std::time::Duration;

use inlockstep_protocol::reservation::participant::{Input, Message, Outcome, Participant, Signal, State};
use inlockstep_protocol::reservation::stock::Status;
use inlockstep_protocol::reservation::{Answer, Command, Hold, HoldState, Inquiry, Reply, Request, Want};
use inlockstep_protocol::turn::{Machine, Step};
use inlockstep_protocol::{DatabaseId, Name, OrderId, PoolName, Time, UnitId};

use super::rule::Rule;

pub(super) struct Oracle {
    machine: Participant,
    state: State,
    holds: BTreeMap<OrderId, Hold>,
}

impl Oracle {
    pub fn new(name: Name) -> Self {
        let machine = Participant { name, hold_timer: Duration::ZERO };
        Self { machine, state: State::default(), holds: BTreeMap::new() }
    }

    pub fn step(&mut self, signal: Signal) -> Step<Outcome, Message> {
        let order = signal.order().cloned();
        self.state.hold = order.as_ref().and_then(|order| self.holds.remove(order));
        let step = self.machine.step(&mut self.state, &Input { now: Time(0), signal });
        self.holds.extend(order.zip(self.state.hold.take()));
        step
    }

    /// Takes `request`, and gives the right reply with the rule that makes it so.
    ///
    /// Which free units to hold is the participant's choice. So where it has `chosen` some for a new hold, the machine
    /// is asked for those by name, and says no if they were not free.
    pub fn reply(&mut self, request: &Request, chosen: &Answer) -> (Reply, Rule) {
        let mut trial = State { hold: self.holds.get(&request.order).cloned(), stock: self.state.stock.clone() };
        let input = Input { now: Time(0), signal: Signal::Request(request.clone()) };
        let free_choice = self.machine.step(&mut trial, &input);
        let reply = reply_in(&free_choice);
        let rule = Rule::behind(free_choice.outcome, &reply);

        let command = match (free_choice.outcome, &request.command, chosen) {
            (Outcome::Held, Command::Reserve { lines }, Answer::Yes { units }) if Want::are_met(lines, units) => {
                let named = |(line, units): (&Want, &Vec<UnitId>)| Want { units: units.clone(), ..line.clone() };
                Command::Reserve { lines: lines.iter().zip(units).map(named).collect() }
            }
            _ => request.command.clone(),
        };
        let step = self.step(Signal::Request(Request { command, ..request.clone() }));
        (if step.outcome == free_choice.outcome { reply_in(&step) } else { reply }, rule)
    }

    /// What the participant should ask about `order` now, if anything.
    pub fn inquiry(&mut self, order: &OrderId) -> Option<Inquiry> {
        self.step(Signal::Timer(order.clone())).messages.into_iter().find_map(|message| match message {
            Message::Inquiry(inquiry) => Some(inquiry),
            Message::Reply(_) => None,
        })
    }

    pub fn free(&self, pool: &PoolName) -> Vec<UnitId> {
        let units = self.state.stock.pools.get(pool).into_iter().flat_map(|pool| &pool.units);
        units.filter(|(_, unit)| unit.status == Status::Free).map(|(id, _)| id.clone()).collect()
    }

    pub fn stocked(&self, pool: &PoolName) -> u64 {
        self.state.stock.pools.get(pool).map_or(0, |pool| pool.stocked)
    }

    /// The database that `order` is held for, if it is held.
    pub fn holder(&self, order: &OrderId) -> Option<DatabaseId> {
        self.holds.get(order).filter(|hold| hold.state == HoldState::Held).map(|hold| hold.coordinator.clone())
    }
}

fn reply_in(step: &Step<Outcome, Message>) -> Reply {
    match step.messages.as_slice() {
        [Message::Reply(reply)] => reply.clone(),
        _ => unreachable!("a request gets one reply"),
    }
}

/// Whether two replies say the same. The units of one line have no order.
pub(super) fn agree(left: &Reply, right: &Reply) -> bool {
    let sorted = |reply: &Reply| {
        let mut reply = reply.clone();
        if let Answer::Yes { units } = &mut reply.answer {
            units.iter_mut().for_each(|line| line.sort());
        }
        reply
    };
    sorted(left) == sorted(right)
}
