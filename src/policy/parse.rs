//! Reads a policy document. Every unknown key is an error, so that a slip cannot switch a check off.

use globset::{Glob, GlobSet};

use super::{Change, GitOps, Mode, Override, Policy, RuleChange};
use crate::document::{Data, Read, Value};
use crate::model::autoscaler::LONGEST_WINDOW;
use crate::model::decode::only_keys;
use crate::model::selector::Selector;
use crate::rules::finding::Severity;
use crate::rules::settings::{Param, ParamKind};
use crate::rules::{self, Rule};
use crate::text;

impl Policy {
    pub fn read(root: &Value) -> Read<'_, Policy> {
        only_keys(root, &["apiVersion", "kind", "metadata", "mode", "rules", "cluster", "overrides", "gitOps", "clusters"])?;
        choice(root.get("apiVersion"), &[("scaleguard.dev/v1alpha1", ())])?;
        choice(root.get("kind"), &[("Policy", ())])?;
        let overrides = root.get("overrides").list()?.iter().map(read_override).collect::<Read<_>>()?;
        let mut policy = Policy {
            overrides,
            clusters: root
                .get("clusters")
                .map()?
                .entries()
                .iter()
                .map(|(name, list)| Ok((name.clone(), globs(list)?)))
                .collect::<Read<_>>()?,
            git_ops: git_ops(root.get("gitOps"))?,
            ..Policy::default()
        };
        change(root)?.apply(&mut policy.base);
        Ok(policy)
    }
}

fn choice<'a, T: Copy>(node: &'a Value, choices: &[(&str, T)]) -> Read<'a, Option<T>> {
    let Some(written) = node.present().map(Value::to_text) else { return Ok(None) };
    let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
    let chosen = choices.iter().find(|(name, _)| *name == written);
    chosen
        .map(|(_, value)| Some(*value))
        .ok_or_else(|| node.mismatch(format!("cannot be {node}; {}", text::suggest(&written, &names))))
}

fn globs(list: &Value) -> Read<'_, GlobSet> {
    let each = list.texts()?.into_iter().map(|pattern| Glob::new(pattern.trim_start_matches("./")));
    each.collect::<Result<Vec<_>, _>>()
        .and_then(GlobSet::new)
        .map_err(|error| list.mismatch(format!("holds a bad glob: {error}")))
}

fn git_ops(node: &Value) -> Read<'_, GitOps> {
    only_keys(node, &["fieldManagers", "workloadEdits"])?;
    Ok(GitOps {
        field_managers: node.get("fieldManagers").present().map_or_else(|| Ok(GitOps::default().field_managers), Value::texts)?,
        workload_edits_warn: choice(node.get("workloadEdits"), &[("enforce", false), ("warn", true)])?.unwrap_or(false),
    })
}

fn read_override(node: &Value) -> Read<'_, Override> {
    only_keys(node, &["match", "mode", "rules", "cluster"])?;
    let matcher = only_keys(node.get("match"), &["namespaces", "namespaceSelector", "users", "groups"])?;
    if matcher.entries().iter().all(|(_, value)| value.is_null()) {
        return Err(node.mismatch("needs a match with namespaces, namespaceSelector, users or groups"));
    }
    let patterns = |key| matcher.get(key).present().map(Value::texts).transpose();
    let selector = only_keys(matcher.get("namespaceSelector"), &["matchLabels", "matchExpressions"])?;
    Ok(Override {
        namespaces: patterns("namespaces")?,
        namespace_selector: selector.present().map(Selector::read).transpose()?,
        users: patterns("users")?,
        groups: patterns("groups")?,
        change: change(node)?,
    })
}

fn change(node: &Value) -> Read<'_, Change> {
    let cluster = only_keys(node.get("cluster"), &["tolerance", "defaultWindowSeconds", "requestsInjected"])?;
    let (tolerance, default_window) = (cluster.get("tolerance").number()?, cluster.get("defaultWindowSeconds").int()?);
    if tolerance.is_some_and(|tolerance| !(0.0..1.0).contains(&tolerance)) {
        return Err(cluster.get("tolerance").mismatch("must be at least 0 and below 1, as in 0.1 for 10%"));
    }
    if default_window.is_some_and(|seconds| !(0..=24 * LONGEST_WINDOW).contains(&seconds)) {
        return Err(cluster.get("defaultWindowSeconds").mismatch("must be from 0 to 86400"));
    }
    let rules = node.get("rules").map()?.entries().iter().map(|(id, settings)| {
        rule_change(rules::find(id).map_err(|hint| settings.mismatch(format!("is not a rule; {hint}")))?, settings)
    });
    Ok(Change {
        mode: choice(node.get("mode"), &[("enforce", Mode::Enforce), ("warn", Mode::Warn), ("audit", Mode::Audit)])?,
        rules: rules.collect::<Read<_>>()?,
        tolerance,
        default_window,
        requests_injected: cluster.get("requestsInjected").bool()?,
    })
}

fn rule_change<'a>(rule: &'static Rule, node: &'a Value) -> Read<'a, RuleChange> {
    let keys: Vec<_> = ["severity", "exemptable"].into_iter().chain(rule.params.iter().map(|param| param.name)).collect();
    only_keys(node, &keys)?;
    let severity = match node.get("severity").value {
        // YAML 1.1 reads an unquoted `off` as false.
        Data::Bool(false) => Some(Severity::Off),
        _ => choice(
            node.get("severity"),
            &[Severity::Error, Severity::Warning, Severity::Off].map(|severity| (severity.word(), severity)),
        )?,
    };
    let params = rule
        .params
        .iter()
        .filter_map(|param| Some(value(param, node.get(param.name)).transpose()?.map(|value| (param.name, value))));
    Ok(RuleChange { rule, severity, exemptable: node.get("exemptable").bool()?, params: params.collect::<Read<_>>()? })
}

fn value<'a>(param: &Param, node: &'a Value) -> Read<'a, Option<i64>> {
    match param.kind {
        ParamKind::Switch => Ok(node.bool()?.map(i64::from)),
        ParamKind::Number if node.int()?.is_some_and(|number| number < 0) => Err(node.mismatch("must not be negative")),
        ParamKind::Number => node.int(),
        ParamKind::Duration => node
            .present()
            .map(|node| {
                text::parse_duration(&node.to_text())
                    .ok_or_else(|| node.mismatch(format!("must be a duration such as 90s, 24h or 7d, not {node}")))
            })
            .transpose(),
    }
}
