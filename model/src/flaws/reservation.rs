//! Mistakes in reservation. `specs/flaws.md` has the cure for each.

use inlockstep_protocol::Property::{Atomic, Conserved, DecidedOnce, Exclusive, SellsOut, Settles};
use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::participant::{self, Participant, Signal};
use inlockstep_protocol::reservation::stock::{Contents, Status};
use inlockstep_protocol::reservation::{
    self, Answer, Command, Grant, Hold, HoldStage, Order, Request, Standing, Stored, Vote,
};
use inlockstep_protocol::turn::{Machine, Step, Timer};
use inlockstep_protocol::wire::V1;

use super::Flaw;
use crate::Stage::{Acknowledge, Commit, Send};
use crate::reservation::{LATE, TIMELY};
use crate::rules::{self, Rule};
use crate::variant::Lapse;
use crate::{Outcome, Sound, Stage, StepOf, Variant};

pub(super) const FLAWS: &[Flaw] = &[
    Flaw {
        name: "timer-releases",
        rule: "a hold's timer frees it without asking",
        breaks: Atomic.name(),
        change: |variant| {
            rules::apply(variant, &[Rule::new("participant", &["held"], &["timer"]).acting_as(&["free"])])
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
        rule: "a hold's timer frees it once the order's deadline has passed, by the participant's own clock",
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
        change: |variant| {
            let doubtful = Rule::new("coordinator", &[], &["found-held"]);
            let unknown = Rule::new("participant", &["held"], &["ruling-unknown"]);
            rules::apply(
                variant,
                &[doubtful.acting_as(&["found-held", "resolve-abort"]), unknown.acting_as(&["ruling-abort"])],
            )
        },
    },
    Flaw {
        name: "any-yes",
        rule: "a yes counts whatever its units",
        breaks: Atomic.name(),
        change: |variant| variant.coordinator(any_yes),
    },
    Flaw {
        name: "any-reserve",
        rule: "every reserve for a held order's id gets the same yes",
        breaks: Atomic.name(),
        change: |variant| variant.participant(any_reserve),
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
        change: |variant| variant.participant(return_counts_twice),
    },
    Flaw {
        name: "return-not-stored",
        rule: "an order's return is sent before it is stored",
        breaks: Atomic.name(),
        change: |variant| {
            variant.stages(|outcome| match outcome {
                Outcome::Coordinator(coordinator::Outcome::Returning) => [Send, Commit, Acknowledge],
                _ => Stage::SOUND,
            })
        },
    },
    Flaw {
        name: "extend-after-deadline",
        rule: "an extension counts as long as the order's timer has not fired",
        breaks: TIMELY.name,
        change: |variant| variant.coordinator(extend_after_deadline),
    },
    Flaw {
        name: "forget-by-timer",
        rule: "a participant's retention drops a released order altogether",
        breaks: Settles.name(),
        change: |variant| {
            variant.participant(|sound, state, input| {
                let step = sound.step(state, input);
                state.hold.take_if(|hold| hold.stage == HoldStage::PrunedReleased);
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
    Flaw {
        name: "no-revision",
        rule: "a change has no revision, so a late one counts as new",
        breaks: Atomic.name(),
        change: |variant| variant.participant(no_revision),
    },
    Flaw {
        name: "shrink-first",
        rule: "a hold gives up what a change removes before all holds have grown",
        breaks: Atomic.name(),
        change: |variant| variant.coordinator(shrink_first),
    },
    Flaw {
        name: "confirm-overtakes-change",
        rule: "a confirm does not wait for a change",
        breaks: Atomic.name(),
        change: |variant| {
            variant.coordinator(|sound, state, input| {
                if let (coordinator::Signal::Confirm, Some(order)) = (&input.signal, live(state))
                    && matches!(order.stage.standing(), Standing::Growing | Standing::Shrinking)
                {
                    order.stage = reservation::Stage::Held;
                }
                sound.step(state, input)
            })
        },
    },
    Flaw {
        name: "unchecked-update",
        rule: "the update that takes a row of an application's table does not check again that the row is free",
        breaks: Exclusive.name(),
        change: |variant| variant.lapse(Lapse::UncheckedUpdate),
    },
    Flaw {
        name: "trusts-memory",
        rule: "a turn that writes nothing answers from the row that its instance remembers",
        breaks: "up-to-date",
        change: |variant| variant.lapse(Lapse::TrustsMemory),
    },
    Flaw {
        name: "no-marks",
        rule: "messages say nothing of their stores' commits, so a restored service just goes on",
        breaks: Exclusive.name(),
        change: |variant| variant.lapse(Lapse::NoMarks),
    },
    Flaw {
        name: "no-epochs",
        rule: "a mark is only a count of commits, which a restored store reaches again",
        breaks: Atomic.name(),
        change: |variant| variant.lapse(Lapse::NoEpochs),
    },
];

fn live(state: &mut coordinator::State) -> Option<&mut Order> {
    if let Some(Stored::Live(order)) = state { Some(order) } else { None }
}

/// The sound machine gets the yes that it wants, and the order then stores the one that came.
fn any_yes(
    sound: &Sound<Coordinator>,
    state: &mut coordinator::State,
    input: &coordinator::Input,
) -> StepOf<Coordinator> {
    let (coordinator::Signal::Reply(from, Answer::Yes(vote)), Some(order)) = (&input.signal, live(state)) else {
        return sound.step(state, input);
    };
    let (items, mut numbers) = (order.items(from), (0..).map(|number: u32| number.to_string().parse().expect("an id")));
    let units =
        items.iter().map(|it| it.want.named().iter().cloned().chain(&mut numbers).take(it.want.quantity()).collect());
    let wanted = Vote::new(units.collect(), items.iter().map(|item| item.want.amount().unwrap_or(0)));
    let signal = coordinator::Signal::Reply(from.clone(), Answer::Yes(wanted.clone()));
    let step = sound.step(state, &coordinator::Input { signal, ..input.clone() });
    for part in live(state).into_iter().flat_map(|order| &mut order.parts) {
        if part.participant == *from && part.units.as_ref() == Some(&wanted.units) && step.changed {
            part.units = Some(vote.units.clone());
        }
    }
    step
}

fn any_reserve(
    sound: &Sound<Participant>,
    state: &mut participant::State,
    input: &participant::Input,
) -> StepOf<Participant> {
    let mut step = sound.step(state, input);
    if let (participant::Outcome::Contradicted, [participant::Message::Reply(reply)]) =
        (step.outcome, &mut step.messages[..])
        && let (Answer::No(_), Some(hold)) = (&reply.answer, &state.hold)
    {
        (step.outcome, reply.answer) = (participant::Outcome::Duplicate, Answer::Yes(hold.vote()));
    }
    step
}

/// It stops once the pool is too full, which keeps the state space finite.
fn return_counts_twice(
    sound: &Sound<Participant>,
    state: &mut participant::State,
    input: &participant::Input,
) -> StepOf<Participant> {
    let mut step = sound.step(state, input);
    let is_repeat = input.signal.kind() == participant::Kind::Recall && step.outcome == participant::Outcome::Duplicate;
    for grant in state.hold.iter().filter(|_| is_repeat).flat_map(Hold::grants) {
        if let Some(pool) = state.stock.pools.get_mut(grant.pool())
            && let Contents::Counted(balance) = &mut pool.contents
            && balance.free.max(0).cast_unsigned() + balance.held + balance.assigned <= pool.stocked
        {
            balance.free += grant.amount().cast_signed();
            step.changed = true;
        }
    }
    step
}

fn extend_after_deadline(
    sound: &Sound<Coordinator>,
    state: &mut coordinator::State,
    input: &coordinator::Input,
) -> StepOf<Coordinator> {
    if let (coordinator::Signal::Extend(_), Some(order)) = (&input.signal, live(state))
        && order.stage == reservation::Stage::Held
    {
        order.expires_at = order.expires_at.max(input.now + std::time::Duration::from_millis(1));
    }
    sound.step(state, input)
}

fn any_database(variant: Variant) -> Variant {
    let variant = variant.coordinator(|sound, state, input| match &input.signal {
        coordinator::Signal::Unadmitted(signal) => {
            sound.step(state, &coordinator::Input { signal: *signal.clone(), ..input.clone() })
        }
        _ => sound.step(state, input),
    });
    variant.participant(|sound, state, input| match &input.signal {
        Signal::Unadmitted(signal) => {
            sound.step(state, &participant::Input { now: input.now, signal: *signal.clone() })
        }
        _ => sound.step(state, input),
    })
}

/// The first commit finds the unit that was held for it. Nothing tells a repeat from the first.
fn anonymous_holds(
    sound: &Sound<Participant>,
    state: &mut participant::State,
    input: &participant::Input,
) -> StepOf<Participant> {
    let step = sound.step(state, input);
    let (Signal::Request(Request { order, command: Command::Commit, .. }), participant::Outcome::Duplicate) =
        (&input.signal, step.outcome)
    else {
        return step;
    };
    let Some(Hold { stage: HoldStage::Assigned(grants) | HoldStage::Returned(grants, _), .. }) = &mut state.hold else {
        return step;
    };
    let pools = state.stock.pools.iter_mut();
    let mut units = pools.flat_map(|(name, pool)| pool.units_mut().into_iter().flatten().map(move |unit| (name, unit)));
    let Some((pool, (id, unit))) = units.find(|(_, (_, unit))| matches!(unit.status, Status::Held(_))) else {
        return step;
    };
    unit.status = Status::Assigned(order.clone());
    grants.push(Grant::Units { pool: pool.clone(), units: vec![id.clone()], returned: Vec::new() });
    Step::changed(participant::Outcome::Assigned).send(step.messages)
}

fn retry_takes_another(
    sound: &Sound<Participant>,
    state: &mut participant::State,
    input: &participant::Input,
) -> StepOf<Participant> {
    let step = sound.step(state, input);
    if let Signal::Request(Request { order, command: Command::Reserve { lines }, .. }) = &input.signal
        && step.outcome == participant::Outcome::Duplicate
        && let Some(Hold { stage: HoldStage::Held(grants), .. }) = &mut state.hold
        && let Ok(more) = state.stock.pick(lines, &<_>::default())
    {
        state.stock.hold(order, &more);
        grants.extend(more);
        return Step::changed(participant::Outcome::Held).send(step.messages);
    }
    step
}

fn no_abort(
    sound: &Sound<Coordinator>,
    state: &mut coordinator::State,
    input: &coordinator::Input,
) -> StepOf<Coordinator> {
    let mut step = sound.step(state, input);
    if let Some(order) = live(state)
        && let reservation::Stage::Aborting(reason, _) = &order.stage
    {
        order.stage = reservation::Stage::Aborted(reason.clone());
        step.messages.retain(|message| !matches!(message, coordinator::Message::Request(..)));
        step.timer = Timer::Clear;
    }
    step
}

fn reserve_at_once(
    sound: &Sound<Coordinator>,
    state: &mut coordinator::State,
    input: &coordinator::Input,
) -> StepOf<Coordinator> {
    let mut step = sound.step(state, input);
    if let Some(order) = live(state).filter(|order| order.stage.standing() == Standing::Reserving) {
        let reserves = order.unvoted().map(|participant| {
            let command = Command::Reserve { lines: order.items(participant) };
            let request = Request {
                v: V1,
                order: input.order.clone(),
                coordinator: sound.database.clone(),
                participants: order.participants().cloned().collect(),
                command,
            };
            coordinator::Message::Request(participant.clone(), request)
        });
        match step.outcome {
            coordinator::Outcome::Placed | coordinator::Outcome::Resent => step.messages = reserves.collect(),
            coordinator::Outcome::Voted => step.messages.clear(),
            _ => {}
        }
    }
    step
}

fn no_revision(
    sound: &Sound<Participant>,
    state: &mut participant::State,
    input: &participant::Input,
) -> StepOf<Participant> {
    if let (Signal::Request(Request { command: Command::Change { revision, .. }, .. }), Some(hold)) =
        (&input.signal, &mut state.hold)
        && matches!(hold.stage, HoldStage::Held(_))
        && *revision < hold.revision
    {
        hold.revision = 0;
    }
    sound.step(state, input)
}

/// The request that is to grow a hold leaves out the lines that the change takes from.
fn shrink_first(
    sound: &Sound<Coordinator>,
    state: &mut coordinator::State,
    input: &coordinator::Input,
) -> StepOf<Coordinator> {
    let mut step = sound.step(state, input);
    let Some(open) = live(state).and_then(|order| order.changes.open()) else { return step };
    for message in &mut step.messages {
        if let coordinator::Message::Request(_, Request { command: Command::Change { lines, .. }, .. }) = message {
            lines.retain(|item| open.change.remove.iter().all(|removal| Some(removal.line) != item.line));
        }
    }
    step
}
