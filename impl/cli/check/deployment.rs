//! A deployment's protocol choices, scaled down to scenarios that can be exhausted.

use std::path::Path;

use anyhow::ensure;
use inlockstep_model::Scenario;
use inlockstep_protocol::Name;
use inlockstep_protocol::replication::Gap;
use inlockstep_runtime::Config;
use inlockstep_runtime::config::Service;

/// What fills a limit of 1,000 with 1,001 versions fills a limit of 1 with two.
const REPLICA: &str = "protocol = 'replication'\nversions = 2\nmax_pending = 1\ninstances = 2\ncrashes = 1";
const MAX_PARTICIPANTS: usize = 3;

pub(crate) fn from_config(path: &Path) -> anyhow::Result<Vec<Scenario>> {
    let mut scenarios = Vec::new();
    let config = Config::load(path)?;
    for (name, service) in &config.services {
        let plans = [captures(&config, name), replicas(name, service), follows(name, service), orders(name, service)];
        for (suffix, about, keys) in [plans.concat(), pools(name, service)].concat() {
            scenarios.push(Scenario::parse(&format!("{name}-{suffix}"), &format!("about = {about:?}\n{keys}"))?);
        }
    }
    ensure!(
        !scenarios.is_empty(),
        "{}: no service captures, replicates, follows or coordinates anything, so there is no protocol to check",
        path.display()
    );
    Ok(scenarios)
}

/// The end of a scenario's name, what it is about, and its keys.
type Plan = (&'static str, String, String);

fn names<'a>(names: impl IntoIterator<Item = &'a Name>) -> String {
    names.into_iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
}

fn scaled(service: &Service) -> String {
    format!("gap = \"{}\" and max_pending = {}, scaled down to 1", service.gap, service.max_pending)
}

fn captures(config: &Config, name: &Name) -> Vec<Plan> {
    let mut captured = inlockstep_runtime::captures::captured(config);
    captured.retain(|collection| config.owner_of(collection) == Some(name));
    let keys =
        "protocol = 'replication'\ncapture = true\nkeys = 2\nversions = 1\ninstances = 2\ncrashes = 1\ndeletes = true";
    let plan = ("captures", format!("{name} captures {}", names(&captured)), keys.to_owned());
    if captured.is_empty() { Vec::new() } else { vec![plan] }
}

fn pools(name: &Name, service: &Service) -> Vec<Plan> {
    let keys =
        "protocol = 'reservation'\nstock = [1]\napplication = 2\ncrashes = 1\nhold_timer = false\nreturns = true";
    let plan = ("pools", format!("{name} sells rows that an application changes too"), keys.to_owned());
    if service.has_table_pools() { vec![plan] } else { Vec::new() }
}

fn replicas(name: &Name, service: &Service) -> Vec<Plan> {
    if service.replicates.is_empty() {
        return Vec::new();
    }
    let about = format!("{name} replicates {}, with {}", names(&service.replicates), scaled(service));
    let keys = format!("{REPLICA}\ngap = '{}'", service.gap);
    let mut plans = vec![("replicates", about, format!("{keys}\nrepair = true\nbroker_loss = true"))];
    if service.gap == Gap::Redeliver {
        let about = format!(
            "Warning: with gap = \"redeliver\" and any finite max_pending, {name} can stall until the next repair. \
             This is the stall. With gap = \"park\" there is none"
        );
        plans.push(("stalls-until-repair", about, format!("{keys}\nexpect = 'converges'")));
    }
    plans
}

/// Another program's stream has no owner to ask, so there is no repair, and the broker must not lose data.
fn follows(name: &Name, service: &Service) -> Vec<Plan> {
    let collections = |skip_gaps| {
        names(service.follows.iter().filter(|follow| follow.skip_gaps == skip_gaps).map(|follow| &follow.collection))
    };
    let (strict, skipping) = (collections(false), collections(true));
    let caveat = match service.gap {
        Gap::Park => "There is no owner to ask, so what the broker loses must be published again",
        Gap::Redeliver => {
            "With gap = \"redeliver\" and any finite max_pending it can stall for good, because there is no owner to \
             repair from. Use gap = \"park\""
        }
    };
    let mut plans = Vec::new();
    if !strict.is_empty() {
        let about = format!("{name} follows {strict}, with {}. {caveat}", scaled(service));
        plans.push(("follows", about, format!("{REPLICA}\ngap = '{}'", service.gap)));
    }
    if !skipping.is_empty() {
        let about = format!("{name} follows {skipping}, and skips gaps");
        plans.push(("skips-gaps", about, format!("{REPLICA}\nskip_gaps = true")));
    }
    plans
}

fn orders(name: &Name, service: &Service) -> Vec<Plan> {
    if service.coordinates.is_empty() {
        return Vec::new();
    }
    let plan = |suffix, what, most: usize, keys| {
        let stock = vec![1; service.coordinates.len().min(most)];
        let scaled =
            if stock.len() < service.coordinates.len() { format!(", scaled down to {most}") } else { String::new() };
        let about = format!("{name} coordinates {}{scaled}: {what}", names(&service.coordinates));
        (suffix, about, format!("protocol = 'reservation'\nstock = {stock:?}\ncrashes = 1\n{keys}"))
    };
    vec![
        plan("coordinates", "two orders compete for the last units", 2, "orders = 2"),
        plan(
            "coordinates-manual",
            "two instances share an order that waits for its client",
            MAX_PARTICIPANTS,
            "instances = 2\nmanual = true\nreturns = true",
        ),
    ]
}
