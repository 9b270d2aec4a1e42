//! Parses YAML within limits, and says why a text is none.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use granit_parser::{Event, Parser};
use regex::{Captures, Regex};

use super::value::{Span, Value};
use super::yaml_builder::Builder;
use super::yaml_limits::{MAX_ALIASED_NODES, Problem, count_nodes};

/// A `|` or `>` on a line of its own. YAML forbids that in the column of its key, but kubectl and Helm read it.
static INDICATOR_BELOW_ITS_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?mR):((?: *\r?\n)+ *)([|>][-+0-9]{0,2}(?: +#.*| *)$)")
        .expect("the pattern is valid")
});

#[derive(Debug)]
pub struct SyntaxError {
    /// A byte offset into the text.
    pub offset: usize,
    pub message: Problem,
}

/// Parses the documents in `text`. Spans are byte ranges in it.
pub fn parse(text: &str) -> Result<Vec<Value>, SyntaxError> {
    parse_strictly(text).or_else(|error| {
        // Spaces take the place of the line break, so every span stays where it was.
        let joined = INDICATOR_BELOW_ITS_KEY.replace_all(text, |found: &Captures| {
            format!(":{}{}", " ".repeat(found[1].len()), &found[2])
        });
        match joined {
            Cow::Borrowed(_) => Err(error),
            Cow::Owned(joined) => parse_strictly(&joined),
        }
    })
}

fn parse_strictly(text: &str) -> Result<Vec<Value>, SyntaxError> {
    if let Some(offset) = text.find('\0') {
        return Err(SyntaxError {
            offset,
            message: Problem::NulByte,
        });
    }
    let mut builder = Builder::default();
    let options = granit_parser::options! { emit_comments: false };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| {
            let offset = error.marker().byte_offset().unwrap_or(0);
            explain(text, offset, Problem::Invalid(error.info().to_string()))
        })?;
        let range = span.byte_range().unwrap_or_default();
        let span = Span {
            start: range.start as u32,
            end: range.end as u32,
        };
        builder.handle(event, span).map_err(|message| SyntaxError {
            offset: range.start,
            message,
        })?;
    }

    // A values file or a workflow may hold templates. It has no `kind`, and so is skipped anyway.
    let has_kind = |document: &Value| !document.get("kind").is_null();
    if let Some(key) = builder.collection_as_key
        && builder.documents.iter().any(has_kind)
    {
        return Err(explain(text, key.start as usize, Problem::CollectionAsKey));
    }
    Ok(builder.documents)
}

/// Bounds what aliases add to all the documents that are in memory together.
#[derive(Default)]
pub struct AliasAllowance {
    spent: usize,
}

impl AliasAllowance {
    /// `roots` were parsed from so many bytes. Without aliases, a document has fewer nodes than bytes.
    pub fn spend(&mut self, roots: &[Value], bytes: usize) -> Result<(), Problem> {
        let nodes = roots
            .iter()
            .map(|root| count_nodes(root, 0))
            .sum::<Result<usize, _>>()?;
        self.spent += nodes.saturating_sub(bytes);
        if nodes > bytes && self.spent > MAX_ALIASED_NODES {
            return Err(Problem::TooManyAliasedNodesInAll);
        }
        Ok(())
    }
}

/// The bytes of each comment, as far as the text can be parsed.
pub fn comments(text: &str) -> Vec<Range<usize>> {
    let events = Parser::new_from_str(text).map_while(Result::ok);
    events
        .filter(|(event, _)| matches!(event, Event::Comment { .. }))
        .filter_map(|(_, span)| span.byte_range())
        .collect()
}

pub fn has_alias(text: &str) -> bool {
    let mut events = Parser::new_from_str(text).map_while(Result::ok);
    events.any(|(event, _)| matches!(event, Event::Alias { .. }))
}

/// Names the likely cause of a syntax error, where `problem` is only its effect.
fn explain(text: &str, offset: usize, problem: Problem) -> SyntaxError {
    let offset = text.floor_char_boundary(offset.min(text.trim_end().len()));
    let line_start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    let indentation = &line[..line.len() - line.trim_start().len()];
    let is_json = text.trim_start().starts_with('{');

    let error = |offset, message| SyntaxError { offset, message };
    if line.contains("{{") {
        error(offset, Problem::UnrenderedTemplate)
    } else if indentation.contains('\t') && !is_json {
        error(offset, Problem::TabIndentation)
    } else if let Some(directive) = first_template_directive(text)
        && directive <= offset
    {
        error(directive, Problem::UnrenderedTemplate)
    } else {
        error(offset, problem)
    }
}

/// The offset of the first `{{` that starts a line.
fn first_template_directive(text: &str) -> Option<usize> {
    text.match_indices("{{")
        .map(|(at, _)| at)
        .find(|at| *at == 0 || text[..*at].trim_end_matches(' ').ends_with('\n'))
}
