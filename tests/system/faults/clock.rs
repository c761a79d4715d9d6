//! A wall clock of an instance's own, through libfaketime. It needs no privilege, and leaves the machine's alone.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use inlockstep_sandbox::Scratch;

use crate::harness::{Deployment, Instance, RESERVATION, Store, meal};

pub struct Clock {
    folder: Scratch,
    /// The names of a semaphore and a piece of shared memory. Each launch would make its own, and leave them if killed.
    shared: String,
}

impl Clock {
    /// It applies from the instance's next launch on.
    pub fn of(instance: &mut Instance) -> Self {
        // The library makes them as the shell starts, and cannot remove them after the `exec`.
        let mut shell = Command::new("/bin/sh");
        shell.env("LD_PRELOAD", library()).args(["-c", r#"exec env -u LD_PRELOAD printf %s "$FAKETIME_SHARED""#]);
        let shared = String::from_utf8(shell.output().unwrap().stdout).unwrap();
        if !shared.is_empty() {
            instance.command.env("FAKETIME_SHARED", &shared);
        }
        let clock = Self { folder: Scratch::new("clock").unwrap(), shared };
        clock.set_offset(0);
        instance.command.env("LD_PRELOAD", library()).env("FAKETIME_TIMESTAMP_FILE", clock.file());
        for switch in ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"] {
            instance.command.env(switch, "1");
        }
        clock
    }

    pub fn set_offset(&self, seconds: i64) {
        // The instance reads the file at any moment, and must never find it half written.
        let next = self.folder.path().join("next");
        fs::write(&next, format!("{seconds:+}\n")).unwrap();
        fs::rename(next, self.file()).unwrap();
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("offset")
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        for (prefix, name) in ["sem.", ""].into_iter().zip(self.shared.split_whitespace()) {
            let _ = fs::remove_file(format!("/dev/shm/{prefix}{}", name.trim_start_matches('/')));
        }
    }
}

fn library() -> PathBuf {
    let architectures = fs::read_dir("/usr/lib").unwrap().flatten().map(|entry| entry.path());
    let folders = architectures.chain(["/usr/lib", "/usr/lib64", "/usr/local/lib"].map(PathBuf::from));
    let mut files = folders.map(|folder| folder.join("faketime/libfaketimeMT.so.1"));
    files.find(|file| file.exists()).expect("libfaketime is installed")
}

#[tokio::test]
async fn a_running_instance_sees_its_clock_jump() {
    const DAY: u64 = 86_400;
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut orders = deployment.instance(&["orders"], "");
    let clock = Clock::of(&mut orders);
    orders.restart().await;
    clock.set_offset(DAY.cast_signed());
    let placed = orders.place("tomorrow", meal()).await;
    let created = humantime::parse_rfc3339(placed["created_at"].as_str().unwrap()).unwrap();
    assert!(created > SystemTime::now() + Duration::from_secs(DAY / 2), "{placed}");
}
