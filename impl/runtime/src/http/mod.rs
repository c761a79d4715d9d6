//! The HTTP API. A request goes through [`connections`], the [`gate`] and the [`table`] to one of the [`routes`].

mod access;
mod answer;
mod body;
mod caller;
mod conditions;
mod connections;
mod gate;
mod openapi;
mod paging;
mod portable_schema;
mod problem;
mod route;
mod routes;
mod table;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};

use self::access::Access;
use self::body::Intake;
use self::gate::Gate;
use self::table::Table;
use crate::config::Http;
use crate::{Config, Fatal, Node};

/// Room for a burst of clients that all connect at once.
const BACKLOG: u32 = 4096;

/// The HTTP API's socket. Bind it before starting the [`Node`], so that a busy port or a missing token stops the
/// process before it touches a store.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    access: Access,
    limits: Http,
}

impl Server {
    /// Listens on [`Config::listen`]. Beyond loopback that needs a token.
    pub async fn bind(config: &Config) -> Result<Self, Fatal> {
        let access = Access::new(config)?;
        let (listener, address) = listen(config.listen)
            .map_err(|error| Fatal::new(format_args!("cannot listen on {}: {error}", config.listen)))?;
        Ok(Self { listener, address, access, limits: config.http })
    }

    /// Where it listens, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers for `node` until `stop` resolves, and then finishes the requests in flight. From then on nothing waits
    /// at the node, so [stop](Node::stop) it next.
    pub async fn serve(self, node: &Node, stop: impl Future<Output = ()>) {
        let mut table = Table::new(node.clone(), Intake::new(&self.limits));
        routes::add_all(&mut table);
        let unrouted = node.metrics().route("none");
        let gate =
            Gate { access: self.access, router: TowerToHyperService::new(table.into_router(&unrouted)), unrouted };
        let draining = node.draining();
        // As a task, the accept loop is not held up by whatever else its caller polls.
        let serving = tokio::spawn(connections::serve(self.listener, Arc::new(gate), self.limits, draining.clone()));
        let _drain_on_drop = draining.clone().drop_guard();
        draining.run_until_cancelled(stop).await;
        draining.cancel();
        let _ = serving.await;
    }
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let address = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, address))
}
