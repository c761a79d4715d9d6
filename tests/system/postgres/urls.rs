//! Hosts, sockets and the other parameters of a URL.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::OpenOptionsExt;

use super::Expect::{Plain, Refused};
use super::{SideBySide, store, with_own_server};
use crate::harness::{Standby, segment};

#[tokio::test]
async fn sockets_and_parameters_mean_what_they_mean_to_psql() {
    let mut deployment = with_own_server();
    let folder = deployment.postgres_server().data().display().to_string();
    deployment.postgres_server().configure(&format!("unix_socket_directories = '{folder}'")).unwrap();
    deployment.own_postgres().restart().unwrap();

    let (url, address) = (deployment.database("tickets").url(), deployment.postgres_server().address());
    let (port, hostless) = (address.port(), url.replace(&address.to_string(), ""));
    let (credentials, database) = hostless.trim_start_matches("postgres://").split_once("@/").unwrap();
    let (user, password) = credentials.split_once(':').unwrap();
    let passfile = File::options().write(true).create_new(true).mode(0o600).open(deployment.folder().join("passwords"));
    writeln!(passfile.unwrap(), "*:1:*:*:wrong\n127.0.0.1:{port}:{database}:{user}:{password}").unwrap();

    let mut both = SideBySide::default();
    for (url, expected) in [
        (format!("{hostless}?host={folder}&port={port}&sslmode=require"), Plain),
        (format!("postgres://{credentials}@{}:{port}/{database}?sslmode=verify-full", segment(&folder)), Plain),
        (format!("{hostless}?hostaddr=127.0.0.1&port={port}"), Plain),
        (format!("postgres://{credentials}@127.0.0.1/{database}?port={port}"), Plain),
        (format!("postgres://{credentials}@:{port}/{database}?host=127.0.0.1"), Plain),
        (format!("postgresql://{address}/?dbname={database}&user={user}&password={password}"), Plain),
        (format!("postgres://{user}@{address}/{database}?passfile=passwords"), Plain),
        (format!("{url}?gssencmode=disable&client_encoding=UTF8&sslsni=0&sslcompression=0"), Plain),
        (format!("{url}?keepalives=1&keepalives_idle=30&keepalives_count=3&tcp_user_timeout=9000"), Plain),
        (format!("{url}?fallback_application_name=me@work&options=-c%20work_mem%3D8MB"), Plain),
        (format!("{url}?sslmode=require"), Refused("does not support TLS")),
        (format!("postgres://{user}:wrong@{address}/{database}"), Refused("password authentication failed")),
        (format!("{url}x"), Refused("does not exist")),
    ] {
        both.try_url(&deployment, &url, expected).await;
    }
    both.expect_agreement();
}

#[tokio::test]
async fn a_list_of_hosts_leads_past_a_silent_one_and_a_standby_to_the_primary() {
    let mut deployment = with_own_server();
    let standby = Standby::of(&mut deployment, &[]);
    // The kernel accepts its connections, and nobody answers them.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (silent, standby_address) = (listener.local_addr().unwrap(), standby.server.address());
    let primary = deployment.postgres_server().address().to_string();
    let url = |hosts: String, query: &str| {
        format!("{}?{query}", deployment.database("tickets").url().replace(&primary, &format!("{hosts},{primary}")))
    };

    let mut both = SideBySide::default();
    for url in [
        url(format!("{silent},{standby_address}"), "connect_timeout=2&target_session_attrs=read-write"),
        url(format!("{standby_address}"), "target_session_attrs=primary"),
    ] {
        both.try_url(&deployment, &url, Plain).await;
    }
    both.expect_agreement();

    // Here psql would wait for ever, or else stop at the standby.
    let tickets = deployment.start_with(&[], &store(&url(format!("{silent},{standby_address}"), ""))).await;
    assert_eq!(tickets.set_prices("CZQ", [10]).await, 1);
    tickets.get("/readyz").await.expect(200);
    listener.set_nonblocking(true).unwrap();
    let knocks = listener.incoming().take_while(Result::is_ok).count();
    assert_eq!(knocks, 3, "psql and each instance should try the silent host once");
}
