//! Stores of schema 1 in which a page of each list lies among many rows that are not on it. A test and a benchmark read
//! those pages.

use std::time::{SystemTime, UNIX_EPOCH};

/// What the page lies among, its path, and text that it must contain.
pub type Page = (&'static str, &'static str, &'static str);

/// The pages to read from each service.
pub const PAGES: [(&str, &[Page]); 3] = [
    ("tickets", &[("records past deleted keys", "/v1/records/tickets?limit=10", r#""key":"live""#)]),
    (
        "orders",
        &[
            ("a replica's records past deleted keys", "/v1/replicas/orders/tickets?limit=10", r#""key":"live""#),
            ("changes past parked events", "/v1/changes/orders?limit=10", r#""key":"gone1""#),
            ("committed orders past aborted ones", "/v1/orders?state=committed&limit=10", r#""id":"paid""#),
            ("held orders among held ones", "/v1/orders?state=held&limit=10", r#""id":"held1""#),
            ("aborting orders past held ones", "/v1/orders?state=aborting&limit=10", r#""items":[]"#),
        ],
    ),
    ("store", &[("holds among open ones, past released ones", "/v1/holds/store?limit=10", r#""order":"held1""#)]),
];

/// Settings under which the services leave those rows alone.
pub const TIMERS: &str = "timing = { hold_timer = '1h', repair_every = '1h' }";

/// The fingerprint of a delete.
const DELETED: i64 = 3_244_421_341_483_603_138;

/// SQL that gives an empty database the tables of `schema`, and `rows` rows of each kind that `service` has.
pub fn script(service: &str, schema: &str, rows: u32) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
    let due = now + 3_000_000;
    let contents = match service {
        "tickets" => "INSERT INTO records SELECT 'tickets', 'gone' || n, 2, 2, NULL, 0 FROM numbers;
                      INSERT INTO records VALUES ('tickets', 'live', 1, 1, '10', 0);"
            .to_owned(),
        "orders" => {
            let journal =
                "INSERT INTO replica_journal (at, collection, key, version, fingerprint, value, outcome, through)";
            let orders = "INSERT INTO orders (id, revision, phase, due, parts, created_at, expires_at)";
            format!(
                "{journal} SELECT {now}, 'tickets', 'gap', n + 1, 0, '10', 'parked', NULL FROM numbers;
                 {journal} SELECT {now}, 'tickets', 'gone' || n, 1, {DELETED}, NULL, 'applied', 1 FROM numbers;
                 {journal} VALUES ({now}, 'tickets', 'live', 1, 0, '10', 'applied', 1);
                 INSERT INTO replicas SELECT 'tickets', 'gone' || n, 1, 1, {DELETED}, 0, 0 FROM numbers;
                 INSERT INTO replicas VALUES ('tickets', 'gap', 1, NULL, NULL, {rows}, 0), ('tickets', 'live', 1, 1, 0, 0, 0);
                 {orders} SELECT 'lost' || n, 1, 'aborted', NULL, '[]', {now}, {now} FROM numbers;
                 {orders} SELECT 'held' || n, 1, 'held', {due}, '[]', {now}, {due} FROM numbers;
                 {orders} VALUES ('paid', 1, 'committed', NULL, '[]', {now}, {now});"
            )
        }
        _ => format!(
            "INSERT INTO holds SELECT 'ended' || n, 1, 'released', NULL, '[]', NULL, 'orders', {now} FROM numbers;
             INSERT INTO holds SELECT 'held' || n, 1, 'held', {due}, '[]', NULL, 'orders', {now} FROM numbers;"
        ),
    };
    format!(
        "BEGIN;
         CREATE TABLE lockstep (schema_version BIGINT, database_id TEXT, service TEXT, probes BIGINT);
         INSERT INTO lockstep VALUES (1, '{service}', '{service}', 0);
         {schema}
         CREATE TEMPORARY TABLE numbers AS
             WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {rows}) SELECT n FROM up;
         {contents}
         COMMIT;"
    )
}
