//! Changes of other shapes than the model's clients make, each followed to its end.

use inlockstep_protocol::UnitId;
use inlockstep_protocol::reservation::coordinator::{Outcome, Signal};
use inlockstep_protocol::reservation::{
    Answer, BadChange, Decision, Entry, Line, Order, Proposal, Refusal, Removal, Stage, Terms, Vote, Want,
};

use super::{Probe, Verdict, proposal, require, size, total, yes};
use crate::reservation::id;

impl Probe<'_> {
    /// A change takes from a line just what it names, and is refused whole if the line lacks any of that.
    pub(super) fn changes(&self, order: &Order, entry: &Entry<'_>) -> Verdict {
        let (has, units): (_, Vec<UnitId>) = (size(entry), entry.units().cloned().collect());
        let some = |size: u64| Some(if entry.amount().is_some() { Want::Amount(size) } else { Want::Any(size as u32) });
        let removal = |pool, want| Removal { line: entry.number, pool, want };
        let remove = |wants: &[Option<Want>]| {
            let removals = wants.iter().map(|want| removal(Some(entry.line.pool.clone()), want.clone()));
            proposal(order, Vec::new(), removals.collect())
        };
        let is_as_placed = order.rebuilt_without.is_none() && order.changes.list.iter().all(|it| it.id.is_some());
        let is_taken = order.check_change(&proposal(order, Vec::new(), vec![removal(None, None)])).is_ok();
        require(is_taken == (is_as_placed && has > 0), "a removal by number alone could take from another line")?;
        let named = |unit: &UnitId| Some(Want::Named(vec![unit.clone()]));
        let mut bad = vec![remove(&[]), remove(&[some(has + 1)]), remove(&[some(0)]), remove(&[named(&id("other"))])];
        bad.extend([remove(&[None, some(1)]), proposal(order, Vec::new(), vec![removal(Some(id("other")), None)])]);
        let is_too_long = |count| matches!(order.check_change(&remove(&vec![None; count])), Err(BadChange::Remove(_)));
        require(
            !is_too_long(Terms::MAX_LINES) && is_too_long(Terms::MAX_LINES + 2),
            "a change would have another limit",
        )?;
        if order.stage == Stage::Held {
            let add = |want| proposal(order, vec![Line { want, quote: None, ..entry.line.clone() }], Vec::new());
            bad.extend(units.first().and_then(named).into_iter().chain(some(0)).map(add));
        }
        bad.into_iter().try_for_each(|bad| self.ignores(Signal::Change(bad), Outcome::BadChange))?;
        let others = order.participants().filter(|name| **name != entry.line.participant).cloned().collect();
        self.ignores(Signal::Change(Proposal { able: others, ..remove(&[None]) }), Outcome::Unchangeable)?;

        let only = |proposal| Proposal { able: vec![entry.line.participant.clone()], ..proposal };
        let good = [(vec![None], has), (vec![some(1)], 1), (vec![some(1), some(1)], 2)];
        let good = good.into_iter().chain(units.first().map(|unit| (vec![named(unit)], 1)));
        good.filter(|(_, taken)| (1..=has).contains(taken)).try_for_each(|(wants, taken)| {
            let after = self.takes(Signal::Change(only(remove(&wants))), Outcome::Changed)?;
            let left = order.lines().map(|it| size(&it) - if it.number == entry.number { taken } else { 0 });
            let is_right =
                after.lines().map(|it| size(&it)).eq(left) && after.waits_for().eq([&entry.line.participant]);
            require(is_right, "a change would take something else than it names")?;
            self.then(&after, |probe| probe.shrink(order, &after, entry))
        })
    }

    /// The `order` has just taken something from an `entry` that it had `before`, and waits for that participant.
    fn shrink(&self, before: &Order, order: &Order, entry: &Entry<'_>) -> Verdict {
        let from = &entry.line.participant;
        let (asked, revision) = (order.kept_items(from), order.changes.revision);
        require(revision == before.changes.revision + 1, "a change would skip a revision, or use one again")?;
        let reply = |vote| Signal::Reply(from.clone(), Answer::Yes(vote));
        self.takes(reply(yes(&asked, revision)), Outcome::Finished)?;
        if before.stage != Stage::Committed {
            return Ok(());
        }
        for other in order.participants().filter(|name| *name != from) {
            let notice = Signal::Notice(other.clone(), self.coordinator.database.clone(), order.holdings(other));
            self.ignores(notice, Outcome::Ruled)?;
        }

        // A participant that has had a refund which a restore has lost answers with what it has.
        let ([line], Some(had)) = (&asked[..], entry.amount().filter(|_| order.lines_at(from).count() == 1)) else {
            return Ok(());
        };
        (1..=had).filter(|has| Some(*has) != line.want.amount()).try_for_each(|has| {
            let later = revision + u32::from(has % 2 == 0 && has < had);
            let refused =
                self.takes(reply(Vote { amounts: vec![has], ..yes(&asked, later) }), Outcome::Contradicted)?;
            let resolve = Signal::Resolve(Decision::Commit, <_>::default(), <_>::default());
            let after = self.then(&refused, |probe| probe.takes(resolve, Outcome::ReturnRefused))?;
            let is_level = total(&after) + had == total(before) + has && after.changes.revision == later;
            require(is_level, "an order would not learn of a refund that it has forgotten")?;
            let is_doubted = after.part(from).is_some_and(|it| it.is_doubted);
            require(is_doubted || has == had, "a forgotten refund could be made again")
        })
    }

    /// A held order asks a participant that is new to it for a line, and may ask again after a refusal.
    pub(super) fn growth(&self, order: &Order) -> Verdict {
        if order.stage != Stage::Held {
            return Ok(());
        }
        let (new, revision) = (id::<inlockstep_protocol::Name>("newcomer"), order.changes.revision);
        let add = |name| {
            let add = proposal(order, vec![Line::new(new.clone(), id("any"), 1)], Vec::new());
            Signal::Change(Proposal { id: id(name), able: vec![new.clone()], ..add })
        };
        let reply = |answer| Signal::Reply(new.clone(), answer);
        let growing = self.takes(add("first"), Outcome::Changing)?;
        let asked = growing.grown_items(&new);
        require(asked.len() == 1, "a participant would not be asked for a new line")?;
        self.then(&growing, |probe| {
            probe.ignores(add("second"), Outcome::Busy)?;
            let pending = probe.takes(reply(Answer::Pending { data: None }), Outcome::Pending)?;
            probe.then(&pending, |probe| probe.takes(add("second"), Outcome::Withdrawn))?;
            let made = probe.takes(reply(Answer::Yes(yes(&asked, revision + 1))), Outcome::Changed)?;
            let no = Answer::No(Refusal { revision: Some(revision + 1), ..Refusal::default() });
            let refused = probe.takes(reply(no), Outcome::ChangeRefused)?;
            probe.then(&refused, |probe| probe.takes(add("second"), Outcome::Changing))?;
            let are_outdated = [&made, &refused].iter().all(|after| after.changes.revision == revision + 2);
            require(are_outdated, "a late answer to a change would count for what follows it")?;
            require(total(&made) == total(order) + 1, "a change would add something else than it names")
        })
    }
}
