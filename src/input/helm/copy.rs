//! Copies a chart to a temporary folder, with all its dependencies in place, so that nothing is written into the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value as Json, json};

use super::chart::{CHART, Chart, REQUIREMENTS, VALUES, set_value};
use super::markers;
use crate::input::files::source::Source;

static REMOTE_REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""\$ref"\s*:\s*"https?://"#).expect("the pattern is valid"));
static DEFINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(?:define|block)\s+"([\w./-]+)""#).expect("the pattern is valid")
});
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(?:include|template)\s+"([\w./-]+)"([^{}]*)"#).expect("the pattern is valid")
});

/// How the copy differs from the chart.
#[derive(Default)]
pub struct Changes {
    /// Flux's `valuesFiles` take the place of the chart's own values.
    pub without_defaults: bool,
    /// The version of Kubernetes is a guess, so the chart may not refuse it.
    pub any_kubernetes_version: bool,
    /// Templates that need an absent dependency.
    pub without_templates: BTreeSet<PathBuf>,
    /// Values of absent dependencies that the chart reads, as `redis.service.port`. Each gets a placeholder.
    pub dependency_values: BTreeSet<String>,
    /// Named templates of absent dependencies, with the text that stands in for each.
    pub stand_ins: BTreeMap<String, String>,
}

pub fn write(chart: &Chart, changes: &Changes, to: &Path) -> io::Result<()> {
    write_tree(chart, changes, to)?;
    if changes.without_defaults {
        std::fs::write(to.join(VALUES), "")?;
    }
    if !changes.stand_ins.is_empty() {
        let defines = changes.stand_ins.iter();
        let defines = defines
            .map(|(name, text)| format!("{{{{- define \"{name}\" -}}}}{text}{{{{- end -}}}}\n"));
        write_file(
            &to.join("templates/_stand-ins.tpl"),
            defines.collect::<String>(),
        )?;
    }
    Ok(())
}

fn write_tree(chart: &Chart, changes: &Changes, to: &Path) -> io::Result<()> {
    for file in &chart.files {
        let from = chart.path_of(file);
        let bytes = std::fs::read(&from)?;
        let text = String::from_utf8_lossy(&bytes);
        // Helm would fetch the schema that this one refers to.
        let is_remote_schema =
            file.ends_with("values.schema.json") && REMOTE_REFERENCE.is_match(&text);
        if is_remote_schema || changes.without_templates.contains(&from) {
            continue;
        }
        match markers::add_to(&from, &text).filter(|_| file.starts_with("templates")) {
            Some(marked) => write_file(&to.join(file), marked)?,
            None => write_file(&to.join(file), &bytes)?,
        }
    }
    write_manifest(chart, changes, to)?;
    for (position, subchart) in chart.subcharts.iter().enumerate() {
        write_tree(
            subchart,
            changes,
            &to.join(format!("charts/subchart-{position}")),
        )?;
    }
    for (position, name) in chart.absent.iter().enumerate() {
        let empty = json!({"apiVersion": "v2", "name": name, "version": "0.0.0"});
        let folder = to.join(format!("charts/absent-{position}"));
        write_file(&folder.join(CHART), empty.to_string())?;
        let values = placeholders_under(&chart.keys_of(name), &changes.dependency_values);
        write_file(&folder.join(VALUES), values.to_string())?;
    }
    Ok(())
}

/// The default values of the dependency that goes by `keys`.
fn placeholders_under(keys: &[&str], paths: &BTreeSet<String>) -> Json {
    let mut values = json!({});
    for (key, path) in paths.iter().filter_map(|path| path.split_once('.')) {
        if keys.contains(&key) {
            let placeholder = Json::from(format!("${}", path.replace('.', "_")));
            set_value(&mut values, path.split('.'), placeholder);
        }
    }
    values
}

/// Helm applies a dependency's alias and condition only to a subchart whose version fits, so any version must.
fn write_manifest(chart: &Chart, changes: &Changes, to: &Path) -> io::Result<()> {
    let Json::Object(mut manifest) = chart.manifest.clone() else {
        return write_file(&to.join(CHART), std::fs::read(chart.folder.join(CHART))?);
    };
    if changes.any_kubernetes_version {
        manifest.remove("kubeVersion");
    }
    let mut dependencies = chart.dependencies.clone();
    for dependency in dependencies.iter_mut().filter(|entry| entry.is_object()) {
        dependency["version"] = ">=0.0.0-0".into();
    }
    if to.join(REQUIREMENTS).exists() {
        write_file(
            &to.join(REQUIREMENTS),
            json!({"dependencies": dependencies}).to_string(),
        )?;
    }
    if manifest.contains_key("dependencies") {
        manifest.insert("dependencies".into(), dependencies.into());
    }
    write_file(&to.join(CHART), Json::Object(manifest).to_string())
}

fn write_file(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::write(path, content)
}

/// The named templates that the chart calls and nothing in it defines.
/// One that is indented gives whole lines and stands for nothing. Any other gives a placeholder.
pub fn stand_ins_for(chart: &Chart) -> BTreeMap<String, String> {
    let templates = chart.tree().into_iter().flat_map(Chart::templates);
    let sources: Vec<_> = templates
        .filter_map(|file| Source::open(&file).ok())
        .collect();
    let mut stand_ins = BTreeMap::<String, String>::new();
    for call in sources
        .iter()
        .flat_map(|source| CALL.captures_iter(&source.text))
    {
        let placeholder = format!("${}", call[1].replace(['.', '/', '-'], "_"));
        let text = stand_ins.entry(call[1].into()).or_insert(placeholder);
        if call[2].contains("indent") {
            text.clear();
        } else if call[1].to_lowercase().ends_with("kubeversion") {
            // Charts compare this one as a version, which no placeholder is.
            *text = "{{ .Capabilities.KubeVersion.Version }}".into();
        }
    }
    for defined in sources
        .iter()
        .flat_map(|source| DEFINE.captures_iter(&source.text))
    {
        stand_ins.remove(&defined[1]);
    }
    stand_ins
}
