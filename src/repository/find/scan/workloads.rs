//! Whether some files may define a workload, going by their text.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::nesting;
use crate::document::{placeholders, stream};
use crate::model::id::Id;
use crate::repository::source::Source;
use crate::text::Text;

static KIND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"["']?kind["']?[ \t]*[:=][ \t]*["']?([A-Z][A-Za-z]+)"#)
        .expect("the pattern is valid")
});
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"((?:\{\{.*?\}\}|\$\{[^}]*\}|[^\s"',}])+)"#;
    let pattern = format!(r#"(?s:metadata.*?)[\s{{,"']name["']?[ \t]*[:=][ \t]*["']?{value}"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The kinds and names of the objects that some files declare, with their placeholders.
#[derive(Debug, Default)]
pub struct WrittenNames(Vec<(Text, Text)>);

impl WrittenNames {
    pub fn in_files(files: &[PathBuf]) -> WrittenNames {
        let mut names = Vec::new();
        for source in files.iter().filter_map(|file| Source::reopen(file)) {
            for document in stream::split(&source.text) {
                names.extend(in_document(&source.text[document.range]));
            }
        }
        WrittenNames(names)
    }

    /// A chart's computed names nearly always hold its `release` name, so with that given, they fit only such a target.
    pub fn may_define(&self, target: &Id, release: Option<&str>) -> bool {
        let fits = |written: &str| {
            let is_all_computed = placeholders::literal_parts(written).next().is_none();
            match release {
                Some(release) if is_all_computed => target.name.contains(release),
                _ => placeholders::may_become(written, &target.name),
            }
        };
        self.0
            .iter()
            .any(|(kind, name)| *kind == target.kind && fits(name))
    }
}

/// An object whose name cannot be found gets the empty name, which fits any.
fn in_document(text: &str) -> Vec<(Text, Text)> {
    let mut names = Vec::new();
    for kind in KIND.captures_iter(text) {
        let start = kind.get_match().start();
        if nesting::declares_an_object(text, start) {
            let name = NAME
                .captures_at(text, start)
                .or_else(|| NAME.captures(text));
            let name = name.map(|name| Text::from(&name[1])).unwrap_or_default();
            names.push((kind[1].into(), name));
        }
    }
    names
}
