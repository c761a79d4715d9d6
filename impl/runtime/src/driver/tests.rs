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
    let finish = |turn: SteppedTurn<'_, R>| {
        let mut messages = Vec::new();
        (turn.stepped.commit(&durable).send(|message| messages.push(message)).acknowledge().0, messages)
    };
    Ok(turns.into_iter().map(finish).collect())
}

pub(crate) fn compare<R: Role<Outcome: PartialEq + Debug, Message: PartialEq + Debug>>(
    role: &R,
    store: &Store,
    jobs: &[R::Job],
    mut machine: impl FnMut(&R::Job) -> Step<R::Outcome, R::Message>,
) {
    let (mut rng, mut rest) = (Rng::with_seed(7), jobs);
    while !rest.is_empty() {
        let batch;
        (batch, rest) = rest.split_at(rng.usize(1..40).min(rest.len()));
        let expected: Vec<_> = batch.iter().map(&mut machine).map(|step| (step.outcome, step.messages)).collect();
        assert_eq!(run(role, store, batch, || ()).unwrap(), expected);
    }
}

pub(crate) fn count(store: &Store, table_and_filter: &str) -> usize {
    let sql = format!("SELECT count(*) AS count FROM {table_and_filter}");
    store.load(|connection| connection.one(&sql, &[], |row| row.get("count"))).unwrap().unwrap()
}
