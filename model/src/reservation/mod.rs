//! The world of reservation: `orders` coordinates like orders, each for one unit from every participant.

mod clients;
mod judge;
mod machines;
mod moves;
mod tcommit;
mod words;

use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::reservation::stock::Stock;
use inlockstep_protocol::reservation::{Confirm, Hold, Line, Order, Placement, Terms};
use inlockstep_protocol::{Name, OrderId, PoolName, Time, UnitId, Violation};

pub(crate) use self::judge::{claims, sightings};
use crate::scenario::ReservationBounds;
use crate::system::world::{Address, Breach, Party, Reaction, Service, Sighting};
use crate::system::{Memo, RowId, Scene, State, System, Turn, World};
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
    Site(Shelves),
}

/// An order or a hold, and whether its timer is armed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Timed<T> {
    stored: Option<T>,
    armed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shelves {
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

    fn shelves(&self) -> &Shelves {
        let Self::Site(shelves) = self else { unreachable!("the slot is a participant's") };
        shelves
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

    fn shelves<'a>(system: &'a System<Self>, state: &State<Self>, site: usize) -> &'a Shelves {
        system.row(state.rows[system.world.orders.len() + site]).shelves()
    }

    fn site_named(&self, name: &Name) -> Option<usize> {
        self.sites.iter().position(|site| site.name() == name)
    }

    /// Text in which this order's id is replaced by one that no order has.
    fn anonymous(&self, text: String, order: usize) -> String {
        text.replace(&format!("{:?}", self.orders[order]), "_")
    }
}

impl World for Reservation {
    type Row = Row;
    type Message = Message;
    /// What the clock read.
    type Note = Time;
    type Surroundings = ();
    type Event = std::convert::Infallible;

    fn services(&self) -> Vec<Service> {
        let service =
            |name: &str, instances| Service { name: name.into(), instances, starts_later: false, is_watched: false };
        let sites = self.sites.iter().map(|site| service(site.name().as_str(), 1));
        [service("orders", self.bounds.instances.into())].into_iter().chain(sites).collect()
    }

    fn sightings(&self) -> Vec<Sighting<Self>> {
        sightings(&self.bounds)
    }

    fn is_vast(&self) -> bool {
        let is_heavy = self.bounds.orders > 2 && self.bounds.stock.iter().any(|&units| units > 8);
        is_heavy || self.bounds.orders > 5 || self.sites.len() > 8
    }

    fn initial_rows(&self) -> Vec<Row> {
        let empty =
            Shelves { holds: vec![Timed { stored: None, armed: false }; self.orders.len()], stock: Stock::default() };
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

    fn prompts(&self, slot: usize, row: &Row) -> Vec<Message> {
        match row {
            Row::Order(order) => self.at_coordinator(slot, order),
            Row::Site(shelves) => self.at_site(slot - self.orders.len(), shelves),
        }
    }

    fn react(&self, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        let mut reactions = match (&message.to, message.order) {
            (To::Site(site, signal), order) => vec![self.participate(&self.sites[*site], row.shelves(), order, signal)],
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

    fn committed(scene: &mut Scene<Self>, turn: &Turn<Self>, previous: RowId) {
        judge::step(scene, turn, previous);
    }

    fn judge(system: &System<Self>, state: &State<Self>, breaches: &mut Vec<Breach>) {
        judge::state(system, state, breaches);
    }

    fn shortfalls(system: &System<Self>, state: &State<Self>) -> impl Iterator<Item = Violation> {
        (0..system.world.orders.len()).filter_map(|order| judge::settled(system, state, order).err())
    }

    fn stores(system: &System<Self>, state: &State<Self>) -> Stores {
        let (world, mut stores) = (&system.world, Stores::default());
        for (order, &row) in world.orders.iter().zip(&state.rows) {
            let Timed { stored, armed } = system.row(row).order();
            stores.orders.extend(stored.clone().map(|stored| (order.clone(), stored)));
            stores.timers.extend(armed.then(|| (id(&system.services[COORDINATOR].name), order.clone())));
        }
        for (index, site) in world.sites.iter().enumerate() {
            let Shelves { holds, stock } = Self::shelves(system, state, index);
            let stored = stores.holds.entry(site.name().clone()).or_default();
            for (order, hold) in world.orders.iter().zip(holds) {
                stored.extend(hold.stored.clone().map(|hold| (order.clone(), hold)));
                stores.timers.extend(hold.armed.then(|| (site.name().clone(), order.clone())));
            }
            stores.stock.insert(site.name().clone(), stock.clone());
        }
        stores
    }

    fn like_subjects(&self) -> usize {
        self.orders.len()
    }

    fn row_likeness(&self, row: &Row, order: Option<usize>) -> String {
        let Row::Site(Shelves { holds, stock }) = row else { return format!("{row:?}") };
        let owner = order.map(|order| &self.orders[order]);
        let pools = stock.pools.iter().map(|(name, pool)| {
            let units: Vec<_> = pool.units.iter().filter(|(_, unit)| unit.status.order() == owner).collect();
            (name, units, order.is_none().then_some((pool.stocked, pool.retired)))
        });
        let pools: Vec<_> = pools.collect();
        match order {
            Some(order) => self.anonymous(format!("{:?} {pools:?}", holds[order]), order),
            None => format!("{pools:?}"),
        }
    }

    fn message_likeness(&self, message: &Message) -> String {
        let text = format!("{} {:?}", message.is_stray, message.to);
        message.order.into_iter().fold(text, |text, order| self.anonymous(text, order))
    }
}
