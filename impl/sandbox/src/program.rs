//! Finds the servers' programs, and reads what they print.

use std::env;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use crate::Error;

pub(crate) fn nats_server() -> Result<PathBuf, Error> {
    if let Some(named) = env::var_os("LOCKSTEP_NATS_SERVER").filter(|named| !named.is_empty()) {
        let named = PathBuf::from(named);
        return if is_executable(&named) { Ok(path::absolute(named)?) } else { Err(Error::NotExecutable(named)) };
    }
    // Debian installs it in /usr/sbin, which is not on a user's PATH.
    find("nats-server", [PathBuf::from("/usr/sbin")]).ok_or(Error::NatsNotInstalled)
}

/// The folder of `postgres`, `initdb` and `createdb`.
pub(crate) fn postgres_folder() -> Result<PathBuf, Error> {
    let mut debian: Vec<(u32, PathBuf)> = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path().join("bin"))))
        .collect();
    debian.sort();
    let server = find("postgres", debian.into_iter().rev().map(|(_, folder)| folder));
    // PATH may hold a link to the server alone.
    let mut folder = server.ok_or(Error::PostgresNotInstalled)?.canonicalize()?;
    folder.pop();
    Ok(folder)
}

fn find(program: &str, after_path: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain(after_path)
        .map(|folder| folder.join(program))
        .find(|file| is_executable(file))
        .and_then(|file| path::absolute(file).ok())
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// A server's output, over all its runs.
#[derive(Debug)]
pub(crate) struct Log {
    path: PathBuf,
    run_starts_at: usize,
}

impl Log {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, run_starts_at: 0 }
    }

    /// Begins a new run, with `command` writing here.
    pub(crate) fn capture(&mut self, command: &mut Command) -> io::Result<()> {
        self.run_starts_at = self.all().len();
        let file = File::options().create(true).append(true).open(&self.path)?;
        command.stdout(file.try_clone()?).stderr(file);
        Ok(())
    }

    pub(crate) fn all(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.path).unwrap_or_default()).into_owned()
    }

    pub(crate) fn this_run(&self) -> String {
        self.all().get(self.run_starts_at..).unwrap_or_default().to_owned()
    }
}
