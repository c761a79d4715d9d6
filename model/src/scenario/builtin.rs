//! The scenarios of `specs/scenarios/`, in the order in which they are listed and checked.

use super::Scenario;

pub(super) struct Builtin {
    pub name: &'static str,
    toml: &'static str,
}

impl Builtin {
    pub fn scenario(&self) -> Scenario {
        let scenario = Scenario::parse(self.name, self.toml).expect("the built-in scenarios are valid");
        Scenario { is_deep: self.name.ends_with("-deep"), is_builtin: true, ..scenario }
    }
}

// `scenarios` is a link, through which the files become part of the packaged crate.
macro_rules! builtins {
    ($($name:literal,)+) => {
        &[$(Builtin { name: $name, toml: include_str!(concat!("../../scenarios/", $name, ".toml")) }),+]
    };
}

pub(super) const ALL: &[Builtin] = builtins![
    "replication",
    "replication-redeliver",
    "replication-two-keys",
    "replication-repair",
    "replication-stall-repaired",
    "replication-deletes",
    "replication-poison",
    "replication-pages",
    "replication-two-owners",
    "replication-old-stream",
    "replication-second-database",
    "replication-owner-recovered",
    "replication-replica-restored",
    "replication-skip-gaps",
    "replication-capture",
    "replication-capture-altered",
    "replication-retention",
    "replication-retention-recovered",
    "reservation",
    "reservation-three-participants",
    "reservation-manual",
    "reservation-sells-out",
    "reservation-restocks",
    "reservation-strays",
    "reservation-quantities",
    "reservation-pools",
    "reservation-participant-instances",
    "reservation-second-database",
    "reservation-coordinator-recovered",
    "reservation-participant-recovered",
    "reservation-counted",
    "reservation-refusals",
    "reservation-extends",
    "reservation-order-returns",
    "reservation-return-recovered",
    "reservation-counted-recovered",
    "reservation-retention",
    "reservation-retention-recovered",
    "reservation-power-cuts",
    "reservation-changes",
    "reservation-refunds",
    "reservation-pending",
    "replication-deep",
    "replication-recovery-deep",
    "reservation-deep",
    "reservation-changes-deep",
    "owner-restored",
    "redeliver-stalls",
    "broker-loss",
    "coordinator-restored",
    "participant-restored",
    "no-version-check",
    "blind-write",
    "publish-before-commit",
    "no-outbox",
    "ack-before-commit",
    "duplicate-never-acked",
    "deliver-new",
    "max-deliver",
    "not-durable",
    "no-queue-group",
    "any-database",
    "pins-the-stream",
    "first-start-stays",
    "no-chain",
    "recovery-keeps-stream",
    "outbox-cursor",
    "snapshot-overwrites",
    "trusts-triggers",
    "forget-deletes",
    "erase-in-place",
    "timer-releases",
    "decision-not-stored",
    "anonymous-holds",
    "retry-takes-another",
    "no-abort",
    "no-tombstone",
    "reserve-at-once",
    "blind-decision",
    "lease",
    "presume-abort",
    "any-yes",
    "any-reserve",
    "any-participant-database",
    "return-counts-twice",
    "return-not-stored",
    "extend-after-deadline",
    "forget-by-timer",
    "unsynced-vote",
    "unsynced-decision",
    "no-revision",
    "shrink-first",
    "confirm-overtakes-change",
];
