//! The private servers of a replay, and a deployment on them for each of its threads.

use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use inlockstep_model::{Bounds, ReplicationBounds, ReservationBounds, Restored, Viewer};
use inlockstep_protocol::{Name, wire};
use inlockstep_runtime::Config;
use inlockstep_runtime::harness::Failure;
use inlockstep_sandbox::{NatsServer, PostgresServer, Scratch};

use crate::Error;

/// The kind of database that each service gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// A file in a temporary folder.
    Sqlite,
    /// A database on a private server.
    Postgres,
}

/// Servers on free loopback ports, which any number of replays can use. They stop when this is dropped.
#[derive(Debug)]
pub struct Servers {
    nats: NatsServer,
    postgres: Option<PostgresServer>,
    folder: Scratch,
    deployments: AtomicUsize,
}

/// The model's name for the owner.
pub(crate) fn tickets() -> Name {
    "tickets".parse().expect("this is a name")
}

/// The model's name for the replica, and for the coordinator.
pub(crate) fn orders() -> Name {
    "orders".parse().expect("this is a name")
}

impl Servers {
    /// Starts a nats-server, and PostgreSQL if that is the store.
    pub fn start(store: Store) -> Result<Self, Error> {
        let start = || -> Result<_, Failure> {
            // Instances die in a replay, but the database's machine never does.
            let postgres = (store == Store::Postgres).then(|| PostgresServer::start_with("fsync = off")).transpose()?;
            Ok(Self { nats: NatsServer::start()?, postgres, folder: Scratch::new("replay")?, deployments: 0.into() })
        };
        start().map_err(Error)
    }

    /// The configuration of the model's services, with a namespace and databases that nothing else uses.
    pub(crate) fn deploy(&self, bounds: &Bounds, viewer: &Viewer) -> Result<Config, Failure> {
        let services = match bounds {
            Bounds::Reservation(ReservationBounds { application: 1.., .. }) => {
                return Err("replay cannot run a scenario with `application`".into());
            }
            Bounds::Reservation(ReservationBounds { shortcuts: true, .. }) => {
                return Err("replay cannot run a scenario with `shortcuts`".into());
            }
            Bounds::Reservation(
                ReservationBounds { restore: Some(_), recover: false, .. }
                | ReservationBounds { restore: Some(Restored::Both), .. }
                | ReservationBounds { external: true, .. },
            )
            | Bounds::Replication(ReplicationBounds { restore: Some(Restored::Both), .. }) => {
                return Err(
                    "replay cannot run a fence of reservation, two restores, or an `external` participant".into()
                );
            }
            Bounds::Replication(bounds) if bounds.replicas > 1 => return Err("replay runs one replica".into()),
            Bounds::Replication(bounds) if bounds.capture => {
                return Err("replay cannot run a scenario with `capture`".into());
            }
            Bounds::Replication(it)
                if it.follows && (it.repair || it.restore.is_some() || it.second_database || it.old_stream) =>
            {
                return Err("a real replica that `follows` has no owner to ask, or to be restored".into());
            }
            Bounds::Replication(bounds) => {
                // No model has more events than a configuration's highest limit.
                let max_pending = bounds.max_pending.unwrap_or(u32::MAX).min(1_000_000);
                let replica = format!("replicates = ['tickets']\ngap = '{}'\nmax_pending = {max_pending}", bounds.gap);
                vec![(tickets(), "owns = ['tickets']".to_owned()), (orders(), replica)]
            }
            Bounds::Reservation(bounds) => {
                let names = viewer.services().split_off(1);
                let names = names.iter().map(|name| name.parse()).collect::<Result<Vec<Name>, _>>()?;
                let coordinator = (orders(), format!("coordinates = {:?}", &names[..bounds.stock.len()]));
                names.into_iter().map(|name| (name, "participant = true".to_owned())).chain([coordinator]).collect()
            }
        };
        let namespace = format!("replay{}", self.deployments.fetch_add(1, Ordering::Relaxed));
        let mut text =
            format!("namespace = '{namespace}'\n[nats]\nurl = '{}'\nstream_max_bytes = 10485760\n", self.nats.url());
        for (name, roles) in services {
            let store = match &self.postgres {
                Some(postgres) => postgres.create_database(&format!("{namespace}_{name}").replace('-', "_"))?,
                None => format!("sqlite://{namespace}_{name}.db"),
            };
            writeln!(text, "[services.{name}]\nstore = '{store}'\n{roles}")?;
        }
        let mut config = Config::parse(&text, self.folder.path())?;
        if let Bounds::Replication(bounds) = bounds
            && (bounds.follows || bounds.skip_gaps)
        {
            self.follow(&mut config, bounds.skip_gaps)?;
        }
        Ok(config)
    }

    /// Makes the replica read the owner's stream as another program's. No one file may say that, so it is read apart.
    fn follow(&self, config: &mut Config, skip_gaps: bool) -> Result<(), Failure> {
        let stream = wire::events_stream(&config.namespace, &tickets());
        let subject = wire::events_subject(&config.namespace, &tickets());
        let text = format!(
            "[services.orders]\nstore = 'sqlite://unused.db'\n[[services.orders.follows]]\ncollection = 'tickets'\n\
             stream = '{stream}'\nsubjects = ['{subject}']\nkey = 'key'\nversion = 'version'\nvalue = 'value'\n\
             deleted = {{ field = 'deleted', equals = true }}\nskip_gaps = {skip_gaps}"
        );
        let follows = Config::parse(&text, self.folder.path())?.services[&orders()].follows.clone();
        let replica = config.services.get_mut(&orders()).ok_or("there is no replica")?;
        (replica.follows, replica.replicates) = (follows, Vec::new());
        Ok(())
    }
}
