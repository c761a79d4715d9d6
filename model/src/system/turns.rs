//! Turns, worked out once. A step is a pure function of a row and a message, so the search only looks it up.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::world::{Address, Party, Reaction, Sign};
use super::{MessageId, RowId, System, TurnId, World};
use crate::search::Marks;
use crate::variant::{Outcome, Stage};

/// What a machine does with one message on one row.
pub(crate) struct Turn<W: World> {
    pub message: MessageId,
    pub slot: usize,
    pub before: RowId,
    pub after: RowId,
    pub outcome: Outcome,
    /// The stages after the step that have something to do, in the order in which they run.
    pub effects: SmallVec<[Stage; 3]>,
    pub sends: Vec<MessageId>,
    pub receipt: Option<MessageId>,
    /// Whether the sound rule would have done something else.
    pub flawed: bool,
    /// The witnesses that it reaches when it runs to its end.
    pub witnesses: Marks,
    pub note: W::Note,
}

impl<W: World> Turn<W> {
    /// How many effects come before the commit, if there is one.
    pub fn commit_at(&self) -> Option<u8> {
        (0..).zip(&self.effects).find(|(_, stage)| **stage == Stage::Commit).map(|(position, _)| position)
    }
}

/// What is worked out about a row or a message when it is first needed.
#[derive(Default)]
pub(super) struct RowNote {
    /// The likeness of what belongs to no subject, and then of each subject's part.
    pub likeness: OnceLock<Box<[u32]>>,
}

pub(super) struct MessageNote {
    pub address: Address,
    pub likeness: OnceLock<u32>,
}

impl<W: World> System<W> {
    pub fn row(&self, id: RowId) -> &W::Row {
        &self.rows.get(id.0).0
    }

    pub fn message(&self, id: MessageId) -> &W::Message {
        &self.messages.get(id.0).0
    }

    pub fn address(&self, id: MessageId) -> &Address {
        &self.messages.get(id.0).1.address
    }

    pub fn turn(&self, id: TurnId) -> &Turn<W> {
        &self.turns[id.0 as usize]
    }

    pub(super) fn row_id(&self, row: &W::Row) -> RowId {
        RowId(self.rows.intern(row, RowNote::default))
    }

    pub fn message_id(&self, message: &W::Message) -> MessageId {
        let note = || MessageNote { address: self.world.address(message), likeness: OnceLock::new() };
        MessageId(self.messages.intern(message, note))
    }

    /// The turns that a message can start on a row.
    pub(super) fn turns_for(&self, row: RowId, message: MessageId) -> &[TurnId] {
        self.reactions.get(&(row, message), || {
            let reactions = self.world.react(self.row(row), self.message(message)).into_iter();
            reactions.map(|reaction| TurnId(self.turns.push(self.plan(row, message, reaction)) as u32)).collect()
        })
    }

    /// The turns that clients and timers can start on a row. A client's request that does nothing is left out, unless
    /// its refusal is a witness.
    pub(super) fn prompted(&self, slot: usize, row: RowId) -> &[TurnId] {
        self.prompts.get(&(slot, row), || {
            let messages = self.world.prompts(slot, self.row(row)).into_iter().map(|prompt| self.message_id(&prompt));
            let turns = messages.flat_map(|message| self.turns_for(row, message)).copied();
            let is_idle = |turn: &Turn<W>| {
                turn.effects.is_empty() && turn.witnesses == 0 && self.address(turn.message).from == Party::Client
            };
            turns.filter(|&turn| !is_idle(self.turn(turn))).collect()
        })
    }

    fn plan(&self, before: RowId, message: MessageId, reaction: Reaction<W>) -> Turn<W> {
        let Reaction { outcome, row, changed, sends, receipt, flawed, note } = reaction;
        let after = self.row_id(&row);
        let has_work = |stage: &Stage| match stage {
            Stage::Commit => changed || after != before,
            Stage::Send => !sends.is_empty(),
            Stage::Acknowledge => receipt.is_some(),
        };
        Turn {
            message,
            slot: self.address(message).slot.expect("only a message with a slot starts a turn"),
            before,
            after,
            outcome,
            effects: self.variant.stages_for(outcome).into_iter().filter(has_work).collect(),
            sends: sends.iter().map(|sent| self.message_id(sent)).collect(),
            receipt: receipt.map(|receipt| self.message_id(&receipt)),
            flawed,
            witnesses: self.sighted(|sign| matches!(sign, Sign::Turn(is) if is(self.message(message), outcome, &row))),
            note,
        }
    }

    pub(super) fn sighted(&self, shows: impl Fn(&Sign<W>) -> bool) -> Marks {
        self.sightings.iter().enumerate().map(|(index, sighting)| Marks::from(shows(&sighting.sign)) << index).sum()
    }
}
