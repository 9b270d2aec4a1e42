//! Reads a repository as it would be deployed: plain files, and the roots that Kustomize and Helm render.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::checkout::NotRendered;
use super::files::source::Source;
use super::render::{HelmValues, Renderer, Root};
use super::{discover, git_ops};
use crate::document::ReadError;
use crate::index::Index;
use crate::model::loaded::{Contents, LoadedSource};
use crate::model::object::Object;
use crate::model::omitted_namespaces;

const FILES_AT_ONCE: usize = 512;

#[derive(Default)]
pub struct Options {
    /// Stands in for an omitted namespace.
    pub namespace: String,
    pub helm: HelmValues,
    pub exclude: Vec<String>,
    /// No finding will be located, so the files' text need not be kept.
    pub objects_only: bool,
}

#[derive(Default)]
pub struct Loaded {
    pub sources: Vec<Source>,
    /// One for each source.
    pub parts: Vec<LoadedSource>,
    /// The counts and errors. The objects are in the parts.
    pub contents: Contents,
    /// Applications and HelmReleases that could not be rendered, with the reason.
    pub unrendered: Vec<(Arc<Object>, NotRendered)>,
    /// The real paths of all files and roots so far, so that none is read twice.
    known: foldhash::HashSet<PathBuf>,
}

impl Loaded {
    pub fn paths(&self) -> Vec<&Path> {
        self.sources
            .iter()
            .map(|source| source.path.as_path())
            .collect()
    }

    /// Adds what `paths` hold. With `context`, it is read but not reported on.
    pub fn add(
        &mut self,
        paths: &[PathBuf],
        options: &Options,
        context: bool,
        progress: &ProgressBar,
    ) {
        let found =
            discover::discover(paths, &options.exclude, &mut self.known, &mut self.contents);
        let first = self.parts.len();
        progress.inc_length(found.plain.len() as u64);
        for files in found.plain.chunks(FILES_AT_ONCE) {
            let (before, opened) = (
                self.parts.len(),
                files
                    .par_iter()
                    .map(|file| {
                        Source::open(file).map(|source| (source, options.namespace.as_str()))
                    })
                    .collect(),
            );
            self.decode(
                opened,
                context,
                |source| paths.contains(&source.path) || !is_foreign(source),
                progress,
            );
            if options.objects_only {
                for source in &mut self.sources[before..] {
                    source.text = String::new();
                }
            }
        }

        let own = |folder: &PathBuf, renderer| Root {
            name: shown(folder).display().to_string(),
            folder: folder.clone(),
            namespace: options.namespace.clone(),
            renderer,
        };
        self.render(
            &found
                .kustomizations
                .iter()
                .map(|folder| own(folder, Renderer::Kustomize))
                .collect::<Vec<_>>(),
            context,
            progress,
        );

        // A folder that an Application or HelmRelease deploys is judged only as that deploys it.
        let deployed = git_ops::find(&self.parts[first..], paths);
        let is_deployed = |folder: &Path| {
            folder
                .canonicalize()
                .is_ok_and(|real| deployed.folders.contains(&real))
        };
        for part in self.parts[first..]
            .iter_mut()
            .filter(|part| part.root.is_some() && is_deployed(&part.path))
        {
            part.objects.clear();
        }
        let charts = found
            .charts
            .iter()
            .filter(|folder| !is_deployed(folder))
            .map(|folder| {
                own(
                    folder,
                    Renderer::Helm {
                        release: "release".into(),
                        values: options.helm.clone(),
                    },
                )
            });
        self.render(
            &charts
                .chain(deployed.roots.iter().cloned())
                .collect::<Vec<_>>(),
            context,
            progress,
        );
        self.unrendered
            .extend(deployed.unrendered.into_iter().filter(|_| !context));
    }

    fn render(&mut self, roots: &[Root], context: bool, progress: &ProgressBar) {
        progress.inc_length(2 * roots.len() as u64);
        let rendered = roots
            .par_iter()
            .map(|root| {
                root.render()
                    .map(|source| (source, root.namespace.as_str()))
            })
            .inspect(|_| progress.inc(1))
            .collect();
        self.decode(rendered, context, |_| true, progress);
    }

    fn decode(
        &mut self,
        opened: Vec<Result<(Source, &str), ReadError>>,
        context: bool,
        is_wanted: impl Fn(&Source) -> bool + Sync,
        progress: &ProgressBar,
    ) {
        let sources: Vec<_> = opened
            .into_iter()
            .filter_map(|source| {
                source
                    .map_err(|error| self.contents.errors.push(error))
                    .ok()
            })
            .collect();
        let first = self.sources.len();
        let decoded = sources
            .par_iter()
            .enumerate()
            .map(|(offset, (source, namespace))| {
                progress.inc(1);
                if is_wanted(source) {
                    source.contents(first + offset, namespace)
                } else {
                    Contents {
                        skipped: 1,
                        ..Contents::default()
                    }
                }
            });
        let decoded: Vec<_> = decoded.collect();
        for ((source, _), mut contents) in sources.into_iter().zip(decoded) {
            let root = source
                .rendered
                .as_ref()
                .map(|rendered| rendered.root.clone());
            self.parts.push(LoadedSource {
                root,
                path: source.path.clone(),
                objects: std::mem::take(&mut contents.objects),
                context,
                cluster: None,
            });
            self.contents = std::mem::take(&mut self.contents).merge(contents);
            self.sources.push(source);
        }
    }
}

/// A folder may hold JSON of any dialect and other tools' templates, which need not even parse.
fn is_foreign(source: &Source) -> bool {
    !source.text.contains("kind")
        && (discover::has_extension(&source.path, &["json"]) || source.text.contains("{{"))
}

fn shown(path: &Path) -> &Path {
    path.strip_prefix(".")
        .ok()
        .filter(|rest| !rest.as_os_str().is_empty())
        .unwrap_or(path)
}

/// The plain files that `paths` name or hold.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, ReadError> {
    let mut contents = Contents::default();
    let found = discover::discover(paths, &[], &mut Default::default(), &mut contents);
    contents
        .errors
        .into_iter()
        .next()
        .map_or(Ok(found.plain), Err)
}

/// The cluster that applying `paths` would give. As in `kubectl apply`, what has no namespace goes to the default one.
pub fn as_cluster(paths: &[PathBuf], namespace: Option<&str>) -> Result<Index, ReadError> {
    let mut loaded = Loaded::default();
    loaded.add(
        paths,
        &Options {
            namespace: namespace.unwrap_or_default().into(),
            objects_only: true,
            ..Options::default()
        },
        false,
        &ProgressBar::hidden(),
    );
    if let Some(error) = loaded.contents.errors.into_iter().next() {
        return Err(error);
    }
    drop(loaded.sources);
    let mut objects = loaded
        .parts
        .into_iter()
        .flat_map(|part| part.objects)
        .collect();
    omitted_namespaces::pair(&mut objects);
    let place = |object: Arc<Object>| {
        if omitted_namespaces::is_omitted(&object) {
            Arc::new(object.moved_to(&"default".into()))
        } else {
            object
        }
    };
    Ok(objects.into_iter().map(place).collect())
}
