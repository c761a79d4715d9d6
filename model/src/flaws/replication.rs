//! Mistakes in replication. `specs/flaws.md` has the cure for each.

use inlockstep_protocol::Property::{Converges, Faithful, InOrderOnce, NeverLeads, OnlyMissed};
use inlockstep_protocol::identity;
use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::replica::Input;
use inlockstep_protocol::replication::{Content, Head, Start, owner};
use inlockstep_protocol::turn::{Machine, Step};

use super::Flaw;
use crate::Stage::{Acknowledge, Commit, Send};
use crate::capture::IN_COMMIT_ORDER;
use crate::replication::{ONE_HISTORY, ONE_STAYS, STAYS_ERASED};
use crate::rules::{self, Rule};
use crate::variant::Lapse;
use crate::{Outcome, Stage, Variant};

fn without_chains(variant: Variant) -> Variant {
    variant.owner(|sound, state, input| {
        let mut step = sound.step(state, input);
        state.chain = None;
        step.messages.iter_mut().for_each(|event| event.chain = None);
        step
    })
}

pub(super) const FLAWS: &[Flaw] = &[
    Flaw {
        name: "no-version-check",
        rule: "the replica applies whatever arrives",
        breaks: InOrderOnce.name(),
        change: |variant| {
            let others = ["forked", "old", "old-marked", "old-other", "early", "parked", "oldest", "erasure"];
            rules::apply(variant, &[Rule::new("replica", &[], &others).acting_as(&["next"])])
        },
    },
    Flaw {
        name: "blind-write",
        rule: "a commit does not compare the row that was loaded",
        breaks: InOrderOnce.name(),
        change: |variant| variant.blind_commit(),
    },
    Flaw {
        name: "publish-before-commit",
        rule: "the event leaves before the record is stored",
        breaks: NeverLeads.name(),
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
        breaks: Converges.name(),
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
        breaks: Converges.name(),
        change: |variant| {
            let variant = variant.replica(|sound, state, input| Step { ack: true, ..sound.step(state, input) });
            variant.stages(|_| [Acknowledge, Commit, Send])
        },
    },
    Flaw {
        name: "duplicate-never-acked",
        rule: "an old version is never acknowledged",
        breaks: Converges.name(),
        change: |variant| rules::apply(variant, &[Rule::new("replica", &[], &["old", "old-marked"]).silent()]),
    },
    Flaw {
        name: "deliver-new",
        rule: "a new subscription starts at the end of the stream",
        breaks: Converges.name(),
        change: |variant| variant.subscription(|subscription| subscription.start = Start::New),
    },
    Flaw {
        name: "max-deliver",
        rule: "the broker gives up after two deliveries",
        breaks: Converges.name(),
        change: |variant| variant.subscription(|subscription| subscription.max_deliver = Some(2)),
    },
    Flaw {
        name: "not-durable",
        rule: "the subscription dies with its last instance",
        breaks: OnlyMissed.name(),
        change: |variant| variant.subscription(|subscription| subscription.durable = false),
    },
    Flaw {
        name: "no-queue-group",
        rule: "each instance has a subscription of its own",
        breaks: OnlyMissed.name(),
        change: |variant| variant.subscription(|subscription| subscription.shared = false),
    },
    Flaw {
        name: "any-database",
        rule: "a replica takes the versions of any database, and an owner purges any stream that is not its own",
        breaks: ONE_HISTORY.name,
        change: |variant| {
            let variant = variant.identity(|_, _, _| Step::unchanged(identity::Outcome::Accepted));
            without_chains(variant).lapse(Lapse::PurgesUnasked)
        },
    },
    Flaw {
        name: "pins-the-stream",
        rule: "a replica keeps for good the first database that it reads of in the stream",
        breaks: Converges.name(),
        change: |variant| {
            variant.identity(|sound, peer, input| match input {
                identity::Input::Streamed(database) => sound.step(peer, &identity::Input::Direct(database.clone())),
                _ => sound.step(peer, input),
            })
        },
    },
    Flaw {
        name: "first-start-stays",
        rule: "of two instances on different databases, the one that came later stops",
        breaks: ONE_STAYS.name,
        change: |variant| variant.lapse(Lapse::LaterStartYields),
    },
    Flaw {
        name: "unfenced-owner",
        rule: "events say nothing of their store's commits, so a restored owner just goes on",
        breaks: Faithful.name(),
        change: |variant| variant.lapse(Lapse::NoMarks),
    },
    Flaw {
        name: "no-chain",
        rule: "an event does not say on which history it was written",
        breaks: ONE_HISTORY.name,
        change: without_chains,
    },
    Flaw {
        name: "recovery-keeps-stream",
        rule: "an owner's recovery leaves the events from before the restore in the stream",
        breaks: NeverLeads.name(),
        change: |variant| variant.lapse(Lapse::RecoversWithoutPurge),
    },
    Flaw {
        name: "outbox-cursor",
        rule: "a capture reads its queue from the last id that it has taken, and no later sweep mends what that skips",
        breaks: Converges.name(),
        change: |variant| variant.lapse(Lapse::QueueCursor).lapse(Lapse::NoRoutineSweep),
    },
    Flaw {
        name: "snapshot-overwrites",
        rule: "a capture's sweep writes the rows that it has read, whatever was taken from the queue since",
        breaks: IN_COMMIT_ORDER.name,
        change: |variant| variant.lapse(Lapse::DetachedSweep),
    },
    Flaw {
        name: "trusts-triggers",
        rule: "a capture compares its table with its records only when something asks for that",
        breaks: Converges.name(),
        change: |variant| variant.lapse(Lapse::NoRoutineSweep),
    },
    Flaw {
        name: "forget-deletes",
        rule: "a replica's retention drops a deleted key altogether",
        breaks: InOrderOnce.name(),
        change: |variant| {
            variant.replica(|sound, state, input| {
                let is_delete =
                    |latest: &Head| latest.fingerprint == Content::Deleted.fingerprint() && !latest.is_erasure();
                let forgets =
                    state.latest.filter(is_delete).is_some_and(|latest| *input == Input::Prune(latest.version));
                sound.step(state, if forgets { &Input::Reset } else { input })
            })
        },
    },
    Flaw {
        name: "erase-in-place",
        rule: "an erasure that keeps the present value adds no version",
        breaks: STAYS_ERASED.name,
        change: |variant| {
            variant.owner(|sound, state, input| match input {
                owner::Input::Erase(_, Keep::Current) if state.live().is_some() => {
                    (state.erased, state.oldest) = (state.version(), state.version());
                    Step::changed(owner::Outcome::HistoryErased)
                }
                _ => sound.step(state, input),
            })
        },
    },
];
