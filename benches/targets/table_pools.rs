//! Orders for the rows of an application's tables, beside orders from Lockstep's own pools on PostgreSQL.

use crate::deployment::{Deployment, RESERVATION, Services, Stores};
use crate::table::{Figure, Line, Unit, count};
use crate::{Options, Row};

const PARTICIPANT: &str = r#"participant = true
    schema = "lockstep"
    [[services.NAME.pools]]
    table = "public.packets"
    pool = { column = "food_id" }
    free = "NOT is_reserved AND order_id IS NULL"
    hold = "is_reserved = true"
    assign = "is_reserved = false, order_id = :order"
    release = "is_reserved = false, order_id = NULL""#;

const SERVICES: Services = &[("store", PARTICIPANT), ("delivery", PARTICIPANT), RESERVATION[2]];

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    if !options.wants(Row::TablePools) {
        return Ok(Vec::new());
    }
    let load = format!("orders --clients {} --seconds {}", options.clients, options.seconds);
    let (mut in_tables, mut own) = (Vec::new(), Vec::new());
    for _ in 0..options.runs {
        if !options.no_baselines {
            let mut deployment = Deployment::new(options, RESERVATION, Stores::Postgres)?;
            deployment.start_all().await?;
            own.push(deployment.load("own pools", &load)?.per_second);
        }
        let mut deployment = Deployment::new(options, SERVICES, Stores::Postgres)?;
        for participant in ["store", "delivery"] {
            // The table has no index but its primary key.
            let fill = format!(
                "CREATE TABLE packets (id integer PRIMARY KEY, food_id text, is_reserved boolean DEFAULT false, order_id text);
                 INSERT INTO packets SELECT n, 'burger' FROM generate_series(1, {}) AS n",
                options.stored
            );
            let database = deployment.database(participant).await?;
            for sql in [fill.as_str(), "VACUUM ANALYZE packets", "CHECKPOINT"] {
                database.batch_execute(sql).await?;
            }
        }
        deployment.start_all().await?;
        in_tables.push(deployment.load("pools in tables", &format!("{load} --pool burger"))?.per_second);
    }
    let work = format!("orders from tables of {} rows, {} clients", count(options.stored.into()), options.clients);
    let line = Line::new(work, Figure::new(Unit::PerSecond, in_tables));
    Ok(vec![line.beside("own pools on PostgreSQL", Figure::new(Unit::PerSecond, own))])
}
