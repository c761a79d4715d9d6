//! Model-checks Lockstep's state machines under reordering, timeouts and crashes.
