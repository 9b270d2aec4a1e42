//! Makes a CA and a server certificate.

use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};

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
        (params.not_before, params.not_after) = ((now - CLOCK_SKEW).into(), (now + lifetime).into());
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
    Ok(Issued { certificate: leaf.signed_by(&key, &ca)?.pem(), ca: ca.pem(), key: key.serialize_pem() })
}
