//! The policy: which settings and mode apply to whom, and what becomes of a finding.

pub mod baseline;
pub mod exemption;
mod parse;
pub mod schema;

use std::borrow::Cow;

use globset::GlobSet;
use serde::Serialize;

use self::baseline::Baseline;
use crate::model::kinds::{self, Kind};
use crate::model::selector::{Labels, Selector, fits};
use crate::rules::finding::Severity;
use crate::rules::settings::Settings;
use crate::rules::{OPTIONAL_KINDS, Rule};
use crate::text::Text;

/// The policies that are built into the binary, by name.
pub const BUILT_IN: [(&str, &str); 3] = [
    ("default", include_str!("../../policies/default.yaml")),
    ("strict", include_str!("../../policies/strict.yaml")),
    ("warn-only", include_str!("../../policies/warn-only.yaml")),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Only logs and metrics
    Audit,
    /// Everything is a warning
    Warn,
    /// Errors deny
    #[default]
    Enforce,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    base: EffectivePolicy,
    overrides: Vec<Override>,
    pub git_ops: GitOps,
    /// Groups of files and roots that `lint` judges as one cluster.
    pub clusters: Vec<(Text, GlobSet)>,
    /// From `--baseline`, not from the policy file.
    pub baseline: Baseline,
}

/// What applies in one namespace, to one user.
#[derive(Clone, Debug, Default)]
pub struct EffectivePolicy {
    pub mode: Mode,
    pub settings: Settings,
}

#[derive(Clone, Debug)]
pub struct GitOps {
    pub field_managers: Vec<Text>,
    /// Their real writes to workloads are judged like their dry runs.
    pub workload_edits_warn: bool,
}

/// Who makes a request. There is none offline.
#[derive(Clone, Debug, Default)]
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug)]
struct Override {
    namespaces: Option<Vec<Text>>,
    namespace_selector: Option<Selector>,
    users: Option<Vec<Text>>,
    groups: Option<Vec<Text>>,
    change: Change,
}

#[derive(Clone, Debug, Default)]
struct Change {
    mode: Option<Mode>,
    rules: Vec<RuleChange>,
    tolerance: Option<f64>,
    default_window: Option<i64>,
    requests_injected: Option<bool>,
}

#[derive(Clone, Debug)]
struct RuleChange {
    rule: &'static Rule,
    severity: Option<Severity>,
    exemptable: Option<bool>,
    params: Vec<(&'static str, i64)>,
}

impl Default for GitOps {
    fn default() -> GitOps {
        let managers = ["kustomize-controller", "helm-controller", "argocd-controller", "argocd-application-controller"];
        GitOps { field_managers: managers.map(Text::from).into(), workload_edits_warn: false }
    }
}

impl Policy {
    /// What applies in `namespace`. `labels` are its labels, where the Namespace is known.
    pub fn effective(&self, namespace: &str, labels: Option<&Labels>, user: Option<&User>) -> Cow<'_, EffectivePolicy> {
        let mut effective = Cow::Borrowed(&self.base);
        for entry in self.overrides.iter().filter(|entry| entry.matches(namespace, labels, user)) {
            entry.change.apply(effective.to_mut());
        }
        effective
    }

    pub fn with_baseline(self, baseline: Baseline) -> Policy {
        Policy { baseline, ..self }
    }

    /// The first group with a glob that matches `path` or a folder above it.
    pub fn cluster_of(&self, path: &std::path::Path) -> Option<Text> {
        let holds = |globs: &GlobSet| {
            path.ancestors().any(|path| !path.as_os_str().is_empty() && (globs.is_match(path) || globs.is_match(path.join(""))))
        };
        self.clusters.iter().find(|(_, globs)| holds(globs)).map(|(name, _)| name.clone())
    }

    /// Whether `rule` is on anywhere.
    pub fn runs(&self, rule: &Rule) -> bool {
        let overridden = self
            .overrides
            .iter()
            .flat_map(|entry| &entry.change.rules)
            .filter(|change| change.rule.is(rule))
            .filter_map(|change| change.severity);
        overridden.chain([self.base.settings.rule(rule).severity]).any(|severity| severity != Severity::Off)
    }

    /// The kinds to read from a cluster. ReplicaSets are many, and belong to their Deployments.
    pub fn kinds_needed(&self) -> Vec<&'static Kind> {
        let is_needed = |kind: &Kind| {
            OPTIONAL_KINDS
                .iter()
                .find(|(optional, _)| *optional == kind)
                .is_none_or(|(_, rules)| rules.iter().any(|rule| self.runs(rule)))
        };
        kinds::ALL.iter().copied().filter(|kind| **kind != kinds::REPLICA_SET && is_needed(kind)).collect()
    }

    /// Whether an error denies anywhere.
    pub fn enforces(&self) -> bool {
        self.base.mode == Mode::Enforce || self.overrides.iter().any(|entry| entry.change.mode == Some(Mode::Enforce))
    }

    /// Applies the webhook's `--mode`: `warn` and `audit` cap every override, and `enforce` replaces only the top-level mode.
    pub fn set_mode(&mut self, mode: Mode) {
        self.base.mode = if mode == Mode::Enforce { mode } else { self.base.mode.min(mode) };
        for entry in &mut self.overrides {
            entry.change.mode = entry.change.mode.map(|own| own.min(mode));
        }
    }

    /// Applies one mode everywhere, as the linter's `--mode` does.
    pub fn force_mode(&mut self, mode: Mode) {
        self.base.mode = mode;
        self.overrides.iter_mut().for_each(|entry| entry.change.mode = None);
    }
}

impl Override {
    fn matches(&self, namespace: &str, labels: Option<&Labels>, user: Option<&User>) -> bool {
        let any_fits = |patterns: &[Text], name: &str| patterns.iter().any(|pattern| fits(pattern, name));
        let by_name = || Labels(vec![("kubernetes.io/metadata.name".into(), namespace.into())]);
        self.namespaces.as_ref().is_none_or(|patterns| any_fits(patterns, namespace))
            && self
                .namespace_selector
                .as_ref()
                .is_none_or(|selector| labels.map_or_else(|| selector.matches(&by_name()), |labels| selector.matches(labels)))
            && self.users.as_ref().is_none_or(|patterns| user.is_some_and(|user| any_fits(patterns, &user.name)))
            && self
                .groups
                .as_ref()
                .is_none_or(|patterns| user.is_some_and(|user| user.groups.iter().any(|group| any_fits(patterns, group))))
    }
}

impl Change {
    fn apply(&self, effective: &mut EffectivePolicy) {
        effective.mode = self.mode.unwrap_or(effective.mode);
        let cluster = &mut effective.settings.cluster;
        cluster.tolerance = self.tolerance.unwrap_or(cluster.tolerance);
        cluster.default_window = self.default_window.unwrap_or(cluster.default_window);
        cluster.requests_injected = self.requests_injected.unwrap_or(cluster.requests_injected);
        for change in &self.rules {
            let rule = &mut effective.settings.rules[change.rule.position()];
            rule.severity = change.severity.unwrap_or(rule.severity);
            rule.exemptable = change.exemptable.unwrap_or(rule.exemptable);
            rule.params.extend(&change.params);
        }
    }
}
