//! Turns pointers into lines and columns. Only documents with findings are parsed again.

pub mod location;
pub mod trace_helm;
mod trace_kustomize;

use foldhash::HashMap;
use jsonptr::Pointer;
use rayon::prelude::*;

use self::location::Location;
use self::trace_kustomize::ParsedFile;
use crate::document::{placeholders, stream};
use crate::model::object::Origin;
use crate::repository::source::{RenderInputs, Source};

pub type Field<'a> = (Origin, &'a Pointer);

/// Leaves out the fields that cannot be found.
pub fn locate<'a>(sources: &[Source], mut fields: Vec<Field<'a>>) -> HashMap<Field<'a>, Location> {
    // Sorting brings together the fields of each source, and of each document in it.
    fields.par_sort_unstable();
    fields.dedup();
    fields
        .par_chunk_by(|(a, _), (b, _)| a.source == b.source)
        .flat_map_iter(|fields| in_source(sources, fields).unwrap_or_default())
        .collect()
}

/// All of `fields` are in the same source.
fn in_source<'a>(sources: &[Source], fields: &[Field<'a>]) -> Option<Vec<(Field<'a>, Location)>> {
    let (origin, _) = fields.first()?;
    let source = sources.get(origin.source as usize)?;
    let kustomize_files = match render_inputs(source) {
        Some(RenderInputs::Files { all, resources, .. }) => trace_kustomize::parse(all, resources),
        _ => Vec::new(),
    };
    let located = fields
        .par_chunk_by(|(a, _), (b, _)| a.start == b.start)
        .flat_map_iter(|fields| in_document(source, &kustomize_files, fields).unwrap_or_default());
    Some(located.collect())
}

/// All of `fields` are in the same document.
fn in_document<'a>(
    source: &Source,
    kustomize_files: &[ParsedFile],
    fields: &[Field<'a>],
) -> Option<Vec<(Field<'a>, Location)>> {
    let (first, _) = fields.first()?;
    let text = source.text.get(first.start as usize..first.end as usize)?;
    let roots = placeholders::parse(text).ok()?;
    let objects = stream::items(&roots);

    let mut located = Vec::new();
    for &(origin, pointer) in fields {
        let Some(object) = objects.get(origin.item as usize) else {
            continue;
        };
        let location = match render_inputs(source) {
            Some(RenderInputs::Chart(templates)) => {
                trace_helm::locate(&source.path, templates, text, pointer)
            }
            Some(RenderInputs::Files { inputs, .. }) => {
                trace_kustomize::locate(kustomize_files, inputs, object, pointer)
            }
            None => Some(Location::of_span(
                source,
                first.start as usize,
                object.nearest(pointer).span,
            )),
        };
        if let Some(location) = location {
            located.push(((origin, pointer), location));
        }
    }
    Some(located)
}

fn render_inputs(source: &Source) -> Option<&RenderInputs> {
    Some(&source.rendered.as_ref()?.render_inputs)
}
