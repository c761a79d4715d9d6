//! PgBouncer in transaction mode.

use super::queries::expect_a_slow_read_to_be_cancelled;
use super::{OWNER, psql, store};
use crate::faults::{Traffic, endpoints, judge};
use crate::harness::{Deployment, PgBouncer, Store, lockstep, run};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_instances_and_the_audit_work_through_a_small_pool() {
    let mut deployment = Deployment::example(Store::Postgres);
    let pooler = PgBouncer::start(&deployment, 3).await;
    for service in ["tickets", "orders", "store", "delivery"] {
        deployment.configure(&format!("services.{service}.store = '{}'", pooler.url(&deployment, service)));
    }
    let instances = [deployment.start_all().await, deployment.start_all().await];
    let traffic = Traffic::start(&endpoints(&instances), 1).await;
    traffic.reach(1000).await;
    judge(&mut traffic.finish().await, &endpoints(&instances)).await;
    deployment.assert_sound().await;
    for log in instances.map(|instance| instance.log()) {
        assert!(!log.contains("PostgreSQL:"), "{log}");
    }
}

#[tokio::test]
async fn nothing_is_left_on_the_connection_that_other_programs_get() {
    const SESSION: &str = "
        SELECT pg_backend_pid()::text
        UNION ALL SELECT name || '=' || setting FROM pg_settings
        UNION ALL SELECT statement FROM pg_prepared_statements
        UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
    let mut deployment = Deployment::new(Store::Postgres, OWNER);
    let pooler = PgBouncer::start(&deployment, 1).await;
    let url = pooler.url(&deployment, "tickets");
    deployment.configure(&store(&url));
    // A session lists the settings of PL/pgSQL only once it has used that, as a migration does.
    psql(&deployment, &url, "DO $$ BEGIN END $$").await.unwrap();
    let before = psql(&deployment, &url, SESSION).await.unwrap();

    let mut tickets = deployment.start_all().await;
    assert_eq!(tickets.set_prices("CZQ", [10, 50]).await, 2);
    assert_eq!(tickets.list("/v1/records/tickets").await.len(), 1);
    deployment.assert_sound().await;
    let mut backup = lockstep(&["backup", "--to", "backup", "--config"]);
    let backup = run(backup.arg(deployment.file("")).current_dir(deployment.folder())).await;
    assert_eq!(backup.code, Some(0), "{backup:?}");
    let during = psql(&deployment, &url, SESSION).await.unwrap();
    let changed: Vec<&str> = during.lines().filter(|line| !before.lines().any(|old| old == *line)).collect();
    assert_eq!(changed, [""; 0]);
    tickets.stop().await;
    psql(&deployment, &url, "CREATE TABLE of_another_program ()").await.unwrap();
}

#[tokio::test]
async fn a_read_that_times_out_is_cancelled_through_the_pooler() {
    let deployment = Deployment::new(Store::Postgres, OWNER);
    let pooler = PgBouncer::start(&deployment, 3).await;
    let tickets = deployment.start_with(&[], &store(&pooler.url(&deployment, "tickets"))).await;
    expect_a_slow_read_to_be_cancelled(&tickets, deployment.database("tickets")).await;
}
