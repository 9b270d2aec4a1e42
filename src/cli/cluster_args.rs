//! kubectl's flags for choosing a cluster and a namespace.

use std::path::PathBuf;

use kube::Client;

use crate::cluster::connection;

/// kubectl's flags for choosing a cluster.
#[derive(Clone, Debug, clap::Args)]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

impl Connection {
    pub fn is_named(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    pub async fn client(&self) -> anyhow::Result<Client> {
        Ok(Client::try_from(self.config().await?)?)
    }

    pub async fn config(&self) -> anyhow::Result<kube::Config> {
        connection::config(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }
}

/// kubectl's flags for choosing namespaces.
#[derive(Clone, Debug, clap::Args)]
pub struct NamespaceArgs {
    /// The namespace [default: the context's, or all where no cluster is used]
    #[arg(long, short)]
    pub namespace: Option<String>,
    /// Every namespace
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    pub all_namespaces: bool,
}

impl NamespaceArgs {
    /// The namespace to read, which is empty for all.
    pub fn resolve(&self, client: &Client) -> anyhow::Result<String> {
        let name = if self.all_namespaces {
            ""
        } else {
            self.namespace
                .as_deref()
                .unwrap_or(client.default_namespace())
        };
        anyhow::ensure!(
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'),
            "{name:?} is not a namespace name"
        );
        Ok(name.into())
    }
}
