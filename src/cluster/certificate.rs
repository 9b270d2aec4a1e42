//! Makes and reads X.509 certificates.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use x509_parser::extensions::GeneralName;
use x509_parser::pem::Pem;

/// Clocks differ, so a certificate is valid from a little before it is made.
const CLOCK_SKEW: Duration = Duration::from_secs(3600);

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

/// The certificates of a PEM bundle that have not expired.
pub fn unexpired(bundle: &str, now: i64) -> String {
    let blocks = bundle.split_inclusive("-----END CERTIFICATE-----\n");
    blocks
        .filter(|block| inspect(block.as_bytes()).is_some_and(|facts| facts.expires > now))
        .collect()
}
