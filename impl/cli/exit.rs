//! Exit statuses.

use std::io::{self, Write};
use std::process::ExitCode;

pub(crate) const HELP: &str = "\
Exit status:
  0  all as expected
  1  a violation, a mismatch, or a request that was refused
  2  bad usage or input
  3  the search was cut short";

/// How a command ended. Where several apply, the greatest wins, so combine them with `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Success,
    Incomplete,
    Violation,
    BadInput,
}

/// Prints a command's error, if any, and gives the process's status.
pub(crate) fn report(result: anyhow::Result<Exit>) -> ExitCode {
    let exit = result.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {error:#}");
        Exit::BadInput
    });
    ExitCode::from(match exit {
        Exit::Success => 0,
        Exit::Violation => 1,
        Exit::BadInput => 2,
        Exit::Incomplete => 3,
    })
}
