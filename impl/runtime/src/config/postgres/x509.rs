//! Checks the certificates that PostgreSQL's manual has people make, and that rustls refuses.
//!
//! They are of X.509 version 1, or name the host only in their common name, or are marked as authorities themselves.
//! A chain that has any restriction which is not understood here, such as a name constraint, is refused.

use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use x509_cert::Certificate;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::der::{Decode, Encode, EncodeValue};
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName};

type Algorithm = &'static dyn SignatureVerificationAlgorithm;
type Result<T = ()> = std::result::Result<T, CertificateError>;

const MAX_INTERMEDIATES: u8 = 6;
const UNDERSTOOD: [ObjectIdentifier; 4] =
    [BasicConstraints::OID, KeyUsage::OID, ExtendedKeyUsage::OID, SubjectAltName::OID];

pub(super) fn parse_all(certificates: &[CertificateDer<'_>]) -> Vec<Certificate> {
    certificates.iter().filter_map(|certificate| Certificate::from_der(certificate).ok()).collect()
}

pub(super) fn is_old_style(server: &Certificate) -> bool {
    !has_alternative_names(server) || matches!(extension(server), Ok(Some(BasicConstraints { ca: true, .. })))
}

pub(super) fn has_alternative_names(server: &Certificate) -> bool {
    server.tbs_certificate.extensions.iter().flatten().any(|extension| extension.extn_id == SubjectAltName::OID)
}

/// Follows the signatures from the server's certificate up to one of the `roots`, which may be that certificate.
pub(super) fn verify_chain(
    server: &Certificate,
    intermediates: &[Certificate],
    roots: &[Certificate],
    now: UnixTime,
    algorithms: &[Algorithm],
) -> Result {
    let mut current = server;
    for intermediates_below in 0..=MAX_INTERMEDIATES + 1 {
        verify_usable(current, now)?;
        if roots.contains(current) {
            return Ok(());
        }
        // A root that was renewed with the same key stands beside its expired self.
        let issuers = roots.iter().chain(intermediates).filter(|issuer| is_issuer(issuer, current, algorithms));
        let issuer = issuers.min_by_key(|issuer| verify_usable(issuer, now).is_err());
        current = issuer.ok_or(CertificateError::UnknownIssuer)?;
        verify_authority(current, roots.contains(current), intermediates_below)?;
    }
    Err(CertificateError::UnknownIssuer)
}

fn verify_usable(certificate: &Certificate, now: UnixTime) -> Result {
    let signed = &certificate.tbs_certificate;
    if now.as_secs() < signed.validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet);
    }
    if now.as_secs() > signed.validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired);
    }
    for extension in signed.extensions.iter().flatten() {
        if extension.extn_id == NameConstraints::OID || extension.critical && !UNDERSTOOD.contains(&extension.extn_id) {
            return Err(CertificateError::UnhandledCriticalExtension);
        }
    }
    match extension(certificate)? {
        Some(ExtendedKeyUsage(purposes)) if !purposes.contains(&rfc5280::ID_KP_SERVER_AUTH) => {
            Err(CertificateError::InvalidPurpose)
        }
        Some(_) | None => Ok(()),
    }
}

/// Without this, anyone with a certificate from the same root could sign one for any host.
fn verify_authority(issuer: &Certificate, is_root: bool, intermediates_below: u8) -> Result {
    let is_authority = match extension(issuer)? {
        Some(BasicConstraints { ca, path_len_constraint }) => {
            ca && path_len_constraint.is_none_or(|limit| intermediates_below <= limit)
        }
        // Version 1 has no way to say so.
        None => is_root && issuer.tbs_certificate.subject == issuer.tbs_certificate.issuer,
    };
    let may_sign = extension::<KeyUsage>(issuer)?.is_none_or(|usage| usage.key_cert_sign());
    if is_authority && may_sign { Ok(()) } else { Err(CertificateError::UnknownIssuer) }
}

fn is_issuer(issuer: &Certificate, certificate: &Certificate, algorithms: &[Algorithm]) -> bool {
    let (Ok(message), Some(signature)) = (certificate.tbs_certificate.to_der(), certificate.signature.as_bytes())
    else {
        return false;
    };
    let named =
        |algorithm: &Algorithm| encodes_as(&certificate.tbs_certificate.signature, &algorithm.signature_alg_id());
    issuer.tbs_certificate.subject == certificate.tbs_certificate.issuer
        && has_signed(issuer, algorithms.iter().copied().filter(named), &message, signature)
}

/// Whether the key of `signer` made the signature, by one of these algorithms.
pub(super) fn has_signed(
    signer: &Certificate,
    mut algorithms: impl Iterator<Item = Algorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.tbs_certificate.subject_public_key_info;
    algorithms.any(|algorithm| {
        encodes_as(&key.algorithm, &algorithm.public_key_alg_id())
            && algorithm.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    })
}

/// As in libpq, a leading `*` stands for one label of a host's name.
pub(super) fn verify_common_name(server: &Certificate, host: &ServerName<'_>) -> Result {
    let mut attributes = server.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let common_name = attributes.find(|attribute| attribute.oid == rfc4519::CN);
    let common_name = common_name.map(|name| String::from_utf8_lossy(name.value.value())).unwrap_or_default();
    let text = host.to_str();
    let matches = match (common_name.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(_)) => {
            text.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => common_name.eq_ignore_ascii_case(&text),
    };
    if matches {
        return Ok(());
    }
    Err(CertificateError::NotValidForNameContext { expected: host.to_owned(), presented: vec![common_name.into()] })
}

fn extension<'a, T: Decode<'a> + AssociatedOid>(certificate: &'a Certificate) -> Result<Option<T>> {
    let found = certificate.tbs_certificate.get().map_err(|_| CertificateError::BadEncoding)?;
    Ok(found.map(|(_critical, extension)| extension))
}

fn encodes_as(value: &impl EncodeValue, bytes: &[u8]) -> bool {
    let mut encoded = Vec::new();
    value.encode_value(&mut encoded).is_ok() && encoded == bytes
}
