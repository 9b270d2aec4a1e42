//! How a policy says that its repository is to be read.

use std::path::Path;

use anyhow::{Context, ensure};

use crate::policy::{ChartRelease, Policy};
use crate::repository::options::{DeclaredRelease, Exclusions, Options};
use crate::repository::paths::folder_of;
use crate::repository::render::helm::chart::CHART;
use crate::repository::render::helm::release::Capabilities;
use crate::repository::render::helm::remote::usual_cache;

impl Options {
    /// `file` is the policy's own, from whose folder its paths start.
    pub fn under(policy: &Policy, file: &Path) -> anyhow::Result<Options> {
        let policy_folder = folder_of(file);
        let charts = policy.lint.charts.iter();
        let charts = charts.map(|chart| declared_release(chart, &policy_folder));
        let every_workload = policy.judges_all_workloads();
        Ok(Options {
            capabilities: Capabilities {
                kubernetes_version: policy.kubernetes_version.clone(),
                api_versions: policy.api_versions.clone(),
            },
            charts: charts.collect::<Result<_, _>>()?,
            chart_cache: usual_cache(),
            repositories: policy.lint.repositories.clone(),
            clusters: policy.clusters.clone(),
            exclude: Exclusions {
                flags: Vec::new(),
                policy: policy.lint.exclude.clone(),
                policy_folder,
            },
            // In a cluster, every root's pods count against its quotas and nodes.
            every_root: every_workload || !policy.clusters.is_empty(),
            every_workload,
            ..Options::default()
        })
    }
}

fn declared_release(chart: &ChartRelease, policy_folder: &Path) -> anyhow::Result<DeclaredRelease> {
    let folder = policy_folder.join(&chart.path);
    ensure!(
        folder.join(CHART).is_file(),
        "the policy's lint.charts names {}, which has no {CHART}",
        chart.path
    );
    let mut values = Vec::new();
    for name in &chart.values {
        let file = [folder.join(name), policy_folder.join(name)]
            .into_iter()
            .find(|file| file.is_file());
        let file = file.with_context(|| {
            format!("the policy's lint.charts names the values file {name}, which is not there")
        })?;
        values.push((name.into(), file));
    }
    Ok(DeclaredRelease {
        folder,
        name: chart.release.clone(),
        namespace: chart.namespace.clone(),
        values,
    })
}
