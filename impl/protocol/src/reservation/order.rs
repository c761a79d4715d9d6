//! What the coordinator stores about an order.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::change::{Amendment, Changes, Fate};
use super::message::{Decision, Item, Vote, are_units_of};
use super::stage::{Phase, ReturnState, Stage, Standing};
use super::terms::{Erasure, Line, Placement, Terms, erase_stamps};
use super::tombstone::{Ending, Tombstone};
use crate::{Json, Name, Time, UnitId};

/// An order, or what retention has left of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::large_enum_variant, reason = "nearly every order that is loaded is whole")]
pub enum Stored {
    /// The whole order.
    Live(Order),
    /// Its ending, and a hash of its terms.
    Tombstone(Tombstone),
}

/// An order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Order {
    /// Where it stands.
    pub stage: Stage,
    /// What was ordered. It is unknown if a cancel has overtaken the order, or recovery has found it aborted.
    pub placement: Option<Arc<Placement>>,
    /// If recovery has made up the placement from holds: the participants whose lines it could not read.
    pub rebuilt_without: Option<BTreeSet<Name>>,
    /// How it has changed since.
    pub changes: Changes,
    /// Its participants: those of its placement in reserving order, and then those that changes have asked.
    pub parts: Vec<Part>,
    /// The data of each yes that had any.
    pub answers: BTreeMap<Name, Json>,
    /// When it was first stored.
    pub created_at: Time,
    /// From when it is aborted, if still undecided.
    pub expires_at: Time,
    /// Whether an operator has ended it in spite of a contradiction. Its holds may then disagree with it for good.
    pub overruled: bool,
    /// The participants that have kept what a return or a refund should have taken back.
    pub unreturned: BTreeSet<Name>,
    /// Whether its client's and its participants' values are erased.
    pub erased: bool,
}

/// One participant's share in an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Part {
    /// Which participant.
    pub participant: Name,
    /// The units of each of its lines, from its yes until an abort. There are no lines if no store knows them any more.
    pub units: Option<Vec<Vec<UnitId>>>,
    /// When its latest yes lapses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub valid_until: Option<Time>,
    /// Whether it may have had changes that a restore has lost, and that no store tells of.
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub is_doubted: bool,
    /// Whether it has taken all back, and pruned which units those were, before a recovery could learn of them.
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub is_emptied: bool,
}

impl Part {
    /// A part whose yes, if it has given one, does not lapse.
    pub const fn new(participant: Name, units: Option<Vec<Vec<UnitId>>>) -> Self {
        Self { participant, units, valid_until: None, is_doubted: false, is_emptied: false }
    }
}

impl Stored {
    /// The order, unless it is pruned.
    pub fn live(&self) -> Option<&Order> {
        match self {
            Self::Live(order) => Some(order),
            Self::Tombstone(_) => None,
        }
    }

    /// The name of its stage. A tombstone has that of its ending.
    pub fn standing(&self) -> Standing {
        match self {
            Self::Live(order) => order.stage.standing(),
            Self::Tombstone(tombstone) => tombstone.ending.standing(),
        }
    }

    /// The `state` that a client reads.
    pub fn phase(&self) -> Phase {
        match self {
            Self::Live(order) => order.stage.phase(),
            Self::Tombstone(Tombstone { ending: Ending::Committed | Ending::Returned, .. }) => Phase::Committed,
            Self::Tombstone(Tombstone { ending: Ending::Aborted, .. }) => Phase::Aborted,
        }
    }

    /// The decision, once there is one.
    pub fn decision(&self) -> Option<Decision> {
        self.standing().decision()
    }

    /// The `return` that a client reads.
    pub fn return_state(&self) -> Option<ReturnState> {
        match self.standing() {
            Standing::Returning => Some(ReturnState::Returning),
            _ if self.live().is_some_and(|order| !order.unreturned.is_empty()) => Some(ReturnState::Refused),
            standing => standing.has_return().then_some(ReturnState::Returned),
        }
    }

    /// See [`Order::erased`].
    pub fn is_erased(&self) -> bool {
        let (Self::Live(Order { erased, .. }) | Self::Tombstone(Tombstone { erased, .. })) = self;
        *erased
    }

    /// See [`Order::overruled`].
    pub fn is_overruled(&self) -> bool {
        let (Self::Live(Order { overruled, .. }) | Self::Tombstone(Tombstone { overruled, .. })) = self;
        *overruled
    }

    /// Whether the order could have been placed with these terms. Values that are erased no longer count.
    pub(super) fn has_terms(&self, terms: &Terms) -> bool {
        let terms = if self.is_erased() { &terms.erased() } else { terms };
        match self {
            Self::Live(order) => order.has_terms(terms),
            Self::Tombstone(tombstone) => tombstone.has_terms(terms),
        }
    }

    /// Removes all that a client or a participant has said in its own words, and any hash of it.
    pub fn erase(&mut self) {
        match self {
            Self::Live(order) => {
                order.erase_quotes(None);
                for amendment in &mut order.changes.list {
                    amendment.change = Arc::new(amendment.change.erased());
                    if let Fate::Refused(reason) = &mut amendment.fate {
                        reason.detail = None;
                    }
                }
                order.answers.clear();
                if let Stage::Aborted(reason) = &mut order.stage {
                    reason.detail = None;
                }
                order.erased = true;
            }
            Self::Tombstone(tombstone) => tombstone.erase(),
        }
    }
}

impl Order {
    /// An order that none of its participants has voted on.
    pub fn new(placement: Option<Arc<Placement>>, route: &[Name], created_at: Time, expires_at: Time) -> Self {
        Self {
            stage: Stage::Reserving(None),
            placement,
            rebuilt_without: None,
            changes: Changes::default(),
            parts: route.iter().map(|participant| Part::new(participant.clone(), None)).collect(),
            answers: BTreeMap::new(),
            created_at,
            expires_at,
            overruled: false,
            unreturned: BTreeSet::new(),
            erased: false,
        }
    }

    /// One participant's part.
    pub fn part(&self, participant: &Name) -> Option<&Part> {
        self.parts.iter().find(|part| part.participant == *participant)
    }

    /// The same, to be changed. A participant that is new to the order gets a part without lines.
    pub(super) fn join(&mut self, participant: &Name) -> &mut Part {
        let index = self.participants().position(|name| name == participant).unwrap_or(self.parts.len());
        if index == self.parts.len() {
            self.parts.push(Part::new(participant.clone(), Some(Vec::new())));
        }
        &mut self.parts[index]
    }

    /// Notes for how long a participant's yes is good, and brings the deadline forward to that.
    pub(super) fn note_validity(&mut self, participant: &Name, vote: &Vote) {
        self.join(participant).valid_until = vote.valid_until;
        self.expires_at = self.expires_at.min(self.latest_deadline());
    }

    /// When the first of its yeses lapses.
    pub fn latest_deadline(&self) -> Time {
        self.parts.iter().filter_map(|part| part.valid_until).min().unwrap_or(Time::MAX)
    }

    /// Its participants.
    pub fn participants(&self) -> impl Iterator<Item = &Name> {
        self.parts.iter().map(|part| &part.participant)
    }

    /// The participants that it has no yes from, in reserving order.
    pub fn unvoted(&self) -> impl Iterator<Item = &Name> {
        self.parts.iter().filter(|part| part.units.is_none()).map(|part| &part.participant)
    }

    /// The participants whose answer it needs to go on.
    pub fn waits_for(&self) -> impl Iterator<Item = &Name> {
        let voter = match &self.stage {
            Stage::Growing(growth) => growth.asks.first(),
            stage => self.unvoted().next().filter(|_| stage.phase() == Phase::Reserving),
        };
        voter.into_iter().chain(self.stage.round().into_iter().flat_map(|round| &round.waits_for))
    }

    /// The change that a held order's holds are growing for, or shrinking after, whether it was made or refused.
    pub fn running_change(&self) -> Option<&Amendment> {
        self.changes.list.last().filter(|_| matches!(self.stage, Stage::Growing(_) | Stage::Shrinking(_)))
    }

    /// The participants that stand in the way of a return: those that are not `able` to take one, and those that
    /// may have had a line of it before its recovery.
    pub fn cannot_return<'a>(&'a self, able: &'a BTreeSet<Name>) -> impl Iterator<Item = &'a Name> {
        let unknown = self.rebuilt_without.iter().flatten().filter(|name| self.part(name).is_none());
        self.participants().filter(|name| !able.contains(*name)).chain(unknown)
    }

    /// Removes the quoted values that the `erasures` cover. Without any, it removes all, and its placement's values.
    pub fn erase_quotes(&mut self, erasures: Option<&[Erasure]>) {
        self.placement.iter_mut().for_each(|placement| Arc::make_mut(placement).erase(erasures));
        self.changes.list.iter_mut().for_each(|it| erase_stamps(&it.change.add, &mut it.stamps, erasures));
    }

    pub(super) fn tombstone(&self, ending: Ending) -> Tombstone {
        let known = self.placement.as_ref().filter(|_| self.rebuilt_without.is_none());
        Tombstone::new(ending, known.map(|placement| &placement.terms), self.overruled, self.erased)
    }

    fn has_terms(&self, terms: &Terms) -> bool {
        match (&self.placement, &self.rebuilt_without) {
            (None, _) => true,
            (Some(placement), None) => placement.terms.mean_the_same(terms),
            // Changed holds no longer tell what was placed.
            (Some(_), Some(unread)) => self.changes.revision > 0 || self.holds_fit(terms, unread),
        }
    }

    /// A rebuilt order has only its holds to go by, and only a commit proves that it had all of them.
    fn holds_fit(&self, terms: &Terms, unread: &BTreeSet<Name>) -> bool {
        let sizes = |items: Vec<Item>| items.into_iter().map(|it| (it.want.quantity(), it.want.amount(), it.pool));
        let fits = |part: &Part| {
            let held = self.placement.as_ref().map(|it| it.terms.items(&part.participant)).unwrap_or_default();
            let asked = terms.items(&part.participant);
            // A hold that was pruned has lost its lines.
            held.is_empty()
                || (part.units.as_ref().is_none_or(|units| are_units_of(&asked, units)) && sizes(asked).eq(sizes(held)))
        };
        let is_accounted_for =
            |Line { participant, .. }: &Line| self.participants().chain(unread).any(|known| known == participant);
        let is_committed = self.stage.standing().decision() == Some(Decision::Commit);
        self.parts.iter().all(fits) && (!is_committed || terms.lines.iter().all(is_accounted_for))
    }
}
