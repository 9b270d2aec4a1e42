//! Traces the autoscalers that were decoded back to their definitions in the text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::helm::chart::{CHART, is_partial};
use super::helm::markers;
use super::helm::release::{Release, template_name};
use crate::document::placeholders;
use crate::model::object::{Object, Origin};
use crate::repository::find::scan::definitions::Definition;
use crate::repository::find::scan::scans::Scans;
use crate::repository::root::{Renderer, Root};
use crate::repository::source::{Placeholders, Source};

/// A definition, with its file.
pub type Placed = (PathBuf, Definition);

fn autoscalers(objects: &[Arc<Object>]) -> impl Iterator<Item = (&Object, Origin)> {
    let all = objects.iter().filter(|object| object.defines_scaling());
    all.filter_map(|object| Some((&**object, object.meta.origin.0?)))
}

/// Pairs the autoscalers of a file with its definitions: in each document, the first of a kind with the first, and so on.
/// An autoscaler that the scan did not find, as one whose kind is an alias, is placed at the top of its document.
pub fn in_file<'a>(
    definitions: &[Definition],
    objects: &'a [Arc<Object>],
) -> Vec<(Definition, &'a Object)> {
    let mut next = BTreeMap::new();
    let mut pairs = Vec::new();
    for (object, origin) in autoscalers(objects) {
        let kind = &object.meta.id.kind;
        let first = definitions.partition_point(|each| each.bytes.start < origin.start as usize);
        let from = next.entry((origin.start, kind)).or_insert(first);
        let mut in_document = definitions[*from..]
            .iter()
            .take_while(|each| each.bytes.start < origin.end as usize);
        let definition = match in_document.position(|each| each.kind == *kind) {
            Some(offset) => {
                *from += offset + 1;
                definitions[*from - 1].clone()
            }
            None => unscanned(object, origin.line),
        };
        pairs.push((definition, object));
    }
    pairs
}

fn unscanned(object: &Object, line: u32) -> Definition {
    Definition {
        kind: object.meta.id.kind.clone(),
        bytes: 0..0,
        line,
    }
}

/// `objects` are those of `text`, which is what `root` rendered.
pub fn in_root(root: &Root, text: &str, objects: &[Arc<Object>], scans: &Scans) -> Vec<Placed> {
    match &root.renderer {
        Renderer::Kustomize(inputs) => {
            let mut judged = in_resources(&inputs.resources, objects, scans);
            for chart in &inputs.charts {
                let text = chart.output.as_deref().unwrap_or_default();
                let objects = Source::of("", text)
                    .contents("", Placeholders::Unknown)
                    .objects;
                judged.extend(in_release(&chart.release, text, &objects, scans));
            }
            judged
        }
        Renderer::Directory(files) => in_resources(files, objects, scans),
        Renderer::Helm(release) => in_release(release, text, objects, scans),
    }
}

/// What a chart from another repository defines is left out. The values that switch it on stand for it.
fn in_release(
    release: &Release,
    text: &str,
    objects: &[Arc<Object>],
    scans: &Scans,
) -> Vec<Placed> {
    let candidates = definitions_in(&release.files(), scans);
    let templates = release.chart.templates_by_name();
    let of_one = |(object, origin): (&Object, Origin)| {
        let document = &text[origin.start as usize..origin.end as usize];
        let template = template_name(document).and_then(|name| templates.get(name));
        in_chart(release, &candidates, document, template, object)
    };
    let all = autoscalers(objects).flat_map(of_one);
    all.filter(|(file, _)| release.chart.remote_with(file).is_none())
        .collect()
}

pub fn definitions_in(files: &[PathBuf], scans: &Scans) -> Vec<Placed> {
    let mut placed = Vec::new();
    for file in files {
        let definitions = scans.of(file).definitions.clone();
        placed.extend(
            definitions
                .into_iter()
                .map(|definition| (file.clone(), definition)),
        );
    }
    placed
}

/// Kustomize may rename an object, so names only decide where it has dropped some.
fn in_resources(files: &[PathBuf], rendered: &[Arc<Object>], scans: &Scans) -> Vec<Placed> {
    let mut written = Vec::new();
    for file in files.iter().filter(|file| scans.of(file).mentions.scaling) {
        let Ok(source) = Source::open(file) else {
            continue;
        };
        let objects = source.contents("", Placeholders::Unknown).objects;
        for (definition, object) in in_file(&scans.of(file).definitions, &objects) {
            written.push(((file.clone(), definition), object.meta.id.clone()));
        }
    }
    let mut names = BTreeMap::<_, Vec<_>>::new();
    for (object, _) in autoscalers(rendered) {
        names
            .entry(&object.meta.id.kind)
            .or_default()
            .push(&object.meta.id.name);
    }
    let mut judged = Vec::new();
    for (kind, names) in names {
        let of_kind: Vec<_> = written.iter().filter(|(_, id)| id.kind == *kind).collect();
        for (placed, id) in &of_kind {
            if names.len() >= of_kind.len()
                || names
                    .iter()
                    .any(|name| placeholders::may_become(&id.name, name))
            {
                judged.push(placed.clone());
            }
        }
    }
    judged
}

/// A marker settles it. Helm drops comments from what it passes through `toYaml`, and values files have none.
fn in_chart(
    release: &Release,
    candidates: &[Placed],
    document: &str,
    template: Option<&PathBuf>,
    object: &Object,
) -> Vec<Placed> {
    let is_marked =
        |(file, definition): &&Placed| document.contains(&markers::of(file, definition));
    let is_in_its_template = |(file, _): &&Placed| Some(file) == template;
    let is_lent = |(file, _): &&Placed| !is_rendered_by_itself(file);
    let tests: [&dyn Fn(&&Placed) -> bool; 3] = [&is_marked, &is_in_its_template, &is_lent];
    for test in tests {
        let of_kind = candidates
            .iter()
            .filter(|(_, definition)| definition.kind == object.meta.id.kind);
        let found: Vec<_> = of_kind.filter(test).cloned().collect();
        if !found.is_empty() {
            return found;
        }
    }
    let file = template
        .cloned()
        .unwrap_or_else(|| release.chart.path_of(Path::new(CHART)));
    vec![(file, unscanned(object, 1))]
}

/// Neither a values file nor a file of named templates is.
fn is_rendered_by_itself(file: &Path) -> bool {
    !is_partial(file) && file.iter().any(|folder| folder == "templates")
}
