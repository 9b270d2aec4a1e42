//! What a text speaks of. It decides whether a root is worth rendering, and whether a failure to read one matters.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::declarations;

#[derive(Clone, Copy, Debug, Default)]
pub struct Mentions {
    /// An autoscaler, a VPA or a Canary, if only in a patch.
    pub scaling: bool,
    /// An autoscaler's own fields, which show one even where its kind is misspelt or computed.
    pub autoscaler_fields: bool,
    /// A budget, a claim on one, or any other object or annotation of ours.
    pub claim: bool,
    pub workload: bool,
    pub limit_range: bool,
    /// An Application, an ApplicationSet, a Flux Kustomization, or a HelmRelease whose chart may be in this repository.
    pub deployer: bool,
    pub helm_release: bool,
    /// A ConfigMap or a GitRepository, which Flux looks up by name.
    pub flux_input: bool,
}

static KIND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"kind["']?[ \t]*:[ \t]*["']?([A-Z][A-Za-z]+)"#).expect("the pattern is valid")
});

impl Mentions {
    pub fn of(text: &str) -> Mentions {
        let mut kinds: Vec<_> = KIND
            .find_iter(text)
            .map(|found| last_word(found.as_str()))
            .collect();
        kinds.sort_unstable();
        kinds.dedup();
        let has = |wanted: &[&str]| wanted.iter().any(|kind| kinds.contains(kind));

        let autoscaler_fields =
            text.contains("scaleTargetRef") && !has(&["CustomResourceDefinition"]);
        let helm_release = has(&["HelmRelease"]);
        Mentions {
            scaling: autoscaler_fields
                || has(&[
                    "HorizontalPodAutoscaler",
                    "ScaledObject",
                    "ScaledJob",
                    "HTTPScaledObject",
                ])
                || has(&["VerticalPodAutoscaler", "Canary"]),
            autoscaler_fields: autoscaler_fields && text.contains("maxReplica"),
            claim: text.contains(declarations::PREFIX) || has(&["DownstreamBudget"]),
            workload: has(&["Deployment", "StatefulSet", "Rollout", "DeploymentConfig"]),
            limit_range: has(&["LimitRange"]),
            deployer: (has(&["Application", "ApplicationSet"]) && text.contains("argoproj.io/"))
                || (has(&["Kustomization"]) && text.contains("kustomize.toolkit.fluxcd.io/v"))
                || (helm_release && has(&["GitRepository"])),
            helm_release,
            flux_input: has(&["ConfigMap", "GitRepository"]),
        }
    }

    pub fn and(self, other: Mentions) -> Mentions {
        Mentions {
            scaling: self.scaling || other.scaling,
            autoscaler_fields: self.autoscaler_fields || other.autoscaler_fields,
            claim: self.claim || other.claim,
            workload: self.workload || other.workload,
            limit_range: self.limit_range || other.limit_range,
            deployer: self.deployer || other.deployer,
            helm_release: self.helm_release || other.helm_release,
            flux_input: self.flux_input || other.flux_input,
        }
    }
}

fn last_word(text: &str) -> &str {
    text.rsplit(|c: char| !c.is_ascii_alphabetic())
        .next()
        .unwrap_or_default()
}
