//! A machine, and each process that runs on it in turn.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use inlockstep_protocol::{Name, Time};
use inlockstep_runtime::host::{self, Fate, Host, Point, Usage};
use inlockstep_runtime::link::Link;
use inlockstep_runtime::{Config, Node};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::surroundings::{HoldUp, Surroundings};
use crate::plan::Ailment;
use crate::scheduler::{Life, give_way};

/// A task that uses its store this often within one moment will never stop.
const SPINNING: u32 = 100_000;
/// How long a supervisor waits after a process has ended by itself.
const RESTART_AFTER: Duration = Duration::from_millis(500);

pub(crate) struct Machine {
    pub(crate) name: String,
    pub(crate) services: Vec<Name>,
    /// How far its clock is from the true time, in milliseconds.
    pub(crate) clock_offset: Cell<i64>,
    pub(crate) down_until: Cell<Instant>,
    pub(crate) surroundings: Rc<Surroundings>,
    process: RefCell<Weak<Process>>,
}

impl Machine {
    pub(crate) fn new(name: String, services: Vec<Name>, surroundings: &Rc<Surroundings>) -> Rc<Self> {
        Rc::new(Self {
            name,
            services,
            clock_offset: Cell::new(0),
            down_until: Cell::new(Instant::now()),
            surroundings: surroundings.clone(),
            process: RefCell::default(),
        })
    }

    pub(crate) fn process(&self) -> Option<Rc<Process>> {
        self.process.borrow().upgrade().filter(|process| !process.life.is_over())
    }

    /// A new process, which has no task yet.
    pub(crate) fn boot(self: &Rc<Self>) -> Rc<Process> {
        let process = Rc::new_cyclic(|own| Process {
            own: own.clone(),
            machine: self.clone(),
            life: Rc::default(),
            started: (self.now(), Instant::now()),
            node: RefCell::default(),
            crashes_at: Cell::default(),
            disk_uses: Cell::new((Instant::now(), 0)),
        });
        self.process.replace(Rc::downgrade(&process));
        process
    }

    pub(crate) fn keep_down(&self, lasts: Duration) {
        self.down_until.set(self.down_until.get().max(Instant::now() + lasts));
    }

    fn now(&self) -> Time {
        Time(self.surroundings.now().0.saturating_add_signed(self.clock_offset.get()))
    }
}

pub(crate) struct Process {
    own: Weak<Self>,
    pub(crate) machine: Rc<Machine>,
    pub(crate) life: Rc<Life>,
    started: (Time, Instant),
    /// While it takes requests.
    pub(crate) node: RefCell<Option<Node>>,
    /// Where it is to crash, and how long it then stays down.
    pub(crate) crashes_at: Cell<Option<(Point, Duration)>>,
    disk_uses: Cell<(Instant, u32)>,
}

impl Process {
    /// Runs a task here. It has no result if the process dies first.
    pub(crate) fn run<T: 'static>(&self, task: impl Future<Output = T> + 'static) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        self.spawn(task.map(|value| drop(done.send(value))).boxed_local());
        result
    }

    /// Does what `lockstep serve` does, but for HTTP.
    pub(crate) fn serve(self: &Rc<Self>, config: Config) {
        let process = self.clone();
        self.spawn(Box::pin(async move {
            let Machine { name, services, surroundings, .. } = &*process.machine;
            let fatal = match Node::start(&config, &services.iter().map(Name::as_str).collect::<Vec<_>>()).await {
                Ok(node) => {
                    process.node.replace(Some(node.clone()));
                    node.failed().await
                }
                Err(fatal) => fatal,
            };
            // The folder's name differs from run to run.
            let folder = surroundings.disks.values().next().and_then(|disk| disk.file.parent()?.to_str());
            let cause = fatal.to_string().replace(folder.unwrap_or("."), ".");
            surroundings.chronicle.tell(format_args!("{name} exits: {cause}"));
            if cause.contains("panicked") {
                surroundings.chronicle.violate("runs", format_args!("{name} exits: {cause}"));
            }
            process.end(RESTART_AFTER);
        }));
    }

    pub(crate) fn crash(&self, kind: &'static str, when: &str, down_for: Duration) {
        let Machine { name, surroundings, .. } = &*self.machine;
        surroundings.chronicle.fault(kind);
        surroundings.chronicle.tell(format_args!("{name} crashes{when}, and is down for {down_for:.0?}"));
        // What it has posted may not have left yet.
        if surroundings.dice.percent(50) {
            surroundings.broker.lose_in_flight(Some(name));
        }
        self.end(down_for);
    }

    fn hold_up(&self, HoldUp { point, lasts, crashes_after }: HoldUp) -> BoxFuture<'static, ()> {
        let Machine { name, surroundings, .. } = &*self.machine;
        let place = match point {
            Point::BeforeStore => "before it uses its store",
            Point::AfterStore => "after it has used its store",
            Point::Stepped => "just before a commit",
            Point::Committed => "after a commit, before it sends",
            Point::Sent => "after it sends, before it acknowledges",
        };
        surroundings.chronicle.fault("hold-up");
        surroundings.chronicle.tell(format_args!("a thread of {name} is held up for {lasts:.0?} {place}"));
        surroundings.held_until.update(|until| until.max(Instant::now() + lasts));
        if let Some((after, own)) = crashes_after.zip(self.own.upgrade()) {
            self.spawn(Box::pin(async move {
                sleep(lasts + after).await;
                if !own.machine.surroundings.is_healed.get() {
                    own.crash("crash", "", RESTART_AFTER);
                }
            }));
        }
        sleep(lasts).boxed()
    }

    pub(crate) fn end(&self, down_for: Duration) {
        self.machine.keep_down(down_for);
        self.machine.surroundings.scheduler.kill(&self.life);
        self.node.take();
    }
}

impl Host for Process {
    fn now(&self) -> Time {
        self.machine.now()
    }

    fn started(&self) -> (Time, Instant) {
        self.started
    }

    fn random(&self) -> u128 {
        self.machine.surroundings.dice.roll(|rng| rng.u128(..))
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        let own = self.own.upgrade().expect("it is in use");
        self.machine.surroundings.scheduler.spawn(&self.life, host::on(own, task));
    }

    fn pause(&self, point: Point) -> BoxFuture<'static, ()> {
        let Machine { services, surroundings, .. } = &*self.machine;
        match (point, self.crashes_at.get().filter(|(at, _)| *at == point)) {
            (Point::Stepped, Some((_, down))) => self.crash("crash-before-commit", " just before a commit", down),
            (Point::Committed, Some((_, down))) => {
                self.crash("crash-after-commit", " after a commit, before it sends", down)
            }
            (Point::Sent, Some((_, down))) => {
                self.crash("crash-after-send", " after it sends, before it acknowledges", down)
            }
            (Point::BeforeStore | Point::AfterStore, _) | (_, None) => {}
        }
        let is_here = |service: &Name, hold_up: &mut HoldUp| services.contains(service) && hold_up.point == point;
        if let Some((_, hold_up)) = surroundings.hold_ups.borrow_mut().extract_if(.., is_here).next() {
            return self.hold_up(hold_up);
        }
        let is_slow = services.iter().any(|service| surroundings.disks[service].ailment() == Some(Ailment::Slow));
        if is_slow && surroundings.dice.percent(30) {
            surroundings.chronicle.fault("disk-slow");
            return sleep(Duration::from_millis(surroundings.dice.roll(|rng| rng.u64(10..1500)))).boxed();
        }
        match surroundings.usual_pause() {
            Duration::ZERO => give_way().boxed(),
            pause => sleep(pause).boxed(),
        }
    }

    fn disk(&self, file: &Path, usage: Usage) -> Fate {
        let ((moment, uses), now) = (self.disk_uses.get(), Instant::now());
        assert!(uses < SPINNING, "{} uses its store without end, and no time passes", self.machine.name);
        self.disk_uses.set((now, if moment == now { uses + 1 } else { 0 }));
        let Surroundings { disks, dice, chronicle, .. } = &*self.machine.surroundings;
        disks.values().find(|disk| disk.has(file)).map_or(Fate::Done, |disk| disk.fate(usage, dice, chronicle))
    }

    fn connect(&self) -> Arc<dyn Link> {
        self.machine.surroundings.broker.connect(&self.machine.name)
    }

    fn post(&self, url: &str, json: Bytes) -> BoxFuture<'static, Result<(u16, Bytes), String>> {
        let surroundings = &self.machine.surroundings;
        let (_, external) =
            surroundings.externals.iter().find(|(name, _)| url == format!("http://{name}/")).expect(url);
        // The participant goes on with a request whose sender has given up or died.
        let (done, answer) = oneshot::channel();
        let answering = external.clone().answer(json, surroundings.now());
        surroundings.scheduler.spawn(&Rc::default(), answering.map(|answer| drop(done.send(answer))));
        Box::pin(async move {
            match answer.await {
                Ok(Some(body)) => Ok((200, body)),
                Ok(None) | Err(_) => std::future::pending().await,
            }
        })
    }

    fn turn(&self, role: &'static str, outcome: &'static str) {
        self.machine.surroundings.chronicle.turn(&self.machine.name, role, outcome);
    }
}
