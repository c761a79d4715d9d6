//! Checks a server's certificate as far as `sslmode` asks.

use std::path::Path;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use super::x509;
use crate::config::tls;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Check {
    Nothing,
    Chain,
    ChainAndName,
}

#[derive(Debug)]
pub(super) struct Verifier {
    check: Check,
    roots: RootCertStore,
    /// The same roots, if the user has named their file. Only they can vouch for an old-style certificate.
    own_roots: Vec<Certificate>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Trusts the certificates in `root`, or else the system's.
    pub(super) fn new(check: Check, root: Option<&Path>) -> Result<Self, String> {
        let (roots, own_roots) = match (check, root) {
            (Check::Nothing, _) => (RootCertStore::empty(), Vec::new()),
            (_, Some(file)) => (tls::roots(root)?, x509::parse_all(&tls::certificates(file)?)),
            (_, None) => (tls::roots(None)?, Vec::new()),
        };
        Ok(Self { check, roots, own_roots, algorithms: tls::provider().signature_verification_algorithms })
    }

    fn verify_by_web_rules(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: Option<&ServerName<'_>>,
        now: UnixTime,
    ) -> Result<(), Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)?;
        name.map_or(Ok(()), |name| verify_server_name(&parsed, name))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let name = match self.check {
            Check::Nothing => return Ok(ServerCertVerified::assertion()),
            Check::Chain => None,
            Check::ChainAndName => Some(name),
        };
        if let Err(refusal) = self.verify_by_web_rules(certificate, intermediates, name, now) {
            let old_style = Certificate::from_der(certificate).ok().filter(x509::is_old_style);
            let server = old_style.filter(|_| !self.own_roots.is_empty()).ok_or(refusal)?;
            x509::verify_chain(&server, &x509::parse_all(intermediates), &self.own_roots, now, self.algorithms.all)?;
            match name {
                Some(name) if x509::has_alternative_names(&server) => {
                    verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                }
                Some(name) => x509::verify_common_name(&server, name)?,
                None => {}
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(server) = unreadable_by_rustls(certificate) else {
            return crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms);
        };
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signature.scheme);
        let algorithms = schemes.flat_map(|(_, algorithms)| algorithms.iter().copied());
        if x509::has_signed(&server, algorithms, message, signature.signature()) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(server) = unreadable_by_rustls(certificate) else {
            return crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms);
        };
        let key = server.tbs_certificate.subject_public_key_info.to_der().map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// A certificate of version 1, for one. The handshake must still prove that the server has its key.
fn unreadable_by_rustls(certificate: &CertificateDer<'_>) -> Option<Certificate> {
    ParsedCertificate::try_from(certificate).err().and_then(|_| Certificate::from_der(certificate).ok())
}
