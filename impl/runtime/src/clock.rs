use std::time::SystemTime;

use inlockstep_protocol::Time;

/// The wall clock, which the machines get inside their inputs.
pub(crate) fn now() -> Time {
    Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
