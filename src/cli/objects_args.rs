//! The flags of the commands that read all of a cluster, or manifests in its place.

use std::path::PathBuf;

use jiff::Timestamp;

use super::chart_args::ChartArgs;
use super::cluster_args::Connection;
use super::output::{TextOrJson, note};
use super::permitted;
use super::policy_args::PolicyArgs;
use super::status::Status;
use crate::budgets::summary::Clock;
use crate::model::kinds::Kind;
use crate::model::loaded::LoadedSource;

#[derive(clap::Args)]
pub struct ObjectsArgs {
    /// Read these files or folders, and not a cluster. Repeatable
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    from: Vec<PathBuf>,
    #[command(flatten)]
    charts: ChartArgs,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    policy: PolicyArgs,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    pub format: TextOrJson,
}

pub struct Objects {
    /// A live cluster is one source.
    pub sources: Vec<LoadedSource>,
    pub clock: Clock,
    /// `Trouble` if some could not be read, so that what is printed may be incomplete.
    pub status: Status,
}

impl ObjectsArgs {
    /// Of a cluster, only `kinds` are read.
    pub async fn read(&self, kinds: &[&'static Kind]) -> anyhow::Result<Objects> {
        let policy = self.policy.load()?;
        let clock = Clock {
            now: Timestamp::now(),
            longest_exemptions: policy.exemptions.longest(),
        };
        let (sources, errors) = if self.from.is_empty() {
            let permitted = permitted::read(&self.connection.client().await?, kinds, "").await?;
            permitted.note_forbidden();
            let cluster = LoadedSource {
                objects: permitted.contents.objects,
                ..LoadedSource::default()
            };
            (vec![cluster], permitted.contents.errors)
        } else {
            let loaded = self
                .policy
                .choice
                .read_repository(&policy, &self.from, &self.charts)?;
            let errors = loaded.errors();
            (loaded.loaded_sources, errors)
        };
        for error in &errors {
            note(&format!("error: cannot read {error}"));
        }
        let status = if errors.is_empty() {
            Status::Clean
        } else {
            Status::Trouble
        };
        Ok(Objects {
            sources,
            clock,
            status,
        })
    }
}
