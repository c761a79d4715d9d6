//! The world of reservation: `orders` coordinates interchangeable orders, each for the same number of units from every
//! participant.

mod application;
mod changes;
mod checks;
mod clients;
mod contracts;
mod deadlines;
mod event;
mod fence;
mod machines;
mod moves;
mod narration;
mod power;
mod probes;
mod recovery;
mod restore;
mod shortcuts;
mod symmetry;
mod table;
mod tcommit;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::reservation::stock::Stock;
use inlockstep_protocol::reservation::{Confirm, Decision, Hold, Line, Order, Placement, Quote, Stored, Terms, Want};
use inlockstep_protocol::{AdjustmentId, Name, OrderId, PoolName, Time, UnitId, Violation};

pub(crate) use self::checks::{claims, witnesses};
use self::deadlines::{EARLY, TTL};
pub(crate) use self::deadlines::{LATE, TIMELY};
use self::event::Event;
use self::restore::Restore;
use self::table::Table;
use crate::bounds::ReservationBounds;
use crate::stores::Told;
use crate::system::machines::{Address, Breach, Party, Reaction, Service, WitnessSpec};
use crate::system::{Action, Machines, Memo, MessageId, RowId, State, System, Transition, TurnPlan, World};
use crate::{Stores, Variant};

/// The coordinator's position among the services. The participants follow.
const COORDINATOR: usize = 0;

/// The id of the coordinator's database.
pub(crate) const DATABASE: &str = "orders-db";

/// The id of the adjustment that makes each counted pool.
const FIRST_ADJUSTMENT: &str = "first";

/// A value that an erasure must remove.
const PRIVATE: &str = r#""private""#;

pub(crate) struct Reservation {
    bounds: ReservationBounds,
    variant: Variant,
    coordinator: Coordinator,
    sites: Vec<Site>,
    orders: Vec<OrderId>,
    placement: Arc<Placement>,
    /// What each participant's row breaks on its own.
    site_breaches: Memo<(usize, RowId), Vec<Breach>>,
}

/// A participant, and its pools of the same units.
struct Site {
    participant: Participant,
    pools: Vec<PoolName>,
    /// What one unit is called.
    noun: &'static str,
    units: Vec<UnitId>,
}

/// Order `o` has slot `o`. Each participant's whole database is one of the slots that follow, and a second
/// database has the last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Row {
    Order(OrderRow),
    Site(Inventory),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct OrderRow {
    stored: Option<Stored>,
    /// Whether its timer is armed.
    armed: bool,
    /// The order as its client last saw it before a restore. No machine sees this.
    told: Option<Box<Stored>>,
    /// Whether a restore has left it to an operator, or recovery could not read what it needed. It may disagree with its holds
    /// then. No machine sees this either.
    is_excused: bool,
    /// With `shortcuts`, all that was stored before, which an instance may remember.
    earlier: Vec<Option<Stored>>,
}

/// A hold, and whether its timer is armed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Timed {
    stored: Option<Hold>,
    armed: bool,
    /// As an order's.
    earlier: Vec<Option<Hold>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Inventory {
    /// One for each order.
    holds: Vec<Timed>,
    stock: Stock,
    adjustments: BTreeMap<(PoolName, AdjustmentId), i64>,
    /// The application's table in the same database, if the pools are in one.
    table: Table,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Message {
    order: Option<usize>,
    /// Whether it must change nothing.
    is_stray: bool,
    to: To,
    route: Route,
}

/// Between which databases a message travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Route {
    /// Those that both ends have pinned. A client's request counts as one of these.
    Pinned,
    /// From an instance on a second database.
    FromSecond,
    /// To the first participant's instance on a second database.
    ToSecond,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum To {
    Coordinator(coordinator::Signal),
    Site(usize, participant::Signal),
}

impl To {
    fn prunes(&self) -> bool {
        matches!(self, Self::Coordinator(coordinator::Signal::Prune) | Self::Site(_, participant::Signal::Prune(_)))
    }

    /// The participant that it goes to, unless that is the coordinator.
    fn site(&self) -> Option<usize> {
        if let Self::Site(site, _) = self { Some(*site) } else { None }
    }
}

impl Message {
    fn new(order: Option<usize>, to: To) -> Self {
        Self { order, is_stray: false, to, route: Route::Pinned }
    }

    fn stray(self) -> Self {
        Self { is_stray: true, ..self }
    }
}

impl OrderRow {
    fn live(&self) -> Option<&Order> {
        self.stored.as_ref()?.live()
    }

    fn decision(&self) -> Option<Decision> {
        self.stored.as_ref()?.decision()
    }
}

impl Row {
    fn order(&self) -> &OrderRow {
        let Self::Order(order) = self else { unreachable!("the slot is an order's") };
        order
    }

    fn inventory(&self) -> &Inventory {
        let Self::Site(inventory) = self else { unreachable!("the slot is a participant's") };
        inventory
    }
}

pub(crate) fn id<T: std::str::FromStr<Err: std::fmt::Debug>>(text: impl ToString) -> T {
    text.to_string().parse().expect("the model's names are valid")
}

impl Site {
    fn new(index: usize, stock: u8, pools: u8) -> Self {
        let (name, noun) = match index {
            0 => (id("store"), "packet"),
            1 => (id("delivery"), "agent"),
            2 => (id("billing"), "voucher"),
            _ => (id(format_args!("supplier{}", index + 1)), "unit"),
        };
        Self {
            participant: Participant { name, hold_timer: Duration::from_secs(10) },
            pools: (1..=pools)
                .map(|pool| id(if pool == 1 { format!("{noun}s") } else { format!("{noun}s{pool}") }))
                .collect(),
            noun,
            units: (1..=stock).map(|number| id(format_args!("{}{number}", &noun[..1]))).collect(),
        }
    }

    fn name(&self) -> &Name {
        &self.participant.name
    }
}

/// What every client orders.
fn placement(bounds: &ReservationBounds, sites: &[Site]) -> Placement {
    let line = |site: &Site, pool: &PoolName| {
        let want = match site.units.rchunks_exact(bounds.quantity.into()).next() {
            _ if bounds.counted => Want::Amount(bounds.quantity.into()),
            Some(last) if bounds.named => Want::Named(last.into()),
            _ => Want::Any(bounds.quantity.into()),
        };
        Line::wanting(site.name().clone(), pool.clone(), want)
    };
    let terms = Terms {
        lines: sites.iter().flat_map(|site| site.pools.iter().map(|pool| line(site, pool))).collect(),
        confirm: if bounds.manual || bounds.changes > 0 { Confirm::Manual } else { Confirm::Auto },
        ..Terms::default()
    };
    let route: Vec<_> = sites.iter().map(|site| site.name().clone()).collect();
    let mut placement = Placement::new(terms, &route, TTL).expect("the model's order is valid");
    if bounds.erases() {
        let Terms { lines, metadata, .. } = &mut placement.terms;
        (*metadata, lines[0].data) = (Some(id(PRIVATE)), Some(id(PRIVATE)));
        lines[0].quote = Some(Quote { collection: id("prices"), key: id("k"), version: None });
        placement.stamps = vec![(Version(1), id(PRIVATE))];
    }
    placement
}

/// The participants, in reserving order.
pub(crate) fn participants(bounds: &ReservationBounds) -> Vec<Name> {
    (0..bounds.stock.len()).map(|index| Site::new(index, 0, 0).name().clone()).collect()
}

impl Reservation {
    pub fn new(bounds: &ReservationBounds, variant: Variant) -> Self {
        let sites: Vec<_> =
            bounds.stock.iter().enumerate().map(|(index, &stock)| Site::new(index, stock, bounds.pools)).collect();
        Self {
            coordinator: Coordinator { database: id(DATABASE) },
            orders: (1..=bounds.orders).map(id).collect(),
            placement: Arc::new(placement(bounds, &sites)),
            site_breaches: Memo::default(),
            bounds: bounds.clone(),
            variant,
            sites,
        }
    }

    fn order<'a>(system: &'a System<Self>, state: &State<Self>, order: usize) -> Option<&'a Stored> {
        system.row(state.rows[order]).order().stored.as_ref()
    }

    fn inventory<'a>(system: &'a System<Self>, state: &State<Self>, site: usize) -> &'a Inventory {
        system.row(state.rows[system.world.orders.len() + site]).inventory()
    }

    fn empty_inventory(&self) -> Inventory {
        Inventory { holds: vec![Timed::default(); self.orders.len()], ..Inventory::default() }
    }

    /// The participants that have a store which recovery can read.
    fn readable_sites(&self) -> &[Site] {
        &self.sites[..self.sites.len() - usize::from(self.bounds.external)]
    }

    fn site_named(&self, name: &Name) -> Option<usize> {
        self.sites.iter().position(|site| site.name() == name)
    }
}

impl Machines for Reservation {
    type Row = Row;
    type Message = Message;
    /// What the clock read.
    type Note = Time;
    type Environment = Restore;
    type Event = Event;

    fn services(&self) -> Vec<Service> {
        let service =
            |name: &str, instances| Service { name: name.into(), instances, starts_later: false, is_observable: false };
        let sites =
            self.sites.iter().map(|site| service(site.name().as_str(), self.bounds.participant_instances.into()));
        let second = self.bounds.second_database.then(|| service(&format!("second-{}", self.sites[0].name()), 1));
        [service("orders", self.bounds.instances.into())].into_iter().chain(sites).chain(second).collect()
    }

    fn witnesses(&self) -> Vec<WitnessSpec<Self>> {
        witnesses(&self.bounds)
    }

    fn is_shared(&self, service: usize) -> bool {
        self.bounds.application > 0 && service == COORDINATOR + 1
    }

    fn is_too_large_to_prune(&self) -> bool {
        let is_heavy = self.bounds.orders > 2 && self.bounds.stock.iter().any(|&units| units > 8);
        is_heavy || self.bounds.shortcuts || self.bounds.orders > 5 || self.sites.len() > 8
    }

    fn initial_rows(&self) -> Vec<Row> {
        let empty = self.empty_inventory();
        let stocked = self.sites.iter().enumerate().map(|(index, site)| {
            if self.is_shared(index + 1) {
                return Row::Site(application::first_inventory(self, site));
            }
            site.pools.iter().fold(Row::Site(empty.clone()), |row, pool| {
                let add = match self.bounds.counted {
                    true => participant::Signal::Adjust(pool.clone(), id(FIRST_ADJUSTMENT), site.units.len() as i64),
                    false => participant::Signal::Add(pool.clone(), site.units.clone()),
                };
                self.participate(site, row.inventory(), None, &participant::Input { now: EARLY, signal: add }).row
            })
        });
        let second = self.bounds.second_database.then(|| Row::Site(empty.clone()));
        self.orders.iter().map(|_| Row::Order(OrderRow::default())).chain(stocked).chain(second).collect()
    }

    fn address(&self, message: &Message) -> Address {
        use participant::Signal::{Request, Ruling};

        let from = match &message.to {
            _ if message.is_stray => Party::Client,
            _ if message.route == Route::FromSecond => Party::Service(self.sites.len() + 1),
            To::Coordinator(coordinator::Signal::Timer) | To::Site(_, participant::Signal::Timer(_)) => Party::Timer,
            to if to.prunes() => Party::Timer,
            To::Coordinator(signal) => {
                let site = signal.participant().and_then(|from| self.site_named(from));
                site.map_or(Party::Client, |site| Party::Service(site + 1))
            }
            To::Site(_, Request(_) | Ruling(_)) => Party::Service(COORDINATOR),
            To::Site(..) => Party::Client,
        };
        let (to, slot) = match message.to.site() {
            None => (COORDINATOR, message.order),
            Some(site) => {
                let site = if message.route == Route::ToSecond { self.sites.len() } else { site };
                (site + 1, Some(self.orders.len() + site))
            }
        };
        Address { from, to: Party::Service(to), subject: message.order, slot }
    }

    fn external_inputs(&self, slot: usize, row: &Row) -> Vec<Message> {
        match row {
            Row::Order(order) => self.at_coordinator(slot, order),
            Row::Site(_) if slot == self.orders.len() + self.sites.len() => Vec::new(),
            Row::Site(inventory) => self.at_site(slot - self.orders.len(), inventory),
        }
    }

    fn react(&self, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        self.reactions(row, message)
    }

    fn pack(&self, restore: &Restore, put: impl FnMut(u32)) {
        restore.pack(put);
    }

    /// A backup tells one order from another, and so do unsynced commits, changes and an application's table.
    fn symmetric_subjects(&self) -> usize {
        let ReservationBounds { restore, power_cuts, changes, application, .. } = self.bounds;
        if restore.is_some() || power_cuts > 0 || changes > 0 || application > 0 { 0 } else { self.orders.len() }
    }

    fn anonymous_row(&self, row: &Row, order: Option<usize>) -> Row {
        symmetry::row(&self.orders, row, order)
    }

    fn anonymous_message(&self, message: &Message) -> Message {
        symmetry::message(message)
    }
}

impl World for Reservation {
    fn committed(transition: &mut Transition<Self>, turn: &TurnPlan<Self>, previous: RowId) {
        application::write_rows(transition, turn, previous);
        checks::step(transition, turn, previous);
        fence::note_commit(transition, turn);
        recovery::note_commit(transition, turn, previous);
        power::note_commit(transition, turn, previous);
    }

    fn send(transition: &mut Transition<Self>, message: MessageId) {
        match transition.system.message(message) {
            yes @ Message { is_stray: true, .. } => checks::stray_yes(transition, yes),
            _ => fence::send(transition, message),
        }
    }

    /// A restore looks at what is in flight.
    fn is_monotonic(&self) -> bool {
        self.bounds.restore.is_none()
    }

    fn admits(system: &System<Self>, state: &State<Self>, message: MessageId) -> bool {
        fence::admits(system, state, message)
    }

    fn acts(transition: &mut Transition<Self>, turn: &TurnPlan<Self>) {
        fence::hear(transition, turn);
    }

    fn tidy(system: &System<Self>, state: &mut State<Self>) {
        fence::tidy(system, state);
    }

    /// Pruning takes a row to change by turns alone. That holds of a message that recovery drops before any row goes back.
    /// A second database's messages are kept too, so that their refusal is a step that can be seen and replayed.
    fn is_relevant(system: &System<Self>, state: &State<Self>, message: MessageId) -> Option<bool> {
        let Restore { watch, power, .. } = &state.environment;
        let may_go_back = watch.as_ref().is_some_and(|watch| watch.store == fence::Store::Whole);
        let may_go_back = may_go_back || state.environment.is_recovered() || power.may_fail(&system.world);
        // What an application will do is no future of a row that pruning knows.
        (may_go_back || system.world.bounds.application > 0 || system.message(message).route != Route::Pinned)
            .then_some(true)
    }

    fn events(system: &System<Self>, state: &State<Self>, actions: &mut Vec<Action<Event>>) {
        actions.extend(restore::events(system, state).into_iter().map(Action::Event));
        actions.extend(application::deeds(system, state).map(|deed| Action::Event(Event::Application(deed))));
        let cuts = state.environment.power.cuts();
        actions.extend(cuts.map(|(service, commits)| Action::Event(Event::PowerCut { service, commits })));
    }

    fn is_fault(event: Event) -> bool {
        matches!(event, Event::Restore(_) | Event::Wipe(_) | Event::PowerCut { .. } | Event::Application(_))
    }

    fn is_flawed(system: &System<Self>, before: &State<Self>, action: Action<Event>, _: &State<Self>) -> bool {
        matches!(action, Action::Event(event) if restore::apply(&mut Transition::new(system, before.clone(), None), event))
    }

    fn apply_event(transition: &mut Transition<Self>, event: Event) {
        restore::apply(transition, event);
    }

    fn check_state(system: &System<Self>, state: &State<Self>, breaches: &mut Vec<Breach>) {
        checks::state(system, state, breaches);
    }

    fn unmet_goals(system: &System<Self>, state: &State<Self>) -> impl Iterator<Item = Violation> {
        let orders = (0..system.world.orders.len()).filter_map(|order| checks::settled(system, state, order).err());
        orders.chain(checks::unrecovered(system, state))
    }

    fn told(system: &System<Self>, state: &State<Self>) -> Told {
        let told =
            |(order, &row): (&OrderId, _)| Some((order.clone(), system.row(row).order().told.as_ref()?.decision()?));
        system.world.orders.iter().zip(&state.rows).filter_map(told).collect()
    }

    fn stores(system: &System<Self>, state: &State<Self>) -> Stores {
        let (world, mut stores) = (&system.world, Stores::default());
        for (order, &row) in world.orders.iter().zip(&state.rows) {
            let OrderRow { stored, armed, .. } = system.row(row).order();
            stores.orders.extend(stored.clone().map(|stored| (order.clone(), stored)));
            stores.timers.extend(armed.then(|| (id(&system.services[COORDINATOR].name), order.clone())));
        }
        for (index, site) in world.sites.iter().enumerate() {
            let Inventory { holds, stock, adjustments, table: _ } = Self::inventory(system, state, index);
            let stored = stores.holds.entry(site.name().clone()).or_default();
            for (order, hold) in world.orders.iter().zip(holds) {
                stored.extend(hold.stored.clone().map(|hold| (order.clone(), hold)));
                stores.timers.extend(hold.armed.then(|| (site.name().clone(), order.clone())));
            }
            stores.stock.insert(site.name().clone(), stock.clone());
            stores.adjustments.extend(
                adjustments.iter().map(|((pool, id), add)| ((site.name().clone(), pool.clone(), id.clone()), *add)),
            );
        }
        stores
    }
}
