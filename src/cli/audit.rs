//! `scaleguard audit`.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use kube::Client;

use super::cluster_args::{Connection, NamespaceArgs};
use super::output::note;
use super::permitted::{self, Permitted};
use super::policy_args::PolicyArgs;
use super::policy_file;
use super::prometheus_args::PrometheusArgs;
use super::report_args::ReportArgs;
use super::status::Status;
use crate::budgets::summary::Clock;
use crate::budgets::{in_clusters, measure};
use crate::cluster::installed_policy::{self, InstalledPolicy};
use crate::engine::Checker;
use crate::engine::scope::Scope;
use crate::model::kinds;
use crate::model::loaded::LoadedSource;
use crate::model::object::Object;
use crate::policy::{Mode, Policy};
use crate::progress::progress;
use crate::report::Report;
use crate::repository::source::Source;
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
    let local = args.policy.choice.named_or_nearest();
    let local_policy = local
        .as_ref()
        .map(|_| args.policy.choice.load())
        .transpose()?;
    let prometheus = args.prometheus.connect()?;
    let client = args.connection.client().await?;
    let namespace = args.scope.resolve(&client)?;
    let (policy, origin) = match local_policy.zip(local) {
        Some((policy, path)) => (policy, path.display().to_string()),
        None => installed_or_default(&client).await?,
    };
    note(&format!("policy: {origin}"));
    let policy = args.report.prepare(args.policy.with_mode(policy))?;

    let mut kinds = policy.kinds_needed();
    kinds.retain(|kind| !kinds::DATABASES.contains(kind));
    kinds.extend(kinds::DATABASES);
    let mut permitted = permitted::read(&client, &kinds, &namespace).await?;
    let is_reported = |object: &Object| namespace.is_empty() || *object.namespace() == namespace;
    if !namespace.is_empty() && permitted.known.contains(&&kinds::NAMESPACE) {
        let exists = permitted
            .contents
            .objects
            .iter()
            .any(|object| is_reported(object));
        anyhow::ensure!(exists, "there is no namespace {namespace}");
    }
    if let Some(prometheus) = &prometheus {
        add_usage(prometheus, &mut permitted.contents.objects).await;
    }
    let mut environment = permitted.add_what_rules_read(&client, &namespace).await?;
    if let Some(prometheus) = &prometheus {
        let clock = Clock::of(Checker {
            policy: &policy,
            environment: &environment,
            user: None,
        });
        let budgets = in_clusters::of_objects(&permitted.contents.objects, clock);
        environment.measurements =
            Arc::new(measure::all(prometheus, &budgets, DEFAULT_WINDOW).await);
    }

    let Permitted {
        contents,
        forbidden,
        ..
    } = permitted;
    let checker = Checker {
        policy: &policy,
        environment: &environment,
        user: None,
    };
    let mut results = checker.check_scope(&Scope::of(&contents.objects));
    results.retain(is_reported);
    let mut report = Report::new(&results, &[], &contents, &policy.rules);
    report.policy = Some(origin);
    for kind in forbidden {
        report.add_forbidden(kind);
    }
    let (objects, others) = contents
        .objects
        .into_iter()
        .partition(|object| is_reported(object));
    let sources = [
        LoadedSource {
            objects,
            ..LoadedSource::default()
        },
        LoadedSource {
            objects: others,
            context: true,
            ..LoadedSource::default()
        },
    ];
    args.report
        .finish(checker, &sources, &results, &mut report, None)
}

/// The policy, and where it came from.
async fn installed_or_default(client: &Client) -> anyhow::Result<(Policy, String)> {
    let why = match installed_policy::read(client)
        .await
        .context("cannot look for the installed policy")?
    {
        InstalledPolicy::Found { place, text } => {
            let source = Source::of(format!("ConfigMap {place}"), text);
            let mut policy = policy_file::read(&source)
                .context("cannot use the installed policy; name another with --policy")?;
            // Its modes say what the webhook denies. An audit shows what is wrong, as the webhook's own does.
            policy.force_mode(Mode::Enforce);
            return Ok((policy, format!("the installed one, from ConfigMap {place}")));
        }
        InstalledPolicy::Forbidden { place } => format!("you may not read ConfigMap {place}"),
        InstalledPolicy::NotFound => "none is installed".into(),
    };
    Ok((
        policy_file::load(Path::new("default"))?,
        format!("default, since {why}"),
    ))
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
