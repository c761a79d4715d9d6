//! The deployment of a run: drawn from its seed, or taken from a user's configuration.

use std::fmt::{self, Write};
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use inlockstep_protocol::Name;
use inlockstep_protocol::replication::Gap;
use inlockstep_runtime::Config;
use itertools::Itertools;

/// A user's longer timers are cut to this, so that they fire within a run.
const LONGEST_TIMER: Duration = Duration::from_secs(10);

pub(crate) fn name(text: &str) -> Name {
    text.parse().expect("the simulation's names are valid")
}

/// The stream on which another program publishes a followed collection. It is also that stream's subject.
pub(crate) fn followed_stream(collection: &Name) -> String {
    format!("followed-{collection}")
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// The text of its configuration.
    toml: String,
    /// The services that each process runs.
    pub(crate) processes: Vec<Vec<Name>>,
}

impl Layout {
    /// One protocol or both, and a few of their features.
    pub(crate) fn draw(rng: &mut Rng) -> Self {
        let (has_records, has_orders) = [(true, false), (false, true), (true, true), (true, true)][rng.usize(..4)];
        let mut toml = format!(
            "[timing]\nack_wait = '{}s'\norder_deadline = '{}s'\nhold_timer = '{}ms'\nrepair_every = '{}s'\n",
            rng.u8(1..4),
            rng.u8(2..7),
            rng.u16(300..2000),
            rng.u8(1..4)
        );
        let is_retained = rng.u8(..3) == 0;
        let store = |rng: &mut Rng, name: &str| {
            let retain =
                if is_retained && rng.u8(..4) > 0 { format!("retain = '{}s'\n", rng.u8(1..4)) } else { String::new() };
            format!("[services.{name}]\nstore = 'sqlite://{name}.db'\n{retain}")
        };
        let replica = |rng: &mut Rng, max_pending: u32| {
            let gap = if rng.u8(..3) == 0 { "redeliver" } else { "park" };
            format!("replicates = ['tickets']\ngap = '{gap}'\nmax_pending = {max_pending}\n")
        };
        if has_records {
            toml += &(store(rng, "tickets") + "owns = ['tickets']\n");
        }
        if has_records && (!has_orders || rng.u8(..3) == 0) {
            let follows = rng.bool();
            let max_pending = if follows || rng.bool() { 1000 } else { rng.u32(1..4) };
            toml += &(store(rng, "search") + &replica(rng, max_pending));
            toml += if rng.bool() { "mirrors = [{ collection = 'tickets', table = 'ticket_rows' }]\n" } else { "" };
            toml += &if follows { follow("search", &name("legacy"), rng.bool()) } else { String::new() };
        }
        if has_orders {
            let mut route = ["store", "delivery"][..rng.usize(1..=2)].to_vec();
            route.iter().for_each(|name| toml += &(store(rng, name) + "participant = true\n"));
            if rng.u8(..5) < 2 {
                let way = if rng.u8(..3) == 0 { "external = true" } else { "url = 'http://payment'\ntimeout = '2s'" };
                let (returns, changes) = (rng.bool(), rng.u8(..3) > 0);
                toml +=
                    &format!("[services.payment]\n{way}\namounts = true\nreturns = {returns}\nchanges = {changes}\n");
                route.push("payment");
            }
            toml += &(store(rng, "orders") + &format!("coordinates = {route:?}\n"));
            toml += &if has_records { replica(rng, 1000) } else { String::new() };
        }
        Self::spread(toml, rng)
    }

    /// The same services, roles and settings, on SQLite and without secrets. See [`LIKENESS`].
    pub(crate) fn like(config: &Config, rng: &mut Rng) -> Self {
        let millis = |time: Duration| format!("'{}ms'", time.min(LONGEST_TIMER).as_millis());
        let names = |names: &[Name]| format!("[{}]", names.iter().map(|name| format!("'{name}'")).join(", "));
        let timing = config.timing;
        let mut toml = format!(
            "[timing]\nack_wait = {}\norder_deadline = {}\nhold_timer = {}\nrepair_every = {}\n",
            millis(timing.ack_wait),
            millis(timing.order_deadline),
            millis(timing.hold_timer),
            millis(timing.repair_every)
        );
        for (name, service) in &config.services {
            let mut keys = Vec::new();
            if service.external {
                keys.push(service.url.as_ref().map_or("external = true".into(), |_| format!("url = 'http://{name}'")));
                keys.extend(service.timeout.map(|timeout| format!("timeout = {}", millis(timeout))));
                keys.extend(service.max_concurrent.map(|most| format!("max_concurrent = {most}")));
            } else {
                keys.push(format!("store = 'sqlite://{name}.db'"));
                keys.extend(service.retain.map(|_| format!("retain = '{}s'", rng.u8(1..4))));
            }
            let flags = [
                ("participant", service.participant),
                ("returns", service.returns),
                ("amounts", service.amounts),
                ("changes", service.changes),
            ];
            keys.extend(flags.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| format!("{key} = true")));
            let lists =
                [("owns", &service.owns), ("replicates", &service.replicates), ("coordinates", &service.coordinates)];
            keys.extend(
                lists.iter().filter(|(_, list)| !list.is_empty()).map(|(key, list)| format!("{key} = {}", names(list))),
            );
            if service.replicas().next().is_some() {
                let gap = if service.gap == Gap::Park { "park" } else { "redeliver" };
                keys.push(format!("gap = '{gap}'\nmax_pending = {}", service.max_pending));
            }
            let _ = writeln!(toml, "[services.{name}]\n{}", keys.join("\n"));
            service.follows.iter().for_each(|it| toml += &follow(name.as_str(), &it.collection, it.skip_gaps));
        }
        Self::spread(toml, rng)
    }

    /// Each service gets processes of its own, or all share theirs.
    fn spread(toml: String, rng: &mut Rng) -> Self {
        let mut layout = Self { toml, processes: Vec::new() };
        let services = layout.config(Path::new("")).select(&[""; 0]).expect("it names no service");
        let groups = if rng.u8(..5) == 0 { vec![services] } else { services.into_iter().map(|it| vec![it]).collect() };
        let most = rng.usize(1..=2);
        layout.processes = groups.into_iter().flat_map(|group| vec![group; rng.usize(1..=most)]).collect();
        layout
    }

    pub(crate) fn config(&self, folder: &Path) -> Config {
        Config::parse(&self.toml, folder).unwrap_or_else(|error| panic!("{error}, in\n{}", self.toml))
    }

    /// Such as `orders#2`.
    pub(crate) fn process_name(&self, process: usize) -> String {
        let services = &self.processes[process];
        let number = self.processes[..=process].iter().filter(|other| *other == services).count();
        format!("{}#{number}", if let [service] = &services[..] { service.as_str() } else { "all" })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let processes = (0..self.processes.len()).map(|process| self.process_name(process)).join(", ");
        write!(f, "# processes: {processes}\n{}", self.toml)
    }
}

fn follow(service: &str, collection: &Name, skip_gaps: bool) -> String {
    let stream = followed_stream(collection);
    format!(
        "[[services.{service}.follows]]\ncollection = '{collection}'\nstream = '{stream}'\nsubjects = ['{stream}']\n\
         key = 'key'\nversion = 'version'\nvalue = 'value'\nskip_gaps = {skip_gaps}\n"
    )
}

/// How the simulation of a user's configuration differs from it, in words.
pub const LIKENESS: &str = "Every store is SQLite, without tables of your own. Timers are cut to 10 s and `retain` to a few \
    seconds. External participants and followed streams are the simulation's own.";
