//! Where `serve` gets its certificate: files, a Secret that the replicas share, or `--dev`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use crate::cli::duration::duration;
use crate::cluster::certificate;
use crate::cluster::hedged::HedgedClient;
use crate::cluster::secret::SharedCertificate;
use crate::cluster::tasks::Tasks;
use crate::cluster::webhook_configs::WebhookConfig;
use crate::server::metrics::Metrics;
use crate::server::reload::{FILE_POLL, keep_current};
use crate::server::tls::Tls;

const DEV_FOLDER: &str = "certs-dev";

#[derive(clap::Args)]
#[command(next_help_heading = "Certificates")]
pub struct Certificates {
    /// The server's certificate chain, in PEM. Reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key", required_unless_present_any = ["dev", "tls_secret"])]
    tls_cert: Option<PathBuf>,
    /// The server's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Make and renew a certificate, shared with the other replicas through this Secret
    #[arg(long, value_name = "NAME", conflicts_with_all = ["tls_cert", "objects"], requires = "tls_host")]
    tls_secret: Option<String>,
    /// A name or address for that certificate, such as scaleguard.scaleguard.svc. Repeatable
    #[arg(long, value_name = "HOST", requires = "tls_secret")]
    tls_host: Vec<String>,
    /// How long that certificate lasts. It is renewed after two thirds of this
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "365d")]
    tls_lifetime: Duration,
    /// The ValidatingWebhookConfiguration whose caBundle to keep right
    #[arg(long, value_name = "NAME", requires = "tls_secret")]
    webhook_config: Option<String>,
    /// The same for the MutatingWebhookConfiguration that sends scale-ups to /mutate
    #[arg(long, value_name = "NAME", requires = "tls_secret")]
    mutating_webhook_config: Option<String>,
    /// Accept only clients with a certificate from this CA
    #[arg(long, value_name = "FILE")]
    client_ca: Option<PathBuf>,
}

impl Certificates {
    /// Starts keeping the certificate current. `cluster` is the client with the server's own namespace.
    pub fn start(
        &self,
        cluster: Option<(&Arc<HedgedClient>, &str)>,
        metrics: &Metrics,
        tasks: &Tasks,
    ) -> anyhow::Result<Arc<Tls>> {
        let tls = Arc::new(Tls::new(
            self.client_ca.clone(),
            metrics.certificate_expiry.clone(),
        ));
        let serving = tls.clone();
        let failed = metrics.reload_failed("certificate");
        if let (Some(chain), Some(key)) = (self.tls_cert.clone(), self.tls_key.clone()) {
            install_files(&tls, &chain, &key)?;
            tasks.spawn(
                "the certificate's reload",
                keep_current("certificate", FILE_POLL, failed, move || {
                    std::future::ready(install_files(&serving, &chain, &key))
                }),
            );
        } else if let Some(secret) = self.tls_secret.clone() {
            let (client, namespace) = cluster.context("--tls-secret needs a cluster")?;
            let validating = self.webhook_config.clone().map(WebhookConfig::validating);
            let mutating = self
                .mutating_webhook_config
                .clone()
                .map(WebhookConfig::mutating);
            let shared = Arc::new(SharedCertificate {
                client: client.clone(),
                permissions: metrics.permissions.clone(),
                namespace: namespace.into(),
                secret,
                webhook_configs: validating.into_iter().chain(mutating).collect(),
                hosts: self.tls_host.clone(),
                lifetime: self.tls_lifetime,
            });
            tasks.spawn(
                "the certificate's reload",
                keep_current("certificate", shared.period(), failed, move || {
                    install_shared(serving.clone(), shared.clone())
                }),
            );
        } else {
            let issued = certificate::issue(
                &["localhost", "127.0.0.1", "::1"].map(String::from),
                self.tls_lifetime,
            )?;
            for (name, pem) in [
                ("ca.crt", &issued.ca),
                ("tls.crt", &issued.certificate),
                ("tls.key", &issued.key),
            ] {
                write_private(name, pem)
                    .with_context(|| format!("cannot write {DEV_FOLDER}/{name}"))?;
            }
            tls.install(issued.certificate.as_bytes(), issued.key.as_bytes())?;
        }
        Ok(tls)
    }
}

fn install_files(tls: &Tls, chain: &Path, key: &Path) -> anyhow::Result<()> {
    let read = |path: &Path| {
        std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
    };
    tls.install(&read(chain)?, &read(key)?)
        .with_context(|| format!("cannot use {} with {}", chain.display(), key.display()))
}

async fn install_shared(tls: Arc<Tls>, shared: Arc<SharedCertificate>) -> anyhow::Result<()> {
    let Some(stored) = shared.reconcile().await? else {
        return Ok(());
    };
    tls.install(stored.certificate.as_bytes(), stored.key.as_bytes())
}

/// Writes a file that only its owner can read.
fn write_private(name: &str, text: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(DEV_FOLDER)?;
    let mut file = tempfile::NamedTempFile::new_in(DEV_FOLDER)?;
    file.write_all(text.as_bytes())?;
    file.persist(Path::new(DEV_FOLDER).join(name))?;
    Ok(())
}
