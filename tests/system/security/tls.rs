//! TLS to NATS and to PostgreSQL.

use std::fs;
use std::path::Path;
use std::process::Command;

use inlockstep_sandbox::NatsServer;
use serde_json::json;

use super::both_protocols_work;
use crate::harness::{Deployment, Store};

/// Writes two authorities, `ca` and `stranger`, and from the first `leaf` for 127.0.0.1: each a `.pem` and a `.key`.
pub fn make_certificates(folder: &Path) {
    let leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for (name, more) in [("ca", ""), ("stranger", ""), ("leaf", leaf)] {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
             -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        );
        let made = Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    }
}

#[tokio::test]
async fn nats_is_reached_over_mutual_tls_and_only_if_it_is_trusted() {
    let mut deployment = Deployment::example(Store::Sqlite);
    make_certificates(deployment.folder());
    let (_, plain) = deployment.instance(&[], "nats.ca = 'ca.pem'").refusal().await;
    assert!(plain.contains("TLS"), "{plain}");

    let folder = deployment.folder().display();
    let files = format!("cert_file: '{folder}/leaf.pem', key_file: '{folder}/leaf.key', ca_file: '{folder}/ca.pem'");
    deployment.use_nats(NatsServer::start_with(&format!("tls {{ {files}, verify: true, timeout: 30 }}")).unwrap());
    deployment.configure("nats = { cert = 'leaf.pem', key = 'leaf.key' }");

    let (_, wary) = deployment.instance(&[], "nats.ca = 'stranger.pem'").refusal().await;
    assert!(wary.contains("UnknownIssuer"), "{wary}");
    let (_, mismatch) = deployment.instance(&[], "nats.key = 'ca.key'").refusal().await;
    assert!(mismatch.contains("ca.key does not go with"), "{mismatch}");
    both_protocols_work(&*deployment.start_with(&[], "nats.ca = 'ca.pem'").await).await;
}

#[tokio::test]
async fn sslmode_means_what_it_means_to_libpq() {
    let mut deployment = Deployment::new(Store::OwnPostgres, "services.tickets.owns = ['tickets']");
    make_certificates(deployment.folder());
    let by_address = deployment.database("tickets").url();
    // The same socket under a name that the certificate lacks.
    let by_name = format!("{}?hostaddr=127.0.0.1&", by_address.replace("127.0.0.1", "localhost"));
    let by_address = format!("{by_address}?");
    let store = |url: &str, query: &str| format!("services.tickets.store = '{url}{query}'");
    let (_, log) = deployment.instance(&[], &store(&by_address, "sslmode=require")).refusal().await;
    assert!(log.contains("does not support TLS"), "{log}");

    let [cert, key, ca] = ["leaf.pem", "leaf.key", "ca.pem"].map(|name| {
        let contents = fs::read(deployment.folder().join(name)).unwrap();
        deployment.postgres_server().install(name, &contents).unwrap().display().to_string()
    });
    let rules =
        deployment.postgres_server().install("tls.hba", b"hostssl all all 127.0.0.1/32 trust clientcert=verify-ca");
    let rules = rules.unwrap().display().to_string();
    let settings = format!(
        "ssl = on\nssl_cert_file = '{cert}'\nssl_key_file = '{key}'\nssl_ca_file = '{ca}'\nhba_file = '{rules}'"
    );
    deployment.postgres_server().configure(&settings).unwrap();
    deployment.own_postgres().restart().unwrap();

    let identity = "sslcert=leaf.pem&sslkey=leaf.key";
    for (url, query, refusal) in [
        (&by_address, "sslmode=verify-full&sslrootcert=ca.pem", None),
        (&by_name, "sslmode=verify-ca&sslrootcert=ca.pem", None),
        (&by_name, "sslmode=require", None),
        (&by_name, "", None),
        (&by_name, "sslmode=verify-full&sslrootcert=ca.pem", Some("hostname mismatch")),
        (
            &by_address,
            "sslmode=verify-ca&sslrootcert=stranger.pem",
            Some("self-signed certificate in certificate chain"),
        ),
        (&by_address, "sslmode=require&sslrootcert=stranger.pem", Some("self-signed certificate in certificate chain")),
        (&by_address, "sslmode=disable", Some("no encryption")),
    ] {
        let mut instance = deployment.instance(&[], &store(url, &format!("{query}&{identity}")));
        if let Some(cause) = refusal {
            let (_, log) = instance.refusal().await;
            assert!(log.contains(cause), "{query}: {log}");
        } else {
            instance.restart().await;
            assert!(instance.put("/v1/records/tickets/k", json!(query)).await.status < 300, "{query}");
        }
    }
}

/// Debian 12's server cannot shake hands first, so a proxy in front of it does.
#[tokio::test]
async fn nats_is_reached_where_the_tls_handshake_comes_first() {
    let deployment = Deployment::example(Store::Sqlite);
    make_certificates(deployment.folder());
    let port = inlockstep_sandbox::Port::claim().unwrap();
    let listen = format!(
        "OPENSSL-LISTEN:{},bind=127.0.0.1,reuseaddr,fork,cert=leaf.pem,key=leaf.key,verify=0",
        port.address().port()
    );
    let mut proxy = Command::new("socat");
    proxy.arg(listen).arg(deployment.nats_url().replace("nats://", "TCP:")).current_dir(deployment.folder());
    let _proxy = inlockstep_sandbox::Process::spawn(&mut proxy).unwrap();
    let settings = format!("nats = {{ url = 'tls://{}', ca = 'ca.pem', tls_first = true }}", port.address());
    both_protocols_work(&*deployment.start_with(&[], &settings).await).await;
}
