//! `lockstep conform`: plays the coordinator to another program's participant, and judges its answers.

mod link;
mod oracle;
mod plan;
mod rule;
mod session;
mod timers;

use std::path::PathBuf;
use std::time::Duration;

use inlockstep_protocol::{Json, Name, PoolName};
use serde_json::json;

use self::link::Link;
use self::rule::Breach;
use self::session::{Session, Stop};
use crate::exit::Exit;
use crate::output::outln;

/// Check a participant that another program implements against the protocol's rules
#[derive(clap::Args)]
#[command(after_help = "\
Run it against a test copy of the participant, in a namespace with no coordinator.
The pool needs 100 free units. The check holds all of them, and keeps those that it commits.
With --amount it needs no units, and the pool must serve that amount 500 times.")]
pub(crate) struct Args {
    /// The participant's name
    #[arg(required_unless_present = "url")]
    participant: Option<Name>,
    /// Where it takes requests by POST, in place of NATS
    #[arg(long, conflicts_with_all = ["nats", "namespace", "ask_within"])]
    url: Option<String>,
    /// The bearer token for --url; the variable keeps it out of the process list
    #[arg(long, env = "LOCKSTEP_PARTICIPANT_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// For an https:// URL, trust the certificates in this PEM file in place of the system's
    #[arg(long, value_name = "FILE", requires = "url")]
    ca: Option<PathBuf>,
    /// The NATS server that it listens on
    #[arg(long, value_name = "URL", default_value = "nats://127.0.0.1:4222")]
    nats: String,
    /// The prefix of its subjects
    #[arg(long, default_value = "lockstep")]
    namespace: Name,
    /// The pool to reserve from
    #[arg(long, default_value = "conform")]
    pool: PoolName,
    /// Reserve this amount of a counted pool, in place of units
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=1_000_000_000_000))]
    amount: Option<u64>,
    /// The `data` of every line, as JSON
    #[arg(long, value_name = "JSON")]
    data: Option<Json>,
    /// Check `return` too
    #[arg(long)]
    returns: bool,
    /// Check `change` too
    #[arg(long)]
    changes: bool,
    /// How long it may stay silent about a hold
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = humantime::parse_duration)]
    ask_within: Duration,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    fn name(&self) -> Name {
        self.participant.clone().unwrap_or_else(|| "participant".parse().expect("a valid name"))
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut session = Session::new(Link::open(&args).await?, &args)?;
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
    let _coordinator = match (&session.link, args.amount) {
        (_, Some(_)) => None,
        (Link::Http(_), None) => session.shelve_all(rule::HOLD, rule::HOLD).await.map(|()| None)?,
        (Link::Nats { client, .. }, None) => {
            let coordinator = timers::examine(client.clone(), session, args).await?;
            passed(timers::RULINGS.len(), "rulings on holds that it asked about")?;
            Some(coordinator)
        }
    };
    let families = if args.amount.is_some() { Vec::from(plan::of_amounts()) } else { Vec::from(plan::families()) };
    for family in families.into_iter().chain(args.returns.then(plan::returns)).chain(args.changes.then(plan::changes)) {
        for sequence in &family.sequences {
            session.play(&family, sequence).await?;
        }
        passed(family.sequences.len(), family.title)?;
    }
    if args.amount.is_none() {
        session.race(plan::RACES).await?;
        passed(plan::RACES, "races of reserves for the last unit")?;
    }
    Ok(())
}

fn report(args: &Args, messages: usize, breach: Option<&Breach>) -> anyhow::Result<Exit> {
    let participant = args.participant.as_ref().map(Name::as_str).or(args.url.as_deref()).unwrap_or_default();
    match (args.json, breach) {
        (true, _) => {
            let ok = breach.is_none();
            outln!("{}", json!({"participant": participant, "ok": ok, "messages": messages, "broken": breach}))?;
        }
        (false, None) => {
            outln!("\n{participant} conforms, over {messages} requests.")?;
            outln!("Not checked: that it stores each change before it answers.")?;
            if args.amount.is_some() {
                outln!("Not checked: what becomes of the amounts, which no reply shows.")?;
            }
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
