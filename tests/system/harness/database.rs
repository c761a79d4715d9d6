//! A service's database, as an operator reaches it behind the service's back.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use inlockstep_sandbox::PostgresServer;
use tokio_postgres::{NoTls, SimpleQueryMessage};

use super::PATIENCE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    Sqlite,
    /// Databases on a server that all tests share.
    Postgres,
    /// Databases on a server that this deployment may kill.
    OwnPostgres,
}

/// No test cuts the power, and a crashed server loses nothing that it handed to the kernel.
pub(super) const POSTGRES_SETTINGS: &str = "fsync = off\nmax_connections = 1000";

/// Never dropped: the sandbox stops it when the tests' process ends.
pub(super) static SHARED_POSTGRES: LazyLock<PostgresServer> =
    LazyLock::new(|| PostgresServer::start_with(POSTGRES_SETTINGS).unwrap());

#[derive(Clone, Debug)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Database {
    /// As the configuration's `store` names it.
    pub fn url(&self) -> String {
        match self {
            Self::Sqlite(path) => format!("sqlite://{}", path.display()),
            Self::Postgres(url) => url.clone(),
        }
    }

    pub fn sqlite(&self) -> rusqlite::Connection {
        let Self::Sqlite(path) = self else { panic!("{self:?} is not SQLite") };
        let connection = rusqlite::Connection::open(path).unwrap();
        connection.busy_timeout(PATIENCE).unwrap();
        connection
    }

    pub async fn postgres(&self) -> tokio_postgres::Client {
        let (client, connection) = tokio_postgres::connect(&self.url(), NoTls).await.unwrap();
        tokio::spawn(connection);
        client
    }

    pub async fn execute(&self, statements: &str) {
        match self {
            Self::Sqlite(_) => self.sqlite().execute_batch(statements).unwrap(),
            Self::Postgres(_) => self.postgres().await.batch_execute(statements).await.unwrap(),
        }
    }

    /// The result of a query for one integer.
    pub async fn number(&self, query: &str) -> i64 {
        match self {
            Self::Sqlite(_) => self.sqlite().query_row(query, [], |row| row.get(0)).unwrap(),
            Self::Postgres(_) => {
                let messages = self.postgres().await.simple_query(query).await.unwrap();
                let first = messages.iter().find_map(|message| match message {
                    SimpleQueryMessage::Row(row) => row.get(0),
                    _ => None,
                });
                first.expect("no row").parse().unwrap()
            }
        }
    }

    /// Waits until a query for one integer gives this one.
    pub async fn expect_number(&self, query: &str, expected: i64) {
        super::eventually(&format!("`{query}` gives {expected}"), async || match self.number(query).await {
            found if found == expected => Ok(()),
            found => Err(format!("it gives {found}")),
        })
        .await;
    }

    /// The results of a query for one column of text.
    pub async fn texts(&self, query: &str) -> Vec<String> {
        match self {
            Self::Sqlite(_) => {
                let connection = self.sqlite();
                let mut statement = connection.prepare(query).unwrap();
                statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
            }
            Self::Postgres(_) => {
                self.postgres().await.query(query, &[]).await.unwrap().iter().map(|row| row.get(0)).collect()
            }
        }
    }

    /// Everything in the database, to compare with a later dump. Its service must be down.
    pub async fn dump(&self) -> Vec<u8> {
        match self {
            Self::Sqlite(path) => {
                self.execute("PRAGMA wal_checkpoint(TRUNCATE)").await;
                fs::read(path).unwrap()
            }
            Self::Postgres(_) => {
                let query = "SELECT database_to_xml(true, false, '')::text";
                self.postgres().await.query_one(query, &[]).await.unwrap().get::<_, String>(0).into_bytes()
            }
        }
    }

    /// Makes PostgreSQL run these PL/pgSQL statements at the commit of every row that is written, which is `NEW`.
    pub async fn before_each_commit(&self, statements: &str) {
        self.execute(&format!(
            "CREATE OR REPLACE FUNCTION interfere() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN {statements} RETURN NULL; END $$;
             DO $$ DECLARE name regclass; BEGIN
               FOR name IN SELECT relid FROM pg_stat_user_tables
                           EXCEPT SELECT tgrelid FROM pg_trigger WHERE tgname = 'interfere' LOOP
                 EXECUTE format('CREATE CONSTRAINT TRIGGER interfere AFTER INSERT OR UPDATE ON %s
                                 INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.interfere()', name);
               END LOOP;
             END $$"
        ))
        .await;
    }

    /// Leaves nothing of the database.
    pub async fn erase(&self) {
        match self {
            Self::Sqlite(path) => {
                for extension in ["db", "db-wal", "db-shm"] {
                    let _ = fs::remove_file(path.with_extension(extension));
                }
                assert!(!path.exists());
            }
            Self::Postgres(_) => self.recreate("template0").await,
        }
    }

    /// Takes the one backup that [`restore`](Self::restore) returns to. On PostgreSQL its service must be down.
    pub async fn back_up(&self) {
        match self {
            Self::Sqlite(path) => {
                self.sqlite().execute("VACUUM INTO ?1", [path.with_extension("backup").to_str()]).unwrap();
            }
            Self::Postgres(_) => {
                let (server, name) = self.server_and_name();
                server.execute(&format!("CREATE DATABASE {name}_backup TEMPLATE {name}")).await;
            }
        }
    }

    /// Makes a stopped service know of no commit of its peers, as if it had dealt with a release that sends no marks. A
    /// restore of theirs then meets only the protocols' own defences.
    pub async fn forget_marks(&self) {
        self.execute("DELETE FROM peer_marks").await;
    }

    pub async fn restore(&self) {
        match self {
            Self::Sqlite(path) => {
                self.erase().await;
                fs::copy(path.with_extension("backup"), path).unwrap();
            }
            Self::Postgres(_) => self.recreate(&format!("{}_backup", self.server_and_name().1)).await,
        }
    }

    async fn recreate(&self, template: &str) {
        let (server, name) = self.server_and_name();
        server.execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await;
        server.execute(&format!("CREATE DATABASE {name} TEMPLATE {template}")).await;
    }

    fn server_and_name(&self) -> (Self, String) {
        let url = self.url();
        let (server, name) = url.rsplit_once('/').unwrap();
        (Self::Postgres(format!("{server}/postgres")), name.to_owned())
    }
}
