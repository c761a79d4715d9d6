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

impl Exit {
    pub(crate) fn status(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Violation => 1,
            Self::BadInput => 2,
            Self::Incomplete => 3,
        }
    }
}

/// Prints a command's error, if any, and gives the process's status.
pub(crate) fn report(result: anyhow::Result<Exit>) -> ExitCode {
    let exit = result.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {error:#}");
        Exit::BadInput
    });
    exit.status().into()
}
