//! Runs Lockstep's state machines on NATS, SQL stores and HTTP.
