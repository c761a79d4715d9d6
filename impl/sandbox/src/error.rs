use std::io;
use std::path::PathBuf;

/// Why a private server could not be had.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No `nats-server` is installed.
    #[error(
        "nats-server was not found on PATH or in /usr/sbin. Install it with `apt-get install nats-server`, \
         `brew install nats-server` or `conda install -c conda-forge nats-server`, or set LOCKSTEP_NATS_SERVER to \
         its path"
    )]
    NatsNotInstalled,
    /// No PostgreSQL server is installed.
    #[error(
        "PostgreSQL's server was not found on PATH or in /usr/lib/postgresql. Install it with \
         `apt-get install postgresql`, `brew install postgresql` or `conda install -c conda-forge postgresql`"
    )]
    PostgresNotInstalled,
    /// `LOCKSTEP_NATS_SERVER` names something that cannot be run.
    #[error("LOCKSTEP_NATS_SERVER is `{}`, which is not an executable file", .0.display())]
    NotExecutable(PathBuf),
    /// A program failed, or never became ready.
    #[error("{program} {problem}:\n{output}")]
    Failed {
        /// The program's name.
        program: &'static str,
        /// What went wrong.
        problem: String,
        /// What the program printed.
        output: String,
    },
    /// The operating system refused a file, a port or a process.
    #[error("cannot set up a private server: {0}")]
    Io(#[from] io::Error),
}
