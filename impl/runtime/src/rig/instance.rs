//! One instance of a service: a driver on a thread and a store connection of its own, which stops where it is told to.

use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use async_nats::Subject;
use bytes::Bytes;
use inlockstep_protocol::replication::replica::{self, Letter, Replica};
use inlockstep_protocol::replication::{Event, owner};
use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::{DatabaseId, Key, Name};
use tokio::sync::oneshot;

use super::{Failure, Rig, Stage, tap};
use crate::clock;
use crate::driver::{Checkpoints, Delivery, Driver, Finished, Origin, Outlet};
use crate::links::Post;
use crate::links::outlets::{CoordinatorOutlet, OwnerOutlet, ParticipantOutlet, ReplicaOutlet};
use crate::links::source::Source;
use crate::metrics::Metrics;
use crate::roles::coordinator::CoordinatorRole;
use crate::roles::owner::OwnerRole;
use crate::roles::participant::ParticipantRole;
use crate::roles::replica::{Cargo, ReplicaRole};
use crate::roles::{self, Role};
use crate::store::StoreError;

/// What starts a turn.
#[derive(Clone, Debug)]
pub enum Input {
    /// A client's write.
    Write(owner::Input),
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
    /// The outcome that the driver has given out, to its caller or else to its outlet.
    pub outcome: Option<&'static str>,
}

/// A running instance. Dropping it ends it wherever it is.
pub struct Instance {
    commands: Option<Sender<(Option<Input>, Until)>>,
    reports: Receiver<Reached>,
    thread: Option<JoinHandle<()>>,
}

impl Instance {
    /// Starts a turn on an `input`, or without one goes on with the turn that waits.
    pub fn run(&mut self, input: Option<Input>, until: Until) -> Result<Reached, Failure> {
        self.commands.as_ref().map(|commands| commands.send((input, until)));
        self.reports.recv().map_err(|_| "the driver has panicked".into())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.commands = None;
        self.thread.take().map(JoinHandle::join);
    }
}

impl Rig {
    /// Starts an instance. A coordinator names `database` in its requests, since the model's id is no random one.
    pub fn start(&self, name: &Name, database: &DatabaseId) -> Result<Instance, Failure> {
        let (settings, bus, inbox) = (&self.config.services[name], self.bus.clone(), tap::inbox(&self.bus, name));
        if let Some(collection) = settings.owns.first().cloned() {
            self.drive(name, OwnerRole, OwnerOutlet(self.tap.relay.clone()), move |input| match input {
                Input::Write(input) => {
                    Some((roles::owner::Job { collection: collection.clone(), at: clock::now(), input }, None))
                }
                _ => None,
            })
        } else if let Some(source) = self.source(name) {
            let role = ReplicaRole([(source.collection.clone(), source.rules)].into());
            self.drive(name, role, ReplicaOutlet, move |input| match input {
                Input::Entry(payload, tag) => {
                    Some((source.read(payload), Some(Origin::Stream(tap::ack_subject(&bus, tag)))))
                }
                Input::Repair(event) => {
                    Some((roles::replica::Job::event(source.collection.clone(), event, clock::now()), None))
                }
                Input::Drop(key, letter) => {
                    let subject = roles::replica::Subject { collection: source.collection.clone(), key: Some(key) };
                    let input = replica::Input::Drop(letter);
                    Some((roles::replica::Job { subject, at: clock::now(), input, cargo: Cargo::None }, None))
                }
                _ => None,
            })
        } else if settings.participant {
            let role = ParticipantRole(Participant { name: name.clone(), hold_timer: self.config.timing.hold_timer });
            self.drive(name, role, ParticipantOutlet { namespace: bus.namespace, inbox }, |input| match input {
                Input::Participant(job, reply) => Some((job, reply.map(|reply| Origin::Peer(Some(reply))))),
                _ => None,
            })
        } else {
            let role = CoordinatorRole(Coordinator { database: database.clone() });
            self.drive(
                name,
                role,
                CoordinatorOutlet { namespace: bus.namespace, inbox, waiters: <_>::default() },
                |input| match input {
                    Input::Coordinator(job, reply) => Some((job, reply.map(|reply| Origin::Peer(Some(reply))))),
                    _ => None,
                },
            )
        }
    }

    pub(super) fn source(&self, service: &Name) -> Option<Source> {
        let settings = &self.config.services[service];
        let rules = Replica { gap: settings.gap, ..Replica::default() };
        Some(Source { collection: settings.replicates.first()?.clone(), rules, follows: None })
    }

    /// `receive` makes a job of an input. One without an origin has a caller in this process.
    fn drive<R: Role>(
        &self,
        service: &Name,
        role: R,
        outlet: impl Outlet<R>,
        receive: impl Fn(Input) -> Option<(R::Job, Option<Origin<R>>)> + Send + 'static,
    ) -> Result<Instance, Failure> {
        let ((commands, commanded), (report, reports), (log, logged)) = (channel(), channel(), channel());
        let mut driver = Driver {
            role,
            store: self.open(service)?,
            bus: self.bus.clone(),
            outlet: Box::new(Logged(outlet, log)),
            meter: Metrics::default().role(service, R::NAME, R::outcomes()),
            committed: <_>::default(),
            trouble: <_>::default(),
        };
        let mut guide = Guide::<R> { commanded, report, until: Until::End, caller: None, logged };
        let thread = std::thread::Builder::new().name(R::NAME.to_owned()).spawn(move || {
            // What the driver would warn of has been done to it on purpose.
            let _quiet = tracing::subscriber::set_default(tracing::subscriber::NoSubscriber::new());
            while let Ok((input, until)) = guide.commanded.recv() {
                let (job, origin) = input.and_then(&receive).expect("an idle instance is given an input of its role");
                (guide.until, guide.caller) = (until, None);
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
        Ok(Instance { commands: Some(commands), reports, thread: Some(thread) })
    }
}

struct Guide<R: Role> {
    commanded: Receiver<(Option<Input>, Until)>,
    report: Sender<Reached>,
    until: Until,
    caller: Option<oneshot::Receiver<Result<Finished<R>, StoreError>>>,
    logged: Receiver<&'static str>,
}

impl<R: Role> Guide<R> {
    fn tell(&mut self, stage: Option<Stage>) {
        let logged = self.logged.try_iter().last();
        let outcome = match &mut self.caller {
            Some(caller) => caller.try_recv().ok().and_then(Result::ok).map(|finished| finished.outcome.into()),
            None => logged,
        };
        let _ = self.report.send(Reached { stage, outcome });
    }
}

impl<R: Role> Checkpoints for Guide<R> {
    fn reach(&mut self, stage: Stage) -> ControlFlow<()> {
        if self.until == Until::Stage(stage) {
            self.tell(Some(stage));
            let Ok((_, until)) = self.commanded.recv() else { return ControlFlow::Break(()) };
            self.until = until;
        }
        ControlFlow::Continue(())
    }

    fn hear(&mut self, commit: Result<(), StoreError>) -> Result<(), StoreError> {
        commit?;
        if self.until == Until::Doubt {
            Err(StoreError::Unavailable("the connection was lost".to_owned()))
        } else {
            Ok(())
        }
    }
}

/// A role's own outlet, with a copy of each outcome.
struct Logged<O>(O, Sender<&'static str>);

impl<R: Role, O: Outlet<R>> Outlet<R> for Logged<O> {
    fn send(&self, job: &R::Job, reply: Option<&Subject>, message: R::Message) -> Option<Post> {
        self.0.send(job, reply, message)
    }

    fn finished(&self, job: &R::Job, finished: &Finished<R>) {
        self.0.finished(job, finished);
        let _ = self.1.send(finished.outcome.into());
    }
}
