//! The roots that an Argo CD Application deploys, one for each of its sources.

use std::path::{Path, PathBuf};

use globset::Glob;

use super::{helm_options, kustomize_options};
use crate::document::{Data, Value, placeholders};
use crate::model::id::Id;
use crate::model::loaded::Destination;
use crate::repository::boundary::Boundary;
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::{Deployer, NotRendered, Planned};
use crate::repository::find::listing::names_under;
use crate::repository::gap::{Effect, Gap};
use crate::repository::paths::{has_extension, joined};
use crate::repository::render::helm::chart::{CHART, as_json};
use crate::repository::render::helm::remote::Remote;
use crate::repository::render::kustomize::kustomization::Kustomization;
use crate::repository::root::{Renderer, Root};

/// A file with this comment is not applied.
const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

pub fn plan(application: &Deployer, cache: &RepositoryCache) -> Vec<Planned> {
    let sources = sources(application).iter();
    // A source with a `ref` and nothing to deploy only lends values files to the others.
    let deployed = sources.filter(|source| {
        source.get("ref").is_null()
            || !source.get("path").is_null()
            || !source.get("chart").is_null()
    });
    deployed
        .map(|source| {
            root(application, source, cache).map_err(|reason| {
                let release = helm_options::without_chart(application, source, cache);
                application.skipped_with(reason, release)
            })
        })
        .collect()
}

/// Argo CD ignores `source` where there are `sources`, and both beside a `sourceHydrator`, whose dry source is what gets rendered.
pub fn sources(application: &Deployer) -> &[Value] {
    let spec = application.spec();
    if let Some(dry) = spec.at(&["sourceHydrator", "drySource"]).present() {
        return std::slice::from_ref(dry);
    }
    match (spec.get("sources").items(), spec.get("source").present()) {
        ([], Some(only)) => std::slice::from_ref(only),
        (several, _) => several,
    }
}

fn root(
    application: &Deployer,
    source: &Value,
    cache: &RepositoryCache,
) -> Result<Root, NotRendered> {
    let url = source.get("repoURL").to_text();
    if !source.get("chart").to_text().is_empty() || url.starts_with("oci://") {
        return root_of_remote_chart(application, source, cache);
    }
    let checkout = cache.checkout();
    let folder = checkout.source(&url, &source.get("path").to_text())?;
    let boundary = &cache.found.boundary;
    let overrides = overrides_in(&folder, &application.object.name);
    let source = with_overrides(source, &overrides, boundary);

    let outside = overrides.iter().filter(|file| !boundary.holds(file));
    let mut gaps = Vec::from_iter(outside.map(|file| Gap::link(file, Effect::ChangedObjects)));
    // A source with options for one tool uses that. Otherwise a kustomization wins over a chart.
    let tool = ["kustomize", "helm", "directory"]
        .into_iter()
        .find(|tool| !is_unset(source.get(tool)));
    let kustomization = match tool {
        None | Some("kustomize") => Kustomization::read(&folder, boundary),
        Some(_) => None,
    };
    let renderer = if let Some(mut kustomization) = kustomization {
        gaps.extend(kustomize_options::apply(
            &mut kustomization,
            source.get("kustomize"),
        ));
        Renderer::kustomize(kustomization, cache)
    } else if folder.join(CHART).is_file() && tool != Some("directory") {
        let chart = cache.charts.in_folder(&folder);
        let release = helm_options::release(application, &source, chart, cache, &mut gaps)?;
        Renderer::Helm(Box::new(release))
    } else {
        let mut files = Vec::new();
        for file in chosen_files(&folder, source.get("directory"), boundary) {
            if has_extension(&file, &["jsonnet"]) {
                gaps.push(Gap::in_objects("its Jsonnet is not rendered"));
            } else if !boundary.holds(&file) {
                gaps.push(Gap::link(&file, Effect::MissingObjects));
            } else if boundary
                .open(&file)
                .is_ok_and(|source| !source.text.contains(SKIP_MARKER))
            {
                files.push(file);
            }
        }
        Renderer::Directory(files)
    };
    if !source.get("plugin").is_null() {
        gaps.push(Gap::in_changes("its plugin is not run"));
    }
    Ok(finished(
        application,
        &source,
        (&url, &folder),
        renderer,
        gaps,
        cache,
    ))
}

fn root_of_remote_chart(
    application: &Deployer,
    source: &Value,
    cache: &RepositoryCache,
) -> Result<Root, NotRendered> {
    let [url, name, version] =
        ["repoURL", "chart", "targetRevision"].map(|it| source.get(it).to_text());
    let remote =
        if url.starts_with("oci://") && (name.is_empty() || url.ends_with(&format!("/{name}"))) {
            Remote::at(&url, &version)
        } else if url.contains("://") {
            Remote::new(&url, &name, &version)
        } else {
            // To Argo CD, an address without a scheme is a registry.
            Remote::new(&format!("oci://{url}"), &name, &version)
        };
    let mut gaps = Vec::new();
    let chart = cache.remote_chart(remote)?;
    let release = helm_options::release(application, source, chart, cache, &mut gaps)?;
    let renderer = Renderer::Helm(Box::new(release));
    Ok(finished(
        application,
        source,
        ("", &application.folder()),
        renderer,
        gaps,
        cache,
    ))
}

fn finished(
    application: &Deployer,
    source: &Value,
    place: (&str, &Path),
    renderer: Renderer,
    gaps: Vec<Gap>,
    cache: &RepositoryCache,
) -> Root {
    let spec = application.spec();
    let of_helm = source.at(&["helm", "namespace"]).present();
    let namespace = of_helm
        .unwrap_or(spec.at(&["destination", "namespace"]))
        .to_text();
    let mut root = application.root(place, &namespace, renderer, cache);
    root.gaps.extend(gaps);
    root.destinations.extend(destination(spec));
    root.replicas_ignored = replicas_ignored(spec);
    root
}

fn destination(spec: &Value) -> Option<Destination> {
    let written = ["name", "server"].map(|key| spec.at(&["destination", key]).to_text());
    let name = written.into_iter().find(|name| !name.is_empty())?;
    match name.trim_end_matches('/') {
        "in-cluster" | "https://kubernetes.default.svc" => Some(Destination::InCluster),
        name if placeholders::is_in(name) => None,
        name => Some(Destination::Named(name.into())),
    }
}

/// Argo CD drops options in which nothing is set, such as `directory: {recurse: false}`.
fn is_unset(options: &Value) -> bool {
    match &options.data {
        Data::Map(entries) => entries.iter().all(|(_, option)| is_unset(option)),
        Data::List(items) => items.is_empty(),
        Data::Text(text) => text.is_empty(),
        _ => !options.is_true(),
    }
}

/// Two files in the folder are merged into the source: one for every Application, then one for this.
fn overrides_in(folder: &Path, application: &str) -> [PathBuf; 2] {
    let own = format!(".argocd-source-{}.yaml", application.replace('/', "_"));
    [folder.join(".argocd-source.yaml"), folder.join(own)]
}

fn with_overrides(source: &Value, files: &[PathBuf], boundary: &Boundary) -> Value {
    let mut merged = source.to_json();
    for file in files {
        let overrides = as_json(boundary.open(file));
        if overrides.is_object() {
            json_patch::merge(&mut merged, &overrides);
        }
    }
    serde_json::from_value(merged).unwrap_or_else(|_| source.clone())
}

/// The manifests and Jsonnet files that the options of a plain folder choose.
fn chosen_files(folder: &Path, options: &Value, boundary: &Boundary) -> Vec<PathBuf> {
    let glob = |key| {
        Some(
            Glob::new(options.get(key).as_str().filter(|text| !text.is_empty())?)
                .ok()?
                .compile_matcher(),
        )
    };
    let (include, exclude) = (glob("include"), glob("exclude"));
    let depth = if options.get("recurse").is_true() {
        None
    } else {
        Some(1)
    };
    let mut files = Vec::new();
    for relative in names_under(boundary, folder, depth) {
        let file = joined(folder, &relative);
        let is_chosen = include.as_ref().is_none_or(|glob| glob.is_match(&relative))
            && exclude
                .as_ref()
                .is_none_or(|glob| !glob.is_match(&relative));
        if is_chosen && file.is_file() && has_extension(&file, &["yaml", "yml", "json", "jsonnet"])
        {
            files.push(file);
        }
    }
    files
}

/// Without `RespectIgnoreDifferences`, only the diff leaves a field out, and a sync still resets it.
fn replicas_ignored(spec: &Value) -> Vec<Id> {
    let has = |list: &Value, wanted: &str| {
        list.items()
            .iter()
            .any(|item| item.to_text().trim() == wanted)
    };
    if !has(
        spec.at(&["syncPolicy", "syncOptions"]),
        "RespectIgnoreDifferences=true",
    ) {
        return Vec::new();
    }
    let mut patterns = Vec::new();
    for entry in spec.get("ignoreDifferences").items() {
        if has(entry.get("jsonPointers"), "/spec/replicas")
            || has(entry.get("jqPathExpressions"), ".spec.replicas")
            || has(
                entry.get("managedFieldsManagers"),
                "kube-controller-manager",
            )
        {
            let or_any = |key| {
                entry
                    .get(key)
                    .as_str()
                    .filter(|text| !text.is_empty())
                    .unwrap_or("*")
            };
            let (group, kind) = (entry.get("group").to_text(), entry.get("kind").to_text());
            patterns.push(Id::new(&group, &kind, or_any("namespace"), or_any("name")));
        }
    }
    patterns
}
