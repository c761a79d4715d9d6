//! `lockstep conform`: plays the coordinator to another program's participant, and judges its answers.

mod oracle;
mod plan;
mod rule;
mod session;
mod timers;

use std::time::Duration;

use anyhow::anyhow;
use inlockstep_protocol::{Name, PoolName};
use serde_json::json;

use self::rule::Breach;
use self::session::{Session, Stop};
use crate::exit::Exit;
use crate::output::outln;

/// Check a participant that another program implements against the protocol's rules
#[derive(clap::Args)]
#[command(after_help = "\
Run it against a test copy of the participant, in a namespace with no coordinator.
The pool needs 100 free units. The check holds all of them, and keeps those that it commits.")]
pub(crate) struct Args {
    /// The participant's name
    participant: Name,
    /// The NATS server that it listens on
    #[arg(long, value_name = "URL", default_value = "nats://127.0.0.1:4222")]
    nats: String,
    /// The prefix of its subjects
    #[arg(long, default_value = "lockstep")]
    namespace: Name,
    /// The pool to reserve from
    #[arg(long, default_value = "conform")]
    pool: PoolName,
    /// How long it may stay silent about a hold
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = humantime::parse_duration)]
    ask_within: Duration,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let nats = async_nats::connect(&args.nats).await.map_err(|error| anyhow!("cannot connect to NATS: {error}"))?;
        let mut session = Session::new(nats, &args)?;
        let result = tokio::select! {
            result = examine(&mut session, &args) => result,
            _ = tokio::signal::ctrl_c() => Err(Stop::Interrupted),
        };
        let messages = session.messages();
        session.release_all().await;
        match result {
            Ok(()) => report(&args, messages, None),
            Err(Stop::Broken(breach)) => report(&args, messages, Some(&breach)),
            Err(Stop::Interrupted) => Ok(Exit::Incomplete),
            Err(Stop::Unable(error)) => Err(error),
        }
    })
}

async fn examine(session: &mut Session, args: &Args) -> Result<(), Stop> {
    let passed = |count: usize, what: &str| match args.json {
        true => Ok(()),
        false => outln!("ok {count:>4} {what}").map_err(anyhow::Error::from),
    };
    // First, because a timer that releases would upset every later sequence and take the blame from its cause.
    let _coordinator = timers::examine(session, args).await?;
    passed(timers::RULINGS.len(), "rulings on holds that it asked about")?;
    for family in plan::families() {
        for sequence in &family.sequences {
            session.play(&family, sequence).await?;
        }
        passed(family.sequences.len(), family.title)?;
    }
    session.race(plan::RACES).await?;
    Ok(passed(plan::RACES, "races of reserves for the last unit")?)
}

fn report(args: &Args, messages: usize, breach: Option<&Breach>) -> anyhow::Result<Exit> {
    let participant = &args.participant;
    match (args.json, breach) {
        (true, _) => {
            let ok = breach.is_none();
            outln!("{}", json!({"participant": participant, "ok": ok, "messages": messages, "broken": breach}))?;
        }
        (false, None) => {
            outln!("\n{participant} conforms, over {messages} requests.")?;
            outln!("Not checked: that it stores each change before it answers.")?;
        }
        (false, Some(Breach { rule, steps, problem })) => {
            outln!("\n{participant} breaks the rule `{}`, which `{}` depends on:", rule.name, rule.property)?;
            outln!("  {}\n", rule.text)?;
            steps.iter().try_for_each(|step| outln!("  {step}"))?;
            outln!("\n{problem}")?;
        }
    }
    Ok(if breach.is_some() { Exit::Violation } else { Exit::Success })
}
