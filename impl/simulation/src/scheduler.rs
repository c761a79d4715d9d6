//! Runs every task of a run in one thread, in an order that only the dice decide.
//!
//! Tokio keeps the paused clock and its timers. Its own scheduler would run tasks in the order of their waking, which for
//! some of its channels is random, and it cannot freeze or kill one process's tasks.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::future::LocalBoxFuture;
use futures_util::task::AtomicWaker;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::chronicle::Chronicle;
use crate::dice::Dice;

/// Tasks that run this often while no time passes will never let it.
const SPINNING: u32 = 200_000;

/// What runs in place of a task, once so many others have run.
type Fuse = (u32, Box<dyn FnOnce()>);

/// Tasks that freeze and die together.
#[derive(Default)]
pub(crate) struct Life {
    is_over: Cell<bool>,
    ended: Notify,
    /// While it is frozen, the tasks that have woken.
    frozen: RefCell<Option<Vec<u64>>>,
    pub(crate) fuse: RefCell<Option<Fuse>>,
}

impl Life {
    pub(crate) fn is_over(&self) -> bool {
        self.is_over.get()
    }

    pub(crate) async fn ended(&self) {
        while !self.is_over() {
            self.ended.notified().await;
        }
    }

    pub(crate) fn freeze(&self) {
        self.frozen.borrow_mut().get_or_insert_default();
    }

    fn burn_fuse(&self) {
        let burnt = self.fuse.borrow_mut().take_if(|(left, _)| std::mem::replace(left, left.saturating_sub(1)) == 0);
        burnt.into_iter().for_each(|(_, charge)| charge());
    }
}

struct Task {
    life: Rc<Life>,
    future: LocalBoxFuture<'static, ()>,
    waker: Waker,
}

#[derive(Default)]
struct Ready {
    tasks: Mutex<BTreeSet<u64>>,
    scheduler: AtomicWaker,
}

impl Ready {
    fn tasks(&self) -> MutexGuard<'_, BTreeSet<u64>> {
        self.tasks.lock().expect("nothing panics under this lock")
    }

    fn add(&self, task: u64) {
        self.tasks().insert(task);
        self.scheduler.wake();
    }
}

struct Alarm(u64, Arc<Ready>);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.1.add(self.0);
    }
}

#[derive(Default)]
pub(crate) struct Scheduler {
    tasks: RefCell<BTreeMap<u64, Task>>,
    spawned: Cell<u64>,
    ready: Arc<Ready>,
}

impl Scheduler {
    pub(crate) fn spawn(&self, life: &Rc<Life>, future: impl Future<Output = ()> + 'static) {
        if !life.is_over() {
            let id = self.spawned.replace(self.spawned.get() + 1);
            let waker = Arc::new(Alarm(id, self.ready.clone())).into();
            self.tasks.borrow_mut().insert(id, Task { life: life.clone(), future: Box::pin(future), waker });
            self.ready.add(id);
        }
    }

    pub(crate) fn thaw(&self, life: &Life) {
        life.frozen.take().into_iter().flatten().for_each(|task| self.ready.add(task));
    }

    /// Drops each task where it waits. The one that is running goes on to its next await.
    pub(crate) fn kill(&self, life: &Rc<Life>) {
        life.is_over.set(true);
        life.ended.notify_waiters();
        life.fuse.take();
        let dead: Vec<_> = self.tasks.borrow_mut().extract_if(.., |_, task| Rc::ptr_eq(&task.life, life)).collect();
        drop(dead);
    }

    /// Runs until `main` is over or something is violated, and then kills all that is left.
    pub(crate) async fn run(&self, main: &Life, dice: &Dice, chronicle: &Chronicle) {
        let (mut moment, mut polls) = (Instant::now(), 0);
        let running = poll_fn(|context| {
            while !main.is_over() && !chronicle.is_violated() {
                let Some(id) = self.choose(dice) else {
                    self.ready.scheduler.register(context.waker());
                    return Poll::Pending;
                };
                polls = if std::mem::replace(&mut moment, Instant::now()) == moment { polls + 1 } else { 0 };
                if polls == SPINNING {
                    chronicle.violate("runs", "tasks wake each other without end, and no time passes");
                }
                if let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.poll(id))) {
                    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                    chronicle.violate("runs", format_args!("a task panics: {}", text.unwrap_or_default()));
                }
            }
            Poll::Ready(())
        });
        tokio::task::coop::unconstrained(running).await;
        while let Some(life) = self.any_life() {
            self.kill(&life);
        }
    }

    fn any_life(&self) -> Option<Rc<Life>> {
        self.tasks.borrow().values().next().map(|task| task.life.clone())
    }

    fn choose(&self, dice: &Dice) -> Option<u64> {
        let mut ready = self.ready.tasks();
        let place = if ready.len() > 1 { dice.roll(|rng| rng.usize(..ready.len())) } else { 0 };
        let id = *ready.iter().nth(place)?;
        ready.take(&id)
    }

    fn poll(&self, id: u64) {
        let Some(mut task) = self.tasks.borrow_mut().remove(&id) else { return };
        let is_frozen = task.life.frozen.borrow_mut().as_mut().map(|woken| woken.push(id)).is_some();
        if !is_frozen {
            task.life.burn_fuse();
            if task.life.is_over() || task.future.as_mut().poll(&mut Context::from_waker(&task.waker)).is_ready() {
                return;
            }
        }
        if !task.life.is_over() {
            self.tasks.borrow_mut().insert(id, task);
        }
    }
}

/// Lets any other task that is ready run first.
pub(crate) async fn give_way() {
    let mut has_waited = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
