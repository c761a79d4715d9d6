//! The scenario file. A key added later must be off by default, so that a saved scenario keeps its meaning.

use std::ops::RangeInclusive;

use inlockstep_input::{Error, Toml, unknown};
use inlockstep_protocol::Property;
use inlockstep_protocol::replication::Gap;
use inlockstep_protocol::reservation::Terms;
use serde::Deserialize;

use super::Scenario;
use super::design::{self, InvariantKeys, OneOrMore, RuleKeys};
use crate::Reductions;
use crate::bounds::{
    Bounds, MAX_CAPTURED_KEYS, MAX_INSTANCES, MAX_REPLICAS, ReplicationBounds, ReservationBounds, Restored,
};

const MAX_PARTICIPANTS: usize = 16;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Protocol {
    Replication,
    Reservation,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    protocol: Protocol,
    about: Option<String>,
    #[serde(default)]
    flaw: OneOrMore,
    #[serde(default)]
    rules: Vec<RuleKeys>,
    #[serde(default)]
    invariants: Vec<InvariantKeys>,
    expect: Option<String>,
    instances: Option<i64>,
    crashes: Option<i64>,
    power_cuts: Option<i64>,
    strays: Option<bool>,
    contracts: Option<bool>,
    restore: Option<Restored>,
    recover: Option<bool>,
    second_database: Option<bool>,
    retention: Option<bool>,

    keys: Option<i64>,
    versions: Option<i64>,
    gap: Option<Gap>,
    max_pending: Option<i64>,
    repair: Option<bool>,
    broker_loss: Option<bool>,
    deletes: Option<bool>,
    poison: Option<bool>,
    replicas: Option<i64>,
    owner_instances: Option<i64>,
    pages: Option<bool>,
    old_stream: Option<bool>,
    replace: Option<bool>,
    follows: Option<bool>,
    skip_gaps: Option<bool>,
    capture: Option<bool>,
    bypass: Option<bool>,

    orders: Option<i64>,
    stock: Option<Vec<i64>>,
    deadlines: Option<bool>,
    hold_timer: Option<bool>,
    manual: Option<bool>,
    returns: Option<bool>,
    named: Option<bool>,
    restocks: Option<bool>,
    quantity: Option<i64>,
    pools: Option<i64>,
    participant_instances: Option<i64>,
    bad_answers: Option<bool>,
    refusals: Option<bool>,
    counted: Option<bool>,
    extends: Option<bool>,
    order_returns: Option<bool>,
    changes: Option<i64>,
    pending: Option<bool>,
    valid_until: Option<bool>,
    external: Option<bool>,
    application: Option<i64>,
    shortcuts: Option<bool>,
}

pub(super) fn read(name: &str, toml: &Toml) -> Result<Scenario, Error> {
    let file: File = toml.parse()?;
    file.refuse_the_other_protocols_keys(toml)?;
    file.refuse_odd_pairs(toml)?;
    let mut scenario = Scenario {
        name: name.into(),
        about: file.about.as_deref().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" "),
        bounds: fitting_an_order(toml, file.bounds(toml)?)?,
        written: toml.parse()?,
        flaws: Vec::new(),
        rules: Vec::new(),
        variant: None,
        expect: None,
        focus: None,
        is_deep: false,
        is_builtin: false,
        invariants: Vec::new(),
        reductions: Reductions::ALL,
    };
    scenario.flaws = file.flaw.flaws(toml, scenario.protocol())?;
    scenario.rules = design::rules(toml, scenario.protocol(), &file.rules)?;
    scenario.variant = design::variant(&scenario.flaws, &scenario.rules);
    scenario.invariants = design::invariants(toml, &scenario.bounds, &scenario.claims(), &file.invariants)?;
    // An invariant may tell one order from another, and a rule cannot.
    scenario.reductions.symmetry = scenario.invariants.is_empty();
    scenario.expect = file.expect.as_deref().map(|name| property(toml, &scenario, name)).transpose()?;
    Ok(scenario)
}

fn property(toml: &Toml, scenario: &Scenario, name: &str) -> Result<&'static str, Error> {
    let names = scenario.claims().into_iter().map(|claim| claim.name);
    let cause = match (names.clone().find(|known| *known == name), Property::from_name(name)) {
        (Some(known), _) => return Ok(known),
        (None, Some(_)) => format!("`{name}` is not a property of {}", scenario.protocol()),
        (None, None) => unknown("property", name, names),
    };
    Err(toml.error_at(&["expect"], cause))
}

fn fitting_an_order(toml: &Toml, bounds: Bounds) -> Result<Bounds, Error> {
    let Bounds::Reservation(ReservationBounds { stock, pools, quantity, counted, .. }) = &bounds else {
        return Ok(bounds);
    };
    let lines = stock.len() * usize::from(*pools);
    let units = if *counted { 0 } else { lines * usize::from(*quantity) };
    let (key, size, noun, most) = match (lines > Terms::MAX_LINES, units > Terms::MAX_UNITS as usize) {
        (true, _) => ("pools", lines, "lines", Terms::MAX_LINES),
        (_, true) => ("quantity", units, "units", Terms::MAX_UNITS as usize),
        (false, false) => return Ok(bounds),
    };
    let cause = format!(
        "an order has a line for each pool of each participant, so this makes {size} {noun}, and the most is {most}"
    );
    Err(toml.error_at(&[key], cause))
}

fn within<N: TryFrom<i64>>(toml: &Toml, path: &[&str], number: i64, range: RangeInclusive<i64>) -> Result<N, Error> {
    let (low, high) = (range.start(), range.end());
    let fitting = N::try_from(number).ok().filter(|_| range.contains(&number));
    fitting.ok_or_else(|| toml.error_at(path, format_args!("must be from {low} to {high}, and is {number}")))
}

/// The first of these keys that the file has.
macro_rules! first_given {
    ($file:expr; $($key:ident)+) => { None$(.or($file.$key.as_ref().map(|_| stringify!($key))))+ };
}

impl File {
    fn refuse_the_other_protocols_keys(&self, toml: &Toml) -> Result<(), Error> {
        let (key, other) = match self.protocol {
            Protocol::Replication => (
                first_given!(self; orders stock deadlines hold_timer manual returns named restocks quantity pools
                    participant_instances bad_answers refusals counted extends order_returns changes pending valid_until
                    external application shortcuts),
                "reservation",
            ),
            Protocol::Reservation => (
                first_given!(self; keys versions gap max_pending repair broker_loss deletes poison replicas
                    owner_instances pages old_stream replace follows skip_gaps capture bypass),
                "replication",
            ),
        };
        key.map_or(
            Ok(()),
            |key| Err(toml.error_at(&[key], format_args!("this key is only for protocol = \"{other}\""))),
        )
    }

    fn refuse_odd_pairs(&self, toml: &Toml) -> Result<(), Error> {
        let of_an_owner = first_given!(self; repair pages restore second_database old_stream replace);
        let (key, cause) = if self.capture == Some(true) {
            let of_a_replica = first_given!(self; gap max_pending broker_loss poison replicas owner_instances follows
                skip_gaps strays contracts retention);
            (of_an_owner.or(of_a_replica), "cannot be combined with `capture`, which ends at the owner's records")
        } else if self.application > Some(0) {
            let key = first_given!(self; restore power_cuts second_database restocks shortcuts);
            (
                key,
                "cannot be combined with `application`, which does the restocking, in a database that never goes back",
            )
        } else if self.protocol == Protocol::Reservation && self.power_cuts > Some(0) {
            (first_given!(self; restore), "cannot be combined with `power_cuts`")
        } else if self.shortcuts == Some(true) {
            (
                first_given!(self; restore),
                "cannot be combined with `shortcuts`, since a new epoch drops what is remembered",
            )
        } else if self.bypass.is_some() {
            (Some("bypass"), "needs `capture = true`")
        } else if self.protocol == Protocol::Replication && self.retention == Some(true) {
            let key = first_given!(self; follows skip_gaps second_database old_stream);
            (key, "cannot be combined with `retention`, which is checked with one owner")
        } else {
            let key = of_an_owner.filter(|_| self.skip_gaps == Some(true));
            (key, "cannot be combined with `skip_gaps`, which is for a stream that has no owner to ask")
        };
        key.map_or(Ok(()), |key| Err(toml.error_at(&[key], cause)))
    }

    /// Whether a key can have a second history. A scenario of replication has room for one cause of that.
    fn has_forks(&self, toml: &Toml) -> Result<bool, Error> {
        let causes = [
            ("restore", self.restore.is_some()),
            ("second_database", self.second_database == Some(true)),
            ("old_stream", self.old_stream == Some(true)),
        ];
        let mut given = causes.into_iter().filter_map(|(key, is_on)| is_on.then_some(key));
        match (given.next(), given.next()) {
            (Some(first), Some(second)) => {
                Err(toml.error_at(&[second], format_args!("cannot be combined with `{first}`")))
            }
            (first, _) => Ok(first.is_some()),
        }
    }

    fn bounds(&self, toml: &Toml) -> Result<Bounds, Error> {
        let count = |key, given: Option<i64>, default, range| within(toml, &[key], given.unwrap_or(default), range);
        let instances = count("instances", self.instances, 1, 1..=MAX_INSTANCES.into())?;
        let crashes = count("crashes", self.crashes, 0, 0..=100)?;
        let power_cuts = count("power_cuts", self.power_cuts, 0, 0..=100)?;
        let strays = self.strays.unwrap_or(false);
        let capture = self.capture.unwrap_or(false);
        // Transactions on one row commit in the order of their ids, so a capture needs two to be of interest.
        let (usual_keys, most_keys) = if capture { (2, MAX_CAPTURED_KEYS.into()) } else { (1, 32) };
        Ok(match self.protocol {
            Protocol::Replication => Bounds::Replication(ReplicationBounds {
                keys: count("keys", self.keys, usual_keys, 1..=most_keys)?,
                versions: count("versions", self.versions, 2, 1..=100)?,
                instances,
                // Every commit of replication is synced, so a power cut is a crash.
                crashes: crashes + power_cuts,
                gap: self.gap.unwrap_or_default(),
                max_pending: self.max_pending.map(|n| within(toml, &["max_pending"], n, 1..=1_000_000)).transpose()?,
                repair: self.repair.unwrap_or(self.has_forks(toml)?),
                broker_loss: self.broker_loss.unwrap_or(false),
                deletes: self.deletes.unwrap_or(false),
                poison: self.poison.unwrap_or(false),
                strays,
                contracts: self.contracts.unwrap_or(false),
                replicas: Self::replicas(
                    toml,
                    count("replicas", self.replicas, 1, 1..=MAX_REPLICAS.into())?,
                    instances,
                )?,
                owner_instances: count("owner_instances", self.owner_instances, 1, 1..=MAX_INSTANCES.into())?,
                pages: self.pages.unwrap_or(false),
                restore: self.restore(toml)?,
                recover: self.recovers(),
                second_database: self.second_database.unwrap_or(false),
                old_stream: self.old_stream.unwrap_or(false),
                replace: self.replace(toml)?,
                follows: self.follows.unwrap_or(false),
                skip_gaps: self.skip_gaps.unwrap_or(false),
                capture,
                bypass: self.bypass.unwrap_or(false),
                retention: self.retention.unwrap_or(false),
            }),
            Protocol::Reservation => Bounds::Reservation(ReservationBounds {
                orders: count("orders", self.orders, 1, 1..=32)?,
                stock: self.stock(toml)?,
                instances,
                crashes,
                deadlines: self.deadlines.unwrap_or(true),
                hold_timer: self.hold_timer.unwrap_or(true),
                manual: self.manual.unwrap_or(false),
                returns: self.returns.unwrap_or(false),
                named: self.named.unwrap_or(false),
                restocks: self.restocks.unwrap_or(false),
                strays,
                contracts: self.contracts.unwrap_or(false),
                quantity: count("quantity", self.quantity, 1, 1..=100)?,
                pools: count("pools", self.pools, 1, 1..=8)?,
                participant_instances: count(
                    "participant_instances",
                    self.participant_instances,
                    1,
                    1..=MAX_INSTANCES.into(),
                )?,
                bad_answers: self.bad_answers.unwrap_or(false),
                refusals: self.refusals.unwrap_or(false),
                counted: self.counted(toml)?,
                extends: self.extends(toml)?,
                order_returns: self.order_returns.unwrap_or(false),
                changes: count("changes", self.changes, 0, 0..=2)?,
                pending: self.pending.unwrap_or(false),
                valid_until: self.valid_until(toml)?,
                restore: self.restore(toml)?,
                recover: self.recovers(),
                external: self.external(toml)?,
                second_database: self.second_database.unwrap_or(false),
                retention: self.retention.unwrap_or(false),
                power_cuts,
                application: count("application", self.application, 0, 0..=100)?,
                shortcuts: self.shortcuts.unwrap_or(false),
            }),
        })
    }

    /// The model's broker has as many consumers as a service may have instances.
    fn replicas(toml: &Toml, replicas: u8, instances: u8) -> Result<u8, Error> {
        if replicas * instances <= MAX_INSTANCES {
            return Ok(replicas);
        }
        let cause = format!("{replicas} replicas of {instances} `instances` each are more than {MAX_INSTANCES} in all");
        Err(toml.error_at(&["replicas"], cause))
    }

    fn restore(&self, toml: &Toml) -> Result<Option<Restored>, Error> {
        if self.restore.is_none() && self.recover == Some(true) {
            return Err(toml.error_at(&["recover"], "there is no `restore` to recover from"));
        }
        let (roles, names): (&[_], _) = match self.protocol {
            Protocol::Replication => {
                (&[Restored::Owner, Restored::Replica, Restored::Both], r#""owner", "replica" or "both""#)
            }
            Protocol::Reservation => (
                &[Restored::Coordinator, Restored::Participant, Restored::Both],
                r#""coordinator", "participant" or "both""#,
            ),
        };
        match self.restore {
            Some(role) if !roles.contains(&role) => Err(toml.error_at(&["restore"], format_args!("must be {names}"))),
            Some(Restored::Both) if !self.recovers() => {
                Err(toml.error_at(&["recover"], "two restored databases are checked only with recovery"))
            }
            role => Ok(role),
        }
    }

    fn recovers(&self) -> bool {
        self.recover.unwrap_or(self.restore == Some(Restored::Both))
    }

    fn external(&self, toml: &Toml) -> Result<bool, Error> {
        let cause = match self.external {
            None | Some(false) => return Ok(false),
            _ if self.stock(toml)?.len() < 2 => "needs another participant in `stock`, which recovery can read",
            _ if self.restore.is_some() && !self.recovers() => {
                "an external participant sends no marks, so a `restore` beside it needs `recover = true`"
            }
            Some(true) => return Ok(true),
        };
        Err(toml.error_at(&["external"], cause))
    }

    fn replace(&self, toml: &Toml) -> Result<bool, Error> {
        match (self.replace.unwrap_or(false), self.restore, self.recover.unwrap_or(false)) {
            (false, ..) => Ok(false),
            (true, Some(Restored::Owner), false) => Ok(true),
            (true, ..) => Err(toml.error_at(&["replace"], r#"needs `restore = "owner"`, and no `recover`"#)),
        }
    }

    fn counted(&self, toml: &Toml) -> Result<bool, Error> {
        match (self.counted.unwrap_or(false), self.named) {
            (true, Some(true)) => Err(toml.error_at(&["counted"], "a counted pool has no units that could be `named`")),
            (counted, _) => Ok(counted),
        }
    }

    fn extends(&self, toml: &Toml) -> Result<bool, Error> {
        match (self.extends.unwrap_or(false), self.deadlines) {
            (true, Some(false)) => Err(toml.error_at(&["extends"], "there are no `deadlines` to extend")),
            (extends, _) => Ok(extends),
        }
    }

    fn valid_until(&self, toml: &Toml) -> Result<bool, Error> {
        match (self.valid_until.unwrap_or(false), self.deadlines) {
            (true, Some(false)) => Err(toml.error_at(&["valid_until"], "there are no `deadlines` to bring forward")),
            (lapses, _) => Ok(lapses),
        }
    }

    fn stock(&self, toml: &Toml) -> Result<Vec<u8>, Error> {
        let stock = self.stock.as_deref().unwrap_or(&[1, 1]);
        if !(1..=MAX_PARTICIPANTS).contains(&stock.len()) {
            let cause = format!("must list 1 to {MAX_PARTICIPANTS} participants, and lists {}", stock.len());
            return Err(toml.error_at(&["stock"], cause));
        }
        stock
            .iter()
            .enumerate()
            .map(|(site, &units)| within(toml, &["stock", &site.to_string()], units, 0..=100))
            .collect()
    }
}
