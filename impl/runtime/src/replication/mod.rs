//! Replication at run time. Each role has its `tables`, its `queries`, the `role` that the driver runs, and the `effects`
//! of its committed turns. `tasks` starts what feeds them.

pub(crate) mod capture;
pub(crate) mod digests;
pub(crate) mod erasures;
pub(crate) mod owner;
mod pace;
pub(crate) mod records;
pub(crate) mod recover;
pub(crate) mod repair;
pub(crate) mod replica;
pub(crate) mod tasks;
#[cfg(test)]
mod tests;
