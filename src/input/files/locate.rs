//! Turns pointers into lines and columns. Only documents with findings are parsed again.

use std::ops::Range;

use foldhash::HashMap;
use jsonptr::Pointer;
use rayon::prelude::*;
use serde::Serialize;

use super::source::Source;
use super::trace::{self, Parsed, RenderInputs};
use crate::document::{Span, stream, yaml};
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
    /// The line stands for many objects, as a template's does.
    #[serde(skip)]
    pub approximate: bool,
}

impl Location {
    /// The location of `span` in the document that starts at byte `offset`.
    pub fn of(source: &Source, offset: usize, span: Span) -> Location {
        let span = Span {
            start: span.start + offset as u32,
            end: span.end + offset as u32,
        };
        let before = &source.text[..span.start as usize];
        location(
            source,
            &source.text,
            before.rfind('\n').map_or(0, |newline| newline + 1),
            1 + stream::newlines(before),
            span,
        )
    }

    pub fn approximate(source: &Source, range: Range<usize>) -> Location {
        Location {
            approximate: true,
            ..Location::of(
                source,
                range.start,
                Span {
                    start: 0,
                    end: range.len() as u32,
                },
            )
        }
    }
}

pub type Field<'a> = (Origin, &'a Pointer);

pub fn locate<'a>(sources: &[Source], mut fields: Vec<Field<'a>>) -> HashMap<Field<'a>, Location> {
    fields.par_sort_unstable();
    fields.dedup();
    let by_source = fields
        .par_chunk_by(|(a, _), (b, _)| a.source == b.source)
        .filter_map(|fields| Some((sources.get(fields.first()?.0.source as usize)?, fields)));
    let located = by_source.flat_map(|(source, fields)| {
        let render_inputs = source
            .rendered
            .as_ref()
            .map(|rendered| rendered.render_inputs.parse())
            .unwrap_or_default();
        fields
            .par_chunk_by(|(a, _), (b, _)| a.start == b.start)
            .flat_map_iter(move |fields| {
                in_document(source, &render_inputs, fields).unwrap_or_default()
            })
    });
    located.collect()
}

fn in_document<'a>(
    source: &Source,
    render_inputs: &[Parsed],
    fields: &[Field<'a>],
) -> Option<Vec<(Field<'a>, Location)>> {
    let (first, _) = fields.first()?;
    let text = source.text.get(first.start as usize..first.end as usize)?;
    let roots = yaml::parse(text).ok()?;
    let items = stream::items(&roots);
    let line_starts: Vec<_> = std::iter::once(0)
        .chain(text.match_indices('\n').map(|(at, _)| at + 1))
        .collect();
    let located = fields.iter().filter_map(|&(origin, pointer)| {
        let object = items.get(origin.item as usize)?;
        let found = match source
            .rendered
            .as_ref()
            .map(|rendered| &rendered.render_inputs)
        {
            Some(RenderInputs::Chart) => trace::in_chart(&source.path, text, pointer)?,
            Some(RenderInputs::Files(_)) => trace::in_files(render_inputs, object, pointer)?,
            None => {
                let span = object.nearest(pointer).span;
                let line = line_starts.partition_point(|start| *start <= span.start as usize) - 1;
                location(
                    source,
                    text,
                    line_starts[line],
                    origin.line + line as u32,
                    span,
                )
            }
        };
        Some(((origin, pointer), found))
    });
    Some(located.collect())
}

fn location(source: &Source, text: &str, line_start: usize, line: u32, span: Span) -> Location {
    let start = span.start as usize;
    let from = text.floor_char_boundary(line_start.max(start.saturating_sub(EXCERPT_REACH)));
    let excerpt = text[from..text.floor_char_boundary(start + EXCERPT_REACH)]
        .split(['\r', '\n'])
        .next()
        .unwrap_or_default();
    Location {
        file: source.name(),
        approximate: false,
        line,
        column: text[line_start..start].chars().count() as u32 + 1,
        marked: (start - from).min(excerpt.len())..(span.end as usize - from).min(excerpt.len()),
        excerpt: excerpt.into(),
    }
}
