//! The coordinator: it stores each order, asks its participants, and decides.

pub(crate) mod calls;
pub(crate) mod effects;
pub(crate) mod forgetting;
pub(crate) mod journal;
pub(crate) mod new_order;
pub(crate) mod queries;
pub(crate) mod role;
pub(crate) mod synced;
pub(crate) mod tables;
pub(crate) mod tasks;
pub(crate) mod traces;
pub(crate) mod views;
pub(crate) mod waiters;
