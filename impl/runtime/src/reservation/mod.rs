//! Reservation at run time. Each role has its `tables`, its `queries`, the `role` that the driver runs, the `effects` of
//! its committed turns, and the `tasks` that feed it.

pub(crate) mod coordinator;
pub(crate) mod courier;
mod pacing;
pub(crate) mod participant;
pub(crate) mod recover;
pub(crate) mod subscription;
#[cfg(test)]
mod tests;
mod timers;
