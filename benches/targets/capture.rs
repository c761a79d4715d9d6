//! From an application's table to a mirror in another database: the delay, the rate, the snapshot, the sweep, and
//! what the trigger costs the application.

use std::time::{Duration, Instant};

use anyhow::ensure;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use crate::deployment::{Deployment, Services, Stores};
use crate::table::{Figure, Line, Unit, count};
use crate::{Options, Row, logical, machine};

const SERVICES: Services = &[
    ("tickets", "owns = ['tickets']\nschema = 'lockstep'\ncaptures = [{ collection = 'tickets', table = 'tickets' }]"),
    ("orders", "replicates = ['tickets']\nmirrors = [{ collection = 'tickets', table = 'copies' }]"),
];
const TABLE: &str = "CREATE TABLE tickets (id integer PRIMARY KEY, title text, venue text, price integer)";
const SMALL_TABLE: u32 = 100_000;
const ROWS_A_SECOND: u32 = 5000;
const ROWS_A_TRANSACTION: u32 = 10;
const SWEEP_SAMPLE: Duration = Duration::from_secs(45);
/// Each commit of a sweep has compared about this many.
const ROWS_A_PAGE: f64 = 1000.0;
const TIME_LIMIT: Duration = Duration::from_secs(600);

struct Shop<'a> {
    deployment: Deployment<'a>,
    table: Client,
    mirror: Client,
    rows: u32,
}

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let mut lines = Vec::new();
    if options.wants(Row::Capture) {
        let mut shop = Shop::new(options, SMALL_TABLE.min(options.stored)).await?;
        let [mut plain, mut delays, mut lags, mut triggered] = [const { Vec::new() }; 4];
        for _ in 0..options.runs {
            plain.push(shop.update_microseconds().await?);
        }
        shop.snapshot().await?;
        for _ in 0..options.runs {
            delays.push(shop.median_delay(options.seconds).await?);
            lags.push(shop.lag_after_load(3 * options.seconds).await?);
        }
        shop.deployment.kill_all();
        for _ in 0..options.runs {
            triggered.push(shop.update_microseconds().await?);
        }
        let load = format!(
            "{} changed rows/s for {} s: the mirror's lag at the end",
            count(ROWS_A_SECOND.into()),
            3 * options.seconds
        );
        let without = Figure::new(Unit::Microseconds, plain);
        lines.extend([
            Line::new("from a commit to the mirror, idle, p50", Figure::new(Unit::Milliseconds, delays)),
            Line::new(load, Figure::new(Unit::Seconds, lags)),
            Line::new("an `UPDATE` of one captured row, without its sync", Figure::new(Unit::Microseconds, triggered))
                .beside("no trigger", without),
        ]);
    }
    if options.wants(Row::Snapshot) || options.wants(Row::Sweep) {
        let copy =
            if options.no_baselines { None } else { Some(logical::first_copy(TABLE, &fill(options.stored)).await?) };
        let mut shop = Shop::new(options, options.stored).await?;
        let seconds = shop.snapshot().await?;
        let (work, peak) =
            (format!("a snapshot of {} rows", count(shop.rows.into())), shop.deployment.peak_mebibytes()?);
        lines.extend([
            Line::new(format!("{work}, until the mirror has all"), Figure::new(Unit::Seconds, [seconds]))
                .beside("logical replication's first copy", Figure::new(Unit::Seconds, copy)),
            Line::new(format!("{work}: largest process"), Figure::new(Unit::Mebibytes, [peak])),
        ]);
        if options.wants(Row::Sweep) {
            let (percent, pass) = shop.idle_sweep().await?;
            let work = format!("sweeping {} idle rows and their mirror", count(shop.rows.into()));
            lines.extend([
                Line::new(format!("{work}: PostgreSQL and Lockstep"), Figure::new(Unit::PercentOfCore, [percent])),
                Line::new(format!("{work}: one pass over the table"), Figure::new(Unit::Seconds, [pass])),
            ]);
        }
    }
    Ok(lines)
}

fn fill(rows: u32) -> String {
    format!("INSERT INTO tickets SELECT n, 'Seat ' || n, md5(n::text), 0 FROM generate_series(1, {rows}) AS n")
}

impl<'a> Shop<'a> {
    async fn new(options: &'a Options, rows: u32) -> anyhow::Result<Self> {
        let deployment = Deployment::new(options, SERVICES, Stores::Postgres)?;
        let (table, mirror) = (deployment.database("tickets").await?, deployment.database("orders").await?);
        for step in [TABLE, &fill(rows), "VACUUM ANALYZE", "CHECKPOINT"] {
            table.batch_execute(step).await?;
        }
        Ok(Self { deployment, table, mirror, rows })
    }

    /// Starts the services, and gives the seconds until the mirror has every row.
    async fn snapshot(&mut self) -> anyhow::Result<f64> {
        machine::settle();
        let started = Instant::now();
        self.deployment.start_all().await?;
        self.until_mirrored(self.rows, 0, Duration::from_millis(100)).await?;
        self.until_equal().await?;
        let seconds = started.elapsed().as_secs_f64();
        eprintln!("snapshot of {} rows: {seconds:.1} s; {}", self.rows, self.deployment.costs());
        Ok(seconds)
    }

    /// The share of a core that a routine sweep takes, and the seconds for a whole one. That is too long to wait for, so
    /// each of its two stages is timed over a part of the table.
    async fn idle_sweep(&mut self) -> anyhow::Result<(f64, f64)> {
        // What the snapshot has left to do is no part of it.
        while !self.is_at_rest().await? {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        // Nor is the round of repair that began during it, and would go on through every key.
        self.deployment.kill_all();
        self.deployment.start_all().await?;
        for database in [&self.table, &self.mirror] {
            database.batch_execute("VACUUM ANALYZE").await?;
        }
        self.table.batch_execute("CHECKPOINT").await?;
        let cpu_seconds = || -> anyhow::Result<f64> {
            let deployment = &self.deployment;
            Ok(deployment.cpu_seconds("tickets")?
                + deployment.cpu_seconds("orders")?
                + deployment.postgres_cpu_seconds()?)
        };
        let (mut percent, mut pass) = (0.0, 0.0);
        for stage in ["records", "rows"] {
            let sweep = format!(r#"{{"stage":{{"{stage}":null}},"cause":"routine"}}"#);
            let begin = "UPDATE lockstep.captures SET sweep = $1, revision = revision + 1 RETURNING revision";
            let first: i64 = self.table.query_one(begin, &[&sweep]).await?.get(0);
            let (started, before) = (Instant::now(), cpu_seconds()?);
            tokio::time::sleep(SWEEP_SAMPLE).await;
            let (seconds, used) = (started.elapsed().as_secs_f64(), cpu_seconds()? - before);
            let pages =
                self.table.query_one("SELECT revision FROM lockstep.captures", &[]).await?.get::<_, i64>(0) - first;
            ensure!(pages > 0, "the sweep stands still");
            percent = f64::max(percent, 100.0 * used / seconds);
            pass += seconds / pages as f64 * f64::from(self.rows) / ROWS_A_PAGE;
        }
        Ok((percent, pass))
    }

    /// Repair fills the mirror long before the outbox and the stream have been worked through.
    async fn is_at_rest(&self) -> anyhow::Result<bool> {
        let has_unsent = self.table.query_opt("SELECT 1 FROM lockstep.outbox LIMIT 1", &[]).await?.is_some();
        let url = format!("{}/v1/status", self.deployment.url("orders"));
        let status: serde_json::Value = self.deployment.http.get(url).send().await?.json().await?;
        let (replica, mirror) = (&status["services"][0]["replicas"][0], &status["services"][0]["mirrors"][0]);
        Ok(!has_unsent && replica["lag"] == 0 && mirror["filling"] == false && mirror["behind"] == 0)
    }

    async fn median_delay(&self, seconds: u32) -> anyhow::Result<f64> {
        let (mut delays, started) = (Vec::new(), Instant::now());
        while started.elapsed().as_secs() < seconds.into() {
            // A fixed rest could fall in step with the capture's polling.
            tokio::time::sleep(Duration::from_millis(fastrand::u64(20..40))).await;
            let id = fastrand::u32(1..=self.rows);
            let price = self.raise(&[id as i32]).await?;
            let committed = Instant::now();
            self.until_mirrored(id, price, Duration::from_micros(300)).await?;
            delays.push(committed.elapsed().as_secs_f64() * 1000.0);
        }
        Ok(Figure::new(Unit::Milliseconds, delays).median().unwrap_or_default())
    }

    /// Changes random rows at a steady rate. Gives the seconds from when the load should end until the mirror has all of
    /// it, so an application that is held back counts too.
    async fn lag_after_load(&mut self, seconds: u32) -> anyhow::Result<f64> {
        let started = tokio::time::Instant::now();
        for transaction in 0..seconds * ROWS_A_SECOND / ROWS_A_TRANSACTION {
            tokio::time::sleep_until(
                started + Duration::from_secs(1) * transaction * ROWS_A_TRANSACTION / ROWS_A_SECOND,
            )
            .await;
            let (first, step) = (fastrand::u32(..self.rows), self.rows / ROWS_A_TRANSACTION);
            let ids: Vec<_> = (0..ROWS_A_TRANSACTION).map(|n| (1 + (first + n * step) % self.rows) as i32).collect();
            self.raise(&ids).await?;
        }
        self.until_mirrored(1, self.raise(&[1]).await?, Duration::from_millis(2)).await?;
        let mut lag = started.elapsed().as_secs_f64() - f64::from(seconds);
        // The last change may have overtaken others.
        if !self.is_equal().await? {
            self.until_equal().await?;
            lag = started.elapsed().as_secs_f64() - f64::from(seconds);
        }
        eprintln!("capture under load: lag {lag:.3} s; {}", self.deployment.costs());
        Ok(lag)
    }

    /// The mean time of an autocommitted update. The sync is left out, since it would hide the difference.
    async fn update_microseconds(&self) -> anyhow::Result<f64> {
        const UPDATES: u32 = 20_000;
        self.table.batch_execute("SET synchronous_commit = off").await?;
        let update = self.table.prepare("UPDATE tickets SET price = 0 WHERE id = $1").await?;
        let started = Instant::now();
        for _ in 0..UPDATES {
            self.table.execute(&update, &[&fastrand::i32(1..=self.rows as i32)]).await?;
        }
        let microseconds = started.elapsed().as_secs_f64() * 1e6 / f64::from(UPDATES);
        self.table.batch_execute("RESET synchronous_commit").await?;
        Ok(microseconds)
    }

    /// Raises these prices in one transaction, and gives one of the new ones.
    async fn raise(&self, ids: &[i32]) -> anyhow::Result<i32> {
        let update = "UPDATE tickets SET price = price + 1 WHERE id = ANY ($1) RETURNING price";
        Ok(self.table.query_typed(update, &[(&ids, Type::INT4_ARRAY)]).await?[0].get(0))
    }

    async fn until_mirrored(&self, id: u32, price: i32, pause: Duration) -> anyhow::Result<()> {
        let query =
            self.mirror.prepare("SELECT FROM copies WHERE key = $1 AND (value -> 'price')::integer = $2").await?;
        let started = Instant::now();
        while self.mirror.query_opt(&query, &[&id.to_string(), &price]).await?.is_none() {
            ensure!(started.elapsed() < TIME_LIMIT, "row {id} did not reach the mirror");
            std::thread::sleep(pause);
        }
        Ok(())
    }

    async fn is_equal(&self) -> anyhow::Result<bool> {
        let table = self.table.query_one("SELECT count(*), sum(price) FROM tickets", &[]).await?;
        let mirror =
            self.mirror.query_one("SELECT count(*), sum((value -> 'price')::integer) FROM copies", &[]).await?;
        Ok([0, 1].into_iter().all(|column| table.get::<_, i64>(column) == mirror.get::<_, i64>(column)))
    }

    async fn until_equal(&self) -> anyhow::Result<()> {
        let started = Instant::now();
        while !self.is_equal().await? {
            ensure!(started.elapsed() < TIME_LIMIT, "the mirror did not come to equal the table");
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }
}
