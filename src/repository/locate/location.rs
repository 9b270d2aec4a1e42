//! A position in a file, with the text around it.

use std::ops::Range;

use serde::Serialize;

use crate::document::Span;
use crate::redact::Excerpt;
use crate::repository::source::Source;

/// How much of a long line is kept on each side of a field, in bytes.
const EXCERPT_REACH: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    #[serde(skip)]
    pub excerpt: Excerpt,
    /// The line stands for many objects, as a template's does.
    #[serde(skip)]
    pub approximate: bool,
    /// Set where a chart rendered the field, and this is not the line of its template.
    #[serde(skip)]
    pub template: Option<Box<Template>>,
    /// For a field that a chart of this repository rendered, the template that Helm names for its object.
    #[serde(skip)]
    pub rendered_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    /// As Helm calls it, with its chart if that is from another repository.
    pub name: String,
    /// `None` if it is not in this repository.
    pub location: Option<Location>,
}

impl Location {
    /// The location of some bytes of the source.
    pub fn of_bytes(source: &Source, bytes: Range<usize>) -> Location {
        let text = &source.text;
        let position = source.position(bytes.start);
        let from = position
            .line_start
            .max(bytes.start.saturating_sub(EXCERPT_REACH));
        let from = text.floor_char_boundary(from);
        let to = text.floor_char_boundary(bytes.start + EXCERPT_REACH);
        let excerpt = text[from..to]
            .split(['\r', '\n'])
            .next()
            .unwrap_or_default();
        let in_excerpt = |offset: usize| (offset - from).min(excerpt.len());
        Location {
            file: source.name(),
            line: position.line,
            column: position.column,
            excerpt: Excerpt::new(excerpt, in_excerpt(bytes.start)..in_excerpt(bytes.end)),
            approximate: false,
            template: None,
            rendered_by: None,
        }
    }

    /// The location of `span` in the document that starts at byte `offset`.
    pub fn of_span(source: &Source, offset: usize, span: Span) -> Location {
        let bytes = offset + span.start as usize..offset + span.end as usize;
        Location::of_bytes(source, bytes)
    }

    pub fn approximate(source: &Source, bytes: Range<usize>) -> Location {
        Location {
            approximate: true,
            ..Location::of_bytes(source, bytes)
        }
    }
}
