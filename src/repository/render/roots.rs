//! Renders roots in parallel, and decodes what they give.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::helm::release::Release;
use super::helm::switches;
use super::helm::values::{Keys, Layer};
use super::kustomize::build;
use super::output::{Output, RenderError};
use super::program::RunError;
use super::{judged, private_values};
use crate::document::{ReadError, stream};

use crate::model::id::Id;
use crate::model::loaded::Certainty;
use crate::model::object::{Object, Spec};
use crate::model::selector::fits;
use crate::redact;
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::Deployer;
use crate::repository::find::scan::mentions::Mentions;
use crate::repository::gap::Effect;
use crate::repository::reading::{Decoded, Reading};
use crate::repository::root::{Renderer, Root};
use crate::repository::skipped::{Reason, Skipped};
use crate::repository::source::{RenderInputs, Rendered, Source};

/// Whether it has an autoscaler, a claim or a deployer in reach, or is wanted anyway.
pub fn can_matter(root: &Root, cache: &RepositoryCache) -> bool {
    let is_of_interest = |it: Mentions| it.scaling || it.claim || it.deployer;
    let is_open = || match &root.renderer {
        Renderer::Directory(_) => true,
        Renderer::Helm(_) => false,
        Renderer::Kustomize(inputs) => {
            let edits = inputs.kustomizations[0].document.to_string();
            is_of_interest(Mentions::of(&edits))
                || (!cache.options.offline && build::has_remote_parts(inputs))
        }
    };
    let has_inline = |release: &Release| {
        let mut layers = release.values.layers.iter();
        layers.any(|it| matches!(it, Layer::Inline(text) if is_of_interest(Mentions::of(text))))
    };
    cache.options.every_root
        || root.releases().into_iter().any(has_inline)
        || root.lineage.is_context
        || is_of_interest(cache.scans.mentions(&root.files()))
        || is_open()
        || reason_if_broken(root, cache) == Reason::Named
        || !switches_that_are_on(root).is_empty()
}

pub fn render(roots: Vec<Root>, cache: &RepositoryCache) -> Reading {
    cache.progress.inc_length(roots.len() as u64);
    // Roots of one folder follow each other, since they share most of their copy.
    let roots = roots.into_iter().enumerate();
    let roots = roots
        .sorted_by(|(_, a), (_, b)| a.folder.cmp(&b.folder))
        .collect_vec();
    // One root can take a thousand times as long as the next.
    let each = roots
        .into_par_iter()
        .with_max_len(1)
        .map(|(position, mut root)| {
            let result = run(&mut root, cache);
            cache.progress.inc(1);
            match result {
                Ok(output) => (position, decode(root, output, cache)),
                Err(error) => (position, failed(&root, error, cache)),
            }
        });
    let in_their_order: BTreeMap<_, _> = each.collect();
    cache.options.renders.remove_copies();
    in_their_order
        .into_values()
        .fold(Reading::default(), Reading::and)
}

fn run(root: &mut Root, cache: &RepositoryCache) -> Result<Output, RenderError> {
    let renders = &cache.options.renders;
    let mut output = match &mut root.renderer {
        Renderer::Kustomize(inputs) => {
            for chart in &mut inputs.charts {
                chart.render(renders)?;
            }
            build::render(inputs, cache.options.offline, renders)?
        }
        Renderer::Helm(release) => release.render(&root.namespace, renders)?,
        Renderer::Directory(files) => concatenate(files)?,
    };
    if let Some(edit) = &root.after_rendering {
        output.text = edit.apply(&output.text);
    }
    Ok(output)
}

fn concatenate(files: &[PathBuf]) -> Result<Output, RenderError> {
    let mut text = String::new();
    for file in files {
        let source = Source::open(file)?;
        for document in stream::split(&source.text) {
            text += "\n---\n";
            text += &source.text[document.range];
        }
    }
    let gaps = Vec::new();
    Ok(Output { text, gaps })
}

fn failed(root: &Root, mut error: RenderError, cache: &RepositoryCache) -> Reading {
    if let RenderError::Run(RunError::Failed { program, stderr }) = &mut error
        && let Renderer::Kustomize(inputs) = &root.renderer
        && program != "helm"
    {
        let private = private_values::of_kustomization(inputs);
        *stderr = redact::tool_error(stderr, &private, &root.folder.to_string_lossy());
    }
    let error = ReadError::in_file(root.id.name(), error);
    let mut reading = Reading::from(Skipped::root(root, reason_if_broken(root, cache), error));
    let outside = root.gaps.iter().filter(|gap| gap.leads_outside);
    reading
        .skipped
        .extend(outside.map(|gap| Skipped::part(root, gap)));
    reading
}

fn reason_if_broken(root: &Root, cache: &RepositoryCache) -> Reason {
    let main_file = root.main_file().and_then(|file| cache.file(&file));
    match root.certainty {
        Certainty::SwitchedOn => Reason::SwitchedOn,
        Certainty::MayBeElsewhere => Reason::Replaced,
        // Its owners cannot correct it, and it may only lack what a cluster would give it.
        _ if root.has_a_remote_chart() => Reason::Replaced,
        _ if !root.id.is_a_deployer() && main_file.is_some_and(|it| it.is_named) => Reason::Named,
        _ if root.id.undeployed_folder().is_some() && cache.is_a_sample(&root.folder) => {
            Reason::Replaced
        }
        _ => Reason::Broken,
    }
}

fn decode(mut root: Root, output: Output, cache: &RepositoryCache) -> Reading {
    let source = Source::of(root.folder.clone(), output.text).rendered(Rendered {
        root: root.id.name(),
        is_switched_off: root.certainty == Certainty::SwitchedOn,
        render_inputs: render_inputs(&root.renderer),
    });
    let mut contents = source.contents(&root.namespace, cache.options.purpose.placeholders());
    root.gaps.extend(output.gaps);
    if contents.errors.is_empty() && root.gaps.iter().all(|gap| gap.effect == Effect::None) {
        mark_unused_switch(&root, &source.text, &mut contents.objects);
    }
    for object in &mut contents.objects {
        if is_among(&object.meta.id, &root.replicas_ignored)
            && let Spec::Workload(workload) = &mut Arc::make_mut(object).spec
        {
            workload.pinned = false;
            workload.pinned_at_zero = false;
        }
    }
    if let Renderer::Directory(files) = &root.renderer
        && files.iter().all(|file| cache.file(file).is_some())
    {
        // Each was reported with its own file and line, and its objects were counted there.
        contents.errors.clear();
        (contents.seen, contents.skipped) = (0, 0);
    }
    let broken = |error| Skipped::root(&root, reason_if_broken(&root, cache), error);
    let skipped = contents.errors.drain(..).map(broken).collect();
    if root
        .gaps
        .iter()
        .any(|gap| gap.effect == Effect::ChangedObjects)
    {
        root.certainty = root.certainty.min(Certainty::Incomplete);
    }
    let decoded = Decoded {
        judged: judged::in_root(&root, &source.text, &contents.objects, &cache.scans),
        deployers: Deployer::all_below(&root, &source),
        is_context: root.lineage.is_context,
        root: Some(root),
        contents,
        source,
    };
    Reading {
        decoded: vec![decoded],
        postponed: Vec::new(),
        skipped,
    }
}

fn is_among(id: &Id, patterns: &[Id]) -> bool {
    patterns.iter().any(|pattern| {
        fits(&pattern.group, &id.group)
            && fits(&pattern.kind, &id.kind)
            && fits(&pattern.namespace, &id.namespace)
            && fits(&pattern.name, &id.name)
    })
}

fn render_inputs(renderer: &Renderer) -> RenderInputs {
    match renderer {
        Renderer::Helm(release) => RenderInputs::Chart(release.clone()),
        Renderer::Kustomize(inputs) => RenderInputs::Files {
            all: inputs.manifests.clone(),
            resources: inputs.resources.clone(),
            inputs: inputs.data_files.clone(),
            charts: inputs.charts.clone(),
        },
        Renderer::Directory(files) => RenderInputs::Files {
            all: files.clone(),
            resources: files.clone(),
            inputs: Vec::new(),
            charts: Vec::new(),
        },
    }
}

/// The values that switch autoscaling on. Those that `lint` has set itself do not count.
fn switches_that_are_on(root: &Root) -> Vec<Keys> {
    if root.certainty == Certainty::SwitchedOn {
        return Vec::new();
    }
    let all = root.releases().into_iter().map(Release::merged_values);
    all.flat_map(|values| switches::that_are_on(&values))
        .collect()
}

fn mark_unused_switch(root: &Root, output: &str, objects: &mut [Arc<Object>]) {
    if root.release().is_some()
        && let Some((position, switch)) =
            switches::unused_switch(|| switches_that_are_on(root), output, objects)
        && let Spec::Workload(workload) = &mut Arc::make_mut(&mut objects[position]).spec
    {
        workload.unused_switch.0 = Some(switch.into());
    }
}
