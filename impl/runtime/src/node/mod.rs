//! The services of one process, and what can be asked of them.

mod dead_letters;
pub(crate) mod erasure;
mod feed;
mod feed_reader;
mod gauges;
mod identity;
mod order_calls;
pub(crate) mod order_mirror;
mod order_turns;
mod orders;
mod quotes;
mod record_lists;
mod records;
mod scrubber;
mod service;
pub(crate) mod status;
mod stock;
mod unsettled;
mod waiting;
pub(crate) mod watcher;
pub(crate) mod wiring;

use std::collections::BTreeMap;
use std::sync::Arc;

use inlockstep_protocol::Name;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

pub use dead_letters::Disposal;
pub use erasure::Progress as ErasureProgress;
pub use feed::Filter;
pub use feed_reader::{Change, Feed};
pub use order_turns::Until;
pub use records::Written;
pub(crate) use service::Service;

use crate::metrics::Metrics;
use crate::tasks::Tasks;
use crate::transport::nats::{Bus, Connections};
use crate::{Config, Error, Fatal};

/// Some of a deployment's services, running in this process. Clones are handles on the same services.
#[derive(Clone)]
pub struct Node(Arc<Shared>, Option<Name>);

struct Shared {
    config: Config,
    bus: Bus,
    metrics: Metrics,
    services: BTreeMap<Name, Service>,
    tasks: Tasks,
    draining: CancellationToken,
    _stop_on_drop: tokio_util::sync::DropGuard,
}

impl Node {
    /// Starts the named services, or all that are not external if none is named.
    ///
    /// Each store is created or migrated, and one that is still starting is waited for. NATS may be down: work is then
    /// stored, and goes on once it is back.
    pub async fn start(config: &Config, services: &[&str]) -> Result<Self, Fatal> {
        let names = config.select(services)?;
        let mut settings = names.iter().map(|name| &config.services[name]);
        let uses_streams = settings.any(|service| !service.owns.is_empty() || service.replicas().next().is_some());
        let bus = Bus::connect(config, if uses_streams { Connections::Two } else { Connections::One }).await?;
        let metrics = Metrics::default();
        let tasks = Tasks::default();
        let stop_on_drop = tasks.stop_on_drop();
        let (mut services, mut launches) = (BTreeMap::new(), Vec::new());
        // Owners go first, so that a replica in the same process finds its stream.
        let (owners, others): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|name| !config.services[name].owns.is_empty());
        for name in owners.into_iter().chain(others) {
            let span = tracing::error_span!("service", service = name.as_str());
            let (service, launch) = Service::start(config, &name, &bus, &metrics, &tasks).instrument(span).await?;
            services.insert(name, service);
            launches.push(launch);
        }
        // Together, since they wait for each other's roll calls.
        futures_util::future::try_join_all(launches).await?;
        bus.flush().await;
        let config = config.clone();
        let draining = CancellationToken::new();
        let shared = Shared { config, bus, metrics, services, tasks, draining, _stop_on_drop: stop_on_drop };
        let node = Self(Arc::new(shared), None);
        order_calls::start(&node).await.map(|()| node)
    }

    /// Resolves if the node must not go on: its service turns out to be running on a different database, or its
    /// database was replaced. It has then stopped listening to NATS, and should be [stopped](Self::stop).
    pub async fn failed(&self) -> Fatal {
        self.0.tasks.failed().await
    }

    /// Finishes the turns in flight, and stops. Whatever is unfinished is stored, for any instance to go on with.
    pub async fn stop(&self) {
        self.0.draining.cancel();
        self.0.tasks.stop_feeders().await;
        self.services().for_each(Service::close);
        self.0.tasks.finish().await;
        self.0.bus.flush().await;
    }

    /// Whether every store can be used.
    pub async fn ready(&self) -> Result<(), Error> {
        let checks = self.services().map(async |service| {
            service.store.check().await.map_err(|error| match error.into() {
                Error::Unavailable(cause) => Error::Unavailable(format!("{}: {cause}", service.name)),
                other => other,
            })
        });
        futures_util::future::try_join_all(checks).await.map(drop)
    }

    /// Whether NATS is connected.
    pub fn is_connected(&self) -> bool {
        self.0.bus.is_connected()
    }

    /// The configuration that it was started with.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// A handle on the same services for an operator. Histories name them beside what they free, resolve or erase.
    #[must_use]
    pub fn acting_as(&self, actor: Name) -> Self {
        Self(self.0.clone(), Some(actor))
    }

    fn actor(&self) -> Option<Name> {
        self.1.clone()
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    /// Once this is cancelled, requests that wait answer with what they have.
    pub(crate) fn draining(&self) -> &CancellationToken {
        &self.0.draining
    }

    pub(crate) fn services(&self) -> impl Iterator<Item = &Service> {
        self.0.services.values()
    }

    pub(crate) fn service(&self, name: &Name) -> Result<&Service, Error> {
        self.0.services.get(name).ok_or_else(|| Error::NotServed(format!("service `{name}`")))
    }

    /// The first service of this process for which `part` gives something.
    fn find<'a, T>(
        &'a self,
        part: impl Fn(&'a Service) -> Option<T>,
        what: std::fmt::Arguments<'_>,
    ) -> Result<(&'a Service, T), Error> {
        self.services()
            .find_map(|service| Some((service, part(service)?)))
            .ok_or_else(|| Error::NotServed(what.to_string()))
    }
}
