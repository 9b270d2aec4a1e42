//! A throwaway CA, a loopback certificate that it signs, and a client that trusts it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::Certificate;
use reqwest::blocking::Client;

/// The paths of three PEM files.
pub struct Certificates {
    pub ca: PathBuf,
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Certificates {
    /// Writes `ca.crt`, `tls.crt` and `tls.key`, for `localhost` and `127.0.0.1`.
    pub fn write(folder: &Path) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, "scaleguard test CA");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let leaf =
            CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()]).unwrap();
        let leaf = leaf.signed_by(&key, &authority).unwrap();

        let files = Self {
            ca: folder.join("ca.crt"),
            cert: folder.join("tls.crt"),
            key: folder.join("tls.key"),
        };
        fs::write(&files.ca, authority.pem()).unwrap();
        fs::write(&files.cert, leaf.pem()).unwrap();
        fs::write(&files.key, key.serialize_pem()).unwrap();
        files
    }
}

/// Even a client for plain HTTP needs this.
pub fn install_crypto() {
    // An error only says that another test installed it first.
    #[allow(deprecated, reason = "ring is the only provider in the build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// A client that trusts this CA alone, and uses no proxy.
pub fn client_trusting(ca_pem: &[u8]) -> Client {
    install_crypto();
    let ca = Certificate::from_pem(ca_pem).unwrap();
    Client::builder()
        .tls_certs_only([ca])
        .no_proxy()
        .timeout(Duration::from_secs(30))
        .build()
        .unwrap()
}
