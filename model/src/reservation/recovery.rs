//! `lockstep recover`, in the runtime's sequence: the participants, the coordinator, and the participants again.

use inlockstep_protocol::Name;
use inlockstep_protocol::reservation::recovery::{self, Evidence, Pass};
use inlockstep_protocol::reservation::{
    Decision, Hold, HoldStage, Returner, Stage, Standing, Stored, coordinator, participant, properties,
};
use smallvec::SmallVec;

use super::{COORDINATOR, EARLY, OrderRow, Reservation, Row, checks};
use crate::bounds::Restored;
use crate::contracts;
use crate::system::machines::Breach;
use crate::system::{Process, RowId, Transition, TurnPlan};

/// What a participant's recovery reads in the coordinator's journal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Journal {
    /// The orders that are decided as commit, in that sequence.
    commits: SmallVec<[u8; 4]>,
    /// For each order, how many of those there were when it was placed.
    commits_before: SmallVec<[u8; 4]>,
}

impl Journal {
    pub(super) fn pack(&self, mut put: impl FnMut(u32)) {
        let Self { commits, commits_before } = self;
        put(commits.len() as u32 | (commits_before.len() as u32) << 6);
        commits.iter().chain(commits_before).for_each(|&number| put(number.into()));
    }

    fn place(&self, order: usize) -> Option<usize> {
        self.commits.iter().position(|&committed| usize::from(committed) == order)
    }

    fn was_committed_before(&self, other: usize, order: usize) -> bool {
        self.place(other).is_some_and(|place| place < self.commits_before[order].into())
    }
}

/// Keeps the journal while a participant's recovery may yet read it. It goes back with the coordinator's database.
pub(super) fn note_commit(transition: &mut Transition<Reservation>, turn: &TurnPlan<Reservation>, previous: RowId) {
    let (system, restore) = (transition.system, &mut transition.state.environment);
    let (world, Row::Order(row)) = (&system.world, system.row(turn.after)) else { return };
    let is_read =
        matches!(world.bounds.restore, Some(Restored::Participant | Restored::Both)) && world.orders.len() > 1;
    if !is_read || restore.is_recovered() || restore.is_backed_up(COORDINATOR) {
        return;
    }
    let Journal { commits, commits_before } = &mut restore.journal;
    commits_before.resize(world.orders.len(), 0);
    if system.row(previous).order().stored.is_none() {
        commits_before[turn.slot] = commits.len() as u8;
    }
    if row.decision() == Some(Decision::Commit) && !commits.contains(&(turn.slot as u8)) {
        commits.push(turn.slot as u8);
    }
}

/// Stops everything and recovers these services, of which one `has_worked` since its restore or not. Says whether the
/// variant made it act otherwise than the sound rules.
pub(super) fn run(transition: &mut Transition<Reservation>, services: &[u8], has_worked: bool) -> bool {
    transition.state.processes.fill(Process::Idle);
    transition.state.network.clear();
    let journal = std::mem::take(&mut transition.state.environment.journal);
    let mut run = Run { transition, journal, may_list: has_worked || services.len() > 1, is_flawed: false };
    run.mend(services);
    if run.transition.system.world.bounds.contracts {
        run.compare_returns(services);
        let recovered = run.transition.state.rows.clone();
        run.mend(services);
        run.transition.report(contracts::repeated_recovery(run.transition.state.rows != recovered));
    }
    run.is_flawed
}

struct Run<'a, 'b> {
    transition: &'a mut Transition<'b, Reservation>,
    journal: Journal,
    /// Whether the stores may disagree in a way that only an operator can settle.
    may_list: bool,
    is_flawed: bool,
}

impl Run<'_, '_> {
    fn mend(&mut self, services: &[u8]) {
        let sites = services.iter().filter_map(|service| usize::from(*service).checked_sub(1));
        let contradicted: Vec<_> = sites.clone().flat_map(|site| self.mend_site(site)).collect();
        let has_coordinator = services.contains(&(COORDINATOR as u8));
        for order in 0..self.transition.system.world.orders.len() {
            if has_coordinator || contradicted.contains(&order) {
                self.mend_order(order, contradicted.contains(&order));
            }
        }
        // The coordinator may have learnt something from another participant.
        if has_coordinator {
            sites.for_each(|site| _ = self.mend_site(site));
        }
    }

    /// A recovered store has each return that the other side had.
    fn compare_returns(&mut self, services: &[u8]) {
        let (system, state) = (self.transition.system, &self.transition.state);
        let is_lost = (0..system.world.orders.len()).any(|order| {
            let row = system.row(state.rows[order]).order();
            let has_return = row.stored.as_ref().is_some_and(|order| order.standing().has_return());
            let holds = (1..).zip(checks::holds(system, state, order)).take(system.world.readable_sites().len());
            holds.filter(|_| !row.is_excused).any(|(service, (_, hold))| match hold.map(|hold| &hold.stage) {
                Some(HoldStage::Returned(_, Returner::Coordinator)) => !has_return,
                Some(HoldStage::Assigned(_)) => has_return && services.contains(&service),
                _ => false,
            })
        });
        self.transition.report(contracts::first(contracts::TRUTHFUL, [(is_lost, "recovery overlooks a return")]));
    }

    /// Gives the orders whose holds it could not bring to where the coordinator has them.
    fn mend_site(&mut self, site: usize) -> Vec<usize> {
        let (system, state) = (self.transition.system, self.transition.state.clone());
        let (world, name) = (&system.world, system.world.sites[site].name());
        let stored = |index| Some((index, Reservation::order(system, &state, index)?));
        let mut orders: Vec<_> = (0..world.orders.len()).filter_map(stored).collect();
        orders.sort_by_key(|(index, order)| (Pass::of(order), self.journal.place(*index)));
        for &(index, order) in &orders {
            let stored = Reservation::inventory(system, &self.transition.state, site).holds[index].stored.as_ref();
            let known = recovery::implied_hold(order, &world.coordinator.database, name, None);
            let dropped =
                known.zip(stored).map(|(known, stored)| recovery::dropped(&world.orders[index], &known, stored));
            dropped.into_iter().flatten().for_each(|signal| _ = self.give(site, signal));
        }
        let mut contradicted = Vec::new();
        for (index, order) in orders {
            let inventory = Reservation::inventory(system, &self.transition.state, site);
            let stored = inventory.holds[index].stored.as_ref();
            let Some(hold) = recovery::implied_hold(order, &world.coordinator.database, name, stored) else { continue };
            self.transition.report(misplanned(order, name, &hold, stored));
            let returns = recovery::returns_before(&hold, stored, &inventory.stock, |other| {
                let other = world.orders.iter().position(|id| id == other).expect("only orders have units");
                let is_pruned = Reservation::order(system, &state, other).is_some_and(|it| it.live().is_none());
                let is_earlier = is_pruned || self.journal.was_committed_before(other, index);
                // A return that the coordinator has not heard of then looks like a second sale.
                self.may_list |= !is_earlier && world.bounds.returns;
                is_earlier
            });
            if !returns.is_empty() && !world.bounds.returns && !world.bounds.order_returns && world.bounds.changes == 0
            {
                self.transition.report(Some(checks::invented_return(&world.orders[index])));
            }
            returns.into_iter().for_each(|signal| _ = self.give(site, signal));
            let signal = participant::Signal::Recover(world.orders[index].clone(), hold);
            contradicted.extend(self.give(site, signal).then_some(index));
        }
        contradicted
    }

    /// Says whether the participant is contradicted.
    fn give(&mut self, site: usize, signal: participant::Signal) -> bool {
        let system = self.transition.system;
        let (world, inventory) = (&system.world, Reservation::inventory(system, &self.transition.state, site));
        let order = world.orders.iter().position(|id| Some(id) == signal.order());
        let reaction =
            world.participate(&world.sites[site], inventory, order, &participant::Input { now: EARLY, signal });
        self.is_flawed |= reaction.flawed;
        self.transition.report(reaction.breach);
        self.transition.put_row(world.orders.len() + site, &reaction.row);
        reaction.outcome == crate::Outcome::Participant(participant::Outcome::Contradicted)
    }

    fn mend_order(&mut self, order: usize, lacks_a_hold: bool) {
        forget_untraced(self.transition, order);
        let (system, state) = (self.transition.system, &self.transition.state);
        let (world, id, holds) = (&system.world, &system.world.orders[order], checks::holds(system, state, order));
        let (read, unread) = holds.split_at(world.readable_sites().len());
        let evidence = Evidence {
            holds: read.iter().filter_map(|&(name, hold)| Some((name.clone(), hold?.clone()))).collect(),
            unread: unread.iter().map(|&(name, _)| name.clone()).collect(),
            since: EARLY,
        };
        let mut row = system.row(state.rows[order]).order().clone();
        for signal in recovery::for_coordinator(&world.coordinator.database, evidence) {
            let reaction = world.coordinate(&row, &coordinator::Input { order: id.clone(), now: EARLY, signal });
            self.is_flawed |= reaction.flawed;
            self.transition.report(reaction.breach);
            row = reaction.row.order().clone();
        }
        if row.stored.is_none() {
            self.transition.check(properties::decided_once(id, row.told.as_deref().and_then(Stored::decision), None));
        }
        let is_listed = row.live().is_some_and(|order| {
            order.stage.is_contradicted() || (lacks_a_hold && order.stage.standing() == Standing::Doubtful)
        });
        row.is_excused |=
            (is_listed && self.may_list) || unread.iter().flat_map(|it| it.1).any(|it| is_ahead(it, &row));
        self.transition.put_row(order, &Row::Order(row));
    }
}

/// The `known` hold has a running change just if its yes was counted, and the `stored` one has let go of what changes dropped.
fn misplanned(order: &Stored, at: &Name, known: &Hold, stored: Option<&Hold>) -> Option<Breach> {
    let order = order.live()?;
    let has_change = known.revision >= order.changes.revision;
    let is_misdated = matches!(&order.stage, Stage::Growing(growth) if growth.votes.contains_key(at) != has_change);
    let older = stored.filter(|stored| stored.decision().is_none() && stored.revision < known.revision);
    let keeps_more = older.iter().flat_map(|it| it.units()).any(|unit| known.units().all(|kept| kept != unit));
    let faults = [
        (is_misdated, "recovery mistakes whether a hold has had a change"),
        (keeps_more, "a unit that a change has dropped is not free in time for another order"),
    ];
    contracts::first(contracts::TRUTHFUL, faults)
}

/// Whether a hold that recovery cannot read has heard something that no other store, and no client, can tell.
fn is_ahead(hold: &Hold, row: &OrderRow) -> bool {
    let decision = row.decision().or(row.told.as_deref().and_then(Stored::decision));
    let Some(order) = &row.stored else { return true };
    (hold.decision().is_some() && decision.is_none())
        || (hold.is_recalled() && !order.standing().has_return())
        || hold.revision > 0
}

/// What a client was told binds only as far as some store that can be read has a trace of it. A commit needs the
/// decision, or every hold.
pub(super) fn forget_untraced(transition: &mut Transition<Reservation>, order: usize) {
    let (system, state) = (transition.system, &transition.state);
    let row = system.row(state.rows[order]).order();
    let holds = &checks::holds(system, state, order)[..system.world.readable_sites().len()];
    let mut holds = holds.iter().map(|(_, hold)| *hold);
    let has_trace = match row.told.as_deref().and_then(Stored::decision) {
        Some(Decision::Commit) => {
            row.decision() == Some(Decision::Commit)
                || holds.clone().flatten().any(|hold| hold.decision() == Some(Decision::Commit))
                || holds.all(|hold| hold.is_some())
        }
        _ => row.stored.is_some() || holds.any(|hold| hold.is_some()),
    };
    if !has_trace {
        transition.state.rows[order] = system.row_id(&Row::Order(OrderRow { told: None, ..row.clone() }));
    }
}
