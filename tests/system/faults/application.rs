//! An application that writes a captured table throughout a run on PostgreSQL. Its mirror must come to equal that.

use fastrand::Rng;
use tokio::task::JoinHandle;
use tokio::time::{Duration, sleep, timeout};
use tokio_postgres::NoTls;

use crate::harness::{Database, eventually};

pub const TABLES: &str = r#"
    [services.tickets]
    owns = ["tickets", "venues"]
    captures = [{ collection = "venues", table = "venues" }]

    [services.orders]
    replicates = ["tickets", "venues"]
    mirrors = [{ collection = "venues", table = "venue_copies" }]
"#;
pub const CREATE: &str = "CREATE TABLE venues (id integer PRIMARY KEY, seats integer)";

const ROWS: i32 = 40;

pub struct Application {
    /// The databases of the table and of its mirror, at whichever server takes writes.
    table: Database,
    mirror: Database,
    writer: JoinHandle<()>,
}

impl Application {
    pub fn start(table: Database, mirror: Database, mut random: Rng) -> Self {
        let url = table.url();
        let writer = tokio::spawn(async move {
            loop {
                // The faults strike its server too.
                write_until_it_fails(&url, &mut random).await;
                sleep(Duration::from_millis(100)).await;
            }
        });
        Self { table, mirror, writer }
    }

    /// Gives the number of versions that were captured.
    pub async fn judge(self) -> i64 {
        self.writer.abort();
        eventually("the mirror equals its table", async || {
            let rows = self.table.texts("SELECT id || ' ' || seats FROM venues ORDER BY id").await;
            let copies = "SELECT key || ' ' || (value::jsonb ->> 'seats') FROM venue_copies ORDER BY key::integer";
            let copies = self.mirror.texts(copies).await;
            if rows == copies && !rows.is_empty() { Ok(()) } else { Err(format!("{rows:?}, and {copies:?}")) }
        })
        .await;
        for (database, journal) in [(&self.table, "owner_journal"), (&self.mirror, "replica_journal")] {
            let rolled_back = format!(r#"SELECT count(*) FROM {journal} WHERE value LIKE '%"seats":-%'"#);
            assert_eq!(database.number(&rolled_back).await, 0, "{journal} has a row that was never committed");
        }
        self.table.number("SELECT sum(version)::bigint FROM records WHERE collection = 'venues'").await
    }
}

/// A number of seats is negative exactly if its transaction rolls back.
async fn write_until_it_fails(url: &str, random: &mut Rng) -> Option<()> {
    let patience = Duration::from_secs(2);
    let (client, connection) = timeout(patience, tokio_postgres::connect(url, NoTls)).await.ok()?.ok()?;
    tokio::spawn(connection);
    loop {
        let (id, other, seats) = (random.i32(1..=ROWS), random.i32(1..=ROWS), random.i32(1..1_000_000));
        let put =
            |seats| format!("INSERT INTO venues VALUES ({id}, {seats}) ON CONFLICT (id) DO UPDATE SET seats = {seats}");
        let sql = match random.u8(..20) {
            0..3 => format!("DELETE FROM venues WHERE id = {id}"),
            3..6 => format!("BEGIN; {}; ROLLBACK", put(-seats)),
            6..9 => format!("DELETE FROM venues WHERE id = {other}; UPDATE venues SET id = {other} WHERE id = {id}"),
            _ => put(seats),
        };
        timeout(patience, client.batch_execute(&sql)).await.ok()?.ok()?;
        sleep(Duration::from_millis(25)).await;
    }
}
