//! A loaded policy, and what it comes to for one workload and one user.

use std::borrow::Cow;

use globset::GlobSet;

use super::baseline::Baseline;
use super::file::{Changes, Exemptions, GitOps, Lint, Mode, Override, PolicyFile};
use super::matching::{Subject, User};
use super::{custom_rules, parse};
use crate::document::{Read, Value};
use crate::model::Seconds;
use crate::model::kinds::{self, Kind, Watched};
use crate::model::selector::fits;
use crate::model::version::MinorVersion;
use crate::rules::checks::cpu_request_missing;
use crate::rules::finding::Severity;
use crate::rules::settings::{LongestExemptions, Settings};
use crate::rules::{AtAdmission, RuleSet};
use crate::text::Text;

const DEFAULT_REVERT_WINDOW: Seconds = 24 * 60 * 60;

#[derive(Clone, Debug)]
pub struct Policy {
    pub rules: RuleSet,
    /// What applies where no override matches.
    base: EffectivePolicy,
    overrides: Vec<Override>,
    pub git_ops: GitOps,
    /// How long a fault is still tolerated after it is fixed.
    pub revert_window: Seconds,
    /// Groups of files and roots that `lint` judges as one cluster.
    pub clusters: Vec<(Text, GlobSet)>,
    pub lint: Lint,
    pub exemptions: Exemptions,
    /// The version of Kubernetes that charts are rendered for.
    pub kubernetes_version: Option<String>,
    /// What charts find in the cluster, besides the usual API versions.
    pub api_versions: Vec<String>,
    /// From `--baseline`, not from the policy file.
    pub baseline: Baseline,
}

/// What applies to one workload with its autoscalers, and to one user.
#[derive(Clone, Debug)]
pub struct EffectivePolicy {
    /// The positions of the overrides that matched.
    pub overrides: Vec<usize>,
    pub mode: Mode,
    pub settings: Settings,
}

impl Policy {
    pub fn read(root: &Value) -> Read<'_, Policy> {
        let rules = RuleSet::with_custom(custom_rules::read(root)?);
        let PolicyFile {
            extends,
            changes,
            overrides,
            git_ops,
            revert_window,
            clusters,
            lint,
            mut exemptions,
        } = parse::policy_file(root, &rules)?;
        let mut base = EffectivePolicy {
            overrides: Vec::new(),
            mode: Mode::Enforce,
            settings: rules.default_settings(),
        };
        if let Some(text) = extends {
            let built_in = parse::built_in(text, &rules);
            base.apply(&built_in.changes);
            let own = exemptions.max_duration_for_budgets;
            exemptions.max_duration_for_budgets =
                own.or(built_in.exemptions.max_duration_for_budgets);
        }
        base.apply(&changes);
        base.settings.longest_exemptions = exemptions.longest();
        let mut policy = Policy {
            rules,
            base,
            overrides,
            git_ops,
            revert_window: revert_window.unwrap_or(DEFAULT_REVERT_WINDOW),
            clusters,
            lint,
            exemptions,
            kubernetes_version: None,
            api_versions: changes.cluster.api_versions,
            baseline: Baseline::default(),
        };
        if let Some(version) = changes.cluster.version {
            policy.set_kubernetes_version(version);
        }
        Ok(policy)
    }

    pub fn set_kubernetes_version(&mut self, version: String) {
        self.base.settings.cluster.version = MinorVersion::parse(&version);
        self.kubernetes_version = Some(version);
    }

    pub fn effective(&self, subject: &Subject) -> Cow<'_, EffectivePolicy> {
        let mut effective = Cow::Borrowed(&self.base);
        for (position, entry) in self.overrides.iter().enumerate() {
            if entry.matches.holds_for(subject) {
                effective.to_mut().apply(&entry.changes);
                effective.to_mut().overrides.push(position);
            }
        }
        effective
    }

    /// Whether what applies can differ between two workloads of one namespace.
    pub fn matches_objects(&self) -> bool {
        self.selects_objects()
            || self
                .overrides
                .iter()
                .any(|entry| entry.matches.kinds.is_some())
    }

    /// Whether an override has an `objectSelector`.
    pub fn selects_objects(&self) -> bool {
        self.overrides
            .iter()
            .any(|entry| entry.matches.object_selector.is_some())
    }

    pub fn with_baseline(self, baseline: Baseline) -> Policy {
        Policy { baseline, ..self }
    }

    /// Whether a workload that nothing scales can still have an error, so that `lint` must see them all.
    pub fn judges_all_workloads(&self) -> bool {
        let rule = &cpu_request_missing::RULE.id;
        let asks = |effective: &EffectivePolicy| {
            effective
                .settings
                .rule(rule)
                .param(&cpu_request_missing::ALL_WORKLOADS)
        };
        asks(&self.base)
            || self.overrides.iter().any(|entry| {
                let mut effective = self.base.clone();
                effective.apply(&entry.changes);
                asks(&effective)
            })
    }

    /// The highest severity that the rule with this id has anywhere.
    fn highest_severity(&self, rule: &str) -> Severity {
        let changes = self
            .overrides
            .iter()
            .flat_map(|entry| &entry.changes.rules.0);
        changes
            .filter(|(id, _)| id == rule)
            .filter_map(|(_, change)| change.severity)
            .fold(self.base.settings.rule(rule).severity, Severity::max)
    }

    /// A rule that it makes an error, although the webhook could never deny for it.
    pub fn error_that_cannot_deny(&self) -> Option<&Text> {
        let mut rules = self.rules.iter();
        let found = rules.find(|rule| {
            rule.admission == AtAdmission::CannotDeny
                && self.highest_severity(&rule.id) == Severity::Error
        });
        found.map(|rule| &rule.id)
    }

    /// The kinds to read from a cluster.
    pub fn kinds_needed(&self) -> Vec<&'static Kind> {
        let is_needed = |kind: &&Kind| match kind.watched {
            Watched::Always => true,
            Watched::ForRules | Watched::ForReferences => self.rules.iter().any(|rule| {
                rule.reads.contains(kind) && self.highest_severity(&rule.id) != Severity::Off
            }),
            Watched::Never => false,
        };
        kinds::ALL.iter().copied().filter(is_needed).collect()
    }

    /// Whether an error denies anywhere.
    pub fn enforces(&self) -> bool {
        self.base.mode == Mode::Enforce
            || self
                .overrides
                .iter()
                .any(|entry| entry.changes.mode == Some(Mode::Enforce))
    }

    /// Applies the webhook's `--mode`: `warn` and `audit` cap every override, and `enforce` replaces only the top-level mode.
    pub fn set_mode(&mut self, mode: Mode) {
        self.base.mode = if mode == Mode::Enforce {
            mode
        } else {
            self.base.mode.min(mode)
        };
        for entry in &mut self.overrides {
            entry.changes.mode = entry.changes.mode.map(|own| own.min(mode));
        }
    }

    /// Applies one mode everywhere, as the linter's `--mode` does.
    pub fn force_mode(&mut self, mode: Mode) {
        self.base.mode = mode;
        for entry in &mut self.overrides {
            entry.changes.mode = None;
        }
    }
}

impl Exemptions {
    pub fn longest(&self) -> LongestExemptions {
        let both = [self.max_duration, self.max_duration_for_budgets];
        LongestExemptions {
            from_anything: self.max_duration,
            from_shared_limits: both.into_iter().flatten().min(),
        }
    }

    /// Whom `user` must ask for an exemption. `None` if they may grant one themselves.
    pub fn refusing(&self, user: &User) -> Option<String> {
        let grantors = self.granted_by.as_ref()?;
        let lists =
            |patterns: &[String], name: &str| patterns.iter().any(|pattern| fits(pattern, name));
        if lists(&grantors.users, &user.name)
            || user
                .groups
                .iter()
                .any(|group| lists(&grantors.groups, group))
        {
            return None;
        }
        let members = grantors
            .groups
            .iter()
            .map(|group| format!("a member of {group}"));
        let whom: Vec<_> = members.chain(grantors.users.iter().cloned()).collect();
        Some(if whom.is_empty() {
            "whoever keeps the policy".into()
        } else {
            whom.join(" or ")
        })
    }
}

impl EffectivePolicy {
    fn apply(&mut self, changes: &Changes) {
        self.mode = changes.mode.unwrap_or(self.mode);
        let cluster = &mut self.settings.cluster;
        cluster.tolerance = changes.cluster.tolerance.unwrap_or(cluster.tolerance);
        cluster.default_window = changes
            .cluster
            .default_window_seconds
            .unwrap_or(cluster.default_window);
        cluster.requests_injected = changes
            .cluster
            .requests_injected
            .unwrap_or(cluster.requests_injected);
        for (id, change) in &changes.rules.0 {
            let Some(rule) = self.settings.rules.get_mut(id) else {
                continue;
            };
            rule.severity = change.severity.unwrap_or(rule.severity);
            rule.exemptable = change.exemptable.unwrap_or(rule.exemptable);
            rule.params.extend(change.params.iter().copied());
        }
    }
}
