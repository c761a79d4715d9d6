//! One instance of a service: a driver on a thread and a store connection of its own, which stops where it is told to.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use async_nats::Subject;
use bytes::Bytes;
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::replication::owner;
use inlockstep_protocol::replication::replica::Letter;
use inlockstep_protocol::reservation::{coordinator, participant};
use inlockstep_protocol::{Key, Name};
use tokio::sync::oneshot;

use super::{Failure, Harness, Stage, tap};
use crate::clock;
use crate::driver::{Checkpoints, Delivery, Driver, Finished, Origin, Role};
use crate::metrics::Metrics;
use crate::node::wiring::{Drivers, Wiring};
use crate::replication::owner::role as owner_role;
use crate::replication::replica::job::{Job, Subject as ReplicaSubject};
use crate::replication::replica::source::Source;
use crate::store::{self, Changes, Connection, Storage, Store, StoreError};
use crate::transport::nats::Bus;

/// What starts a turn.
#[derive(Clone, Debug)]
pub enum Input {
    /// A client's write.
    Write(owner::Write),
    /// A client's erasure.
    Erase(Key, Keep),
    /// A stream entry's bytes, and a tag by which its acknowledgement is heard.
    Entry(Bytes, usize),
    /// An event from the owner's answer to repair.
    Repair(Event),
    /// An operator drops a dead letter.
    Drop(Key, Letter),
    /// For the coordinator, with where its sender waits for a reply.
    Coordinator(coordinator::Input, Option<Subject>),
    /// For a participant, likewise.
    Participant(participant::Input, Option<Subject>),
}

/// How far a turn is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// It waits when it next reaches this stage. Dropping the instance then is its death there.
    Stage(Stage),
    /// To its end.
    End,
    /// To its end, but a commit that succeeds is reported to it as a lost connection.
    Doubt,
}

/// How far a turn has gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reached {
    /// Where it waits, unless it is over.
    pub stage: Option<Stage>,
    /// The outcome that the driver has given out, to its caller or else to its effects.
    pub outcome: Option<&'static str>,
}

/// A running instance. Dropping it ends it wherever it is.
pub struct Instance {
    commands: Option<Sender<(Option<Input>, Until)>>,
    reports: Receiver<Reached>,
    thread: Option<JoinHandle<()>>,
    has_skipped_sync: Arc<AtomicBool>,
}

impl Instance {
    /// Starts a turn on an `input`, or without one goes on with the turn that waits.
    pub fn run(&mut self, input: Option<Input>, until: Until) -> Result<Reached, Failure> {
        if let Some(commands) = &self.commands {
            let _ = commands.send((input, until));
        }
        self.reports.recv().map_err(|_| "the driver has panicked".into())
    }

    /// Whether it has made a commit that a power cut could take, since this was last asked.
    pub fn has_skipped_sync(&self) -> bool {
        self.has_skipped_sync.swap(false, Ordering::Relaxed)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.commands = None;
        self.thread.take().map(JoinHandle::join);
    }
}

impl Harness {
    /// Starts an instance.
    pub fn start(&self, name: &Name) -> Result<Instance, Failure> {
        let wiring = Wiring {
            config: &self.config,
            service: name,
            opened: &self.opened[name],
            peers: &self.peers_of(name),
            mirrors: &[],
            store: DoubtfulStore {
                store: self.open(name)?,
                loses_answers: Arc::default(),
                has_skipped_sync: Arc::default(),
            },
            bus: &self.bus,
            metrics: &Metrics::default(),
            health: &<_>::default(),
            inbox: &tap::inbox(&self.bus, name),
            relay: self.tap.relay.clone(),
            waiters: <_>::default(),
            calls: <_>::default(),
            committed: <_>::default(),
        };
        match wiring.drivers() {
            Drivers { owner: Some(driver), .. } => {
                let collection = self.config.services[name].owns[0].clone();
                spawn(driver, move |input| {
                    let input = match input {
                        Input::Write(write) => owner::Input::Write(write),
                        Input::Erase(key, keep) => owner::Input::Erase(key, keep),
                        _ => return None,
                    };
                    Some((owner_role::Job { collection: collection.clone(), at: clock::now(), input }, None))
                })
            }
            Drivers { replica: Some(driver), .. } => {
                let source = self.source(name).expect("a replica has a source");
                let bus = self.bus.clone();
                spawn(driver, move |input| match input {
                    Input::Entry(payload, tag) => Some((
                        source.read(payload, Default::default()),
                        Some(Origin::Stream(tap::ack_subject(&bus, tag), None)),
                    )),
                    Input::Repair(event) => Some((source.job(event), None)),
                    Input::Drop(key, letter) => {
                        let subject = ReplicaSubject { collection: source.collection.clone(), key: Some(key) };
                        Some((Job::drop_letter(subject, letter, clock::now()), None))
                    }
                    _ => None,
                })
            }
            Drivers { coordinator: Some(driver), .. } => spawn(driver, |input| {
                let Input::Coordinator(job, reply) = input else { return None };
                Some((job, reply.map(|reply| Origin::Peer(Some(reply.into())))))
            }),
            Drivers { participant: Some(driver), .. } => spawn(driver, |input| {
                let Input::Participant(job, reply) = input else { return None };
                Some((job, reply.map(|reply| Origin::Peer(Some(reply.into())))))
            }),
            Drivers { .. } => Err(format!("{name} has no role").into()),
        }
    }

    pub(super) fn source(&self, service: &Name) -> Option<Source> {
        Source::all(&self.config.services[service]).next()
    }
}

/// `receive` makes a job of an input. One without an origin has a caller in this process.
fn spawn<R: Role>(
    mut driver: Driver<R, DoubtfulStore, Bus>,
    receive: impl Fn(Input) -> Option<(R::Job, Option<Origin<R>>)> + Send + 'static,
) -> Result<Instance, Failure> {
    let (commands, commanded) = channel();
    let (report, reports) = channel();
    let DoubtfulStore { loses_answers, has_skipped_sync, .. } = driver.store.clone();
    let mut guide = Guide::<R> { commanded, report, until: Until::End, loses_answers, caller: None, outcome: None };
    let thread = std::thread::Builder::new().name(R::NAME.to_owned()).spawn(move || {
        // What the driver would warn of has been done to it on purpose.
        let _quiet = tracing::subscriber::set_default(tracing::subscriber::NoSubscriber::new());
        while let Ok((input, until)) = guide.commanded.recv() {
            let (job, origin) = input.and_then(&receive).expect("an idle instance is given an input of its role");
            guide.go(until);
            guide.caller = None;
            let origin = origin.unwrap_or_else(|| {
                let (caller, answer) = oneshot::channel();
                guide.caller = Some(answer);
                Origin::Caller(caller)
            });
            if driver.run(vec![Delivery::new(job, origin)], &mut guide).is_continue() {
                guide.tell(None);
            }
        }
    })?;
    Ok(Instance { commands: Some(commands), reports, thread: Some(thread), has_skipped_sync })
}

/// A store that can report a commit that has succeeded as a lost connection.
#[derive(Clone)]
struct DoubtfulStore {
    store: Store,
    loses_answers: Arc<AtomicBool>,
    has_skipped_sync: Arc<AtomicBool>,
}

impl Storage for DoubtfulStore {
    fn load<T>(&self, load: impl FnOnce(&mut Connection) -> store::Result<T>) -> store::Result<T> {
        self.store.load(load)
    }

    fn commit(&self, changes: &Changes<'_>) -> store::Result<()> {
        self.store.commit(changes)?;
        self.has_skipped_sync.fetch_or(!changes.is_empty() && !changes.is_marked(), Ordering::Relaxed);
        if self.loses_answers.load(Ordering::Relaxed) {
            return Err(StoreError::Unavailable("the connection was lost".to_owned()));
        }
        Ok(())
    }

    fn between_commits<T>(
        &self,
        journal: &'static store::Table,
        work: impl FnOnce(&mut Connection) -> store::Result<T>,
    ) -> store::Result<T> {
        self.store.between_commits(journal, work)
    }
}

/// Stops a driver where replay's commands say, and reports how far it has come.
struct Guide<R: Role> {
    commanded: Receiver<(Option<Input>, Until)>,
    report: Sender<Reached>,
    until: Until,
    loses_answers: Arc<AtomicBool>,
    caller: Option<oneshot::Receiver<Result<Finished<R>, StoreError>>>,
    outcome: Option<&'static str>,
}

impl<R: Role> Guide<R> {
    fn go(&mut self, until: Until) {
        self.until = until;
        self.loses_answers.store(until == Until::Doubt, Ordering::Relaxed);
    }

    fn tell(&mut self, stage: Option<Stage>) {
        let finished = self.outcome.take();
        let outcome = match &mut self.caller {
            Some(caller) => caller.try_recv().ok().and_then(Result::ok).map(|finished| finished.outcome.into()),
            None => finished,
        };
        let _ = self.report.send(Reached { stage, outcome });
    }
}

impl<R: Role> Checkpoints for Guide<R> {
    async fn reach(&mut self, stage: Stage) -> ControlFlow<()> {
        if self.until == Until::Stage(stage) {
            self.tell(Some(stage));
            let Ok((_, until)) = self.commanded.recv() else { return ControlFlow::Break(()) };
            self.go(until);
        }
        ControlFlow::Continue(())
    }

    fn finished(&mut self, outcome: &'static str) {
        self.outcome = Some(outcome);
    }
}
