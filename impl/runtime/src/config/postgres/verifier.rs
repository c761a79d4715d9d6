//! Checks a server's certificate as far as `sslmode` asks.
//!
//! OpenSSL judges it, as it does for libpq. PostgreSQL's manual has people make certificates that rustls refuses: they
//! are of X.509 version 1, or name the host only in their common name, or are marked as authorities themselves.

use std::error::Error as StdError;
use std::net::IpAddr;
use std::path::Path;

use openssl::error::ErrorStack;
use openssl::stack::Stack;
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags, X509VerifyParam};
use openssl::x509::{X509, X509PurposeId, X509StoreContext, X509VerifyResult};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, SignatureScheme};
use webpki::RawPublicKeyEntity;

use crate::config::tls;

/// OpenSSL's level that refuses SHA-1, and RSA keys of under 2,048 bits.
const SECURITY_LEVEL: i32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Check {
    Nothing,
    Chain,
    ChainAndName,
}

#[derive(Debug)]
pub(super) struct Verifier {
    check: Check,
    roots: Vec<X509>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Trusts the certificates in `root`, or else the system's.
    pub(super) fn new(check: Check, root: Option<&Path>) -> Result<Self, String> {
        let roots = match check {
            Check::Nothing => Vec::new(),
            Check::Chain | Check::ChainAndName => tls::usable_roots(root, |root| X509::from_der(&root).ok())?,
        };
        Ok(Self { check, roots, algorithms: tls::provider().signature_verification_algorithms })
    }

    fn judge(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
    ) -> Result<X509VerifyResult, ErrorStack> {
        let server = X509::from_der(certificate)?;
        let mut rules = X509VerifyParam::new()?;
        rules.set_purpose(X509PurposeId::SSL_SERVER)?;
        rules.set_auth_level(SECURITY_LEVEL);
        // Whatever the file holds is trusted, even if it is not self-signed.
        rules.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        rules.set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
        if self.check == Check::ChainAndName {
            match name {
                ServerName::IpAddress(ip) if server.subject_alt_names().is_some() => rules.set_ip(IpAddr::from(*ip))?,
                // As in libpq, an address may be the common name too.
                _ => rules.set_host(name.to_str().trim_end_matches('.'))?,
            }
        }
        let mut trusted = X509StoreBuilder::new()?;
        trusted.set_param(&rules)?;
        self.roots.iter().try_for_each(|root| trusted.add_cert(root.clone()))?;
        let mut offered = Stack::new()?;
        intermediates.iter().try_for_each(|intermediate| offered.push(X509::from_der(intermediate)?))?;
        X509StoreContext::new()?.init(&trusted.build(), &server, &offered, |context| {
            Ok(match (context.verify_cert()?, context.error()) {
                (false, X509VerifyResult::OK) => X509VerifyResult::APPLICATION_VERIFICATION,
                (_, verdict) => verdict,
            })
        })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check == Check::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let cause = match self.judge(certificate, intermediates, name) {
            Ok(X509VerifyResult::OK) => return Ok(ServerCertVerified::assertion()),
            Ok(verdict) => verdict.to_string(),
            Err(error) => error.to_string(),
        };
        let refusal: Box<dyn StdError + Send + Sync> = format!("invalid peer certificate: {cause}").into();
        Err(Error::Other(OtherError(refusal.into())))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        // In TLS 1.2 a scheme does not name its curve, so it stands for several algorithms.
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok()) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature_with_raw_key(message, &public_key(certificate)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    tls::public_key(certificate).ok_or(CertificateError::BadEncoding.into())
}
