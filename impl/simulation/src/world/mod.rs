//! A deployment in one thread: its machines, what is around them, and what its clients know.

mod disk;
mod external;
mod process;
mod surroundings;

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use inlockstep_protocol::{Name, wire};
use inlockstep_runtime::{Config, Error, Node};
use tokio::time::{Instant, sleep, sleep_until, timeout};

pub(crate) use process::Machine;
pub(crate) use surroundings::HoldUp;
use surroundings::Surroundings;

use crate::chronicle::Chronicle;
use crate::dice::Dice;
use crate::layout::Layout;
use crate::ledger::Ledger;
use crate::scheduler::Life;

/// How long a client waits for an answer.
const PATIENCE: Duration = Duration::from_secs(12);

pub(crate) struct World {
    surroundings: Rc<Surroundings>,
    pub(crate) layout: Layout,
    pub(crate) config: Config,
    pub(crate) folder: PathBuf,
    pub(crate) machines: Vec<Rc<Machine>>,
    pub(crate) ledger: RefCell<Ledger>,
    /// The tasks that no fault ends: clients, supervisors and the broker.
    pub(crate) outside: Rc<Life>,
    /// Whether an operator keeps every service stopped.
    pub(crate) is_stopped: Cell<bool>,
}

impl Deref for World {
    type Target = Surroundings;

    fn deref(&self) -> &Surroundings {
        &self.surroundings
    }
}

impl World {
    pub(crate) fn start(layout: &Layout, folder: &Path, dice: Dice, chronicle: Chronicle) -> Rc<Self> {
        let config = layout.config(folder);
        let surroundings = Rc::new(Surroundings::new(&config, folder, dice, chronicle.clone()));
        let machine = |(process, services): (_, &Vec<_>)| {
            Machine::new(layout.process_name(process), services.clone(), &surroundings)
        };
        let world = Rc::new(Self {
            machines: layout.processes.iter().enumerate().map(machine).collect(),
            surroundings,
            layout: layout.clone(),
            config,
            folder: folder.to_owned(),
            ledger: RefCell::new(Ledger::new(chronicle)),
            outside: Rc::default(),
            is_stopped: Cell::new(false),
        });
        world.spawn(world.broker.clone().run());
        world.machines.iter().for_each(|machine| world.spawn(world.clone().supervise(machine.clone())));
        for (name, external) in world.externals.iter().filter(|(name, _)| world.config.services[*name].url.is_none()) {
            let (subject, own) = (wire::participant_subject(&world.config.namespace, name), world.clone());
            world.spawn(external.clone().listen(world.broker.connect(name.as_str()), subject, move || own.now()));
        }
        world
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.scheduler.spawn(&self.outside, task);
    }

    /// One more machine, which nothing supervises.
    pub(crate) fn new_machine(&self, name: String, services: Vec<Name>) -> Rc<Machine> {
        Machine::new(name, services, &self.surroundings)
    }

    pub(crate) fn machines_of(&self, service: &Name) -> impl Iterator<Item = &Rc<Machine>> {
        self.machines.iter().filter(move |machine| machine.services.contains(service))
    }

    /// A request to any instance of a service that is up.
    pub(crate) async fn call<T: 'static>(
        &self,
        service: &Name,
        request: impl AsyncFnOnce(Node) -> Result<T, Error> + 'static,
    ) -> Result<T, Error> {
        let is_up = |machine: &&Rc<Machine>| machine.process().is_some_and(|process| process.node.borrow().is_some());
        let up: Vec<_> = self.machines_of(service).filter(is_up).collect();
        self.dice.roll(|rng| rng.choice(up)).ok_or(Error::Stopping)?.call(request).await
    }

    async fn supervise(self: Rc<Self>, machine: Rc<Machine>) {
        loop {
            if self.is_stopped.get() || Instant::now() < machine.down_until.get() {
                sleep_until(machine.down_until.get().max(Instant::now() + Duration::from_millis(20))).await;
                continue;
            }
            let process = machine.boot();
            process.serve(self.config.clone());
            process.life.ended().await;
            sleep(Duration::from_millis(1)).await;
        }
    }
}

impl Machine {
    /// Runs a request within the process, as its HTTP server would. A refused connection is [`Error::Stopping`], and a
    /// lost one [`Error::Unavailable`].
    pub(crate) async fn call<T: 'static>(
        &self,
        request: impl AsyncFnOnce(Node) -> Result<T, Error> + 'static,
    ) -> Result<T, Error> {
        let answer = {
            let process = self.process().ok_or(Error::Stopping)?;
            let node = process.node.borrow().clone().ok_or(Error::Stopping)?;
            process.run(async move { request(node).await })
        };
        let answer = timeout(PATIENCE, answer).await.ok().and_then(Result::ok);
        answer.unwrap_or_else(|| Err(Error::Unavailable("no answer".to_owned())))
    }
}
