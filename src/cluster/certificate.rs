//! Makes and reads X.509 certificates.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::RootCertStore;
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use x509_parser::extensions::GeneralName;
use x509_parser::pem::Pem;

/// Clocks differ, so a certificate is valid from a little before it is made.
const CLOCK_SKEW: Duration = Duration::from_secs(3600);

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
)]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// All in PEM. The CA's key is dropped, so nothing else can ever be signed with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Issued {
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

pub fn issue(hosts: &[String], lifetime: Duration) -> Result<Issued, rcgen::Error> {
    let now = SystemTime::now();
    let params = |hosts: &[String], name: &str| {
        let mut params = CertificateParams::new(hosts)?;
        params.distinguished_name.push(DnType::CommonName, name);
        params.not_before = (now - CLOCK_SKEW).into();
        params.not_after = (now + lifetime).into();
        Ok::<_, rcgen::Error>(params)
    };
    // Two CAs share a bundle during a renewal, and must not share a name.
    let mut ca = params(&[], &format!("scaleguard CA {}", jiff::Timestamp::now()))?;
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

    let mut leaf = params(hosts, "scaleguard")?;
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    leaf.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    Ok(Issued {
        certificate: leaf.signed_by(&key, &ca)?.pem(),
        ca: ca.pem(),
        key: key.serialize_pem(),
    })
}

/// What renewal needs to know of a certificate. Times are in seconds since the epoch.
pub struct Facts {
    pub issued: i64,
    pub expires: i64,
    pub hosts: BTreeSet<String>,
}

/// Reads the first certificate in `pem`.
pub fn inspect(pem: &[u8]) -> Option<Facts> {
    let block = Pem::iter_from_buffer(pem)
        .map_while(Result::ok)
        .find(|block| block.label == "CERTIFICATE")?;
    let certificate = block.parse_x509().ok()?;
    let names = match certificate.subject_alternative_name().ok()? {
        Some(extension) => extension.value.general_names.as_slice(),
        None => &[],
    };
    let host = |name: &GeneralName| match *name {
        GeneralName::DNSName(name) => Some(name.to_string()),
        GeneralName::IPAddress(bytes) => <[u8; 4]>::try_from(bytes)
            .map(IpAddr::from)
            .or(<[u8; 16]>::try_from(bytes).map(IpAddr::from))
            .ok()
            .map(|ip| ip.to_string()),
        _ => None,
    };
    let validity = certificate.validity();
    Some(Facts {
        issued: validity.not_before.timestamp() + CLOCK_SKEW.as_secs() as i64,
        expires: validity.not_after.timestamp(),
        hosts: names.iter().filter_map(host).collect(),
    })
}

fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes())
        .flatten()
        .collect()
}

/// Whether a client that trusts `bundle` accepts `chain` now, whatever its names.
pub fn is_signed_by(chain: &str, bundle: &str) -> bool {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(bundle));
    let algorithms = provider().signature_verification_algorithms.all;
    let [leaf, intermediates @ ..] = &certificates(chain)[..] else {
        return false;
    };
    ParsedCertificate::try_from(leaf).is_ok_and(|leaf| {
        verify_server_cert_signed_by_trust_anchor(
            &leaf,
            &roots,
            intermediates,
            UnixTime::now(),
            algorithms,
        )
        .is_ok()
    })
}

pub fn has_key(chain: &str, key: &str) -> bool {
    PrivateKeyDer::from_pem_slice(key.as_bytes())
        .is_ok_and(|key| CertifiedKey::from_der(certificates(chain), key, &provider()).is_ok())
}

/// The certificates of a PEM bundle that have not expired.
pub fn unexpired(bundle: &str, now: i64) -> String {
    let blocks = bundle.split_inclusive("-----END CERTIFICATE-----");
    // Someone may have pasted one without its last newline, and another is about to follow it.
    blocks
        .map(|block| format!("{}\n", block.trim()))
        .filter(|block| inspect(block.as_bytes()).is_some_and(|facts| facts.expires > now))
        .collect()
}
