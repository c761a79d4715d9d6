//! Gives the coordinator the calls of `place`, `confirm` and `cancel` that the application's transactions have committed.
//!
//! A call leaves the queue only after its turn is stored. Each is safe to repeat, so a crash or a second instance does no
//! harm. One order's calls are made in the order of their commits, and those of different orders side by side.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use inlockstep_protocol::OrderId;
use itertools::Itertools;
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use super::{Node, Shared};
use crate::failure_log::FailureLog;
use crate::object::Object;
use crate::replication::capture::calls::{self, Call, Floors};
use crate::replication::capture::tables::QUEUE;
use crate::reservation::coordinator::new_order::NewOrder;
use crate::store::{PageRequest, Storage, Store};
use crate::{Error, Fatal, clock};

const PAGE: usize = 256;
const POLL_EVERY: Duration = Duration::from_millis(3);
/// The wait grows to this while the queue stays empty for ten seconds.
const POLL_WHEN_IDLE: Duration = Duration::from_millis(25);
const IDLE_PER_WAIT: u32 = 400;
/// Calls that wait are tried again after this many times as long as the last try took.
const REST: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(1);
const RENEW_FLOOR_EVERY: Duration = Duration::from_secs(1);
/// The functions cut an order short just past this.
const LONGEST_ORDER: usize = 1 << 20;

/// What has become of a call.
enum Fate {
    Made,
    Refused(String),
    /// Its order is still reserving, or the replica has yet to reach its quote.
    Early,
    Failed(Error),
}

/// Installs the functions, and starts to take their calls, if this process runs a coordinator that has them.
pub(super) async fn start(node: &Node) -> Result<(), Fatal> {
    let Some(service) = node.services().find(|service| service.settings.takes_order_calls()) else { return Ok(()) };
    let installed = service.store.blocking(|store| calls::install(&mut store.connect()?));
    installed.await.map_err(|error| Fatal::of(&service.name, error))?;
    let task = run(Arc::downgrade(&node.0), service.store.clone(), FailureLog::new(&service.health, None));
    node.0.tasks.spawn(task.instrument(tracing::error_span!("service", service = service.name.as_str())));
    Ok(())
}

/// It must not keep the node alive, since dropping that is what stops its tasks.
async fn run(node: Weak<Shared>, store: Store, mut failures: FailureLog) {
    let (mut floors, mut renewed, mut last_call) = (Floors::new(&[calls::queue()]), Instant::now(), Instant::now());
    while let Some(node) = node.upgrade().map(|shared| Node(shared, None)) {
        let started = Instant::now();
        if renewed.elapsed() > RENEW_FLOOR_EVERY {
            let last = floors.clone();
            floors = store.read(move |it| last.renewed(it)).await.unwrap_or_else(|_| Floors::new(&[calls::queue()]));
            renewed = started;
        }
        let taken = node.take_calls(&store, floors.of(&calls::queue())).await;
        drop(node);
        match failures.note("take orders from SQL", taken) {
            Some(1..) => last_call = Instant::now(),
            Some(0) => {
                let idle = (last_call.elapsed() / IDLE_PER_WAIT).clamp(POLL_EVERY, POLL_WHEN_IDLE);
                sleep(idle.max(LONGEST_REST.min(started.elapsed() * REST))).await;
            }
            None => sleep(LONGEST_REST).await,
        }
    }
}

impl Node {
    /// Goes through the queue once, and says how many calls have left it.
    async fn take_calls(&self, store: &Store, mut after: i64) -> Result<usize, Error> {
        // Whatever was committed before this call is visible by now. Beyond it, a page could show a confirm whose place
        // an earlier page has missed.
        let Some(last) = store.read(move |connection| calls::last(connection, after)).await? else { return Ok(0) };
        let (mut waiting, mut taken, mut failure) = (HashSet::new(), 0, None);
        while after < last {
            let page = store.read(move |it| calls::read(it, PageRequest { after, limit: PAGE }, last)).await?;
            after = page.last().map_or(last, |call| call.seq);
            let by_order =
                page.into_iter().filter(|call| !waiting.contains(&call.id)).into_group_map_by(|it| it.id.clone());
            let mut done = Vec::new();
            for (call, fate) in
                join_all(by_order.into_values().map(|calls| self.make_in_turn(calls))).await.into_iter().flatten()
            {
                match fate {
                    Fate::Made => done.push((call, None)),
                    Fate::Refused(reason) => done.push((call, Some(reason))),
                    Fate::Early => drop(waiting.insert(call.id)),
                    Fate::Failed(error) => {
                        waiting.insert(call.id);
                        failure = Some(error);
                    }
                }
            }
            taken += done.len();
            if !done.is_empty() {
                store.blocking(move |store| store.between_commits(&QUEUE, |it| calls::finish(it, &done))).await?;
            }
        }
        failure.map_or(Ok(taken), Err)
    }

    /// Makes one order's calls, up to the first that must wait.
    async fn make_in_turn(&self, calls: Vec<Call>) -> Vec<(Call, Fate)> {
        let mut fates = Vec::new();
        for call in calls {
            let fate = self.make(&call).await.unwrap_or_else(Fate::Refused);
            let waits = matches!(fate, Fate::Early | Fate::Failed(_));
            fates.push((call, fate));
            if waits {
                break;
            }
        }
        fates
    }

    /// The error says why the call cannot be read.
    async fn make(&self, Call { function, id, order, at, .. }: &Call) -> Result<Fate, String> {
        let id = str::from_utf8(id.as_deref().ok_or("the id is NULL")?).map_err(|_| "the id is not UTF-8")?;
        let id = id.parse::<OrderId>().map_err(|error| error.to_string())?;
        let made = match (function.as_str(), order) {
            ("place", None) => return Err("the order is NULL".to_owned()),
            ("place", Some(order)) if order.len() > LONGEST_ORDER => return Err("the order has over 1 MiB".to_owned()),
            ("place", Some(order)) => {
                let Object::<NewOrder>(order) = inlockstep_input::json(order).map_err(|error| error.to_string())?;
                self.place(&id, order.terms().map_err(|error| error.to_string())?, Duration::ZERO).await
            }
            ("confirm", _) => self.confirm(&id, Duration::ZERO).await,
            ("cancel", _) => self.cancel(&id, Duration::ZERO).await,
            (_, _) => return Err("it is no function of the coordinator".to_owned()),
        };
        Ok(match made {
            Ok(_) => Fate::Made,
            Err(Error::NotHeld(_)) => Fate::Early,
            Err(Error::QuoteBehind(_)) if clock::age(*at) < self.config().timing.order_deadline => Fate::Early,
            Err(error @ (Error::Unavailable(_) | Error::GoneBack(_) | Error::Overloaded | Error::Stopping)) => {
                Fate::Failed(error)
            }
            Err(refusal) => Fate::Refused(refusal.to_string()),
        })
    }
}
