//! An application that shares the first participant's database, and acts on its table between any two stages of a turn.

use inlockstep_protocol::PoolName;
use inlockstep_protocol::reservation::participant::Signal;
use inlockstep_protocol::reservation::stock::Pool;
use inlockstep_protocol::reservation::table::{self, Share, Write};

use super::table::{Columns, Key};
use super::{COORDINATOR, Inventory, Reservation, Row, Site, To};
use crate::narration::Description;
use crate::system::machines::{Breach, Party};
use crate::system::{Process, RowId, State, System, Transition, TurnPlan};
use crate::variant::Lapse;
use crate::view::MarkKind;

/// What the application does to the first pool, and to the row of the unit at this position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deed {
    /// Whatever the row shows, since an application need not look.
    Sell(u8),
    /// It clears the row, or inserts it again.
    Free(u8),
    Delete(u8),
    SellOne,
    AddOne,
}

pub(super) fn first_inventory(world: &Reservation, site: &Site) -> Inventory {
    let mut inventory = world.empty_inventory();
    for name in &site.pools {
        let pool = if world.bounds.counted { Pool::counted() } else { Pool::of_units() };
        inventory.stock.pools.insert(name.clone(), Pool { is_in_table: true, ..pool });
        if world.bounds.counted {
            inventory.table.amounts.insert(name.clone(), site.units.len() as i64);
        } else {
            inventory.table.rows.extend(site.units.iter().map(|id| ((name.clone(), id.clone()), Columns::Free)));
        }
    }
    inventory
}

impl Site {
    fn key(&self, unit: u8) -> Key {
        (self.pools[0].clone(), self.units[usize::from(unit)].clone())
    }
}

pub(super) fn deeds(system: &System<Reservation>, state: &State<Reservation>) -> impl Iterator<Item = Deed> {
    let (world, table) = (&system.world, &Reservation::inventory(system, state, 0).table);
    let (site, mut deeds) = (&world.sites[0], Vec::new());
    if table.acts >= world.bounds.application {
        return deeds.into_iter();
    }
    if let Some(&amount) = table.amounts.get(&site.pools[0]) {
        deeds.extend((amount > 0).then_some(Deed::SellOne).into_iter().chain([Deed::AddOne]));
        return deeds.into_iter();
    }
    for unit in 0..site.units.len() as u8 {
        let columns = table.rows.get(&site.key(unit));
        deeds.extend(columns.is_some_and(|it| *it != Columns::Sold).then_some(Deed::Sell(unit)));
        deeds.extend((columns != Some(&Columns::Free)).then_some(Deed::Free(unit)));
        deeds.extend(columns.map(|_| Deed::Delete(unit)));
    }
    deeds.into_iter()
}

/// Says whether a flaw lets a turn go on, whose commit this deed should have got refused.
pub(super) fn act(transition: &mut Transition<Reservation>, deed: Deed) -> bool {
    let (system, state) = (transition.system, &mut transition.state);
    let (site, slot) = (&system.world.sites[0], system.world.orders.len());
    let mut inventory = Reservation::inventory(system, state, 0).clone();
    let table = &mut inventory.table;
    table.acts += 1;
    match deed {
        Deed::Sell(unit) => _ = table.rows.insert(site.key(unit), Columns::Sold),
        Deed::Free(unit) => _ = table.rows.insert(site.key(unit), Columns::Free),
        Deed::Delete(unit) => _ = table.rows.remove(&site.key(unit)),
        Deed::SellOne => *table.amounts.entry(site.pools[0].clone()).or_default() -= 1,
        Deed::AddOne => *table.amounts.entry(site.pools[0].clone()).or_default() += 1,
    }
    // It raises no revision. Only the conditions of a turn's own writes can notice it.
    let (is_unchecked, mut is_flawed) = (system.world.variant.has(Lapse::UncheckedUpdate), false);
    for process in &mut state.processes {
        let Process::Stepped(turn, done) = *process else { continue };
        let turn = system.turn(turn);
        let To::Site(0, signal) = &system.message(turn.message).to else { continue };
        let (before, after) = (system.row(turn.before).inventory(), system.row(turn.after).inventory());
        let writes = writes(before, after, system.message(turn.message).order, signal);
        let is_open = turn.commit_at().is_some_and(|commit| commit >= done);
        if is_open && writes.iter().any(|(pool, write)| inventory.table.refuses(&before.stock, pool, write)) {
            is_flawed = is_unchecked;
            *process = if is_unchecked { *process } else { Process::Refused(turn.message) };
        }
    }
    state.rows[slot] = system.row_id(&Row::Site(inventory));
    is_flawed
}

fn writes(before: &Inventory, after: &Inventory, order: Option<usize>, signal: &Signal) -> Vec<(PoolName, Write)> {
    let [had, has] = [before, after].map(|it| Share::of(order.and_then(|order| it.holds[order].stored.as_ref())));
    let mut writes = table::writes(&had, &has, signal.retires());
    writes.retain(|(pool, _)| after.stock.is_in_table(pool));
    writes
}

/// Makes the writes of a turn, which has loaded `before`, to the table of `after`.
pub(super) fn write(
    world: &Reservation,
    after: &mut Inventory,
    before: &Inventory,
    order: Option<usize>,
    signal: &Signal,
) -> Vec<Breach> {
    let Some(id) = order.filter(|_| world.bounds.application > 0).map(|order| &world.orders[order]) else {
        return Vec::new();
    };
    let writes = writes(before, after, order, signal);
    let breaches =
        writes.iter().filter_map(|(pool, write)| after.table.write(&before.stock, id, pool, write)).collect();
    after.table.end_reports(&after.stock);
    breaches
}

/// A commit writes to the table as that is now, and not as its turn has loaded it.
pub(super) fn write_rows(transition: &mut Transition<Reservation>, turn: &TurnPlan<Reservation>, previous: RowId) {
    let (system, message) = (transition.system, transition.system.message(turn.message));
    let (To::Site(0, signal), 1..) = (&message.to, system.world.bounds.application) else { return };
    let table = system.row(previous).inventory().table.clone();
    let mut after = Inventory { table, ..system.row(turn.after).inventory().clone() };
    for breach in write(&system.world, &mut after, system.row(turn.before).inventory(), message.order, signal) {
        transition.report(Some(breach));
    }
    transition.state.rows[turn.slot] = system.row_id(&Row::Site(after));
}

pub(super) fn describe(system: &System<Reservation>, before: &State<Reservation>, deed: Deed) -> Description {
    let (site, table) = (&system.world.sites[0], &Reservation::inventory(system, before, 0).table);
    let row = |unit| format!("the row of {} {}", site.noun, site.key(unit).1);
    let (what, label) = match deed {
        Deed::Sell(unit) => (format!("marks {} as sold", row(unit)), "row sold"),
        Deed::Free(unit) if table.rows.contains_key(&site.key(unit)) => (format!("frees {}", row(unit)), "row freed"),
        Deed::Free(unit) => (format!("inserts {}", row(unit)), "row added"),
        Deed::Delete(unit) => (format!("deletes {}", row(unit)), "row deleted"),
        Deed::SellOne => (format!("sells 1 from the row of {}", site.pools[0]), "1 sold"),
        Deed::AddOne => (format!("adds 1 to the row of {}", site.pools[0]), "1 added"),
    };
    let sentence = format!("the application {what}, in the database of {}", site.name());
    Description::new(sentence).mark(Party::Service(COORDINATOR + 1), MarkKind::Note, label)
}
