//! Black-box tests: the built binary against real servers.
//!
//! `LOCKSTEP_BINARY` names another build to test, and `LOCKSTEP_NATS_SERVER` another nats-server.

mod assumptions;
mod audit;
mod backup;
mod bench;
mod bulk;
mod check;
mod checkout;
mod compatibility;
mod configuration;
mod console;
mod crashes;
mod dead_letters;
mod debezium;
mod demo;
mod explore;
mod faults;
mod followed_formats;
mod follows;
mod forgetting;
mod gone_back;
mod harness;
mod http;
mod instances;
mod library;
mod manual;
mod mismatches;
mod nats;
mod operator;
mod outages;
mod owner_identity;
mod participants;
mod postgres;
mod recovered_orders;
mod recovered_records;
mod repair;
mod replay;
mod replication;
mod reservation;
mod security;
mod spin;
mod stored;
mod tables;
mod trace;
mod waiting;
