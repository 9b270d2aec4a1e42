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

use crate::cluster::certificate::{self, provider};

pub struct Tls {
    client_ca: Option<PathBuf>,
    expiry: Gauge,
    current: RwLock<Option<(TlsAcceptor, Pem)>>,
}

/// What a TLS configuration is made from.
#[derive(PartialEq)]
struct Pem {
    chain: Vec<u8>,
    key: Vec<u8>,
    client_ca: Option<Vec<u8>>,
}

impl Pem {
    fn server_config(&self) -> anyhow::Result<ServerConfig> {
        let verifier = match &self.client_ca {
            Some(pem) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(pem, "client CA")?);
                let builder =
                    WebPkiClientVerifier::builder_with_provider(roots.into(), provider().into());
                builder.build().context("cannot use the client CA")?
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let chain = certificates(&self.chain, "certificate")?;
        let key = PrivateKeyDer::from_pem_slice(&self.key)
            .context("the key file holds no PEM private key")?;
        ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key)
            .context("the key does not fit the certificate")
    }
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
        let client_ca = match &self.client_ca {
            Some(path) => Some(
                std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?,
            ),
            None => None,
        };
        let pem = Pem {
            chain: chain.to_vec(),
            key: key.to_vec(),
            client_ca,
        };
        if self
            .current
            .read()
            .as_ref()
            .is_some_and(|(_, current)| *current == pem)
        {
            return Ok(());
        }
        let config = pem.server_config()?;
        let expires = certificate::inspect(chain)
            .context("the certificate is not valid X.509")?
            .expires;
        ensure!(
            expires > jiff::Timestamp::now().as_second(),
            "the certificate has expired"
        );
        *self.current.write() = Some((TlsAcceptor::from(Arc::new(config)), pem));
        self.expiry.set(expires);
        tracing::info!(expires, "serving a new certificate");
        Ok(())
    }
}
