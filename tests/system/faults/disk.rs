//! Full disks for the servers. A limit of zero on the size of a process's files makes each of its writes fail, and
//! needs no privilege.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use inlockstep_sandbox::{NatsServer, PostgresServer};

/// JetStream then refuses or loses what is published, while plain messages still flow. A restart ends that.
pub fn fill_for_nats(server: &mut NatsServer) {
    assert!(forbid_writes(&server.process().unwrap().id().to_string(), &mut Command::new("prlimit")));
}

/// PostgreSQL then fails to write its log, panics, and cannot recover until it is restarted.
pub fn fill_for_postgres(server: &PostgresServer) {
    let owner = server.data().metadata().unwrap();
    // Only its own user may limit a process.
    let forbid = |process| forbid_writes(process, Command::new("prlimit").uid(owner.uid()).gid(owner.gid()));
    let pid_file = fs::read_to_string(server.data().join("postmaster.pid")).unwrap();
    let parent = pid_file.lines().next().unwrap();
    assert!(forbid(parent));
    let children = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children")).unwrap();
    // Some may have ended meanwhile.
    assert!(children.split_whitespace().filter(|child| forbid(child)).count() > 0);
}

fn forbid_writes(process: &str, prlimit: &mut Command) -> bool {
    prlimit.args(["--fsize=0", "--pid", process]).output().unwrap().status.success()
}
