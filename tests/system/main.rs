//! Black-box tests: the built binary against real servers.
//!
//! `LOCKSTEP_BINARY` names another build to test, and `LOCKSTEP_NATS_SERVER` another nats-server.

mod harness;
mod participants;
