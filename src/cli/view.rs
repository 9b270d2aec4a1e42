//! `scaleguard view`.

use std::path::PathBuf;

use serde_json::json;

use super::chart_args::ChartArgs;
use super::cluster_args::{Connection, NamespaceArgs};
use super::output::{note, print};
use super::permitted;
use super::policy_args::{PolicyChoice, pick_autoscaler};
use super::status::Status;
use crate::engine::Checker;
use crate::index::{Index, View};
use crate::report::write_json;
use crate::repository::clusters::choice;
use crate::rules::context::Environment;
use crate::rules::custom::VIEW_VERSION;

#[derive(clap::Args)]
pub struct Args {
    /// The autoscaler, as NAME or KIND/NAME [default: the only one]
    name: Option<String>,
    /// Read these files or folders, and not a cluster. Repeatable
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    from: Vec<PathBuf>,
    /// The cluster to use, if the repository has several: an overlay or chart, a name under the policy's clusters, or an Argo CD destination
    #[arg(long, value_name = "NAME", requires = "from")]
    cluster: Option<String>,
    #[command(flatten)]
    charts: ChartArgs,
    #[command(flatten)]
    scope: NamespaceArgs,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    policy: PolicyChoice,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let policy = args.policy.load()?;
    let mut environment = Environment::offline(jiff::Timestamp::now());
    let (index, errors) = if args.from.is_empty() {
        let client = args.connection.client().await?;
        let namespace = args.scope.resolve(&client)?;
        let permitted = permitted::read(&client, &policy.kinds_needed(), &namespace).await?;
        environment = permitted.environment();
        (
            Index::from_iter(permitted.contents.objects),
            permitted.contents.errors,
        )
    } else {
        let loaded = args
            .policy
            .read_repository(&policy, &args.from, &args.charts)?;
        let (cluster, namespace) = (args.cluster.as_deref(), args.scope.namespace.as_deref());
        let index = choice::one(&loaded.loaded_sources, cluster, namespace)?;
        (index, loaded.errors())
    };
    for error in &errors {
        note(&format!("error: cannot read {error}"));
    }
    let autoscaler = pick_autoscaler(
        &index,
        args.name.as_deref(),
        args.scope.namespace.as_deref(),
    )?;
    let checker = Checker {
        policy: &policy,
        environment: &environment,
        user: None,
    };
    let view = checker.view_of(&View::of(&index), autoscaler);

    let mut printed = view.variables;
    printed["version"] = VIEW_VERSION.into();
    printed["unknown"] = view
        .unknown
        .iter()
        .map(|(field, reason)| (field.path(), json!(reason)))
        .collect();
    print(|out| write_json(&printed, out))?;
    Ok(if errors.is_empty() {
        Status::Clean
    } else {
        Status::Trouble
    })
}
