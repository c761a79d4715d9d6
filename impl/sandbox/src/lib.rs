//! Private NATS and PostgreSQL servers for Lockstep's demo, replay and tests.
