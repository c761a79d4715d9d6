//! The time to read a page of each list, where it lies among many rows that are not on it.

#[path = "../../tests/stored/long_lists.rs"]
mod long_lists;

use std::fs::{self, File};
use std::io::Write;
use std::time::Instant;

use anyhow::ensure;

use self::long_lists::{PAGES, TIMERS, script};
use crate::deployment::{Deployment, Services, Stores};
use crate::table::{Figure, Line, Unit, count};
use crate::{Options, Row};

const SCHEMA_1: &str = include_str!("../../impl/runtime/src/store/sqlite/migrations/1.sql");
/// A run is the mean of so many, since one read takes no longer than a pause of the scheduler.
const READS: u32 = 20;
const SERVICES: Services = &[
    ("tickets", "owns = ['tickets']"),
    ("orders", "replicates = ['tickets']\ncoordinates = ['store']"),
    ("store", "participant = true"),
];

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let mut lines = Vec::new();
    if !options.wants(Row::Lists) {
        return Ok(lines);
    }
    let mut deployment = Deployment::new(options, SERVICES, Stores::Sqlite)?;
    let configuration = fs::read_to_string(deployment.configuration())?;
    writeln!(File::create(deployment.configuration())?, "{TIMERS}\n{configuration}")?;
    // One service runs at a time, so that none tries to repair the made-up rows of another.
    for (service, pages) in PAGES {
        let folder = deployment.configuration().with_file_name(service);
        fs::create_dir(&folder)?;
        rusqlite::Connection::open(folder.join("store.db"))?.execute_batch(&script(
            service,
            SCHEMA_1,
            options.stored,
        ))?;
        eprintln!("{service} migrated its store and was ready in {:.1} s", deployment.start(service).await?);
        for (name, path, expected) in pages {
            let mut times = Vec::new();
            for _ in 0..options.runs {
                let started = Instant::now();
                for _ in 0..READS {
                    let page = deployment.http.get(deployment.url(service) + path).send().await?.text().await?;
                    ensure!(page.contains(expected), "{path} answered {page}");
                }
                times.push(started.elapsed().as_secs_f64() * 1000.0 / f64::from(READS));
            }
            let work = format!("a page of {name}, {} of them", count(options.stored.into()));
            lines.push(Line::new(work, Figure::new(Unit::Milliseconds, times)));
        }
        deployment.kill_all();
    }
    Ok(lines)
}
