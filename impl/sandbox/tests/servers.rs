//! The private servers start, restart and always stop.

use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::thread::{park, sleep};
use std::time::{Duration, Instant};

use inlockstep_sandbox::{NatsCluster, NatsServer, PostgresServer, Process, Scratch};

fn listens(address: SocketAddr) -> bool {
    TcpStream::connect(address).is_ok()
}

fn greeting(address: SocketAddr) -> String {
    BufReader::new(TcpStream::connect(address).unwrap()).lines().next().unwrap().unwrap()
}

fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        sleep(Duration::from_millis(20));
    }
}

#[test]
fn nats_keeps_its_port_and_store_until_it_is_wiped() {
    let mut server = NatsServer::start().unwrap();
    let (address, marker) = (server.address(), server.store().join("marker"));
    assert!(greeting(address).contains("\"jetstream\":true"));
    fs::write(&marker, "").unwrap();

    server.restart().unwrap();
    assert!(listens(address) && marker.exists());
    server.wipe().unwrap();
    assert!(!listens(address) && !marker.exists());
    server.restart().unwrap();
    assert!(listens(address));
    drop(server);
    assert!(!listens(address));
}

#[test]
fn a_server_that_cannot_start_is_reported_with_its_own_words() {
    let error = NatsServer::start_with("no_such_setting: 1").unwrap_err().to_string();
    assert!(error.contains("nats-server ended") && error.contains("no_such_setting"), "{error}");
}

#[test]
fn three_nodes_form_one_cluster() {
    let cluster = NatsCluster::start().unwrap();
    assert_eq!(cluster.url().split(',').count(), 3);
    for node in cluster.nodes() {
        assert!(greeting(node.address()).contains("\"cluster\":\"lockstep\""));
    }
}

#[test]
fn postgres_keeps_its_databases_over_a_crash() {
    let mut server = PostgresServer::start().unwrap();
    server.create_database("one").unwrap();
    server.kill();
    assert!(!listens(server.address()));
    server.restart().unwrap();
    assert!(server.create_database("one").unwrap_err().to_string().contains("already exists"));
    server.create_database("two").unwrap();
}

/// Runs itself as the parent that gets killed.
#[test]
fn servers_and_their_files_go_when_their_parent_is_killed() {
    if env::var_os("SANDBOX_TEST_PARENT").is_some() {
        let (nats, postgres) = (NatsServer::start().unwrap(), PostgresServer::start().unwrap());
        println!("\nstarted {} {} {}", nats.address(), postgres.address(), nats.store().display());
        loop {
            park();
        }
    }
    let folder = Scratch::new("test").unwrap();
    let output = folder.path().join("output");
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["servers_and_their_files_go", "--nocapture"]).env("SANDBOX_TEST_PARENT", "1");
    let parent = Process::spawn(command.stdout(File::create(&output).unwrap())).unwrap();
    let report = || Some(fs::read_to_string(&output).ok()?.split_once("started ")?.1.split_once('\n')?.0.to_owned());
    wait_until("the servers run", || report().is_some());
    let report = report().unwrap();
    let words: Vec<&str> = report.splitn(3, ' ').collect();
    let (addresses, store) = ([words[0], words[1]].map(|word| word.parse().unwrap()), Path::new(words[2]));
    assert!(addresses.into_iter().all(listens) && store.exists());

    drop(parent);
    wait_until("all is gone", || !addresses.into_iter().any(listens) && !store.exists());
}
