//! Pools in an application's table, whose rows the application may sell, change, add or delete at any moment.
//!
//! The table says what is free, and the participant says which order has which row. A turn is [offered](Pool::offer) some
//! free rows, steps as it does for any pool, and makes its [`writes`] in its own commit. Each write
//! [looks at its row again](Act::on), since the application has not waited meanwhile.

use alloc::borrow::Cow;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::hold::{Hold, HoldState};
use super::holdings::Holdings;
use super::message::Item;
use super::pool::{Contents, Pool, Status};
use super::want::{MAX_AMOUNT, Want};
use crate::{PoolName, UnitId};

impl Pool {
    /// Shows a turn a row that its table has as free. One that an order still has stays that order's, whatever the
    /// application has done to it.
    pub fn offer(&mut self, id: UnitId) {
        if let Some(units) = self.units_mut() {
            units.entry(id).or_default();
        }
    }

    /// Shows a turn the amount in a counted pool's row.
    pub fn offer_amount(&mut self, amount: i64) {
        if let Contents::Counted(balance) = &mut self.contents {
            balance.free = amount.clamp(0, MAX_AMOUNT.cast_signed());
        }
    }

    /// Leaves of a pool in a table only what its orders have, which is all that a participant stores of it.
    pub fn forget_offers(&mut self) {
        match &mut self.contents {
            _ if !self.is_in_table => return,
            Contents::Units(units) => units.retain(|_, unit| unit.status != Status::Free),
            Contents::Counted(balance) => balance.free = 0,
        }
        (self.stocked, self.retired) = (0, 0);
    }
}

/// What the tables say of one input, beside the rows that they offer.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Advice {
    /// The units that the application's own SQL has chosen, by the place of their line in the request.
    pub chosen: BTreeMap<usize, Vec<UnitId>>,
    /// The pools that may have more than they have offered, because rows are locked or the table cannot be read.
    pub obscured: BTreeSet<PoolName>,
    /// Why this input's writes have failed, if they have been tried.
    pub obstacle: Option<Obstacle>,
}

/// Why a table does not take a turn's writes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Obstacle {
    /// It may take them later, as when a row is locked.
    Blocked,
    /// It objects to this order, with this reason: its id may be too long for a column.
    Objects(PoolName, String),
}

impl Advice {
    /// The lines, with each choice as if the client had named it. The pool is one that cannot serve its line.
    pub(super) fn narrow<'a>(&self, lines: &'a [Item]) -> Result<Cow<'a, [Item]>, PoolName> {
        if let Some(Obstacle::Objects(pool, _)) = &self.obstacle {
            return Err(pool.clone());
        }
        let mut lines = Cow::Borrowed(lines);
        for (&place, units) in &self.chosen {
            let Some(line) = lines.to_mut().get_mut(place) else { continue };
            if line.want != Want::Any(units.len() as u32) {
                return Err(line.pool.clone());
            }
            line.want = Want::Named(units.clone());
        }
        Ok(lines)
    }

    /// The reason of a refusal that is not for lack of stock.
    pub(super) fn objection(&self) -> Option<String> {
        if let Some(Obstacle::Objects(_, reason)) = &self.obstacle { Some(reason.clone()) } else { None }
    }

    /// What is wrong with a choice in itself. An empty one says that the pool has run out.
    pub(super) fn explain_choice(&self, lines: &[Item]) -> Option<String> {
        self.chosen.iter().filter(|(_, units)| !units.is_empty()).find_map(|(&place, units)| {
            let (wanted, distinct) = (lines.get(place)?.want.quantity(), BTreeSet::from_iter(units).len());
            (distinct != wanted || units.len() != wanted)
                .then(|| format!("`choose` did not give {wanted} different units"))
        })
    }
}

named! {
    /// What a turn does to a unit's row. One commit makes them in this order.
    pub enum Act {
        /// It takes the row.
        Hold = "hold",
        /// It makes the row the order's.
        Assign = "assign",
        /// It gives the row back.
        Release = "release",
    }
}

named! {
    /// What a write finds of a unit's row.
    pub enum Row {
        /// The columns that the participant sets are as it left them for the order.
        AsLeft = "as-left",
        /// The table has it as free.
        Free = "free",
        /// It is neither.
        Changed = "changed",
        /// There is no such row.
        Deleted = "deleted",
    }
}

named! {
    /// What comes of a write.
    pub enum Effect {
        /// The row is written.
        Write = "write",
        /// The whole commit is refused, and its turn must be offered other rows.
        Refuse = "refuse",
        /// The row stays as it is, the turn commits, and the operator is told.
        Report = "report",
        /// The row is as the write would leave it.
        Skip = "skip",
    }
}

impl Act {
    /// A decision cannot be refused, and must not undo what the application has done.
    pub const fn on(self, row: Row) -> Effect {
        match (self, row) {
            (Self::Hold, Row::Free) | (Self::Assign | Self::Release, Row::AsLeft) => Effect::Write,
            (Self::Hold, Row::AsLeft | Row::Changed | Row::Deleted) => Effect::Refuse,
            (Self::Release, Row::Free) => Effect::Skip,
            (Self::Assign, Row::Free) | (Self::Assign | Self::Release, Row::Changed | Row::Deleted) => Effect::Report,
        }
    }
}

/// One write to a pool's table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Write {
    /// To a unit's row.
    Unit(Act, UnitId),
    /// Takes from a counted pool's row. The commit is refused unless the row still has so much.
    Take(u64),
    /// Adds to a counted pool's row. It is reported if the row is gone.
    Give(u64),
}

/// What an order has, on one side of a turn.
#[derive(Clone, Debug, Default)]
pub struct Share {
    holdings: Holdings,
    is_assigned: bool,
}

impl Share {
    /// Of an order with this hold.
    pub fn of(hold: Option<&Hold>) -> Self {
        let is_assigned = hold.is_some_and(|hold| hold.state() == HoldState::Assigned);
        Self { holdings: hold.map(Hold::holdings).unwrap_or_default(), is_assigned }
    }
}

/// The writes that take the tables from what an order had `before` a turn to what it has `after` it. What the turn
/// `retires` is not given back, so its row stays sold.
pub fn writes(before: &Share, after: &Share, retires: bool) -> Vec<(PoolName, Write)> {
    let mut writes = Vec::new();
    for pool in BTreeSet::from_iter(before.holdings.0.keys().chain(after.holdings.0.keys())) {
        let [had, has] = [before, after].map(|share| share.holdings.0.get(pool).cloned().unwrap_or_default());
        let (gained, lost) = (has.without(&had), if retires { <_>::default() } else { had.without(&has) });
        let assigned =
            has.units.iter().filter(|id| after.is_assigned && !(before.is_assigned && had.units.contains(*id)));
        let acts = (gained.units.iter().map(|id| (Act::Hold, id)))
            .chain(assigned.map(|id| (Act::Assign, id)))
            .chain(lost.units.iter().map(|id| (Act::Release, id)));
        let amounts = [
            (gained.amount > 0).then_some(Write::Take(gained.amount)),
            (lost.amount > 0).then_some(Write::Give(lost.amount)),
        ];
        let all = acts.map(|(act, id)| Write::Unit(act, id.clone())).chain(amounts.into_iter().flatten());
        writes.extend(all.map(|write| (pool.clone(), write)));
    }
    writes
}
