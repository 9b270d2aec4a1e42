//! Traces a field of Helm's output back to a line of its template.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use jsonptr::Pointer;

use super::location::Location;
use crate::repository::source::Source;

/// `document` is the rendered text that has the field. Without its template, the location is the top of Chart.yaml.
pub fn locate(
    chart: &Path,
    templates: &BTreeMap<String, PathBuf>,
    document: &str,
    pointer: &Pointer,
) -> Option<Location> {
    if let Some(template) =
        template_of(templates, document).and_then(|file| Source::open(file).ok())
    {
        let key = deepest_key(&template.text, pointer);
        return Some(Location::approximate(&template, key));
    }
    let chart_file = Source::open(&chart.join("Chart.yaml")).ok()?;
    Some(Location::approximate(&chart_file, 0..0))
}

/// Helm names the template in a comment above each document: `# Source: shop/templates/hpa.yaml`.
pub fn template_of<'a>(
    templates: &'a BTreeMap<String, PathBuf>,
    document: &str,
) -> Option<&'a PathBuf> {
    let (_, path) = document
        .lines()
        .find_map(|line| line.strip_prefix("# Source: ")?.split_once('/'))?;
    templates.get(path.trim_end())
}

/// A template is no YAML, so this searches its text for the pointer's keys in order, and skips those that it lacks.
fn deepest_key(template: &str, pointer: &Pointer) -> Range<usize> {
    let mut found = 0..0;
    for token in pointer.tokens() {
        let key = token.decoded();
        let start = template[found.end..]
            .match_indices(&format!("{key}:"))
            .map(|(at, _)| found.end + at)
            .find(|at| can_precede_a_key(&template[..*at]));
        if let Some(start) = start {
            found = start..start + key.len();
        }
    }
    found
}

/// A key starts a line, a list item, or an entry of a map in braces.
fn can_precede_a_key(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '-']);
    before.is_empty() || before.ends_with(['\n', '{', ','])
}
