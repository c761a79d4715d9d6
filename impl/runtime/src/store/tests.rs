//! One suite for both stores.

use std::sync::Barrier;

use inlockstep_sandbox::{PostgresServer, Scratch};

use super::*;
use crate::Config;
use crate::node::wiring::TABLES;
use crate::replication::digests::DIGESTS;
use crate::replication::owner::tables::RECORDS;
use crate::reservation::participant::tables::JOURNAL;

/// An empty database, and its server if it needs one.
pub(crate) struct Database {
    address: StoreAddress,
    postgres: Option<PostgresServer>,
    _folder: Scratch,
}

impl Database {
    pub(crate) fn sqlite() -> Self {
        Self::at("sqlite://data/test.db", None)
    }

    pub(crate) fn postgres() -> Self {
        let server = PostgresServer::start().unwrap();
        Self::at(&server.create_database("test").unwrap(), Some(server))
    }

    fn at(url: &str, postgres: Option<PostgresServer>) -> Self {
        let folder = Scratch::new("store").unwrap();
        let config = Config::parse(&format!("[services.test]\nstore = '{url}'\nowns = ['c']"), folder.path()).unwrap();
        Self { address: config.store_address(&"test".parse().unwrap()).unwrap(), postgres, _folder: folder }
    }

    /// One more instance's store.
    pub(crate) fn open(&self) -> Store {
        self.open_as("test").unwrap()
    }

    fn open_as(&self, service: &str) -> Result<Store> {
        Store::open(self.address.clone(), &service.parse().unwrap())
    }
}

macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(&$crate::store::tests::Database::sqlite()); })+
        }
        mod postgres {
            $(#[test] fn $test() { super::$test(&$crate::store::tests::Database::postgres()); })+
        }
    };
}
pub(crate) use on_both_stores;

on_both_stores!(
    a_stale_revision_commits_nothing,
    many_new_rows_are_stored_whole_or_not_at_all,
    a_cursor_never_passes_a_row_that_commits_late,
    instances_that_start_together_agree_on_the_database,
    a_database_of_a_newer_release_or_another_service_is_refused_untouched,
    text_stays_text_and_sorts_by_its_bytes,
    digests_keep_all_64_bits,
    migrated_dead_letters_keep_all_64_bits,
    commits_are_synced,
    the_migrations_make_exactly_the_tables_that_are_described,
);

fn record<'a>(changes: &mut Changes<'a>, key: &'a str, loaded: i64, value: &'a str) {
    let chain = None::<i64>;
    let row = cells! { collection: "c", key, version: 1_i64, value, bucket: 0_i64, live: 1_i64, chain, erased: chain };
    changes.save(&RECORDS, loaded, row);
}

fn commit(store: &Store, records: &[(&str, i64, &str)]) -> Result<()> {
    let mut changes = Changes::new(&JOURNAL);
    changes.insert(
        &JOURNAL,
        cells! { at: 0_i64, signal: "signal", outcome: "outcome", order_id: "order", created_at: 0_i64, actor: "actor" },
    );
    records.iter().for_each(|(key, loaded, value)| record(&mut changes, key, *loaded, value));
    store.commit(&changes)
}

fn column<T: FromValue>(store: &Store, sql: &str) -> Vec<T> {
    store.load(|connection| connection.all(sql, &[], |row| row.get(&row.columns[0]))).unwrap()
}

fn a_stale_revision_commits_nothing(database: &Database) {
    let (a, b) = (database.open(), database.open());
    commit(&a, &[("k", 0, "first")]).unwrap();
    assert_eq!(commit(&b, &[("other", 0, "x"), ("k", 0, "found absent")]), Err(StoreError::Conflict));
    commit(&b, &[("k", 1, "second")]).unwrap();
    assert_eq!(commit(&a, &[("other", 0, "x"), ("k", 1, "stale")]), Err(StoreError::Conflict));

    assert_eq!(column::<String>(&a, "SELECT value FROM records"), ["second"]);
    assert_eq!(column::<i64>(&a, "SELECT count(*) FROM stock_journal"), [2]);
}

/// Each database has a faster way for those.
fn many_new_rows_are_stored_whole_or_not_at_all(database: &Database) {
    let (store, keys) = (database.open(), Vec::from_iter((0..1003).map(|n| format!("k\\{n:04}é"))));
    let rows = Vec::from_iter(keys.iter().map(|key| (key.as_str(), 0, key.as_str())));
    commit(&store, &rows[700..701]).unwrap();
    assert_eq!(commit(&store, &rows), Err(StoreError::Conflict));
    assert_eq!(column::<i64>(&store, "SELECT count(*) FROM records UNION SELECT count(*) FROM stock_journal"), [1]);

    commit(&store, &[&rows[..700], &rows[701..]].concat()).unwrap();
    assert_eq!(column::<String>(&store, "SELECT value FROM records WHERE chain IS NULL ORDER BY key"), keys);
}

fn a_cursor_never_passes_a_row_that_commits_late(database: &Database) {
    const WRITERS: usize = 4;
    const COMMITS: usize = 60;
    let (reader, mut seen) = (database.open(), Vec::<i64>::new());
    let mut read_on = || {
        let sql = format!("SELECT seq FROM stock_journal WHERE seq > {} ORDER BY seq", seen.last().unwrap_or(&0));
        seen.extend(column::<i64>(&reader, &sql));
    };
    std::thread::scope(|scope| {
        let write = |writer: usize| {
            let store = database.open();
            for n in 0..COMMITS {
                // Long commits draw their number first and end last, unless the store makes commits take turns.
                let keys: Vec<_> = (0..writer * 40).map(|key| format!("{writer}-{n}-{key}")).collect();
                commit(&store, &keys.iter().map(|key| (key.as_str(), 0, "v")).collect::<Vec<_>>()).unwrap();
            }
        };
        let writers: Vec<_> = (0..WRITERS).map(|writer| scope.spawn(move || write(writer))).collect();
        while !writers.iter().all(|writer| writer.is_finished()) {
            read_on();
        }
    });
    read_on();
    assert_eq!(seen.len(), WRITERS * COMMITS);
}

fn instances_that_start_together_agree_on_the_database(database: &Database) {
    let start = Barrier::new(6);
    let ids: Vec<_> = std::thread::scope(|scope| {
        let open = || (start.wait(), database.open().database().clone()).1;
        let instances: Vec<_> = (0..6).map(|_| scope.spawn(open)).collect();
        instances.into_iter().map(|instance| instance.join().unwrap()).collect()
    });
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");
}

fn a_database_of_a_newer_release_or_another_service_is_refused_untouched(database: &Database) {
    let store = database.open();
    let refusal = |service| database.open_as(service).err().unwrap().to_string();
    assert_eq!(
        refusal("other"),
        "the database belongs to the service `test`; if that is this one's old name, list it in `formerly`"
    );

    store.write(|connection| connection.script("UPDATE lockstep SET schema_version = 99")).unwrap();
    assert!(refusal("test").contains("schema version 99, from a newer release"));
    assert_eq!(column::<i64>(&store, "SELECT schema_version FROM lockstep"), [99]);
}

fn text_stays_text_and_sorts_by_its_bytes(database: &Database) {
    let mut keys =
        ["a", "B", "é", "'; DROP TABLE records; --", "?1", "$1", "{a,b}", "NULL", "\\", "10", "9", "a b", "\""];
    let store = database.open();
    commit(&store, &keys.map(|key| (key, 0, key))).unwrap();
    keys.sort_unstable();
    assert_eq!(column::<String>(&store, "SELECT value FROM records ORDER BY key"), keys);
}

fn migrated_dead_letters_keep_all_64_bits(database: &Database) {
    let numbers = [0, 7, 10_u64.pow(18), (1 << 63) - 1, 1 << 63, 10_u64.pow(19) - 1, 10_u64.pow(19), u64::MAX];
    let mut old = Connection::open(&database.address, Access::Create).unwrap();
    let fill = |old: &mut Connection| {
        old.0.prepare_for_tables()?;
        old.script(backend::IDENTITY)?;
        old.script("INSERT INTO lockstep (schema_version, database_id, service) VALUES (2, 'a', 'test')")?;
        old.0.migrations()[..2].iter().try_for_each(|migration| old.0.migrate(migration))?;
        let sql = "INSERT INTO dead_letters VALUES (?1, 'c', '', ?1, 0, '', ?2)";
        let letters = numbers.iter().map(|number| format!("payload {number}")).chain(["change".to_owned()]);
        letters.into_iter().try_for_each(|letter| old.execute(sql, &params![letter, &b"x"[..]]))
    };
    old.transaction(Isolation::Exclusive, fill).unwrap();

    let read = |row: &Row<'_>| Ok((row.get::<Option<u64>>("number")?, row.get::<String>("letter")?));
    let mut found = database.open().load(|it| it.all("SELECT letter, number FROM dead_letters", &[], read)).unwrap();
    found.sort();
    let payloads = numbers.map(|number| (Some(number), "payload".to_owned()));
    assert_eq!(found, [&[(None, "change".to_owned())], &payloads[..]].concat());
}

fn digests_keep_all_64_bits(database: &Database) {
    let store = database.open();
    let terms = [u64::MAX, 1 << 63, 0x1234_5678_9abc_def0];
    for term in terms {
        let mut changes = Changes::new(&JOURNAL);
        changes.xor(&DIGESTS, cells! { side: "owner", collection: "c", bucket: 7_i64, digest: term });
        store.commit(&changes).unwrap();
    }
    assert_eq!(column::<u64>(&store, "SELECT digest FROM digests"), [terms[0] ^ terms[1] ^ terms[2]]);
}

fn commits_are_synced(database: &Database) {
    if database.postgres.is_some() {
        database.open().write(|admin| admin.script("ALTER DATABASE test SET synchronous_commit = off")).unwrap();
        assert_eq!(column::<String>(&database.open(), "SHOW synchronous_commit"), ["on"]);
    } else {
        const FULL: i64 = 2;
        assert_eq!(column::<i64>(&database.open(), "PRAGMA synchronous"), [FULL]);
        assert_eq!(column::<String>(&database.open(), "PRAGMA journal_mode"), ["wal"]);
    }
}

fn the_migrations_make_exactly_the_tables_that_are_described(database: &Database) {
    let sql = if database.postgres.is_some() {
        "SELECT table_name || '.' || column_name || ' ' || replace(data_type, 'bytea', 'blob')
         FROM information_schema.columns WHERE table_schema = current_schema()"
    } else {
        "SELECT t.name || '.' || c.name || ' ' || lower(c.type) FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
         WHERE t.type = 'table'"
    };
    let mut made = column::<String>(&database.open(), sql);
    made.retain(|column| !column.starts_with("lockstep.") && !column.contains(".seq "));
    let mut described = Vec::new();
    for table in TABLES {
        described.extend(table.columns.iter().map(|column| {
            let kind = match column.kind {
                table::Kind::Int => "bigint",
                table::Kind::Text => "text",
                table::Kind::Blob => "blob",
            };
            format!("{}.{} {kind}", table.name, column.name)
        }));
    }
    described.retain(|column| !column.contains(".seq "));
    made.sort();
    described.sort();
    assert_eq!(made, described);
}

#[test]
#[should_panic = "a row of records lacks a column"]
fn an_update_cannot_leave_a_column_out() {
    Changes::new(&JOURNAL).save(&RECORDS, 1, cells! { collection: "c", key: "k", version: 2_i64, value: "v" });
}

#[test]
fn a_restart_of_postgres_fails_commits_only_while_it_lasts() {
    let mut database = Database::postgres();
    let (busy, idle) = (database.open(), database.open());
    let server = database.postgres.as_mut().unwrap();
    server.kill();
    assert!(matches!(commit(&busy, &[("k", 0, "v")]), Err(StoreError::Unavailable(_))));
    server.restart().unwrap();
    commit(&busy, &[("k", 0, "v")]).unwrap();
    commit(&idle, &[("k", 1, "w")]).unwrap();
}

#[tokio::test]
async fn a_deleted_sqlite_file_is_noticed() {
    let database = Database::sqlite();
    let store = database.open();
    store.check().await.unwrap();
    let StoreAddress::Sqlite(path) = &database.address else { unreachable!() };
    std::fs::remove_file(path).unwrap();
    assert!(matches!(store.check().await, Err(StoreError::Refused(_))));
}
