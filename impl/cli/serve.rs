//! `lockstep serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use inlockstep_runtime::config::parse_listen;
use inlockstep_runtime::{Config, Node, Server};
use inlockstep_sandbox::{NatsServer, Scratch};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::exit::Exit;
use crate::output::outln;

/// Run services, and their HTTP API
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The deployment; without one, the example runs on a private nats-server, and keeps nothing
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Run only this service; repeat it for several [default: all]
    #[arg(long = "service", value_name = "NAME", value_delimiter = ',')]
    services: Vec<String>,
    /// Listen here, in place of the configuration's address; port 0 takes any free one
    #[arg(long, value_name = "ADDR", value_parser = parse_listen)]
    listen: Option<SocketAddr>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    // Each driver has a thread of its own, and needs a core too.
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    // From here on a signal ends the process in order, and the private server's files go with it.
    let mut signals = runtime.block_on(async { Signals::new() })?;
    let (mut config, _private) = match &args.config {
        Some(path) => (Config::load(path)?, None),
        None => {
            let (nats, folder) = (NatsServer::start()?, Scratch::new("serve")?);
            tracing::info!(nats = nats.url(), "no --config, so this is the example; its data ends with the process");
            (Config::example(folder.path(), &nats.url()), Some((nats, folder)))
        }
    };
    config.listen = args.listen.unwrap_or(config.listen);
    // The usual soft limit of 1,024 files would let clients use up those that the stores need.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    let services: Vec<&str> = args.services.iter().map(String::as_str).collect();
    let result = runtime.block_on(serve(&config, &services, &mut signals));
    // A store that hangs must not keep the process from ending.
    runtime.shutdown_background();
    result.map(|()| Exit::Success)
}

async fn serve(config: &Config, services: &[&str], signals: &mut Signals) -> anyhow::Result<()> {
    let names = config.select(services)?;
    let server = Server::bind(config).await?;
    let node = tokio::select! {
        node = Node::start(config, services) => node?,
        () = signals.next() => return Ok(()),
    };
    let names: Vec<&str> = names.iter().map(|name| name.as_str()).collect();
    tracing::info!(services = names.join(","), namespace = config.namespace.as_str(), "started");
    outln!("listening on http://{}", server.address())?;

    let mut failure = None;
    let stop = async {
        tokio::select! {
            fatal = node.failed() => failure = Some(fatal),
            () = signals.next() => tracing::info!("stopping, once the turns in flight are done"),
        }
    };
    server.serve(&node, stop).await;
    tokio::select! {
        () = node.stop() => {}
        () = signals.next() => tracing::warn!("stopping at once; what was committed is safe"),
    }
    failure.map_or(Ok(()), |fatal| Err(fatal.into()))
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    fn new() -> std::io::Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}
