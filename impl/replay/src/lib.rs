//! Drives Lockstep's production driver through the model's traces.
