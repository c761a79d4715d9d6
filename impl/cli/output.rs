//! Standard output.

use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static CLOSED: AtomicBool = AtomicBool::new(false);

/// Like `println!`, but gives an `io::Result` where that would panic.
macro_rules! outln {
    () => { $crate::output::line(format_args!("")) };
    ($($format:tt)*) => { $crate::output::line(format_args!($($format)*)) };
}
pub(crate) use outln;

/// Writes one line. A closed pipe is no error: the command goes on unheard, stops its servers, and exits with its
/// true status, so that `lockstep check | head` cannot turn a violation into a success.
pub(crate) fn line(text: fmt::Arguments<'_>) -> io::Result<()> {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            CLOSED.store(true, Ordering::Relaxed);
            Ok(())
        }
        result => result,
    }
}

/// Whether the reader has gone, for a command that would otherwise print without end.
pub(crate) fn is_closed() -> bool {
    CLOSED.load(Ordering::Relaxed)
}
