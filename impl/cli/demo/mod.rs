//! `lockstep demo`: both protocols on real services, narrated. Every figure is read back from a service.

mod replication;
mod reservation;
mod stage;

use self::stage::Stage;
use crate::exit::Exit;
use crate::output::outln;

/// Watch both protocols run, on a private nats-server
#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(Args {}: Args) -> anyhow::Result<Exit> {
    let stage = Stage::new()?;
    outln!("Four services, each with its own SQLite database, on a private nats-server.")?;
    tokio::runtime::Runtime::new()?.block_on(async {
        replication::tell(&stage).await?;
        reservation::tell(&stage).await
    })?;
    outln!("\nThat was one run. `lockstep check` tries every interleaving of messages, timers and crashes.")?;
    Ok(Exit::Success)
}
