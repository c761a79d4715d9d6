//! TLS with the certificates that people make by PostgreSQL's manual, and with ones that must be refused.

use std::fs;
use std::process::Command;

use super::Expect::{Encrypted, Plain, Refused};
use super::{SideBySide, admit, with_own_server};
use crate::harness::Deployment;

const HOST: &str = "db.example.test";
const AUTHORITY: &str = "basicConstraints = critical, CA:true";

/// Makes `NAME.crt` and `NAME.key` in a deployment's folder.
struct Authority<'a>(&'a Deployment);

impl Authority<'_> {
    fn openssl(&self, arguments: &str) {
        let mut openssl = Command::new("openssl");
        let made = openssl.args(arguments.split_whitespace()).current_dir(self.0.folder()).output().unwrap();
        assert!(made.status.success(), "{arguments}: {}", String::from_utf8_lossy(&made.stderr));
    }

    /// It is marked as an authority, and has no alternative names.
    fn self_signed(&self, name: &str, common_name: &str) {
        self.openssl(&format!(
            "req -new -x509 -days 2 -nodes -text -out {name}.crt -keyout {name}.key -subj /CN={common_name}"
        ));
    }

    /// Without extensions, OpenSSL before 3.2 makes a certificate of version 1.
    fn issue(&self, name: &str, common_name: &str, issuer: &str, days: i32, extensions: &str) {
        let key = if name.starts_with("rsa") { "rsa:2048" } else { "ec -pkeyopt ec_paramgen_curve:P-256" };
        self.openssl(&format!(
            "req -new -newkey {key} -nodes -out {name}.csr -keyout {name}.key -subj /CN={common_name}"
        ));
        fs::write(self.0.folder().join("extensions"), extensions).unwrap();
        let extensions = if extensions.is_empty() { "" } else { "-extfile extensions" };
        self.openssl(&format!(
            "x509 -req -in {name}.csr -text -days {days} -CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial \
             -out {name}.crt {extensions}"
        ));
    }
}

/// The server presents this chain from its next start on, and checks clients against `root`.
fn present(deployment: &Deployment, chain: &[&str]) {
    let read = |name: &str, extension| fs::read(deployment.folder().join(name).with_extension(extension)).unwrap();
    let server = deployment.postgres_server();
    server.install("data/server.crt", &chain.iter().flat_map(|name| read(name, "crt")).collect::<Vec<_>>()).unwrap();
    server.install("data/server.key", &read(chain[0], "key")).unwrap();
    server.install("data/root.crt", &read("root", "crt")).unwrap();
    server.configure("ssl = on\nssl_ca_file = 'root.crt'").unwrap();
}

fn url(deployment: &Deployment, host: &str, query: &str) -> String {
    format!("{}?hostaddr=127.0.0.1&{query}", deployment.database("tickets").url().replace("127.0.0.1", host))
}

#[tokio::test]
async fn the_manuals_certificates_are_accepted_where_psql_accepts_them() {
    let mut deployment = with_own_server();
    let authority = Authority(&deployment);
    authority.self_signed("root", "root");
    authority.self_signed("impostor", "root");
    authority.self_signed("alone", HOST);
    authority.issue("rsa-version-1", HOST, "root", 2, "");
    authority.issue("version-1", HOST, "root", 2, "");
    authority.issue("intermediate", "intermediate", "root", 2, AUTHORITY);
    authority.issue("below", HOST, "intermediate", 2, "");
    authority.issue("wildcard", "*.example.test", "root", 2, "basicConstraints = CA:false");
    authority.issue("marked", "other.example.test", "root", 2, &format!("{AUTHORITY}\nsubjectAltName = DNS:{HOST}"));

    authority.issue("by-address", "127.0.0.1", "root", 2, "");
    authority.issue("named-address", "127.0.0.2", "root", 2, "subjectAltName = IP:127.0.0.1");

    let full = "sslmode=verify-full&sslrootcert=root.crt";
    let wrong_name = Refused("hostname mismatch");
    let usual = [
        (HOST, "sslmode=require", Encrypted),
        (HOST, full, Encrypted),
        (HOST, "sslmode=verify-full&sslrootcert=root.crt&ssl_max_protocol_version=TLSv1.2", Encrypted),
        ("db.elsewhere.test", "sslmode=verify-ca&sslrootcert=root.crt", Encrypted),
        ("db.elsewhere.test", full, wrong_name),
        (HOST, "sslmode=verify-full&sslrootcert=impostor.crt", Refused("invalid peer certificate")),
    ];
    let alone = [
        (HOST, "sslmode=prefer", Encrypted),
        (HOST, "sslmode=verify-full&sslrootcert=alone.crt", Encrypted),
        ("db.elsewhere.test", "sslmode=verify-full&sslrootcert=alone.crt", wrong_name),
        (HOST, full, Refused("self-signed certificate")),
    ];
    let mut both = SideBySide::default();
    for (chain, cases) in [
        (&["alone"][..], &alone[..]),
        (&["rsa-version-1"], &usual),
        (&["version-1"], &usual[1..3]),
        (&["below", "intermediate"], &usual[1..2]),
        (&["wildcard"], &[("DB.example.test", full, Encrypted), ("a.db.example.test", full, wrong_name)]),
        (&["marked"], &[(HOST, full, Encrypted), ("other.example.test", full, wrong_name)]),
        (&["by-address"], &[("127.0.0.1", full, Encrypted), ("127.0.0.2", full, wrong_name)]),
        (&["named-address"], &[("127.0.0.1", full, Encrypted), ("127.0.0.2", full, Refused("IP address mismatch"))]),
    ] {
        present(&deployment, chain);
        deployment.own_postgres().restart().unwrap();
        for (host, query, expected) in cases {
            both.try_url(&deployment, &url(&deployment, host, query), *expected).await;
        }
    }
    both.expect_agreement();
}

#[tokio::test]
async fn an_old_style_certificate_is_refused_where_psql_refuses_it() {
    let mut deployment = with_own_server();
    let authority = Authority(&deployment);
    authority.self_signed("root", "root");
    authority.issue("expired", HOST, "root", -1, "");
    authority.issue("for-clients", HOST, "root", 2, "extendedKeyUsage = clientAuth");
    let mut chains = vec![(vec!["expired"], "has expired"), (vec!["for-clients"], "certificate purpose")];
    let constrained = format!("{AUTHORITY}\nnameConstraints = permitted;DNS:elsewhere.test");
    for (issuer, server, days, extensions, cause) in [
        ("version-1", "below-version-1", 2, "", "invalid CA"),
        ("no-authority", "below-no-authority", 2, "basicConstraints = CA:false", "invalid CA"),
        ("no-signer", "below-no-signer", 2, &format!("{AUTHORITY}\nkeyUsage = digitalSignature"), "invalid CA"),
        ("lapsed", "below-lapsed", -1, AUTHORITY, "has expired"),
        ("constrained", "below-constrained", 2, &constrained, "permitted subtree violation"),
    ] {
        authority.issue(issuer, issuer, "root", days, extensions);
        authority.issue(server, HOST, issuer, 2, "");
        chains.push((vec![server, issuer], cause));
    }
    authority.issue("last", "last", "root", 2, &format!("{AUTHORITY}, pathlen:0"));
    authority.issue("beyond", "beyond", "last", 2, AUTHORITY);
    authority.issue("too-deep", HOST, "beyond", 2, "");
    chains.push((vec!["too-deep", "beyond", "last"], "path length constraint exceeded"));

    let mut both = SideBySide::default();
    for (chain, cause) in chains {
        present(&deployment, &chain);
        deployment.own_postgres().restart().unwrap();
        let url = url(&deployment, HOST, "sslmode=verify-full&sslrootcert=root.crt");
        both.try_url(&deployment, &url, Refused(cause)).await;
    }
    both.expect_agreement();
}

#[tokio::test]
async fn each_sslmode_meets_each_kind_of_rule_as_in_psql() {
    let mut deployment = with_own_server();
    let authority = Authority(&deployment);
    authority.self_signed("root", "root");
    authority.self_signed("stranger", "stranger");
    authority.issue("server", HOST, "root", 2, &format!("subjectAltName = DNS:{HOST}"));
    authority.issue("client", "lockstep", "root", 2, "");
    present(&deployment, &["server"]);

    let mut both = SideBySide::default();
    let no_rule = Refused("no pg_hba.conf entry");
    let either = [("sslmode=allow", Plain), ("sslmode=prefer", Encrypted), ("sslrootcert=stranger.crt", Plain)];
    let plain_only = [("sslmode=allow", Plain), ("sslmode=prefer", Plain), ("sslmode=require", no_rule)];
    let tls_only = [("sslmode=allow", Encrypted), ("ssl=true", Encrypted), ("sslmode=disable", no_rule)];
    let by_certificate =
        [("sslcert=client.crt&sslkey=client.key", Encrypted), ("sslmode=require", Refused("client certificate"))];
    for (rule, cases) in [
        ("host all all 127.0.0.1/32 password", &either[..]),
        ("hostnossl all all 127.0.0.1/32 password", &plain_only),
        ("hostssl all all 127.0.0.1/32 password", &tls_only),
        ("hostssl all all 127.0.0.1/32 cert", &by_certificate),
    ] {
        admit(&mut deployment, rule);
        for (query, expected) in cases {
            both.try_url(&deployment, &url(&deployment, HOST, query), *expected).await;
        }
    }

    // With no name to give in the handshake.
    admit(&mut deployment, "hostssl all all 127.0.0.1/32 password");
    let address = deployment.postgres_server().address();
    let nameless = deployment.database("tickets").url().replace(&address.to_string(), "");
    both.try_url(&deployment, &format!("{nameless}?hostaddr=127.0.0.1&port={}", address.port()), Encrypted).await;
    both.expect_agreement();
}
