//! `scaleguard audit`.

use std::sync::Arc;

use super::cluster_args::{Connection, NamespaceArgs};
use super::output::{note, progress};
use super::permitted;
use super::policy_args::PolicyArgs;
use super::prometheus_args::PrometheusArgs;
use super::report_args::ReportArgs;
use super::status::Status;
use crate::cluster::version;
use crate::engine::Checker;
use crate::engine::scope::Scope;
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::report::Report;
use crate::rules::context::Environment;
use crate::usage::prometheus::{DEFAULT_WINDOW, Prometheus};
use crate::usage::{as_object, refresh};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: NamespaceArgs,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    prometheus: PrometheusArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let policy = args.report.prepare(args.policy.load()?)?;
    let prometheus = args.prometheus.connect()?;
    let client = args.connection.client().await?;
    let namespace = args.scope.resolve(&client)?;
    let mut kinds = policy.kinds_needed();
    kinds.retain(|kind| !kinds::DATABASES.contains(kind));
    kinds.extend(kinds::DATABASES);
    let (mut contents, live_kinds) = permitted::read(&client, &kinds, &namespace).await?;
    let is_reported = |object: &Object| {
        namespace.is_empty()
            || object.meta.id.namespace == namespace
            || object.meta.id == kinds::NAMESPACE.id("", &namespace)
    };
    if !namespace.is_empty() && live_kinds.contains(&&kinds::NAMESPACE) {
        let exists = contents.objects.iter().any(|object| is_reported(object));
        anyhow::ensure!(exists, "there is no namespace {namespace}");
    }
    if let Some(prometheus) = prometheus {
        add_usage(&prometheus, &mut contents.objects).await;
    }
    // A budget's sum takes in its consumers everywhere.
    if !namespace.is_empty()
        && contents
            .objects
            .iter()
            .any(|object| matches!(object.spec, Spec::Budget(_)))
    {
        let namespaced: Vec<_> = live_kinds
            .iter()
            .copied()
            .filter(|kind| kind.namespaced)
            .collect();
        let (everywhere, _) = permitted::read(&client, &namespaced, "").await?;
        contents.objects.extend(
            everywhere
                .objects
                .into_iter()
                .filter(|object| !is_reported(object)),
        );
        contents.errors.extend(everywhere.errors);
    }
    let environment = Environment {
        live_kinds: Some(live_kinds.into()),
        kubernetes_version: version::read(&client).await,
        ..Environment::offline()
    };
    let mut results = Checker {
        policy: &policy,
        environment: &environment,
        user: None,
    }
    .check_scope(&Scope::of(&contents.objects));
    results.retain(is_reported);

    args.report.finish(
        &results,
        &Report::new(&results, &[], &contents, &policy.rules),
        None,
    )
}

async fn add_usage(prometheus: &Prometheus, objects: &mut Vec<Arc<Object>>) {
    let by_namespace = refresh::workloads(&objects.iter().cloned().collect());
    for (namespace, workloads) in
        progress(by_namespace.len(), "namespaces").wrap_iter(by_namespace.iter())
    {
        match prometheus.usage(namespace, workloads, DEFAULT_WINDOW).await {
            Ok(usage) => {
                objects.extend(usage.into_iter().filter(refresh::is_current).map(as_object))
            }
            Err(error) => note(&format!(
                "warning: the usage rules are unchecked in {namespace}: {error:#}"
            )),
        }
    }
}
