//! Reads a repository as it would be deployed: plain files, and the roots that Kustomize and Helm render.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::checkout::NotRendered;
use super::files::source::Source;
use super::helm::HelmValues;
use super::paths::has_extension;
use super::render::{Renderer, Root};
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
    pub loaded_sources: Vec<LoadedSource>,
    /// The counts and errors. The objects are in `loaded_sources`.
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
        let errors = &mut self.contents.errors;
        let found = discover::discover(paths, &options.exclude, &mut self.known, errors);
        let mut loader = Loader {
            first_source: self.loaded_sources.len(),
            loaded: self,
            paths,
            options,
            context,
            progress,
        };
        loader.read_files(&found.plain);
        // Kustomizations come before charts, since they may render the Applications that deploy those.
        loader.render_kustomizations(&found.kustomizations);
        loader.render_charts_and_applications(&found.charts);
    }

    fn push(&mut self, source: Source, mut contents: Contents, context: bool) {
        self.loaded_sources.push(LoadedSource {
            root: source
                .rendered
                .as_ref()
                .map(|rendered| rendered.root.clone()),
            path: source.path.clone(),
            objects: std::mem::take(&mut contents.objects),
            context,
            cluster: None,
        });
        self.contents = std::mem::take(&mut self.contents).merge(contents);
        self.sources.push(source);
    }
}

/// One call of [`Loaded::add`].
struct Loader<'a> {
    loaded: &'a mut Loaded,
    /// The position of the first source that this call adds.
    first_source: usize,
    paths: &'a [PathBuf],
    options: &'a Options,
    context: bool,
    progress: &'a ProgressBar,
}

/// A file or a root's output, ready to be decoded.
struct Opened<'a> {
    source: Source,
    /// Stands in for an omitted namespace.
    namespace: &'a str,
}

impl Loader<'_> {
    fn read_files(&mut self, files: &[PathBuf]) {
        self.progress.inc_length(files.len() as u64);
        let namespace = self.options.namespace.as_str();
        for chunk in files.chunks(FILES_AT_ONCE) {
            let first = self.loaded.sources.len();
            let opened = chunk.par_iter().map(|file| {
                let source = Source::open(file)?;
                Ok(Opened { source, namespace })
            });
            self.decode(opened.collect());
            if self.options.objects_only {
                for source in &mut self.loaded.sources[first..] {
                    source.text = String::new();
                }
            }
        }
    }

    fn render_kustomizations(&mut self, folders: &[PathBuf]) {
        let roots: Vec<_> = folders
            .iter()
            .map(|folder| self.root(folder, Renderer::Kustomize))
            .collect();
        self.render(&roots);
    }

    /// A folder that an Application or HelmRelease deploys is checked only as that deploys it.
    fn render_charts_and_applications(&mut self, charts: &[PathBuf]) {
        let added = &mut self.loaded.loaded_sources[self.first_source..];
        let deployed = git_ops::find(added, self.paths);
        for source in added {
            if source.root.is_some() && deployed.includes(&source.path) {
                source.objects.clear();
            }
        }

        let mut roots = Vec::new();
        for chart in charts {
            if !deployed.includes(chart) {
                let renderer = Renderer::Helm {
                    release: "release".into(),
                    values: self.options.helm.clone(),
                };
                roots.push(self.root(chart, renderer));
            }
        }
        roots.extend(deployed.roots);
        self.render(&roots);
        if !self.context {
            self.loaded.unrendered.extend(deployed.unrendered);
        }
    }

    fn root(&self, folder: &Path, renderer: Renderer) -> Root {
        let name = match folder.strip_prefix(".") {
            Ok(rest) if !rest.as_os_str().is_empty() => rest,
            _ => folder,
        };
        Root {
            name: name.display().to_string(),
            folder: folder.into(),
            namespace: self.options.namespace.clone(),
            renderer,
        }
    }

    fn render(&mut self, roots: &[Root]) {
        // Each root takes two steps: rendering and decoding.
        self.progress.inc_length(2 * roots.len() as u64);
        let opened = roots.par_iter().map(|root| {
            let rendered = root.render();
            self.progress.inc(1);
            Ok(Opened {
                source: rendered?,
                namespace: &root.namespace,
            })
        });
        self.decode(opened.collect());
    }

    fn decode(&mut self, results: Vec<Result<Opened, ReadError>>) {
        let mut opened = Vec::new();
        for result in results {
            match result {
                Ok(source) => opened.push(source),
                Err(error) => self.loaded.contents.errors.push(error),
            }
        }
        let first = self.loaded.sources.len();
        let decoded: Vec<_> = opened
            .par_iter()
            .enumerate()
            .map(|(offset, opened)| self.contents(opened, first + offset))
            .collect();
        for (opened, contents) in opened.into_iter().zip(decoded) {
            self.loaded.push(opened.source, contents, self.context);
        }
    }

    fn contents(&self, opened: &Opened, number: usize) -> Contents {
        self.progress.inc(1);
        let source = &opened.source;
        let found_in_a_folder = source.rendered.is_none() && !self.paths.contains(&source.path);
        if found_in_a_folder && is_for_another_tool(source) {
            return Contents {
                skipped: 1,
                ..Contents::default()
            };
        }
        source.contents(number, opened.namespace)
    }
}

/// A folder may hold JSON of any dialect and other tools' templates, which need not even parse.
fn is_for_another_tool(source: &Source) -> bool {
    !source.text.contains("kind")
        && (has_extension(&source.path, &["json"]) || source.text.contains("{{"))
}

/// The plain files that `paths` name or hold.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, ReadError> {
    let mut errors = Vec::new();
    let found = discover::discover(paths, &[], &mut Default::default(), &mut errors);
    match errors.into_iter().next() {
        Some(error) => Err(error),
        None => Ok(found.plain),
    }
}

/// The cluster that applying `paths` would give. As in `kubectl apply`, what has no namespace goes to the default one.
pub fn as_cluster(paths: &[PathBuf], namespace: Option<&str>) -> Result<Index, ReadError> {
    let mut objects = objects(paths, namespace.unwrap_or_default())?;
    omitted_namespaces::pair(&mut objects);
    for object in &mut objects {
        if omitted_namespaces::is_omitted(object) {
            *object = Arc::new(object.moved_to(&"default".into()));
        }
    }
    Ok(Index::from_iter(objects))
}

/// The objects under `paths`, or the first error.
fn objects(paths: &[PathBuf], namespace: &str) -> Result<Vec<Arc<Object>>, ReadError> {
    let options = Options {
        namespace: namespace.into(),
        objects_only: true,
        ..Options::default()
    };
    let mut loaded = Loaded::default();
    loaded.add(paths, &options, false, &ProgressBar::hidden());
    if let Some(error) = loaded.contents.errors.into_iter().next() {
        return Err(error);
    }
    let sources = loaded.loaded_sources.into_iter();
    Ok(sources.flat_map(|source| source.objects).collect())
}
