//! Turns Argo CD Applications and Flux HelmReleases into the roots that they deploy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::discover::{CHART, real};
use super::files::source::Source;
use super::kustomize::{self, joined};
use super::render::{HelmValues, Renderer, Root};
use crate::document::Value;
use crate::engine::root_groups::LoadedSource;
use crate::model::id::Id;
use crate::model::object::Object;
use crate::text::Text;

#[derive(Default)]
pub struct Deployed {
    pub roots: Vec<Root>,
    /// The real paths of the folders that they name.
    pub folders: BTreeSet<PathBuf>,
    pub unrendered: Vec<(Arc<Object>, String)>,
}

struct Repository {
    /// The folders from which a path in the repository may start.
    tops: Vec<PathBuf>,
    /// The last part of each remote's address. Empty if there are none to compare with.
    remotes: Vec<String>,
}

fn repository_name(url: &str) -> String {
    url.trim().trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next().unwrap_or_default().to_lowercase()
}

impl Repository {
    fn around(paths: &[PathBuf]) -> Repository {
        let folders = paths.iter().map(|path| if path.is_dir() { path.clone() } else { joined(path, "..") });
        let git_top = |folder: &Path| {
            (0..real(folder).components().count())
                .map(|up| joined(folder, &"../".repeat(up)))
                .find(|top| top.join(".git").exists())
        };
        let tops: Vec<_> = folders.flat_map(|folder| git_top(&folder).into_iter().chain([folder])).chain([".".into()]).collect();
        let listed = Command::new("git")
            .arg("-C")
            .arg(&tops[0])
            .args(["config", "--local", "--get-regexp", r"^remote\..*\.url$"])
            .output();
        Repository {
            remotes: listed
                .map(|output| String::from_utf8_lossy(&output.stdout).lines().map(repository_name).collect())
                .unwrap_or_default(),
            tops,
        }
    }

    /// The file or folder at `relative`, which may not lead out of the repository.
    fn find(&self, relative: &str) -> Result<PathBuf, String> {
        let inside = self
            .tops
            .iter()
            .map(|top| joined(top, relative.trim_start_matches('/')))
            .find(|path| path.exists() && self.holds(path));
        inside.ok_or_else(|| format!("its source {relative} is not in this repository"))
    }

    fn is_not(&self, url: &str) -> bool {
        !self.remotes.is_empty() && !self.remotes.contains(&repository_name(url))
    }

    fn holds(&self, path: &Path) -> bool {
        self.tops.iter().any(|top| real(path).starts_with(real(top)))
    }
}

pub fn is_deployer(id: &Id) -> bool {
    matches!(
        (id.group.as_str(), id.kind.as_str()),
        ("argoproj.io", "Application" | "ApplicationSet") | ("helm.toolkit.fluxcd.io", "HelmRelease")
    )
}

pub fn find(parts: &[LoadedSource], sources: &[Source], paths: &[PathBuf]) -> Deployed {
    let (mut deployed, mut repository, mut seen) = (Deployed::default(), None, BTreeSet::new());
    for object in parts.iter().flat_map(|part| &part.objects).filter(|object| is_deployer(&object.meta.id)) {
        let Some(origin) = object.meta.origin.0.filter(|origin| seen.insert(origin.digest)) else { continue };
        let Some(node) = sources.get(origin.source as usize).and_then(|source| source.node(origin)) else { continue };
        let (id, spec, repository) =
            (&object.meta.id, node.get("spec"), &*repository.get_or_insert_with(|| Repository::around(paths)));
        let roots = match id.kind.as_str() {
            "HelmRelease" if let Some(url) = git_source(spec, parts, sources).filter(|url| repository.is_not(url)) => {
                vec![Err(format!("its source is {url}, not this repository"))]
            }
            "HelmRelease" => vec![flux(id, spec, repository, &mut deployed.folders)],
            "Application" => {
                let sources = spec.get("sources").items().iter().chain(spec.get("source").present());
                sources.filter_map(|source| argo(id, spec, source, repository, &mut deployed.folders).transpose()).collect()
            }
            _ => vec![Err("an ApplicationSet's generators are not run".into())],
        };
        for root in roots {
            match root {
                Ok(root) => deployed.roots.push(root),
                Err(reason) => deployed.unrendered.push((object.clone(), reason)),
            }
        }
    }
    deployed
}

/// `None` for a source that needs no rendering: plain files, or one that only lends values.
fn argo(
    id: &Id,
    spec: &Value,
    source: &Value,
    repository: &Repository,
    folders: &mut BTreeSet<PathBuf>,
) -> Result<Option<Root>, String> {
    let url = source.get("repoURL").to_text();
    let path = match source.get("path").as_str() {
        None if !source.get("ref").is_null() => return Ok(None),
        Some(path) if !repository.is_not(&url) => path,
        _ => return Err(format!("its source is {url}, not this repository")),
    };
    let (folder, helm) = (repository.find(path)?, source.get("helm"));
    let is_chart = folder.join(CHART).is_file();
    if !is_chart && kustomize::file_in(&folder).is_none() {
        return Ok(None);
    }
    folders.insert(real(&folder));
    let reshaped =
        source.get("kustomize").entries().iter().any(|(key, _)| ["patches", "components", "replicas"].contains(&key.as_str()));
    if reshaped || !source.get("plugin").is_null() {
        return Err("it uses a plugin, or patches of its own".into());
    }
    let renderer = if is_chart {
        Renderer::Helm {
            release: helm.get("releaseName").as_str().unwrap_or(&id.name).into(),
            values: argo_values(helm, &folder, repository)?,
        }
    } else {
        Renderer::Kustomize
    };
    Ok(Some(Root {
        name: format!("{}/{}", id.kind, id.name),
        folder,
        namespace: spec.at(&["destination", "namespace"]).to_text().into(),
        renderer,
    }))
}

fn argo_values(helm: &Value, chart: &Path, repository: &Repository) -> Result<HelmValues, String> {
    let inline = helm
        .get("valuesObject")
        .present()
        .map(|values| values.to_json().to_string())
        .or(helm.get("values").as_str().map(String::from));
    let mut values = HelmValues { inline, ..HelmValues::default() };
    for name in helm.get("valueFiles").items().iter().filter_map(Value::as_str) {
        let file = match name.split_once('/') {
            Some((first, rest)) if first.is_empty() || first.starts_with('$') => repository.find(rest).ok(),
            _ => Some(joined(chart, name)).filter(|file| file.is_file() && repository.holds(file)),
        };
        if file.is_none() && !helm.get("ignoreMissingValueFiles").is_true() {
            return Err(format!("its values file {name} is not in this repository"));
        }
        values.files.extend(file);
    }
    for parameter in helm.get("parameters").items() {
        let list = if parameter.get("forceString").is_true() { &mut values.set_string } else { &mut values.set };
        list.push(format!("{}={}", parameter.get("name").to_text(), parameter.get("value").to_text().replace(',', r"\,")));
    }
    Ok(values)
}

/// The address of the GitRepository that a HelmRelease takes its chart from, if that is among the manifests.
fn git_source(release: &Value, parts: &[LoadedSource], sources: &[Source]) -> Option<Text> {
    let name = release.at(&["chart", "spec", "sourceRef", "name"]).as_str()?;
    let is_it = |id: &Id| id.kind == "GitRepository" && id.name == name;
    let origin = parts.iter().flat_map(|part| &part.objects).find(|object| is_it(&object.meta.id))?.meta.origin.0?;
    Some(sources.get(origin.source as usize)?.node(origin)?.at(&["spec", "url"]).to_text())
}

fn flux(id: &Id, spec: &Value, repository: &Repository, folders: &mut BTreeSet<PathBuf>) -> Result<Root, String> {
    let chart = spec.at(&["chart", "spec"]);
    if chart.at(&["sourceRef", "kind"]).as_str() != Some("GitRepository") {
        return Err("its chart is not in this repository".into());
    }
    let folder = repository.find(&chart.get("chart").to_text())?;
    folders.insert(real(&folder));
    if let Some(key) = ["valuesFrom", "postRenderers"].into_iter().find(|key| !spec.get(key).items().is_empty()) {
        return Err(format!("its {key} cannot be applied offline"));
    }
    let files = chart.get("valuesFiles").items().iter().map(|file| repository.find(&file.to_text())).collect::<Result<_, _>>()?;
    let target = spec.get("targetNamespace").as_str();
    let release = spec
        .get("releaseName")
        .as_str()
        .map_or_else(|| target.map_or(id.name.to_string(), |target| format!("{target}-{}", id.name)), String::from);
    let values = HelmValues {
        files,
        inline: spec.get("values").present().map(|values| values.to_json().to_string()),
        ..HelmValues::default()
    };
    Ok(Root {
        name: format!("{}/{}", id.kind, id.name),
        folder,
        namespace: target.unwrap_or(&id.namespace).into(),
        renderer: Renderer::Helm { release, values },
    })
}
