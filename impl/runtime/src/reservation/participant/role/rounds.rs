//! A batch of a participant that has pools in tables. It is one transaction, of one round or several.
//!
//! A round locks the rows that it offers, steps, and writes. If a table does not take that, the round is undone, and runs
//! again with what has been learnt: which turn is hindered, or which table needs a rest. So every other turn still commits.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use inlockstep_protocol::reservation::Want;
use inlockstep_protocol::reservation::participant::{Input, Outcome};
use inlockstep_protocol::reservation::table::{self, Advice, Obstacle, Share};
use inlockstep_protocol::{Name, PoolName};
use itertools::Itertools;
use tokio::time::Instant;

use super::moods::{Moods, Rest};
use super::{ParticipantRole, Rows, lines};
use crate::driver::{Role, SteppedTurn};
use crate::reservation::participant::table_pools::{Layout, Patience, Planned, TablePools};
use crate::store::{Connection, Ground, Objection, Result, StoreError};

/// Other instances wait for the batch's lock, and give up after three seconds.
const LONGEST_BATCH: Duration = Duration::from_millis(1200);
pub(super) const LOCKED: &str = "another transaction keeps a row locked that an order needs";

type Turns<'j> = Vec<SteppedTurn<'j, ParticipantRole>>;

/// A table's name, and why a turn must wait for it.
pub(super) type Cause = (String, String);

/// Why a round is undone.
pub(super) enum Setback {
    Store(StoreError),
    /// These turns cannot write now.
    Blocked(Vec<(usize, Cause)>),
    Objected {
        place: usize,
        pool: PoolName,
        objection: Objection,
        took: Duration,
        is_of_choose: bool,
    },
}

impl From<StoreError> for Setback {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

pub(super) struct Batch<'a, 'j> {
    role: &'a ParticipantRole,
    pub(super) pools: &'a TablePools,
    pub(super) moods: &'a mut Moods,
    pub(super) connection: &'a mut Connection,
    pub(super) jobs: &'a [&'j Input],
    actors: &'a [Option<Name>],
    started: Instant,
    pub(super) obstacles: BTreeMap<usize, (Obstacle, Cause)>,
    /// The pools that may have more than this round has been offered.
    pub(super) obscured: BTreeMap<PoolName, Cause>,
}

pub(super) fn run<'j>(
    role: &ParticipantRole,
    (pools, moods): (&TablePools, &mut Moods),
    connection: &mut Connection,
    jobs: &[&'j Input],
    actors: &[Option<Name>],
) -> Result<Turns<'j>> {
    moods.begin_batch();
    // `choose` must see the rows that earlier turns have taken, so its turn starts a round.
    let may_choose = pools.tables.iter().any(|table| table.settings.choose.is_some());
    let chooses = |job: &&Input| {
        may_choose
            && lines(&job.signal).iter().any(|it| matches!(it.want, Want::Any(_)) && !moods.plain.contains(&it.pool))
    };
    let starts = (0..=jobs.len()).filter(|&at| at == 0 || jobs.get(at).is_none_or(chooses));
    let mut rounds = starts.tuple_windows().map(|(start, end)| start..end).collect_vec();
    rounds.reverse();

    let (obstacles, obscured, started) = (BTreeMap::new(), BTreeMap::new(), Instant::now());
    let mut batch = Batch { role, pools, moods, connection, jobs, actors, started, obstacles, obscured };
    let (mut turns, mut savepoint) = (Vec::with_capacity(jobs.len()), "SAVEPOINT round");
    while let Some(round) = rounds.pop() {
        batch.connection.script(savepoint)?;
        savepoint = match batch.attempt(round.clone()) {
            Ok(done) => {
                turns.extend(done);
                "RELEASE round; SAVEPOINT round"
            }
            Err(setback) => {
                rounds.extend(batch.learn(round, setback)?.into_iter().rev());
                "ROLLBACK TO round"
            }
        };
    }
    Ok(turns)
}

impl<'j> Batch<'_, 'j> {
    fn attempt(&mut self, round: Range<usize>) -> Result<Turns<'j>, Setback> {
        self.obscured.clear();
        let jobs = &self.jobs[round.clone()];
        let mut rows = self.role.load(self.connection, jobs)?;
        if self.register(round.clone(), &rows)? {
            rows = self.role.load(self.connection, jobs)?;
        }
        let mut chosen = self.choose(round.start, &mut rows)?;
        self.offer(round.clone(), &chosen, &mut rows)?;

        let (mut turns, mut writes) = (Vec::with_capacity(jobs.len()), Vec::new());
        for (turn, job) in round.clone().zip(jobs) {
            let obstacle = self.obstacles.get(&turn).map(|(obstacle, _)| obstacle.clone());
            let obscured = self.obscured.keys().cloned().collect();
            rows.state.advice = Advice { chosen: std::mem::take(&mut chosen), obscured, obstacle };
            let before = Share::of(rows.hold(&job.signal));
            let stepped = self.role.step(&mut rows, job);
            if let Some(order) = job.signal.order().filter(|_| stepped.stepped.changed()) {
                let own = table::writes(&before, &Share::of(stepped.view.as_ref()), job.signal.retires());
                writes.extend(own.into_iter().map(|(pool, write)| Planned { turn, order, pool, write }));
            }
            turns.push(SteppedTurn { actor: self.actors.get(turn).cloned().flatten(), ..stepped });
        }
        writes.retain(|planned| rows.state.stock.is_in_table(&planned.pool));
        self.write(writes, &mut rows)?;
        self.connection.write(&self.role.changes(&rows, &turns))?;
        round.zip(&turns).for_each(|(place, turn)| self.tell(place, turn));
        Ok(turns)
    }

    fn write(&mut self, writes: Vec<Planned<'_>>, rows: &mut Rows) -> Result<(), Setback> {
        let (mut blocked, mut by_table) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for planned in writes {
            match self.table_of(&planned.pool, rows) {
                Ok(place) => by_table.entry(place).or_default().push(planned),
                Err(cause) => blocked.push((planned.turn, cause)),
            }
        }
        for (&place, writes) in &by_table {
            if self.moods.of(place).patience() == Patience::Skips {
                let given = writes.iter().map(Planned::given).unique_by(|it| (it.pool, it.unit)).collect_vec();
                let sight =
                    self.on_table(place, &writes[0].pool, |it, own| it.lock_rows(own, &given, Patience::Skips))?;
                let is_locked = |planned: &&Planned<'_>| {
                    sight.locked.iter().any(|row| row.pool == planned.pool && row.unit.as_str() == planned.given().unit)
                };
                blocked.extend(writes.iter().filter(is_locked).map(|it| (it.turn, self.cause(place, LOCKED))));
            }
        }
        if !blocked.is_empty() {
            return Err(Setback::Blocked(blocked));
        }
        let mut reports = Vec::new();
        for (&place, writes) in &by_table {
            let marks = &mut rows.window.marks;
            let missed = self.on_table(place, &writes[0].pool, |layout, own| layout.write(own, writes, marks))?;
            reports.extend(missed.into_iter().map(|missed| (&self.pools.tables[place].name, missed)));
        }
        for (table, (planned, found)) in reports {
            self.pools.report(table, &planned.pool, planned.given().unit, planned.order, found);
        }
        Ok(())
    }

    /// Gives the rounds to run in place of one that has been set back.
    fn learn(&mut self, round: Range<usize>, setback: Setback) -> Result<Vec<Range<usize>>> {
        let (place, pool, Objection { ground, cause }, took, is_of_choose) = match setback {
            Setback::Store(error) => return Err(error),
            Setback::Blocked(turns) => {
                self.obstacles.extend(turns.into_iter().map(|(turn, cause)| (turn, (Obstacle::Blocked, cause))));
                return Ok(vec![round]);
            }
            Setback::Objected { place, pool, objection, took, is_of_choose } => {
                (place, pool, objection, took, is_of_choose)
            }
        };
        let objects = (Obstacle::Objects(pool, cause.clone()), self.cause(place, &cause));
        let mood = self.moods.of(place);
        match ground {
            Ground::Values if round.len() > 1 && !is_of_choose => {
                let middle = round.start + round.len() / 2;
                return Ok(vec![round.start..middle, middle..round.end]);
            }
            Ground::Values => drop(self.obstacles.insert(round.start, objects)),
            // Repeated until its deadline, one order with unlucky data would keep all others from choosing.
            Ground::Slow if is_of_choose => {
                mood.rest_of_choose = Rest::after(took, cause);
                self.obstacles.insert(round.start, objects);
            }
            Ground::Locked | Ground::Broken if is_of_choose => mood.rest_of_choose = Rest::after(took, cause),
            Ground::Locked if mood.patience() == Patience::Waits => mood.lose_patience(),
            Ground::Locked | Ground::Slow | Ground::Broken => mood.rest = Rest::after(took, cause),
        }
        Ok(vec![round])
    }

    /// Tells the status and the log what has held a turn up.
    fn tell(&mut self, place: usize, SteppedTurn { job, stepped, .. }: &SteppedTurn<'_, ParticipantRole>) {
        let (order, obstacle) = (job.signal.order(), self.obstacles.get(&place));
        if *stepped.outcome() == Outcome::Postponed {
            let obscured = || lines(&job.signal).iter().find_map(|line| self.obscured.get(&line.pool));
            if let Some((table, cause)) = obstacle.map(|(_, cause)| cause).or_else(obscured) {
                self.moods.note_stall(self.pools.health(), table, order, cause);
            }
        } else if let Some(order) = order.filter(|_| stepped.changed()) {
            // The application's SQL can put an order's data into the cause, so the log does not get that.
            if let Some((_, (table, _))) = obstacle {
                tracing::warn!(
                    table,
                    order = order.as_str(),
                    "the table refuses an order, whose `reason` has the cause"
                );
            }
            self.moods.note_progress(order);
        }
    }

    pub(super) fn cause(&self, place: usize, cause: &str) -> Cause {
        (self.pools.tables[place].name.clone(), cause.to_owned())
    }

    /// Whether the table at this place may be used now.
    pub(super) fn usable(&mut self, place: usize) -> Result<usize, Cause> {
        match self.moods.of(place).rest.as_ref().map(|rest| rest.cause.clone()) {
            Some(cause) => Err(self.cause(place, &cause)),
            None => Ok(place),
        }
    }

    /// Whether the batch should leave what takes long to a later one.
    pub(super) fn is_late(&self) -> bool {
        self.started.elapsed() > LONGEST_BATCH
    }

    /// The place of a pool's table, unless that cannot be used now.
    pub(super) fn table_of(&mut self, pool: &PoolName, rows: &Rows) -> Result<usize, Cause> {
        let source = rows.window.source(pool).unwrap_or_default();
        let lacking =
            || (source.to_owned(), format!("the pool {pool:?} is in it, but `pools` in the configuration lacks it"));
        self.usable(self.pools.place_of(pool, source).ok_or_else(lacking)?)
    }

    /// Runs statements for a `pool` on the table at this place.
    pub(super) fn on_table<T>(
        &mut self,
        place: usize,
        pool: &PoolName,
        work: impl FnOnce(&Layout, &mut Connection) -> Result<T>,
    ) -> Result<T, Setback> {
        let started = Instant::now();
        self.pools.tables[place].using(self.connection, work).map_err(|error| match error {
            StoreError::Objection(objection) => {
                Setback::Objected { place, pool: pool.clone(), objection, took: started.elapsed(), is_of_choose: false }
            }
            error => error.into(),
        })
    }
}
