//! `scaleguard serve`.

mod args;
mod certificates;
mod policy;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tracing_subscriber::EnvFilter;

pub use self::args::Args;
use self::policy::{PolicyLoader, PolicyReloader};
use super::status::Status;
use crate::admission::journal::queue::Queue;
use crate::cluster::cache::Cache;
use crate::cluster::hedged::HedgedClient;
use crate::cluster::lease::Election;
use crate::cluster::live::Live;
use crate::cluster::tasks::Tasks;
use crate::cluster::watch::Watches;
use crate::cluster::{cut_events, unread, version};
use crate::model::kinds;
use crate::server::metrics::Metrics;
use crate::server::reload::{FILE_POLL, keep_current};
use crate::server::reviewer::Reviewer;
use crate::server::routes::{self, App};
use crate::server::{auditor, listener};
use crate::usage::refresh::Refresher;

const MOST_CUTS_WAITING: usize = 256;

pub async fn run(args: Args) -> anyhow::Result<Status> {
    // Otherwise what is freed while the objects are read would stay resident, and add a fifth to the peak.
    // A burst of 1 MB reviews then takes half the memory too, but up to twice the time.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| "info,kube=error,kube_client=off".into());
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .init();
    let args = Arc::new(args);
    let metrics = Metrics::new();
    let mut loader = PolicyLoader::default();
    let policy = loader.load(&args)?;
    let uses_cluster = args.objects.is_empty() && (args.connection.is_named() || !args.dev);
    let hedged = if uses_cluster {
        Some(Arc::new(HedgedClient::new(
            args.connection.config().await?,
        )?))
    } else {
        None
    };
    let default_namespace = hedged
        .as_ref()
        .map(|hedged| hedged.client().default_namespace().to_owned());
    let namespace = args.namespace.as_deref().or(default_namespace.as_deref());
    let cluster = hedged.as_ref().zip(namespace);
    let tasks = Tasks::default();
    let tls = args.certificates.start(cluster, &metrics, &tasks)?;
    let cache = Arc::new(Cache::default());
    if !args.objects.is_empty() {
        let index = args.read_objects(&policy)?;
        cache.update(|state| state.index = index);
    }

    let mut watches = None;
    let mut queue = None;
    let (cuts, to_announce) = tokio::sync::mpsc::channel(MOST_CUTS_WAITING);
    if let Some((hedged, namespace)) = cluster {
        let permissions = &metrics.permissions;
        watches = Some(Watches::start(
            hedged,
            &cache,
            permissions,
            &tasks,
            &args.kinds_to_watch(&policy),
        ));
        let journal = format!("{}-journal", args.lease.as_deref().unwrap_or("scaleguard"));
        let live = Live::new(
            hedged,
            &cache,
            permissions,
            &tasks,
            metrics.requests.clone(),
            namespace,
            journal,
        );
        tasks.spawn("the reads by name", unread::keep_current(live.clone()));
        tasks.spawn(
            "the Events of cuts",
            cut_events::announce(hedged.clone(), permissions.clone(), to_announce),
        );
        let (submissions, task) = Queue::new(live);
        tasks.spawn("the journal's rounds", task);
        queue = Some(submissions);
    }
    let reviewer = Arc::new(Reviewer::new(policy, cache, queue, metrics, cuts));
    start_background_work(&args, &reviewer, cluster, &tasks)?;
    let mut reloader = PolicyReloader {
        args: args.clone(),
        loader,
        reviewer: reviewer.clone(),
        watches,
    };
    let failed = reviewer.metrics.reload_failed("policy");
    tasks.spawn(
        "the policy's reload",
        keep_current("policy", FILE_POLL, failed, move || {
            std::future::ready(reloader.reload())
        }),
    );

    let app = Arc::new(App::new(reviewer, tls.clone()));
    let https = args.bind(args.listen, 8443)?;
    let health = args.bind(args.health_listen, 8080)?;
    let terminated = terminated()?;
    tracing::info!(https = %https.local_addr()?, health = %health.local_addr()?, "listening");
    tasks.spawn(
        "the health listener",
        listener::serve(
            health,
            None,
            routes::health(app.clone()),
            std::future::pending(),
        ),
    );
    let stop = async {
        tokio::select! {
            () = terminated => {
                tracing::info!("stopping: unready, and serving a little longer");
                app.draining.store(true, Ordering::Relaxed);
                tokio::time::sleep(args.shutdown_delay).await;
            }
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    tokio::select! {
        () = listener::serve(https, Some(tls), routes::admission(app.clone()), stop) => Ok(Status::Clean),
        task = tasks.first_to_end() => anyhow::bail!("{task} has ended, so this replica must be restarted"),
    }
}

fn start_background_work(
    args: &Arc<Args>,
    reviewer: &Arc<Reviewer>,
    cluster: Option<(&Arc<HedgedClient>, &str)>,
    tasks: &Tasks,
) -> anyhow::Result<()> {
    if let Some((client, namespace)) = cluster {
        tasks.spawn(
            "the read of the Kubernetes version",
            version::keep_current(client.clone(), reviewer.cache.clone()),
        );
        let lease = args.lease.as_ref().map(|name| {
            Election::new(
                client,
                namespace,
                name,
                reviewer.metrics.permissions.clone(),
            )
        });
        tasks.spawn(
            "the audit",
            auditor::run(
                reviewer.clone(),
                client.clone(),
                lease,
                args.audit_interval,
                !args.no_policy_reports,
            ),
        );
    }
    let (with_policy, leader) = (reviewer.clone(), reviewer.metrics.leader.clone());
    let refresher = Refresher {
        is_wanted: Box::new(move || with_policy.policy().kinds_needed().contains(&&kinds::USAGE)),
        is_leader: Box::new(move || leader.get() == 1),
        cache: reviewer.cache.clone(),
        health: reviewer.metrics.usage.clone(),
    };
    if let Some(prometheus) = args.prometheus.connect()? {
        let interval = args.usage_interval.unwrap_or(Duration::from_secs(3600));
        tasks.spawn(
            "the measuring of budgets",
            crate::server::measurer::run(reviewer.clone(), prometheus.clone(), interval),
        );
        tasks.spawn(
            "the refresh of usage",
            refresher.poll_prometheus(prometheus, interval),
        );
    } else if let Some((client, _)) = cluster {
        tasks.spawn(
            "the refresh of usage",
            refresher.sample_metrics_api(
                client.clone(),
                reviewer.metrics.permissions.clone(),
                args.usage_interval.unwrap_or(Duration::from_secs(60)),
            ),
        );
    }
    Ok(())
}

#[cfg(unix)]
fn terminated() -> std::io::Result<impl Future<Output = ()>> {
    let mut signal = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    Ok(async move { signal.recv().await.unwrap_or_default() })
}

#[cfg(not(unix))]
fn terminated() -> std::io::Result<impl Future<Output = ()>> {
    Ok(std::future::pending())
}
