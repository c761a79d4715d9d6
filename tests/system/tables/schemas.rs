//! Random tables, with random writes, loads and migrations, while Lockstep is killed. `LOCKSTEP_SEED` picks others.

use fastrand::Rng;
use futures_util::future::join_all;
use itertools::Itertools;
use tokio_postgres::Client;

use crate::harness::{Deployment, Store, eventually};

const TABLES: usize = 4;
const ROUNDS: usize = 4;
const TRANSACTIONS_A_ROUND: usize = 12;
const ROWS: u32 = 30;

/// A type, and a value of it for each number `i`. Different numbers give different values.
type Kind = (&'static str, &'static str);

const KEY_KINDS: [Kind; 9] = [
    ("integer", "i - 5"),
    ("bigint", "i * 9007199254740993"),
    ("text", r#"'k "é\' || i"#),
    ("varchar(20)", "i || '/x'"),
    ("uuid", "md5(i::text)::uuid"),
    ("date", "date '2026-01-05' + i"),
    ("timestamptz", "timestamptz '2026-01-05Z' + i * interval '1.5 s'"),
    ("numeric(8, 2)", "i / 4.0"),
    ("bytea", "int4send(i)"),
];
const OTHER_KINDS: [Kind; 5] = [
    ("boolean", "nullif(i % 3, 0) = 1"),
    ("double precision", "i / 7.0"),
    ("text[]", "ARRAY[i::text, NULL]"),
    ("jsonb", "jsonb_build_object('i', i)"),
    ("text", "repeat('long ', i * 9)"),
];

/// Each has the columns `i`, from which its key follows, and `n`, which its `where` reads.
struct Table {
    name: String,
    key: Vec<Kind>,
    others: Vec<(String, Kind)>,
    is_partitioned: bool,
    condition: &'static str,
    random: Rng,
    /// It stays, and so do its plans.
    session: Client,
}

impl Table {
    fn new(name: String, mut random: Rng, session: Client) -> Self {
        let key = (0..random.usize(1..=3)).map(|_| random.choice(KEY_KINDS).unwrap()).collect();
        let condition = random.choice(["true", "n % 3 <> 0"]).unwrap();
        let mut table =
            Self { name, key, others: Vec::new(), is_partitioned: random.bool(), condition, random, session };
        table.others = (0..table.random.usize(1..=3)).map(|_| table.new_column()).collect();
        table
    }

    fn new_column(&mut self) -> (String, Kind) {
        let kinds = [&KEY_KINDS[..], &OTHER_KINDS].concat();
        (format!("c{}", self.random.u32(..)), self.random.choice(kinds).unwrap())
    }

    fn key_names(&self) -> String {
        (0..self.key.len()).map(|number| format!("k{number}")).join(", ")
    }

    fn columns(&self) -> impl Iterator<Item = (String, Kind)> {
        self.key.iter().enumerate().map(|(number, kind)| (format!("k{number}"), *kind)).chain(self.others.clone())
    }

    fn create(&mut self) -> String {
        let (name, columns) = (&self.name, self.columns().map(|(name, (kind, _))| format!("{name} {kind}")).join(", "));
        let create =
            format!("CREATE TABLE {name} (i integer, n integer, {columns}, PRIMARY KEY ({}))", self.key_names());
        let mut partition = |remainder| {
            format!(
                "CREATE TABLE p{} PARTITION OF {name} FOR VALUES WITH (MODULUS 2, REMAINDER {remainder})",
                self.random.u64(..)
            )
        };
        if self.is_partitioned {
            format!("{create} PARTITION BY HASH (k0); {}; {}", partition(0), partition(1))
        } else {
            create
        }
    }

    fn some_rows(&mut self) -> String {
        format!("i % {} = {}", self.random.u32(2..6), self.random.u32(..2))
    }

    fn insert(&mut self) -> String {
        let (names, values): (Vec<_>, Vec<_>) = self.columns().map(|(name, (_, value))| (name, value)).unzip();
        let (rows, n) = (self.some_rows(), self.random.u16(..));
        format!(
            "INSERT INTO {} (i, n, {}) SELECT i, {n} + i, {} FROM generate_series(1, {ROWS}) AS i WHERE {rows}
             ON CONFLICT ({}) DO UPDATE SET n = excluded.n",
            self.name,
            names.join(", "),
            values.join(", "),
            self.key_names()
        )
    }

    fn write(&mut self) -> String {
        let (name, rows) = (self.name.clone(), self.some_rows());
        match self.random.u8(..6) {
            0 => format!("DELETE FROM {name} WHERE {rows}"),
            1 => {
                let keys = self.key.iter().map(|(_, value)| value).join(", ");
                format!(
                    "UPDATE {name} AS t SET (i, {}) = (SELECT i, {keys} FROM (SELECT t.i + {ROWS} AS i) AS next)
                     WHERE {rows} AND i <= {ROWS} AND i + {ROWS} NOT IN (SELECT i FROM {name})",
                    self.key_names()
                )
            }
            2 | 3 => format!("UPDATE {name} SET n = n + {} WHERE {rows}", self.random.u8(..)),
            _ => self.insert(),
        }
    }

    fn migration(&mut self) -> Vec<String> {
        let (name, (new, kind @ (new_type, value))) = (self.name.clone(), self.new_column());
        let (alter, old) = (format!("ALTER TABLE {name}"), self.others[0].0.clone());
        let add = [format!("{alter} ADD {new} {new_type}"), format!("UPDATE {name} SET {new} = {value}")];
        match self.random.u8(..8) {
            0 => {
                self.others.push((new, kind));
                add.into()
            }
            1 if self.others.len() > 1 => vec![format!("{alter} DROP {}", self.others.remove(0).0)],
            1 | 2 => {
                self.others[0].1 = kind;
                vec![format!("{alter} ALTER {old} TYPE {new_type} USING {value}")]
            }
            3 => {
                self.others[0].1 = kind;
                [add, [format!("{alter} DROP {old}"), format!("{alter} RENAME {new} TO {old}")]].concat()
            }
            4 => vec![format!("TRUNCATE {name}"), self.insert()],
            5 => {
                self.is_partitioned = self.random.bool();
                vec![format!("{alter} RENAME TO {new}; {}", self.create()), self.insert(), format!("TRUNCATE {new}")]
            }
            6 => vec![format!("{alter} DISABLE TRIGGER USER"), self.write(), format!("{alter} ENABLE TRIGGER USER")],
            _ => vec!["SET LOCAL session_replication_role = replica".to_owned(), self.write()],
        }
    }

    /// Each record that the table calls for, as its key and its value.
    fn select_records(&self) -> String {
        let parts = (0..self.key.len()).map(|number| format!("to_json(k{number})")).join(", ");
        let key =
            if self.key.len() == 1 { "k0::text".to_owned() } else { format!("'[' || concat_ws(',', {parts}) || ']'") };
        format!("SELECT {key} || ' ' || to_jsonb(t) AS record FROM {} AS t WHERE {}", self.name, self.condition)
    }

    /// Notes what the table holds after each statement, in the same transaction.
    async fn run(&self, statements: &[String], end: &str) {
        let note = format!("INSERT INTO had SELECT '{}', record FROM ({}) AS r", self.name, self.select_records());
        let sql = format!("BEGIN; {}; {end}", statements.iter().map(|sql| format!("{sql}; {note}")).join("; "));
        self.session.batch_execute(&sql).await.unwrap_or_else(|error| panic!("{sql}: {error:?}"));
    }

    async fn work(&mut self) {
        for _ in 0..TRANSACTIONS_A_ROUND {
            let mut statements = vec![self.write()];
            let end = self.random.choice(["COMMIT", "COMMIT", "COMMIT", "ROLLBACK"]).unwrap();
            if end == "COMMIT" && self.random.u8(..3) == 0 {
                statements.extend(self.migration());
            }
            statements.extend((0..self.random.u8(..3)).map(|_| self.write()));
            self.run(&statements, &format!("{end}; SELECT pg_sleep(0.08)")).await;
        }
    }
}

async fn mirrors_equal_their_tables(seed: u64) {
    eprintln!("seed {seed}");
    let mut deployment =
        Deployment::new(Store::Postgres, "services.shop.schema = 'lockstep'\nservices.copy.schema = 'lockstep'");
    let (shop, copy, mut random) =
        (deployment.database("shop").clone(), deployment.database("copy").clone(), Rng::with_seed(seed));
    shop.execute("CREATE TABLE had (collection text, record text)").await;
    let mut tables = Vec::new();
    for number in 0..TABLES {
        let mut table = Table::new(format!("t{number}"), random.fork(), shop.postgres().await);
        let statements =
            [format!("SET TimeZone = 'UTC'; SET search_path = public; {}", table.create()), table.insert()];
        table.run(&statements, "COMMIT").await;
        tables.push(table);
    }
    let list = |item: fn(&Table) -> String| tables.iter().map(item).join(", ");
    deployment.configure(&format!(
        "services.shop = {{ owns = [{names}], captures = [{}] }}\nservices.copy = {{ replicates = [{names}], mirrors = [{}] }}",
        list(|it| format!("{{ collection = '{0}', table = '{0}', columns = 'all', where = '{1}' }}", it.name, it.condition)
            .replace(", where = 'true'", "")),
        list(|it| format!("{{ collection = '{0}', table = '{0}', columns = {{ n = 'bigint' }} }}", it.name)),
        names = list(|it| format!("'{}'", it.name)),
    ));

    let mut all = deployment.start_all().await;
    for _ in 0..ROUNDS {
        let kill = async {
            shop.execute(&format!("SELECT pg_sleep({})", random.f64())).await;
            all.restart().await;
        };
        tokio::join!(join_all(tables.iter_mut().map(Table::work)), kill);
    }

    for table in &tables {
        let rows = table.session.query(&table.select_records(), &[]).await.unwrap();
        let rows: Vec<String> = rows.iter().map(|row| row.get(0)).sorted().collect();
        let mirror =
            format!("SELECT key || ' ' || value FROM lockstep.{} WHERE n = (value -> 'n')::bigint", table.name);
        eventually(&format!("the mirror of {} has {rows:#?}", table.name), async || {
            let found: Vec<_> = copy.texts(&mirror).await.into_iter().sorted().collect();
            if found == rows { Ok(()) } else { Err(format!("it has {found:#?}")) }
        })
        .await;
    }
    let versions =
        "SELECT collection || ' ' || key || ' ' || value::jsonb FROM lockstep.owner_journal WHERE value IS NOT NULL";
    assert!(shop.texts(versions).await.len() > TABLES * ROWS as usize);
    assert_eq!(shop.texts(&format!("{versions} EXCEPT SELECT collection || ' ' || record FROM had")).await, [""; 0]);
    all.no_stalls().await;
    deployment.assert_sound().await;
}

fn seed() -> Option<u64> {
    std::env::var("LOCKSTEP_SEED").ok().map(|seed| seed.parse().expect("LOCKSTEP_SEED is a number"))
}

#[tokio::test]
async fn each_mirror_ends_equal_to_its_table_and_no_version_is_made_up() {
    mirrors_equal_their_tables(seed().unwrap_or(1)).await;
}

#[tokio::test]
#[ignore = "`make soak` runs it"]
async fn soak_with_new_seeds() {
    for seed in seed().map_or_else(|| (0..10).map(|_| fastrand::u64(..)).collect(), |seed| vec![seed]) {
        mirrors_equal_their_tables(seed).await;
    }
}
