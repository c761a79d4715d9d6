//! Orders and the coordinator's journal, as schema 2 has them.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::reservation::coordinator::Signal;
use inlockstep_protocol::reservation::recovery::Evidence;
use inlockstep_protocol::reservation::{
    AbortCode, AbortReason, Answer, Delay, Part, Phase, Placement, Refusal, Round, Silence, Stage, Vote, Want,
};
use inlockstep_protocol::{Json, Name, PoolName, Time, UnitId};
use serde::Deserialize;

use super::holds::{self, OldHold};
use crate::store::changes::{Cell, cells};
use crate::store::error::Result;
use crate::store::table::{Table, int, text};
use crate::store::value::{Row, Stored};

pub(super) static ORDERS: Table = Table {
    name: "orders",
    columns: &[
        int("seq").key(),
        text("stage"),
        text("parts"),
        text("placement").bulky(),
        text("rebuilt_without"),
        int("quoting"),
        text("answers"),
        text("dispute"),
        int("overruled"),
        int("erased"),
    ],
};

/// The entries whose form has changed.
pub(super) const TAGS: &[&str] = &["place-with", "reply-with", "returned", "recover"];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum OldSignal {
    PlaceWith(Placement, Vec<Extra>),
    ReplyWith(Name, Answer, Note),
    Silence(Silence),
    Returned(Name),
    Recover {
        holds: Vec<(Name, OldHold)>,
        #[serde(default)]
        remarks: BTreeMap<Name, holds::Remarks>,
        #[serde(default)]
        unread: BTreeSet<Name>,
        since: Time,
    },
}

/// The column `reason`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Remarks {
    code: Option<AbortCode>,
    /// It takes the place of `code`.
    cause: Option<AbortCode>,
    participant: Option<Name>,
    pool: Option<PoolName>,
    detail: Option<String>,
    silence: Option<Silence>,
    doubtful: bool,
    contradicted_by: BTreeSet<Name>,
    /// The participants that have yet to answer a return, once there is one.
    unreturned: Option<BTreeSet<Name>>,
    rebuilt: bool,
    unread: BTreeSet<Name>,
    overruled: bool,
    erased: bool,
}

/// The column `extras`.
#[derive(Default, Deserialize)]
struct Extras {
    lines: Vec<Extra>,
    answers: BTreeMap<Name, Json>,
}

#[derive(Deserialize)]
struct Extra {
    amount: Option<u64>,
    data: Option<Json>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Note {
    amounts: Vec<u64>,
    data: Option<Json>,
    reason: Option<String>,
    detail: Option<String>,
}

#[derive(Deserialize)]
struct OldPart {
    participant: Name,
    units: Option<Vec<Vec<UnitId>>>,
    done: bool,
}

impl Remarks {
    fn reason(&self) -> AbortReason {
        let code = self.cause.or(self.code).unwrap_or(AbortCode::Cancelled);
        let reason = match (code, &self.silence, &self.participant) {
            (AbortCode::Expired, Some(silence), _) => Delay::Silent(silence.clone()).expiry(),
            (_, _, Some(participant)) => code.at(participant, self.pool.clone(), self.detail.clone()),
            (_, _, None) => code.alone(),
        };
        AbortReason { detail: reason.detail.filter(|_| !self.erased), ..reason }
    }

    fn stage(&self, phase: Phase, parts: &[OldPart]) -> Stage {
        let is_awaited =
            |part: &&OldPart| self.unreturned.as_ref().map_or(!part.done, |it| it.contains(&part.participant));
        let waits_for = parts.iter().filter(is_awaited).map(|part| part.participant.clone()).collect();
        let round = Round { waits_for, contradicted_by: self.contradicted_by.clone() };
        match (phase, &self.unreturned) {
            _ if self.doubtful => Stage::Doubtful { was_held: phase == Phase::Held, unread: self.unread.clone() },
            (Phase::Reserving, _) => Stage::Reserving(self.silence.clone().map(Delay::Silent)),
            (Phase::Held, _) => Stage::Held,
            (Phase::Committing, _) => Stage::Committing(round),
            (Phase::Committed, None) => Stage::Committed,
            (Phase::Committed, Some(unreturned)) if unreturned.is_empty() => Stage::Returned,
            (Phase::Committed, Some(_)) => Stage::Returning(round),
            (Phase::Aborting, _) => Stage::Aborting(self.reason(), round),
            (Phase::Aborted, _) => Stage::Aborted(self.reason()),
        }
    }
}

fn with_extras(mut placement: Placement, extras: Vec<Extra>) -> Placement {
    for (line, Extra { amount, data }) in placement.terms.lines.iter_mut().zip(extras) {
        (line.want, line.data) = (amount.map_or(line.want.clone(), Want::Amount), data);
    }
    placement
}

/// The columns `reason` and `extras` have their new names already.
pub(super) fn row(row: &Row<'_>) -> Result<Vec<Cell<'static>>> {
    let remarks: Remarks = row.json::<Option<_>>("stage")?.unwrap_or_default();
    let Extras { lines, answers } = row.json::<Option<_>>("answers")?.unwrap_or_default();
    let (placement, parts): (Option<Placement>, Vec<OldPart>) = (row.json("placement")?, row.json("parts")?);
    let stage = remarks.stage(row.get("phase")?, &parts);
    let parts: Vec<_> = parts.into_iter().map(|it| Part::new(it.participant, it.units)).collect();
    let mut cells = Vec::from(cells! {
        dispute: stage.dispute(),
        stage: Stored(stage),
        parts: Stored(parts),
        rebuilt_without: remarks.rebuilt.then_some(Stored(remarks.unread)),
        quoting: placement.as_ref().is_some_and(|placement| !placement.stamps.is_empty()),
        answers: (!answers.is_empty()).then_some(Stored(answers)),
        overruled: remarks.overruled,
        erased: remarks.erased,
    });
    if let Some(placement) = placement.filter(|_| !lines.is_empty()) {
        cells.extend(cells! { placement: Stored(with_extras(placement, lines)) });
    }
    Ok(cells)
}

pub(super) fn entry(row: &Row<'_>) -> Result<Vec<Cell<'static>>> {
    let mut signal = match row.json("signal")? {
        OldSignal::PlaceWith(placement, extras) => Signal::Place(with_extras(placement, extras).into()),
        OldSignal::ReplyWith(from, answer, Note { amounts, data, reason, detail }) => Signal::Reply(
            from,
            match answer {
                Answer::Yes(vote) => Answer::Yes(Vote { data, ..Vote::new(vote.units, amounts) }),
                Answer::No(refusal) => Answer::No(Refusal { reason, detail, ..refusal }),
                other => other,
            },
        ),
        OldSignal::Silence(silence) => Signal::Silence(silence),
        OldSignal::Returned(from) => Signal::Reply(from, Answer::Returned),
        OldSignal::Recover { holds, mut remarks, unread, since } => {
            let hold =
                |(name, hold): (Name, OldHold)| (name.clone(), hold.with(&remarks.remove(&name).unwrap_or_default()));
            Signal::Recover(Evidence { holds: holds.into_iter().map(hold).collect(), unread, since })
        }
    };
    if row.get("erased")? {
        signal.erase(row.get("seq")?);
    }
    Ok(cells! { signal: Stored(signal) }.into())
}
