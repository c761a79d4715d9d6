//! A role loads only a window of its state, for a whole batch at once. With these functions, the protocols' tests feed
//! seeded random batches to a role on a real store and to its bare machine on the whole state, and expect the same steps.

use std::fmt::Debug;

use fastrand::Rng;
use inlockstep_protocol::turn::{Durable, Step};

use super::{Role, SteppedTurn};
use crate::store::{Storage, Store, StoreError};

pub(crate) fn id<T: std::str::FromStr<Err: Debug>>(text: impl ToString) -> T {
    text.to_string().parse().unwrap()
}

type Sent<R> = (<R as Role>::Outcome, Vec<<R as Role>::Message>);

/// Loads and steps a batch, lets `meanwhile` happen, and commits.
pub(crate) fn run<R: Role>(
    role: &R,
    store: &Store,
    jobs: &[R::Job],
    meanwhile: impl FnOnce(),
) -> Result<Vec<Sent<R>>, StoreError> {
    let mut rows = store.load(|connection| role.load(connection, &jobs.iter().collect::<Vec<_>>()))?;
    let turns: Vec<_> = jobs.iter().map(|job| role.step(&mut rows, job)).collect();
    meanwhile();
    let durable = Durable::confirm(store.commit(&role.changes(&rows, &turns)))?;
    Ok(finish(turns, &durable))
}

/// The same as a driver that has its memory, which goes to the store only if that will not do. Says whether it did do.
fn run_remembering<R: Role>(role: &mut R, store: &Store, jobs: &[R::Job]) -> (Vec<Sent<R>>, bool) {
    let all: Vec<_> = jobs.iter().collect();
    let mut recalled = store.load(|connection| role.recall(connection, &all).transpose()).unwrap();
    loop {
        let is_recalled = recalled.is_some();
        let mut rows = recalled.take().unwrap_or_else(|| store.load(|it| role.load(it, &all)).unwrap());
        let turns: Vec<_> = jobs.iter().map(|job| role.step(&mut rows, job)).collect();
        if is_recalled && !turns.iter().all(|turn| turn.stepped.may_rest_on_memory()) {
            continue;
        }
        let committed = store.commit(&role.changes(&rows, &turns));
        if committed != Err(StoreError::Conflict) || !is_recalled {
            role.remember(rows, &turns);
            return (finish(turns, &Durable::confirm(committed).unwrap()), is_recalled);
        }
    }
}

fn finish<R: Role>(turns: Vec<SteppedTurn<'_, R>>, durable: &Durable) -> Vec<Sent<R>> {
    let finish = |turn: SteppedTurn<'_, R>| {
        let mut messages = Vec::new();
        (turn.stepped.commit(durable).send(|message| messages.push(message)).acknowledge().0, messages)
    };
    turns.into_iter().map(finish).collect()
}

/// Some batches are committed behind the role's back, as another instance's are. Gives how many have rested on memory.
pub(crate) fn compare<R: Role<Outcome: PartialEq + Debug, Message: PartialEq + Debug>>(
    role: &mut R,
    store: &Store,
    jobs: &[R::Job],
    mut machine: impl FnMut(&R::Job) -> Step<R::Outcome, R::Message>,
) -> usize {
    let (mut rng, mut rest, mut recalled) = (Rng::with_seed(7), jobs, 0);
    while !rest.is_empty() {
        let batch;
        let size = if rng.u8(..12) == 0 { rng.usize(1..40) } else { rng.usize(1..3) };
        (batch, rest) = rest.split_at(size.min(rest.len()));
        let expected: Vec<_> = batch.iter().map(&mut machine).map(|step| (step.outcome, step.messages)).collect();
        let (sent, is_recalled) = match rng.u8(..8) {
            0 => (run(role, store, batch, || ()).unwrap(), false),
            _ => run_remembering(role, store, batch),
        };
        assert_eq!(sent, expected);
        recalled += usize::from(is_recalled);
    }
    recalled
}

pub(crate) fn count(store: &Store, table_and_filter: &str) -> usize {
    let sql = format!("SELECT count(*) AS count FROM {table_and_filter}");
    store.load(|connection| connection.one(&sql, &[], |row| row.get("count"))).unwrap().unwrap()
}
