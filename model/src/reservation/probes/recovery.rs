//! What an order must make of holds that have gone on without it, as if it were a backup.

use inlockstep_protocol::Name;
use inlockstep_protocol::reservation::coordinator::{Input, Message, Outcome, Signal};
use inlockstep_protocol::reservation::recovery::{Evidence, implied_hold};
use inlockstep_protocol::reservation::{
    BadChange, Command, Confirm, Fate, Grant, Hold, HoldStage, Item, Order, Removal, Returner, Stage, Stored, Want,
};
use inlockstep_protocol::turn::Machine;

use super::{Probe, Verdict, proposal, require, size, total};
use crate::reservation::{EARLY, id};

pub(super) fn evidence(holds: impl IntoIterator<Item = (Name, Hold)>) -> Signal {
    Signal::Recover(Evidence { holds: holds.into_iter().collect(), unread: <_>::default(), since: EARLY })
}

fn grant(pool: &str, want: Want) -> Grant {
    let units = want.named().into();
    Grant::of(&Item { line: None, pool: id(pool), want, data: None }, units)
}

impl Probe<'_> {
    /// The holds that an order implies, each with the stage that `staged` makes of its own.
    fn holds(&self, order: &Order, staged: impl Fn(Hold) -> Hold) -> Vec<(Name, Hold)> {
        let (stored, database) = (Stored::Live(order.clone()), &self.coordinator.database);
        let hold = |name: &Name| Some((name.clone(), staged(implied_hold(&stored, database, name, None)?)));
        order.participants().filter_map(hold).collect()
    }

    /// A doubtful order takes the decision of a hold that turns up later.
    pub(super) fn doubt(&self, order: &Order) -> Verdict {
        let released = self.holds(order, |hold| Hold { stage: HoldStage::Released(None), ..hold });
        if released.is_empty() { Ok(()) } else { self.takes(evidence(released), Outcome::Recovered).map(drop) }
    }

    pub(super) fn recoveries(&self, order: &Order) -> Verdict {
        let holds = self.holds(order, |hold| hold);
        match order.stage {
            Stage::Reserving(_) if holds.is_empty() => self.changed_since(order),
            _ if holds.len() < order.parts.len() || order.placement.is_none() || order.overruled => Ok(()),
            Stage::Reserving(_) | Stage::Held => self.unread(order, holds),
            Stage::Committed if order.changes == <_>::default() => self.other_holds(order),
            _ => Ok(()),
        }
    }

    /// An order that has yet to count a yes finds its holds changed. Its lines keep their numbers, and have what is left.
    fn changed_since(&self, order: &Order) -> Verdict {
        let shrunk = |line: &Item| match line.want {
            Want::Any(quantity) => Grant::of(line, (1..quantity).map(|it| id(format_args!("kept{it}"))).collect()),
            _ => Grant::of(line, line.want.named().into()),
        };
        let hold = |name: &Name| {
            let stage = HoldStage::Assigned(order.items(name).iter().map(shrunk).collect());
            (name.clone(), Hold { revision: 1, ..Hold::new(self.coordinator.database.clone(), stage) })
        };
        let after = self.takes(evidence(order.participants().map(hold)), Outcome::Recovered)?;
        let left = order.lines().map(|it| it.quantity() - usize::from(matches!(it.line.want, Want::Any(_))));
        let pruned = |name: &Name| {
            (name.clone(), Hold::new(self.coordinator.database.clone(), HoldStage::PrunedReturned(Returner::Client)))
        };
        let emptied = self.takes(evidence(order.participants().map(pruned)), Outcome::Recovered)?;
        let is_right = after.lines().map(|it| it.quantity()).eq(left) && emptied.lines().all(|it| it.quantity() == 0);
        require(is_right, "a recovered order would show units that it lacks")
    }

    /// A held hold has nothing that has come back. Where no store can be read, an order that was held may have changed.
    fn unread(&self, order: &Order, mut holds: Vec<(Name, Hold)>) -> Verdict {
        let are_whole = holds.iter().all(|(name, hold)| hold.grants().len() == order.kept_items(name).len());
        require(
            are_whole && holds.iter().flat_map(|(_, it)| it.grants()).all(Grant::is_whole),
            "a hold would be wrong",
        )?;
        let unread = holds.pop().map(|(name, _)| name);
        let evidence = Evidence { holds, unread: unread.iter().cloned().collect(), since: EARLY };
        let after = self.takes(Signal::Recover(evidence), Outcome::Doubtful)?;
        let is_manual = order.placement.as_ref().is_some_and(|it| it.terms.confirm == Confirm::Manual);
        let doubted = after.parts.iter().filter(|part| part.is_doubted).map(|part| &part.participant);
        require(doubted.eq(unread.iter().filter(|_| is_manual)), "an order would trust lines that no store tells of")
    }

    /// Only a hold that has had a change or a return of its own changes a committed order's lines.
    fn other_holds(&self, order: &Order) -> Verdict {
        let with = |grants: Vec<Grant>, revision| {
            evidence(self.holds(order, |hold| Hold { stage: HoldStage::Assigned(grants.clone()), revision, ..hold }))
        };
        let others =
            vec![grant("other-units", Want::Named(vec![id("other")])), grant("other-amounts", Want::Amount(1))];
        self.ignores(with(others.clone(), 0), Outcome::Duplicate)?;
        let changed = self.takes(with(others, 1), Outcome::Recovered)?;
        require(total(&changed) == 2 * order.parts.len() as u64, "an order would not have what its holds have")?;
        let by_number = proposal(&changed, Vec::new(), vec![Removal { line: 0, pool: None, want: None }]);
        let is_refused = changed.check_change(&by_number) == Err(BadChange::Renumbered(0));
        require(is_refused, "a removal would trust a number that recovery has made up")?;
        let recalled = self.holds(order, |hold| {
            let mut grants = hold.grants().to_vec();
            grants.iter_mut().for_each(|grant| grant.note_return(&grant.kept()));
            Hold { stage: HoldStage::Returned(grants, Returner::Coordinator), ..hold }
        });
        self.ignores(evidence(recalled), Outcome::Duplicate)
    }

    /// A refund at every participant is lost in a restore. Its repeat takes nothing more, and is made only if all had it.
    pub(super) fn forgotten_changes(&self, order: &Order) -> Verdict {
        let removal = |name| {
            let entry = order.lines_at(name).find(|entry| size(entry) > 0)?;
            let want = if entry.amount().is_some() { Want::Amount(1) } else { Want::Any(1) };
            Some(Removal { line: entry.number, pool: Some(entry.line.pool.clone()), want: Some(want) })
        };
        let remove: Option<Vec<_>> = order.participants().map(removal).collect();
        let Some(remove) = remove.filter(|_| order.stage == Stage::Committed && !order.overruled) else {
            return Ok(());
        };
        let refund = Signal::Change(proposal(order, Vec::new(), remove));
        let input = Input { order: self.id.clone(), now: EARLY, signal: refund.clone() };
        let is_named = |message: &Message| {
            matches!(message, Message::Request(_, request) if matches!(&request.command,
                Command::Change { reduction: Some(it), .. } if it.id == id("probe") && it.at.len() == order.parts.len()))
        };
        let sent = self.coordinator.step(&mut Some(self.stored.clone()), &input).messages;
        require(sent.iter().all(is_named), "a hold would not be told which change takes from it")?;

        let (old, new) =
            (self.holds(order, |it| it), self.holds(&self.takes(refund.clone(), Outcome::Changed)?, |it| it));
        (1..=new.len()).try_for_each(|reached| {
            let after = self.takes(evidence([&new[..reached], &old[reached..]].concat()), Outcome::Recovered)?;
            self.then(&after, |probe| probe.ignores(refund.clone(), Outcome::Duplicate))?;
            let fate = if reached == new.len() { Fate::Made } else { Fate::Lost };
            let is_right = after.changes.find(&id("probe")).is_some_and(|it| it.fate == fate);
            require(is_right && total(&after) + reached as u64 == total(order), "a lost refund would be misreported")
        })
    }
}
