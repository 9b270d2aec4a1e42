//! What a policy file holds. Its JSON Schema and the keys that the parser accepts are both derived from these types.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use globset::GlobSet;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::json;

use super::custom_rules;
use crate::model::Seconds;
use crate::model::selector::Selector;
use crate::rules::finding::Severity;
use crate::rules::params::{AnyParam, ParamValue};
use crate::rules::{Rule, RuleSet};
use crate::text::Text;

/// The policies that are built into the binary, by name.
pub const BUILT_IN: [(&str, &str); 4] = [
    ("default", include_str!("../../policies/default.yaml")),
    (
        "recommended",
        include_str!("../../policies/recommended.yaml"),
    ),
    ("strict", include_str!("../../policies/strict.yaml")),
    ("warn-only", include_str!("../../policies/warn-only.yaml")),
];

pub const API_VERSION: &str = "scaleguard.dev/v1alpha1";
pub const KIND: &str = "Policy";
pub const LONGEST_DEFAULT_WINDOW: Seconds = 86_400;

#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(title = "scaleguard policy", default, deny_unknown_fields, rename_all = "camelCase", transform = add_other_fields)]
pub struct PolicyFile {
    /// The built-in policy that this one starts from: default, unless you name another.
    #[schemars(skip_serializing_if = "Option::is_none", schema_with = "built_in_name")]
    pub extends: Option<&'static str>,
    #[schemars(flatten)]
    pub changes: Changes,
    /// Each changes mode, rules or cluster where every key of its match fits. Later entries win.
    pub overrides: Vec<Override>,
    pub git_ops: GitOps,
    /// How long the webhook still tolerates an error after it is fixed, and counts a claim after it is removed. 24h by default; 0s turns both off.
    #[schemars(with = "Option<String>")]
    pub revert_window: Option<Seconds>,
    /// Groups of files and roots that lint checks as one cluster, each with its globs.
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    pub clusters: Vec<(Text, GlobSet)>,
    pub lint: Lint,
    pub exemptions: Exemptions,
}

/// Limits on the ignore annotation. All are unset by default.
#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Exemptions {
    /// An exemption that ends later than this from now, or never, is void.
    #[schemars(with = "Option<String>")]
    pub max_duration: Option<Seconds>,
    /// The same, for an exemption from a DownstreamBudget or from a Namespace's limit.
    #[schemars(with = "Option<String>")]
    pub max_duration_for_budgets: Option<Seconds>,
    /// The users and groups whom the webhook lets add or extend an exemption.
    pub granted_by: Option<Grantors>,
}

/// A user may be listed, or in a listed group. In a name, * stands for any run of characters.
#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(default, deny_unknown_fields)]
pub struct Grantors {
    pub users: Vec<String>,
    pub groups: Vec<String>,
}

/// What lint reads, and how it renders it. Paths start from the policy file's folder.
#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(default, deny_unknown_fields)]
pub struct Lint {
    /// Patterns, as in .gitignore, for what to leave out.
    pub exclude: Vec<String>,
    /// How charts are installed. A chart that is listed here is not also rendered with its defaults.
    pub charts: Vec<ChartRelease>,
    /// The addresses by which Argo CD and Flux know this repository, besides its Git remotes.
    pub repositories: Vec<String>,
}

#[derive(Clone, Debug, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct ChartRelease {
    /// The chart's folder.
    pub path: String,
    /// The release's name. The chart's by default.
    pub release: Option<String>,
    /// The release's namespace.
    pub namespace: Option<String>,
    /// Values files, from the chart's folder or else from the policy's. Later ones win.
    #[schemars(default)]
    pub values: Vec<String>,
}

// What differs from the default policy. A doc comment here would end up in the schema, as the
// description of each type that this is flattened into.
#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(default)]
pub struct Changes {
    /// What an error does: enforce (the default) denies, warn warns, and audit only logs.
    pub mode: Option<Mode>,
    /// By rule id: its severity (error, warning or off), whether it is exemptable, and its parameters.
    pub rules: RuleChanges,
    pub cluster: ClusterChanges,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, JsonSchema, clap::ValueEnum,
)]
#[schemars(rename_all = "lowercase")]
pub enum Mode {
    /// Only logs and metrics.
    Audit,
    /// Everything is a warning.
    Warn,
    /// Errors deny.
    #[default]
    Enforce,
}

/// By rule id.
#[derive(Clone, Debug, Default)]
pub struct RuleChanges(pub Vec<(Text, RuleChange)>);

#[derive(Clone, Debug, Default)]
pub struct RuleChange {
    pub severity: Option<Severity>,
    pub exemptable: Option<bool>,
    pub params: Vec<(&'static str, ParamValue)>,
}

/// Facts about the cluster that no manifest shows.
#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(deny_unknown_fields, rename_all = "camelCase")]
pub struct ClusterChanges {
    /// The HPA controller's --horizontal-pod-autoscaler-tolerance. 0.1 by default.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub tolerance: Option<f64>,
    /// Its --horizontal-pod-autoscaler-downscale-stabilization, in seconds. 300 by default.
    #[schemars(range(min = 0, max = LONGEST_DEFAULT_WINDOW))]
    pub default_window_seconds: Option<Seconds>,
    /// Whether a mutating webhook gives pods their requests. The rules that need those are then unchecked.
    pub requests_injected: Option<bool>,
    /// The version of Kubernetes for charts and for feature-unavailable, in quotes: "1.34". Not for overrides.
    pub version: Option<String>,
    /// API versions that charts find in the cluster, besides the usual ones. Not for overrides.
    #[schemars(default)]
    pub api_versions: Vec<String>,
}

#[derive(Clone, Debug, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Override {
    #[schemars(rename = "match")]
    pub matches: Match,
    #[schemars(flatten)]
    pub changes: Changes,
}

/// Every key that is set must match. In a name, * stands for any run of characters.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(deny_unknown_fields, rename_all = "camelCase")]
pub struct Match {
    /// The names of namespaces.
    pub namespaces: Option<Vec<String>>,
    /// Matches the labels of the Namespace.
    #[schemars(
        default,
        skip_serializing_if = "Option::is_none",
        schema_with = "label_selector"
    )]
    pub namespace_selector: Option<Selector>,
    /// The kind of the workload or of one of its autoscalers, such as ScaledObject.
    pub kinds: Option<Vec<String>>,
    /// Matches the labels of the workload and its autoscalers together. An autoscaler's value wins.
    #[schemars(
        default,
        skip_serializing_if = "Option::is_none",
        schema_with = "label_selector"
    )]
    pub object_selector: Option<Selector>,
    /// Who sent the write. This never matches in lint.
    pub users: Option<Vec<String>>,
    /// The same for their groups.
    pub groups: Option<Vec<String>>,
}

#[derive(Clone, Debug, JsonSchema)]
#[schemars(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GitOps {
    /// The field managers that dry-run a whole commit before they apply any of it. Those of Flux and Argo CD by default.
    pub field_managers: Vec<String>,
    /// With warn, their real writes of workloads and ConfigMaps are treated as their dry runs are.
    pub workload_edits: WorkloadEdits,
}

#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum WorkloadEdits {
    Enforce,
    Warn,
}

impl Default for GitOps {
    fn default() -> GitOps {
        let managers = [
            "kustomize-controller",
            "helm-controller",
            "argocd-controller",
            "argocd-application-controller",
        ];
        GitOps {
            field_managers: managers.map(String::from).into(),
            workload_edits: WorkloadEdits::Enforce,
        }
    }
}

/// The keys of this map are the rules' ids, and each rule has parameters of its own.
impl JsonSchema for RuleChanges {
    fn schema_name() -> Cow<'static, str> {
        "Rules".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let rules = RuleSet::built_in();
        let properties: serde_json::Value = rules
            .iter()
            .map(|rule| (rule.id.to_string(), rule_schema(rule)))
            .collect();
        let custom = rule_schema_of(
            "A custom rule",
            json!({"severity": custom_rules::severity_schema(), "exemptable": {"type": "boolean"}}),
        );
        json_schema!({"type": "object", "additionalProperties": custom, "properties": properties})
    }
}

fn rule_schema(rule: &Rule) -> serde_json::Value {
    let mut properties = json!({
        // YAML 1.1 reads an unquoted `off` as false.
        "severity": {"enum": ["error", "warning", "off", false], "default": rule.severity},
        "exemptable": {"type": "boolean", "default": true},
    });
    for param in rule.params {
        let mut schema = match param {
            AnyParam::Switch(_) => json!({"type": "boolean"}),
            AnyParam::Number(_) => json!({"type": "integer", "minimum": 0}),
            AnyParam::Duration(_) => json!({"type": "string", "examples": ["90s", "24h", "7d"]}),
        };
        schema["description"] = param.doc().into();
        properties[param.name()] = schema;
    }
    rule_schema_of(rule.summary, properties)
}

fn rule_schema_of(description: &str, properties: serde_json::Value) -> serde_json::Value {
    json!({"description": description, "type": "object", "additionalProperties": false, "properties": properties})
}

fn built_in_name(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"enum": BUILT_IN.map(|(name, _)| name)})
}

fn label_selector(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "additionalProperties": false,
        "properties": {"matchLabels": {"type": "object"}, "matchExpressions": {"type": "array"}},
    })
}

/// Nothing is kept of the fields that every Kubernetes object starts with, and the custom rules are read before the rest.
fn add_other_fields(schema: &mut Schema) {
    let properties = &mut schema.ensure_object()["properties"];
    properties["apiVersion"] = json!({"const": API_VERSION});
    properties["kind"] = json!({"const": KIND});
    properties["metadata"] = json!({"type": "object"});
    properties[custom_rules::KEY] = custom_rules::schema();
}

/// The JSON Schema of a policy file, for editors.
pub fn schema() -> &'static serde_json::Value {
    static SCHEMA: LazyLock<serde_json::Value> = LazyLock::new(|| {
        SchemaSettings::draft07()
            .into_generator()
            .into_root_schema_for::<PolicyFile>()
            .into()
    });
    &SCHEMA
}

/// The keys of the map that `T` stands for.
pub fn keys_of<T: JsonSchema>() -> Vec<&'static str> {
    let root = schema();
    // Every type but the root's own is among the definitions.
    let own = root["definitions"]
        .get(T::schema_name().as_ref())
        .unwrap_or(root);
    let properties = own["properties"].as_object().into_iter().flatten();
    properties.map(|(key, _)| key.as_str()).collect()
}
