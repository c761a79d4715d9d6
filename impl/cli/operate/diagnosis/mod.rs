//! What the processes' statuses come to. `lockstep status` prints it, and the console draws it.

mod orders;
mod signs;

use serde::Serialize;

use self::orders::{Holds, Orders};
pub(super) use self::orders::{OpenOrder, Sightings, advice, cause};
use self::signs::Trouble;
pub(super) use self::signs::{FIGURES, Figures};
use super::deployment::Snapshot;
use super::table::Item;
use inlockstep_explorer::incident::Tone;

/// The console's type `Diagnosis`.
#[derive(Serialize)]
pub(super) struct Diagnosis {
    pub(super) tone: Tone,
    /// A word for all of it.
    pub(super) state: &'static str,
    pub(super) headline: String,
    pub(super) services: Vec<Service>,
    pub(super) troubles: Vec<Trouble>,
    pub(super) orders: Orders,
    holds: Holds,
}

/// One service, over all of its instances.
#[derive(Serialize)]
pub(super) struct Service {
    pub(super) name: String,
    tone: Tone,
    state: String,
    /// What it does, and how far behind it is with that.
    figures: Vec<(String, String)>,
    urls: Vec<String>,
    /// The seconds since any instance answered, once none does.
    stale_for: Option<u64>,
    /// The best that is known of its store.
    #[serde(skip)]
    pub(super) status: Item,
    /// Whether that is from an instance which answers and can read its store.
    #[serde(skip)]
    pub(super) is_current: bool,
    /// Why no instance can work, as what follows its name in a sentence.
    #[serde(skip)]
    down: Option<&'static str>,
    /// What each instance that answers says.
    #[serde(skip)]
    reports: Vec<(String, Item)>,
}

pub(super) fn diagnose(processes: &[Snapshot], sightings: &mut Sightings) -> Diagnosis {
    let services = services(processes);
    let troubles: Vec<_> =
        processes.iter().filter_map(signs::of_process).chain(services.iter().flat_map(signs::of_service)).collect();
    let orders = Orders::of(&services, sightings);
    let (tone, state, headline) = match (orders.headline(&services), troubles.first()) {
        (Some(headline), _) => (Tone::Bad, "Stuck", headline),
        (None, Some(Trouble { who, what, .. })) => (Tone::Waiting, "Attention", format!("{who} {what}.")),
        (None, None) if processes.iter().any(|process| process.status.is_none()) => {
            (Tone::Neutral, "Asking", "Not every process has answered yet.".into())
        }
        (None, None) => (Tone::Good, "Running", "Nothing is stuck.".into()),
    };
    Diagnosis { tone, state, headline, holds: Holds::of(&services), services, troubles, orders }
}

pub(super) fn services(processes: &[Snapshot]) -> Vec<Service> {
    let mut named: Vec<(String, Vec<(&Snapshot, Item)>)> = Vec::new();
    for process in processes {
        for status in process.services() {
            let name = status.text("name");
            match named.iter_mut().find(|(known, _)| *known == name) {
                Some((_, instances)) => instances.push((process, status)),
                None => named.push((name, vec![(process, status)])),
            }
        }
    }
    named.into_iter().map(|(name, instances)| Service::new(name, &instances)).collect()
}

/// What keeps an instance from working.
fn handicap((process, status): &(&Snapshot, Item)) -> Option<&'static str> {
    match &process.problem {
        Some(problem) => Some(problem.what),
        None if status.get("gone_back").is_some() => Some("is fenced"),
        None if status.get("store_error").is_some() => Some("cannot use its store"),
        None => process.has_lost_nats().then_some("has lost NATS"),
    }
}

impl Service {
    fn new(name: String, instances: &[(&Snapshot, Item)]) -> Self {
        let answering: Vec<_> = instances.iter().filter(|(process, _)| process.problem.is_none()).collect();
        let current = answering.iter().copied().find(|(_, status)| status.get("store_error").is_none());
        let latest = instances.iter().min_by_key(|(process, _)| process.age).expect("it has an instance");
        let best = current.unwrap_or(latest);
        let down = handicap(best).filter(|_| instances.iter().all(|instance| handicap(instance).is_some()));
        let (tone, state) = match down {
            Some(down) => (Tone::Bad, down.into()),
            None if answering.len() < instances.len() => {
                (Tone::Waiting, format!("{} of {} answer", answering.len(), instances.len()))
            }
            None if answering.iter().any(|(_, status)| !status.items("stalls").is_empty()) => {
                (Tone::Waiting, "stalled".into())
            }
            None => (Tone::Good, "running".into()),
        };
        let mut service = Self {
            name,
            tone,
            state,
            figures: signs::figures(&best.1, current.is_some()),
            urls: instances.iter().map(|(process, _)| process.url.clone()).collect(),
            stale_for: latest.0.age.filter(|_| answering.is_empty()),
            status: best.1.clone(),
            is_current: current.is_some(),
            down,
            reports: answering.iter().map(|(process, status)| (process.url.clone(), status.clone())).collect(),
        };
        if matches!(tone, Tone::Good) && !signs::of_service(&service).is_empty() {
            (service.tone, service.state) = (Tone::Waiting, "needs attention".into());
        }
        service
    }

    /// The items of one list, from every instance that answers.
    pub(super) fn reported(&self, list: &str) -> impl Iterator<Item = Item> {
        self.reports.iter().flat_map(move |(_, status)| status.items(list))
    }
}
