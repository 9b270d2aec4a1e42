//! Reads the files that are applied as they are.

use std::sync::LazyLock;

use regex::Regex;

use super::cache::RepositoryCache;
use super::deployer::Deployer;
use super::discover::{File, Role};
use super::failures::{Failure, FailureKind};
use super::files::source::Source;
use super::options::Purpose;
use super::paths::{has_extension, shown};
use super::root::Lineage;
use super::scan::scans::Scan;
use crate::document::ReadError;
use crate::document::yaml_limits::Problem;
use crate::model::loaded::Contents;

static YTT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(^|[:-] )[ \t]*#@( [\w\[{(\x22']|data/|overlay/|yaml/)")
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct PlainFile {
    /// Without its errors, which are among `failures`.
    pub contents: Contents,
    pub deployers: Vec<Deployer>,
    pub failures: Vec<Failure>,
}

pub fn is_read(file: &File, cache: &RepositoryCache) -> bool {
    match file.role {
        Role::Named | Role::Plain => true,
        Role::Template if cache.options.purpose == Purpose::Lint => {
            is_of_interest(&cache.scans.of(&file.path))
        }
        _ => false,
    }
}

fn is_of_interest(scan: &Scan) -> bool {
    !scan.definitions.is_empty() || scan.mentions.workload || scan.mentions.claim
}

pub fn failure_to_open(file: &File, error: ReadError) -> Failure {
    let kind = if file.role == Role::Named {
        FailureKind::Named
    } else {
        FailureKind::Broken
    };
    Failure::of_file(file.path.clone(), error, kind)
}

/// `None` if the file holds nothing that a rule would read.
pub fn in_another_language(file: &File, cache: &RepositoryCache) -> Option<Failure> {
    if file.role != Role::OtherLanguage || !is_of_interest(&cache.scans.of(&file.path)) {
        return None;
    }
    let language = match file.path.extension()?.to_str()? {
        "jsonnet" | "libsonnet" => "Jsonnet".into(),
        "cue" => "CUE".into(),
        "j2" | "jinja" | "jinja2" => "Jinja".into(),
        "tf" | "hcl" => "Terraform".into(),
        extension => format!("a .{extension} file"),
    };
    let error = ReadError::in_file(shown(&file.path), format!("{language} is not rendered"));
    Some(Failure::of_file(
        file.path.clone(),
        error,
        FailureKind::OtherLanguage,
    ))
}

/// `number` is the position that the source will have.
pub fn read(file: &File, source: &Source, number: usize, cache: &RepositoryCache) -> PlainFile {
    let scan = cache.scans.add(source, &file.real);
    let options = cache.options;
    let mut read = PlainFile::default();
    if file.role != Role::Named && is_for_another_tool(source) {
        read.contents.skipped = 1;
        return read;
    }
    // ytt's directives are comments, so its templates parse, and read as objects that lack their values.
    let is_ytt =
        source.text.contains("#@") && source.text.contains("kind") && YTT.is_match(&source.text);
    let errors = if is_ytt && file.role != Role::Named && options.purpose == Purpose::Lint {
        vec![ReadError::in_file(source.name(), "ytt is not rendered")]
    } else {
        read.contents = source.contents(number, &options.namespace, options.purpose.placeholders());
        std::mem::take(&mut read.contents.errors)
    };
    for error in errors {
        let kind = if file.role == Role::Named {
            FailureKind::Named
        } else if is_ytt
            || file.role == Role::Template
            || error.message == Problem::UnrenderedTemplate.to_string()
            || (file.is_under_a_chart && source.text.contains("{{"))
        {
            FailureKind::Template
        } else {
            FailureKind::Broken
        };
        read.failures
            .push(Failure::of_file(file.path.clone(), error, kind));
    }
    if (scan.mentions.deployer || scan.mentions.helm_release) && !is_ytt {
        let lineage = Lineage::from_the_top(file.path.clone(), source.name());
        read.deployers = Deployer::all_in(source, &options.namespace, &lineage);
    }
    read
}

/// A folder may hold JSON of any dialect and other tools' templates, which need not even parse.
fn is_for_another_tool(source: &Source) -> bool {
    !source.text.contains("kind")
        && (has_extension(&source.path, &["json"]) || source.text.contains("{{"))
}
