//! The world of reservation: `orders` coordinates interchangeable orders, each for one unit from every participant.

mod checks;
mod clients;
mod machines;
mod moves;
mod narration;
mod symmetry;
mod tcommit;

use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::reservation::stock::Stock;
use inlockstep_protocol::reservation::{Confirm, Hold, Line, Order, Placement, Terms};
use inlockstep_protocol::{Name, OrderId, PoolName, Time, UnitId, Violation};

pub(crate) use self::checks::{claims, witnesses};
use crate::bounds::ReservationBounds;
use crate::system::machines::{Address, Breach, Party, Reaction, Service, WitnessSpec};
use crate::system::{Machines, Memo, RowId, State, System, Transition, TurnPlan, World};
use crate::{Stores, Variant};

/// The coordinator's position among the services. The participants follow.
const COORDINATOR: usize = 0;

/// A clock has two readings, and any turn may see either: clocks need not agree, nor go forward.
const TTL: Duration = Duration::from_secs(30);
const EARLY: Time = Time(1_000_000);
const LATE: Time = Time(EARLY.0 + TTL.as_millis() as u64);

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

/// A participant and its one pool.
struct Site {
    machine: Participant,
    pool: PoolName,
    /// What one unit is called.
    noun: &'static str,
    units: Vec<UnitId>,
}

/// Order `o` has slot `o`. Each participant's whole database is one of the slots that follow.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Row {
    Order(Timed<Order>),
    Site(Inventory),
}

/// An order or a hold, and whether its timer is armed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Timed<T> {
    stored: Option<T>,
    armed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inventory {
    /// One for each order.
    holds: Vec<Timed<Hold>>,
    stock: Stock,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Message {
    order: Option<usize>,
    /// Whether it must change nothing.
    is_stray: bool,
    to: To,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum To {
    Coordinator(coordinator::Signal),
    Site(usize, participant::Signal),
}

impl Row {
    fn order(&self) -> &Timed<Order> {
        let Self::Order(order) = self else { unreachable!("the slot is an order's") };
        order
    }

    fn inventory(&self) -> &Inventory {
        let Self::Site(inventory) = self else { unreachable!("the slot is a participant's") };
        inventory
    }
}

fn id<T: std::str::FromStr<Err: std::fmt::Debug>>(text: impl ToString) -> T {
    text.to_string().parse().expect("the model's names are valid")
}

impl Site {
    fn new(index: usize, stock: u8) -> Self {
        let (name, noun) = match index {
            0 => (id("store"), "packet"),
            1 => (id("delivery"), "agent"),
            2 => (id("billing"), "voucher"),
            _ => (id(format_args!("supplier{}", index + 1)), "unit"),
        };
        Self {
            machine: Participant { name, hold_timer: Duration::from_secs(10) },
            pool: id(format_args!("{noun}s")),
            noun,
            units: (1..=stock).map(|number| id(format_args!("{}{number}", &noun[..1]))).collect(),
        }
    }

    fn name(&self) -> &Name {
        &self.machine.name
    }
}

impl Reservation {
    pub fn new(bounds: &ReservationBounds, variant: Variant) -> Self {
        let sites: Vec<_> = bounds.stock.iter().enumerate().map(|(index, &stock)| Site::new(index, stock)).collect();
        let route: Vec<_> = sites.iter().map(|site| site.name().clone()).collect();
        let line = |site: &Site| Line {
            units: site.units.last().filter(|_| bounds.named).into_iter().cloned().collect(),
            ..Line::new(site.name().clone(), site.pool.clone(), 1)
        };
        let terms = Terms {
            lines: sites.iter().map(line).collect(),
            confirm: if bounds.manual { Confirm::Manual } else { Confirm::Auto },
            ..Terms::default()
        };
        Self {
            coordinator: Coordinator { database: id("orders-db") },
            orders: (1..=bounds.orders).map(id).collect(),
            placement: Arc::new(Placement::new(terms, &route, TTL).expect("the model's order is valid")),
            site_breaches: Memo::default(),
            bounds: bounds.clone(),
            variant,
            sites,
        }
    }

    fn order<'a>(system: &'a System<Self>, state: &State<Self>, order: usize) -> Option<&'a Order> {
        system.row(state.rows[order]).order().stored.as_ref()
    }

    fn inventory<'a>(system: &'a System<Self>, state: &State<Self>, site: usize) -> &'a Inventory {
        system.row(state.rows[system.world.orders.len() + site]).inventory()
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
    type Environment = ();
    type Event = std::convert::Infallible;

    fn services(&self) -> Vec<Service> {
        let service =
            |name: &str, instances| Service { name: name.into(), instances, starts_later: false, is_observable: false };
        let sites = self.sites.iter().map(|site| service(site.name().as_str(), 1));
        [service("orders", self.bounds.instances.into())].into_iter().chain(sites).collect()
    }

    fn witnesses(&self) -> Vec<WitnessSpec<Self>> {
        witnesses(&self.bounds)
    }

    fn is_too_large_to_prune(&self) -> bool {
        let is_heavy = self.bounds.orders > 2 && self.bounds.stock.iter().any(|&units| units > 8);
        is_heavy || self.bounds.orders > 5 || self.sites.len() > 8
    }

    fn initial_rows(&self) -> Vec<Row> {
        let empty =
            Inventory { holds: vec![Timed { stored: None, armed: false }; self.orders.len()], stock: Stock::default() };
        let stocked = self.sites.iter().map(|site| {
            self.participate(site, &empty, None, &participant::Signal::Add(site.pool.clone(), site.units.clone())).row
        });
        self.orders.iter().map(|_| Row::Order(Timed { stored: None, armed: false })).chain(stocked).collect()
    }

    fn address(&self, message: &Message) -> Address {
        use coordinator::Signal::{Inquiry, Reply};
        use participant::Signal::{Request, Ruling};

        let from = match &message.to {
            _ if message.is_stray => Party::Client,
            To::Coordinator(coordinator::Signal::Timer) | To::Site(_, participant::Signal::Timer(_)) => Party::Timer,
            To::Coordinator(Reply(from, _) | Inquiry(from, _)) => {
                Party::Service(self.site_named(from).map_or(COORDINATOR, |site| site + 1))
            }
            To::Site(_, Request(_) | Ruling(_)) => Party::Service(COORDINATOR),
            To::Coordinator(_) | To::Site(..) => Party::Client,
        };
        let (to, slot) = match message.to {
            To::Coordinator(_) => (COORDINATOR, message.order),
            To::Site(site, _) => (site + 1, Some(self.orders.len() + site)),
        };
        Address { from, to: Party::Service(to), subject: message.order, slot }
    }

    fn external_inputs(&self, slot: usize, row: &Row) -> Vec<Message> {
        match row {
            Row::Order(order) => self.at_coordinator(slot, order),
            Row::Site(inventory) => self.at_site(slot - self.orders.len(), inventory),
        }
    }

    fn react(&self, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        let mut reactions = match (&message.to, message.order) {
            (To::Site(site, signal), order) => {
                vec![self.participate(&self.sites[*site], row.inventory(), order, signal)]
            }
            (To::Coordinator(signal), order) => {
                let order = &self.orders[order.expect("what reaches the coordinator names an order")];
                let at = |now| {
                    self.coordinate(
                        row.order(),
                        &coordinator::Input { order: order.clone(), now, signal: signal.clone() },
                    )
                };
                let early = at(EARLY);
                // An order has no deadline until it is stored.
                let late = (self.bounds.deadlines && row.order().stored.is_some()).then(|| at(LATE));
                let late = late.filter(|late| (&late.row, &late.sends) != (&early.row, &early.sends));
                [early].into_iter().chain(late).collect()
            }
        };
        if message.is_stray {
            // The answer goes to the stranger, not to our services.
            reactions.iter_mut().for_each(|reaction| reaction.sends.clear());
        }
        reactions
    }

    fn pack(&self, (): &(), _put: impl FnMut(u32)) {}

    fn symmetric_subjects(&self) -> usize {
        self.orders.len()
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
        checks::step(transition, turn, previous);
    }

    fn check_state(system: &System<Self>, state: &State<Self>, breaches: &mut Vec<Breach>) {
        checks::state(system, state, breaches);
    }

    fn unmet_goals(system: &System<Self>, state: &State<Self>) -> impl Iterator<Item = Violation> {
        (0..system.world.orders.len()).filter_map(|order| checks::settled(system, state, order).err())
    }

    fn stores(system: &System<Self>, state: &State<Self>) -> Stores {
        let (world, mut stores) = (&system.world, Stores::default());
        for (order, &row) in world.orders.iter().zip(&state.rows) {
            let Timed { stored, armed } = system.row(row).order();
            stores.orders.extend(stored.clone().map(|stored| (order.clone(), stored)));
            stores.timers.extend(armed.then(|| (id(&system.services[COORDINATOR].name), order.clone())));
        }
        for (index, site) in world.sites.iter().enumerate() {
            let Inventory { holds, stock } = Self::inventory(system, state, index);
            let stored = stores.holds.entry(site.name().clone()).or_default();
            for (order, hold) in world.orders.iter().zip(holds) {
                stored.extend(hold.stored.clone().map(|hold| (order.clone(), hold)));
                stores.timers.extend(hold.armed.then(|| (site.name().clone(), order.clone())));
            }
            stores.stock.insert(site.name().clone(), stock.clone());
        }
        stores
    }
}
