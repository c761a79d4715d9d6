//! What the driver needs to know of a machine: how its state lies in tables, and where its messages go.

use inlockstep_protocol::Name;
use inlockstep_protocol::turn::Stepped;

use crate::store::{Changes, Connection, Result, Table};
use crate::transport::{Address, Post};

/// One machine on one service's store. A role loads rows, runs the machine on them, and says what to write. It decides
/// nothing: every rule is in the protocol crate.
pub(crate) trait Role: Send + Sized + 'static {
    /// The machine's name in logs and metrics.
    const NAME: &'static str;

    /// An input, with whatever else is stored with it.
    type Job: Send + Sync + 'static;
    /// What a batch has loaded. Its turns change this in place, so each sees the result of those before it.
    type Rows;
    type Outcome: Copy + PartialEq + Into<&'static str> + Send + 'static;
    type Message;
    /// The subject's state just after a turn.
    type View: Send + 'static;

    /// The name of every outcome.
    fn outcomes() -> impl Iterator<Item = &'static str>;

    /// Roughly how many bytes a job makes its batch load and write.
    fn weight(job: &Self::Job) -> usize;

    fn load(&self, connection: &mut Connection, jobs: &[&Self::Job]) -> Result<Self::Rows>;

    fn step<'j>(&self, rows: &mut Self::Rows, job: &'j Self::Job) -> SteppedTurn<'j, Self>;

    /// The rows that the turns changed, and a journal entry for each turn that changed any.
    fn changes<'a>(&self, rows: &'a Self::Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a>;

    /// As [`load`](Self::load), but with the rows that it remembers, and with new subjects taken to be absent.
    fn recall(&self, _connection: &mut Connection, _jobs: &[&Self::Job]) -> Option<Result<Self::Rows>> {
        None
    }

    /// Keeps those of a committed batch's rows that the next turns are likely to need.
    fn remember(&mut self, _rows: Self::Rows, _turns: &[SteppedTurn<'_, Self>]) {}

    fn forget(&mut self) {}

    /// The outcome and the messages of a job, if they may go [ahead](Stepped::ahead) of its commit.
    fn foresee(&mut self, _job: &Self::Job) -> Option<(Self::Outcome, Vec<Self::Message>)> {
        None
    }

    /// The journal whose lock each batch takes before it loads, if its rows have no revisions.
    fn lock(&self) -> Option<&'static Table> {
        None
    }

    /// Loads, steps and writes a batch within the transaction that holds that lock, if the role has its own way to.
    fn transact<'j>(
        &self,
        _connection: &mut Connection,
        _jobs: &[&'j Self::Job],
        _actors: &[Option<Name>],
    ) -> Option<Result<Vec<SteppedTurn<'j, Self>>>> {
        None
    }
}

/// A turn that has stepped, and waits for its batch's commit.
pub(crate) struct SteppedTurn<'j, R: Role> {
    pub(crate) job: &'j R::Job,
    pub(crate) stepped: Stepped<R::Outcome, R::Message>,
    pub(crate) view: R::View,
    /// The operator who asked for it, for the journal. No rule may depend on that, so the driver adds it after the step.
    pub(crate) actor: Option<Name>,
}

impl<'j, R: Role> SteppedTurn<'j, R> {
    pub(crate) fn new(job: &'j R::Job, stepped: Stepped<R::Outcome, R::Message>, view: R::View) -> Self {
        Self { job, stepped, view, actor: None }
    }
}

/// How a turn ended.
pub(crate) struct Finished<R: Role> {
    pub(crate) outcome: R::Outcome,
    pub(crate) view: R::View,
}

/// A turn's message.
pub(crate) struct Outgoing<'a, R: Role> {
    pub(crate) job: &'a R::Job,
    /// Where the input's sender waits for an answer.
    pub(crate) reply: Option<&'a Address>,
    pub(crate) message: R::Message,
}

/// What a role's turns do once they are committed.
pub(crate) trait Effects<R: Role>: Send + 'static {
    /// Addresses a batch's messages, but for those that stay in this process.
    fn send(&self, messages: Vec<Outgoing<'_, R>>) -> Vec<Post>;

    /// Tells the log, and whoever waits for this subject in this process.
    fn finished(&self, job: &R::Job, finished: &Finished<R>);
}

/// What takes inputs out of the store that they were read from, in the commit of their turns.
pub(crate) trait Removal {
    fn write<'a>(&'a self, changes: &mut Changes<'a>);
}

/// The turns that changed something, each of which gets an entry in its role's journal.
pub(crate) fn journalled<'a, 'j, R: Role>(
    turns: &'a [SteppedTurn<'j, R>],
) -> impl Iterator<Item = &'a SteppedTurn<'j, R>> {
    turns.iter().filter(|turn| turn.stepped.changed())
}
