//! A participant: it holds units for orders, and assigns or releases them as the coordinator decides.

pub(crate) mod claims;
pub(crate) mod effects;
pub(crate) mod forgetting;
pub(crate) mod queries;
pub(crate) mod role;
mod standby;
pub(crate) mod table_pools;
pub(crate) mod tables;
pub(crate) mod tasks;
pub(crate) mod views;
mod window;
