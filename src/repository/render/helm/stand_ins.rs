//! What takes the place of an absent dependency's values and named templates, where a chart fails without them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Value as Json, json};

use super::chart::{Chart, is_partial, set_value};
use crate::model::kinds;
use crate::repository::find::scan::mentions::Mentions;
use crate::repository::source::Source;

static DEFINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(?:define|block)\s+"([\w./-]+)""#).expect("the pattern is valid")
});
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(?:include|template)\s+"([\w./-]+)"([^{}]*)"#).expect("the pattern is valid")
});
/// A value two levels or more below a key. Helm fails on it if the level between is absent.
static DEEP_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.Values\.(\w+)\.(\w+(?:\.\w+)+)").expect("the pattern is valid")
});

#[derive(Default)]
pub struct StandIns {
    /// The templates that are emptied.
    pub emptied: BTreeSet<PathBuf>,
    /// The values that the chart reads, each as a top key and the path below that.
    values: BTreeSet<(String, String)>,
    /// The named templates that the chart calls and nothing defines, with the text that stands for each.
    pub named_templates: BTreeMap<String, String>,
}

impl StandIns {
    /// The first leaves the workloads and autoscalers as they are. The second also makes up named templates, if the chart lacks any.
    pub fn for_chart(chart: &Chart) -> impl Iterator<Item = StandIns> {
        let sources = chart.template_sources();
        let reads = sources
            .iter()
            .flat_map(|it| DEEP_VALUE.captures_iter(&it.text));
        let values: BTreeSet<_> = reads.map(|it| (it[1].into(), it[2].into())).collect();
        let dispensable = sources.iter().filter(|source| is_dispensable(source));
        let emptied: BTreeSet<_> = dispensable.map(|source| source.path.clone()).collect();
        let attempts = [BTreeMap::new(), undefined_templates(sources)];
        attempts
            .into_iter()
            .dedup()
            .map(move |named_templates| StandIns {
                emptied: emptied.clone(),
                values: values.clone(),
                named_templates,
            })
    }

    /// The default values of the dependency that goes by `keys`.
    pub fn values_under(&self, keys: &[&str]) -> Json {
        let mut values = json!({});
        for (_, path) in self.values.iter().filter(|(key, _)| keys.contains(&&**key)) {
            // A placeholder would count as true.
            let is_a_switch = path.to_lowercase().contains("enable");
            let value = if is_a_switch {
                false.into()
            } else {
                format!("${}", path.replace('.', "_")).into()
            };
            set_value(&mut values, path.split('.'), value);
        }
        values
    }
}

/// Whether emptying the template hides no object that a rule checks, and takes nothing from other templates.
fn is_dispensable(template: &Source) -> bool {
    let mut checked = kinds::ALL
        .iter()
        .filter(|kind| kind.name != kinds::CONFIG_MAP.name);
    let text = &template.text;
    !checked.any(|kind| text.contains(&format!("kind: {}", kind.name)))
        && !Mentions::of(text).scaling
        && !is_partial(&template.path)
        && !DEFINE.is_match(text)
}

/// One that is indented gives whole lines and stands for nothing. Any other gives a placeholder.
fn undefined_templates(sources: &[Source]) -> BTreeMap<String, String> {
    let mut stand_ins = BTreeMap::<String, String>::new();
    for call in sources.iter().flat_map(|it| CALL.captures_iter(&it.text)) {
        let placeholder = format!("${}", call[1].replace(['.', '/', '-'], "_"));
        let text = stand_ins.entry(call[1].into()).or_insert(placeholder);
        if call[2].contains("indent") {
            text.clear();
        } else if call[1].to_lowercase().ends_with("kubeversion") {
            // Charts compare this one as a version, which no placeholder is.
            *text = "{{ .Capabilities.KubeVersion.Version }}".into();
        }
    }
    for defined in sources.iter().flat_map(|it| DEFINE.captures_iter(&it.text)) {
        stand_ins.remove(&defined[1]);
    }
    stand_ins
}
