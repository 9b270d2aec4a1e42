//! Reads the files that are applied as they are.

use std::cell::LazyCell;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;

use super::discover::{File, Role};
use crate::document::ReadError;
use crate::document::yaml_limits::Problem;
use crate::model::loaded::Contents;
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::Deployer;
use crate::repository::options::Purpose;
use crate::repository::paths::{has_extension, shown};
use crate::repository::reading::{Decoded, Reading};
use crate::repository::render::judged;
use crate::repository::skipped::{Reason, Skipped};
use crate::repository::source::Source;

static YTT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(^|[:-] )[ \t]*#@( [\w\[{(\x22']|data/|overlay/|yaml/)")
        .expect("the pattern is valid")
});

pub fn read(files: &[File], cache: &RepositoryCache) -> Reading {
    cache.progress.inc_length(files.len() as u64);
    let each = files.par_iter().map(|file| {
        cache.progress.inc(1);
        read_one(file, cache)
    });
    let all: Vec<_> = each.collect();
    all.into_iter().fold(Reading::default(), Reading::and)
}

fn read_one(file: &File, cache: &RepositoryCache) -> Reading {
    if !matches!(file.role, Role::Named | Role::Plain) {
        let scan = cache.scans.of(&file.path);
        let is_of_interest =
            !scan.definitions.is_empty() || scan.mentions.workload || scan.mentions.claim;
        match file.role {
            Role::Template if is_of_interest && cache.options.purpose == Purpose::Lint => {}
            Role::OtherLanguage if is_of_interest => return in_another_language(file).into(),
            _ => return Reading::default(),
        }
    }
    match Source::open(&file.path) {
        Ok(source) => decode(file, source, cache),
        Err(error) => broken(file, false, error).into(),
    }
}

fn broken(file: &File, is_a_template: bool, error: ReadError) -> Skipped {
    let why = match file.role {
        Role::Named => Reason::Named,
        _ if is_a_template => Reason::Template,
        _ => Reason::Broken,
    };
    Skipped::file(file.path.clone(), why, error)
}

fn in_another_language(file: &File) -> Skipped {
    let language = match &*file.path.extension().unwrap_or_default().to_string_lossy() {
        "jsonnet" | "libsonnet" => "Jsonnet".into(),
        "cue" => "CUE".into(),
        "j2" | "jinja" | "jinja2" => "Jinja".into(),
        "tf" | "hcl" => "Terraform".into(),
        extension => format!("a .{extension} file"),
    };
    let error = ReadError::in_file(shown(&file.path), format!("{language} is not rendered"));
    Skipped::file(file.path.clone(), Reason::OtherLanguage, error)
}

fn decode(file: &File, mut source: Source, cache: &RepositoryCache) -> Reading {
    let scan = cache.scans.add(&source, &file.real);
    let options = cache.options;
    let text = &source.text;
    // ytt's directives are comments, so its templates parse, and read as objects that lack their values.
    let is_ytt = YTT.is_match(text) && text.contains("kind");
    let mut contents = Contents::default();
    if file.role != Role::Named && is_for_another_tool(&source) {
        contents.skipped = 1;
    } else if is_ytt && file.role != Role::Named && options.purpose == Purpose::Lint {
        contents.errors = vec![ReadError::in_file(source.name(), "ytt is not rendered")];
    } else {
        contents = source.contents(&options.namespace, options.purpose.placeholders());
    }
    let lines = LazyCell::new(|| Vec::from_iter(text.lines()));
    let skipped = contents.errors.drain(..).map(|error| {
        // The parser may notice only on the next line.
        let above = error.line.unwrap_or(0).saturating_sub(2) as usize;
        let mut near = lines.iter().skip(above).take(2);
        let is_a_template = is_ytt
            || near.any(|line| line.contains("{{") || line.contains("{%"))
            || file.role == Role::Template
            || error.message == Problem::UnrenderedTemplate.to_string()
            || (file.is_under_a_chart && text.contains("{{"));
        broken(file, is_a_template, error)
    });
    let skipped = skipped.collect();
    drop(lines);
    let mut deployers = Vec::new();
    if scan.mentions.deployer && !is_ytt {
        deployers = Deployer::all_in_file(&source, file, cache);
    }
    if options.drops_text {
        source.text = String::new();
    }
    let judged = judged::in_file(&scan.definitions, &contents.objects).into_iter();
    let decoded = Decoded {
        judged: judged.map(|(it, _)| (file.path.clone(), it)).collect(),
        source,
        contents,
        root: None,
        is_context: file.is_context,
        deployers,
    };
    Reading {
        decoded: vec![decoded],
        postponed: Vec::new(),
        skipped,
    }
}

/// A folder may hold JSON of any dialect and other tools' templates, which need not even parse.
fn is_for_another_tool(source: &Source) -> bool {
    !source.text.contains("kind")
        && (has_extension(&source.path, &["json"]) || source.text.contains("{{"))
}
