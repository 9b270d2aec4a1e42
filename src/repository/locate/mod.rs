//! Turns pointers into lines and columns. Only documents with findings are parsed again.

pub mod location;
pub mod template_lines;
pub mod trace_helm;
mod trace_kustomize;
mod trace_template;
mod value_entries;
pub mod written_values;

use foldhash::HashMap;
use jsonptr::Pointer;
use rayon::prelude::*;

use self::location::Location;
use self::trace_helm::Traced;
use self::trace_kustomize::ParsedFile;
use self::written_values::WrittenValues;
use crate::document::{placeholders, stream};
use crate::model::object::Origin;
use crate::repository::source::{RenderInputs, Source};

pub type Field<'a> = (Origin, &'a Pointer);

/// Leaves out the fields that cannot be found.
pub fn locate<'a>(sources: &[Source], mut fields: Vec<Field<'a>>) -> HashMap<Field<'a>, Location> {
    // Sorting brings together the fields of each source, and of each document in it.
    fields.par_sort_unstable();
    fields.dedup();
    let written = WrittenValues::default();
    fields
        .par_chunk_by(|(a, _), (b, _)| a.source == b.source)
        .flat_map_iter(|fields| in_source(sources, &written, fields).unwrap_or_default())
        .collect()
}

/// All of `fields` are in the same source.
fn in_source<'a>(
    sources: &[Source],
    written: &WrittenValues,
    fields: &[Field<'a>],
) -> Option<Vec<(Field<'a>, Location)>> {
    let (origin, _) = fields.first()?;
    let source = sources.get(origin.source as usize)?;
    let kustomize_files = match source.render_inputs() {
        Some(RenderInputs::Files { all, resources, .. }) => trace_kustomize::parse(all, resources),
        _ => Vec::new(),
    };
    let located = fields
        .par_chunk_by(|(a, _), (b, _)| a.start == b.start)
        .flat_map_iter(|fields| {
            in_document(source, &kustomize_files, written, fields).unwrap_or_default()
        });
    Some(located.collect())
}

/// All of `fields` are in the same document.
fn in_document<'a>(
    source: &Source,
    kustomize_files: &[ParsedFile],
    written: &WrittenValues,
    fields: &[Field<'a>],
) -> Option<Vec<(Field<'a>, Location)>> {
    let (first, _) = fields.first()?;
    let text = source.text.get(first.start as usize..first.end as usize)?;
    let roots = placeholders::parse(text).ok()?;
    let objects = stream::items(&roots);

    let mut traced = HashMap::default();
    let mut located = Vec::new();
    for &(origin, pointer) in fields {
        let Some(object) = objects.get(origin.item as usize) else {
            continue;
        };
        let mut in_chart = || {
            let traced = traced
                .entry(origin.item)
                .or_insert_with(|| Traced::of(source, text, object));
            traced.as_ref()?.locate(pointer, written)
        };
        let location = match source.render_inputs() {
            Some(RenderInputs::Chart(_)) => in_chart(),
            Some(RenderInputs::Files { inputs, .. }) => {
                trace_kustomize::locate(kustomize_files, inputs, object, pointer, in_chart)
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
