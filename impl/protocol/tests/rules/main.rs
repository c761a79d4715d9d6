//! The rules that turn on values, limits and times, which the model's small bounds do not reach.

mod capture;
mod coordinator;
mod disputes;
mod histories;
mod messages;
mod pages;
mod participant;
mod properties;
mod replication;
mod replication_tables;
mod reservation_tables;
mod text;
mod tombstones;

fn id<T: std::str::FromStr<Err: std::fmt::Debug>>(text: impl ToString) -> T {
    text.to_string().parse().unwrap()
}

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
