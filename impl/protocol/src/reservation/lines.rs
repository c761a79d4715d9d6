//! An order's lines as its changes have left them, and what a further change would do to them.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use super::change::{BadChange, Change, Proposal, Removal};
use super::holdings::{Holdings, Portion, Reduction};
use super::message::{Item, Vote};
use super::order::Order;
use super::stage::Stage;
use super::terms::{self, BadOrder, Line, Stamp, Terms};
use super::want::Want;
use crate::{Name, UnitId};

/// A line of an order, with what has become of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// Its number, which only a recovery can change.
    pub number: u32,
    /// What it asked for.
    pub line: &'a Line,
    /// The version and value of its quote.
    pub stamp: Option<&'a Stamp>,
    /// The units that it was given. An aborted order has none.
    pub granted: &'a [UnitId],
    /// Whether those are known, even if they are none.
    is_granted: bool,
    /// What it has given up since.
    pub removed: Portion,
}

impl<'a> Entry<'a> {
    /// The units that it has now.
    pub fn units(&self) -> impl Iterator<Item = &'a UnitId> {
        self.granted.iter().filter(|unit| !self.removed.units.contains(*unit))
    }

    /// The amount that it has now, unless it is a line of units.
    pub fn amount(&self) -> Option<u64> {
        self.line.want.amount().map(|amount| amount.saturating_sub(self.removed.amount))
    }

    /// How many units it has now, or wants while none are known.
    pub fn quantity(&self) -> usize {
        let granted = if self.is_granted { self.granted.len() } else { self.line.want.quantity() };
        granted.saturating_sub(self.removed.units.len())
    }

    fn kept(&self) -> Portion {
        Portion::new(self.units(), self.amount().unwrap_or(0))
    }

    /// What a removal takes of this line, which has lost `earlier` to the same change.
    fn cut(&self, want: Option<&Want>, earlier: &Portion) -> Option<Portion> {
        let left = self.kept().without(earlier);
        let cut = match want {
            None => left.clone(),
            Some(Want::Any(quantity)) => Portion::new(left.units.iter().rev().take(*quantity as usize), 0),
            Some(Want::Named(units)) => Portion::new(units, 0),
            Some(Want::Amount(amount)) => Portion::new([], *amount),
        };
        let is_whole = want.is_none_or(|want| want.quantity() == cut.units.len());
        (is_whole && !cut.is_empty() && cut.without(&left).is_empty()).then_some(cut)
    }
}

/// What it has.
impl Order {
    /// Each line: those that it was placed with, and then those that changes have added.
    pub fn lines(&self) -> impl Iterator<Item = Entry<'_>> {
        let placed = self.placement.iter().flat_map(|it| terms::stamped(&it.terms.lines, &it.stamps));
        let added = self.changes.made().flat_map(|it| terms::stamped(&it.change.add, &it.stamps));
        let mut places = BTreeMap::<_, usize>::new();
        (0..).zip(placed.chain(added)).map(move |(number, (line, stamp))| {
            let place = *places.entry(&line.participant).and_modify(|place| *place += 1).or_default();
            let part = self.part(&line.participant);
            let granted = part.and_then(|part| part.units.as_ref()?.get(place));
            let is_granted = granted.is_some() || part.is_some_and(|part| part.is_emptied);
            let granted = granted.map_or(&[][..], Vec::as_slice);
            let removed = match self.is_back_at(&line.participant) {
                true => Portion::new(granted, line.want.amount().unwrap_or(0)),
                false => self.changes.removed.get(&number).cloned().unwrap_or_default(),
            };
            Entry { number, line, stamp, granted, is_granted, removed }
        })
    }

    /// Its lines at one participant.
    pub fn lines_at<'a>(&'a self, participant: &'a Name) -> impl Iterator<Item = Entry<'a>> {
        self.lines().filter(move |entry| entry.line.participant == *participant)
    }

    /// Every line that it has asked for, also in changes that were refused. Its limits count these.
    pub fn asked(&self) -> impl Iterator<Item = (&Line, Option<&Stamp>)> + Clone {
        let placed = self.placement.iter().flat_map(|it| terms::stamped(&it.terms.lines, &it.stamps));
        placed.chain(self.changes.list.iter().flat_map(|it| terms::stamped(&it.change.add, &it.stamps)))
    }

    /// What it has at one participant.
    pub fn holdings(&self, participant: &Name) -> Holdings {
        self.lines_at(participant).map(|entry| (&entry.line.pool, entry.kept())).collect()
    }

    /// Whether it knows what a participant has granted it. After a recovery, no store may know that any more.
    pub fn knows_units(&self, participant: &Name) -> bool {
        let known = self.part(participant).and_then(|part| part.units.as_ref()).map(Vec::len);
        known == Some(self.lines_at(participant).count()) && (known != Some(0) || self.changes.revision > 0)
    }

    /// Whether a participant has answered the return of the whole order.
    pub fn is_back_at(&self, participant: &Name) -> bool {
        self.stage.standing().has_return() && !self.waits_for().chain(&self.unreturned).any(|name| name == participant)
    }

    /// The changes that have taken from its lines at a participant, oldest first.
    pub(super) fn reductions_at(&self, participant: &Name) -> Vec<Reduction> {
        let reductions = self.changes.made().filter_map(|made| {
            let at = self.cut_by(&made.change).map(|line| line.participant.clone()).collect();
            Some(Reduction { id: made.id.clone()?, at })
        });
        reductions.filter(|reduction| reduction.at.contains(participant)).collect()
    }

    fn cut_by<'a>(&'a self, change: &'a Change) -> impl Iterator<Item = &'a Line> {
        let cut = self.lines().filter(|entry| change.remove.iter().any(|removal| removal.line == entry.number));
        cut.map(|entry| entry.line)
    }

    /// The lines of its `reserve` to one participant.
    pub fn items(&self, participant: &Name) -> Vec<Item> {
        self.placement.as_ref().map_or_else(Vec::new, |placement| placement.terms.items(participant))
    }

    /// The lines of a `change` that leaves a participant with just what the order has there.
    pub fn kept_items(&self, participant: &Name) -> Vec<Item> {
        let item = |entry: Entry<'_>| {
            let want = entry.amount().map_or_else(|| Want::Named(entry.units().cloned().collect()), Want::Amount);
            Item { want, ..entry.line.item(entry.number) }
        };
        self.lines_at(participant).filter(|entry| !entry.kept().is_empty()).map(item).collect()
    }

    /// The same, followed by the lines that the open change adds there.
    pub fn grown_items(&self, participant: &Name) -> Vec<Item> {
        let added = (self.lines().count() as u32..).zip(self.changes.open().into_iter().flat_map(|it| &it.change.add));
        let added = added.filter(|(_, line)| line.participant == *participant).map(|(number, line)| line.item(number));
        self.kept_items(participant).into_iter().chain(added).collect()
    }
}

/// What changes it.
impl Order {
    /// Checks a change against the order's lines and limits.
    pub fn check_change(&self, Proposal { change, stamps, .. }: &Proposal) -> Result<(), BadChange> {
        if change.is_empty() {
            return Err(BadChange::Empty);
        }
        if self.changes.list.len() >= Change::MAX_PER_ORDER {
            return Err(BadChange::TooMany);
        }
        if change.remove.len() > Terms::MAX_LINES {
            return Err(BadChange::Remove(BadOrder::Lines(change.remove.len())));
        }
        terms::check_size(self.asked().chain(terms::stamped(&change.add, stamps)))?;
        terms::check_each(&change.add)?;
        let lines: Vec<_> = self.lines().collect();
        let kept: BTreeSet<_> =
            lines.iter().flat_map(|it| it.units().map(|unit| (&it.line.participant, &it.line.pool, unit))).collect();
        for (index, Line { participant, pool, want, .. }) in change.add.iter().enumerate() {
            if let Some(unit) = want.named().iter().find(|unit| kept.contains(&(participant, pool, unit))) {
                return Err(BadChange::HasUnit(index, unit.clone()));
            }
        }
        self.cuts(change).map(drop)
    }

    /// Whether it has lines that recovery has found in holds, which do not tell their numbers.
    fn is_renumbered(&self) -> bool {
        self.rebuilt_without.is_some() || self.changes.made().any(|found| found.id.is_none())
    }

    /// What a change takes from each line.
    pub(super) fn cuts(&self, change: &Change) -> Result<BTreeMap<u32, Portion>, BadChange> {
        let (lines, mut cuts) = (self.lines().collect::<Vec<_>>(), BTreeMap::<_, Portion>::new());
        for (index, Removal { line, pool, want }) in change.remove.iter().enumerate() {
            let entry = lines.get(*line as usize).ok_or(BadChange::NoSuchLine(index, *line))?;
            match pool {
                Some(pool) if *pool != entry.line.pool => {
                    return Err(BadChange::OtherPool(index, *line, entry.line.pool.clone()));
                }
                None if self.is_renumbered() => return Err(BadChange::Renumbered(index)),
                Some(_) | None => {}
            }
            let earlier = cuts.entry(*line).or_default();
            earlier.add(&entry.cut(want.as_ref(), earlier).ok_or(BadChange::Lacks(index, *line))?);
        }
        Ok(cuts)
    }

    /// The participants that stand in the way of a change: those whose holds it alters, and that could not be told or
    /// whose lines are not known for sure.
    pub fn cannot_change<'a>(&'a self, Proposal { change, able, .. }: &'a Proposal) -> BTreeSet<&'a Name> {
        let altered = change.add.iter().chain(self.cut_by(change)).map(|line| &line.participant);
        let is_unsure = |name: &Name| self.part(name).is_some_and(|part| part.is_doubted || !self.knows_units(name));
        altered.filter(|name| !able.contains(name) || is_unsure(name)).collect()
    }

    /// What the lines at a participant had before a refund of `cuts`, as its `vote` shows, where that is neither what it was
    /// asked to keep nor what the order had. It has then had a refund that a restore has lost, and taken this one for a repeat.
    /// A vote of 0 says nothing of that: the participant may have taken all back by itself.
    pub(super) fn forgotten_refunds(&self, participant: &Name, vote: &Vote) -> BTreeMap<u32, Portion> {
        let (Stage::Refunding(_, cuts), asked) = (&self.stage, self.kept_items(participant)) else {
            return BTreeMap::new();
        };
        let is_comparable = vote.revision >= self.changes.revision && vote.amounts.len() == asked.len();
        let lines = self.lines_at(participant).filter(|entry| is_comparable && !entry.kept().is_empty());
        let forgotten = lines.zip(&vote.amounts).filter_map(|(entry, &has)| {
            let (asked, cut) = (entry.amount()?, cuts.get(&entry.number).map_or(0, |cut| cut.amount));
            (has > 0 && has != asked && has < asked + cut).then(|| (entry.number, Portion::new([], asked + cut - has)))
        });
        forgotten.collect()
    }

    /// Gives up all that a participant no longer `keeps`, and says whether there was any. What the participant keeps beyond
    /// the order's lines is left in `keeps`.
    pub(super) fn reduce(&mut self, participant: &Name, keeps: &mut Holdings) -> bool {
        let lost = self.lines_at(participant).map(|entry| (entry.number, keeps.cover(&entry.line.pool, &entry.kept())));
        let lost: BTreeMap<_, _> = lost.filter(|(_, portion)| !portion.is_empty()).collect();
        self.changes.give_up(&lost);
        !lost.is_empty()
    }
}
