//! Mistakes in reservation. `specs/flaws.md` has the cure for each.

use inlockstep_protocol::Property::{Atomic, Conserved, DecidedOnce, Exclusive, SellsOut, Settles};
use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::order_book::{self, OrderBook};
use inlockstep_protocol::reservation::participant::{self, Participant, Signal};
use inlockstep_protocol::reservation::stock::Status;
use inlockstep_protocol::reservation::stock_book::{self, StockBook};
use inlockstep_protocol::reservation::{Command, Decision, Edition, Grant, HoldState, Phase, Request, Verdict};
use inlockstep_protocol::turn::{Machine, Step, Timer};
use inlockstep_protocol::wire::V1;

use super::Flaw;
use crate::Stage::{Acknowledge, Commit, Send};
use crate::reservation::{LATE, TIMELY};
use crate::{Outcome, Stage, StepOf, Variant};

pub(super) const FLAWS: &[Flaw] = &[
    Flaw {
        name: "timer-releases",
        rule: "a hold's timer frees it without asking",
        breaks: Atomic.name(),
        change: |variant| {
            variant.participant(|sound, state, input| match &input.signal {
                Signal::Timer(order) => {
                    sound.step(state, &participant::Input { now: input.now, signal: Signal::Free(order.clone()) })
                }
                _ => sound.step(state, input),
            })
        },
    },
    Flaw {
        name: "decision-not-stored",
        rule: "the decision is sent before it is stored",
        breaks: Atomic.name(),
        change: |variant| {
            use coordinator::Outcome::{Cancelled, Confirmed, Expired, SoldOut};
            variant.stages(|outcome| match outcome {
                Outcome::Coordinator(Confirmed | SoldOut | Expired | Cancelled) => [Send, Commit, Acknowledge],
                _ => Stage::SOUND,
            })
        },
    },
    Flaw {
        name: "anonymous-holds",
        rule: "a hold names no order, so every commit, even a repeat, takes any held unit",
        breaks: Exclusive.name(),
        change: |variant| variant.participant(anonymous_holds),
    },
    Flaw {
        name: "retry-takes-another",
        rule: "a repeated reserve holds again",
        breaks: Exclusive.name(),
        change: |variant| variant.participant(retry_takes_another),
    },
    Flaw {
        name: "no-abort",
        rule: "a failed order tells nobody",
        breaks: Settles.name(),
        change: |variant| variant.coordinator(no_abort),
    },
    Flaw {
        name: "no-tombstone",
        rule: "an abort that comes before its reserve is forgotten",
        breaks: Settles.name(),
        change: |variant| {
            variant.participant(|sound, state, input| {
                let is_early_abort = state.hold.is_none()
                    && matches!(input.signal, Signal::Request(Request { command: Command::Abort, .. }));
                let step = sound.step(state, input);
                Step { changed: step.changed && !is_early_abort, ..step }
            })
        },
    },
    Flaw {
        name: "reserve-at-once",
        rule: "all participants are asked together",
        breaks: SellsOut.name(),
        change: |variant| variant.coordinator(reserve_at_once),
    },
    Flaw {
        name: "blind-write",
        rule: "a commit does not compare the row that was loaded",
        breaks: DecidedOnce.name(),
        change: |variant| variant.blind_commit(),
    },
    Flaw {
        name: "lease",
        rule: "a hold's timer frees it once the order's deadline has passed",
        breaks: Atomic.name(),
        change: |variant| {
            variant.participant(|sound, state, input| match &input.signal {
                Signal::Timer(order) if input.now >= LATE => {
                    sound.step(state, &participant::Input { now: input.now, signal: Signal::Free(order.clone()) })
                }
                _ => sound.step(state, input),
            })
        },
    },
    Flaw {
        name: "presume-abort",
        rule: "an order whose decision the coordinator does not know is taken as aborted",
        breaks: Atomic.name(),
        change: |variant| variant.order_book(presume_abort),
    },
    Flaw {
        name: "any-yes",
        rule: "a yes counts whatever its units",
        breaks: Atomic.name(),
        change: |variant| variant.coordinator(|sound, state, input| sound.step_under(Edition::First, state, input)),
    },
    Flaw {
        name: "any-reserve",
        rule: "every reserve for a held order's id gets the same yes",
        breaks: Atomic.name(),
        change: |variant| variant.participant(|sound, state, input| sound.step_under(Edition::First, state, input)),
    },
    Flaw {
        name: "any-database",
        rule: "a message counts whichever database it is from or for",
        breaks: SellsOut.name(),
        change: any_database,
    },
    Flaw {
        name: "return-counts-twice",
        rule: "a repeated return adds its amount to the pool again",
        breaks: Conserved.name(),
        change: |variant| variant.stock_book(return_counts_twice),
    },
    Flaw {
        name: "return-not-stored",
        rule: "an order's return is sent before it is stored",
        breaks: Atomic.name(),
        change: |variant| {
            variant.stages(|outcome| match outcome {
                Outcome::OrderBook(order_book::Outcome::Returning) => [Send, Commit, Acknowledge],
                _ => Stage::SOUND,
            })
        },
    },
    Flaw {
        name: "extend-after-deadline",
        rule: "an extension counts as long as the order's timer has not fired",
        breaks: TIMELY.name,
        change: |variant| variant.order_book(extend_after_deadline),
    },
    Flaw {
        name: "forget-by-timer",
        rule: "a participant's retention drops a released order altogether",
        breaks: Settles.name(),
        change: |variant| {
            variant.stock_book(|sound, state, input| {
                let step = sound.step(state, input);
                if state.basic.hold.take_if(|hold| state.remarks.pruned && hold.state == HoldState::Released).is_some()
                {
                    state.remarks.pruned = false;
                }
                step
            })
        },
    },
    Flaw {
        name: "unsynced-vote",
        rule: "a participant says yes before its hold is on disk",
        breaks: Atomic.name(),
        change: |variant| variant.unsynced(|outcome| outcome == Outcome::Participant(participant::Outcome::Held)),
    },
    Flaw {
        name: "unsynced-decision",
        rule: "the decision is told before it is on disk",
        breaks: DecidedOnce.name(),
        change: |variant| {
            use coordinator::Outcome::{Cancelled, Confirmed, Expired, SoldOut};
            variant
                .unsynced(|outcome| matches!(outcome, Outcome::Coordinator(Confirmed | SoldOut | Expired | Cancelled)))
        },
    },
];

/// It stops once the pool is too full, which keeps the state space finite.
fn return_counts_twice(
    sound: &StockBook,
    state: &mut stock_book::State,
    input: &stock_book::Input,
) -> StepOf<StockBook> {
    let mut step = sound.step(state, input);
    let is_repeat = matches!(input.signal, stock_book::Signal::Recall(..)) && state.remarks.recalled && !step.changed;
    for (line, grant) in state.basic.hold.iter().filter(|_| is_repeat).flat_map(|hold| &hold.grants).enumerate() {
        if let (Some(amount), Some(pool)) = (state.remarks.amounts.of(line), state.counted.get_mut(&grant.pool))
            && pool.counts().free + pool.held + pool.assigned <= pool.stocked
        {
            pool.free += amount.cast_signed();
            step.changed = true;
        }
    }
    step
}

fn extend_after_deadline(
    sound: &OrderBook,
    state: &mut order_book::State,
    input: &order_book::Input,
) -> StepOf<OrderBook> {
    if let (order_book::Signal::Extend(_), Some(order)) = (&input.signal, &mut state.order)
        && order.phase == Phase::Held
    {
        order.expires_at = order.expires_at.max(input.now + std::time::Duration::from_millis(1));
    }
    sound.step(state, input)
}

fn presume_abort(sound: &OrderBook, state: &mut order_book::State, input: &order_book::Input) -> StepOf<OrderBook> {
    let mut step = sound.step(state, input);
    for message in &mut step.messages {
        if let order_book::Message::Ruling(_, ruling) = message
            && ruling.verdict == Verdict::Unknown
        {
            ruling.verdict = Verdict::Abort;
        }
    }
    if !state.remarks.doubtful {
        return step;
    }
    let abort = order_book::Signal::Resolve(Decision::Abort, <_>::default());
    sound.step(state, &order_book::Input::new(input.order.clone(), input.now, abort))
}

fn any_database(variant: Variant) -> Variant {
    let variant = variant.order_book(|sound, state, input| match &input.signal {
        order_book::Signal::Unadmitted(signal) => {
            sound.step(state, &order_book::Input::new(input.order.clone(), input.now, *signal.clone()))
        }
        _ => sound.step(state, input),
    });
    variant.stock_book(|sound, state, input| match &input.signal {
        stock_book::Signal::Unadmitted(signal) => {
            sound.step(state, &stock_book::Input::new(input.now, *signal.clone()))
        }
        _ => sound.step(state, input),
    })
}

/// The first commit finds the unit that was held for it. Nothing tells a repeat from the first.
fn anonymous_holds(
    sound: &Participant,
    state: &mut participant::State,
    input: &participant::Input,
) -> StepOf<Participant> {
    let step = sound.step(state, input);
    let (Signal::Request(Request { order, command: Command::Commit, .. }), Some(hold), participant::Outcome::Duplicate) =
        (&input.signal, &mut state.hold, step.outcome)
    else {
        return step;
    };
    let mut units =
        state.stock.pools.iter_mut().flat_map(|(pool, units)| units.units.iter_mut().map(move |unit| (pool, unit)));
    let Some((pool, (id, unit))) = units.find(|(_, (_, unit))| matches!(unit.status, Status::Held(_))) else {
        return step;
    };
    unit.status = Status::Assigned(order.clone());
    hold.grants.push(Grant { pool: pool.clone(), units: vec![id.clone()], returned: Vec::new() });
    Step::changed(participant::Outcome::Assigned).send(step.messages)
}

fn retry_takes_another(
    sound: &Participant,
    state: &mut participant::State,
    input: &participant::Input,
) -> StepOf<Participant> {
    let step = sound.step(state, input);
    if let Signal::Request(Request { order, command: Command::Reserve { lines }, .. }) = &input.signal
        && step.outcome == participant::Outcome::Duplicate
        && let Some(hold) = state.hold.as_mut().filter(|hold| hold.state == HoldState::Held)
        && let Ok(more) = state.stock.pick(lines)
    {
        hold.grants.extend(more);
        state.stock.mark(hold.units(), &Status::Held(order.clone()));
        return Step::changed(participant::Outcome::Held).send(step.messages);
    }
    step
}

fn no_abort(sound: &Coordinator, state: &mut coordinator::State, input: &coordinator::Input) -> StepOf<Coordinator> {
    let mut step = sound.step(state, input);
    if let Some(order) = state.as_mut().filter(|order| order.phase == Phase::Aborting) {
        order.phase = Phase::Aborted;
        step.messages.retain(|message| !matches!(message, coordinator::Message::Request(..)));
        step.timer = Timer::Clear;
    }
    step
}

fn reserve_at_once(
    sound: &Coordinator,
    state: &mut coordinator::State,
    input: &coordinator::Input,
) -> StepOf<Coordinator> {
    let mut step = sound.step(state, input);
    if let Some(order) = state.as_ref().filter(|order| order.phase == Phase::Reserving)
        && let Some(placement) = &order.placement
    {
        let silent = order.parts.iter().filter(|part| part.units.is_none());
        let reserves = silent.map(|part| {
            let command = Command::Reserve { lines: placement.terms.wants(&part.participant) };
            let request = Request { v: V1, order: input.order.clone(), coordinator: sound.database.clone(), command };
            coordinator::Message::Request(part.participant.clone(), request)
        });
        match step.outcome {
            coordinator::Outcome::Placed | coordinator::Outcome::Resent => step.messages = reserves.collect(),
            coordinator::Outcome::Voted => step.messages.clear(),
            _ => {}
        }
    }
    step
}
