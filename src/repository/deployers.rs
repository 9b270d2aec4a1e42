//! Turns deployers into the roots that they deploy.

use super::argocd::{application, application_set};
use super::cache::RepositoryCache;
use super::deployer::{Deployer, Kind, NotRendered};
use super::flux::{helm_release, kustomization};
use super::not_read::{NotRead, Subject};
use super::root::Root;
use crate::text::Text;

/// A chain of deployers that renames what it deploys in each round would otherwise never end.
const DEEPEST: usize = 10;

#[derive(Default)]
pub struct Plan {
    pub roots: Vec<Root>,
    pub unrendered: Vec<Unrendered>,
}

pub struct Unrendered {
    pub not_read: NotRead,
    /// The names that its workloads are likely to be named after.
    pub names: Vec<Text>,
}

impl Plan {
    pub fn of(deployers: &[Deployer], cache: &RepositoryCache) -> Plan {
        let mut plan = Plan::default();
        for deployer in deployers {
            plan.add(deployer, cache);
        }
        plan
    }

    fn add(&mut self, deployer: &Deployer, cache: &RepositoryCache) {
        let roots = match deployer.kind {
            _ if deployer.lineage.depth > DEEPEST => vec![Err(NotRendered::TooDeep(DEEPEST))],
            Kind::Application => application::roots(deployer, cache),
            Kind::Kustomization => kustomization::root(deployer, cache).into_iter().collect(),
            Kind::HelmRelease => helm_release::root(deployer, cache).into_iter().collect(),
            Kind::ApplicationSet => {
                let (applications, problems) = application_set::applications(deployer, cache);
                for application in &applications {
                    self.add(application, cache);
                }
                problems.into_iter().map(Err).collect()
            }
        };
        for root in roots {
            match root {
                Ok(root) => self.roots.push(root),
                Err(reason) => self.unrendered.push(Unrendered {
                    not_read: NotRead::new(deployer.subject.clone(), reason),
                    names: workload_names(deployer),
                }),
            }
        }
    }
}

fn workload_names(deployer: &Deployer) -> Vec<Text> {
    let Subject { name, .. } = &deployer.subject;
    let paths: [&[&str]; 5] = [
        &["releaseName"],
        &["values", "fullnameOverride"],
        &["chart", "spec", "chart"],
        &["source", "chart"],
        &["source", "helm", "releaseName"],
    ];
    let mut names = vec![name.clone()];
    names.extend(paths.iter().map(|path| deployer.spec().at(path).to_text()));
    names.retain(|name| !name.is_empty());
    names
}
