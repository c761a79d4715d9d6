//! What the rows for a change do. The holds first grow, and only then shrink, so a refused change costs nothing.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::effects::{State, Step, Turn, live};
use super::signal::Outcome;
use crate::Name;
use crate::reservation::change::{Amendment, Change, Fate, Proposal};
use crate::reservation::holdings::Holdings;
use crate::reservation::message::Vote;
use crate::reservation::order::Order;
use crate::reservation::stage::{AbortCode, AbortReason, Growth, Round, Stage};

fn growth(order: &Order) -> Growth {
    let Stage::Growing(growth) = &order.stage else { unreachable!("only rows of a growing order use its growth") };
    growth.clone()
}

impl Turn<'_> {
    pub(super) fn recognise_change(&self, order: Option<&Order>, Proposal { id, change, .. }: &Proposal) -> Step {
        let change = if order.is_some_and(|order| order.erased) { &change.erased() } else { &**change };
        let known = order.and_then(|order| order.changes.find(id));
        let is_same = known.is_some_and(|known| known.change.is_empty() || known.change.means(change));
        Step::unchanged(if is_same { Outcome::Duplicate } else { Outcome::Mismatch })
    }

    pub(super) fn take_up(&self, state: &mut State, Proposal { id, change, stamps, able }: &Proposal) -> Step {
        let order = live(state);
        let (id, stamps) = (Some(id.clone()), stamps.clone());
        order.changes.list.push(Amendment { id, change: change.clone(), stamps, fate: Fate::Open });
        order.changes.revision += 1;
        let asks = able.iter().filter(|name| change.add.iter().any(|line| line.participant == **name));
        self.grow(order, Growth { asks: asks.cloned().collect(), ..Growth::default() }, Outcome::Changing)
    }

    pub(super) fn count_growth(&self, state: &mut State, vote: &Vote) -> Step {
        let order = live(state);
        let Growth { mut votes, mut asks, .. } = growth(order);
        votes.insert(asks.remove(0), vote.clone());
        self.grow(order, Growth { votes, asks, delay: None }, Outcome::Grown)
    }

    /// Asks the next participant, which from then on hears of the order's decision. After the last, the change is made.
    fn grow(&self, order: &mut Order, growth: Growth, outcome: Outcome) -> Step {
        let Some(next) = growth.asks.first() else { return self.make(order, growth.votes) };
        order.join(next);
        self.enter(order, Stage::Growing(growth), outcome)
    }

    fn make(&self, order: &mut Order, votes: BTreeMap<Name, Vote>) -> Step {
        let change = order.changes.open().map(|open| Change::clone(&open.change)).unwrap_or_default();
        let cuts = order.cuts(&change).expect("the lines are as they were when the change was checked");
        for (participant, vote) in votes {
            let kept = order.kept_items(&participant).len();
            order.join(&participant).units.get_or_insert_default().extend_from_slice(&vote.units[kept..]);
            order.note_validity(&participant, &vote);
            order.answers.extend(vote.data.map(|data| (participant, data)));
        }
        order.changes.close(Fate::Made);
        order.changes.give_up(&cuts);
        order.changes.revision += u32::from(!change.add.is_empty());
        let is_cut = |name: &&Name| order.lines_at(name).any(|entry| cuts.contains_key(&entry.number));
        let round = Round::of(order.participants().filter(is_cut));
        let stage =
            if order.stage == Stage::Committed { Stage::Refunding(round, cuts) } else { Stage::Shrinking(round) };
        self.enter(order, stage, Outcome::Changed)
    }

    /// Those that have said yes shrink back. So does the one that is being asked, unless it `has_refused`.
    pub(super) fn drop_change(
        &self,
        state: &mut State,
        reason: AbortReason,
        has_refused: bool,
        outcome: Outcome,
    ) -> Step {
        let order = live(state);
        let Growth { votes, asks, .. } = growth(order);
        let grown: Vec<_> = votes.keys().chain(asks.first().filter(|_| !has_refused)).collect();
        let round = Round::of(order.participants().filter(|name| grown.contains(name)));
        order.changes.close(Fate::Refused(reason));
        order.changes.revision += 1;
        self.enter(order, Stage::Shrinking(round), outcome)
    }

    pub(super) fn withdraw(&self, state: &mut State) -> Step {
        let detail = Some("a later change has withdrawn it".into());
        self.drop_change(state, AbortReason { detail, ..AbortCode::Cancelled.alone() }, false, Outcome::Withdrawn)
    }

    pub(super) fn count_shrink(&self, state: &mut State, from: &Name, vote: &Vote) -> Step {
        live(state).note_validity(from, vote);
        self.acknowledge(state, from, Outcome::Finished)
    }

    pub(super) fn reduce(&self, state: &mut State, from: &Name, keeps: &Holdings) -> Step {
        match live(state).reduce(from, &mut keeps.clone()) {
            true => Step::changed(Outcome::Reduced),
            false => Step::unchanged(Outcome::Ruled),
        }
    }
}
