//! TLS for the connections to NATS, PostgreSQL and participants, and for the operator's commands.

use std::path::Path;
use std::sync::Arc;

use openssl::x509::X509;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};

/// The files of a client's certificate and its key.
pub(super) type Identity<'a> = (&'a Path, &'a Path);

/// Checks a server's chain and name against the certificates in `ca`, or else the system's.
pub(super) fn client(ca: Option<&Path>, identity: Option<Identity<'_>>) -> Result<ClientConfig, String> {
    let roots = usable_roots(ca, |root| Some(webpki::anchor_from_trusted_cert(&root).ok()?.to_owned()))?;
    let verifier = WebPkiServerVerifier::builder_with_provider(Arc::new(RootCertStore { roots }), provider()).build();
    client_with(verifier.map_err(|error| error.to_string())?, rustls::DEFAULT_VERSIONS, identity)
}

/// For a client that needs settings, and makes no TLS connection. The system may have no root certificates.
pub(super) fn trusting_nobody() -> Result<ClientConfig, String> {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    Ok(builder.map_err(|error| error.to_string())?.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

pub(super) fn client_with(
    verifier: Arc<dyn ServerCertVerifier>,
    versions: &[&'static SupportedProtocolVersion],
    identity: Option<Identity<'_>>,
) -> Result<ClientConfig, String> {
    let builder = ClientConfig::builder_with_provider(provider()).with_protocol_versions(versions);
    let builder = builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(verifier);
    Ok(match identity {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certified_key(identity)?))),
        None => builder.with_no_client_auth(),
    })
}

pub(super) fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but async-nats is built on it already")]
    Arc::new(crypto::ring::default_provider())
}

/// rustls would compare the two itself, but it cannot read a certificate of X.509 version 1.
fn certified_key((cert, key): Identity<'_>) -> Result<CertifiedKey, String> {
    // The parser's own errors can quote a line of the key.
    let private = PrivateKeyDer::from_pem_slice(read(key)?.as_bytes())
        .map_err(|_| format!("{} holds no unencrypted PEM private key", key.display()))?;
    let private = provider().key_provider.load_private_key(private);
    let private = private.map_err(|error| format!("{} cannot be used: {error}", key.display()))?;
    let chain = certificates(cert)?;
    if public_key(&chain[0]).is_some_and(|certified| private.public_key().is_some_and(|public| *public != *certified)) {
        return Err(format!("{} does not go with {}", key.display(), cert.display()));
    }
    Ok(CertifiedKey::new(chain, private))
}

/// The key of a certificate of any version.
pub(super) fn public_key(certificate: &CertificateDer<'_>) -> Option<SubjectPublicKeyInfoDer<'static>> {
    Some(X509::from_der(certificate).ok()?.public_key().ok()?.public_key_to_der().ok()?.into())
}

/// The certificates in `ca`, or else the system's, as far as `parse` can read them.
pub(super) fn usable_roots<T>(
    ca: Option<&Path>,
    parse: impl Fn(CertificateDer<'static>) -> Option<T>,
) -> Result<Vec<T>, String> {
    let found = match ca {
        Some(path) => certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let roots: Vec<T> = found.into_iter().filter_map(parse).collect();
    if roots.is_empty() {
        let place = ca.map_or("this system".to_owned(), |path| path.display().to_string());
        return Err(format!("{place} has no usable root certificate"));
    }
    Ok(roots)
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(read(path)?.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        Ok(_) | Err(_) => Err(format!("{} holds no PEM certificate", path.display())),
    }
}

fn read(path: &Path) -> Result<String, String> {
    inlockstep_input::read(path).map_err(|error| error.to_string())
}
