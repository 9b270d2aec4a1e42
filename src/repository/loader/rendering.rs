//! Renders the roots that can matter, in parallel, and keeps what they give.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Loader, RenderedRoot};
use crate::document::ReadError;
use crate::model::chart_values;
use crate::model::loaded::{Certainty, Contents, LoadedSource};
use crate::model::object::Spec;
use crate::repository::deployer::Deployer;
use crate::repository::failures::{Failure, FailureKind};
use crate::repository::files::source::{Rendered, Source};
use crate::repository::helm::merged_values::merged_values;
use crate::repository::judged::{self, Placed};
use crate::repository::kustomize::build;
use crate::repository::output::{Effect, Gap, Output};
use crate::repository::paths::real;
use crate::repository::root::{Lineage, Renderer, Root, ValuesFrom};
use crate::repository::scan::mentions::Mentions;

/// A root's output, and all that is read from it.
struct Decoded {
    source: Source,
    contents: Contents,
    deployers: Vec<Deployer>,
    judged: Vec<Placed>,
}

impl Loader<'_> {
    /// Returns the deployers in their output.
    pub(super) fn render_those_that_matter(&mut self, roots: Vec<Root>) -> Vec<Deployer> {
        let survey = |root: &Root| {
            let has_deployers = self.cache.has_deployers(&root.files());
            (has_deployers, has_deployers || self.can_matter(root))
        };
        let surveyed: Vec<_> = roots.par_iter().map(survey).collect();
        let mut chosen = Vec::new();
        for (root, (has_deployers, can_matter)) in roots.into_iter().zip(surveyed) {
            // The deployers below one root may find other ConfigMaps in each cluster.
            let cluster = has_deployers.then(|| (root.lineage.top.parent(), &root.destination));
            let identity = root.identity();
            if let Some(destination) = &root.destination {
                let all = self.destinations.entry(identity.clone()).or_default();
                all.insert(destination.clone());
            }
            if !self.seen_roots.insert(format!("{identity} {cluster:?}")) {
                continue;
            }
            if can_matter {
                chosen.push(root);
            } else {
                if root.deployer.is_some() {
                    self.deployed
                        .extend(root.deploys().into_iter().filter(|path| path.is_dir()));
                }
                self.postponed.push(root);
            }
        }
        self.render(chosen)
    }

    fn can_matter(&self, root: &Root) -> bool {
        let mentions = self.cache.scans.mentions(&root.files());
        let options = self.cache.options;
        let is_open = match &root.renderer {
            Renderer::Directory(_) => true,
            Renderer::Helm(release) => release
                .values
                .inline
                .iter()
                .any(|text| is_of_interest(Mentions::of(text))),
            Renderer::Kustomize { inputs, .. } => {
                let edits = &inputs.kustomizations[0].document;
                is_of_interest(Mentions::of(&edits.to_string()))
                    || (!options.offline && build::has_remote_parts(inputs))
            }
        };
        is_open
            || is_of_interest(mentions)
            || options.every_root
            || self.is_context
            || self.failure_kind_of(root) == FailureKind::Named
            || !switches_that_are_on(root).is_empty()
    }

    pub(super) fn render(&mut self, roots: Vec<Root>) -> Vec<Deployer> {
        self.progress.inc_length(roots.len() as u64);
        let render = |root: &Root| {
            let output = root.render(&self.cache);
            self.progress.inc(1);
            output
        };
        let outputs: Vec<_> = roots.par_iter().map(render).collect();
        let mut rendered = Vec::new();
        let mut failed = Vec::new();
        for (root, output) in roots.into_iter().zip(outputs) {
            match output {
                Ok(output) => rendered.push((root, output)),
                Err(error) => failed.push((root, error.to_string())),
            }
        }
        for (root, error) in failed {
            let kind = self.kind_of_failed(&root, &rendered);
            let has_only_defaults = root
                .release()
                .is_some_and(|release| release.values.is_empty())
                && root.deployer.is_none();
            if has_only_defaults && kind == FailureKind::Broken && !self.is_context {
                self.charts_without_values.push(root.folder.clone());
            }
            self.fail(&root, ReadError::in_file(&root.name, error), kind);
        }

        let first = self.loaded.sources.len();
        let decode = |(offset, (root, output)): (usize, &mut (Root, Output))| {
            let mut decoded = self.decode(root, std::mem::take(&mut output.text), first + offset);
            if !output.gaps.iter().any(Gap::may_hide_objects) && decoded.contents.errors.is_empty()
            {
                mark_unused_switch(root, &mut decoded);
            }
            decoded
        };
        let decoded: Vec<_> = rendered.par_iter_mut().enumerate().map(decode).collect();
        let mut deployers = Vec::new();
        for ((root, output), mut decoded) in rendered.into_iter().zip(decoded) {
            deployers.append(&mut decoded.deployers);
            self.keep(root, output.gaps, decoded);
        }
        deployers
    }

    /// A chart whose defaults fail needs values, so one that fails too is taken for a layer that goes on top of another.
    fn kind_of_failed(&self, root: &Root, rendered: &[(Root, Output)]) -> FailureKind {
        let mut same_chart = rendered
            .iter()
            .map(|(other, _)| other)
            .filter(|other| other.deployer.is_none() && other.folder == root.folder);
        let is_standalone = root.deployer.is_none() && root.values_from != ValuesFrom::Policy;
        // The defaults come first, so they have failed if a values file is the first to render.
        match same_chart.next() {
            Some(first) if is_standalone && first.values_from == ValuesFrom::FileBesideIt => {
                FailureKind::Replaced
            }
            _ => self.failure_kind_of(root),
        }
    }

    fn fail(&mut self, root: &Root, error: ReadError, kind: FailureKind) {
        if root.certainty != Certainty::SwitchedOn {
            self.failures.push(Failure::of_root(root, error, kind));
            self.loaded.not_read.extend(root.not_read(&root.refused));
            return;
        }
        for file in root.files() {
            self.not_switched_on
                .insert(real(&file), error.message.clone());
        }
    }

    fn decode(&self, root: &Root, text: String, number: usize) -> Decoded {
        let source = Source::of(root.folder.clone(), text).rendered(Rendered {
            root: root.name.as_str().into(),
            render_inputs: root.render_inputs(),
        });
        let purpose = self.cache.options.purpose;
        let mut contents = source.contents(number, &root.namespace, purpose.placeholders());
        for object in &mut contents.objects {
            if root.ignores_replicas_of(&object.meta.id)
                && let Spec::Workload(workload) = &mut Arc::make_mut(object).spec
            {
                workload.pinned = false;
                workload.pinned_at_zero = false;
            }
        }
        let mentions = Mentions::of(&source.text);
        let has_deployers = mentions.deployer || mentions.helm_release;
        let deployers = if has_deployers && root.certainty != Certainty::SwitchedOn {
            Deployer::all_in(&source, &root.namespace, &lineage_below(root))
        } else {
            Vec::new()
        };
        Decoded {
            judged: judged::in_root(root, &source.text, &contents.objects, &self.cache.scans),
            deployers,
            contents,
            source,
        }
    }

    fn keep(&mut self, root: Root, gaps: Vec<Gap>, mut decoded: Decoded) {
        let mut errors = std::mem::take(&mut decoded.contents.errors);
        if let Renderer::Directory(files) = &root.renderer
            && files.iter().all(|file| self.known.contains(&real(file)))
        {
            // Each was reported with its own file and line, and its objects were counted there.
            errors.clear();
            (decoded.contents.seen, decoded.contents.skipped) = (0, 0);
        }
        for error in errors {
            self.fail(&root, error, self.failure_kind_of(&root));
        }
        if root.deployer.is_some() {
            self.deployed.extend(root.deploys());
        }
        let is_incomplete = gaps.iter().any(|gap| gap.effect == Effect::ChangedObjects);
        let loaded_source = LoadedSource {
            root: Some(root.name.as_str().into()),
            context: self.is_context,
            certainty: if is_incomplete {
                root.certainty.min(Certainty::Incomplete)
            } else {
                root.certainty
            },
            is_one_of_several: root.values_from == ValuesFrom::FileBesideIt,
            release: match (&root.deployer, root.release()) {
                (None, Some(release)) => Some(release.name.as_str().into()),
                _ => None,
            },
            ..LoadedSource::default()
        };
        self.rendered.push(RenderedRoot {
            root,
            source: self.loaded.sources.len(),
            gaps,
            judged: decoded.judged,
        });
        self.loaded
            .push(decoded.source, loaded_source, decoded.contents);
    }
}

/// The values that switch autoscaling on. Those that `lint` has set itself do not count.
fn switches_that_are_on(root: &Root) -> Vec<Vec<String>> {
    match root.release() {
        Some(release) if root.certainty != Certainty::SwitchedOn => {
            chart_values::switches_that_are_on(&merged_values(release))
        }
        _ => Vec::new(),
    }
}

fn mark_unused_switch(root: &Root, decoded: &mut Decoded) {
    let objects = &mut decoded.contents.objects;
    let unused = chart_values::unused_switch(
        || switches_that_are_on(root),
        &decoded.source.text,
        objects.iter().map(Arc::as_ref),
    );
    if let Some((position, switch)) = unused {
        chart_values::mark(Arc::make_mut(&mut objects[position]), switch);
    }
}

fn is_of_interest(mentions: Mentions) -> bool {
    mentions.scaling || mentions.claim || mentions.deployer
}

fn lineage_below(root: &Root) -> Lineage {
    match root.deployer {
        Some(_) => Lineage {
            depth: root.lineage.depth + 1,
            is_generated: true,
            destination: root.destination.clone(),
            ..root.lineage.clone()
        },
        None => Lineage {
            is_generated: root.release().is_some(),
            ..Lineage::from_the_top(root.main_file().unwrap_or_default(), root.name.clone())
        },
    }
}
