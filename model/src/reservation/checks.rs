//! Applies the protocol's properties to the model's states and steps, and lists the witnesses.

use std::collections::BTreeMap;

use inlockstep_protocol::reservation::properties::Holds;
use inlockstep_protocol::reservation::{
    Decision, Grant, Hold, HoldState, Order, Phase, Stored, coordinator, participant, properties,
};
use inlockstep_protocol::{Name, OrderId, Property, Violation};
use smallvec::SmallVec;

use super::event::Event;
use super::fence::Watch;
use super::shortcuts::UP_TO_DATE;
use super::{Inventory, Message, OrderRow, Reservation, Route, Row, Site, TIMELY, To, tcommit};
use crate::bounds::{ReservationBounds, Restored};
use crate::contracts::{FRUGAL, TRUTHFUL};
use crate::narration::Narration;
use crate::system::machines::{Breach, WitnessSpec};
use crate::system::{RowId, State, System, Transition, TurnPlan};
use crate::variant::Outcome;
use crate::{Claim, Kind};

/// The safety properties, and last the liveness property.
pub(crate) fn claims(bounds: &ReservationBounds) -> Vec<Claim> {
    let safety =
        [Property::Atomic, Property::Exclusive, Property::Conserved, Property::DecidedOnce, Property::SellsOut];
    let safety = safety.into_iter().map(|property| Claim::of(property, Kind::Safety));
    let has_strays = bounds.strays || bounds.second_database || (bounds.pools > 1 && bounds.returns);
    let strays = has_strays.then_some(Claim::IGNORES_STRAYS);
    let contracts = [TRUTHFUL, FRUGAL].into_iter().filter(|_| bounds.contracts);
    safety
        .chain([tcommit::CLAIM])
        .chain(bounds.is_timed().then_some(TIMELY))
        .chain(bounds.shortcuts.then_some(UP_TO_DATE))
        .chain(strays)
        .chain(contracts)
        .chain([Claim::of(Property::Settles, Kind::Liveness)])
        .collect()
}

/// How many orders the stock can be relied on to serve.
fn room(bounds: &ReservationBounds) -> usize {
    let usable = |(site, &stock): (usize, &u8)| {
        let is_retirable = bounds.restocks && site == 0 && (!bounds.named || stock == bounds.quantity);
        let usable = if bounds.named { stock.min(bounds.quantity) } else { stock };
        usable.saturating_sub(u8::from(is_retirable) + bounds.changes.min(1)) / bounds.quantity
    };
    bounds.stock.iter().enumerate().map(usable).min().unwrap_or(0).into()
}

/// The witnesses that these bounds leave room for.
pub(crate) fn witnesses(bounds: &ReservationBounds) -> Vec<WitnessSpec<Reservation>> {
    use coordinator::Outcome::{
        BadAnswer, Busy, Cancelled, ChangeRefused, Changed, Duplicate, Expired, Extended, Finished, Held, Mismatch,
        Overtaken, Pending, Reduced, Refused, Resent, Resolved, SoldOut, Unanswered, Withdrawn, Woken, WrongDatabase,
    };
    use participant::Outcome::{Added, Adjusted, Assigned, Retired, Retiring, Returned};

    let ends = |name, meaning, phase| {
        WitnessSpec::turn(name, meaning, move |_, outcome, row: &Row| {
            outcome == Outcome::Coordinator(Finished) && row.order().stored.iter().any(|order| order.phase() == phase)
        })
    };
    let orders = |name, meaning, outcome| WitnessSpec::outcome(name, meaning, Outcome::Coordinator(outcome));
    let site = |name, meaning, outcome| WitnessSpec::outcome(name, meaning, Outcome::Participant(outcome));
    let is_ruled = |message: &Message, outcome, _: &Row| {
        matches!(message.to, To::Site(_, participant::Signal::Ruling(_))) && outcome == Outcome::Participant(Assigned)
    };
    let is_repeat = |message: &Message, outcome, _: &Row| {
        matches!(message.to, To::Coordinator(coordinator::Signal::Place(_)))
            && outcome == Outcome::Coordinator(Duplicate)
    };
    let is_from_one_pool = |message: &Message, outcome, row: &Row| {
        let hold = message.order.filter(|_| outcome == Outcome::Participant(Returned));
        let holds = hold.into_iter().flat_map(|order| &row.inventory().holds[order].stored);
        let mut grants = holds.flat_map(Hold::grants);
        matches!(message.to, To::Site(_, participant::Signal::Return { pool: Some(_), .. }))
            && grants.next().is_some_and(Grant::is_back)
            && !grants.any(Grant::is_back)
    };
    let is_overruled = |_: &Message, outcome, row: &Row| {
        outcome == Outcome::Coordinator(Resolved) && row.order().live().is_some_and(|order| order.overruled)
    };
    let has_fence = bounds.restore.is_some() && !bounds.recover;
    let can_commit = bounds.stock.iter().all(|&stock| stock >= bounds.quantity);
    let can_sell_out = usize::from(bounds.orders) > room(&ReservationBounds { changes: 0, ..bounds.clone() });
    let can_change = can_commit && bounds.changes > 0;
    let can_grow = can_change && bounds.stock.iter().all(|&stock| stock > bounds.quantity);
    let can_lack =
        can_change && bounds.stock.iter().any(|&stock| stock <= bounds.quantity.saturating_mul(bounds.orders));
    let is_made = |lines: usize, phase| {
        move |_: &Message, outcome, row: &Row| {
            outcome == Outcome::Coordinator(Changed)
                && row.order().live().is_some_and(|it| it.stage.phase() == phase && it.lines().count() >= lines)
        }
    };
    let grown = bounds.stock.len() * usize::from(bounds.pools) + 1;
    let can_restock = bounds.restocks && bounds.stock[0] > 0 && !bounds.counted;
    let can_end_hold = bounds.retention
        && (can_sell_out || bounds.deadlines || bounds.manual || bounds.returns || bounds.order_returns);
    let is_saved = |_: &Message, outcome, row: &Row| {
        outcome == Outcome::Coordinator(coordinator::Outcome::Confirmed)
            && row.order().live().is_some_and(|order| order.expires_at > super::LATE)
    };
    let is_too_late = |message: &Message, outcome, _: &Row| {
        matches!(message.to, To::Coordinator(coordinator::Signal::Extend(_)))
            && outcome == Outcome::Coordinator(Expired)
    };
    let all = [
        (can_commit, ends("commit", "an order ends committed", Phase::Committed)),
        (can_sell_out || bounds.deadlines || bounds.manual, ends("abort", "an order ends aborted", Phase::Aborted)),
        (can_sell_out, orders("sold-out", "a participant refuses an order", SoldOut)),
        (bounds.deadlines, orders("expired", "an order passes its deadline", Expired)),
        (true, orders("resend", "the coordinator's timer sends a request again", Resent)),
        (
            can_commit && bounds.hold_timer,
            WitnessSpec::turn("inquiry", "a participant learns of a commit by asking", is_ruled),
        ),
        (can_change || (can_commit && bounds.manual), orders("held", "an order waits for its client", Held)),
        (bounds.manual, orders("cancel", "a client cancels an order", Cancelled)),
        (bounds.manual, orders("overtaken", "an order is placed after its cancel", Overtaken)),
        (can_commit && bounds.returns, site("return", "an order returns a unit", Returned)),
        (
            can_commit && bounds.returns && bounds.pools > 1,
            WitnessSpec::turn("pool-return", "an order returns the unit of one pool alone", is_from_one_pool),
        ),
        (can_restock, site("retired", "a free unit leaves its pool", Retired)),
        (
            can_restock && bounds.stock[0] >= bounds.quantity && (!bounds.named || bounds.stock[0] == bounds.quantity),
            site("retiring", "a unit is to leave once it is free", Retiring),
        ),
        (can_restock, site("added", "a retired unit is added again", Added)),
        (bounds.strays, WitnessSpec::turn("repeat", "the same order placed again is recognised", is_repeat)),
        (bounds.strays, orders("mismatch", "an id placed again with other lines is refused", Mismatch)),
        (bounds.bad_answers, orders("bad-answer", "a yes with the wrong units aborts its order", BadAnswer)),
        (bounds.refusals, orders("refused", "a participant refuses with a reason", Refused)),
        (bounds.refusals, orders("unanswered", "an order notes why it has no vote", Unanswered)),
        (bounds.counted && bounds.restocks, site("adjusted", "a counted pool is adjusted", Adjusted)),
        (bounds.extends, orders("extended", "an order's deadline moves", Extended)),
        (
            can_commit && bounds.extends && !bounds.valid_until,
            WitnessSpec::turn("extended-commit", "an extended order commits", is_saved),
        ),
        (bounds.extends, WitnessSpec::turn("late-extension", "an extension finds its order overdue", is_too_late)),
        (
            can_commit && bounds.order_returns,
            orders("order-return", "an order ends returned", coordinator::Outcome::Returned),
        ),
        (can_commit && bounds.returns, orders("notice", "an order hears of a return at a participant", Reduced)),
        (can_grow, WitnessSpec::turn("change", "a held order gets new lines", is_made(grown, Phase::Held))),
        (can_lack, orders("change-refused", "a participant refuses a change", ChangeRefused)),
        (
            can_change && bounds.changes > 1,
            WitnessSpec::turn("refund", "a committed order gives something up", is_made(0, Phase::Committed)),
        ),
        (can_change, orders("busy", "a request waits for a change", Busy)),
        (can_commit && bounds.pending, orders("pending", "an answer is pending", Pending)),
        (bounds.pending, orders("woken", "an order is woken", Woken)),
        (
            can_grow && bounds.pending && bounds.changes > 1,
            orders("withdrawn", "a change ends a pending one", Withdrawn),
        ),
        (bounds.retention, orders("pruned", "an order shrinks to a tombstone", coordinator::Outcome::Pruned)),
        (can_end_hold, site("pruned-hold", "a hold shrinks to a tombstone", participant::Outcome::Pruned)),
        (bounds.erases(), orders("erased", "an order is erased", coordinator::Outcome::Erased)),
        (bounds.second_database, orders("wrong-database", "a second database's answer is refused", WrongDatabase)),
        (
            matches!(bounds.restore, Some(Restored::Coordinator | Restored::Both)) && (bounds.recover || can_commit),
            orders("resolve", "an operator ends a doubtful order", Resolved),
        ),
        (
            has_fence,
            WitnessSpec::event("roll-call", "a restored store has all that a peer knows of", |_, event| {
                matches!(event, Event::RollCall { .. })
            }),
        ),
        (
            has_fence,
            WitnessSpec::event("fence", "a roll call fences a restored store", |_, event| {
                matches!(event, Event::Fence { by: None, .. })
            }),
        ),
        (
            can_commit && has_fence,
            WitnessSpec::event("late-fence", "a message fences a restored store", |_, event| {
                matches!(event, Event::Fence { by: Some(_), .. })
            }),
        ),
        (
            can_commit
                && bounds.restore == Some(Restored::Both)
                && bounds.stock.len() > 1 + usize::from(bounds.external),
            WitnessSpec::turn("overrule", "an operator ends a contradicted order", is_overruled),
        ),
        (
            bounds.instances > 1 || bounds.participant_instances > 1 || (can_commit && bounds.application > 0),
            WitnessSpec::conflict(),
        ),
        (
            bounds.power_cuts > 0,
            WitnessSpec::event("power-cut", "a power cut takes a commit", |_, event| {
                matches!(event, Event::PowerCut { .. })
            }),
        ),
        (
            can_commit && bounds.application > 0 && !bounds.counted,
            WitnessSpec::turn(
                "reported",
                "an order is assigned a row that the application has changed",
                |_, _, row| matches!(row, Row::Site(inventory) if inventory.table.has_reports()),
            ),
        ),
        (bounds.crashes > 0, WitnessSpec::crash()),
    ];
    all.into_iter().filter_map(|(has_room, witness)| has_room.then_some(witness)).collect()
}

/// An order's hold at each participant.
pub(super) fn holds<'a>(
    system: &'a System<Reservation>,
    state: &State<Reservation>,
    order: usize,
) -> SmallVec<[(&'a Name, Option<&'a Hold>); 4]> {
    let hold = |site| Reservation::inventory(system, state, site).holds[order].stored.as_ref();
    system.world.sites.iter().enumerate().map(|(index, site)| (site.name(), hold(index))).collect()
}

pub(super) fn state(system: &System<Reservation>, state: &State<Reservation>, breaches: &mut Vec<Breach>) {
    let world = &system.world;
    let mut orders: SmallVec<[_; 4]> = SmallVec::new();
    for (index, id) in world.orders.iter().enumerate() {
        let row = system.row(state.rows[index]).order();
        let order = row.stored.as_ref();
        orders.push(order);
        if !is_judged(system, state, index) {
            continue;
        }
        // A client can be shown whatever is stored.
        let mut holds = holds(system, state, index);
        // Recovery could not read an external participant's lines, so only its decision can be compared.
        if world.bounds.external && row.told.is_some() {
            breaches.extend(holds.pop().and_then(|(at, hold)| unfollowed(id, row, at, hold?)));
        }
        let atomic = properties::atomic(id, order, &holds).err().map(Breach::from);
        breaches.extend(atomic.or_else(|| misreported(id, row.live()?, &holds)));
        if let Some(order) = row.live().filter(|_| world.bounds.changes > 0 || world.bounds.returns) {
            let changes =
                holds.iter().filter_map(|(at, hold)| properties::atomic_change(id, order, at, (*hold)?).err());
            breaches.extend(changes.map(Breach::from).chain(world.miscounted(id, order)));
        }
        let returns = holds.iter().filter_map(|(at, hold)| Some(properties::atomic_return(id, at, (*hold)?, order)));
        // A coordinator that is simply started is bound only by a decision that some participant has followed.
        let is_followed = |told: &&Stored| holds.iter().flat_map(|it| it.1).any(|it| it.decision() == told.decision());
        // And that decision may have been under way while the order was changed.
        let is_changed = row.live().is_some_and(|order| order.changes.revision > 0);
        let told = row.told.as_deref().filter(|told| world.bounds.recover || (is_followed(told) && !is_changed));
        let word = told.map(|told| properties::kept_word(id, told, order));
        breaches.extend(returns.chain(word).filter_map(Result::err).map(Breach::from));
    }
    breaches.extend(sold_twice(system, state));
    let room = if state.environment.may_undersell
        || world.bounds.application > 0
        || !(0..orders.len()).all(|order| is_judged(system, state, order))
    {
        0
    } else {
        room(&world.bounds)
    };
    breaches.extend(properties::sells_out(&orders, room).err().map(Breach::from));
    for (index, (site, &row)) in world.sites.iter().zip(&state.rows[orders.len()..]).enumerate() {
        let found = world.site_breaches.get(&(index, row), || world.audit(site, system.row(row).inventory()));
        breaches.extend_from_slice(found);
    }
}

/// Whether an order must agree with its holds. It need not while a store is found out, or once it is an operator's to settle.
fn is_judged(system: &System<Reservation>, state: &State<Reservation>, order: usize) -> bool {
    !state.environment.is_found_out() && !system.row(state.rows[order]).order().is_excused
}

fn unfollowed(id: &OrderId, row: &OrderRow, at: &Name, hold: &Hold) -> Option<Breach> {
    let (decision, is_final) = (row.decision()?, row.stored.as_ref()?.standing().is_final());
    let fact = format!("order {id} is decided as {decision}, and its hold at {at} is {}", hold.state());
    hold.decision()
        .map_or(is_final, |followed| followed != decision)
        .then(|| Breach { property: Property::Atomic.name(), fact })
}

/// `exclusive` as clients see it, since a participant that has gone back knows of only one of the two orders. Only a yes
/// that was still under way at the roll call may lead to this, and then recovery must list one of them.
fn sold_twice(system: &System<Reservation>, state: &State<Reservation>) -> Option<Breach> {
    let (world, restore) = (&system.world, &state.environment);
    // An order shows a unit until it hears of its return.
    if !restore.is_restored || world.bounds.returns || restore.watch.as_ref().is_some_and(Watch::is_found_out_late) {
        return None;
    }
    let mut buyers = BTreeMap::new();
    for (id, row) in world.orders.iter().zip(&state.rows).map(|(id, row)| (id, system.row(*row).order())) {
        let keeps = |order: &&Order| !row.is_excused && !order.stage.standing().has_return();
        let order = row.live().filter(|_| row.decision() == Some(Decision::Commit)).filter(keeps);
        for entry in order.into_iter().flat_map(Order::lines) {
            let pool = &entry.line.pool;
            if let Some((unit, first)) = entry.units().find_map(|unit| Some((unit, buyers.insert((pool, unit), id)?))) {
                let fact = format!("unit {unit} of pool {pool} is in two committed orders, {first} and {id}");
                return Some(Breach { property: Property::Exclusive.name(), fact });
            }
        }
    }
    None
}

pub(super) fn invented_return(order: &OrderId) -> Breach {
    let fact = format!("recovery makes up a return, to give order {order} a unit that was sold twice");
    Breach { property: Property::Exclusive.name(), fact }
}

/// A store that a peer knows to have gone back must be fenced, and then recovered.
pub(super) fn unrecovered(system: &System<Reservation>, state: &State<Reservation>) -> Option<Violation> {
    let watch = state.environment.watch.as_ref().filter(|watch| watch.is_found_out())?;
    let name = &system.services[usize::from(watch.service)].name;
    let detail = format!("{name} has gone back, and is not recovered");
    Some(Violation { property: Property::Settles, subject: name.clone(), detail })
}

/// A client is shown an order as its lines. Those of a committed order have the units that were assigned. Once it has
/// changed, they are not one for each grant.
fn misreported(id: &OrderId, order: &Order, holds: &Holds<'_>) -> Option<Breach> {
    let is_shown = |&&(name, hold): &&(&Name, Option<&Hold>)| {
        let assigned = hold.into_iter().flat_map(Hold::grants).map(|grant| (grant.pool(), grant.units()));
        let lines = order.lines_at(name).map(|entry| (&entry.line.pool, entry.granted));
        hold.is_some_and(|hold| hold.is_pruned() || order.changes.revision > 0 || lines.eq(assigned))
    };
    let (name, _) = holds.iter().filter(|_| order.stage.phase() == Phase::Committed).find(|hold| !is_shown(hold))?;
    let fact = format!("order {id} is shown to its client without the units that {name} has assigned it");
    Some(Breach { property: Property::Atomic.name(), fact })
}

impl Reservation {
    fn audit(&self, site: &Site, inventory: &Inventory) -> Vec<Breach> {
        let mut results = Vec::new();
        let mut claims = BTreeMap::<_, Vec<_>>::new();
        for (name, pool) in &inventory.stock.pools {
            let Some(units) = pool.units() else { continue };
            let is_own = !pool.is_in_table;
            results.extend(is_own.then(|| properties::conserved(name, pool.counts(), pool.stocked, pool.retired)));
            claims.extend(units.keys().map(|unit| ((name, unit), Vec::new())));
        }
        for (order, hold) in self.orders.iter().zip(&inventory.holds) {
            let units: Vec<_> = hold.stored.iter().flat_map(Hold::units).collect();
            results.push(properties::exclusive_order(
                order,
                site.name(),
                u64::from(self.bounds.quantity) * u64::from(self.bounds.pools) + u64::from(self.bounds.changes.min(1)),
                units.len() as u64,
            ));
            units.into_iter().for_each(|unit| claims.entry(unit).or_default().push(order));
        }
        for ((pool, unit), claims) in claims {
            results.push(properties::exclusive_unit(pool, unit, inventory.stock.unit(pool, unit), &claims));
        }
        let mut oversold = None;
        for (name, pool) in &inventory.stock.pools {
            let Some(balance) = pool.balance() else { continue };
            let taken = |state| {
                let holds = inventory.holds.iter().flat_map(|hold| &hold.stored).filter(|hold| hold.state() == state);
                holds.flat_map(Hold::grants).filter(|grant| grant.pool() == name).map(Grant::kept_amount).sum()
            };
            let added = inventory
                .adjustments
                .iter()
                .filter(|((of, _), _)| of == name)
                .map(|(_, add)| add.max(&0).unsigned_abs());
            results.push(properties::exclusive_amounts(
                name,
                balance,
                taken(HoldState::Held),
                taken(HoldState::Assigned),
            ));
            if !pool.is_in_table {
                results.push(properties::conserved_amounts(name, balance, (pool.stocked, pool.retired), added.sum()));
            }
            // Only a participant's recovery may find that.
            if pool.deficit() > 0 && !matches!(self.bounds.restore, Some(Restored::Participant | Restored::Both)) {
                let fact = format!("the orders of pool {name} have {} more than it has", pool.deficit());
                oversold = Some(Breach { property: Property::Exclusive.name(), fact });
            }
        }
        results
            .into_iter()
            .filter_map(Result::err)
            .map(Breach::from)
            .chain(oversold)
            .chain(inventory.table.audit(&inventory.stock))
            .collect()
    }
}

pub(super) fn step(transition: &mut Transition<Reservation>, turn: &TurnPlan<Reservation>, previous: RowId) {
    let (system, message) = (transition.system, transition.system.message(turn.message));
    if message.is_stray || message.route == Route::ToSecond {
        let fact = format!("{} changes what is stored", system.world.noun(message));
        transition.check(Err(Breach { property: Claim::IGNORES_STRAYS.name, fact }));
    }
    let Some(order) = message.order.filter(|_| message.route != Route::ToSecond) else { return };
    let id = &system.world.orders[order];
    match (message.to.site(), system.row(previous)) {
        (Some(_), _) if !is_judged(system, &transition.state, order) => {}
        (None, previous) if previous.order().is_excused => {}
        (Some(site), previous) => {
            let before = previous.inventory().holds[order].stored.as_ref();
            let refines = tcommit::step(id, site, before, &holds(system, &transition.state, order));
            transition.check(refines);
        }
        (None, previous) => {
            let (earlier, after) = (previous.order().decision(), system.row(turn.after).order());
            transition.check(properties::decided_once(id, earlier, after.stored.as_ref()));
            if let Some(decided) = after.live().filter(|_| earlier != after.decision()) {
                transition.check(properties::atomic_units(id, decided));
            }
        }
    }
}

/// A coordinator would commit on this yes, with units that are not the ones that its order asks for.
pub(super) fn stray_yes(transition: &mut Transition<Reservation>, yes: &Message) {
    let order = &transition.system.world.orders[yes.order.expect("a reply names its order")];
    let fact = format!("another order with the id {order} gets a yes, with the units of the first");
    transition.check(Err(Breach { property: Property::Atomic.name(), fact }));
}

pub(super) fn settled(system: &System<Reservation>, state: &State<Reservation>, order: usize) -> Result<(), Violation> {
    let (id, row) = (&system.world.orders[order], system.row(state.rows[order]).order());
    properties::settled(id, row.stored.as_ref(), &holds(system, state, order))
}
