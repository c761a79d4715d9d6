//! `lockstep console`. The browser can ask only the four questions below, and each becomes `GET`s that are made here,
//! so the page neither sees the token nor can use it.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::ensure;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use axum::{Json, Router};
use futures_util::future::join_all;
use inlockstep_explorer::incident::{Incident, console_page, guarded};
use inlockstep_runtime::config::parse_listen;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

use super::client::{Failure, Target};
use super::deployment::Deployment;
use super::diagnosis::{Sightings, diagnose};
use super::trace::{self, Match};
use crate::exit::Exit;
use crate::explore::cannot_listen;
use crate::output::outln;

const POLL_EVERY: Duration = Duration::from_secs(1);

/// Watch a deployment in a browser: what is stuck, on whom and why, and the diagram of any order or key
#[derive(clap::Args)]
#[command(mut_arg("json", |json| json.hide(true)))]
pub(crate) struct Args {
    /// Where to listen, on loopback; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7422", value_parser = parse_listen)]
    listen: SocketAddr,
    #[command(flatten)]
    target: Target,
}

pub(crate) fn run(Args { listen, target }: Args) -> anyhow::Result<Exit> {
    ensure!(
        listen.ip().is_loopback(),
        "the console has no login, and shows what the token protects, so --listen must be a loopback address; \
         to use it from another machine, forward its port with SSH"
    );
    target.run(|client| client.block_on(serve(listen, Arc::new(Deployment::new(client)))))
}

async fn serve(address: SocketAddr, deployment: Arc<Deployment>) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await.map_err(|error| cannot_listen(address, error))?;
    let sightings = Arc::new(Mutex::new(Sightings::default()));
    let diagnosis = async move |State(deployment): State<Arc<Deployment>>| {
        Json(diagnose(&deployment.snapshots(), &mut sightings.lock().expect("nothing panics under this lock")))
    };
    let routes = Router::new()
        .route("/", get(Html(console_page())))
        .route("/api/diagnosis", get(diagnosis))
        .route("/api/search", get(search))
        .route("/api/order", get(order))
        .route("/api/key", get(key))
        .with_state(Arc::clone(&deployment));
    // Each process has a loop of its own, so that one that hangs delays no news of the others.
    let polling = join_all(deployment.processes.iter().map(async |process| {
        loop {
            // A failure is in the next snapshot.
            let _ = deployment.poll(process).await;
            tokio::time::sleep(POLL_EVERY).await;
        }
    }));
    outln!("The console runs until Ctrl-C: http://{}/", listener.local_addr()?)?;
    tokio::select! {
        failed = axum::serve(listener, guarded(routes, address.ip())) => failed?,
        interrupted = tokio::signal::ctrl_c() => interrupted?,
        _ = polling => {}
    }
    Ok(())
}

#[derive(Deserialize)]
struct Subject {
    /// An order's id or a key.
    id: String,
    collection: Option<String>,
}

#[derive(Serialize)]
struct Found {
    matches: Vec<Match>,
    /// Where it could not be looked for.
    gaps: Vec<String>,
}

/// A deployment that is down is news for the page, and no failure of the page's request.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum Traced {
    Incident(Box<Incident>),
    Problem(String),
}

impl From<Result<Incident, Failure>> for Traced {
    fn from(result: Result<Incident, Failure>) -> Self {
        result.map_or_else(|failure| Self::Problem(failure.to_string()), |incident| Self::Incident(incident.into()))
    }
}

async fn search(State(deployment): State<Arc<Deployment>>, Query(subject): Query<Subject>) -> Json<Found> {
    let (matches, gaps) = trace::search(&deployment, &subject.id).await;
    Json(Found { matches, gaps })
}

async fn order(State(deployment): State<Arc<Deployment>>, Query(subject): Query<Subject>) -> Json<Traced> {
    Json(trace::order(&deployment, &subject.id).await.into())
}

async fn key(
    State(deployment): State<Arc<Deployment>>,
    Query(Subject { id, collection }): Query<Subject>,
) -> Result<Json<Traced>, (StatusCode, &'static str)> {
    let collection = collection.ok_or((StatusCode::BAD_REQUEST, "A key needs its collection."))?;
    Ok(Json(trace::key(&deployment, &collection, &id).await.into()))
}
