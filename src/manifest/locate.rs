//! Turns pointers into lines and columns. Only documents with findings are parsed again.

use std::ops::Range;

use foldhash::HashMap;
use jsonptr::Pointer;
use rayon::prelude::*;
use serde::Serialize;

use super::source::Source;
use super::{documents, yaml};
use crate::model::node::Span;
use crate::model::object::Origin;

/// How much of a long line is kept on each side of a field, in bytes.
const EXCERPT_REACH: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// The field's line, or the part of a long one around it.
    #[serde(skip)]
    pub excerpt: String,
    /// The field's bytes in `excerpt`.
    #[serde(skip)]
    pub marked: Range<usize>,
}

pub type Field<'a> = (Origin, &'a Pointer);

pub fn locate<'a>(sources: &[Source], mut fields: Vec<Field<'a>>) -> HashMap<Field<'a>, Location> {
    fields.par_sort_unstable();
    fields.dedup();
    let by_document = fields.par_chunk_by(|(a, _), (b, _)| (a.source, a.start) == (b.source, b.start));
    by_document.flat_map_iter(|fields| in_document(sources, fields).unwrap_or_default()).collect()
}

fn in_document<'a>(sources: &[Source], fields: &[Field<'a>]) -> Option<Vec<(Field<'a>, Location)>> {
    let (first, _) = fields.first()?;
    let source = sources.get(first.source as usize)?;
    let text = source.text.get(first.start as usize..first.end as usize)?;
    let roots = yaml::parse(text).ok()?;
    let items = documents::items(&roots);
    let line_starts: Vec<_> = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let located = fields.iter().filter_map(|&(origin, pointer)| {
        let span = items.get(origin.item as usize)?.nearest(pointer).span;
        let line = line_starts.partition_point(|start| *start <= span.start as usize) - 1;
        Some(((origin, pointer), location(source, text, line_starts[line], origin.line + line as u32, span)))
    });
    Some(located.collect())
}

fn location(source: &Source, text: &str, line_start: usize, line: u32, span: Span) -> Location {
    let start = span.start as usize;
    let from = text.floor_char_boundary(line_start.max(start.saturating_sub(EXCERPT_REACH)));
    let excerpt = text[from..text.floor_char_boundary(start + EXCERPT_REACH)].split(['\r', '\n']).next().unwrap_or_default();
    Location {
        file: source.path.strip_prefix(".").unwrap_or(&source.path).display().to_string(),
        line,
        column: text[line_start..start].chars().count() as u32 + 1,
        marked: (start - from).min(excerpt.len())..(span.end as usize - from).min(excerpt.len()),
        excerpt: excerpt.into(),
    }
}
