//! Reads Lockstep's TOML and JSON input, with errors that name the place and the cause.
