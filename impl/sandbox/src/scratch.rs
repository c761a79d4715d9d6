use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use crate::process::LastWill;

/// A temporary folder that is removed on drop, or soon after this process is killed.
#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
    _will: LastWill,
}

impl Scratch {
    /// Makes a folder that only this user can read, with `purpose` in its name.
    pub fn new(purpose: &str) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(&format!("lockstep-{purpose}-"))
            .permissions(std::fs::Permissions::from_mode(0o700))
            .tempdir()?;
        // The pause lets the processes that write there end first.
        let will = LastWill::new("sleep 1; rm -rf -- \"$1\"", folder.path())?;
        Ok(Self { folder, _will: will })
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
