//! Removes deleted bytes from a database's files. `secure_delete` zeroes a row in its page, and the log still has that
//! page as it was before.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{BUSY_PAUSE, Sqlite, disk};
use crate::host::Usage;
use crate::store::backend::{Access, TIMEOUT};
use crate::store::error::{Result, StoreError};

/// Commits wait while a checkpoint waits for readers, so it soon gives up, and leaves them time before it tries again.
const READERS_WAIT: Duration = Duration::from_millis(50);
const TRY_AGAIN_AFTER: Duration = Duration::from_millis(450);

/// Moves the log into the file, and empties it. Each try holds this process's `writer`, which would otherwise starve it.
pub(in crate::store) fn wipe<T>(path: &Path, writer: &Mutex<T>) -> Result<()> {
    let (mut connection, started) = (Sqlite::open(path, Access::Write)?.connection, Instant::now());
    connection.busy_handler(Some(|tries: i32| {
        std::thread::sleep(BUSY_PAUSE);
        BUSY_PAUSE * tries.unsigned_abs() < READERS_WAIT
    }))?;
    loop {
        let turn = writer.lock();
        let checkpoint = || Ok(connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?);
        let is_blocked: bool = disk::using(&connection, Usage::Sync, checkpoint)?;
        drop(turn);
        if !is_blocked {
            return Ok(());
        } else if started.elapsed() > TIMEOUT {
            let cause = "a long reader of the database, such as a backup, keeps erased values in its log";
            return Err(StoreError::Unavailable(cause.to_owned()));
        }
        std::thread::sleep(TRY_AGAIN_AFTER);
    }
}

/// Rows of changing sizes move between pages, and an older SQLite left a few copies behind that `secure_delete` missed.
#[test]
fn no_file_has_an_emptied_row_however_often_it_has_moved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    let connection = Sqlite::open(&path, Access::Create).unwrap().connection;
    connection
        .execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE people (id INT UNIQUE, value TEXT); BEGIN")
        .unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let key = random.u32(..3000);
        let value =
            format!("<{}>{}", if key.is_multiple_of(2) { "erased" } else { "kept" }, "x".repeat(random.usize(..300)));
        let sql = "INSERT INTO people VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2";
        connection.prepare_cached(sql).unwrap().execute((key, value)).unwrap();
    }
    connection.execute_batch("COMMIT; UPDATE people SET value = NULL WHERE id % 2 = 0").unwrap();
    let files_have = |mark: &str| {
        let mut files = std::fs::read_dir(folder.path()).unwrap().map(|it| std::fs::read(it.unwrap().path()).unwrap());
        files.any(|bytes| String::from_utf8_lossy(&bytes).contains(mark))
    };
    assert!(files_have("<erased>"));
    wipe(&path, &Mutex::new(())).unwrap();
    assert!(files_have("<kept>") && !files_have("<erased>"));
}

#[test]
fn a_restored_backup_has_no_stale_copy_of_a_row() {
    use crate::store::backend::Backend;

    let folder = tempfile::tempdir().unwrap();
    let [original, backup] = ["store.db", "backup.db"].map(|name| folder.path().join(name));
    let fill = "CREATE TABLE people (value TEXT);
                WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
                INSERT INTO people SELECT '<erased>' || hex(zeroblob(100)) FROM n";
    Sqlite::open(&original, Access::Create).unwrap().script(fill).unwrap();
    Sqlite::open(&original, Access::Read).unwrap().back_up(&backup).unwrap();
    let has_value = || String::from_utf8_lossy(&std::fs::read(&backup).unwrap()).contains("<erased>");
    assert!(has_value());
    Sqlite::open(&backup, Access::Write).unwrap().script("UPDATE people SET value = NULL").unwrap();
    assert!(!has_value());
}
