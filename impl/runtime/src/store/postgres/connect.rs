//! Finds a server among the hosts of a URL, as libpq does. tokio-postgres would wait for ever on a host that accepts a
//! connection and then says nothing, and it tries each host in only one way.

use std::error::Error as _;
use std::io;
use std::net::IpAddr;
use std::time::Duration;

use itertools::Itertools;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::error::describe;
use crate::config::{Host, PostgresAddress, Target};
use crate::store::backend::TIMEOUT;

/// How long a service that starts waits for a server that does not answer at all. Its address may simply be wrong.
const WAIT_FOR_ANSWER: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// An open connection, whose I/O is a task of the current runtime.
pub(super) struct Connected {
    pub(super) client: Client,
    /// A request to cancel needs a connection of its own.
    pub(super) tls: MakeRustlsConnect,
    pub(super) server: Server,
}

/// What a server says of itself and of this session.
pub(super) struct Server {
    pub(super) version: u32,
    pub(super) encoding: String,
    pub(super) process_id: i32,
    is_standby: bool,
    is_read_only: bool,
}

/// Whether waiting can help, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outlook {
    Refused,
    /// Nothing answers, or not the kind of server that is wanted.
    Absent,
    /// The server says that it is not ready yet.
    Starting,
}

pub(super) struct Failure {
    pub(super) cause: String,
    outlook: Outlook,
}

/// Waits while the server is on its way up. Any other failure is left for the opening of the store to report.
pub(in crate::store) async fn wait_until_up(address: &PostgresAddress) {
    let (mut last_answer, mut logged) = (Instant::now(), String::new());
    while let Err(Failure { cause, outlook }) = connect(address).await {
        match outlook {
            Outlook::Starting => last_answer = Instant::now(),
            Outlook::Absent if last_answer.elapsed() < WAIT_FOR_ANSWER => {}
            Outlook::Absent | Outlook::Refused => return,
        }
        if cause != logged {
            tracing::warn!(store = %address, cause, "waiting for the database");
            logged = cause;
        }
        sleep(RETRY_PAUSE).await;
    }
}

pub(super) async fn connect(address: &PostgresAddress) -> Result<Connected, Failure> {
    let (hosts, mut failures) = (address.hosts(), Vec::new());
    let mut candidates = hosts.clone();
    for target in address.targets {
        // Only a host that has answered is worth trying for the next target.
        for (position, host) in std::mem::take(&mut candidates) {
            let (mut causes, mut has_answered) = (Vec::new(), false);
            let addresses = look_up(address, host).await.unwrap_or_else(|failure| {
                causes.push(failure);
                Vec::new()
            });
            for ip in addresses {
                let Some(connected) = try_each_way(address, host, ip, &mut causes).await else { continue };
                let Some(mismatch) = connected.server.mismatch(*target) else {
                    address.note_reached(position);
                    return Ok(connected);
                };
                causes.push(Failure { cause: mismatch.to_owned(), outlook: Outlook::Absent });
                has_answered = true;
            }
            candidates.extend(has_answered.then_some((position, host)));
            failures.extend(causes.into_iter().map(|failure| (host, failure)));
        }
    }
    let causes = failures.iter().map(|(host, Failure { cause, .. })| match hosts.len() {
        1 => cause.clone(),
        _ => format!("{host}: {cause}"),
    });
    let outlook = failures.iter().map(|(_, failure)| failure.outlook).max().unwrap_or(Outlook::Absent);
    Err(Failure { cause: format!("PostgreSQL: {}", causes.unique().join("; ")), outlook })
}

/// The addresses of a host. A Unix socket has `None` for its one.
async fn look_up(address: &PostgresAddress, host: &Host) -> Result<Vec<Option<IpAddr>>, Failure> {
    if host.is_socket() || host.address.is_some() {
        return Ok(vec![host.address]);
    }
    let lookup = tokio::net::lookup_host((host.name.as_str(), host.port));
    let found = timeout(address.connect_timeout.unwrap_or(TIMEOUT), lookup).await;
    match found.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())) {
        Ok(found) => Ok(found.map(|found| Some(found.ip())).collect()),
        Err(error) => Err(Failure { cause: format!("cannot look up the host: {error}"), outlook: Outlook::Absent }),
    }
}

/// Tries one address with and without TLS, as far as `sslmode` allows.
async fn try_each_way(
    address: &PostgresAddress,
    host: &Host,
    ip: Option<IpAddr>,
    failures: &mut Vec<Failure>,
) -> Option<Connected> {
    let limit = address.connect_timeout.unwrap_or(TIMEOUT);
    for mode in address.attempts(host) {
        // A file that cannot be read is no reason to go on without encryption.
        let (config, tls) = match address.attempt(host, ip, *mode) {
            Ok(attempt) => attempt,
            Err(cause) => {
                failures.push(Failure { cause, outlook: Outlook::Refused });
                break;
            }
        };
        match timeout(limit, open(&config, tls)).await {
            Ok(Ok(connected)) => return Some(connected),
            Ok(Err(failure)) => {
                // Nor is a server that is down or busy: it may be back in time for the next attempt.
                let is_final = failure.outlook != Outlook::Refused;
                failures.push(failure);
                if is_final {
                    break;
                }
            }
            Err(_) => {
                failures.push(Failure { cause: format!("no answer within {limit:?}"), outlook: Outlook::Absent });
                break;
            }
        }
    }
    None
}

async fn open(config: &tokio_postgres::Config, tls: MakeRustlsConnect) -> Result<Connected, Failure> {
    let (client, io) = config.connect(tls.clone()).await?;
    tokio::spawn(io);
    let answer = client.simple_query(Server::QUERY).await?;
    let server = answer.iter().find_map(Server::read);
    let unreadable = || Failure { cause: "the server does not describe itself".to_owned(), outlook: Outlook::Refused };
    Ok(Connected { client, tls, server: server.ok_or_else(unreadable)? })
}

impl Server {
    const QUERY: &str = "
        SELECT current_setting('server_version_num') AS version, current_setting('server_encoding') AS encoding,
               pg_backend_pid() AS process_id, pg_is_in_recovery() AS is_standby,
               current_setting('transaction_read_only') AS read_only";

    fn read(message: &SimpleQueryMessage) -> Option<Self> {
        let SimpleQueryMessage::Row(row) = message else { return None };
        let column = |name: &str| row.try_get(name).ok().flatten();
        Some(Self {
            version: column("version")?.parse().ok()?,
            encoding: column("encoding")?.to_owned(),
            process_id: column("process_id")?.parse().ok()?,
            is_standby: column("is_standby")? == "t",
            is_read_only: column("read_only")? == "on",
        })
    }

    fn mismatch(&self, target: Target) -> Option<&'static str> {
        match target {
            Target::Any => None,
            Target::ReadWrite => self.is_read_only.then_some("the server is read-only"),
            Target::ReadOnly => (!self.is_read_only).then_some("the server is not read-only"),
            Target::Primary => self.is_standby.then_some("the server is a standby"),
            Target::Standby => (!self.is_standby).then_some("the server is not a standby"),
        }
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        const PASSING: [SqlState; 3] =
            [SqlState::TOO_MANY_CONNECTIONS, SqlState::ADMIN_SHUTDOWN, SqlState::CRASH_SHUTDOWN];
        // PgBouncer gives one code to all of its errors.
        const POOLER_HAS_NO_SERVER: [&str; 2] = ["cannot connect to server", "try again later"];
        // rustls reports what it refuses as invalid data.
        let io_error = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        let is_broken = error.is_closed() || io_error.is_some_and(|cause| cause.kind() != io::ErrorKind::InvalidData);
        let outlook = match error.as_db_error() {
            Some(said) if *said.code() == SqlState::CANNOT_CONNECT_NOW => Outlook::Starting,
            Some(said) if PASSING.contains(said.code()) => Outlook::Absent,
            Some(said) if POOLER_HAS_NO_SERVER.iter().any(|words| said.message().contains(words)) => Outlook::Absent,
            None if is_broken => Outlook::Absent,
            Some(_) | None => Outlook::Refused,
        };
        Self { cause: describe(&error), outlook }
    }
}
