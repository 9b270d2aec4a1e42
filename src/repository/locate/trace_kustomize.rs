//! Traces a field of Kustomize's output back to the file and line that it came from.

use std::path::PathBuf;

use jsonptr::Pointer;

use super::location::Location;
use crate::document::{Value, placeholders, stream};
use crate::repository::paths::{folder_of, joined};
use crate::repository::source::Source;
use crate::text::Text;

/// One of the files that a kustomization was rendered from.
pub struct ParsedFile {
    source: Source,
    documents: Vec<ParsedDocument>,
    /// It holds whole objects, and so is neither a patch nor a kustomization.
    is_resource: bool,
}

struct ParsedDocument {
    /// The byte of the file that it starts at.
    offset: usize,
    roots: Vec<Value>,
}

/// Leaves out the files and documents that cannot be read.
pub fn parse(paths: &[PathBuf], resources: &[PathBuf]) -> Vec<ParsedFile> {
    let mut files = Vec::new();
    for path in paths {
        let Ok(source) = Source::open(path) else {
            continue;
        };
        let mut documents = Vec::new();
        for document in stream::split(&source.text) {
            let offset = document.range.start;
            if let Ok(roots) = placeholders::parse(&source.text[document.range]) {
                documents.push(ParsedDocument { offset, roots });
            }
        }
        files.push(ParsedFile {
            source,
            documents,
            is_resource: resources.contains(path),
        });
    }
    files
}

/// `files` go from overlay down to base. `in_chart` locates the field of an object that a chart gave.
/// If nothing accounts for the field, the location is the top of the first file.
pub fn locate(
    files: &[ParsedFile],
    inputs: &[PathBuf],
    rendered: &Value,
    pointer: &Pointer,
    in_chart: impl FnOnce() -> Option<Location>,
) -> Option<Location> {
    if pointer.as_str() == "/spec/replicas"
        && let Some(entry) = find_replicas_entry(files, rendered)
    {
        return Some(entry);
    }
    if let Some(entry) = find_generator_entry(files, inputs, rendered, pointer) {
        return Some(entry);
    }
    let best = best_candidate(files, rendered, pointer);
    let sets_it = |it: &Candidate| it.score.agrees && it.score.depth == pointer.count();
    if !best
        .as_ref()
        .is_some_and(|it| it.is_resource || sets_it(it))
        && let Some(location) = in_chart()
    {
        return Some(find_json_patch(files, pointer).unwrap_or(location));
    }
    if let Some(best) = best {
        let Some(different) = best.comparison.differs_at else {
            let span = best.comparison.written.span;
            return Some(Location::of_span(best.source, best.offset, span));
        };
        if let Some(patch) = find_patch(files, different, pointer) {
            return Some(patch);
        }
        // An Application or a Flux Kustomization changed it, so the field that it changed is the nearest that the files have.
        if best.comparison.depth == pointer.count() {
            return Some(Location::of_span(
                best.source,
                best.offset,
                best.comparison.written.span,
            ));
        }
    }
    Some(Location::approximate(&files.first()?.source, 0..0))
}

/// The `count` of the entry in a kustomization's `replicas` that names `rendered`. It wins over patches and resources.
fn find_replicas_entry(files: &[ParsedFile], rendered: &Value) -> Option<Location> {
    let mut found = Vec::new();
    for file in files.iter().filter(|file| !file.is_resource) {
        for document in &file.documents {
            for entry in document
                .roots
                .iter()
                .flat_map(|root| root.get("replicas").items())
            {
                let written = entry.get("name").to_text();
                let count = entry.get("count");
                if name(rendered).contains(written.as_str())
                    && count.to_text() == rendered.at(&["spec", "replicas"]).to_text()
                {
                    found.push((
                        written.len(),
                        Location::of_span(&file.source, document.offset, count.span),
                    ));
                }
            }
        }
    }
    // Of equal names the last is returned, and the overlay comes first.
    let (_, location) = found.into_iter().rev().max_by_key(|(length, _)| *length)?;
    Some(location)
}

/// The literal of a `configMapGenerator`, or the line of one of its env files, that gives a ConfigMap's key its value.
fn find_generator_entry(
    files: &[ParsedFile],
    inputs: &[PathBuf],
    rendered: &Value,
    pointer: &Pointer,
) -> Option<Location> {
    let key = pointer.as_str().strip_prefix("/data/")?;
    let value = rendered.at(&["data", key]).to_text();
    let sets_it = |line: &str| {
        line.trim().split_once('=').is_some_and(|(own, written)| {
            own == key && written.trim_matches(['"', '\'']) == value.trim()
        })
    };
    let in_env_file = |kustomization: &Source, path: &Value| {
        let path = joined(&folder_of(&kustomization.path), path.as_str()?);
        let source = Source::reopen(inputs.iter().find(|input| **input == path)?)?;
        let mut start = 0;
        for line in source.text.split_inclusive('\n') {
            if sets_it(line) {
                return Some(Location::of_bytes(
                    &source,
                    start..start + line.trim_end().len(),
                ));
            }
            start += line.len();
        }
        None
    };
    for file in files.iter().filter(|file| !file.is_resource) {
        for document in &file.documents {
            let generators = document
                .roots
                .iter()
                .flat_map(|root| root.get("configMapGenerator").items());
            for generator in generators.filter(|generator| {
                name(rendered).contains(generator.get("name").to_text().as_str())
            }) {
                let mut literals = generator.get("literals").items().iter();
                let literal = literals.find(|literal| sets_it(&literal.to_text()));
                let mut env_files = generator.get("envs").items().iter();
                let found = literal
                    .map(|literal| Location::of_span(&file.source, document.offset, literal.span))
                    .or_else(|| env_files.find_map(|path| in_env_file(&file.source, path)));
                if found.is_some() {
                    return found;
                }
            }
        }
    }
    None
}

/// A written object or patch that the rendered object may come from.
struct Candidate<'a> {
    source: &'a Source,
    /// The byte that its document starts at.
    offset: usize,
    is_resource: bool,
    comparison: Comparison<'a>,
    score: Score,
}

/// The highest score wins, and the fields are compared in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    name_length: usize,
    agrees: bool,
    depth: usize,
    precedence: usize,
}

fn best_candidate<'a>(
    files: &'a [ParsedFile],
    rendered: &'a Value,
    pointer: &Pointer,
) -> Option<Candidate<'a>> {
    let mut candidates = Vec::new();
    for file in files {
        for document in &file.documents {
            for written in stream::items(&document.roots) {
                if !may_be_source_of(written, rendered) {
                    continue;
                }
                let comparison = compare(rendered, written, pointer);
                candidates.push(Candidate {
                    source: &file.source,
                    offset: document.offset,
                    is_resource: file.is_resource,
                    score: score(written, &comparison, pointer, candidates.len()),
                    comparison,
                });
            }
        }
    }
    candidates
        .into_iter()
        .max_by_key(|candidate| candidate.score)
}

fn name(object: &Value) -> Text {
    object.at(&["metadata", "name"]).to_text()
}

/// Kustomize may have given the name a prefix or suffix, and Flux may have filled it in.
fn may_be_source_of(written: &Value, rendered: &Value) -> bool {
    written.get("kind").as_str() == rendered.get("kind").as_str()
        && placeholders::may_become(&name(written), &name(rendered))
}

/// `position` counts the candidates from overlay down to base.
fn score(written: &Value, comparison: &Comparison, pointer: &Pointer, position: usize) -> Score {
    // The overlay that sets a value wins. A field that is missing everywhere belongs to the base.
    let sets_the_field = comparison.depth == pointer.count();
    Score {
        name_length: name(written).len(),
        agrees: comparison.differs_at.is_none(),
        depth: comparison.depth,
        precedence: if sets_the_field {
            usize::MAX - position
        } else {
            position
        },
    }
}

/// How well a written object accounts for a rendered field.
struct Comparison<'a> {
    /// The deepest written value on the way to the field.
    written: &'a Value,
    /// How many of the pointer's tokens lead to that value.
    depth: usize,
    /// The rendered value in whose place the written object has nothing, or something else.
    differs_at: Option<&'a Value>,
}

/// Follows `pointer` in both trees.
fn compare<'a>(
    mut rendered: &'a Value,
    mut written: &'a Value,
    pointer: &Pointer,
) -> Comparison<'a> {
    let mut depth = 0;
    for token in pointer.tokens() {
        let key = token.decoded();
        let Some(child) = rendered.child(&key) else {
            break;
        };
        // Patches merge lists by name, so items pair by name where they have one.
        let is_item = !rendered.items().is_empty();
        let counterpart = match child.get("name").as_str() {
            Some(name) if is_item => item_named(written, name),
            _ => written.child(&key),
        };
        let Some(counterpart) = counterpart else {
            return Comparison {
                written,
                depth,
                differs_at: Some(child),
            };
        };
        rendered = child;
        written = counterpart;
        depth += 1;
    }
    // A prefix or suffix changes a name, and leaves it the same field.
    let agrees = if placeholders::is_in(&written.to_text()) {
        true
    } else if pointer.as_str().ends_with("/name") {
        rendered.to_text().contains(written.to_text().as_str())
    } else {
        rendered.to_text() == written.to_text()
    };
    Comparison {
        written,
        depth,
        differs_at: if agrees { None } else { Some(rendered) },
    }
}

fn item_named<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    list.items()
        .iter()
        .find(|item| item.get("name").as_str() == Some(name))
}

fn find_json_patch(files: &[ParsedFile], pointer: &Pointer) -> Option<Location> {
    find_spelling(
        files,
        &[format!("path: {pointer}"), format!("\"{pointer}\"")],
    )
}

/// Finds the JSON patch or inline patch that brought `rendered`, by its text.
fn find_patch(files: &[ParsedFile], rendered: &Value, pointer: &Pointer) -> Option<Location> {
    let (key, value) = if rendered.is_map() {
        ("name".into(), rendered.get("name").to_text())
    } else {
        (pointer.last()?.decoded().into_owned(), rendered.to_text())
    };
    let spellings = [format!("{key}: {value}"), format!("{key}: \"{value}\"")];
    find_json_patch(files, pointer).or_else(|| find_spelling(files, &spellings))
}

fn find_spelling(files: &[ParsedFile], spellings: &[String]) -> Option<Location> {
    for spelling in spellings {
        // With an empty value it would match any line that has the key.
        if spelling.ends_with(' ') {
            continue;
        }
        for file in files.iter().filter(|file| !file.is_resource) {
            if let Some(at) = find_whole(&file.source.text, spelling) {
                return Some(Location::of_bytes(&file.source, at..at + spelling.len()));
            }
        }
    }
    None
}

/// The first occurrence of `wanted` that is not just the start of a longer name, number or path.
fn find_whole(text: &str, wanted: &str) -> Option<usize> {
    let continues = |c: char| c.is_alphanumeric() || c == '-' || c == '/';
    text.match_indices(wanted)
        .map(|(at, _)| at)
        .find(|at| !text[at + wanted.len()..].starts_with(continues))
}
