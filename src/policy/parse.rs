//! Reads a policy document. Every unknown key is an error, so that a slip cannot switch a check off.

use globset::{Glob, GlobSet};

use super::file::{
    API_VERSION, BUILT_IN, Changes, ChartRelease, ClusterChanges, Exemptions, GitOps, Grantors,
    KIND, LONGEST_DEFAULT_WINDOW, Lint, Match, Mode, Override, PolicyFile, RuleChange, RuleChanges,
    WorkloadEdits, keys_of,
};
use super::scalars::{choice, severity};
use crate::document::{Read, Value, yaml};
use crate::model::Seconds;
use crate::model::decode::only_keys;
use crate::model::selector::Selector;
use crate::rules::params::{AnyParam, ParamValue};
use crate::rules::{Rule, RuleSet};
use crate::text;

pub fn policy_file<'a>(root: &'a Value, rules: &RuleSet) -> Read<'a, PolicyFile> {
    only_keys(root, &keys_of::<PolicyFile>())?;
    choice(root.get("apiVersion"), &[(API_VERSION, ())])?;
    choice(root.get("kind"), &[(KIND, ())])?;
    let mut overrides = Vec::new();
    for entry in root.get("overrides").list()? {
        overrides.push(read_override(entry, rules)?);
    }
    let mut clusters = Vec::new();
    for (name, patterns) in root.get("clusters").map()?.entries() {
        clusters.push((name.clone(), globs(patterns)?));
    }
    Ok(PolicyFile {
        extends: choice(root.get("extends"), &BUILT_IN)?,
        overrides,
        clusters,
        exemptions: exemptions(root.get("exemptions"))?,
        lint: lint(root.get("lint"))?,
        git_ops: git_ops(root.get("gitOps"))?,
        revert_window: root
            .get("revertWindow")
            .present()
            .map(duration)
            .transpose()?,
        changes: changes(root, rules)?,
    })
}

/// `text` is one of [`BUILT_IN`].
pub fn built_in(text: &str, rules: &RuleSet) -> PolicyFile {
    let documents = yaml::parse(text).expect("a built-in policy is YAML");
    policy_file(&documents[0], rules).expect("a built-in policy is valid")
}

fn strings(list: &Value) -> Read<'_, Option<Vec<String>>> {
    if list.is_null() {
        return Ok(None);
    }
    Ok(Some(list.texts()?.into_iter().map(String::from).collect()))
}

fn globs(list: &Value) -> Read<'_, GlobSet> {
    let patterns = list.texts()?;
    let globs: Result<Vec<_>, _> = patterns
        .iter()
        .map(|pattern| Glob::new(pattern.trim_start_matches("./")))
        .collect();
    globs
        .and_then(GlobSet::new)
        .map_err(|error| list.mismatch(format!("holds a bad glob: {error}")))
}

fn exemptions(map: &Value) -> Read<'_, Exemptions> {
    only_keys(map, &keys_of::<Exemptions>())?;
    let mut granted_by = None;
    if let Some(grantors) = map.get("grantedBy").present() {
        only_keys(grantors, &keys_of::<Grantors>())?;
        granted_by = Some(Grantors {
            users: strings(grantors.get("users"))?.unwrap_or_default(),
            groups: strings(grantors.get("groups"))?.unwrap_or_default(),
        });
    }
    let duration_at = |key| map.get(key).present().map(duration).transpose();
    Ok(Exemptions {
        max_duration: duration_at("maxDuration")?,
        max_duration_for_budgets: duration_at("maxDurationForBudgets")?,
        granted_by,
    })
}

fn lint(map: &Value) -> Read<'_, Lint> {
    only_keys(map, &keys_of::<Lint>())?;
    let mut charts = Vec::new();
    for entry in map.get("charts").list()? {
        only_keys(entry, &keys_of::<ChartRelease>())?;
        let text = |key| Ok(entry.get(key).text()?.map(String::from));
        charts.push(ChartRelease {
            path: text("path")?.ok_or_else(|| entry.mismatch("has no path"))?,
            release: text("release")?,
            namespace: text("namespace")?,
            values: strings(entry.get("values"))?.unwrap_or_default(),
        });
    }
    Ok(Lint {
        exclude: strings(map.get("exclude"))?.unwrap_or_default(),
        charts,
        repositories: strings(map.get("repositories"))?.unwrap_or_default(),
    })
}

/// Without quotes, YAML would read 1.30 as the number 1.3.
fn kubernetes_version(value: &Value) -> Read<'_, Option<String>> {
    match value.as_str() {
        None if value.is_null() => Ok(None),
        Some(version) if text::is_kubernetes_version(version) => Ok(Some(version.into())),
        _ => Err(value.mismatch(format!(
            "must be a version in quotes, such as \"1.34\", not {value}"
        ))),
    }
}

fn git_ops(map: &Value) -> Read<'_, GitOps> {
    only_keys(map, &keys_of::<GitOps>())?;
    let default = GitOps::default();
    let edits = [
        ("enforce", WorkloadEdits::Enforce),
        ("warn", WorkloadEdits::Warn),
    ];
    Ok(GitOps {
        field_managers: strings(map.get("fieldManagers"))?.unwrap_or(default.field_managers),
        workload_edits: choice(map.get("workloadEdits"), &edits)?.unwrap_or(default.workload_edits),
    })
}

fn read_override<'a>(map: &'a Value, rules: &RuleSet) -> Read<'a, Override> {
    only_keys(map, &keys_of::<Override>())?;
    let matches = only_keys(map.get("match"), &keys_of::<Match>())?;
    if matches.entries().iter().all(|(_, value)| value.is_null()) {
        return Err(
            map.mismatch("needs a match with namespaces, namespaceSelector, kinds, objectSelector, users or groups")
        );
    }
    for key in ["version", "apiVersions"] {
        if let Some(value) = map.at(&["cluster", key]).present() {
            return Err(
                value.mismatch("holds for the whole cluster: move it to the top-level cluster")
            );
        }
    }
    Ok(Override {
        matches: Match {
            namespaces: strings(matches.get("namespaces"))?,
            namespace_selector: selector(matches.get("namespaceSelector"))?,
            kinds: strings(matches.get("kinds"))?,
            object_selector: selector(matches.get("objectSelector"))?,
            users: strings(matches.get("users"))?,
            groups: strings(matches.get("groups"))?,
        },
        changes: changes(map, rules)?,
    })
}

fn selector(map: &Value) -> Read<'_, Option<Selector>> {
    only_keys(map, &["matchLabels", "matchExpressions"])?;
    map.present().map(Selector::read).transpose()
}

fn changes<'a>(map: &'a Value, rules: &RuleSet) -> Read<'a, Changes> {
    let cluster = cluster_changes(map.get("cluster"))?;
    let mode = choice(
        map.get("mode"),
        &[
            ("enforce", Mode::Enforce),
            ("warn", Mode::Warn),
            ("audit", Mode::Audit),
        ],
    )?;
    let mut changed = Vec::new();
    for (id, settings) in map.get("rules").map()?.entries() {
        let rule = rules
            .find(id)
            .map_err(|advice| settings.mismatch(format!("is not a rule; {advice}")))?;
        changed.push((id.clone(), rule_change(rule, settings)?));
    }
    Ok(Changes {
        mode,
        rules: RuleChanges(changed),
        cluster,
    })
}

fn cluster_changes(map: &Value) -> Read<'_, ClusterChanges> {
    only_keys(map, &keys_of::<ClusterChanges>())?;
    let tolerance = map.get("tolerance").number()?;
    if tolerance.is_some_and(|tolerance| !(0.0..1.0).contains(&tolerance)) {
        return Err(map
            .get("tolerance")
            .mismatch("must be at least 0 and below 1, as in 0.1 for 10%"));
    }
    let window = map.get("defaultWindowSeconds");
    let default_window_seconds = window.int()?;
    if default_window_seconds
        .is_some_and(|seconds| !(0..=LONGEST_DEFAULT_WINDOW).contains(&seconds))
    {
        return Err(window.mismatch(format!("must be from 0 to {LONGEST_DEFAULT_WINDOW}")));
    }
    Ok(ClusterChanges {
        tolerance,
        default_window_seconds,
        requests_injected: map.get("requestsInjected").bool()?,
        version: kubernetes_version(map.get("version"))?,
        api_versions: strings(map.get("apiVersions"))?.unwrap_or_default(),
    })
}

fn rule_change<'a>(rule: &Rule, map: &'a Value) -> Read<'a, RuleChange> {
    let mut keys = vec!["severity", "exemptable"];
    keys.extend(rule.params.iter().map(AnyParam::name));
    only_keys(map, &keys)?;
    let mut change = RuleChange {
        severity: severity(map.get("severity"))?,
        exemptable: map.get("exemptable").bool()?,
        params: Vec::new(),
    };
    for param in rule.params {
        if let Some(value) = param_value(param, map.get(param.name()))? {
            change.params.push((param.name(), value));
        }
    }
    Ok(change)
}

fn param_value<'a>(param: &AnyParam, value: &'a Value) -> Read<'a, Option<ParamValue>> {
    if value.is_null() {
        return Ok(None);
    }
    match param {
        AnyParam::Switch(_) => Ok(value.bool()?.map(ParamValue::Switch)),
        AnyParam::Number(_) => match value.int()? {
            Some(..0) => Err(value.mismatch("must not be negative")),
            number => Ok(number.map(ParamValue::Number)),
        },
        AnyParam::Duration(_) => Ok(Some(ParamValue::Duration(duration(value)?))),
    }
}

fn duration(value: &Value) -> Read<'_, Seconds> {
    text::parse_duration(&value.to_text()).ok_or_else(|| {
        value.mismatch(format!(
            "must be a duration such as 90s, 24h or 7d, not {value}"
        ))
    })
}
