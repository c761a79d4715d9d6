//! How much memory the process uses, and how much it may.

use std::sync::LazyLock;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The process's resident memory in bytes, if the operating system tells.
pub(crate) fn resident() -> Option<u64> {
    memory_stats::memory_stats().map(|stats| stats.physical_mem as u64)
}

/// A limit that leaves room for a table to double, which needs the old table and the new one at once.
///
/// Address space needs the larger margin, because it also counts what is reserved and not yet used.
pub(crate) static DEFAULT_LIMIT: LazyLock<Option<u64>> = LazyLock::new(|| {
    physical().map(|bytes| bytes / 3 * 2).into_iter().chain(address_space().map(|bytes| bytes / 3)).min()
});

/// How many new threads take at most half of the address space that is left, if that is limited.
pub(crate) fn affordable_threads() -> Option<usize> {
    // A stack, and the 64 MiB that glibc's allocator reserves for each thread. It aborts if they leave it nothing.
    const THREAD_BYTES: u64 = 66 << 20;

    let left = address_space()?.saturating_sub(memory_stats::memory_stats()?.virtual_mem as u64);
    Some((left / 2 / THREAD_BYTES).max(1) as usize)
}

/// The machine's memory, or the limit of the process's control group.
fn physical() -> Option<u64> {
    let mut system = System::new().ok()?;
    let own = sysinfo::get_current_pid().ok()?;
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    let group = system.process(own).and_then(|process| process.cgroup_limits()).or_else(|| system.cgroup_limits());
    Some(group.map_or(system.total_memory(), |group| group.total_memory)).filter(|&bytes| bytes > 0)
}

/// The smaller of `ulimit -v` and `ulimit -d`.
#[cfg(unix)]
fn address_space() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};

    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
}

#[cfg(not(unix))]
fn address_space() -> Option<u64> {
    None
}
