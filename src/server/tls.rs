//! The server's TLS configuration, which can change while it serves.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use parking_lot::RwLock;
use prometheus_client::metrics::gauge::Gauge;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::cluster::certificate;

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
)]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub struct Tls {
    client_ca: Option<PathBuf>,
    expiry: Gauge,
    /// With the certificate, key and client CA that it was made from.
    current: RwLock<Option<(TlsAcceptor, [Vec<u8>; 3])>>,
}

fn certificates(pem: &[u8], what: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_slice_iter(pem)
        .collect::<Result<Vec<_>, _>>()
        .with_context(|| format!("the {what} is not PEM"))?;
    ensure!(!all.is_empty(), "the {what} file holds no PEM certificate");
    Ok(all)
}

impl Tls {
    pub fn new(client_ca: Option<PathBuf>, expiry: Gauge) -> Tls {
        Tls {
            client_ca,
            expiry,
            current: RwLock::default(),
        }
    }

    /// `None` until a certificate is installed.
    pub fn acceptor(&self) -> Option<TlsAcceptor> {
        self.current
            .read()
            .as_ref()
            .map(|(acceptor, _)| acceptor.clone())
    }

    /// Serves this certificate to new connections. On an error, the old one stays.
    pub fn install(&self, chain: &[u8], key: &[u8]) -> anyhow::Result<()> {
        let client_ca = self
            .client_ca
            .as_ref()
            .map(|path| {
                std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
            })
            .transpose()?;
        let material = [
            chain.to_vec(),
            key.to_vec(),
            client_ca.clone().unwrap_or_default(),
        ];
        if self
            .current
            .read()
            .as_ref()
            .is_some_and(|(_, current)| *current == material)
        {
            return Ok(());
        }
        let verifier = match client_ca {
            Some(pem) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(&pem, "client CA")?);
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider().into())
                    .build()
                    .context("cannot use the client CA")?
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let builder = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier);
        let (certificates, key) = (
            certificates(chain, "certificate")?,
            PrivateKeyDer::from_pem_slice(key).context("the key file holds no PEM private key")?,
        );
        let config = builder
            .with_single_cert(certificates, key)
            .context("the key does not fit the certificate")?;
        let expires = certificate::inspect(chain)
            .context("the certificate is not valid X.509")?
            .expires;
        ensure!(
            expires > jiff::Timestamp::now().as_second(),
            "the certificate has expired"
        );
        *self.current.write() = Some((TlsAcceptor::from(Arc::new(config)), material));
        self.expiry.set(expires);
        tracing::info!(expires, "serving a new certificate");
        Ok(())
    }
}
