//! The built-in participant's own state machine, fed the same messages as the participant under test.

use std::collections::BTreeMap;
use std::time::Duration;

use inlockstep_protocol::reservation::participant::{Input, Message, Outcome, Participant, Signal, State};
use inlockstep_protocol::reservation::stock::{Pool, Status};
use inlockstep_protocol::reservation::{
    Answer, Command, Hold, HoldState, Inquiry, Refusal, Reply, Request, Vote, Want,
};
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
        let (state, step) = self.trial(signal.clone());
        self.holds.extend(signal.order().cloned().zip(state.hold.clone()));
        self.state = state;
        step
    }

    /// What a step would do.
    fn trial(&self, signal: Signal) -> (State, Step<Outcome, Message>) {
        let mut state = self.state.clone();
        state.hold = signal.order().and_then(|order| self.holds.get(order).cloned());
        let step = self.machine.step(&mut state, &Input { now: Time(0), signal });
        (state, step)
    }

    /// Takes `request`, and gives the right reply with the rule that makes it so.
    ///
    /// Which free units to hold is the participant's choice. So where it has `chosen` some for a new hold, the machine
    /// is asked for those by name, and says no if they were not free.
    pub fn reply(&mut self, request: &Request, chosen: &Reply) -> (Reply, Rule) {
        let (_, free_choice) = self.trial(Signal::Request(request.clone()));
        let reply = reply_in(&free_choice);
        let rule = Rule::behind(request, free_choice.outcome, &reply);

        let mut request = request.clone();
        if free_choice.outcome == Outcome::Held
            && let (Command::Reserve { lines }, Answer::Yes(vote)) = (&mut request.command, &chosen.answer)
            && vote.matches(lines)
        {
            let of_units = lines.iter_mut().zip(&vote.units).filter(|(_, units)| !units.is_empty());
            of_units.for_each(|(line, units)| line.want = Want::Named(units.clone()));
        }
        let step = self.step(Signal::Request(request));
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
        let units = self.state.stock.pools.get(pool).and_then(Pool::units).into_iter().flatten();
        units.filter(|(_, unit)| unit.status == Status::Free).map(|(id, _)| id.clone()).collect()
    }

    pub fn stocked(&self, pool: &PoolName) -> u64 {
        self.state.stock.pools.get(pool).map_or(0, |pool| pool.stocked)
    }

    /// The database that `order` is held for, if it is held.
    pub fn holder(&self, order: &OrderId) -> Option<DatabaseId> {
        let hold = self.holds.get(order);
        hold.filter(|hold| hold.state() == HoldState::Held).map(|hold| hold.coordinator.clone())
    }
}

fn reply_in(step: &Step<Outcome, Message>) -> Reply {
    match step.messages.as_slice() {
        [Message::Reply(reply)] => essence(reply),
        _ => unreachable!("a request gets one reply"),
    }
}

/// A reply without the words and the data that are the participant's own.
fn essence(reply: &Reply) -> Reply {
    let answer = match reply.answer.clone() {
        Answer::Yes(vote) => Answer::Yes(Vote { data: None, valid_until: None, ..vote }),
        Answer::No(Refusal { revision: revision @ Some(1..), .. }) => {
            Answer::No(Refusal { revision, ..Refusal::default() })
        }
        Answer::No(refusal) => Answer::No(Refusal { pool: refusal.pool, ..Refusal::default() }),
        other => other,
    };
    Reply { answer, ..reply.clone() }
}

/// Whether two replies say the same. The units of one line have no order.
pub(super) fn agree(left: &Reply, right: &Reply) -> bool {
    let sorted = |reply: &Reply| {
        let mut reply = essence(reply);
        if let Answer::Yes(vote) = &mut reply.answer {
            vote.units.iter_mut().for_each(|line| line.sort());
        }
        reply
    };
    sorted(left) == sorted(right)
}
