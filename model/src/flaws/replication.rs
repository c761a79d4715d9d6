//! Mistakes in replication. `specs/flaws.md` has the cure for each.

use inlockstep_protocol::Property::{Converges, InOrderOnce, NeverLeads, OnlyMissed};
use inlockstep_protocol::replication::Start;
use inlockstep_protocol::replication::replica::{self, Input};
use inlockstep_protocol::turn::{Machine, Step};

use super::Flaw;
use crate::Stage::{Acknowledge, Commit, Send};
use crate::{Outcome, Stage};

pub(super) const FLAWS: &[Flaw] = &[
    Flaw {
        name: "no-version-check",
        rule: "the replica applies whatever arrives",
        breaks: InOrderOnce,
        change: |variant| {
            variant.replica(|sound, state, input| match *input {
                Input::Event(event) => {
                    state.latest = Some(event);
                    Step::changed(replica::Outcome::Applied).send([event])
                }
                Input::Poison(_) | Input::Drop(_) => sound.step(state, input),
            })
        },
    },
    Flaw {
        name: "blind-write",
        rule: "a commit does not compare the row that was loaded",
        breaks: InOrderOnce,
        change: |variant| variant.blind_commit(),
    },
    Flaw {
        name: "publish-before-commit",
        rule: "the event leaves before the record is stored",
        breaks: NeverLeads,
        change: |variant| {
            variant.stages(|outcome| match outcome {
                Outcome::Owner(_) => [Send, Commit, Acknowledge],
                _ => Stage::SOUND,
            })
        },
    },
    Flaw {
        name: "no-outbox",
        rule: "the owner stores the record, and then publishes from memory",
        breaks: Converges,
        change: |variant| {
            variant.owner(|sound, state, write| {
                let step = sound.step(state, write);
                state.outbox.clear();
                step
            })
        },
    },
    Flaw {
        name: "ack-before-commit",
        rule: "the replica acknowledges on receipt",
        breaks: Converges,
        change: |variant| {
            let variant = variant.replica(|sound, state, input| Step { ack: true, ..sound.step(state, input) });
            variant.stages(|_| [Acknowledge, Commit, Send])
        },
    },
    Flaw {
        name: "duplicate-never-acked",
        rule: "an old version is never acknowledged",
        breaks: Converges,
        change: |variant| {
            variant.replica(|sound, state, input| {
                let is_old = matches!(input, Input::Event(event) if Some(event.version) <= state.version());
                let step = sound.step(state, input);
                if is_old { step.unacknowledged() } else { step }
            })
        },
    },
    Flaw {
        name: "deliver-new",
        rule: "a new subscription starts at the end of the stream",
        breaks: Converges,
        change: |variant| variant.subscription(|subscription| subscription.start = Start::New),
    },
    Flaw {
        name: "max-deliver",
        rule: "the broker gives up after two deliveries",
        breaks: Converges,
        change: |variant| variant.subscription(|subscription| subscription.max_deliver = Some(2)),
    },
    Flaw {
        name: "not-durable",
        rule: "the subscription dies with its last instance",
        breaks: OnlyMissed,
        change: |variant| variant.subscription(|subscription| subscription.durable = false),
    },
    Flaw {
        name: "no-queue-group",
        rule: "each instance has a subscription of its own",
        breaks: OnlyMissed,
        change: |variant| variant.subscription(|subscription| subscription.shared = false),
    },
];
