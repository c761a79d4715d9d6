//! Turns, worked out once. A step is a pure function of a row and a message, so the search only looks it up.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::machines::{Address, Breach, Machines, Reaction, Trigger};
use super::{End, MessageId, Process, RowId, System, TurnId};
use crate::search::Marks;
use crate::variant::{Outcome, Stage};

/// What a machine does with one message on one row.
pub(crate) struct TurnPlan<W: Machines> {
    pub message: MessageId,
    pub slot: usize,
    pub before: RowId,
    pub after: RowId,
    pub outcome: Outcome,
    /// The stages after the step that have something to do, in the order in which they run.
    pub effects: SmallVec<[Stage; 3]>,
    pub sends: Vec<MessageId>,
    pub ack: Option<MessageId>,
    /// Whether the sound rule would have done something else.
    pub flawed: bool,
    pub breach: Option<Breach>,
    /// The witnesses that it reaches when it runs to its end.
    pub witnesses: Marks,
    pub note: W::Note,
}

impl<W: Machines> TurnPlan<W> {
    /// How many effects come before the commit, if there is one.
    pub fn commit_at(&self) -> Option<u8> {
        (0..).zip(&self.effects).find(|(_, stage)| **stage == Stage::Commit).map(|(position, _)| position)
    }

    /// The effects that an instance carries out on its way from what it is `doing` to this `end`.
    pub fn stages(&self, doing: Process, end: End) -> &[Stage] {
        let from = if let Process::Stepped(_, done) = doing { done } else { 0 };
        let until = match end {
            End::Finish => self.effects.len() as u8,
            End::Pause(done) | End::Crash(done) => done,
            End::Unsure { stored } => self.commit_at().expect("only a commit is unsure") + u8::from(stored),
        };
        &self.effects[usize::from(from)..usize::from(until)]
    }
}

/// What is worked out about a row or a message when it is first needed.
#[derive(Default)]
pub(super) struct RowNote {
    /// The numbers of its anonymous parts: the one that belongs to no subject, and then each subject's.
    pub parts: OnceLock<Box<[u32]>>,
}

pub(super) struct MessageNote {
    pub address: Address,
    /// The number of its anonymous form.
    pub anonymous: OnceLock<u32>,
}

impl<W: Machines> System<W> {
    pub fn row(&self, id: RowId) -> &W::Row {
        &self.rows.get(id.0).0
    }

    pub fn message(&self, id: MessageId) -> &W::Message {
        &self.messages.get(id.0).0
    }

    pub fn address(&self, id: MessageId) -> &Address {
        &self.messages.get(id.0).1.address
    }

    pub fn turn(&self, id: TurnId) -> &TurnPlan<W> {
        &self.turns[id.0 as usize]
    }

    pub fn row_id(&self, row: &W::Row) -> RowId {
        RowId(self.rows.intern(row, RowNote::default))
    }

    pub fn message_id(&self, message: &W::Message) -> MessageId {
        let note = || MessageNote { address: self.world.address(message), anonymous: OnceLock::new() };
        MessageId(self.messages.intern(message, note))
    }

    /// The turns that a message can start on a row.
    pub(super) fn turns_for(&self, row: RowId, message: MessageId) -> &[TurnId] {
        self.reactions.get(&(row, message), || {
            let reactions = self.world.react(self.row(row), self.message(message)).into_iter();
            reactions.map(|reaction| TurnId(self.turns.push(self.plan(row, message, reaction)) as u32)).collect()
        })
    }

    /// The turns that clients and timers can start on a row. One that does nothing is left out, unless its refusal is a
    /// witness, a breach, or the variant's doing.
    pub(super) fn external_turns(&self, slot: usize, row: RowId) -> &[TurnId] {
        self.external_turns.get(&(slot, row), || {
            let messages =
                self.world.external_inputs(slot, self.row(row)).into_iter().map(|input| self.message_id(&input));
            let turns = messages.flat_map(|message| self.turns_for(row, message)).copied();
            let is_idle = |turn: &TurnPlan<W>| {
                turn.effects.is_empty() && turn.witnesses == 0 && !turn.flawed && turn.breach.is_none()
            };
            turns.filter(|&turn| !is_idle(self.turn(turn))).collect()
        })
    }

    fn plan(&self, before: RowId, message: MessageId, reaction: Reaction<W>) -> TurnPlan<W> {
        let Reaction { outcome, row, changed, sends, ack, flawed, breach, note } = reaction;
        let after = self.row_id(&row);
        let has_work = |stage: &Stage| match stage {
            Stage::Commit => changed || after != before,
            Stage::Send => !sends.is_empty(),
            Stage::Acknowledge => ack.is_some(),
        };
        TurnPlan {
            message,
            slot: self.address(message).slot.expect("only a message with a slot starts a turn"),
            before,
            after,
            outcome,
            effects: self.variant.stages_for(outcome).into_iter().filter(has_work).collect(),
            sends: sends.iter().map(|sent| self.message_id(sent)).collect(),
            ack: ack.map(|ack| self.message_id(&ack)),
            flawed: flawed || self.variant.skips_sync(outcome),
            breach,
            witnesses: self.witnesses_where(
                |trigger| matches!(trigger, Trigger::Turn(is) if is(self.message(message), outcome, &row)),
            ),
            note,
        }
    }

    pub(super) fn witnesses_where(&self, shows: impl Fn(&Trigger<W>) -> bool) -> Marks {
        self.witnesses.iter().enumerate().map(|(index, witness)| Marks::from(shows(&witness.trigger)) << index).sum()
    }
}
