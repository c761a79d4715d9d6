//! The time that the console takes to answer its page, on stores with many finished orders.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::ensure;
use inlockstep_sandbox::{Port, Process};

use crate::deployment::{Deployment, RESERVATION, Stores};
use crate::table::{Figure, Line, Unit, count};
use crate::{Options, Row};

const SCHEMA_1: &str = include_str!("../../impl/runtime/src/store/sqlite/migrations/1.sql");
const PATIENCE: Duration = Duration::from_secs(60);

/// Order `n` has committed, with unit `n` of `store`.
const ORDERS: &str = r#"
    CREATE TEMPORARY VIEW placed AS SELECT n, id, at,
        '{"terms":{"lines":[{"participant":"store","pool":"seats","quantity":1}],"confirm":"auto","metadata":null},'
        || '"route":["store"],"ttl":{"secs":30,"nanos":0},"stamps":[]}' AS placement FROM numbers;
    INSERT INTO orders (id, revision, phase, parts, created_at, expires_at, placement)
        SELECT id, 3, 'committed', '[{"participant":"store","units":[["u' || n || '"]],"done":true}]', at, at + 30000,
               placement FROM placed;
    INSERT INTO order_journal (at, order_id, created_at, signal, outcome, phase, entered)
        SELECT at, id, at, '{"place":' || placement || '}', 'placed', 'reserving', 1 FROM placed UNION ALL
        SELECT at, id, at, '{"reply":["store",{"type":"yes","units":[["u' || n || '"]]}]}', 'confirmed', 'committing', 1
            FROM placed UNION ALL
        SELECT at, id, at, '{"reply":["store",{"type":"committed"}]}', 'finished', 'committed', 1 FROM placed;"#;
const HOLDS: &str = r#"
    CREATE TEMPORARY VIEW asked AS SELECT at,
        '{"request":{"v":1,"order":"' || id || '","coordinator":"orders","type":' AS request FROM numbers;
    INSERT INTO holds SELECT id, 2, 'assigned', NULL, '[{"pool":"seats","units":["u' || n || '"]}]', NULL, 'orders', at
        FROM numbers;
    INSERT INTO stock_journal (at, signal, outcome)
        SELECT at, request || '"reserve","lines":[{"pool":"seats","quantity":1}]}}', 'held' FROM asked UNION ALL
        SELECT at, request || '"commit"}}', 'assigned' FROM asked;"#;

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    if !options.wants(Row::Console) {
        return Ok(Vec::new());
    }
    let stored = options.stored;
    let mut deployment = Deployment::new(options, RESERVATION, Stores::Sqlite)?;
    // `delivery` stays down.
    for (service, contents) in [("store", HOLDS), ("orders", ORDERS)] {
        let folder = deployment.configuration().with_file_name(service);
        fs::create_dir(&folder)?;
        rusqlite::Connection::open(folder.join("store.db"))?.execute_batch(&format!(
            "BEGIN;
             CREATE TABLE lockstep (schema_version BIGINT, database_id TEXT, service TEXT, probes BIGINT);
             INSERT INTO lockstep VALUES (1, '{service}', '{service}', 0);
             {SCHEMA_1}
             CREATE TEMPORARY TABLE numbers AS
                 WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {stored})
                 SELECT n, 'o' || n AS id, 1700000000000 + n AS at FROM up;
             {contents}
             COMMIT;"
        ))?;
        eprintln!("{service} migrated its store and was ready in {:.1} s", deployment.start(service).await?);
    }
    let port = Port::claim()?;
    let urls = ["store", "orders"].map(|service| deployment.url(service));
    let mut command = options.lockstep("console");
    command.args(["--url", &urls.join(","), "--listen", &port.address().to_string()]).stdout(Stdio::null());
    let _console = Process::spawn(&mut command)?;

    // The milliseconds until the answer to this question has that text.
    let until = async |question: &str, expected: &str| {
        let started = Instant::now();
        loop {
            let answer = match deployment.http.get(format!("http://{}/api/{question}", port.address())).send().await {
                Ok(answer) => answer.text().await?,
                Err(error) => error.to_string(),
            };
            if answer.contains(expected) {
                return Ok(started.elapsed().as_secs_f64() * 1000.0);
            }
            ensure!(started.elapsed() < PATIENCE, "{question} answered {answer}");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    until("order?id=o1", "assigns unit u1 ").await?;
    let [mut waiting, mut search, mut diagram] = [const { Vec::new() }; 3];
    for run in 1..=options.runs {
        let order = r#"{"lines": [{"participant": "delivery", "pool": "agents"}]}"#;
        let placing = deployment.http.put(format!("{}/v1/orders/new{run}?wait=0", urls[1])).body(order);
        placing.send().await?.error_for_status()?;
        waiting.push(until("diagnosis", &format!(r#""new{run}""#)).await?);
        let number = (stored / options.runs * run).max(1);
        search.push(until(&format!("search?id=o{number}"), r#""collection":null"#).await?);
        diagram.push(until(&format!("order?id=o{number}"), &format!("assigns unit u{number} ")).await?);
    }
    let line = |(work, times)| {
        let work = format!("the console {work}, among {} orders", count(stored.into()));
        Line::new(work, Figure::new(Unit::Milliseconds, times))
    };
    let rows = [("learns of a waiting order", waiting), ("finds an order", search), ("traces an order", diagram)];
    Ok(rows.map(line).into())
}
