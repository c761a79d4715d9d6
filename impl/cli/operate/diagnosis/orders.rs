//! Why each unfinished order waits, and what its operator can do.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use inlockstep_explorer::incident::Tone;
use serde::Serialize;

use super::Service;
use super::signs::counted;
use crate::operate::holds::units;
use crate::operate::table::{Item, delimited};

/// An order that has waited for a participant for less than this is only on its way.
const STUCK_AFTER: Duration = Duration::from_secs(2);
/// Each participant lists this many of its oldest holds, so only so many are known to be the oldest of all.
const OLDEST_HOLDS: usize = 20;
const OPERATOR: &str = "an operator";

/// When each order was first seen in its state, which a status does not say.
#[derive(Default)]
pub(in crate::operate) struct Sightings(HashMap<(String, String), Instant>);

#[derive(Default, Serialize)]
pub(in crate::operate) struct Orders {
    total: u64,
    is_stale: bool,
    /// Those that are known by name, the stuck ones first.
    pub(in crate::operate) rows: Vec<OpenOrder>,
}

#[derive(Serialize)]
pub(in crate::operate) struct OpenOrder {
    id: String,
    label: String,
    state: String,
    tone: Tone,
    /// Whom it waits for.
    on: Vec<String>,
    pub(in crate::operate) why: String,
    seconds: u64,
    #[serde(skip)]
    pub(in crate::operate) summary: Item,
}

#[derive(Serialize)]
pub(super) struct Holds {
    total: u64,
    /// The oldest.
    rows: Vec<OpenHold>,
}

#[derive(Serialize)]
struct OpenHold {
    id: String,
    label: String,
    at: String,
    is_stale: bool,
    holds: String,
    seconds: u64,
}

fn age(item: &Item, member: &str) -> Duration {
    let time = humantime::parse_rfc3339(&item.text(member)).ok();
    time.and_then(|time| SystemTime::now().duration_since(time).ok()).unwrap_or_default()
}

fn coordinator(services: &[Service]) -> Option<(&Service, Item)> {
    services.iter().find_map(|service| Some((service, service.status.get("orders")?)))
}

/// What is known to keep a participant from answering, as what follows its name.
pub(in crate::operate) fn cause(participant: &str, services: &[Service]) -> Option<String> {
    let mut stalls = coordinator(services).into_iter().flat_map(|(service, _)| service.reported("stalls"));
    if let Some(call) = stalls.find(|stall| stall.text("task") == format!("call {participant}")) {
        return Some(format!("cannot be called: {}", call.text("cause")));
    }
    let service = services.iter().find(|service| service.name == participant)?;
    let mismatch = service.reported("mismatches").next().map(|_| "has met a wrong database");
    let stall = || service.reported("stalls").next().map(|stall| format!("cannot {}", stall.text("task")));
    mismatch.or(service.down).map(String::from).or_else(stall)
}

/// One status cannot show for how long an order has waited, but its coordinator knows who has stopped answering.
fn is_silent(participant: &str, coordinator: &Service) -> bool {
    let stalls = coordinator.reported("stalls").filter(|stall| stall.text("task") == "get answers");
    stalls.map(|stall| stall.text("cause")).any(|cause| {
        cause.strip_prefix("no answer from ").is_some_and(|names| names.split(", ").any(|name| name == participant))
    })
}

fn silence(participant: &str, services: &[Service]) -> String {
    let external = coordinator(services).map_or(Vec::new(), |(_, orders)| orders.items("external"));
    cause(participant, services).unwrap_or_else(|| {
        if external.iter().any(|name| name.plain() == participant) {
            "is another program, and has not answered yet"
        } else if services.iter().any(|service| service.name == participant) {
            "runs, and has not answered yet"
        } else {
            "has not answered, and is in no process that answers here"
        }
        .into()
    })
}

/// What is wrong with an order that only an operator can end, and how to choose its ending.
pub(in crate::operate) fn advice(order: &Item) -> Option<String> {
    if order.get("doubtful").is_some() {
        return Some(
            "A restore may have lost its decision. If its client was told that it is committed, run \
             `lockstep orders resolve ID --as committed`. If the client was told that it is aborted, or was told \
             nothing, use `--as aborted`."
                .into(),
        );
    }
    order.get("contradicted_by").map(|who| {
        format!(
            "{} cannot follow its decision. If that database was restored, run `lockstep recover`. Otherwise look at \
             each hold with `lockstep holds get`, and end the order with `lockstep orders resolve`, as its client was \
             told.",
            who.plain()
        )
    })
}

impl Orders {
    pub(super) fn of(services: &[Service], sightings: &mut Sightings) -> Self {
        let Some((coordinator, orders)) = coordinator(services) else { return Self::default() };
        let earlier = std::mem::take(&mut sightings.0);
        let mut rows = Vec::new();
        for summary in [orders.items("waiting"), orders.items("oldest")].concat() {
            let state = summary.get("return").map_or_else(|| summary.text("state"), |state| state.plain());
            let sighting = (summary.text("id"), state.clone());
            let since = earlier.get(&sighting).copied().unwrap_or_else(Instant::now);
            if sightings.0.insert(sighting, since).is_none() {
                let waited = if state == "reserving" { age(&summary, "created_at") } else { since.elapsed() };
                rows.push(OpenOrder::new(summary, state, waited, coordinator, services));
            }
        }
        rows.sort_by_key(|order| Reverse((order.is_stuck(), order.seconds)));
        Self { total: orders.count("unfinished"), is_stale: !coordinator.is_current, rows }
    }

    pub(super) fn headline(&self, services: &[Service]) -> Option<String> {
        let stuck: Vec<_> = self.rows.iter().filter(|order| order.is_stuck()).collect();
        let (on, (coordinator, _)) = (stuck.first()?.on.first()?, coordinator(services)?);
        let alike = stuck.iter().filter(|order| order.on.contains(on)).count() as u64;
        let why = match coordinator.down {
            Some(down) => format!(", and {} {down}", coordinator.name),
            None if on == OPERATOR => String::new(),
            None => format!(", which {}", silence(on, services)),
        };
        let least = if self.total > self.rows.len() as u64 { "At least " } else { "" };
        let verb = if alike == 1 { "waits" } else { "wait" };
        Some(format!("{least}{} {verb} for {on}{why}.", counted(alike, "order")))
    }
}

impl OpenOrder {
    fn new(summary: Item, state: String, waited: Duration, coordinator: &Service, services: &[Service]) -> Self {
        let awaited: Vec<_> = summary.items("waits_for").iter().map(Item::plain).collect();
        let (tone, on, why) = match (advice(&summary), coordinator.down) {
            (Some(advice), _) => (Tone::Bad, vec![OPERATOR.into()], advice),
            (None, _) if awaited.is_empty() => {
                (Tone::Neutral, vec!["its client".into()], format!("it is held until {}", summary.text("expires_at")))
            }
            (None, None) if summary.get("pending_at").is_some() => {
                (Tone::Neutral, awaited, format!("its answer is pending until {}", summary.text("expires_at")))
            }
            (None, Some(down)) => (Tone::Waiting, awaited, format!("{} {down}", coordinator.name)),
            (None, None) => {
                let is_failing = |name: &String| cause(name, services).is_some() || is_silent(name, coordinator);
                let is_stuck = waited > STUCK_AFTER || awaited.iter().any(is_failing);
                let causes: Vec<_> = awaited.iter().map(|name| format!("{name} {}", silence(name, services))).collect();
                (if is_stuck { Tone::Waiting } else { Tone::Neutral }, awaited, causes.join("; "))
            }
        };
        let (id, seconds) = (summary.text("id"), age(&summary, "created_at").as_secs());
        Self { label: delimited(&id), id, state, tone, on, why, seconds, summary }
    }

    fn is_stuck(&self) -> bool {
        matches!(self.tone, Tone::Waiting | Tone::Bad)
    }
}

impl Holds {
    pub(super) fn of(services: &[Service]) -> Self {
        let (mut total, mut all) = (0, Vec::new());
        for (service, holds) in services.iter().filter_map(|service| Some((service, service.status.get("holds")?))) {
            total += holds.count("held");
            all.extend(holds.items("oldest").into_iter().map(|hold| (service, hold)));
        }
        // The API's times sort as text.
        all.sort_by_cached_key(|(_, hold)| hold.text("since"));
        let row = |(service, hold): (&Service, Item)| OpenHold {
            id: hold.text("order"),
            label: delimited(&hold.text("order")),
            at: service.name.clone(),
            is_stale: !service.is_current,
            holds: units(&hold),
            seconds: age(&hold, "since").as_secs(),
        };
        Self { total, rows: all.into_iter().take(OLDEST_HOLDS).map(row).collect() }
    }
}
