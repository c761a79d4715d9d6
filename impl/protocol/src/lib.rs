//! Lockstep's replication and reservation protocols, as pure state machines.
