//! Traces a field of a rendered object back to the file and line that it came from.

use std::path::{Path, PathBuf};

use jsonptr::Pointer;

use super::locate::Location;
use super::source::Source;
use crate::document::{Data, Span, Value, stream, yaml};

#[derive(Debug)]
pub enum RenderInputs {
    /// A kustomization's files, from overlay down to base.
    Files(Vec<PathBuf>),
    /// The templates of the chart in the root's folder.
    Chart,
}

/// An ingredient with its documents and their offsets.
pub struct Parsed {
    source: Source,
    documents: Vec<(usize, Vec<Value>)>,
}

impl RenderInputs {
    pub fn parse(&self) -> Vec<Parsed> {
        let RenderInputs::Files(files) = self else {
            return Vec::new();
        };
        let parse = |source: Source| {
            let documents = stream::split(&source.text)
                .into_iter()
                .filter_map(|document| {
                    Some((
                        document.range.start,
                        yaml::parse(&source.text[document.range]).ok()?,
                    ))
                });
            Parsed {
                documents: documents.collect(),
                source,
            }
        };
        files
            .iter()
            .filter_map(|file| Source::open(file).ok())
            .map(parse)
            .collect()
    }
}

/// How well a written object accounts for a rendered field.
struct Match<'a> {
    written: &'a Value,
    depth: usize,
    /// The rendered node at which the written object has nothing, or something else.
    differs_at: Option<&'a Value>,
}

/// Follows `pointer` in both trees. Patches merge lists by name, so items pair by name where they have one.
fn follow<'a>(mut rendered: &'a Value, mut written: &'a Value, pointer: &Pointer) -> Match<'a> {
    let mut depth = 0;
    for token in pointer.tokens() {
        let key = token.decoded();
        let Some(child) = rendered.child(&key) else {
            break;
        };
        let counterpart = match child
            .get("name")
            .as_str()
            .filter(|_| !rendered.items().is_empty())
        {
            Some(name) => written
                .items()
                .iter()
                .find(|item| item.get("name").as_str() == Some(name)),
            None => written.child(&key),
        };
        let Some(counterpart) = counterpart else {
            return Match {
                written,
                depth,
                differs_at: Some(child),
            };
        };
        (rendered, written, depth) = (child, counterpart, depth + 1);
    }
    // A prefix or suffix changes a name, and leaves it the same field.
    let same = rendered.to_text() == written.to_text()
        || (pointer.as_str().ends_with("/name")
            && rendered.to_text().contains(written.to_text().as_str()));
    Match {
        written,
        depth,
        differs_at: (!same).then_some(rendered),
    }
}

pub fn in_files(files: &[Parsed], object: &Value, pointer: &Pointer) -> Option<Location> {
    let name = |object: &Value| object.at(&["metadata", "name"]).to_text();
    let written = files.iter().flat_map(|file| {
        file.documents.iter().flat_map(move |(offset, roots)| {
            stream::items(roots)
                .into_iter()
                .map(move |node| (file, *offset, node))
        })
    });
    let same_object = written.filter(|(_, _, node)| {
        node.get("kind").as_str() == object.get("kind").as_str()
            && name(object).contains(name(node).as_str())
    });
    let matches = same_object.enumerate().map(|(rank, (file, offset, node))| {
        let found = follow(object, node, pointer);
        // The overlay that sets a value wins. A field that is missing everywhere belongs to the base.
        let is_set = found.depth == pointer.count();
        (
            (
                name(node).len(),
                found.differs_at.is_none(),
                found.depth,
                if is_set { usize::MAX - rank } else { rank },
            ),
            file,
            offset,
            found,
        )
    });
    let best = matches.max_by_key(|(score, ..)| *score);
    if let Some(patched) = best
        .as_ref()
        .and_then(|(.., found)| found.differs_at)
        .and_then(|node| in_patches(files, node, pointer))
    {
        return Some(patched);
    }
    match best.filter(|(.., found)| found.differs_at.is_none()) {
        Some((_, file, offset, found)) => {
            Some(Location::of(&file.source, offset, found.written.span))
        }
        None => files
            .first()
            .map(|root| Location::approximate(&root.source, 0..0)),
    }
}

/// Finds the JSON patch or inline patch that brought `node`, by its text.
fn in_patches(files: &[Parsed], node: &Value, pointer: &Pointer) -> Option<Location> {
    let (key, value) = match node.value {
        Data::Map(_) => ("name".into(), node.get("name").to_text()),
        _ => (pointer.last()?.decoded().into_owned(), node.to_text()),
    };
    let needles = [
        format!("path: {pointer}"),
        format!("\"{pointer}\""),
        format!("{key}: {value}"),
        format!("{key}: \"{value}\""),
    ];
    needles
        .iter()
        .filter(|needle| !needle.ends_with(' '))
        .find_map(|needle| {
            let ends_there = |text: &str, at: usize| {
                !text[at + needle.len()..]
                    .starts_with(|c: char| c.is_alphanumeric() || "-/".contains(c))
            };
            let (file, at) = files.iter().find_map(|file| {
                Some((
                    file,
                    file.source
                        .text
                        .match_indices(needle)
                        .find(|(at, _)| ends_there(&file.source.text, *at))?
                        .0,
                ))
            })?;
            Some(Location::of(
                &file.source,
                at,
                Span {
                    start: 0,
                    end: needle.len() as u32,
                },
            ))
        })
}

/// A template is no YAML, so this looks for the pointer's keys in order. Helm names the template in a comment above each document.
pub fn in_chart(chart: &Path, document: &str, pointer: &Pointer) -> Option<Location> {
    let template = document
        .lines()
        .find_map(|line| line.strip_prefix("# Source: ")?.split_once('/'))
        .and_then(|(_, path)| Source::open(&chart.join(path)).ok());
    let Some(template) = template else {
        return Some(Location::approximate(
            &Source::open(&chart.join("Chart.yaml")).ok()?,
            0..0,
        ));
    };
    let mut found = 0..0;
    for key in pointer
        .tokens()
        .map(|token| format!("{}:", token.decoded()))
    {
        let starts_a_line = |at: &usize| {
            matches!(
                template.text[..*at]
                    .trim_end_matches([' ', '-'])
                    .chars()
                    .next_back(),
                None | Some('\n' | '{' | ',')
            )
        };
        if let Some(at) = template.text[found.end..]
            .match_indices(&key)
            .map(|(at, _)| found.end + at)
            .find(starts_a_line)
        {
            found = at..at + key.len() - 1;
        }
    }
    Some(Location::approximate(&template, found))
}
