//! The operator's commands, through a proxy that terminates TLS.

use std::path::Path;
use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::tls::make_certificates;
use crate::harness::{Api, Deployment, Store, lockstep, run};

/// Serves `api` with the certificate `NAME.pem` in `folder`, until the test ends. Gives its URL.
pub async fn proxy(api: &Api, folder: &Path, name: &str) -> String {
    let certificate = CertificateDer::from_pem_file(folder.join(format!("{name}.pem"))).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join(format!("{name}.key"))).unwrap();
    #[allow(deprecated, reason = "it picks ring, which the product uses too")]
    let tls = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate], key).unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let upstream = api.url.replace("http://", "");
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (handshake, upstream) = (acceptor.accept(client), upstream.clone());
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(upstream).await?).await
            });
        }
    });
    url
}

#[tokio::test]
async fn commands_reach_an_https_url_only_if_its_certificate_is_trusted() {
    let deployment = Deployment::example(Store::Sqlite);
    make_certificates(deployment.folder());
    let api = deployment.start_with(&[], "token = 'sesame'").await;
    let secure = proxy(&api, deployment.folder(), "leaf").await;
    let misnamed = secure.replace("127.0.0.1", "localhost");
    let plain = api.url.replace("http", "https");
    for (url, words, system_roots, code, printed) in [
        (&secure, "records put tickets a/b 10 --ca ca.pem", "stranger.pem", 0, "a/b"),
        (&secure, "records list tickets", "ca.pem", 0, "a/b"),
        (&secure, "bench writes --collection tickets --count 5 --clients 2 --json", "ca.pem", 0, r#""ok":true"#),
        (&format!("{misnamed},{}", api.url), "records get tickets a/b", "ca.pem", 0, "a/b"),
        (&secure, "status", "stranger.pem", 1, "with --ca"),
        (&secure, "status --ca stranger.pem", "ca.pem", 1, "UnknownIssuer"),
        (&misnamed, "status --ca ca.pem", "ca.pem", 1, "not valid for name"),
        (&plain, "status", "ca.pem", 1, "try http://"),
        (&secure, "status --ca ca.key", "ca.pem", 2, "ca.key holds no PEM certificate"),
    ] {
        let mut command = lockstep(&[]);
        command.args(words.split(' ')).args(["--url", url, "--token", "sesame"]).current_dir(deployment.folder());
        command.env("SSL_CERT_FILE", system_roots).env_remove("SSL_CERT_DIR").env_remove("LOCKSTEP_CA");
        let finished = run(&mut command).await;
        let output = if code == 0 { &finished.stdout } else { &finished.stderr };
        assert!(finished.code == Some(code) && output.contains(printed), "{words} at {url}: {finished:?}");
    }
}
