//! The runtime's parts, taken one step at a time, for replay. Only the feature `harness` builds this.
//!
//! A [`Node`](crate::Node) joins these parts with tasks that run freely. Here nothing happens unless it is called: the
//! caller is the network, the clock and the cause of every death. The parts themselves are the ones that serve.
//! Every service of a harness has one role, and every call blocks.

mod broker;
pub mod hosted;
mod instance;
mod restore;
mod retention;
mod rows;
mod tap;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::Name;
use tokio::runtime::Runtime;

pub use broker::{Broker, Fetched};
pub use instance::{Input, Instance, Reached, Until};
pub use rows::{Pools, Rows};
pub use tap::Heard;
use tap::Tap;

use crate::Config;
pub use crate::driver::Stage;
use crate::peers::Peers;
use crate::store::{self, Access, Connection, Store};
use crate::transport::nats::{Bus, Server};

/// How long a server may take over anything.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Whatever a part or a server has refused.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A deployment's stores, and one connection to NATS on which all of its instances send.
pub struct Harness {
    config: Config,
    server: Arc<Server>,
    bus: Bus,
    tap: Tap,
    /// A connection of the harness's own to each store, which sees only what is committed.
    stores: BTreeMap<Name, Connection>,
    /// The stores as a service's tasks have them.
    opened: BTreeMap<Name, Store>,
    /// The pins that outlast a trace, which are those of reservation.
    peers: BTreeMap<Name, Peers>,
    runtime: Runtime,
}

impl Harness {
    /// Connects to NATS, and creates the stores.
    pub fn new(config: Config) -> Result<Self, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let server = runtime.block_on(Server::connect(&config))?;
        let bus = Bus::over(&config, [server.clone(), server.clone()]);
        let tap = runtime.block_on(Tap::on(&bus))?;
        let mut harness = Self {
            config,
            server,
            bus,
            tap,
            stores: BTreeMap::new(),
            opened: BTreeMap::new(),
            peers: BTreeMap::new(),
            runtime,
        };
        for service in harness.config.services.keys() {
            harness.open(service)?;
            let mut connection = Connection::open(&harness.config.store_address(service)?, Access::Write)?;
            store::assume_identity(&mut connection, &restore::database_of(service))?;
            harness.stores.insert(service.clone(), connection);
            harness.opened.insert(service.clone(), harness.open(service)?);
        }
        harness.introduce()?;
        Ok(harness)
    }

    fn open(&self, service: &Name) -> Result<Store, Failure> {
        Ok(Store::open(self.config.store_address(service)?, service)?)
    }

    fn wait<T>(&self, request: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        wait(&self.runtime, request)
    }
}

/// The connection to NATS does its work only in here.
fn wait<T>(runtime: &Runtime, request: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let answer = runtime.block_on(async { tokio::time::timeout(TIMEOUT, request).await });
    answer.map_err(|_| format!("NATS gave no answer within {TIMEOUT:?}"))?
}
